"""``fit``, ``predict``, ``frontier`` and ``demo``, checked by recounting what they write."""

import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import CONDITIONS, base_data, data_folder, drawn_first, main, recount
from messy import FORMS, HEADER, as_text, loans, typed

from fairbound import FairClassifier, SearchFair, load, save

ROWS = loans()
JOB = "--target approved --sensitive sex --test-size 0 --no-margin --out m"
FIT = f"fit loans.csv {JOB}"
TRUTH = typed(ROWS)


def selected(run, model="m", data="loans.csv"):
    return (run(f"predict {model} {data}").table["prediction"] == "yes").to_numpy()


def gap_and_ratio(decisions, group=TRUTH["sex"], **settings):
    return recount((TRUTH["approved"] == "yes").cast(int), decisions, group, **settings)


def base_table(n, seed=0):
    X, y, group = base_data(n, seed)
    return pl.DataFrame(X, schema=["x0", "x1", "x2"]).with_columns(y=y, g=group)


@pytest.fixture(scope="module")
def clean(prepared, tmp_path_factory):
    out = tmp_path_factory.mktemp("clean") / "decisions.csv"
    assert main(["predict", str(prepared / "loans.fairbound"), str(prepared / "loans.csv"), "--out", str(out)]) == 0
    return pl.read_csv(out)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_decisions(run, clean, form):
    messy = run("predict loans.fairbound messy", messy=FORMS[form](ROWS)).table
    assert messy["prediction"].equals(clean["prediction"])
    np.testing.assert_allclose(messy["score"], clean["score"], atol=1e-9)


@pytest.mark.parametrize("form", ["thousands points", "percent", "letter case", "header spelling", "xlsx"])
def test_training_on_another_form_gives_the_same_decisions(run, clean, form):
    assert run(f"fit messy {JOB} --max-gap 0.05", messy=FORMS[form](ROWS)).code == 0
    assert (selected(run) == (clean["prediction"] == "yes").to_numpy()).all()


@pytest.mark.parametrize("constraint", CONDITIONS)
def test_the_typed_bound_holds(run, constraint):
    assert run(f"{FIT} --constraint {constraint} --max-gap 0.04").code == 0
    assert gap_and_ratio(selected(run), constraint=constraint)[0] <= 0.04


@pytest.mark.parametrize("model", ["kernel", "boosted", "boosted --strategy refit"])
def test_other_learners(run, model):
    if "boosted" in model:
        pytest.importorskip("lightgbm")
    assert run(f"{FIT} --model {model} --max-gap 0.1").code == 0
    rows = load("m").guarantee_.rows
    rows = np.arange(len(ROWS)) if rows is None else rows
    assert recount(np.zeros(len(rows)), selected(run)[rows], TRUTH["sex"][rows])[0] <= 0.1
    reasons = run("predict m loans.csv --reasons 2")
    if model == "kernel":
        assert (reasons.code, reasons.out) == (2, "") and "linear" in reasons.err
    else:
        assert set(reasons.table["reason_1"].drop_nulls()) <= set(load("m").feature_names_in_)


def test_ratio_cap_and_weights(run):
    weight = np.arange(len(ROWS)) % 3 + 1
    text = as_text([[*row, w] for row, w in zip(ROWS, weight, strict=True)], header=[*HEADER, "w"])
    assert (
        run(f"fit weighted {JOB} --sample-weight w --min-ratio 0.9 --max-selection-rate 0.2", weighted=text).code == 0
    )
    decisions = selected(run)
    assert gap_and_ratio(decisions, weight=weight)[1] >= 0.9
    assert 0 < np.average(decisions, weights=weight) <= 0.2


def test_costs_move_the_decisions(run):
    shares = []
    for flag in ("--false-positive-cost 5", "--objective balanced_accuracy", "--false-negative-cost 5"):
        assert run(f"{FIT} {flag}").code == 0
        shares.append(selected(run).mean())
    assert shares[0] < shares[1] < shares[2]


