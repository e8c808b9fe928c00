"""The work that every solve on the same data shares."""

from dataclasses import dataclass, replace

import numpy as np

from fairbound._learners import Fit, Oracle
from fairbound._search.constrained_problem import ConstrainedProblem, Constraints
from fairbound._search.dual_newton import Iterate, fit_at
from fairbound._search.evaluation import ValidationSet
from fairbound._search.thresholds import FixedRateOracle, with_selection_prices, with_tiers


@dataclass(frozen=True, eq=False)
class PreparedOracle:
    """An oracle, the problem that it was prepared for, its unconstrained fit, and the rows that decide feasibility.

    It never changes. It serves any constraints that concern the same rates and fix the same selection rates.
    """

    oracle: Oracle
    problem: ConstrainedProblem
    unconstrained: Iterate
    validation: ValidationSet

    @classmethod
    def of(cls, oracle: Oracle, problem: ConstrainedProblem, validation: ValidationSet) -> "PreparedOracle":
        """Fit the oracle with every multiplier at 0."""
        if problem.has_fixed_rate:
            oracle, problem = (
                FixedRateOracle(oracle, problem.constraints.fixed_shares, problem.weight),
                with_tiers(problem),
            )
        unconstrained = fit_at(oracle, problem, np.zeros(len(problem.jacobian)))
        if problem.has_fixed_rate:
            problem = with_selection_prices(problem, unconstrained)
        problem = replace(problem, reference=unconstrained.counts.by_code[1])
        return cls(oracle, problem, replace(unconstrained, jacobian=problem.jacobian), validation)

    @property
    def learned(self) -> Fit:
        """The learner's own unconstrained fit, before any threshold is moved."""
        return self.unconstrained.fit.state if self.problem.has_fixed_rate else self.unconstrained.fit

    def problem_for(self, constraints: Constraints) -> ConstrainedProblem:
        problem = replace(self.problem, constraints=constraints)
        if (
            constraints.fixed_shares != self.problem.constraints.fixed_shares
            or problem.jacobian.shape != self.problem.jacobian.shape
        ):
            raise ValueError("The oracle was prepared for other rates or other selection rates. Prepare it again.")
        return problem
