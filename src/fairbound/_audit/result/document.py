"""An audit in plain words."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fairbound._audit.diagnostics import threshold_of
from fairbound._audit.metrics.adverse_impact import FOUR_FIFTHS
from fairbound._audit.result import first_page
from fairbound._audit.result.estimated_groups import estimates_section
from fairbound._audit.result.performance import performance_sections
from fairbound._audit.result.rates import adverse_impact, rate_sections, rate_tables, selection_rates, strata_sections
from fairbound._audit.summary import Summary
from fairbound._rates import RATES, SELECTION_RATE
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Paragraph,
    Section,
    Table,
    count,
    level,
    names,
    number,
    p_value,
)
from fairbound._reporting import (
    Source,
    phrases,
    record_section,
)


def describe(summary: Summary, source: Source) -> Document:
    """The summary, each column's groups, what would settle the verdict, and the method."""
    settings, tables = summary.settings, rate_tables(summary)
    main = main_table(summary, tables)
    sections = list(adverse_impact(summary)) if settings.rule else []
    if (moments := summary.counts.moments) and summary.regression and summary.weighted_counts:
        cells = settings.criterion.cells(summary.counts.groups)
        sections.append(estimates_section(moments, cells, summary.regression, summary.weighted_counts, settings.bound))
    sections += [*rate_sections(summary, tables), *strata_sections(summary)]
    sections += [] if settings.rule else adverse_impact(summary)
    sections += [_rows_needed(summary)] if summary.shortfalls else []
    sections += [*performance_sections(summary), method_section(summary), record(summary, source)]
    flagged = [] if settings.rule else list(_lowest_impact_ratio(summary))
    verdict = replace(first_page.verdict(summary), reasons=flagged, details=list(_what_would_settle(summary)))
    finding, scope = first_page.finding(summary), first_page.scope(summary, source)
    return Document("Fairness audit", subtitle_of(summary), finding, verdict, main, scope, sections)


def main_table(summary: Summary, tables: list[Table] | None = None) -> Table:
    """The one of the `rate_tables` that the finding is about."""
    return (tables or rate_tables(summary))[summary.metrics.comparisons.index(first_page.main_comparison(summary))]


def subtitle_of(summary: Summary) -> str:
    settings = summary.settings
    subtitle = phrases.across(settings.criterion, summary.counts.groups.columns, estimated=bool(summary.counts.moments))
    if settings.rule:
        subtitle = f"the four-fifths rule{subtitle.removeprefix(phrases.constraint(settings.criterion.constraint))}"
    subtitle += {"multiclass": ", for every class", "regression": ", at every threshold"}.get(settings.task, "")
    return subtitle + f", within strata of {summary.counts.strata}" * bool(summary.stratified)


def tables_of(summary: Summary) -> list[Table]:
    """The tables that the verdict is about, for a report that holds several audits."""
    if summary.settings.rule:
        return [each for section in adverse_impact(summary) for each in section.elements if isinstance(each, Table)]
    return [
        table for each, table in zip(summary.metrics.comparisons, rate_tables(summary), strict=True) if each.bounded
    ]


def _what_would_settle(summary: Summary) -> Iterator[str]:
    metrics = summary.metrics
    if summary.shortfalls:
        more = sum(each.rows_needed - each.rows for each in summary.shortfalls)
        groups = names(list(dict.fromkeys(each.group for each in summary.shortfalls)), most=4)
        about = f"about {count(float(f'{more:.2g}'))} more" if len(metrics.bounded) == 1 else "more"
        yield (
            f"If the rates stay as they are, {about} rows of {groups} would settle it as a "
            f"{summary.shortfalls[0].outcome}."
        )
    elif summary.shortfalls is not None and not math.isnan(metrics.ratio):
        yield "The rates lie so near the bound that no practical number of rows would settle it."


