"""The family that the built-in learners share: a convex loss on fixed features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._learners.family import Costs, Fit, Rule, Sides
from fairbound._solver import SMOOTH, Objective, Solution, Term, hessian, minimise

_FREE = 1e-10  # the intercept's penalty, which keeps it finite when every cost is on one side
_LONG, _THINNING = 200_000, 16
_TOLERANCE = 5e-5
_STEERING_TOLERANCE = 3e-4  # landing moves a steered fit by more than this anyway


@dataclass(frozen=True)
class ConvexFamily:
    """Rows of features, each feature's ridge penalty, and how coefficients become a finished model."""

    rows: Blocks[Block]
    ridge: Floats
    rule: Callable[[Floats], Rule]
    loss: str
    max_iter: int

    has_uncancelled_form: ClassVar[bool] = True

    @cached_property
    def n_rows(self) -> int:
        return self.rows.sum(len)

    def solve(self, a: Floats, b: Floats, start: Solution | None = None, tol: float = _TOLERANCE) -> Solution:
        """Minimise the loss at these costs by kind, which should add up to about 1 over the rows."""
        objective = Objective((Term(self.loss, a, b),), np.append(self.ridge, _FREE))
        if start is None and self.n_rows >= max(_LONG, 2000 * len(self.ridge)):  # a sample goes most of the way
            sample = self.rows.map(Block.thinned, _THINNING)
            start = Solution(minimise(sample, objective, None, _STEERING_TOLERANCE, self.max_iter).coef)
        return minimise(self.rows, objective, start, tol, self.max_iter)

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        sides = costs.sides
        if start is None:
            solution = self.solve(sides.a, sides.b)
        else:
            warm = replace(start.state, coef=start.coef + (0 if guess is None else guess))
            solution = self.solve(sides.a, sides.b, warm, _STEERING_TOLERANCE)
        assert solution.scores is not None
        response = partial(self._response, sides, solution)
        return Fit(self.rows, solution.coef, solution.scores, self.rule, response, state=solution)

    def _response(self, costs: Sides, solution: Solution, pushes: Floats) -> Floats:
        """Differentiate the optimality condition, with the Hessian that is already factorised."""
        loss, curvature = self.loss, solution.hessian
        if loss not in SMOOTH or curvature is None:  # a hinge moves in jerks; the logistic shows the trend
            loss = "logistic"
            bends = self.rows.map(_bends, costs, solution.scores)
            curvature = hessian(self.rows, bends, np.append(self.ridge, _FREE))
        return -curvature.inverse(self.rows.sum(_gradient_slopes, loss, costs, solution.scores) @ pushes)


def _bends(block: Block, costs: Sides, scores: Floats) -> Floats:
    return block.weight * SMOOTH["logistic"](scores, costs.a[block.kind], costs.b[block.kind])[2]


def _gradient_slopes(block: Block, loss: str, costs: Sides, scores: Floats) -> Floats:
    slope = SMOOTH[loss](scores, costs.a_slope[block.kind], costs.b_slope[block.kind])[1]
    return block.sums_by_kind(block.weight * slope, len(costs.a))
