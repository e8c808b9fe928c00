"""A sheet of an xlsx workbook."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.readers.excel.sheets import Sheet, open_sheet, with_times
from fairbound._files.readers.excel.xlsx_markup import SheetMarkup, by_sheet
from fairbound._files.readers.excel.xlsx_unpacking import unpack
from fairbound._files.table import CellBatch, TableReader

_UNSAVED = "#UNCALCULATED!"  # stands for a formula without a result, which is an error only in a column that is read
_FIRST_YEARS = r"^(1899|1900|1903|1904)-"  # the reader gives a time as a moment near the start of either calendar


def open_workbook(path: Path, expected: Sequence[str], options: Options, note: Note) -> TableReader:
    """Open the chosen sheet, or else the only one that has the expected columns."""
    options.check_not_given("an xlsx workbook", "separator", "encoding")
    with tempfile.TemporaryDirectory(prefix="fairbound-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder) / "unpacked.xlsx"
        markups = by_sheet(copy, unpack(path, copy))
        book = fastexcel.read_excel(copy)
        load = partial(_sheet, book, markups, options)
        table = open_sheet(book.sheet_names, load, path.stat().st_size, expected, options, note)
    scan = table.scan
    table.scan = lambda columns: _calculated(scan(columns))
    return table


def _sheet(
    book: fastexcel.ExcelReader, markups: dict[str, SheetMarkup], options: Options, name: str, n_rows: int | None
) -> Sheet:
    def load(dtype: Any) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, n_rows=n_rows, dtypes=dtype)

    sheet = load("string")
    if (text := sheet.to_polars()).is_empty():
        return Sheet(text)
    numbers = load("float").to_polars()
    # --decimal is about text, so the sheet's own numbers are written to match it. Only they load as truth values.
    own = load("boolean").to_polars() if options.decimal == "comma" else None
    times = load("duration").to_polars() if any(each.str.contains(_FIRST_YEARS).any() for each in text) else None
    markup, first = markups.get(name, SheetMarkup()), sheet.selected_columns[0].absolute_index
    unsaved = defaultdict(list)
    for row, column in markup.unsaved:
        unsaved[column - first].append(row)
    fields = []
    for at, (shown, number) in enumerate(zip(text, numbers, strict=True)):
        # As text, numbers come rounded to nine places.
        rounded = (shown.cast(pl.Float64, strict=False) != number).fill_null(False)
        exact = number.cast(pl.String).zip_with(rounded, shown)
        if own is not None:
            exact = exact.str.replace(r"^(-?[0-9]+)\.", "${1},").zip_with(own[shown.name].is_not_null(), exact)
        if times is not None:
            exact = with_times(exact, times[shown.name].dt.total_milliseconds() / 86_400_000)
        if rows := [row for row in unsaved[at] if 0 <= row < len(exact)]:
            exact = exact.scatter(sorted(rows), _UNSAVED)
        fields.append(exact.fill_null(""))
    merged = [span._replace(left=span.left - first, right=span.right - first) for span in markup.merged]
    return Sheet(pl.DataFrame(fields), merged, markup.hidden_rows, markup.has_errors)


def _calculated(batches: Iterator[CellBatch]) -> Iterator[CellBatch]:
    for rows in batches:
        for column in rows.cells:
            for at in (column == _UNSAVED).arg_true().head(1):
                raise ValueError(
                    f"Column {column.name!r}, {rows.place(at)}: the workbook holds a formula but not its result. "
                    "Open it in a spreadsheet program, recalculate it and save it again."
                )
        yield rows
