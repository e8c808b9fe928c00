"""The promise for several classes and for amounts, against an independent recount."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from scipy.optimize import linprog
from several_outputs import CLASSES, class_gap, class_rates, counted, mean_gap, people, raw, threshold_gap
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fairbound import (
    Boosted,
    DegenerateModelWarning,
    FairClassifier,
    FairnessError,
    FairRegressor,
    Kernel,
    Linear,
    Scores,
    UnsupportedBoundWarning,
)

X, LABEL, AMOUNT, GROUP = people(n_groups=3, n=2900)
TREES = {"n_estimators": 15, "num_leaves": 6, "learning_rate": 0.3}
BUILT_IN = [Linear(), Kernel(landmarks=20), Boosted(**TREES)]


@pytest.mark.parametrize("margin", [True, False])
@pytest.mark.parametrize("constraint", ["demographic_parity", "equal_opportunity"])
@pytest.mark.parametrize("estimator", [*BUILT_IN, LGBMClassifier(**TREES, verbose=-1)], ids=type)
def test_every_class_meets_the_bound(estimator, constraint, margin):
    model = FairClassifier(estimator, constraint=constraint, max_gap=0.12, margin=margin)
    predicted, group, label = counted(model.fit(X, LABEL, sensitive_features=GROUP), X, GROUP, LABEL)
    gap = class_gap(predicted, group, label if constraint == "equal_opportunity" else None)
    assert gap <= 0.12
    assert model.guarantee_.gap == pytest.approx(gap)
    assert model.score(X, LABEL) == pytest.approx(np.mean(model.predict(X) == LABEL))
    assert model.score(X, LABEL) > 0.55


@pytest.mark.parametrize("margin", [True, False])
@pytest.mark.parametrize(
    "bound", [{"max_gap": 0.1}, {"max_mean_gap": 10}, {"max_gap": 0.2, "max_mean_gap": 10}], ids=str
)
@pytest.mark.parametrize("estimator", [*BUILT_IN, LGBMRegressor(**TREES, verbose=-1)], ids=type)
def test_amounts_meet_the_bound_and_are_fine_grained(estimator, bound, margin):
    model = FairRegressor(estimator, margin=margin, **bound).fit(X, AMOUNT, sensitive_features=GROUP)
    predicted, group = counted(model, X, GROUP)
    assert model.guarantee_.gap == pytest.approx(threshold_gap(predicted, group))
    assert model.guarantee_.mean_gap == pytest.approx(mean_gap(predicted, group))
    assert threshold_gap(predicted, group) <= bound.get("max_gap", 1)
    assert mean_gap(predicted, group) <= bound.get("max_mean_gap", np.inf)
    assert len(np.unique(model.predict(X))) > 2000
    assert model.score(X, AMOUNT) > 0.4


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        LinearSVC(),
        LGBMClassifier(n_estimators=50, early_stopping_round=2, verbose=-1),
        DecisionTreeClassifier(),
        FrozenEstimator(LogisticRegression().fit(*people(seed=1)[:2])),
    ],
    ids=type,
)
def test_any_classifier(estimator):
    model = FairClassifier(estimator, max_gap=0.1).fit(X, LABEL, sensitive_features=GROUP)
    assert class_gap(*counted(model, X, GROUP)) <= 0.1
    assert not model.guarantee_.degenerate


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), LinearRegression()),
        DecisionTreeRegressor(max_depth=3),
        FrozenEstimator(LinearRegression().fit(*people(seed=1)[::2])),
    ],
    ids=type,
)
def test_any_regressor(estimator):
    model = FairRegressor(estimator, max_gap=0.12).fit(X, AMOUNT, sensitive_features=GROUP)
    assert threshold_gap(*counted(model, X, GROUP)) <= 0.12
    assert not model.guarantee_.degenerate


def test_an_estimator_that_memorises_its_rows_is_tuned_on_others():
    model = FairRegressor(DecisionTreeRegressor(), max_mean_gap=10).fit(X, AMOUNT, sensitive_features=GROUP)
    assert (model.guarantee_.counted_on, model.guarantee_.cross_fitted) == ("held_out", False)


def test_the_classes_are_nearly_as_accurate_as_a_linear_program_allows():
    model = FairClassifier(max_gap=0.05, margin=False).fit(X, LABEL, sensitive_features=GROUP)
    base, groups = model.fitted_.rule.features.outputs(X)
    shares = (groups / groups.sum(axis=0)).T
    rows = [np.kron(shares[i] - shares[j], unit) for unit in np.eye(3) for i in range(3) for j in range(3) if i != j]
    best = linprog(
        -base.ravel(), rows, [0.05] * len(rows), sparse.kron(sparse.eye(len(X)), np.ones(3)), np.ones(len(X))
    )
    own = base[np.arange(len(X)), np.searchsorted(CLASSES, model.predict(X))].mean()
    assert own > -best.fun / len(X) - 0.015


def test_the_mean_gap_costs_no_more_than_constrained_least_squares():
    X, _, amount, group = people(20_000)
    design = np.column_stack([X, np.ones(len(X))])
    free, difference = np.linalg.lstsq(design, amount)[0], design[group == "b"].mean(0) - design[group == "a"].mean(0)
    direction = np.linalg.solve(design.T @ design, difference)
    best = design @ (free - direction * (difference @ free - 10) / (difference @ direction))
    own = FairRegressor(max_mean_gap=10, margin=False).fit(X, amount, sensitive_features=group).predict(X)
    assert 9.9 < mean_gap(own, group) <= 10
    assert np.mean((own - amount) ** 2) < 1.005 * np.mean((best - amount) ** 2)


def test_a_ratio_holds_for_every_class():
    model = FairClassifier(min_ratio=0.7).fit(X, LABEL, sensitive_features=GROUP)
    rates = class_rates(model.predict(X), GROUP)
    assert 0.7 <= (rates.min(axis=1) / rates.max(axis=1)).min() == pytest.approx(model.guarantee_.ratio)


def test_fifty_classes():
    label = np.argsort(np.argsort(AMOUNT)) * 50 // len(X)
    model = FairClassifier(max_gap=0.03).fit(X, label, sensitive_features=GROUP)
    assert np.ptp(pd.crosstab(GROUP, model.predict(X), normalize="index").to_numpy(), axis=0).max() <= 0.03
    assert not model.guarantee_.degenerate


def test_the_probabilities_agree_with_predict():
    model = FairClassifier(max_gap=0.05).fit(raw(X), LABEL, sensitive_features=GROUP)
    own, base = model.predict_proba(raw(X)), np.column_stack([model.predict_risk(raw(X), label=k) for k in CLASSES])
    assert (CLASSES[own.argmax(axis=1)] == model.predict(raw(X))).all()
    assert (model.decision_function(raw(X)).argmax(axis=1) == own.argmax(axis=1)).all()
    assert own.sum(axis=1) == pytest.approx(1)
    unchanged = own.argmax(axis=1) == base.argmax(axis=1)
    assert own[unchanged] == pytest.approx(base[unchanged], abs=1e-8)


def test_predictions_do_not_depend_on_the_batch_or_the_run():
    first, second = (FairRegressor(max_gap=0.1).fit(X, AMOUNT, sensitive_features=GROUP) for _ in range(2))
    assert first.predict(X[:50]).tolist() == [second.predict(row[None])[0] for row in X[:50]]


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 1e10)])
def test_the_units_do_not_matter(scale, offset):
    usual = FairRegressor(max_mean_gap=10).fit(X, AMOUNT, sensitive_features=GROUP).predict(X)
    model = FairRegressor(max_mean_gap=10 * scale).fit(X, scale * AMOUNT + offset, sensitive_features=GROUP)
    assert (model.predict(X) - offset) / scale == pytest.approx(usual, abs=0.5)


def test_weights_count_in_the_rates_and_widen_the_forecast():
    weight = np.random.default_rng(0).exponential(size=len(X))
    model = FairClassifier(max_gap=0.1).fit(X, LABEL, sensitive_features=GROUP, sample_weight=weight)
    assert 0.1 >= class_gap(model.predict(X), GROUP, weight=weight) == pytest.approx(model.guarantee_.gap)
    plain, weighted = (
        FairRegressor(max_mean_gap=20).fit(X, AMOUNT, sensitive_features=GROUP, sample_weight=each)
        for each in (None, weight)
    )
    assert mean_gap(weighted.predict(X), GROUP, weight) <= 20
    assert np.ptp(weighted.guarantee_.expected_mean_gap_interval) > np.ptp(plain.guarantee_.expected_mean_gap_interval)


def test_copies_of_a_person_are_no_new_evidence():
    X, _, amount, group = people(1000)
    once = FairRegressor(max_mean_gap=25).fit(X, amount, sensitive_features=group).guarantee_
    rows = np.tile(np.arange(1000), 9)
    model = FairRegressor(max_mean_gap=25).fit(X[rows], amount[rows], sensitive_features=group[rows], person_id=rows)
    assert model.guarantee_.n_people == 1000
    assert np.ptp(model.guarantee_.expected_mean_gap_interval) == pytest.approx(
        np.ptp(once.expected_mean_gap_interval), rel=0.1
    )


@pytest.mark.parametrize("estimator", [Linear(), Boosted(**TREES)], ids=type)
def test_a_validation_set_is_where_the_bound_is_exact(estimator):
    new_X, new_label, new_amount, new_group = people(2000, 1, 3)
    model = FairClassifier(estimator, max_gap=0.1)
    model.fit(X, LABEL, sensitive_features=GROUP, validation=(new_X, new_label, new_group))
    assert 0.1 >= class_gap(model.predict(new_X), new_group) == pytest.approx(model.guarantee_.gap)
    model = FairRegressor(estimator, max_gap=0.1)
    model.fit(X, AMOUNT, sensitive_features=GROUP, validation=(new_X, new_amount, new_group))
    assert 0.1 >= threshold_gap(model.predict(new_X), new_group) == pytest.approx(model.guarantee_.gap)


@pytest.mark.parametrize("crossed", [True, False])
def test_several_sensitive_columns_with_unknown_and_small_groups(crossed):
    frame = raw(X).assign(race=GROUP, old=np.where(X[:, 2] + X[:, 3] > 0, "yes", "no"))
    frame.loc[:40, "race"], frame.loc[41:50, "race"] = None, "tiny"
    settings = {"sensitive_columns": ["race", "old"], "unknown_groups": "keep", "min_group_size": 30}
    model = FairRegressor(max_mean_gap=20, crossed=crossed, **settings).fit(frame, AMOUNT)
    frame["predicted"] = model.predict(raw(X))
    for columns in [["race"], ["old"]] + [["race", "old"]] * crossed:
        found = frame.groupby(columns)["predicted"].agg(["mean", "size"])
        assert np.ptp(found["mean"][found["size"] >= 30]) <= 20


@pytest.mark.filterwarnings("default::fairbound.UnsupportedBoundWarning")
def test_too_few_rows_are_reported():
    with pytest.warns(UnsupportedBoundWarning, match="has .* rows and needs about"):
        model = FairRegressor(max_gap=0.08).fit(X[:600], AMOUNT[:600], sensitive_features=GROUP[:600])
    assert not model.guarantee_.supported
    assert model.guarantee_.gap <= 0.08 < model.guarantee_.expected_gap


def test_an_impossible_bound_gives_a_constant_with_a_warning():
    with pytest.warns(DegenerateModelWarning):
        model = FairRegressor(max_gap=1e-4).fit(X[:300], AMOUNT[:300], sensitive_features=GROUP[:300])
    assert np.ptp(model.predict(X)) == 0


@pytest.mark.parametrize(
    "setting",
    [
        *({"pos_label": "plus"}, {"min_rate": 0.1}, {"control_group": "a"}, {"strategy": "refit"}, {"tiers": [0.5]}),
        *({"objective": "balanced_accuracy"}, {"false_positive_cost": 2}, {"selection_rate": 0.5}),
        *({"max_selection_rate": 0.5}, {"constraint": "equalized_odds"}),
    ],
    ids=str,
)
def test_a_setting_for_two_classes_is_an_error(setting):
    with pytest.raises(ValueError, match=r"3 labels .* only with two"):
        FairClassifier(**setting).fit(X, LABEL, sensitive_features=GROUP)


@pytest.mark.parametrize(
    ("model", "y", "arguments", "message"),
    [
        (FairClassifier(), LABEL, {"gain": AMOUNT}, "gain can be used only with two"),
        (FairClassifier(), LABEL, {"strata": X[:, 3] > 0}, "strata can be used only with two"),
        (FairClassifier(), AMOUNT, {}, "FairRegressor"),
        (FairClassifier(), np.arange(len(X)) % 51, {}, "the limit is 50"),
        (FairClassifier(Linear(loss="hinge")), LABEL, {}, "is for two classes"),
        (FairClassifier(LinearRegression()), LABEL, {}, "Give a classifier"),
        (FairRegressor(LogisticRegression()), AMOUNT, {}, "Give a regressor"),
        (FairRegressor(Boosted(monotone_constraints={0: 1})), AMOUNT, {}, "monotone"),
        (FairRegressor(Scores(0)), AMOUNT, {}, "Scores is for two classes"),
        (FairClassifier(Scores(0)), LABEL, {}, "Scores is for two classes"),
        (FairClassifier(strategy="thresholds"), LABEL, {}, "strategy can be used only with two"),
        (FairRegressor(LGBMRegressor(early_stopping_round=3)), AMOUNT, {}, "cannot stop early"),
        (FairRegressor(), LABEL, {}, "one column of numbers"),
        (FairRegressor(), np.append(AMOUNT[1:], np.nan), {}, "NaN or infinity in 1 rows"),
        (FairRegressor(), AMOUNT[1:], {}, "y has"),
        (FairRegressor(max_mean_gap=-1), AMOUNT, {}, "max_mean_gap"),
        (FairRegressor(max_gap=2), AMOUNT, {}, "max_gap"),
        (FairRegressor(), AMOUNT, {"certification": people(seed=1)[::2]}, "without a confidence"),
    ],
)
def test_errors_name_the_cause(model, y, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, sensitive_features=GROUP, **arguments)


def test_equal_opportunity_needs_each_class_in_each_group():
    label = np.where((GROUP == "c") & (LABEL == "plus"), "basic", LABEL)
    with pytest.raises(FairnessError, match="'c': it has no rows with the label 'plus'"):
        FairClassifier(constraint="equal_opportunity").fit(X, label, sensitive_features=GROUP)


def test_another_spelling_of_a_label_is_not_taken_for_a_class():
    labels = np.where(np.median(AMOUNT) < AMOUNT, "yes", "no").astype(object)
    labels[:3] = "Yes "
    with pytest.raises(ValueError, match="letter case"):
        FairClassifier().fit(X, labels, sensitive_features=GROUP)
