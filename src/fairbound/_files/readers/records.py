"""Turning the rows of a text file or a sheet into named columns.

Both arrive as *records*: frames of ``line`` (its number) and ``text`` (the fields joined by ``JOIN``), so
that rows of any width can be counted and split without a Python loop.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl

from fairbound._files.limits import MAX_CELL_CHARACTERS, check_cell_length, check_width
from fairbound._files.messages import Note, counted
from fairbound._files.options import Options
from fairbound._files.readers.header import HEAD_ROWS, Head, HeaderLayout, find_header
from fairbound._files.readers.totals import TotalsFilter
from fairbound._files.table import CellBatch, TableReader

JOIN = "\x1f"
SCHEMA = pl.Schema({"line": pl.Int64, "text": pl.String})

_LONGEST_PREAMBLE = 1_000_000  # lines kept while looking for the header, so that empty ones cannot fill the memory
_TEXT = pl.col("text")
_WIDTH = _TEXT.str.count_matches(JOIN, literal=True) + 1
_FILLED = _TEXT.str.contains(r"[^\s\x1f]")


def first_rows(records: pl.DataFrame, options: Options) -> Head:
    """The first rows that are not empty, split into fields."""
    start = options.header_row or 0
    rows = records.filter(_FILLED, pl.col("line") >= start, ~pl.col("line").is_in(list(options.skip_line)))
    rows = rows.head(HEAD_ROWS)
    check_width(max(rows.select(_WIDTH).to_series(), default=0))
    return {line: [cell.strip() for cell in text.split(JOIN)] for line, text in rows.rows()}


def open_records(
    records: Iterator[pl.DataFrame], expected: Sequence[str], options: Options, unit: str, note: Note
) -> TableReader:
    """Find the header, and return a reader of the rows below it."""
    records = (_without_long_cells(block, options, unit) for block in records)
    first = pl.DataFrame(schema=SCHEMA)
    for block in records:
        first = pl.concat([first, block])
        if len(first_rows(first, options)) == HEAD_ROWS or first.height > _LONGEST_PREAMBLE:
            break
    header = find_header(first_rows(first, options), expected, options, unit, note)
    header_text = first.filter(pl.col("line") == header.first_line - 1)["text"].to_list()
    # Joined files repeat their header. One of a single word, or of numbers, could also be a real row.
    header_text = [
        text for text in (*header_text, JOIN.join(header.names)) if JOIN in text and any(map(str.isalpha, text))
    ]
    position = {name: number for number, name in enumerate(header.names)}

    def scan(columns: list[str]) -> Iterator[CellBatch]:
        skipped: Counter[str] = Counter()
        totals = TotalsFilter(options)
        body = pl.col("line") >= header.first_line, ~pl.col("line").is_in(list(options.skip_line))
        # Dashes straight under the header may be missing values or a row of no units, so they count as empty cells.
        has_values = _FILLED & (pl.col("line").ne(header.first_line) | _TEXT.str.contains(r"[^-\s\x1f]"))
        blank = ~has_values & _WIDTH.eq(len(header.names))
        # With nothing but a model's features, a row's position is all that identifies it in the output.
        must_ask = options.empty_rows is None and table.trained.keys() >= set(header.names)
        first_blank: list[int] = []
        for block in chain([first], records):
            block = block.filter(*body)
            filled = block.filter(has_values | blank if options.empty_rows == "keep" else has_values)
            if must_ask and (first_blank := first_blank or block.filter(blank)["line"].head(1).to_list()):
                _check_last(first_blank[0], filled, unit)
            data = filled.filter(~_TEXT.is_in(header_text))
            skipped.update({"empty row": block.height - filled.height, "repeated header": filled.height - data.height})
            _check_widths(data, header, unit)
            fields = data["text"].str.split_exact(JOIN, len(header.names) - 1).struct.unnest().get_columns()
            rows = CellBatch(pl.DataFrame({name: fields[position[name]] for name in columns}), data["line"], unit)
            yield totals.removed(rows, data["text"], fields)
        for what, count in (+skipped).items():
            note(f"Skipped {counted(count, what)}.")
        totals.report(note, unit)

    table = TableReader(header.names, scan, options, note, header.repeats)
    return table


def _check_last(blank_line: int, filled: pl.DataFrame, unit: str) -> None:
    """Raise an error if data follow a row of empty cells, since skipping it would shift their decisions up."""
    if (filled["line"] > blank_line).any():
        raise ValueError(
            f"{unit.capitalize()} {blank_line} has no values. Give --empty-rows keep if it is a person with no "
            "known value, or --empty-rows skip to leave such rows out."
        )


def _without_long_cells(block: pl.DataFrame, options: Options, unit: str) -> pl.DataFrame:
    """Check the length of the cells as they arrive, before the search for the header has gathered many."""
    long = block.filter(_TEXT.str.len_bytes() > MAX_CELL_CHARACTERS, ~pl.col("line").is_in(list(options.skip_line)))
    for line, text in long.iter_rows():
        check_cell_length(max(map(len, text.split(JOIN))), f" in {unit} {line}")
    return block


def _check_widths(data: pl.DataFrame, header: HeaderLayout, unit: str) -> None:
    """Raise an error for a row whose cells would land in the wrong columns."""
    used = _TEXT.str.replace(r"[\s\x1f]+$", "").str.count_matches(JOIN, literal=True) + 1
    uneven = data.filter(_WIDTH.ne(len(header.names))).filter(_WIDTH.lt(header.needed) | (used > len(header.names)))
    for line, fields in uneven.select("line", _WIDTH).head(1).rows():
        cause = "the file is cut short" if fields < header.needed else "a cell holds an unquoted separator"
        raise ValueError(
            f"{unit.capitalize()} {line} has {counted(fields, 'field')} but there are {header.needed} "
            f"columns: perhaps {cause}. Correct it, leave it out with --skip-line {line}, or set --separator."
        )
