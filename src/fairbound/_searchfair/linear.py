"""The linear relaxation as a constraint: the difference of the groups' mean scores is at most tau in size."""

from dataclasses import replace

import numpy as np

from fairbound._searchfair.problem import TwoGroups
from fairbound._solver import Objective, Solution, minimise

_ROUNDS = 30  # only a cap: the coefficient is put exactly on the edge afterwards
_TOLERANCE = 1e-5  # the solver's own default
_STIFFNESS, _LEAST_TAU = 10, 1e-4  # the tilt adds `stiffness * tau^2`, which must not drown the loss
_NO_CONTRAST = 1e-12  # groups' mean features this close differ only by rounding


def solve_linear(problem: TwoGroups, risk: Objective, tau: float) -> Solution:
    """Minimise the penalised ``risk`` under the constraint, which the result meets up to rounding.

    The relaxation is linear in the coefficients, so a reflection makes it a multiple of the first one and
    leaves the ridge as it is. If the free minimum breaks the constraint, the best model lies on its edge. The
    method of multipliers holds the first coefficient there, by a stiff ridge and a tilt towards the edge.
    """
    normal = problem.contrast[problem.kind] @ problem.features
    if np.linalg.norm(normal) <= _NO_CONTRAST * np.abs(problem.features).max():  # no model can break it
        return minimise(problem.rows, risk)
    scale = -np.copysign(np.linalg.norm(normal), normal[0])  # the relaxation is `scale * coef[0]`
    mirror = normal - scale * np.eye(1, len(normal))[0]
    mirror *= np.sqrt(2) / np.linalg.norm(mirror)
    rows = replace(problem, features=problem.features - np.outer(problem.features @ mirror, mirror)).rows

    solution = minimise(rows, risk) if tau else Solution(np.zeros(len(normal)))
    coef = solution.coef
    if abs(scale * coef[0]) >= tau:
        edge = aim = np.copysign(tau, scale * coef[0])
        stiffness = _STIFFNESS / max(tau, _LEAST_TAU) ** 2
        ridge = risk.ridge + stiffness * scale**2 * np.eye(1, len(normal))[0]
        for _ in range(_ROUNDS):
            held = Objective(risk.terms, ridge, linear=-2 * stiffness * aim * problem.contrast)
            solution = minimise(rows, held, solution, _TOLERANCE / (1 + 2 * stiffness * tau**2))
            miss = edge - scale * solution.coef[0]
            if abs(miss) <= _TOLERANCE:
                break
            aim += miss
        coef = np.concatenate([[edge / scale], solution.coef[1:]])
    return replace(solution, coef=coef - (mirror @ coef) * mirror)
