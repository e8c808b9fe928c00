"""How well each group is decided and scored. These metrics stand beside the verdict, and never enter it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import ndtri

from fairbound._audit.audit_data import AuditData, OneVsRest
from fairbound._audit.group_names import in_order
from fairbound._audit.metrics.all_thresholds import scores_of
from fairbound._audit.metrics.group_rates import group_tail, shown_views
from fairbound._audit.metrics.records import whole
from fairbound._audit.score_distributions import Curve, ScoreMoments, area_under_roc, quantiles
from fairbound._audit.settings import AuditSettings
from fairbound._data import Floats, Groups
from fairbound._rates import (
    FALSE_POSITIVE_RATE,
    PERFORMANCE,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    Binomial,
    Counts,
    Evidence,
    Stratified,
    make_cells,
    share_of,
)
from fairbound._render import Span

_BANDS = 5  # of the score, with about equal numbers of rows: few enough for a small group, and for a page's width
_DIGITS = 11  # of a sum over the rows; rounding in floating point seldom reaches so far

Column = tuple[str, Floats, Floats | None]
"""A metric's name, its value for each group, and their lower and upper limits if it has any."""


@dataclass(frozen=True)
class Band:
    """One group's rows with a score above the last band's, and ``up_to`` this; ``rate`` have the favourable label."""

    up_to: float
    rows: float
    mean_score: float
    rate: float
    rate_interval: Span | None


@dataclass(frozen=True)
class Performance:
    """For each group of some columns, its metrics by name. Mean scores are held against the ``reference`` group's."""

    columns: tuple[str, ...]
    reference: str | None
    groups: list[dict[str, Any]]


def performance(
    counts: AuditData, settings: AuditSettings, by_class: OneVsRest, reference: dict[str, Any]
) -> Iterator[Performance]:
    """The metrics that the labels and the scores allow, for each column and for the intersection."""
    labelled = counts.labels is not None
    if not (labelled or counts.scores):
        return
    ranked = labelled and bool(counts.scores) and all(each.values is not None for each in counts.scores.values())
    every = [each.curve(counts.weighted) for each in counts.scores.values()]
    edges = np.unique(quantiles(every, np.arange(1, _BANDS + 1) / _BANDS))
    for columns in shown_views(counts.groups, settings.criterion):
        groups, places = in_order(counts.groups, columns)
        if not len(groups):
            continue
        tail, base = group_tail(1 - settings.confidence, len(groups)), None
        sizes, found = counts.counted.regrouped(places, len(groups)).by_group, list[Column]()
        rows: list[dict[str, Any]] = [
            {"group": name, "rows": whole(size)} for name, size in zip(groups.names, sizes, strict=True)
        ]
        kept = _independent_shares(groups, counts.counted.regrouped(places, len(groups)))
        if labelled and settings.task != "regression":
            regrouped = {name: own_counts.regrouped(places, len(groups)) for name, own_counts in by_class.items()}
            found += _of_decisions(groups, regrouped, tail, kept[2])
        if counts.scores:
            bad, good = (scores_of(counts, places, len(groups), {label})[:-1] for label in (0, 1))
            pairs = list(zip(bad, good, strict=True))
            moments = [one.moments[counts.weighted].joined(other.moments[counts.weighted]) for one, other in pairs]
            wanted = tuple((dict(settings.criterion.control) | reference).get(column) for column in columns)
            base = groups.values.index(wanted) if wanted in groups.values else int(sizes.argmax())
            found += _of_moments([_steady(each) for each in moments], base, tail, counts.weighted, kept[2])
            if ranked and all(each.values is not None for each in bad + good):
                curves = [(one.curve(counts.weighted), other.curve(counts.weighted)) for one, other in pairs]
                found.append(auc_of(curves, tail, low=settings.low, kept=kept[:2].T))
                for row, own, share in zip(rows, curves, kept[2], strict=True):
                    row["calibration"] = calibration_of(*own, edges, None if counts.weighted else tail, share)
        for name, values, limits in found:
            for at, row in enumerate(rows):
                row[name] = float(values[at])
                unknown = limits is None or counts.weighted or np.isnan(limits[:, at] + values[at]).any()
                row[f"{name}_interval"] = None if limits is None or unknown else tuple(limits[:, at].tolist())
        yield Performance(columns, None if base is None else groups.names[base], rows)


def _limits(evidence: Evidence, tail: Any) -> Floats:
    every = np.arange(len(evidence.total))
    return np.array([evidence.lower(every, tail), evidence.upper(every, tail)])


def _independent_shares(groups: Groups, counts: Counts) -> Floats:
    """The least share of each group's rows that count as independent: of label 0, of label 1, and of all.

    Here and below, ``kept`` is such a share. It is 1 unless people have several rows.
    """
    if counts.people is None:
        return np.ones((3, len(groups)))
    every = (make_cells(groups, [rate]) for rate in (FALSE_POSITIVE_RATE, TRUE_POSITIVE_RATE, SELECTION_RATE))
    return np.fmin([share_of(counts.fewest_independent(own), own.counts(counts.weights)[1]) for own in every], 1)


