"""Training one classifier for each group, such that the groups' true benefits meet their preferences.

Lowering the thresholds always meets them (see `thresholds`), but that alone can cascade until everyone is accepted. So
each group z is also refitted on a grid of two weights, by minimising

    positive_weight * sum_{i in z, y_i = 1} loss(f_i) + sum_{i in z, y_i = 0} loss(-f_i)
        + others_weight * n_z / (n - n_z) * sum_{i not in z} loss(-f_i),

divided by n, plus the ridge penalty. The first weight improves the ranking further down the group's own rows. The
second makes the classifier reject other groups' rows, so that they envy it less. Coordinate descent then replaces one
group's classifier at a time by one of its refits, as long as the training errors fall.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fairbound._base import announce
from fairbound._data import Block, Blocks, CheckedData, Floats, GroupLabelCoding
from fairbound._learners import ConvexOracle, Rule
from fairbound._preference.thresholds import (
    GroupRanking,
    GroupThresholds,
    Ranking,
    Requirements,
    lower_thresholds,
    shared_threshold,
)
from fairbound._rates import Counts
from fairbound._search import evaluate_rules
from fairbound._solver import Minimum

_POSITIVE_WEIGHTS = (1, 3, 10, 30)  # in steps of about three
_OTHERS_WEIGHTS = (0, 0.03, 0.1, 0.3, 1)  # at 1, the other groups weigh as much as the group's own rows
_MAX_SWEEPS = 3  # of coordinate descent: each costs as much as the first, and gains less


@dataclass(frozen=True)
class PreferenceSearch:
    """The learner prepared on some rows, the same rows as the user gave them, and the groups' constraints.

    Coefficients have shape (n_features + 1, n_groups): a column for each group, with the intercept last.
    """

    oracle: ConvexOracle
    intake: CheckedData
    requirements: Requirements

    @cached_property
    def unconstrained(self) -> Rule:
        """Each group's classifier, fitted on that group alone."""
        return self.oracle.rule(np.column_stack([solution.coef for solution in self._fitted_alone]))

    def separate(self) -> Rule:
        """The best classifiers found, with thresholds set from the finished model's own scores."""
        rule = self.oracle.rule(self._coordinate_descent())
        scores = scores_of(self.intake, rule)
        classifiers = [GroupRanking(self._ranking(own), group) for group, own in enumerate(scores.T)]
        return Rule(rule.features, _with_thresholds(rule.coef, self._thresholds(classifiers).thresholds))

    def shared(self, rule: Rule) -> Rule:
        """One classifier for all, which nobody can envy, with a threshold that accepts enough of every group."""
        threshold = shared_threshold(self._ranking(scores_of(self.intake, rule)), self.requirements.min_accepted)
        return for_all(Rule(rule.features, _with_thresholds(rule.coef, threshold)), self._kinds.n_groups)

    @cached_property
    def _fitted_alone(self) -> list[Minimum]:
        return [self.oracle.solve(*self._costs(group, 1, 0)) for group in range(self._kinds.n_groups)]

    def _coordinate_descent(self) -> Floats:
        """The best coefficients for each group, with its threshold subtracted from the intercept."""
        coefs = [solution.coef for solution in self._fitted_alone]
        chosen = [GroupRanking(self._ranking_by(coef), group) for group, coef in enumerate(coefs)]
        best = self._thresholds(chosen)
        accepted_alone = [int(each.accepted[each.start]) for each in chosen]
        # Only the refits' coefficients are kept: their rankings would take the memory of the rows many times over.
        refits = list(self._refits(best.lowered)) if best.lowered.any() else []
        for sweep in range(_MAX_SWEEPS):
            announce("Choosing the classifiers", sweep, _MAX_SWEEPS)
            before = best
            for group, coef in refits:
                if coef is coefs[group]:
                    continue
                trial = chosen.copy()
                trial[group] = GroupRanking(self._ranking_by(coef), group, accepted_alone[group])
                if better := lower_thresholds(trial, self.requirements, best.errors):
                    best, chosen, coefs[group] = better, trial, coef
            if best is before:
                break
        return _with_thresholds(np.column_stack(coefs), best.thresholds)

    def _refits(self, lowered: NDArray[np.bool_]) -> Iterator[tuple[int, Floats]]:
        """Each group with its coefficients at each point of the grid, without the weights that cannot help it."""
        others_weights = (0,) if self.requirements.min_lead is None else _OTHERS_WEIGHTS
        for group, alone in enumerate(self._fitted_alone):
            announce("Refitting each group", group, self._kinds.n_groups)
            solution = alone
            for positive_weight, others_weight in product(
                _POSITIVE_WEIGHTS if lowered[group] else (1,), others_weights
            ):
                warm_start = solution if others_weight else alone
                solution = self.oracle.solve(*self._costs(group, positive_weight, others_weight), warm_start)
                yield group, solution.coef

    def _costs(self, group: int, positive_weight: float, others_weight: float) -> tuple[Floats, Floats]:
        """The costs of rejecting and of accepting a row, by group-label code, shape (2 * n_groups,).

        They are divided by all the rows, not the group's, so each row weighs as much against the ridge penalty as it
        does in a fit to all the rows.
        """
        sizes = self.requirements.sizes
        own, favourable = self._kinds.group == group, self._kinds.favourable
        accepting = np.where(own, ~favourable, others_weight * sizes[group] / (sizes.sum() - sizes[group]))
        return positive_weight * (own & favourable) / sizes.sum(), accepting / sizes.sum()

    @property
    def _kinds(self) -> GroupLabelCoding:
        return GroupLabelCoding(len(self.requirements.sizes))

    def _ranking(self, scores: Floats) -> Ranking:
        code = self.intake.code
        return Ranking.of(scores, self._kinds.group[code], self._kinds.favourable[code])

    def _ranking_by(self, coef: Floats) -> Ranking:
        return self._ranking(np.concatenate(self.oracle.rows.gather(Block.scores, coef)))

    def _thresholds(self, classifiers: list[GroupRanking]) -> GroupThresholds:
        found = lower_thresholds(classifiers, self.requirements)
        assert found is not None
        return found


