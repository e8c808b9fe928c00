"""An audit's tables of rates: each comparison, adverse impact, and the strata."""

import math
from collections.abc import Iterator

from fairbound._audit import phrases
from fairbound._audit.cutoffs import Curves
from fairbound._audit.figures import ComparisonFigures, GroupFigures, Share
from fairbound._audit.impact import FOUR_FIFTHS, fisher_p
from fairbound._audit.proxies import by_estimator
from fairbound._audit.summary import Summary
from fairbound._audit.within import Within
from fairbound._rates import RATES, SELECTION_RATE
from fairbound._render import Block, Dot, DotChart, LineChart, Noted, Paragraph, Section, Series, Table, prose

Row = list[str | Noted]


def rate_sections(summary: Summary) -> Iterator[Section]:
    """A section for each column, and for the crossing."""
    views: dict[tuple[str, ...], list[Block]] = {}
    curves = {(each.rate, each.columns): each for each in summary.curves}
    for each in summary.figures.comparisons:
        views.setdefault(each.columns, []).extend(_comparison(each, summary, curves.get((each.rate, each.columns))))
    for columns, blocks in views.items():
        yield Section(f"Rates by {phrases.crossing(columns)}", blocks)


def selection_rates(summary: Summary) -> list[ComparisonFigures]:
    """The comparisons that adverse-impact practice is about: plain selection rates, of one favourable decision."""
    plain = summary.settings.task == "binary" and not summary.counts.moments
    comparisons = (summary.pooled or summary.figures).comparisons if plain else ()
    return [each for each in comparisons if each.rate == SELECTION_RATE.name]


def adverse_impact(summary: Summary) -> Iterator[Section]:
    """The customary table, for each attribute and then for their crossing."""
    blocks: list[Block] = []
    name = "Scoring rate" if summary.settings.threshold == "median" else "Selection rate"
    header = [
        "Group",
        _size(summary),
        "Selected",
        name,
        "Impact ratio",
        "Four fifths of the highest",
        "Fisher's p",
        "Standard deviations",
        "Shortfall",
    ]
    for each in sorted(selection_rates(summary), key=lambda each: len(each.columns)):
        rows = [[_name(group), *_counted(group), *_impact(group, each)] for group in each.groups]
        rows.append(["(unknown)", *_counted(each.unknown), *[""] * 5])
        blocks.append(Table(f"Adverse impact by {phrases.crossing(each.columns)}", header, rows))
    if blocks:
        pooled = " They pool the strata." * (summary.pooled is not None)
        preface = (
            "These customary figures are not the verdict, and do not show that any law is met. The four-fifths flag "
            f"takes no account of chance, and the tests none of the number of groups.{pooled}"
        )
        key = (
            "The four-fifths flag compares each group's rate with the highest rate. The other columns compare it with "
            "the reference group's. Fisher's exact test is two-sided. Standard deviations are "
            "those of the pooled two-sample test. The shortfall is how many more of the group would be selected at "
            "the reference group's rate."
        )
        yield Section("Adverse impact", [Paragraph(preface), *blocks, Paragraph(key, aside=True)])


def strata_sections(summary: Summary) -> Iterator[Section]:
    """The test across the strata, and each stratum's rates."""
    if blocks := [block for each in summary.within for block in _within(each, summary.counts.weighted)]:
        note = (
            "The Mantel-Haenszel test asks whether a group's odds differ from the reference group's within strata. "
            "It is two-sided, without a continuity correction. It is approximate, and is not the verdict. "
            "Each stratum's ratios and Fisher's tests are against the same reference group, and make no "
            "allowance for the number of strata."
        )
        yield Section(f"Within strata of {summary.counts.strata}", [*blocks, Paragraph(note, aside=True)])


def _size(summary: Summary) -> str:
    return "Weight" if summary.counts.weighted else "Expected rows" if summary.counts.moments else "Rows"


def _ratio_name(rate: str) -> str:
    """Only a ratio of selection rates is an impact ratio."""
    return "Impact ratio" if rate == SELECTION_RATE.name else f"Ratio of {RATES[rate].title}s"


def _name(group: GroupFigures) -> str:
    return group.group + " (too small)" * group.too_small


def _counted(own: GroupFigures | Share) -> Row:
    return [prose.count(own.rows), prose.count(own.selected), prose.percent(own.rate) if own.rows else ""]


