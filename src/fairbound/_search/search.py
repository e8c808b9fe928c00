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
from fairbound._search.landing import SMALL_TABLE, expected_cost, land, must_glide, rank
from fairbound._search.steering import Probe, is_close, probe, steer
from fairbound._search.walking import rounds
from fairbound._search.window import safe_margin

_RUNNERS = 5  # probes to land from when only the cut-off can move
_SOFT = 0.004  # a landing within this of its expected cost leaves little for another start to gain
_LUCK = 0.6  # over the rows to the power 2/3: the most that one landing gains on another by chance
_DEAR = 0.02, 0.05  # where fairness costs more, on a small table and a long one, the convex loss is a poor guide
_WORTH_MOVING = 1e-3  # a model that meets the bound already is changed only for a greater gain
_ATTEMPTS = (True, 1), (True, 0.5), (False, 1)  # whether costs are cancelled, and the share of the bound aimed at
_ROUNDING_ROOM = 1e-3  # of the safe margin: what a finished model's own rounding may leave of it

_Attempts = Sequence[tuple[bool, float]]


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
        start: The multipliers to start steering from, if not 0.
    """

    def __init__(self, family: Family, goal: Goal, rows: Blocks[Block], start: Floats | None = None) -> None:
        self.family, self.goal, self.rows = family, goal, rows
        self.plain = probe(family, goal, np.zeros(len(goal.share)), cancel=True)
        self._start = self.plain if start is None else probe(family, goal, start, cancel=True)
        self._reached = dict.fromkeys((True, False), self._start)

    @cached_property
    def unconstrained(self) -> Judged:
        """The model that keeps everything but the fairness bound: the costs, and any cap on selection."""
        plain = Judged(self._plain_rule, self.plain.standing.tally, np.inf)
        if not (rest := self.goal.bound.without_fairness):
            return plain
        return (
            plain if replace(self.goal, bound=rest).is_met(plain.tally) else self._afresh(rest, _ATTEMPTS)[0] or plain
        )

    @property
    def _plain_rule(self) -> Rule:
        return self.plain.fit.rule(self.plain.fit.coef)

    def best(self) -> Judged:
        """The cheapest model found that meets the goal's own bound.

        Landing is partly luck. So that a looser bound seldom costs more, on a small table the round bounds below it
        are met too, each just as if it had been asked for, until they cost more than luck could make up.
        """
        found = self._meet([self.goal.bound], _ATTEMPTS, thorough=True)
        for bound in (
            self.goal.bound.rungs_below() if self.goal.n_rows <= SMALL_TABLE and self.plain.response.size else ()
        ):
            found += self._afresh(bound, _ATTEMPTS[:1])
            if not self._cost(found[-1]) < min(map(self._cost, found[:-1])) + _LUCK / self.goal.n_rows ** (2 / 3):
                break
        if (model := min(found, key=self._cost)) is None:
            raise self.failure()
        return model

    def meet(self, bounds: Sequence[Bound]) -> list[Judged | None]:
        """For each bound, loosest first, the cheapest model found that meets it or a tighter one of them."""
        found = self._meet(bounds, _ATTEMPTS if len(bounds) == 1 else _ATTEMPTS[:2], thorough=len(bounds) == 1)
        return [
            own if bound.is_vacuous else min(found[at:], key=self._cost)
            for at, (own, bound) in enumerate(zip(found, bounds, strict=True))
        ]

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

    def _afresh(self, bound: Bound, attempts: _Attempts) -> list[Judged | None]:
        """Meet a bound without regard to any that were met before."""
        self._reached = dict.fromkeys((True, False), self._start if bound.fairness else self.plain)
        return self._meet([bound], attempts, thorough=True)

    def _cost(self, model: Judged | None) -> float:
        return np.inf if model is None else rank(self.goal.cost(model.tally))

    def _meet(self, bounds: Sequence[Bound], attempts: _Attempts, thorough: bool) -> list[Judged | None]:
        """For each bound, the cheapest candidate that meets it by its own predictions."""
        goals = [replace(self.goal, bound=bound) for bound in bounds]
        ranked = [self._candidates(goal, attempts, thorough) for goal in goals]
        found: list[Judged | None] = [None] * len(goals)
        margin = _ROUNDING_ROOM * safe_margin(self.plain.standing)
        while waiting := [at for at, rules in enumerate(ranked) if rules and found[at] is None]:
            verdicts = judge(self.rows, [ranked[at].pop(0) for at in waiting], self.goal.cells.kinds)
            for at, judged in zip(waiting, verdicts, strict=True):
                if goals[at].is_met(judged.tally) and judged.margin > margin:
                    found[at] = judged
        return found

    def _candidates(self, goal: Goal, attempts: _Attempts, thorough: bool) -> list[Rule]:
        """Models expected to meet the goal, cheapest first. The constant ones are always among them."""
        fit, tally = self.plain.fit, self.plain.standing.tally
        found = [
            (goal.cost(constant), fit.rule(np.append(np.zeros(len(fit.coef) - 1), 1 if accept else -1)))
            for accept in (False, True)
            if goal.is_met(constant := tally.constant(accept))
        ]
        to_beat, landed = min((cost for cost, _ in found), default=np.inf), np.inf
        if goal.is_met(tally):
            found.append((-np.inf if goal.bound.is_vacuous else goal.cost(tally) - _WORTH_MOVING, self._plain_rule))
        long = goal.n_rows > SMALL_TABLE
        glided = False
        for starts in self._starts(goal, attempts, thorough):
            first, far = starts[0], must_glide(goal, starts[0])
            for start in starts:
                hopeful = start is first or goal.cost(start.standing.tally) < min(landed, to_beat) - _SOFT
                if hopeful and (end := land(start, goal, thorough, far)) is not None:
                    found.append((end.cost, start.fit.rule(end.coef)))
                    landed = min(landed, end.cost)
            glided |= far and first is self.plain
            fair_price = landed < expected_cost(goal, first.standing.tally, first.multipliers) + _SOFT
            if landed < to_beat and (fair_price or not thorough):
                break
            if far and first.response.size and (long or not rounds(goal)):  # glides end alike, and here they are slow
                break
        dear = (
            (thorough or not long)
            and landed > goal.cost(tally) + _DEAR[long]
            and self.plain.response.size
            and rounds(goal)
        )
        if dear and not glided and (end := land(self.plain, goal, thorough, far=True)) is not None:
            found.append((end.cost, fit.rule(end.coef)))
        return [rule for _, rule in sorted(found, key=lambda candidate: rank(candidate[0]))]

    def _starts(self, goal: Goal, attempts: _Attempts, thorough: bool) -> Iterator[list[Probe]]:
        """Probes to land from, for as long as more are asked for: where steering ends, with its runners-up if it
        fell short; then the same aiming further inside the bound, and with the other form of the costs."""
        if goal.is_met(self.plain.standing.tally):
            yield [self.plain]
            return
        for cancel, part in (each for each in attempts if each[0] or self.family.has_uncancelled_form):
            aim = replace(goal, bound=goal.bound.tightened(part))
            trail = steer(self.family, aim, self._reached[cancel], cancel, thorough)
            if part == 1:
                self._reached[cancel] = trail[0]
            stuck = thorough and not trail[0].response.size and not is_close(aim, trail[0], thorough)
            yield trail[: _RUNNERS if stuck else 1]


def _overall(parts: list[tuple[list[Tally], Floats]]) -> tuple[list[Tally], Floats]:
    tallies, margins = zip(*parts, strict=True)
    return [reduce(add, own) for own in zip(*tallies, strict=True)], np.min(margins, axis=0)


def _judge(block: Block, rules: Rule, kinds: Kinds) -> tuple[list[Tally], Floats]:
    scores = rules.scores(block.X).T if len(block.kind) else np.empty((rules.coef.shape[1], 0))
    tallies = [Tally.of(kinds, block.kind, each > 0, block.weight) for each in scores]
    return tallies, np.abs(scores).min(axis=1, initial=np.inf)
