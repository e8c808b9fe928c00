"""An audit in plain words."""

import math
from collections.abc import Iterator

from fairbound._audit import phrases
from fairbound._audit.figures import ComparisonFigures
from fairbound._audit.verdict import Summary
from fairbound._rates import RATES, SELECTION_RATE
from fairbound._render import (
    Block,
    Bullets,
    Document,
    Dot,
    DotChart,
    Facts,
    Noted,
    Paragraph,
    Section,
    Table,
    Tone,
    Verdict,
    prose,
)


def describe(summary: Summary) -> Document:
    """The verdict, what would settle it, each column's groups, and the method."""
    settings = summary.settings
    sections = [_shortfalls(summary)] if summary.shortfalls else []
    views: dict[tuple[str, ...], list[Block]] = {}
    for each in summary.figures.comparisons:
        views.setdefault(each.columns, []).extend(_comparison(each, summary))
    sections += [Section(f"Rates by {phrases.crossing(columns)}", blocks) for columns, blocks in views.items()]
    sections += [_method(summary), _record(summary)]
    subtitle = phrases.across(settings.notion, summary.counts.groups.columns)
    return Document("Fairness audit", subtitle, _verdict(summary), sections)


def _verdict(summary: Summary) -> Verdict:
    bound, figures = summary.settings.bound, summary.figures
    sure, found = prose.level(summary.settings.confidence), phrases.bounded_figures(figures, bound)
    tone: Tone
    if summary.verdict is None:
        tone, headline = "neutral", f"No bound was set, so there is no verdict. On these rows {found}."
    elif summary.verdict == "pass":
        tone, headline = "good", f"The decisions meet the bound ({bound}), with {sure} confidence."
    elif summary.verdict == "fail":
        how = "on these weighted rows" if summary.counts.weighted else f"with {sure} confidence"
        tone, headline = "bad", f"The decisions break the bound ({bound}), {how}."
    else:
        tone, headline = "caution", f"These rows cannot show whether the decisions meet the bound ({bound})."

    def with_level(figure: Noted) -> Noted:
        return figure._replace(note=figure.note and f"{sure} interval {figure.note}")

    tiles = [
        ("Gap", with_level(phrases.gap(figures, bound))),
        ("Ratio", with_level(phrases.ratio(figures, bound))),
        ("Rows", Noted(prose.count(summary.counts.rows.total), f"{prose.percent(figures.selection_rate)} selected")),
    ]
    if not math.isnan(figures.accuracy):
        tiles.append(("Accuracy", Noted(prose.percent(figures.accuracy))))
    return Verdict(tone, (summary.verdict or "measured").capitalize(), headline, list(_details(summary)), tiles)


def _details(summary: Summary) -> Iterator[str]:
    figures, bound = summary.figures, summary.settings.bound
    if defined := [each for each in figures.bounded if each.gap > 0]:
        by_ratio = bound.max_gap is None and bound.min_ratio is not None
        worst = max(defined, key=lambda each: -each.ratio if by_ratio else each.gap)
        low, *_, high = sorted(worst.compared, key=lambda group: group.rate)
        yield (
            f"The {RATES[worst.rate].title} runs from {prose.percent(low.rate)} for '{low.group}' "
            f"({prose.count(low.selected)} of {prose.count(low.rows)}) to {prose.percent(high.rate)} "
            f"for '{high.group}' ({prose.count(high.selected)} of {prose.count(high.rows)})."
        )
    if summary.settings.threshold is not None:
        scores = "The scores run from {:g} to {:g}".format(*summary.counts.score_range)
        yield f"{scores}, and {summary.settings.selected} is taken as favourable."
    yield from phrases.undefined_rates(figures)
    if summary.counts.weighted:
        yield "The rows have unequal weights, so there are no exact intervals and the audit cannot pass."
    elif summary.shortfalls:
        more = sum(each.rows_needed - each.rows for each in summary.shortfalls)
        groups = prose.names(list(dict.fromkeys(each.group for each in summary.shortfalls)), most=4)
        about = f"about {prose.count(float(f'{more:.2g}'))} more" if len(figures.bounded) == 1 else "more"
        unknown = ", and each undefined one equals the overall rate" if math.isnan(figures.gap) else ""
        yield (
            f"If the rates stay as they are{unknown}, {about} rows of {groups} would settle it as a "
            f"{summary.shortfalls[0].outcome}."
        )
    elif summary.verdict == "inconclusive" and not summary.barred and not math.isnan(figures.ratio):
        yield "The rates lie so near the bound that no practical number of rows would settle it."
    if bound.min_ratio is not None and math.isnan(figures.ratio) and not math.isnan(figures.gap):
        yield "One rate is zero in every group, so the ratio is undefined and cannot pass."
    yield from summary.cautions


