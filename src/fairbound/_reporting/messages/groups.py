"""The diagnostics that several kinds of report share: who is compared, and whether their rates can be trusted."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fairbound._rates import LEAST_WORTH, RATES, reads_attribute
from fairbound._render import INPUT_NOTE, count, names, number, percent
from fairbound._reporting import phrases


def _too_small(groups: Sequence[Mapping[str, Any]], min_group_size: float) -> str:
    size = min_group_size
    least = f"under {100 * size:g}% of the rows" if size < 1 else f"fewer than {size:,.0f} rows"
    who = phrases.groups_by_column(groups)
    return f"Too small to compare, with {least}: {who}. They are not compared, and no bound covers them."


def _rows_without_group(share: float, rows: float | None, total: float | None, selection_rate: float | None) -> str:
    part = f"{percent(share)} of the" if rows is None or total is None else f"{count(rows)} of the {count(total)}"
    selected = "" if selection_rate is None else f" Of these, {percent(selection_rate)} are counted as selected."
    return (
        f"The group is unknown for {part} rows.{selected} All these rows are left out of any comparison that needs "
        "the missing value."
    )


def _read_as_unknown(words: Mapping[str, Sequence[str]]) -> str:
    pairs = [(column, word) for column, own in words.items() for word in own]
    what = " and ".join(f"{word!r} in {column!r}" for column, word in pairs)
    flags = " ".join(f"--not-missing {shlex.quote(f'{column}={word}')}" for column, word in pairs)
    return f"{what} was read as an unknown group ({flags} overrides)."


def _intersection_not_bounded(
    columns: Sequence[str],
    gap: float | None,
    ratio: float | None,
    max_gap: float | None,
    min_ratio: float | None,
    has_small_groups: bool,
) -> str:
    text = f"The intersection, {phrases.intersection(columns)}, is not bounded"
    if gap is None:
        return f"{text}, and has too many groups to show."
    small = " That leaves out its small groups, which may differ by more." * has_small_groups
    and_ratio = "" if ratio is None else f" and its ratio {number(ratio, at_least=min_ratio)}"
    return f"{text}: its gap is {number(gap, at_most=max_gap)}{and_ratio}.{small}"


def _undefined_rate(rate: str, outcome: str | None, groups: Sequence[str]) -> str:
    return (
        f"The {phrases.rate_name(rate, outcome)} is undefined for {names(groups)}: there are no {RATES[rate].rows}. "
        "An undefined rate never meets a bound."
    )


def _same_decision(who: str, favorable: bool, **scale: Any) -> str:
    people = {"all": "Everyone", "known": "Everyone of known group", "compared": "Everyone who is compared"}[who]
    return (
        f"{people} gets the same decision, the {phrases.decision(favorable)} one. That meets any bound on the gap, so "
        f"the audit cannot pass. {_what_to_check(**scale)}"
    )


def _nearly_same_decision(share: float, favorable: bool, **scale: Any) -> str:
    return (
        f"{percent(share)} of those compared get the {phrases.decision(favorable)} decision. {_what_to_check(**scale)}"
    )


def _what_to_check(threshold: float | None = None, score_range: Sequence[float] = (), left_out_rows: int = 0) -> str:
    if threshold is not None:
        low, high = score_range
        return f"Check that the threshold, {threshold:g}, suits scores that run from {low:g} to {high:g}."
    if left_out_rows:
        return "If the rows left out got the other decision, name their code with --unfavorable ('' for a blank cell)."
    return "Check that this is what was meant."


MESSAGES: dict[str, str | Callable[..., str]] = {
    INPUT_NOTE: "{text}",
    "groups_without_rows": "Not covered, for lack of rows: {groups:all_names}.",
    "groups_too_small": _too_small,
    "rows_without_group": _rows_without_group,
    "read_as_unknown": _read_as_unknown,
    "intersection_not_bounded": _intersection_not_bounded,
    "undefined_rate": _undefined_rate,
    "same_decision": _same_decision,
    "nearly_same_decision": _nearly_same_decision,
    "unequal_weights": (
        "The rows have unequal weights, so the intervals use effective sample sizes and are approximate."
    ),
    "reads_sensitive_feature": lambda columns: reads_attribute(tuple(columns)),
    "groups_taken_as_true": (
        "The model's bound is on estimated groups, and the groups given are taken as the true ones. If each is only a "
        "row's likeliest group, the gap is understated."
    ),
    "collinear_probabilities": (
        "The probabilities of {groups:series} are constant, or follow from those of other groups, so there is no "
        "estimate. Merge those groups, or use a proxy that tells them apart."
    ),
    "weak_probabilities": (
        f"The probabilities say too little about {{groups:series}}: less than {LEAST_WORTH} rows of known group would. "
        "Add rows, merge groups, or use a better proxy."
    ),
    "few_known_rows": (
        f"Fewer than {LEAST_WORTH} people are known to be in {{groups:series}}, which is too few to check the "
        "probabilities. Add people of known group, or merge groups."
    ),
    "known_rows_unlike_others": (
        "Some kinds of people hardly ever have a known group, as when it is recorded only for those who were accepted. "
        "The intervals of {groups:series} are wide for that reason. Find the group of a random sample of everyone."
    ),
    "known_rows_disagree": (
        "The known groups imply other group sizes than the probabilities do. Either the probabilities are not "
        "calibrated, or some groups are more likely to be known. The intervals of {groups:series} allow for both. If "
        "the known rows are a random sample, calibrate the probabilities on them to narrow the intervals."
    ),
    "impossible_estimate": (
        "The regression puts the rate of {groups:series} outside 0% to 100% by more than chance would, so its "
        "assumptions do not hold here. The rate is shown at the nearer end, and cannot pass."
    ),
}
