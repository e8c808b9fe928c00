"""From counts to each group's rates, and to the gaps and ratios with their intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._audit.audit_data import OneVsRest
from fairbound._audit.group_names import in_order
from fairbound._audit.metrics.adverse_impact import with_impact
from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics, Metrics, Share, whole
from fairbound._data import MAX_GROUPS, Floats, Groups
from fairbound._rates import (
    FALSE_POSITIVE_RATE,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    Binomial,
    Counts,
    Criterion,
    Rate,
    RateComparison,
    at_best,
    at_worst,
    claims,
    make_cells,
    share_of,
)
from fairbound._render import Span


def measure(
    groups: Groups,
    counted: Counts,
    criterion: Criterion,
    *,
    confidence: float | None = None,
    labelled: bool = True,
    everything: bool = False,
    reference: Mapping[str, Any] | None = None,
    by_class: OneVsRest | None = None,
) -> Metrics:
    """The metrics of some decisions, with intervals if a confidence is given.

    The comparisons are those that the constraint bounds, the selection rate, and the intersection even if it is not
    bounded. ``everything`` adds each column on its own, and for a plain counts the other rates.
    ``reference`` holds a chosen value for any column. A floor in the bound takes its share of the confidence.
    ``by_class`` are compared in the place of ``counted``, which then gives only the metrics about all the rows.
    """
    totals, by_class = counted, by_class or {None: counted}
    binary = None in by_class
    plain = binary and not by_class[None].strata
    others = (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE) if everything and labelled and plain else ()
    shared = 0
    if confidence is not None:
        bound = replace(criterion.bound.fairness, max_gap=1)  # the gap has an interval even if it is not bounded
        shared = len(by_class) * claims(bound.system(criterion.cells(groups)))
    alpha = None if confidence is None else 1 - confidence
    method = _Method(criterion, alpha, shared, labelled, dict(criterion.control) | dict(reference or {}))
    bounded = criterion.views(groups)
    comparisons = [
        method.compare(known, places, outcome, own_counts, rate, rate in criterion.rates and columns in bounded)
        for columns in shown_views(groups, criterion, everything=everything)
        for known, places in [in_order(groups, columns)]
        for outcome, own_counts in by_class.items()
        for rate in dict.fromkeys((*criterion.rates, SELECTION_RATE, *others))
    ]
    accuracy, balanced = totals.accuracy, float(1 - totals.error_rates.mean())
    if labelled and not binary:
        right, size = np.transpose([(each.confusion[1, 1], each.by_label[1]) for each in by_class.values()])
        accuracy, balanced = float(right.sum() / size.sum()), float(np.nanmean(share_of(right, size)))
    return replace(
        worst_of(comparisons, totals.total),
        selection_rate=totals.selection_rate if binary else np.nan,
        accuracy=accuracy if labelled else np.nan,
        balanced_accuracy=balanced if labelled else np.nan,
    )


def shown_views(groups: Groups, criterion: Criterion, *, everything: bool = True) -> list[tuple[str, ...]]:
    """The sets of columns that are shown, those that are bounded first."""
    extra = groups.views(False) * everything + groups.views(True) * (len(groups) <= MAX_GROUPS)
    return list(dict.fromkeys(criterion.views(groups) + extra))


def worst_of(comparisons: Sequence[ComparisonMetrics], rows: float) -> Metrics:
    """Figures that hold only the worst gap and ratio of the bounded comparisons."""
    worst = [each for each in comparisons if each.bounded]
    return Metrics(
        rows=whole(rows),
        selection_rate=np.nan,
        accuracy=np.nan,
        balanced_accuracy=np.nan,
        objective_value=np.nan,
        gap=float(np.max([each.gap for each in worst])),
        gap_interval=_extreme(np.max, [each.gap_interval for each in worst]),
        ratio=float(np.min([each.ratio for each in worst])),
        ratio_interval=_extreme(np.min, [each.ratio_interval for each in worst]),
        comparisons=tuple(comparisons),
    )


def group_tail(alpha: float, n_groups: int) -> float:
    """The tail of each group's limits, such that those of one rate all hold together."""
    return alpha / (2 * max(n_groups, 1))


def compared_among(groups: Groups, rate: Rate, criterion: Criterion) -> RateComparison:
    """The comparison of one view's groups, whose cells are their positions. It has none if it lacks its control."""
    (own,) = make_cells(groups, [rate], small=frozenset(criterion.small), control=criterion.control).comparisons
    kept = np.flatnonzero([(groups.columns, name) not in criterion.small for name in groups.names])
    if criterion.control and own.control is None:
        return replace(own, cells=kept[:0])
    return replace(own, cells=kept, control=None if own.control is None else int(kept[own.control]))


