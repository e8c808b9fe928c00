"""Whether two sets of rows hold their numbers on different scales, as when only one of them has been transformed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairbound._data.backends.blocks import Block, Floats, dense
from fairbound._data.features.frames import as_numbers, check_table, columns_of, is_matrix, kind_of, n_rows, take

_MOST_CELLS, _MOST_ROWS = 2_000_000, 20_000
_EXACT = 1e-5  # a scaler leaves its training rows with a deviation of 1, or a largest value of 1, to within this
_BEYOND_CHANCE = 3  # the Kolmogorov-Smirnov statistic of one population exceeds this once in 30 million columns
_SCALED_DISTANCE, _ANY_DISTANCE = 0.15, 0.5  # for a column that has been through a scaler, and for most columns at once


def has_other_scale(training: Sequence[Block], further: Sequence[Block]) -> bool:
    """True if a scaled column is clearly distributed otherwise in the further rows, or most columns are far off.

    A single unscaled column may differ by any amount, as a date does in a later period.
    """
    try:
        own, other = _numbers(training), _numbers(further)
    except (TypeError, ValueError):  # an outside estimator may take what is no table
        return False
    if own.shape[1] != other.shape[1] or not own.size:
        return False
    far = []
    for first, second in zip(own.T, other.T, strict=True):
        first, second = (np.sort(each[np.isfinite(each)]) for each in (first, second))
        if len(np.unique(first)) <= 2 or not len(second):
            continue
        distance, chance = _distance(first, second), _BEYOND_CHANCE * np.sqrt(1 / len(first) + 1 / len(second))
        if _is_scaled(first) and distance > max(_SCALED_DISTANCE, chance):
            return True
        far.append(distance > max(_ANY_DISTANCE, chance))
    return sum(far) > max(len(far) / 2, 1)


def _numbers(blocks: Sequence[Block]) -> Floats:
    """The numeric columns, of evenly spaced rows if the data are large."""
    tables = [check_table(block.X) for block in blocks if len(block)]
    stride = 1 + sum(map(n_rows, tables)) // max(_MOST_ROWS // 20, _MOST_CELLS // tables[0].shape[1])
    return np.vstack([_matrix(take(each, np.arange(0, n_rows(each), stride))) for each in tables])


def _matrix(table: Any) -> Floats:
    if is_matrix(table):
        return np.asarray(dense(table), dtype=float)
    return np.column_stack([as_numbers(each, "") for each in columns_of(table) if kind_of(each) == "number"])


def _is_scaled(values: Floats) -> bool:
    """Whether sorted values are as a standard, min-max or robust scaler leaves them, to within sampling."""
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    near = 1 / np.sqrt(len(values)) if len(values) >= _MOST_ROWS // 20 else _EXACT
    is_standard = max(abs(values.mean()), abs(values.std() - 1)) < _EXACT + near
    is_robust = max(abs(median), abs(high - low - 1)) < _EXACT + near
    return bool(is_standard or is_robust or abs(np.abs(values).max() - 1) < _EXACT)


def _distance(first: Floats, second: Floats) -> float:
    """The Kolmogorov-Smirnov distance between two sorted samples."""
    both = np.concatenate([first, second])
    below = (np.searchsorted(each, both, "right") / len(each) for each in (first, second))
    return float(np.abs(np.subtract(*below)).max())
