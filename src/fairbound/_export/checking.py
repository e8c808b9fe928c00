"""Running an exported file on a user's rows, beside the model. The engine gets the file's own cells."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._base import import_extra
from fairbound._data import DAY, Column, Floats, factorize
from fairbound._data.features.cleaning import cleaned
from fairbound._data.features.frames import as_numbers
from fairbound._estimators import FairClassifier
from fairbound._export.plan import OUTPUTS, plan_of
from fairbound._export.sql_text import name
from fairbound._files.loading.model_input import converter_for
from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.readers.opening import open_table

_SAME_AMOUNT = 1e-9  # a relative difference that is only rounding error


class EngineOutput(NamedTuple):
    """An engine's predictions and scores, which are None and NaN where it gives no decision."""

    predictions: NDArray[Any]
    scores: Floats
    converted: Sequence[str] = ()


Engine = Callable[[pl.DataFrame, Sequence[Column]], EngineOutput]


@dataclass
class Differences:
    """How the file's answers compare with the model's.

    Attributes:
        differing: The rows, counted from 1, whose decisions differ, at the model's threshold or at a tier's.
        undecided: How many of those get no decision from the export.
        largest: The largest difference in a score.
        unreadable: A cell of each column that only `predict` can read, such as a number with a currency sign.
        converted: The columns whose text had to be turned into numbers for ONNX, other than plain numerals.
    """

    n_rows: int = 0
    differing: list[int] = field(default_factory=list)
    undecided: int = 0
    largest: float = 0.0
    unreadable: dict[str, str] = field(default_factory=dict)
    converted: dict[str, None] = field(default_factory=dict)


def differences(model: FairClassifier, engine: Engine, data: Path, options: Options, note: Note) -> Differences:
    """Compare the engine's decisions on the raw cells with those of ``fairbound predict``."""
    plan, fitted, found = plan_of(model), model.fitted_, Differences()
    columns = fitted.schema.columns
    with open_table(data, [column.name for column in columns], options, note) as table:
        converter, unique = converter_for(table, columns, fitted.source or {})
        for rows in table.batches(list(converter.columns), unique=unique):
            if not rows.cells.height:
                continue
            raw = pl.DataFrame([rows.cells[own].rename(column.name) for own, column in converter.columns.items()])
            scores, answers = fitted.rule.scores(converter.convert(rows)), engine(raw, columns)
            side, scores = (
                ((scores > 0) * 1, scores) if scores.ndim == 1 else (scores.argmax(axis=1), scores.max(axis=1))
            )
            if plan.labels:
                wrong = answers.predictions != np.array(plan.labels, object)[side]
            else:  # Python rounds an amount to the resolution, and an export does not
                wrong = ~np.isclose(answers.scores, scores, _SAME_AMOUNT, fitted.rule.correction.resolution)  # type: ignore[attr-defined]
            for cut in plan.tiers.values():
                wrong |= (answers.scores > cut) != (scores > cut)
            found.differing += (np.flatnonzero(wrong) + found.n_rows + 1).tolist()
            found.largest = float(np.nanmax(np.abs(answers.scores - scores), initial=found.largest))
            found.n_rows += raw.height
            found.converted |= dict.fromkeys(answers.converted)
            undecided = raw.filter(np.isnan(answers.scores))
            found.undecided += undecided.height
            for column in (each for each in columns if each.kind != "category"):
                cells = undecided[column.name]
                for cell in cells.filter(_as_doubles(cells, column)[1]).head(1):
                    found.unreadable.setdefault(column.name, str(cell))
        converter.report()
    if not found.n_rows:
        raise ValueError("The file has no rows, so nothing was checked. Give --check a file with some.")
    return found


def sqlite_engine(path: Path, table: str, keep: Sequence[str]) -> Engine:
    return partial(_in_sqlite, path.read_bytes().decode(), name(table), keep)


