"""The models on a frontier. Users see their fields in `Frontier.points`, so those names are public."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairbound._audit import Metrics
from fairbound._choosing import bad_rate
from fairbound._rates import Bound, Counts, is_degenerate
from fairbound._reporting import (
    Diagnostic,
)


class Point(NamedTuple):
    """One model's counts at each threshold, on the rows where its bound holds and on test rows. No bound is None.

    The second may go on with groups that training did not have.
    """

    max_gap: float | None
    counts: Sequence[Counts]
    held_out_counts: Sequence[Counts]
    min_ratio: float | None = None
    held_out_auc: float = np.nan


class Incumbent(NamedTuple):
    """The model in use on the test rows, and how its threshold was set. Without scores it has no tiers."""

    counts: Sequence[Counts]
    auc: float
    diagnostic: Diagnostic


class Measured(NamedTuple):
    """One threshold's metrics, and if the groups are only estimated, those by weighted counts."""

    metrics: Metrics
    weighted_counts: Metrics | None


@dataclass(frozen=True)
class ThresholdDisparity:
    """At one threshold: the model's own, or that of the ``tier`` which selects this share."""

    tier: float | None
    selection_rate: float
    gap: float
    ratio: float
    weighted_counts_gap: float | None
    weighted_counts_ratio: float | None


@dataclass(frozen=True)
class HeldOutRate:
    """One group's rate on the test rows, and its change from the unconstrained model."""

    rate: str
    columns: tuple[str, ...]
    group: str
    value: float
    change: float


@dataclass(frozen=True)
class HeldOutMetrics:
    """One model on the test rows. The bad rate is the share of unfavourable labels among those selected."""

    held_out_gap: float
    held_out_ratio: float
    held_out_accuracy: float
    held_out_objective_value: float
    held_out_selection_rate: float
    held_out_auc: float
    held_out_bad_rate: float
    held_out_rates: tuple[HeldOutRate, ...]
    held_out_cutoffs: tuple[ThresholdDisparity, ...]


@dataclass(frozen=True)
class FrontierPoint(HeldOutMetrics):
    """One model on the frontier. `gap`, `ratio` and `accuracy` are on the rows where its bound holds."""

    max_gap: float | None
    min_ratio: float | None
    gap: float
    ratio: float
    accuracy: float
    objective_value: float
    degenerate: bool
    cutoffs: tuple[ThresholdDisparity, ...]


def disparities(found: Sequence[Measured], tiers: Sequence[float]) -> tuple[ThresholdDisparity, ...]:
    """For as many of the thresholds as were measured."""
    return tuple(
        ThresholdDisparity(
            tier, own.selection_rate, own.gap, own.ratio, *((other.gap, other.ratio) if other else (None, None))
        )
        for tier, (own, other) in zip((None, *tiers), found, strict=False)
    )


def held_out_metrics(
    found: Sequence[Measured], free: Metrics, tally: Counts, auc: float, tiers: Sequence[float]
) -> HeldOutMetrics:
    """``free`` are the metrics of the unconstrained model on the same rows."""
    own = found[0].metrics
    rates = tuple(
        HeldOutRate(after.rate, after.columns, group.group, group.rate, group.rate - earlier.rate)
        for after, before in zip(own.bounded, free.bounded, strict=True)
        for group, earlier in zip(after.groups, before.groups, strict=True)
    )
    metrics = own.accuracy, own.objective_value, tally.selection_rate, auc, bad_rate(tally)
    return HeldOutMetrics(own.gap, own.ratio, *metrics, rates, disparities(found, tiers))


def frontier_point(
    point: Point,
    found: Sequence[Measured],
    held_out: Sequence[Measured],
    free: Metrics,
    bound: Bound,
    unconstrained: Counts,
) -> FrontierPoint:
    """``found`` are the metrics on the rows where the bound holds."""
    own, tally = found[0].metrics, point.held_out_counts[0]
    return FrontierPoint(
        **vars(held_out_metrics(held_out, free, tally, point.held_out_auc, bound.tiers)),
        max_gap=point.max_gap,
        min_ratio=point.min_ratio,
        gap=own.gap,
        ratio=own.ratio,
        accuracy=own.accuracy,
        objective_value=own.objective_value,
        degenerate=is_degenerate(point.counts[0], bound.rare_share, unconstrained),
        cutoffs=disparities(found, bound.tiers),
    )
