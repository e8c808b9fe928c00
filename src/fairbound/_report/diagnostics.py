"""The checks of a model's report and of a frontier: what their results leave out, and why they may mislead."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fairbound._audit import Metrics
from fairbound._audit.diagnostics import undefined_rates
from fairbound._data import Groups
from fairbound._rates import Bound, Counts, Criterion
from fairbound._report.features import FeatureSummary
from fairbound._report.splits import SplitMetrics
from fairbound._reporting import Diagnostic, advisory, checks


def on(data: str, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The diagnostics, marked as being about one split of the data."""
    return [each.about(data=data) for each in diagnostics]


def at_thresholds(data: str, tiers: Sequence[float], found: Iterable[Iterable[Diagnostic]]) -> Iterator[Diagnostic]:
    """What a check found at the model's own threshold and at each tier, each finding for the first that shows it."""
    seen: list[Diagnostic] = []
    for tier, own in zip((None, *tiers), found, strict=True):
        for each in own:
            if each not in seen:
                seen.append(each)
                yield each.about(data=data, tier=tier)


def of_probabilities(data: str, criterion: Criterion, groups: Groups, counts: Sequence[Counts]) -> Iterator[Diagnostic]:
    """Why estimated groups cannot show the bound to be met, from the ``counts`` at each threshold."""
    cells = criterion.cells(groups)
    found = (checks.group_probabilities(each.moments, cells) for each in counts)
    return at_thresholds(data, criterion.bound.tiers[: len(counts) - 1], found)


def of_held_out_rows(
    training: SplitMetrics, held_out: SplitMetrics, weighted: bool, reused: bool
) -> Iterator[Diagnostic]:
    """How the test rows differ from those that the bound is counted on."""
    if reused:
        yield advisory("held_out_reused")
    elif weighted:
        yield advisory("unequal_weights").about(data="held_out")
    if training.total_gain is not None and held_out.total_gain is None:
        yield advisory("held_out_without_gain")
    if training.is_estimated and not held_out.is_estimated:
        yield advisory("groups_taken_as_true").about(data="held_out")
    covered, seen = (
        dict.fromkeys((each.columns, group.group) for each in split.model.bounded for group in each.groups)
        for split in (training, held_out)
    )
    if unseen := [key[1] for key in seen if key not in covered]:
        yield advisory("held_out_new_groups", groups=unseen)
    if absent := [key[1] for key in covered if key not in seen]:
        yield advisory("held_out_absent_groups", groups=absent)
    undefined = map(undefined_rates, [held_out.model, *(tier.model for tier in held_out.tiers)])
    yield from at_thresholds("held_out", [tier.share for tier in held_out.tiers], undefined)
    if held_out.stratified:
        yield from _missing_strata(held_out.model)


def feature_leaks(features: FeatureSummary) -> list[Diagnostic]:
    return [advisory("feature_leak", feature=feature, sensitive=sensitive) for feature, sensitive in features.leaks]


def of_frontier_held_out_rows(groups: Groups, counted: Counts, metrics: Metrics) -> Iterator[Diagnostic]:
    """The counts may go on past the ``groups`` of training, with those that only the test rows have."""
    sizes, new = np.split(counted.by_group, [len(groups)])
    if absent := [groups.names[index] for index in np.flatnonzero((sizes == 0) & ~groups.unknown)]:
        yield advisory("held_out_absent_groups", groups=absent)
    if outside := new.sum() + sizes[groups.unknown].sum():
        yield advisory("held_out_outside_groups", share=outside / counted.total)
    if counted.strata:
        yield from _missing_strata(metrics)


def of_frontier_thresholds(bound: Bound) -> Iterator[Diagnostic]:
    """The parts of the bound that every point of a frontier keeps."""
    if bound.on_single_rates:
        yield advisory("rates_bounded", bound=str(bound.on_single_rates))
    if bound.max_selection_rate is not None:
        yield advisory("selection_capped", share=bound.max_selection_rate)
    if bound.selection_rate is not None:
        yield advisory("selection_fixed", share=bound.selection_rate)
    if bound.tiers:
        yield advisory("frontier_tiers", tiers=bound.tiers)


def _missing_strata(metrics: Metrics) -> Iterator[Diagnostic]:
    """The groups that have test rows, but not in every stratum."""
    groups = (group for each in metrics.bounded for group in each.compared)
    if lacking := list(dict.fromkeys(own.group for own in groups if own.rows and math.isnan(own.rate))):
        yield advisory("held_out_missing_strata", groups=lacking)
