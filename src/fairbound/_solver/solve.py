"""The solver's entry point: Newton's method for smooth losses, and an augmented Lagrangian around it for the hinge.

For the hinge, each outer iteration minimises the smoothed loss of `Duals`, updates the multipliers, and sharpens the
smoothing. It stops on the duality gap: the rows' share of it, plus ``sum_j gradient_j^2 / (4 ridge_j)``.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._solver.curvature import Factorise, hessian
from fairbound._solver.losses import Duals
from fairbound._solver.newton import LEAST_VALUE, Minimum, newton
from fairbound._solver.objective import Objective, Term

Tolerance = float | Callable[[Blocks[Floats]], float]
"""A relative tolerance, or a function that gives it from the rows' current scores."""

_FIRST_SHARPNESS = 2.5  # wide smoothing at first, so that many rows have curvature and Newton's method is stable
_NEAREST_START = 1e-3  # a nearby start is smoothed over twice its distance from the solution, taken as at least this
_GROWTH = 2.0  # gentle, so that each solve starts near the next one's answer
_SHARPEST = 1e5  # the Hessian grows with the sharpness, and must stay fit to factorise
_INNER = 0.01  # how exactly to solve each smoothed problem, as a share of the duality gap so far
_FIRST_GAP, _TIGHTENING = 0.1, 0.1  # the first solves are rough, since the multipliers are still wrong


def minimise(
    rows: Blocks[Block],
    objective: Objective,
    start: Minimum | None = None,
    tol: Tolerance = 1e-5,
    max_steps: int = 1000,
    factorise: Factorise = hessian,
) -> Minimum:
    """Minimise the objective to a relative tolerance, from the solution of a nearby problem if there is one."""
    solution = start or Minimum(np.zeros(len(objective.ridge)))
    hinge = objective.hinge
    if hinge is None:
        assert not callable(tol), "only the hinge is slow enough to gain from a tolerance that depends on the scores"
        return newton(rows, objective, replace(solution, duals=None), tol, max_steps, factorise)

    # The gradient's share of the duality gap is exact for penalised coefficients. An all but free
    # intercept borrows the others' penalty, since its own would never let the loop end.
    ridge = np.maximum(objective.ridge, np.median(objective.ridge[:-1]) if len(objective.ridge) > 1 else 0)
    sharpness = max(_FIRST_SHARPNESS, 0.5 / max(solution.distance, _NEAREST_START))
    steps, gap = 0, _FIRST_GAP
    duals = rows.map(_restart, solution.duals, sharpness)
    while True:
        inner = replace(solution, duals=duals, hessian=None)
        solution = newton(rows, objective, inner, _INNER * gap, max_steps - steps, factorise)
        assert solution.gradient is not None and solution.scores is not None
        tolerance = tol(solution.scores) if callable(tol) else tol
        steps += solution.steps
        updated = duals.map(Duals.updated, solution.scores)
        value, rows_gap = rows.sum(_exact_value, objective, hinge, solution.scores, updated)
        value += objective.penalty(solution.coef)
        remaining = rows_gap + float(solution.gradient**2 @ (0.25 / ridge))
        gap = min(gap, max(rows_gap / max(abs(value), LEAST_VALUE), tolerance))
        converged = remaining <= tolerance * max(abs(value), LEAST_VALUE)
        if converged or steps >= max_steps:
            return Minimum(solution.coef, value, remaining, converged, steps, duals=updated, scores=solution.scores)
        if rows_gap > 0.5 * tolerance * abs(value):
            sharpness = min(_GROWTH * sharpness, _SHARPEST)
        else:
            gap *= _TIGHTENING
        duals = rows.map(_restart, updated, sharpness)


def midway(first: tuple[Objective, Minimum], second: tuple[Objective, Minimum]) -> Minimum:
    """A start for the mean of two objectives, from their solutions on one block of rows.

    The hinge's multipliers are averaged with their costs as weights, so the start is stationary if both solutions are.
    """
    (objective, solution), (other_objective, other) = first, second
    coef, hinge, other_hinge = (solution.coef + other.coef) / 2, objective.hinge, other_objective.hinge
    if not (hinge and other_hinge and solution.duals and other.duals and solution.scores and other.scores):
        return replace(other, coef=coef)
    (duals,), (other_duals,) = solution.duals.parts, other.duals.parts

    def mean(cost: Floats, value: Floats, other_cost: Floats, other_value: Floats) -> Floats:
        return (cost * value + other_cost * other_value) / np.maximum(cost + other_cost, np.finfo(float).tiny)

    low = mean(hinge.a, duals.low, other_hinge.a, other_duals.low)
    high = mean(hinge.b, duals.high, other_hinge.b, other_duals.high)
    distance = float(np.sqrt(np.mean((solution.scores.parts[0] - other.scores.parts[0]) ** 2)))
    return Minimum(coef, duals=Blocks([Duals(low, high, duals.sharpness)]), distance=distance)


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
