"""Reading a table of a database: a DuckDB or SQLite file, or a server that a URL names.

Every connection is opened read-only where the database allows that, and nothing but SELECT is ever sent. DuckDB is
queried through its own relations, and every other database through Ibis, so no SQL dialect is written here.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairbound._base import check_choice, import_extra, listing
from fairbound._data.backends.engines import in_memory_frame
from fairbound._files.addresses import DatabaseUrl
from fairbound._files.messages import Note, cause_of
from fairbound._files.options import Options
from fairbound._files.table import MET, CellBatch, SqlCondition, TableReader

_POSTGRES = "postgres", "postgresql"
_CONNECT_SECONDS = 10
_MEGABYTES_PER_THREAD = 125  # the least that DuckDB asks for


@dataclass(frozen=True)
class _Database:
    """A table, as an `Engine`. ``native`` is a DuckDB relation or an Ibis table."""

    source: Path | DatabaseUrl
    native: Any = None

    def frame(self, columns: Sequence[str], condition: SqlCondition | None = None) -> nw.LazyFrame[Any]:
        whole = nw.from_native(self.native)
        chosen = whole.select(nw.nth(*map(whole.collect_schema().names().index, columns)))
        if condition is None:
            return chosen
        if chosen.implementation.is_duckdb():
            return nw.from_native(with_condition(chosen.to_native(), condition))
        return nw.from_native(_with_condition_in_ibis(chosen.to_native(), condition.text))

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each driver has errors of its own
            if type(error) in (ValueError, ImportError, MemoryError):
                raise
            cause = self.source.hidden_in(str(error)) if isinstance(self.source, DatabaseUrl) else str(error)
            raise ValueError(
                f"The database {str(self.source)!r} cannot be read ({cause_of(Exception(cause))})."
            ) from None


def with_condition(relation: Any, condition: SqlCondition, *, alone: bool = False) -> Any:
    """A DuckDB relation with the value of a condition as a further column, or as its only one."""
    met = relation.select(f'{"" if alone else "*,"} ({condition.text}\n) AS "{MET}"')
    if str(met.types[-1]) != "BOOLEAN":
        raise ValueError(f"--where {condition.text!r} is not true or false of each row.")
    return met


def _with_condition_in_ibis(table: Any, condition: str) -> Any:
    """The same for an Ibis table. SQLGlot translates the condition from DuckDB's dialect to the database's."""
    import ibis
    import sqlglot

    names, parsed = {name.lower(): name for name in table.columns}, sqlglot.parse_one(condition, dialect="duckdb")
    for column in parsed.find_all(sqlglot.exp.Column):
        column.set("this", sqlglot.to_identifier(names[column.name.lower()], quoted=True))
    backend = table.get_backend()
    rows = sqlglot.parse_one(backend.compile(table), dialect=backend.dialect, into=sqlglot.exp.Select).subquery(
        "chosen"
    )
    query = sqlglot.select("*", sqlglot.exp.paren(parsed).as_(MET, quoted=True)).from_(rows)
    # Given the schema, Ibis need not create a temporary view to find it.
    return backend.sql(query.sql(backend.dialect), schema=table.schema() | ibis.schema({MET: "boolean"}))


def open_database(source: Path | DatabaseUrl, kind: str, stack: ExitStack, options: Options, note: Note) -> TableReader:
    """Open the table that the options name, or the only one. The connection closes with the ``stack``."""
    options.check_not_given("a database", "separator", "encoding", "sheet", "names", "header_row", "skip_line")
    with _Database(source).errors():
        native = (
            _duckdb_table(source, options.table, stack)
            if kind == "duckdb"
            else _ibis_table(source, options.table, stack)
        )
    database = _Database(source, native)

    def scan(columns: list[str]) -> Iterator[CellBatch]:
        with database.errors():
            cells = in_memory_frame(database.frame(columns))
        yield CellBatch(cells, pl.int_range(1, cells.height + 1, eager=True), "row")

    return TableReader(list(native.columns), scan, options, note, engine=database)


def _chosen(wanted: str | None, tables: Sequence[str]) -> str:
    if wanted is None and len(tables) != 1:
        raise ValueError(f"Name the table with --table. The database has {listing(sorted(tables), most=60) or 'none'}.")
    check_choice("table", wanted or tables[0], tables)
    return wanted or tables[0]


def _duckdb_table(path: Any, wanted: str | None, stack: ExitStack) -> Any:
    import duckdb

    connection = stack.enter_context(duckdb.connect(path, read_only=True))
    connection.sql("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    listed = connection.sql("FROM information_schema.tables WHERE table_catalog = current_database()")
    tables = {
        name if schema == "main" else f"{schema}.{name}": (kind, schema, name)
        for kind, schema, name in listed.select("table_type, table_schema, table_name").fetchall()
    }
    kind, *parts = tables[_chosen(wanted and wanted.removeprefix("main." * (wanted not in tables)), list(tables))]
    if kind != "VIEW":  # a view's own query may need any amount of memory
        _limit_memory(connection, stack)
    return connection.sql("FROM " + ".".join('"{}"'.format(part.replace('"', '""')) for part in parts))


def _limit_memory(connection: Any, stack: ExitStack) -> None:
    """DuckDB would otherwise keep all that it reads in memory. Counts that do not fit go to a private folder."""
    [(threads,)] = connection.sql("SELECT current_setting('threads')").fetchall()
    folder = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
    connection.execute("SET temp_directory = ?", [folder])
    connection.execute("SET memory_limit = ?", [f"{_MEGABYTES_PER_THREAD * max(threads, 2)}MB"])


def _ibis_table(source: Path | DatabaseUrl, wanted: str | None, stack: ExitStack) -> Any:
    ibis = import_extra("ibis", "databases", "Reading this database")
    if isinstance(source, Path):
        connection = stack.enter_context(closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)))
        backend = ibis.sqlite.from_connection(connection)
    else:
        backend = _connected(ibis, source)
        stack.callback(backend.disconnect)
    tables = backend.list_tables()
    if wanted is None or wanted in tables or "." not in wanted:
        return backend.table(_chosen(wanted, tables))
    schema, _, name = wanted.rpartition(".")
    return backend.table(_chosen(name, backend.list_tables(database=schema)), database=schema)


def _connected(ibis: Any, source: DatabaseUrl) -> Any:
    scheme, _, rest = source.url.partition("://")
    try:
        if scheme.lower().partition("+")[0] not in _POSTGRES:
            return ibis.connect(source.url)
        psycopg = import_extra("psycopg", "databases", "Reading PostgreSQL")
        connection = psycopg.connect(f"postgresql://{rest}", connect_timeout=_CONNECT_SECONDS, autocommit=True)
        connection.read_only = True
        return ibis.postgres.from_connection(connection)
    except ImportError as error:
        raise ImportError(
            f"Reading {scheme}:// needs a driver that is not installed ({error.name or cause_of(error)}). Run: pip "
            "install "
            f'"ibis-framework[{scheme.removesuffix("ql") if scheme in _POSTGRES else scheme}]"'
        ) from None
    except ValueError as error:
        raise OSError(str(error)) from None  # so that `errors` hides any password in it
