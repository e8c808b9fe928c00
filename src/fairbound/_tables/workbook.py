"""A sheet of an xlsx workbook."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from fairbound._base.errors import check_choice, listing
from fairbound._tables.header import HEAD_ROWS, named_in
from fairbound._tables.options import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, Note, Options
from fairbound._tables.records import JOIN, SCHEMA, head_of, table_of
from fairbound._tables.table import Table
from fairbound._tables.text import Vocabulary

_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^>/]*>')
_VALUELESS = {
    "error cells, such as #DIV/0! or #N/A": re.compile(rb' t="e"'),
    "formulas whose result is empty or was not saved": re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>"),
}


def open_workbook(path: Path, expected: Sequence[str], options: Options, note: Note) -> Table:
    """Open the chosen sheet, or else the only one that has the expected columns."""
    for what in _survey(path):
        note(f"The workbook has {what}. Any in the table are read as missing values.")
    book = fastexcel.read_excel(path.read_bytes())
    sheets = book.sheet_names
    if options.sheet is not None:
        sheet = Vocabulary(sheets).spell(options.sheet)
        if sheet not in sheets and sheet.isdecimal() and 1 <= int(sheet) <= len(sheets):
            sheet = sheets[int(sheet) - 1]
        check_choice("sheet", sheet, sheets)
    elif len(sheets) == 1:
        sheet = sheets[0]
    else:
        heads = {name: head_of(_records(book, name, options, 2 * HEAD_ROWS), options) for name in sheets}
        hits = {name: max(named_in(head, expected).values(), default=-1) for name, head in heads.items()}
        sheet, *others = [name for name in sheets if hits[name] == max(hits.values())]
        if others:
            raise ValueError(
                f"The table could be in any of the sheets {listing([sheet, *others])}. Choose with --sheet."
            )
        note(f"Read sheet {sheet!r}, of {listing(sheets)} (--sheet overrides).")
    return table_of(iter([_records(book, sheet, options)]), expected, options, "row", note)


def _survey(path: Path) -> list[str]:
    """Check the size, and name the kinds of cell that the reader would give as empty without a word.

    A sheet is unpacked into a full rectangle in memory, so a tiny file can ask for gigabytes.
    """
    valueless: set[str] = set()
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("This is a zip archive, but not an xlsx workbook. Unpack it, or save it as xlsx.")
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise ValueError(
                f"The workbook unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes. Export the sheet as CSV."
            )
        for member in archive.infolist():
            width = height = 0
            for block in _blocks(archive, member):
                if cells := _CELL.findall(block):
                    width = max(width, *map(_column_number, {letters for letters, _ in cells}))
                    height = max(height, max(int(row) for _, row in cells))
                if member.filename.startswith("xl/worksheets/"):
                    valueless |= {what for what, pattern in _VALUELESS.items() if pattern.search(block)}
            if width * height > MAX_SHEET_CELLS:
                raise ValueError(
                    f"A sheet spans {height:,} rows and {width:,} columns, and the limit is "
                    f"{MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or export it as CSV."
                )
    return sorted(valueless)


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """A member's text in pieces, which overlap so that every tag is whole in one."""
    with archive.open(member) as stream:
        tail = b""
        while block := stream.read(1 << 22):
            yield tail + block
            tail = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _records(book: fastexcel.ExcelReader, sheet: str, options: Options, n_rows: int | None = None) -> pl.DataFrame:
    def load(dtype: Any) -> pl.DataFrame:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=n_rows, dtypes=dtype).to_polars()

    text, numbers = load("string"), load("float")
    # --decimal is about text, so the sheet's own numbers are written to match it. Only they load as truth values.
    own = load("boolean") if options.decimal == "comma" else None
    if text.is_empty():
        return pl.DataFrame(schema=SCHEMA)
    fields = []
    for shown, number in zip(text, numbers, strict=True):
        # As text, numbers come rounded to nine places.
        rounded = (shown.cast(pl.Float64, strict=False) != number).fill_null(False)
        exact = number.cast(pl.String).zip_with(rounded, shown)
        if own is not None:
            exact = exact.str.replace(r"^(-?[0-9]+)\.", "${1},").zip_with(own[shown.name].is_not_null(), exact)
        fields.append(exact.fill_null("").str.replace_all(JOIN, " ", literal=True))
    return pl.DataFrame(fields).select(line=pl.int_range(1, pl.len() + 1), text=pl.concat_str(pl.all(), separator=JOIN))
