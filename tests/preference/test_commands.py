"""``fit --preference`` and ``predict``."""

import json
import shlex

import numpy as np
import polars as pl
import pytest
from helpers import base_data, main

from fairbound import PreferenceClassifier, save

X, y, group = base_data(600)
AGE = np.random.default_rng(0).integers(18, 70, 600)
FIT = "fit rows.csv --target outcome --favorable approve --sensitive sex --out model.fairbound"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = pl.DataFrame(X, schema=["u", "v", "w"])
    table.with_columns(sex=group, age=AGE, outcome=np.where(y, "approve", "refuse")).write_csv("rows.csv")

    def run(line):
        capsys.readouterr()
        return main(shlex.split(line)), *capsys.readouterr()

    return run


def decisions(run, arguments="rows.csv"):
    code, out, err = run(f"predict model.fairbound {arguments}")
    assert code == 0, err
    return pl.read_csv(out.encode())


def test_predict_gives_the_benefits_that_fit_reported(run):
    code, out, _ = run(f"{FIT} --sensitive AGE --cut Age=40 --preference both --margin --test-size 0 --json")
    found, table = json.loads(out), decisions(run, "rows.csv --keep sex --keep age")
    assert (code, found["margin"], table.columns) == (0, True, ["sex", "age", "prediction", "score"])
    names = np.char.add(group, np.where(AGE < 40, " / under 40", " / 40 and over"))
    accepted = (table["prediction"] == "approve").to_numpy()
    assert [accepted[names == name].mean() for name in found["groups"]] == np.diag(
        found["counted"]["benefits"]
    ).tolist()
    np.testing.assert_array_equal(table["score"] > 0, accepted)


def test_supplied_benefits_and_the_page(run, tmp_path):
    benefits = "--baseline-benefits a=0.1 --baseline-benefits b=0.6"
    code, out, _ = run(f"{FIT} --preference impact {benefits} --report page.html --json")
    found = json.loads(out)
    assert code == 0
    assert found["counted"]["benefits"][found["groups"].index("b")][found["groups"].index("b")] >= 0.6
    assert found["held_out"]["n_rows"] == 120
    assert "hiring and lending" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("u,v,w,age,sex\n0,0,0,30,a\n0,0,0,30,martian\n", "'martian'"),
        ("u,v,w,age,sex\n0,0,0,30,a\n0,0,0,30,NA\n", "'sex' is missing"),
        ("u,v,w,age\n0,0,0,30\n", "lacks columns that the model needs: 'sex'"),
    ],
)
def test_predict_names_a_missing_or_unseen_group(run, tmp_path, rows, message):
    run(f"{FIT} --preference impact")
    (tmp_path / "new.csv").write_text(rows)
    code, _, err = run("predict model.fairbound new.csv --out decisions.csv")
    assert (code, (tmp_path / "decisions.csv").exists()) == (2, False)
    assert message in " ".join(err.split())


@pytest.mark.parametrize("in_frame", [True, False])
def test_a_model_from_python_with_groups_spelt_otherwise(run, in_frame):
    frame = pl.read_csv("rows.csv").select("u", "v", "w", sex=pl.col("sex") == "a")
    model = PreferenceClassifier(sensitive_columns="sex" if in_frame else None)
    features, arguments = (frame, {}) if in_frame else (frame.drop("sex"), {"sensitive_features": frame["sex"]})
    save(model.fit(features, y, **arguments), "model.fairbound")
    frame.select(reversed(frame.columns)).write_csv("new.csv")
    np.testing.assert_array_equal(decisions(run, "new.csv")["prediction"], model.predict(features, **arguments))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--baseline-benefits 0.5", "needs --preference"),
        ("--preference both --max-gap 0", "--max-gap"),
        ("--preference both --model boosted", "--model boosted"),
        ("--preference both --objective balanced_accuracy", "--objective"),
        ("--preference impact --baseline-benefits lots", "one share"),
        ("--preference impact --baseline-benefits a=0.5", "lacks 'b'"),
    ],
)
def test_flags_that_do_not_fit_are_refused(run, flags, message):
    code, _, err = run(f"{FIT} {flags}")
    assert code == 2
    assert message in " ".join(err.split())


def test_the_help_states_the_use_of_the_attribute(run):
    assert "in each decision" in " ".join(run("fit --help")[1].replace("│", " ").split())
