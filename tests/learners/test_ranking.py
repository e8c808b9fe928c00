"""A bound reorders only the rows that it must, and every use of the score agrees with the reranked one."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from engines import ENGINES, exported
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from fairbound import Boosted, FairClassifier, Linear, load, save

lightgbm = pytest.importorskip("lightgbm")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def applicants(n, seed):
    """The district tells the groups apart and says nothing of the label, so a fair model's use of it is noise."""
    rng = np.random.default_rng(seed)
    group = rng.random(n) < 0.3
    income, savings, district = (rng.normal(size=(n, 3)) + np.outer(group, [-1.2, 0, 1])).T
    y = (rng.random(n) < expit(1.2 * income + 0.6 * savings + 2)).astype(int)
    return pl.DataFrame({"income": income, "savings": savings, "district": district, "unused": 1.0}), y, group


X, Y, GROUP = applicants(8000, 0)
NEW_X, NEW_Y, _ = applicants(4000, 1)
MODELS = {
    "boosted": (Boosted(num_leaves=8), {"margin": False}),
    "cross-fitted": (Boosted(num_leaves=8), {}),
    "monotone": (Boosted(num_leaves=8, monotone_constraints={"income": 1, "savings": 1}), {"margin": False}),
    "tiers": (Boosted(num_leaves=8), {"margin": False, "tiers": (0.7,)}),
    "adjust": (lightgbm.LGBMClassifier(n_estimators=40, num_leaves=8, verbose=-1), {"margin": False}),
    "cross-fitted adjust": (lightgbm.LGBMClassifier(n_estimators=40, num_leaves=8, verbose=-1), {}),
    "certified": (Boosted(num_leaves=8), {"confidence": 0.9, "min_ratio": 0.85}),
}
each_model = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    learner, settings = MODELS[name]
    model = FairClassifier(learner, **{"min_ratio": 0.92, "selection_rate": 0.85} | settings)
    model.fit(X, Y, sensitive_features=GROUP)
    assert model.fitted_.rule.ranking is not None
    assert model.guarantee_.cross_fitted or not name.startswith("cross-fitted")
    return model


def with_rule(model, rule):
    copy = pickle.loads(pickle.dumps(model))
    copy.fitted_ = replace(model.fitted_, rule=rule)
    return copy


def without_ranking(model):
    return with_rule(model, model.fitted_.rule.without_ranking)


@each_model
def test_the_auc_rises_and_no_decision_or_tier_changes(name):
    model = fitted(name)
    after, before = (each.decision_function(NEW_X) for each in (model, without_ranking(model)))
    assert roc_auc_score(NEW_Y, after) > roc_auc_score(NEW_Y, before) + 0.003
    rows = slice(None) if model.guarantee_.rows is None else model.guarantee_.rows
    for threshold in (0, *model.tier_cutoffs_):
        np.testing.assert_array_equal(after > threshold, before > threshold)
        nearest = np.argsort(np.abs(before - threshold))[:80]
        np.testing.assert_allclose(after[nearest], before[nearest], atol=1e-12)
        selected = model.decision_function(X)[rows] > threshold
        rates = [selected[GROUP[rows] == each].mean() for each in (False, True)]
        assert min(rates) / max(rates) >= model.min_ratio


def test_monotone_constraints_hold():
    model = fitted("monotone")
    for column in "income", "savings":
        scores = [model.decision_function(NEW_X.with_columns(pl.col(column) + step)) for step in (0, 0.05, 0.3, 1)]
        assert np.diff(scores, axis=0).min() >= 0


@each_model
def test_reasons_add_up_to_the_score_and_are_those_of_the_decision(name):
    model, rows = fitted(name), NEW_X[:500]
    own, plain = model.reasons(rows), without_ranking(model).reasons(rows)
    np.testing.assert_allclose(own.baseline + own.contributions.sum(axis=1), model.decision_function(rows), atol=1e-9)
    assert (own.main, own.values, own.directions) == (plain.main, plain.values, plain.directions)
    assert not own.contributions[:, own.columns.index("unused")].any()
    mixed = (plain.contributions.min(axis=1) < -1e-9) & (plain.contributions.max(axis=1) > 1e-9)
    np.testing.assert_array_equal(*(np.argsort(each.contributions[mixed]) for each in (own, plain)))
    np.testing.assert_allclose(model.reasons(rows[7:8]).contributions, own.contributions[7:8], atol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ["cross-fitted", "tiers"])
def test_an_export_gives_the_same_scores(name, engine, tmp_path):
    model, rows = fitted(name), pl.concat([NEW_X[:500], NEW_X[:100] * 10])
    answer = exported(engine, model, rows, tmp_path)
    assert list(answer["prediction"]) == model.predict(rows).tolist()
    np.testing.assert_allclose(answer["score"], model.decision_function(rows), atol=1e-9)


@each_model
def test_a_model_file_gives_the_same_scores_and_probabilities(name, tmp_path):
    save(model := fitted(name), path := tmp_path / "model.fairbound")
    for method in "decision_function", "predict_proba":
        np.testing.assert_allclose(getattr(load(path), method)(NEW_X), getattr(model, method)(NEW_X), atol=1e-12)


def test_a_ranking_that_would_change_decisions_is_not_saved(tmp_path):
    rule = fitted("boosted").fitted_.rule
    across = replace(rule, ranking=replace(rule.ranking, lines=np.array([[-1.0, 1.0, 0.0, 1.0]])))
    with pytest.raises(ValueError, match="the ranking"):
        save(with_rule(fitted("boosted"), across), tmp_path / "model.fairbound")


def test_dask_gives_the_same_scores():
    frames, model = pytest.importorskip("dask.dataframe"), fitted("tiers")
    lazy = model.decision_function(frames.from_pandas(NEW_X.to_pandas(), npartitions=3))
    np.testing.assert_allclose(lazy.compute(scheduler="sync"), model.decision_function(NEW_X))


@pytest.mark.parametrize(
    "model",
    [
        FairClassifier(Linear(), min_ratio=0.92, selection_rate=0.85),
        FairClassifier(MODELS["adjust"][0], min_ratio=0.92, strategy="refit"),
        FairClassifier(Boosted(num_leaves=8), max_gap=1),
    ],
)
def test_linear_refitted_and_unconstrained_models_keep_their_own_score(model):
    assert model.fit(X, Y, sensitive_features=GROUP).fitted_.rule.ranking is None
