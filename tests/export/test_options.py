"""Whatever a model was trained with, it is saved whole, gives reasons that sum to its score, and is exported."""

import json
import re
from functools import cache

import numpy as np
import polars as pl
import pytest
from engines import ENGINES, exported, spoilt
from helpers import main
from saved_models import features, people, small_lightgbm, small_xgboost, table

from fairbound import Boosted, FairClassifier, Linear, load, report, save
from fairbound._export import exporting

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = table(1200)
LEARNERS = {
    "linear": Linear,
    "boosted": lambda: Boosted(n_estimators=20, num_leaves=6),
    "monotone": lambda: Boosted(n_estimators=20, num_leaves=6, monotone_constraints={"years": 1}),
    "lightgbm": small_lightgbm,
    "xgboost": small_xgboost,
}
OPTIONS = {
    "lending": {"control_group": "a", "unknown_groups": "keep", "selection_rate": 0.8, "tiers": (0.65, 0.5)},
    "strata": {},
    "probabilities": {"tiers": (0.3,), "pos_label": "no"},
    "precision": {"constraint": "predictive_parity"},
}
each_option = pytest.mark.parametrize("options", OPTIONS)


@cache
def fit(learner, options):
    if learner != "linear":
        pytest.importorskip("xgboost" if learner == "xgboost" else "lightgbm")
    X = features(learner, ROWS)
    model = FairClassifier(LEARNERS[learner](), max_gap=0.3, **OPTIONS[options])
    model.fit(X, ROWS["hired"], **people(options, ROWS))
    return model, pl.concat([X, spoilt(X)]) if isinstance(X, pl.DataFrame) else X


def favourable_scores(model, X):
    return model.decision_function(X) * (1 if model.favourable_ == "yes" else -1)


@each_option
@pytest.mark.parametrize("learner", LEARNERS)
def test_it_comes_back_whole_and_its_reasons_sum_to_the_score(learner, options, tmp_path):
    model, X = fit(learner, options)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert report(loaded).to_dict() == report(model).to_dict()
    assert loaded.tier_cutoffs_.tolist() == model.tier_cutoffs_.tolist()
    reasons = loaded.reasons(X[::10])
    summed = reasons.baseline + reasons.contributions.sum(axis=1)
    np.testing.assert_allclose(summed, favourable_scores(model, X[::10]), rtol=0, atol=1e-9)


def stated_tiers(path):
    if path.suffix == ".sql":
        found = re.findall(r"^-- Tier (.*): score > (.*)$", path.read_text(), re.MULTILINE)
        return [(float(share), float(cut)) for share, cut in found]
    stated = {each.key: json.loads(each.value) for each in pytest.importorskip("onnx").load(path).metadata_props}
    return list(zip(stated.get("tiers", ()), stated.get("tier_cutoffs", ()), strict=True))


@each_option
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("learner", ["linear", "boosted", "monotone"])
def test_every_engine_agrees_at_every_cut_off(learner, engine, options, tmp_path):
    model, X = fit(learner, options)
    found, scores = exported(engine, model, X, tmp_path), favourable_scores(model, X)
    assert found["prediction"] == model.predict(X).tolist()
    tiers = stated_tiers(tmp_path / ("model.onnx" if engine == "onnxruntime" else "model.sql"))
    assert tiers == list(zip(model.tiers or (), model.tier_cutoffs_, strict=True))
    for cut in (0, *model.tier_cutoffs_):
        np.testing.assert_array_equal(np.array(found["score"]) > cut, scores > cut)
        counted = scores[: len(ROWS)][slice(None) if model.guarantee_.rows is None else model.guarantee_.rows]
        assert np.abs(counted - cut).min() > 1000 * np.abs(found["score"] - scores).max()


def test_the_check_counts_rows_that_change_only_their_tier(tmp_path, monkeypatch, capsys):
    model, X = fit("linear", "lending")
    save(model, tmp_path / "model")
    X.write_parquet(tmp_path / "rows.parquet")
    command = ["export", f"{tmp_path}/model", "--out", f"{tmp_path}/m.sql", "--check", f"{tmp_path}/rows.parquet"]
    assert main(command) == 0
    query, scores = exporting.query, model.decision_function(X)[:, None]
    monkeypatch.setattr(exporting, "query", lambda *given: f"SELECT prediction, 2 * score FROM ({query(*given)})")
    moved = ((scores > model.tier_cutoffs_) != (2 * scores > model.tier_cutoffs_)).any(axis=1).sum()
    assert main(command) == 1 and f" {moved:,} of 2,400 " in capsys.readouterr().out


def test_rows_within_rounding_of_the_cut_off_get_the_reasons_of_their_own_decision():
    X = features("lightgbm", ROWS)
    model = FairClassifier(max_gap=0.2, selection_rate=0.8).fit(X, ROWS["hired"], sensitive_features=ROWS["sex"])
    slope = np.diff(model.decision_function(np.array([[0, 0], [0, 1]])))
    X = X - np.outer(model.decision_function(X), [0, 1]) / slope
    reasons, towards = model.reasons(X), np.where(model.predict(X) == "yes", 1, -1)
    assert len(set(towards)) == 2
    named = [[name in own for name in reasons.columns] for own in reasons.main]
    np.testing.assert_array_equal(named, reasons.contributions * towards[:, None] > 0)
