"""A comparison in words and tables."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any

from fairbound._audit import Source, Summary, if_assumed, phrases
from fairbound._choosing.paired import Change
from fairbound._choosing.standings import Standing
from fairbound._rates import RATES
from fairbound._render import (
    Block,
    Bullets,
    Document,
    Dot,
    DotChart,
    Facts,
    Noted,
    Section,
    Table,
    Verdict,
    prose,
)

_SHARE = partial(prose.percent, places=2)
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "ratio": ("Ratio", prose.number),
    "gap": ("Gap", prose.number),
    "selection_rate": ("Selected", _SHARE),
    "bad_rate": ("Bad among the selected", _SHARE),
    "auc": ("AUC", prose.number),
    "accuracy": ("Accuracy", _SHARE),
}


def describe(
    models: Mapping[str, Standing],
    audit: Summary,
    favourable: Any,
    cautions: list[str],
    source: Source,
    trained_here: list[str],
) -> Document:
    """``audit`` is the incumbent's. The models in ``trained_here`` were trained on these rows."""
    (incumbent, first), *challengers = models.items()
    counts, criterion = audit.counts, audit.settings.criterion
    fairer = [name for name, own in challengers if own.finding == "fairer"]
    rate = f"It selects {prose.percent(first.selection_rate)} of the rows, and the favourable label is '{favourable}'."
    details = [*(_finding(name, own, first) for name, own in challengers), *cautions]
    details.append("The findings hold only if no model was trained or chosen on these rows.")
    verdict = Verdict(
        "neutral", "None fairer", f"No challenger is shown to be fairer than '{incumbent}'. {rate}", details
    )
    if trained_here:
        headline = f"These are the training rows of {prose.names(trained_here)}, so the comparison would not be fair."
        verdict = Verdict("caution", "Inconclusive", headline, details)
    if fairer:
        who = f"{prose.names(fairer)} {'is' if len(fairer) == 1 else 'are'} fairer"
        assuming = if_assumed(audit.settings.assume)
        rate = rate.replace("It selects", "Both select" if len(fairer) == 1 else "Each selects", 1)
        verdict = Verdict("good", "Fairer", f"{who} than '{incumbent}' beyond chance{assuming}. {rate}", details)
    sections = [Section("The models", [_overview(models, estimated=bool(counts.moments))])]
    for name, own in challengers:
        blocks = [_changes(own, first), *_groups(own, first), *_swaps(own, bool(counts.moments))]
        sections.append(Section(f"'{name}' against '{incumbent}'", blocks))
    facts = {
        "Date (UTC)": source.date,
        "File": source.file,
        "SHA-256 of the file": source.sha256,
        "Command": source.file and source.command,
        "Rows read": prose.count(source.rows_read),
        "Rows compared": f"{prose.count(counts.n_rows)}, {prose.count(round(counts.unknown.total))} of unknown group",
    }
    record = Facts([*((term, value) for term, value in facts.items() if value), phrases.versions(audit.versions)])
    sections += [Section("Method", [_method(audit)]), Section("Record", [record])]
    subtitle = phrases.across(criterion, ["estimated groups"] if counts.moments else counts.groups.columns)
    subtitle += f", within strata of {counts.strata}" * bool(counts.strata)
    subtitle += f", against {prose.names([str(value) for _, value in criterion.control])}" * bool(criterion.control)
    return Document("Comparison of models", subtitle, verdict, sections)


def _change(change: Change | None, *, points: bool = False) -> Noted:
    if change is None or math.isnan(change.value):
        return Noted("")

    def write(value: float) -> str:
        """A limit just off 0 gets the digits that show its side."""
        value, places = (100 * value, 2) if points else (value, 3)
        return f"{value:+z.{next((own for own in range(places, 7) if round(value, own)), places)}f}"

    return Noted(write(change.value), prose.span(change.interval, write))


