"""What a report is made of. Every string is plain text, which each renderer escapes for itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from fairbound._render.cells import Cell, Span

Tone = Literal["good", "bad", "caution", "neutral"]

_COLUMNS_PER_PAGE = 4  # beside the names
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Spell out the characters that would control a terminal or reorder a line instead of being shown."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class Dot(NamedTuple):
    """One row of a `DotChart`: a share, its interval, and what it was before."""

    label: str
    value: float
    interval: Span | None = None
    before: float | None = None


@dataclass(frozen=True)
class DotChart:
    """Shares, one to a row. ``legend`` names the value, the interval and the earlier value."""

    axis: str
    dots: Sequence[Dot]
    legend: tuple[str, str, str] = ("", "", "")


class Series(NamedTuple):
    """Points joined by a line, or one point marked out. A ``margin`` is shaded on both sides of the line."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: Literal["line", "hollow", "star", "diamond"] = "line"
    margin: float = 0


@dataclass(frozen=True)
class LineChart:
    """Shares, or else plain numbers (upwards), against numbers (across), of which one may be marked by a line."""

    x_axis: str
    y_axis: str
    series: Sequence[Series]
    shares: bool = True
    from_zero: bool = True
    mark: float | None = None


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
    """Several metrics over the same periods, one panel above the other."""

    periods: Sequence[str]
    panels: Sequence[Panel]

    @property
    def y_axis(self) -> str:
        return ", ".join(panel.title.lower() for panel in self.panels)

    @property
    def x_axis(self) -> str:
        return "Period"


Chart = DotChart | LineChart | Timeline


@dataclass(frozen=True)
class Paragraph:
    """Running text. An aside is set smaller."""

    text: str
    aside: bool = False


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Pairs of a term and its value."""

    pairs: Sequence[tuple[str, Cell]]


@dataclass(frozen=True)
class Table:
    """Rows that each start with a name and go on with values. Pages draw ``chart`` beside them.

    ``label`` is a short name, for where a long caption would be cut.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    chart: Chart | None = None
    label: str = ""

    def in_parts(self, continued: str) -> "list[Table]":
        """The table cut into parts that each fit a page. Those after the first have the caption ``continued``."""
        parts = []
        for start in range(1, len(self.header), _COLUMNS_PER_PAGE):
            shown = slice(start, start + _COLUMNS_PER_PAGE)
            header, rows = [self.header[0], *self.header[shown]], [[row[0], *row[shown]] for row in self.rows]
            parts.append(replace(self, header=header, rows=rows) if start == 1 else Table(continued, header, rows))
        return parts


Element = Paragraph | Bullets | Facts | Table


@dataclass(frozen=True)
class Section:
    """Paragraphs, lists and tables under a heading."""

    title: str
    elements: Sequence[Element]


@dataclass(frozen=True)
class Verdict:
    """What opens a report: a word, a sentence, their explanation, and the few numbers that matter most."""

    tone: Tone
    word: str
    headline: str
    details: Sequence[str] = ()
    metrics: Sequence[tuple[str, Cell]] = ()


@dataclass(frozen=True)
class Document:
    """A whole report."""

    title: str
    subtitle: str
    verdict: Verdict
    sections: Sequence[Section]
