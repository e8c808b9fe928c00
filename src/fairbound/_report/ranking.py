"""How well a model's score and its risk rank held-out rows, and whether the risk is calibrated on them."""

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
    phrases,
    quantiles,
    scores_by_kind,
    whole,
)
from fairbound._data import Block, Floats, Kinds, Population
from fairbound._estimators import Fitted
from fairbound._rates import Guarantee, share_of
from fairbound._render import Block as Part, LineChart, Noted, Paragraph, Section, Series, Span, Table, prose

_BANDS = 10  # tenths of the rows, as is usual
_ROWS_PER_BAND = 20  # a smaller band shows little but its members' own labels
_MANY_SAFE = 0.05  # of the refused rows. Below this, the bound mostly swaps rows near the cut-off
_RISK = (
    "The score makes the decisions, and the bound is about it. The risk is the chance of the unfavourable label, from "
    "the model without a bound. The risk carries no fairness guarantee: deciding or pricing by it undoes the bound."
)

Pair = tuple[Curve, Curve]


@dataclass(frozen=True)
class Ranked:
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
class Ranking:
    """``calibration`` holds bands of the risk, whose ``rate`` is the share with the unfavourable label."""

    n_rows: int
    groups: list[Ranked]
    calibration: list[Band]


def scored(block: Block, fitted: Fitted[Guarantee]) -> tuple[Any, ...]:
    """Some rows' kinds, weights, scores and risks. A model without a risk has NaN."""
    if not len(block):
        return ()
    risk = fitted.predict_risk(block.X) if fitted.risk else np.full(len(block), np.nan)
    return block.kind, block.weight, fitted.rule.scores(block.X), risk


def rank(
    parts: list[tuple[Any, ...]], population: Population, views: list[tuple[str, ...]], confidence: float | None
) -> Ranking:
    """The figures of some `scored` blocks, for everyone and for the groups of each view."""
    kind, weight, score, risk = map(np.concatenate, zip(*parts, strict=True))
    group, good = population.kinds.group[kind], population.kinds.favourable[kind]
    found, bands = list[Ranked](), list[Band]()
    for columns in [(), *views]:
        names, place = ["Everyone"], np.zeros_like(group)
        if columns:
            groups, places = in_order(population.groups, columns)
            names, place = list(groups.names), places[group]
        if not (known := place >= 0).any():
            continue
        place, own, n_groups = place[known], weight[known], len(names)
        tail = group_tail(1 - confidence, n_groups) if confidence else None
        _, auc, limits = auc_of(_curves(place, n_groups, good[known], score[known], own), tail or 1, low=False)
        risk_auc = np.full(n_groups, np.nan)
        if not np.isnan(risk).any():
            pairs = _curves(place, n_groups, ~good[known], risk[known], own)
            risk_auc = auc_of(pairs, 1, low=False)[1]
            if not columns:
                n_bands = np.clip(len(kind) // _ROWS_PER_BAND, 1, _BANDS)
                edges = np.unique(quantiles(pairs[0], np.arange(1, n_bands + 1) / n_bands))
                bands = calibration_of(*pairs[0], edges, tail and tail / len(edges))
        size, *sums = (np.bincount(place, own * each, n_groups) for each in (1, risk[known], ~good[known]))
        mean, observed = share_of(sums, size)
        for at in np.flatnonzero(size):
            sure = tail and limits is not None and not np.isnan(auc[at])
            interval = tuple(np.asarray(limits)[:, at].tolist()) if sure else None
            figures = auc[at], interval, risk_auc[at], mean[at], observed[at]
            found.append(Ranked(columns, names[at], whole(size[at]), *figures))
    return Ranking(len(kind), found, bands)


def safe_refusals(parts: list[tuple[Any, ...]]) -> Iterator[str]:
    """A caution if many refused rows of some `scored` blocks are safer than the typical selected one."""
    _, weight, score, risk = map(np.concatenate, zip(*parts, strict=True))
    selected = score > 0
    if np.isnan(risk).any() or not (weight[selected].sum() and weight[~selected].sum()):
        return
    typical = np.quantile(risk[selected], 0.5, weights=weight[selected], method="inverted_cdf")
    if (share := np.average(risk[~selected] < typical, weights=weight[~selected])) > _MANY_SAFE:
        yield (
            f"Of the held-out rows that the model refuses, {prose.percent(share)} have a lower risk than half of those "
            "that it selects. It cannot see the groups, so a tight bound makes it refuse safe rows that resemble a "
            "favoured group. Such refusals may be hard to justify; a looser bound makes fewer."
        )


def _curves(place: Any, n_groups: int, higher: Any, values: Floats, weight: Floats) -> list[Pair]:
    """For each group, the values of the rows that should lie lower, and of those that should lie ``higher``."""
    found = dict(scores_by_kind(Kinds(n_groups).of(place, higher), values, None, None, weight, ranked=True))
    curves = np.fromiter((found.get(own, NO_SCORES).curve(True) for own in range(2 * n_groups)), object)
    return [(low, high) for low, high in Kinds(n_groups).by_group(curves)]


def ranking_section(ranking: Ranking | None, n_rows: int, confidence: float | None) -> Section:
    """AUC by group, and the risk against what happened. ``n_rows`` were held out."""
    title = "AUC and calibration"
    if ranking is None:
        return Section(title, [Paragraph("Not measured. They need labelled rows that the model was not fitted to.")])
    size = "Rows" if ranking.groups[0].rows == ranking.n_rows else "Weight"
    header = ["Group", size, "AUC of the score", "AUC of the risk", "Mean risk", "Unfavourable labels"]
    several = len({each.columns for each in ranking.groups}) > 2
    rows: list[list[str | Noted]] = [
        [
            f"{phrases.crossing(each.columns)}: " * (several and bool(each.columns)) + each.group,
            prose.count(each.rows),
            Noted(prose.number(each.auc), prose.span(each.auc_interval)),
            prose.number(each.risk_auc),
            prose.percent(each.mean_risk),
            prose.percent(each.observed),
        ]
        for each in ranking.groups
    ]
    note = f"On {f'a random {ranking.n_rows:,} of ' * (ranking.n_rows < n_rows)}the held-out rows."
    note += f" The {prose.level(confidence)} intervals hold at any size, and so are wide." if confidence else ""
    if not ranking.calibration:
        absent = Paragraph("This model was saved without a calibrated risk. Fit it again to get one.")
        return Section(
            title, [Paragraph(note, aside=True), Table("AUC", header[:3], [row[:3] for row in rows]), absent]
        )
    blocks: list[Part] = [Paragraph(_RISK), Paragraph(note, aside=True), Table("AUC and mean risk", header, rows)]
    return Section(title, [*blocks, _calibration(ranking.calibration, size)])


def _calibration(bands: list[Band], size: str) -> Table:
    rows: list[list[str | Noted]] = [
        [str(at), prose.count(band.rows), prose.percent(band.mean_score), prose.share(band.rate, band.rate_interval)]
        for at, band in enumerate(bands, start=1)
    ]
    means = [band.mean_score for band in bands]
    ends = [0, max(means)]
    lines = [Series("Held-out rows", means, [band.rate for band in bands]), Series("If calibrated", ends, ends)]
    chart = LineChart("Mean risk in the band (%)", "Unfavourable labels", [_in_percent(line) for line in lines])
    return Table("Calibration of the risk", ["Band of risk", size, "Mean risk", "Unfavourable labels"], rows, chart)


def _in_percent(line: Series) -> Series:
    return line._replace(x=[100 * each for each in line.x])
