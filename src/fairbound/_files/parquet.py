"""A Parquet file, or a folder of them, as a table."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from fairbound._base import listing
from fairbound._files.formats import is_parquet
from fairbound._files.options import Note, Options
from fairbound._files.parquet_folder import Member, folder_members, of_one_type
from fairbound._files.table import Rows, Table, check_width

_PERIOD = "pandas.period"
_PERIODS = {"D": "d", "M": "mo", "Q-DEC": "q", "Y-DEC": "y", "A-DEC": "y"}
BATCH_ROWS = 50_000  # large enough for polars to be quick, and small beside the memory of a fit


def members(path: Path, note: Note) -> list[Member]:
    """A folder's files, or a lone Parquet file, under paths that do not depend on the working directory."""
    if not path.exists() and str(path) != "-":
        raise FileNotFoundError(f"There is no folder {str(path)!r}. Check the name.")
    if path.is_file() and is_parquet(path):
        return [Member(path.absolute(), path.name)]
    if not path.is_dir():
        raise ValueError(f"--scheduler takes a folder of Parquet files, and {str(path)!r} is not one.")
    return folder_members(path, note)


def open_parquet(path: Path | Member, options: Options, note: Note) -> Table:
    """Open Parquet. Subfolders named like ``year=2024`` become columns, unless the files have such a column."""
    options.refuse("Parquet", "separator", "encoding", "sheet", "names", "header_row", "skip_line")
    if isinstance(path, Member):
        parts = [path]
    else:
        parts = folder_members(path, note) if path.is_dir() else [Member(path.absolute(), path.name)]
    files = {part.name: _scan(part) for part in parts}
    schemas = {name: file.collect_schema() for name, file in files.items()}
    first = parts[0].name
    for name, schema in schemas.items():
        if odd := sorted(schema.keys() ^ schemas[first].keys()):
            raise ValueError(f"Only one of {first!r} and {name!r} has the columns {listing(odd)}. Export them alike.")

    def scan(columns: list[str]) -> Iterator[Rows]:
        types = {
            column: _readable(of_one_type(column, files, {name: schema[column] for name, schema in schemas.items()}))
            for column in columns
        }
        chosen = pl.concat([_select(files[name], schema, types) for name, schema in schemas.items()])
        done = 0
        for cells in chosen.collect_batches(chunk_size=BATCH_ROWS):
            yield Rows(cells, pl.int_range(done + 1, done + 1 + cells.height, eager=True), "row")
            done += cells.height
        if not done:
            yield Rows(pl.DataFrame(schema=types), pl.Series(dtype=pl.Int64), "row")

    return Table(schemas[first].names(), scan, options, note, whole=not isinstance(path, Member))


def _scan(part: Member) -> pl.LazyFrame:
    with suppress(pl.exceptions.PolarsError):  # it is registered already
        pl.register_extension_type(_PERIOD, pl.Extension)  # or Polars 1 reads a period as a plain number
    file = pl.scan_parquet(part.file, glob=False, hive_partitioning=False)
    own = file.collect_schema()
    check_width(len(own))
    stored = (
        _stored(pl.nth(at), dtype).alias(name) for at, (name, dtype) in enumerate(own.items()) if _is_extension(dtype)
    )
    return file.with_columns(stored).with_columns(
        pl.lit(value, pl.String).alias(key) for key, value in part.partitions if key not in own
    )


def _is_extension(dtype: pl.DataType) -> bool:
    return hasattr(dtype, "ext_name")


def _stored(column: pl.Expr, dtype: Any) -> pl.Expr:
    """Another library's type as what it stores. Pandas counts periods from 1970, and these become their first days."""
    values = column.ext.storage()
    length = _PERIODS.get(json.loads(dtype.ext_metadata())["freq"]) if dtype.ext_name() == _PERIOD else None
    return values if length is None else pl.date(1970, 1, 1).dt.offset_by(values.cast(pl.String) + length)


def _readable(dtype: pl.DataType) -> pl.DataType:
    """NumPy has no integers of 128 bits. As text they keep every digit, and are read as a text file's are."""
    return pl.String() if dtype in (pl.Int128, pl.UInt128) else dtype


def _select(file: pl.LazyFrame, schema: pl.Schema, types: dict[str, pl.DataType]) -> pl.LazyFrame:
    # By position, since polars takes a name like ^a$ or * for a pattern.
    position = {name: number for number, name in enumerate(schema)}
    return file.select(
        pl.nth(position[name]) if schema[name] == dtype else pl.nth(position[name]).cast(dtype)
        for name, dtype in types.items()
    )
