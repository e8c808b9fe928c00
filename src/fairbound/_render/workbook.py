"""A document as an Excel workbook: the summary and the record on the first sheet, then a sheet for each table."""

import io
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any

import xlsxwriter
from rich.cells import cell_len

from fairbound._render.cells import Cell, Number
from fairbound._render.document import Bullets, Document, Element, Facts, Paragraph, Section, Table, visible

_NAME_LENGTH = 31  # Excel's limit on a sheet's name, in UTF-16 units
_CELL_LENGTH = 32_767  # and on the text of a cell
_ROW_HEIGHT = 409  # and on a row's height, in points
_NOT_IN_NAMES = re.compile(r"[\[\]:*?/\\']|_(?=x[0-9A-Fa-f]{4}_)")
_RESERVED_NAME = "history"  # Excel keeps it for tracked changes

_NAME_WIDTH, _VALUE_WIDTH = 34, 16  # in characters: most names, and a count in the billions, fit on one line
_PROSE_COLUMNS = 6  # sentences run across so many columns, which fit on a small screen
_LINE_HEIGHT = 15  # in points, of the default font
_STYLES: dict[str, dict[str, Any]] = {
    "text": {},
    "left": {"align": "left"},
    "word": {"align": "right"},
    "title": {"bold": True, "font_size": 12},
    "names": {"bold": True, "bottom": 1, "valign": "bottom"},
    "heading": {"bold": True, "bottom": 1, "valign": "bottom", "align": "right"},
    "good": {"bold": True, "bg_color": "#DDF0E0"},
    "bad": {"bold": True, "bg_color": "#F8DEDC"},
    "caution": {"bold": True, "bg_color": "#FCEFCB"},
    "neutral": {"bold": True, "bg_color": "#E8EAED"},
}


def render_workbook(document: Document) -> bytes:
    """The document as the bytes of an xlsx file, without its charts."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        book.set_properties({"author": "fairbound"})  # by which the command line recognises its own reports
        first, verdict = _Sheet(book, "Summary"), document.verdict
        first.say(f"{document.title}: {document.subtitle}", "title")
        first.say(document.finding, verdict.tone)
        first.say(f"{verdict.word}. {verdict.headline}", verdict.tone)
        first.add(Bullets(verdict.reasons))
        if verdict.metrics:
            first.add(Table("", ["Metric", "Value"], verdict.metrics))
        first.say(document.main.caption, "title")
        first.add(document.main.summary)
        first.add(document.scope.facts)
        first.add(Bullets(verdict.details))
        for section in document.sections:
            if not any(isinstance(element, Table) for element in section.elements):
                first.say(section.title, "title")
                for element in section.elements:
                    first.add(element)
            for table, prose in _tables(section):
                title = ": ".join(filter(None, (section.title, table.caption)))
                sheet = _Sheet(book, table.label or table.caption or section.title)
                sheet.say(title, "title")
                sheet.freeze_header()
                for element in (table, *prose):
                    sheet.add(element)
    return stream.getvalue()


def _tables(section: Section) -> Iterator[tuple[Table, list[Element]]]:
    """Each table with what is said after it. The first also takes what is said before it."""
    starts = [at for at, element in enumerate(section.elements) if isinstance(element, Table)]
    for start, end in zip([0, *starts[1:]], [*starts[1:], len(section.elements)], strict=True):
        elements = section.elements[start:end]
        for table in elements:
            if isinstance(table, Table):
                yield table, [element for element in elements if element is not table]


def _columns(table: Table) -> Iterator[tuple[str, Sequence[Cell]]]:
    """Each column's heading and cells. Intervals, changes and notes follow it, in columns of their own."""
    for position, heading in enumerate(table.header):
        cells = [row[position] for row in table.rows]
        yield heading, cells
        parts = [_parts(cell) if isinstance(cell, Number) else {} for cell in cells]
        for name in ("interval from", "interval to", "change", "change (points)", "note"):
            if any(name in each for each in parts):
                yield f"{heading}: {name}", [each.get(name, "") for each in parts]


