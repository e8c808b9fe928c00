"""The linear relaxation as a constraint: the difference of the groups' mean scores is at most tau in size."""

from dataclasses import replace

import numpy as np

from fairbound._searchfair.problem import TwoGroupProblem
from fairbound._solver import Minimum, Objective, minimise

_MAX_ITER = 30  # only a cap: the coefficient is put exactly on the boundary afterwards
_TOLERANCE = 1e-5  # the solver's own default
_PENALTY, _MIN_TAU = 10, 1e-4  # rho is this over tau^2, so that the penalty at a score of 0 does not swamp the loss
_NO_CONTRAST = 1e-12  # groups' mean features this close differ only by rounding


def solve_linear(problem: TwoGroupProblem, loss: str, beta: float, tau: float) -> Minimum:
    """Minimise the risk subject to ``|normal . w| <= tau``, which the result meets up to rounding.

    ``normal``, shape (n_features,), is the difference of the groups' mean features. With a tau of 0, the features
    are projected on the plane that is orthogonal to it, and the ridge penalty then keeps w in that plane.

    Otherwise, if the unconstrained minimum breaks the constraint, the solution lies on its boundary. A Householder
    reflection ``I - v v^T`` turns that into ``scale * w_0 = boundary``, and leaves the ridge penalty as it is. The
    method of multipliers (Nocedal and Wright, 2006, section 17.3) then repeats

        w = argmin risk(w) + rho (scale * w_0 - target)^2,    target += boundary - scale * w_0.

    The square is given to the solver as a larger ridge penalty on w_0, and a term that is linear in the scores.
    """
    risk, normal = problem.risk(loss, beta), problem.pattern_contrast @ problem.features
    length = np.linalg.norm(normal)
    if np.all(np.abs(normal) <= _NO_CONTRAST * np.sqrt(problem.axes.strength.max())):  # no model can break it
        return problem.unconstrained(loss, beta)
    if tau == 0:
        unit = normal / length
        projected = replace(problem, features=problem.features - np.outer(problem.features @ unit, unit))
        solution = projected.solve_as((loss, "equal mean scores", *problem.contrast), risk)
        return replace(solution, coef=solution.coef - (unit @ solution.coef) * unit)

    solution = problem.unconstrained(loss, beta)
    if abs(normal @ solution.coef) <= tau:
        return solution
    first, scale = np.eye(1, len(normal))[0], -np.copysign(length, normal[0])
    v = normal - scale * first
    v *= np.sqrt(2) / np.linalg.norm(v)
    rows = replace(problem, features=problem.features - np.outer(problem.features @ v, v)).rows
    boundary = target = np.copysign(tau, normal @ solution.coef)
    solution = Minimum(solution.coef - (v @ solution.coef) * v, duals=solution.duals)
    rho = _PENALTY / max(tau, _MIN_TAU) ** 2
    ridge = risk.ridge + rho * scale**2 * first
    for _ in range(_MAX_ITER):
        augmented = Objective(risk.terms, ridge, linear=-2 * rho * target * problem.pattern_contrast)
        solution = minimise(rows, augmented, solution, _TOLERANCE / (1 + 2 * rho * tau**2))
        residual = boundary - scale * solution.coef[0]
        if abs(residual) <= _TOLERANCE:
            break
        target += residual
    coef = np.concatenate([[boundary / scale], solution.coef[1:]])
    return replace(solution, coef=coef - (v @ coef) * v)
