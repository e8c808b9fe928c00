"""Columns whose type in the file differs from their type in training, or from the type that they look like."""

import json
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import base_data

from fairbound import FairClassifier, export, save

X, Y, GROUP = base_data(600)
AT = np.arange(600)


def test_numbers_text_and_dates_train_in_any_order():
    rows = pl.DataFrame({"x": X[:, 0], "c": np.where(AT % 3, "a", "b"), "d": pl.Series(AT % 50).cast(pl.Date)})
    assert FairClassifier(max_gap=0.3).fit(rows, Y, sensitive_features=GROUP).guarantee_.gap <= 0.3


@pytest.mark.parametrize(
    ("file", "condition", "kept"),
    [
        ("t.parquet", "version = '1.10'", 300),
        ("t.parquet", "waited > INTERVAL 1 DAY", 300),
        ("t.csv", "waited > INTERVAL 1 DAY", 300),
        ("t.csv", "waited >= '02 days'", 300),
    ],
)
def test_where_compares_versions_as_text_and_durations_as_intervals(run, file, condition, kept):
    rows = pl.DataFrame({"y": Y, "g": GROUP, "version": np.where(AT % 2, "1.10", "1.1")})
    rows.with_columns(waited=pl.Series([timedelta(at % 4) for at in range(600)])).write_parquet("t.parquet")
    rows.with_columns(waited=pl.Series([f"{at % 4} days" for at in AT])).write_csv("t.csv")
    outcome = run(f'audit {file} --prediction y --sensitive g --json --where "{condition}"')
    assert json.loads(outcome.out)["n_rows"] == kept


def test_times_of_day_decide_alike_when_the_database_reads_them_as_times(run):
    rows = pl.DataFrame({"x": X[:, 0], "shift": np.array(["09:00", "10:30", "18:15"])[np.digitize(X[:, 1], [-1, 0.5])]})
    model = FairClassifier(max_gap=0.3).fit(rows, Y, sensitive_features=GROUP)
    export(model, "model.sql", table="applicants")
    rows.write_csv("t.csv")
    with duckdb.connect() as database:
        database.sql("CREATE VIEW applicants AS FROM 't.csv'")
        assert [row[0] for row in database.sql(Path("model.sql").read_text("utf-8")).fetchall()] == model.predict(
            rows
        ).tolist()


def test_lightgbm_reads_postgresqls_booleans_and_ignores_a_column_of_rare_values(run):
    trees = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1)
    days = [str(date(2020, 1, 1) + timedelta(at)) for at in range(600)]
    rows = pl.DataFrame({"x": X[:, 0], "owns": X[:, 1] > 0, "day": days}).to_pandas().astype({"day": "category"})
    model = FairClassifier(trees, max_gap=0.3).fit(rows, Y, sensitive_features=GROUP)
    save(model, "trees.fairbound")
    rows.assign(owns=np.where(rows["owns"], "t", "f")).to_csv("t.csv", index=False)
    assert run("predict trees.fairbound t.csv").table["prediction"].to_list() == model.predict(rows).tolist()
