"""What the xlsx and xls readers share: choosing the sheet, merged cells, and times."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fairbound._base import check_choice, listing
from fairbound._files.limits import check_unpacked
from fairbound._files.messages import Caution, Note, counted
from fairbound._files.options import Options
from fairbound._files.parsing.text import Vocabulary
from fairbound._files.readers.header import HEAD_ROWS, count_expected_names
from fairbound._files.readers.records import JOIN, SCHEMA, first_rows, open_records
from fairbound._files.table import TableReader

_FULL_SHEETS = 2**16, 2**20  # the most rows that xls and xlsx can hold
_LONGEST_DURATION = 366  # in days: as dates, smaller numbers would all lie in the first year of the calendar


class MergedRange(NamedTuple):
    """A range of merged cells, counted from 0. It ends before ``bottom`` and before ``right``."""

    top: int
    bottom: int
    left: int
    right: int


class Sheet(NamedTuple):
    """A sheet's cells as text, from its first row. Empty cells are empty text."""

    cells: pl.DataFrame
    merged: Sequence[MergedRange] = ()
    hidden_rows: int = 0
    has_errors: bool = False


SheetLoader = Callable[[str, int | None], Sheet]
"""Loads a sheet by name, up to a number of rows or else whole."""


def open_sheet(
    names: list[str], load: SheetLoader, file_size: int, expected: Sequence[str], options: Options, note: Note
) -> TableReader:
    """Open the chosen sheet, or else the only one that has the expected columns."""
    name = _chosen(names, load, expected, options, note)
    sheet = load(name, None)
    is_full = sheet.cells.height in _FULL_SHEETS and any(sheet.cells.row(-2))  # one stray cell does not fill it
    if is_full and options.sheet is None:
        raise ValueError(
            f"Sheet {name!r} has {sheet.cells.height:,} rows, which is a limit of Excel, so rows were probably cut "
            f"off. Export the data as CSV, or give --sheet {name!r} if the sheet is complete."
        )
    if sheet.has_errors:
        note(Caution("The sheet has error cells, such as #DIV/0! or #N/A. They are read as missing values."))
    if sheet.hidden_rows:
        note(Caution(f"The sheet has {counted(sheet.hidden_rows, 'hidden row')}. Hidden rows are read like the rest."))
    records = _records(_unmerged(sheet, file_size))
    if sheet.merged and options.header_row is None:
        records = _without_upper_header(records, sheet.merged, expected, options)
    return open_records(iter([records]), expected, options, "row", note)


def with_times(text: pl.Series, days: pl.Series) -> pl.Series:
    """A column in which times and durations are written as Excel shows them, such as 09:30:00 and 36:00:00.

    Excel stores both as it stores dates. ``days`` holds that number for such cells, and null for the others.
    """
    is_time = days.abs() < (_LONGEST_DURATION if (days.abs() < _LONGEST_DURATION).all() else 1)
    if not is_time.any():
        return text
    seconds = (days.abs() * 86_400).round().cast(pl.Int64, strict=False)
    parts = (part.cast(pl.String).str.zfill(2) for part in (seconds // 3600, seconds // 60 % 60, seconds % 60))
    clock = pl.format("{}{}:{}:{}", pl.when(days < 0).then(pl.lit("-")).otherwise(pl.lit("")), *parts)
    return pl.select(pl.when(is_time).then(clock).otherwise(text).alias(text.name)).to_series()


def _chosen(names: list[str], load: SheetLoader, expected: Sequence[str], options: Options, note: Note) -> str:
    if not names:
        raise ValueError("The workbook has no sheets. Export it again.")
    if options.sheet is not None:
        sheet = Vocabulary(names).spell(options.sheet)
        if sheet not in names and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
            sheet = names[int(sheet) - 1]
        check_choice("sheet", sheet, names)
        return sheet
    if len(names) == 1:
        return names[0]
    heads = {name: first_rows(_records(load(name, 2 * HEAD_ROWS).cells), options) for name in names}
    hits = {name: max(count_expected_names(head, expected).values(), default=-1) for name, head in heads.items()}
    sheet, *others = [name for name in names if hits[name] == max(hits.values())]
    if others:
        raise ValueError(f"The data could be in any of the sheets {listing([sheet, *others])}. Choose with --sheet.")
    note(f"Read sheet {sheet!r}, of {listing(names)} (--sheet overrides).")
    return sheet


def _unmerged(sheet: Sheet, file_size: int) -> pl.DataFrame:
    """The cells, with the value of each merged range in all of its cells. Excel stores it only in the first."""
    cells, (height, width) = sheet.cells, sheet.cells.shape
    spans = [span for span in sheet.merged if 0 <= span.top < height and 0 <= span.left < width]
    if not spans:
        return cells
    areas = [max(0, min(bottom, height) - top) * max(0, min(right, width) - left) for top, bottom, left, right in spans]
    if sum(areas) > height * width:
        raise RuntimeError("its merged cells overlap")
    columns = cells.get_columns()
    values = pl.Series([columns[span.left][span.top] for span in spans], dtype=pl.String)
    check_unpacked(int(np.dot(values.str.len_bytes().to_numpy(), areas)), file_size)
    filled = cells.select(pl.sum_horizontal(pl.all() != "")).to_series().to_numpy()
    owners: dict[int, np.ndarray] = defaultdict(lambda: np.full(height, -1, np.int32))
    for number, (top, bottom, left, right) in enumerate(spans):
        is_title = filled[top] == 1
        for column in range(left, left + 1 if is_title else min(right, width)):
            owners[column][top:bottom] = number
    for column, owner in owners.items():
        # A row that has no value of its own is only the lower half of a tall row, and not another person.
        inside = pl.Series((owner >= 0) & (filled > 0))
        columns[column] = values.gather(owner.clip(0)).zip_with(inside, columns[column]).alias(columns[column].name)
    return pl.DataFrame(columns)


def _without_upper_header(
    records: pl.DataFrame, merged: Sequence[MergedRange], expected: Sequence[str], options: Options
) -> pl.DataFrame:
    """Names that are merged over several rows are in each of them. Only the last such row is the header."""
    hits = count_expected_names(first_rows(records, options), expected)
    first = last = max(hits, key=hits.__getitem__, default=0)
    while hits.get(last + 1, -1) == hits.get(last) != 0 and any(span.top < last < span.bottom for span in merged):
        last += 1
    return records.filter(~pl.col("line").is_between(first, last, closed="left"))


def _records(cells: pl.DataFrame) -> pl.DataFrame:
    if cells.is_empty():
        return pl.DataFrame(schema=SCHEMA)
    fields = pl.all().str.replace_all(JOIN, " ", literal=True)
    return cells.select(line=pl.int_range(1, pl.len() + 1), text=pl.concat_str(fields, separator=JOIN))
