"""What the search is after: the least cost of errors, with the rates inside the bound's system."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from fairbound._data import Floats
from fairbound._rates import ROUNDING, Bound, Cells, System, Tally

_OUT_OF_REACH = 1e-3  # any rate can be moved this fast beside the real moves, so that a step always exists
_FREE = 1e3  # the levels move this fast, and so all but freely
_NEGLIGIBLE = 1e-9  # a row that is broken by less is as near as a least-squares step gets


@dataclass(frozen=True)
class Goal:
    """The cells and their bound, with each kind of row's total weight and the price of a wrong decision on it."""

    cells: Cells
    bound: Bound
    weight: Floats
    price: Floats
    n_rows: int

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

    @cached_property
    def grain(self) -> Floats:
        """About how far one row moves each rate."""
        return self.share.max(axis=1) * self.weight.sum() / self.n_rows

    def nearest(self, rates: Floats, speeds: Floats, inset: Floats | float = 0) -> tuple[Floats, Floats]:
        """The shortest step that takes ``rates + speeds @ step`` inside the bound, and the rates' multipliers.

        This is a least-distance problem, which Lawson and Hanson reduce to non-negative least squares. Each rate is
        kept ``inset`` inside, where there is room. If the bound is out of reach, the step is a compromise.
        """
        (A, C, b), (levels, slack) = self.system.written_out, self.system.leeway(rates)
        size = np.sqrt(np.mean(speeds**2) * speeds.shape[1]) or 1.0
        excess = A @ rates + C @ levels - b + np.minimum(np.abs(A) @ (inset + 0 * rates), slack / 2)
        reach = np.hstack([A @ speeds / size, _FREE * C])
        rows, weights, move = np.zeros(len(b), dtype=bool), np.zeros(len(b)), np.zeros(reach.shape[1])
        while (fresh := (excess + reach @ move > _NEGLIGIBLE) & ~rows).any():  # most rows never matter
            rows |= fresh
            system = np.vstack([reach[rows].T, _OUT_OF_REACH * np.eye(rows.sum()), excess[rows]])
            own = nnls(system, np.eye(1, len(system), len(system) - 1)[0], maxiter=50 * len(system))[0]
            weights[rows] = own / max(1 - excess[rows] @ own, ROUNDING)
            move = -reach.T @ weights
        return move[: speeds.shape[1]] / size, A.T @ weights / size**2
