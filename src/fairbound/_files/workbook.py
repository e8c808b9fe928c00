"""A sheet of an xlsx workbook."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from fairbound._base import check_choice, listing
from fairbound._files.header import HEAD_ROWS, named_in
from fairbound._files.options import Caution, Note, Options
from fairbound._files.records import JOIN, SCHEMA, head_of, table_of
from fairbound._files.table import Table
from fairbound._files.text import Vocabulary
from fairbound._files.unpacking import unpack


def open_workbook(path: Path, expected: Sequence[str], options: Options, note: Note) -> Table:
    """Open the chosen sheet, or else the only one that has the expected columns."""
    with tempfile.TemporaryDirectory(prefix="fairbound-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder) / "unpacked.xlsx"
        for what in unpack(path, copy):
            note(Caution(f"The workbook has {what}. Any in the table are read as missing values."))
        records = _chosen_records(fastexcel.read_excel(copy), expected, options, note)
    return table_of(iter([records]), expected, options, "row", note)


def _chosen_records(book: fastexcel.ExcelReader, expected: Sequence[str], options: Options, note: Note) -> pl.DataFrame:
    sheets = book.sheet_names
    if not sheets:
        raise ValueError("The workbook has no sheets. Export it again.")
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
    return _records(book, sheet, options)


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
