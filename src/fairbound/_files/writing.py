"""Writing results as CSV or Parquet, batch by batch."""

import gzip
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl

from fairbound._base import atomic_write
from fairbound._files.messages import Note, counted
from fairbound._files.readers.signatures import PARQUET_SUFFIXES

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[+-](?:[0-9][0-9.,]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?%?$"
_TELEPHONE = r"^\+[0-9]{7,}$"
_UNWRITTEN = ".xlsx", ".xls", ".json", ".tsv", ".zip"
_GZIP_LEVEL = 6  # the gzip command's default; Python's 9 is much slower for little gain


def write_table(
    batches: Iterable[pl.DataFrame],
    path: str | os.PathLike[str] | None,
    note: Note,
    *,
    verbatim: bool = False,
) -> None:
    """Write Parquet if the name says so, else CSV (gzipped for ``.gz``); with no path, to standard output."""
    if path is None or os.fspath(path) == "-":
        _write_csv(batches, sys.stdout.buffer, note, verbatim)
        sys.stdout.buffer.flush()
        return
    suffix = Path(path).suffix.lower()
    packed = Path(Path(path).stem).suffix.lower() if suffix == ".gz" else ""
    if suffix in _UNWRITTEN or packed in (*_UNWRITTEN, *PARQUET_SUFFIXES):
        raise ValueError(f"Cannot write {packed}{suffix} files. End the name in .csv, .csv.gz or .parquet.")
    with atomic_write(path) as stream:
        if suffix in PARQUET_SUFFIXES:
            _write_parquet(batches, stream)
        elif suffix == ".gz":
            with gzip.GzipFile("", "wb", _GZIP_LEVEL, stream, mtime=0) as packer:
                _write_csv(batches, cast(BinaryIO, packer), note, verbatim)
        else:
            _write_csv(batches, stream, note, verbatim)


def unescaped(text: pl.Series) -> pl.Series:
    """Text without the apostrophe that `write_table` puts before a formula."""
    if not text.str.starts_with("'").any():
        return text
    bare = text.str.strip_prefix("'")
    return bare.zip_with(bare.str.contains(_FORMULA).fill_null(False), text)


def _write_parquet(batches: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    """Polars cannot append to Parquet, so the batches wait on disk."""
    with tempfile.TemporaryDirectory(prefix="fairbound-") as folder:
        parts: list[Path] = []
        for batch in batches:
            parts.append(Path(folder) / f"{len(parts)}.parquet")
            batch.write_parquet(parts[-1], compression="lz4")
        try:
            pl.scan_parquet(parts, glob=False).sink_parquet(stream)
        except pl.exceptions.PolarsError as error:
            raise OSError(f"Cannot write the Parquet file: {error}") from error


def _write_csv(batches: Iterable[pl.DataFrame], stream: BinaryIO, note: Note, verbatim: bool) -> None:
    escaped = 0

    def write(cells: list[pl.Series]) -> None:
        nonlocal escaped
        for position, column in enumerate(cells):
            if column.dtype == pl.String and not verbatim:
                risky = column.str.contains(_FORMULA) & ~column.str.contains(_NUMBER) | column.str.contains(_TELEPHONE)
                if risky.any():
                    escaped += int(risky.sum())
                    cells[position] = ("'" + column).zip_with(risky, column)
        frame = pl.DataFrame({str(position): column for position, column in enumerate(cells)})
        stream.write(frame.write_csv(include_header=False).encode())

    for number, batch in enumerate(batches):
        if number == 0:
            write([pl.Series([name]) for name in batch.columns])
        write(batch.get_columns())
    if escaped:
        note(
            f"Put an apostrophe before {counted(escaped, 'cell')} that a spreadsheet would run as a formula "
            "(--verbatim overrides)."
        )