def for_all(rule: Rule, n_groups: int) -> Rule:
    """One classifier as every group's own."""
    return Rule(rule.features, np.tile(rule.coef[:, None], n_groups))


@dataclass(frozen=True, eq=False)
class CrossCounts:
    """The confusion counts of every classifier on every group, shape (classifier, group, label, decision)."""

    weights: Floats

    @classmethod
    def of(cls, rows: Blocks[Block], rule: Rule, coding: GroupLabelCoding) -> "CrossCounts":
        each = evaluate_rules(rows, [Rule(rule.features, coef) for coef in rule.coef.T], coding)
        return cls(np.array([evaluated.counted.weights for evaluated in each]))

    @property
    def own(self) -> Counts:
        """The counts when each group gets the decisions of its own classifier."""
        return Counts.pooled(self.weights[np.diag_indices(len(self.weights))])

    @property
    def benefits(self) -> Floats:
        """The share of each group (row) that each classifier (column) accepts."""
        return np.transpose([Counts.pooled(each).selection_rates for each in self.weights])


def shortfalls(preference: str | None, benefits: Floats, baseline: Floats | None) -> Floats:
    """By how much each group's own benefit is below the highest that the preference asks of it, or 0."""
    asked = [benefits.diagonal()]
    if preference in ("impact", "both") and baseline is not None:
        asked.append(baseline)
    if preference in ("treatment", "both"):
        asked.append(benefits.max(axis=1))
    return np.max(asked, axis=0) - benefits.diagonal()


def _with_thresholds(coef: Floats, thresholds: Floats | float) -> Floats:
    return np.concatenate([coef[:-1], coef[-1:] - thresholds])


def scores_of(intake: CheckedData, rule: Rule) -> Floats:
    """A finished model's scores of some rows in memory."""
    return np.concatenate([rule.scores(block.X) for block in intake.rows.parts])
