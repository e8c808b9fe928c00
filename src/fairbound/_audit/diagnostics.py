"""The checks of an audit: what it left out, and any sign that its input was misread."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from fairbound._audit.audit_data import AuditData, OneVsRest
from fairbound._audit.label_agreement import SIGNIFICANCE_LEVEL, SIGNIFICANT, label_agreement
from fairbound._audit.metrics.disparity import worst_pair
from fairbound._audit.metrics.records import Metrics
from fairbound._audit.metrics.strata import StratifiedComparison
from fairbound._audit.schema import left_out_json
from fairbound._audit.score_distributions import MOST_RANKED
from fairbound._audit.settings import AuditSettings
from fairbound._rates import MOST_SET_ASIDE, Criterion
from fairbound._reporting import Diagnostic, advisory, blocking, checks

_TINY = 30  # with fewer rows, a rate's standard error is about a tenth


def diagnose(
    counts: AuditData,
    settings: AuditSettings,
    metrics: Metrics,
    by_class: OneVsRest,
    stratified: Sequence[StratifiedComparison],
) -> Iterator[Diagnostic]:
    """Undefined rates and signs of misread input first, then whoever is in no gap."""
    criterion, groups, binary = settings.criterion, counts.groups, settings.task == "binary"
    yield from undefined_rates(metrics)
    if counts.weighted:
        yield advisory("unequal_weights")
    if criterion.bound.min_ratio is not None and math.isnan(metrics.ratio) and not math.isnan(metrics.gap):
        yield blocking("undefined_ratio")
    if binary:
        if not (settings.is_part and counts.rows.selection_rate == 1 and not counts.left_out):  # a step that all pass
            yield from checks.same_decision(criterion, groups, counts.rows, **_scale(counts, settings))
        yield from _decisions_oppose_labels(counts, settings)
    else:
        yield from _same_prediction(counts, settings, by_class)
        # Over all thresholds the side matters only against a control group, where the wrong one hides any shortfall.
        if criterion.control and settings.favorable_side is None and label_agreement(counts, by_score=True) < 0:
            yield blocking("scores_oppose_labels", needs_side=True)
    if counts.moments:
        yield from checks.group_probabilities(counts.moments, criterion.cells(groups))
    yield from _of_strata(stratified, undefined=math.isnan(metrics.gap))
    if criterion.min_group_size is None and not counts.weighted:
        yield from _tiny_worst_group(metrics, criterion)
    if counts.labels is not None and any(each.values is None for each in counts.scores.values()):
        yield advisory("too_many_scores", limit=MOST_RANKED)
    if counts.weighted and counts.whole_weights:
        yield advisory("whole_weights")
    yield from rows_left_out(counts)
    yield from checks.rows_without_group(groups, counts.rows, binary=binary)
    yield from checks.groups_too_small(criterion)
    yield from checks.groups_without_rows(groups, criterion.crossed)
    yield from intersection_not_bounded(metrics, groups.columns, criterion)


def rows_left_out(counts: AuditData) -> Iterator[Diagnostic]:
    if left_out := counts.left_out.total():
        total, estimated = left_out + counts.n_rows, counts.moments is not None
        yield advisory("rows_left_out", left_out=left_out_json(counts), total=total, estimated=estimated)


def undefined_rates(metrics: Metrics) -> Iterator[Diagnostic]:
    """Each bounded rate that some group has no rows for."""
    for each in metrics.bounded:
        if empty := [group.group for group in each.compared if not group.rows]:
            yield blocking("undefined_rate", rate=each.rate, outcome=each.outcome, groups=empty)


def intersection_not_bounded(metrics: Metrics, columns: tuple[str, ...], criterion: Criterion) -> Iterator[Diagnostic]:
    """Columns that are bounded one by one can hide any gap in their intersection, so that gap is given."""
    if metrics.bounded[0].columns == columns:
        return
    rates = [rate.name for rate in criterion.rates]
    own = [each for each in metrics.comparisons if each.columns == columns and each.rate in rates]
    yield advisory(
        "intersection_not_bounded",
        columns=columns,
        gap=np.max([each.gap for each in own]) if own else None,
        ratio=np.min([each.ratio for each in own]) if own and own[0].cutoff is None else None,
        max_gap=criterion.bound.max_gap,
        min_ratio=criterion.bound.min_ratio,
        has_small_groups=any(group.too_small for each in own for group in each.groups),
    )


def threshold_of(settings: AuditSettings) -> dict[str, Any]:
    """Which scores get the favourable decision, as the arguments of `phrases.selection_rule`."""
    return {"threshold": settings.cutoff, "low": settings.low, "is_median": settings.threshold == "median"}


def _scale(counts: AuditData, settings: AuditSettings) -> dict[str, Any]:
    """What most likely explains one decision for everyone."""
    if settings.threshold is not None:
        return {"threshold": settings.cutoff, "score_range": counts.score_range}
    return {"left_out_rows": counts.left_out.total()}


def _same_prediction(counts: AuditData, settings: AuditSettings, by_class: OneVsRest) -> Iterator[Diagnostic]:
    """`checks.same_decision`, for classes and for scores."""
    for cells in settings.criterion.cells(counts.groups).per_comparison():
        compared = cells.groups.sum(axis=0) > 0
        if settings.task == "multiclass":
            varied = sum(own_counts.only(compared).by_decision[1] > 0 for own_counts in by_class.values()) > 1
        else:
            chosen = set(compress(counts.groups.values, compared))
            scores = (own.curve(weighted=False).values for (group, _), own in counts.scores.items() if group in chosen)
            varied = len({end for own in scores for end in (own[0], own[-1])}) > 1
        if not varied:
            yield blocking("same_prediction")
            return


def _decisions_oppose_labels(counts: AuditData, settings: AuditSettings) -> Iterator[Diagnostic]:
    """Selecting favourable labels less often than the others, beyond chance, suggests the wrong side or label."""
    if not label_agreement(counts) < -SIGNIFICANT:
        return
    unfavorable, favorable = counts.rows.confusion[:, 1] / counts.rows.by_label
    rates = {"favorable": favorable, "unfavorable": unfavorable}
    if settings.threshold is None:
        unsure = settings.pos_label is None and not settings.criterion.is_symmetric
        yield Diagnostic("decisions_oppose_labels", unsure, {"rates": rates, "needs_pos_label": unsure})
    else:
        unsure = settings.favorable_side is None
        values = {"rates": rates, "needs_side": unsure, "selected": threshold_of(settings)}
        yield Diagnostic("scores_oppose_labels", unsure, values)


def _of_strata(stratified: Sequence[StratifiedComparison], *, undefined: bool) -> Iterator[Diagnostic]:
    """Each fault is given once, though several classes or columns may show it."""
    lacking = {
        (own.group, each.rate, tuple(own.lacks)): None for each in stratified for own in each.groups if own.lacks
    }
    if lacking:
        groups = [{"group": group, "rate": rate, "strata": strata} for group, rate, strata in lacking]
        yield Diagnostic("groups_miss_strata", undefined, {"groups": groups})
    set_aside = [found for each in stratified for found in _strata_set_aside(each)]
    yield from (each for at, each in enumerate(set_aside) if each not in set_aside[:at])
    for each in stratified:
        if pairs := each.reversed:
            chance = each.chance(pairs[0]) > SIGNIFICANCE_LEVEL
            yield advisory("pooling_reverses", rate=each.rate, outcome=each.outcome, pairs=pairs, may_be_chance=chance)


def _strata_set_aside(stratified: StratifiedComparison) -> Iterator[Diagnostic]:
    """The strata that allow no comparison, and the rows of each group in them."""
    rows = np.array([[each.rows for each in own.strata] for own in stratified.groups])
    if strata := list(compress(stratified.strata, rows.any(axis=0) & np.equal(stratified.weights, 0))):
        totals = list(zip(stratified.groups, rows.sum(axis=1), strict=True))
        yield advisory(
            "strata_set_aside",
            rate=stratified.rate,
            strata=strata,
            groups=[{"group": own.group, "rows": own.rows_set_aside, "total": total} for own, total in totals],
            over_limit=[own.group for own, total in totals if own.rows_set_aside > MOST_SET_ASIDE * total],
        )


def _tiny_worst_group(metrics: Metrics, criterion: Criterion) -> Iterator[Diagnostic]:
    if worst := worst_pair(metrics, criterion.bound):
        comparison, low, high = worst
        if tiny := {own.group: own.rows for own in (low, high) if own.rows < _TINY}:
            yield advisory("tiny_worst_group", rate=comparison.rate, rows=tiny, limit=_TINY)
