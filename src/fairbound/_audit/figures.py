"""The figures that a tally of decisions gives. The fields' names are the keys of the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairbound._data import MAX_GROUPS, Floats, Groups
from fairbound._rates import (
    FALSE_POSITIVE_RATE,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    Aim,
    Bound,
    Rate,
    accuracy,
    best_case,
    lower_limit,
    make_cells,
    rates_of,
    upper_limit,
    worst_case,
)
from fairbound._render import Span, reading_order

Outcome = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class GroupFigures:
    """One rate of one group: ``selected`` out of ``rows``. ``error_rate`` is over the same rows."""

    group: str
    values: tuple[Any, ...]
    rows: float
    selected: float
    rate: float
    rate_interval: Span | None
    impact_ratio: float
    impact_ratio_interval: Span | None
    error_rate: float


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
    tally: Floats,
    constraint: str,
    crossed: bool,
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
    bounded = rates_of(constraint)
    others = (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE) if everything and labelled else ()
    rates = dict.fromkeys((*bounded, SELECTION_RATE, *others))
    alone, together = [(column,) for column in groups.columns], [groups.columns]
    judged = together if crossed else alone
    extra = alone * everything + together * (len(groups) <= MAX_GROUPS)
    views = [_project(groups, tally, columns) for columns in dict.fromkeys(judged + extra)]
    n_cells = len(rates) * sum(len(known) for known, _, _ in views)
    alpha = None if confidence is None else 1 - confidence
    comparisons = tuple(
        _compare(
            view,
            rate,
            rate in bounded and view[0].columns in judged,
            alpha,
            n_cells,
            labelled,
            reference or {},
        )
        for view in views
        for rate in rates
    )
    worst = [each for each in comparisons if each.bounded]
    return Figures(
        rows=_count(tally.sum()),
        selection_rate=_share(tally[:, :, 1].sum(), tally.sum()),
        accuracy=accuracy(tally) if labelled else np.nan,
        balanced_accuracy=_balanced_accuracy(tally) if labelled else np.nan,
        objective_value=np.nan if aim is None else aim.value(tally),
        gap=float(np.max([each.gap for each in worst])),
        gap_interval=_extreme(np.max, [each.gap_interval for each in worst]),
        ratio=float(np.min([each.ratio for each in worst])),
        ratio_interval=_extreme(np.min, [each.ratio_interval for each in worst]),
        comparisons=comparisons,
    )


def with_rows(groups: Groups, tally: Floats) -> tuple[Groups, NDArray[np.bool_]]:
    """The groups that have rows, and which they are: one absent from a sample should not undo its gap."""
    present = tally.sum(axis=(1, 2)) > 0
    return groups.only(np.flatnonzero(present)), present


def cell_tail(alpha: float, n_cells: int) -> float:
    """The tail of each group's limits: all of them together spend half of alpha."""
    return alpha / (4 * max(n_cells, 1))


def judge(figures: Figures, bound: Bound) -> Outcome:
    """Pass if the whole interval meets the bound, fail if none of it does. Nothing passes without one."""
    within = bound.admits(figures.gap, figures.ratio)
    if figures.gap_interval is None or figures.ratio_interval is None:
        broken = (
            not bound.admits(np.nan_to_num(each.gap), np.nan_to_num(each.ratio, nan=1.0)) for each in figures.bounded
        )
        return "fail" if any(broken) else "inconclusive"
    if not bound.admits(figures.gap_interval[0], figures.ratio_interval[1]):
        return "fail"
    return "pass" if within and bound.admits(figures.gap_interval[1], figures.ratio_interval[0]) else "inconclusive"


