"""The weighted mean and spread of each number column, and the weight of each category, from one pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairbound._base import listing
from fairbound._data import Block, Floats, add

LARGEST = 1e100  # its square, summed over any table, is still a float
ROUNDING = 1e-12  # relative differences that summing alone can make

Counts = tuple[Counter[str | None], ...]


@dataclass(frozen=True)
class ColumnMoments:
    """Those of blocks add up.

    Attributes:
        total: The rows' weight.
        present: By column, the weight of the rows with a value.
        nonzero: That of the rows with a value other than 0.
        mean: The values' mean, or 0 if there are none.
        squares: The weighted sum of their squared distances from it.
        counts: The weight of each value of each category column.
        sparse: Whether any block is.
    """

    total: float
    present: Floats
    nonzero: Floats
    mean: Floats
    squares: Floats
    counts: Counts
    sparse: bool

    @classmethod
    def of(cls, block: Block, numbers: Any, names: Sequence[str]) -> "ColumnMoments":
        """For a parsed block, with these ``numbers`` in place of its own."""
        weight, zeros = np.ascontiguousarray(block.weight), np.zeros(numbers.shape[1])
        numbers, missing = without_missing(numbers, zeros, names)
        present = weight.sum() + zeros - (0 if missing is None else missing.T @ weight)
        if is_sparse := sparse.issparse(numbers):
            origin, offsets, nonzero = zeros, numbers.astype(float), weight @ (numbers != 0)
        else:  # measured from one of its own values, a column with a large offset loses no digits
            origin = _first_values(numbers, missing) if len(weight) else zeros
            offsets, nonzero = numbers - origin, _nonzero(numbers, weight)
            if missing is not None:
                offsets[missing] = 0
        first = offsets.T @ weight
        offsets *= offsets
        second, mean = offsets.T @ weight, _over(first, present)
        squares = np.where(second - first * mean > ROUNDING * second, second - first * mean, 0)
        return cls(weight.sum(), present, nonzero, origin + mean, squares, category_counts(block), is_sparse)

    def __add__(self, other: "ColumnMoments") -> "ColumnMoments":
        present, apart = self.present + other.present, other.mean - self.mean
        share = _over(other.present, present)
        return ColumnMoments(
            self.total + other.total,
            present,
            self.nonzero + other.nonzero,
            self.mean + share * apart,
            self.squares + other.squares + self.present * share * apart**2,
            add(self.counts, other.counts),
            self.sparse or other.sparse,
        )


def category_counts(block: Block) -> Counts:
    counts = []
    for codes, values in block.X.categories:
        counts.append(Counter[str | None]())
        for value, share in zip((None, *values), np.bincount(codes + 1, block.weight, len(values) + 1), strict=True):
            counts[-1][value] += share
    return tuple(counts)


def without_missing(numbers: Any, fill: Floats, names: Sequence[str]) -> tuple[Any, Any | None]:
    """The numbers with NaN filled in, and where it was (None if nowhere). Infinities are refused."""
    values = numbers.data if sparse.issparse(numbers) else numbers
    with np.errstate(over="ignore", invalid="ignore"):
        if float((flat := values.ravel(order="K")) @ flat) < LARGEST**2:  # one quick pass clears the usual block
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


def _first_values(numbers: Floats, missing: Any) -> Floats:
    return numbers[0 if missing is None else missing.argmin(axis=0), np.arange(numbers.shape[1])].astype(float)


def _nonzero(numbers: Floats, weight: Floats) -> Floats:
    zero = numbers == 0
    some = np.flatnonzero(zero.any(axis=0)) if zero.any() else np.arange(0)
    nonzero = np.full(numbers.shape[1], weight.sum())
    nonzero[some] = weight @ ~zero[:, some]
    return nonzero


def _over(sums: Floats, weights: Floats) -> Floats:
    return np.divide(sums, weights, out=np.zeros_like(sums), where=weights > 0)
