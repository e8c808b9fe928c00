"""A sheet of an xls workbook.

It is read by xlrd, which takes memory only for the cells that it finds. The xlsx reader would allocate whatever
the file declares, and abort the process if there is too little. Nor does it report merged cells or hidden rows.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import xlrd

from fairbound._files.limits import check_empty, check_unpacked
from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.parsing.numbers import number_text
from fairbound._files.readers.excel.sheets import MergedRange, Sheet, open_sheet, with_times
from fairbound._files.table import TableReader

_UNICODE_VERSION = 80  # from Excel 97 on, text is Unicode
_NO_VALUE = bytes([xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK])
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")  # the part that holds an xlsx workbook with a password


def open_old_workbook(path: Path, expected: Sequence[str], options: Options, note: Note) -> TableReader:
    """Open the chosen sheet, or else the only one that has the expected columns."""
    options.check_not_given("an xls workbook", "separator")
    with _faults_reported(path):
        book = xlrd.open_workbook(
            path,
            logfile=io.StringIO(),
            encoding_override=options.encoding,
            on_demand=True,
            ragged_rows=True,
            formatting_info=True,  # for merged cells and hidden rows
        )

    def load(name: str, n_rows: int | None) -> Sheet:
        with _faults_reported(path):
            sheet = book.sheet_by_name(name)
            book.unload_sheet(name)
        types = [sheet.row_types(row) for row in range(sheet.nrows)]
        # Cells that have only a format do not count.
        widths = [len(bytes(row).rstrip(_NO_VALUE)) for row in types]
        height, width = max((row + 1 for row, own in enumerate(widths) if own), default=0), max(widths, default=0)
        check_empty(height, width, sum(len(bytes(row).translate(None, _NO_VALUE)) for row in types))
        rows = range(min(height, n_rows or height))
        text = sum(len(value) for row in rows for value in sheet.row_values(row) if isinstance(value, str))
        check_unpacked(text, path.stat().st_size)
        with _faults_reported(path):
            cells = pl.DataFrame([_column(sheet, at, rows, book.datemode, options) for at in range(width)])
        hidden = sum(bool(row.hidden) for row in sheet.rowinfo_map.values())
        has_errors = any(xlrd.XL_CELL_ERROR in row for row in types)
        return Sheet(cells, [MergedRange(*span) for span in sheet.merged_cells], hidden, has_errors)

    with book:
        if book.biff_version >= _UNICODE_VERSION:
            options.check_not_given("a workbook of Excel 97 or later", "encoding")
        return open_sheet(book.sheet_names(), load, path.stat().st_size, expected, options, note)


def _column(sheet: Any, at: int, rows: range, epoch: int, options: Options) -> pl.Series:
    empty = xlrd.XL_CELL_EMPTY, ""
    cells = [
        (sheet.cell_type(row, at), sheet.cell_value(row, at)) if at < sheet.row_len(row) else empty for row in rows
    ]
    text = pl.Series(str(at), [_text(kind, value, epoch, options) for kind, value in cells], pl.String)
    days = [value if kind == xlrd.XL_CELL_DATE else None for kind, value in cells]
    return with_times(text, pl.Series(days, dtype=pl.Float64))


def _text(kind: int, value: Any, epoch: int, options: Options) -> str:
    if kind == xlrd.XL_CELL_TEXT:
        return str(value)
    if kind == xlrd.XL_CELL_NUMBER:
        return number_text(value, options.decimal)
    if kind == xlrd.XL_CELL_DATE:
        try:
            moment = xlrd.xldate_as_datetime(value, epoch)
        except OverflowError:  # a number in a cell that is formatted for dates
            return number_text(value, options.decimal)
        return str(moment).removesuffix(" 00:00:00")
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
