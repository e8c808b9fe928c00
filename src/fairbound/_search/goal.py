"""What the search is after: the least cost of errors, with the rates inside the bound's system."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import nnls

from fairbound._data import Floats
from fairbound._rates import Bound, Cells, System, Tally

_OUT_OF_REACH = 1e-3  # any rate can be moved this fast beside the real moves, so that a step always exists


@dataclass(frozen=True)
class Goal:
    """The cells and their bound, with each kind of row's total weight and the price of a wrong decision on it."""

    cells: Cells
    bound: Bound
    weight: Floats
    price: Floats

    @cached_property
    def system(self) -> System:
        return self.bound.system(self.cells)

    @cached_property
    def share(self) -> Floats:
        """What a unit of accepted weight of each kind adds to each of the system's rates."""
        member = self.system.cells.member
        return member / (member @ self.weight)[:, None]

    @cached_property
    def accepting(self) -> Floats:
        """What a unit of accepted weight of each kind adds to the cost."""
        return np.where(self.cells.kinds.favourable, -self.price, self.price)

    def rates(self, tally: Tally) -> Floats:
        return self.share @ tally.by_kind[1]

    def cost(self, tally: Tally) -> float:
        return float(self.price @ np.where(self.cells.kinds.favourable, *tally.by_kind))

    def is_met(self, tally: Tally) -> bool:
        """Whether counted decisions meet the bound."""
        return bool(self.system.admits(self.system.cells.rates(tally)))

    def nearest(self, rates: Floats, speeds: Floats, inset: float = 0) -> tuple[Floats, Floats]:
        """The shortest step that takes ``rates + speeds @ step`` inside the bound, and the rates' multipliers.

        This is a least-distance problem, which Lawson and Hanson reduce to non-negative least squares. Of
        the many pairs of cells, only those found violated are written down. If the bound is out of reach, the
        step is a compromise.
        """
        size = np.sqrt(np.mean(speeds**2) * speeds.shape[1]) or 1.0
        reach = np.hstack([speeds / size, _OUT_OF_REACH * np.eye(len(rates))])
        limits: dict[Any, float] = {}
        move, multipliers = np.zeros(reach.shape[1]), np.zeros(len(rates))
        while fresh := {key: b for key, b in self.system.broken(rates + reach @ move, inset) if key not in limits}:
            limits |= fresh
            normals = np.zeros((len(limits), len(rates)))
            for normal, terms in zip(normals, limits, strict=True):
                for cell, factor in terms:
                    normal[cell] = factor
            excess = normals @ rates - np.array(list(limits.values()))
            system = np.vstack([(normals @ reach).T, excess])
            weights = nnls(system, np.eye(len(system))[-1], maxiter=50 * len(limits) + 100)[0]
            multipliers = normals.T @ weights / max(1 - excess @ weights, 1e-12)
            move = -reach.T @ multipliers
        return move[: speeds.shape[1]] / size, multipliers / size**2
