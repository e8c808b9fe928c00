"""Features that repeat the label or a sensitive column, under any name and in any coding, apart from blank cells.

A few rows rule out nearly every column, so the check costs next to nothing.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data.backends.blocks import Floats, dense
from fairbound._data.columns import cross_tabulate, factorize
from fairbound._data.features.frames import as_frame, as_numbers, columns_of, is_matrix, native, take
from fairbound._data.groups import FEW_VALUES

FEWEST_ROWS = 15  # for each label, group or value on average; with fewer, a feature could match by chance
_FIRST_LOOK = 64  # rows on which every column is tried
_NEAR = 0.01  # a copy of the label may differ from it in this share of the rarer label's rows, as after corrections
_NEAR_AT_FIRST_LOOK = 0.1  # the same among so few rows, with room for chance
_MOST_SPARSE = 200  # the fullest columns of a sparse matrix; a copy of a label or a group is seldom nearly empty
_MOST_TRIED = 50  # columns that are then tried on all the rows

Mask = NDArray[np.bool_]


class Copies(NamedTuple):
    """The names of such features. None means that the rows were too few to tell.

    A copy of the label is text or a numeric code, such as a loan's status, each of whose values has one label in
    nearly every row. A copy of a sensitive column has one value for each group, or has one group for each of its values
    or bands. A number that separates the labels at one threshold is no copy, because an honest measurement can too.
    """

    of_label: tuple[str, ...] | None = None
    of_groups: tuple[str, ...] | None = None

    @classmethod
    def of(cls, X: Any, label: NDArray[np.intp], sensitive: Sequence[NDArray[np.intp]]) -> "Copies":
        """Given each row's code for its label and for each sensitive column, which is -1 where it is missing."""
        if len(getattr(X, "shape", ())) != 2:
            return cls()
        sizes = np.bincount(label[label >= 0])
        of_label = _copies(X, label, of_label=True) if len(sizes) == 2 and sizes.min() >= FEWEST_ROWS else None
        found = [_copies(X, codes, of_label=False) for codes in sensitive if codes.max(initial=0) > 0]
        return cls(of_label, tuple(dict.fromkeys(name for names in found for name in names)) if found else None)

    @classmethod
    def common(cls, blocks: Sequence["Copies"]) -> "Copies":
        """The features that are copies in every block that can tell."""

        def shared(found: Sequence[tuple[str, ...] | None]) -> tuple[str, ...] | None:
            told = [names for names in found if names is not None]
            return tuple(name for name in told[0] if all(name in names for names in told)) if told else None

        return cls(*map(shared, zip(*blocks, strict=True)))


def _copies(X: Any, codes: NDArray[np.intp], *, of_label: bool) -> tuple[str, ...]:
    example = np.zeros(codes.max() + 2, np.intp)
    example[codes] = np.arange(len(codes))  # a row of each code, so that a rare one is looked at too
    parts = [np.flatnonzero(codes == code) for code in (0, 1)] if of_label else [np.arange(len(codes))]
    spaced = (own[np.linspace(0, len(own) - 1, _FIRST_LOOK // len(parts)).astype(np.intp)] for own in parts)
    rows = np.unique(np.concatenate([example, *spaced]))
    sample, frame = take(X, rows), as_frame(X)
    tried = np.arange(X.shape[1])
    if sparse.issparse(X):
        columns, filled = np.unique(sample.indices, return_counts=True)
        tried = np.sort(columns[np.argsort(-filled, kind="stable")[:_MOST_SPARSE]])
        sample = sample[:, tried]
    at_first, at_last = (
        (partial(_repeat_label, near=_NEAR_AT_FIRST_LOOK), partial(_repeat_label, near=_NEAR))
        if of_label
        else (_repeat_groups, _repeat_groups)
    )
    names = []
    for at in tried[at_first(sample, codes[rows], least_rows=2)][:_MOST_TRIED].tolist():
        if at_last(X[:, [at]] if frame is None else frame[:, [at]].to_native(), codes, FEWEST_ROWS).all():
            names.append(f"x{at}" if frame is None else str(frame.columns[at]))
    return tuple(names)


def _repeat_label(X: Any, label: NDArray[np.intp], least_rows: int, near: float) -> Mask:
    """Which columns are copies of the label: their value removes all but a ``near`` share of the errors in it."""
    values, kinds = as_matrix(X)
    values, label = values[label >= 0], label[label >= 0]
    order = np.argsort(values, axis=0)  # blank cells come last
    values = np.take_along_axis(values, order, 0)
    rank = np.cumsum(np.diff(values, axis=0, prepend=-np.inf) > 0, axis=0)
    shape = rank.max() + 1, len(kinds), 2
    table = cross_tabulate(shape, (rank, np.arange(len(kinds)), label[order]), ~np.isnan(values))
    n_values, by_label = rank[-1], table.sum(axis=0)
    below = np.cumsum(table, axis=0)
    threshold_errors = (below + (by_label - below)[..., ::-1]).min(axis=(0, 2))
    is_measurement = (n_values > FEW_VALUES) | ((n_values > 2) & (threshold_errors <= near * by_label.min(axis=1)))
    is_code = (kinds == "text") | ~is_measurement
    enough = (by_label.min(axis=1) >= least_rows) & (least_rows * n_values <= by_label.sum(axis=1))
    return is_code & enough & (table.min(axis=2).sum(axis=0) <= near * by_label.min(axis=1))


def _repeat_groups(X: Any, codes: NDArray[np.intp], least_rows: int) -> Mask:
    """Which columns are copies of a sensitive column, as `Copies` defines them."""
    values, kinds = as_matrix(X)
    order = np.argsort(codes, kind="stable")
    values, codes = values[order][codes[order] >= 0], codes[order][codes[order] >= 0]
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    lowest, highest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    n_rows, n_codes = (np.count_nonzero(~np.isnan(each), axis=0) for each in (values, lowest))
    order = np.argsort(values, axis=0)  # blank cells come last
    steps, changes = np.diff(np.take_along_axis(values, order, 0), axis=0), np.diff(codes[order], axis=0) != 0
    n_values = np.count_nonzero(steps > 0, axis=0) + 1
    one_code_each = ~(changes & (steps == 0)).any(axis=0)
    related = ~(lowest < highest).any(axis=0)
    related |= one_code_each & (least_rows * n_values <= n_rows)
    related |= (kinds == "number") & one_code_each & (np.count_nonzero(changes & (steps > 0), axis=0) < n_codes)
    return related & (n_values > 1) & (n_codes > 1) & (least_rows * n_codes <= n_rows)


def as_matrix(X: Any) -> tuple[Floats, NDArray[np.str_]]:
    """The cells as finite numbers, with NaN for blanks; and whether each column is a "number", "text" or "other"."""
    if is_matrix(X):
        return np.clip(dense(X).astype(float), -1e300, 1e300), np.full(X.shape[1], "number")
    values, kinds = zip(*map(_as_column, columns_of(X if as_frame(X) is not None else np.asarray(X))), strict=True)
    return np.clip(np.column_stack(values), -1e300, 1e300), np.array(kinds)


def _as_column(column: Any) -> tuple[Floats, str]:
    if isinstance(column, nw.Series) and column.dtype.is_numeric():
        return as_numbers(column, column.name), "number"
    try:
        codes, values = factorize(native(column))
    except (TypeError, NotImplementedError):  # an outside estimator may take lists
        return np.zeros(len(column)), "other"
    return np.where(codes < 0, np.nan, codes), "text" if all(isinstance(value, str) for value in values) else "other"
