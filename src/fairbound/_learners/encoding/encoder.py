"""Turning a data set into a matrix: missing numbers filled and flagged, categories one-hot, rare ones pooled.

The encoder also measures each encoded column's mean and scale, but does not apply them: the learners fold
them into the penalty and the coefficients, so that a clean numeric matrix is never copied.
"""

import warnings
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._base import listing
from fairbound._data import (
    Block,
    Blocks,
    CheckedData,
    ColumnType,
    Floats,
    Parsed,
    check_table,
    column_names,
    column_types,
    parse,
    trimmed,
)
from fairbound._learners.encoding.moments import ROUNDING, ColumnMoments, category_counts, without_missing
from fairbound._learners.encoding.outliers import (
    SampledRows,
    find_limits,
    sampled_rows,
    warn_of_outliers,
    without_outliers,
)

MAX_CATEGORIES = 250  # a column's one-hot values: any country or occupation, and no identifier
MAX_ONE_HOT = 50_000  # the widest data that the solver is measured on
_MOST_CODES = 2000  # a column's values that trees can tell apart, which cost them no columns
_ENOUGH_ROWS = 30  # fewer could all be rare by chance
_RARE_SHARE, _RARE_ROWS = 1 / 200, (2, 10)  # a category with fewer rows would only be overfitted, and may identify them
_MANY_VALUES = 20  # a column with more values, most of them rare, may hold identifiers
_FEWEST_VALUES = 3  # a column of numbers with fewer values than this counts as missing throughout
_OFFSET = 100  # a mean of so many standard deviations starts to cost the Hessian its precision


@dataclass(frozen=True, eq=False)
class Layout:
    """How the input columns are read.

    Attributes:
        names: The input columns' names; ``x0``, ``x1``... for an array.
        types: How each input column is read.
        categories: For each category column, its common values; None stands for missing.
        codes: For each category column, the codes of those values, if they are not simply their positions.
        trims: Whether text is trimmed before it is looked up, and blank text is missing. Earlier releases did neither.
    """

    names: tuple[str, ...]
    types: tuple[ColumnType, ...]
    categories: tuple[tuple[str | None, ...], ...]
    codes: tuple[tuple[int, ...], ...] | None = field(default=None, kw_only=True)
    trims: bool = field(default=False, kw_only=True)

    @property
    def categorical(self) -> list[int]:
        """Where the categories stand among the coded columns."""
        return list(range(len(self.names) - len(self.categories), len(self.names)))

    @property
    def order(self) -> NDArray[np.intp]:
        """The input column behind each coded column."""
        return np.argsort(np.array(self.types) == "category", kind="stable")

    def transform(self, X: Any) -> Any:
        """Code rows whose columns are in the training order."""
        return self.coded(parse(check_table(X), self.types, self.names))

    def coded(self, parsed: Parsed) -> Any:
        """The numbers, then each category's position among the common ones, or NaN."""
        codes = [np.where(own < 0, np.nan, own) for own in self._positions(parsed)]
        return np.column_stack([parsed.numbers, *codes]) if codes else parsed.numbers

    @property
    def code_tables(self) -> list[dict[str | None, int]]:
        """For each category column, the code of each value that has one."""
        codes = self.codes or [range(len(known)) for known in self.categories]
        return [dict(zip(*pair, strict=True)) for pair in zip(self.categories, codes, strict=True)]

    def with_only(self, used: Mapping[int, Container[int]]) -> "Layout":
        """The layout without the categories whose codes are not ``used``, which is given by coded column."""
        tables = [
            {value: code for value, code in table.items() if code in used.get(at, ())}
            for at, table in zip(self.categorical, self.code_tables, strict=True)
        ]
        return replace(self, categories=tuple(map(tuple, tables)), codes=tuple(tuple(t.values()) for t in tables))

    def _positions(self, parsed: Parsed) -> Iterator[NDArray[np.int32]]:
        for table, (codes, values) in zip(self.code_tables, parsed.categories, strict=True):
            names = [trimmed(value) or None for value in values] if self.trims else values
            yield np.array([table.get(name, -1) for name in (*names, None)], np.int32)[codes]


