"""The bound that a user types. Each of its parts is one entry of `_PARTS`: its words, and its rows of the system."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._base import check_share
from fairbound._rates.cells import Cells
from fairbound._rates.system import Limit, System

_RUNGS = (0.5, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01)  # the bounds that people type
_FLOOR_ROOM = 0.2  # the most that a floor is raised to make room for chance: four standard errors at 100 rows


class _Part(NamedTuple):
    """``tightened`` gives the value with only a share of its allowance left. A part without it is no matter of
    fairness: it is about everyone's rate, is kept by the model without a bound, and is not certified."""

    words: str
    limit: Callable[[float, NDArray[np.intp], NDArray[np.intp]], Limit]
    tightened: Callable[[float, float], float] | None = None


_PARTS = {
    "max_gap": _Part(
        "gap at most", lambda gap, high, low: Limit(high, low, offset=gap), lambda gap, share: gap * share
    ),
    "min_ratio": _Part(
        "ratio at least",
        lambda ratio, high, low: Limit(high, low, slope=ratio, ratio=True),
        lambda ratio, share: ratio and 1 - (1 - ratio) * share,
    ),
    "max_selection_rate": _Part("selection rate at most", lambda cap, everyone, _: Limit(high=everyone, offset=cap)),
    "min_rate": _Part(
        "every rate at least",
        lambda floor, _, cells: Limit(low=cells, slope=0, offset=-floor),
        lambda floor, share: floor and min(floor + _FLOOR_ROOM * (1 - share), (1 + floor) / 2),
    ),
}


@dataclass(frozen=True)
class Bound:
    """What the rates must satisfy. A part that is None is not asked for."""

    max_gap: float | None = None
    min_ratio: float | None = None
    max_selection_rate: float | None = None
    min_rate: float | None = None

    def __post_init__(self) -> None:
        for name, value in self._given.items():
            check_share(name, value)

    def __bool__(self) -> bool:
        return bool(self._given)

    def __str__(self) -> str:
        return " and ".join(f"{_PARTS[name].words} {value:g}" for name, value in self._given.items())

    @property
    def fairness(self) -> "Bound":
        """The parts that are about the groups."""
        return Bound(**{name: value for name, value in self._given.items() if _PARTS[name].tightened})

    @property
    def without_fairness(self) -> "Bound":
        return Bound(**{name: value for name, value in self._given.items() if not _PARTS[name].tightened})

    def tightened(self, share: float) -> "Bound":
        """The bound with only this share of its allowance left."""
        tighter = {name: step(value, share) for name, value in self._given.items() if (step := _PARTS[name].tightened)}
        return self if share == 1 else replace(self, **tighter)

    @property
    def is_vacuous(self) -> bool:
        """Whether any rates at all meet its fairness."""
        return self.max_gap in (None, 1) and not self.min_ratio and not self.min_rate

    def rungs_below(self) -> list["Bound"]:
        """The tighter bounds with a round gap, or else with a round ratio, loosest first."""
        if self.is_vacuous:
            return []
        if self.max_gap is not None:
            return [replace(self, max_gap=gap) for gap in _RUNGS if gap < self.max_gap]
        ratios = (round(1 - gap, 2) for gap in _RUNGS)
        return [replace(self, min_ratio=ratio) for ratio in ratios if ratio > (self.min_ratio or 1)]

    def system(self, cells: Cells) -> System:
        """The bound's rows over these cells, to which everyone's selection rate is added if a part is about it."""
        compared, everyone = (
            [(each.standards, each.cells) for each in cells.comparisons],
            [(np.array([len(cells)]),) * 2],
        )
        limits = tuple(
            _PARTS[name].limit(value, *own)
            for name, value in self._given.items()
            for own in (compared if _PARTS[name].tightened else everyone)
        )
        return System(cells.with_everyone() if self.without_fairness else cells, limits)

    @property
    def _given(self) -> dict[str, float]:
        return {name: value for name in _PARTS if (value := getattr(self, name)) is not None}