def onnx_engine(path: Path) -> Engine:
    return partial(_in_onnxruntime, onnxruntime().InferenceSession(path, providers=["CPUExecutionProvider"]))


def onnxruntime() -> Any:
    return import_extra("onnxruntime", "onnx", "Checking an ONNX file")


def _storable(cells: pl.Series) -> pl.Series:
    """Cells in a type that SQLite has. Dates become ISO 8601 text, and durations days."""
    if cells.dtype == pl.Duration:
        # polars would multiply by the reciprocal of a single number, which can move a value across a tree's threshold.
        return cells.dt.total_microseconds() / pl.repeat(DAY * 1e6, len(cells), eager=True)
    return cells if cells.dtype.is_integer() or cells.dtype.is_float() else cells.cast(pl.String)


def _in_sqlite(query: str, table: str, keep: Sequence[str], rows: pl.DataFrame, _: Sequence[Column]) -> EngineOutput:
    own = {each.encode().lower() for each in rows.columns}  # SQLite ignores the case of ASCII letters
    others = [each for each in keep if each.encode().lower() not in own]
    given = ", ".join(map(name, rows.columns))
    cells = pl.DataFrame([each.cast(pl.Int8) if each.dtype == pl.Boolean else _storable(each) for each in rows])
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(f"CREATE TABLE {table} ({', '.join([given, *map(name, others)])})")
            database.executemany(f"INSERT INTO {table} ({given}) VALUES ({', '.join('?' * rows.width)})", cells.rows())
            predictions, scores = list(zip(*database.execute(query), strict=True))[-len(OUTPUTS) :]
        except (sqlite3.Error, OverflowError) as error:
            raise ValueError(f"The file was written, but SQLite cannot check it: {error}.") from None
    return EngineOutput(np.array(predictions, object), np.array(scores, float))


def _as_doubles(cells: pl.Series, column: Column) -> tuple[Floats, NDArray[np.bool_]]:
    """A column's cells as the doubles that ONNX takes, and which of them are text that Python's `predict` rejects.

    Numbers that mean a missing value are left for the graph to find.
    """
    if cells.dtype != pl.String:
        doubles = as_numbers(_storable(cells) if cells.dtype == pl.Duration else cells, column.name)
        return doubles, np.zeros(len(cells), bool)
    codes, texts = factorize(cells)
    plain = pl.Series(texts, dtype=pl.String).str.strip_chars().cast(pl.Float64, strict=False)
    doubles, unreadable = np.append(plain.to_numpy(), np.nan), np.zeros(len(texts) + 1, bool)
    column = replace(column, missing_numbers=())
    for at in range(len(texts)) if column.decimal_comma else plain.is_null().arg_true():
        try:
            (doubles[at],) = as_numbers(cleaned(column, np.array([texts[at]], object)), column.name)
        except ValueError:
            doubles[at], unreadable[at] = np.nan, True
    return doubles[codes], unreadable[codes]


def _in_onnxruntime(session: Any, rows: pl.DataFrame, columns: Sequence[Column]) -> EngineOutput:
    feed, converted, unreadable = {}, [], np.zeros(rows.height, bool)
    for column, given in zip(columns, session.get_inputs(), strict=True):
        cells = rows[column.name]
        if column.kind == "category":
            values = _storable(cells).cast(pl.String).fill_null("").to_numpy()
        else:
            values, rejected = _as_doubles(cells, column)
            unreadable |= rejected
            if cells.dtype == pl.String:
                text = cells.filter(~rejected).str.strip_chars()
                converted += [column.name] * text.filter(text != "").cast(pl.Float64, strict=False).has_nulls()
        feed[given.name] = values[:, None]
    predictions, scores = session.run(OUTPUTS, feed)
    predictions, scores = predictions.astype(object), scores.copy()
    predictions[unreadable], scores[unreadable] = None, np.nan
    return EngineOutput(predictions, scores, converted)
