"""The step of the convex-concave procedure in the supplement's SVM dual."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from fairbound._data import Floats
from fairbound._preference.interior_point import Box, interior_point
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
        return self._solve(constraints, tangents[:, :-1], penalty, np.empty((0, start.shape[1] - 1)))

    def parity(self, contrasts: Floats) -> Floats:
        normals = orth(contrasts[:, :-1].T).T  # independent, or the Newton system would be singular
        return self._solve([], np.empty(0), 0, normals)[0]

    def _solve(
        self, constraints: Sequence[RampConstraint], tangents: Floats, penalty: float, normals: Floats
    ) -> Floats:
        """Find the saddle point of the Lagrangian, in which each w_z is orthogonal to the ``normals``.

        The free variables are, for each group, w_z and the multipliers v_z of the equalities on its alpha; then, for
        each ramp constraint, its multiplier mu, and the multiplier that holds mu between 0 and ``penalty``. The
        supplement's constraints are on sums over rows, so each is multiplied by N. A rival's ramp over the n rows of a
        group enters as ``mu N mean_i max(0, f_i) = max u . f`` over ``0 <= u_i <= mu N / n``.
        """
        n_rows, width = sum(len(rows.labels) for rows in self.groups), normals.shape[1]
        stride = 2 * width + 1 + len(normals)
        first_mu = stride * len(self.groups)
        size = first_mu + 2 * len(constraints)
        M, q, start, boxes = np.zeros((size, size)), np.zeros(size), np.zeros(size), []
        w = [slice(at, at + width) for at in range(0, first_mu, stride)]
        for (features, labels), beta, own in zip(self.groups, self.betas, w, strict=True):
            # The columns of the equalities: w = sum_i alpha_i y_i features_i, y . alpha = 0 and normals @ w = 0.
            signed = labels[:, None] * np.column_stack([features, features[:, :-1] @ normals.T])
            boxes.append(Box(signed, slice(own.stop, own.start + stride), -1.0, 1 / (2 * beta * n_rows)))
            v, identity = slice(own.stop, own.stop + width), np.eye(width)
            M[own, own], M[v, own], M[own, v] = identity, identity, -identity
        for mu, (group, floor, rival) in zip(range(first_mu, size, 2), constraints, strict=True):
            M[mu, w[group]], M[w[group], mu] = n_rows * tangents[group], -n_rows * tangents[group]
            M[mu + 1, mu], M[mu, mu + 1] = 1, -1
            q[mu], start[mu] = -n_rows * floor, min(penalty / 2, boxes[group].cap)
            boxes.append(Box(np.ones((1, 1)), slice(mu + 1, mu + 2), 0.0, penalty))
            if rival is not None:
                features = self.groups[group].features[:, :-1]
                boxes.append(Box(-features, w[rival], 0.0, n_rows / len(features), scaled_by=mu))
        try:
            solution = interior_point(M, q, boxes, start)
        except ArithmeticError as error:
            raise ValueError("The SVM dual could not be solved. Scale X, or raise reg_beta.") from error
        return np.array([np.append(solution[own], 0) for own in w])
