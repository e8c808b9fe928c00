"""The family that the built-in learners share: a convex loss on fixed features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from fairbound._learners.family import Costs, Fit, Rule
from fairbound._solver.blocks import Block, Blocks, Floats
from fairbound._solver.curvature import hessian
from fairbound._solver.losses import SMOOTH
from fairbound._solver.newton import Solution
from fairbound._solver.objective import Objective, Term
from fairbound._solver.solve import minimise

_FREE = 1e-10  # the intercept's penalty, which keeps it finite when every cost is on one side
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class ConvexFamily:
    """Rows of features, each feature's ridge penalty, and how coefficients become a finished model."""

    rows: Blocks[Block]
    ridge: Floats
    rule: Callable[[Floats], Rule]
    loss: str
    max_iter: int

    has_uncancelled_form: ClassVar[bool] = True

    def solve(self, a: Floats, b: Floats, start: Solution | None = None) -> Solution:
        """Minimise the loss at these costs by kind, which should add up to about 1 over the rows."""
        objective = Objective((Term(self.loss, a, b),), np.append(self.ridge, _FREE))
        return minimise(self.rows, objective, start, _TOLERANCE, self.max_iter)

    def fit(self, costs: Costs, start: Fit | None = None) -> Fit:
        solution = self.solve(costs.a, costs.b, start and start.state)
        return Fit(self.rows, solution.coef, self.rule, partial(self._response, costs, solution), state=solution)

    def _response(self, costs: Costs, solution: Solution, pushes: Floats) -> Floats:
        """Differentiate the optimality condition, with the Hessian that is already factorised."""
        loss, curvature = self.loss, solution.hessian
        if loss not in SMOOTH or curvature is None:  # a hinge moves in jerks; the logistic shows the trend
            loss = "logistic"
            bends = self.rows.map(_bends, costs, solution.coef)
            curvature = hessian(self.rows, bends, np.append(self.ridge, _FREE))
        return -curvature.inverse(self.rows.sum(_gradient_slopes, loss, costs, solution.coef) @ pushes)


def _bends(block: Block, costs: Costs, coef: Floats) -> Floats:
    return block.weight * SMOOTH["logistic"](block.scores(coef), costs.a[block.kind], costs.b[block.kind])[2]


def _gradient_slopes(block: Block, loss: str, costs: Costs, coef: Floats) -> Floats:
    slope = SMOOTH[loss](block.scores(coef), costs.a_slope[block.kind], costs.b_slope[block.kind])[1]
    return block.sums_by_kind(block.weight * slope, len(costs.a))
