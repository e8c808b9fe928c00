"""The SQL condition of ``--where``. DuckDB evaluates it, with access to one row's cells and to nothing else."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._data import DAY, Column
from fairbound._files.messages import Caution, Note, cause_of, counted, ignore
from fairbound._files.parsing.conversion import Converter
from fairbound._files.parsing.dates import date_if_midnight
from fairbound._files.parsing.inference import describe_column
from fairbound._files.parsing.numbers import narrowed, whole_as_integers
from fairbound._files.parsing.percentages import has_sign
from fairbound._files.parsing.text import is_missing_word, merge_spellings, null_where, stripped, undeclared_words
from fairbound._files.table import MET, CellBatch, TableReader

_SETTINGS = {"enable_external_access": False, "python_enable_replacements": False, "threads": 1}
_OTHER_DATA = {"SUBQUERY", "STAR", "POSITIONAL_REFERENCE"}  # classes of node in DuckDB's syntax tree
_KEYWORDS = {"current_date", "current_timestamp"}  # the parser lists these among the columns
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_BARE_DATE = re.compile(r"\b(\d{4}([-/])\d\d?\2\d\d?|\d\d?([-/])\d\d?\3\d{4})\b")
# DuckDB would take 01-02-24 for a day in the year 1, and would ignore the offset in 10:00:00+05:30.
_UNCLEAR_DATE = re.compile(r"'\s*(\d\d?[-/ ]\d\d?[-/ ]\d\d?\b[^']*|[-\d]+[T ][\d:.]+\s*[-+](?!00(:?00)?')[\d:]+)'")
_ADVICE = (
    "Write it as in: age >= 40 AND region = 'North' AND day < '2024-07-01'. Text and dates take single quotes, and a "
    "column's name takes double quotes if it has spaces or punctuation."
)
_WHY = pl.Series(["that do not meet --where", None, "that lack a value that --where needs"])
_TYPES = " To compare a column as text, give --categorical COLUMN, and to compare it as numbers, --numeric COLUMN."


class Condition:
    """The text of ``--where``, parsed. ``columns`` are the names that it uses, as typed."""

    def __init__(self, text: str) -> None:
        if date := _BARE_DATE.search(_QUOTED.sub("''", text)):
            raise ValueError(f"In --where, {date[0]} without quotes is arithmetic, not a date. {_ADVICE}")
        self.text, self.columns = text, list(_columns_in(text))

    def reasons(self, batch: CellBatch, table: TableReader) -> pl.Series:
        """Why each row is left out, or null if it meets the condition."""
        names: dict[str, str] = {}
        for typed in self.columns:
            if names.setdefault(typed.lower(), table.require(typed)) != table.require(typed):
                raise ValueError(f"--where cannot tell {typed!r} from {names[typed.lower()]!r}. Rename one of them.")
        if MET in batch.cells.columns and batch.copies is not None:  # an engine has evaluated it
            return _WHY.gather(batch.cells[MET].cast(pl.UInt32).fill_null(2))
        values = pl.DataFrame({typed: _typed(name, batch, table) for typed, name in names.items()})
        if any(dtype.is_temporal() for dtype in values.dtypes):
            self.check_dates()
        met = self._evaluate(values)
        if not table.options.keep_spellings:
            self._check_spellings(values, met, batch)
        if table.options.percent is None:
            signed = [typed for typed, name in names.items() if has_sign(batch.cells[name]).any()]
            self._check_percentages(values, signed, met)
        return _WHY.gather(met.cast(pl.UInt32).fill_null(2))

    def check_dates(self) -> None:
        """Raise an error for a date that SQL would misread."""
        if date := _UNCLEAR_DATE.search(self.text):
            raise ValueError(f"In --where, write {date[0]} with a four-digit year first, and any time in UTC.")

    def _evaluate(self, values: pl.DataFrame) -> pl.Series:
        """True, false or null for each row."""
        # A column without values has no known type. An alias of NULL can be compared with a value of any type.
        empty = [column.name for column in values if not column.count()]
        aliases = "".join('NULL AS "{}", '.format(name.replace('"', '""')) for name in empty)
        filled = pl.DataFrame([column for column in values if column.count()] or {"#": np.zeros(values.height)})
        with _database(self.text) as database:
            database.from_arrow(filled.__arrow_c_stream__()).create("data")
            # A WHERE clause rejects aggregates and windows, whose results would depend on the other rows.
            database.sql(f"SELECT {aliases}1 FROM data WHERE ({self.text}\n) IS NULL")
            result = database.sql(f"SELECT {aliases}({self.text}\n) FROM data")
            if str(result.types[-1]) != "BOOLEAN" and not empty:
                raise ValueError(f"--where {self.text!r} is not true or false of each row on its own. {_ADVICE}")
            met = list(result.fetchnumpy().values())[-1]
        return null_where(pl.Series(np.ma.filled(met, False)).cast(pl.Boolean), pl.Series(np.ma.getmaskarray(met)))

    def _check_percentages(self, values: pl.DataFrame, signed: list[str], met: pl.Series) -> None:
        """A cell of 43% is read as 0.43, so a condition such as ``ratio < 43`` would silently keep every row."""
        for column in (values[name] for name in signed if values[name].dtype.is_numeric()):
            as_points, as_tiny = (self._evaluate(values.with_columns(column * scale)) for scale in (100, 0.01))
            # If shrinking the column changes nothing while enlarging it does, the condition's numbers lie above it.
            if as_tiny.equals(met) and not as_points.equals(met):
                raise ValueError(
                    f"Column {column.name!r} holds percentages, and it is unclear whether --where writes 12% as 0.12 "
                    "or as 12. Give --percent fraction or --percent points."
                )

    def _check_spellings(self, values: pl.DataFrame, met: pl.Series, batch: CellBatch) -> None:
        """SQL compares text as written, but everywhere else the spellings of a value are one value."""
        for column in (each for each in values if each.dtype == pl.String):
            merged, changes = merge_spellings(column)
            if changes and (differing := self._evaluate(values.with_columns(merged)).ne_missing(met)).any():
                rare = column.filter(differing)[0]
                raise ValueError(
                    f"--where treats {rare!r} and {changes[rare]!r} in {column.name!r} as different values, which "
                    f"affects {counted(batch.n_rows(differing), 'row')}. If they are different, give --keep-spellings. "
                    f'Otherwise compare lower("{column.name}"), or list both spellings.'
                )


def is_plain_text(name: str, batch: CellBatch, table: TableReader) -> bool:
    """Whether a column of text means to a condition just what it means to an engine, which does not clean it."""
    text = batch.cells[name].cast(pl.String)
    typed = _typed(name, replace(batch, cells=batch.cells.with_columns(text)), table)
    return typed.dtype == pl.String and typed.equals(text) and not merge_spellings(text)[1]


def rows_where(text: str | None, batch: CellBatch, table: TableReader) -> tuple[CellBatch, NDArray[np.bool_]]:
    """The rows that meet a condition, if there is one, and a mask of them. A note counts the others."""
    if text is None:
        return batch, np.ones(batch.cells.height, bool)
    reasons = Condition(text).reasons(batch, table)
    if table.whole and not reasons.has_nulls():
        raise ValueError(f"No row meets --where {text!r}. Check the condition.")
    note_left_out(reasons, table.note)
    return batch.only(kept := reasons.is_null().to_numpy()), kept


def note_left_out(reasons: pl.Series, note: Note, counts: pl.Series | None = None) -> None:
    """Report how many rows are left out for each reason. ``counts`` says how many each one stands for."""
    if reasons.count():
        rows = pl.DataFrame({"why": reasons, "n": 1 if counts is None else counts.cast(pl.Int64)})
        sizes = dict(sorted(rows.drop_nulls("why").group_by("why").sum().rows()))
        why = ", ".join(f"{size:,} {reason}" for reason, size in sizes.items())
        note(Caution(f"Left out {sum(sizes.values()):,} of {counted(int(rows['n'].sum()), 'row')}: {why}."))


@contextmanager
def _database(text: str) -> Iterator[Any]:
    """An empty database in memory that cannot open files."""
    import duckdb

    try:
        with duckdb.connect(config=dict(_SETTINGS)) as database:
            database.sql("SET TimeZone = 'UTC'")
            yield database
    except duckdb.Error as error:
        advice = _TYPES if "VARCHAR" in str(error) and "Binder" in str(error) else ""
        raise ValueError(f"--where {text!r} cannot be used ({cause_of(error)}). {_ADVICE}{advice}") from None


@cache
def _columns_in(text: str) -> tuple[str, ...]:
    """The names of the columns in a condition."""
    with _database(text) as database:
        # Only one whole expression is valid both with and without parentheses around it.
        database.extract_statements(f"SELECT 1 WHERE {text}")
        database.extract_statements(query := f"SELECT ({text}\n)")
        [(tree,)] = database.execute("SELECT json_serialize_sql(?::VARCHAR)", [query]).fetchall()
    nodes: list[dict[str, Any]] = []
    json.loads(tree, object_hook=nodes.append)
    if any(node.get("class") in _OTHER_DATA for node in nodes):
        raise ValueError(f"--where takes a condition on named columns of one row, without a subquery. {_ADVICE}")
    names = (".".join(node["column_names"]) for node in nodes if node.get("class") == "COLUMN_REF")
    if not (columns := tuple(dict.fromkeys(name for name in names if name.lower() not in _KEYWORDS))):
        raise ValueError(f"--where {text!r} names no column. {_ADVICE}")
    return columns


def _typed(name: str, batch: CellBatch, table: TableReader) -> pl.Series:
    """A column in the type that a database would give it, whatever the file's format."""
    cells, options, quiet = batch.cells[name], table.options, replace(table, note=ignore)
    numeric = name in map(table.require, options.numeric)
    column = Column(name, "number") if numeric else describe_column(name, None, batch, quiet)
    kind = column.kind
    if name in map(table.require, options.categorical):
        return _text(cells, table)
    if kind == "category":
        text = _text(cells, table)
        times = text.str.replace(r"^([0-9]+:[0-9]+)$", "${1}:00").str.to_time("%H:%M:%S%.f", strict=False)
        return times if times.count() == text.count() else text
    try:
        values = Converter(quiet, {name: column}, features=False).convert(batch)[name]
    except ValueError as error:
        raise ValueError(f"{error} For --where to compare the column as text, give --categorical {name!r}.") from None
    if kind == "date":
        return date_if_midnight(values)
    if kind == "duration":
        return (values * DAY * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    if kind != "number":
        return values
    # A format with types stored this column as text, and as numbers it would not tell 1.1 from 1.10.
    stored_as_text = cells.dtype == pl.String and table.separator is None and not numeric
    if stored_as_text and values.drop_nulls().n_unique() < stripped(cells).filter(values.is_not_null()).n_unique():
        return _text(cells, table)
    if cells.dtype.is_integer() or cells.dtype.is_decimal():
        return null_where(cells, values.is_null())
    # The digits of a long identifier do not all fit in a float.
    if cells.dtype == pl.String and (exact := stripped(cells).cast(pl.Int64, strict=False)).cast(float).equals(values):
        return exact
    return whole_as_integers(narrowed(values, cells))


def _text(cells: pl.Series, table: TableReader) -> pl.Series:
    """Text as written, without its outer spaces. A word such as NA is null only if the user declared it missing."""
    text, declared = stripped(cells), table.options.for_column(cells.name).missing
    undeclared = undeclared_words(cells.name, table.options)
    return null_where(text, is_missing_word(text, replace(table.options, missing=declared, not_missing=undeclared)))
