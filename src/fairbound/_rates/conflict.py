"""Parts of a bound that no decisions at all could meet together."""

import numpy as np

from fairbound._base import FairnessError
from fairbound._data import Floats
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Cells
from fairbound._rates.rate_map import RateMap


def refuse_conflict(bound: Bound, cells: Cells, weight: Floats) -> None:
    """Raise a `FairnessError` that names the fewest parts in conflict, given each code's weight.

    The same share of every code meets any gap and ratio, so only a floor or a cap can conflict with anything.
    """
    on_shares = bound.has_fixed_share + (bound.max_selection_rate is not None)
    if len(bound.on_single_rates.limits) + on_shares < 2 or _is_possible(bound, cells, weight):
        return
    while smaller := [each for each in bound.without_each() if not _is_possible(each, cells, weight)]:
        bound = smaller[0]
    raise FairnessError(
        f"These cannot hold together, whatever the decisions: {bound}. Loosen one of them, or leave it out."
    )


def _is_possible(bound: Bound, cells: Cells, weight: Floats) -> bool:
    """Whether some share of each code could be accepted. Precision is not linear in those, and is left out."""
    from scipy.optimize import linprog

    system = (bound.without_fairness if cells.moving.any() else bound).system(cells)
    if not system.limits:
        return True
    (A, C, b), weight = system.matrices, np.tile(weight, len(bound.fixed_shares))
    rows = np.hstack([A @ (RateMap.of(system.cells, weight).matrix[: len(system.cells)] * weight), C])
    ranges = [(0, 1)] * len(weight) + [(None, None)] * C.shape[1]
    return bool(linprog(np.zeros(rows.shape[1]), rows, b, bounds=ranges).success)
