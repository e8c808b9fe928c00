"""Walking: exact counts along line after line through a window.

Along a line in the coefficients, decisions flip one row at a time. Sorting the flips and taking running sums
gives the exact cost and rates after each, so a sweep can stop midway between the best two. The sweeps
minimise ``cost + penalty * violation``, with each rate's penalty growing while it sticks out: starting low
keeps them from running to the constant model, which has no violation at all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, Floats
from fairbound._search.goal import Goal
from fairbound._search.ties import NOISE, TIE, first_minimum
from fairbound._search.window import Standing, Window, nearness, safe_margin

_ROUNDS = 50  # enough for a penalty to grow a millionfold
_MANY_RATES = 30  # a round's work grows with the square of the rates, so past this many there are fewer rounds
_IDLE_ROUNDS = 8  # so many rounds without a cheaper landing end a walk that is still dear
_GAIN = 2e-4  # a landing that is cheaper by less is no reason to walk on
_AIMED_LINES = 3  # a round's lines that each aim at one row
_INSET = 5e-5  # aiming exactly at the bound would miss it half the time
_DEAR = 1.02  # a landing that costs this many times its start is worth walking on from
_DEARER, _CHEAPER = 1.4, 0.9  # a round's change in the penalty on a rate that sticks out, and on one that does not
_EDGE = 0.8  # of a window's radius; beyond it, lines are cut short
_LONGEST = 100  # of a line, in bandwidths; chasing a row that hardly moves would blow up the coefficients
_STILL = 1e-9  # a row that moves more slowly along a line is taken not to flip on it


def rounds(goal: Goal) -> int:
    """How many rounds a walk may take. With several hundred rates, none."""
    return int(_ROUNDS * min(1, _MANY_RATES / len(goal.share)) ** 2)


@dataclass(frozen=True)
class _Spot:
    """A point in a window, with its exact cost, the gauge's sums, and the rates."""

    t: Floats
    cost: float
    sums: Floats
    rates: Floats


