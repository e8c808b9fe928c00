"""What a report is made of. Every string is plain text, which each renderer escapes for itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fairbound._render.timeline import Timeline

Span = tuple[float, float]
Tone = Literal["good", "bad", "caution", "neutral"]

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a line instead of being shown."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class Noted(NamedTuple):
    """A figure with a lesser one beside it, such as its interval."""

    value: str
    note: str = ""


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


Chart = DotChart | LineChart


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

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """Rows that each start with a name and go on with figures. Pages draw ``chart`` beside them.

    ``label`` is a short name, for where a long caption would be cut.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Noted]]
    chart: Chart | Timeline | None = None
    label: str = ""


Block = Paragraph | Bullets | Facts | Table


@dataclass(frozen=True)
class Section:
    """Blocks under a heading."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Verdict:
    """What opens a report: a word, a sentence, their explanation, and the few figures that matter most."""

    tone: Tone
    word: str
    headline: str
    details: Sequence[str] = ()
    figures: Sequence[tuple[str, Noted]] = ()


@dataclass(frozen=True)
class Document:
    """A whole report."""

    title: str
    subtitle: str
    verdict: Verdict
    sections: Sequence[Section]
