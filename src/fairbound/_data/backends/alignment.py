"""Rows are matched by position, so pandas inputs whose indexes say otherwise are refused."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray


def check_aligned(**arguments: Any) -> None:
    """Raise an error if two arguments' indexes hold the same labels in different orders."""
    indexed = with_index(arguments)
    check_marks(list(indexed), index_marks(*indexed.values()))


def with_index(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that have an index, and the columns that do of those that are mappings."""
    found: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            found |= with_index({f"{name}[{key!r}]": column for key, column in value.items()})
        elif hasattr(type(value), "loc") and hasattr(type(value), "index"):
            found[name] = value
    return found


def index_marks(*columns: Any) -> NDArray[np.uint64]:
    """For each column, a hash of its index's labels and a hash of their order. Those of blocks add up."""
    marks = np.zeros((len(columns), 2), np.uint64)
    if not all(column.index.equals(columns[0].index) for column in columns[1:]):
        from pandas.util import hash_pandas_object

        for mark, column in zip(marks, columns, strict=True):
            hashes = hash_pandas_object(_labels(column.index), index=False).to_numpy()
            mark[:] = hashes.sum(), hashes @ np.arange(len(hashes), dtype=np.uint64)
    return marks


def _labels(index: Any) -> Any:
    """An index as a data frame in which equal labels have equal types: 1, 1.0 and "1" are one label."""
    import pandas as pd

    levels = {}
    for at in range(index.nlevels):
        level = pd.Index(np.asarray(index.get_level_values(at)))
        if level.inferred_type in ("date", "datetime", "datetime64"):
            level = pd.to_datetime(level, utc=True).as_unit("us")
        else:
            with suppress(TypeError, ValueError):
                level = level.astype(float)
        levels[at] = level
    return pd.DataFrame(levels)


def check_marks(names: list[str], marks: NDArray[np.uint64], advice: str = "") -> None:
    """Raise an error for two columns whose `index_marks` agree in labels and not in order."""
    for (first, (labels, order)), (second, (others, other_order)) in combinations(zip(names, marks, strict=True), 2):
        if labels == others and order != other_order:
            raise ValueError(
                f"The indexes of {first} and {second} hold the same labels in different orders, and rows are matched "
                f"by position. To match them by label, give {second}.loc[{first}.index]; if the positions are right, "
                f"call reset_index(drop=True) on both.{advice}"
            )
