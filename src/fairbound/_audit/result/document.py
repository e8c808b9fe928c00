"""An audit in plain words."""

import math
from collections.abc import Iterator

from fairbound._audit.diagnostics import threshold_of
from fairbound._audit.metrics import disparity
from fairbound._audit.metrics.adverse_impact import FOUR_FIFTHS
from fairbound._audit.metrics.records import GroupMetrics
from fairbound._audit.result.estimated_groups import both_estimates, estimates_section
from fairbound._audit.result.performance import performance_sections
from fairbound._audit.result.rates import adverse_impact, rate_sections, selection_rates, strata_sections
from fairbound._audit.summary import Summary
from fairbound._rates import RATES, SELECTION_RATE
from fairbound._render import (
    Bullets,
    Cell,
    Document,
    Number,
    Paragraph,
    Section,
    Table,
    Tone,
    Verdict,
    count,
    level,
    names,
    number,
    p_value,
    percent,
    series,
    significant,
)
from fairbound._reporting import (
    Source,
    phrases,
    record_section,
)


def describe(summary: Summary, source: Source) -> Document:
    """The verdict, what would settle it, each column's groups, and the method."""
    settings = summary.settings
    sections = [_rows_needed(summary)] if summary.shortfalls else []
    if (moments := summary.counts.moments) and summary.regression and summary.weighted_counts:
        cells = settings.criterion.cells(summary.counts.groups)
        sections.append(estimates_section(moments, cells, summary.regression, summary.weighted_counts, settings.bound))
    sections += [*rate_sections(summary), *strata_sections(summary), *adverse_impact(summary)]
    sections += [*performance_sections(summary), _method(summary), _record(summary, source)]
    subtitle = phrases.across(settings.criterion, summary.counts.groups.columns, estimated=bool(moments))
    subtitle += {"multiclass": ", for every class", "regression": ", at every threshold"}.get(settings.task, "")
    if summary.stratified:
        subtitle += f", within strata of {summary.counts.strata}"
    return Document("Fairness audit", subtitle, _verdict(summary), sections)


def _verdict(summary: Summary) -> Verdict:
    bound, metrics = summary.settings.bound, summary.metrics
    sure, found = level(summary.settings.confidence), disparity.clause(metrics, bound)
    sure, assuming = "about " * summary.counts.approximate + sure, phrases.if_assumed(summary.counts.basis)
    tone: Tone
    if summary.verdict is None:
        tone, headline = "neutral", f"No bound was set, so there is no verdict. On these rows {found}."
    elif summary.verdict == "pass":
        tone, headline = "good", f"The decisions meet the bound ({bound}), with {sure} confidence{assuming}."
    elif summary.verdict == "fail":
        tone, headline = "bad", f"The decisions break the bound ({bound}), with {sure} confidence{assuming}."
    else:
        tone, headline = "caution", f"These rows cannot show whether the decisions meet the bound ({bound})."

    def with_level(metric: Number) -> Number:
        return metric.with_note(f"{sure} interval") if metric.interval else metric

    selected = "" if math.isnan(metrics.selection_rate) else f"{percent(metrics.selection_rate)} selected"
    rates = summary.settings.criterion.rates
    of_what = f" of {series([f'{rate.title}s' for rate in rates])}" * (rates != (SELECTION_RATE,))
    tiles: list[tuple[str, Cell]] = [
        ("Gap", with_level(disparity.gap(metrics, bound))),
        (f"Ratio{of_what}", with_level(disparity.ratio(metrics, bound))),
        ("Rows", count(summary.counts.n_rows).with_note(selected)),
    ]
    if summary.counts.n_people is not None:
        tiles.append(("People", count(summary.counts.n_people)))
    if summary.curves:
        worst = max(metrics.bounded, key=lambda each: each.gap)
        tiles[1] = ("Worst threshold", significant(worst.cutoff or 0, 6) if worst.gap > 0 else "none")
    if summary.pooled:
        tiles.insert(2, ("Pooled gap", with_level(disparity.gap(summary.pooled, bound))))
    if weighted := summary.weighted_counts:
        ratio = disparity.ratio(weighted, bound).with_note(f"gap {number(weighted.gap)}")
        tiles.insert(2, ("Weighted counts' ratio", ratio))
    if not math.isnan(metrics.accuracy):
        tiles.append(("Accuracy", percent(metrics.accuracy)))
    return Verdict(tone, (summary.verdict or "measured").capitalize(), headline, list(_details(summary)), tiles)


