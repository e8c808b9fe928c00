"""Opening a table, whose format is told by its first bytes and not by its name."""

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

from fairbound._files.delimited import open_delimited
from fairbound._files.formats import starts_as_parquet
from fairbound._files.options import Note, Options
from fairbound._files.parquet import open_parquet
from fairbound._files.parquet_folder import Member
from fairbound._files.table import Rows, Table

Source = str | os.PathLike[str] | Rows

_ZIP = b"PK\x03\x04"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF",
}
_CAUSE_CHARACTERS = 200  # a library's message may quote a long stretch of the file


@contextmanager
def open_table(path: Source, expected: Sequence[str], options: Options, note: Note) -> Iterator[Table]:
    """Open a file, a folder of Parquet files, or standard input (``-``).

    Args:
        path: Where the table is, or rows that have been read already.
        expected: Column names that the caller will ask for, which help to find the header and the sheet.
        options: The user's overrides.
        note: Told of everything detected.
    """
    if isinstance(path, Rows):
        yield Table(path.cells.columns, path.selected, options, note)
        return
    name = "Standard input" if os.fspath(path) == "-" else repr(os.fspath(path))
    with ExitStack() as stack:
        with _damage_reported(name):
            found = _on_disk(path, stack)
            table = (
                open_parquet(path, options, note)
                if isinstance(path, Member)
                else _open(found, stack, expected, options, note)
            )
        scan = table.scan

        def guarded_scan(columns: list[str]) -> Iterator[Rows]:
            with _damage_reported(name):
                yield from scan(columns)

        table.scan = guarded_scan
        yield table


def _on_disk(path: str | os.PathLike[str], stack: ExitStack) -> Path:
    """Detection reads a file twice, so a pipe is first copied to a temporary file."""
    if os.fspath(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("'-' means standard input, but nothing is piped in. Name a file instead.")
        pipe = sys.stdin.buffer
    elif not Path(path).exists():
        raise FileNotFoundError(f"There is no file {os.fspath(path)!r}. Check the name and the folder.")
    elif Path(path).is_file() or Path(path).is_dir():
        return Path(path)
    else:
        pipe = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fairbound-"))) / "table"
    with copy.open("wb") as stream:
        shutil.copyfileobj(pipe, stream)
    return copy


def _open(path: Path, stack: ExitStack, expected: Sequence[str], options: Options, note: Note) -> Table:
    if path.is_dir():
        return open_parquet(path, options, note)
    stream: IO[bytes] = stack.enter_context(path.open("rb"))
    magic = stream.read(8)
    stream.seek(0)
    if magic.startswith(_ZIP):
        from fairbound._files.workbook import open_workbook

        return open_workbook(path, expected, options, note)
    if options.sheet is not None:
        raise ValueError("--sheet is for xlsx workbooks, and this is not one.")
    if starts_as_parquet(magic):
        return open_parquet(path, options, note)
    for start, what in _UNSUPPORTED.items():
        if magic.startswith(start):
            raise ValueError(f"This is {what}. Save it as CSV (plain or gzipped), Parquet or xlsx.")
    if magic.startswith(b"\x1f\x8b"):
        stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream)))
        if starts_as_parquet(inner := stream.read(8)) or inner.startswith(_ZIP):
            raise ValueError("This is Parquet or xlsx inside a gzip file. Unpack it first.")
        stream.seek(0)
    return open_delimited(stream, expected, options, note)


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    """Turn the many errors of the underlying readers into one."""
    from fastexcel import FastExcelError

    archives = EOFError, OSError, RuntimeError, UnicodeError, zlib.error, zipfile.BadZipFile
    try:
        yield
    except PermissionError:
        raise
    except (*archives, FastExcelError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:  # no room for a temporary copy
            raise
        cause = str(error).partition("\n")[0][:_CAUSE_CHARACTERS]
        raise ValueError(
            f"{name} cannot be read: it may be damaged or cut short ({cause}). Export it again."
        ) from error
