"""How far the features and the decisions of each period are from those of training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._drift import N_SLOTS, least_shifts, shift
from fairbound._monitoring.counting import History
from fairbound._monitoring.monitored_model import MonitoredModel
from fairbound._monitoring.settings import MonitorSettings
from fairbound._rates import spending


@dataclass(frozen=True)
class Drift:
    """Arrays are by period, and then by feature. The decisions come last, if the model kept a selection rate.

    Attributes:
        names: The features.
        trained_rate: The selection rate in training.
        least: A shift that was surely reached by then.
        alarms: Where that is beyond the limit, and so is the period's own shift.
    """

    names: tuple[str, ...]
    trained_rate: float | None
    shifts: Floats
    least: Floats
    alarms: NDArray[np.bool_]

    @property
    def first(self) -> int | None:
        return next(map(int, np.flatnonzero(self.alarms.any(axis=1))), None)

    @property
    def of_decisions(self) -> NDArray[np.bool_]:
        """The periods with an alarm on the selection rate."""
        return self.alarms[:, len(self.names) :].sum(axis=1) > 0

    def features_in(self, period: int) -> list[int]:
        """The features with an alarm in a period, the most shifted first."""
        return sorted(np.flatnonzero(self.alarms[period, : len(self.names)]), key=lambda at: -self.shifts[period, at])

    def ranked(self) -> list[int]:
        """The features: those with an alarm first, and then by the greatest shift that they surely or seemingly had."""
        keys = (-each[:, : len(self.names)].max(axis=0) for each in (self.shifts, self.least))
        return np.lexsort(tuple(keys)).tolist()


def evaluate_drift(monitored: MonitoredModel, history: History, settings: MonitorSettings) -> Drift:
    """Whatever the model kept is tested, and shares the chance of a false alarm equally."""
    n_periods, profile = len(history.counts.table), monitored.profile
    trained_counts = None if monitored.weighted else monitored.trained_counts
    parts: list[tuple[Any, ...]] = [(history.bins, profile.counts, profile.n_bins)] if profile else []
    if trained_counts:  # two bins can differ in only two ways, which is as many as one bin of a feature is allowed
        decided, trained = history.counts.by_decision[:, None], trained_counts.by_decision[None]
        parts.append((decided @ np.eye(2, N_SLOTS), trained @ np.eye(2, N_SLOTS), np.ones(1, np.intp)))
    shifts = least = np.zeros((n_periods, 0))
    if parts:
        counts, reference, n_bins = (
            np.concatenate(own, axis=at) for own, at in zip(zip(*parts, strict=True), (1, 0, 0), strict=True)
        )
        shifts = shift(counts, reference)
        least = least_shifts(counts, reference, n_bins, settings.alpha * spending(n_periods)) * (not history.windows)
        for each in history.windows:  # Hoeffding's inequality then holds for the people, and not for the rows
            start, stop, share = each.window
            pooled = counts[start:stop].sum(axis=0, keepdims=True) * each.independent_share
            (own,) = least_shifts(pooled, reference, n_bins, np.array([settings.alpha * share]))
            least[stop - 1] = np.fmax(least[stop - 1], own)
    alarms = np.minimum(least, shifts) > settings.max_shift
    return Drift(
        profile.names if profile else (),
        trained_counts.selection_rate if trained_counts else None,
        shifts,
        least,
        alarms,
    )
