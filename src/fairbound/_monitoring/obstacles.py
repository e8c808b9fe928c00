"""Why a run without an alarm is inconclusive. Each obstacle is put in words, with what resolves it."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from fairbound._monitoring.counting import History
from fairbound._monitoring.coverage import Code, Lapse
from fairbound._monitoring.fairness import Fairness
from fairbound._monitoring.periods import period_name
from fairbound._monitoring.settings import Settings
from fairbound._monitoring.watched import Watched
from fairbound._render import count, names, prose, series

_MOST_UNDATED = 0.25  # of a typical period's rows: more rows without a period may be a large part of the latest one

_LAPSES: dict[Code, str] = {
    "waiting": "The groups were not compared in {when}, because too many true labels are still missing for {who}.",
    "absent": (
        "There are no rows of {who} in {when}. Check that the groups are written as in training. To leave out a very "
        "small group, give min_group_size (--min-group-size)."
    ),
    "absent_by_chance": "There were too few rows to compare {who} in {when}, as can happen in a small group.",
    "shrunk": (
        "There are far fewer rows of {who} in {when} than the training data would suggest. Check that the groups are "
        "filled in, and written as in training."
    ),
    "no_rate": (
        "The rate of {who} could not be measured in {when}, for lack of rows{where}. {remedy}. To leave out a very "
        "small group, give min_group_size (--min-group-size)."
    ),
    "unknown_group": "The group is unknown for too many of the rows in {when}. Fill it in, or leave those rows out.",
    "new_group": (
        "Too many of the rows in {when} are in groups that the model was not trained on. Write the groups as in "
        "training, or train a model that covers them."
    ),
    "no_stratum": "The stratum is missing for too many of the rows in {when}. Fill it in, or leave those rows out.",
    "one_decision": "Everyone compared got the same decision in {when}, which meets any gap. Check the features.",
    "one_label": "Every known label is the same in {when}. Check the labels, and leave blank those not known yet.",
    "reversed_labels": (
        "People with the favourable label were selected less often than the others in {when}. Check that the labels "
        "are written as in training."
    ),
    "one_stratum": "Every row is in the same stratum in {when}. Check the column of strata.",
}


def in_words(lapse: Lapse, history: History) -> str:
    """A sentence on the periods in which the bound was not tested in full, and why."""
    periods = [period_name(history.calendar.periods[at]) for at in np.flatnonzero(lapse.periods)]
    when = names(periods) if len(periods) <= 4 else f"{len(periods)} periods between '{periods[0]}' and '{periods[-1]}'"
    return _LAPSES[lapse.code].format(
        when=when,
        who=names(lapse.groups),
        where=" in some strata" * history.stratified,
        remedy="Merge strata, or take longer periods" if history.stratified else "Check the labels",
    )


def obstacles(watched: Watched, history: History, settings: Settings, fairness: Fairness | None) -> Iterator[str]:
    """Whatever keeps "no alarm" from being true of the latest period, or of the whole bound."""
    if history.undated > _MOST_UNDATED * np.median(history.outcomes.sum(axis=(1, 2))):
        yield (
            f"The period is missing in {count(history.undated)} rows, which may be the latest ones. Give each row's "
            "period, or leave those rows out."
        )
    if history.reused:
        yield "These are the model's own training rows, which say nothing about its use. Give later rows."
    if settings.drift_only or (settings.bound or watched.bound.fairness).is_vacuous:
        return
    if fairness is None:
        assert watched.groups is not None
        yield (
            f"The bound ({watched.bound}) was not checked, because no groups were given. Give "
            f"{names(watched.groups.columns)} as sensitive_features (--sensitive). To test for drift alone, give "
            "drift_only=True (--drift-only)."
        )
        return
    if not settings.bound:
        yield from _of_the_model(watched)
    yield from _of_the_periods(history, settings, fairness)
    if fairness.first is None and fairness.first_with_new is not None:
        yield (
            f"The bound would be broken if it covered {names([name for _, name in fairness.new])}, which had no rows "
            "in training. If such a value means an unknown group, give it as None (--missing). Otherwise audit these "
            "rows, and train a model that covers every group."
        )


def _of_the_model(watched: Watched) -> Iterator[str]:
    """The parts of the model's own bound that a monitor has no test for."""
    typed = "give that bound as max_gap, min_ratio or min_rate (--max-gap, --min-ratio or --min-rate)"
    if watched.weighted:
        yield f"The model's bound is on weighted rates, and was not checked. To test unweighted rates, {typed}."
    elif tiers := [prose.level(share) for share in watched.bound.tiers]:
        yield (
            f"The tiers of {series(tiers)} were not checked. The model's report on a period's rows covers them. To "
            f"test the bound at the model's own threshold alone, {typed}."
        )


def _of_the_periods(history: History, settings: Settings, fairness: Fairness) -> Iterator[str]:
    """Faults in the latest period that has its labels, or after it. If the order is a guess, any may be the latest."""
    coverage = fairness.coverage
    since = 0 if history.calendar.caution else max(len(coverage.waiting) - 1 - coverage.delay, 0)
    faults = coverage.faults_since(since)
    yield from (in_words(each, history) for each in faults)
    groups = (name for each in fairness.cells.comparisons for name in each.names)
    never = list(dict.fromkeys(compress(groups, coverage.compared.sum(axis=0) == 0)))
    if never and not faults and not coverage.waiting.all():
        yield (
            f"No period has enough rows to compare {names(never)}. Take longer periods, or leave out small groups with "
            "min_group_size (--min-group-size)."
        )
    for each in fairness.cells.comparisons:
        if len(each.names) < 2:
            yield f"There is only one group to compare, {names(each.names)}. Lower min_group_size (--min-group-size)."
    if fairness.criterion.needs_labels and not history.labelled:
        constraint = fairness.criterion.constraint.replace("_", " ")
        yield f"The groups were not compared: {constraint} needs the true labels. Give them as y (--target)."
    elif coverage.waiting.all():
        yield "No period has enough true labels to compare the groups."
    elif coverage.delay > settings.label_delay:
        yield (
            f"Too many true labels are missing in the latest {count(coverage.delay)} of the periods. If labels usually "
            f"take so long, give label_delay={coverage.delay} (--label-delay {coverage.delay})."
        )
