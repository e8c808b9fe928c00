"""What a model makes as good as its bound allows: the prices of the two errors."""

from dataclasses import dataclass

import numpy as np

from fairbound._base import check_choice, check_positive
from fairbound._data import Floats, Kinds
from fairbound._rates.tally import Tally, share_of


@dataclass(frozen=True)
class Aim:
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

    def value(self, tally: Tally) -> float:
        """The figure that `title` names."""
        cost = self._cost(tally)
        return cost if self.is_cost else 1 - cost / self.false_positive_cost

    def best_constant(self, tally: Tally) -> Tally:
        """The same rows under the better of the two decisions for everyone."""
        return min(map(tally.constant, (False, True)), key=self._cost)

    def prices(self, kinds: Kinds, weight: Floats) -> Floats:
        """Each kind's price for a wrong decision, scaled so that getting every row wrong costs 1."""
        price = self._by_label(kinds.by_group(weight).sum(axis=0))[kinds.favourable * 1]
        return np.nan_to_num(price) / np.nansum(price * weight)

    def _by_label(self, rows: Floats) -> Floats:
        costs = [self.false_positive_cost, self.false_negative_cost]
        return share_of(costs, 2 * rows if self.objective == "balanced_accuracy" else rows.sum())

    def _cost(self, tally: Tally) -> float:
        return float(tally.confusion[[0, 1], [1, 0]] @ self._by_label(tally.by_label))
