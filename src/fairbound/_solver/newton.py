"""The damped Newton method for a smooth objective, which includes the smoothed hinge.

With gradient g and Hessian H, the direction is ``d = -H^-1 g``, shape (n_coef,). Half the squared Newton decrement,
``g' H^-1 g / 2``, estimates how far the objective is above its minimum, and is the stopping criterion.

The gradient is taken on all the rows. The Hessian costs far more, so on large data it is estimated from a sample. It is
reused in later steps and later solves for as long as the decrement falls quickly.
"""

from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._solver.curvature import Factorise, Hessian
from fairbound._solver.losses import Duals
from fairbound._solver.objective import Objective

Line = tuple[Floats, Floats]
"""Each row's score, and how fast it moves along a direction."""

_SAMPLED_ROWS = 50_000  # the Hessian affects only the speed, so an estimate from this many rows is enough
_SLOW = 0.3  # the Hessian is recomputed after a step that leaves more than this share of the decrement
_ROWS_PER_COEF, _WIDEST_STRIDE = 100, 16  # a wide Hessian needs more rows, and a thin sample misses rare columns
_STALLED, _DENSER = 0.5, 4  # if a new Hessian does not halve the decrement, its sample is too small
_ENOUGH_DESCENT = 0.2  # of the predicted decrease; a full step that gives less is followed by a line search
_LINE_STEPS, _FLAT = 60, 0.1  # a line search ends at a tenth of its first slope, as the next step corrects it
LEAST_VALUE = 1e-9  # keeps a relative tolerance within reach when the objective is near 0
_BACKTRACK = 8  # a step that is too long is divided by this until the minimum is bracketed


@dataclass(frozen=True)
class Minimum:
    """Where a solve ended. Pass it as the next solve's start.

    Attributes:
        coef: The coefficients.
        value: The objective there.
        remaining: How far above the minimum that is: Newton's estimate, or for the hinge the duality gap.
        converged: Whether ``remaining`` is within the tolerance.
        steps: The Newton steps taken.
        gradient: The objective's gradient there.
        hessian: The last Hessian.
        duals: The hinge's multipliers.
        scores: The rows' scores there.
        from_sample: Whether it was found on a sample of large data. The next solve may then use single precision.
        distance: How far the scores are thought to be from those of the next solve, as a root mean square.
    """

    coef: Floats
    value: float = np.inf
    remaining: float = np.inf
    converged: bool = False
    steps: int = 0
    gradient: Floats | None = None
    hessian: Hessian | None = None
    duals: Blocks[Duals] | None = None
    scores: Blocks[Floats] | None = None
    from_sample: bool = False
    distance: float = np.inf


class _Rows(NamedTuple):
    """One block's part of an evaluation: its value, gradient and size, and each row's score and curvature."""

    sums: tuple[float, Floats, int]
    scores: Floats
    curvature: Floats


class _Point(NamedTuple):
    coef: Floats
    value: float
    gradient: Floats
    n_rows: int
    rows: Blocks[_Rows]


