"""Steering: Newton's method on the multipliers, until the counted rates are close to the bound.

With one multiplier per rate, each kind of row gets a push towards the unfavourable decision, and the learner
minimises the pushed costs. Its response to each multiplier and a smoothed count give the rates' derivatives;
the next multipliers are those that would bring the rates to the nearest point inside the bound.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairbound._base import announce
from fairbound._data import Floats
from fairbound._learners import Costs, Family, Fit
from fairbound._search.goal import Goal
from fairbound._search.ties import rounded
from fairbound._search.walking import rounds
from fairbound._search.window import Standing, count_slopes, stand

_ROUNDS = 16  # Newton needs a handful where it works at all
_FAILURES = 4  # by then the step is a sixteenth as long, and a glide does better
_LONGEST_STEP = 0.5  # in total push, where the prices of all errors add up to 1
_CLOSE = 0.004  # in rates: what a walk makes up at next to no cost
_WEAKEST = 1e-4  # of the strongest sensitivity, so that no step is endless
_WINDOW_USE = 0.1  # the share of a window's rows that a landing should need to flip
_SMOOTHER = 2.5  # on a table long enough for a sample, counts follow the responses so much further
_COARSEST = 0.02  # the most slack allowed for one small cell
_SMALLEST = 1e-12  # a sensitivity where nothing responds
_NEAR = 0.012  # along a path of bounds, neighbours can land from one probe


@dataclass(frozen=True, eq=False)
class Probe:
    """The learner's fit at some multipliers, and its counted decisions."""

    multipliers: Floats
    fit: Fit
    standing: Standing
    share: Floats

    @cached_property
    def response(self) -> Floats:
        """How the coefficients move with each multiplier."""
        return self.fit.response(self.share.T)

    @cached_property
    def guide(self) -> "Probe":
        """The same for the fit's guide, if it has one."""
        if (guide := self.fit.guide) is None:
            return self
        return Probe(self.multipliers, guide, stand(guide.rows, guide.scores, self.standing.tally.kinds), self.share)

    @cached_property
    def sensitivity(self) -> Floats:
        """A square root of how the rates fall with each multiplier, made symmetric and positive."""
        probe = self.guide
        speeds = probe.fit.rows.sum(count_slopes, probe.fit.scores, probe.standing.bandwidth, self.share.shape[1])
        slopes = -self.share @ speeds.T @ probe.response
        strength, vectors = np.linalg.eigh((slopes + slopes.T) / 2)
        return vectors * np.sqrt(np.maximum(np.abs(strength), _WEAKEST * np.abs(strength).max() + _SMALLEST))


def probe(family: Family, goal: Goal, multipliers: Floats, cancel: bool, start: Probe | None = None) -> Probe:
    """Fit at some multipliers, and count the decisions."""
    costs = Costs(goal.net, multipliers @ goal.share, cancel)
    if start is None or not start.response.size:
        fit = family.fit(costs)
    else:
        fit = family.fit(costs, start.fit, start.response @ (multipliers - start.multipliers))
    return Probe(multipliers, fit, stand(fit.rows, fit.scores, goal.kinds), goal.share)


def distance(goal: Goal, at: Probe) -> float:
    """How far a probe is from the answer, in rates: its violation, plus any room that it pays for and leaves unused."""
    rates = goal.rates(at.standing.tally)
    up, down = goal.system.room(rates)
    unused = np.maximum(np.where(at.multipliers > 0, up, down), 0)
    pull = np.abs(at.multipliers)
    return rounded(goal.system.violation(rates).sum() + (pull @ unused / pull.sum() if pull.any() else 0))


def is_close(goal: Goal, at: Probe, thorough: bool) -> bool:
    """Whether landing can take over. On a long table its window spans less; in a small cell a row moves a rate more."""
    reach = min(_CLOSE if thorough else _NEAR, _WINDOW_USE * at.standing.window_size / at.standing.n_rows)
    reach *= _SMOOTHER if at.fit.sample else 1
    sizes = goal.cells.within @ goal.weight[: len(goal.cells.kinds)] * max(1, at.standing.n_rows / goal.weight.sum())
    return distance(goal, at) <= reach * np.sqrt(len(goal.cells) / 2) + np.minimum(1 / sizes, _COARSEST).sum()


def _newton_step(goal: Goal, at: Probe, damping: float) -> Floats:
    root = at.sensitivity
    unpushed = goal.rates(at.standing.tally) + root @ (root.T @ at.multipliers)
    step = goal.system.nearest(unpushed, root)[1] - at.multipliers
    return step * (damping * min(1, _LONGEST_STEP / (np.abs(step).sum() or 1)))


def steer(family: Family, goal: Goal, start: Probe, cancel: bool, thorough: bool) -> list[Probe]:
    """The probes made, nearest to the answer first. A step that brings it no nearer is halved.

    On a long table, the first step goes to where steering ends on its sample.
    """
    best, trail, damping, failures = start, [start], 1.0, 0
    for _ in range(_ROUNDS):
        if is_close(goal, best, thorough) or failures >= (_FAILURES if rounds(goal) else 1):
            break
        announce("Searching")
        if len(trail) == 1 and (sample := start.fit.sample) and not is_close(goal, start.guide, thorough):
            step = steer(sample, goal, start.guide, cancel, thorough)[0].multipliers - best.multipliers
        else:
            step = _newton_step(goal, best, damping)
        trail.append(probe(family, goal, best.multipliers + step, cancel, best))
        if distance(goal, trail[-1]) < distance(goal, best):
            best, damping = trail[-1], min(1, 1.5 * damping)
        elif np.array_equal(
            trail[-1].standing.tally.weights, best.standing.tally.weights
        ):  # tied scores: the answer lies further on
            best = trail[-1]
        else:
            damping, failures = damping / 2, failures + 1
    trail.reverse()  # of equally near probes, the latest comes first
    return sorted(trail, key=lambda each: distance(goal, each))
