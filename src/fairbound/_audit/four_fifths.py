"""The four-fifths rule, as US employment regulators describe it. It is about these decisions alone."""

from typing import NamedTuple

from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics, Metrics
from fairbound._audit.verdict import Outcome

SIGNIFICANCE = 0.05


class LowGroup(NamedTuple):
    """A group whose selection rate is under four fifths of the highest."""

    comparison: ComparisonMetrics
    group: GroupMetrics
    highest: GroupMetrics

    @property
    def is_significant(self) -> bool:
        return self.group.fisher_p is not None and self.group.fisher_p < SIGNIFICANCE


def low_groups(metrics: Metrics) -> list[LowGroup]:
    """Those that differ significantly first, and then the lowest. The tests must be against the highest group."""
    found = [
        LowGroup(each, own, each.highest)
        for each in metrics.bounded
        for own in each.compared
        if own.four_fifths is False and each.highest
    ]
    return sorted(found, key=lambda each: (not each.is_significant, each.group.ratio_to_highest))


def verdict_of_rule(low: list[LowGroup]) -> Outcome:
    return "pass" if not low else "fail" if low[0].is_significant else "inconclusive"