def _finding(name: str, own: Standing, first: Standing) -> str:
    def moves(figure: str) -> str:
        write = _FIGURES[figure][1]
        value, interval = _change(own.changes[figure], points=write is _SHARE)
        noted = f" ({value}{' points' * (write is _SHARE)}{f', interval {interval}' * bool(interval)})" * bool(value)
        return f"from {write(getattr(first, figure))} to {write(getattr(own, figure))}{noted}"

    found = {"fairer": "is fairer beyond chance", "less_fair": "is less fair beyond chance"}
    text = f"'{name}' {found.get(own.finding or '', 'is not shown to be fairer or less fair')}: "
    text += f"the ratio goes {moves('ratio')}. The bad rate among the selected goes {moves('bad_rate')}"
    text += "." if math.isnan(own.changes["auc"].value) else f", and the AUC {moves('auc')}."
    behind = [each.group for each in own.groups if each.ratio < 1 and each.ratio_change and each.ratio_change.sign < 0]
    if behind and own.finding != "less_fair":
        text += f" The ratio of {prose.names(list(dict.fromkeys(behind)))} falls beyond chance."
    return text + " The gap widens beyond chance." * (own.finding != "less_fair" and own.changes["gap"].sign > 0)


def _overview(models: Mapping[str, Standing], *, estimated: bool) -> Table:
    columns = (
        _FIGURES | {"weighted_counts_ratio": ("Ratio by weighted counts", prose.number)} if estimated else _FIGURES
    )
    rows = [[name, *(write(getattr(own, key)) for key, (_, write) in columns.items())] for name, own in models.items()]
    dots = [Dot(name, own.ratio, own.ratio_interval) for name, own in models.items()]
    chart = DotChart("Ratio", dots, ("Ratio", "Its own interval, not paired", ""))
    return Table("Each model on the same rows", ["Model", *(title for title, _ in columns.values())], rows, chart)


def _changes(own: Standing, first: Standing) -> Table:
    rows: list[list[str | Noted]] = [
        [
            title + " (change in points)" * (write is _SHARE),
            write(getattr(first, key)),
            write(getattr(own, key)),
            _change(own.changes[key], points=write is _SHARE),
        ]
        for key, (title, write) in _FIGURES.items()
    ]
    return Table("Changes, with paired intervals", ["Figure", "Incumbent", "Challenger", "Change"], rows)


def _groups(own: Standing, first: Standing) -> Iterator[Block]:
    every = zip(first.groups, own.groups, strict=True)
    for (measure, columns), run in groupby(every, key=lambda pair: (pair[0].measure, pair[0].columns)):
        pairs, caption = list(run), phrases.title(measure, columns)
        rates: list[list[str | Noted]] = []
        ratios: list[list[str | Noted]] = []
        for before, after in pairs:
            label, change = after.group + " (too small)" * after.too_small, _change(after.rate_change, points=True)
            rates.append([label, prose.count(after.rows), *map(prose.percent, (before.rate, after.rate)), change])
            ratios.append([label, *map(prose.number, (before.ratio, after.ratio)), _change(after.ratio_change)])
        dots = [Dot(after.group, after.rate, None, before.rate) for before, after in pairs]
        chart = DotChart(RATES[measure].title.capitalize(), dots, ("Challenger", "", "Incumbent"))
        yield Table(caption, ["Group", "Rows", "Incumbent", "Challenger", "Change in points"], rates, chart)
        yield Table(f"{caption}, as each group's ratio", ["Group", "Incumbent", "Challenger", "Change"], ratios)


def _swaps(own: Standing, estimated: bool) -> Iterator[Block]:
    for columns, run in groupby(own.swaps, key=lambda each: each.columns):
        sizes = [(each.group, each.in_good, each.in_bad, each.out_good, each.out_bad) for each in run]
        rows = [["(unknown)" if group is None else group, *map(prose.count, rest)] for group, *rest in sizes]
        caption = (
            f"{prose.count(own.swapped_in)} rows swapped in and {prose.count(own.swapped_out)} out, by "
            f"{phrases.crossing(columns)} and outcome{', as weighted counts' * estimated}"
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
            f"The {prose.level(audit.settings.confidence)} intervals of the changes are paired and approximate. Each "
            "figure's hold for all the challengers together, and the groups' also for all the groups together.",
            "They assume independent rows. If labels are known only for those once selected, the figures are about "
            "them and not about all applicants.",
            phrases.LIMITS,
        ]
    )
