"""Limits on an estimated group's rate that assume nothing but calibrated probabilities.

Sort the rows into bins by their probability p of belonging to the group. A bin with n rows holds about m = sum(p)
members. If s of its rows are of some case, such as "selected", then between max(0, s + m - n) and min(s, m) members
are of that case, whoever the members are. These are the Fréchet bounds. Summed over the bins, they give the
partial-identification bounds of Kallus, Mao and Zhou, "Assessing Algorithmic Fairness with Unobserved Protected Class
Using Data Combination". They are wide unless most probabilities are near 0 or 1.

Two allowances are made for chance. A bin's true number of members differs from m with the variance v = sum(p (1 - p)).
That moves a sum over the bins by at most 0.4 sum(sqrt(v)) on average, and a normal quantile of sqrt(sum(v)) is added.
The resulting counts then get Clopper-Pearson limits. Probabilities of 0 and 1 give the limits of known groups.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from fairbound._data import Floats
from fairbound._rates.arithmetic import share_of
from fairbound._rates.cells import Cells
from fairbound._rates.inference.evidence import lower_limit

N_BINS = 10  # finer bins would sharpen the bounds little, and widen the allowance for chance
_MEAN_EXCESS = 1 / np.sqrt(2 * np.pi)  # the mean of the positive part of a standard normal variable


def binned_sums(chances: Floats, case: Any, weight: Floats | None) -> Floats:
    """The weighted sums of 1, p and p squared, of shape (groups, 3, bins, labels, decisions).

    ``case`` is twice each row's label plus its decision.
    """
    sums = np.empty((chances.shape[1], 3, N_BINS * 4))
    for own, p in zip(sums, chances.T, strict=True):
        place, term = 4 * np.minimum((p * N_BINS).astype(np.intp), N_BINS - 1) + case, 1.0 if weight is None else weight
        own[:] = [np.bincount(place, each, N_BINS * 4) for each in (weight, term * p, term * p * p)]
    return sums.reshape(-1, 3, N_BINS, 2, 2)


@dataclass(frozen=True)
class RateBounds:
    """By cell, the ``least`` and the ``most`` members whom its rate counts (column 0) and misses (column 1).

    Attributes:
        drift: How far chance moves those numbers on average.
        spread: The standard deviation of that.
        scale: The effective number of rows in a unit of weight.
    """

    least: Floats
    most: Floats
    drift: Floats
    spread: Floats
    scale: Floats

    @classmethod
    def of(cls, cells: Cells, sums: Floats, squares: Floats, kept: Floats) -> "RateBounds":
        """From `binned_sums`, and the same sums with each weight squared.

        ``kept`` is each cell's effective number of people over its effective number of rows.
        """
        sums, squares = (np.tensordot(cells.groups, each, 1) for each in (sums, squares))
        squares = np.nan_to_num(share_of(squares.T, kept)).T
        masks = np.stack([cells.masks[:, 0], cells.masks[:, 1] - cells.masks[:, 0]], axis=1)
        cases = np.einsum("cpld,cbld->cpb", masks, sums[:, 0])
        rows, members = (sums[:, None, power].sum(axis=(3, 4)) for power in (0, 1))
        variance = (squares[:, 1] - squares[:, 2]).sum(axis=(2, 3)).clip(0)
        return cls(
            np.maximum(cases + members - rows, 0).sum(axis=2),
            np.minimum(cases, members).sum(axis=2),
            _MEAN_EXCESS * np.sqrt(variance).sum(axis=1),
            np.sqrt(variance.sum(axis=1)),
            np.nan_to_num(share_of(members.sum(axis=(1, 2)), squares[:, 1].sum(axis=(1, 2, 3)))),
        )

    def lower(self, cell: Any, tail: Any) -> Floats:
        return self._least_share(0, cell, tail)

    def upper(self, cell: Any, tail: Any) -> Floats:
        return 1 - self._least_share(1, cell, tail)

    def _least_share(self, column: int, cell: Any, tail: Any) -> Floats:
        slack = self.drift[cell] + np.maximum(-ndtri(tail), 0) * self.spread[cell]
        own, others = np.maximum(self.least[cell, column] - slack, 0), self.most[cell, 1 - column] + slack
        return lower_limit(self.scale[cell] * own, self.scale[cell] * (own + others), tail)