@dataclass(frozen=True, eq=False)
class Encoder(Layout):
    """The encoded columns are the numbers and dates in order, then the flags, then the categories.

    Each common category has a column of its own. Rare and unseen values are pooled as all zeros.

    Attributes:
        fill: What stands in for a missing number: the column's mean.
        shift: What is subtracted from each number. It is 0 unless the column's offset would cost precision.
        flagged: The numbers, by position, that get a second column saying whether they were missing.
        mean: Each encoded column's mean.
        variance: Each encoded column's variance.
        scale: Each encoded column's unit: its standard deviation, over the root of its share of non-zeros,
            so that a rare indicator is not blown up and then overfitted.
        limits: If training met outliers, each number's lowest and highest value; any beyond counts as missing.
    """

    fill: Floats
    shift: Floats
    flagged: NDArray[np.intp]
    mean: Floats
    variance: Floats
    scale: Floats
    limits: Floats | None = None

    @property
    def encoder(self) -> "Encoder":
        return self

    @property
    def width(self) -> int:
        return len(self.mean)

    @cached_property
    def _numeric(self) -> list[str]:
        return _numeric(self.names, self.types)

    @cached_property
    def origin(self) -> NDArray[np.intp]:
        """The input column behind each encoded column."""
        categorical = np.array(self.types) == "category"
        numbers, sizes = (
            np.flatnonzero(~categorical),
            np.array(list(map(len, self.categories)), dtype=np.intp),
        )
        return np.concatenate([numbers, numbers[self.flagged], np.repeat(np.flatnonzero(categorical), sizes)])

    def by_column(self, weights: Floats) -> Any:
        """A sparse matrix that weights the encoded columns, and adds them up by input column."""
        return sparse.csr_array((weights, (np.arange(self.width), self.origin)), (self.width, len(self.names)))

    def transform(self, X: Any) -> Any:
        """Encode rows whose columns are in the training order, as a dense or CSR matrix."""
        parsed = parse(check_table(X), self.types, self.names)
        self._warn_of_strange_columns(parsed)
        return self.encode(parsed)

    def times(self, X: Any, weights: Floats) -> Floats:
        """The encoded rows times a vector or matrix."""
        return self.transform(X) @ weights

    def mostly_pooled(self) -> list[str]:
        """The category columns in which most training rows have a value without a column of its own."""
        covered = np.bincount(self.origin, self.mean, len(self.names))
        return [self.names[at] for at in np.flatnonzero((np.array(self.types) == "category") & (covered < 0.5))]

    def _warn_of_strange_columns(self, parsed: Parsed) -> None:
        """A column whose every value is new, where nearly none was in training, has probably changed its form."""
        positions = np.flatnonzero(np.array(self.types) == "category") if self.categories else ()
        for at, known, (codes, values) in zip(positions, self.categories, parsed.categories, strict=True):
            strange = len(codes) >= _ENOUGH_ROWS and values and set(known).isdisjoint([*values, *map(trimmed, values)])
            if strange and self.mean[self.origin == at].sum() > 0.9 and any(known):
                message = (
                    f"No value of column {self.names[at]!r} was common in training: it holds {listing(values, 3)}, and "
                    f"held {listing(known, 3)}. They all count as rare. If the column changed its form, change it back."
                )
                warnings.warn(message, UserWarning, stacklevel=2)

    def encode(self, parsed: Parsed, complete: bool = False) -> Any:
        """Rows that are known to be ``complete`` need no search for missing numbers."""
        numbers = without_outliers(parsed.numbers, self.limits)
        numbers, missing = (numbers, None) if complete else without_missing(numbers, self.fill, self._numeric)
        if self.shift.any():
            numbers = (numbers.toarray() if sparse.issparse(numbers) else numbers) - self.shift
        rows, pieces = numbers.shape[0], [numbers]
        if len(self.flagged):
            pieces.append(sparse.csr_array((rows, len(self.flagged))) if missing is None else missing[:, self.flagged])
        if self.categories:
            pieces.append(self._one_hot(parsed))
        if len(pieces) == 1:
            return numbers
        matrix = sparse.hstack([sparse.csr_array(piece, dtype=float) for piece in pieces], format="csr")
        return matrix if sparse.issparse(numbers) or self.width > 3 * len(self.names) else matrix.toarray()

    def _one_hot(self, parsed: Parsed) -> Any:
        *offsets, width = np.cumsum([0, *map(len, self.categories)]).tolist()
        positions = np.column_stack(list(self._positions(parsed)))
        present = positions >= 0
        positions += np.array(offsets, np.int32)
        starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))]).astype(np.int32)
        return sparse.csr_array((np.ones(starts[-1]), positions[present], starts), (len(positions), width))


