"""Delimited text: finding the separator, and cutting the text into records."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO

import polars as pl

from fairbound._files.encoding import check_encoding, detect_encoding
from fairbound._files.header import HEAD_ROWS, separators_for
from fairbound._files.options import MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS, Note, Options
from fairbound._files.records import JOIN, SCHEMA, table_of
from fairbound._files.table import Table

BLOCK_CHARACTERS = 1 << 22  # large enough for polars to be quick, and small beside the memory of a fit
_HEAD_CHARACTERS = 1 << 18  # room for the header under any title
_SNIFFED_CHARACTERS = 1 << 13  # the sniffer is slow, and this takes it a few hundredths of a second
_LONG_WORD = re.compile(r'([^\s,;|"]{50})[^\s,;|"]+')  # the sniffer's patterns take seconds on the rest of one
_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space"}


def decoded(stream: IO[bytes], options: Options, note: Note) -> IO[str]:
    """A seekable stream as text."""
    encoding = check_encoding(options.encoding) if options.encoding else detect_encoding(stream, note)
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding=encoding, newline=None)


def open_delimited(text: IO[str], expected: Sequence[str], options: Options, note: Note) -> Table:
    """Open a seekable stream of delimited text."""
    options.refuse("delimited text", "sheet")
    # The module's limit is global, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    if options.separator is None:
        separator = _sniff(read_lines(text, _HEAD_CHARACTERS), expected, options)
        text.seek(0)
        if separator != ",":
            note(f"Took the {_SEPARATORS[separator]} as the separator (--separator overrides).")
    else:
        by_name = {name: character for character, name in _SEPARATORS.items()} | {"\\t": "\t"}
        separator = by_name.get(options.separator, options.separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise ValueError(f"--separator must be one character, tab or space, not {options.separator!r}.")
    table = table_of(_records(text, separator), expected, options, "line", note)
    table.separator = separator
    return table


def read_lines(text: IO[str], size: int) -> str:
    """About ``size`` characters, up to the end of a line."""
    try:
        block = text.read(size)
        room = MAX_LINE_CHARACTERS - len(block.rpartition("\n")[2])
        rest = text.readline(room + 1)
    except UnicodeError as error:
        raise ValueError(
            f"The file is not valid {getattr(text, 'encoding', 'text')}, or is cut short. "
            "Name its encoding with --encoding, or save it as UTF-8."
        ) from error
    _check_line(len(rest.removesuffix("\n")), room)
    return (block + rest).replace("\0", "").replace("\ufeff", "")


def _check_line(length: int, room: int = MAX_LINE_CHARACTERS) -> None:
    if length > room:
        raise ValueError(f"A line is over the limit of {MAX_LINE_CHARACTERS:,} characters. Is this a delimited table?")


def _rest_of_row(text: IO[str]) -> Iterator[str]:
    """Further lines, for a row whose quoted cells hold line breaks. Together they count as one."""
    length = 0
    while line := read_lines(text, 0):
        _check_line(length := length + len(line))
        yield line.replace(JOIN, " ")


def _sniff(sample: str, expected: Sequence[str], options: Options) -> str:
    """The separator that CleverCSV picks, of those that give the columns asked for."""
    if declared := re.match(r'"?sep=([,;\t|])"?\n', sample):
        return declared[1]
    if sample.lstrip().startswith(("<?xml", "<!DOCTYPE", "<html")):
        raise ValueError("This is XML or HTML, which cannot be read. Export it as CSV, JSON Lines, Parquet or xlsx.")
    lines = [line.strip(" ") for line in sample[:_HEAD_CHARACTERS].split("\n") if line.strip()][:HEAD_ROWS]
    allowed = separators_for(lines, _SEPARATORS, expected, options)
    # A table of one column has no separator, and is read with one that it does not hold.
    separator = allowed[0] if allowed else min(_SEPARATORS, key=sample.count)
    if len(allowed) > 1:
        import clevercsv

        dialect = clevercsv.Sniffer().sniff(_LONG_WORD.sub(r"\1", "\n".join(lines))[:_SNIFFED_CHARACTERS], allowed)
        separator = (dialect and dialect.delimiter) or separator
    alike = [each for each in allowed if all(line.count(each) == line.count(separator) > 0 for line in lines)]
    if len(alike) > 1 and " " not in alike:
        raise ValueError(
            f"The {_SEPARATORS[alike[0]]} and the {_SEPARATORS[alike[1]]} split the lines equally well. "
            "Choose one with --separator."
        )
    return separator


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
