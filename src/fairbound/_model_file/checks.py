"""The checks of type and shape that validation is made of. A check of a collection returns its length."""

from typing import Any

import numpy as np

from fairbound._data import MAX_GROUPS
from fairbound._serialization import Stored


def is_record(value: Any, *names: str) -> bool:
    return isinstance(value, Stored) and value.record in names


def check_groups(groups: Any, most: int = MAX_GROUPS) -> int:
    require(is_record(groups, "Groups") and 0 < len(groups.values) <= most, "the groups")
    width = check_texts(groups.columns)
    require(all(isinstance(each, tuple) and len(each) == width for each in set(groups.values)), "the groups")
    return len(groups.values)


def check_texts(texts: Any, *others: type) -> int:
    require(isinstance(texts, tuple) and set(map(type, texts)) <= {str, *others}, "the names")
    return len(texts)


def check_positions(array: Any, length: int, end: int) -> None:
    check_array(array, length, kinds="iu")
    require(np.all((array >= 0) & (array < end)), "the positions")


def check_array(array: Any, *shape: int, kinds: str = "fiu") -> None:
    require(isinstance(array, np.ndarray) and array.dtype.kind in kinds and array.shape == shape, "an array's shape")


def require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} and the rest disagree")
