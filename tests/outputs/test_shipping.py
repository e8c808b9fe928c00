"""Reports, model files, exports, reasons and the command line, for several classes and for amounts."""

import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from several_outputs import class_gap, class_rates, mean_gap, people, raw, threshold_gap
from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import fairbound
from fairbound import Boosted, FairClassifier, FairRegressor, Kernel, Linear, load, report, save
from fairbound._cli import main

(X, LABEL, AMOUNT, GROUP), NEW = people(3300), people(3000, seed=1)
FRAME = raw(X)
TREES = {"n_estimators": 10, "num_leaves": 5, "learning_rate": 0.3}
FIXTURES = Path(__file__).with_name("fixtures")
TASKS = "parity", "opportunity", "amount"


@cache
def trained(task, learner):
    estimator = {"linear": Linear(), "kernel": Kernel(landmarks=15), "boosted": Boosted(**TREES)}[learner]
    if task == "amount":
        return FairRegressor(estimator, max_gap=0.1, max_mean_gap=12).fit(FRAME, AMOUNT, sensitive_features=GROUP)
    constraint = "demographic_parity" if task == "parity" else "equal_opportunity"
    return FairClassifier(estimator, constraint=constraint, max_gap=0.1).fit(FRAME, LABEL, sensitive_features=GROUP)


def run(*words):
    return main(list(map(str, words)))


def assert_saves(model, rows, path):
    save(model, path / "model.fairbound")
    for copy in load(path / "model.fairbound"), pickle.loads(pickle.dumps(model)):
        assert type(copy) is type(model)
        assert (copy.predict(rows) == model.predict(rows)).all()
        assert report(copy).to_dict()["counted"] == report(model).to_dict()["counted"]
        assert str(copy.guarantee_) == str(model.guarantee_)


@pytest.mark.parametrize("learner", ["linear", "kernel", "boosted"])
@pytest.mark.parametrize("task", TASKS)
def test_built_in_models_are_saved(task, learner, tmp_path):
    assert_saves(trained(task, learner), raw(NEW[0]), tmp_path)


@pytest.mark.parametrize(("task", "learner"), [("opportunity", "linear"), ("amount", "boosted")])
def test_earlier_files_predict_as_they_did(task, learner):
    """These files are never rewritten."""
    rows, model = pd.read_csv(FIXTURES / "rows.csv"), load(FIXTURES / f"{task}-{learner}.fairbound")
    assert model.predict(rows).tolist() == (
        pytest.approx(rows[task].tolist()) if task == "amount" else rows[task].tolist()
    )


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("kind", [LGBMClassifier, LGBMRegressor, XGBClassifier, XGBRegressor])
def test_boosting_libraries_are_saved(kind, frozen, tmp_path):
    own = {"verbose": -1} if "LGBM" in kind.__name__ else {"enable_categorical": True}
    frame, estimator = FRAME.astype({"region": "category"}), kind(n_estimators=8, max_depth=3, n_jobs=1, **own)
    fair, y = (
        (FairRegressor, AMOUNT)
        if "Regressor" in kind.__name__
        else (FairClassifier, np.unique(LABEL, return_inverse=True)[1])
    )
    estimator = FrozenEstimator(estimator.fit(frame[::-1], y[::-1])) if frozen else estimator
    assert_saves(fair(estimator, max_gap=0.1).fit(frame, y, sensitive_features=GROUP), frame, tmp_path)


@pytest.mark.parametrize("last", [Ridge(), LGBMRegressor(n_estimators=5, verbose=-1), LogisticRegression()], ids=type)
def test_pipelines_are_saved(last, tmp_path):
    fair, y = (FairRegressor, AMOUNT) if is_regressor(last) else (FairClassifier, LABEL)
    model = fair(make_pipeline(StandardScaler(), last), max_gap=0.15).fit(
        X[:2500], y[:2500], sensitive_features=GROUP[:2500]
    )
    assert type(model.estimator_[-1]) is type(last)
    assert_saves(model, X, tmp_path)
    outer = make_pipeline(StandardScaler(), fair(max_gap=0.15))
    save(outer.fit(X, y, **{f"{fair.__name__.lower()}__sensitive_features": GROUP}), tmp_path / "outer.fairbound")
    assert (load(tmp_path / "outer.fairbound").predict(X) == outer.predict(X)).all()


