"""A comparison in words and tables."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from fairbound._audit import Summary
from fairbound._audit.metrics import disparity
from fairbound._choosing.paired import Change
from fairbound._choosing.results import ModelResult
from fairbound._rates import RATES, Bound
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Dot,
    DotChart,
    Element,
    Number,
    Scope,
    Section,
    Table,
    Verdict,
    count,
    fixed,
    level,
    names,
    number,
    percent,
)
from fairbound._reporting import (
    RateColumn,
    Source,
    phrases,
    rates_table,
    record_section,
)

_SHARE = partial(percent, places=2)
_METRICS: dict[str, tuple[str, Callable[[float], Number]]] = {
    "ratio": ("Ratio", number),
    "gap": ("Gap", number),
    "selection_rate": ("Selected", _SHARE),
    "bad_rate": ("Bad among the selected", _SHARE),
    "auc": ("AUC", number),
    "accuracy": ("Accuracy", _SHARE),
}


def describe(
    models: Mapping[str, ModelResult],
    audit: Summary,
    favourable: Any,
    source: Source,
    trained_here: list[str],
) -> Document:
    """``audit`` is the incumbent's. The models in ``trained_here`` were trained on these rows."""
    (incumbent, first), *challengers = models.items()
    counts, criterion = audit.counts, audit.settings.criterion
    fairer = [name for name, own in challengers if own.finding == "fairer"]
    details = [_changes_in_words(name, own, first) for name, own in challengers]
    verdict = Verdict("neutral", "None fairer", f"No challenger is shown to be fairer than '{incumbent}'.")
    if trained_here:
        headline = f"These are the training rows of {names(trained_here)}, so the comparison would not be fair."
        verdict = Verdict("caution", "Inconclusive", headline)
    if fairer:
        who = f"{names(fairer)} {'is' if len(fairer) == 1 else 'are'} fairer"
        verdict = Verdict(
            "good", "Fairer", f"{who} than '{incumbent}' beyond chance{phrases.if_assumed(counts.basis)}."
        )
    main = _overview(models, estimated=bool(audit.weighted_counts))
    sections = [Section("The models", [main])]
    for name, own in challengers:
        elements = [_changes(own, first), *_groups(own, first), *_swaps(own, bool(counts.moments))]
        sections.append(Section(f"'{name}' against '{incumbent}'", elements))
    compared = f"{count(counts.n_rows)}, {count(round(counts.unknown.total))} of unknown group"
    sections += [Section("Method", [_method(audit)]), record_section(source, {"Rows compared": compared}, {})]
    subtitle = phrases.across(criterion, counts.groups.columns, estimated=bool(counts.moments))
    subtitle += f", within strata of {counts.strata}" * bool(counts.strata)
    subtitle += f", against {names(phrases.control_names(criterion.control))}" * bool(criterion.control)
    rows = source.about(f"{count(counts.n_rows)} rows")
    method = (
        f"Each model decides about the same people. '{incumbent}' selects {percent(first.selection_rate)} of them, and "
        "a challenger is fairer if it selects as many and its ratio is higher beyond chance. That holds only if no "
        "model was trained or chosen on these rows."
    )
    scope = Scope(f"{rows} The favourable label is '{favourable}'.", method)
    verdict = replace(verdict, details=details)
    return Document("Comparison of models", subtitle, _finding(models, audit), verdict, main, scope, sections)


def _finding(models: Mapping[str, ModelResult], audit: Summary) -> str:
    """Who is worst off under the incumbent, and the ratio of the best challenger."""
    (incumbent, _), *challengers = models.items()
    opening = f"under '{incumbent}'{', within strata' * bool(audit.stratified)}, "
    found = disparity.finding(audit.metrics, Bound(min_ratio=0), opening, estimated=bool(audit.counts.moments))
    best, own = max(challengers, key=lambda each: (each[1].finding == "fairer", np.nan_to_num(each[1].ratio)))
    return f"{found.removesuffix('.')}; under '{best}' the lowest ratio is {number(own.ratio)}."


def _change(change: Change | None, *, in_points: bool = False) -> Number:
    """A change with its interval. It is blank if there is none."""
    if change is None or math.isnan(change.value):
        return number(math.nan).or_text()

    def write(value: float) -> Number:
        """A limit just off 0 gets the digits that show its side."""
        value, places = (100 * value, 2) if in_points else (value, 3)
        return fixed(value, next((own for own in range(places, 7) if round(value, own)), places), signed=True)

    return write(change.value).with_interval(change.interval, write)


