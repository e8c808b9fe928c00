"""Reading a Parquet file, a folder of them, or a Delta Lake table."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import polars as pl

from fairbound._base import listing
from fairbound._data.backends.engines import MANY_ROWS
from fairbound._files.limits import check_width
from fairbound._files.messages import Note, cause_of
from fairbound._files.options import Options
from fairbound._files.readers.database import with_condition
from fairbound._files.readers.lakehouse import is_delta, scan_delta
from fairbound._files.readers.parquet_folder import ParquetPart, common_type, parquet_parts
from fairbound._files.table import MET, CellBatch, SqlCondition, TableReader

_PERIOD = "pandas.period"
_PERIODS = {"D": "d", "M": "mo", "Q-DEC": "q", "Y-DEC": "y", "A-DEC": "y"}
BATCH_ROWS = 50_000  # large enough for polars to be quick, and small beside the memory of a fit
_INTERVAL = "'days': Int32, 'nanoseconds': Duration"  # in the name of the struct that polars makes of an interval

# Without these settings, polars cannot open a file that has a column in a zone such as +05:30, or of intervals.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
if hasattr(pl.Config, "reload_env_vars"):  # the versions that have it read the settings only once
    pl.Config.reload_env_vars()


def open_parquet(path: Path | ParquetPart, options: Options, note: Note) -> TableReader:
    """Open Parquet. Subfolders named like ``year=2024`` become columns, unless the files have such a column."""
    options.check_not_given("Parquet", "separator", "encoding", "sheet", "names", "header_row", "skip_line")
    if isinstance(path, ParquetPart):
        files = {path.name: _scan(path)}
    elif is_delta(path):
        files = {path.name: _flattened(scan_delta(path))}
    else:
        parts = parquet_parts(path, note)
        files = {part.name: _scan(part) for part in parts}
    schemas = {name: file.collect_schema() for name, file in files.items()}
    first = next(iter(files))
    for name, schema in schemas.items():
        if odd := sorted(schema.keys() ^ schemas[first].keys()):
            raise ValueError(f"Only one of {first!r} and {name!r} has the columns {listing(odd)}. Export them alike.")

    def lazily(columns: Sequence[str]) -> pl.LazyFrame:
        stored = {
            column: common_type(column, files, {name: schema[column] for name, schema in schemas.items()})
            for column in columns
        }
        types = {column: _readable(column, dtype, files.values()) for column, dtype in stored.items()}
        return pl.concat([_select(files[name], schema, types) for name, schema in schemas.items()])

    def scan(columns: list[str]) -> Iterator[CellBatch]:
        chosen, done = lazily(columns), 0
        for cells in chosen.collect_batches(chunk_size=BATCH_ROWS):
            yield CellBatch(cells, pl.int_range(done + 1, done + 1 + cells.height, eager=True), "row")
            done += cells.height
        if not done:
            yield CellBatch(pl.DataFrame(schema=chosen.collect_schema()), pl.Series(dtype=pl.Int64), "row")

    whole = not isinstance(path, ParquetPart)
    n_rows = sum(file.select(pl.len()).collect().item() for file in files.values()) if whole else 0
    engine = _Scan(lazily) if n_rows >= MANY_ROWS else None
    return TableReader(schemas[first].names(), scan, options, note, whole=whole, engine=engine)


class _Scan(NamedTuple):
    """Large Parquet files as an `Engine`. Polars streams their rows, through DuckDB if there is a condition."""

    lazily: Callable[[Sequence[str]], pl.LazyFrame]

    def frame(self, columns: Sequence[str], condition: SqlCondition | None = None) -> nw.LazyFrame[Any]:
        rows = self.lazily(columns)
        if condition is not None:
            needed = pl.struct(pl.nth(columns.index(name)) for name in condition.columns)
            rows = rows.with_columns(
                needed.map_batches(_evaluator(condition), pl.Boolean, is_elementwise=True).alias(MET)
            )
        return nw.from_native(rows)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise ValueError(f"The Parquet data cannot be read: they may be damaged ({cause_of(error)}).") from error


def _evaluator(condition: SqlCondition) -> Callable[[pl.Series], pl.Series]:
    """A function that evaluates the condition on a batch of its columns, in which NaN is a missing value."""
    import duckdb

    database = duckdb.connect(config={"enable_external_access": False, "threads": 1})
    database.sql("SET GLOBAL TimeZone = 'UTC'")

    def evaluated(batch: pl.Series) -> pl.Series:
        rows = pl.DataFrame([each.fill_nan(None) if each.dtype.is_float() else each for each in batch.struct.unnest()])
        try:
            with database.cursor() as cursor:
                met = with_condition(cursor.from_arrow(rows.__arrow_c_stream__()), condition, alone=True)
                return pl.DataFrame(met)[MET]
        except duckdb.Error as error:
            raise ValueError(f"--where {condition.text!r} cannot be used ({cause_of(error)}).") from None

    return evaluated


def _scan(part: ParquetPart) -> pl.LazyFrame:
    with suppress(pl.exceptions.PolarsError):  # it is registered already
        pl.register_extension_type(_PERIOD, pl.Extension)  # or Polars 1 reads a period as a plain number
    file = _flattened(pl.scan_parquet(part.file, glob=False, hive_partitioning=False))
    own = file.collect_schema()
    return file.with_columns(pl.lit(value, pl.String).alias(key) for key, value in part.partitions if key not in own)


def _flattened(file: pl.LazyFrame) -> pl.LazyFrame:
    """The file's columns, with each field of a struct as a column such as ``person.sex``."""
    check_width(len(schema := file.collect_schema()))
    return file.select(
        leaf.alias(own)
        for at, (name, dtype) in enumerate(schema.items())
        for own, leaf in _leaves(pl.nth(at), name, dtype)
        if own == name or own not in schema
    )


