"""The family that the built-in learners share: a convex loss on fixed features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from fairbound._data import Block, Blocks, Floats, representative
from fairbound._learners.family import Costs, Fit, Rule, Sides
from fairbound._solver import SMOOTH, Hessian, Objective, Solution, Term, hessian, minimise

_FREE = 1e-10  # the intercept's penalty, which keeps it finite when every cost is on one side
_THINNING = 16, 6  # a sample holds one row in so many, and is not worth drawing unless it is one in the second
_SAMPLED_ROWS = 10_000, 30_000  # the fewest that steer to within a Newton step, and as many as gain anything
_MOST_SAMPLED = 100_000  # rows that may leave a cluster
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
        if n_rows < _THINNING[1] * size or size > _MOST_SAMPLED:
            return self
        return replace(self, sample=replace(self, rows=representative(self.rows, n_rows // size, n_rows)))

    def solve(self, a: Floats, b: Floats, start: Solution | None = None, tol: float = _TOLERANCE) -> Solution:
        """Minimise the loss at these costs by kind, which should add up to about 1 over the rows."""
        objective = Objective((Term(self.loss, a, b),), np.append(self.ridge, _FREE))
        if start is None and self.sample:
            start = self.sample.as_start(self.sample.solve(a, b), a, b)
        return minimise(self.rows, objective, start, tol, self.max_iter)

    def as_start(self, solution: Solution, a: Floats, b: Floats) -> Solution:
        """A sample's solution as the start for all the rows. With the Hessian at its very end, one step is enough."""
        curvature = self._hessian(self.loss, a, b, solution) if self.loss in SMOOTH else None
        return Solution(solution.coef, hessian=curvature, from_sample=True)

    def _hessian(self, loss: str, a: Floats, b: Floats, solution: Solution) -> Hessian:
        return hessian(self.rows, self.rows.map(_bends, loss, a, b, solution.scores), np.append(self.ridge, _FREE))

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        sides, guide, warm = costs.sides, None, None
        if self.sample:
            guide = self.sample.fit(costs, start and start.guide, guess)
            # What the other rows added to the last answer, they are likely to add to this one.
            offset = start.coef - start.guide.coef if start and start.guide else 0
            warm = guide.state if start else self.sample.as_start(guide.state, sides.a, sides.b)
            warm = replace(warm, coef=guide.coef + offset, duals=start and start.state.duals, from_sample=True)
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
            loss, curvature = "logistic", self._hessian("logistic", costs.a, costs.b, solution)
        return -curvature.inverse(self.rows.sum(_gradient_slopes, loss, costs, solution.scores) @ pushes)


def _bends(block: Block, loss: str, a: Floats, b: Floats, scores: Floats) -> Floats:
    return block.weight * SMOOTH[loss](scores, a[block.kind], b[block.kind])[2]


def _gradient_slopes(block: Block, loss: str, costs: Sides, scores: Floats) -> Floats:
    slope = SMOOTH[loss](scores, costs.a_slope[block.kind], costs.b_slope[block.kind])[1]
    return block.sums_by_kind(block.weight * slope, len(costs.a))
