"""The diagnostics of a report on a model, and of a frontier."""

from collections.abc import Callable, Sequence

from fairbound._rates import ADVICE, PRETRAINED, Bound
from fairbound._rates.guarantee import READS_GROUP, UNLABELLED
from fairbound._render import percent, series
from fairbound._reporting import phrases


def _degenerate_model(selection_rate: float, cause: str | None) -> str:
    selects = f"The model selects {percent(selection_rate)} of the rows, so its fairness says little."
    return f"{selects} {cause or ADVICE}"


def _feature_leak(feature: str, sensitive: str | None) -> str:
    if sensitive is None:
        return f"'{feature}' is a copy, or nearly, of the label. Check that it is known before the decision."
    what = "is" if feature == sensitive else f"is a copy, or nearly, of '{sensitive}', which is"
    return f"The feature '{feature}' {what} a sensitive column, so decisions can depend on the group itself."


def _bounds_not_met(bounds: Sequence[float]) -> str:
    return f"No model was found for a bound of {series([f'{each:.4g}' for each in bounds])}."


def _frontier_tiers(tiers: Sequence[float]) -> str:
    where = Bound(tiers=tuple(tiers)).tier_words
    return f"Each bound holds {where}. Results are at a model's own threshold unless they name a tier."


def _incumbent_threshold(
    selection_rate: float, unconstrained_selection_rate: float, moved: bool, guaranteed: bool, at_tiers: bool
) -> str:
    share = f"{percent(selection_rate)} of the test rows"
    text = f"The incumbent keeps its own decisions, which select {share}"
    if moved:
        text = f"The incumbent's scores are cut to select {share}, ties staying together"
    text += f"; the model without a bound selects {percent(unconstrained_selection_rate)}."
    if moved and guaranteed:
        text += " That is not the incumbent's own threshold, so its guarantee does not apply."
    if at_tiers:
        text += " At each tier its scores are cut to select as many as that model's."
    return f"{text} If it was trained on any of those rows, it looks better than it is."


MESSAGES: dict[str, str | Callable[..., str]] = {
    "degenerate_model": _degenerate_model,
    "pretrained_estimator": PRETRAINED,
    "group_thresholds": READS_GROUP,
    "fitted_without_labels": UNLABELLED,
    "feature_leak": _feature_leak,
    "baseline_not_comparable": (
        "No model without a bound is shown, because the one kept with this model has no cap. Fit again."
    ),
    "held_out_reused": "The test rows are the rows that were given to fit, so they are no new evidence.",
    "held_out_without_gain": (
        "The model was trained on gains, and none were given for the test rows, so their gain is not shown."
    ),
    "held_out_new_groups": "The test results include {groups:names}, which the guarantee does not cover.",
    "held_out_absent_groups": "There are no test rows of {groups:names}.",
    "held_out_missing_strata": (
        "Some stratum has no test rows of {groups:names}, so the rate and the gap there are undefined. Give more "
        "rows, or merge strata."
    ),
    "held_out_outside_groups": (
        "The group of {share:percent} of the test rows is unknown or new. They are left out of any comparison that "
        "needs the missing value."
    ),
    "low_risk_rejections": (
        "Of the people in the test set whom the model rejects, {share:percent} have a lower risk than half of those "
        "whom it selects. The model cannot see the groups, so a tight bound makes it reject low-risk people who "
        "resemble a favoured group. Such rejections may be hard to justify, and a looser bound causes fewer."
    ),
    "control_group": phrases.held_against,
    "within_strata": phrases.WITHIN_STRATA,
    "bounds_not_met": _bounds_not_met,
    "rates_bounded": "Every model but the one without a bound also has {bound}.",
    "selection_capped": "Every model selects at most {share:percent} of the rows, also the one without a bound.",
    "selection_fixed": "Every model selects {share:percent} of the rows, also the one without a bound.",
    "frontier_tiers": _frontier_tiers,
    "incumbent_threshold": _incumbent_threshold,
}
