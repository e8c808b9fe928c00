"""What the search is after: the least cost of errors, with the rates inside a polytope."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from fairbound._data import Floats
from fairbound._rates import Bound, Cells

_ROUNDING = 1e-12  # stay this far inside a bound, so that it holds however it is recomputed in floating point


@dataclass(frozen=True)
class Goal:
    """The cells and their bound, with each kind of row's total weight and the price of a wrong decision on it.

    The rates are the cells' and, under a cap on selection, one more: everyone's. Methods that take rates
    accept a vector, or a matrix with one model in each column.
    """

    cells: Cells
    bound: Bound
    weight: Floats
    price: Floats

    @cached_property
    def share(self) -> Floats:
        """What a unit of accepted weight of each kind adds to each rate."""
        member = self.cells.member
        if self.bound.max_selection_rate is not None:
            member = np.vstack([member, np.ones(len(self.weight))])
        return member / (member @ self.weight)[:, None]

    @cached_property
    def accepting(self) -> Floats:
        """What a unit of accepted weight of each kind adds to the cost."""
        return self.price * np.tile([1, -1], len(self.price) // 2)

    def rates(self, tally: Floats) -> Floats:
        return self.share @ tally[:, :, 1].ravel()

    def cost(self, tally: Floats) -> float:
        return float(self.price[::2] @ tally[:, 0, 1] + self.price[1::2] @ tally[:, 1, 0])

    def is_met(self, tally: Floats) -> bool:
        """Whether counted decisions meet the bound."""
        everyone = tally[:, :, 1].sum() / (tally[:, :, 0].sum() + tally[:, :, 1].sum())
        return bool(self.admits(np.append(self.cells.rates(tally), everyone)))

    def admits(self, rates: Floats, noise: float = 0) -> NDArray[np.bool_]:
        """Whether rates, known to within ``noise``, are inside the bound by more than rounding or exactly equal."""
        gap, ratio = self.cells.disparity(rates)
        equal = gap <= noise
        gap, ratio = np.minimum(gap + _ROUNDING, 1), np.maximum(ratio - _ROUNDING, 0)
        inside = self.bound.admits(np.where(equal, 0, gap), np.where(equal, 1, ratio))
        if self.bound.min_ratio is not None:
            for each in self.cells.comparisons:
                inside &= rates[each.cells].max(axis=0) > noise
        cap = self.bound.max_selection_rate
        return inside if cap is None or cap == 1 else inside & (rates[-1] <= max(cap - _ROUNDING, 0))

    def room(self, rates: Floats) -> tuple[Floats, Floats]:
        """How far each rate may rise, and fall, with the others held still. Negative room is a violation."""
        up, down = np.ones_like(rates), np.ones_like(rates)
        floors = np.maximum.reduce([slope * rates - offset for slope, offset in self._floors])
        for each in self.cells.comparisons:
            up[each.cells] = rates[each.cells].min(axis=0) - floors[each.cells]
            down[each.cells] = rates[each.cells] - floors[each.cells].max(axis=0)
        if self.bound.max_selection_rate is not None:
            up[-1] = self.bound.max_selection_rate - rates[-1]
        return up, down

    def violation(self, rates: Floats) -> Floats:
        """How far each rate sticks out. Summed, unlike the gap, it shows progress on any cell."""
        up, down = self.room(rates)
        return -0.5 * (np.minimum(up, 0) + np.minimum(down, 0))

    def nearest(self, rates: Floats, speeds: Floats, inset: float = 0) -> tuple[Floats, Floats]:
        """The shortest step that takes ``rates + speeds @ step`` inside the bound, and the rates' multipliers.

        This is a least-distance problem, which Lawson and Hanson reduce to non-negative least squares. Of
        the many pairs of cells, only those found violated are written down. If the bound is out of reach, the
        step is a compromise.
        """
        size = np.sqrt(np.mean(speeds**2) * speeds.shape[1]) or 1.0
        reach = np.hstack([speeds / size, 1e-3 * np.eye(len(rates))])  # any rate can be moved, at a high price
        limits: dict[tuple[int, int, float], float] = {}
        move, multipliers = np.zeros(reach.shape[1]), np.zeros(len(rates))
        while fresh := {key: b for key, b in self._broken(rates + reach @ move, inset) if key not in limits}:
            limits |= fresh
            normals = np.zeros((len(limits), len(rates)))
            for row, (high, low, slope) in enumerate(limits):
                normals[row, low] = -1
                normals[row, high] = slope
            excess = normals @ rates - np.array(list(limits.values()))
            system = np.vstack([(normals @ reach).T, excess])
            weights = nnls(system, np.eye(len(system))[-1], maxiter=50 * len(limits) + 100)[0]
            multipliers = normals.T @ weights / max(1 - excess @ weights, 1e-12)
            move = -reach.T @ multipliers
        return move[: speeds.shape[1]] / size, multipliers / size**2

    @cached_property
    def _floors(self) -> list[tuple[float, float]]:
        """Beside a rate r, no other may be below ``slope * r - offset``."""
        gap, ratio = self.bound.max_gap, self.bound.min_ratio
        return ([] if gap is None else [(1.0, gap)]) + ([] if ratio is None else [(ratio, 0.0)])

    def _broken(self, rates: Floats, inset: float) -> list[tuple[tuple[int, int, float], float]]:
        """Violated limits ``slope * rates[high] - rates[low] <= b``: the extremes', and the rest paired off."""
        limits = []
        for each in self.cells.comparisons:
            order = each.cells.start + np.argsort(rates[each.cells])
            pairs = {*zip(order[::-1], order, strict=True), *((cell, order[0]) for cell in order)}
            pairs |= {(order[-1], cell) for cell in order}
            for slope, offset in self._floors:
                b = offset - min(inset, 0.5 * (offset + (1 - slope) * rates[order[-1]]))
                limits += [((g, h, slope), b) for g, h in pairs if g != h and slope * rates[g] - rates[h] > b + 1e-9]
        cap, last = self.bound.max_selection_rate, len(rates) - 1
        if cap is not None and rates[last] > cap - inset:
            limits.append(((last, last, 1.0), cap - inset))
        return limits
