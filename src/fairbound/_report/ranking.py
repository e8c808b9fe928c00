"""How well a model's score and its risk rank test rows, and whether the risk is calibrated on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairbound._audit import (
    NO_SCORES,
    Band,
    Curve,
    auc_of,
    calibration_of,
    group_tail,
    in_order,
    quantiles,
    scores_by_code,
    whole,
)
from fairbound._data import Block, Floats, GroupLabelCoding, Population
from fairbound._estimators import Fitted
from fairbound._rates import Guarantee, share_of
from fairbound._render import (
    Span,
)
from fairbound._reporting import (
    Diagnostic,
    advisory,
)

_BANDS = 10  # tenths of the rows, as is usual
_ROWS_PER_BAND = 20  # a smaller band shows little but its members' own labels
_MANY_SAFE = 0.05  # of the rejected rows. Below this, the bound mostly swaps rows near the threshold

_CurvePair = tuple[Curve, Curve]


@dataclass(frozen=True)
class GroupScorePerformance:
    """One group, or with no ``columns`` everyone. ``observed`` is the share with the unfavourable label."""

    columns: tuple[str, ...]
    group: str
    rows: float
    auc: float
    auc_interval: Span | None
    risk_auc: float
    mean_risk: float
    observed: float


@dataclass(frozen=True)
class ScorePerformance:
    """``calibration`` holds bands of the risk, whose ``rate`` is the share with the unfavourable label."""

    n_rows: int
    groups: list[GroupScorePerformance]
    calibration: list[Band]


def scored(block: Block, fitted: Fitted[Guarantee], coding: GroupLabelCoding) -> tuple[Any, ...]:
    """Some rows' codes, weights, scores and risks. A model without a risk has NaN."""
    if not len(block):
        return ()
    X = fitted.rule.input_of(block, coding)
    risk = fitted.predict_risk(X) if fitted.risk else np.full(len(block), np.nan)
    return block.code, block.weight, fitted.rule.scores(X), risk


def rank(
    parts: list[tuple[Any, ...]], population: Population, views: list[tuple[str, ...]], confidence: float | None
) -> ScorePerformance:
    """The metrics of some `scored` blocks, for everyone and for the groups of each view."""
    code, weight, score, risk = map(np.concatenate, zip(*parts, strict=True))
    group, good = population.coding.group[code], population.coding.favourable[code]
    found, bands = list[GroupScorePerformance](), list[Band]()
    for columns in [(), *views]:
        labels, place = ["Everyone"], np.zeros_like(group)
        if columns:
            groups, places = in_order(population.groups, columns)
            labels, place = list(groups.names), places[group]
        if not (known := place >= 0).any():
            continue
        place, own, n_groups = place[known], weight[known], len(labels)
        tail = group_tail(1 - confidence, n_groups) if confidence else None
        _, auc, limits = auc_of(_curves(place, n_groups, good[known], score[known], own), tail or 1, low=False)
        risk_auc = np.full(n_groups, np.nan)
        if not np.isnan(risk).any():
            pairs = _curves(place, n_groups, ~good[known], risk[known], own)
            risk_auc = auc_of(pairs, 1, low=False)[1]
            if not columns:
                n_bands = np.clip(len(code) // _ROWS_PER_BAND, 1, _BANDS)
                edges = np.unique(quantiles(pairs[0], np.arange(1, n_bands + 1) / n_bands))
                bands = calibration_of(*pairs[0], edges, tail and tail / len(edges))
        size, *sums = (np.bincount(place, own * each, n_groups) for each in (1, risk[known], ~good[known]))
        mean, observed = share_of(sums, size)
        for at in np.flatnonzero(size):
            sure = tail and limits is not None and not np.isnan(auc[at])
            interval = tuple(np.asarray(limits)[:, at].tolist()) if sure else None
            metrics = auc[at], interval, risk_auc[at], mean[at], observed[at]
            found.append(GroupScorePerformance(columns, labels[at], whole(size[at]), *metrics))
    return ScorePerformance(len(code), found, bands)


def low_risk_rejections(parts: list[tuple[Any, ...]]) -> Iterator[Diagnostic]:
    """A diagnostic if many rejected rows of some `scored` blocks are safer than the typical selected one."""
    _, weight, score, risk = map(np.concatenate, zip(*parts, strict=True))
    selected = score > 0
    if np.isnan(risk).any() or not (weight[selected].sum() and weight[~selected].sum()):
        return
    typical = np.quantile(risk[selected], 0.5, weights=weight[selected], method="inverted_cdf")
    if (share := np.average(risk[~selected] < typical, weights=weight[~selected])) > _MANY_SAFE:
        yield advisory("low_risk_rejections", share=share)


def _curves(place: Any, n_groups: int, higher: Any, values: Floats, weight: Floats) -> list[_CurvePair]:
    """For each group, the values of the rows that should lie lower, and of those that should lie ``higher``."""
    found = dict(scores_by_code(GroupLabelCoding(n_groups).of(place, higher), values, None, None, weight, ranked=True))
    curves = np.fromiter((found.get(own, NO_SCORES).curve(True) for own in range(2 * n_groups)), object)
    return [(low, high) for low, high in GroupLabelCoding(n_groups).by_group(curves)]
