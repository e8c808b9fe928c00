"""One classifier for each group, such that the groups' true benefits meet their preferences.

Lowering cut-offs always meets them, but alone it can cascade until everyone is accepted. So each group is also
refitted with other weights: more on its own favourable rows, to rank well further down, and some on rejecting
the other groups, to be envied less. The refits are swapped in one at a time while the errors fall.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from fairbound._base import announce
from fairbound._data import Block, Blocks, Floats, Intake, Kinds
from fairbound._learners import ConvexFamily, Rule
from fairbound._preference.repair import Candidate, Ladder, Needs, Repaired, repair, shared_cut
from fairbound._rates import Tally
from fairbound._search import judge
from fairbound._solver import Solution

_BOOSTS = (1, 3, 10, 30)  # weights on a group's own favourable rows, in steps of about three
_AVERSIONS = (0, 0.03, 0.1, 0.3, 1)  # weights on rejecting the other groups, up to that of its own rows
_SWEEPS = 3  # each costs as much as the first, and gains less


@dataclass(frozen=True)
class PreferenceSearch:
    """The learner prepared on some rows, the same rows as the user gave them, and what each group needs."""

    family: ConvexFamily
    intake: Intake
    needs: Needs

    @cached_property
    def unconstrained(self) -> Rule:
        """Each group's classifier fitted alone, one a column."""
        return self.family.rule(np.column_stack([solution.coef for solution in self._alone]))

    def separate(self) -> Rule:
        """The best classifiers found, one a column, with cut-offs set from the finished model's own scores."""
        rule = self.family.rule(self._swept())
        candidates = [Candidate(self._ladder(each), group) for group, each in enumerate(scores_of(self.intake, rule).T)]
        return Rule(rule.features, _lowered(rule.coef, self._repaired(candidates).cuts))

    def shared(self, rule: Rule) -> Rule:
        """One classifier for all, which nobody can envy, with its cut-off lowered until every floor holds."""
        cut = shared_cut(self._ladder(scores_of(self.intake, rule)), self.needs.floors)
        return for_all(Rule(rule.features, _lowered(rule.coef, cut)), len(self._alone))

    @cached_property
    def _alone(self) -> list[Solution]:
        return [self.family.solve(*self._costs(group, 1, 0)) for group in range(len(self.needs.sizes))]

    def _swept(self) -> Floats:
        """The best coefficients for each group, with the repaired cut-offs folded in."""
        coefs = [solution.coef for solution in self._alone]
        chosen = [Candidate(self._refitted(coef), group) for group, coef in enumerate(coefs)]
        best = self._repaired(chosen)
        natural = [int(each.accepted[each.start]) for each in chosen]
        # Only coefficients are kept for the refits: their ladders would take the memory of the rows many times over.
        refits = list(self._refits(best)) if best.moved.any() else []
        for sweep in range(_SWEEPS):
            announce("Choosing the classifiers", sweep, _SWEEPS)
            before = best
            for group, coef in refits:
                if coef is coefs[group]:
                    continue
                trial = chosen.copy()
                trial[group] = Candidate(self._refitted(coef), group, natural[group])
                if better := repair(trial, self.needs, best.errors):
                    best, chosen, coefs[group] = better, trial, coef
            if best is before:
                break
        return _lowered(np.column_stack(coefs), best.cuts)

    def _refits(self, repaired: Repaired) -> Iterator[tuple[int, Floats]]:
        aversions = _AVERSIONS[: 1 if self.needs.leads is None else None]
        for group, alone in enumerate(self._alone):
            announce("Refitting each group", group, len(self._alone))
            solution = alone
            for boost, aversion in product(_BOOSTS[: None if repaired.moved[group] else 1], aversions):
                solution = self.family.solve(*self._costs(group, boost, aversion), solution if aversion else alone)
                yield group, solution.coef

    def _costs(self, group: int, boost: float, aversion: float) -> tuple[Floats, Floats]:
        """Own rows weigh what they do in a fit to all rows, so a small group is regularised as strongly."""
        sizes = self.needs.sizes
        own, favourable = self._kinds.group == group, self._kinds.favourable
        b = np.where(own, ~favourable, aversion * sizes[group] / (sizes.sum() - sizes[group]))
        return boost * (own & favourable) / sizes.sum(), b / sizes.sum()

    @property
    def _kinds(self) -> Kinds:
        return Kinds(len(self.needs.sizes))

    def _ladder(self, scores: Floats) -> Ladder:
        kind = self.intake.kind
        return Ladder.of(scores, self._kinds.group[kind], self._kinds.favourable[kind])

    def _refitted(self, coef: Floats) -> Ladder:
        return self._ladder(np.concatenate(self.family.rows.gather(Block.scores, coef)))

    def _repaired(self, candidates: list[Candidate]) -> Repaired:
        repaired = repair(candidates, self.needs)
        assert repaired is not None
        return repaired


def for_all(rule: Rule, n_groups: int) -> Rule:
    """One classifier as every group's own."""
    return Rule(rule.features, np.tile(rule.coef[:, None], n_groups))


@dataclass(frozen=True, eq=False)
class CrossTally:
    """For each group's classifier, the weights of a tally of its decisions on every group."""

    weights: Floats

    @classmethod
    def of(cls, rows: Blocks[Block], rule: Rule, kinds: Kinds) -> "CrossTally":
        each = judge(rows, [Rule(rule.features, coef) for coef in rule.coef.T], kinds)
        return cls(np.array([judged.tally.weights for judged in each]))

    @property
    def own(self) -> Tally:
        """The tally when each group is judged by its own classifier."""
        return Tally(self.weights[np.diag_indices(len(self.weights))])

    @property
    def benefits(self) -> Floats:
        """The share of each group (row) that each classifier (column) accepts."""
        return np.transpose([Tally(each).selection_rates for each in self.weights])


def shortfalls(preference: str | None, benefits: Floats, baseline: Floats | None) -> Floats:
    """By how much each group's own benefit is below the highest that the preference asks of it, or 0."""
    asked = [benefits.diagonal()]
    if preference in ("impact", "both") and baseline is not None:
        asked.append(baseline)
    if preference in ("treatment", "both"):
        asked.append(benefits.max(axis=1))
    return np.max(asked, axis=0) - benefits.diagonal()


def _lowered(coef: Floats, cuts: Floats | float) -> Floats:
    return np.concatenate([coef[:-1], coef[-1:] - cuts])


def scores_of(intake: Intake, rule: Rule) -> Floats:
    """A finished model's scores of some rows in memory."""
    return np.concatenate([rule.scores(block.X) for block in intake.rows.parts])
