"""Reasons of tree models: they sum to the score, fall on the right columns, and agree with Shapley values."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from helpers import base_data
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from fairbound import Boosted, FairClassifier
from fairbound._learners import EncodedTrees, as_trees, contributions

X, y, group = base_data(2800)
THREE = np.where(X[:, 2] > 0.7, "c", group)
FRAME = pd.DataFrame(
    {
        "job": pd.Categorical(np.array(["clerk", "cook", "pilot"])[np.digitize(X[:, 1], [-0.5, 0.5])]),
        "constant": 1.0,
        "income": np.where(X[:, 2] > 1.5, np.nan, X[:, 0]),
        "noise": X[:, 2],
    }
)


def lightgbm(**settings):
    return pytest.importorskip("lightgbm").LGBMClassifier(
        n_estimators=10, num_leaves=6, verbose=-1, n_jobs=1, **settings
    )


def xgboost(**settings):
    return pytest.importorskip("xgboost").XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1, **settings)


def boosted():
    pytest.importorskip("lightgbm")
    return Boosted(n_estimators=20, num_leaves=6)


def fit(estimator, rows=X, groups=group, **settings):
    return FairClassifier(estimator, max_gap=0.25, **settings).fit(rows, y, sensitive_features=groups)


def summed(model, rows):
    reasons = model.reasons(rows)
    score = model.decision_function(rows) * (1 if model.favourable_ else -1)
    np.testing.assert_allclose(reasons.baseline + reasons.contributions.sum(axis=1), score, rtol=0, atol=1e-9)
    return reasons


LEARNERS = {
    "Boosted": boosted,
    "encoded": lambda: lightgbm() and EncodedTrees(),
    "LightGBM": lightgbm,
    "XGBoost": lambda: xgboost(enable_categorical=True),
    "frozen": lambda: FrozenEstimator(lightgbm().fit(FRAME, y)),
}


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "settings", [{"pos_label": 0}, {"constraint": "equalized_odds", "groups": THREE}], ids=["parity", "odds"]
)
def test_they_sum_to_the_score_and_fall_on_the_users_columns(learner, settings):
    model = fit(LEARNERS[learner](), FRAME, **settings)
    reasons = summed(model, FRAME[:30].iloc[:, ::-1])
    assert reasons.columns == tuple(FRAME)
    size = dict(zip(reasons.columns, np.abs(reasons.contributions).mean(axis=0), strict=True))
    assert size["constant"] < 1e-12 and size["job"] > size["noise"]
    alone = model.reasons(FRAME[7:8])
    assert alone.baseline == pytest.approx(reasons.baseline) and alone.main == reasons.main[7:8]


@pytest.mark.parametrize(
    "make",
    [
        lambda: fit(lightgbm(), strategy="refit"),
        lambda: fit(lightgbm(boosting_type="rf", subsample=0.5, subsample_freq=1, sigmoid=2.0)),
        lambda: fit(lightgbm(objective="multiclass", num_class=2)),
        lambda: fit(xgboost(booster="dart", rate_drop=0.3)),
        lambda: fit(xgboost(), strategy="refit"),
    ],
)
def test_other_settings_sum_too(make):
    assert summed(make(), X[:10]).columns == ("x0", "x1", "x2")


@pytest.mark.parametrize("learner", [boosted, lightgbm, xgboost])
def test_sparse_rows(learner):
    rows = sparse.csr_array(np.where(X > 0, X, 0))
    summed(fit(learner(), rows), rows[:10])


def test_boosted_gives_the_shapley_values_of_its_final_leaves():
    model, row = fit(boosted()), X[0]
    forest, coef = model.fitted_.rule.features, model.fitted_.rule.coef
    dumped = pytest.importorskip("lightgbm").Booster(model_str=forest.text).dump_model()["tree_info"]

    def expected(node, start, known):
        if "leaf_value" in node:
            return coef[start + node.get("leaf_index", 0)]
        sides = [node["left_child"], node["right_child"]]
        if node["split_feature"] in known:
            return expected(sides[int(row[node["split_feature"]] > node["threshold"])], start, known)
        counts = [side.get("leaf_count") or side["internal_count"] for side in sides]
        return np.average([expected(side, start, known) for side in sides], weights=counts)

    shapley = np.zeros(3)
    for order in permutations(range(3)):
        own = list(zip(dumped, forest.starts, strict=False))
        values = [sum(expected(tree["tree_structure"], at, order[:k]) for tree, at in own) for k in range(4)]
        shapley[list(order)] += np.diff(values) / 6
    np.testing.assert_allclose(contributions(model.fitted_.rule.without_ranking, X[:1])[0][0], shapley, atol=1e-9)
    np.testing.assert_array_equal(np.argsort(model.reasons(X[:1]).contributions[0]), np.argsort(shapley))


@pytest.mark.parametrize("learner", [lightgbm, xgboost])
@pytest.mark.parametrize("label", [0, 1])
def test_a_fixed_column_gets_no_part(learner, label):
    trained = learner().fit(np.column_stack([X[:, 1:], y]), group == "a")
    rows = np.column_stack([X[:50, 1:], np.full(50, label)])
    parts, chances = as_trees(trained).log_odds(rows, label)[:, 0], trained.predict_proba(rows)
    assert as_trees(trained).log_odds(rows)[:, 0, 2].all() and not parts[:, 2].any()
    np.testing.assert_allclose(parts.sum(axis=1), np.log(chances[:, 1] / chances[:, 0]), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: RandomForestClassifier(5), "RandomForestClassifier"),
        (lambda: make_pipeline(Normalizer(), lightgbm()), "Pipeline"),
        (lambda: lightgbm(linear_tree=True), "linear trees"),
        (lambda: lightgbm(pred_early_stop=True), "pred_early_stop"),
        (lambda: lightgbm(objective="regression"), "regression"),
        (lambda: xgboost(objective="binary:logitraw"), "logitraw"),
    ],
)
def test_what_cannot_be_exact_is_refused(make, cause):
    model = FairClassifier(make(), max_gap=0.5).fit(X[:600], y[:600], sensitive_features=group[:600])
    with pytest.raises(ValueError, match=f"cannot be split exactly.*{cause}"):
        model.reasons(X[:5])


def test_columns_with_the_same_wording_are_one_reason():
    model = fit(None, FRAME)
    reasons = model.reasons(FRAME[:300], wording={"income": "Means", "job": "Means"})
    assert reasons.columns == tuple(FRAME)
    for main, parts, decision in zip(reasons.main, reasons.contributions, model.predict(FRAME), strict=False):
        joined = {"Means": parts[0] + parts[2], "noise": parts[3]}
        ranked = sorted(joined, key=joined.get, reverse=bool(decision))
        assert main == [word for word in ranked if (joined[word] > 0) == decision]
    for wording, message in [({"incom": "x"}, "Did you mean 'income'"), ({"job": ""}, "some text"), (["x"], "a dict")]:
        with pytest.raises(ValueError, match=message):
            model.reasons(FRAME[:1], wording=wording)
