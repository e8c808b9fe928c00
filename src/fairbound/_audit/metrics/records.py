"""The metrics that counts of decisions gives. The fields' names are the keys of the JSON."""

import math
from dataclasses import dataclass
from typing import Any

from fairbound._render import Span


@dataclass(frozen=True)
class GroupMetrics:
    """One rate of one group: ``selected`` out of ``rows``. ``error_rate`` is over the same rows.

    A group that is ``too_small`` is in no gap or ratio. ``ratio_to_highest`` and ``four_fifths`` hold it against the
    highest rate, and the last three fields against the reference group.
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
    ratio_to_highest: float | None = None
    four_fifths: bool | None = None
    fisher_p: float | None = None
    z: float | None = None
    shortfall: float | None = None


@dataclass(frozen=True)
class Share:
    """Some rows, such as those of unknown group, and how many of them a rate counts."""

    rows: float
    selected: float
    rate: float


@dataclass(frozen=True)
class ComparisonMetrics:
    """One rate across the groups of some columns; ``bounded`` if the constraint is about it.

    Among several classes, ``outcome`` is the one that counts as selected. Among all thresholds, ``cutoff`` is the
    worst.
    """

    rate: str
    columns: tuple[str, ...]
    bounded: bool
    gap: float
    gap_interval: Span | None
    ratio: float
    ratio_interval: Span | None
    reference: str | None
    groups: tuple[GroupMetrics, ...]
    unknown: Share
    control: str | None = None
    outcome: str | None = None
    cutoff: float | None = None

    @property
    def compared(self) -> list[GroupMetrics]:
        return [group for group in self.groups if not group.too_small]

    @property
    def highest(self) -> GroupMetrics | None:
        """The compared group with the highest rate, if any has a rate. Of several, it is the largest."""
        defined = (own for own in self.compared if not math.isnan(own.rate))
        return max(defined, key=lambda own: (own.rate, own.rows), default=None)


@dataclass(frozen=True)
class Metrics:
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
    comparisons: tuple[ComparisonMetrics, ...]

    @property
    def bounded(self) -> list[ComparisonMetrics]:
        return [each for each in self.comparisons if each.bounded]


def whole(weight: float) -> float:
    """A count as an integer, if it is one."""
    return int(weight) if float(weight).is_integer() else float(weight)
