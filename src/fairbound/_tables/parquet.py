"""A Parquet file, or a folder of them."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from fairbound._tables.options import Note, Options
from fairbound._tables.table import Rows, Table

BATCH_ROWS = 50_000


def parquet_files(folder: Path) -> list[Path]:
    """A folder's Parquet files, in the order of their numbered names, without writers' own records."""
    files = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in (".parquet", ".parq", ".pq")
        and file.is_file()
        and not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise ValueError(f"The folder {str(folder)!r} holds no .parquet files. Name a file instead.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def open_parquet(path: Path, options: Options, note: Note) -> Table:
    """Open Parquet. Subfolders named like ``year=2024`` become columns."""
    if options.names or options.header_row is not None or options.skip_line:
        raise ValueError("--names, --header-row and --skip-line are for text and xlsx files, not Parquet.")
    files = parquet_files(path) if path.is_dir() else [path]
    partitioned = path.is_dir() and "=" in str(files[0].parent.relative_to(path))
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

    return Table(schema.names(), scan, options, note)
