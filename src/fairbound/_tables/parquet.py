"""A Parquet file, or a folder of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fairbound._base.errors import listing
from fairbound._tables.formats import is_parquet
from fairbound._tables.options import Note, Options
from fairbound._tables.table import Rows, Table

BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Member:
    """One file of a folder, to be read on its own as a part of the folder's table."""

    file: Path
    name: str
    partitioned: bool

    def __fspath__(self) -> str:
        return str(self.file)


def members(path: Path, note: Note) -> list[Member]:
    """A folder's files, or a lone Parquet file, under paths that do not depend on the working directory."""
    if not path.exists() and str(path) != "-":
        raise FileNotFoundError(f"There is no folder {str(path)!r}. Check the name.")
    if path.is_file() and is_parquet(path):
        return [Member(path.absolute(), path.name, partitioned=False)]
    if not path.is_dir():
        raise ValueError(f"--scheduler takes a folder of Parquet files, and {str(path)!r} is not one.")
    files = parquet_files(path, note)
    return [Member(file.absolute(), str(file.relative_to(path)), _is_partitioned(path, files)) for file in files]


def _is_partitioned(path: Path, files: list[Path]) -> bool:
    return path.is_dir() and "=" in str(files[0].parent.relative_to(path))


def parquet_files(folder: Path, note: Note) -> list[Path]:
    """A folder's Parquet files, in the order of their numbered names, without writers' own records."""
    found = {
        file: is_parquet(file)
        for file in folder.rglob("*")
        if file.is_file() and not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
    }
    if not (files := [file for file in found if found[file]]):
        raise ValueError(f"The folder {str(folder)!r} holds no .parquet files. Name a file instead.")
    if others := sorted(str(file.relative_to(folder)) for file in found if not found[file]):
        note(f"Left out the folder's files that are not named as Parquet: {listing(others)}.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def open_parquet(path: Path | Member, options: Options, note: Note) -> Table:
    """Open Parquet. Subfolders named like ``year=2024`` become columns."""
    if options.names or options.header_row is not None or options.skip_line:
        raise ValueError("--names, --header-row and --skip-line are for text and xlsx files, not Parquet.")
    if isinstance(path, Member):
        files, partitioned = [path.file], path.partitioned
    else:
        files = parquet_files(path, note) if path.is_dir() else [path]
        partitioned = _is_partitioned(path, files)
    frame = pl.scan_parquet([file.absolute() for file in files], glob=False, hive_partitioning=partitioned)
    schema = frame.collect_schema()

    def scan(columns: list[str]) -> Iterator[Rows]:
        # By position, since polars takes a name like ^a$ or * for a pattern.
        position = {name: number for number, name in enumerate(schema)}
        chosen = frame.select(pl.nth([position[name] for name in columns]))
        done = 0
        for cells in chosen.collect_batches(chunk_size=BATCH_ROWS):
            yield Rows(cells, pl.int_range(done + 1, done + 1 + cells.height, eager=True), "row")
            done += cells.height
        if not done:
            yield Rows(chosen.clear().collect(), pl.Series(dtype=pl.Int64), "row")

    return Table(schema.names(), scan, options, note, whole=not isinstance(path, Member))
