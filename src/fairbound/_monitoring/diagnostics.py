"""The checks of a monitor. Those that block a pass make a run without an alarm inconclusive."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from fairbound._monitoring.counting import UNKNOWN, History
from fairbound._monitoring.coverage import UntestedPeriods
from fairbound._monitoring.drift import Drift
from fairbound._monitoring.fairness import Fairness
from fairbound._monitoring.monitored_model import MonitoredModel
from fairbound._monitoring.periods import period_name
from fairbound._monitoring.settings import MonitorSettings
from fairbound._rates import Counts
from fairbound._reporting import Diagnostic, advisory, blocking, checks, schema

_MOST_UNDATED = 0.25  # of a typical period's rows: more rows without a period may be a large part of the latest one


def diagnose(
    monitored: MonitoredModel, history: History, settings: MonitorSettings, fairness: Fairness | None, drift: Drift
) -> list[Diagnostic]:
    """What keeps "no alarm" from being true, and then whatever else was left out or not checked."""
    found = [*_blockers(monitored, history, settings, fairness), *_of_the_bound(monitored, history, settings, fairness)]
    if fairness:
        found += _of_the_groups(history, settings, fairness, reported={each.code for each in found})
    found += _of_drift(monitored, drift)
    if history.undated:
        found.append(advisory("rows_without_period", rows=history.undated))
    return found + list(filter(None, [history.calendar.assumption]))


def _blockers(
    monitored: MonitoredModel, history: History, settings: MonitorSettings, fairness: Fairness | None
) -> Iterator[Diagnostic]:
    if history.undated > _MOST_UNDATED * np.median(history.counts.confusion.sum(axis=(1, 2))):
        yield blocking("many_rows_without_period", rows=history.undated)
    if history.reused:
        yield blocking("training_rows_monitored")
    if settings.drift_only or (settings.bound or monitored.bound.fairness).is_vacuous:
        return
    if fairness is None:
        assert monitored.groups is not None
        yield blocking("no_groups", bound=str(monitored.bound), columns=monitored.groups.columns)
        return
    if not settings.bound and monitored.weighted:
        yield blocking("weighted_bound_not_checked")
    elif not settings.bound and monitored.bound.tiers:
        yield blocking("tiers_not_checked", tiers=monitored.bound.tiers)
    yield from _of_the_latest_periods(history, settings, fairness)
    if fairness.first is None and fairness.first_with_new is not None:
        yield blocking("new_groups_would_breach", groups=[name for _, name in fairness.new])


def _of_the_latest_periods(history: History, settings: MonitorSettings, fairness: Fairness) -> Iterator[Diagnostic]:
    """Faults in the latest period that has its labels, or after it. If the order is a guess, any may be the latest."""
    coverage = fairness.coverage
    since = 0 if history.calendar.assumption else max(len(coverage.waiting) - 1 - coverage.delay, 0)
    faults = coverage.faults_since(since)
    yield from (_of_untested(each, history, blocks_pass=True) for each in faults)
    groups = (name for each in fairness.cells.comparisons for name in each.names)
    never = list(dict.fromkeys(compress(groups, coverage.compared.sum(axis=0) == 0)))
    if never and not faults and not coverage.waiting.all():
        yield blocking("groups_never_compared", groups=never)
    for alone in dict.fromkeys(tuple(each.names) for each in fairness.cells.comparisons if len(each.names) < 2):
        yield blocking("single_group", groups=alone)
    if fairness.criterion.needs_labels and not history.labelled:
        yield blocking("no_labels", constraint=fairness.criterion.constraint)
    elif coverage.waiting.all():
        yield blocking("too_few_labels")
    elif coverage.delay > settings.label_delay:
        yield blocking("labels_overdue", delay=coverage.delay)


def _of_untested(problem: UntestedPeriods, history: History, *, blocks_pass: bool) -> Diagnostic:
    periods = [period_name(period) for period in compress(history.calendar.periods, problem.periods)]
    return Diagnostic(
        problem.code, blocks_pass, {"periods": periods, "groups": problem.groups, "stratified": history.stratified}
    )


def _of_the_bound(
    monitored: MonitoredModel, history: History, settings: MonitorSettings, fairness: Fairness | None
) -> Iterator[Diagnostic]:
    """How the test differs from the model's own bound."""
    guarantee, bound = monitored.guarantee, monitored.bound
    if monitored.model is None:
        return
    if guarantee is None:
        yield advisory("model_without_bound", estimator=type(monitored.model).__name__)
        return
    if settings.drift_only:
        yield advisory("drift_only", bound=str(bound))
    yield from checks.reads_sensitive_feature(guarantee)
    if fairness is None:
        return
    if settings.comparison:
        yield advisory("criterion_given", arguments=dict(settings.comparison), model_bound=str(bound))
    if rest := replace(bound.without_fairness, tiers=()):
        yield advisory("bound_partly_checked", bound=str(rest))
    yield from checks.groups_taken_as_true(guarantee)
    if history.stratified and not guarantee.stratified:
        yield advisory("strata_given")


def _of_the_groups(
    history: History, settings: MonitorSettings, fairness: Fairness, reported: set[str]
) -> Iterator[Diagnostic]:
    """Who was in no comparison. ``reported`` holds the codes of the lapses that block a pass."""
    groups, criterion, coverage = history.groups, fairness.criterion, fairness.coverage
    assert groups is not None
    columns, total = groups.columns, history.counts.confusion.sum()
    if history.given != columns and not any(name.startswith("group") for name in (*history.given, *columns)):
        yield advisory("columns_matched", given=history.given, columns=columns)
    if "min_group_size" in settings.comparison:
        yield from checks.groups_too_small(criterion)
    elif small := [each for each in criterion.small if each[0] in criterion.views(groups)]:
        yield advisory("groups_small_in_training", groups=schema.named_groups(small))
    if fairness.new:
        yield advisory("groups_not_in_training", groups=schema.named_groups(fairness.new))
    if not criterion.crossed and len(columns) > 1:
        yield advisory("intersection_not_checked", columns=columns)
    decisions = history.counts.table.sum(axis=(0, 2, 3))  # shape (n_groups, 2)
    yield from checks.rows_without_group(groups, Counts.pooled(np.stack([decisions, 0 * decisions], axis=1)))
    if rows := int(history.counts.table[:, :, -1].sum()):
        yield advisory("rows_without_stratum", rows=rows, share=rows / total)
    for each in coverage.untested:
        if each.code not in reported and (history.labelled or each.code != "waiting"):
            yield _of_untested(each, history, blocks_pass=False)
    if criterion.needs_labels and (rows := int(history.counts.confusion[~coverage.waiting, UNKNOWN].sum())):
        yield advisory("rows_without_label", rows=rows, share=rows / total)


def _of_drift(monitored: MonitoredModel, drift: Drift) -> Iterator[Diagnostic]:
    if monitored.model is None:
        return
    if (profile := monitored.profile) is None:
        yield advisory("features_not_checked")
    else:
        if len(profile.names) < profile.width:
            yield advisory("features_partly_checked", checked=len(profile.names), total=profile.width)
        if bare := [name for name, bins in zip(profile.names, profile.n_bins, strict=True) if bins == 2]:
            yield advisory("features_checked_for_missing", features=bare)
    if drift.trained_rate is None:
        yield advisory("selection_rate_not_checked", weighted=monitored.weighted)
