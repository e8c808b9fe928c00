"""What a monitor is asked, checked before any row is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from fairbound._audit import GroupNames, Origin
from fairbound._base import check_choice, check_share
from fairbound._data import Query
from fairbound._monitoring.periods import GRAINS
from fairbound._rates import Bound, Criterion

MAX_SHIFT = 0.1  # for a normal column, a move of a quarter of its standard deviation
LABEL_DELAY = 3  # periods; a longer silence more likely means that the labels have stopped coming
NO_PROBABILITIES = (
    "monitor has no test for estimated groups. Give each row's true group, or audit each period with the "
    "group probabilities, and monitor the features without groups."
)


@dataclass(frozen=True)
class MonitorSettings:
    """The arguments of `monitor` that are not rows.

    Attributes:
        comparison: The arguments, such as ``max_gap``, that take the place of those of the model's own criterion.
        date_order: How a command was told to read 01/02/2024.
        origin: Where the rows came from and what was typed, if a command asked.
        holds_training_rows: Whether a command has recognised the rows as some that the model was trained on.
    """

    confidence: float = 0.95
    every: str | None = None
    max_shift: float = MAX_SHIFT
    comparison: Mapping[str, Any] = field(default_factory=dict)
    label_delay: int = LABEL_DELAY
    drift_only: bool = False
    date_order: str | None = None
    origin: Origin | None = None
    naming: GroupNames = field(default_factory=GroupNames)
    holds_training_rows: bool = False

    def __post_init__(self) -> None:
        for name in ("confidence", "max_shift"):
            if getattr(self, name) is None:
                raise ValueError(f"{name} must be a number above 0 and below 1. Leave it out for the default.")
            check_share(name, getattr(self, name), ends=False)
        if not isinstance(self.label_delay, Integral) or self.label_delay < 0:
            raise ValueError(
                f"label_delay (--label-delay) must be a whole number of periods, but got {self.label_delay!r}."
            )
        check_choice("value of drift_only", self.drift_only, (True, False))
        if self.every is not None:
            check_choice("value of every", self.every, GRAINS)
        Criterion.of(**self.comparison)

    def query(self, decisions: str | None, threshold: Any, period: Any) -> Query:
        """How an engine may summarise the columns of decisions and of periods, given their names."""
        day = period if self.every and isinstance(period, str) else None
        return Query((), score=decisions, threshold=threshold, ranks=False, day=day)

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    @property
    def bound(self) -> Bound:
        """The bound that was given in place of the model's. It is empty if there was none."""
        return Criterion.of(**self.comparison).bound


def given(**arguments: Any) -> dict[str, Any]:
    """The arguments that are not None."""
    return {name: value for name, value in arguments.items() if value is not None}
