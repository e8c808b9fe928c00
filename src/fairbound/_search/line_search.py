"""Exact line searches on the 0/1 decisions of a working set.

Along a line in the coefficients, row i flips at ``-score_i / slope_i``. Sorting these breakpoints and taking running
sums gives the exact cost and rates in every interval between them. Each search moves to the middle of the interval
that minimises the penalty function ``cost + penalty @ violation``. A rate's penalty grows while that rate is violated.
It starts low, because a high penalty would lead to the constant model, which has no violation at all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, Floats
from fairbound._search.constrained_problem import ConstrainedProblem
from fairbound._search.ties import NOISE, TIE, first_minimum
from fairbound._search.working_set import Decisions, WorkingSet, acceptance_gradient

_MAX_ROUNDS = 50  # enough for a penalty to grow a millionfold
_MANY_RATES = 30  # a round's work grows with the square of the rates, so past this many there are fewer rounds
_LEAST_GAIN = 2e-4  # a smaller fall in the cost does not count as progress
_COSTLY, _COSTLY_PATIENCE = 1.02, 8  # while the best point costs this many times the start, refining is this patient
_ROW_DIRECTIONS = 3  # the lines in each round that aim to flip one particular row
_VARIANTS = (1, 0), (0.5, 0.5), (0.25, 0), (1, 0.5), (0.5, 0), (0.25, 0.5)  # see `_descent_direction`
_INSET = 5e-5  # aiming exactly at a constraint would miss it half the time
_RAISE, _LOWER = 1.4, 0.9  # a round's factor on the penalty of a rate that is violated, and of one that is not
_EDGE = 0.8  # of the working set's radius; a search that gets this far without a feasible point gives up
_BREAKPOINTS = 1 / 8  # the share of the working set's size that one line may flip
_LONGEST = 100  # the length of a line, in bandwidths; following a row that hardly moves would blow up the coefficients
_STILL = 1e-9  # a row with a smaller slope is taken not to flip


def max_rounds(problem: ConstrainedProblem) -> int:
    """How many rounds of line searches are affordable. With several hundred rates, none are."""
    return int(_MAX_ROUNDS * min(1, _MANY_RATES / len(problem.jacobian)) ** 2)


@dataclass(frozen=True)
class _Point:
    """A position ``t`` in the working set's basis, with the exact cost, sums and rates there."""

    t: Floats
    cost: float
    sums: Floats
    rates: Floats


