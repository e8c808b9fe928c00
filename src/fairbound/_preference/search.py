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
from fairbound._data import Block, Blocks, Floats
from fairbound._learners import ConvexFamily, Rule
from fairbound._preference.repair import Candidate, Counts, Ladder, Needs, Repaired, repair, shared_cut
from fairbound._rates import count
from fairbound._solver import Solution

_BOOSTS = (1, 3, 10, 30)
_AVERSIONS = (0, 0.03, 0.1, 0.3, 1)
_SWEEPS = 3


@dataclass(frozen=True)
class PreferenceSearch:
    """The learner prepared on some rows, the same rows as the user gave them, and what each group needs."""

    family: ConvexFamily
    rows: Blocks[Block]
    needs: Needs

    @cached_property
    def unconstrained(self) -> Rule:
        """Each group's classifier fitted alone, one a column."""
        return self.family.rule(np.column_stack([solution.coef for solution in self._alone]))

    def separate(self) -> Rule:
        """The best classifiers found, one a column, with cut-offs set from the finished model's own scores."""
        rule = self.family.rule(self._swept())
        scores = np.concatenate(self.rows.gather(_finished_scores, rule))
        candidates = [Candidate(Ladder.of(each, self._kind), group) for group, each in enumerate(scores.T)]
        return Rule(rule.features, _lowered(rule.coef, self._repaired(candidates).cuts))

    def shared(self, rule: Rule) -> Rule:
        """One classifier for all, which nobody can envy, with its cut-off lowered until every floor holds."""
        ladder = Ladder.of(np.concatenate(self.rows.gather(_finished_scores, rule)), self._kind)
        return for_all(
            Rule(rule.features, _lowered(rule.coef, shared_cut(ladder, self.needs.floors))), len(self._alone)
        )

    @cached_property
    def _kind(self) -> Counts:
        return np.concatenate(self.rows.gather(_kinds))

    @cached_property
    def _alone(self) -> list[Solution]:
        return [self.family.solve(*self._costs(group, 1, 0)) for group in range(len(self.needs.sizes))]

    def _swept(self) -> Floats:
        """The best coefficients for each group, with the repaired cut-offs folded in."""
        coefs = [solution.coef for solution in self._alone]
        chosen = [Candidate(self._ladder(coef), group) for group, coef in enumerate(coefs)]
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
                trial[group] = Candidate(self._ladder(coef), group, natural[group])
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
        a, b = np.zeros(2 * len(sizes)), np.full(2 * len(sizes), aversion * sizes[group] / (sizes.sum() - sizes[group]))
        a[2 * group + 1], b[2 * group], b[2 * group + 1] = boost, 1, 0
        return a / sizes.sum(), b / sizes.sum()

    def _ladder(self, coef: Floats) -> Ladder:
        return Ladder.of(np.concatenate(self.family.rows.gather(Block.scores, coef)), self._kind)

    def _repaired(self, candidates: list[Candidate]) -> Repaired:
        repaired = repair(candidates, self.needs)
        assert repaired is not None
        return repaired


def for_all(rule: Rule, n_groups: int) -> Rule:
    """One classifier as every group's own."""
    return Rule(rule.features, np.tile(rule.coef[:, None], n_groups))


def cross_tally(block: Block, rule: Rule, n_groups: int) -> Floats:
    """For each of a rule's classifiers, the tally of its decisions on every group."""
    return np.array([count(block.kind, each > 0, block.weight, n_groups) for each in rule.scores(block.X).T])


def own_tally(tallies: Floats) -> Floats:
    """From a `cross_tally`, the tally when each group is judged by its own classifier."""
    return tallies[np.arange(len(tallies)), np.arange(len(tallies))]


def benefit_matrix(tallies: Floats) -> Floats:
    """From a `cross_tally`, the share of each group (row) that each classifier (column) accepts."""
    with np.errstate(invalid="ignore"):
        return (tallies[..., 1].sum(axis=-1) / tallies.sum(axis=(-2, -1))).T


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


def _finished_scores(block: Block, rule: Rule) -> Floats:
    return rule.scores(block.X)


def _kinds(block: Block) -> Counts:
    return block.kind
