"""Audits and monitoring in each engine, against the same rows in memory."""

import hashlib
import json
import shlex
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import main

import fairbound
from fairbound import audit, monitor

ODD = 'the "x"; DROP --'
STORES = ["duckdb", "sqlite", "postgres", "parquet", "delta"]


@pytest.fixture(autouse=True)
def counted_in_the_engine(monkeypatch):
    """Small Parquet files are otherwise read row by row."""
    monkeypatch.setattr("fairbound._files.readers.parquet.MANY_ROWS", 0)


def close(found, expected):
    """Equal JSON, but for rounding and for what says where the rows came from."""
    if isinstance(expected, dict):
        compared = expected.keys() - {"provenance", "data_hash"}
        return found.keys() == expected.keys() and all(close(found[key], expected[key]) for key in compared)
    if isinstance(expected, list):
        if expected and isinstance(expected[0], dict) and "measure" in expected[0]:  # listed as they first appear
            found, expected = (sorted(each, key=lambda own: own["group"]) for each in (found, expected))
        return len(found) == len(expected) and all(map(close, found, expected))
    assert found == (pytest.approx(expected, rel=1e-7, abs=1e-9) if isinstance(expected, float) else expected)
    return True


@pytest.fixture(
    params=[
        "polars",
        "lazy polars",
        "duckdb",
        "dask",
        "sqlite",
        "postgres",
        pytest.param("spark", marks=pytest.mark.slow),
    ]
)
def frame(request, rows, stored):
    kind = request.param
    if kind in ("polars", "lazy polars"):
        return rows.lazy() if "lazy" in kind else rows
    if kind == "duckdb":
        return duckdb.connect(stored(kind), read_only=True).table("copied")
    if kind == "dask":
        return pytest.importorskip("dask.dataframe").from_pandas(rows.to_pandas(), 3)
    if kind == "spark":
        return request.getfixturevalue("spark").read.parquet(stored("parquet"))
    source, ibis = stored(kind), pytest.importorskip("ibis")
    if kind == "sqlite":
        return ibis.sqlite.connect(source).table(ODD)
    return ibis.postgres.from_connection(pytest.importorskip("psycopg").connect(source, autocommit=True)).table(ODD)


AUDITS = [
    ("repaid", "approved", {"sensitive_features": ["sex", ODD], "strata": ["race", "grade"]}, {"max_gap": 0.2}),
    ("repaid", "score", {"sensitive_features": "sex", "sample_weight": "weight"}, {"threshold": 0.5, "min_ratio": 0.9}),
    (None, "approved", {"sensitive_features": "sex", "sample_weight": "weight", "counts": "times"}, {"max_gap": 0.2}),
    ("repaid", "approved", {"sensitive_features": "sex", "person_id": "holder"}, {"constraint": "equalized_odds"}),
    (None, "grade", {"sensitive_features": "race", "person_id": "holder"}, {"task": "multiclass"}),
    (None, "approved", {"group_probabilities": "chance"}, {"max_gap": 0.1, "assume": "regression"}),
    (None, "score", {"sensitive_features": "sex"}, {"task": "regression", "max_gap": 0.2}),
    (None, "approved", {"sensitive_features": "sex", "stages": ["screened"], "by": "grade"}, {"rule": "four-fifths"}),
]


def test_each_engine_audits_as_memory_does(frame, rows):
    for y_true, y_pred, columns, options in AUDITS:
        given = {name: rows[own] for name, own in columns.items()}
        expected = audit(y_true and rows[y_true], rows[y_pred], **given, **options).to_dict()
        assert close(audit(y_true, y_pred, **columns, **options, data=frame).to_dict(), expected)


