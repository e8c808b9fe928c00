"""What a validator asks of the model report, against scikit-learn and by doing what the report says."""

import hashlib
import json
import shlex
import zipfile
from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from diagnostics import codes, diagnostic
from helpers import base_data, main
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from fairbound import FairClassifier, Linear, load, report

X, Y, GROUP = base_data(600)
NEW_X, NEW_Y, NEW_GROUP = base_data(1500, seed=1)


@cache
def fitted(favourable):
    return FairClassifier(max_gap=0.1, pos_label=favourable).fit(X, Y * 1, sensitive_features=GROUP)


@pytest.mark.parametrize("weight", [None, np.random.default_rng(0).random(1500)])
@pytest.mark.parametrize("favourable", [0, 1])
def test_auc_and_calibration_match_a_recount(weight, favourable):
    model = fitted(favourable)
    found = report(model, NEW_X, NEW_Y * 1, sensitive_features=NEW_GROUP, sample_weight=weight).to_dict()["ranking"]
    score, risk, bad = model.decision_function(NEW_X), model.predict_risk(NEW_X), favourable != NEW_Y
    weights = np.ones(1500) if weight is None else weight
    for own, rows in zip(found["groups"], [NEW_GROUP != "", NEW_GROUP == "a", NEW_GROUP == "b"], strict=True):
        aucs = [roc_auc_score(y[rows], s[rows], sample_weight=weights[rows]) for y, s in ((NEW_Y, score), (bad, risk))]
        means = [np.average(each[rows], weights=weights[rows]) for each in (risk, bad)]
        assert [own[key] for key in ("auc", "risk_auc", "mean_risk", "observed")] == pytest.approx(aucs + means)
        assert (own["auc_interval"] is None) == (weight is not None)
    band = np.searchsorted([each["up_to"] for each in found["calibration"]], risk)
    rates = np.bincount(band, weights * bad) / np.bincount(band, weights)
    assert [each["rate"] for each in found["calibration"]] == pytest.approx(rates)
    assert len(rates) == 10


def test_a_model_without_a_risk_still_has_its_auc():
    model = copy(fitted(1))
    model.fitted_ = replace(model.fitted_, risk=None)
    result = report(model, NEW_X, NEW_Y, sensitive_features=NEW_GROUP)
    ranking = result.to_dict()["ranking"]
    assert ranking["groups"][0]["auc"] == pytest.approx(roc_auc_score(NEW_Y, model.decision_function(NEW_X)))
    assert (ranking["groups"][0]["risk_auc"], ranking["calibration"]) == (None, [])


@pytest.mark.parametrize(
    ("settings", "data"),
    [
        ({"estimator": Linear(loss="hinge"), "min_ratio": 0.9, "objective": "balanced_accuracy"}, {}),
        ({"estimator": LogisticRegression(C=0.1), "random_state": None}, {"sample_weight": 1 + X[:, 0] ** 2}),
        ({"max_gap": 0.45, "confidence": 0.9}, {}),
        ({"max_gap": 0.45, "confidence": 0.9}, {"certification": (NEW_X, NEW_Y, NEW_GROUP)}),
    ],
)
def test_the_call_repeats_the_fit(settings, data):
    model = FairClassifier(**settings).fit(X, Y, sensitive_features=GROUP, **data)
    call = report(model.set_params(max_gap=0.5)).to_dict()["call"]
    names = {each.__name__: each for each in (FairClassifier, Linear, LogisticRegression)}
    again = eval(call, names | {"X": X, "y": Y, "sensitive_features": GROUP} | data)
    assert np.array_equal(again.decision_function(NEW_X), model.decision_function(NEW_X))


def test_equal_weights_count_as_rows():
    model = FairClassifier(LogisticRegression()).fit(X, Y, sensitive_features=GROUP, sample_weight=np.full(600, 0.3))
    assert [(own["rows"], own["base_rate"]) for own in report(model).to_dict()["data"]["groups"]] == [
        (np.sum(name == GROUP), pytest.approx(Y[name == GROUP].mean())) for name in "ab"
    ]


def table(X, y, group):
    noise = np.random.default_rng(0).random(len(y))
    return pd.DataFrame({"income": X[:, 0], "title": np.char.add("Mx ", group), "paid": y * 5 + noise, "luck": noise})


