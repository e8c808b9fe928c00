"""How many rows would settle an inconclusive audit, if every rate stayed as it is."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._rates import Binomial, System, is_proven, refutes, share_of, upper_limits_by_pair

_MOST_ROWS = 1e9  # in one group; no advice beyond this is of use


def rows_needed(system: System, accepted: Floats, total: Floats, alpha: float) -> Floats | None:
    """About how many rows each cell needs for the bound to be proven; None if no size would do.

    Cells with enough rows keep their size.
    """
    rates = share_of(accepted, total)
    if not system.admits(rates):
        return None
    tests = (
        upper_limits_by_pair(limit.excess, limit, Binomial(rates * total, total), alpha, 0) for limit in system.limits
    )
    lacking = np.concatenate([cells[excess > 0].ravel() for excess, cells in tests])
    return _grow(total, lacking, lambda size: is_proven(system, rates * size, size, alpha))


def rows_to_refute(system: System, accepted: Floats, total: Floats, tail: float) -> Floats | None:
    """Like `rows_needed`, for the bound to be refuted. Only cells whose rates break it grow."""
    rates = share_of(accepted, total)
    breaking = np.zeros(len(total), dtype=bool)
    for limit in system.limits:
        top, bottom = limit.ends(rates, rates)
        breaking[limit.high] |= limit.excess(rates[limit.high], bottom) > 0
        breaking[limit.low] |= limit.excess(top, rates[limit.low]) > 0
    return _grow(total, np.flatnonzero(breaking), lambda size: refutes(Binomial(rates * size, size), system, tail))


def _grow(total: Floats, lacking: NDArray[np.intp], settles: Callable[[Floats], bool]) -> Floats | None:
    """Raise the lacking cells to the least size, to two significant digits, that settles the matter."""

    def raised(floor: float) -> Floats:
        size = total.astype(float)
        size[lacking] = np.maximum(size[lacking], floor)
        return size

    if settles(total):
        return raised(0)
    too_few, enough = 1.0, 10.0
    while not settles(raised(enough)):
        too_few, enough = enough, enough * 10
        if enough > _MOST_ROWS:
            return None
    unit = max(too_few / 10, 1)
    while enough - too_few > unit:
        middle = (too_few + enough) // (2 * unit) * unit
        too_few, enough = (too_few, middle) if settles(raised(middle)) else (middle, enough)
    return raised(enough)
