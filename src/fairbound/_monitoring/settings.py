"""What a monitor is asked, checked before any row is read."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from fairbound._audit import Origin
from fairbound._base import check_choice, check_share
from fairbound._monitoring.periods import GRAINS
from fairbound._rates import Bound, Notion

MAX_SHIFT = 0.1  # for a normal column, a move of a quarter of its standard deviation
LABEL_DELAY = 3  # periods; a longer silence more likely means that the labels have stopped coming
NO_PROBABILITIES = (
    "monitor has no test for estimated groups. Give each row's true group, or audit each period with the "
    "group probabilities, and monitor the features without groups."
)


@dataclass(frozen=True)
class Settings:
    """The arguments of `monitor` that are not rows. What is None or empty of the comparison is the model's own.

    Attributes:
        date_order: How a command was told to read 01/02/2024.
        origin: Where the rows came from and what was typed, if a command asked.
    """

    confidence: float = 0.95
    every: str | None = None
    max_shift: float = MAX_SHIFT
    bound: Bound = field(default_factory=Bound)
    constraint: str | None = None
    control_group: Any = None
    min_group_size: float | None = None
    label_delay: int = LABEL_DELAY
    drift_only: bool = False
    date_order: str | None = None
    origin: Origin | None = None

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
        Notion(Notion.constraint if self.constraint is None else self.constraint, min_group_size=self.min_group_size)

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    @property
    def comparison(self) -> dict[str, Any]:
        """The arguments that were given in place of the model's own bound and notion."""
        own = {name: getattr(self, name) for name in ("constraint", "control_group", "min_group_size")}
        parts = {name: getattr(self.bound, name) for name in ("max_gap", "min_ratio", "min_rate")}
        return {name: value for name, value in (own | parts).items() if value is not None}
