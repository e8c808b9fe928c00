"""The figures that a tally of decisions gives. The fields' names are the keys of the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import MAX_GROUPS, Floats, Groups
from fairbound._rates import (
    FALSE_POSITIVE_RATE,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    Aim,
    Notion,
    Rate,
    Tally,
    best_case,
    lower_limit,
    make_cells,
    share_of,
    upper_limit,
    worst_case,
)
from fairbound._render import Span, reading_order


@dataclass(frozen=True)
class GroupFigures:
    """One rate of one group: ``selected`` out of ``rows``. ``error_rate`` is over the same rows.

    A group that is ``too_small`` is in no gap or ratio.
    """

    group: str
    values: tuple[Any, ...]
    rows: float
    selected: float
    rate: float
    rate_interval: Span | None
    impact_ratio: float
    impact_ratio_interval: Span | None
    error_rate: float
    too_small: bool


@dataclass(frozen=True)
class Unknown:
    """The rows that a comparison leaves out, because their group is missing."""

    rows: float
    selected: float
    rate: float


@dataclass(frozen=True)
class ComparisonFigures:
    """One rate across the groups of some columns; ``bounded`` if the constraint is about it."""

    rate: str
    columns: tuple[str, ...]
    bounded: bool
    gap: float
    gap_interval: Span | None
    ratio: float
    ratio_interval: Span | None
    reference: str | None
    groups: tuple[GroupFigures, ...]
    unknown: Unknown

    @property
    def compared(self) -> list[GroupFigures]:
        return [group for group in self.groups if not group.too_small]


@dataclass(frozen=True)
class Figures:
    """One model's decisions on one set of rows. Gap and ratio are the worst of the bounded comparisons."""

    rows: float
    selection_rate: float
    accuracy: float
    balanced_accuracy: float
    objective_value: float
    gap: float
    gap_interval: Span | None
    ratio: float
    ratio_interval: Span | None
    comparisons: tuple[ComparisonFigures, ...]

    @property
    def bounded(self) -> list[ComparisonFigures]:
        return [each for each in self.comparisons if each.bounded]


def measure(
    groups: Groups,
    tally: Tally,
    notion: Notion,
    *,
    aim: Aim | None = None,
    confidence: float | None = None,
    labelled: bool = True,
    everything: bool = False,
    reference: Mapping[str, Any] | None = None,
) -> Figures:
    """The figures of a tally, with intervals if a confidence is given.

    The comparisons are those that the constraint bounds, the selection rate, and the crossing even if it is not
    bounded. ``everything`` adds the other rates, and each column on its own.
    ``reference`` holds a chosen value for any column.
    """
    others = (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE) if everything and labelled else ()
    rates, judged = dict.fromkeys((*notion.rates, SELECTION_RATE, *others)), groups.views(notion.crossed)
    extra = groups.views(False) * everything + groups.views(True) * (len(groups) <= MAX_GROUPS)
    views = [_project(groups, tally, columns) for columns in dict.fromkeys(judged + extra)]
    n_cells = len(rates) * sum(len(known) for known, _, _ in views)
    alpha = None if confidence is None else 1 - confidence
    comparisons = tuple(
        _compare(
            view,
            rate,
            rate in notion.rates and view[0].columns in judged,
            alpha,
            n_cells,
            labelled,
            reference or {},
            notion,
        )
        for view in views
        for rate in rates
    )
    worst = [each for each in comparisons if each.bounded]
    return Figures(
        rows=_count(tally.total),
        selection_rate=tally.selection_rate,
        accuracy=tally.accuracy if labelled else np.nan,
        balanced_accuracy=float(1 - tally.error_rates.mean()) if labelled else np.nan,
        objective_value=np.nan if aim is None else aim.value(tally),
        gap=float(np.max([each.gap for each in worst])),
        gap_interval=_extreme(np.max, [each.gap_interval for each in worst]),
        ratio=float(np.min([each.ratio for each in worst])),
        ratio_interval=_extreme(np.min, [each.ratio_interval for each in worst]),
        comparisons=comparisons,
    )