def test_each_engine_monitors_as_memory_does(frame, rows):
    options = {"every": "month", "max_gap": 0.01, "threshold": 0.5, "favorable_side": "high"}
    columns = {"decisions": "score", "period": "applied", "sensitive_features": "sex", "person_id": "holder"}
    expected = monitor(**{name: rows[own] for name, own in columns.items()}, **options).to_dict()
    assert close(monitor(**columns, **options, data=frame).to_dict(), expected)
    model = fairbound.FairClassifier(max_gap=0.2).fit(
        rows[:900, ["score", "weight"]], rows["repaid"][:900], sensitive_features=rows["race"][:900]
    )
    expected = monitor(
        model, rows[["score", "weight"]], period=rows["grade"], sensitive_features=rows["race"]
    ).to_frame()
    found = monitor(model, period="grade", sensitive_features="race", data=frame).to_frame()
    assert found.set_index("period").gap.to_dict() == expected.set_index("period").gap.to_dict()


@pytest.mark.parametrize("shape", ["uniform", "sorted", "heavy tails", "float32"])
def test_binned_scores_keep_the_verdict_exact_and_say_what_is_not(shape):
    rng, n = np.random.default_rng(0), 250_000
    score = rng.random(n) if shape != "heavy tails" else 1e6 + rng.standard_cauchy(n)
    score = {"sorted": np.sort(score**20), "float32": score.astype("f4").round(5)}.get(shape, score)
    threshold = 0.3 if shape == "float32" else float(np.median(score))
    rows = pl.DataFrame({"s": score, "y": (score > threshold) ^ (rng.random(n) < 0.3), "g": rng.integers(0, 2, n)})
    exact, binned = (
        audit("y", "s", sensitive_features="g", threshold=threshold, max_gap=0.01, data=own).to_dict()
        for own in (rows, rows.lazy())
    )
    assert binned["comparisons"] == exact["comparisons"] and "approximate" in binned["cautions"][0]
    aucs = [[own["auc"] for own in each["performance"][0]["groups"]] for each in (binned, exact)]
    assert aucs[0] == pytest.approx(aucs[1], abs=1e-3)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({"weight": -1.0}, {"sample_weight": "weight"}, "negative"),
        ({"weight": None}, {"sample_weight": "weight"}, "missing"),
        ({"weight": np.nan}, {"sample_weight": "weight"}, "missing"),
        ({"approved": None}, {}, "missing"),
        ({}, {"strata": "regoin"}, "Unknown column"),
        ({}, {"strata": [1, 2]}, "a column's name"),
    ],
)
def test_one_bad_row_is_not_lost_in_the_counts(rows, change, options, words):
    first = pl.int_range(pl.len()) == 7
    spoilt = rows.with_columns(pl.when(first).then(value).otherwise(name).alias(name) for name, value in change.items())
    with pytest.raises(ValueError, match=words):
        audit(None, "approved", sensitive_features="sex", data=spoilt.lazy(), **options)


@pytest.fixture
def run(stored, rows, tmp_path, capsys):
    rows.write_csv(tmp_path / "rows.csv")

    def run(line, engine=None, data=None):
        command, *flags = shlex.split(line)
        table = ["--table", ODD] * (engine in STORES[:3])
        capsys.readouterr()
        code = main([command, data or (stored(engine) if engine else str(tmp_path / "rows.csv")), *table, *flags])
        return code, *capsys.readouterr()

    return run


COMMANDS = [
    f"audit --prediction approved --target repaid --sensitive sex --sensitive {shlex.quote(ODD)} --max-gap 0.3",
    "audit --prediction score --threshold 0.5 --sample-weight weight --sensitive race --missing race=3 --where "
    "'times > 0'",
    "audit --prediction approved --sensitive sex --where "
    + shlex.quote("SCORE / 2 > 0.1 AND grade <> 'a' AND applied >= '2025-02-01'"),
    "audit --prediction approved --sensitive times --cut times=2 --where "
    + shlex.quote('"the ""x""; DROP --" = \'it\'\'s\''),
    "monitor --prediction approved --sensitive sex --period applied --every month --max-gap 0.05 --where 'weight < "
    "1.5'",
    "regress --outcome score --sensitive sex --control grade,weight",
]


