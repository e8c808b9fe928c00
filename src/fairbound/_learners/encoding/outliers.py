"""Finding outliers, such as 999999999 for "unknown", which would shrink the rest of their column to nothing.

A heavy tail thins out step by step. Outliers are a few cells beyond a wide stretch in which there is no value at all.
A small sample clears most columns, and only the others are read again.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data import Block, Blocks, Floats, stacked

_SAMPLED_ROWS = 500  # shows the spread of any column that varies in a hundredth of the rows
_SUSPECT = 4  # standard deviation over typical distance from the centre; a normal column has 1.9
_EMPTY_DOUBLINGS = 6  # outliers are 64 times as far out as any other value; real incomes often leave a gap of 16
_DOUBLINGS = 64  # distances are counted up to 2^64 typical ones; any beyond are counted there
_MOST_OUTLIERS = 0.1  # of the values off the centre; more are a population of their own
_FEWEST_OTHERS = 30  # fewer values cannot show what is ordinary
_NAMED = 5  # columns in a warning

Positions = NDArray[np.intp]
SampledRows = list[Any]
_Cell = tuple[int, int, float]  # the column, the row in its block, and the value


def sampled_rows(block: Block, n_rows: int) -> SampledRows:
    """A parsed block's part of a small sample of so many rows."""
    return [block.X.numbers[:: n_rows // _SAMPLED_ROWS + 1]]


def find_limits(rows: Blocks[Block], sample: SampledRows, deviation: Floats) -> Floats | None:
    """Each number column's lowest and highest ordinary value, infinite unless it has outliers. None if none has.

    ``rows`` are parsed, and ``deviation`` is each column's standard deviation.
    """
    centre, spread = _typical(stacked(sample))
    if not len(suspects := np.flatnonzero((spread > 0) & (deviation > _SUSPECT * spread))):
        return None
    centre, spread = centre[suspects], spread[suspects]
    step = 10 ** np.floor(np.log10(spread))
    centre = np.round(centre / step) * step  # the limits are saved, and a median is some person's value
    within = rows.sum(_count_by_doubling, suspects, centre, spread).cumsum(axis=1)
    near, total = within[:, :-_EMPTY_DOUBLINGS], within[:, -1:]
    ends = (near == within[:, _EMPTY_DOUBLINGS:]) & (near < total)
    ends &= near >= np.maximum((1 - _MOST_OUTLIERS) * total, _FEWEST_OTHERS)
    if not ends.any():
        return None
    reach = np.where(ends.any(axis=1), spread * 2.0 ** (ends.argmax(axis=1) + _EMPTY_DOUBLINGS / 2), np.inf)
    limits = np.repeat([[-np.inf], [np.inf]], len(deviation), axis=1)
    limits[:, suspects] = centre - reach, centre + reach
    return limits


def without_outliers(numbers: Any, limits: Floats | None) -> Any:
    """The numbers with NaN for each outlier. They are copied only if there is one."""
    if limits is None:
        return numbers
    if sparse.issparse(numbers) and np.any((limits[0] > 0) | (limits[1] < 0)):  # an unstored 0 is an outlier
        numbers = numbers.toarray()
    rows, columns = _outliers(numbers, limits)
    if len(rows):
        numbers = numbers.copy()
        numbers[rows, columns] = np.nan
    return numbers


def warn_of_outliers(rows: Blocks[Block], limits: Floats, names: Sequence[str], positions: Positions | None) -> None:
    """Name each column's first outlier. ``positions`` says where the rows stood in the user's data, if known."""
    first: dict[int, str] = {}
    start = total = 0
    for size, count, cells in rows.gather(_first_outliers, limits):
        for column, row, value in cells:
            place = "" if positions is None else f" in row {positions[start + row]} (counting from 0)"
            first.setdefault(column, f"column {names[column]!r} holds {value:.15g}{place}")
        start, total = start + size, total + count
    message = (
        f"{total:,} {'cell lies' if total == 1 else 'cells lie'} far beyond all other values: "
        f"{'; '.join(list(first.values())[:_NAMED])}. Values so far out in such a column count as missing, in training "
        "and in predict. Correct them if they are errors or codes, or take the column's logarithm if they are real."
    )
    warnings.warn(message, UserWarning, stacklevel=2)


def _outliers(numbers: Any, limits: Floats) -> tuple[Positions, Positions]:
    limited = np.flatnonzero(np.isfinite(limits[1]))
    rows, columns, values = _cells(numbers, limited)
    low, high = limits[:, limited]
    outlier = ((values < low[columns]) | (values > high[columns])) & np.isfinite(values)
    return rows[outlier], limited[columns[outlier]]


def _first_outliers(block: Block, limits: Floats) -> tuple[int, int, list[_Cell]]:
    rows, columns = _outliers(block.X.numbers, limits)
    first = np.unique(columns, return_index=True)[1][:_NAMED]
    return len(block), len(rows), [(columns[at], rows[at], block.X.numbers[rows[at], columns[at]]) for at in first]


def _cells(numbers: Any, columns: Any) -> tuple[Positions, Positions, Floats]:
    """The stored cells of some columns, row by row: their rows, their places among those columns, their values."""
    chosen = numbers[:, columns]
    if sparse.issparse(chosen):
        chosen = chosen.tocoo()
        return chosen.row, chosen.col, chosen.data
    rows, places = np.indices(chosen.shape)
    return rows.ravel(), places.ravel(), chosen.ravel()


def _typical(sample: Any) -> tuple[Floats, Floats]:
    """Each column's median (0 if sparse), and the geometric mean distance from it of the values that differ."""
    width = sample.shape[1]
    centre = np.zeros(width)
    if not sparse.issparse(sample):
        centre += np.sort(sample, axis=0)[np.count_nonzero(~np.isnan(sample), axis=0) // 2, np.arange(width)]
    columns, distances = _distances(sample, slice(None), centre)
    counts = np.bincount(columns, minlength=width)
    return centre, np.exp(np.bincount(columns, np.log(distances), width) / np.maximum(counts, 1)) * (counts > 0)


def _distances(numbers: Any, chosen: Any, centre: Floats) -> tuple[Positions, Floats]:
    _, columns, values = _cells(numbers, chosen)
    distances = np.abs(values - centre[columns])
    off = distances > 0
    return columns[off], distances[off]


def _count_by_doubling(block: Block, suspects: Positions, centre: Floats, spread: Floats) -> Positions:
    """For each column, how many values lie off its centre by under 1, 2, 4... times its spread."""
    columns, distances = _distances(block.X.numbers, suspects, centre)
    doublings = np.clip(np.frexp(distances / spread[columns])[1], 0, _DOUBLINGS - 1)
    return np.bincount(columns * _DOUBLINGS + doublings, minlength=len(suspects) * _DOUBLINGS).reshape(-1, _DOUBLINGS)
