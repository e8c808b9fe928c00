"""The one search behind every notion and learner: steer, land, judge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fairbound._base import FairnessError
from fairbound._data import Block, Blocks, Floats, Kinds, add
from fairbound._learners import Family, Rule
from fairbound._rates import Bound, Tally
from fairbound._search.goal import Goal
from fairbound._search.landing import land, safe_margin
from fairbound._search.steering import Probe, is_close, probe, steer

_RUNNERS = 5
_SOFT = 0.004  # a landing within this of its expected cost leaves little for another start to gain


class Judged(NamedTuple):
    """A finished model, the tally of its own predictions, and its score nearest to the cut-off."""

    rule: Rule
    tally: Tally
    margin: float


def judge(rows: Blocks[Block], rules: Sequence[Rule], kinds: Kinds) -> list[Judged]:
    """Count finished models' decisions on the user's own rows; models that share features share the pass."""
    judged: list[Judged] = []
    for _, run in groupby(rules, key=lambda rule: id(rule.features)):
        alike = list(run)
        together = Rule(alike[0].features, np.column_stack([rule.coef for rule in alike]))
        judged += map(Judged, alike, *rows.fold(_overall, _judge, together, kinds))
    return judged


class Search:
    """Meets one bound after another on the same rows, each from where the last one ended.

    Args:
        family: The learner, prepared.
        goal: The cells and prices, and the bound that decides which rates there are.
        rows: The user's own rows on which the bound is counted.
        plain: The fit without multipliers, if it has been made.
    """

    def __init__(self, family: Family, goal: Goal, rows: Blocks[Block], plain: Probe | None = None) -> None:
        self.family, self.goal, self.rows = family, goal, rows
        self.plain = plain or probe(family, goal, np.zeros(len(goal.share)), cancel=True)
        self._reached = dict.fromkeys((True, False), self.plain)

    @cached_property
    def unconstrained(self) -> Judged:
        """The model that keeps everything but the fairness bound: the costs, and any cap on selection."""
        plain = Judged(self._plain_rule, self.plain.standing.tally, np.inf)
        if not (rest := self.goal.bound.without_fairness):
            return plain
        return Search(self.family, self.goal, self.rows, self.plain).meet([rest])[0] or plain

    @property
    def _plain_rule(self) -> Rule:
        return self.plain.fit.rule(self.plain.fit.coef)

    def best(self) -> Judged:
        """The cheapest model found that meets the goal's own bound."""
        (model,) = self.meet([self.goal.bound])
        if model is None:
            raise self.failure()
        return model

    def meet(self, bounds: Sequence[Bound]) -> list[Judged | None]:
        """For each bound, loosest first, the cheapest model found that meets it by its own predictions."""
        goals = [replace(self.goal, bound=bound) for bound in bounds]
        ranked = [self._candidates(goal, thorough=len(goals) == 1) for goal in goals]
        found: list[Judged | None] = [None] * len(goals)
        margin = 1e-3 * safe_margin(self.plain.standing)
        while waiting := [at for at, rules in enumerate(ranked) if rules and found[at] is None]:
            verdicts = judge(self.rows, [ranked[at].pop(0) for at in waiting], self.goal.cells.kinds)
            for at, judged in zip(waiting, verdicts, strict=True):
                if goals[at].is_met(judged.tally) and judged.margin > margin:
                    found[at] = judged
        return found

    def failure(self) -> FairnessError:
        """The error for a bound that no model met, with the best figures reached."""
        tallies = [each.standing.tally for each in self._reached.values()]
        tally = min(tallies, key=lambda tally: self.goal.system.violation(self.goal.rates(tally)).sum())
        gap, ratio = self.goal.cells.disparity(tally)
        return FairnessError(
            f"No model was found with {self.goal.bound}. The nearest has a gap of {gap:.4f}, a ratio of {ratio:.3f} "
            f"and a selection rate of {tally.selection_rate:.3f}. Loosen the ratio or the cap on "
            "selection, merge small groups, or add features that tell more rows apart."
        )

    def _candidates(self, goal: Goal, thorough: bool) -> list[Rule]:
        """Models expected to meet the goal, cheapest first. The constant ones are always among them."""
        fit, tally = self.plain.fit, self.plain.standing.tally
        found = [(-np.inf, self._plain_rule)] if goal.is_met(tally) else []
        for accept in (False, True):
            if goal.is_met(constant := tally.constant(accept)):
                coef = np.append(np.zeros(len(fit.coef) - 1), 1 if accept else -1)
                found.append((goal.cost(constant), fit.rule(coef)))
        to_beat = min((cost for cost, _ in found if cost >= 0), default=np.inf)
        landed = np.inf
        for starts in self._starts(goal, thorough):
            for start in starts:
                hopeful = start is starts[0] or goal.cost(start.standing.tally) < min(landed, to_beat) - _SOFT
                if hopeful and (end := land(start, goal, thorough)) is not None:
                    found.append((end.cost + 1e-12, start.fit.rule(end.coef)))
                    landed = min(landed, end.cost)
            if landed < to_beat and (landed < _expected_cost(goal, starts[0]) + _SOFT or not thorough):
                break
        return [rule for _, rule in sorted(found, key=lambda candidate: candidate[0])]

    def _starts(self, goal: Goal, thorough: bool) -> Iterator[list[Probe]]:
        """Probes to land from, for as long as more are asked for: where steering ends, with its runners-up if it
        fell short; then the same aiming further inside the bound, and with the other form of the costs."""
        if goal.is_met(self.plain.standing.tally):
            yield [self.plain]
            return
        attempts = [(True, 1), (True, 0.5), *((False, 1),) * self.family.has_uncancelled_form]
        for cancel, part in attempts if thorough else attempts[:2]:
            aim = replace(goal, bound=goal.bound.tightened(part))
            trail = steer(self.family, aim, self._reached[cancel], cancel, thorough)
            if part == 1:
                self._reached[cancel] = trail[0]
            yield trail[: _RUNNERS if thorough and not is_close(aim, trail[0], thorough) else 1]


def _overall(parts: list[tuple[list[Tally], Floats]]) -> tuple[list[Tally], Floats]:
    tallies, margins = zip(*parts, strict=True)
    return [reduce(add, own) for own in zip(*tallies, strict=True)], np.min(margins, axis=0)


def _expected_cost(goal: Goal, start: Probe) -> float:
    """A probe's cost once its violation is bought off at its own multipliers' price."""
    violation = goal.system.violation(goal.rates(start.standing.tally)).max()
    return goal.cost(start.standing.tally) + np.abs(start.multipliers).max() * min(2 * violation, 0.05)


def _judge(block: Block, rules: Rule, kinds: Kinds) -> tuple[list[Tally], Floats]:
    scores = rules.scores(block.X).T if len(block.kind) else np.empty((rules.coef.shape[1], 0))
    tallies = [Tally.of(kinds, block.kind, each > 0, block.weight) for each in scores]
    return tallies, np.abs(scores).min(axis=1, initial=np.inf)
