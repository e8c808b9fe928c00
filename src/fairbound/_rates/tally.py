"""Tallies of decisions. They add over blocks of rows, and every figure in the package is computed from one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats, Kinds


@dataclass(frozen=True, eq=False)
class Tally:
    """``weights[group, label, decision]`` is the weight of such rows, 1 being favourable in both."""

    weights: Floats

    @classmethod
    def of(
        cls, kinds: Kinds, kind: NDArray[np.intp], accepted: NDArray[np.bool_], weight: Floats | None = None
    ) -> "Tally":
        """Count some rows' decisions."""
        sums = np.bincount(2 * kind + accepted, weight, minlength=2 * len(kinds))
        return cls(kinds.by_group(sums.astype(float).reshape(-1, 2)))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.weights + other.weights)

    @property
    def kinds(self) -> Kinds:
        return Kinds(len(self.weights))

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    @property
    def confusion(self) -> Floats:
        """The weight by label and decision."""
        return self.weights.sum(axis=0)

    @property
    def by_group(self) -> Floats:
        return self.weights.sum(axis=(1, 2))

    @property
    def by_label(self) -> Floats:
        return self.confusion.sum(axis=1)

    @property
    def by_decision(self) -> Floats:
        return self.confusion.sum(axis=0)

    @property
    def by_kind(self) -> Floats:
        """The weight that is rejected and the weight that is accepted, each by kind."""
        return self.weights.reshape(-1, 2).T

    @property
    def selection_rate(self) -> float:
        return float(share_of(self.by_decision[1], self.total))

    @property
    def selection_rates(self) -> Floats:
        """Each group's."""
        return share_of(self.weights[:, :, 1].sum(axis=1), self.by_group)

    @property
    def accuracy(self) -> float:
        return float(share_of(self.confusion.trace(), self.total))

    @property
    def error_rates(self) -> Floats:
        """The share of wrong decisions among the rows of each label."""
        return share_of(self.confusion[[0, 1], [1, 0]], self.by_label)

    def constant(self, accept: bool) -> "Tally":
        """The same rows when everyone gets the same decision."""
        return Tally(self.weights.sum(axis=2, keepdims=True) * [not accept, accept])

    def only(self, groups: Any) -> "Tally":
        """Some groups, by position or by mask."""
        return Tally(self.weights[groups])

    def regrouped(self, places: NDArray[np.intp], n_groups: int) -> "Tally":
        """With each group added to the one at its place, or left out if that is -1."""
        return Tally(regroup(self.weights, places, n_groups))


def regroup(values: Floats, places: NDArray[np.intp], n_groups: int) -> Floats:
    """The sums of the entries that share a place. Those at -1 are left out."""
    sums = np.zeros((n_groups + 1, *values.shape[1:]))
    np.add.at(sums, places, values)
    return sums[:-1]


def share_of(part: Any, whole: Any) -> Floats:
    """A quotient that is NaN where there is nothing to take a share of."""
    return np.divide(part, np.where(np.greater(whole, 0), whole, np.nan))
