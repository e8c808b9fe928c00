"""Calibration: a score, mapped to the chance of the unfavourable label by a curve fitted to the validation set.

`predict_risk` calibrates the score without a bound, and `predict_proba` the model's own score.

The curve is centred isotonic regression on bands of the score. Unlike a logistic curve it suits any learner's scale,
and unlike plain isotonic regression it has no flat steps, so it keeps the score's order.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from fairbound._data import Block, Blocks, Floats, GroupLabelCoding
from fairbound._learners import Fit, Rule

_MOST_BANDS = 50  # their number is the cube root of the rows, which balances noise and bias; more would change little
_SAMPLED = 50_000  # scores that place the bands' edges, which need not be exact
_CLIPPED = 0.1  # of each outermost band: scores beyond it are drawn in, or a wild one would drag the band's mean
_MOST_REPEATS = 5  # weights count as repeated rows up to this mean. Larger ones, as in a survey, add no evidence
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
    stride = -(-n_rows // _SAMPLED)
    some = sample.rows.gather(_thinned, sample.scores, 1) if sample else rows.gather(_thinned, scores, stride)
    values, weight = np.hstack(some)
    n_rows = int(np.clip(round(total_weight), n_rows, _MOST_REPEATS * n_rows))
    n_bands = int(np.clip(np.cbrt(n_rows), 2, _MOST_BANDS))
    shares = (1 - np.cos(np.linspace(0, np.pi, n_bands + 1))) / 2  # narrower at the ends, where the risk bends most
    shares[[0, -1]] = _CLIPPED * shares[1], 1 - _CLIPPED * shares[1]
    edges = np.quantile(values, shares, weights=weight, method="inverted_cdf")
    sums = rows.sum(_band_sums, scores, edges, coding)
    weight, unfavourable, totals = sums[:, sums[0] > 0]
    one_row = weight.sum() / n_rows  # each band gets one more row, of the overall risk, so that none is 0 or 1
    chances = (unfavourable + one_row * unfavourable.sum() / weight.sum()) / (weight + one_row)
    pooled = scipy.optimize.isotonic_regression(chances, weights=weight, increasing=False)
    starts = pooled.blocks[:-1]
    centres = np.maximum.accumulate(np.add.reduceat(totals, starts) / pooled.weights)  # in order, despite rounding
    return Risk(rule, centres, pooled.x[starts].copy())


def _thinned(block: Block, scores: Floats, stride: int) -> Floats:
    return np.array([scores[::stride], block.weight[::stride]])


def _band_sums(block: Block, scores: Floats, edges: Floats, coding: GroupLabelCoding) -> Any:
    """By band: the weight, that of the unfavourable label, and the weighted sum of the scores."""
    band = np.searchsorted(edges[1:-1], scores)
    values = 1, ~coding.favourable[block.code], np.clip(scores, edges[0], edges[-1])
    return np.array([np.bincount(band, block.weight * each, len(edges) - 1) for each in values], dtype=float)