def _lowest_impact_ratio(summary: Summary) -> Iterator[str]:
    """The lowest impact ratio, if it is flagged: a reader would look for it whatever the verdict."""
    flagged = [(own, each) for each in selection_rates(summary) for own in each.compared if own.four_fifths is False]
    if flagged:
        own, each = min(flagged, key=lambda pair: pair[0].ratio_to_highest or 0)
        highest = (each.highest or own).group
        test = f" (Fisher's p {p_value(own.fisher_p)})" * (own.fisher_p is not None and highest == each.reference)
        more = f" Across all the tables, {len(flagged)} groups are below it." * (len(flagged) > 1)
        yield (
            f"In these data alone, the {'pooled ' * bool(summary.stratified)}selection rate of '{own.group}' is "
            f"{number(own.ratio_to_highest or 0, at_least=FOUR_FIFTHS)} of that of '{highest}', the highest. "
            f"That impact ratio is below four fifths{test}.{more}"
        )


def _rows_needed(summary: Summary) -> Section:
    rows: list[list[Cell]] = [
        [
            each.group if each.rate == SELECTION_RATE.name else f"{each.group} ({RATES[each.rate].rows})",
            count(each.rows),
            count(each.rows_needed),
        ]
        for each in summary.shortfalls or ()
    ]
    note = (
        "These sizes suppose that every rate stays as it is. A new sample will vary, so plan for more. "
        "Choose the size first: auditing again and again until it passes voids the confidence."
    )
    table = Table("", ["Group", "Rows now", "Rows needed"], rows)
    return Section("What would settle it", [table, Paragraph(note, aside=True)])


def method_section(summary: Summary) -> Section:
    items = [
        "The gap is the highest group's rate minus the lowest group's. The ratio is the lowest over the "
        "highest. An impact ratio is one group's selection rate over the reference group's."
    ]
    if summary.settings.criterion.control:
        items[0] = (
            "The gap is the most that a group's rate falls short of the control group's, and the ratio is the lowest "
            "rate over the control's. An impact ratio is one group's selection rate over the reference group's."
        )
    if summary.stratified:
        items.append(
            "A group's rate is the mean of its rates within strata, weighted by the strata's sizes in these rows. "
            "The intervals take those weights as fixed."
        )
    if summary.counts.labels is not None and summary.settings.task == "binary":
        items.append("The false negative rate is 100% minus the true positive rate, and has the same gap.")
    kind, least = "hold at any sample size, unless marked as approximate", "at least"
    if summary.counts.approximate:
        kind, least = "are approximate", "about"
    items += [
        f"The intervals {kind}. All the intervals in one column of a table contain their true values, with {least} "
        f"{level(summary.settings.confidence)} confidence.",
        "The intervals are about the wider population. The four-fifths rule does not use them."
        if summary.settings.rule
        else "An audit passes if the whole interval meets the bound, fails if none of it does, and is otherwise "
        "inconclusive. The interval to quote is the one beside the verdict. It allows for having picked the worst "
        "pair of groups, so it differs from those in the tables.",
        f"The intervals suppose that the {'people' if summary.counts.repeated else 'rows'} were drawn independently "
        "from the population of interest, and that neither the model nor its threshold was chosen on them.",
    ]
    if summary.counts.repeated:
        items.append(
            "Some people have several rows. The rates count every row. The intervals and the p-values are based on "
            "the effective number of independent rows, and further rows help only if they are of new people."
        )
    if not summary.curves:
        items.append("An audit measures these decisions. It says nothing about the model at another threshold.")
    return Section("How to read this", [Bullets([*items, phrases.LIMITS])])


def record(summary: Summary, source: Source) -> Section:
    settings, counts = summary.settings, summary.counts
    facts = {
        "Rows audited": f"{count(counts.n_rows)}, {count(counts.unknown.total)} of unknown group",
        "Selected": None if settings.threshold is None else phrases.selection_rule(**threshold_of(settings)),
        "Favourable label": None if summary.favourable is None or settings.event else str(summary.favourable),
    }
    return record_section(source, facts, {"Hash of the counts": summary.data_hash})
