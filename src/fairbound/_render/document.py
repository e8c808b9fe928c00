"""What a report is made of. Every string is plain text, which each renderer escapes for itself."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from fairbound._render.cells import Cell, Number, Span

Tone = Literal["good", "bad", "caution", "neutral"]

_COLUMNS_PER_PAGE = 4  # beside the names
_SUMMARY_ROWS, _TALL_SUMMARY_ROWS = 12, 8  # of the main table, to fit one printed page
_LONGEST_ON_ONE_LINE = 24  # characters in a cell of that table
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Spell out the characters that would control a terminal or reorder a line instead of being shown."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class Dot(NamedTuple):
    """One row of a `DotChart`: a value, its interval, and what it was before."""

    label: str
    value: float
    interval: Span | None = None
    before: float | None = None


@dataclass(frozen=True)
class DotChart:
    """Values, one to a row, of which ``mark`` is drawn as a line.

    ``legend`` names the value, the interval and the earlier value. Shares are drawn from 0, and odds ratios on a
    logarithmic axis. A change is a share that may be negative.
    """

    axis: str
    dots: Sequence[Dot]
    legend: tuple[str, str, str] = ("", "", "")
    scale: Literal["share", "change", "number", "odds"] = "share"
    mark: float | None = None
    mark_name: str = ""


class Series(NamedTuple):
    """Points joined by a line, or one point marked out. A ``margin`` is shaded on both sides of the line."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: Literal["line", "hollow", "star", "diamond"] = "line"
    margin: float = 0


@dataclass(frozen=True)
class LineChart:
    """Shares, or else plain numbers (upwards), against numbers (across), of which one may be marked by a line.

    With ``steps``, the numbers across are 0, 1, 2 and so on, and are shown by these names.
    """

    x_axis: str
    y_axis: str
    series: Sequence[Series]
    shares: bool = True
    from_zero: bool = True
    mark: float | None = None
    steps: Sequence[str] = ()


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


def _is_tall(cell: Cell) -> bool:
    """Whether the cell takes two lines on a page."""
    return bool(cell.aside) if isinstance(cell, Number) else len(str(cell)) > _LONGEST_ON_ONE_LINE


@dataclass(frozen=True)
class Table:
    """Rows that each start with a name and go on with values. Pages draw ``chart`` beside them.

    Attributes:
        label: A short name, for where a long caption would be cut.
        note: What is said below the table.
        most_shown: If only a workbook is to hold all of it, how many of the first rows and columns are shown elsewhere.
        keeps: Which rows the summary shows, if this is the main table and is too long for it.
        minor: The positions of rows that the summary leaves out first.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    chart: Chart | None = None
    label: str = ""
    note: str = ""
    most_shown: tuple[int, int] | None = None
    keeps: Literal["first", "latest", "lowest and highest"] = "first"
    minor: Sequence[int] = ()

    @property
    def shown(self) -> "Table":
        """The table as text and HTML show it."""
        if self.most_shown is None:
            return self
        n_rows, n_columns = self.most_shown
        rest = "The workbook (--report FILE.xlsx, or to_excel) has the whole table."
        first = self._only(range(len(self.rows))[:n_rows], "first", rest)
        return replace(first, header=first.header[:n_columns], rows=[row[:n_columns] for row in first.rows])

    @property
    def summary(self) -> "Table":
        """The table with few enough rows for the first page."""
        is_tall = any(_is_tall(cell) for row in self.rows[:_SUMMARY_ROWS] for cell in row)
        if len(self.rows) <= (most := _TALL_SUMMARY_ROWS if is_tall else _SUMMARY_ROWS):
            return self
        rows: Sequence[int] = range(len(self.rows))
        if self.keeps == "lowest and highest" and isinstance(self.chart, DotChart):
            values = [dot.value for dot in self.chart.dots]
            rows = sorted((at for at, value in enumerate(values) if not math.isnan(value)), key=values.__getitem__)
            rows = [at for at in rows if at not in self.minor] or rows
            rows = sorted({*rows[: most - 2], *rows[-2:]})
        kept = rows[-most:] if self.keeps == "latest" else rows[:most]
        return self._only(kept, self.keeps, "The whole table follows.")

    def _only(self, kept: Sequence[int], which: str, rest: str) -> "Table":
        note, chart = f"This shows the {which} rows, {len(kept)} of {len(self.rows):,}. {rest} {self.note}", self.chart
        if isinstance(chart, DotChart):
            chart = replace(chart, dots=[chart.dots[at] for at in kept if at < len(chart.dots)])
        return replace(self, rows=[self.rows[at] for at in kept], chart=chart, note=note.strip())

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
    """A word, a sentence, and the few numbers that matter most.

    ``reasons`` stand beside it, such as what prevents a better verdict. ``details`` follow the summary.
    """

    tone: Tone
    word: str
    headline: str
    details: Sequence[str] = ()
    metrics: Sequence[tuple[str, Cell]] = ()
    reasons: Sequence[str] = ()


@dataclass(frozen=True)
class Scope:
    """What a result covers, so that its summary can be read on its own.

    Attributes:
        period: The time that the data are from, if it is known.
        file_notes: What the reader of a file left out or merged.
        cautions: Whatever else limits what the result means.
    """

    data: str
    method: str
    period: str | None = None
    left_out: Sequence[str] = ()
    file_notes: Sequence[str] = ()
    cautions: Sequence[str] = ()

    @property
    def facts(self) -> Facts:
        left_out = " ".join([*self.left_out, *self.file_notes]) or "No one."
        pairs = [("Data", self.data), ("Period", self.period or "Not stated."), ("Method", self.method)]
        pairs.append(("Left out or merged" if self.file_notes else "Left out", left_out))
        return Facts([*pairs, *(("Caution", text) for text in self.cautions)])


@dataclass(frozen=True)
class Document:
    """A whole report. Its summary is the finding, the verdict, the ``main`` table with its chart, and the scope.

    The main table is one of those in the ``sections``.
    """

    title: str
    subtitle: str
    finding: str
    verdict: Verdict
    main: Table
    scope: Scope
    sections: Sequence[Section]

    @property
    def details(self) -> list[Section]:
        """What follows the summary. The main table is not repeated if the summary holds all of it."""
        repeated = self.main if self.main.summary is self.main else None
        sections = [Section("About this result", [*map(Paragraph, self.verdict.details)]), *self.sections]
        kept = (replace(each, elements=[own for own in each.elements if own is not repeated]) for each in sections)
        return [each for each in kept if each.elements]
