"""Models for a user's bound, for tighter versions of it, and for no bound at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairbound._base import FairnessError
from fairbound._learners import Oracle
from fairbound._rates import Bound
from fairbound._search.evaluation import EvaluatedRule
from fairbound._search.prepared import PreparedOracle
from fairbound._search.solve import Solution, solve, solve_path

_TIGHTEST = 1 / 64  # of a bound's allowance; usually only a constant model has a gap of exactly 0


def tightening(bound: Bound, n_bounds: int) -> list[Bound]:
    """Evenly spaced bounds, from this one to one that allows almost no disparity."""
    return [bound.tightened(share) for share in np.linspace(1, 0, n_bounds).clip(_TIGHTEST).tolist()]


@dataclass(frozen=True, eq=False)
class Search:
    """Fits models on one split of the data. A selector chooses among them. No call affects another."""

    prepared: PreparedOracle
    bound: Bound

    @property
    def oracle(self) -> Oracle:
        return self.prepared.oracle

    @cached_property
    def unconstrained(self) -> EvaluatedRule:
        """The model without the fairness constraints. It keeps the costs, and any limit on how many are selected."""
        rest, plain, validation = self.bound.without_fairness, self.prepared.unconstrained, self.prepared.validation
        is_met = not rest or self.prepared.problem_for(rest).is_feasible(plain.counts)
        if not is_met and (solution := solve(self.prepared, rest)).is_feasible:
            return solution.model
        if validation.is_binned or len(rest.fixed_shares) > 1:
            return validation.evaluate([plain.rule])[0]
        return EvaluatedRule(plain.rule, (plain.counts,), np.inf)  # which saves a pass over the rows

    def path(self, bounds: Sequence[Bound]) -> list[Solution]:
        """A solution for each bound. The loosest must come first."""
        return solve_path(self.prepared, bounds)

    def best(self) -> EvaluatedRule:
        """The cheapest model found that meets the bound."""
        (solution,) = self.path([self.bound])
        if not solution.is_feasible:
            raise self.failure(solution)
        return solution.model

    def failure(self, solution: Solution) -> FairnessError:
        """The error for a bound that no model met, with the metrics of the nearest model."""
        model, (own_share, *tiers) = solution.model, self.bound.fixed_shares
        gaps, ratios = np.transpose([each.disparity(self.prepared.validation.cells) for each in model.counts])
        advice = " Linear and Boosted can meet tiers that an outside estimator cannot." * bool(tiers)
        if own_share and not self.prepared.unconstrained.response.size:
            advice += " At a set selection rate, strategy='adjust' meets bounds that 'refit' cannot."
        return FairnessError(
            f"No model was found with {self.bound}. The nearest has a gap of {gaps.max():.4f}, a ratio of "
            f"{ratios.min():.3f} and a selection rate of {model.counted.selection_rate:.3f}. Loosen the bound or what "
            "is asked of the selection rate, merge small groups, or add features that tell more rows apart." + advice
        )
