"""XGBoost's classifiers in model files."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import base_data
from saved_models import FIXTURES
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from fairbound import FairClassifier, load, save
from fairbound._learners import XGBTrees

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
xgboost = pytest.importorskip("xgboost")
X, y, group = base_data(800)
SAVED = FIXTURES / "version-2" / "xgboost.fairbound"
FRAME = pd.DataFrame({"band": pd.cut(X[:, 1], 4, labels=list("wxyz")).as_unordered(), "u": X[:, 0]})


def trees(**settings):
    return xgboost.XGBClassifier(**{"n_estimators": 8, "n_jobs": 1} | settings)


def reloaded(estimator, path, rows=X, labels=y, groups=group, **settings):
    model = FairClassifier(estimator, max_gap=0.1, **settings).fit(rows, labels, sensitive_features=groups)
    save(model, path / "model")
    loaded = load(path / "model")
    np.testing.assert_array_equal(loaded.decision_function(rows), model.decision_function(rows))
    return model, loaded


@pytest.mark.parametrize(
    "settings",
    [
        {"missing": 0.0},
        {"booster": "dart", "rate_drop": 0.3},
        {"booster": "gblinear"},
        {"objective": "multi:softmax", "num_class": 2},
        {"objective": "binary:hinge"},
        {"tree_method": "exact", "gamma": 5, "num_parallel_tree": 2},
    ],
    ids=str,
)
def test_it_scores_alike_whatever_its_settings(settings, tmp_path):
    reloaded(trees(**settings), tmp_path, X.round(1))


@pytest.mark.parametrize(("copies", "settings"), [(4, {"constraint": "equalized_odds"}), (1, {"strategy": "refit"})])
def test_categories_labels_settings_and_reasons_survive(copies, settings, tmp_path):
    """With four copies of the rows there are enough for the model of the groups to be XGBoost's too."""
    rows = pd.concat([FRAME] * copies, ignore_index=True), np.tile(np.where(y, "yes", "no"), copies)
    model, loaded = reloaded(trees(enable_categorical=True), tmp_path, *rows, np.tile(group, copies), **settings)
    recoded = FRAME.assign(band=FRAME["band"].cat.reorder_categories(list("zyxw")))[:200]
    assert loaded.predict(recoded).tolist() == model.predict(FRAME[:200]).tolist()
    assert loaded.reasons(recoded).main == model.reasons(FRAME[:200]).main
    assert str(loaded.estimator.get_params()) == str(model.estimator.get_params())
    save(loaded, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


def test_a_frozen_model_keeps_its_early_stop(tmp_path):
    early = trees(n_estimators=60, early_stopping_rounds=5)
    early.fit(X[:500], y[:500], eval_set=[(X[500:], y[500:])], verbose=False)
    assert early.best_iteration < early.get_booster().num_boosted_rounds() - 1
    reloaded(FrozenEstimator(early), tmp_path)


def test_an_early_stop_keeps_the_names_of_the_categories(tmp_path):
    early = trees(n_estimators=60, early_stopping_rounds=5, enable_categorical=True)
    early.fit(FRAME[:500], y[:500], eval_set=[(FRAME[500:], y[500:])], verbose=False)
    model, loaded = reloaded(FrozenEstimator(early), tmp_path, FRAME)
    recoded = FRAME.assign(band=FRAME["band"].cat.reorder_categories(list("zyxw")))[:200]
    np.testing.assert_array_equal(loaded.decision_function(recoded), model.decision_function(recoded))
    assert model.reasons(recoded).main == loaded.reasons(recoded).main


@pytest.mark.parametrize("frozen", [False, True])
def test_a_linear_booster_fitted_on_a_frame_is_saved(frozen, tmp_path):
    frame, linear = pd.DataFrame(X, columns=list("uvw")), trees(booster="gblinear")
    reloaded(FrozenEstimator(linear.fit(frame, y)) if frozen else linear, tmp_path, frame)


def test_a_saved_model_takes_sparse_arrays(tmp_path):
    reloaded(trees(), tmp_path, sparse.csr_array(X.round()))


def test_leaves_of_several_values_are_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match="multi_strategy"):
        reloaded(trees(objective="multi:softprob", num_class=2, multi_strategy="multi_output_tree"), tmp_path)


def test_a_random_forest_is_saved(tmp_path):
    reloaded(xgboost.XGBRFClassifier(n_estimators=3, n_jobs=1), tmp_path)


def test_without_the_library_loading_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(ImportError, match=r"pip install \".\[xgboost\]"):
        load(SAVED)


def test_a_custom_objective_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="custom objective"):
        reloaded(trees(objective=lambda labels, raw: (raw - labels, np.ones_like(raw))), tmp_path)


@pytest.mark.parametrize(
    ("field", "value"),
    [("left_children", 0), ("right_children", 10**6), ("split_indices", 2), ("categories_segments", 10**6)],
)
def test_damaged_trees_never_reach_the_library(field, value):
    model = json.loads(XGBTrees.of(trees(enable_categorical=True).fit(FRAME, y)).text)
    model["learner"]["gradient_booster"]["model"]["trees"][0][field][0] = value
    with pytest.raises(ValueError, match="damaged"):
        XGBTrees(json.dumps(model), np.nan).predict_proba(FRAME)


def test_a_release_that_would_misread_the_trees_is_refused(monkeypatch):
    monkeypatch.setattr(xgboost, "__version__", "3.0.5")
    with pytest.raises(ImportError, match="3.1.3 or later"):
        load(SAVED)
