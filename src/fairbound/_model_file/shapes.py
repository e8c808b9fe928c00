"""The checks of kind and shape that every record's are made of. One of a collection returns its length."""

from typing import Any

import numpy as np

from fairbound._data import MAX_GROUPS, Groups


def check_groups(groups: Any, most: int = MAX_GROUPS) -> int:
    require(isinstance(groups, Groups) and 0 < len(groups) <= most, "the groups")
    width = check_texts(groups.columns)
    require(all(isinstance(each, tuple) and len(each) == width for each in set(groups.values)), "the groups")
    return len(groups)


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
