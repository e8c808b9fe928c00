"""Scores at every threshold at once: the worst gap is the greatest distance between two groups' distributions.

Only the truly worst pair and threshold matter to the gap's upper limit, which is Hoeffding's. The lower limit must
allow for the search. By the Dvoretzky-Kiefer-Wolfowitz inequality, twice a group's size times the square of its
curve's greatest error in one direction is at most exponentially distributed, so a pair's sum is at most gamma.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy.special import gammainccinv

from fairbound._audit.audit_data import AuditData
from fairbound._audit.group_names import in_order
from fairbound._audit.metrics.group_rates import compared_among, group_tail, shown_views, worst_of
from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics, Metrics, Share, whole
from fairbound._audit.score_distributions import NO_SCORES, Curve, ScoreDistribution, quantiles
from fairbound._audit.settings import AuditSettings
from fairbound._data import Floats, Groups
from fairbound._rates import Bound, Rate, claims, make_cells, share_of

_DRAWN = 40  # a curve is drawn at each 2.5% of the rows, but not at the ends, where one outlier would flatten it


@dataclass(frozen=True)
class Curves:
    """Each group's rate at some thresholds. Its true curve lies within its ``margin`` of it, at every threshold."""

    rate: str
    columns: tuple[str, ...]
    groups: list[str]
    thresholds: list[float]
    rates: list[list[float]]
    margins: list[float]


def scores_of(counts: AuditData, places: Any, n_groups: int, labels: set[int]) -> list[ScoreDistribution]:
    """The scores of the rows with these labels, for each group of a view and lastly for the unknown group."""
    parts: list[list[ScoreDistribution]] = [[] for _ in range(n_groups + 1)]
    for values, place in zip(counts.groups.values, places, strict=True):
        parts[place] += [counts.scores[values, label] for label in sorted(labels) if (values, label) in counts.scores]
    return [joined(own) for own in parts]


def joined(parts: list[ScoreDistribution]) -> ScoreDistribution:
    """Their sum, taken in halves so that no score is sorted more than a few times."""
    if len(parts) > 2:
        parts = [joined(parts[::2]), joined(parts[1::2])]
    return reduce(add, parts) if parts else NO_SCORES


def measure_all_thresholds(
    counts: AuditData, settings: AuditSettings, reference: dict[str, Any]
) -> tuple[Metrics, list[Curves]]:
    """The metrics of each comparison at its worst threshold, and the curves."""
    groups, criterion, found = counts.groups, settings.criterion, []
    shared = claims(Bound(max_gap=1).system(criterion.cells(groups)))
    for columns in shown_views(groups, criterion):
        known, places = in_order(groups, columns)
        for rate in criterion.rates:
            labels = {label for label, _ in rate.among}
            scores = scores_of(counts, places, len(known), labels)
            effective = counts.counted.regrouped(places, len(known)).fewest_independent(make_cells(known, [rate]))
            pairs = shared if columns in criterion.views(groups) else None
            found.append(_compare(known, scores, rate, settings, counts.weighted, effective, pairs, reference))
    return worst_of([each for each, _ in found], counts.counted.total), [curves for _, curves in found]


def _compare(
    groups: Groups,
    scores: list[ScoreDistribution],
    rate: Rate,
    settings: AuditSettings,
    weighted: bool,
    effective: Floats,
    shared: int | None,
    reference: dict[str, Any],
) -> tuple[ComparisonMetrics, Curves]:
    """``effective`` holds each group's effective number of independent rows."""
    curves, alpha = [each.curve(weighted) for each in scores], 1 - settings.confidence
    compared, sizes = compared_among(groups, rate, settings.criterion), np.array([each.total for each in curves])

    def selected(curve: Curve, thresholds: Any) -> Floats:
        return curve.below(thresholds) if settings.low else curve.total - curve.below(thresholds)

    def rates_at(thresholds: Any) -> Floats:
        return np.array([share_of(selected(curve, thresholds), curve.total) for curve in curves])

    # A group's lead over another peaks at a score of the one that lies higher, so only its own scores are tried.
    lead, where = np.zeros((2, len(groups), len(groups)))
    for own in (present := [cell for cell in compared.cells if sizes[cell]]):
        tried = curves[own].values
        below = curves[own].sums[:-1] / sizes[own]
        for other in present:
            if other != own and (other if settings.low else own) in compared.reference_cells:
                ahead, pair = (
                    curves[other].below(tried) / sizes[other] - below,
                    (other, own) if settings.low else (own, other),
                )
                lead[pair], where[pair] = ahead.max(), tried[ahead.argmax()]
    held = np.zeros(lead.shape, bool)
    held[np.ix_(compared.reference_cells, compared.cells)] = True
    np.fill_diagonal(held, False)
    gap = float(lead.max()) if len(present) == len(compared.cells) > 1 else np.nan
    cutoff = (
        float(where.flat[lead.argmax()])
        if lead.any()
        else float(min([np.inf, *(each.values[0] for each in curves if each.total)]))
    )

    inverse = 1 / np.fmax(effective, np.finfo(float).tiny ** 0.5)
    spread = np.sqrt((inverse[:, None] + inverse) / 2)[held]
    searched = gammainccinv(2, alpha / 2 / max(shared or held.sum(), 1))
    least = (lead[held] - np.sqrt(searched) * spread).max(initial=0)
    most = 1 if np.isnan(gap) else (lead[held] + np.sqrt(-np.log(alpha / 2)) * spread).max(initial=0)
    margins = np.sqrt(-np.log(group_tail(alpha, len(groups))) * inverse / 2)

    rates = rates_at(cutoff)
    wanted = tuple((dict(settings.criterion.control) | reference).get(column) for column in groups.columns)
    base = groups.values.index(wanted) if wanted in groups.values else max(present, key=rates.__getitem__, default=None)
    rows = tuple(
        GroupMetrics(
            group=name,
            values=groups.values[at],
            rows=whole(sizes[at]),
            selected=whole(float(selected(curves[at], cutoff))),
            rate=float(rates[at]),
            rate_interval=None if not sizes[at] else (max(rates[at] - margins[at], 0), min(rates[at] + margins[at], 1)),
            impact_ratio=np.nan if base is None else float(share_of(rates[at], rates[base])),
            impact_ratio_interval=None,
            error_rate=np.nan,
            too_small=(groups.columns, name) in settings.criterion.small,
        )
        for at, name in enumerate(groups.names)
    )
    metrics = ComparisonMetrics(
        rate=rate.name,
        columns=groups.columns,
        bounded=shared is not None,
        gap=gap,
        gap_interval=(float(least), float(min(most, 1))),
        ratio=np.nan,
        ratio_interval=None,
        reference=None if base is None else rows[base].group,
        groups=rows,
        unknown=Share(whole(sizes[-1]), whole(float(selected(curves[-1], cutoff))), float(rates[-1])),
        control=None if compared.control is None else rows[compared.control].group,
        cutoff=cutoff,
    )
    drawn = np.union1d(quantiles(curves, np.arange(1, _DRAWN) / _DRAWN), [cutoff] if sizes.any() else [])
    return metrics, Curves(
        rate.name,
        groups.columns,
        groups.names,
        drawn.tolist(),
        rates_at(drawn)[:-1].tolist(),
        np.minimum(margins, 1).tolist(),
    )
