"""Everything that a monitor found, and the verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fairbound._data import Floats
from fairbound._monitoring.counting import UNKNOWN, History
from fairbound._monitoring.diagnostics import diagnose
from fairbound._monitoring.drift import Drift
from fairbound._monitoring.fairness import Fairness
from fairbound._monitoring.monitored_model import MonitoredModel
from fairbound._monitoring.periods import period_name
from fairbound._monitoring.settings import MonitorSettings
from fairbound._rates import share_of
from fairbound._reporting import Diagnostic, prevents_pass

MonitorVerdict = Literal["breach", "drift", "inconclusive", "no_alarm"]


@dataclass(frozen=True)
class Findings:
    """``fairness`` is None without groups. Arrays are by period."""

    monitored: MonitoredModel
    settings: MonitorSettings
    history: History
    fairness: Fairness | None
    drift: Drift

    @property
    def breach(self) -> int | None:
        return self.fairness.first if self.fairness else None

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        return diagnose(self.monitored, self.history, self.settings, self.fairness, self.drift)

    @property
    def blocked(self) -> bool:
        """Whether a diagnostic keeps the verdict from being "no_alarm"."""
        return prevents_pass(self.diagnostics)

    @property
    def through(self) -> int | None:
        """The period up to which the bound was tested for every group."""
        return self.fairness.through if self.fairness else None

    @property
    def verdict(self) -> MonitorVerdict:
        """An alarm comes first. Without one, the verdict is inconclusive if something could not be tested."""
        if self.breach is not None:
            return "breach"
        if self.drift.first is not None:
            return "drift"
        if self.blocked:
            return "inconclusive"
        if self.fairness and not self.fairness.bound.is_vacuous:
            return "inconclusive" if self.through is None else "no_alarm"
        return "no_alarm" if self.drift.shifts.size else "inconclusive"

    @cached_property
    def names(self) -> list[str]:
        """The periods' names."""
        return list(map(period_name, self.history.calendar.periods))

    @cached_property
    def names_in_text(self) -> list[str]:
        """The names as they stand in a sentence, where a number that is shorter than a year needs a noun."""
        return [f"period {name}" if name.isdigit() and len(name) < 4 else name for name in self.names]

    @cached_property
    def rows(self) -> Floats:
        return self.history.counts.confusion.sum(axis=(1, 2))

    @cached_property
    def selection_rates(self) -> Floats:
        return share_of(self.history.counts.confusion[..., 1].sum(axis=1), self.rows)

    @cached_property
    def labelled(self) -> Floats:
        """How many rows have a label."""
        return self.history.counts.confusion[:, :UNKNOWN].sum(axis=(1, 2))

    @cached_property
    def accuracies(self) -> Floats:
        """Among the rows with a label."""
        return share_of(np.einsum("pll->p", self.history.counts.confusion[:, :UNKNOWN]), self.labelled)

    @cached_property
    def metrics(self) -> dict[str, Floats]:
        """The gap, the ratio and the lowest rate, if there are groups."""
        return self.fairness.metrics if self.fairness else {}

    @property
    def limits(self) -> dict[str, float | None]:
        """The metrics that the bound is about, each with its limit; without a bound, the gap."""
        if not self.fairness:
            return {}
        return {**self.fairness.bound.limits} or {"gap": None}