def _of_decisions(groups: Groups, by_class: OneVsRest, tail: float, kept: Floats) -> Iterator[Column]:
    tables = np.array([own_counts.weights for own_counts in by_class.values()])
    shares = np.array([_independent_shares(groups, own_counts)[:2] for own_counts in by_class.values()])
    own: Evidence
    if None in by_class:
        pooled = replace(by_class[None].without_strata(), squares=None)
        for rate in PERFORMANCE:
            own = pooled.evidence(make_cells(groups, [rate]))
            yield rate.name, own.rates, _limits(own, tail)
        tables = np.array([tables[0], tables[0, :, ::-1, ::-1]])
        shares = np.array([shares[0], shares[0, ::-1]])
    right, size, share = tables[:, :, 1, 1], tables[:, :, 1].sum(axis=2), shares[:, 1]
    if None not in by_class:
        own = Binomial(right.sum(axis=0) * kept, size.sum(axis=0) * kept)
        yield "accuracy", own.rates, _limits(own, tail)
        right, size, share = (each[size.any(axis=1)] for each in (right, size, share))
    recalls = [Binomial(*pair) for pair in zip(right * share, size * share, strict=True)]
    limits = np.mean([_limits(each, tail / len(recalls)) for each in recalls], axis=0)
    yield "balanced_accuracy", np.mean([each.rates for each in recalls], axis=0), limits


def _steady(moments: ScoreMoments) -> ScoreMoments:
    """Without the last digits, which depend on the order in which the rows were added."""
    weight, mean, squares, *errors = (float(f"{each:.{_DIGITS}g}") for each in (*moments[:3], *moments.errors))
    return ScoreMoments(weight, mean, squares, np.array(errors))


def _of_moments(moments: list[ScoreMoments], base: int, tail: float, weighted: bool, kept: Any = 1) -> Iterator[Column]:
    """The difference of means is in pooled standard deviations. Its interval supposes scores that are about normal."""
    size, mean, squares, errors = map(np.array, zip(*moments, strict=True))
    mean = np.where(size > 0, mean, np.nan)
    yield "mean_score", mean, None
    freedom = size + size[base] - 2 * (not weighted)
    with np.errstate(invalid="ignore"):
        difference = share_of(mean - mean[base], np.sqrt(share_of(squares + squares[base], freedom)))
    centre = difference * (1 - share_of(1, 4 * freedom))
    effective = size * kept
    of_deviation = share_of(difference**2, 2 * (effective + effective[base] - 2))
    error = np.sqrt(share_of(1, effective) + share_of(1, effective[base]) + of_deviation)
    error[base] = np.nan
    yield "standardised_mean_difference", difference, centre + np.outer([1, -1], ndtri(tail) * error)
    if not np.isnan(errors).any():
        bias, absolute, square = share_of(errors.T, size)
        yield from (("mean_error", bias, None), ("mean_absolute_error", absolute, None))
        yield "root_mean_squared_error", np.sqrt(square), None


def auc_of(curves: list[tuple[Curve, Curve]], tail: float, *, low: bool, kept: Any = 1) -> Column:
    """As a U-statistic, it obeys Chernoff's bound for as many trials as the rarer label has rows (Hoeffding)."""
    sizes = np.array([(bad.total, good.total) for bad, good in curves])
    auc = np.array([area_under_roc(*pair) for pair in curves])
    auc, trials = 1 - auc if low else auc, (sizes * kept).min(axis=1, keepdims=True)
    return "auc", auc, _limits(Stratified(np.nan_to_num(auc)[:, None] * trials, trials, np.ones(1)), tail)


def _band_sums(curve: Curve, edges: Floats) -> Floats:
    ends, weight = np.searchsorted(curve.values, edges, "right"), np.diff(curve.sums)
    with np.errstate(invalid="ignore"):
        return np.array([curve.values[start:end] @ weight[start:end] for start, end in pairwise([0, *ends])])


def calibration_of(bad: Curve, good: Curve, edges: Floats, tail: float | None, kept: float = 1) -> list[Band]:
    """The share of the second curve in each band of the scores."""
    others, favourable = (np.diff(each.below(edges, inclusive=True), prepend=0) for each in (bad, good))
    sums = _band_sums(bad, edges) + _band_sums(good, edges)
    own = Binomial(favourable, others + favourable)
    limits = None if tail is None else _limits(Binomial(own.accepted * kept, own.total * kept), tail).T.tolist()
    means = share_of(sums, own.total)
    return [
        Band(
            float(edges[at]),
            whole(size),
            float(means[at]),
            float(own.rates[at]),
            tuple(limits[at]) if limits and size else None,
        )
        for at, size in enumerate(own.total)
    ]
