"""An audit's tables of rates: each comparison, adverse impact, and the strata."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fairbound._audit.metrics import disparity
from fairbound._audit.metrics.adverse_impact import FOUR_FIFTHS, fisher_p
from fairbound._audit.metrics.all_thresholds import Curves
from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics, Share
from fairbound._audit.metrics.strata import StratifiedComparison
from fairbound._audit.summary import Summary
from fairbound._rates import RATES, SELECTION_RATE, Bound
from fairbound._render import (
    Cell,
    DotChart,
    Element,
    LineChart,
    Paragraph,
    Section,
    Series,
    Table,
    count,
    fixed,
    level,
    number,
    p_value,
    percent,
)
from fairbound._reporting import (
    RateColumn,
    phrases,
    rates_table,
)

Row = list[Cell]

_MOST_STRATUM_ROWS = 300  # in the text and on the page, where no one would read more


def rate_tables(summary: Summary) -> list[Table]:
    """A table for each comparison."""
    curves = {(each.rate, each.columns): each for each in summary.curves}
    return [_comparison(each, summary, curves.get((each.rate, each.columns))) for each in summary.metrics.comparisons]


def rate_sections(summary: Summary, tables: list[Table]) -> Iterator[Section]:
    """The `rate_tables` in a section for each column, and for the intersection."""
    views: dict[tuple[str, ...], list[Element]] = {}
    for each, table in zip(summary.metrics.comparisons, tables, strict=True):
        views.setdefault(each.columns, []).append(table)
    for columns, elements in views.items():
        yield Section(f"Rates by {phrases.intersection(columns)}", elements)


def selection_rates(summary: Summary) -> list[ComparisonMetrics]:
    """The comparisons that adverse-impact practice is about: plain selection rates, of one favourable decision."""
    plain = summary.settings.task == "binary" and not summary.counts.moments
    comparisons = (summary.pooled or summary.metrics).comparisons if plain else ()
    return [each for each in comparisons if each.rate == SELECTION_RATE.name]


def adverse_impact(summary: Summary) -> Iterator[Section]:
    """The customary table, for each attribute and then for their intersection."""
    elements: list[Element] = []
    name = "Scoring rate" if summary.settings.threshold == "median" else "Selection rate"
    header = [
        "Group",
        _size(summary),
        f"{'Below' if summary.settings.low else 'Above'} median"
        if summary.settings.threshold == "median"
        else "Selected",
        name,
        "Impact ratio",
        "Four fifths of the highest",
        "Fisher's p",
        "Standard deviations",
        "Shortfall",
    ]
    for each in sorted(selection_rates(summary), key=lambda each: len(each.columns)):
        rows: list[Row] = [[_name(group), *_counts(group), *_impact(group, each)] for group in each.groups]
        rows.append(["(unknown)", *_counts(each.unknown), *[""] * 5])
        elements.append(Table(f"Adverse impact by {phrases.intersection(each.columns)}", header, rows))
    if elements:
        pooled = " They pool the strata." * (summary.pooled is not None)
        preface = (
            f"These customary tables {'' if summary.settings.rule else 'are not the verdict, and '}do not show that "
            "any law is met. The four-fifths flag ignores sample size, and the p-values are not adjusted for "
            f"multiple comparisons.{pooled}"
        )
        key = (
            "The four-fifths flag compares each group's rate with the highest rate. The other columns compare it with "
            "the reference group's. Fisher's exact test is two-sided. Standard deviations are "
            "those of the pooled two-sample test. The shortfall is how many more of the group would be selected at "
            "the reference group's rate."
        )
        yield Section("Adverse impact", [Paragraph(preface), *elements, Paragraph(key, aside=True)])


def strata_sections(summary: Summary) -> Iterator[Section]:
    """The test across the strata, and each stratum's rates."""
    if elements := [block for each in summary.stratified for block in _stratified(each, summary.counts.approximate)]:
        note = (
            "The Mantel-Haenszel test asks whether a group's odds differ from the reference group's within strata. "
            "It is two-sided, without a continuity correction. The test and the odds ratio's "
            f"{level(summary.settings.confidence)} interval are approximate, and are not the verdict. "
            "Each stratum's ratios and Fisher's tests are against the same reference group, and make no "
            "allowance for the number of strata."
        )
        yield Section(f"Within strata of {summary.counts.strata}", [*elements, Paragraph(note, aside=True)])


def _size(summary: Summary) -> str:
    counts = summary.counts
    return (
        "Weight" if counts.weighted else "Expected rows" if counts.moments else "Rows" if counts.repeated else "People"
    )


def _ratio_name(rate: str) -> str:
    """Only a ratio of selection rates is an impact ratio."""
    return "Impact ratio" if rate == SELECTION_RATE.name else f"Ratio of {RATES[rate].title}s"


def _name(group: GroupMetrics) -> str:
    return phrases.group_label(group.group, group.too_small)


def _counts(own: GroupMetrics | Share) -> Row:
    return [count(own.rows), count(own.selected), percent(own.rate) if own.rows else ""]


def _impact(group: GroupMetrics, each: ComparisonMetrics) -> Row:
    ratio, highest = number(group.impact_ratio, at_least=FOUR_FIFTHS), each.highest and each.highest.group
    word = "highest" if group.group == highest else {True: "at or above", False: "below", None: ""}[group.four_fifths]
    flag: Cell = word
    if highest != each.reference and group.ratio_to_highest is not None:
        flag = number(group.ratio_to_highest, at_least=FOUR_FIFTHS).with_note(word)
    if group.group == each.reference:
        return [ratio, flag, "reference", "", ""]
    shortfall = fixed(group.shortfall, 1, grouped=True).or_text()
    return [ratio, flag, p_value(group.fisher_p), fixed(group.z, 2).or_text(), shortfall]


