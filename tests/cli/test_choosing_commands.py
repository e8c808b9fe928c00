"""``compare``, ``drivers`` and the frontier's incumbent, from the command line."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import base_data

from fairbound import FairClassifier, compare, save

JOB = "--target approved --sensitive sex"
COLUMNS = "compare t.csv --incumbent risk --challenger new --target y --favorable repaid --selection-rate 0.6"
SIDED = f"{COLUMNS} --favorable-side risk=low"


def answer(outcome):
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


@pytest.fixture
def table(run):
    X, y, group = base_data(1500)
    columns = {"risk": -X[:, 0] - X[:, 1], "new": X[:, 1], "z": X[:, 2], "g": group, "p": 0.1 + 0.8 * (group == "b")}
    frame = pl.DataFrame(columns | {"y": np.where(y, "repaid", "lost")})
    frame.write_csv("t.csv")
    return frame


def test_columns_are_compared_as_in_python_on_the_rows_that_are_kept(run, table):
    table = table.with_columns(new=pl.when(pl.col("z") < 2).then("new"))
    table.write_csv("t.csv")
    line = f"{SIDED} --sensitive g --control-group a --where 'z > -1' --json"
    assert "--drop-missing" in run(line).err
    record, kept = answer(run(f"{line} --drop-missing --report r.xlsx")), table.filter(pl.col("z") > -1).drop_nulls()
    settings = {"sensitive_features": kept["g"], "selection_rate": 0.6, "control_group": "a", "pos_label": "repaid"}
    assert (
        record["models"]
        == compare({"risk": -kept["risk"], "new": kept["new"]}, None, kept["y"], **settings).to_dict()["models"]
    )
    assert sum(each["rows"] for each in record["left_out"]) == len(table) - len(kept)
    assert "rows_left_out" in {each["code"] for each in record["diagnostics"]}


def test_a_model_file_whose_bound_is_on_other_terms_is_named(run, table):
    model = FairClassifier(max_gap=0.1, control_group="a", pos_label="repaid")
    past = table[:1000]
    save(model.fit(past.select("risk", "new"), past["y"], sensitive_features=past["g"]), "m.fairbound")
    line = "compare t.csv --incumbent m.fairbound --challenger new --target y --sensitive g --json"
    assert run(line).diagnostics.keys() > run(f"{line} --control-group a").diagnostics.keys()


def test_estimated_groups_and_standard_input(run, table, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("t.csv").read_bytes())))
    record = answer(run(f"{SIDED.replace('t.csv', '-')} --group-probability p --control-group 'not p' --json"))
    assert record["models"]["risk"]["ratio"] < record["models"]["risk"]["weighted_counts_ratio"]
    assert any("estimated" in each["code"] for each in record["diagnostics"])


def test_a_word_for_missing_cannot_make_a_challenger_fairer(run, table):
    hidden = (pl.col("new") < -1) & (pl.col("risk") < 0)
    table.with_columns(g=pl.when(hidden).then(pl.lit("NA")).otherwise("g")).write_csv("t.csv")
    outcome = run(f"{SIDED} --sensitive g")
    assert outcome.code == 2 and "--not-missing" in outcome.err
    assert answer(run(f"{SIDED} --sensitive g --missing g=NA --json"))["fairer"] == ["new"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{COLUMNS} --sensitive g", "--favorable-side low"),
        (SIDED, "--sensitive"),
        (f"{SIDED} --sensitive g --challenger new", "twice"),
        (f"{SIDED} --sensitive g --challenger newer", "Nor is there a model file"),
        (f"{SIDED} --sensitive g --challenger loans.fairbound", "lacks columns"),
        (f"{SIDED} --sensitive g --favorable-side low", "once"),
        (f"{SIDED} --sensitive g --report t.csv", "overwrite"),
        (f"frontier loans.csv {JOB} --ratios 0.8,2", "--ratios takes"),
    ],
)
def test_bad_input_is_refused(run, table, line, message):
    outcome = run(line)
    assert outcome.code == 2 and message in outcome.err


def test_a_model_file_is_compared_and_taken_apart(run):
    scores = run("predict loans.fairbound loans.csv --keep sex").table
    record = json.loads(run(f"compare loans.csv {JOB} --incumbent loans.fairbound --challenger income --json").out)
    rates = {own["selection_rate"] for own in record["models"].values()}
    assert rates == {(scores["prediction"] == "yes").mean()}
    means = dict(scores.group_by("sex").agg(pl.col("score").mean()).rows())
    record = answer(run("drivers loans.fairbound loans.csv --sensitive sex --control-group MALE --json"))
    (women,) = (each for each in record["groups"] if each["group"] == "female")
    assert sum(each["contribution"] for each in women["features"]) == pytest.approx(means["female"] - means["male"])


def test_the_frontiers_incumbent_follows_its_rows_and_is_no_feature(run, table):
    blanked = pl.when(pl.col("z") > -1).then("g")
    table.with_columns(old=pl.col("y"), g=blanked).drop("p").write_csv("t.csv")
    job = "--target y --favorable repaid --sensitive g --drop-missing --ratios 0.8 --incumbent old --json"
    record = answer(run(f"frontier t.csv {job}"))
    assert record["incumbent"]["held_out_accuracy"] == 1 > record["points"][0]["held_out_accuracy"]
    assert record["points"][1]["ratio"] >= 0.8
    record = answer(run(f"frontier loans.csv {JOB} --gaps 0.1 --incumbent loans.fairbound --json"))
    assert record["incumbent"]["held_out_auc"] > 0.7