class Walk:
    """Line after line through one window, remembering the cheapest point passed that meets the bound.

    No coefficient falls by more than its ``headroom``.
    """

    def __init__(self, window: Window, goal: Goal, standing: Standing, penalty: Floats, headroom: Floats) -> None:
        self.window, self.goal, self.penalty = window, goal, penalty
        self.limited, self.headroom = window.basis[headroom < np.inf], headroom[headroom < np.inf]
        self.bandwidth, self.margin = standing.bandwidth, safe_margin(standing)
        self.flips = standing.window_size // min(8, window.basis.shape[1] ** 2)  # few directions, long lines
        tally = standing.tally
        self.here = _Spot(np.zeros(window.basis.shape[1]), goal.cost(tally), goal.sums(tally), goal.rates(tally))
        self.scores = window.scores
        self.best: _Spot | None = None
        self.lengths = np.linalg.norm(window.speeds, axis=1)
        self.untried = np.ones(len(window.scores), dtype=bool)

    @property
    def at_edge(self) -> bool:
        return bool(np.linalg.norm(self.here.t) > _EDGE * self.window.radius)

    def run(self, patience: int) -> None:
        """Walk until the bound is met and ``patience`` rounds have gained nothing. With none, give up sooner too."""
        acceptable, improved = _DEAR * self.here.cost if patience else np.inf, 0
        for number in range(rounds(self.goal) if patience else (rounds(self.goal) + 1) // 2):
            before = np.inf if self.best is None else self.best.cost
            self._sweep(self._downhill(0.5 ** (number % 3), inset=number % 2 / 2))
            for row in self._promising_rows():
                self._sweep(self.window.speeds[row])
            if self.best is None:
                if self.at_edge:
                    return
            else:
                improved = number if self.best.cost < before - _GAIN - TIE else improved
                if number - improved >= (patience if self.best.cost <= acceptable + TIE else _IDLE_ROUNDS):
                    return
            self.penalty = self.penalty * np.where(self.goal.system.violation(self.here.rates) > TIE, _DEARER, _CHEAPER)

    def _downhill(self, narrowing: float, inset: float) -> Floats:
        """A move that a smoothed count expects to save cost and to meet the bound, ``inset`` rows inside it."""
        window, goal = self.window, self.goal
        bandwidth = narrowing * min(self.bandwidth, window.radius)
        rows = Block(window.speeds, window.kind, window.weight, intercept=False)
        speeds = rows.sums_by_kind(window.weight * nearness(self.scores, bandwidth), len(goal.weight)).T
        saving, slopes = -goal.accepting @ speeds, goal.gauge.slopes(self.here.sums) @ speeds
        stride = bandwidth * (goal.system.violation(self.here.rates).max() <= TIE)  # from outside, first get in
        saving *= stride / (np.linalg.norm(saving) or 1)
        return saving + goal.system.nearest(self.here.rates + slopes @ saving, slopes, inset * goal.grain + _INSET)[0]

    def _promising_rows(self) -> NDArray[np.intp]:
        """The rows whose flip gains most for the distance; a row's own speeds are the shortest way to flip it."""
        up, down = self.goal.system.room(self.here.rates)
        pressure = (up < -TIE).astype(float) - (down < -TIE)
        accepting = self.goal.accepting + self.penalty * pressure @ self.goal.gauge.slopes(self.here.sums)
        gain = self.window.weight * accepting[self.window.kind] * np.sign(self.scores)
        promise = self.untried * gain * self.lengths / (np.abs(self.scores) + 0.01 * self.bandwidth)
        rows = np.flatnonzero(promise > 0)
        # Single precision makes rows tie if they differ only by rounding error. The window's order then decides.
        rows = rows[np.argsort(-promise[rows].astype(np.float32), kind="stable")[:_AIMED_LINES]]
        self.untried[rows] = False
        return rows

    def _sweep(self, direction: Floats) -> None:
        """Count every stop along one line, and move to the best."""
        if not (length := np.linalg.norm(direction)) > 0:
            return
        direction = direction / length
        speed = self.window.speeds @ direction
        with np.errstate(divide="ignore", invalid="ignore"):
            when = np.where(np.abs(speed) > _STILL, -self.scores / speed, np.inf)
        low, high = self._span(direction, when)
        rows = np.flatnonzero((low < when) & (when < high))
        rows = rows[np.argsort(when[rows])]

        # Running sums, from the far end of the line: stop j has the first j flips behind it.
        kind, change = self.window.kind[rows], self.window.weight[rows] * np.sign(speed[rows])
        behind = np.count_nonzero((speed[rows] > 0) == (self.scores[rows] > 0))
        sums = np.zeros((len(self.here.sums) + 1, len(rows) + 1))
        sums[0, 1:], sums[1:, 1:] = self.goal.accepting[kind] * change, self.goal.gauge.tracks[:, kind] * change
        np.cumsum(sums, axis=1, out=sums)
        sums -= sums[:, behind, None].copy()
        costs, sums = self.here.cost + sums[0], self.here.sums[:, None] + sums[1:]
        rates = self.goal.gauge.rates(sums)

        edges, pace = (
            np.concatenate([[low], when[rows], [high]]),
            np.concatenate([[1], np.abs(speed[rows]), [1]]),
        )
        stops = (edges[:-1] + edges[1:]) / 2
        clear = np.diff(edges) / 2 * np.minimum(pace[:-1], pace[1:]) > 2 * self.margin
        costs = np.where(clear, costs, np.inf)

        def cheapest(values: Floats) -> tuple[int, _Spot]:
            stop = first_minimum(np.where(values <= values.min() + TIE, np.abs(stops), np.inf), self.margin)
            return stop, _Spot(self.here.t + stops[stop] * direction, costs[stop], sums[:, stop], rates[:, stop])

        violation = self.goal.system.violation(rates)
        record = np.inf if self.best is None else self.best.cost - TIE
        if len(hopeful := np.flatnonzero((violation.max(axis=0) <= TIE) & (costs < record))):
            allowed = np.full(len(costs), np.inf)
            allowed[hopeful] = np.where(self.goal.system.admits(rates[:, hopeful], NOISE), costs[hopeful], np.inf)
            if np.isfinite(allowed.min()):
                self.best = cheapest(allowed)[1]
        if clear.any():
            stop, self.here = cheapest(costs + self.penalty @ violation)
            self.scores = self.scores + stops[stop] * speed

    def _span(self, direction: Floats, when: Floats) -> tuple[float, float]:
        """The stretch of the line inside the window and the headroom, with no more than the nearest flips."""
        distance = np.abs(when)
        if np.count_nonzero(finite := distance < np.inf) > self.flips:
            reach = np.partition(distance, self.flips)[self.flips] * (1 - 1e-9)
        else:
            reach = 1.5 * distance[finite].max(initial=0) + self.bandwidth
        reach = min(reach, _LONGEST * self.bandwidth)
        along = float(self.here.t @ direction)
        half = np.sqrt(along**2 + max(self.window.radius**2 - float(self.here.t @ self.here.t), 0))
        left, pace = np.maximum(self.headroom + self.limited @ self.here.t, 0), self.limited @ direction
        low = np.max(-left[pace > 0] / pace[pace > 0], initial=-reach)
        high = np.min(-left[pace < 0] / pace[pace < 0], initial=reach)
        return max(low, -along - half), min(high, -along + half)
