"""Comparisons that do not depend on rounding error.

Different models often have exactly the same cost or the same rates, because these are counts of rows. Their computed
values differ in the last digits, by an amount that depends on the processor and on how the rows are partitioned. The
search therefore compares rounded values, and breaks the resulting ties by the order in which it found the models.
"""

import numpy as np

from fairbound._data import Floats

TIE = 1e-11  # costs and rates that differ by less are equal
NOISE = 1e-13  # the rounding error that a running sum may add to a rate
_DIGITS = 10


def rounded(value: float) -> float:
    """A cost or a distance in rates, as a key for comparing and sorting."""
    return round(float(value), _DIGITS)


def first_minimum(values: Floats, tolerance: float = TIE) -> int:
    """The position of the first value that is within ``tolerance`` of the smallest."""
    return int(np.argmax(values <= values.min() + tolerance))
