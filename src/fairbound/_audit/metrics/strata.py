"""What the strata show: each one's table, the Mantel-Haenszel test, and any pair that pooling reverses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, ndtri

from fairbound._audit.audit_data import OneVsRest
from fairbound._audit.group_names import in_order
from fairbound._audit.metrics.records import ComparisonMetrics, Metrics, Share, whole
from fairbound._data import Floats, Groups
from fairbound._rates import RATES, ROUNDING, Stratified, make_cells, share_of
from fairbound._render import Span


@dataclass(frozen=True)
class StratifiedGroup:
    """One group's counts in each stratum, and its common odds ratio and Mantel-Haenszel test against the reference."""

    group: str
    pooled_rate: float
    odds_ratio: float
    odds_ratio_interval: Span | None
    mantel_haenszel: float
    mantel_haenszel_p: float
    strata: list[Share]
    lacks: list[str]
    rows_set_aside: float


@dataclass(frozen=True)
class StratifiedComparison:
    """A bounded comparison by stratum. In each ``reversed`` pair, the first leads within strata and trails pooled."""

    rate: str
    columns: tuple[str, ...]
    outcome: str | None
    reference: str | None
    strata: tuple[str, ...]
    weights: list[float]
    groups: list[StratifiedGroup]
    reversed: list[tuple[str, str]]
    design_effect: float

    def chance(self, pair: tuple[str, str]) -> float:
        """The lower p-value of a pair's two leads, pooled and within strata. It is NaN where there is no test."""
        if all(np.isnan(own.mantel_haenszel) for own in self.groups):
            return np.nan
        cells = [[(each.selected, each.rows) for each in own.strata] for own in self.groups if own.group in pair]
        x, n = np.transpose(cells, (2, 0, 1))
        pooled = _deviations(x.sum(axis=1, keepdims=True), n.sum(axis=1, keepdims=True), np.ones(1))
        return float(chdtrc(1, max(pooled, _deviations(x, n, np.array(self.weights))) ** 2 / self.design_effect))


def _deviations(x: Floats, n: Floats, weights: Floats) -> float:
    """Two groups' weighted difference in rates, over its standard error if each stratum's rates were equal."""
    common, (first, second) = share_of(x.sum(axis=0), n.sum(axis=0)), share_of(x, n)
    variance = np.nansum(weights**2 * common * (1 - common) * share_of(1, n).sum(axis=0))
    return float(share_of(abs(np.nansum(weights * (first - second))), np.sqrt(variance)))


def within_strata(
    groups: Groups, by_class: OneVsRest, metrics: Metrics, confidence: float, *, weighted: bool
) -> Iterator[StratifiedComparison]:
    """Each bounded comparison's strata. Unequal weights allow no test and no interval."""
    for each in metrics.bounded:
        known, places = in_order(groups, each.columns)
        own_counts = by_class[each.outcome].regrouped(places, len(known))
        if own_counts.strata:
            kept = np.array([not group.too_small for group in each.groups])
            cells = make_cells(known, [RATES[each.rate]])
            found = replace(own_counts, squares=None, people=None).within_strata(cells, kept)  # to be shown
            effects = own_counts.design_effects(cells, kept)
            yield _stratified(each, own_counts.strata, found, effects, None if weighted else confidence)


def _common_odds_ratio(x: Floats, n: Floats, y: Floats, m: Floats) -> tuple[Floats, Floats]:
    """The Mantel-Haenszel odds ratio of x in n against y in m, and the variance of its logarithm.

    The last axis is the stratum. The variance is that of Robins, Breslow and Greenland (1986), which holds both for a
    few large strata and for many small ones.
    """
    r, s, p = (np.nan_to_num(share_of(own, n + m)) for own in (x * (m - y), (n - x) * y, x + m - y))
    q, sum_r, sum_s = 1 - p, r.sum(axis=1), s.sum(axis=1)
    terms = (p * r, sum_r**2), (p * s + q * r, sum_r * sum_s), (q * s, sum_s**2)
    return share_of(sum_r, sum_s), np.sum([share_of(own.sum(axis=1), 2 * scale) for own, scale in terms], axis=0)


def _stratified(
    each: ComparisonMetrics, strata: tuple[str, ...], found: Stratified, effects: Floats, confidence: float | None
) -> StratifiedComparison:
    """Variances are multiplied by the greater of the two groups' design ``effects``, after Rao and Scott."""
    x, n, shares = found.accepted, found.sizes, found.shares
    names = [group.group for group in each.groups]
    base = int(n.sum(axis=1).argmax()) if each.reference is None else names.index(each.reference)
    y, m = x[base], n[base]
    total, selected = n + m, x + y
    effect = np.maximum(effects, effects[base])
    odds, log_variance = _common_odds_ratio(x, n, y, m)
    reach = np.exp(ndtri((1 + (confidence or np.nan)) / 2) * np.sqrt(log_variance * effect))
    reach[base] = np.nan
    excess = np.nansum(x - share_of(n * selected, total), axis=1)
    variance = np.nansum(share_of(n * m * selected * (total - selected), total**2 * (total - 1)), axis=1)
    statistic = share_of(excess**2, variance * effect * (confidence is not None))
    statistic[base] = np.nan
    pooled, stratified = share_of(x.sum(axis=1), n.sum(axis=1)), share_of(x, n)
    rates = np.array([np.nan if group.too_small else group.rate for group in each.groups])
    lead, pooled_lead = rates[:, None] - rates, pooled[:, None] - pooled
    pairs = np.argwhere((lead > ROUNDING) & (pooled_lead < -ROUNDING)).tolist()
    pairs.sort(key=lambda pair: pooled_lead[*pair] - lead[*pair])
    rows = [
        StratifiedGroup(
            name,
            float(pooled[at]),
            float(odds[at]),
            (float(odds[at] / reach[at]), float(odds[at] * reach[at])) if np.isfinite(reach[at]) else None,
            float(statistic[at]),
            float(chdtrc(1, statistic[at])),
            [
                Share(whole(size), whole(own), rate)
                for size, own, rate in zip(n[at], x[at], stratified[at], strict=True)
            ],
            [strata[place] for place in np.flatnonzero((n[at] == 0) & (shares > 0))],
            whole(n[at] @ (shares == 0)),
        )
        for at, name in enumerate(names)
    ]
    flipped = [(names[a], names[b]) for a, b in pairs if each.control in (None, names[a], names[b])]
    return StratifiedComparison(
        each.rate, each.columns, each.outcome, names[base], strata, shares.tolist(), rows, flipped, float(effects.max())
    )
