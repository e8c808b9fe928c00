"""The bound that a user types. Each of its parts is one entry of `_PARTS`: its words, and its rows of the system."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._base import argument, check_share
from fairbound._rates.cells import Cells
from fairbound._rates.linear_constraints import Limit, System

MOST_TIERS = 9  # enough for deciles; the search holds a copy of the rows for each
FAR_FROM_SHARE = 0.005  # missing a selection rate by half a point shows in any report
_FLOOR_ROOM = 0.2  # the most that a floor is raised to make room for chance: four standard errors at 100 rows


RATE_METRICS: dict[str, Callable[..., Any]] = {"lowest rate": np.min}
"""The metrics that a bound can be about, besides the gap and the ratio. Each is a function of the groups' rates."""


class _Part(NamedTuple):
    """One argument of a bound, such as ``max_gap``.

    Attributes:
        subject: What it limits, in words.
        side: Whether its value is the most or the least that is allowed. None means that the value is fixed exactly.
        limit: Makes its linear constraints from its value, the cells that may be high and those that may be low.
            There is none for a fixed selection rate, which sets the threshold.
        metric: The name of the metric that reports show beside it. Only a part about the groups has one. Any other is
            about everyone's rate: the unconstrained model keeps it too, and it is not certified.
        tightened: For a part about the groups, its value when only a share of its allowance is left.
    """

    subject: str
    side: Literal["at_most", "at_least"] | None
    limit: Callable[[float, NDArray[np.intp], NDArray[np.intp]], Limit] | None
    metric: str | None = None
    tightened: Callable[[float, float], float] | None = None

    def words(self, value: float) -> str:
        return " ".join(filter(None, [self.subject, (self.side or "").replace("_", " "), f"{value:g}"]))


_PARTS = {
    "max_gap": _Part(
        "gap",
        "at_most",
        lambda gap, high, low: Limit(high, low, offset=gap),
        metric="gap",
        tightened=lambda gap, share: gap * share,
    ),
    "min_ratio": _Part(
        "ratio",
        "at_least",
        lambda ratio, high, low: Limit(high, low, slope=ratio, ratio=True),
        metric="ratio",
        tightened=lambda ratio, share: ratio and 1 - (1 - ratio) * share,
    ),
    "max_selection_rate": _Part("selection rate", "at_most", lambda cap, everyone, _: Limit(high=everyone, offset=cap)),
    "min_rate": _Part(
        "every rate",
        "at_least",
        lambda floor, _, cells: Limit(low=cells, slope=0, offset=-floor),
        metric="lowest rate",
        tightened=lambda floor, share: floor and min(floor + _FLOOR_ROOM * (1 - share), (1 + floor) / 2),
    ),
    "selection_rate": _Part("selection rate", None, None),
}

GROUP_ARGUMENTS = tuple(name for name, part in _PARTS.items() if part.metric)
"""The public names of the parts that are about the groups."""

RATE_ARGUMENTS = tuple(name for name, part in _PARTS.items() if part.metric in RATE_METRICS)
"""Those that bound single rates, and not a gap or a ratio."""


