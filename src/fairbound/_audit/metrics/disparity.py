"""Gaps and ratios as every report shows them, and the pair of groups that they come from."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics, Metrics
from fairbound._rates import RATE_METRICS, Bound
from fairbound._render import Number, number, series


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


def clause(metrics: Metrics, bound: Bound) -> str:
    """The metrics that the bound is about, as in "the gap is 0.120 (interval 0.080 to 0.160)"."""
    return series([f"the {name} is {metric(metrics, bound).inline}" for name, metric in bounded(bound).items()])


def worst_pair(metrics: Metrics, bound: Bound) -> tuple[ComparisonMetrics, GroupMetrics, GroupMetrics] | None:
    """The bounded comparison that is worst, its lowest group, and the group that this is held against."""
    if not (defined := [each for each in metrics.bounded if each.gap > 0]):
        return None
    by_ratio = bound.max_gap is None and bound.min_ratio is not None
    worst = max(defined, key=lambda each: -each.ratio if by_ratio else each.gap)
    low, *_, high = sorted(worst.compared, key=lambda group: group.rate)
    return worst, low, next((group for group in worst.groups if group.group == worst.control), high)
