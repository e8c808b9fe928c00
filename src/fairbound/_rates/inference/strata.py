"""Like with like: a group's rate as the mean of its rates within strata, weighted by the strata's sizes.

Such a mean is no binomial share, so its limits come from Chernoff's bound, which holds at every size. With weights
w, sizes n and c = w / n, an observed mean R rules out the true rates p for which, for some t > 0,

    sum n log(1 + p (exp(t c) - 1)) < t R + log(tail).

The least mean of the rates that remain is bounded from below by its Lagrange dual. Any t and any multiplier give a
valid limit, so the search for them decides only how tight it is.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._rates.arithmetic import share_of

_MULTIPLIERS = 48  # on a geometric scale; more would narrow a limit by about 1%
_STEPS_PER_DOUBLING = 8  # strata whose c differ by under 9% are merged at the larger c, which is safe
_LEVELS = 64  # and so are all whose c is under 1/256 of the largest
_HALVINGS = 36  # of the range of log t: enough for a trillion rows
_MOST_EXPONENT = 500  # of exp(t c), which must not overflow

MOST_SET_ASIDE = 0.1  # of a group's rows; if more lie in strata that are set aside, the rest cannot speak for the group
_MOST_INCOMPLETE = 0.02  # of a group's rows; setting more aside could hide a disparity between the other groups


@dataclass(frozen=True)
class Stratified:
    """Counts by cell and stratum, and the strata's ``shares``. A cell that misses a stratum has no rate.

    A stratum with a share of 0 is set aside.
    """

    accepted: Floats
    sizes: Floats
    shares: Floats

    @property
    def set_aside(self) -> Floats:
        """The share of each cell's rows that lie in strata which are set aside."""
        return np.nan_to_num(share_of(self.sizes @ (self.shares == 0), self.sizes.sum(axis=1)))

    @property
    def rates(self) -> Floats:
        used = self.shares > 0
        means = share_of(self.accepted, self.sizes)[:, used] @ self.shares[used]
        return np.clip(means, 0, 1) if used.any() else means * np.nan

    @property
    def size(self) -> Floats:
        """The size of a simple random sample that is as precise."""
        return np.nan_to_num(share_of(1, (self.shares * self._steps).sum(axis=1)))

    @property
    def total(self) -> Floats:
        """`size`; or 0, so that no bound can be proven, if the rate is undefined or much of the cell is set aside."""
        return self.size * (~np.isnan(self.rates) & (self.set_aside <= MOST_SET_ASIDE))

    def lower(self, cell: Any, tail: Any) -> Floats:
        return _limit(self._below, cell, tail)

    def upper(self, cell: Any, tail: Any) -> Floats:
        return 1 - _limit(self._above, cell, tail)

    @cached_property
    def _steps(self) -> Floats:
        return np.nan_to_num(share_of(self.shares, self.sizes))

    @cached_property
    def _below(self) -> Floats:
        return _dual_lines(self._steps, self.sizes, self.accepted)

    @cached_property
    def _above(self) -> Floats:
        return _dual_lines(self._steps, self.sizes, self.sizes - self.accepted)


def comparable_strata(sizes: Floats) -> NDArray[np.bool_]:
    """Which strata count, given the rows of each compared cell in each stratum, of shape (cells, strata).

    A stratum with fewer than two of the cells allows no comparison. Strata that lack only some cells are set aside too,
    as long as they hold very few rows. Otherwise they count, and the cells that they lack have no rate.
    """
    present = np.count_nonzero(sizes, axis=0)
    comparable, complete = present >= min(len(sizes), 2), present == len(sizes)
    few = sizes @ (comparable & ~complete) <= _MOST_INCOMPLETE * sizes.sum(axis=1)
    return complete if few.all() else comparable


def _limit(lines: Floats, cell: Any, tail: Any) -> Floats:
    height, slope = lines[:, cell]
    return np.clip((height + slope * np.log(tail)[..., None]).max(axis=-1), 0, 1)


def _dual_lines(steps: Floats, sizes: Floats, accepted: Floats) -> Floats:
    """By cell and multiplier, the height and the slope of a lower limit as a line in log(tail)."""
    seen = (steps * accepted).sum(axis=1)[:, None]
    largest = np.where(steps.any(axis=1), steps.max(axis=1, initial=0), 1)[:, None]
    depth = np.log2(largest / np.where(steps > 0, steps, largest)) * _STEPS_PER_DOUBLING
    levels, level = np.unique(np.minimum(depth.astype(np.intp), _LEVELS), return_inverse=True)
    shares = np.zeros((len(steps), len(levels)))
    np.add.at(shares, (np.arange(len(steps))[:, None], level.reshape(steps.shape)), steps * sizes)
    w, c = shares[:, None], (largest * 2.0 ** (-levels / _STEPS_PER_DOUBLING))[:, None]
    spread = np.maximum((w * c).sum(axis=2)[:, 0], largest[:, 0] / 2**10)
    multiplier = np.geomspace(spread / 64, 4 * np.sqrt(spread), _MULTIPLIERS, axis=1)

    def rates_at(t: Floats) -> tuple[Floats, Floats]:
        growth = np.expm1(t[..., None] * c)
        return np.clip(multiplier[..., None] / c - 1 / growth, 0, 1), growth

    low, high = -np.log(multiplier + largest) - 1, np.log(_MOST_EXPONENT / largest) + 0 * multiplier
    for _ in range(_HALVINGS):  # the best t tilts the mean of the least favourable rates to the one seen
        middle = (low + high) / 2
        p, growth = rates_at(np.exp(middle))
        short = (w * p * (1 + growth) / (1 + p * growth)).sum(axis=2) < seen
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    p, growth = rates_at(t := np.exp(high))
    height = (w * p).sum(axis=2) - multiplier * ((w / c * np.log1p(p * growth)).sum(axis=2) - t * seen)
    return np.stack([height, multiplier])