@dataclass(frozen=True)
class Bound:
    """What the rates must satisfy. A part that is None is not asked for.

    The parts about the groups hold at the model's threshold, and at those that select the shares in ``tiers``.
    """

    max_gap: float | None = None
    min_ratio: float | None = None
    max_selection_rate: float | None = None
    min_rate: float | None = None
    selection_rate: float | None = None
    tiers: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name, value in self._given.items():
            check_share(name, value, ends=_PARTS[name].limit is not None)
        for share in self.tiers:
            check_share(f"Each of {argument('tiers')}", share, ends=False)
        if len(self.tiers) > MOST_TIERS or len(set(self.tiers)) < len(self.tiers):
            raise ValueError(
                f"{argument('tiers')} takes up to {MOST_TIERS} different shares, but got {self.tiers!r:.80}."
            )

    def __bool__(self) -> bool:
        return bool(self._given or self.tiers)

    def __str__(self) -> str:
        parts = " and ".join(_PARTS[name].words(value) for name, value in self._given.items())
        return parts + f", {self.tier_words}" * bool(self.tiers)

    @property
    def limits(self) -> dict[str, float]:
        """The metrics of the groups' rates that it is about, each with its limit."""
        return {metric: value for name, value in self._given.items() if (metric := _PARTS[name].metric)}

    def requirement(self, metric: str) -> dict[str, float]:
        """What it asks of one metric, such as ``{"at_most": 0.05}``. It is empty if it asks nothing."""
        return {str(_PARTS[name].side): value for name, value in self._given.items() if _PARTS[name].metric == metric}

    @property
    def tier_words(self) -> str:
        return f"also where a share of {' or '.join(f'{share:g}' for share in self.tiers)} is selected"

    @property
    def fixed_shares(self) -> tuple[float | None, ...]:
        """The share that is selected at each threshold: the model's own, which may be free, and then each tier's."""
        return self.selection_rate, *self.tiers

    @property
    def cap(self) -> float | None:
        """The cap on the selection rate; or if that rate is fixed, the share that gets the rarer decision."""
        return self.max_selection_rate if (rate := self.selection_rate) is None else min(rate, 1 - rate)

    @property
    def rare_share(self) -> float | None:
        """The `cap`, or the share that a floor leaves for the unfavourable decision if that is smaller."""
        shares = self.cap, None if self.min_rate is None else 1 - self.min_rate
        return min((share for share in shares if share is not None), default=None)

    @property
    def is_gap_only(self) -> bool:
        """Whether it bounds nothing but the gap, if anything."""
        return not replace(self, max_gap=None)

    @property
    def has_fixed_share(self) -> bool:
        return self.fixed_shares != (None,)

    def without_each(self) -> list["Bound"]:
        """The bounds that lack one of its parts, or one of its tiers."""
        fewer: list[dict[str, Any]] = [
            {"tiers": tuple(np.delete(self.tiers, at).tolist())} for at in range(len(self.tiers))
        ]
        return [replace(self, **each) for each in [*fewer, *({name: None} for name in self._given)]]

    @property
    def fairness(self) -> "Bound":
        """The parts that are about the groups, at one threshold."""
        return replace(Bound(), **{name: value for name, value in self._given.items() if _PARTS[name].tightened})

    @property
    def on_single_rates(self) -> "Bound":
        """The parts that bound each group's rate on its own, such as a floor."""
        return replace(Bound(), **{name: value for name, value in self._given.items() if name in RATE_ARGUMENTS})

    @property
    def without_fairness(self) -> "Bound":
        rest: dict[str, Any] = {name: None for name in self._given if _PARTS[name].tightened}
        return replace(self, **rest)

    def tightened(self, share: float) -> "Bound":
        """The bound with only this share of its allowance left."""
        tighter: dict[str, Any] = {
            name: step(value, share) for name, value in self._given.items() if (step := _PARTS[name].tightened)
        }
        return self if share == 1 else replace(self, **tighter)

    @property
    def is_vacuous(self) -> bool:
        """Whether any rates at all meet its fairness."""
        return all(
            value == (_PARTS[name].side == "at_most") for name, value in self._given.items() if _PARTS[name].metric
        )

    @property
    def exact(self) -> "Bound":
        """The constraints that must hold exactly on the validation set. A bound has no margin, so they are its own."""
        return self

    def constrained_cells(self, cells: Cells) -> Cells:
        """The cells at one threshold: these, and everyone's selection rate if a part is about it."""
        return cells.with_everyone() if self.without_fairness else cells

    def system(self, cells: Cells, band: float = 0, inset: float = 0) -> System:
        """The bound's rows over the `constrained_cells`, which are repeated for each tier.

        A fixed share may be missed by ``band``. The other rows are moved in by ``inset``.
        """
        counted, limits = self.constrained_cells(cells), list[Limit]()
        for copy, share in enumerate(self.fixed_shares):
            first = copy * len(counted)
            everyone = np.array([first + len(cells)])
            for name, value in self._given.items():
                limit, fair = _PARTS[name].limit, _PARTS[name].metric
                if limit and fair:
                    own = (limit(value, first + each.reference_cells, first + each.cells) for each in cells.comparisons)
                    limits += [each._replace(offset=each.offset - inset) for each in own]
                elif limit and not copy:
                    limits.append(limit(value - inset, everyone, everyone))
            if share is not None:
                limits += [Limit(high=everyone, offset=share + band), Limit(low=everyone, slope=0, offset=band - share)]
        return System(counted.repeated(len(self.fixed_shares)) if self.tiers else counted, tuple(limits))

    @property
    def _given(self) -> dict[str, Any]:
        return {name: value for name in _PARTS if (value := getattr(self, name)) is not None}
