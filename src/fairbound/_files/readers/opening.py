"""Opening a data file. Its first bytes, and not its name, decide which reader is used."""

import errno
import gzip
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

import polars as pl

from fairbound._files.addresses import DatabaseUrl
from fairbound._files.messages import Note, cause_of
from fairbound._files.options import Options
from fairbound._files.readers.archive import extract_table, is_xlsx
from fairbound._files.readers.database import open_database
from fairbound._files.readers.decoding import open_text
from fairbound._files.readers.delimited import open_delimited
from fairbound._files.readers.json_lines import open_json_lines, starts_as_json
from fairbound._files.readers.parquet import open_parquet
from fairbound._files.readers.parquet_folder import ParquetPart
from fairbound._files.readers.signatures import database_format, starts_as_parquet, statistics_format
from fairbound._files.readers.statistical.reader import open_statistics
from fairbound._files.table import CellBatch, TableReader

Source = str | os.PathLike[str] | CellBatch

_ZIP = b"PK\x03\x04", b"PK\x05\x06"  # the second is an empty one
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MAGIC_BYTES = 32  # enough to tell every format
_UNSUPPORTED = {
    b"\x1c" + bytes(7) + b"ENCRYPTED": "a password-protected SPSS file",
    bytes(12) + b"\xc2\xea\x81\x63": "a SAS catalog, which holds only the labels of a .sas7bdat file",
    b"**COMPRESSED**": "a SAS file from PROC CPORT",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF",
}


@contextmanager
def open_table(path: Source, expected: Sequence[str], options: Options, note: Note) -> Iterator[TableReader]:
    """Open a file, a folder of Parquet files, a database, or standard input (``-``).

    Args:
        path: The file, or cells that have been read already.
        expected: Column names that the caller will ask for, which help to find the header and the sheet.
        options: The user's overrides.
        note: Told of everything detected.
    """
    if isinstance(path, CellBatch):
        yield TableReader(path.cells.columns, path.selected, options, note)
        return
    if isinstance(path, DatabaseUrl):
        with ExitStack() as stack:
            yield _checked(open_database(path, "server", stack, options, note))
        return
    name = repr("standard input" if os.fspath(path) == "-" else Path(path).name)
    with ExitStack() as stack:
        file = stack.enter_context(on_disk(Path(path)))
        with _damage_reported(name):
            if isinstance(path, ParquetPart):
                table = open_parquet(path, options, note)
            else:
                table = _open(file, stack, expected, options, note)
        scan = _checked(table).scan

        def guarded_scan(columns: list[str]) -> Iterator[CellBatch]:
            with _damage_reported(name):
                yield from scan(columns)

        table.scan = guarded_scan
        yield table


def _checked(table: TableReader) -> TableReader:
    table.options.check_columns(table.columns)
    return table


def is_database(path: Path) -> bool:
    if isinstance(path, DatabaseUrl) or not path.is_file():
        return isinstance(path, DatabaseUrl)
    with path.open("rb") as stream:
        return database_format(_magic(stream)) is not None


@contextmanager
def on_disk(path: Path) -> Iterator[Path]:
    """The path itself, or for a pipe a temporary copy, since detection and hashing each read the input again."""
    if isinstance(path, DatabaseUrl) or (str(path) != "-" and (path.is_file() or path.is_dir())):
        yield path
        return
    with ExitStack() as stack:
        if str(path) == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise ValueError("'-' means standard input, but nothing is piped in. Name a file instead.")
            pipe, name = sys.stdin.buffer, "standard input"
        elif path.exists():
            pipe, name = stack.enter_context(path.open("rb")), path.name
        else:
            raise FileNotFoundError(f"There is no file {str(path)!r}. Check the name and the folder.")
        with (copy := _scratch(stack) / name).open("wb") as stream:
            shutil.copyfileobj(pipe, stream)
        yield copy


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fairbound-")))


def _open(
    path: Path, stack: ExitStack, expected: Sequence[str], options: Options, note: Note, *, zipped: bool = False
) -> TableReader:
    if not is_database(path):
        options.check_not_given("anything but a database", "table")
    if path.is_dir():
        return open_parquet(path, options, note)
    stream: IO[bytes] = stack.enter_context(path.open("rb"))
    magic = _magic(stream)
    if kind := database_format(magic):
        return open_database(path, kind, stack, options, note)
    if magic.startswith(_ZIP) and is_xlsx(path):
        from fairbound._files.readers.excel.xlsx import open_workbook

        return open_workbook(path, expected, options, note)
    if magic.startswith(_ZIP):
        if zipped:
            raise ValueError("The zip archive holds another archive. Unpack it first.")
        return _open(extract_table(path, _scratch(stack), note), stack, expected, options, note, zipped=True)
    if magic.startswith(_OLD_OFFICE):
        from fairbound._files.readers.excel.xls import open_old_workbook

        return open_old_workbook(path, expected, options, note)
    if starts_as_parquet(magic[:8]):
        return open_parquet(path, options, note)
    if kind := statistics_format(magic):
        return open_statistics(path, kind, expected, options, note)
    for start, what in _UNSUPPORTED.items():
        if magic.startswith(start):
            raise ValueError(f"This is {what}. Save the data as CSV (plain or gzipped), Parquet or xlsx.")
    if magic.startswith(b"\x1f\x8b"):
        stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream)))
        inner = _magic(stream)
        if starts_as_parquet(inner[:8]) or inner.startswith((*_ZIP, _OLD_OFFICE)) or statistics_format(inner):
            raise ValueError("This is Parquet or another binary format inside a gzip file. Unpack it first.")
    text = open_text(stream, options.encoding)
    if starts_as_json(text):
        return open_json_lines(text, expected, options, note)
    return open_delimited(text, expected, options, note)


def _magic(stream: IO[bytes]) -> bytes:
    start = stream.read(_MAGIC_BYTES)
    stream.seek(0)
    return start


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    """Turn the many errors of the underlying readers into one."""
    from fastexcel import FastExcelError

    archives = EOFError, OSError, RuntimeError, UnicodeError, zlib.error, zipfile.BadZipFile
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except (*archives, FastExcelError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:  # no room for a temporary copy
            raise
        raise ValueError(
            f"{name} cannot be read: it may be damaged or cut short ({cause_of(error)}). Export it again."
        ) from error
