import pickle
import sys

import numpy as np
import polars as pl
import pytest
from helpers import CONDITIONS, base_data, recount
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV

from fairbound import Boosted, FairClassifier, frontier, load, report, save

lightgbm = pytest.importorskip("lightgbm")
SMALL = {"n_estimators": 24, "num_leaves": 8}


def crossing(n, seed=0):
    """Four groups that only an interaction of two features tells apart."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 4))
    group = np.digitize(X[:, 2] * X[:, 3] + 0.3 * rng.standard_normal(n), [-0.5, 0, 0.5])
    return X, (X[:, 0] + 0.4 * (group - 1.5) + 0.7 * rng.standard_normal(n) > 0).astype(int), group


def counted(model, X, y, group, weight=None):
    rows = model.guarantee_.rows
    return recount(
        y[rows], model.predict(X)[rows], group[rows], model.constraint, None if weight is None else weight[rows]
    )


@pytest.mark.parametrize("constraint", CONDITIONS)
@pytest.mark.parametrize("monotone", [None, {0: 1, 1: -1}])
def test_the_bound_holds_on_the_rows_that_the_guarantee_names(constraint, monotone):
    X, y, group = crossing(4000)
    weight = np.random.default_rng(1).uniform(0.5, 2, len(y))
    model = FairClassifier(Boosted(monotone_constraints=monotone, **SMALL), constraint=constraint, max_gap=0.04)
    model.set_params(margin=constraint == "demographic_parity").fit(
        X, y, sensitive_features=group, sample_weight=weight
    )
    assert model.guarantee_.counted_on == ("training" if model.margin else "held_out")
    assert counted(model, X, y, group, weight)[0] <= 0.04
    assert model.score(*crossing(4000, seed=1)[:2]) > 0.72


@pytest.mark.parametrize("seed", range(4))
def test_raising_a_constrained_feature_never_lowers_the_score(seed):
    rng = np.random.default_rng(seed)
    X, y, group = base_data(3000, seed)
    X[rng.random(X.shape) < 0.03] = np.nan
    signs = dict(zip("abc", [1, *rng.choice([-1, 1], 2)], strict=True))
    order, job = rng.permutation(len(y)), rng.choice(["cook", "clerk", "pilot"], len(y))
    table = pl.DataFrame({"job": job, **dict(zip("abc", X.T, strict=True))})
    model = FairClassifier(
        Boosted(monotone_constraints=signs, **SMALL),
        constraint=list(CONDITIONS)[seed % 4],
        pos_label=seed % 2,
        max_gap=0.1,
    ).fit(table[order], y[order], sensitive_features=group[order])
    towards = 1 if seed % 2 else -1
    scores = towards * model.decision_function(table)
    assert np.ptp(scores) > 0
    for column, sign in signs.items():
        for step in (1e-3, 0.3, 5):
            assert np.all(towards * model.decision_function(table.with_columns(pl.col(column) + sign * step)) >= scores)


def test_the_decision_score_is_one_ensemble_that_lightgbm_scores_alike():
    X, y, group = crossing(3000)
    model = FairClassifier(Boosted(**SMALL)).fit(X, y, sensitive_features=group)
    rule = model.fitted_.rule
    booster, values = lightgbm.Booster(model_str=rule.features.text), iter(rule.coef)
    for number, tree in enumerate(booster.dump_model()["tree_info"]):
        for leaf in range(tree["num_leaves"]):
            booster.set_leaf_output(number, leaf, next(values))
    scores = booster.predict(X, raw_score=True) + next(values)
    np.testing.assert_allclose(scores, rule.without_ranking.scores(X), atol=1e-9)
    np.testing.assert_array_equal(scores > 0, model.predict(X))


def test_it_stops_early_and_learns_categories_and_blanks(tmp_path):
    rng = np.random.default_rng(0)
    code, blank, group = rng.integers(40, size=4000), rng.random(4000) < 0.3, rng.integers(2, size=4000)
    table = pl.DataFrame({"code": [f"c{each}" for each in code], "x": np.where(blank, np.nan, rng.random(4000))})
    y = ((code % 2 == 0) ^ blank ^ (rng.random(4000) < 0.1)).astype(int)
    model = FairClassifier(Boosted(n_estimators=2000), max_gap=0.1).fit(table, y, sensitive_features=group)
    assert len(model.fitted_.rule.features.starts) < 200
    assert model.score(table, y) > 0.88
    save(model, tmp_path / "model.fairbound")
    new = table.with_columns(pl.col("code").replace({"c1": "unseen", "c2": None}))
    for copy in (load(tmp_path / "model.fairbound"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.decision_function(new), model.decision_function(new))


@pytest.mark.slow
def test_costs_caps_floors_certificates_frontiers_and_reports():
    X, y, group = base_data(4000)

    def fit(X=X, **settings):
        return FairClassifier(Boosted(**SMALL), **settings).fit(X, y, sensitive_features=group)

    assert fit(false_positive_cost=4).predict(X).mean() < fit().predict(X).mean() - 0.15
    capped = fit(max_selection_rate=0.2, min_ratio=0.9)
    assert capped.predict(X)[capped.guarantee_.rows].mean() <= 0.2 and counted(capped, X, y, group)[1] >= 0.9
    assert fit(min_rate=0.5).predict(X)[group == "b"].mean() > 0.45
    assert fit(sparse.csr_array(X)).score(X, y) > 0.7
    certified = fit(max_gap=0.2, confidence=0.95)
    fresh = base_data(10_000, seed=1)
    assert recount(fresh[1], certified.predict(fresh[0]), fresh[2])[0] <= 0.2
    assert report(certified).to_dict()["verdict"] == "certified"
    points = frontier(FairClassifier(Boosted(**SMALL)), X, y, sensitive_features=group, gaps=[0.2, 0.1, 0.02]).to_dict()
    assert len(points["points"]) == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone_constraints": {"incme": 1}}, "incme"),
        ({"monotone_constraints": {"job": 1}}, "holds categories"),
        ({"monotone_constraints": {"income": 2}}, "monotone constraint on 'income'"),
        ({"monotone_constraints": [1, 0]}, "must be a dict"),
        ({"n_estimators": 1}, "n_estimators"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"num_leaves": 10**6}, "num_leaves"),
    ],
)
def test_bad_settings_are_named(settings, message):
    X, y, group = base_data(200)
    with pytest.raises(ValueError, match=message):
        FairClassifier(Boosted(**settings)).fit(
            pl.DataFrame({"income": X[:, 0], "job": group}), y, sensitive_features=group
        )


def test_what_it_cannot_do_is_refused(monkeypatch):
    X, y, group = base_data(200)
    with pytest.raises(ValueError, match="for outside estimators"):
        FairClassifier(Boosted(), strategy="refit").fit(X, y, sensitive_features=group)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(ImportError, match=r"pip install.*boosting"):
        FairClassifier(Boosted()).fit(X, y, sensitive_features=group)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("n", [12, 60])
@pytest.mark.parametrize("monotone", [None, {0: 1}])
def test_too_few_rows_to_split_still_meet_the_bound(n, monotone, tmp_path):
    X, y, group = base_data(n, share_b=0.5)
    model = FairClassifier(Boosted(monotone_constraints=monotone)).fit(X, y, sensitive_features=group)
    assert counted(model, X, y, group)[0] <= 0.02
    save(model, tmp_path / "model.fairbound")


@pytest.mark.parametrize("constraint", ["demographic_parity", "equalized_odds"])
@pytest.mark.parametrize(
    "learner",
    [
        HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=8),
        lightgbm.LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1),
    ],
)
@pytest.mark.slow
def test_adjust_finds_groups_that_no_linear_model_can(constraint, learner):
    X, y, group = crossing(3000)
    model = FairClassifier(learner, constraint=constraint, max_gap=0.08).fit(X, y, sensitive_features=group)
    assert counted(model, X, y, group)[0] <= 0.08
    assert model.score(*crossing(6000, seed=1)[:2]) > 0.75


def test_an_estimators_monotone_constraints_are_kept_or_fitting_stops():
    X, y, group = base_data(1000)
    learner = lightgbm.LGBMClassifier(n_estimators=10, monotone_constraints=[1, 1, 0], verbose=-1, n_jobs=1)
    for estimator in (learner, GridSearchCV(learner, {}, cv=2), FrozenEstimator(clone(learner).fit(X, y))):
        with pytest.raises(ValueError, match=r"monotone.*strategy='refit'"):
            FairClassifier(estimator, max_gap=0.2).fit(X, y, sensitive_features=group)
    estimator.estimator.set_params(monotone_constraints=None)
    assert FairClassifier(estimator, max_gap=0.2).fit(X, y, sensitive_features=group).guarantee_.gap <= 0.2
    model = FairClassifier(learner, strategy="refit", max_gap=0.2).fit(X, y, sensitive_features=group)
    assert np.all(model.decision_function(X + np.array([0.5, 0, 0])) >= model.decision_function(X))