def cell_tail(alpha: float, n_cells: int) -> float:
    """The tail of each group's limits: all of them together spend half of alpha."""
    return alpha / (4 * max(n_cells, 1))


def _project(groups: Groups, tally: Tally, columns: tuple[str, ...]) -> tuple[Groups, Tally, Tally]:
    """The known groups of some columns in reading order, their tally, and the tally of the rest as one group."""
    known, places = groups.project(columns)
    order = sorted(range(len(known)), key=lambda at: [*map(reading_order, known.values[at])])
    return known.only(order), tally.regrouped(places, len(known)).only(order), tally.regrouped((places < 0) - 1, 1)


def _compare(
    view: tuple[Groups, Tally, Tally],
    rate: Rate,
    bounded: bool,
    alpha: float | None,
    n_cells: int,
    labelled: bool,
    reference: Mapping[str, Any],
    notion: Notion,
) -> ComparisonFigures:
    groups, tally, unknown = view
    cells = make_cells(groups, [rate])
    accepted, total = cells.counts(tally)
    rates = cells.rates(tally)
    kept = np.array([(groups.columns, name) not in notion.small for name in groups.names], dtype=bool)
    compared = make_cells(groups, [rate], small=notion.small)
    gap, ratio = compared.disparity(tally) if len(compared) > 1 else (np.nan, np.nan)
    wanted = tuple(reference.get(column) for column in groups.columns)
    chosen = groups.values.index(wanted) if wanted in groups.values else None
    highest = int(np.nanargmax(np.where(kept, rates, np.nan))) if total[kept].any() else None
    base = highest if chosen is None else chosen

    gap_interval = ratio_interval = None
    limits: Sequence[Span | None] = [None] * len(groups)
    impact_limits = limits
    if alpha is not None:
        tail = cell_tail(alpha, n_cells)
        least_gap, most_ratio = best_case(accepted[kept], total[kept], tail)
        most_gap, least_ratio = (
            (1.0, 0.0) if np.isnan(gap) else worst_case(compared, accepted[kept], total[kept], alpha / 2)
        )
        gap_interval, ratio_interval = (least_gap, most_gap), (least_ratio, most_ratio)
        lower, upper = lower_limit(accepted, total, tail), upper_limit(accepted, total, tail)
        limits = list(zip(lower.tolist(), upper.tolist(), strict=True))
        impact_limits = [_impact_limits(lower, upper, cell, chosen, kept) for cell in range(len(groups))]

    wrong = np.tensordot(tally.weights, rate.masks[1] * (1 - np.eye(2)))
    rows = [
        GroupFigures(
            group=name,
            values=groups.values[cell],
            rows=_count(total[cell]),
            selected=_count(accepted[cell]),
            rate=float(rates[cell]),
            rate_interval=limits[cell] if total[cell] else None,
            impact_ratio=(impact := np.nan if base is None else float(share_of(rates[cell], rates[base]))),
            impact_ratio_interval=None if np.isnan(impact) else impact_limits[cell],
            error_rate=float(share_of(wrong[cell], total[cell])) if labelled else np.nan,
            too_small=not kept[cell],
        )
        for cell, name in enumerate(groups.names)
    ]
    selected, size = np.tensordot(rate.masks, unknown.confusion)
    return ComparisonFigures(
        rate=rate.name,
        columns=groups.columns,
        bounded=bounded,
        gap=gap,
        gap_interval=gap_interval,
        ratio=ratio,
        ratio_interval=ratio_interval,
        reference=None if base is None else rows[base].group,
        groups=tuple(rows),
        unknown=Unknown(_count(size), _count(selected), float(share_of(selected, size))),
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


def _count(weight: float) -> float:
    return int(weight) if float(weight).is_integer() else float(weight)
