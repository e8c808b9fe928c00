"""A sheet of an xls workbook.

It is read by xlrd, which takes memory only for the cells that it finds. The xlsx reader would set aside whatever
the file declares, and abort the process if there is too little.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import xlrd

from fairbound._files.limits import check_empty, check_unpacked
from fairbound._files.numbers import written
from fairbound._files.options import Caution, Note, Options
from fairbound._files.records import JOIN, SCHEMA, table_of
from fairbound._files.sheets import chosen_records
from fairbound._files.table import Table

_UNICODE_VERSION = 80  # from Excel 97 on, text is Unicode
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")  # the part that holds an xlsx workbook with a password


def open_old_workbook(path: Path, expected: Sequence[str], options: Options, note: Note) -> Table:
    """Open the chosen sheet, or else the only one that has the expected columns."""
    options.refuse("an xls workbook", "separator")
    with _faults_reported(path):
        book = xlrd.open_workbook(
            path, logfile=io.StringIO(), encoding_override=options.encoding, on_demand=True, ragged_rows=True
        )

    def load(name: str, n_rows: int | None) -> pl.DataFrame:
        with _faults_reported(path):
            sheet = book.sheet_by_name(name)
            book.unload_sheet(name)
        types = [sheet.row_types(row) for row in range(sheet.nrows)]
        check_empty(sheet.nrows, sheet.ncols, sum(len(row) - row.count(xlrd.XL_CELL_EMPTY) for row in types))
        rows = range(min(sheet.nrows, n_rows or sheet.nrows))
        text = sum(len(value) for row in rows for value in sheet.row_values(row) if isinstance(value, str))
        check_unpacked(text, path.stat().st_size)
        if n_rows is None and any(xlrd.XL_CELL_ERROR in row for row in types):
            note(Caution("The sheet has error cells, such as #DIV/0! or #N/A. They are read as missing values."))
        with _faults_reported(path):
            lines = [_line(sheet, row, book.datemode, options) for row in rows]
        return pl.DataFrame({"line": range(1, len(lines) + 1), "text": lines}, schema=SCHEMA)

    with book:
        if book.biff_version >= _UNICODE_VERSION:
            options.refuse("a workbook of Excel 97 or later", "encoding")
        records = chosen_records(book.sheet_names(), load, expected, options, note)
    return table_of(iter([records]), expected, options, "row", note)


def _line(sheet: Any, row: int, epoch: int, options: Options) -> str:
    cells = zip(sheet.row_types(row), sheet.row_values(row), strict=True)
    fields = [_text(kind, value, epoch, options) for kind, value in cells]
    return JOIN.join(fields + [""] * (sheet.ncols - len(fields)))


def _text(kind: int, value: Any, epoch: int, options: Options) -> str:
    if kind == xlrd.XL_CELL_TEXT:
        return str(value).replace(JOIN, " ")
    if kind == xlrd.XL_CELL_NUMBER:
        return written(value, options.decimal)
    if kind == xlrd.XL_CELL_DATE:
        try:
            moment = xlrd.xldate_as_datetime(value, epoch)
        except OverflowError:  # a number in a cell that is formatted for dates
            return written(value, options.decimal)
        return str(moment.time() if 0 <= value < 1 else moment).removesuffix(" 00:00:00")
    return str(bool(value)).lower() if kind == xlrd.XL_CELL_BOOLEAN else ""


@contextmanager
def _faults_reported(path: Path) -> Iterator[None]:
    """On a damaged file, xlrd raises errors of any type."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        if "encrypted" in str(error) or _ENCRYPTED in path.read_bytes():
            raise ValueError("This Excel file is password-protected. Save a copy without the password.") from error
        raise RuntimeError(f"not a whole Excel workbook: {error}") from error
