"""What `drivers` found, as JSON and in words. The fields' names are the keys of the JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fairbound._audit import phrases
from fairbound._choosing.attribution import PAIRS
from fairbound._render import Bullets, Document, Dot, DotChart, Noted, Report, Section, Table, Verdict, prose

_SHOWN = 15  # features with the largest parts; the JSON has them all
_NAMED = 3  # in a sentence
_TELLING = 0.55  # an AUC below this is too near chance to call a feature a stand-in
_EXACT = "The split is exact: it is the mean of parts that add up to each row's score."
_ESTIMATE = (
    f"The split is an estimate: Shapley values sampled from {PAIRS:,} pairs of rows a group, with their standard "
    "errors. It asks the model about mixtures of two people, which may be unlike anyone."
)


@dataclass(frozen=True)
class Driver:
    """One feature's part in a difference. The ``standard_error`` is that of sampling, and NaN if it is exact."""

    feature: str
    contribution: float
    standard_error: float
    share: float
    proxy_auc: float


@dataclass(frozen=True)
class GroupDrivers:
    """A group's mean score, its ``difference`` from the reference group's, and the features that add up to that."""

    group: str
    rows: int
    mean_score: float
    difference: float
    features: list[Driver]


def drivers_report(
    groups: Sequence[GroupDrivers],
    reference: str,
    columns: tuple[str, ...],
    favourable: Any,
    scale: str,
    cautions: list[str],
    *,
    exact: bool,
) -> Report:
    """``groups`` run from the lowest mean score to the highest."""
    others = [each for each in groups if each.features]
    headline, *details = (_sentences(each, reference, scale) for each in others[:_NAMED])
    details += [f"{_EXACT if exact else _ESTIMATE} A higher {scale} points to the label '{favourable}'.", *cautions]
    means = [
        [each.group, prose.count(each.rows), f"{each.mean_score:z.3f}", _signed(each.difference)] for each in groups
    ]
    notes = [
        "A part says how this model uses a feature. It is not what dropping the feature would gain: others may take "
        "its place. Retrain without it, and use compare.",
        "A share is above 100% or below 0% where features pull in opposite directions. Mean scores are not "
        "selection rates, which depend on the cut-off.",
        "The AUC is that of telling the group from the reference by one feature alone, on rows not used to learn how: "
        "0.5 is chance and 1 is certainty. Several features together can tell more.",
    ]
    sections = [
        Section("The groups", [Table(f"Mean {scale}", ["Group", "Rows", "Mean", "Difference"], means)]),
        Section("The features", [_table(each, reference, exact) for each in others]),
        Section("How to read this", [Bullets(notes)]),
    ]
    summary = {
        "kind": "drivers",
        "method": "exact" if exact else "estimate",
        "scale": scale,
        "pos_label": favourable,
        "columns": columns,
        "reference": reference,
        "groups": groups,
        "cautions": cautions,
    }
    verdict = Verdict("neutral", "Drivers" if exact else "Estimated drivers", headline, details)
    return Report(summary, Document("Drivers of disparity", f"by {phrases.crossing(columns)}", verdict, sections))


def _signed(value: float) -> str:
    return f"{value:+z.3f}"


def _sentences(own: GroupDrivers, reference: str, scale: str) -> str:
    side = "below" if own.difference < 0 else "above"
    text = f"The mean {scale} of '{own.group}' is {abs(own.difference):.3f} {side} that of '{reference}'."
    if main := [f"'{each.feature}' ({each.share:.0%})" for each in own.features if each.share > 0][:_NAMED]:
        text += f" The largest parts come from {prose.series(main)}."
    if telling := [each for each in own.features if each.proxy_auc >= _TELLING]:
        best = max(telling, key=lambda each: each.proxy_auc)
        text += f" The group is best given away by '{best.feature}' (AUC {best.proxy_auc:.2f})."
    return text


def _table(own: GroupDrivers, reference: str, exact: bool) -> Table:
    """The largest parts, and the best stand-ins even if the model makes little of them."""
    telling = sorted(own.features, key=lambda each: -each.proxy_auc)[:_NAMED]
    shown = [each for at, each in enumerate(own.features) if at < _SHOWN or each in telling]
    rows: list[list[str | Noted]] = [
        [
            each.feature,
            _signed(each.contribution),
            *[prose.number(each.standard_error)] * (not exact),
            prose.UNDEFINED if math.isnan(each.share) else f"{each.share:z.1%}",
            prose.number(each.proxy_auc),
        ]
        for each in shown
    ]
    if rest := [each.contribution for each in own.features if each not in shown]:
        rows.append([f"({len(rest):,} others)", _signed(sum(rest)), *[""] * (3 - exact)])
    header = ["Feature", "Adds", *["Standard error"] * (not exact), "Share", "Gives the group away (AUC)"]
    chart = DotChart("AUC as a stand-in; 50% is chance", [Dot(each.feature, each.proxy_auc) for each in shown])
    return Table(f"'{own.group}' against '{reference}': {_signed(own.difference)} in all", header, rows, chart)
