"""The calibrated risk: the score without a bound, mapped through a decreasing curve fitted to the validation set.

The curve is centred isotonic regression on bands of the score. Unlike a logistic curve it suits any learner's scale,
and unlike plain isotonic regression it has no flat steps, so it keeps the score's order.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from fairbound._data import Block, Floats, GroupLabelCoding, itself
from fairbound._learners import Fit, Rule

_MOST_BANDS = 50  # their number is the cube root of the rows, which balances noise and bias; more would change little
_SAMPLED = 50_000  # scores that place the bands' edges, which need not be exact
_CLIPPED = 0.1  # of each outermost band: scores beyond it are drawn in, or a wild one would drag the band's mean


@dataclass(frozen=True, eq=False)
class Risk:
    """A rule, and the chance of the unfavourable label at some of its scores, in rising order."""

    rule: Rule
    scores: Floats
    chances: Floats

    def at(self, scores: Floats) -> Floats:
        """Straight between the known scores, and level beyond them."""
        return np.interp(scores, self.scores, self.chances)


def calibrated(fit: Fit, coding: GroupLabelCoding, n_rows: int) -> Risk:
    """The risk of a fit. It reuses the fit's own scores, so no row is scored again."""
    n_bands = int(np.clip(np.cbrt(n_rows), 2, _MOST_BANDS))
    shares = (1 - np.cos(np.linspace(0, np.pi, n_bands + 1))) / 2  # narrower at the ends, where the risk bends most
    shares[[0, -1]] = _CLIPPED * shares[1], 1 - _CLIPPED * shares[1]
    some = fit.surrogate.scores if fit.surrogate and fit.sample else fit.scores.map(_thinned, -(-n_rows // _SAMPLED))
    edges = np.quantile(np.sort(np.concatenate(some.gather(itself))), shares)
    sums = fit.rows.sum(_band_sums, fit.scores, edges, coding)
    weight, unfavourable, scores = sums[:, sums[0] > 0]
    one_row = weight.sum() / n_rows  # each band gets one more row, of the overall risk, so that none is 0 or 1
    chances = (unfavourable + one_row * unfavourable.sum() / weight.sum()) / (weight + one_row)
    pooled = scipy.optimize.isotonic_regression(chances, weights=weight, increasing=False)
    starts = pooled.blocks[:-1]
    centres = np.maximum.accumulate(np.add.reduceat(scores, starts) / pooled.weights)  # in order, despite rounding
    return Risk(fit.rule(fit.coef), centres, pooled.x[starts].copy())


def _thinned(scores: Floats, stride: int) -> Floats:
    return scores[::stride]


def _band_sums(block: Block, scores: Floats, edges: Floats, coding: GroupLabelCoding) -> Any:
    """By band: the weight, that of the unfavourable label, and the weighted sum of the scores."""
    band = np.searchsorted(edges[1:-1], scores)
    values = 1, ~coding.favourable[block.code], np.clip(scores, edges[0], edges[-1])
    return np.array([np.bincount(band, block.weight * each, len(edges) - 1) for each in values], dtype=float)