def test_cut_column_bounded_on_its_own(run):
    assert run(f"{FIT} --sensitive income --cut income=30000 --no-crossed --max-gap 0.1").code == 0
    assert "income" not in load("m").feature_names_in_ and not load("m").guarantee_.crossed
    for group in (TRUTH["sex"], TRUTH["income"] >= 30000):
        assert gap_and_ratio(selected(run), group)[0] <= 0.1


def test_score_is_higher_for_the_favourable_label(run):
    assert run(f"{FIT} --favorable NO").code == 0
    table = run("predict m loans.csv").table
    assert ((table["score"] > 0) == (table["prediction"] == "no")).all()


def test_held_out_rows_report_and_json(run):
    line = "fit loans.csv --target approved --sensitive sex --no-margin --out m --json"
    done = run(f"{line} --report page.html")
    assert done.code == 0 and load("m").guarantee_.n_rows == 192
    assert json.loads(done.out)["frontier"] and "<svg" in Path("page.html").read_text(encoding="utf-8")
    assert "id" not in load("m").feature_names_in_ and "'id'" in done.err
    assert done.record["held_out"] == run(line).record["held_out"] != run(f"{line} --seed 1").record["held_out"]


def test_certification_file(run):
    line = "fit first --target y --sensitive g --max-gap 0.15 --confidence 0.9 --out m --certification"
    files = {"first": base_table(1000).write_csv(), "second": base_table(3000, 1).write_csv(separator=";")}
    assert run(f"{line} second", **files).code == 0
    assert load("m").guarantee_.certificate.n_rows == 3000
    assert run(f"{line} first").code == 2


def test_unmet_bound_exits_with_1_and_writes_nothing(run):
    done = run(f"{FIT} --max-gap 0.01 --min-ratio 0.99 --confidence 0.99")
    assert (done.code, done.out) == (1, "") and not Path("m").exists()


def test_degenerate_model_is_saved_and_exits_with_1(run):
    done = run(f"{FIT} --false-negative-cost 1000000")
    assert done.code == 1 and "Warning: " in done.err and load("m").guarantee_.degenerate
    assert selected(run).mean() > 0.97


def test_kept_columns_reasons_and_parquet(run):
    text = as_text([[*row, "=A1"] for row in ROWS], header=[*HEADER, "score"])
    line = "predict loans.fairbound new --keep id --keep score --reasons 2"
    table = run(line, new=text).table
    assert table.columns[:6] == ["id", "input_score", "prediction", "score", "reason_1", "reason_2"]
    assert table["id"].equals(TRUTH["id"]) and set(table["input_score"]) == {"'=A1"}
    assert {"income", "debt ratio"} <= set(table["reason_1"]) <= set(HEADER)
    assert run(f"{line} --out out.parquet").out == ""
    assert pl.read_parquet("out.parquet").equals(run(f"{line} --verbatim").table)


def test_no_rows_give_only_a_header(run):
    assert run("predict loans.fairbound new", new=as_text([])).out == "prediction,score\n"


@pytest.mark.parametrize("kind", ["frame", "array", "searchfair"])
def test_models_saved_from_python(run, kind):
    table = base_table(200).with_columns(c=pl.Series(["NA", "a", "A", None] * 50))
    X = table.drop("y", "g") if kind == "frame" else table[:, :3].to_numpy()
    model = SearchFair(stop_criterion=0.1) if kind == "searchfair" else FairClassifier()
    save(model.fit(X, table["y"].to_numpy(), sensitive_features=table["g"]), "m", allow_training_rows=True)
    written = run("predict m new", new=table[:, ::-1].write_csv()).table
    assert written["prediction"].to_list() == model.predict(X).tolist()
    np.testing.assert_allclose(written["score"], model.decision_function(X))


def test_frontier(run):
    line = "frontier loans.csv --target approved --sensitive sex --gaps 0.1,0.03 --json"
    points = json.loads(run(f"{line} --plot plot.svg --report page.html").out)["points"]
    assert [point["max_gap"] for point in points] == [None, 0.1, 0.03]
    assert all(point["gap"] <= point["max_gap"] for point in points[1:])
    assert all("<svg" in Path(name).read_text(encoding="utf-8") for name in ("plot.svg", "page.html"))


