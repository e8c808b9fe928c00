"""A sheet of an xlsx workbook."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from fairbound._files.options import Caution, Note, Options
from fairbound._files.records import JOIN, SCHEMA, table_of
from fairbound._files.sheets import chosen_records
from fairbound._files.table import Table
from fairbound._files.unpacking import unpack


def open_workbook(path: Path, expected: Sequence[str], options: Options, note: Note) -> Table:
    """Open the chosen sheet, or else the only one that has the expected columns."""
    options.refuse("an xlsx workbook", "separator", "encoding")
    with tempfile.TemporaryDirectory(prefix="fairbound-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder) / "unpacked.xlsx"
        for what in unpack(path, copy):
            note(Caution(f"The workbook has {what}. Any in the table are read as missing values."))
        book = fastexcel.read_excel(copy)
        records = chosen_records(book.sheet_names, partial(_records, book, options), expected, options, note)
    return table_of(iter([records]), expected, options, "row", note)


def _records(book: fastexcel.ExcelReader, options: Options, sheet: str, n_rows: int | None) -> pl.DataFrame:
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
