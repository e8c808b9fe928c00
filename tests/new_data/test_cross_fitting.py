"""With scarce data, every row both trains and tunes. A user may also give the validation set."""

import numpy as np
import polars as pl
import pytest
from engines import exported
from helpers import base_data, recount
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairbound import Boosted, FairClassifier, Kernel, datasets, load, report, save

lightgbm = pytest.importorskip("lightgbm")
X, y, group = base_data(4000)
FRESH = base_data(30_000, seed=1)
TREES = Boosted(n_estimators=40, num_leaves=8)
LEARNERS = {"boosted": TREES, "adjust": lightgbm.LGBMClassifier(n_estimators=20, num_leaves=8, verbose=-1)}


def fit(learner, X=X, **settings):
    return FairClassifier(learner, **{"max_gap": 0.08} | settings).fit(X, y, sensitive_features=group)


def with_categories():
    """A category that only a few rows have, so that not every fold's trees use it."""
    place = np.where(np.arange(len(y)) % 60 == 0, "rare", np.where(X[:, 1] > 0, "north", "south"))
    return pl.DataFrame(X, schema=["x0", "x1", "x2"]).with_columns(place=pl.Series(place, dtype=pl.Categorical))


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_bound_holds_on_all_the_rows_and_on_new_ones(learner):
    model = fit(LEARNERS[learner])
    guarantee = model.guarantee_
    assert guarantee.cross_fitted and guarantee.supported and guarantee.rows.tolist() == list(range(len(y)))
    assert recount(y, model.predict(X), group)[0] == pytest.approx(guarantee.gap) and guarantee.gap <= 0.08
    low, high = guarantee.expected_gap_interval
    fresh_gap, noise = recount(FRESH[1], model.predict(FRESH[0]), FRESH[2])[0], 0.01  # of the fresh rows themselves
    assert low - noise <= fresh_gap <= high + noise
    assert high - low < 0.7 * np.ptp(fit(LEARNERS[learner], margin=False).guarantee_.expected_gap_interval)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_cross_fitted_model_is_saved_and_explained(learner, tmp_path):
    frame = with_categories() if learner == "boosted" else with_categories().to_pandas()
    save(model := fit(LEARNERS[learner], frame), tmp_path / "model")
    again = load(tmp_path / "model")
    assert again.guarantee_.cross_fitted and again.guarantee_.expected_gap == model.guarantee_.expected_gap
    np.testing.assert_array_equal(again.decision_function(frame), model.decision_function(frame))
    reasons = again.reasons(frame[:50])
    np.testing.assert_allclose(
        reasons.baseline + reasons.contributions.sum(axis=1), model.decision_function(frame[:50])
    )
    assert report(again).to_dict()["features"]["directions"]


@pytest.mark.parametrize("engine", ["sqlite", "onnxruntime"])
def test_a_cross_fitted_monotone_model_is_monotone_and_exports(engine, tmp_path):
    frame = with_categories()
    model = fit(Boosted(n_estimators=40, num_leaves=8, monotone_constraints={"x1": 1}), frame)
    assert model.guarantee_.cross_fitted
    assert np.all(
        model.decision_function(frame.with_columns(pl.col("x1") + 0.3)) >= model.decision_function(frame) - 1e-12
    )
    found = exported(engine, model, frame[:500].with_columns(pl.col("place").cast(pl.String)), tmp_path)
    assert list(found["prediction"]) == model.predict(frame[:500]).tolist()


@pytest.mark.parametrize("learner", LEARNERS)
def test_selection_rates_hold_for_the_models_own_decisions(learner):
    tiers = (0.6,) if learner == "boosted" else ()
    model = fit(LEARNERS[learner], selection_rate=0.3, tiers=tiers)
    scores = model.decision_function(X)
    assert model.guarantee_.cross_fitted
    for share, threshold in zip((0.3, *tiers), (0, *model.tier_cutoffs_), strict=True):
        assert np.mean(scores > threshold) == pytest.approx(share, abs=0.002)
        assert recount(y, scores > threshold, group)[0] <= 0.08
    capped = fit(LEARNERS[learner], max_selection_rate=0.3)
    assert capped.guarantee_.cross_fitted and 0.25 < capped.predict(X).mean() <= 0.3


