"""The diagnostics of `monitor`. Each says what could not be tested, and what would allow it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fairbound._render import names, series
from fairbound._reporting import phrases

_LEAVE_OUT_SMALL = "To leave out a very small group, give min_group_size (--min-group-size)."
_GIVE_BOUND = "give that bound itself, such as max_gap or min_ratio (--max-gap or --min-ratio)."


def _no_rate(periods: Sequence[str], groups: Sequence[str], stratified: bool) -> str:
    cause = " in some strata. Merge strata, or take longer periods" if stratified else ". Check the labels"
    return (
        f"The rate of {names(groups)} could not be measured in {phrases.periods(periods)}, for lack of rows{cause}. "
        f"{_LEAVE_OUT_SMALL}"
    )


def _criterion_given(arguments: Mapping[str, Any], model_bound: str) -> str:
    typed = series([f"{name}={value!r}" for name, value in arguments.items()])
    return f"The test is of {typed}, as given. The model's own bound is {model_bound}."


def _selection_rate_not_checked(weighted: bool) -> str:
    why = "was trained on weighted rows" if weighted else "keeps none from training"
    return f"The selection rate was not checked for drift, because the model {why}."


# These codes also appear in each period's "lapses".
_OF_PERIODS: dict[str, str | Callable[..., str]] = {
    "waiting": (
        "The groups were not compared in {periods:periods}, because too many true labels are still missing for "
        "{groups:names}."
    ),
    "absent": (
        "There are no rows of {groups:names} in {periods:periods}. Check that the groups are always written alike. "
        + _LEAVE_OUT_SMALL
    ),
    "absent_by_chance": (
        "There were too few rows to compare {groups:names} in {periods:periods}, as can happen in a small group."
    ),
    "shrunk": (
        "There are far fewer rows of {groups:names} in {periods:periods} than is usual. Check that the groups are "
        "filled in, and always written alike."
    ),
    "no_rate": _no_rate,
    "unknown_group": (
        "The group is unknown for too many of the rows in {periods:periods}. Fill it in, or leave those rows out."
    ),
    "new_group": (
        "Too many of the rows in {periods:periods} are in groups that the model was not trained on. Write the groups "
        "as in training, or train a model that covers them."
    ),
    "no_stratum": (
        "The stratum is missing for too many of the rows in {periods:periods}. Fill it in, or leave those rows out."
    ),
    "one_decision": (
        "Everyone compared got the same decision in {periods:periods}, which meets any gap. Check the input."
    ),
    "one_label": (
        "Every known label is the same in {periods:periods}. Check the labels, and leave blank those not known yet."
    ),
    "reversed_labels": (
        "People with the favourable label were selected less often than the others in {periods:periods}. Check that "
        "the labels and the decisions mean the same."
    ),
    "one_stratum": "Every row is in the same stratum in {periods:periods}. Check the column of strata.",
}

_PREVENTING_A_TEST: dict[str, str | Callable[..., str]] = {
    "many_rows_without_period": (
        "The period is missing in {rows:count} rows, which may be the latest ones. Give each row's period, or leave "
        "those rows out."
    ),
    "training_rows_monitored": (
        "These are the model's own training rows, which say nothing about its use. Give later rows."
    ),
    "no_groups": (
        "The bound ({bound}) was not checked, because no groups were given. Give {columns:names} as "
        "sensitive_features (--sensitive). To test for drift alone, give drift_only=True (--drift-only)."
    ),
    "new_groups_would_breach": (
        "The bound would be broken if it covered {groups:names}, which had no rows in training. If such a value means "
        "an unknown group, give it as None (--missing). Otherwise audit these rows, and train a model that covers "
        "every group."
    ),
    "weighted_bound_not_checked": (
        "The model's bound is on weighted rates, and was not checked. To test unweighted rates, " + _GIVE_BOUND
    ),
    "tiers_not_checked": (
        "The tiers of {tiers:levels} were not checked. The model's report on a period's rows covers them. To test the "
        "bound at the model's own threshold alone, " + _GIVE_BOUND
    ),
    "groups_never_compared": (
        "No period has enough rows to compare {groups:names}. Take longer periods, or leave out small groups with "
        "min_group_size (--min-group-size)."
    ),
    "single_group": "There is only one group to compare, {groups:names}. Lower min_group_size (--min-group-size).",
    "no_labels": (
        "The groups were not compared: {constraint:constraint} needs the true labels. Give them as y (--target)."
    ),
    "too_few_labels": "No period has enough true labels to compare the groups.",
    "labels_overdue": (
        "Too many true labels are missing in the latest {delay:count} of the periods. If labels usually take so long, "
        "give label_delay={delay} (--label-delay {delay})."
    ),
}

_LIMITING_A_TEST: dict[str, str | Callable[..., str]] = {
    "rows_without_period": "The period is missing in {rows:count} of the rows, so they are left out.",
    "model_without_bound": "A {estimator} does not promise a bound on the gap, so none was checked.",
    "drift_only": "The bound ({bound}) was not checked, because only drift was asked for.",
    "criterion_given": _criterion_given,
    "bound_partly_checked": "This part of the model's bound was not checked: {bound}.",
    "strata_given": "The rates are taken within strata, as given. The model's own bound is on pooled rates.",
    "columns_matched": "{given:names} was taken for the model's {columns:names}.",
    "groups_small_in_training": (
        "Shown, but not covered by the bound, for having had too few rows in training: {groups:by_column}."
    ),
    "groups_not_in_training": (
        "Shown, but not covered by the bound, for having had no rows in training: {groups:by_column}."
    ),
    "intersection_not_checked": "The intersection, {columns:intersection}, is not bounded, and was not checked.",
    "rows_without_stratum": (
        "The stratum is missing in {rows:count} of the rows ({share:percent}), so they are not compared."
    ),
    "rows_without_label": (
        "In the periods compared, {rows:count} of the rows ({share:percent}) have no label. They are taken to be like "
        "the labelled rows with the same group and decision."
    ),
    "features_not_checked": (
        "The features were not checked for drift, because the model keeps no summary of its training data. A "
        "FairClassifier or PreferenceClassifier keeps one if it is fitted with this release, on at least 200 rows."
    ),
    "features_partly_checked": "Only {checked:count} of the {total:count} features were checked for drift.",
    "features_checked_for_missing": (
        "Checked for missing values only, as dates or for lack of common values in training: {features:names}."
    ),
    "selection_rate_not_checked": _selection_rate_not_checked,
}


def _months_without_year(as_given: bool) -> str:
    order = "in the order of their first rows" if as_given else "as those of one year, from January on"
    return f"The periods name months without a year, and were taken {order}."


_OF_THE_ORDER: dict[str, str | Callable[..., str]] = {
    "two_digit_years": "The two digits beside each month's name in the periods were read as a year, and not as a day.",
    "months_without_year": _months_without_year,
    "periods_in_given_order": (
        "The periods' names do not tell their order, so they were taken as they first appear: {periods:names}. If that "
        "is wrong, give dates or numbers."
    ),
}

MESSAGES = _OF_PERIODS | _PREVENTING_A_TEST | _LIMITING_A_TEST | _OF_THE_ORDER
