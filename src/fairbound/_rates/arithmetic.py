"""Two operations on arrays of counts that every rate needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats


def regroup(values: Floats, places: NDArray[np.intp], n_groups: int) -> Floats:
    """The sums of the entries that share a place. Those at -1 are left out."""
    sums = np.zeros((n_groups + 1, *values.shape[1:]))
    np.add.at(sums, places, values)
    return sums[:-1]


def share_of(part: Any, whole: Any) -> Floats:
    """A quotient that is NaN where there is nothing to take a share of."""
    return np.divide(part, np.where(np.greater(whole, 0), whole, np.nan))
