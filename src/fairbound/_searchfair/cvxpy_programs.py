"""The two relaxations that are solved with CVXPY. They suit up to a few thousand rows."""

from types import ModuleType
from typing import Any

import numpy as np

from fairbound._base import announce, import_extra
from fairbound._data import Floats
from fairbound._searchfair.problem import TwoGroupProblem

FEASIBLE = 1e-6  # an excess this small is the solver's own inexactness, and counts as met

_MAX_ITER = 60  # enough for the penalty to reach its maximum, which takes 44
_FIRST_PENALTY, _PENALTY_GROWTH, _MAX_PENALTY = 0.1, 1.3, 1e4  # low at first, so that the tangents can move
_TOLERANCE = 1e-5  # an iteration that changes the objective by less has found its local minimum
_DECIMALS = 9  # rows that agree to so many decimals are one point, and differ only by rounding


class _CvxpyProgram:
    """The coefficients as a CVXPY variable, and the regularised risk.

    ``plus @ values`` and ``minus @ values`` are the means over the compared rows of group +1 and of group -1.
    """

    def __init__(self, problem: TwoGroupProblem, loss: str, beta: float, purpose: str) -> None:
        cp = self.cp = import_extra("cvxpy", "baselines", purpose)
        # Similarities can be in the thousands, which an interior-point method handles badly.
        self._scale = np.sqrt(problem.axes.strength + beta)
        self.features = problem.features / self._scale
        self.coef, self.scores = cp.Variable(len(self._scale)), cp.Variable(len(self.features))
        self.risk = beta * cp.sum_squares(self.coef / self._scale)
        (mean_loss,) = problem.risk(loss, beta).terms
        for cost, sign in ((mean_loss.a, 1), (mean_loss.b, -1)):
            self.risk += cost[cost > 0] @ _loss(cp, loss, sign * self.scores[cost > 0])
        self.plus, self.minus = (problem.sizes @ np.maximum(sign * problem.contrast, 0) for sign in (1, -1))

    def solve(self, objective: Any, constraints: list[Any]) -> float:
        link = self.scores == self.features @ self.coef
        program = self.cp.Problem(self.cp.Minimize(objective), [link, *constraints])
        try:
            program.solve(solver="CLARABEL")
        except self.cp.SolverError as error:
            raise ValueError("CVXPY's solver failed. Scale X, or raise reg_beta.") from error
        if self.coef.value is None:
            raise ValueError(f"CVXPY found the program {program.status}. Scale X, or raise reg_beta.")
        return float(program.value)

    @property
    def solution(self) -> Floats:
        return self.coef.value / self._scale


def solve_convex_concave(problem: TwoGroupProblem, loss: str, beta: float, tau: float) -> tuple[Floats, float]:
    """A local minimum by the penalty convex-concave procedure, and by how much it exceeds ``tau``.

    The constraint is ``|mean_+ min(0, f) - mean_- min(0, f)| <= tau``, with means over group +1 and group -1. In each
    of its two sides, the concave term is replaced by its tangent at the last iterate, which can only tighten it. A
    slack is allowed, at a penalty that grows with each iteration (Lipp and Boyd, 2016).
    """
    program = _CvxpyProgram(problem, loss, beta, "The convex-concave relaxation")
    cp, scores, plus, minus = program.cp, program.scores, program.plus, program.minus

    def excess() -> float:
        return max(0.0, abs((plus - minus) @ np.minimum(0, scores.value)) - tau)

    value = program.solve(program.risk, [])
    if excess() > FEASIBLE:
        slack = cp.Variable(nonneg=True)
        for step in range(_MAX_ITER):
            announce("Convex-concave procedure", step, _MAX_ITER)
            negative = scores.value < 0
            sides = [
                (own * negative) @ scores + other @ cp.neg(scores) <= tau + slack
                for own, other in ((plus, minus), (minus, plus))
            ]
            slack_penalty = min(_FIRST_PENALTY * _PENALTY_GROWTH**step, _MAX_PENALTY)
            previous, value = value, program.solve(program.risk + slack_penalty * slack, sides)
            if excess() <= FEASIBLE and abs(value - previous) <= _TOLERANCE:
                break
    return program.solution, excess()


def solve_wu(problem: TwoGroupProblem, loss: str, beta: float, upper: float, lower: float) -> tuple[Floats, float]:
    """Problem 5 with hinge surrogates, after the least widening of both tolerances that makes it feasible.

    Returns the coefficients and that widening. For the hinge, psi is the identity, so a tolerance maps to
    ``tolerance - least gap + least surrogate``. Over all scores on these rows, the two minima are
    ``overlap - 1`` and ``2 overlap - 1``, which gives ``-lower <= gap <= upper`` if the program is feasible.
    """
    program = _CvxpyProgram(problem, loss, beta, "Wu's relaxation")
    cp, scores, plus, minus = program.cp, program.scores, program.plus, program.minus
    pattern = np.unique(program.features.round(_DECIMALS), axis=0, return_inverse=True)[1].ravel()
    overlap = np.minimum(np.bincount(pattern, plus), np.bincount(pattern, minus)).sum()

    def bounds(widening: Any) -> list[Any]:
        return [
            own @ cp.pos(1 + scores) + other @ cp.pos(1 - scores) - 1 <= tolerance + overlap + widening
            for own, other, tolerance in ((plus, minus, upper), (minus, plus, lower))
        ]

    slack = cp.Variable(nonneg=True)
    widening = max(0.0, program.solve(slack, bounds(slack)))
    program.solve(program.risk, bounds(widening + FEASIBLE / 2))
    return program.solution, widening


def _loss(cp: ModuleType, name: str, margins: Any) -> Any:
    if name == "hinge":
        return cp.pos(1 - margins)
    if name == "squared":
        return cp.square(1 - margins)
    return cp.logistic(-margins) if name == "logistic" else cp.exp(-margins)