@pytest.mark.parametrize("suffix", ["sql", "onnx"])
@pytest.mark.parametrize("learner", ["linear", "boosted"])
@pytest.mark.parametrize("task", TASKS)
def test_exports_predict_alike(task, learner, suffix, tmp_path, capsys):
    save(trained(task, learner), model := tmp_path / "model.fairbound")
    raw(NEW[0][:400]).replace("east", "unseen").to_csv(tmp_path / "new.csv", index=False)
    assert run("export", model, "--out", tmp_path / f"model.{suffix}", "--check", tmp_path / "new.csv") == 0
    assert "0 of 400 decisions differ" in capsys.readouterr().out


@pytest.mark.parametrize("task", TASKS)
def test_duckdb_runs_the_query(task, tmp_path):
    duckdb, model, applicants = pytest.importorskip("duckdb"), trained(task, "linear"), raw(NEW[0])
    fairbound.export(model, tmp_path / "model.sql")
    found, own = duckdb.sql((tmp_path / "model.sql").read_text()).df()["prediction"], model.predict(applicants)
    assert found.tolist() == (pytest.approx(own) if task == "amount" else own.tolist())


@pytest.mark.parametrize("learner", ["linear", "boosted"])
@pytest.mark.parametrize("task", TASKS)
def test_reasons_add_up_to_the_score(task, learner):
    model, rows = trained(task, learner), raw(NEW[0][:60])
    reasons = model.reasons(rows, n=2, wording={"years": "Years in work"})
    scores = model.predict(rows) if task == "amount" else model.decision_function(rows).max(axis=1)
    assert reasons.baseline + reasons.contributions.sum(axis=1) == pytest.approx(scores)
    assert np.abs(reasons.contributions).mean(axis=0).argmax() in (2, 3)
    upward = scores > reasons.baseline if task == "amount" else model.predict(rows) == "premium"
    found = [
        own[main.index("Years in work")]
        for main, own, up in zip(reasons.main, reasons.directions, upward, strict=True)
        if up and "Years in work" in main
    ]
    assert found.count("high") > 0.8 * len(found) > 0


def test_a_kernel_has_no_reasons_or_export(tmp_path):
    with pytest.raises(ValueError, match="only Linear and Boosted have reasons"):
        trained("amount", "kernel").reasons(FRAME[:2])
    with pytest.raises(ValueError, match="a kernel cannot be exported"):
        fairbound.export(trained("parity", "kernel"), tmp_path / "model.sql")


@pytest.mark.parametrize("task", TASKS)
def test_the_report_agrees_with_a_recount(task, tmp_path):
    model, rows, y = trained(task, "linear"), raw(NEW[0]), NEW[2 if task == "amount" else 1]
    result, predicted = report(model, rows, y, sensitive_features=NEW[3]), model.predict(rows)
    found, frame = result.to_dict()["held_out"], result.to_frame().sort_values("group", kind="stable")
    if task == "amount":
        assert found["gap"] == pytest.approx(threshold_gap(predicted, NEW[3]))
        assert found["mean_gap"] == pytest.approx(mean_gap(predicted, NEW[3])) == np.ptp(frame["mean"])
        assert found["error"] == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)))
    else:
        label = y if task == "opportunity" else None
        assert found["gap"] == pytest.approx(class_gap(predicted, NEW[3], label))
        assert frame["rate"].tolist() == pytest.approx(class_rates(predicted, NEW[3], label).T.ravel())
    assert found["gap"] < found["unconstrained_gap"]
    assert result.finding.startswith("On the test rows, ")
    assert result.to_dict()["held_out_verdict"] in ("pass", "inconclusive")
    result.to_html(tmp_path / "report.html")
    result.to_excel(tmp_path / "report.xlsx")