def fit_encoder(intake: CheckedData, keep_outliers: bool = False) -> tuple[Encoder, Blocks[Block]]:
    """Learn the encoding from weighted rows of checked data, and return those rows encoded."""
    (names, types, parsed), n_rows = _parsed(intake), len(intake)
    found, sample = parsed.sum(_survey, None, numeric := _numeric(names, types), n_rows)
    limits = None if keep_outliers else find_limits(parsed, sample, np.sqrt(found.squares / found.total))
    if limits is not None:
        warn_of_outliers(parsed, limits, numeric, intake.positions)
    if n_rows >= _ENOUGH_ROWS and (lone := (found.filled > 0) & (found.filled < _FEWEST_VALUES)).any():
        limits = np.outer([-np.inf, np.inf], np.ones(len(lone))) if limits is None else limits
        limits[:, lone] = 0  # the column's mean would give its few values away
    if limits is not None:
        found, _ = parsed.sum(_survey, limits, numeric, n_rows)
    total, present, fill, variance = found.total, found.present, found.mean, found.squares / found.total
    nonzero = found.nonzero + (total - present) * (fill != 0)
    variance[variance <= (ROUNDING * fill) ** 2] = 0  # a constant column, but for rounding
    shift = np.where(np.abs(fill) > _OFFSET * np.sqrt(variance), fill, 0) * (not found.sparse)

    size = max(total, n_rows)  # whole weights count as repeated rows, and small ones as no fewer than the rows
    least = np.clip(_RARE_SHARE * size, *_RARE_ROWS) * total / size * (1 - 1e-9)
    kept = [_common(count, rows, least) for count, rows in zip(found.counts, found.rows, strict=True)]
    if (width := sum(map(len, kept))) > MAX_ONE_HOT:
        raise ValueError(f"The categories need {width:,} columns, and the limit is {MAX_ONE_HOT:,}. Drop some columns.")
    flagged = np.flatnonzero(present < total * (1 - ROUNDING))
    shares = np.concatenate([total - present[flagged], *(list(each.values()) for each in kept)]) / total
    variance = np.concatenate([variance, np.maximum(shares * (1 - shares), 0)])
    scale = np.sqrt(variance / np.maximum(np.concatenate([nonzero / total, shares]), ROUNDING))
    scale = np.where(variance > 0, scale, 1)
    mean = np.concatenate([fill - shift, shares])
    categories = tuple(map(tuple, kept))
    encoder = Encoder(names, types, categories, fill, shift, flagged, mean, variance, scale, limits, trims=True)
    return encoder, parsed.map(_encode, encoder, found.complete)


def fit_layout(intake: CheckedData, most_codes: int = _MOST_CODES) -> tuple[Layout, Blocks[Block]]:
    """Learn how to read the rows of checked data, and return those rows coded."""
    names, types, parsed = _parsed(intake)
    counts = zip(*parsed.sum(category_counts), strict=True)
    layout = Layout(
        names, types, tuple(tuple(_common(count, rows, 0, most_codes)) for count, rows in counts), trims=True
    )
    return layout, parsed.map(_coded, layout)


def _coded(block: Block, layout: Layout) -> Block:
    return Block(layout.coded(block.X), block.code, block.weight)


def _numeric(names: tuple[str, ...], types: tuple[ColumnType, ...]) -> list[str]:
    return [name for name, kind in zip(names, types, strict=True) if kind != "category"]


def fewest_rows(n_rows: float, n_values: int) -> float:
    """The rows that a category needs before a model may learn from it, and so hold its name."""
    if n_values > max(n_rows / _RARE_ROWS[1], _MANY_VALUES):
        return _RARE_ROWS[1]
    return float(np.clip(_RARE_SHARE * n_rows, *_RARE_ROWS))


def _common(
    count: Counter[str | None], rows: Counter[str | None], least: float, most: int = MAX_CATEGORIES
) -> dict[str | None, float]:
    """The weights of the commonest values that have enough rows, and the ``least`` weight."""
    fewest = fewest_rows(rows.total(), len(rows))
    enough = [(value, weight) for value, weight in count.items() if rows[value] >= fewest and weight >= least]
    return dict(sorted(enough, key=lambda item: (-item[1], item[0] is None, item[0]))[:most])


def _parsed(intake: CheckedData) -> tuple[tuple[str, ...], tuple[ColumnType, ...], Blocks[Block]]:
    """The columns' names and types, as the first block with rows has them, and all the rows read so."""
    ((names, types),) = intake.rows.only(np.flatnonzero(intake.totals.sizes)[:1]).gather(_columns)
    return names, types, intake.rows.map(_parse, types, names)


def _columns(block: Block) -> tuple[tuple[str, ...], tuple[ColumnType, ...]]:
    types = column_types(block.X)
    return column_names(block.X) or tuple(f"x{number}" for number in range(len(types))), types


def _parse(block: Block, types: tuple[ColumnType, ...], names: tuple[str, ...]) -> Block:
    return replace(block, X=parse(block.X, types, names))


def _encode(block: Block, encoder: Encoder, complete: bool) -> Block:
    return replace(block, X=encoder.encode(block.X, complete))


def _survey(block: Block, limits: Floats | None, names: list[str], n_rows: int) -> tuple[ColumnMoments, SampledRows]:
    return ColumnMoments.of(block, without_outliers(block.X.numbers, limits), names), sampled_rows(block, n_rows)
