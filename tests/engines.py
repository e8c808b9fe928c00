"""Running an exported model on a polars frame, as a user of each engine would. Each gives the result's columns."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from fairbound import export

_TYPES = {
    pl.String: "TEXT",
    pl.Int64: "BIGINT",
    pl.Float64: "DOUBLE PRECISION",
    pl.Float32: "REAL",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMP",
    pl.Duration: "INTERVAL",
}


def spoilt(rows, unseen=0.05):
    """A twentieth of each column missing, and a share of each text column unseen."""
    rng = np.random.default_rng(0)

    def some(share):
        return pl.Series(rng.random(len(rows)) < share)

    rows = rows.with_columns(column.set(some(unseen), "new") for column in rows if column.dtype == pl.String)
    return rows.with_columns(column.set(some(0.05), None) for column in rows)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def created(rows, table):
    types = (_TYPES[kind.base_type()] + "TZ" * bool(getattr(kind, "time_zone", None)) for kind in rows.dtypes)
    columns = (f"{quoted(name)} {kind}" for name, kind in zip(rows.columns, types, strict=True))
    return f"CREATE TEMPORARY TABLE {quoted(table)} ({', '.join(columns)})"


def in_days(rows):
    return rows.with_columns(pl.selectors.duration().dt.total_microseconds() / pl.Series([86_400e6] * len(rows)))


def answer(cursor):
    return dict(
        zip((each[0] for each in cursor.description), map(list, zip(*cursor.fetchall(), strict=True)), strict=True)
    )


def in_sqlite(path, rows, table):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(created(rows, table))
        cells = in_days(rows).with_columns(pl.selectors.temporal().cast(pl.String)).rows()
        database.executemany(f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * rows.width)})", cells)
        return answer(database.execute(path.read_bytes().decode()))


def in_duckdb(path, rows, table):
    in_days(rows).write_parquet(file := path.with_suffix(".parquet"))
    settings = {"autoinstall_known_extensions": False}
    with pytest.importorskip("duckdb").connect(config=settings) as database:
        database.execute(f"CREATE TABLE {quoted(table)} AS FROM read_parquet(?)", [str(file)])
        return answer(database.execute(path.read_bytes().decode()))


def postgresql():
    if not (address := os.environ.get("FAIRBOUND_POSTGRES")):
        pytest.skip("needs a PostgreSQL server, which `make test-postgres` starts")
    import psycopg

    return psycopg.connect(address)


def in_postgresql(path, rows, table):
    with postgresql() as database:
        database.execute("SET TIME ZONE 'America/St_Johns'")
        database.execute("SET jit = off")
        database.execute(created(rows, table))
        with database.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
            for row in rows.iter_rows():
                copy.write_row(row)
        return answer(database.execute(path.read_bytes().decode()))


def in_onnxruntime(path, rows, _):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    onnx.checker.check_model(path, full_check=True)
    session, feed = runtime.InferenceSession(path, providers=["CPUExecutionProvider"]), {}
    for given in session.get_inputs():
        column = in_days(rows)[given.name if given.name in rows else given.name.removeprefix("input_")]
        if given.type == "tensor(string)":
            values = column.cast(pl.String).fill_null("").to_numpy()
        elif column.dtype.is_temporal():
            values = column.dt.epoch("us").to_numpy() / 86_400e6
        else:
            values = column.cast(pl.Float64).to_numpy()
        feed[given.name] = values[:, None]
    return {
        each.name: found.tolist() for each, found in zip(session.get_outputs(), session.run(None, feed), strict=True)
    }


DATABASES = {"sqlite": in_sqlite, "duckdb": in_duckdb, "postgresql": in_postgresql}
ENGINES = DATABASES | {"onnxruntime": in_onnxruntime}


def exported(engine, model, rows, folder, **settings):
    if engine not in DATABASES:
        pytest.importorskip("onnx")
    export(model, path := folder / ("model.sql" if engine in DATABASES else "model.onnx"), **settings)
    return ENGINES[engine](path, rows, settings.get("table", "applicants"))
