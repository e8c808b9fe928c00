"""The models on a frontier, as figures. The fields' names are the keys of the JSON."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairbound._audit import Figures
from fairbound._choosing import bad_rate
from fairbound._rates import Tally, is_degenerate


class Point(NamedTuple):
    """One model's tallies, on the rows where its bound holds and on held-out rows. No bound is None.

    The second may go on with groups that training did not have.
    """

    max_gap: float | None
    tally: Tally
    held_out_tally: Tally
    min_ratio: float | None = None
    held_out_auc: float = np.nan


class Incumbent(NamedTuple):
    """The model in use on the held-out rows, and a sentence on how it was cut."""

    tally: Tally
    auc: float
    note: str


@dataclass(frozen=True)
class HeldOutRate:
    """One group's rate on the held-out rows, and its change from the unconstrained model."""

    rate: str
    columns: tuple[str, ...]
    group: str
    value: float
    change: float


@dataclass(frozen=True)
class HeldOutFigures:
    """One model on the held-out rows. The bad rate is the share of unfavourable labels among those selected."""

    held_out_gap: float
    held_out_ratio: float
    held_out_accuracy: float
    held_out_objective_value: float
    held_out_selection_rate: float
    held_out_auc: float
    held_out_bad_rate: float
    held_out_rates: tuple[HeldOutRate, ...]


@dataclass(frozen=True)
class PointFigures(HeldOutFigures):
    """One model on the frontier. `gap`, `ratio` and `accuracy` are on the rows where its bound holds."""

    max_gap: float | None
    min_ratio: float | None
    gap: float
    ratio: float
    accuracy: float
    objective_value: float
    degenerate: bool


def held_out_figures(own: Figures, free: Figures, tally: Tally, auc: float) -> HeldOutFigures:
    """``free`` are the figures of the unconstrained model on the same rows."""
    rates = tuple(
        HeldOutRate(after.rate, after.columns, group.group, group.rate, group.rate - earlier.rate)
        for after, before in zip(own.bounded, free.bounded, strict=True)
        for group, earlier in zip(after.groups, before.groups, strict=True)
    )
    merits = own.accuracy, own.objective_value, tally.selection_rate, auc, bad_rate(tally)
    return HeldOutFigures(own.gap, own.ratio, *merits, rates)


def point_figures(point: Point, own: Figures, held_out: Figures, free: Figures, cap: float | None) -> PointFigures:
    """``own`` are the figures on the rows where the bound holds."""
    return PointFigures(
        **vars(held_out_figures(held_out, free, point.held_out_tally, point.held_out_auc)),
        max_gap=point.max_gap,
        min_ratio=point.min_ratio,
        gap=own.gap,
        ratio=own.ratio,
        accuracy=own.accuracy,
        objective_value=own.objective_value,
        degenerate=is_degenerate(point.tally, cap),
    )
