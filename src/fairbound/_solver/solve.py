"""The solver's entry point: Newton's method for smooth losses, and an augmented Lagrangian around it for the hinge.

For the hinge, each outer iteration minimises the smoothed loss of `Duals`, updates the multipliers, and sharpens the
smoothing. It stops on the duality gap: the rows' share of it, plus ``sum_j gradient_j^2 / (4 ridge_j)``.
"""

from dataclasses import replace

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._solver.losses import Duals
from fairbound._solver.newton import LEAST_VALUE, Minimum, newton
from fairbound._solver.objective import Objective, Term

_FIRST_SHARPNESS = 5.0  # wide smoothing at first, so that many rows have curvature and Newton's method is stable
_GROWTH = 2.0  # gentle, so that each solve starts near the next one's answer
_SHARPEST = 1e5  # the Hessian grows with the sharpness, and must stay fit to factorise
_INNER = 0.01  # how exactly to solve each smoothed problem, as a share of the duality gap so far
_FIRST_GAP, _TIGHTENING = 0.1, 0.1  # the first solves are rough, since the multipliers are still wrong


def minimise(
    rows: Blocks[Block],
    objective: Objective,
    start: Minimum | None = None,
    tol: float = 1e-5,
    max_steps: int = 1000,
) -> Minimum:
    """Minimise the objective to a relative tolerance, from the solution of a nearby problem if there is one."""
    solution = start or Minimum(np.zeros(len(objective.ridge)))
    hinge = objective.hinge
    if hinge is None:
        return newton(rows, objective, replace(solution, duals=None), tol, max_steps)

    # The gradient's share of the duality gap is exact for penalised coefficients. An all but free
    # intercept borrows the others' penalty, since its own would never let the loop end.
    ridge = np.maximum(objective.ridge, np.median(objective.ridge[:-1]) if len(objective.ridge) > 1 else 0)
    sharpness, steps, gap = _FIRST_SHARPNESS, 0, _FIRST_GAP
    duals = rows.map(_restart, solution.duals, sharpness)
    while True:
        inner = replace(solution, duals=duals, hessian=None)
        solution = newton(rows, objective, inner, _INNER * gap, max_steps - steps)
        assert solution.gradient is not None
        steps += solution.steps
        updated = duals.map(Duals.updated, solution.scores)
        value, rows_gap = rows.sum(_exact_value, objective, hinge, solution.scores, updated)
        value += objective.penalty(solution.coef)
        remaining = rows_gap + float(solution.gradient**2 @ (0.25 / ridge))
        gap = min(gap, max(rows_gap / max(abs(value), LEAST_VALUE), tol))
        converged = remaining <= tol * max(abs(value), LEAST_VALUE)
        if converged or steps >= max_steps:
            return Minimum(solution.coef, value, remaining, converged, steps, duals=updated, scores=solution.scores)
        if rows_gap > 0.5 * tol * abs(value):
            sharpness = min(_GROWTH * sharpness, _SHARPEST)
        else:
            gap *= _TIGHTENING
        duals = rows.map(_restart, updated, sharpness)


def _restart(block: Block, duals: Duals | None, sharpness: float) -> Duals:
    if duals is None:
        return Duals(np.zeros(len(block.code)), np.zeros(len(block.code)), sharpness)
    return duals._replace(sharpness=sharpness)


def _exact_value(block: Block, objective: Objective, hinge: Term, f: Floats, duals: Duals) -> tuple[float, float]:
    """The rows' share of the objective with the exact hinge, and of the duality gap."""
    a, b = block.weight * hinge.a[block.code], block.weight * hinge.b[block.code]
    exact = a @ np.maximum(1 - f, 0) + b @ np.maximum(1 + f, 0)
    others = objective.rowwise(block, f, duals)[0].sum() - duals.loss(f, a, b)[0].sum()
    return float(exact + others), float(duals.duality_gap(f, a, b).sum())
