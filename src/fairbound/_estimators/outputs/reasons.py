"""Why a post-processed model predicted a class or an amount, by original column."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairbound._data import Column, Floats, n_rows, row_slices, take
from fairbound._estimators.outputs.rule import BuiltInModel, CorrectedRule, Correction
from fairbound._learners import Directions, Encoder, Forest, Reasons, contributions
from fairbound._learners.explanations.directions import split_points
from fairbound._learners.explanations.probability_parts import Parts, linear_parts
from fairbound._learners.explanations.reasons import main_reasons

_STILL = 1e-12  # of the knots' range: a smaller change has no slope


def explain_corrected(rule: CorrectedRule, X: Any, n: int, columns: Sequence[Column], wording: Any) -> Reasons:
    """Split each row's amount, or the score of its class, among the columns.

    The main reasons are those that raised the class's score most, or that moved the amount most in its direction.
    """
    model = rule.folds[0].outcome
    if not isinstance(model, BuiltInModel) or not isinstance(model.rules[0].features, Encoder | Forest):
        raise ValueError("With several classes or an amount, only Linear and Boosted have reasons. Use one of those.")
    if not n_rows(X):
        raise ValueError("X has no rows. Give at least one.")
    scores, correction = rule.scores(X), rule.correction
    chosen, found = scores.argmax(axis=1), []
    for rows in row_slices(len(scores), len(columns) * sum(correction.coef.shape)):
        base, added = _parts(rule, take(X, rows))
        found.append(added[np.arange(len(added)), chosen[rows]])
    parts, baseline = np.vstack(found), np.clip(base, *correction.limits)

    # The limits on an amount scale all of a row's parts alike.
    change, total = scores.max(axis=1) - baseline[chosen], parts.sum(axis=1)
    is_moved = np.abs(change - total) > 1e-6 * np.abs(parts).sum(axis=1)
    parts *= np.divide(change, total, out=np.ones_like(total), where=is_moved & (total != 0))[:, None]
    upward = np.ones(len(parts), bool) if correction.knots is None else change > 0

    listed = np.empty((4, len(parts)), object)
    for output in np.unique(chosen).tolist():
        own, directions = np.flatnonzero(chosen == output), _Directions(_OneScore(rule, output), columns)  # type: ignore[arg-type]
        named = main_reasons(directions, take(X, own), scores[own, output], parts[own], upward[own], n, wording)
        listed[:, own] = [np.fromiter(each, object) for each in named]
    main, *details = listed.tolist()
    names = tuple(column.name for column in columns)
    return Reasons(main, names, parts, baseline[chosen] if correction.knots is None else float(baseline[0]), *details)


def _parts(rule: CorrectedRule, X: Any) -> Parts:
    """The scores before any limits."""
    by_fold = [[_outputs(each, X) for each in (fold.outcome, *fold.memberships)] for fold in rule.folds]
    base, groups = (
        Parts(*(np.mean(own, axis=0) for own in zip(*each, strict=True))) for each in zip(*by_fold, strict=True)
    )
    correction = rule.correction
    terms = groups.mixed(correction.coef)
    if correction.knots is not None:
        terms = terms.times(_factors(correction, base)).mixed(np.ones((1, len(correction.knots))))
    elif correction.proportional:
        terms = terms.times(base)
    return Parts(base.base + terms.base + correction.intercept, base.added + terms.added)


def _outputs(model: BuiltInModel, X: Any) -> Parts:
    if isinstance(model.rules[0].features, Encoder):
        scores = linear_parts(model.rules[0], X)
    else:
        added, base = zip(*(contributions(each, X) for each in model.rules), strict=True)
        scores = Parts(np.array(base), np.stack(added, axis=1))
    return scores if model.link == "identity" else (scores if model.link == "softmax" else scores.log_expit()).softmax()


def _factors(correction: Correction, base: Parts) -> Parts:
    """Each knot's factor, whose parts are the base prediction's times the slope between the baseline and the row."""
    assert correction.knots is not None
    before, change = correction.factors(base.base[None])[0], base.change
    moved = correction.factors(base.base + change) - before
    slopes = np.divide(
        moved, change, out=np.zeros_like(moved), where=np.abs(change) > _STILL * np.ptp(correction.knots)
    )
    return Parts(before, slopes[:, :, None] * base.added)


@dataclass(frozen=True)
class _OneScore:
    """What `Directions` needs of a rule, for one class or for the amount."""

    rule: CorrectedRule
    output: int

    @property
    def features(self) -> Any:
        return self.rule.features

    @property
    def coef(self) -> Floats:
        """The size of a score, against which rounding error is judged, and an intercept."""
        return np.array([1 if self.rule.correction.knots is None else np.ptp(self.rule.correction.knots), 0])

    def scores(self, X: Any) -> Floats:
        return self.rule.scores(X)[:, self.output]


class _Directions(Directions):
    """The correction bends even a linear model's score, so the directions always come from curves."""

    rule: Any

    @cached_property
    def _thresholds(self) -> dict[int, list[float]]:
        found = defaultdict(list)
        for fold in self.rule.rule.folds:
            for rule in (*fold.outcome.rules, *fold.memberships[0].rules):
                for column, value in split_points(rule.features):
                    found[column].append(value)
        return dict(found)
