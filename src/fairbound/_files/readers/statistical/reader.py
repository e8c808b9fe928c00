"""Opening a file of SPSS, Stata or SAS with pyreadstat."""

import mmap
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fairbound._base import import_extra, listing
from fairbound._files.limits import MAX_SHEET_CELLS, check_width, unpacked_limit
from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.readers.signatures import CATALOG_SUFFIX
from fairbound._files.readers.statistical.date_formats import format_name, with_dates
from fairbound._files.readers.statistical.readstat import read_in_subprocess
from fairbound._files.readers.statistical.value_labels import LabelledColumn
from fairbound._files.table import CellBatch, TableReader

_PACKAGES = {"sav": "an SPSS file", "dta": "a Stata file", "sas7bdat": "a SAS file", "xport": "a SAS transport file"}
_CELL_BYTES = 8  # a number, unpacked
_CARD_BYTES = 80  # a transport file is made of whole cards
_ROWS_HEADER = re.compile(rb"HEADER RECORD\*{7}OBS(?:  |V8)   HEADER RECORD!{7}")
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD!{7}")


def open_statistics(path: Path, kind: str, expected: Sequence[str], options: Options, note: Note) -> TableReader:
    """Open a file in one of `statistics_format`'s formats. The columns that are asked for are loaded whole."""
    options.check_not_given(_PACKAGES[kind], "separator", "sheet", "names", "header_row", "skip_line")
    import_extra("pyreadstat", "statistics", f"Reading {_PACKAGES[kind]}")
    raw = {"disable_datetime_conversion": True} | ({} if kind == "xport" else {"user_missing": True})
    _, about = _read(kind, path, options, metadataonly=True, **raw)
    if kind == "xport":
        _check_transport(path, sum(about.variable_storage_width.values()))
    check_width(len(about.column_names))
    if None in about.column_names:
        raise RuntimeError("a column has no name")
    labels = (
        _catalog_labels(path, about, options, note) if kind in ("sas7bdat", "xport") else about.variable_value_labels
    )

    def column(name: str, values: list) -> pl.Series:
        ranges = [(each["lo"], each["hi"]) for each in about.missing_ranges.get(name, ())]
        storage, named = about.readstat_variable_types[name], name in map(table.find, expected)
        cells = LabelledColumn(name, storage, labels.get(name, {}), ranges, named).read(values, table)
        return with_dates(cells.rename(name), kind, about.original_variable_types.get(name), table)

    def scan(columns: list[str]) -> Iterator[CellBatch]:
        most = min(MAX_SHEET_CELLS, unpacked_limit(path.stat().st_size) // _CELL_BYTES) // max(len(columns), 1)
        _check_height(about.number_rows or 0, most, columns)  # a file need not declare its rows
        values, found = _read(kind, path, options, usecols=columns, row_limit=about.number_rows or most + 1, **raw)
        _check_height(found.number_rows or 0, most, columns)
        cells = pl.DataFrame({name: column(name, values.pop(name)) for name in columns})
        yield CellBatch(cells, pl.int_range(1, cells.height + 1, eager=True), "row")

    table = TableReader(about.column_names, scan, options, note, labelled=set(labels))
    return table


def _read(kind: str, path: Path, options: Options, **arguments: Any) -> tuple[dict[str, Any], Any]:
    try:
        return read_in_subprocess(kind, str(path.absolute()), arguments | {"encoding": options.encoding})
    except RuntimeError as error:
        if re.search("encoding|character set|codec", str(error)):
            raise ValueError(
                "The file's text is damaged, or not in the encoding that it was read with. "
                "Name the right one, as in --encoding cp1252."
            ) from error
        raise


def _check_height(height: int, most: int, columns: list[str]) -> None:
    if height > most:
        raise ValueError(
            f"The file has or declares more than {most:,} rows, which is the limit for {len(columns):,} columns in a "
            "file of its size. Export it as CSV or Parquet."
        )


def _check_transport(path: Path, row_bytes: int) -> None:
    """The format has no row count, so pyreadstat would miss a truncation, and read a second table as more rows."""
    if path.stat().st_size % _CARD_BYTES:
        raise EOFError("it ends inside a record")
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if len(_MEMBER.findall(content)) > 1:
            raise ValueError("This SAS transport file holds several tables. Export the one to read on its own.")
        if row_bytes and (header := _ROWS_HEADER.search(content)):
            spare = (len(content) - header.start() - _CARD_BYTES) % row_bytes
            if content[len(content) - spare :].strip(b" \0"):  # only padding may follow the last whole row
                raise EOFError("it ends inside a row")


def _catalog_labels(path: Path, about: Any, options: Options, note: Note) -> dict[str, Any]:
    """Each column's labels, from the catalog that has the file's name, or else SAS's usual name."""
    beside = {each.stem.lower(): each for each in path.parent.iterdir() if each.suffix.lower() == CATALOG_SUFFIX}
    if (catalog := beside.get(path.stem.lower()) or beside.get("formats")) is None:
        others = f" (there is only {listing(sorted(each.name for each in beside.values()))})" * bool(beside)
        note(f"Read codes without labels, since no 'formats{CATALOG_SUFFIX}' is beside the file{others}.")
        return {}
    try:
        sets = _read("sas7bcat", catalog, options)[1].value_labels
    except RuntimeError as error:
        raise ValueError(
            f"The catalog {catalog.name!r} cannot be read ({error}). Export it again, or remove it to read the codes."
        ) from error
    formats = {format_name(name): labels for name, labels in sets.items()}
    used = {name: format_name(each) for name, each in about.original_variable_types.items()}
    labels = {name: formats[each] for name, each in used.items() if each in formats}
    note(f"Took the value labels of {listing(labels) or 'no column'} from {catalog.name!r}.")
    return labels
