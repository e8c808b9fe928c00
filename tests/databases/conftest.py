"""The same people in every engine."""

import os
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import duckdb
import numpy as np
import polars as pl
import pytest
from engines import created, quoted

ODD = 'the "x"; DROP --'  # a name that must stay text in every query


def people(n=3000):
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M", None], n, p=[0.45, 0.5, 0.05])
    score = rng.random(n) ** np.where(sex == "F", 1.3, 1)
    screened = rng.random(n) < 0.8
    return pl.DataFrame(
        {
            "sex": sex.tolist(),
            ODD: rng.choice(["it's", "b; --", "c"], n),
            "race": rng.choice([1, 2, 3], n),
            "repaid": 1 * (rng.random(n) < score),
            "score": score,
            "screened": screened,
            "approved": 1 * ((score > 0.5) & screened),
            "grade": rng.choice(list("abc"), n),
            "weight": rng.uniform(0.5, 2, n),
            "times": rng.integers(0, 4, n),
            "chance": rng.choice([0.05, 0.3, 0.9], n),
            "holder": rng.integers(0, 1000, n) % 150,
            "applied": np.datetime64("2025-01-01T00:00", "us") + rng.integers(0, 120 * 24, n).astype("m8[h]"),
        }
    )


@pytest.fixture(scope="session")
def rows():
    return people()


def load(cursor, rows, table, mark="?"):
    cursor.execute(created(rows, table).replace("TEMPORARY ", ""))
    cells = rows.with_columns(pl.selectors.temporal().cast(pl.String)).rows()
    cursor.executemany(f"INSERT INTO {quoted(table)} VALUES ({', '.join([mark] * rows.width)})", cells)


@pytest.fixture(scope="session")
def stored(rows, tmp_path_factory):
    """A function that stores the rows in an engine, as a table of an odd name, and returns the command's DATA."""
    folder, made = tmp_path_factory.mktemp("databases"), {}

    def store(engine):
        path = str(folder / engine)
        if engine == "duckdb":
            with duckdb.connect(path) as database:
                database.from_arrow(rows.__arrow_c_stream__()).create("copied")
                database.sql(f"CREATE TABLE {quoted(ODD)} AS FROM copied")
        elif engine == "sqlite":
            pytest.importorskip("ibis")
            with closing(sqlite3.connect(path)) as database, database:
                load(database, rows, ODD)
        elif engine == "postgres":
            psycopg, _ = map(pytest.importorskip, ("psycopg", "ibis"))
            if not (server := os.environ.get("FAIRBOUND_POSTGRES")):
                pytest.skip("FAIRBOUND_POSTGRES names no server")
            name = f"people_{os.getpid()}"
            with psycopg.connect(server, autocommit=True) as database:
                database.execute(f"CREATE DATABASE {name}")
            with psycopg.connect(server, dbname=name) as database:
                load(database.cursor(), rows, ODD, "%s")
            options = psycopg.conninfo.conninfo_to_dict(server)
            return f"postgresql://{options['user']}:s3cr3t@/{name}?{urlencode({'host': options['host']})}"
        elif engine == "delta":
            pytest.importorskip("deltalake")
            rows[:10].write_delta(path)
            rows.write_delta(path, mode="overwrite", delta_write_options={"schema_mode": "overwrite"})
        else:
            rows.write_parquet(path, partition_by="grade")
        return path

    return lambda engine: made.get(engine) or made.setdefault(engine, store(engine))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
    }
    session = sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()
