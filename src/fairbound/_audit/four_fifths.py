"""The four-fifths rule, as US employment regulators describe it. It is about these decisions alone."""

from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from fairbound._audit.metrics.adverse_impact import FOUR_FIFTHS, fisher_p
from fairbound._audit.metrics.records import ComparisonMetrics, GroupMetrics, Metrics
from fairbound._audit.verdict import Outcome
from fairbound._reporting import Diagnostic, blocking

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


def hidden_by_a_small_group(low: list[LowGroup]) -> Iterator[Diagnostic]:
    """A small group may have the highest rate by chance, and no difference from it is then significant.

    So the clearest case of a group that is significantly under four fifths of some other group is named.
    """
    found = [
        (own.rate / other.rate, own.group, other.group, p, highest)
        for comparison, own, highest in low
        for other in comparison.compared
        if own.rate < FOUR_FIFTHS * other.rate
        and (p := fisher_p(*map(int, (own.selected, own.rows, other.selected, other.rows)))) < SIGNIFICANCE
    ]
    for ratio, group, other, p, highest in sorted(found, key=itemgetter(3))[:1]:
        values = {
            "group": group,
            "other": other,
            "ratio": ratio,
            "p": p,
            "highest": highest.group,
            "rows": highest.rows,
        }
        yield blocking("highest_group_is_small", **values)


def verdict_of_rule(low: list[LowGroup]) -> Outcome:
    return "pass" if not low else "fail" if low[0].is_significant else "inconclusive"