@pytest.mark.parametrize("engine", STORES)
def test_the_commands_give_what_they_give_for_a_file(run, engine):
    for line in COMMANDS:
        (code, out, err), (expected_code, expected, _) = (run(f"{line} --json", own) for own in (engine, None))
        assert code == expected_code and out, err
        assert close(json.loads(out), json.loads(expected))


def test_text_that_needs_cleaning_is_cleaned_as_in_a_file(run, rows, tmp_path):
    messy = rows.with_columns(
        sex=pl.when(pl.col("times") == 0).then(pl.col("sex").str.to_lowercase()).otherwise("sex"),
        grade=pl.col("grade") + pl.when(pl.col("times") == 1).then(pl.lit(" ")).otherwise(pl.lit("")),
        holder=pl.col("holder").cast(pl.String),
    )
    messy.write_parquet(tmp_path / "messy.parquet")
    for where in ("grade = 'a' AND score > 0.2", "holder > 9 AND score > 0.2"):
        line = f"audit --prediction approved --sensitive sex --where {shlex.quote(where)} --json"
        found, expected = (json.loads(run(line, data=own)[1]) for own in (str(tmp_path / "messy.parquet"), None))
        assert found["comparisons"] == expected["comparisons"]


@pytest.mark.parametrize("adjacent", [True, False])
def test_repeated_people_are_noticed_wherever_their_rows_are(run, rows, tmp_path, adjacent):
    panel = pl.concat([rows.with_row_index("customer_id")] * 3)
    (panel.sort("customer_id") if adjacent else panel).write_parquet(tmp_path / "panel.parquet")
    code, _, err = run("audit --prediction approved --sensitive sex", data=str(tmp_path / "panel.parquet"))
    assert code == 2 and "customer_id" in err


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_a_database_file_is_only_read(run, stored, engine):
    before = hashlib.sha256(Path(stored(engine)).read_bytes()).digest()
    for where in ("1 = 1); DROP TABLE copied; --", "race IN (SELECT 1)"):
        assert run(f"audit --prediction approved --sensitive sex --where {shlex.quote(where)}", engine)[0] == 2
    assert run("audit --prediction approved --sensitive sex --where 'race > 1'", engine)[0] == 0
    assert hashlib.sha256(Path(stored(engine)).read_bytes()).digest() == before


def test_the_report_records_the_source_and_the_filter_but_no_password(run, stored, tmp_path):
    line = f"audit --prediction approved --sensitive sex --where 'race > 1' --report {tmp_path}/r.html --json"
    _, out, err = run(line, "postgres")
    record = json.loads(out)["provenance"]
    assert record["file"].startswith(stored("postgres").replace("s3cr3t", "***")) and record["where"] == "race > 1"
    failed = [
        run(line + extra, data=stored("postgres").replace("people_", "none_")) for extra in ("", " --no-such-flag")
    ]
    assert [each[0] for each in failed] == [2, 2]
    assert "s3cr3t" not in out + err + (tmp_path / "r.html").read_text("utf-8") + str(failed)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mysql://me:p@ss/w:rd@db/loans", "mysql://me:***@db/loans"),
        (
            "postgresql://db/loans?user=me&password=abc&sslmode=require",
            "postgresql://db/loans?user=me&password=***&sslmode=require",
        ),
        ("postgresql://me@db:5432/loans", "postgresql://me@db:5432/loans"),
    ],
)
def test_a_password_is_hidden_however_it_is_written(url, shown):
    from fairbound._files.addresses import without_secrets

    assert without_secrets(url) == shown


def test_bad_usage_is_named(run, stored, monkeypatch):
    job = "audit --prediction approved --sensitive sex"
    assert "'copied'" in run(job, data=stored("duckdb"))[2]
    assert "Did you mean 'copied'" in run(f"{job} --table copeid", data=stored("duckdb"))[2]
    assert "--table does not apply" in run(f"{job} --table loans")[2]
    source = stored("sqlite")
    monkeypatch.setitem(sys.modules, "ibis", None)
    assert "'databases' extra" in run(job, data=source)[2]
