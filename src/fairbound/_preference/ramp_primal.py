"""The ramp constraints of Zafar et al. (2017), their convex-concave procedure, and its step in the primal.

The ramp of a score over group z is ``R_z(w) = mean_{i in z} max(0, x_i . w)``. With one classifier w_z for each group,

    minimise    (1 / n) sum_z sum_{i in z} loss(y_i x_i . w_z) + sum_z beta_z |w_z|^2
    subject to  R_z(w_z) >= R_z(w_parity)    (preferred impact)
                R_z(w_z) >= R_z(w_h)         (preferred treatment)

R_z is convex, so the constraints are not. The penalty convex-concave procedure (Lipp and Boyd, 2016) replaces each left
side by its tangent at the last iterate, allows a slack at a growing penalty, and solves that convex problem.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space
from scipy.optimize import minimize

from fairbound._data import Floats
from fairbound._solver import logistic

_PENALTIES = tuple(0.5 * 1.2**number for number in range(50))  # a slowly growing penalty lets the tangents move first
FEASIBLE = 1e-4  # a violation this small counts as met, because each step is solved only roughly
_CONVERGED = 0.002  # when so small a share of decisions changes, the next tangent is all but the same
_SLSQP = {"maxiter": 300, "ftol": 1e-7}  # well inside FEASIBLE, and capped because a hinge is not quite smooth
_TYPICAL_CURVATURE = 0.15  # the logistic loss's curvature runs from 0 to 0.25, and this only scales the steps


class GroupData(NamedTuple):
    """One group's features, shape (n_rows, n_features + 1) with a last column of ones, and its labels as -1 and 1."""

    features: Floats
    labels: Floats


class RampConstraint(NamedTuple):
    """A group's own ramp is to reach ``floor`` plus, if there is a ``rival``, its ramp under that classifier."""

    group: int
    floor: float = 0
    rival: int | None = None


class RampProgram(Protocol):
    """The groups' joint objective. Coefficients and tangents have shape (n_groups, n_features + 1)."""

    @property
    def groups(self) -> Sequence[GroupData]: ...

    def step(self, constraints: Sequence[RampConstraint], tangents: Floats, penalty: float, start: Floats) -> Floats:
        """The minimum when each own ramp is ``tangents[group] @ coef[group]``, and slack costs ``penalty`` a unit."""

    def parity(self, contrasts: Floats) -> Floats:
        """For a single group, the minimum among the coefficients that are orthogonal to each of the ``contrasts``."""


def ramp(rows: GroupData, coef: Floats) -> float:
    return float(np.maximum(rows.features @ coef, 0).mean())


def max_violation(groups: Sequence[GroupData], constraints: Sequence[RampConstraint], coef: Floats) -> float:
    """The most by which a ramp constraint is broken."""
    gaps = (
        floor + (0 if rival is None else ramp(groups[group], coef[rival])) - ramp(groups[group], coef[group])
        for group, floor, rival in constraints
    )
    return max([0.0, *gaps])


def unconstrained(program: RampProgram) -> Floats:
    zeros = np.zeros((len(program.groups), program.groups[0].features.shape[1]))
    return program.step([], zeros, 0, zeros)


def convex_concave(program: RampProgram, constraints: Sequence[RampConstraint], start: Floats) -> Floats:
    """A local minimum, from a ``start`` that is a minimum under fewer constraints.

    A tangent lies below its ramp, so a step without slack meets the constraints.
    """
    groups, coef = program.groups, start
    if max_violation(groups, constraints, coef) <= FEASIBLE:
        return coef
    accepted = [_first_accepted(rows.features @ own) for rows, own in zip(groups, coef, strict=True)]
    violation = np.inf
    for penalty in _PENALTIES:
        tangents = np.array([each @ rows.features / len(each) for rows, each in zip(groups, accepted, strict=True)])
        coef = program.step(constraints, tangents, penalty, coef)
        before, accepted = accepted, [rows.features @ own > 0 for rows, own in zip(groups, coef, strict=True)]
        # A group with nobody accepted has a flat tangent, from which it could never recover.
        accepted = [now if now.any() else old for now, old in zip(accepted, before, strict=True)]
        converged = all(np.mean(now != old) <= _CONVERGED for now, old in zip(accepted, before, strict=True))
        previous, violation = violation, max_violation(groups, constraints, coef)
        if converged and violation <= FEASIBLE:
            break
        if converged and violation > previous - FEASIBLE:
            # Nothing moved. Stop if the largest penalty would not help either. If it would, go on slowly all the same:
            # a sudden large penalty overshoots, and ends at a worse local minimum.
            utmost = program.step(constraints, tangents, _PENALTIES[-1], coef)
            if max_violation(groups, constraints, utmost) > violation - FEASIBLE:
                break
    return coef


