"""Fairness notions and bounds, as data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import check_share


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
