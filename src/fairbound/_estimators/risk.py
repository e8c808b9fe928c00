"""Calibration: a score, mapped to the chance of the unfavourable label by a curve fitted to the validation set.

`predict_risk` calibrates the score without a bound, and `predict_proba` the model's own score.
"""

from dataclasses import dataclass

import numpy as np

from fairbound._data import Block, Blocks, Floats, GroupLabelCoding
from fairbound._learners import Fit, Rule, calibration_curve

_TIE_BREAK = 1e-4  # the weight of a strictly rising curve, which keeps the order where the calibrated one is level


@dataclass(frozen=True, eq=False)
class Risk:
    """A rule, and the chance of the unfavourable label at some of its scores, in rising order."""

    rule: Rule
    scores: Floats
    chances: Floats

    def at(self, scores: Floats) -> Floats:
        """Straight between the known scores, and level beyond them."""
        return np.interp(scores, self.scores, self.chances)

    def distance_from_half(self, scores: Floats) -> Floats:
        """By how much the probability of the label that each score decides for exceeds 0.5.

        Where the other label is the likelier, it is nearly 0. Of all probabilities that agree with the decisions, the
        calibrated ones clipped at 0.5 have the least log loss and Brier score.
        """
        distance = np.maximum(np.where(scores > 0, 1, -1) * (0.5 - self.at(scores)), 0)
        rising = np.abs(scores) / (np.abs(scores) + (np.abs(self.scores).max() or 1)) / 2
        return (1 - _TIE_BREAK) * distance + _TIE_BREAK * rising


def risk_of(fit: Fit, coding: GroupLabelCoding, n_rows: int, total_weight: float) -> Risk:
    """The risk of a fit. It reuses the fit's own scores, so no row is scored again."""
    sample = fit.surrogate if fit.sample else None
    return calibrated(fit.rule(fit.coef), fit.rows, fit.scores, coding, n_rows, total_weight, sample)


def calibrated(
    rule: Rule,
    rows: Blocks[Block],
    scores: Blocks[Floats],
    coding: GroupLabelCoding,
    n_rows: int,
    total_weight: float,
    sample: Fit | None = None,
) -> Risk:
    """The curve for a rule's ``scores`` on some ``rows``. The fit on a ``sample`` of them may place the bands."""
    return Risk(rule, *calibration_curve(rows, scores, coding, n_rows, total_weight, sample))
