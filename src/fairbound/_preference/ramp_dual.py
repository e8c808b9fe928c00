"""The step of the convex-concave procedure in the supplement's SVM dual, solved with CVXPY."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairbound._base import import_extra
from fairbound._data import Floats
from fairbound._preference.ramp_primal import GroupData, RampConstraint


@dataclass(frozen=True)
class DualProgram:
    """The sum of the groups' SVM duals, with ``C = 1 / (2 beta N)`` for N rows in all, as in the primal.

    The features are a square root of the Gram matrix, so a score ``sum_i alpha_i y_i k(x, x_i)`` is the features
    times ``w = sum_i alpha_i y_i features_i``. As the supplement prints it, it has no intercept. The objective is
    ``sum_z (|w_z|^2 / 2 - sum_i alpha_i)``, with ``0 <= alpha_i <= C`` and ``sum_i alpha_i y_i = 0`` in each group.
    """

    groups: Sequence[GroupData]
    betas: Sequence[float]

    def step(self, constraints: Sequence[RampConstraint], tangents: Floats, penalty: float, start: Floats) -> Floats:
        cp = _cvxpy()
        weights, slack_cost = cp.Variable(start[:, :-1].shape), 0
        for group, floor, rival in constraints:
            features = self.groups[group].features[:, :-1]
            target = floor if rival is None else floor + cp.mean(cp.pos(features @ weights[rival]))
            slack_cost += penalty * cp.pos(target - tangents[group, :-1] @ weights[group])
        return self._solve(weights, slack_cost, [])

    def parity(self, contrasts: Floats) -> Floats:
        weights = _cvxpy().Variable((1, contrasts.shape[1] - 1))
        return self._solve(weights, 0, [contrasts[:, :-1] @ weights[0] == 0])[0]

    def _solve(self, weights: Any, slack_cost: Any, conditions: list[Any]) -> Floats:
        cp, n_rows = _cvxpy(), sum(len(rows.labels) for rows in self.groups)
        objective = n_rows * slack_cost  # the supplement's constraints are on sums over rows
        for group, ((features, labels), beta) in enumerate(zip(self.groups, self.betas, strict=True)):
            alpha = cp.Variable(len(labels), bounds=[0, 1 / (2 * beta * n_rows)])
            objective += cp.sum_squares(weights[group]) / 2 - cp.sum(alpha)
            conditions = [*conditions, labels @ alpha == 0, weights[group] == (labels * features[:, :-1].T) @ alpha]
        try:
            cp.Problem(cp.Minimize(objective), conditions).solve(solver="CLARABEL")
        except cp.SolverError as error:
            raise ValueError("CVXPY's solver failed. Scale X, or raise reg_beta.") from error
        if weights.value is None:
            raise ValueError("CVXPY found no solution. Scale X, or raise reg_beta.")
        return np.column_stack([weights.value, np.zeros(len(self.groups))])


def _cvxpy() -> Any:
    return import_extra("cvxpy", "baselines", "The SVM dual")
