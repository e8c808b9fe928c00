"""Fitting a curve from a score to the chance of a label.

The curve is centred isotonic regression on bands of the score. Unlike a logistic curve it suits any learner's scale,
and unlike plain isotonic regression it has no flat steps, so it keeps the score's order.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from fairbound._data import Block, Blocks, Floats, GroupLabelCoding
from fairbound._learners.oracle import Fit

_MOST_BANDS = 50  # their number is the cube root of the rows, which balances noise and bias; more would change little
_SAMPLED = 50_000  # scores that place the bands' edges, which need not be exact
_CLIPPED = 0.1  # of each outermost band: scores beyond it are drawn in, or a wild one would drag the band's mean
_MOST_REPEATS = 5  # weights count as repeated rows up to this mean. Larger ones, as in a survey, add no evidence
_RISING = 0.01  # the weight of a strictly rising curve, which keeps the order where the calibrated one is level


@dataclass(frozen=True, eq=False)
class Curve:
    """The chance of the favourable label at some scores. It rises strictly, also beyond them."""

    scores: Floats
    chances: Floats
    scale: float

    @classmethod
    def of(cls, rows: Blocks[Block], scores: Blocks[Floats], coding: GroupLabelCoding, scale: float) -> "Curve":
        """Fit it to the rows with any weight. ``scale`` is the scores' standard deviation."""
        n_rows, weight = rows.sum(_size)
        known, risks = calibration_curve(rows, scores, coding, n_rows, weight)
        return cls(known, 1 - risks, scale)

    def at(self, scores: Floats) -> Floats:
        z = (scores - self.scores.mean()) / self.scale
        return (1 - _RISING) * np.interp(scores, self.scores, self.chances) + _RISING * (1 + z / (1 + np.abs(z))) / 2


def _size(block: Block) -> tuple[int, float]:
    return int(np.count_nonzero(block.weight)), float(block.weight.sum())


def spread_of(rows: Blocks[Block], scores: Blocks[Floats]) -> tuple[float, float]:
    """The weighted mean and standard deviation of some scores."""
    weight, total, _ = rows.sum(_moments, scores, 0.0)
    mean = total / weight
    return mean, float(np.sqrt(rows.sum(_moments, scores, mean)[2] / weight))


def _moments(block: Block, scores: Floats, centre: float) -> tuple[float, float, float]:
    return float(block.weight.sum()), float(block.weight @ scores), float(block.weight @ (scores - centre) ** 2)


def calibration_curve(
    rows: Blocks[Block],
    scores: Blocks[Floats],
    coding: GroupLabelCoding,
    n_rows: int,
    total_weight: float,
    sample: Fit | None = None,
) -> tuple[Floats, Floats]:
    """Some scores in rising order, and the chance of the unfavourable label at each."""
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
    return centres, pooled.x[starts].copy()


def _thinned(block: Block, scores: Floats, stride: int) -> Floats:
    return np.array([scores[::stride], block.weight[::stride]])


def _band_sums(block: Block, scores: Floats, edges: Floats, coding: GroupLabelCoding) -> Any:
    """By band: the weight, that of the unfavourable label, and the weighted sum of the scores."""
    band = np.searchsorted(edges[1:-1], scores)
    values = 1, ~coding.favourable[block.code], np.clip(scores, edges[0], edges[-1])
    return np.array([np.bincount(band, block.weight * each, len(edges) - 1) for each in values], dtype=float)
