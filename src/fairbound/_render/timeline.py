"""A chart of several figures over the same periods, one above the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Track(NamedTuple):
    """A value in each period, and the positions of the periods that are marked out. A ``faint`` one is background."""

    label: str
    values: Sequence[float]
    marked: Sequence[int]
    faint: bool = False


class Panel(NamedTuple):
    """Tracks on one scale, a level to hold them against, and what the level and the marks mean."""

    title: str
    tracks: Sequence[Track]
    level: float | None
    level_name: str
    mark_name: str
    shares: bool = False


@dataclass(frozen=True)
class Timeline:
    """Panels over the named periods."""

    periods: Sequence[str]
    panels: Sequence[Panel]

    @property
    def y_axis(self) -> str:
        return ", ".join(panel.title.lower() for panel in self.panels)

    @property
    def x_axis(self) -> str:
        return "Period"