@pytest.mark.parametrize("task", ["parity", "amount"])
def test_the_report_notices_unusual_test_sets(task):
    model, target = trained(task, "linear"), 2 if task == "amount" else 1

    def found(X, y, group):
        result = report(model, raw(X), y, sensitive_features=group).to_dict()
        return result["held_out_verdict"], [each["code"] for each in result["diagnostics"]]

    assert found(X, (X, LABEL, AMOUNT)[target], GROUP) == (None, ["held_out_reused"])
    assert found(NEW[0], NEW[target], np.where(NEW[0][:, 2] > 0, "a", "b"))[0] == "fail"
    codes = ["held_out_new_groups", "held_out_absent_groups"]
    assert found(NEW[0], NEW[target], np.where(NEW[3] == "a", "a", "z")) == ("inconclusive", codes)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("outputs") / "people.csv"
    FRAME.assign(plan=LABEL, price=AMOUNT, sex=GROUP).to_csv(path, index=False)
    return path


CLASSIFY = "--target", "plan", "--drop", "price", "--sensitive", "sex", "--max-gap", 0.15
REGRESS = "--target", "price", "--drop", "plan", "--sensitive", "sex", "--task", "regression", "--max-mean-gap", 25


@pytest.mark.parametrize("more", [(), ("--model", "boosted"), ("--confidence", 0.8)], ids=str)
@pytest.mark.parametrize("flags", [CLASSIFY, REGRESS], ids=["classes", "amount"])
def test_the_command_fits_and_predicts(flags, more, table, tmp_path, capsys):
    model, out = tmp_path / "model.fairbound", tmp_path / "out.csv"
    assert run("fit", table, *flags, *more, "--out", model, "--report", tmp_path / "report.html", "--json") == 0
    assert json.loads(capsys.readouterr().out)["verdict"] in ("met", "certified")
    FRAME[:50].to_csv(tmp_path / "new.csv", index=False)
    assert run("predict", model, tmp_path / "new.csv", "--out", out, "--reasons", 1) == 0
    own = load(model).predict(FRAME[:50])
    assert pd.read_csv(out)["prediction"].tolist() == (pytest.approx(own) if flags is REGRESS else own.tolist())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((*REGRESS, "--min-ratio", 0.8), "cannot be combined with --min-ratio"),
        ((*REGRESS, "--selection-rate", 0.5), "cannot be combined with --selection-rate"),
        ((*REGRESS, "--favorable", 1), "cannot be combined with --favorable"),
        ((*CLASSIFY, "--max-mean-gap", 1), "Give --task regression"),
        ((*CLASSIFY, "--favorable", "plus"), "leave out --favorable"),
        ((*CLASSIFY, "--tier", 0.5), "--tier can be used only with two"),
        ((*CLASSIFY, "--task", "binary"), "exactly two labels"),
        (REGRESS[:6], "give --task regression"),
    ],
)
def test_the_command_names_a_flag_that_does_not_apply(flags, message, table, tmp_path, capsys):
    assert run("fit", table, *flags, "--out", tmp_path / "model.fairbound") == 2
    assert message in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("task", ["parity", "amount"])
def test_tools_for_two_classes_say_so(task, table, tmp_path, capsys):
    model = trained(task, "linear")
    save(model, path := tmp_path / "model.fairbound")
    for call in (
        lambda: fairbound.drivers(model, FRAME, sensitive_features=GROUP),
        lambda: fairbound.monitor(model, FRAME, sensitive_features=GROUP, period=np.arange(len(X)) % 3),
        lambda: fairbound.compare({"a": model, "b": model}, FRAME, LABEL == "plus", sensitive_features=GROUP),
    ):
        with pytest.raises(ValueError, match="needs a model with two classes"):
            call()
    with pytest.raises(ValueError, match=r"binary classification|FairClassifier"):
        fairbound.frontier(model, FRAME, LABEL, sensitive_features=GROUP)
    assert run("predict", path, table, "--risk") == 2
    assert run("drivers", path, table, "--sensitive", "sex") == 2
    assert run("monitor", path, table, "--sensitive", "sex", "--period", "region") == 2
    assert capsys.readouterr().err.count("two classes") == 2
