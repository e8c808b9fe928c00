"""What a model makes as good as its bound allows: the prices of the two errors."""

from dataclasses import dataclass

import numpy as np

from fairbound._base import check_choice, check_positive
from fairbound._data import Floats
from fairbound._rates.cells import constant_tally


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

    def value(self, tally: Floats) -> float:
        """The figure that `title` names."""
        cost = self._cost(tally)
        return cost if self.is_cost else 1 - cost / self.false_positive_cost

    def best_constant(self, tally: Floats) -> Floats:
        """The tally of the same rows under the better of the two decisions for everyone."""
        return min((constant_tally(tally, accept) for accept in (False, True)), key=self._cost)

    def _cost(self, tally: Floats) -> float:
        by_label = tally.sum(axis=0)
        rows = 2 * by_label.sum(axis=1) if self.objective == "balanced_accuracy" else by_label.sum()
        with np.errstate(invalid="ignore"):
            return float(by_label[[0, 1], [1, 0]] / rows @ [self.false_positive_cost, self.false_negative_cost])
