"""A training problem of "Too Relaxed to Be Fair", on the distinct patterns of the features."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._rates import Cells, Counts
from fairbound._solver import Minimum, Objective, PrincipalAxes, Term, Tolerance

TOLERANCE = 1e-4  # of the objective, relatively; its sampling error is about a hundred times larger
_SMOOTH_TOLERANCE = 1e-6  # without the hinge, this costs only a step or two more


@dataclass(frozen=True, eq=False)
class TwoGroupProblem:
    """Rows with equal features are merged into one pattern. Group +1 is the larger of the two group values.

    Attributes:
        features: The similarities in the basis that is solved in, shape (n_patterns, n_features). There is no
            intercept.
        sizes: The number of rows with each pattern and each group-label code, shape (n_patterns, 4).
        cells: The two rates that are compared.
        contrast: By code, shape (4,): ``1 / n`` for the n compared rows of group +1, ``-1 / n`` for those of group -1,
            and otherwise 0. Its sum over the accepted rows is the signed DDP or DEO, and its product with the scores
            is the linear relaxation.
        earlier: The ridge penalty and the solution of the last solve under each name. Models that are fitted
            together share it.
    """

    features: Floats
    sizes: Floats
    cells: Cells
    contrast: Floats
    earlier: dict[Hashable, tuple[float, Minimum]] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Blocks[Block]:
        """Each pattern has a code of its own, so an objective's costs have the shape (n_patterns,)."""
        n_patterns = len(self.sizes)
        return Blocks([Block(self.features, np.arange(n_patterns), np.ones(n_patterns), intercept=False)])

    @cached_property
    def pattern_contrast(self) -> Floats:
        """The sum of `contrast` over each pattern's rows, shape (n_patterns,)."""
        return self.sizes @ self.contrast

    @cached_property
    def axes(self) -> PrincipalAxes:
        return PrincipalAxes(self.rows.parts[0], self.sizes.sum(axis=1) / self.sizes.sum())

    def term(self, loss: str, low: Floats, high: Floats) -> Term:
        """The sum over the rows of ``low loss(f) + high loss(-f)``, where the costs are by code, shape (4,)."""
        return Term(loss, self.sizes @ low, self.sizes @ high)

    def risk(self, loss: str, beta: float) -> Objective:
        """The regularised empirical risk, ``mean loss(y f) + beta |coef|^2``."""
        favourable, n_rows = self.cells.coding.favourable, self.sizes.sum()
        mean_loss = self.term(loss, favourable / n_rows, ~favourable / n_rows)
        return Objective((mean_loss,), np.full(self.features.shape[1], beta))

    def solve(self, objective: Objective, start: Minimum | None = None, tol: Tolerance = TOLERANCE) -> Minimum:
        """Minimise an objective, from the solution of a nearby one if there is one. ``tol`` is for the hinge."""
        return self.axes.minimise(objective, start, tol if objective.hinge else _SMOOTH_TOLERANCE)

    def solve_as(
        self, name: Hashable, objective: Objective, start: Minimum | None = None, tol: Tolerance = TOLERANCE
    ) -> Minimum:
        """`solve`, from the last solution of this name. Objectives of one name differ only in their ridge penalty."""
        beta, width = objective.ridge[0], len(objective.ridge)
        if name in self.earlier:
            earlier_beta, start = self.earlier[name]
            if earlier_beta == beta:
                return start
            # A smaller penalty adds features at the end, and their coefficients start at 0.
            start = Minimum(np.append(start.coef, np.zeros(width))[:width], duals=start.duals)
        self.earlier[name] = beta, replace(self.solve(objective, start, tol), hessian=None)
        return self.earlier[name][1]

    def unconstrained(self, loss: str, beta: float) -> Minimum:
        """The minimum of `risk`."""
        return self.solve_as(loss, self.risk(loss, beta))

    def counts(self, scores: Floats) -> Counts:
        """The confusion counts of the decisions, from each pattern's score."""
        accepted = (scores > 0) @ self.sizes
        by_code = np.column_stack([self.sizes.sum(axis=0) - accepted, accepted])
        return Counts.pooled(self.cells.coding.by_group(by_code))

    def signed_gap(self, counts: Counts) -> float:
        """Group +1's rate minus group -1's."""
        return float(np.sign(self.cells.member @ self.contrast) @ self.cells.rates(counts.weights))
