"""A proportional-integral controller that updates the multipliers after each boosting round, at one threshold.

With smoothed validation rates r and the integral term m, both of shape (n_rates,), a round computes

    multipliers = P(r + D m / k_p, D / k_p),    m = P(r + D m / k_i, D / k_i).

``P(v, M)`` gives the multipliers of the projection of v onto the constraints in the metric ``M^-1``. The diagonal
matrix D estimates how far each multiplier moves its own rate, and ``k_p`` and ``k_i`` are the gains.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairbound._data import Floats
from fairbound._rates import RateMap, System

FEW_ROWS = 100  # a rate over so many validation rows has a standard error as large as a usual bound
_SMOOTHING = 0.05  # the width of the smoothed decision, in standard deviations of the scores
_PROPORTIONAL, _INTEGRAL = 4, 0.8  # the gains; with the integral term alone, the rates oscillate
_HALF_WIDTH = 2  # in logits: the penalty is halved this far from the threshold, which preserves the ranking
_FIXED_RATE_WIDTH = 0.25  # the same at a fixed selection rate, in standard deviations, where only the ranking counts
_SLOW = 0.9  # a tree that leaves more than this share of the violation has not responded to the penalty
_GAIN_GROWTH, _MOST_GAIN = 1.2, 30  # the gains then grow by this factor, up to this limit; more of either overshoots
_WORTH_POOLING = 0.1  # training rows are used only for the rates in which they would have at least this weight
_RANKED_ROWS = 20_000  # enough to place a threshold to a quarter of a percentage point

Singles = NDArray[np.floating[Any]]  # single precision, which LightGBM uses for gradients


class BinnedRows(NamedTuple):
    """The training set or the validation set: LightGBM's binned copy, and each row's code and weight."""

    data: Any
    code: NDArray[np.intp]
    weight: Floats


class ScoredRows(NamedTuple):
    """Each row's present score, its code and its weight."""

    scores: Singles
    code: NDArray[np.intp]
    weight: Singles


class ControlStep(NamedTuple):
    """The penalty that the multipliers put on each code, shape (n_codes,), and the threshold."""

    penalty: Floats
    threshold: float

    def gradient(self, rows: ScoredRows, typical: ScoredRows) -> Singles:
        """The penalty's part in each row's gradient. It mainly affects scores near the threshold.

        The ``typical`` rows stand for the whole training set, of which the ``rows`` may be one machine's part.
        """
        penalty = self.penalty.astype(np.float32)
        if not self.threshold:
            return rows.weight * penalty[rows.code] / (1 + (rows.scores / _HALF_WIDTH) ** 2)
        width, total = float(_FIXED_RATE_WIDTH * typical.scores.std()) or 1, typical.weight.sum()

        def near(some: ScoredRows) -> Singles:
            return some.weight / (1 + ((some.scores - self.threshold) / width) ** 2) ** 2

        usual = near(typical)
        factor = total / usual.sum()
        # The mean is removed, because a penalty on everyone would only move the threshold.
        mean = np.sum(usual * factor * penalty[typical.code]) / total
        return (usual if rows is typical else near(rows)) * factor * (penalty[rows.code] - mean)


class Controller:
    """Controls the rates at the threshold that selects a ``share`` of the rows, or at most a ``cap``, or else at 0.

    The validation rate of a small group is mostly noise, so that group's training rows are pooled into its rate.
    """

    def __init__(
        self, training: BinnedRows, validation: BinnedRows, system: System, share: float | None, cap: float | None
    ) -> None:
        self.training, self.validation, self.system, self.share, self.cap = training, validation, system, share, cap
        cells, coding = system.cells, system.cells.coding
        training_weight, self.weight = (
            np.bincount(rows.code, rows.weight, len(coding)).astype(float) for rows in (training, validation)
        )
        self.rate_map = RateMap.of(cells, self.weight)
        sizes = cells.within @ np.bincount(validation.code, minlength=len(coding))
        pooling = FEW_ROWS / (FEW_ROWS + np.abs(sizes))  # the weight of a training row, relative to a validation row
        pooling[pooling < _WORTH_POOLING] = 0
        self.pooled_rows = np.flatnonzero((pooling @ cells.within)[training.code])
        total = 1 + pooling * (cells.within @ training_weight) / (cells.within @ self.weight)
        self.pooling, self.total = (np.append(each, each[self.rate_map.quotients]) for each in (pooling, total))
        self.share_of_group = (cells.within @ self.weight) / (cells.groups @ coding.by_group(self.weight).sum(axis=1))
        self.integral, self.gain, self.violation = np.zeros(len(cells)), 1.0, 0.0

    def step(self, training: Singles, validation: Singles) -> ControlStep:
        """Update the multipliers, given the scores of the training set and of the validation set."""
        threshold, width = self._threshold(validation), float(_SMOOTHING * validation.std()) or 1

        def smoothed_sums(rows: BinnedRows, scores: Singles, chosen: Any) -> Floats:
            weight = rows.weight[chosen] * sigmoid((scores[chosen] - threshold) / width)
            return self.rate_map.matrix @ np.bincount(rows.code[chosen], weight, len(self.weight))

        sums = smoothed_sums(self.validation, validation, ...)
        sums = (sums + self.pooling * smoothed_sums(self.training, training, self.pooled_rows)) / self.total
        rates, jacobian = self.rate_map.rates(sums), self.rate_map.jacobian(sums)
        # The diagonal of D. For a selection rate, it is the total weight over the group's weight.
        leverage = self.weight.sum() * (jacobian**2 @ self.weight) * self.share_of_group
        leverage /= self._adapted_gain(rates) if threshold else 1
        multipliers, self.integral = (
            self.system.nearest(rates + metric * self.integral, np.diag(np.sqrt(metric)))[1]
            for metric in (leverage / _PROPORTIONAL, leverage / _INTEGRAL)
        )
        return ControlStep(multipliers @ jacobian * self.weight.sum() / 2, threshold)

    def _adapted_gain(self, rates: Floats) -> float:
        """A factor on the gains. How far a narrow penalty moves the rates differs much between data sets."""
        before, self.violation = self.violation, float(self.system.violation(rates).sum())
        if self.violation > _SLOW * before > 0:
            self.gain = min(self.gain * _GAIN_GROWTH, _MOST_GAIN)
        elif not self.violation:
            self.gain = max(self.gain / _GAIN_GROWTH, 1)
        return self.gain

    def _threshold(self, scores: Singles) -> float:
        if (share := self.cap if self.share is None else self.share) is None:
            return 0.0
        some = slice(None, None, len(scores) // _RANKED_ROWS + 1)
        found = float(np.quantile(scores[some], 1 - share, weights=self.validation.weight[some], method="inverted_cdf"))
        return max(found, 0.0) if self.share is None else found


def sigmoid(scores: Singles) -> Singles:
    """`expit`, computed in double precision. In single precision, its last digit would depend on the processor."""
    return expit(scores, dtype=float).astype(scores.dtype)
