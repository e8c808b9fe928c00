"""The wording of every diagnostic, by its code.

A message is a template of the diagnostic's values, or a function of them if the sentence has optional parts. A field of
a template may name one of `_WRITERS`, as in ``{groups:names}``. To add a diagnostic, write its message in one of the
modules here, and list its code in docs/tables/diagnostics.csv.
"""

from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any

from fairbound._data import MAX_GROUPS
from fairbound._render import count, level, names, p_value, percent, series
from fairbound._reporting import phrases
from fairbound._reporting.diagnostics import Diagnostic
from fairbound._reporting.messages import audits, comparisons, groups, models, monitoring, reviews

CATALOGUE = groups.MESSAGES | audits.MESSAGES | models.MESSAGES | comparisons.MESSAGES | monitoring.MESSAGES
CATALOGUE |= reviews.MESSAGES

LEFT_OUT: tuple[str, ...] = (
    *("rows_left_out", "rows_without_group", "read_as_unknown", "groups_too_small", "groups_without_rows"),
    *("strata_set_aside", "unknown_groups_left_out", "small_groups_left_out", "held_out_outside_groups"),
    *("parts_not_compared", "parts_leave_out_more"),
    *("rows_without_period", "rows_without_stratum", "groups_small_in_training", "groups_not_in_training"),
)
"""The codes that say who is in no comparison. A report's summary lists these together."""

_DATA_SETS = {
    "training": "On the rows used to tune the bound",
    "held_out": "On the test rows",
    "unconstrained_training": "On the rows used to tune the bound, for the model without it",
    "unconstrained_held_out": "On the test rows, without a bound",
    "tightest_bound": "Under the tightest bound",
}
_WRITERS: dict[str, Callable[[Any], object]] = {
    "count": count,
    "percent": percent,
    "p_value": p_value,
    "levels": lambda shares: series([level(share) for share in shares]),
    "series": series,
    "names": names,
    "all_names": lambda items: names(items, most=MAX_GROUPS),
    "intersection": phrases.intersection,
    "by_column": phrases.groups_by_column,
    "periods": phrases.periods,
    "constraint": phrases.constraint,
}


class _Template(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return str(_WRITERS[format_spec](value)) if format_spec in _WRITERS else format(value, format_spec)


def sentences(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """Each diagnostic in words."""
    return [_sentence(each) for each in diagnostics]


def _sentence(diagnostic: Diagnostic) -> str:
    message, values = CATALOGUE[diagnostic.code], dict(diagnostic.values)
    data, tier, about = (values.pop(name, None) for name in ("data", "tier", "models"))
    text = _Template().vformat(message, (), values) if isinstance(message, str) else message(**values)
    if data:
        at_tier = f", at the tier of {level(tier)}" if tier else ""
        text = f"{_DATA_SETS[data]}{at_tier}: {text}"
    return f"For {names(about)}: {text}" if about else text
