"""Running an exported file on a user's rows, beside the model."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairbound._base import import_extra
from fairbound._data.frames import as_numbers
from fairbound._estimators import FairClassifier
from fairbound._export.columns import Input
from fairbound._export.graph import BLANKS
from fairbound._export.plan import OUTPUTS, plan_of
from fairbound._export.sql_text import name
from fairbound._files.options import Note, Options
from fairbound._files.scoring import input_columns
from fairbound._files.streaming import stream_features

Engine = Callable[[pl.DataFrame, list[Input]], Sequence[Any]]
"""Gives the predictions and the scores of some rows."""


@dataclass
class Differences:
    """How the file's answers compare with the model's.

    Attributes:
        differing: The rows, counted from 1, whose decisions differ, at the model's cut-off or at a tier's.
        largest: The largest difference in a score.
        respelt: For those rows, a cell of each column that `predict` reads as another spelling.
    """

    n_rows: int = 0
    differing: list[int] = field(default_factory=list)
    largest: float = 0.0
    respelt: dict[str, str] = field(default_factory=dict)


def differences(model: FairClassifier, engine: Engine, data: Path, options: Options, note: Note) -> Differences:
    """If the command line trained the model, the engine is left to read the file's categories and missing codes."""
    plan, source, found = plan_of(model), model.fitted_.source or {}, Differences()
    columns = input_columns(model)
    names = [column.name for column in columns]
    for rows, cells in stream_features(data, columns, source, names if source else (), options, note):
        if not rows.height:
            continue
        rows.columns = names
        raw = rows.with_columns(map(_as_stored, rows, cells, plan.inputs))
        scores = model.fitted_.rule.scores(rows)
        predictions, exported = engine(raw, plan.inputs)
        wrong = np.array(predictions, object) != np.array(plan.labels, object)[(scores > 0) * 1]
        exported = np.array(exported, float)
        for cut in plan.tiers.values():
            wrong |= (exported > cut) != (scores > cut)
        found.differing += (np.flatnonzero(wrong) + found.n_rows + 1).tolist()
        found.largest = float(np.nanmax(np.abs(exported - scores), initial=found.largest))
        found.n_rows += rows.height
        for column in plan.inputs:
            own, read = raw[column.name].filter(wrong), rows[column.name].filter(wrong)
            if column.kind == "category" and len(
                odd := own.filter(own.ne_missing(read) & ~own.is_in(list(column.codes)))
            ):
                found.respelt.setdefault(column.name, odd[0])
    if not found.n_rows:
        raise ValueError("The table has no rows, so nothing was checked. Give --check a table with some.")
    return found


def sqlite_engine(path: Path, table: str, keep: Sequence[str]) -> Engine:
    return partial(_in_sqlite, path.read_bytes().decode(), name(table), keep)


def onnx_engine(path: Path) -> Engine:
    return partial(_in_onnxruntime, onnxruntime().InferenceSession(path, providers=["CPUExecutionProvider"]))


def onnxruntime() -> Any:
    return import_extra("onnxruntime", "onnx", "Checking an ONNX file")


def _as_stored(read: pl.Series, cells: pl.Series, column: Input) -> pl.Series:
    if column.kind == "category":
        return cells.rename(read.name)
    if column.kind == "date":
        return read
    codes = cells.cast(pl.Float64, strict=False)
    return read.fill_null(codes.set(~codes.is_finite().fill_null(False), None))


def _in_sqlite(query: str, table: str, keep: Sequence[str], rows: pl.DataFrame, _: list[Input]) -> list[Any]:
    own = {each.encode().lower() for each in rows.columns}  # SQLite ignores the case of ASCII letters
    others = [each for each in keep if each.encode().lower() not in own]
    given = ", ".join(map(name, rows.columns))
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(f"CREATE TABLE {table} ({', '.join([given, *map(name, others)])})")
            cells = rows.with_columns(pl.selectors.temporal().cast(pl.String)).iter_rows()
            database.executemany(f"INSERT INTO {table} ({given}) VALUES ({', '.join('?' * rows.width)})", cells)
            return list(zip(*database.execute(query), strict=True))[-len(OUTPUTS) :]
        except sqlite3.Error as error:
            raise ValueError(f"The file was written, but SQLite cannot check it: {error}.") from None


def _in_onnxruntime(session: Any, rows: pl.DataFrame, columns: list[Input]) -> list[Any]:
    feed = {}
    for column, given in zip(columns, session.get_inputs(), strict=True):
        cells = rows[column.name]
        blank = next((word for word in BLANKS if column.codes.get(word, column.missing) == column.missing), "")
        values = cells.fill_null(blank).to_numpy() if column.kind == "category" else as_numbers(cells, column.name)
        feed[given.name] = values[:, None]
    return session.run(OUTPUTS, feed)
