"""Gliding: a long move to the bound, for when steering ends far from it or there are too many rates to land singly.

Counts are smoothed, and the smoothed cost is minimised under the bound by the method of multipliers, with damped
Gauss-Newton steps. The first stages sharpen the counts. The later ones aim further inside, and harder, at each row of
the bound that the true counts still break. All rates move at once, so many groups cost little more than a few.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import null_space

from fairbound._data import Block, Blocks, Floats
from fairbound._learners import Fit
from fairbound._rates import Counts
from fairbound._search.goal import Goal
from fairbound._search.ties import TIE
from fairbound._search.walking import rounds
from fairbound._search.window import Standing, count_slopes, stand, whitened

_WIDTHS = (0.15, 0.1, 0.07, 0.05, 0.035)  # of the smoothing, in mean scores; any sharper, and small cells have no slope
_STAGES = 24  # a row that is still broken is then half a million times as stiff, and only a retreat is left
_STEPS = 8, 3  # in a stage, with few rates and with very many; it need not converge, since the next changes the problem
_PROGRESS = 1e-4  # a step that gains less ends its stage
_TRIALS = 6  # of a step, each damped four times as much
_STIFFNESS = 10  # at first, a rate that is 0.1 too high costs about as much as five points of accuracy
_NARROW = 16  # with more directions, sparse rows are quicker as they are
_DEFINITE = 1e-12  # of the curvature, added so that rounding cannot make it singular


def glide(fit: Fit, directions: Floats, standing: Standing, goal: Goal) -> Iterator[tuple[Floats, Standing]]:
    """The coefficients after each stage and their counted decisions, until the bound is met."""
    rows, coef = fit.rows, fit.coef
    basis = whitened(rows, coef, np.column_stack([directions, coef]), standing)
    along = rows.sum(_covariance, coef, rows.sum(_weighted_scores, coef) / standing.tally.total) @ basis
    descent = _Descent(fit, basis @ null_space(along[None]), standing, goal)  # or all the scores would shrink
    spread = standing.spread or 1.0
    for stage in range(_STAGES):
        standing = descent.minimise(spread * _WIDTHS[min(stage, len(_WIDTHS) - 1)])
        coef = descent.coef
        if fit.settle is not None:
            coef = fit.settle(coef)
            standing = stand(rows, rows.map(Block.scores, coef), goal.kinds)
        yield coef, standing
        if stage < len(_WIDTHS) - 1:
            descent.stiffness *= 2
        elif goal.is_met(standing.tally):
            return
        else:
            descent.tighten(standing.tally)


class _Descent:
    """A point (a move in the basis, then the system's levels), and each row's aim, stiffness and multiplier.

    In a narrow basis, the table is read once: the rows' scores along a ``frame`` then stand for their features.
    """

    def __init__(self, fit: Fit, basis: Floats, standing: Standing, goal: Goal) -> None:
        self.rows, self.origin, self.lowest, self.basis, self.goal = fit.rows, fit.coef, fit.lowest, basis, goal
        (A, self.C, self.b), (levels, slack) = goal.system.written_out, goal.system.leeway(goal.rates(standing.tally))
        self.A, self.grain = A, np.abs(A) @ goal.grain
        self.aim = goal.narrow.system.written_out[2] - np.minimum(self.grain, slack / 4)
        sizes = goal.system.cells.within @ goal.weight * len(goal.bound.pins) / goal.weight.sum()
        self.stiffness = _STIFFNESS * np.abs(A) @ np.sqrt(sizes)
        self.pull, self.point = np.zeros(len(self.b)), np.append(np.zeros(basis.shape[1]), levels)
        self.metric = np.append(np.full(basis.shape[1], (standing.spread or 1.0) ** -2), np.ones(len(levels)))
        self.damping = 1.0
        self.frame: Floats | None = None
        if basis.shape[1] < min(_NARROW, len(fit.coef) / 3) and np.all(fit.lowest == -np.inf):
            self.frame = np.column_stack([basis, fit.coef])
            self.rows, self.lowest = fit.rows.map(_projected, self.frame), -np.inf
            self.basis, self.origin = np.eye(basis.shape[1] + 1)[:, :-1], np.eye(basis.shape[1] + 1)[-1]

    @property
    def coef(self) -> Floats:
        own = np.maximum(self._unlimited(self.point), self.lowest)
        return own if self.frame is None else self.frame @ own

    def _unlimited(self, point: Floats) -> Floats:
        return self.origin + self.basis @ point[: self.basis.shape[1]]

    def minimise(self, width: float) -> Standing:
        """Take a few steps at this smoothing, and update the multipliers."""
        value, excess, scores, sums = self._evaluate(self.point, width)
        for _ in range(_STEPS[not rounds(self.goal)]):
            before = value
            free = self._unlimited(self.point) >= self.lowest
            speeds = self.rows.sum(count_slopes, scores, width, len(self.goal.weight)).T * free @ self.basis
            on = excess > 0
            slopes = np.hstack([self.A[on] @ (self.goal.gauge.slopes(sums) @ speeds), self.C[on]])
            gradient = slopes.T @ (self.stiffness * excess)[on]
            gradient[: speeds.shape[1]] += self.goal.accepting @ speeds
            curvature = slopes.T @ (self.stiffness[on, None] * slopes)
            floor = _DEFINITE * curvature.diagonal()
            for _ in range(_TRIALS):
                point = self.point - np.linalg.solve(curvature + np.diag(self.damping * self.metric + floor), gradient)
                if (trial := self._evaluate(point, width))[0] < value - TIE:
                    self.point, (value, excess, scores, sums), self.damping = point, trial, self.damping / 3
                    break
                self.damping *= 4
            if value > before - _PROGRESS:
                break
        self.pull = self.stiffness * excess
        return stand(self.rows, scores, self.goal.kinds)

    def tighten(self, tally: Counts) -> None:
        """Aim up to one row further inside, and twice as hard, wherever the true counts break the bound.

        Smoothing misplaces a pinned cut-off, and so the rates, by many rows. There the aim moves by all it missed.
        """
        excess = self.A @ self.goal.rates(tally) + self.C @ self.point[self.basis.shape[1] :] - self.b
        most = np.inf if self.goal.bound.is_pinned else self.grain
        self.aim = self.aim - (excess > 0) * np.minimum(excess + self.grain / 4, most)
        self.stiffness = self.stiffness * np.where(excess > 0, 2, 1)

    def _evaluate(self, point: Floats, width: float) -> tuple[float, Floats, Blocks[Floats], Floats]:
        levels = point[self.basis.shape[1] :]
        scores = self.rows.map(Block.scores, np.maximum(self._unlimited(point), self.lowest))
        accepted = self.rows.sum(_accepted, scores, width, len(self.goal.weight))
        rates = self.goal.gauge.rates(sums := self.goal.gauge.tracks @ accepted)
        excess = np.maximum(self.A @ rates + self.C @ levels - self.aim + self.pull / self.stiffness, 0)
        return float(self.goal.accepting @ accepted + self.stiffness @ excess**2 / 2), excess, scores, sums


def _projected(block: Block, frame: Floats) -> Block:
    return Block(block.scores(frame), block.kind, block.weight, intercept=False)


def _weighted_scores(block: Block, coef: Floats) -> float:
    return float(block.weight @ block.scores(coef))


def _covariance(block: Block, coef: Floats, mean: float) -> Floats:
    return block.weighted_sum(block.weight * (block.scores(coef) - mean))


def _accepted(block: Block, scores: Floats, width: float, n_kinds: int) -> Floats:
    """The smoothed count whose slope is `nearness`."""
    share = (1 + scores / np.sqrt(2 * width**2 + scores * scores)) / 2
    return np.bincount(block.kind, block.weight * share, n_kinds).astype(float, copy=False)
