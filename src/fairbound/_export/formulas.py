"""A post-processed model's steps after its sums, as arithmetic that every export format can write."""

from collections.abc import Iterable, Sequence
from functools import reduce
from math import isfinite
from typing import Any, Literal, NamedTuple

import numpy as np

from fairbound._estimators import BuiltInModel, CorrectedRule, Correction
from fairbound._estimators.outputs.rule import LARGEST_LOG_ODDS
from fairbound._learners import Rule


class Operation(NamedTuple):
    """An operator, named as in ONNX, and its operands. An integer is the position of a value in the previous step."""

    operator: Literal["Sum", "Mul", "Div", "Exp", "Min", "Max"]
    operands: Sequence[Any]


Formula = Operation | int | float


def steps_of(rule: CorrectedRule) -> tuple[list[Rule], list[list[Formula]]]:
    """The rules whose scores are summed first, and the steps that lead from those to the model's scores."""
    folds = [(each.outcome, *each.memberships) for each in rule.folds]
    rules, shares, by_fold = list[Rule](), list[Formula](), list[list[Formula]]()
    for fold in folds:
        by_fold.append([])
        for model in fold:
            start = len(rules)
            rules += model.single_rules
            own = list(range(start, len(rules)))
            shares += (_share(at, model) for at in own)
            by_fold[-1] += own if model.link == "identity" else (Operation("Div", (at, _sum(own))) for at in own)
    means: list[Formula] = [Operation("Div", (_sum(each), float(len(folds)))) for each in zip(*by_fold, strict=True)]
    return rules, [shares, means, *_corrected(rule.correction)]


def _share(score: int, model: BuiltInModel) -> Formula:
    """As in `linked`, before the shares are divided by their sum."""
    if model.link == "identity":
        return score
    odds = Operation("Exp", [_clipped(score, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)])
    return odds if model.link == "softmax" else Operation("Div", (odds, _sum([1.0, odds])))


def _corrected(correction: Correction) -> list[list[Formula]]:
    """The previous step holds the base outputs, and then the groups' probabilities."""
    intercepts, knots = correction.intercept.tolist(), correction.knots

    def weighted(coef: Any) -> Formula:
        return _sum(Operation("Mul", (float(each), at)) for at, each in enumerate(coef, len(intercepts)))

    if knots is None:
        terms = list(map(weighted, correction.coef))
        if correction.proportional:
            terms = [Operation("Mul", each) for each in enumerate(terms)]
        return [[_sum([at, term, intercepts[at]]) for at, term in enumerate(terms)]]
    # Linear interpolation is the first knot's value, plus each change between knots times a ramp from 0 to 1.
    places = zip(knots.tolist(), np.diff(knots).tolist(), strict=False)
    ramps = (_clipped(Operation("Div", (_sum([0, -start]), width)), 0.0, 1.0) for start, width in places)
    changes = zip(ramps, map(weighted, np.diff(correction.coef, axis=0)), strict=True)
    amount = _sum([0, weighted(correction.coef[0]), *(Operation("Mul", each) for each in changes), *intercepts])
    return [[amount], [_clipped(0, *correction.limits.tolist())]]


def _sum(operands: Iterable[Formula]) -> Formula:
    return Operation("Sum", list(operands))


def _clipped(value: Formula, low: float, high: float) -> Formula:
    ends: list[Any] = [(name, end) for name, end in (("Max", low), ("Min", high)) if isfinite(end)]
    return reduce(lambda inner, end: Operation(end[0], (inner, end[1])), ends, value)