def _comparison(each: ComparisonMetrics, summary: Summary, curves: Curves | None) -> Table:
    rate, settings, groups = RATES[each.rate], summary.settings, each.groups
    how = (
        " within strata"
        if summary.stratified
        else f" {phrases.by_estimator(summary.counts.basis)}"
        if summary.counts.moments
        else ""
    )
    kind = "band" if curves else "approximate interval" if summary.counts.approximate else "interval"
    interval, size, heading = f"{level(settings.confidence)} {kind}", _size(summary), f"Rate{how}"
    name = phrases.rate_name(each.rate, each.outcome)
    name = "scoring rate" if settings.threshold == "median" and rate == SELECTION_RATE else name
    title, note = name[0].upper() + name[1:], f"Gap {disparity.gap(each, settings.bound).inline}"
    if curves:
        meaning = f"at the worst threshold, with {phrases.selected_scores(each.cutoff, low=settings.low)} selected"
        note += f". Each group's {interval} holds at every threshold at once."
    else:
        meaning = rate.meaning if each.outcome is None else "that class counts as favourable, and all others do not"
        note += f", ratio {disparity.ratio(each, settings.bound).inline}."
    if each.reference is not None:
        note += f" The groups' ratios are against '{each.reference}'."
    if summary.verdict is not None:
        note += (
            " These rates count towards the verdict." if each.bounded else " These rates are not part of the verdict."
        )
    label = f"{title} by {phrases.intersection(each.columns)}"
    table = rates_table(
        f"{label}: {meaning}",
        rate.title.capitalize(),
        [_name(group) for group in groups],
        {size: [count(own.rows) for own in groups], "Selected": [count(own.selected) for own in groups]},
        RateColumn(heading, [own.rate for own in groups], [own.rate_interval for own in groups], interval),
        further={_ratio_name(each.rate): [number(own.impact_ratio, own.impact_ratio_interval) for own in groups]},
        unknown=dict(zip((size, "Selected", heading), _counts(each.unknown), strict=True))
        if each.unknown.rows
        else None,
    )
    chart = _curves_chart(curves, each.cutoff) if curves and curves.thresholds else table.chart
    if isinstance(chart, DotChart) and each.bounded and (least := _least_allowed(each, settings.bound)) > 0:
        chart = replace(chart, mark=least, mark_name="Least allowed")
    small = [at for at, own in enumerate(groups) if own.too_small]
    return replace(table, chart=chart, label=label, note=note, minor=small)


def _least_allowed(each: ComparisonMetrics, bound: Bound) -> float:
    """The lowest rate that the bound allows, beside the highest or the control group's."""
    standard = next((own for own in each.groups if own.group == each.control), each.highest)
    rate = standard.rate if standard else 0
    return max(rate * (bound.min_ratio or 0), 0 if bound.max_gap is None else rate - bound.max_gap, bound.min_rate or 0)


def _curves_chart(curves: Curves, worst: float | None) -> LineChart:
    own = zip(curves.groups, curves.rates, curves.margins, strict=True)
    lines = [Series(name, curves.thresholds, rates, margin=margin) for name, rates, margin in own]
    return LineChart("Threshold", RATES[curves.rate].title.capitalize(), lines, from_zero=False, mark=worst)


def _stratified(each: StratifiedComparison, untested: bool) -> Iterator[Element]:
    what = f"{phrases.rate_name(each.rate, each.outcome)} by {phrases.intersection(each.columns)}"
    tests: list[Row] = [
        [
            own.group,
            percent(own.pooled_rate),
            *(
                ["reference", "", ""]
                if own.group == each.reference
                else [
                    number(own.odds_ratio, own.odds_ratio_interval),
                    number(own.mantel_haenszel),
                    p_value(own.mantel_haenszel_p),
                ]
            ),
        ]
        for own in each.groups
    ]
    yield Table(
        f"Mantel-Haenszel test: {what}", ["Group", "Pooled rate", "Common odds ratio", "Chi-squared", "p"], tests
    )
    header = ["Stratum and group", "Stratum's weight", "Rows", "Selected", "Rate", _ratio_name(each.rate), "Fisher's p"]
    rows = _StratumRows(each, untested)
    most_shown = (_MOST_STRATUM_ROWS, len(header)) if len(rows) > _MOST_STRATUM_ROWS else None
    yield Table(f"Each stratum: {what}", header, rows, most_shown=most_shown)


@dataclass(frozen=True)
class _StratumRows(Sequence[Row]):
    """A row for each stratum and group. There may be many thousands, each with a test, so each is made when read."""

    comparison: StratifiedComparison
    untested: bool

    def __len__(self) -> int:
        return len(self.comparison.strata) * len(self.comparison.groups)

    def __getitem__(self, position: Any) -> Any:
        each, (at, group) = self.comparison, divmod(position, len(self.comparison.groups))
        own, base = each.groups[group], next(own for own in each.groups if own.group == each.reference)
        against = ["reference", ""] if own is base else _against(own.strata[at], base.strata[at], self.untested)
        return [f"{each.strata[at]}: {own.group}", percent(each.weights[at]), *_counts(own.strata[at]), *against]


def _against(own: Share, base: Share, untested: bool) -> Row:
    """A group's impact ratio and test in one stratum."""
    if not (own.rows and base.rows):
        return ["", ""]
    p = None if untested else fisher_p(*map(int, (own.selected, own.rows, base.selected, base.rows)))
    return [number(own.rate / base.rate if base.rate else math.nan, at_least=FOUR_FIFTHS), p_value(p)]
