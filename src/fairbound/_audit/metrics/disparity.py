"""Gaps and ratios as every report shows them, the pair of groups that they come from, and the finding."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics, Metrics
from fairbound._rates import RATE_METRICS, Bound
from fairbound._render import Number, names, number, percent, series
from fairbound._reporting import Disparity, phrases


def gap(metrics: Metrics | ComparisonMetrics, bound: Bound) -> Number:
    """A gap, with its interval if it has one."""
    return number(metrics.gap, metrics.gap_interval, at_most=bound.max_gap)


def ratio(metrics: Metrics | ComparisonMetrics, bound: Bound) -> Number:
    """A ratio, with its interval if it has one."""
    return number(metrics.ratio, metrics.ratio_interval, at_least=bound.min_ratio)


def _of_rates(metric: str, metrics: Metrics, bound: Bound) -> Number:
    """A metric of the bounded rates, such as the lowest."""
    rates = [group.rate for each in metrics.bounded for group in each.compared]
    return number(RATE_METRICS[metric](rates or np.nan), None, **bound.requirement(metric))


def bounded(bound: Bound) -> dict[str, Callable[[Metrics, Bound], Number]]:
    """By name, the metrics that the bound is about. Without a bound, it is the gap."""
    with_intervals: dict[str, Callable[[Metrics, Bound], Number]] = {"gap": gap, "ratio": ratio}
    return {name: with_intervals.get(name) or partial(_of_rates, name) for name in bound.limits or ["gap"]}


def is_within(metrics: Metrics, bound: Bound) -> bool:
    """Whether the observed metrics meet the bound, with no allowance for sampling error."""
    for name, metric in bounded(bound).items():
        value, limit = round(metric(metrics, bound).value, 10), bound.requirement(name)
        if not limit.get("at_least", -math.inf) <= value <= limit.get("at_most", math.inf):
            return False
    return True


def clause(metrics: Metrics, bound: Bound) -> str:
    """The metrics that the bound is about, as in "the gap is 0.120 (interval 0.080 to 0.160)"."""
    return series([f"the {name} is {metric(metrics, bound).inline}" for name, metric in bounded(bound).items()])


def worst_pair(metrics: Metrics, bound: Bound) -> tuple[ComparisonMetrics, GroupMetrics, GroupMetrics] | None:
    """The bounded comparison that is worst, its lowest group, and the group that this is held against."""
    if not (defined := [each for each in metrics.bounded if each.gap > 0]):
        return None
    by_ratio = bound.max_gap is None and bound.min_ratio is not None
    worst = max(defined, key=lambda each: -each.ratio if by_ratio else each.gap)
    low = min(worst.compared, key=lambda group: (group.rate, -group.rows))
    high = worst.highest or low
    return worst, low, next((group for group in worst.groups if group.group == worst.control), high)


def between(comparison: ComparisonMetrics, low: GroupMetrics, high: GroupMetrics) -> Disparity:
    return Disparity(comparison.rate, comparison.columns, low.group, low.rate, high.group, high.rate)


def worst_comparison(metrics: Metrics, bound: Bound) -> ComparisonMetrics:
    """The comparison that a finding is about."""
    worst = worst_pair(metrics, bound)
    return worst[0] if worst else next((each for each in metrics.bounded if np.isnan(each.gap)), metrics.bounded[0])


def finding(metrics: Metrics, bound: Bound, opening: str = "", *, estimated: bool = False) -> str:
    """Who is worst off, and by how much. ``opening`` says where, and ends in a comma and a space."""
    if worst := worst_pair(metrics, bound):
        return between(*worst).finding(bound, opening, estimated=estimated)
    each = worst_comparison(metrics, bound)
    rate = phrases.rate_name(each.rate, each.outcome)
    if np.isnan(each.gap):
        undefined = names([own.group for own in each.compared if np.isnan(own.rate)], most=4)
        text = f"the groups cannot be compared{f', because the {rate} of {undefined} is undefined' * bool(undefined)}."
    elif each.control is not None:
        text = f"no group has a lower {rate} than the control group, '{each.control}'."
    else:
        text = f"no group is worse off than another: the {rate} is {percent(each.compared[0].rate)} in each."
    return phrases.sentence(opening + text)


def group_records(metrics: Metrics) -> list[dict[str, object]]:
    """A row of a data frame for each group in each bounded comparison."""
    return [
        {
            "attribute": phrases.intersection(each.columns),
            "metric": each.rate,
            **({} if each.outcome is None else {"outcome": each.outcome}),
            "group": own.group,
            "rows": own.rows,
            "selected": own.selected,
            "rate": own.rate,
            **dict(zip(("lower", "upper"), own.rate_interval or (np.nan, np.nan), strict=True)),
            "impact_ratio": own.impact_ratio,
            "p_value": np.nan if own.fisher_p is None else own.fisher_p,
            "too_small": own.too_small,
        }
        for each in metrics.bounded
        for own in each.groups
    ]
