"""The diagnostics of an audit."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fairbound._base import MOST_LISTED
from fairbound._rates import MOST_SET_ASIDE, RATES
from fairbound._render import count, names, percent, series
from fairbound._reporting import phrases

_MOST_GROUPS_NAMED = 4  # on the first page; a report's record names them all
_Records = Sequence[Mapping[str, Any]]


def _selected_by_label(rates: Mapping[str, float]) -> str:
    return (
        f"{percent(rates['favorable'])} of rows with the favourable label are selected, and "
        f"{percent(rates['unfavorable'])} of the rest"
    )


def _decisions_oppose_labels(rates: Mapping[str, float], needs_pos_label: bool) -> str:
    text = (
        f"The decisions run against the outcome: {_selected_by_label(rates)}. Check that both use their labels alike."
    )
    if needs_pos_label:
        text += " The audit cannot pass until pos_label (--favorable) confirms the favourable label."
    return text


def _scores_oppose_labels(
    needs_side: bool, selected: Mapping[str, Any] | None = None, rates: Mapping[str, float] | None = None
) -> str:
    evidence = "rows with the favourable label score lower on average"
    if selected and rates:
        rule = phrases.selection_rule(**selected, in_sentence=True)
        evidence = f"with {rule} as favourable, {_selected_by_label(rates)}"
    text = f"The score runs against the outcome: {evidence}."
    if needs_side:
        text += (
            " It cannot pass until the favourable side is named: give favorable_side='low' (--favorable-side low), "
            "or 'high'."
        )
    return text


def _groups_miss_strata(groups: _Records) -> str:
    cases = [f"'{each['group']}' has no {RATES[each['rate']].rows} in {names(each['strata'])}" for each in groups]
    return (
        "A group that misses a stratum has no rate, and if it is compared the audit cannot pass: "
        f"{'; '.join(cases[:MOST_LISTED])}{' and so on' if len(cases) > MOST_LISTED else ''}. "
        "Merge strata, or leave some out (--where)."
    )


def _strata_set_aside(rate: str, strata: Sequence[str], groups: _Records, over_limit: Sequence[str]) -> str:
    held = [f"{count(each['rows'])} of {count(each['total'])} for '{each['group']}'" for each in groups]
    text = (
        f"Strata in which the groups cannot be compared are set aside: {names(strata)}. They hold this many "
        f"{RATES[rate].rows}: {series(held)}."
    )
    if over_limit:
        text += (
            f" That is more than {MOST_SET_ASIDE:.0%} of {names(over_limit)}, so no bound can be shown to hold for "
            "them. Merge strata, or leave those rows out (--where)."
        )
    return text


def _pooling_reverses(rate: str, outcome: str | None, pairs: Sequence[Sequence[str]], may_be_chance: bool) -> str:
    (ahead, behind), *others = pairs
    chance = " Chance could explain both leads." if may_be_chance else ""
    more = f" So it is for {len(others)} more of the pairs." if others else ""
    return (
        f"Pooling reverses the finding: within strata '{ahead}' has a higher {phrases.rate_name(rate, outcome)} than "
        f"'{behind}', but pooled it has a lower one.{chance}{more}"
    )


def _tiny_worst_group(rate: str, rows: Mapping[str, float], limit: int) -> str:
    who = series([f"'{group}' ({count(size)})" for group, size in rows.items()])
    return (
        f"The worst pair rests on a tiny group, with fewer than {limit} {RATES[rate].rows}: {who}. "
        "To keep small groups out of the gap, give min_group_size (--min-group-size)."
    )


def _rows_left_out(left_out: _Records, total: int, estimated: bool) -> str:
    reasons = Counter[str]()
    for each in left_out:
        reasons[each["reason"]] += each["rows"]
    why = series([f"{count(reasons[reason])} {reason}" for reason in sorted(reasons)])
    text = f"{count(reasons.total())} of {count(total)} rows are left out ({why})."
    if estimated or len({each["group"] for each in left_out}) > _MOST_GROUPS_NAMED:
        return text
    return f"{text} They are {phrases.rows_by_group(left_out)}."


MESSAGES: dict[str, str | Callable[..., str]] = {
    "same_prediction": (
        "Everyone who is compared gets the same prediction. That meets any bound on the gap, so the audit cannot pass."
    ),
    "decisions_oppose_labels": _decisions_oppose_labels,
    "scores_oppose_labels": _scores_oppose_labels,
    "undefined_ratio": "One rate is zero in every group, so the ratio is undefined and cannot pass.",
    "groups_miss_strata": _groups_miss_strata,
    "strata_set_aside": _strata_set_aside,
    "pooling_reverses": _pooling_reverses,
    "tiny_worst_group": _tiny_worst_group,
    "too_many_scores": "A group has over {limit:count} different scores. Round them to get AUC and calibration.",
    "whole_weights": "The weights are whole numbers. If each row stands for that many people, give counts (--counts).",
    "rows_left_out": _rows_left_out,
    "highest_group_is_small": (
        "The highest rate is that of '{highest}', which has only {rows:count} people. Against '{other}', the ratio of "
        "'{group}' is {ratio:.3f}, and that difference is significant (p {p:p_value}). To leave out so small a "
        "group, give min_group_size (--min-group-size)."
    ),
    "parts_not_compared": "There are too few groups to compare in {parts:names}.",
    "parts_leave_out_more": (
        "Other small groups or people were left out of {parts:names}. The section on each says who they are."
    ),
    "unknown_groups_decide": (
        "The people whose '{column}' is unknown are decided so differently that the audit would fail if they belonged "
        "to '{group}'. Fill in their group. To judge only the people of known group, leave the others out "
        "(--drop-missing)."
    ),
    "labels_not_used": (
        "{rows:count} rows have no true label. Demographic parity needs none, and leaving them out would change the "
        "verdict, so every row is counted and the labels are not used."
    ),
    "missing_labels_decide": (
        "The {rows:count} rows without a true label are spread so unevenly over the groups and decisions that leaving "
        "them out decides the verdict. Supply their labels, or audit demographic parity, which needs none."
    ),
}