def test_leaks_are_found_on_held_out_rows_and_named_beside_the_verdict():
    model = FairClassifier(max_gap=0.9).fit(table(X, Y, GROUP), Y, sensitive_features={"sex": GROUP})
    record = report(model, table(NEW_X, NEW_Y, NEW_GROUP), NEW_Y, sensitive_features={"sex": NEW_GROUP}).to_dict()
    leaks = [{"feature": "title", "sensitive": "sex"}, {"feature": "paid", "sensitive": None}]
    assert (record["features"]["leaks"], record["features"]["screened_on"]) == (leaks, "held_out")
    assert [each["values"] for each in record["diagnostics"] if each["code"] == "feature_leak"] == leaks
    assert report(model).to_dict()["features"]["screened_on"] is None


@pytest.mark.parametrize(
    ("learner", "form"),
    [
        (None, sparse.csr_array),
        (make_pipeline(CountVectorizer(), LogisticRegression()), lambda X: [f"w{x:.0f}x" for x in 3 * X[:, 0] + 20]),
    ],
)
def test_what_cannot_be_screened_is_not_called_clean(learner, form):
    model = FairClassifier(learner, max_gap=0.2, margin=False).fit(form(X), Y, sensitive_features=GROUP)
    result = report(model, form(NEW_X), NEW_Y, sensitive_features=NEW_GROUP)
    assert result.to_dict()["features"]["screened_on"] is None
    assert result.to_dict()["ranking"]["groups"][0]["auc"] > 0.6


def test_the_command_line_records_its_file_and_exclusions_and_no_row(tmp_path, capsys):
    rows = table(X, Y, GROUP).drop(columns="paid").assign(y=Y * 1, sex=GROUP, name=[f"Person{n}" for n in range(600)])
    rows.loc[:6, "sex"] = None
    rows.to_csv(path := tmp_path / "the loans.csv", index=False)
    model, book = tmp_path / "m.fairbound", tmp_path / "r.xlsx"
    typed = ["fit", path, "--target", "y", "--sensitive", "sex", "--drop", "luck", "--drop-missing", "--max-gap", "0.2"]
    assert main([*map(str, typed), "--out", str(model), "--report", str(book), "--no-frontier", "--json"]) == 0
    record = json.loads(printed := capsys.readouterr().out)
    assert record["data"]["files"] == [{"file": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}]
    assert record["data"]["rows"] + record["held_out"]["n_rows"] == 593
    assert [each["column"] for each in record["features"]["left_out"]] == ["luck", "name"]
    assert record["features"]["leaks"] == [{"feature": "title", "sensitive": "sex"}]
    assert sum("Left out 7 rows" in each for each in record["cautions"]) == 1
    later = report(load(model)).to_dict()
    assert all(later[key] == record[key] for key in ("data", "features", "command", "cautions", "diagnostics"))

    cells = zipfile.ZipFile(book).read("xl/sharedStrings.xml").decode()
    assert all(part in cells for part in ("Left out 7 rows", "AUC of the score", "Learner and settings", "--max-gap"))
    for text in (printed, cells):
        assert "Person" not in text
        assert not any(f"{value:.9f}"[:-1] in text for value in rows["income"])

    first = model.read_bytes()
    assert main(shlex.split(record["command"])[1:]) == 0
    assert model.read_bytes() == first


def test_rejections_of_people_with_a_low_risk_are_named():
    """Half of the risk's cause also gives the group away, so a tight bound must refuse safe rows."""
    rng = np.random.default_rng(0)
    group = rng.random(3000) < 0.5
    X = rng.normal(size=(3000, 2)) * [1, 0.3] + np.outer(group, [2, 1])
    y = X[:, 0] + rng.normal(size=3000) > 0.5
    for gap, named in ((1, False), (0.02, True)):
        model = FairClassifier(max_gap=gap).fit(X[:1500], y[:1500], sensitive_features=group[:1500])
        risk, selected = model.predict_risk(X[1500:]), model.predict(X[1500:])
        share = np.mean(risk[~selected] < np.median(risk[selected]))
        result = report(model, X[1500:], y[1500:], sensitive_features=group[1500:])
        assert ("low_risk_rejections" in codes(result)) == named
    assert diagnostic(result, "low_risk_rejections")["share"] == pytest.approx(share, abs=0.005)