@pytest.mark.slow
def test_demo(run):
    done = run("demo --out=-shown")
    assert done.code == 0 and "CC BY 4.0" in done.err and len(done.out.splitlines()) < 90
    assert all(
        words in done.out
        for words in ("SUPPORTED", "BOUND MET", "PASS", "NO ALARM", "FAIL", "fairer", "reason_2", " 0 of ", "BREACH")
    )
    names = {file.name for file in Path("-shown").iterdir()}
    assert names >= {"adult.csv", "adult.fairbound", "report.html", "decisions.csv"}
    assert names >= {"audit.html", "compare.html", "adult.sql", "monitoring.html"}
    table = pl.read_csv("-shown/decisions.csv")
    assert table.columns[:6] == ["sex", "income", "prediction", "score", "reason_1", "reason_2"]
    assert table.height == 48_842 and (table["prediction"] == table["income"]).mean() > 0.82
    assert recount(np.zeros(table.height), table["prediction"] == ">50K", table["sex"])[0] < 0.03


@pytest.mark.parametrize("name", ["adult.csv", "months.csv"])
def test_demo_spares_a_table_of_the_same_name(run, name):
    assert run("demo --out .", **{name: "mine"}).code == 2
    assert Path(name).read_text() == "mine" and not Path("past.csv").exists()


def test_demo_stops_at_a_step_that_fails_and_says_why(run):
    Path("shown/first.fairbound").mkdir(parents=True)
    done = run("demo --out shown")
    assert done.code == 2 and "'first.fairbound' is not a file" in done.err and "predict" not in done.out
    assert Path("shown").is_dir()


@pytest.mark.slow
def test_raw_compas_trains(run):
    path = data_folder() / "compas-scores-two-years.csv.gz"
    done = run(f"fit {path} --target two_year_recid --favorable 0 --sensitive sex --test-size 0 --no-margin --out m")
    assert done.code == 0 and "--drop 'is_recid'" in done.err
    table = run(f"predict m {path} --keep sex").table
    assert recount(np.zeros(table.height), table["prediction"], table["sex"])[0] <= 0.02


def test_german_credit_trains_given_names(run):
    path = data_folder() / "german.data"
    names = "--names " + ",".join(f"c{number}" for number in range(1, 22))
    job = "--target c21 --favorable 1 --sensitive c13 --cut c13=25 --test-size 0 --out m"
    assert run(f"fit {path} {names} {job}").code == 3  # a thousand rows are too few for the bound
    table = run(f"predict m {path} {names} --keep c13").table
    assert recount(np.zeros(1000), table["prediction"] == 1, table["c13"] >= 25)[0] <= 0.02


def test_adult_files_given_names(run):
    train, test = (data_folder() / f"adult.{part}.gz" for part in ("data", "test"))
    names = "--names " + ",".join(f"c{number}" for number in range(1, 16))
    assert run(f"fit {test} {names} --target c15 --favorable '>50K' --sensitive c10 --out m").code == 0
    table = run(f"predict m new {names} --keep c15", new=gzip.decompress(train.read_bytes())).table
    assert (table["prediction"] == table["c15"] + ".").mean() > 0.82


def test_nothing_about_the_columns_is_learned_from_rows_kept_apart(run):
    X, y, group = base_data(3000)
    apart = drawn_first(3000, 600 + 840)
    clean = pl.DataFrame(
        {"row": range(3000), "u": X[:, 0], "v": X[:, 1], "code": np.arange(3000) % 7, "y": y, "g": group}
    )
    clean = clean.with_columns(pl.col("code").cast(pl.String), late=0)
    odd = clean.with_columns(code=("0" + clean["code"]).zip_with(pl.Series(apart), clean["code"]), late=apart * y)
    line = "fit t --target y --sensitive g --max-gap 0.15 --confidence 0.9 --out"
    for name, rows in (("clean", clean), ("odd", odd)):
        assert run(f"{line} {name}", t=rows.write_csv()).code == 0
    first, second = load("clean"), load("odd")
    assert list(first.feature_names_in_) == list(second.feature_names_in_) == ["u", "v", "code"]
    np.testing.assert_array_equal(first.decision_function(clean), second.decision_function(clean))
    assert first.guarantee_.certificate.n_rows == 840