def _changes_in_words(name: str, own: ModelResult, first: ModelResult) -> str:
    def moves(metric: str) -> str:
        write = _METRICS[metric][1]
        change = _change(own.changes[metric], in_points=write is _SHARE)
        value, interval = str(change), change.interval_text
        noted = f" ({value}{' points' * (write is _SHARE)}{f', interval {interval}' * bool(interval)})" * bool(value)
        return f"from {write(getattr(first, metric))} to {write(getattr(own, metric))}{noted}"

    found = {"fairer": "is fairer beyond chance", "less_fair": "is less fair beyond chance"}
    text = f"'{name}' {found.get(own.finding or '', 'is not shown to be fairer or less fair')}: "
    text += f"the ratio goes {moves('ratio')}. The bad rate among the selected goes {moves('bad_rate')}"
    text += "." if math.isnan(own.changes["auc"].value) else f", and the AUC {moves('auc')}."
    behind = [each.group for each in own.groups if each.ratio < 1 and each.ratio_change and each.ratio_change.sign < 0]
    if behind and own.finding != "less_fair":
        text += f" The ratio of {names(list(dict.fromkeys(behind)))} falls beyond chance."
    return text + " The gap widens beyond chance." * (own.finding != "less_fair" and own.changes["gap"].sign > 0)


def _overview(models: Mapping[str, ModelResult], *, estimated: bool) -> Table:
    columns = _METRICS | {"weighted_counts_ratio": ("Ratio by weighted counts", number)} if estimated else _METRICS
    rows: list[list[Cell]] = [
        [name, *(write(getattr(own, key)) for key, (_, write) in columns.items())] for name, own in models.items()
    ]
    dots = [Dot(name, own.ratio, own.ratio_interval) for name, own in models.items()]
    chart = DotChart("Ratio", dots, ("Ratio", "Its own interval, not paired", ""))
    return Table("Each model on the same rows", ["Model", *(title for title, _ in columns.values())], rows, chart)


def _changes(own: ModelResult, first: ModelResult) -> Table:
    rows: list[list[Cell]] = [
        [
            title + " (change in points)" * (write is _SHARE),
            write(getattr(first, key)),
            write(getattr(own, key)),
            _change(own.changes[key], in_points=write is _SHARE),
        ]
        for key, (title, write) in _METRICS.items()
    ]
    return Table("Changes, with paired intervals", ["Metric", "Incumbent", "Challenger", "Change"], rows)


def _groups(own: ModelResult, first: ModelResult) -> Iterator[Element]:
    every = zip(first.groups, own.groups, strict=True)
    for (measure, columns), run in groupby(every, key=lambda pair: (pair[0].measure, pair[0].columns)):
        (before, after), caption = zip(*run, strict=True), phrases.rate_by(measure, columns)
        labels = [phrases.group_label(each.group, each.too_small) for each in after]
        yield rates_table(
            caption,
            RATES[measure].title.capitalize(),
            labels,
            {"Rows": [count(each.rows) for each in after]},
            RateColumn("Challenger", [each.rate for each in after]),
            baseline=RateColumn("Incumbent", [each.rate for each in before]),
            further={"Change in points": [_change(each.rate_change, in_points=True) for each in after]},
        )
        ratios = [
            (label, number(was.ratio), number(now.ratio), _change(now.ratio_change))
            for label, was, now in zip(labels, before, after, strict=True)
        ]
        yield Table(f"{caption}, as each group's ratio", ["Group", "Incumbent", "Challenger", "Change"], ratios)


def _swaps(own: ModelResult, estimated: bool) -> Iterator[Element]:
    for columns, run in groupby(own.swaps, key=lambda each: each.columns):
        sizes = [(each.group, each.in_good, each.in_bad, each.out_good, each.out_bad) for each in run]
        rows: list[list[Cell]] = [
            ["(unknown)" if group is None else group, *map(count, rest)] for group, *rest in sizes
        ]
        caption = (
            f"{count(own.swapped_in)} rows swapped in and {count(own.swapped_out)} out, by "
            f"{phrases.intersection(columns)} and outcome{', as weighted counts' * estimated}"
        )
        yield Table(caption, ["Group", "In, good", "In, bad", "Out, good", "Out, bad"], rows)


def _method(audit: Summary) -> Bullets:
    standard = "the control group's" if audit.settings.criterion.control else "the highest"
    return Bullets(
        [
            f"A group's ratio is its rate over {standard}, and a model's ratio is the lowest of these. A challenger "
            "is fairer if it selects the same share of the rows and the whole interval of the change is above 0.",
            "Good rows have the favourable label, and bad rows the other. Rows swapped in are selected by the "
            "challenger alone, and rows swapped out by the incumbent alone.",
            f"The {level(audit.settings.confidence)} intervals of the changes are paired and approximate. They allow "
            "for the number of challengers, and those of single groups also allow for the number of groups.",
            f"They assume {phrases.independent(audit.counts.n_people)}. If labels are known only for those once "
            "selected, the results are about them and not about all applicants.",
            phrases.LIMITS,
        ]
    )