def _shortfalls(summary: Summary) -> Section:
    rows = [
        [
            each.group if each.rate == SELECTION_RATE.name else f"{each.group} ({RATES[each.rate].rows})",
            prose.count(each.rows),
            prose.count(each.rows_needed),
        ]
        for each in summary.shortfalls
    ]
    note = (
        "These sizes suppose that every rate stays as it is. A new sample will vary, so plan for more. "
        "Choose the size first: auditing again and again until it passes voids the confidence."
    )
    table = Table("", ["Group", "Rows now", "Rows needed"], rows)
    return Section("What would settle it", [table, Paragraph(note, aside=True)])


def _comparison(each: ComparisonFigures, summary: Summary) -> list[Block]:
    rate, bound = RATES[each.rate], summary.settings.bound
    rows: list[list[str | Noted]] = [
        [
            Noted(group.group, "too small") if group.too_small else group.group,
            prose.count(group.rows),
            prose.count(group.selected),
            prose.share(group.rate, group.rate_interval),
            Noted(prose.number(group.impact_ratio), prose.span(group.impact_ratio_interval)),
        ]
        for group in each.groups
    ]
    if (unknown := each.unknown).rows:
        rows.append(
            ["(unknown)", prose.count(unknown.rows), prose.count(unknown.selected), prose.percent(unknown.rate), ""]
        )
    header = ["Group", "Weight" if summary.counts.weighted else "Rows", "Selected", "Rate", "Impact ratio"]
    legend = ("Rate", "" if summary.counts.weighted else f"{prose.level(summary.settings.confidence)} interval", "")
    chart = DotChart(
        rate.title.capitalize(),
        [Dot(group.group, group.rate, group.rate_interval) for group in each.groups],
        legend,
    )
    note = f"Gap {prose.inline(phrases.gap(each, bound))}, ratio {prose.inline(phrases.ratio(each, bound))}."
    if each.reference is not None:
        note += f" Impact ratios are against '{each.reference}'."
    if summary.verdict is not None:
        note += " The verdict is about these rates." if each.bounded else " Not part of the verdict."
    caption = f"{rate.title.capitalize()}: {rate.meaning}"
    return [Table(caption, header, rows, chart), Paragraph(note, aside=True)]


def _method(summary: Summary) -> Section:
    items = [
        "The gap is the highest group's rate minus the lowest group's. The ratio is the lowest over the "
        "highest. An impact ratio is one group's rate over the reference group's."
    ]
    if not math.isnan(summary.figures.accuracy):
        items.append("The false negative rate is 100% minus the true positive rate, and has the same gap.")
    if not summary.counts.weighted:
        items += [
            "The intervals are exact: they hold at any sample size. Those of the groups all hold together "
            f"with at least {prose.level(summary.settings.confidence)} confidence. Each gap's and ratio's interval "
            "allows for having picked the worst pair of groups.",
            "An audit passes if the whole interval meets the bound, fails if none of it does, and is "
            "otherwise inconclusive.",
            "The intervals suppose that the rows were drawn independently from the population of interest, "
            "and that neither the model nor its cut-off was chosen on them.",
        ]
    items.append("An audit measures these decisions. It says nothing about the model at another cut-off.")
    return Section("How to read this", [Bullets([*items, phrases.LIMITS])])


def _record(summary: Summary) -> Section:
    pairs = []
    if summary.settings.threshold is not None:
        pairs.append(("Selected", summary.settings.selected))
    if summary.favourable is not None:
        pairs.append(("Favourable label", str(summary.favourable)))
    return Section(
        "Record", [Facts([*pairs, phrases.versions(summary.versions), ("Hash of the counts", summary.data_hash)])]
    )