@dataclass(frozen=True)
class _Method:
    """``shared`` is the number of claims among which the bounded comparisons share their chance of a wrong failure."""

    criterion: Criterion
    alpha: float | None
    shared: int
    labelled: bool
    reference: Mapping[str, Any]

    def compare(
        self, groups: Groups, places: Any, outcome: str | None, own_counts: Counts, rate: Rate, bounded: bool
    ) -> ComparisonMetrics:
        unknown, own_counts = own_counts.regrouped((places < 0) - 1, 1), own_counts.regrouped(places, len(groups))
        cells, compared = make_cells(groups, [rate]), compared_among(groups, rate, self.criterion)
        kept = np.array([(groups.columns, name) not in self.criterion.small for name in groups.names], dtype=bool)
        evidence, (accepted, total) = own_counts.evidence(cells, kept), cells.counts(own_counts.weights)
        rates, defined = evidence.rates, ~np.isnan(evidence.rates)
        if own_counts.moments:
            accepted = rates * total
        gap, ratio = compared.disparity(rates) if len(compared.cells) > 1 else (np.nan, np.nan)
        wanted = tuple(self.reference.get(column) for column in groups.columns)
        chosen = groups.values.index(wanted) if wanted in groups.values else None
        highest = max(np.flatnonzero(kept & defined).tolist(), key=lambda at: (rates[at], total[at]), default=None)
        base = highest if chosen is None else chosen

        gap_interval = ratio_interval = None
        limits: Sequence[Span | None] = [None] * len(groups)
        impact_limits = limits
        if (alpha := self.alpha) is not None:
            provable = not np.isnan(gap) and evidence.total[compared.cells].all()
            pairs = self.shared if bounded else len(compared.reference_cells) * (len(compared.cells) - 1)
            least_gap, most_ratio = at_best(compared, evidence, alpha / 2 / max(pairs, 1))
            most_gap, least_ratio = at_worst(compared, evidence, alpha / 2) if provable else (1.0, 0.0)
            gap_interval, ratio_interval = (least_gap, most_gap), (least_ratio, most_ratio)
            every, tail = np.arange(len(groups)), group_tail(alpha, len(groups))
            lower, upper = evidence.lower(every, tail), evidence.upper(every, tail)
            limits = list(zip(lower.tolist(), upper.tolist(), strict=True))
            impact_limits = [_impact_limits(lower, upper, cell, chosen, kept) for cell in range(len(groups))]

        wrong = np.tensordot(own_counts.weights, rate.masks[1] * (1 - np.eye(2)))
        rows = [
            GroupMetrics(
                group=name,
                values=groups.values[cell],
                rows=whole(total[cell]),
                selected=whole(accepted[cell]),
                rate=float(rates[cell]),
                rate_interval=limits[cell] if defined[cell] else None,
                impact_ratio=(impact := np.nan if base is None else float(share_of(rates[cell], rates[base]))),
                impact_ratio_interval=None if np.isnan(impact) else impact_limits[cell],
                error_rate=float(share_of(wrong[cell], total[cell])) if self.labelled else np.nan,
                too_small=not kept[cell],
            )
            for cell, name in enumerate(groups.names)
        ]
        if base is not None and highest is not None:
            unweighted = not own_counts.squares or np.array_equal(own_counts.squares.table, own_counts.table)
            tests = alpha is not None and isinstance(evidence, Binomial) and unweighted
            sizes = [(size, evidence.total[base]) if tests else None for size in evidence.total]
            rows = [with_impact(row, rows[base], rows[highest], own) for row, own in zip(rows, sizes, strict=True)]
        selected, size = np.tensordot(rate.masks, unknown.confusion)
        return ComparisonMetrics(
            rate=rate.name,
            columns=groups.columns,
            bounded=bounded,
            gap=gap,
            gap_interval=gap_interval,
            ratio=ratio,
            ratio_interval=ratio_interval,
            reference=None if base is None else rows[base].group,
            groups=tuple(rows),
            unknown=Share(whole(size), whole(selected), float(share_of(selected, size))),
            control=None if compared.control is None else rows[compared.control].group,
            outcome=outcome,
        )


def _impact_limits(lower: Floats, upper: Floats, cell: int, chosen: int | None, kept: NDArray[np.bool_]) -> Span:
    """Limits of a rate over the chosen cell's, or else over the truly highest of those kept, which may be its own."""
    others = kept & (np.arange(len(kept)) != cell)
    if cell == chosen or (chosen is None and not others.any()):
        return 1.0, 1.0
    with np.errstate(divide="ignore"):
        if chosen is not None:
            return float(lower[cell] / upper[chosen]), float(upper[cell] / lower[chosen])
        least, most = lower[cell] / upper[others].max(), upper[cell] / lower[others].max()
    ceiling = 1 if kept[cell] else np.inf
    return float(min(least, ceiling)), float(min(most, ceiling))


def _extreme(pick: Any, intervals: list[Span | None]) -> Span | None:
    if None in intervals:
        return None
    low, high = pick(intervals, axis=0).tolist()
    return low, high
