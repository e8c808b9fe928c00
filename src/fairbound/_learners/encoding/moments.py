"""The weighted mean and spread of each number column, and the weight of each category, from one pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairbound._base import listing
from fairbound._data import Block, Floats, add, trimmed

LARGEST = 1e100  # its square, summed over any data set, is still a float
ROUNDING = 1e-12  # relative differences that summing alone can make
_FAR = 0.999  # where the mean makes up this share of the squares, what is left is three digits short

Counts = tuple[Counter[str | None], ...]


@dataclass(frozen=True)
class ColumnMoments:
    """Those of blocks add up.

    Attributes:
        total: The rows' weight.
        present: By column, the weight of the rows with a value.
        filled: By column, the number of those rows.
        nonzero: The weight of the rows with a value other than 0.
        mean: The values' mean, or 0 if there are none.
        squares: The weighted sum of their squared distances from it.
        counts: The weight of each value of each category column.
        rows: The number of rows with each of those values.
        sparse: Whether any block is.
        complete: Whether no number is missing.
    """

    total: float
    present: Floats
    filled: Floats
    nonzero: Floats
    mean: Floats
    squares: Floats
    counts: Counts
    rows: Counts
    sparse: bool
    complete: bool

    @classmethod
    def of(cls, block: Block, numbers: Any, names: Sequence[str]) -> "ColumnMoments":
        """For a parsed block, with these ``numbers`` in place of its own."""
        weight, origin, missing = np.ascontiguousarray(block.weight), np.zeros(numbers.shape[1]), None
        first, second = _sums(numbers, weight)
        if not np.all(second < LARGEST**2):
            numbers, missing = without_missing(numbers, origin, names)
            first, second = _sums(numbers, weight)
        present = weight.sum() + origin - (0 if missing is None else missing.T @ weight)
        filled = len(weight) + origin - (0 if missing is None else missing.sum(axis=0))
        present = np.where(filled > 0, present, 0)  # for a column without values, the subtraction leaves rounding error
        is_sparse = sparse.issparse(numbers)
        if not is_sparse and len(far := np.flatnonzero(first * _over(first, present) > _FAR * second)):
            absent = np.zeros((len(weight), len(far)), dtype=bool) if missing is None else missing[:, far]
            origin[far] = numbers[absent.argmin(axis=0), far]  # measured from one of its own values, it loses no digits
            first[far], second[far] = _sums(np.where(absent, 0, numbers[:, far] - origin[far]), weight)
        mean, nonzero = _over(first, present), _nonzero(numbers, weight)
        squares = np.where(second - first * mean > ROUNDING * second, second - first * mean, 0)
        counts, rows = category_counts(block)
        return cls(
            weight.sum(), present, filled, nonzero, origin + mean, squares, counts, rows, is_sparse, missing is None
        )

    def __add__(self, other: "ColumnMoments") -> "ColumnMoments":
        present, apart = self.present + other.present, other.mean - self.mean
        share = _over(other.present, present)
        return ColumnMoments(
            self.total + other.total,
            present,
            self.filled + other.filled,
            self.nonzero + other.nonzero,
            self.mean + share * apart,
            self.squares + other.squares + self.present * share * apart**2,
            add(self.counts, other.counts),
            add(self.rows, other.rows),
            self.sparse or other.sparse,
            self.complete and other.complete,
        )


def category_counts(block: Block) -> tuple[Counts, Counts]:
    """For each category column of a parsed block, each trimmed value's weight and rows. Blank text is missing."""
    weights, rows = list[Counter[str | None]](), list[Counter[str | None]]()
    for codes, values in block.X.categories:
        names = [None, *(trimmed(value) or None for value in values)]
        for counts, weight in ((weights, block.weight), (rows, None)):
            counts.append(Counter())
            for value, amount in zip(names, np.bincount(codes + 1, weight, len(names)).tolist(), strict=True):
                counts[-1][value] += amount
    return tuple(weights), tuple(rows)


def without_missing(numbers: Any, fill: Floats, names: Sequence[str]) -> tuple[Any, Any | None]:
    """The numbers with NaN filled in, and where it was (None if nowhere). An infinity raises an error."""
    values = numbers.data if sparse.issparse(numbers) else numbers
    with np.errstate(over="ignore", invalid="ignore"):
        if float(np.dot(flat := values.ravel(order="K"), flat)) < LARGEST**2:  # one quick pass clears the usual block
            return numbers, None
    column = numbers.indices if sparse.issparse(numbers) else np.broadcast_to(np.arange(len(fill)), values.shape)
    if len(huge := np.unique(column[np.abs(values) > np.float64(LARGEST)])):
        raise ValueError(
            f"X contains infinity, or a number beyond {LARGEST:g}, in column {listing(names[at] for at in huge)}. "
            "Replace it with a finite number, or with NaN for a missing value."
        )
    missing = np.isnan(values)
    filled = np.where(missing, fill[column], values)
    if not sparse.issparse(numbers):
        return filled, missing
    layout = numbers.indices, numbers.indptr
    return sparse.csr_array((filled, *layout), numbers.shape), sparse.csr_array((missing, *layout), numbers.shape)


def _sums(numbers: Any, weight: Floats) -> tuple[Floats, Floats]:
    """Each column's weighted sum, and that of its squares."""
    numbers = numbers.astype(float, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(numbers) or not np.all(weight == 1):
            return numbers.T @ weight, (numbers * numbers).T @ weight
        return numbers.T @ weight, np.einsum("ij,ij->j", numbers, numbers)


def _nonzero(numbers: Any, weight: Floats) -> Floats:
    filled = numbers != 0
    if not sparse.issparse(filled) and filled.all():
        return np.full(numbers.shape[1], weight.sum())
    return weight @ filled


def _over(sums: Floats, weights: Floats) -> Floats:
    return np.divide(sums, weights, out=np.zeros_like(sums), where=weights > 0)
