"""The diagnostics of `regress` and `match`."""

import math
from collections.abc import Callable, Mapping, Sequence

from fairbound._render import amount, count, names, series


def _collinear(control: str, others: Sequence[str], wholly: bool) -> str:
    return (
        f"'{control}' {'follows' if wholly else 'partly follows'} from {names(others)}, so the controls are collinear. "
        "That does not affect the adjusted differences. What these controls explain in common is credited to the one "
        "that is listed first."
    )


def _blank_controls(rows: Mapping[str, int]) -> str:
    where = series([f"'{name}' ({count(size)})" for name, size in rows.items()])
    return f"Some people have a blank in {where}. They are kept, and a blank is treated as a value of its own."


def _may_be_codes(controls: Sequence[str], group: str, scale: str, adjusted: float) -> str:
    size = f"{math.expm1(adjusted):+.1%}" if scale == "log_difference" else f"{amount(adjusted)}"
    return (
        f"The whole numbers in {names(controls)} were taken as quantities. If they are categories, the adjusted "
        f"{'odds ratio' if scale == 'odds_ratio' else 'difference'} for '{group}' is {size} instead. For codes, or "
        "for an effect that is no straight line, give the column as categories (--categorical)."
    )


MESSAGES: dict[str, str | Callable[..., str]] = {
    "group_has_one_decision": (
        "Everyone in {groups:names} got the same decision (separation), so there is no odds ratio. Merge small groups, "
        "or audit the rates, which needs no regression."
    ),
    "control_determines_group": (
        "There is no adjusted difference for {groups:names}, because {controls:names} stands in for the group: no one "
        "with the same controls is in the reference group. Leave that control out, or make it coarser."
    ),
    "separation_leaves_no_estimate": (
        "There is no adjusted difference for {groups:names}, because {controls:names} and the group together determine "
        "the decisions (separation). Leave out any control that records the decision itself, or make the controls "
        "coarser."
    ),
    "too_few_for_interval": (
        "The difference for {groups:names} rests on about one person, so it has no interval. Merge small groups, or "
        "leave them out with min_group_size (--min-group-size)."
    ),
    "control_stands_in_for_group": (
        "'{control}' largely stands in for the group: it explains {share:percent} of who is in '{group}' and who is in "
        "'{reference}'. Controlling for it hides any unequal treatment that works through it."
    ),
    "constant_control": "'{control}' is the same for everyone who is compared, so it explains nothing.",
    "collinear_controls": _collinear,
    "nearly_collinear_control": (
        "'{control}' almost follows from the controls before it, so they are nearly collinear. The adjusted "
        "differences are sound, but it is uncertain which of these controls explains what."
    ),
    "separation": (
        "For {rows:count} people, {controls:names} alone determines the decision (separation). They say nothing about "
        "the adjusted odds ratios by {columns:intersection}."
    ),
    "exact_fit": (
        "The controls and the group determine the amount exactly. Check that no control was computed from the amount."
    ),
    "numbers_may_be_codes": _may_be_codes,
    "blank_controls": _blank_controls,
    "no_counterpart": (
        "For {rows:count} of the rejected applicants, no approved applicant of '{reference}' has the same "
        "{columns:names}. They are listed without a partner."
    ),
}
