"""Rows in blocks, and the few products that the solver asks of a block.

Everything above this module is a function of one block, summed over the blocks. That is what lets dense,
sparse and Dask input share one solver and one search, and keeps temporary arrays the size of a block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data.backends.hosts import Held, Hosts, Machine

Floats = NDArray[np.float64]
Part = TypeVar("Part")
Result = TypeVar("Result")

_BLOCK_VALUES = 2**19  # 4 MB of floats: two products with a block read it from memory only once
_SINGLE_ROUNDING = 1e-3  # of the mean score: far more than single precision loses on columns that the encoder centres
_NARROWEST = 16  # narrow rows count as this wide, for the scores and costs that are kept beside them
_ROWS_PER_COLUMN, _MOST_GROWTH = 10, 20  # wide blocks grow to outweigh their Gram matrix, up to 80 MB


def itself(part: Part) -> Part:
    return part


class Blocks(Generic[Part]):
    """One value for each block of rows, held in this process.

    The methods call ``function(part, *args)`` for each block. An argument that is itself `Blocks` is passed
    block by block. Functions must not change their arguments: on a cluster they may be run twice.
    """

    in_process: ClassVar[bool] = True
    """Whether ``parts`` holds the values themselves."""

    def __init__(self, parts: list[Any]) -> None:
        self.parts = parts

    def only(self, numbers: Iterable[int]) -> "Blocks[Part]":
        """Some of the blocks."""
        return Blocks([self.parts[number] for number in numbers])

    def followed_by(self, others: Sequence["Blocks[Part]"]) -> "Blocks[Part]":
        """These blocks, and then those of some others that are held in the same way."""
        return Blocks([part for each in (self, *others) for part in each.parts])

    def map(self, function: Callable[..., Result], *args: Any) -> "Blocks[Result]":
        """The results, kept where the blocks are."""
        return Blocks(self.gather(function, *args))

    def gather(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """The results, brought to the caller. They should be small."""
        return [function(*call) for call in self._calls(args)]

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        """The sum of the results; tuples add entry by entry."""
        return reduce(add, (function(*call) for call in self._calls(args)))

    def fold(self, merge: Callable[[list[Any]], Result], function: Callable[..., Any] = itself, *args: Any) -> Result:
        """The results merged into one. On a cluster, ``merge`` is also given runs of its own results, in order."""
        return merge(self.gather(function, *args))

    def collected_if_small(self, n_rows: int) -> "Blocks[Part]":
        """The blocks in this process, if they are small enough to bring here. They hold ``n_rows`` rows in all."""
        return self

    def hosted(self, create: Callable[[list[Part], Machine], Held]) -> AbstractContextManager[Hosts[Held]]:
        """An object on each machine, made from the blocks that it holds. The objects last as long as the context."""
        return nullcontext(Hosts([create(self.gather(itself), Machine())]))

    def _calls(self, args: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
        for number, part in enumerate(self.parts):
            yield part, *(arg.parts[number] if isinstance(arg, Blocks) else arg for arg in args)


def add(left: Any, right: Any) -> Any:
    """Add two results of a function of a block."""
    return tuple(map(add, left, right)) if isinstance(left, tuple) else left + right


def row_slices(n_rows: int, values_per_row: float) -> list[slice]:
    """Cut rows into blocks that suit the processor's cache, yet are tall enough to outweigh their Gram matrix."""
    cached = _BLOCK_VALUES / max(values_per_row, _NARROWEST)
    size = max(1, int(np.clip(_ROWS_PER_COLUMN * values_per_row, cached, _MOST_GROWTH * cached)))
    return [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]


class Details(NamedTuple):
    """What else the user said of each row: its gain, its stratum, its chance of each group, and its person.

    ``person`` is a hash of the identifier, so it is equal for one person in every block and every data set.
    If some rows' groups are known, ``chances`` are the weights of `known_groups.memberships`, which may be negative,
    and ``known`` holds its further terms.
    """

    gain: Floats | None = None
    stratum: NDArray[np.intp] | None = None
    chances: Floats | None = None
    person: NDArray[np.int64] | None = None
    known: Floats | None = None

    def only(self, rows: Any) -> "Details":
        return Details(*(None if each is None else each[rows] for each in self))


NO_DETAILS = Details()


