"""The first page of an audit: its finding, its verdict and its scope."""

import math
from collections.abc import Iterator

from fairbound._audit.diagnostics import threshold_of
from fairbound._audit.favourable_side import side_is_known
from fairbound._audit.four_fifths import SIGNIFICANCE
from fairbound._audit.metrics import disparity
from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics
from fairbound._audit.result.estimated_groups import both_estimates
from fairbound._audit.summary import Summary
from fairbound._audit.verdict import Outcome
from fairbound._rates import SELECTION_RATE
from fairbound._render import (
    Cell,
    Number,
    Scope,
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
from fairbound._reporting import Source, got, phrases, prevents_pass

WORDS: dict[Outcome | None, tuple[Tone, str]] = {
    "pass": ("good", "Pass"),
    "fail": ("bad", "Fail"),
    "inconclusive": ("caution", "Inconclusive"),
    None: ("neutral", "Measured"),
}
_RULE = (
    "Under the four-fifths rule, a group fails if its rate is under 0.8 of the highest and Fisher's exact test is "
    f"significant at {level(SIGNIFICANCE)}. The rule describes these decisions alone, and does not show that any law "
    "is met."
)


def main_pair(summary: Summary) -> tuple[ComparisonMetrics, GroupMetrics, GroupMetrics] | None:
    """The comparison and the two groups that the finding is about."""
    return (
        summary.low_groups[0] if summary.low_groups else disparity.worst_pair(summary.metrics, summary.settings.bound)
    )


def main_comparison(summary: Summary) -> ComparisonMetrics:
    if summary.low_groups:  # which may have been measured against another group than the user's reference
        return next(
            each for each in summary.metrics.bounded if each.columns == summary.low_groups[0].comparison.columns
        )
    return disparity.worst_comparison(summary.metrics, summary.settings.bound)


def finding(summary: Summary, where: str = "") -> str:
    """Who is worst off, and by how much. ``where`` opens the sentence, and ends in a comma and a space."""
    settings, estimated = summary.settings, summary.counts.moments is not None
    where += f"on average over the strata of {summary.counts.strata}, " * bool(summary.stratified)
    if not (pair := main_pair(summary)):
        return disparity.finding(summary.metrics, settings.bound, where)
    worst, column = pair[0], f" in '{settings.outcome}'" * (settings.outcome is not None)
    event = settings.event or got(summary.favourable, settings.outcome)
    if worst.outcome is not None:
        event = f"got '{worst.outcome}'{column}"
    elif worst.cutoff is not None:
        event = f"have {phrases.selected_scores(worst.cutoff, low=settings.low)}{column}"
        where += "at the threshold where the groups differ most, "
    elif settings.has_scores:
        event = f"got {phrases.selection_rule(**threshold_of(settings)).partition(', ')[0]}{column}"
    return disparity.between(*pair).finding(
        settings.bound, where, event, harm=side_is_known(summary), estimated=estimated
    )


def verdict(summary: Summary) -> Verdict:
    headline = _under_the_rule(summary) if summary.settings.rule else _under_the_bound(summary)
    return Verdict(*WORDS[summary.verdict], headline, metrics=_tiles(summary))


def _under_the_rule(summary: Summary) -> str:
    if summary.verdict == "pass":
        return "Every group's rate is at least four fifths of the highest."
    if not summary.low_groups:
        return "The four-fifths rule cannot be shown to be met, for the reason below."
    if summary.verdict == "fail":
        others = names([each.group.group for each in summary.low_groups[1:] if each.is_significant], most=3)
        more = f" These groups also fail, each against the highest rate in its own table: {others}." * bool(others)
        return f"The ratio is under four fifths, and the difference is statistically significant.{more}"
    return "The ratio is under four fifths, but the difference is not statistically significant."


def _under_the_bound(summary: Summary) -> str:
    counts, bound = summary.counts, summary.settings.bound
    sure = f"with {'about ' * counts.approximate}{level(summary.settings.confidence)} confidence"
    if summary.verdict is None:
        return "No bound or rule was set, so there is no verdict."
    if summary.verdict != "inconclusive":
        verb = "meet" if summary.verdict == "pass" else "break"
        return f"The decisions {verb} the bound ({bound}), {sure}{phrases.if_assumed(counts.basis)}."
    if prevents_pass(summary.diagnostics):
        return f"The decisions cannot be shown to meet the bound ({bound}), for the reason below."
    if counts.moments:
        return f"The groups are only estimated, and the data cannot show whether the bound ({bound}) is met."
    if disparity.is_within(summary.metrics, bound):
        return f"That is within the bound ({bound}), but the sample is too small to prove it for the wider population."
    return f"That is outside the bound ({bound}), but the sample is too small to prove it for the wider population."


def _tiles(summary: Summary) -> list[tuple[str, Cell]]:
    bound, metrics, counts = summary.settings.bound, summary.metrics, summary.counts
    sure = "about " * counts.approximate + level(summary.settings.confidence)

    def with_level(metric: Number) -> Number:
        return metric.with_note(f"{sure} interval") if metric.interval else metric

    selected = "" if math.isnan(metrics.selection_rate) else f"{percent(metrics.selection_rate)} selected"
    rates = summary.settings.criterion.rates
    of_what = f" of {series([f'{rate.title}s' for rate in rates])}" * (rates != (SELECTION_RATE,))
    tiles: list[tuple[str, Cell]] = [
        ("Gap", with_level(disparity.gap(metrics, bound))),
        (f"Ratio{of_what}", with_level(disparity.ratio(metrics, bound))),
        ("Decisions", count(counts.n_rows).with_note(selected)),
    ]
    if summary.settings.rule:
        tiles[:2] = [("Lowest impact ratio", number(metrics.ratio, at_least=bound.min_ratio))]
        tiles[1:1] = [
            ("Fisher's p", p_value(each.group.fisher_p).with_note(each.group.group)) for each in summary.low_groups[:1]
        ]
    if counts.n_people is not None:
        tiles.append(("People", count(counts.n_people)))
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
    return tiles


def scope(summary: Summary, source: Source) -> Scope:
    counts = summary.counts
    data = source.about(phrases.decisions(counts.n_rows, counts.n_people))
    return Scope(" ".join(filter(None, [data, outcome(summary)])), " ".join(_method(summary)))


def outcome(summary: Summary) -> str | None:
    """Which outcome was counted as the favourable one."""
    settings = summary.settings
    if not settings.has_scores:
        return (
            None
            if settings.event or settings.task != "binary"
            else phrases.favourable(summary.favourable, settings.outcome)
        )
    column = f" in '{settings.outcome}'" * (settings.outcome is not None)
    scores = "The scores{} run from {:g} to {:g}".format(column, *summary.counts.score_range)
    if settings.threshold is None:
        return f"{scores}, and a {'low' if settings.low else 'high'} score is taken as favourable."
    return f"{scores}, and {phrases.selection_rule(**threshold_of(settings), in_sentence=True)} is taken as favourable."


def _method(summary: Summary) -> Iterator[str]:
    settings, metrics, counts = summary.settings, summary.metrics, summary.counts
    views = series(
        [f"by {phrases.intersection(own)}" for own in dict.fromkeys(each.columns for each in metrics.bounded)]
    )
    yield f"The groups' {series([f'{rate.title}s' for rate in settings.criterion.rates])} are compared {views}."
    if settings.rule:
        yield _RULE
    elif summary.verdict:
        sure = level(settings.confidence)
        yield f"An audit passes if the whole {sure} interval meets the bound, and fails if none of it does."
    if settings.criterion.control:
        yield phrases.held_against(list(dict.fromkeys(each.control or "" for each in metrics.bounded)))
    if pooled := summary.pooled:
        yield (
            f"The verdict compares like with like, and does not cover differences that come through {counts.strata}. "
            f"Pooled, the gap is {number(pooled.gap)} and the ratio {number(pooled.ratio)}."
        )
    if summary.regression and summary.weighted_counts:
        yield both_estimates(summary.regression, summary.weighted_counts, settings.bound, settings.assume)
    if (share := counts.rows.known_share) is not None:
        yield phrases.known_rows(share, "score" if settings.has_scores else "decision")