def _parts(cell: Number) -> dict[str, Cell]:
    parts: dict[str, Cell] = {}
    if cell.interval:
        parts["interval from"], parts["interval to"] = cell.interval
    if cell.change:
        parts["change (points)" if cell.format.percent else "change"] = cell.change
    if cell.note:
        parts["note"] = cell.note
    return parts


def _sheet_name(wanted: str, taken: Sequence[str]) -> str:
    """The nearest name that Excel allows and that no other sheet has, in any letter case."""
    words = " ".join(_NOT_IN_NAMES.sub(" ", visible(wanted)).split()) or "Table"
    used = {name.casefold() for name in (*taken, _RESERVED_NAME)}
    endings = (f" ({number})" if number > 1 else "" for number in count(1))
    names = (_cut(words, _NAME_LENGTH - len(ending)).rstrip() + ending for ending in endings)
    return next(name for name in names if name.casefold() not in used)


def _cut(text: str, units: int) -> str:
    return text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", errors="ignore")


def _lines(text: str, width: int) -> int:
    """About how many lines the text wraps to. Wide scripts take two columns a character."""
    return max(1, len(textwrap.wrap(text, width)), math.ceil(cell_len(text) / width))


class _Sheet:
    """A sheet that is filled from the top down."""

    def __init__(self, book: xlsxwriter.Workbook, name: str) -> None:
        self._sheet = book.add_worksheet(_sheet_name(name, list(book.sheetnames)))
        self._sheet.set_column(0, 0, _NAME_WIDTH)
        self._sheet.set_column(1, _PROSE_COLUMNS - 1, _VALUE_WIDTH)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        self._sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        self._row = 0
        self._format = cache(
            lambda style, shown: book.add_format(
                {"text_wrap": True, "valign": "top", "num_format": shown} | _STYLES[style]
            )
        )

    def freeze_header(self) -> None:
        """Keep the next row and the first column in view."""
        self._sheet.freeze_panes(self._row + 1, 1)

    def say(self, text: Cell, style: str = "text", column: int = 0) -> None:
        """Add a row of running text."""
        self._sheet.merge_range(self._row, column, self._row, _PROSE_COLUMNS - 1, "", self._format(style, "General"))
        self._write(column, text, style)
        self._finish_row([(text, _NAME_WIDTH * (column == 0) + _VALUE_WIDTH * (_PROSE_COLUMNS - 1))])

    def add(self, element: Element) -> None:
        """Add an element, and an empty row below it."""
        if isinstance(element, Table):
            headings, columns = zip(*_columns(element), strict=True)
            self._sheet.set_column(1, max(len(headings) - 1, 1), _VALUE_WIDTH)
            self._line(headings, "names", "heading")
            for cells in zip(*columns, strict=True):
                self._line(cells, "text", "word")
            if element.note:
                self._row += 1
                self.say(element.note)
        elif isinstance(element, Facts):
            for term, value in element.pairs:
                self._write(0, term, "text")
                self.say(value, "left", column=1)
        else:
            for sentence in [element.text] if isinstance(element, Paragraph) else element.items:
                self.say(sentence)
        self._row += 1

    def _line(self, cells: Sequence[Cell], first_style: str, style: str) -> None:
        for column, cell in enumerate(cells):
            self._write(column, cell, style if column else first_style)
        widths = (_VALUE_WIDTH if column else _NAME_WIDTH for column in count())
        self._finish_row([pair for pair in zip(cells, widths, strict=False) if isinstance(pair[0], str)])

    def _finish_row(self, texts: Sequence[tuple[Cell, int]]) -> None:
        """Make room for the texts in their widths, since not every spreadsheet fits a row to its wrapped cells."""
        lines = max(_lines(visible(str(text)), width) for text, width in texts)
        self._sheet.set_row(self._row, min(lines * _LINE_HEIGHT, _ROW_HEIGHT))
        self._row += 1

    def _write(self, column: int, cell: Cell, style: str) -> None:
        if isinstance(cell, Number) and math.isfinite(cell.value):
            self._sheet.write_number(self._row, column, cell.value, self._format(style, cell.format.excel))
            return
        text, shown = _cut(visible(str(cell)), _CELL_LENGTH), self._format(style, "General")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it into the file as markup
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:], shown)
        elif text:
            self._sheet.write_string(self._row, column, text, shown)
