"""Damped Newton for a smooth objective, which includes the hinge rounded by its multipliers.

The gradient is always exact. The Hessian costs far more, so it is estimated from a sample of a long table
and kept from step to step, and from solve to solve, for as long as it gives fast progress.
"""

from dataclasses import dataclass

import numpy as np

from fairbound._solver.blocks import Block, Blocks, Floats
from fairbound._solver.curvature import Inverse, invert
from fairbound._solver.losses import Duals
from fairbound._solver.objective import Objective

_SAMPLED_ROWS = 50_000
_SLOW = 0.1  # a step that leaves more than this share of the way to go calls for a new Hessian


@dataclass(frozen=True)
class Solution:
    """Where a solve ended. Pass it as the next solve's start.

    Attributes:
        coef: The coefficients.
        value: The objective there.
        remaining: How far above the minimum that is: Newton's estimate, or for the hinge the duality gap.
        converged: Whether ``remaining`` is within the tolerance.
        steps: The Newton steps taken.
        gradient: The objective's gradient there.
        inverse: The last inverse Hessian.
        duals: The hinge's multipliers.
    """

    coef: Floats
    value: float = np.inf
    remaining: float = np.inf
    converged: bool = False
    steps: int = 0
    gradient: Floats | None = None
    inverse: Inverse | None = None
    duals: Blocks[Duals] | None = None


def newton(
    rows: Blocks[Block], objective: Objective, start: Solution, tol: float, max_steps: int
) -> Solution:
    """Step from ``start`` until the Newton decrement is within ``tol`` of the objective, relatively."""
    coef, inverse, duals = start.coef, start.inverse, start.duals
    value, gradient, n_rows = _evaluate(rows, objective, coef, duals)
    kinked = duals is not None  # few rows bend the hinge, and they change with each step
    stride = 1 if kinked else max(1, n_rows // max(_SAMPLED_ROWS, 200 * len(coef)))
    steps, previous, fresh = 0, np.inf, False
    while True:
        stale = inverse is None
        if inverse is not None:
            direction = -inverse(gradient)
            remaining = -0.5 * float(gradient @ direction)
            converged = remaining <= tol * max(abs(value), 1e-9)
            if converged or steps >= max_steps:
                return Solution(coef, value, remaining, converged, steps, gradient, inverse, duals)
            stale = kinked or remaining > _SLOW * previous
        if stale:
            if fresh and remaining > 0.5 * previous:  # even a new estimate did not help: sample more rows
                stride = max(1, stride // 4)
            bends = rows.map(_bends, objective, coef, duals)
            inverse = invert(rows, bends, objective.ridge, stride)
            direction = -inverse(gradient)
            remaining = -0.5 * float(gradient @ direction)
        steps, previous, fresh = steps + 1, remaining, stale
        trial = None if kinked else _evaluate(rows, objective, coef + direction, duals)
        if trial is None or not trial[0] <= value - 0.2 * remaining:
            direction = direction * _line_search(rows, objective, coef, direction, duals, -2 * remaining)
            trial = _evaluate(rows, objective, coef + direction, duals)
            if not trial[0] < value:
                if fresh and stride == 1:  # rounding error allows no further descent
                    return Solution(coef, value, remaining, True, steps, gradient, inverse, duals)
                continue
        coef, (value, gradient, _) = coef + direction, trial


def _evaluate(
    rows: Blocks[Block], objective: Objective, coef: Floats, duals: Blocks[Duals] | None
) -> tuple[float, Floats, int]:
    value, gradient, n_rows = rows.sum(_value_and_gradient, objective, coef, duals)
    return value + objective.penalty(coef), gradient + 2 * objective.ridge * coef, n_rows


def _line_search(
    rows: Blocks[Block],
    objective: Objective,
    coef: Floats,
    direction: Floats,
    duals: Blocks[Duals] | None,
    first_slope: float,
) -> float:
    """Find nearly the best step by Newton's method in a bracket, moving cached scores along the line."""
    line = rows.map(_line, coef, direction)
    ridge_slope, ridge_bend = 2 * objective.ridge @ (coef * direction), 2 * objective.ridge @ direction**2
    low, high, step, moved = 0.0, np.inf, 1.0, np.inf
    for _ in range(60):
        slope, bend = rows.sum(_along_line, objective, line, step, duals)
        slope, bend = slope + ridge_slope + step * ridge_bend, bend + ridge_bend
        if abs(slope) <= -0.05 * first_slope:
            return step
        low, high = (step, high) if slope < 0 else (low, step)
        guess = step - slope / bend
        if not low < guess < high or (high < np.inf and abs(guess - step) > 0.5 * moved):
            guess = 2 * step if high == np.inf else max(np.sqrt(low * high), high / 8)
        step, moved = guess, abs(guess - step)
    return low


def _value_and_gradient(
    block: Block, objective: Objective, coef: Floats, duals: Duals | None
) -> tuple[float, Floats, int]:
    value, slope, _ = objective.rowwise(block, block.scores(coef), duals)
    return float(value.sum()), block.weighted_sum(slope), len(value)


def _bends(block: Block, objective: Objective, coef: Floats, duals: Duals | None) -> Floats:
    return objective.rowwise(block, block.scores(coef), duals)[2]


def _line(block: Block, coef: Floats, direction: Floats) -> tuple[Floats, Floats]:
    return block.scores(coef), block.scores(direction)


def _along_line(
    block: Block, objective: Objective, line: tuple[Floats, Floats], step: float, duals: Duals | None
) -> tuple[float, float]:
    scores, speed = line
    _, slope, bend = objective.rowwise(block, scores + step * speed, duals)
    return float(slope @ speed), float(bend @ speed**2)