def _first_accepted(scores: Floats) -> NDArray[np.bool_]:
    return scores > 0 if scores.max() > 0 else scores >= np.median(scores)


@dataclass(frozen=True)
class PrimalProgram:
    """The mean loss over all rows, plus each group's ``beta |w|^2``.

    A mean over many rows of a hinge or a ramp is all but smooth, so a quasi-Newton method solves a step in a small
    share of the time that a cone solver takes. It works on whitened coefficients, followed by the slacks.
    """

    groups: Sequence[GroupData]
    betas: Sequence[float]
    loss: str

    def step(self, constraints: Sequence[RampConstraint], tangents: Floats, penalty: float, start: Floats) -> Floats:
        size = start.size

        def coefficients(point: Floats) -> Floats:
            return np.einsum("gij,gj->gi", self._whitening, point[:size].reshape(start.shape))

        def whitened(gradient: Floats) -> Floats:
            return np.einsum("gij,gi->gj", self._whitening, gradient).ravel()

        def objective(point: Floats) -> tuple[float, Floats]:
            value, gradient = self.risk(coefficients(point))
            penalties = np.full(len(constraints), penalty)
            return value + penalties @ point[size:], np.concatenate([whitened(gradient), penalties])

        def constraint_values(point: Floats) -> Floats:
            coef = coefficients(point)
            return point[size:] + [
                tangents[group] @ coef[group] - floor - (0 if rival is None else ramp(self.groups[group], coef[rival]))
                for group, floor, rival in constraints
            ]

        def constraint_jacobian(point: Floats) -> Floats:
            coef, gradients = coefficients(point), np.zeros((len(constraints), *start.shape))
            for gradient, (group, _, rival) in zip(gradients, constraints, strict=True):
                gradient[group], features = tangents[group], self.groups[group].features
                if rival is not None:
                    gradient[rival] = -((features @ coef[rival] > 0) @ features) / len(features)
            return np.hstack([list(map(whitened, gradients)), np.eye(len(constraints))])

        point = np.append(np.linalg.solve(self._whitening, start[..., None]), np.zeros(len(constraints)))
        point[size:] = np.maximum(-constraint_values(point), 0)
        conditions: Any = {"type": "ineq", "fun": constraint_values, "jac": constraint_jacobian} if constraints else ()
        bounds = [(None, None)] * size + [(0, None)] * len(constraints)
        result = minimize(
            objective, point, jac=True, method="SLSQP", bounds=bounds, constraints=conditions, options=_SLSQP
        )
        return coefficients(result.x)

    def parity(self, contrasts: Floats) -> Floats:
        (rows,), basis = self.groups, null_space(contrasts[:, :-1])  # orthonormal, so the penalty is unchanged
        within = GroupData(np.column_stack([rows.features[:, :-1] @ basis, rows.features[:, -1]]), rows.labels)
        (coef,) = unconstrained(PrimalProgram([within], self.betas, self.loss))
        return np.append(basis @ coef[:-1], coef[-1])

    def risk(self, coef: Floats) -> tuple[float, Floats]:
        """The objective and its gradient."""
        value, gradient = float(np.sum(self._ridge * coef**2)), 2 * self._ridge * coef
        for (features, labels), own, slope in zip(self.groups, coef, gradient, strict=True):
            margins = labels * (features @ own)
            if self.loss == "logistic":
                losses, slopes, _ = logistic(margins, 1, 0)
            else:
                losses, slopes = np.maximum(1 - margins, 0), -1.0 * (margins < 1)
            value += losses.sum() / self._n_rows
            slope += (labels * slopes) @ features / self._n_rows
        return value, gradient

    @cached_property
    def _n_rows(self) -> int:
        return sum(len(rows.labels) for rows in self.groups)

    @cached_property
    def _ridge(self) -> Floats:
        return np.outer(self.betas, np.append(np.ones(self.groups[0].features.shape[1] - 1), 0))

    @cached_property
    def _whitening(self) -> Floats:
        """For each group, a basis in which a typical Hessian of the objective is the identity."""
        hessians = [
            _TYPICAL_CURVATURE * rows.features.T @ rows.features / self._n_rows + np.diag(2 * ridge)
            for rows, ridge in zip(self.groups, self._ridge, strict=True)
        ]
        return np.linalg.inv(np.linalg.cholesky(hessians)).transpose(0, 2, 1)
