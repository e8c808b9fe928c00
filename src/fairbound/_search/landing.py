"""Landing: from a model near the bound to the cheapest one found that meets it exactly.

Along a line in the coefficients, decisions flip one row at a time. Sorting the flips and taking running sums
gives the exact cost and rates after each, so a sweep can stop midway between the best two. The sweeps
minimise ``cost + penalty * violation``, with each rate's penalty growing while it sticks out: starting low
keeps them from running to the constant model, which has no violation at all.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, Floats
from fairbound._search.goal import Goal
from fairbound._search.steering import Probe
from fairbound._search.window import Standing, Window, nearness, open_window, stand

_ROUNDS = 50
_IDLE_ROUNDS = 8  # so many rounds without a cheaper landing end the walk
_AIMED_LINES = 3
_WINDOWS = 12
_TIE = 1e-11
_DEAR = 1.02  # a landing that costs this many times its start is worth walking on from
_DEARER, _CHEAPER = 1.4, 0.9  # a round's change in the penalty on a rate that sticks out, and on one that does not


class Landed(NamedTuple):
    cost: float
    coef: Floats


@dataclass(frozen=True)
class _Spot:
    """A point in a window, with its exact cost and rates."""

    t: Floats
    cost: float
    rates: Floats


def safe_margin(standing: Standing) -> float:
    """How far every score must be from the cut-off, so that no batch size or processor changes a decision."""
    return min(1e-6, 0.05 / standing.n_rows) * standing.spread


def land(start: Probe, goal: Goal, thorough: bool) -> Landed | None:
    """Move along the probe's responses and the intercept to meet the goal; None if no such move was found.

    A ``thorough`` landing looks further and for longer, and goes on lowering the cost once the bound is met.
    """
    rows, coef, standing = start.fit.rows, start.fit.coef, start.standing
    directions = np.column_stack([start.response, np.append(np.zeros(len(coef) - 1), 1)])
    penalty = np.full(len(goal.share), max(1.5 * np.abs(start.multipliers).max(), 0.02))
    for _ in range(_WINDOWS):
        window = open_window(rows, coef, directions, standing, standing.window_size // (1 if thorough else 2))
        walk = _Walk(window, goal, standing, penalty)
        walk.run(thorough)
        if walk.best is not None:
            return Landed(walk.best.cost, coef + window.basis @ walk.best.t)
        if not walk.at_edge:
            break
        coef, penalty = coef + window.basis @ walk.here.t, walk.penalty
        standing = stand(rows, rows.map(Block.scores, coef), goal.cells.kinds)
    return None


class _Walk:
    """Line after line through one window, remembering the cheapest point passed that meets the bound."""

    def __init__(self, window: Window, goal: Goal, standing: Standing, penalty: Floats) -> None:
        self.window, self.goal, self.penalty = window, goal, penalty
        self.bandwidth, self.margin = standing.bandwidth, safe_margin(standing)
        self.flips = standing.window_size // min(8, window.basis.shape[1] ** 2)  # few directions, long lines
        self.here = _Spot(np.zeros(window.basis.shape[1]), goal.cost(standing.tally), goal.rates(standing.tally))
        self.scores = window.scores
        self.best: _Spot | None = None
        self.lengths = np.linalg.norm(window.speeds, axis=1)
        self.untried = np.ones(len(window.scores), dtype=bool)

    @property
    def at_edge(self) -> bool:
        return bool(np.linalg.norm(self.here.t) > 0.8 * self.window.radius)

    def run(self, thorough: bool) -> None:
        patience, acceptable, improved = int(thorough), _DEAR * self.here.cost if thorough else np.inf, 0
        for number in range(_ROUNDS if thorough else _ROUNDS // 2):
            before = self.best
            self._sweep(self._towards_bound(0.5 ** (number % 3)))
            for row in self._promising_rows():
                self._sweep(self.window.speeds[row])
            if self.best is None:
                if self.at_edge:
                    return
            else:
                improved = improved if self.best is before else number
                patience -= int(self.best.cost <= acceptable + _TIE)
                if patience < 0 or number - improved >= _IDLE_ROUNDS:
                    return
            self.penalty = self.penalty * np.where(
                self.goal.system.violation(self.here.rates) > _TIE, _DEARER, _CHEAPER
            )

    def _towards_bound(self, narrowing: float) -> Floats:
        """The least disturbing move that a smoothed count expects to meet the bound, or from inside, to save cost."""
        window, goal = self.window, self.goal
        bandwidth = narrowing * min(self.bandwidth, window.radius)
        rows = Block(window.speeds, window.kind, window.weight, intercept=False)
        speeds = rows.sums_by_kind(window.weight * nearness(self.scores, bandwidth), len(goal.weight)).T
        step = goal.nearest(self.here.rates, goal.share @ speeds, inset=1e-4)[0]
        return step if step.any() else goal.accepting @ speeds

    def _promising_rows(self) -> NDArray[np.intp]:
        """The rows whose flip gains most for the distance; a row's own speeds are the shortest way to flip it."""
        up, down = self.goal.system.room(self.here.rates)
        pressure = (up < 0).astype(float) - (down < 0)
        accepting = self.goal.accepting + self.penalty * pressure @ self.goal.share
        gain = self.window.weight * accepting[self.window.kind] * np.sign(self.scores)
        promise = self.untried * gain * self.lengths / (np.abs(self.scores) + 0.01 * self.bandwidth)
        rows = np.flatnonzero(promise > 0)
        rows = rows[np.argsort(-promise[rows])[:_AIMED_LINES]]
        self.untried[rows] = False
        return rows

    def _sweep(self, direction: Floats) -> None:
        """Count every stop along one line, and move to the best."""
        if not (length := np.linalg.norm(direction)) > 0:
            return
        direction = direction / length
        speed = self.window.speeds @ direction
        with np.errstate(divide="ignore", invalid="ignore"):
            when = np.where(np.abs(speed) > 1e-9, -self.scores / speed, np.inf)
        low, high = self._span(direction, when)
        rows = np.flatnonzero((low < when) & (when < high))
        rows = rows[np.argsort(when[rows])]

        # Running sums, from the far end of the line: stop j has the first j flips behind it.
        kind, change = self.window.kind[rows], self.window.weight[rows] * np.sign(speed[rows])
        behind = np.count_nonzero((speed[rows] > 0) == (self.scores[rows] > 0))
        sums = np.zeros((len(self.here.rates) + 1, len(rows) + 1))
        sums[0, 1:], sums[1:, 1:] = self.goal.accepting[kind] * change, self.goal.share[:, kind] * change
        np.cumsum(sums, axis=1, out=sums)
        sums -= sums[:, behind, None].copy()
        costs, rates = self.here.cost + sums[0], self.here.rates[:, None] + sums[1:]

        edges, pace = (
            np.concatenate([[low], when[rows], [high]]),
            np.concatenate([[1], np.abs(speed[rows]), [1]]),
        )
        stops = (edges[:-1] + edges[1:]) / 2
        clear = np.diff(edges) / 2 * np.minimum(pace[:-1], pace[1:]) > 2 * self.margin
        costs = np.where(clear, costs, np.inf)

        def cheapest(values: Floats) -> tuple[int, _Spot]:
            stop = int(np.argmin(np.where(values <= values.min() + _TIE, np.abs(stops), np.inf)))
            return stop, _Spot(self.here.t + stops[stop] * direction, costs[stop], rates[:, stop])

        violation = self.goal.system.violation(rates)
        record = np.inf if self.best is None else self.best.cost - _TIE
        if len(hopeful := np.flatnonzero((violation.max(axis=0) <= _TIE) & (costs < record))):
            allowed = np.full(len(costs), np.inf)
            allowed[hopeful] = np.where(self.goal.system.admits(rates[:, hopeful], 1e-13), costs[hopeful], np.inf)
            if np.isfinite(allowed.min()):
                self.best = cheapest(allowed)[1]
        if clear.any():
            stop, self.here = cheapest(costs + self.penalty @ violation)
            self.scores = self.scores + stops[stop] * speed

    def _span(self, direction: Floats, when: Floats) -> tuple[float, float]:
        """The stretch of the line that stays inside the window and holds no more than the nearest flips."""
        distance = np.abs(when)
        if np.count_nonzero(finite := distance < np.inf) > self.flips:
            reach = np.partition(distance, self.flips)[self.flips] * (1 - 1e-9)
        else:
            reach = 1.5 * distance[finite].max(initial=0) + self.bandwidth
        along = float(self.here.t @ direction)
        half = np.sqrt(along**2 + max(self.window.radius**2 - float(self.here.t @ self.here.t), 0))
        return max(-reach, -along - half), min(reach, -along + half)