def newton(
    rows: Blocks[Block], objective: Objective, start: Minimum, tol: float, max_steps: int, factorise: Factorise
) -> Minimum:
    """Step from ``start`` until the Newton decrement is within ``tol`` of the objective, relatively."""
    factor, duals = start.hessian, start.duals
    single_precision = start.from_sample and duals is None

    def evaluate(coef: Floats, line: Blocks[Line] | None = None, step: float = 0) -> _Point:
        parts = rows.map(_evaluate, objective, coef, duals, line, step, single_precision)
        value, gradient, n_rows = parts.sum(attrgetter("sums"))
        return _Point(coef, value + objective.penalty(coef), gradient + 2 * objective.ridge * coef, n_rows, parts)

    point = evaluate(start.coef)
    is_hinge = duals is not None  # the rows that give the hinge its curvature change with each step
    stride = (
        1
        if is_hinge
        else int(np.clip(point.n_rows // max(_SAMPLED_ROWS, _ROWS_PER_COEF * len(point.coef)), 1, _WIDEST_STRIDE))
    )
    steps, remaining, previous, fresh, searched = 0, np.inf, np.inf, False, is_hinge
    while True:
        if factor is not None:
            direction = -factor.inverse(point.gradient)
            remaining = -0.5 * float(point.gradient @ direction)
            converged = remaining <= tol * max(abs(point.value), LEAST_VALUE)
            if converged or steps >= max_steps:
                break
        if fresh and (
            searched or remaining > _STALLED * previous
        ):  # even a new estimate did not help: sample more rows
            stride = max(1, stride // _DENSER)
        fresh = factor is None or searched or remaining > _SLOW / stride * previous
        if fresh:
            curvatures = point.rows.map(attrgetter("curvature"))
            factor = factorise(rows, curvatures, objective.ridge, stride, factor if is_hinge else None)
            direction = -factor.inverse(point.gradient)
            remaining = -0.5 * float(point.gradient @ direction)
        steps, previous = steps + 1, remaining
        trial = point if is_hinge else evaluate(point.coef + direction)
        if searched := is_hinge or not trial.value <= point.value - _ENOUGH_DESCENT * remaining:
            line = rows.map(_line, point.rows, direction)
            step = _line_search(rows, objective, point, direction, line, duals)
            trial = evaluate(point.coef + step * direction, line, step)
        if trial.value < point.value:
            point = trial
        elif fresh and stride == 1:  # rounding error allows no further descent
            converged = True
            break
    scores = point.rows.map(attrgetter("scores"))
    return Minimum(point.coef, point.value, remaining, converged, steps, point.gradient, factor, duals, scores)


def _line_search(
    rows: Blocks[Block],
    objective: Objective,
    point: _Point,
    direction: Floats,
    line: Blocks[Line],
    duals: Blocks[Duals] | None,
) -> float:
    """Find nearly the best step by Newton's method in a bracket, moving cached scores along the line."""
    first_slope = point.gradient @ direction
    low, high, step, moved = 0.0, np.inf, 1.0, np.inf
    for _ in range(_LINE_STEPS):
        value, slope, curvature = rows.sum(_along_line, objective, line, step, duals)
        coef, ridge_slope = point.coef + step * direction, 2 * objective.ridge * direction
        slope, curvature = slope + float(ridge_slope @ coef), curvature + float(ridge_slope @ direction)
        # A gentle slope alone is not enough: past its kinks, a hinge can climb gently for a long way.
        if abs(slope) <= -_FLAT * first_slope and (slope <= 0 or value + objective.penalty(coef) < point.value):
            return step
        low, high = (step, high) if slope < 0 else (low, step)
        guess = step - slope / curvature
        if not low < guess < high or (high < np.inf and abs(guess - step) > 0.5 * moved):
            guess = 2 * step if high == np.inf else max(np.sqrt(low * high), high / _BACKTRACK)
        step, moved = guess, abs(guess - step)
    return low


def _evaluate(
    block: Block,
    objective: Objective,
    coef: Floats,
    duals: Duals | None,
    line: Line | None,
    step: float,
    single_precision: bool,
) -> _Rows:
    score, total = (block.quick_scores, block.quick_sum) if single_precision else (block.scores, block.weighted_sum)
    scores = score(coef) if line is None else line[0] + step * line[1]
    value, slope, curvature = objective.rowwise(block, scores, duals)
    return _Rows((float(value.sum()), total(slope), len(value)), scores, curvature)


def _line(block: Block, here: _Rows, direction: Floats) -> Line:
    return here.scores, block.scores(direction)


def _along_line(
    block: Block, objective: Objective, line: Line, step: float, duals: Duals | None
) -> tuple[float, float, float]:
    scores, score_change = line
    value, slope, curvature = objective.rowwise(block, scores + step * score_change, duals)
    with np.errstate(over="ignore"):  # only a step that will be rejected goes so far
        return float(value.sum()), float(slope @ score_change), float(curvature @ score_change**2)
