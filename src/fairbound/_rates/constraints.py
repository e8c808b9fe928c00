"""Fairness notions and bounds, as data."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base.errors import check_choice


@dataclass(frozen=True)
class Rate:
    """The share given the favourable decision, among rows whose true label is in ``labels`` (1 is favourable)."""

    name: str
    labels: tuple[int, ...]
    rows: str

    @property
    def title(self) -> str:
        return self.name.replace("_", " ")


SELECTION_RATE = Rate("selection_rate", (0, 1), "rows")
TRUE_POSITIVE_RATE = Rate("true_positive_rate", (1,), "rows with the favourable label")
FALSE_POSITIVE_RATE = Rate("false_positive_rate", (0,), "rows with the unfavourable label")

CONSTRAINTS: dict[str, tuple[Rate, ...]] = {
    "demographic_parity": (SELECTION_RATE,),
    "equal_opportunity": (TRUE_POSITIVE_RATE,),
    "false_positive_rate_parity": (FALSE_POSITIVE_RATE,),
    "equalized_odds": (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE),
}


def rates_of(constraint: str) -> tuple[Rate, ...]:
    """The rates that a constraint compares across groups."""
    check_choice("constraint", constraint, CONSTRAINTS)
    return CONSTRAINTS[constraint]


def check_share(name: str, value: Any, *, ends: bool = True) -> None:
    """Refuse anything but None or a number from 0 to 1, with or without those ends."""
    if value is None:
        return
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (number and (0 <= float(value) <= 1 if ends else 0 < float(value) < 1)):
        span = "from 0 to 1" if ends else "above 0 and below 1"
        percent = float(value) if number and 1 < float(value) < 100 else 5
        raise ValueError(
            f"{name} must be a number {span} (write {percent:g}% as {percent / 100:g}), but got {value!r}."
        )


@dataclass(frozen=True)
class Bound:
    """What the rates must satisfy. A part that is None is not asked for."""

    max_gap: float | None = None
    min_ratio: float | None = None
    max_selection_rate: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_share(name, value)

    def __str__(self) -> str:
        wording = ("gap at most {:g}", "ratio at least {:g}", "selection rate at most {:g}")
        parts = zip(wording, vars(self).values(), strict=True)
        return " and ".join(text.format(value) for text, value in parts if value is not None)

    def tightened(self, part: float) -> "Bound":
        """The bound with only this part of its allowance for a gap and a ratio left."""
        gap, ratio = self.max_gap, self.min_ratio
        if part == 1:
            return self
        return replace(self, max_gap=gap and gap * part, min_ratio=ratio and 1 - (1 - ratio) * part)

    def admits(self, gap: Any, ratio: Any) -> NDArray[np.bool_]:
        """Whether gaps and ratios are within the bound. An undefined one never is."""
        within = np.asarray(gap) <= (1.0 if self.max_gap is None else self.max_gap)
        return within if self.min_ratio is None else within & (np.asarray(ratio) >= self.min_ratio)
