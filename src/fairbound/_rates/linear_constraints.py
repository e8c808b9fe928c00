"""A bound as rows of one linear system, ``A @ rates <= b``. The search, certificates and audits all read it.

A gap among 200 groups has 39,800 rows, so rows that differ only in their two cells are kept together as a `Limit`.
Rates may be a vector, or a matrix with a model in each column.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._rates.cells import Cells

ROUNDING = 1e-12  # a model stays this far inside its bound, which then holds however it is recomputed
_SLACK_SPEED = 1e-3  # the relative speed of the slack variables, which make every least-distance problem feasible
_LEVEL_SPEED = 1e3  # the relative speed of the levels, which makes moving them almost free
_NEGLIGIBLE = 1e-9  # a row that is broken by less is as near as a least-squares step gets
_NO_CELLS = np.empty(0, np.intp)


class Limit(NamedTuple):
    """The rows ``slope * rates[h] - rates[l] <= offset``, for every h in ``high`` and every other l in ``low``.

    With no ``high`` cell that rate reads as 1, and with no ``low`` cell as 0. A ``ratio`` is undefined, and so never
    met, where the high rates are all 0. To leave a margin, each high rate is first ``raised`` and each low rate
    ``lowered`` by an amount of its own.
    """

    high: NDArray[np.intp] = _NO_CELLS
    low: NDArray[np.intp] = _NO_CELLS
    slope: float = 1
    offset: float = 0
    ratio: bool = False
    raised: Floats | float = 0
    lowered: Floats | float = 0

    @property
    def is_comparison(self) -> bool:
        """Whether it holds rates against each other, and not against a constant as a cap or a floor does."""
        return bool(len(self.high) and len(self.low))

    def excess(self, top: Any, bottom: Any) -> Floats:
        """By how much a row is broken at these two rates."""
        return self.slope * top - bottom - self.offset

    def pairs(self) -> Iterator[tuple[int, NDArray[np.intp]]]:
        """Each high cell, and the low cells that it is compared with. A side that has no cell is -1."""
        for high in self.high.tolist() or [-1]:
            if len(lows := self.low[self.low != high] if len(self.low) else np.array([-1])):
                yield high, lows

    def ends(self, upper: Floats, lower: Floats) -> tuple[Floats, Floats]:
        """The two rates of the worst row, with each rate at its upper or its lower value, whichever is worse."""
        return _ends(*self.sides(upper, lower))

    def sides(self, upper: Floats, lower: Floats) -> tuple[Floats, Floats]:
        """The high rates and the low rates, with their margins."""
        return (upper[self.high].T + self.raised).T, (lower[self.low].T - self.lowered).T

    def shifted(self, offsets: Floats) -> "Limit":
        """The same constraints on ``rates + offsets``."""
        return self._replace(raised=self.raised + offsets[self.high], lowered=self.lowered - offsets[self.low])


def _ends(high: Floats, low: Floats) -> tuple[Floats, Floats]:
    top = high.max(axis=0) if len(high) else np.ones(high.shape[1:])
    return top, low.min(axis=0) if len(low) else np.zeros(low.shape[1:])


@dataclass(frozen=True)
class System:
    """The cells, and the limits on their rates."""

    cells: Cells
    limits: tuple[Limit, ...]

    def excess(self, upper: Floats, lower: Floats) -> Floats:
        """By how much the worst row is broken, each rate being anywhere between these values."""
        return np.max([limit.excess(*limit.ends(upper, lower)) for limit in self.limits], axis=0)

    def admits(self, rates: Floats, noise: float = 0) -> NDArray[np.bool_]:
        """Whether rates, known to within ``noise``, meet every row however they are rounded. NaN never does."""
        inside = np.ones(rates.shape[1:], dtype=bool)
        for limit in self.limits:
            top, bottom = limit.ends(rates, rates)
            excess, whole = limit.excess(top, bottom), np.array([limit.slope * top, bottom])
            # Rounding cannot part two equal rates, or move a rate of 0 or 1, so these may lie on the edge.
            exact = (np.abs(top - bottom) <= noise) | (np.abs(whole - whole.round()) <= noise).all(axis=0)
            inside &= (excess <= np.where(exact, noise, -ROUNDING)) & (top > (noise if limit.ratio else -1))
        return inside

    def room(self, rates: Floats) -> tuple[Floats, Floats]:
        """How far each rate may rise, and fall, with the others held still. Negative room is a violation."""
        up, down = np.ones_like(rates), np.ones_like(rates)
        for limit in self.limits:
            high, low = limit.sides(rates, rates)
            top, bottom = _ends(high, low)
            up[limit.high] = np.minimum(up[limit.high], -limit.excess(high, bottom))
            down[limit.low] = np.minimum(down[limit.low], -limit.excess(top, low))
        return up, down

    def violation(self, rates: Floats) -> Floats:
        """How far each rate lies outside the constraints. Unlike the gap, their sum shows progress on any rate."""
        up, down = self.room(rates)
        return -0.5 * (np.minimum(up, 0) + np.minimum(down, 0))

    @cached_property
    def matrices(self) -> tuple[Floats, Floats, Floats]:
        """``A``, ``C`` and ``b`` such that the rates meet the bound if ``A @ rates + C @ levels <= b`` for some levels.

        Each limit gets an auxiliary variable, its level, which its high rates may not exceed and its low rates may
        not fall below. A limit then takes two rows for each rate, and not one for each pair of rates. The shapes are
        (n_rows, n_rates), (n_rows, n_limits) and (n_rows,).
        """
        unit, levels, parts = np.eye(len(self.cells)), np.eye(len(self.limits)), []
        for limit, level in zip(self.limits, levels, strict=True):
            level = level * limit.is_comparison
            parts += [(limit.slope * unit[cell], -level, limit.offset) for cell in limit.high]
            parts += [(-unit[cell], level, 0 if len(limit.high) else limit.offset - limit.slope) for cell in limit.low]
        A, C, b = map(np.array, zip(*parts, strict=True))
        return A, C, b - self._margins

    @cached_property
    def _margins(self) -> Floats:
        """The margin in each row of `matrices`."""
        zeros = np.zeros(len(self.cells))
        sides = ((limit.slope, *limit.sides(zeros, zeros)) for limit in self.limits)
        return np.concatenate([np.append(slope * high, -low) for slope, high, low in sides])

    def levels_and_slack(self, rates: Floats) -> tuple[Floats, Floats]:
        """Levels that suit these rates, and for each row of `matrices` the most slack that it could be given."""
        middles = [rates[limit.low].mean() if len(limit.low) else 0 for limit in self.limits]
        slack = [
            limit.offset + (1 - limit.slope) * (middle if len(limit.high) else 1)
            for limit, middle in zip(self.limits, middles, strict=True)
        ]
        by_row = np.repeat(slack, [len(limit.high) + len(limit.low) for limit in self.limits])
        return np.subtract(middles, np.divide(slack, 2)), np.maximum(by_row / 2 - self._margins, 0)

    def nearest(self, rates: Floats, jacobian: Floats, inset: Floats | float = 0) -> tuple[Floats, Floats]:
        """The shortest step that takes ``rates + jacobian @ step`` inside the bound, and the rates' multipliers.

        ``jacobian`` has shape (n_rates, n_directions). This is a least-distance problem, which reduces to non-negative
        least squares (Lawson and Hanson, Solving Least Squares Problems, chapter 23). Each rate is kept ``inset``
        inside, where there is room. If the constraints cannot be reached, the step is a least-squares compromise.
        """
        from scipy.optimize import nnls  # an audit need not wait for it

        (A, C, b), (levels, slack) = self.matrices, self.levels_and_slack(rates)
        size = np.sqrt(np.mean(jacobian**2) * jacobian.shape[1]) or 1.0
        excess = A @ rates + C @ levels - b + np.minimum(np.abs(A) @ (inset + 0 * rates), slack / 2)
        effect = np.hstack([A @ jacobian / size, _LEVEL_SPEED * C])
        rows, weights, move = np.zeros(len(b), dtype=bool), np.zeros(len(b)), np.zeros(effect.shape[1])
        while (violated := (excess + effect @ move > _NEGLIGIBLE) & ~rows).any():  # most rows never matter
            rows |= violated
            system = np.vstack([effect[rows].T, _SLACK_SPEED * np.eye(rows.sum()), excess[rows]])
            own = nnls(system, np.eye(1, len(system), len(system) - 1)[0], maxiter=50 * len(system))[0]
            weights[rows] = own / max(1 - excess[rows] @ own, ROUNDING)
            move = -effect.T @ weights
        return move[: jacobian.shape[1]] / size, A.T @ weights / size**2
