"""Everything that `regress` found, and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Literal

import numpy as np

from fairbound._reporting import Diagnostic, prevents_pass
from fairbound._reviews.people import People
from fairbound._reviews.regression.differences import Difference, Regression

Scale = Literal["difference", "log_difference", "odds_ratio"]
RegressionVerdict = Literal["difference", "none_shown", "inconclusive"]


def key_of(regression: Regression, difference: Difference) -> tuple[tuple[str, ...], str]:
    return tuple(regression.columns), difference.group


@dataclass(frozen=True)
class RegressionFindings:
    """The ``fragile`` differences are significant or not, depending on whether some controls are categories."""

    people: People
    scale: Scale
    regressions: list[Regression]
    diagnostics: list[Diagnostic]
    fragile: Sequence[tuple[tuple[str, ...], str]] = ()

    @property
    def tested(self) -> list[tuple[Regression, Difference]]:
        return [(each, own) for each in self.regressions for own in each.differences if own.adjusted.interval]

    @property
    def significant(self) -> list[tuple[Regression, Difference]]:
        """The differences that remain significant after Bonferroni's correction for their number."""
        level = (1 - self.people.settings.confidence) / len(self.tested)
        return [pair for pair in self.tested if pair[1].adjusted.p_value < level]

    @property
    def established(self) -> list[tuple[Regression, Difference]]:
        return [pair for pair in self.significant if key_of(*pair) not in self.fragile]

    @property
    def never_selected(self) -> list[tuple[Regression, Difference]]:
        """The groups in which no one got the favourable decision, unless by chance. The clearest comes first."""
        chances = [
            ((1 + own.raw_gap) ** own.rows, each, own)
            for each in self.regressions
            for own in each.differences
            if self.scale == "odds_ratio" and own.mean == 0
        ]
        unlikely = (each for each in chances if each[0] < 1 - self.people.settings.confidence)
        return [(each, own) for _, each, own in sorted(unlikely, key=itemgetter(0))]

    @property
    def verdict(self) -> RegressionVerdict:
        if self.established:
            return "difference"
        return "inconclusive" if prevents_pass(self.diagnostics) else "none_shown"

    @property
    def direction(self) -> int | None:
        """1 if a higher outcome is better, -1 if a lower one is, and None for an amount whose side was not given."""
        side = "high" if self.scale == "odds_ratio" else self.people.settings.favorable_side
        return None if side is None else 1 if side == "high" else -1

    @property
    def worst(self) -> tuple[Regression, Difference]:
        """The difference that the finding is about.

        A significant one comes first, then one of a single attribute, then one against a group other than the
        reference, and then the largest.
        """

        def rank(pair: tuple[Regression, Difference]) -> tuple[int, bool, float]:
            value = pair[1].adjusted.value
            return len(pair[0].columns), (self.direction or 0) * value > 0, -abs(value)

        return min(self.established or self.significant or self.tested, key=rank)

    def reported(self, coefficient: float) -> float:
        """A coefficient on the scale of the result, on which log odds become odds ratios."""
        with np.errstate(over="ignore"):
            return float(np.exp(coefficient)) if self.scale == "odds_ratio" else coefficient
