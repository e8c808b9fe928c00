"""The ramp constraints of Zafar et al. (2017), their convex-concave procedure, and its step in the primal.

The ramp of a score over a group is the group's mean of ``max(0, score)``. Each constraint asks a group's ramp under
its own classifier to reach a floor, or its ramp under another group's classifier.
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

_ROUNDS, _FIRST_PRICE, _PRICE_GROWTH = 50, 0.5, 1.2  # a slowly rising price lets the tangents move first
FEASIBLE = 1e-4  # a ramp this short counts as met, because each step is solved only roughly
_SETTLED = 0.002  # when so small a share of decisions changes, the next tangent is all but the same
_SLSQP = {"maxiter": 300, "ftol": 1e-7}  # well inside FEASIBLE, and capped because a hinge is not quite smooth
_TYPICAL_BEND = 0.15  # the logistic loss's curvature runs from 0 to 0.25, and this only scales the steps


class Rows(NamedTuple):
    """One group's features, ending in a column of ones, and its labels as -1 and 1."""

    features: Floats
    labels: Floats


class Constraint(NamedTuple):
    """A group's own ramp is to reach ``floor`` plus, if there is a ``rival``, its ramp under that classifier."""

    group: int
    floor: float = 0
    rival: int | None = None


class Program(Protocol):
    """The groups' joint objective. Coefficients have one row for each group, and end in the intercept."""

    @property
    def groups(self) -> Sequence[Rows]: ...

    def step(self, constraints: Sequence[Constraint], tangents: Floats, price: float, start: Floats) -> Floats:
        """The minimum when each own ramp is ``tangents[group] @ coef[group]``, and shortfalls cost ``price``."""

    def parity(self, contrasts: Floats) -> Floats:
        """For a single group, the minimum among the coefficients at right angles to each of the ``contrasts``."""


def ramp(rows: Rows, coef: Floats) -> float:
    return float(np.maximum(rows.features @ coef, 0).mean())


def shortfall(groups: Sequence[Rows], constraints: Sequence[Constraint], coef: Floats) -> float:
    """The most by which a ramp constraint is broken."""
    gaps = (
        floor + (0 if rival is None else ramp(groups[group], coef[rival])) - ramp(groups[group], coef[group])
        for group, floor, rival in constraints
    )
    return max([0.0, *gaps])


def convex_concave(program: Program, constraints: Sequence[Constraint]) -> Floats:
    """A local minimum. A tangent lies below its ramp, so a step without shortfall meets the constraints."""
    groups = program.groups
    nothing = np.zeros((len(groups), groups[0].features.shape[1]))
    coef = program.step([], nothing, 0, nothing)
    if shortfall(groups, constraints, coef) <= FEASIBLE:
        return coef
    accepted = [_first_accepted(rows.features @ own) for rows, own in zip(groups, coef, strict=True)]
    for number in range(_ROUNDS):
        tangents = np.array([each @ rows.features / len(each) for rows, each in zip(groups, accepted, strict=True)])
        coef = program.step(constraints, tangents, _FIRST_PRICE * _PRICE_GROWTH**number, coef)
        before, accepted = accepted, [rows.features @ own > 0 for rows, own in zip(groups, coef, strict=True)]
        # A group with nobody accepted has a flat tangent, from which it could never recover.
        accepted = [now if now.any() else old for now, old in zip(accepted, before, strict=True)]
        settled = all(np.mean(now != old) <= _SETTLED for now, old in zip(accepted, before, strict=True))
        if settled and shortfall(groups, constraints, coef) <= FEASIBLE:
            break
    return coef


def _first_accepted(scores: Floats) -> NDArray[np.bool_]:
    return scores > 0 if scores.max() > 0 else scores >= np.median(scores)


@dataclass(frozen=True)
class Primal:
    """The mean loss over all rows, plus each group's ``beta |w|^2``.

    A mean over many rows of a hinge or a ramp is all but smooth, so a quasi-Newton method solves a step in a small
    share of the time that a cone solver takes. It works on whitened coefficients, followed by the shortfalls.
    """

    groups: Sequence[Rows]
    betas: Sequence[float]
    loss: str

    def step(self, constraints: Sequence[Constraint], tangents: Floats, price: float, start: Floats) -> Floats:
        size = start.size

        def coefficients(point: Floats) -> Floats:
            return np.einsum("gij,gj->gi", self._whitening, point[:size].reshape(start.shape))

        def whitened(gradient: Floats) -> Floats:
            return np.einsum("gij,gi->gj", self._whitening, gradient).ravel()

        def objective(point: Floats) -> tuple[float, Floats]:
            value, gradient = self.risk(coefficients(point))
            prices = np.full(len(constraints), price)
            return value + prices @ point[size:], np.concatenate([whitened(gradient), prices])

        def room(point: Floats) -> Floats:
            coef = coefficients(point)
            return point[size:] + [
                tangents[group] @ coef[group] - floor - (0 if rival is None else ramp(self.groups[group], coef[rival]))
                for group, floor, rival in constraints
            ]

        def slopes(point: Floats) -> Floats:
            coef, gradients = coefficients(point), np.zeros((len(constraints), *start.shape))
            for gradient, (group, _, rival) in zip(gradients, constraints, strict=True):
                gradient[group], features = tangents[group], self.groups[group].features
                if rival is not None:
                    gradient[rival] = -((features @ coef[rival] > 0) @ features) / len(features)
            return np.hstack([list(map(whitened, gradients)), np.eye(len(constraints))])

        point = np.append(np.linalg.solve(self._whitening, start[..., None]), np.zeros(len(constraints)))
        point[size:] = np.maximum(-room(point), 0)
        limits: Any = {"type": "ineq", "fun": room, "jac": slopes} if constraints else ()
        bounds = [(None, None)] * size + [(0, None)] * len(constraints)
        result = minimize(objective, point, jac=True, method="SLSQP", bounds=bounds, constraints=limits, options=_SLSQP)
        return coefficients(result.x)

    def parity(self, contrasts: Floats) -> Floats:
        (rows,), basis = self.groups, null_space(contrasts[:, :-1])  # orthonormal, so the penalty is unchanged
        within = Rows(np.column_stack([rows.features[:, :-1] @ basis, rows.features[:, -1]]), rows.labels)
        (coef,) = convex_concave(Primal([within], self.betas, self.loss), [])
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
            _TYPICAL_BEND * rows.features.T @ rows.features / self._n_rows + np.diag(2 * ridge)
            for rows, ridge in zip(self.groups, self._ridge, strict=True)
        ]
        return np.linalg.inv(np.linalg.cholesky(hessians)).transpose(0, 2, 1)
