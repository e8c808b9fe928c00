"""What a model makes as good as its bound allows: the prices of the two errors."""

from dataclasses import dataclass

import numpy as np

from fairbound._base import argument, check_choice, check_positive
from fairbound._data import BinMeans, Floats, GroupLabelCoding
from fairbound._rates.arithmetic import share_of
from fairbound._rates.counts import Counts


@dataclass(frozen=True)
class DecisionCosts:
    """`FairClassifier`'s settings of the same names."""

    objective: str = "accuracy"
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, ("accuracy", "balanced_accuracy"))
        check_positive("false_positive_cost", self.false_positive_cost)
        check_positive("false_negative_cost", self.false_negative_cost)

    @property
    def is_cost(self) -> bool:
        """Whether its figure is a cost, of which less is better. With equal prices it is an accuracy."""
        return self.false_positive_cost != self.false_negative_cost

    @property
    def title(self) -> str:
        return "balanced " * (self.objective == "balanced_accuracy") + ("cost per row" if self.is_cost else "accuracy")

    def value(self, counts: Counts) -> float:
        """The figure that `title` names."""
        cost = self._cost(counts)
        return cost if self.is_cost else 1 - cost / self.false_positive_cost

    def best_constant(self, counts: Counts) -> Counts:
        """The same rows under the better of the two decisions for everyone."""
        return min(map(counts.constant, (False, True)), key=self._cost)

    def net(self, coding: GroupLabelCoding, rows: BinMeans) -> Floats:
        """What accepting a row of each code costs more than rejecting it. Getting every row wrong costs 1."""
        if rows.gain is None:
            price = self._by_label(coding.by_group(rows.weight).sum(axis=0))[coding.favourable * 1]
            net = np.nan_to_num(price) * np.where(coding.favourable, -1, 1)
        elif self != DecisionCosts():
            raise ValueError(
                f"{argument('gain')} already says what each decision is worth. Leave out objective, "
                f"{argument('false_positive_cost')} and {argument('false_negative_cost')}, or fold them into the gain."
            )
        elif not (net := -rows.gain[coding.group]).min() < 0 < net.max():
            raise ValueError(
                f"{argument('gain')} must be positive for some rows and negative for others. Give what a favourable "
                "decision earns over an unfavourable one, which is negative where it makes a loss."
            )
        return net / (np.abs(net) @ rows.weight)

    def _by_label(self, rows: Floats) -> Floats:
        costs = [self.false_positive_cost, self.false_negative_cost]
        return share_of(costs, 2 * rows if self.objective == "balanced_accuracy" else rows.sum())

    def _cost(self, counts: Counts) -> float:
        return float(counts.confusion[[0, 1], [1, 0]] @ self._by_label(counts.by_label))
