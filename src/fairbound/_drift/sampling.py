"""Making a profile from a bounded sample of the training rows.

Some of the sample chooses the bins and the rest is counted into them, so that the counts are those of independent rows
in fixed bins. Edges are round numbers away from the tails, and no rare category is named.
"""

from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data import (
    Block,
    Blocks,
    CheckedData,
    Coded,
    ColumnType,
    Floats,
    Parsed,
    Schema,
    check_table,
    column_types,
    only_columns,
    parse,
    stacked,
    take,
    trimmed,
)
from fairbound._drift.profile import N_EDGES, Profile, narrow

_CELLS, _ROWS = 200_000, (4000, 20_000)  # the sample: a few milliseconds' work, and shares good to about 0.05
_FEWEST_ROWS = 200  # fewer say too little of the population, and too much of each row
_CHOOSING, _MOST_CHOOSING = 4, 600  # one row in so many chooses the bins, which need be only roughly even
_FEWEST_VALUES = 40  # among those rows, for a number to have edges: the outermost then have three rows beyond them
_FEWEST_ALIKE = 5  # among those rows, for a category to be named
_MOST_COLUMNS, _MOST_SPARSE = 2000, 200  # features watched. A sparse table's rarer columns would all be noise
_DECILES, _LEEWAY = np.arange(1, 10) / 10, 0.025  # an edge is a round number this near a decile, in rank
_AROUND = 0.05  # of a column's spread: the bin of a very common value is this wide, so that rounding cannot empty it


class _Typed(Protocol):
    @property
    def types(self) -> tuple[ColumnType, ...]: ...


def profile_of(intake: CheckedData, schema: Schema, layout: _Typed | None) -> Profile | None:
    """The profile of the training rows, each counting once. None if they are too few, or no table.

    ``layout`` is how the model reads the columns, if it says.
    """
    if schema.width is None or (n_rows := len(intake)) < _FEWEST_ROWS:
        return None
    share = min(1, np.clip(_CELLS / max(schema.width, 1), *_ROWS) / n_rows)
    try:
        sample = intake.rows.fold(_stacked, _sample, share, Blocks(list(range(len(intake.rows.parts)))))
        return _profile(check_table(sample), schema.names, layout.types if layout else None)
    except (TypeError, ValueError):
        if schema.checked:
            raise
        return None  # an outside estimator may read cells that are neither numbers nor categories


def _sample(block: Block, share: float, seed: int) -> Any:
    size = int(np.ceil(share * len(block)))
    chosen = np.random.default_rng(seed).choice(len(block), size, replace=False, shuffle=False)
    return block.X if share == 1 else take(block.X, np.sort(chosen))


def _stacked(samples: list[Any]) -> Any:
    samples = [each for each in samples if each.shape[0]] or samples[:1]
    if len(samples) == 1:
        return samples[0]
    if isinstance(samples[0], np.ndarray) or sparse.issparse(samples[0]):
        return stacked(samples)
    return nw.concat(map(nw.from_native, samples)).to_native()


def _profile(X: Any, names: tuple[str, ...] | None, types: tuple[ColumnType, ...] | None) -> Profile:
    n_rows, width = X.shape
    order = np.random.default_rng(0).permutation(n_rows)
    choosing, counted = map(np.sort, np.split(order, [min(n_rows // _CHOOSING, _MOST_CHOOSING)]))
    positions = np.arange(min(width, _MOST_COLUMNS))
    if sparse.issparse(X):
        filled = np.bincount(X[choosing].indices, minlength=width)
        positions = np.sort(np.argsort(-filled, kind="stable")[:_MOST_SPARSE])
    X = X if len(positions) == width else only_columns(X, positions.tolist())
    names = tuple(names[at] if names else f"x{at}" for at in positions)
    types = column_types(X) if types is None else tuple(types[at] for at in positions)
    numbers, categories = parse(X, types, names)
    numbers = narrow(numbers)
    edges = _edges(numbers[choosing])
    edges[[kind == "date" for kind in types if kind != "category"]] = np.inf  # dates move on, and that is no drift
    common = tuple(_common(codes[choosing], values) for codes, values in categories)
    bins = width, positions, names, types, edges, common
    rest = Parsed(numbers[counted], [Coded(codes[counted], values) for codes, values in categories])
    return Profile(*bins, Profile(*bins, positions).count_parsed(rest, np.zeros_like(counted), 1)[0])


def _common(codes: NDArray[np.intp], values: list[str]) -> tuple[str, ...]:
    rows = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    ranked = np.argsort(-rows, kind="stable")[:N_EDGES]
    return tuple(dict.fromkeys(name for at in ranked if rows[at] >= _FEWEST_ALIKE and (name := trimmed(values[at]))))


def _edges(numbers: NDArray[np.float32]) -> NDArray[np.float32]:
    """A round number near each decile; or, where one value fills the decile's whole leeway, one on each side of it."""
    ordered = np.sort(np.where(np.isfinite(numbers), numbers, np.nan).T, axis=1).astype(float)
    present = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]

    def at(shares: Any) -> Floats:
        return np.take_along_axis(ordered, np.rint(shares * np.maximum(present - 1, 0)).astype(np.intp), axis=1)

    low, high = at(_DECILES - _LEEWAY), at(_DECILES + _LEEWAY)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        spread, whole = high[:, -1:] - low[:, :1], _power_below(at(1) - at(0))
        reach = _AROUND * np.select([spread > 0, whole > 0, low[:, :1] != 0], [spread, whole, np.abs(low[:, :1])], 1)
        below = np.where(low < high, _round_between(low, high), _round_between(low - reach, low - reach / 2))
        above = np.where(low < high, np.inf, _round_between(high + reach / 2, high + reach))
        edges = np.sort(np.where(present >= _FEWEST_VALUES, np.hstack([below, above]), np.inf).astype(np.float32))
    edges[:, 1:][edges[:, 1:] == edges[:, :-1]] = np.inf
    return np.sort(np.where(np.isfinite(edges), edges, np.float32(np.inf)))


def _round_between(low: Floats, high: Floats) -> Floats:
    """A number with few digits in the middle half of each span."""
    step = _power_below((high - low) / 2)
    return np.round((low + high) / 2 / step) * step + 0.0


def _power_below(size: Floats) -> Floats:
    return 10 ** np.floor(np.log10(size))