def _impact(group: GroupFigures, each: ComparisonFigures) -> Row:
    ratio, highest = prose.number(group.impact_ratio, at_least=FOUR_FIFTHS), each.highest and each.highest.group
    flag = "highest" if group.group == highest else {True: "at or above", False: "below", None: ""}[group.four_fifths]
    if highest != each.reference and group.ratio_to_highest is not None:
        flag += f" ({prose.number(group.ratio_to_highest, at_least=FOUR_FIFTHS)})"
    if group.group == each.reference:
        return [ratio, flag, "reference", "", ""]
    return [
        ratio,
        flag,
        prose.p_value(group.fisher_p),
        "" if group.z is None else f"{group.z:z.2f}",
        "" if group.shortfall is None or math.isnan(group.shortfall) else f"{group.shortfall:,.1f}",
    ]


def _comparison(each: ComparisonFigures, summary: Summary, curves: Curves | None) -> list[Block]:
    rate, settings = RATES[each.rate], summary.settings
    rows: list[Row] = [
        [
            _name(group),
            *_counted(group)[:2],
            prose.share(group.rate, group.rate_interval),
            Noted(prose.number(group.impact_ratio), prose.span(group.impact_ratio_interval)),
        ]
        for group in each.groups
    ]
    if each.unknown.rows:
        rows.append(["(unknown)", *_counted(each.unknown), ""])
    how = " within strata" if summary.within else f" {by_estimator(settings.assume)}" if summary.counts.moments else ""
    header = ["Group", _size(summary), "Selected", f"Rate{how}", _ratio_name(each.rate)]
    kind = "band" if curves else "approximate interval" if summary.counts.approximate else "interval"
    interval = f"{prose.level(settings.confidence)} {kind}"
    title = phrases.rate_name(each.rate, each.outcome)
    title, meaning = title[0].upper() + title[1:], rate.meaning
    dots = [Dot(group.group, group.rate, group.rate_interval) for group in each.groups]
    chart: DotChart | LineChart = DotChart(rate.title.capitalize(), dots, ("Rate", interval, ""))
    note = f"Gap {prose.inline(phrases.gap(each, settings.bound))}"
    if curves:
        lines = zip(curves.groups, curves.rates, curves.margins, strict=True)
        series = [Series(name, curves.cutoffs, rates, margin=margin) for name, rates, margin in lines]
        chart = (
            LineChart("Cut-off", rate.title.capitalize(), series, from_zero=False, mark=each.cutoff)
            if curves.cutoffs
            else chart
        )
        meaning = f"at the worst cut-off, with {phrases.side(each.cutoff, low=settings.low)} selected"
        note += f". Each group's {interval} holds at every cut-off at once."
    else:
        note += f", ratio {prose.inline(phrases.ratio(each, settings.bound))}."
        meaning = meaning if each.outcome is None else "that class counts as favourable, and all others do not"
    if each.reference is not None:
        note += f" The groups' ratios are against '{each.reference}'."
    if summary.verdict is not None:
        note += " The verdict is about these rates." if each.bounded else " Not part of the verdict."
    label = f"{title} by {phrases.crossing(each.columns)}"
    return [Table(f"{title}: {meaning}", header, rows, chart, label), Paragraph(note, aside=True)]


def _within(each: Within, weighted: bool) -> Iterator[Block]:
    what = f"{phrases.rate_name(each.rate, each.outcome)} by {phrases.crossing(each.columns)}"
    tests = [
        [own.group, prose.percent(own.pooled_rate)]
        + (
            ["reference", "", ""]
            if own.group == each.reference
            else [prose.number(own.odds_ratio), prose.number(own.mantel_haenszel), prose.p_value(own.mantel_haenszel_p)]
        )
        for own in each.groups
    ]
    yield Table(
        f"Mantel-Haenszel test: {what}", ["Group", "Pooled rate", "Common odds ratio", "Chi-squared", "p"], tests
    )
    base = next(own for own in each.groups if own.group == each.reference)
    rows: list[Row] = [
        [
            f"{stratum}: {own.group}",
            prose.percent(weight),
            *_counted(own.strata[at]),
            *(["reference", ""] if own is base else _against(own.strata[at], base.strata[at], weighted)),
        ]
        for at, (stratum, weight) in enumerate(zip(each.strata, each.weights, strict=True))
        for own in each.groups
    ]
    header = ["Stratum and group", "Stratum's weight", "Rows", "Selected", "Rate", _ratio_name(each.rate), "Fisher's p"]
    yield Table(f"Each stratum: {what}", header, rows)


def _against(own: Share, base: Share, weighted: bool) -> Row:
    """A group's impact ratio and test in one stratum."""
    if not (own.rows and base.rows):
        return ["", ""]
    p = None if weighted else fisher_p(*map(int, (own.selected, own.rows, base.selected, base.rows)))
    return [prose.number(own.rate / base.rate if base.rate else math.nan, at_least=FOUR_FIFTHS), prose.p_value(p)]
