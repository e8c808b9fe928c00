"""What a model was trained to optimise: an accuracy, a cost, or the gain that its rows carried."""

import math
from dataclasses import dataclass

from fairbound._rates import Counts, DecisionCosts
from fairbound._render import (
    Number,
    amount,
    fixed,
    number,
    percent,
    points,
)


@dataclass(frozen=True)
class TrainingObjective:
    """With ``gain``, the objective is what the selected rows earn, spread over all the rows."""

    decision_costs: DecisionCosts
    gain: bool = False

    @classmethod
    def of(cls, decision_costs: DecisionCosts, trained: Counts) -> "TrainingObjective":
        return cls(decision_costs, trained.gain is not None)

    @property
    def title(self) -> str:
        return "gain per row" if self.gain else self.decision_costs.title

    @property
    def is_share(self) -> bool:
        return not (self.gain or self.decision_costs.is_cost)

    @property
    def words(self) -> str:
        """The objective with its prices."""
        if self.gain:
            return "the total gain of the rows selected"
        if not (decision_costs := self.decision_costs).is_cost:
            return decision_costs.title
        return (
            f"{decision_costs.title}, at {decision_costs.false_positive_cost:g} for a wrong favourable decision and "
            f"{decision_costs.false_negative_cost:g} for the other error"
        )

    def value(self, counted: Counts) -> float:
        """NaN for rows that lack the gain."""
        if not self.gain:
            return self.decision_costs.value(counted)
        return math.nan if counted.gain is None else counted.gain / counted.total

    def written(self, value: float) -> Number:
        return amount(value) if self.gain else percent(value) if self.is_share else number(value)

    def change(self, change: float) -> Number:
        if self.gain:
            return amount(change, signed=True)
        return points(change) if self.is_share else fixed(change, 3, signed=True)

    def constant(self, counted: Counts) -> Counts:
        """The same rows under the better decision for everyone. Gains are measured from selecting no one."""
        accept = not self.gain and bool(self.decision_costs.best_constant(counted).selection_rate)
        return counted.constant(accept)
