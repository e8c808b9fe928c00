"""What a model was trained to optimise: an accuracy, a cost, or the gain that its rows carried."""

import math
from dataclasses import dataclass

from fairbound._rates import Aim, Counts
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

    aim: Aim
    gain: bool = False

    @classmethod
    def of(cls, aim: Aim, trained: Counts) -> "TrainingObjective":
        return cls(aim, trained.gain is not None)

    @property
    def title(self) -> str:
        return "gain per row" if self.gain else self.aim.title

    @property
    def is_share(self) -> bool:
        return not (self.gain or self.aim.is_cost)

    @property
    def words(self) -> str:
        """The objective with its prices."""
        if self.gain:
            return "the total gain of the rows selected"
        if not (aim := self.aim).is_cost:
            return aim.title
        return (
            f"{aim.title}, at {aim.false_positive_cost:g} for a wrong favourable decision and "
            f"{aim.false_negative_cost:g} for the other error"
        )

    def value(self, counted: Counts) -> float:
        """NaN for rows that lack the gain."""
        if not self.gain:
            return self.aim.value(counted)
        return math.nan if counted.gain is None else counted.gain / counted.total

    def written(self, value: float) -> Number:
        return amount(value) if self.gain else percent(value) if self.is_share else number(value)

    def change(self, change: float) -> Number:
        if self.gain:
            return amount(change, signed=True)
        return points(change) if self.is_share else fixed(change, 3, signed=True)

    def constant(self, counted: Counts) -> Counts:
        """The same rows under the better decision for everyone. Gains are measured from selecting no one."""
        accept = not self.gain and bool(self.aim.best_constant(counted).selection_rate)
        return counted.constant(accept)