def _project(groups: Groups, tally: Floats, columns: tuple[str, ...]) -> tuple[Groups, Floats, Floats]:
    """The known groups of some columns in reading order, their tally, and the summed tally of the rest."""
    positions = [groups.columns.index(column) for column in columns]
    keys = tuple(tuple(values[position] for position in positions) for values in groups.values)
    distinct = [key for key in dict.fromkeys(keys) if None not in key]
    known = Groups(columns, tuple(sorted(distinct, key=lambda key: [*map(reading_order, key)])))
    sums = np.zeros((len(known) + 1, 2, 2))
    np.add.at(sums, known.locate(Groups(columns, keys)), tally)
    return known, sums[:-1], sums[-1]


def _compare(
    view: tuple[Groups, Floats, Floats],
    rate: Rate,
    bounded: bool,
    alpha: float | None,
    n_cells: int,
    labelled: bool,
    reference: Mapping[str, Any],
) -> ComparisonFigures:
    groups, tally, unknown = view
    cells = make_cells(groups, [rate])
    accepted, total = cells.counts(tally)
    rates = cells.rates(tally)
    gap, ratio = map(float, cells.disparity(rates)) if len(groups) > 1 else (np.nan, np.nan)
    wanted = tuple(reference.get(column) for column in groups.columns)
    chosen = groups.values.index(wanted) if wanted in groups.values else None
    highest = int(np.nanargmax(rates)) if total.any() else None
    base = highest if chosen is None else chosen

    gap_interval = ratio_interval = None
    limits: Sequence[Span | None] = [None] * len(groups)
    impact_limits = limits
    if alpha is not None:
        tail = cell_tail(alpha, n_cells)
        least_gap, most_ratio = best_case(cells, accepted, total, tail)
        most_gap, least_ratio = (1.0, 0.0) if np.isnan(gap) else worst_case(cells, accepted, total, alpha / 2)
        gap_interval, ratio_interval = (least_gap, most_gap), (least_ratio, most_ratio)
        lower, upper = lower_limit(accepted, total, tail), upper_limit(accepted, total, tail)
        limits = list(zip(lower.tolist(), upper.tolist(), strict=True))
        impact_limits = [_impact_limits(lower, upper, cell, chosen) for cell in range(len(groups))]

    wrong = sum(tally[:, label, 1 - label] for label in rate.labels) + np.zeros(len(groups))
    rows = [
        GroupFigures(
            group=name,
            values=groups.values[cell],
            rows=_count(total[cell]),
            selected=_count(accepted[cell]),
            rate=float(rates[cell]),
            rate_interval=limits[cell] if total[cell] else None,
            impact_ratio=(impact := np.nan if base is None else _share(rates[cell], rates[base])),
            impact_ratio_interval=None if np.isnan(impact) else impact_limits[cell],
            error_rate=_share(wrong[cell], total[cell]) if labelled else np.nan,
        )
        for cell, name in enumerate(groups.names)
    ]
    missed, selected = unknown[list(rate.labels)].sum(axis=0)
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
        unknown=Unknown(_count(missed + selected), _count(selected), _share(selected, missed + selected)),
    )


def _impact_limits(lower: Floats, upper: Floats, cell: int, chosen: int | None) -> Span:
    """Limits of a rate over the chosen cell's, or else over the truly highest, which may be its own."""
    if cell == chosen or len(lower) == 1:
        return 1.0, 1.0
    with np.errstate(divide="ignore"):
        if chosen is not None:
            return float(lower[cell] / upper[chosen]), float(upper[cell] / lower[chosen])
        least, most = lower[cell] / np.delete(upper, cell).max(), upper[cell] / np.delete(lower, cell).max()
    return float(min(least, 1)), float(min(most, 1))


def _extreme(pick: Any, intervals: list[Span | None]) -> Span | None:
    if None in intervals:
        return None
    low, high = pick(intervals, axis=0).tolist()
    return low, high


def _balanced_accuracy(tally: Floats) -> float:
    return sum(_share(tally[:, label, label].sum(), tally[:, label].sum()) for label in (0, 1)) / 2


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else np.nan


def _count(weight: float) -> float:
    return int(weight) if float(weight).is_integer() else float(weight)