@pytest.mark.slow
def test_the_bound_holds_for_the_mean_of_members_that_each_close_the_gap_in_their_own_way():
    """They do so on Adult, whose other features say little about race."""
    adult, ratios = datasets.load_adult(), []
    black = adult.X[:, adult.feature_names.index("race=Black")] > 0
    private = ("race=", "marital", "relationship", "native", "age")
    X = adult.X[:, [not name.startswith(private) for name in adult.feature_names]]
    for seed in range(8):
        train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [20_000])
        model = FairClassifier(Boosted(), min_ratio=0.8, selection_rate=0.4)
        model.fit(X[train], adult.y[train], sensitive_features=black[train])
        ratios.append(recount(adult.y[test], model.predict(X[test]), black[test])[1])
    assert np.mean(ratios) > 0.82 and np.sum(np.less(ratios, 0.8)) <= 2


def test_a_learner_that_memorises_its_rows_is_tuned_on_held_out_ones():
    model = fit(DecisionTreeClassifier(), max_gap=0.06)
    rows = model.guarantee_.rows
    assert (model.guarantee_.cross_fitted, model.guarantee_.scope) == (False, "held_out")
    assert recount(y[rows], model.predict(X[rows]), group[rows])[0] <= 0.06


def test_ample_data_and_refit_need_no_folds():
    assert not fit(TREES, max_gap=0.35).guarantee_.cross_fitted
    assert not fit(LogisticRegression(), strategy="refit").guarantee_.cross_fitted


def later_period(n, seed):
    """Group b has fallen further behind."""
    X, _, group = base_data(n, seed)
    X[:, 0] -= 0.5 * (group == "b")
    return X, (X[:, 0] + X[:, 1] + np.random.default_rng(seed + 9).standard_normal(n) > 0).astype(int), group


FROZEN = FrozenEstimator(LogisticRegression().fit(*base_data(seed=5)[:2]))


@pytest.mark.parametrize(
    "settings",
    [{}, {"estimator": Kernel(landmarks=20)}, {"estimator": TREES}, {"estimator": FROZEN}, {"selection_rate": 0.4}]
    + [{"estimator": LogisticRegression(), "strategy": strategy} for strategy in ("adjust", "refit")],
)
def test_the_bound_is_tuned_on_the_users_validation_set(settings):
    validation, fresh = later_period(5000, 2), later_period(30_000, 3)
    model = FairClassifier(max_gap=0.15, **settings).fit(X, y, sensitive_features=group, validation=validation)
    guarantee = model.guarantee_
    assert (guarantee.scope, guarantee.n_rows, guarantee.rows) == ("validation", 5000, None)
    assert 0.1 < recount(validation[1], model.predict(validation[0]), validation[2])[0] == pytest.approx(guarantee.gap)
    assert recount(fresh[1], model.predict(fresh[0]), fresh[2])[0] == pytest.approx(guarantee.expected_gap, abs=0.035)
    record = report(model).to_dict()
    assert "validation=validation" in record["call"] and record["data"]["rows"] == len(y)


def test_a_validation_set_must_be_new_and_like_the_training_rows():
    model, (X_new, y_new, group_new) = FairClassifier(max_gap=0.1), base_data(1000, seed=2)
    for validation, message in [
        ((X[:1000], y[:1000], group[:1000]), "also training rows"),
        ((X_new, y_new, np.where(y_new, "c", group_new)), "not in the training rows"),
        ({"X": X_new, "y": y_new, "sensitive_features": group_new, "strata": y_new}, "need strata"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X, y, sensitive_features=group, validation=validation)
