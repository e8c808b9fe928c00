"""The one search behind every notion and learner: steer, land, judge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fairbound._base import FairnessError
from fairbound._data import Floats
from fairbound._learners import Family, Fit, Rule
from fairbound._rates import Bound
from fairbound._search.goal import Goal
from fairbound._search.judging import Judged, Recount, judge
from fairbound._search.landing import SMALL_TABLE, expected_cost, gliding_may_pay, land, must_glide
from fairbound._search.pinning import Pinned, around, with_tiers
from fairbound._search.steering import Probe, distance, is_close, probe, steer
from fairbound._search.ties import TIE, rounded
from fairbound._search.walking import rounds
from fairbound._search.window import safe_margin

_RUNNERS = 5  # probes to land from when only the cut-off can move
_SOFT = 0.004  # a landing within this of its expected cost leaves little for another start to gain
_LUCK = 0.6  # over the rows to the power 2/3: the most that one landing gains on another by chance
_DEAR = 0.02, 0.05  # where fairness costs more, on a small table and a long one, the convex loss is a poor guide
_ONE_SIDED = 0.05  # with a smaller share on one side of the cut-off, few rows of a group lie near it
_WORTH_MOVING = 1e-3  # a model that meets the bound already is changed only for a greater gain
_ATTEMPTS = (True, 1), (True, 0.5), (False, 1)  # whether costs are cancelled, and the share of the bound aimed at
_RECOUNTS = 6  # the first retry nearly always passes, and each later one aims twice as far inside
_LEAST_INSET = 1e-6  # for a model that missed by no more than rounding
_WIDER, _WIDEST = 4, 0.1  # a band in which ties left no model is made so many times as wide, up to this
_ROUNDING_ROOM = 1e-3  # of the safe margin: what a finished model's own rounding may leave of it

_Attempts = Sequence[tuple[bool, float]]


class _Candidate(NamedTuple):
    """A model with its expected cost, and the ``rank`` at which it is tried."""

    rank: float
    cost: float
    rule: Rule


class _Found(NamedTuple):
    cost: float = np.inf
    model: Judged | None = None


class Search:
    """Meets one bound after another on the same rows, each from where the last one ended.

    Args:
        family: The learner, prepared.
        goal: The cells and prices, and the bound that decides which rates there are.
        recount: The user's own rows on which the bound is counted.
        start: The multipliers to start steering from, if not 0.
    """

    def __init__(self, family: Family, goal: Goal, recount: Recount, start: Floats | None = None) -> None:
        if goal.bound.is_pinned:
            family, goal = Pinned(family, goal.bound.pins, goal.weight), with_tiers(goal)
        plain = probe(family, goal, np.zeros(len(goal.share)), cancel=True)
        goal = replace(around(goal, plain) if goal.bound.is_pinned else goal, start=plain.standing.tally.by_kind[1])
        self.family, self.goal, self.recount, self.plain = family, goal, recount, replace(plain, share=goal.share)
        self._level = self._levelled()
        self._start = self._level if start is None else probe(family, goal, start, cancel=True)
        self._reached = dict.fromkeys((True, False), self._start)

    def _levelled(self) -> Probe:
        """Where to start. Among nearly constant decisions the groups' slopes are mostly noise, so the steering is
        first for any cap or floor alone."""
        level, share = replace(self.goal.bound, max_gap=None, min_ratio=None), self.plain.standing.tally.selection_rate
        if not level or level.is_pinned or min(share, 1 - share) > _ONE_SIDED:
            return self.plain
        return steer(self.family, replace(self.goal, bound=level), self.plain, cancel=True, thorough=False)[0]

    @cached_property
    def unconstrained(self) -> Judged:
        """The model that keeps everything but the fairness bound: the costs, and how many are selected."""
        rest, tally = self.goal.bound.without_fairness, self.plain.standing.tally
        if rest and not replace(self.goal, bound=rest).is_met(tally) and (found := self._afresh(rest, _ATTEMPTS).model):
            return found
        if self.recount.detailed or rest.tiers:
            return self._judge([self._plain_rule])[0]
        return Judged(self._plain_rule, (tally,), np.inf)  # which spares a pass over the rows

    @property
    def learned(self) -> Fit:
        """The learner's own fit without a push, before any cut-off is moved."""
        return self.plain.fit.state if self.goal.bound.is_pinned else self.plain.fit

    @property
    def _is_widened(self) -> bool:
        """Whether ties may be why no model was found. With tiers that only refitting can move, they seldom are."""
        return bool(self.goal.band) and not (self.goal.bound.tiers and not self.plain.response.size)

    @property
    def _plain_rule(self) -> Rule:
        return self.plain.fit.rule(self.plain.fit.coef)

    @property
    def _nearest_rule(self) -> Rule:
        violation, rates = self.goal.system.violation, self.goal.rates
        nearest = min(self._reached.values(), key=lambda at: rounded(violation(rates(at.standing.tally)).sum()))
        return nearest.fit.rule(nearest.fit.coef)

    def best(self) -> Judged:
        """The cheapest model found that meets the goal's own bound.

        Landing is partly luck. So that a looser bound seldom costs more, on a small table the round bounds below it
        are met too, each just as if it had been asked for, until they cost more than luck could make up. With tiers,
        that would take too long.
        """
        found = self._meet([self.goal.bound], _ATTEMPTS, thorough=True)
        lucky = self.goal.n_rows <= SMALL_TABLE and self.plain.response.size and not self.goal.bound.tiers
        for bound in self.goal.bound.rungs_below() if lucky else ():
            found.append(self._afresh(bound, _ATTEMPTS[:1]))
            if not found[-1].cost < min(map(_cost, found[:-1])) + _LUCK / self.goal.n_rows ** (2 / 3):
                break
        if (model := min(found, key=_cost).model or self._nearest_if_it_passes()) is None:
            raise self.failure()
        return model

    def meet(self, bounds: Sequence[Bound]) -> list[Judged | None]:
        """For each bound, loosest first, the cheapest model found that meets it or a tighter one of them."""
        found = self._meet(bounds, _ATTEMPTS if len(bounds) == 1 else _ATTEMPTS[:2], thorough=len(bounds) == 1)
        return [
            (own if bound.is_vacuous else min(found[at:], key=_cost)).model
            for at, (own, bound) in enumerate(zip(found, bounds, strict=True))
        ]

    def failure(self) -> FairnessError:
        """The error for a bound that no model met, with the best figures reached."""
        goal, (model,) = self.goal, self._judge([self._nearest_rule])
        gaps, ratios = np.transpose([each.disparity(self.recount.cells) for each in model.counts])
        advice = " Linear and Boosted can meet tiers that an outside estimator cannot." * bool(goal.bound.tiers)
        if goal.bound.selection_rate and not self.plain.response.size:
            advice += " At a set selection rate, strategy='adjust' meets bounds that 'refit' cannot."
        return FairnessError(
            f"No model was found with {goal.bound}. The nearest has a gap of {gaps.max():.4f}, a ratio of "
            f"{ratios.min():.3f} and a selection rate of {model.tally.selection_rate:.3f}. Loosen the bound or what "
            "is asked of the selection rate, merge small groups, or add features that tell more rows apart." + advice
        )

    def _nearest_if_it_passes(self) -> Judged | None:
        """With estimated groups the search's own count is rough, so a model that it doubted may pass the recount."""
        return self._first_to_pass({0: self.goal}, {0: [_Candidate(0, 0, self._nearest_rule)]})[0][0].model

    def _judge(self, rules: Sequence[Rule]) -> list[Judged]:
        return judge(self.recount.rows, rules, self.recount.kinds)

    def _afresh(self, bound: Bound, attempts: _Attempts) -> _Found:
        """Meet a bound without regard to any that were met before."""
        self._reached = dict.fromkeys((True, False), self._start if bound.fairness else self.plain)
        return self._meet([bound], attempts, thorough=True)[0]

    def _meet(self, bounds: Sequence[Bound], attempts: _Attempts, thorough: bool) -> list[_Found]:
        """For each bound, the cheapest candidate that meets it by its own predictions.

        Pinning a cut-off, or recounting estimated groups row by row, may take a model just outside the bound. Then
        the search aims further inside.
        """
        goals, found = (
            {at: replace(self.goal, bound=bound) for at, bound in enumerate(bounds)},
            [_Found()] * len(bounds),
        )
        for _ in range(_RECOUNTS):
            ranked = self._ranked(goals, attempts, thorough)
            hopeless = [at for at, own in ranked.items() if not own and thorough and self._is_widened]
            again = {at: _widened(goals[at]) for at in hopeless if goals[at].band * _WIDER < _WIDEST}
            for at, (own, missed) in self._first_to_pass(goals, ranked).items():
                found[at] = min(found[at], own, key=_cost)
                if missed > 0:
                    again[at] = replace(goals[at], inset=2 * max(goals[at].inset, missed))
            if not (goals := again):
                break
        return found

    def _ranked(self, goals: dict[int, Goal], attempts: _Attempts, thorough: bool) -> dict[int, list[_Candidate]]:
        """Each goal's candidates, loosest first. Past one that has none, the tighter ones are not tried."""
        ranked: dict[int, list[_Candidate]] = {}
        for at, goal in goals.items():
            ranked[at] = self._candidates(goal, attempts, thorough) if all(ranked.values()) else []
        return ranked

    def _first_to_pass(
        self, goals: dict[int, Goal], ranked: dict[int, list[_Candidate]]
    ) -> dict[int, tuple[_Found, float]]:
        """For each goal, its first candidate that passes, and the most that an earlier one missed by."""
        found, missed = dict.fromkeys(goals, _Found()), dict.fromkeys(goals, 0.0)
        margin = _ROUNDING_ROOM * safe_margin(self.plain.standing)
        while waiting := {at: own.pop(0) for at, own in ranked.items() if own and found[at].model is None}:
            for at, model in zip(waiting, self._judge([each.rule for each in waiting.values()]), strict=True):
                passed, excess = self.recount.check(model, goals[at].bound, goals[at].ties)
                if passed and model.margin > margin:
                    found[at] = _Found(rounded(waiting[at].cost), model)
                elif not passed:
                    missed[at] = max(missed[at], excess, _LEAST_INSET)
        return {at: (found[at], missed[at]) for at in goals}

    def _candidates(self, goal: Goal, attempts: _Attempts, thorough: bool) -> list[_Candidate]:
        """Models expected to meet the goal, cheapest first. The constant ones are always among them."""
        fit, tally = self.plain.fit, self.plain.standing.tally
        found = [
            _Candidate(
                cost := goal.cost(constant), cost, fit.rule(np.append(np.zeros(len(fit.coef) - 1), 1 if accept else -1))
            )
            for accept in (False, True)
            if goal.is_met(constant := tally.constant(accept))
        ]
        to_beat, landed = min((each.cost for each in found), default=np.inf), np.inf
        if goal.is_met(tally):
            head_start = np.inf if goal.bound.is_vacuous else _WORTH_MOVING
            found.append(_Candidate(goal.cost(tally) - head_start, goal.cost(tally), self._plain_rule))
        long = goal.n_rows > SMALL_TABLE
        glided = False
        for starts in self._starts(goal, attempts, thorough):
            first, far = starts[0], must_glide(goal, starts[0])
            for start in starts:
                hopeful = start is first or goal.cost(start.standing.tally) < min(landed, to_beat) - _SOFT
                if hopeful and (end := land(start, goal, thorough, far)) is not None:
                    found.append(_Candidate(end.cost, end.cost, start.fit.rule(end.coef)))
                    landed = min(landed, end.cost)
                elif goal.bound.is_pinned and goal.is_met(own := start.standing.tally):  # no constant model is left
                    found.append(_Candidate(goal.cost(own), goal.cost(own), start.fit.rule(start.fit.coef)))
            glided |= far and first is self.plain
            fair_price = landed < expected_cost(goal, first.standing.tally, first.multipliers) + _SOFT
            if landed < to_beat - TIE and (fair_price or not thorough):
                break
            if far and first.response.size and (long or not rounds(goal)):  # glides end alike, and here they are slow
                break
        dear = (
            (thorough or not long)
            and landed > goal.cost(tally) + _DEAR[long]
            and self.plain.response.size
            and rounds(goal)
        )
        dear = dear and not glided and gliding_may_pay(self.plain, first, goal)
        if dear and (end := land(self.plain, goal, thorough, far=True)) is not None:
            found.append(_Candidate(end.cost, end.cost, fit.rule(end.coef)))
        return sorted(found, key=lambda candidate: rounded(candidate.rank))

    def _starts(self, goal: Goal, attempts: _Attempts, thorough: bool) -> Iterator[list[Probe]]:
        """Probes to land from, for as long as more are asked for: where steering ends, with its runners-up if it
        fell short; then the same aiming further inside the bound, and with the other form of the costs."""
        if goal.is_met(self.plain.standing.tally):
            yield [self.plain]
            return
        for cancel, part in (each for each in attempts if each[0] or self.family.has_uncancelled_form):
            aim = replace(goal, bound=goal.bound.tightened(part), ties=1)  # every probe is pinned already
            start = self._reached[cancel]
            if self._start is not self._level:  # the learner's own start may lie far beyond a loose bound
                start = min(start, self._level, key=partial(distance, aim))
            limited = bool(np.isfinite(start.fit.lowest).any())  # then landing is dear, and steering must go on
            trail = steer(self.family, aim, start, cancel, thorough or limited)
            if part == 1:
                self._reached[cancel] = trail[0]
            stuck = thorough and not trail[0].response.size and not is_close(aim, trail[0], thorough)
            yield trail[: _RUNNERS if stuck else 1]


def _widened(goal: Goal) -> Goal:
    return replace(goal, band=_WIDER * goal.band, ties=max(goal.ties, _WIDER * goal.band))


def _cost(found: _Found) -> float:
    return found.cost
