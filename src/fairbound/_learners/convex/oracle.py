"""The oracle of `Linear` and `Kernel`: a convex loss on fixed features, weighted by the costs.

At the minimum, the gradient ``g(coef, penalty)`` is 0. By the implicit function theorem, the coefficients respond to
the penalty as ``-H^-1 dg/dpenalty``, shape (n_coef, n_codes), where H is the Hessian that the solver has factorised.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import ClassVar

import numpy as np

from fairbound._data import Block, Blocks, Floats, representative
from fairbound._learners.convex.leave_one_out import leave_one_out
from fairbound._learners.oracle import Costs, Fit, LossWeights
from fairbound._learners.rule import Rule
from fairbound._solver import SMOOTH, Hessian, Minimum, Objective, Term, hessian, minimise

_INTERCEPT_RIDGE = 1e-10  # keeps the intercept finite when every cost is on one side
_THINNING = 16, 6  # a sample holds one row in so many, and is not worth drawing unless it is one in the second
_SAMPLED_ROWS = 10_000, 30_000  # the fewest that give a start within one Newton step, and the most that help
_MOST_SAMPLED = 100_000  # the most rows that are gathered from a cluster
_ROWS_PER_COEF = 100  # in a sample, for its Hessian to serve for all the rows
_TOLERANCE = 5e-5
_WARM_TOLERANCE = 3e-4  # after a warm start; the line search will move the fit by more than this anyway


@dataclass(frozen=True)
class ConvexOracle:
    """Rows of features, each feature's ridge penalty, and how coefficients become a trained model.

    On large data, each solve starts from the solution of the same oracle on a ``sample``.
    """

    rows: Blocks[Block]
    ridge: Floats
    rule: Callable[[Floats], Rule]
    loss: str
    max_iter: int
    sample: "ConvexOracle | None" = None

    has_uncancelled_form: ClassVar[bool] = True

    def sampled(self, n_rows: int) -> "ConvexOracle":
        """With a sample of its rows, if they are many."""
        size = max(np.clip(n_rows // _THINNING[0], *_SAMPLED_ROWS), _ROWS_PER_COEF * len(self.ridge))
        if n_rows < _THINNING[1] * size or size > _MOST_SAMPLED:
            return self
        return replace(self, sample=replace(self, rows=representative(self.rows, n_rows // size, n_rows)))

    def solve(self, a: Floats, b: Floats, start: Minimum | None = None, tol: float = _TOLERANCE) -> Minimum:
        """Minimise the loss at these loss weights by code, which should add up to about 1 over the rows."""
        objective = Objective((Term(self.loss, a, b),), np.append(self.ridge, _INTERCEPT_RIDGE))
        if start is None and self.sample:
            start = self.sample.as_start(self.sample.solve(a, b), a, b)
        return minimise(self.rows, objective, start, tol, self.max_iter)

    def as_start(self, solution: Minimum, a: Floats, b: Floats) -> Minimum:
        """A sample's solution as the start for all the rows. With the Hessian at its very end, one step is enough."""
        curvature = self._hessian(self.loss, a, b, solution) if self.loss in SMOOTH else None
        return Minimum(solution.coef, hessian=curvature, from_sample=True)

    def _hessian(self, loss: str, a: Floats, b: Floats, solution: Minimum) -> Hessian:
        return hessian(
            self.rows, self.rows.map(_curvatures, loss, a, b, solution.scores), np.append(self.ridge, _INTERCEPT_RIDGE)
        )

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        weights, surrogate, warm = costs.loss_weights, None, None
        if self.sample:
            surrogate = self.sample.fit(costs, start and start.surrogate, guess)
            # The sample's solution is likely to differ from the full one by as much as it did last time.
            offset = start.coef - start.surrogate.coef if start and start.surrogate else 0
            warm = surrogate.state if start else self.sample.as_start(surrogate.state, weights.a, weights.b)
            warm = replace(warm, coef=surrogate.coef + offset, duals=start and start.state.duals, from_sample=True)
        elif start:
            warm = replace(start.state, coef=start.coef + (0 if guess is None else guess))
        solution = self.solve(weights.a, weights.b, warm, _WARM_TOLERANCE if start else _TOLERANCE)
        assert solution.scores is not None
        response = surrogate.response if surrogate else partial(self._response, weights, solution)
        root = cache(
            partial(
                ConvexOracle._inverse_root, self.sample or self, weights, surrogate.state if surrogate else solution
            )
        )
        change = partial(leave_one_out, self.rows, self.loss, weights, solution, root)
        parts = self.rows, solution.coef, solution.scores, self.rule, response, surrogate, solution
        return Fit(*parts, sample=self.sample, bias=change)

    @property
    def _smooth_loss(self) -> str:
        """The hinge's derivatives jump, so those of the logistic loss stand in for them."""
        return self.loss if self.loss in SMOOTH else "logistic"

    def _smooth_hessian(self, weights: LossWeights, solution: Minimum) -> Hessian:
        """The Hessian that is already factorised, if there is one."""
        if self.loss in SMOOTH and solution.hessian is not None:
            return solution.hessian
        return self._hessian(self._smooth_loss, weights.a, weights.b, solution)

    def _response(self, weights: LossWeights, solution: Minimum, penalties: Floats) -> Floats:
        """Differentiate the optimality condition."""
        slopes = self.rows.sum(_gradient_slopes, self._smooth_loss, weights, solution.scores)
        return -self._smooth_hessian(weights, solution).inverse(slopes @ penalties)

    def _inverse_root(self, weights: LossWeights, solution: Minimum) -> Floats:
        return self._smooth_hessian(weights, solution).inverse_root(self.rows, np.append(self.ridge, _INTERCEPT_RIDGE))


def _curvatures(block: Block, loss: str, a: Floats, b: Floats, scores: Floats) -> Floats:
    return block.weight * SMOOTH[loss](scores, a[block.code], b[block.code])[2]


def _gradient_slopes(block: Block, loss: str, weights: LossWeights, scores: Floats) -> Floats:
    slope = SMOOTH[loss](scores, weights.a_slope[block.code], weights.b_slope[block.code])[1]
    return block.sums_by_code(block.weight * slope, len(weights.a))
