"""Models for a user's bound, for tighter versions of it, and for no bound at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairbound._base import FairnessError
from fairbound._data import Floats
from fairbound._learners import Oracle
from fairbound._rates import Bound, RateEstimates, is_degenerate
from fairbound._search.constrained_problem import Constraints
from fairbound._search.evaluation import EvaluatedRule
from fairbound._search.prepared import PreparedOracle
from fairbound._search.solve import Solution, solve, solve_path

_MOST_CORRECTION = 0.01  # the most that a cross-fitted model may lose to meet the bound on its own training rows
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
        rest, iterate, validation = self.bound.without_fairness, self.prepared.unconstrained, self.prepared.validation
        is_met = not rest or self.prepared.problem_for(rest).is_feasible(iterate.counts)
        if rest and (validation.is_cross_fitted or not is_met) and (solution := solve(self.prepared, rest)).is_feasible:
            return solution.model
        if self._is_plainly_counted and not validation.is_cross_fitted and len(rest.fixed_shares) == 1:
            return EvaluatedRule(iterate.rule, (iterate.counts,), np.inf)  # which saves a pass over the rows
        return validation.evaluate([iterate.rule])[0]

    @cached_property
    def first_estimates(self) -> RateEstimates:
        """The rates of the unconstrained model, and how precisely the validation set measures them."""
        is_counted = self._is_plainly_counted and not self.bound.without_fairness
        counts = (self.prepared.unconstrained.counts,) if is_counted else self.unconstrained.counts
        return RateEstimates.of(self.prepared.validation.searched_cells, counts)

    @property
    def _is_plainly_counted(self) -> bool:
        """Whether the search's own counts are by group, and are those of independent rows."""
        own = self.prepared.validation
        return not (own.is_binned or own.has_people or own.data.totals.extremes != (1, 1))

    def estimates_of(self, solution: Solution, bias: Floats | None = None) -> RateEstimates:
        """The rates that a solution has on the population. Its ``bias`` is measured, unless it is given.

        The bias of a precision, and that of a cross-fitted model, change too quickly to be taken from another model.
        """
        validation = self.prepared.validation
        found = RateEstimates.of(validation.searched_cells, solution.model.counts)
        if validation.is_cross_fitted:
            found = replace(found, rates=self.by_threshold(solution.candidate.rates))
        changes_quickly = validation.is_cross_fitted or validation.searched_cells.moving.any()
        if bias is None or (solution.iterate and changes_quickly):
            assert solution.iterate is not None
            bias = self.by_threshold(solution.iterate.bias)
        return replace(found, bias=bias * solution.model.counted.by_decision.all())  # a constant model cannot overfit

    def is_useful(self, solution: Solution) -> bool:
        """Whether it is feasible, and is not degenerate unless the unconstrained model is."""
        free = self.unconstrained.counted if self.bound.without_fairness else self.prepared.unconstrained.counts
        rare = self.bound.rare_share
        return solution.is_feasible and (
            not is_degenerate(solution.model.counted, rare, free) or is_degenerate(free, rare)
        )

    def needs_held_out_rows(self, solution: Solution) -> bool:
        """Whether cross-fitting has failed, because the model decides its own training rows too unlike new ones."""
        is_costly = not solution.is_feasible or solution.cost > solution.first_cost + _MOST_CORRECTION
        return self.prepared.validation.is_cross_fitted and is_costly

    def by_threshold(self, values: Floats) -> Floats:
        """A value for each of the search's rates, in the shape of `RateEstimates`."""
        return values.reshape(len(self.bound.fixed_shares), -1)[:, : len(self.prepared.validation.searched_cells)]

    def path(self, bounds: Sequence[Constraints]) -> list[Solution]:
        """A solution for each bound. The loosest must come first."""
        return solve_path(self.prepared, bounds)

    def best(self) -> EvaluatedRule:
        """The cheapest model found that meets the bound, without a margin."""
        if not (solution := solve(self.prepared, self.bound)).is_feasible:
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
