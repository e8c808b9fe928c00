"""Predicting with a model whose decisions read each row's group."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import is_dask, over_rows
from fairbound._data.backends.partitions import lazily_over_rows, stand_in
from fairbound._estimators.fitted import Fitted

_Method = Callable[..., NDArray[Any]]


def apply_with_groups(method: _Method, fitted: Fitted[Any], X: Any, groups: Any, empty: NDArray[Any]) -> NDArray[Any]:
    """Call a method of ``fitted`` on rows and their groups. If X is a Dask collection, the result is lazy.

    ``empty`` is the method's result for no rows.
    """
    decide, arguments = partial(_with_groups, method, fitted), {"X": X, "sensitive_features": groups}
    if not is_dask(X):
        return np.concatenate(over_rows(decide, arguments).gather(np.asarray))
    if fitted.schema.checked:
        fitted.schema.select(stand_in(X))  # wrong columns raise an error now, and not when the result is computed
    return lazily_over_rows(decide, arguments, empty)


def _with_groups(method: _Method, fitted: Fitted[Any], X: Any, groups: Any) -> NDArray[Any]:
    return method(fitted.input_of(X, groups))