def _details(summary: Summary) -> Iterator[str]:
    metrics, bound = summary.metrics, summary.settings.bound
    yield from _worst(summary)
    settings = summary.settings
    if settings.task == "binary" and not settings.has_scores:
        yield phrases.favourable(summary.favourable, settings.outcome)
    if summary.regression and summary.weighted_counts:
        yield both_estimates(summary.regression, summary.weighted_counts, bound, settings.assume)
    if (share := summary.counts.rows.known_share) is not None:
        yield phrases.known_rows(share, "score" if settings.has_scores else "decision")
    yield from _lowest_impact_ratio(summary)
    if settings.criterion.control:
        yield phrases.held_against(list(dict.fromkeys(each.control or "" for each in metrics.bounded)))
    if settings.has_scores:
        column = f" in '{settings.outcome}'" * (settings.outcome is not None)
        scores = "The scores{} run from {:g} to {:g}".format(column, *summary.counts.score_range)
        side = (
            f"a {'low' if settings.low else 'high'} score"
            if settings.threshold is None
            else phrases.selection_rule(**threshold_of(settings), in_sentence=True)
        )
        yield f"{scores}, and {side} is taken as favourable."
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


def _worst(summary: Summary) -> Iterator[str]:
    def rate(own: GroupMetrics) -> str:
        if summary.counts.moments:
            return f"an estimated {percent(own.rate)} for '{own.group}'"
        rows = f"{count(own.selected)} of " * (not summary.stratified) + str(count(own.rows))
        return f"{percent(own.rate)} for '{own.group}' ({rows}{' rows' * bool(summary.stratified)})"

    if found := disparity.worst_pair(summary.metrics, summary.settings.bound):
        worst, low, standard = found
        high = worst.highest or standard
        control = f" It is {rate(standard)}, the control group." * (standard.rate < high.rate)
        start = "Within strata, the" if summary.stratified else "The"
        if worst.cutoff is not None:
            scores = phrases.selected_scores(worst.cutoff, low=summary.settings.low)
            start = f"At the worst threshold, with {scores} selected, the"
        yield f"{start} {phrases.rate_name(worst.rate, worst.outcome)} runs from {rate(low)} to {rate(high)}.{control}"
    if pooled := summary.pooled:
        yield (
            f"The verdict compares like with like, and does not cover differences that come through "
            f"{summary.counts.strata}. "
            f"Pooled, the gap is {number(pooled.gap)} and the ratio {number(pooled.ratio)}."
        )


def _lowest_impact_ratio(summary: Summary) -> Iterator[str]:
    """The lowest impact ratio, if it is flagged: a reader would look for it whatever the verdict."""
    flagged = [(own, each) for each in selection_rates(summary) for own in each.compared if own.four_fifths is False]
    if flagged:
        own, each = min(flagged, key=lambda pair: pair[0].ratio_to_highest or 0)
        highest = (each.highest or own).group
        test = f" (Fisher's p {p_value(own.fisher_p)})" * (own.fisher_p is not None and highest == each.reference)
        more = f" In all, {len(flagged)} groups are below it." * (len(flagged) > 1)
        yield (
            f"Apart from the verdict: the {'pooled ' * bool(summary.stratified)}selection rate of '{own.group}' is "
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


def _method(summary: Summary) -> Section:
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
        f"The intervals {kind}. Those in one column of a table hold together with {least} "
        f"{level(summary.settings.confidence)} confidence. Each gap's and ratio's interval allows for having "
        "picked the worst pair of groups.",
        "An audit passes if the whole interval meets the bound, fails if none of it does, and is otherwise "
        "inconclusive.",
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


def _record(summary: Summary, source: Source) -> Section:
    settings, counts = summary.settings, summary.counts
    facts = {
        "Rows audited": f"{count(counts.n_rows)}, {count(counts.unknown.total)} of unknown group",
        "Selected": None if settings.threshold is None else phrases.selection_rule(**threshold_of(settings)),
        "Favourable label": None if summary.favourable is None else str(summary.favourable),
    }
    return record_section(source, facts, {"Hash of the counts": summary.data_hash})
