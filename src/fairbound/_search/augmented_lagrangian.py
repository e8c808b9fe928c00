"""The augmented Lagrangian method (the method of multipliers) on the smoothed problem.

It moves all rates at once, so it serves when the constraints are far away or there are too many rates for line
searches. With the constraints written as ``c(x) = A @ rates(x) + C @ levels - target <= 0``, each stage lowers

    cost(x) + sum_j penalty_j max(c_j(x) + multiplier_j / penalty_j, 0)^2 / 2

by Levenberg-Marquardt steps, and then sets ``multiplier = max(multiplier + penalty * c(x), 0)``. The first stages
narrow the smoothing. The later ones move the target further inside wherever the exact rates are still infeasible.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import null_space

from fairbound._data import Block, Blocks, Floats
from fairbound._learners import Fit
from fairbound._rates import Counts
from fairbound._search.constrained_problem import ConstrainedProblem
from fairbound._search.line_search import max_rounds
from fairbound._search.ties import TIE
from fairbound._search.working_set import Decisions, acceptance_gradient, count_decisions, smoothed_acceptance, whitened

_BANDWIDTHS = 0.15, 0.1, 0.07, 0.05, 0.035  # of the mean |score|; with a narrower one, small groups have no slope
_MAX_STAGES = 24  # a constraint that is still violated then has half a million times its first penalty
_STEPS = 8, 3  # in a stage, with few rates and with hundreds; it need not converge, since the next changes the problem
_LEAST_GAIN = 1e-4  # a step that gains less ends its stage
_TRIALS = 6  # of a step, each damped four times as much as the last
_FIRST_PENALTY = 10  # a rate that is 0.1 too high then costs about as much as five points of accuracy
_FEW_DIRECTIONS = 16  # with more, projecting the rows is slower than using sparse rows as they are
_DEFINITE = 1e-12  # of the curvature, added so that rounding cannot make it singular


def augmented_lagrangian(
    fit: Fit, directions: Floats, decisions: Decisions, problem: ConstrainedProblem
) -> Iterator[tuple[Floats, Decisions]]:
    """The coefficients after each stage and their exact decisions, until those are feasible."""
    rows, coef = fit.rows, fit.coef
    basis = whitened(rows, coef, np.column_stack([directions, coef]), decisions)
    # Every move is uncorrelated with the present scores. Otherwise the scores could all shrink into the smoothing.
    along = rows.sum(_covariance, coef, rows.sum(_weighted_scores, coef) / decisions.counts.total) @ basis
    state = _State(fit, basis @ null_space(along[None]), decisions, problem)
    scale = decisions.scale or 1.0
    for stage in range(_MAX_STAGES):
        decisions = state.minimise(scale * _BANDWIDTHS[min(stage, len(_BANDWIDTHS) - 1)])
        coef = state.coef
        if fit.fix_thresholds is not None:
            coef = fit.fix_thresholds(coef)
            decisions = count_decisions(rows, rows.map(Block.scores, coef), problem.coding)
        yield coef, decisions
        if stage < len(_BANDWIDTHS) - 1:
            state.penalty *= 2
        elif problem.is_feasible(decisions.counts):
            return
        else:
            state.tighten(decisions.counts)


class _State:
    """The point x, which is a move in the basis and then the levels; each constraint's target, penalty and multiplier.

    With few directions, the data are read only once: the rows' scores along ``projection`` replace their features.
    """

    def __init__(self, fit: Fit, basis: Floats, decisions: Decisions, problem: ConstrainedProblem) -> None:
        self.rows, self.origin, self.lowest, self.basis, self.problem = fit.rows, fit.coef, fit.lowest, basis, problem
        self.A, self.C, self.b = problem.system.matrices
        levels, slack = problem.system.levels_and_slack(problem.rates(decisions.counts))
        self.resolution = np.abs(self.A) @ problem.resolution
        self.target = problem.with_narrow_band.system.matrices[2] - np.minimum(self.resolution, slack / 4)
        shares = (
            problem.system.cells.within @ problem.weight * len(problem.constraints.fixed_shares) / problem.weight.sum()
        )
        self.penalty = _FIRST_PENALTY * np.abs(self.A) @ np.sqrt(shares)
        self.multipliers, self.point = np.zeros(len(self.b)), np.append(np.zeros(basis.shape[1]), levels)
        self.metric = np.append(np.full(basis.shape[1], (decisions.scale or 1.0) ** -2), np.ones(len(levels)))
        self.damping = 1.0
        self.projection: Floats | None = None
        if basis.shape[1] < min(_FEW_DIRECTIONS, len(fit.coef) / 3) and np.all(fit.lowest == -np.inf):
            self.projection = np.column_stack([basis, fit.coef])
            self.rows, self.lowest = fit.rows.map(_projected, self.projection), -np.inf
            self.basis, self.origin = np.eye(basis.shape[1] + 1)[:, :-1], np.eye(basis.shape[1] + 1)[-1]

    @property
    def coef(self) -> Floats:
        own = np.maximum(self._unclipped(self.point), self.lowest)
        return own if self.projection is None else self.projection @ own

    def _unclipped(self, point: Floats) -> Floats:
        return self.origin + self.basis @ point[: self.basis.shape[1]]

    def minimise(self, bandwidth: float) -> Decisions:
        """Take a few steps at this bandwidth, and update the multipliers."""
        problem, (value, excess, scores, sums) = self.problem, self._evaluate(self.point, bandwidth)
        for _ in range(_STEPS[not max_rounds(problem)]):
            before, active = value, excess > 0
            free = self._unclipped(self.point) >= self.lowest
            accepted = self.rows.sum(acceptance_gradient, scores, bandwidth, len(problem.weight)).T * free @ self.basis
            jacobian = np.hstack([self.A[active] @ (problem.rate_map.jacobian(sums) @ accepted), self.C[active]])
            gradient = jacobian.T @ (self.penalty * excess)[active]
            gradient[: accepted.shape[1]] += problem.unit_cost @ accepted
            curvature = jacobian.T @ (self.penalty[active, None] * jacobian)
            floor = _DEFINITE * curvature.diagonal()
            for _ in range(_TRIALS):
                point = self.point - np.linalg.solve(curvature + np.diag(self.damping * self.metric + floor), gradient)
                if (trial := self._evaluate(point, bandwidth))[0] < value - TIE:
                    self.point, (value, excess, scores, sums), self.damping = point, trial, self.damping / 3
                    break
                self.damping *= 4
            if value > before - _LEAST_GAIN:
                break
        self.multipliers = self.penalty * excess
        return count_decisions(self.rows, scores, problem.coding)

    def tighten(self, counts: Counts) -> None:
        """Double the penalty of each constraint that the exact rates violate, and move its target in by up to one row.

        At a fixed selection rate, smoothing misplaces the threshold by many rows, so the move has no limit.
        """
        excess = self.A @ self.problem.rates(counts) + self.C @ self.point[self.basis.shape[1] :] - self.b
        most = np.inf if self.problem.has_fixed_rate else self.resolution
        self.target = self.target - (excess > 0) * np.minimum(excess + self.resolution / 4, most)
        self.penalty = self.penalty * np.where(excess > 0, 2, 1)

    def _evaluate(self, point: Floats, bandwidth: float) -> tuple[float, Floats, Blocks[Floats], Floats]:
        """The augmented Lagrangian, the terms inside its squares, the rows' scores, and the sums behind the rates."""
        problem, levels = self.problem, point[self.basis.shape[1] :]
        scores = self.rows.map(Block.scores, np.maximum(self._unclipped(point), self.lowest))
        accepted = self.rows.sum(smoothed_acceptance, scores, bandwidth, len(problem.weight))
        rates = problem.rate_map.rates(sums := problem.rate_map.matrix @ accepted)
        excess = np.maximum(self.A @ rates + self.C @ levels - self.target + self.multipliers / self.penalty, 0)
        return float(problem.unit_cost @ accepted + self.penalty @ excess**2 / 2), excess, scores, sums


def _projected(block: Block, projection: Floats) -> Block:
    return Block(block.scores(projection), block.code, block.weight, intercept=False)


def _weighted_scores(block: Block, coef: Floats) -> float:
    return float(block.weight @ block.scores(coef))


def _covariance(block: Block, coef: Floats, mean: float) -> Floats:
    return block.weighted_sum(block.weight * (block.scores(coef) - mean))
