"""What a model made as good as it could: its aim, or the gain that its rows carried."""

import math
from dataclasses import dataclass, replace
from typing import Any

from fairbound._audit import phrases
from fairbound._rates import Aim, Counted
from fairbound._render import prose


@dataclass(frozen=True)
class Merit:
    """With ``gain``, the figure is what the selected rows earn, spread over all the rows."""

    aim: Aim
    gain: bool = False

    @classmethod
    def of(cls, aim: Aim, trained: Counted) -> "Merit":
        return cls(aim, trained.gain is not None)

    @property
    def title(self) -> str:
        return "gain per row" if self.gain else self.aim.title

    @property
    def is_share(self) -> bool:
        return not (self.gain or self.aim.is_cost)

    @property
    def words(self) -> str:
        return "the total gain of the rows selected" if self.gain else phrases.objective(self.aim)

    @property
    def record(self) -> dict[str, Any]:
        """Its keys in the JSON."""
        return {**vars(self.aim), **({"objective": "gain"} if self.gain else {})}

    def value(self, counted: Counted) -> float:
        """NaN for rows that lack the gain."""
        if not self.gain:
            return self.aim.value(counted.tally)
        return math.nan if counted.gain is None else counted.gain / counted.tally.total

    def written(self, value: float) -> str:
        return prose.amount(value) if self.gain else phrases.merit(self.aim, value)

    def change(self, change: float) -> str:
        if self.gain:
            return "+" * (change >= 0) + prose.amount(change)
        return prose.points(change) if self.is_share else f"{change:+z.3f}"

    def constant(self, counted: Counted) -> Counted:
        """The same rows under the better decision for everyone. Gains are measured from selecting no one."""
        accept = not self.gain and bool(self.aim.best_constant(counted.tally).selection_rate)
        strata, moments = counted.strata, counted.moments and counted.moments.constant(accept)
        if strata:
            strata = replace(strata, weights=strata.weights.sum(axis=3, keepdims=True) * [not accept, accept])
        return Counted(counted.tally.constant(accept), strata, moments, None if counted.gain is None else 0.0)
