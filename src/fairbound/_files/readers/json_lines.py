"""JSON Lines: an object on each line, whose keys are the columns.

The standard library parses it because, unlike polars, it tells the line of a fault and takes a column of mixed types.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import polars as pl

from fairbound._files.limits import (
    MAX_CELL_CHARACTERS,
    MAX_LINE_CHARACTERS,
    check_cell_length,
    check_empty,
    check_width,
)
from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.parsing.numbers import number_text
from fairbound._files.parsing.text import keys
from fairbound._files.readers.decoding import read_lines
from fairbound._files.table import CellBatch, TableReader

_BLOCK_CHARACTERS = 1 << 20  # as Python's objects, a block takes some ten times its size
_BATCH_CELLS = 500_000  # and a batch of these some 50 MB
_START_CHARACTERS = 1 << 10  # room for empty lines above the first object
_PREAMBLE = r"\s*(?:(?:#|//|```).*\n\s*)*"
_DOCUMENT = (
    "This is one JSON document, but only JSON Lines can be read, with an object for each row on a line of its own. "
    "In pandas, save it with to_json(path, orient='records', lines=True)."
)


def starts_as_json(text: IO[str]) -> bool:
    """Whether the text, below any comments or a Markdown fence, opens an object or an array."""
    try:
        start = text.read(_START_CHARACTERS).replace("\ufeff", "")
    except UnicodeError:  # the reader of delimited text reports it
        start = ""
    text.seek(0)
    if re.match(_PREAMBLE + r'(\[\s*(\[\s*["0-9tfn-]|\{\s*"|\]\s*$)|\{[ \t]*\n\s*")', start):
        raise ValueError(_DOCUMENT)
    return bool(re.match(_PREAMBLE + r'\{[ \t]*"[^\n]*?"[ \t]*:', start))


def open_json_lines(text: IO[str], expected: Sequence[str], options: Options, note: Note) -> TableReader:
    """Read the text once for its keys, which may first appear on any line, and again for the values."""
    options.check_not_given("JSON Lines", "separator", "sheet", "names", "header_row")
    _check_not_document(text, expected, options)
    names: dict[str, None] = {}
    nested: set[str] = set()
    height = filled = 0
    for line, record in _records(text, options):
        names |= dict.fromkeys(record)
        check_width(len(names))
        height, filled = height + 1, filled + len(record)
        for name, value in record.items():
            if isinstance(value, list):
                nested.add(name)
            elif isinstance(value, str) and len(value) > MAX_CELL_CHARACTERS:
                check_cell_length(len(value), f" in line {line}")
    check_empty(height, len(names), filled)

    def column(name: str, records: list[dict[str, Any]]) -> pl.Series:
        if name in nested:  # like Parquet's lists, these are left out of the features and are an error in other roles
            return pl.Series([None] * len(records), dtype=pl.List(pl.String))
        return pl.Series([_text(record.get(name), options) for record in records], dtype=pl.String)

    def scan(columns: list[str]) -> Iterator[CellBatch]:
        records, size = _records(text, options), _BATCH_CELLS // max(len(names), 1)
        for _ in range(0, max(height, 1), size):
            batch = dict(islice(records, size))
            cells = pl.DataFrame({name: column(name, list(batch.values())) for name in columns})
            yield CellBatch(cells, pl.Series(list(batch), dtype=pl.Int64), "line")

    return TableReader(list(names), scan, options, note)


def _check_not_document(text: IO[str], expected: Sequence[str], options: Options) -> None:
    """Pandas writes a whole data set as one object on one line, which then has none of the expected columns."""
    with suppress(UnicodeError):  # reading the records reports it
        if len(text.readline(MAX_LINE_CHARACTERS + 1)) > MAX_LINE_CHARACTERS:
            raise ValueError(_DOCUMENT)
    records = [record for _, record in islice(_records(text, options), 2)]
    nested = len(records) == 1 and any("." in name or isinstance(value, list) for name, value in records[0].items())
    if nested and expected and set(keys(expected)).isdisjoint(keys(records[0])):
        raise ValueError(_DOCUMENT)


def _records(text: IO[str], options: Options) -> Iterator[tuple[int, dict[str, Any]]]:
    text.seek(0)
    decoder, line = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    while block := read_lines(text, _BLOCK_CHARACTERS):
        for content in block.removesuffix("\n").split("\n"):
            line += 1
            if not content.strip() or line in options.skip_line:
                continue
            try:
                if not isinstance(record := decoder.decode(content), dict):
                    raise ValueError("it is another kind of value")
                if content.count("{") > 1:  # otherwise nothing is nested
                    record = _without_repeats(list(_flattened(record)))
            except (ValueError, RecursionError) as error:
                raise ValueError(
                    f"Line {line} is not one whole JSON object ({getattr(error, 'msg', error)}). JSON Lines has one "
                    f"on each line. Correct it, or leave it out with --skip-line {line}."
                ) from error
            yield line, record


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The keys and values, with the keys of nested objects joined by dots."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("it gives a key twice")
    return record


def _text(value: str | float | None, options: Options) -> str | None:
    if value is None or isinstance(value, str):
        return value and value.replace("\0", "")  # as in delimited text, where fixed-width exports leave them
    return number_text(value, options.decimal) if isinstance(value, float) else str(value).lower()
