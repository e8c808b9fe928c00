"""Giving a solution a `Ranking`, if the bound has cost it a noticeable part of its AUC."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, Blocks, Floats
from fairbound._learners import Interval, Learner, Ranking, Rule
from fairbound._rates.auc import auc
from fairbound._search import Search, Solution

# The share of the rows, nearest to each threshold, that keep their decision scores. These rows stay in the fair order,
# so a user who moves a threshold slightly, to hold an approval rate, changes the gap only slightly.
_NEAR = 0.05
_WIDER = 1.001  # keeps an interval's end off the score of any row, which trees give to many rows at once
_LEAST_GAIN = 0.005  # in AUC. A smaller gain is not worth a larger export and rescaled contributions
_SAMPLED = 100_000  # rows from a cluster that place the intervals. No decision changes, wherever those lie


def reranked(learner: Learner, search: Search, solution: Solution) -> tuple[Rule, Blocks[Floats]]:
    """The solution's finished rule, and its scores on the validation set, which are out of fold with cross-fitting."""
    rule, learned = solution.model.rule, search.prepared.learned
    scores = solution.candidate.scores()
    scores = learned.rows.map(_without_copies, scores) if rule.tiers else scores
    if not learner.can_rerank:
        return rule, scores
    stride = 1 if learned.rows.in_process else -(-len(search.prepared.validation.data) // _SAMPLED)
    some = learned.rows.gather(_thinned, scores, learned.scores, stride)
    decision, unconstrained, code, weight = map(np.concatenate, zip(*some, strict=True))
    intervals = _intervals(decision, unconstrained, weight, sorted({0.0, *rule.tiers}))
    ranking = Ranking(learned.rule(learned.coef).coef, np.reshape(intervals, (-1, len(Interval._fields))))
    favourable = search.prepared.problem.cells.coding.favourable[code]
    before, after = (auc(each, favourable, weight) for each in (decision, ranking.scores(decision, unconstrained)))
    if not after >= before + _LEAST_GAIN:
        return rule, scores
    return replace(rule, ranking=ranking), scores.map(ranking.scores, learned.scores)


def _thinned(block: Block, decision: Floats, unconstrained: Floats, stride: int) -> list[NDArray[Any]]:
    return [each[::stride] for each in (decision, unconstrained, block.code, block.weight)]


def _without_copies(block: Block, scores: Floats) -> Floats:
    """The search appends a copy of the rows for each tier."""
    return scores[: len(block)]


def _intervals(decision: Floats, unconstrained: Floats, weight: Floats, thresholds: list[float]) -> list[Interval]:
    """The intervals between the rows near the thresholds. Each line maps its rows onto its interval."""
    distances = (np.abs(decision - each) for each in thresholds)
    widths = _WIDER * np.array([np.quantile(each, _NEAR, weights=weight, method="inverted_cdf") for each in distances])
    found = []
    for low, high in zip([-np.inf, *(thresholds + widths)], [*(thresholds - widths), np.inf], strict=True):
        inside = (low < decision) & (decision < high)
        if inside.any() and (spread := np.ptp(unconstrained[inside])) and {low, high}.isdisjoint(thresholds):
            start, end = np.clip([low, high], decision.min(), decision.max())
            slope = (end - start) / spread
            found.append(Interval(low, high, start - slope * unconstrained[inside].min(), slope))
    return found
