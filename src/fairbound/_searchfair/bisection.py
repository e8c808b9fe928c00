"""Algorithm 1 of "Too Relaxed to Be Fair": bisect one multiplier on the sign of the true gap."""

from collections.abc import Callable

from fairbound._base import announce

_MAX_DOUBLINGS = 10  # of the bracket: a thousandfold, so that a gap that never changes sign ends the search


def bisect(
    gap_at: Callable[[float], float], low: float, high: float, first_gap: float, stop: float, steps: int
) -> None:
    """Try multipliers until a gap is under ``stop`` in size, or ``steps`` halvings are done.

    ``gap_at`` solves at a multiplier, records the result and returns the signed gap, which should fall as the
    multiplier grows; ``first_gap`` is its value at ``low``. Where the paper gives up because the ends do not
    bracket a change of sign, the bracket is widened.
    """
    if abs(first_gap) < stop or first_gap == 0:
        return
    if first_gap < 0:  # `low` is already too far
        low, high = 0.0, low
    else:
        for doubling in range(_MAX_DOUBLINGS + 1):
            gap = gap_at(high)
            if gap <= 0:  # even a gap of 0 is no reason to stop here: the far end is often constant
                break
            if gap < stop or doubling == _MAX_DOUBLINGS:
                return
            low, high = high, 2 * high
    for step in range(steps):
        announce("Searching", step, steps)
        middle = (low + high) / 2
        gap = gap_at(middle)
        if abs(gap) < stop:
            return
        low, high = (middle, high) if gap > 0 else (low, middle)
