"""Ranking rows by the unconstrained model wherever that changes no decision.

The *decision score* f meets the bound at its thresholds. It also reorders rows that are far from any threshold, which
the bound does not need. So within an interval of f that holds no threshold, the score is instead

    clip(offset + slope * u, low, high),

where u is the unconstrained score and the slope is positive. A row's score stays in the same interval as its decision
score, so no decision or tier changes. The score never falls when f and u both rise, so monotone constraints still hold.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairbound._data import Floats


class Interval(NamedTuple):
    """An open interval of the decision score, and the line that maps unconstrained scores into it."""

    low: float
    high: float
    offset: float
    slope: float


@dataclass(frozen=True, eq=False)
class Ranking:
    """How a rule orders the rows that are far from its thresholds.

    Attributes:
        coef: The unconstrained model's coefficients on the rule's own features, and then its intercept.
        lines: Shape (n_intervals, 4). Each row is an `Interval`, and they are in rising order.
    """

    coef: Floats
    lines: Floats

    @property
    def intervals(self) -> list[Interval]:
        return [Interval(*each) for each in self.lines.tolist()]

    def scores(self, decision: Floats, unconstrained: Floats) -> Floats:
        scores = decision.copy()
        for low, high, offset, slope in self.intervals:
            inside = (low < decision) & (decision < high)
            scores[inside] = np.clip(offset + slope * unconstrained[inside], low, high)
        return scores
