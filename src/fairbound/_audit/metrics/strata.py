"""What the strata show: each one's table, the Mantel-Haenszel test, and any pair that pooling reverses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from fairbound._audit.audit_data import OneVsRest
from fairbound._audit.group_names import in_order
from fairbound._audit.metrics.records import ComparisonMetrics, Metrics, Share, whole
from fairbound._data import Floats, Groups
from fairbound._rates import RATES, ROUNDING, Stratified, make_cells, share_of


@dataclass(frozen=True)
class StratifiedGroup:
    """One group's counts in each stratum, and its common odds ratio and Mantel-Haenszel test against the reference."""

    group: str
    pooled_rate: float
    odds_ratio: float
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
    groups: Groups, by_class: OneVsRest, metrics: Metrics, *, weighted: bool
) -> Iterator[StratifiedComparison]:
    """Each bounded comparison's strata. Unequal weights allow no test."""
    for each in metrics.bounded:
        known, places = in_order(groups, each.columns)
        own_counts = by_class[each.outcome].regrouped(places, len(known))
        if own_counts.strata:
            kept = np.array([not group.too_small for group in each.groups])
            cells = make_cells(known, [RATES[each.rate]])
            found = replace(own_counts, squares=None, people=None).within_strata(cells, kept)  # to be shown
            yield _stratified(each, own_counts.strata, found, own_counts.design_effects(cells, kept), weighted)


def _stratified(
    each: ComparisonMetrics, strata: tuple[str, ...], found: Stratified, effects: Floats, weighted: bool
) -> StratifiedComparison:
    """The test's statistic is divided by the greater of the two groups' design ``effects``, after Rao and Scott."""
    x, n, shares = found.accepted, found.sizes, found.shares
    names = [group.group for group in each.groups]
    base = int(n.sum(axis=1).argmax()) if each.reference is None else names.index(each.reference)
    y, m = x[base], n[base]
    total, selected = n + m, x + y
    odds = share_of(*(np.nansum(share_of(own, total), axis=1) for own in (x * (m - y), (n - x) * y)))
    excess = np.nansum(x - share_of(n * selected, total), axis=1)
    variance = np.nansum(share_of(n * m * selected * (total - selected), total**2 * (total - 1)), axis=1)
    statistic = share_of(excess**2, variance * np.maximum(effects, effects[base]) * (not weighted))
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
