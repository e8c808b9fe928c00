"""Steering the rates at one cut-off while trees grow: a proportional and integral controller of the multipliers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairbound._data import Floats
from fairbound._rates import Gauge, System

FEW_ROWS = 100  # a cell with so many held-out rows has a standard error as large as a usual bound
_SMOOTHING = 0.05  # of the scores' standard deviation
_PROPORTIONAL, _INTEGRAL = 4, 0.8  # the controller's gains; with the second alone, the rates ring
_REACH = 2  # in logits: a row this far from the cut-off is pushed half as hard, which spares the ranking
_PINNED_REACH = 0.25  # the same where a share is selected, in standard deviations: there the ranking is what counts
_SLOW = 0.9  # a tree that leaves more of the violation has not answered the push
_URGING, _MOST_URGE = 1.2, 30  # the gains then grow by this factor, up to this; more of either overshoots
_WORTH_POOLING = 0.1  # the training rows are read only for cells in whose rate they would have this share
_RANKED_ROWS = 20_000  # enough to place a cut-off to a quarter of a point

Singles = NDArray[np.floating[Any]]  # single precision, which is LightGBM's own for gradients


class Side(NamedTuple):
    """The training or the held-out rows: LightGBM's binned copy, and each row's kind and weight."""

    data: Any
    kind: NDArray[np.intp]
    weight: Floats


class Step(NamedTuple):
    """The multipliers, the push that they put on each kind of row, and the cut-off."""

    multipliers: Floats
    push: Floats
    cut: float


class Controller:
    """Follows the smoothed rates on the held-out rows, at the cut-off that selects a ``share``, or at most a ``cap``.

    A small cell's held-out rate is mostly noise, so its training rows have a say in the rate that is steered.
    """

    def __init__(self, sides: tuple[Side, Side], system: System, share: float | None, cap: float | None) -> None:
        (self.training, self.held_out), self.system, self.share, self.cap = sides, system, share, cap
        cells, kinds = system.cells, system.cells.kinds
        other, self.weight = (np.bincount(side.kind, side.weight, len(kinds)).astype(float) for side in sides)
        self.gauge, rows = (
            Gauge.of(cells, self.weight),
            cells.within @ np.bincount(self.held_out.kind, minlength=len(kinds)),
        )
        say = FEW_ROWS / (FEW_ROWS + np.abs(rows))  # of a training row, beside a held-out one
        say[say < _WORTH_POOLING] = 0
        self.pooled = np.flatnonzero((say @ cells.within)[self.training.kind])
        total = 1 + say * (cells.within @ other) / (cells.within @ self.weight)
        self.say, self.total = (np.append(each, each[self.gauge.moving]) for each in (say, total))
        self.part = (cells.within @ self.weight) / (cells.groups @ kinds.by_group(self.weight).sum(axis=1))
        self.integral, self.urge, self.broken = np.zeros(len(cells)), 1.0, 0.0

    def step(self, training: Singles, held_out: Singles) -> Step:
        """The multipliers that would bring the smoothed rates inside the bound, given each side's scores."""
        cut, width = self._cut(held_out), float(_SMOOTHING * held_out.std()) or 1

        def smoothed(side: Side, scores: Singles, rows: Any) -> Floats:
            weight = side.weight[rows] * squashed((scores[rows] - cut) / width)
            return self.gauge.tracks @ np.bincount(side.kind[rows], weight, len(self.weight))

        sums = smoothed(self.held_out, held_out, ...) + self.say * smoothed(self.training, training, self.pooled)
        rates, slopes = self.gauge.rates(sums / self.total), self.gauge.slopes(sums / self.total)
        # About how far a multiplier moves its rate. For a plain share, it is all the weight over the group's.
        leverage = self.weight.sum() * (slopes**2 @ self.weight) * self.part
        leverage /= self._urged(rates) if cut else 1
        multipliers, self.integral = (
            self.system.nearest(rates + pull * self.integral, np.diag(np.sqrt(pull)))[1]
            for pull in (leverage / _PROPORTIONAL, leverage / _INTEGRAL)
        )
        return Step(multipliers, multipliers @ slopes * self.weight.sum() / 2, cut)

    def spread(self, step: Step, scores: Singles, weight: Singles) -> Singles:
        """The push on each training row, which fades with its distance from the cut-off."""
        push = step.push.astype(np.float32)[self.training.kind]
        if not step.cut:
            return weight * push / (1 + (scores / _REACH) ** 2)
        near = weight / (1 + ((scores - step.cut) / (float(_PINNED_REACH * scores.std()) or 1)) ** 2) ** 2
        near *= weight.sum() / near.sum()
        return near * (push - np.sum(near * push) / weight.sum())  # a push on everyone would only move the threshold

    def _urged(self, rates: Floats) -> float:
        """A factor on the gains. How far a narrow push moves the rates differs much from table to table."""
        before, self.broken = self.broken, float(self.system.violation(rates).sum())
        if self.broken > _SLOW * before > 0:
            self.urge = min(self.urge * _URGING, _MOST_URGE)
        elif not self.broken:
            self.urge = max(self.urge / _URGING, 1)
        return self.urge

    def _cut(self, scores: Singles) -> float:
        if (share := self.cap if self.share is None else self.share) is None:
            return 0.0
        some = slice(None, None, len(scores) // _RANKED_ROWS + 1)
        cut = float(np.quantile(scores[some], 1 - share, weights=self.held_out.weight[some], method="inverted_cdf"))
        return max(cut, 0.0) if self.share is None else cut


def squashed(scores: Singles) -> Singles:
    """`expit`, in the scores' precision. In single precision, its last digit would depend on the processor."""
    return expit(scores, dtype=float).astype(scores.dtype)