def _leaves(column: pl.Expr, name: str, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    if _is_extension(dtype):
        yield name, _stored(column, dtype)
    elif _INTERVAL in str(dtype):  # polars cannot load it, and like a list it is left out of the features
        yield name, pl.repeat(None, pl.len(), dtype=dtype)
    elif dtype == pl.Struct:
        numbered = column.struct.rename_fields(list(map(str, range(len(dtype.fields)))))  # a name could be a pattern
        for at, field in enumerate(dtype.fields):
            yield from _leaves(numbered.struct.field(str(at)), f"{name}.{field.name}", field.dtype)
    elif (getattr(dtype, "time_zone", None) or "").startswith(("+", "-")):
        yield name, column.dt.convert_time_zone("UTC")
    else:
        yield name, column


def _is_extension(dtype: pl.DataType) -> bool:
    return hasattr(dtype, "ext_name")


def _stored(column: pl.Expr, dtype: Any) -> pl.Expr:
    """The stored values of an Arrow extension type. A pandas period, counted from 1970, becomes its first day."""
    values = column.ext.storage()
    length = _PERIODS.get(json.loads(dtype.ext_metadata())["freq"]) if dtype.ext_name() == _PERIOD else None
    return values if length is None else pl.date(1970, 1, 1).dt.offset_by(values.cast(pl.String) + length)


def _readable(column: str, dtype: pl.DataType, files: Iterable[pl.LazyFrame]) -> pl.DataType:
    """The type to read a column in.

    NumPy has no integers of 128 bits, and as text they keep every digit. Hive and Impala store text as plain binary.
    """
    if dtype == pl.Binary:
        with suppress(pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):  # it is not UTF-8
            for file in files:
                file.select(pl.col(column).cast(pl.String).str.len_bytes().max()).collect(engine="streaming")
            return pl.String()
    return pl.String() if dtype in (pl.Int128, pl.UInt128) else dtype


def _select(file: pl.LazyFrame, schema: pl.Schema, types: dict[str, pl.DataType]) -> pl.LazyFrame:
    # By position, since polars takes a name like ^a$ or * for a pattern.
    position = {name: number for number, name in enumerate(schema)}
    return file.select(
        pl.nth(position[name]) if schema[name] == dtype else pl.nth(position[name]).cast(dtype)
        for name, dtype in types.items()
    )