class LineSearch:
    """A sequence of line searches in one working set. ``best`` is the cheapest feasible point on any of the lines.

    No coefficient falls by more than its ``headroom``.
    """

    def __init__(
        self, rows: WorkingSet, problem: ConstrainedProblem, decisions: Decisions, penalty: Floats, headroom: Floats
    ) -> None:
        self.rows, self.problem, self.penalty = rows, problem, penalty
        self.limited, self.headroom = rows.basis[headroom < np.inf], headroom[headroom < np.inf]
        self.bandwidth, self.margin = decisions.bandwidth, decisions.safe_margin
        self.max_flips = int(_BREAKPOINTS * decisions.working_set_size)
        counts = decisions.counts
        self.here = _Point(
            np.zeros(rows.basis.shape[1]), problem.cost(counts), problem.sums(counts), problem.rates(counts)
        )
        self.scores = rows.scores
        self.best: _Point | None = None
        self.lengths = np.linalg.norm(rows.slopes, axis=1)
        self.untried = np.ones(len(rows.scores), dtype=bool)

    def run(self, patience: int) -> None:
        """Search until a feasible point is found, and then until ``patience`` rounds in a row have gained nothing."""
        acceptable, improved = _COSTLY * self.here.cost if patience else np.inf, 0
        for number in range(max_rounds(self.problem)):
            before = np.inf if self.best is None else self.best.cost
            self._search(self._descent_direction(*_VARIANTS[number % len(_VARIANTS)]))
            for row in self._promising_rows():
                self._search(self.rows.slopes[row])
            if self.best is None:
                if np.linalg.norm(self.here.t) > _EDGE * self.rows.radius:
                    return
            else:
                improved = number if self.best.cost < before - _LEAST_GAIN - TIE else improved
                if number - improved >= (patience if self.best.cost <= acceptable + TIE else _COSTLY_PATIENCE):
                    return
            self.penalty = self.penalty * np.where(self.problem.system.violation(self.here.rates) > TIE, _RAISE, _LOWER)

    def _descent_direction(self, narrowing: float, inset: float) -> Floats:
        """A projected gradient step of the smoothed problem.

        The bandwidth is multiplied by ``narrowing``, and the step aims ``inset`` rows inside each constraint. Varying
        the two from round to round gives new directions from the same point.
        """
        rows, problem = self.rows, self.problem
        bandwidth = narrowing * min(self.bandwidth, rows.radius)
        block = Block(rows.slopes, rows.code, rows.weight, intercept=False)
        accepted = acceptance_gradient(block, self.scores, bandwidth, len(problem.weight)).T
        descent, jacobian = -problem.unit_cost @ accepted, problem.rate_map.jacobian(self.here.sums) @ accepted
        is_feasible = problem.system.violation(self.here.rates).max() <= TIE
        descent *= bandwidth * is_feasible / (np.linalg.norm(descent) or 1)  # an infeasible point is only projected
        target = self.here.rates + jacobian @ descent
        return descent + problem.system.nearest(target, jacobian, inset * problem.resolution + _INSET)[0]

    def _promising_rows(self) -> NDArray[np.intp]:
        """The rows whose flip gains most for the distance. A row's own slopes are the shortest way to flip it."""
        up, down = self.problem.system.room(self.here.rates)
        side = (up < -TIE).astype(float) - (down < -TIE)
        unit_cost = self.problem.unit_cost + self.penalty * side @ self.problem.rate_map.jacobian(self.here.sums)
        gain = self.rows.weight * unit_cost[self.rows.code] * np.sign(self.scores)
        promise = self.untried * gain * self.lengths / (np.abs(self.scores) + 0.01 * self.bandwidth)
        rows = np.flatnonzero(promise > 0)
        # Single precision makes rows tie if they differ only by rounding error. The working set's order then decides.
        rows = rows[np.argsort(-promise[rows].astype(np.float32), kind="stable")[:_ROW_DIRECTIONS]]
        self.untried[rows] = False
        return rows

    def _search(self, direction: Floats) -> None:
        """Evaluate every interval along one line, and move to the best."""
        if not (length := np.linalg.norm(direction)) > 0:
            return
        direction, problem = direction / length, self.problem
        slope = self.rows.slopes @ direction
        with np.errstate(divide="ignore", invalid="ignore"):
            breakpoints = np.where(np.abs(slope) > _STILL, -self.scores / slope, np.inf)
        low, high = self._span(direction, breakpoints)
        rows = np.flatnonzero((low < breakpoints) & (breakpoints < high))
        rows = rows[np.argsort(breakpoints[rows])]

        # Column j of the running sums is for the interval after the first j flips. The cost is in their first row.
        code, change = self.rows.code[rows], self.rows.weight[rows] * np.sign(slope[rows])
        current = np.count_nonzero((slope[rows] > 0) == (self.scores[rows] > 0))
        sums = np.zeros((len(self.here.sums) + 1, len(rows) + 1))
        sums[0, 1:], sums[1:, 1:] = problem.unit_cost[code] * change, problem.rate_map.matrix[:, code] * change
        np.cumsum(sums, axis=1, out=sums)
        sums -= sums[:, current, None].copy()
        costs, sums = self.here.cost + sums[0], self.here.sums[:, None] + sums[1:]
        rates = problem.rate_map.rates(sums)

        # An interval is usable only if its middle leaves the rows at both of its ends a safe margin.
        edges = np.concatenate([[low], breakpoints[rows], [high]])
        edge_slopes = np.concatenate([[1], np.abs(slope[rows]), [1]])
        steps = (edges[:-1] + edges[1:]) / 2
        usable = np.diff(edges) / 2 * np.minimum(edge_slopes[:-1], edge_slopes[1:]) > 2 * self.margin
        costs = np.where(usable, costs, np.inf)

        def nearest_minimum(values: Floats) -> tuple[int, _Point]:
            at = first_minimum(np.where(values <= values.min() + TIE, np.abs(steps), np.inf), self.margin)
            return at, _Point(self.here.t + steps[at] * direction, costs[at], sums[:, at], rates[:, at])

        violation = problem.system.violation(rates)
        to_beat = np.inf if self.best is None else self.best.cost - TIE
        if len(better := np.flatnonzero((violation.max(axis=0) <= TIE) & (costs < to_beat))):
            feasible = np.full(len(costs), np.inf)
            feasible[better] = np.where(problem.system.admits(rates[:, better], NOISE), costs[better], np.inf)
            if np.isfinite(feasible.min()):
                self.best = nearest_minimum(feasible)[1]
        if usable.any():
            at, self.here = nearest_minimum(costs + self.penalty @ violation)
            self.scores = self.scores + steps[at] * slope

    def _span(self, direction: Floats, breakpoints: Floats) -> tuple[float, float]:
        """The part of the line that is inside the radius and the headroom, and holds only the nearest breakpoints."""
        distance = np.abs(breakpoints)
        if np.count_nonzero(finite := distance < np.inf) > self.max_flips:
            reach = np.partition(distance, self.max_flips)[self.max_flips] * (1 - 1e-9)
        else:
            reach = 1.5 * distance[finite].max(initial=0) + self.bandwidth
        reach = min(reach, _LONGEST * self.bandwidth)
        along = float(self.here.t @ direction)
        half = np.sqrt(along**2 + max(self.rows.radius**2 - float(self.here.t @ self.here.t), 0))
        left, change = np.maximum(self.headroom + self.limited @ self.here.t, 0), self.limited @ direction
        low = np.max(-left[change > 0] / change[change > 0], initial=-reach)
        high = np.min(-left[change < 0] / change[change < 0], initial=reach)
        return max(low, -along - half), min(high, -along + half)
