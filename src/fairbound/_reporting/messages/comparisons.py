"""The diagnostics of `compare` and `drivers`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fairbound._render import count, names, percent, series
from fairbound._reporting import phrases


def _selection_rates_differ(
    model: str, selection_rate: float, incumbent: str, incumbent_selection_rate: float, without_scores: Sequence[str]
) -> str:
    why = (
        f"decisions, as of {names(without_scores)}, cannot be moved" if without_scores else "tied scores stay together"
    )
    return (
        f"'{model}' selects {percent(selection_rate)} and '{incumbent}' {percent(incumbent_selection_rate)}, since "
        f"{why}. A ratio tends to rise with the share selected, so there is no finding. Give scores, or a selection "
        "rate that both can reach."
    )


def _threshold_moved(model: str, own_selected: int, selected: int, guaranteed: bool) -> str:
    text = (
        f"To match the other models, '{model}' was made to select {count(selected)} of these rows. At its own "
        f"threshold it selects {count(own_selected)}."
    )
    return f"{text} Its guarantee does not apply at the new threshold." if guaranteed else text


def _criterion_differs(model: str, trained_with: Mapping[str, Any]) -> str:
    parts = []
    if "constraint" in trained_with:
        parts.append(f"on {phrases.constraint(trained_with['constraint'])} (constraint)")
    if "control_group" in trained_with:
        control = trained_with["control_group"]
        parts.append(
            f"against {names(control)} alone (control_group)" if control else "between all groups (no control_group)"
        )
    if "stratified" in trained_with:
        parts.append("within strata (strata)" if trained_with["stratified"] else "on pooled rates (no strata)")
    return f"The bound of '{model}' is {series(parts)}. This comparison is not, so it does not test that bound."


def _estimated_groups(assume: str | None) -> str:
    parts = ["The groups are estimated from probabilities, so nothing here is exact."]
    if not assume:
        parts.append("A finding must hold for every assignment of people to groups that agrees with the probabilities.")
        parts.append(phrases.ASSUME)
    return " ".join([*parts, *phrases.ASSUMPTIONS.values()])


def _rate_outside_bound(
    model: str, groups: Sequence[str], at_least: float | None = None, at_most: float | None = None
) -> str:
    where = f"above the ceiling of {at_most:g}" if at_least is None else f"below the floor of {at_least:g}"
    return f"Under '{model}', {names(groups)} would be {where}."


MESSAGES: dict[str, str | Callable[..., str]] = {
    "trained_on_these_rows": (
        "'{model}' was trained on these very rows, which makes it look better than it is, so there is no finding. "
        "Compare the models on rows that none of them has seen."
    ),
    "selection_rates_differ": _selection_rates_differ,
    "threshold_moved": _threshold_moved,
    "rate_outside_bound": _rate_outside_bound,
    "criterion_differs": _criterion_differs,
    "tiers_not_compared": (
        "'{model}' also has its bound where {tiers:levels} are selected. To compare there, give each as the selection "
        "rate."
    ),
    "gain_not_compared": (
        "'{model}' was trained on gains, which are not compared here. A frontier with an incumbent has them."
    ),
    "no_paired_intervals": "The weights are unequal, so there are no intervals, and nothing is shown beyond chance.",
    "known_rows": lambda share: phrases.known_rows(share, "decisions"),
    "estimated_groups": _estimated_groups,
    "control_group_not_used": (
        "The model's bound is against {groups:names}. To compare the scores with that group's, give control_group."
    ),
    "strata_pooled": (
        "The model's bound is within strata, and these means pool them. For one stratum, give its rows alone."
    ),
    "unknown_groups_left_out": "The group is unknown for {rows:count} of the {total:count} rows, which are left out.",
    "small_groups_left_out": "Too small to compare: {groups:all_names}.",
    "few_rows": "The results for {groups:names} rest on fewer than {limit} rows.",
}
