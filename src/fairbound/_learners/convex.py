"""The family that the built-in learners share: a convex loss on fixed features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from fairbound._data import Block, Blocks, Floats, representative
from fairbound._learners.family import Costs, Fit, Rule, Sides
from fairbound._solver import SMOOTH, Objective, Solution, Term, hessian, minimise

_FREE = 1e-10  # the intercept's penalty, which keeps it finite when every cost is on one side
_THINNING = 16, 6  # a sample holds one row in so many, and is not worth drawing unless it is one in the second
_SAMPLED_ROWS = 10_000, 50_000  # the fewest that steer to within a Newton step, and the most that leave a cluster
_ROWS_PER_COEF = 100  # in a sample, for its Hessian to serve for all the rows
_TOLERANCE = 5e-5
_STEERING_TOLERANCE = 3e-4  # landing moves a steered fit by more than this anyway


@dataclass(frozen=True)
class ConvexFamily:
    """Rows of features, each feature's ridge penalty, and how coefficients become a finished model.

    A long table has the same family on a ``sample``, where each solve goes most of its way.
    """

    rows: Blocks[Block]
    ridge: Floats
    rule: Callable[[Floats], Rule]
    loss: str
    max_iter: int
    sample: "ConvexFamily | None" = None

    has_uncancelled_form: ClassVar[bool] = True

    def sampled(self, n_rows: int) -> "ConvexFamily":
        """With a sample of its rows, if they are many."""
        size = max(np.clip(n_rows // _THINNING[0], *_SAMPLED_ROWS), _ROWS_PER_COEF * len(self.ridge))
        if n_rows < _THINNING[1] * size or size > 2 * _SAMPLED_ROWS[1]:
            return self
        return replace(self, sample=replace(self, rows=representative(self.rows, n_rows // size, n_rows)))

    def solve(self, a: Floats, b: Floats, start: Solution | None = None, tol: float = _TOLERANCE) -> Solution:
        """Minimise the loss at these costs by kind, which should add up to about 1 over the rows."""
        objective = Objective((Term(self.loss, a, b),), np.append(self.ridge, _FREE))
        if start is None and self.sample:
            start = replace(self.sample.solve(a, b), duals=None, rough=True)
        return minimise(self.rows, objective, start, tol, self.max_iter)

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        sides, guide, warm = costs.sides, None, None
        if self.sample:
            guide = self.sample.fit(costs, start and start.guide, guess)
            # What the other rows added to the last answer, they are likely to add to this one.
            offset = start.coef - start.guide.coef if start and start.guide else 0
            warm = replace(guide.state, coef=guide.coef + offset, duals=start and start.state.duals, rough=True)
        elif start:
            warm = replace(start.state, coef=start.coef + (0 if guess is None else guess))
        solution = self.solve(sides.a, sides.b, warm, _STEERING_TOLERANCE if start else _TOLERANCE)
        assert solution.scores is not None
        response = guide.response if guide else partial(self._response, sides, solution)
        return Fit(self.rows, solution.coef, solution.scores, self.rule, response, guide, solution, sample=self.sample)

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
