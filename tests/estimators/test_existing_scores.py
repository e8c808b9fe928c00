"""Existing scores and one threshold for each group, checked by recounting their decisions."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fairbound import Boosted, FairClassifier, Kernel, Scores, compare, export, frontier, load, monitor, report, save
from fairbound.metrics import gap_scorer


def applicants(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b"], n, p=[0.6, 0.4])
    merit = rng.normal(size=n) + 0.8 * (group == "a")
    X = pd.DataFrame({"area": rng.normal(size=n) + 1.5 * (group == "a"), "score": 600 + 50 * merit})
    return X, (merit + rng.normal(size=n) > 0.5).astype(int), group


(X, y, group), NEW = applicants(), applicants(seed=1)


def gap(decisions, groups, among=slice(None)):
    return np.ptp(pd.Series(decisions[among]).groupby(groups[among]).mean())


def fitted(strategy, estimator=None, **settings):
    model = FairClassifier(estimator or Scores("score"), strategy=strategy, **{"max_gap": 0.05} | settings)
    return model.fit(X, y, sensitive_features=group)


def groups_for(strategy, groups=group):
    return {"sensitive_features": groups} if strategy == "thresholds" else {}


@pytest.mark.parametrize("strategy", ["adjust", "thresholds"])
@pytest.mark.parametrize("constraint", ["demographic_parity", "equal_opportunity"])
def test_the_bound_holds_and_survives_saving(strategy, constraint, tmp_path):
    model, own = fitted(strategy, constraint=constraint), groups_for(strategy)
    decisions = model.predict(X, **own)
    assert gap(decisions, group, (y == 1) | (constraint == "demographic_parity")) <= 0.05
    assert model.score(X, y, **own) > 0.68
    save(model, tmp_path / "m.fairbound")
    for copy in (load(tmp_path / "m.fairbound"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict(X, **own), decisions)
        assert str(copy.guarantee_) == str(model.guarantee_)
    assert ("reads the sensitive attribute" in str(model.guarantee_)) == bool(own)


@pytest.mark.parametrize("strategy", ["adjust", "thresholds"])
def test_they_get_what_other_models_get(strategy, tmp_path):
    new_X, new_y, new_group = NEW
    model = FairClassifier(Scores("score"), strategy=strategy, max_gap=0.1, confidence=0.9)
    model.fit(X, y, sensitive_features=group, certification=applicants(seed=2))
    assert model.guarantee_.certificate
    result = report(model, new_X, new_y, sensitive_features=new_group)
    assert ("reads the sensitive attribute" in str(result)) == (strategy == "thresholds")
    assert 0.6 < result.to_dict()["held_out"]["auc"] <= result.to_dict()["held_out"]["unconstrained_auc"]
    assert "Test AUC" in str(result)
    assert len(frontier(model.set_params(confidence=None), X, y, sensitive_features=group, gaps=3).points) > 2
    assert str(compare({"fair": model, "other": fitted(strategy)}, new_X, new_y, sensitive_features=new_group))
    assert str(monitor(model, new_X, period=np.arange(len(new_y)) // 1000, sensitive_features=new_group))
    with pytest.raises(ValueError, match="cannot be exported"):
        export(model, tmp_path / "m.sql")
    with pytest.raises(ValueError, match="gives no reasons"):
        model.reasons(new_X)


@pytest.mark.parametrize(
    "settings", [{}, {"selection_rate": 0.4, "tiers": (0.2,)}, {"constraint": "equalized_odds", "max_gap": 0.1}]
)
def test_the_thresholds_are_the_decisions(settings):
    model = fitted("thresholds", **settings)
    expected = NEW[0]["score"] > pd.Series(NEW[2]).map(model.thresholds_)
    assert np.array_equal(model.predict(NEW[0], sensitive_features=NEW[2]), expected)


@pytest.mark.parametrize(
    "estimator", [Kernel(), Boosted(n_estimators=20, n_jobs=1), LogisticRegression(max_iter=999)], ids=repr
)
def test_thresholds_take_any_learner(estimator, tmp_path):
    save(model := fitted("thresholds", estimator), tmp_path / "m.fairbound")
    decisions, rows = load(tmp_path / "m.fairbound").predict(X, sensitive_features=group), model.guarantee_.rows
    assert gap(decisions, group, slice(None) if rows is None else rows) <= 0.05
    assert (decisions == y).mean() > 0.68


def test_thresholds_work_within_strata():
    model = FairClassifier(strategy="thresholds", max_gap=0.05)
    assert model.fit(X, y, sensitive_features=group, strata=np.arange(len(y)) % 3).guarantee_.gap <= 0.05


def test_only_thresholds_take_the_group_and_they_need_it():
    with pytest.raises(ValueError, match="Pass sensitive_features"):
        fitted("thresholds").predict(X)
    with pytest.raises(ValueError, match="unseen in training"):
        fitted("thresholds").predict(X[:1], sensitive_features=["c"])
    with pytest.raises(ValueError, match="decides without"):
        fitted("adjust").predict(X, sensitive_features=group)


def test_the_favourable_side_is_never_guessed():
    risk = FairClassifier(Scores("score"), max_gap=0.05).fit(X.assign(score=-X["score"]), y, sensitive_features=group)
    assert (risk.predict(X.assign(score=-X["score"])) == fitted("adjust").predict(X)).mean() > 0.99
    with pytest.raises(ValueError, match="go with the unfavourable"):
        fitted("adjust", Scores("score", favorable_side="low"))
    with pytest.raises(ValueError, match="do not show clearly"):
        FairClassifier(Scores("score")).fit(X, NEW[1], sensitive_features=group)
    with pytest.raises(ValueError, match="Without labels"):
        FairClassifier(Scores("score"), selection_rate=0.3).fit(X, None, sensitive_features=group)


@pytest.mark.parametrize("strategy", ["adjust", "thresholds"])
def test_a_selection_rate_needs_no_labels(strategy):
    model = FairClassifier(Scores("score", favorable_side="high"), strategy=strategy, selection_rate=0.3, max_gap=0.05)
    decisions = model.fit(X, None, sensitive_features=group).predict(X, **groups_for(strategy))
    assert gap(decisions, group) <= 0.05
    assert decisions.mean() == pytest.approx(0.3, abs=0.001)
    assert y[decisions == 1].mean() > 0.7
    assert "without labels" in str(report(model))
    with pytest.raises(ValueError, match="without labels"):
        model.predict_risk(X, **groups_for(strategy))


@pytest.mark.parametrize("strategy", ["adjust", "thresholds"])
@pytest.mark.parametrize("labelled", [True, False])
def test_dask_input_gives_the_same_decisions(strategy, labelled):
    dd = pytest.importorskip("dask.dataframe")
    rows = dd.from_pandas(X.assign(y=y, group=group), npartitions=3)
    model = FairClassifier(Scores("score", favorable_side="high"), strategy=strategy, max_gap=0.05, selection_rate=0.4)
    expected = model.fit(X, y if labelled else None, sensitive_features=group).predict(X, **groups_for(strategy))
    model.fit(rows[list(X)], rows["y"] if labelled else None, sensitive_features=rows["group"])
    decisions = np.asarray(model.predict(rows[list(X)], **groups_for(strategy, rows["group"])))
    assert gap(decisions, group) <= 0.05
    assert (decisions == expected).mean() > 0.98


def test_a_model_that_cannot_be_wrapped_points_to_scores():
    with pytest.raises(ValueError, match=r"Scores\(column\)"):
        fitted("adjust", object())


@pytest.mark.parametrize("strategy", ["adjust", "thresholds"])
def test_the_command(strategy, tmp_path):
    def run(*words):
        done = subprocess.run([sys.executable, "-m", "fairbound", *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    X.assign(y=y, group=group).to_csv(tmp_path / "d.csv", index=False)
    flags = f"d.csv --target y --sensitive group --model scores --score score --strategy {strategy}".split()
    run("fit", *flags, "--max-gap", "0.1", "--test-size", "0", "--out", "m.fairbound")
    run("predict", "m.fairbound", "d.csv", "--risk", "--out", "p.csv")
    assert gap(pd.read_csv(tmp_path / "p.csv")["prediction"].to_numpy(), group) <= 0.1


def test_a_scorer_gives_the_groups_to_a_model_with_thresholds():
    model = FairClassifier(Scores("score"), strategy="thresholds", max_gap=0.1).fit(X, y, sensitive_features=group)
    new_X, new_y, new_group = NEW
    rates = pd.Series(model.predict(new_X, sensitive_features=new_group)).groupby(new_group).mean()
    assert gap_scorer()(model, new_X, new_y, sensitive_features=new_group) == pytest.approx(-np.ptp(rates))