@dataclass(frozen=True)
class Block:
    """Some rows: their features (dense or CSR), and each one's code and weight.

    Costs are given by code, so a whole objective is a few numbers whatever the number of rows. With
    ``intercept``, the features have an unstored last column of ones. With ``keeps_pairs``, sparse rows keep the
    products of their values, which costs memory and makes each Gram matrix after the first ten times cheaper.
    """

    X: Any
    code: NDArray[np.intp]
    weight: Floats
    intercept: bool = True
    keeps_pairs: bool = False
    details: Details = NO_DETAILS

    def __len__(self) -> int:
        return len(self.code)

    def thinned(self, stride: int) -> "Block":
        """Every ``stride``-th row, weighted to stand for all."""
        return Block(self.X[::stride], self.code[::stride], stride * self.weight[::stride], self.intercept)

    def scores(self, coef: Floats) -> Floats:
        """The features times a vector of coefficients, or times a matrix of them."""
        weights = coef[:-1] if self.intercept else coef
        # For a few columns of coefficients, BLAS is much quicker this way round.
        scores = self.X @ weights if coef.ndim == 1 or sparse.issparse(self.X) else (weights.T @ self.X.T).T
        return scores + coef[-1] if self.intercept else scores

    def quick_scores(self, coef: Floats) -> Floats:
        """`scores` in the features' own precision, but exact near 0, so that every decision is right."""
        if not self._is_single:
            return self.scores(coef)
        scores = (self.X @ coef[:-1].astype(np.float32)).astype(float) + coef[-1]
        size = np.abs(scores)
        near = np.flatnonzero(size <= _SINGLE_ROUNDING * (size.mean() + abs(coef[-1])))
        scores[near] = self.X[near] @ coef[:-1] + coef[-1]
        return scores

    def rough_scores(self, coef: Floats) -> Floats:
        """`scores` for a matrix of coefficients, wholly in the features' own precision."""
        return self.scores(coef.astype(np.float32) if self._is_single else coef)

    def quick_sum(self, values: Floats) -> Floats:
        """`weighted_sum` of a vector, in the features' own precision."""
        if not self._is_single:
            return self.weighted_sum(values)
        return np.append(self.X.T @ values.astype(np.float32), values.sum())

    @property
    def _is_single(self) -> bool:
        return self.intercept and isinstance(self.X, np.ndarray) and self.X.dtype == np.float32

    def weighted_sum(self, values: Floats) -> Floats:
        """The transposed features times a vector with one value per row, or times a matrix of them."""
        sums = self._transposed @ values
        return np.concatenate([sums, values.sum(axis=0, keepdims=True)]) if self.intercept else sums

    def sums_by_code(self, values: Floats, n_codes: int) -> Floats:
        """`weighted_sum` over the rows of each code apart, as a matrix with one column per code."""
        rows, width = self.X.shape
        if sparse.issparse(self.X):  # each code gets its own copy of the columns
            places = self.X.indices + np.repeat(width * self.code, np.diff(self.X.indptr))
            sums = sparse.csc_array((self.X.data, places, self.X.indptr), (n_codes * width, rows)) @ values
        else:
            sums = sparse.csc_array((values, self.code, np.arange(rows + 1)), (n_codes, rows)) @ self.X
        sums = sums.reshape(n_codes, width).T
        return np.vstack([sums, np.bincount(self.code, values, n_codes)]) if self.intercept else sums

    def gram(self, values: Floats, stride: int = 1) -> Floats:
        """The Gram matrix weighted by ``values``, which may be estimated from every ``stride``-th row."""
        if self.keeps_pairs:
            half = (self._pairs @ values).reshape(self.X.shape[1], -1)
            gram, edge, total = half + half.T, self._transposed @ values, values.sum()
        else:
            rows = stride * np.flatnonzero(values[::stride])
            root = np.sqrt(stride * np.abs(values[rows]))
            sign = np.sign(values[rows]) if np.any(values < 0) else None
            scaled = _scale_rows(self.X if len(rows) == len(values) else self.X[rows], root)
            signed = scaled if sign is None else _scale_rows(scaled, sign)  # BLAS halves the work for A'A
            gram, edge, total = dense(scaled.T @ signed), signed.T @ root, stride * values[rows].sum()
        return np.block([[gram, edge[:, None]], [edge, total]]) if self.intercept else gram

    def gram_diagonal(self, values: Floats) -> Floats:
        """The diagonal of `gram`."""
        return Block(self.X * self.X, self.code, self.weight, self.intercept).weighted_sum(values)

    @cached_property
    def _transposed(self) -> Any:
        """A view, which takes a sparse matrix as long to make as to multiply by."""
        return self.X.T

    def __getstate__(self) -> dict[str, Any]:
        """Pickled, the view would be a copy."""
        return {name: value for name, value in vars(self).items() if name != "_transposed"}

    @cached_property
    def _pairs(self) -> Any:
        """A column for each row: its outer product with itself, flattened, with each pair once and squares halved."""
        (rows, width), X = self.X.shape, self.X
        data, own = X.data.astype(float, copy=False), np.arange(X.nnz)
        partners = np.repeat(X.indptr[1:], np.diff(X.indptr)) - own  # a value, and those after it in its row
        starts = np.append(0, np.cumsum(partners))
        other = np.arange(starts[-1])
        other -= np.repeat(starts[:-1] - own, partners)
        products, places = data.take(other), X.indices.take(other)
        products *= np.repeat(data, partners)
        products[starts[:-1]] /= 2
        places += np.repeat(width * X.indices, partners)
        return sparse.csc_array((products, places, starts[X.indptr].astype(places.dtype)), (width**2, rows))


def in_memory(X: Any, code: NDArray[np.intp], weight: Floats | None = None, intercept: bool = True) -> Blocks[Block]:
    """Blocks that are views of a dense matrix of features."""
    weight = np.ones(len(X)) if weight is None else weight
    return Blocks([Block(X[rows], code[rows], weight[rows], intercept) for rows in row_slices(*X.shape)])


def dense(matrix: Any) -> Any:
    """A sparse matrix as an array, and anything else as it is."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def stacked(matrices: Sequence[Any]) -> Any:
    """One under another; sparse if any is."""
    if any(map(sparse.issparse, matrices)):
        return sparse.vstack(list(map(sparse.csr_array, matrices)), format="csr")
    return np.vstack(matrices)


def concatenated(blocks: Sequence[Block]) -> Block:
    """One block with the features, codes and weights of several, whose features are matrices."""
    code, weight = (np.concatenate([getattr(each, name) for each in blocks]) for name in ("code", "weight"))
    return Block(stacked([each.X for each in blocks]), code, weight)


def _scale_rows(matrix: Any, factors: Floats) -> Any:
    if not sparse.issparse(matrix):
        return matrix * factors[:, None]
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
