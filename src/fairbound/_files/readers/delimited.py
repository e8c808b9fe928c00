"""Delimited text: finding the separator, and splitting the text into records."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO

import polars as pl

from fairbound._files.limits import MAX_CELL_CHARACTERS
from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.readers.decoding import check_line_length, read_lines
from fairbound._files.readers.header import HEAD_ROWS, separators_for
from fairbound._files.readers.records import JOIN, SCHEMA, open_records
from fairbound._files.table import TableReader

BLOCK_CHARACTERS = 1 << 22  # large enough for polars to be quick, and small beside the memory of a fit
_HEAD_CHARACTERS = 1 << 18  # room for the header under any title
_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space"}


def open_delimited(text: IO[str], expected: Sequence[str], options: Options, note: Note) -> TableReader:
    """Open a seekable stream of delimited text."""
    options.check_not_given("delimited text", "sheet")
    # The module's limit is global, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    if options.separator is None:
        separator = _detect_separator(read_lines(text, _HEAD_CHARACTERS), expected, options)
        text.seek(0)
        if separator != ",":
            note(f"Took the {_SEPARATORS[separator]} as the separator (--separator overrides).")
    else:
        by_name = {name: character for character, name in _SEPARATORS.items()} | {"\\t": "\t"}
        separator = by_name.get(options.separator, options.separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise ValueError(f"--separator must be one character, tab or space, not {options.separator!r}.")
    table = open_records(_records(text, separator), expected, options, "line", note)
    table.separator = separator
    return table


def _rest_of_row(text: IO[str]) -> Iterator[str]:
    """Further lines, for a row whose quoted cells hold line breaks. Together they count as one."""
    length = 0
    while line := read_lines(text, 0):
        check_line_length(length := length + len(line))
        yield line.replace(JOIN, " ")


def _detect_separator(sample: str, expected: Sequence[str], options: Options) -> str:
    """The separator that splits the first lines best. If two do equally well, the user must choose."""
    if declared := re.match(r'"?sep=([,;\t|])"?\n', sample):
        return declared[1]
    if sample.lstrip().startswith(("<?xml", "<!DOCTYPE", "<html")):
        raise ValueError("This is XML or HTML, which cannot be read. Export it as CSV, JSON Lines, Parquet or xlsx.")
    lines = [line.strip(" ") for line in sample[:_HEAD_CHARACTERS].split("\n") if line.strip()][:HEAD_ROWS]
    best = separators_for(lines, [each for each in _SEPARATORS if each == "," or each in sample], expected, options)
    if len(best) > 1:
        raise ValueError(
            f"The {_SEPARATORS[best[0]]} and the {_SEPARATORS[best[1]]} split the lines equally well. "
            "Choose one with --separator."
        )
    # A file of one column has no separator, and is read with one that it does not hold.
    return best[0] if best else min(_SEPARATORS, key=sample.count)


def _records(text: IO[str], separator: str) -> Iterator[pl.DataFrame]:
    line = 1
    while block := read_lines(text, BLOCK_CHARACTERS):
        if separator != JOIN:
            block = block.replace(JOIN, " ")
        if '"' in block:
            records, line = _unquote(block, text, separator, line)
        else:
            lines = pl.Series("text", block.removesuffix("\n").split("\n"))
            if separator == " ":
                lines = lines.str.strip_chars().str.replace_all(" +", " ")
            lines = lines.str.replace_all(separator, JOIN, literal=True)
            records = pl.DataFrame({"line": pl.int_range(line, line + len(lines), eager=True), "text": lines})
            line += len(lines)
        yield records


def _unquote(block: str, text: IO[str], separator: str, line: int) -> tuple[pl.DataFrame, int]:
    """Parse a block that holds quotes, reading on if it ends inside a cell; also give the next line number.

    The standard library does this because, unlike polars, it takes a quote inside an unquoted cell (5" tall)
    and a space before a quoted one, and tells the line of a fault.
    """
    if separator != " " and '" ' in block:
        padded = rf'("[^"]*")(?: +({pl.escape_regex(separator)}|\n))?'
        block = pl.Series([block]).str.replace_all(padded, "${1}${2}")[0]
    lines = io.StringIO(block).readlines()
    source = chain(lines, _rest_of_row(text))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    numbers, records = [], []
    try:
        while reader.line_num < len(lines):
            numbers.append(line + reader.line_num)
            records.append(JOIN.join(next(reader)))
    except csv.Error as error:
        raise ValueError(
            f"Line {numbers[-1]} has a quoted cell that does not close properly, or is over the limit of "
            f'{MAX_CELL_CHARACTERS:,} characters. Write a quote inside a cell as "", or set --separator.'
        ) from error
    return pl.DataFrame({"line": numbers, "text": records}, schema=SCHEMA), line + reader.line_num
