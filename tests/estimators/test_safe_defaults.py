"""Under default settings, training never guesses, and never lets a useless or misleading model look fine."""

import re
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import base_data, estimated_data, recount
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairbound import (
    Boosted,
    DegenerateModelWarning,
    FairClassifier,
    FairnessError,
    PreferenceClassifier,
    SearchFair,
    audit,
    compare,
    drivers,
    frontier,
    load,
    monitor,
    report,
    save,
)
from fairbound.metrics import ratio_scorer

X, Y, GROUP = base_data(2000)
WORDS = np.where(Y, "approved", "denied")


@pytest.mark.parametrize("y", [WORDS, pd.Series(1 - Y, name="default")])
@pytest.mark.parametrize(
    "model",
    [
        FairClassifier(min_ratio=0.8),
        FairClassifier(constraint="equal_opportunity"),
        FairClassifier(control_group="a"),
        FairClassifier(max_selection_rate=0.2),
        FairClassifier(false_positive_cost=3),
        PreferenceClassifier(),
    ],
)
def test_the_favourable_label_is_asked_for_when_it_changes_the_model(model, y):
    with pytest.raises(ValueError, match="pos_label"):
        model.fit(X, y, sensitive_features=GROUP)


def test_so_do_a_frontier_of_ratios_and_searchfair():
    with pytest.raises(ValueError, match="pos_label"):
        frontier(FairClassifier(), X, WORDS, sensitive_features=GROUP, ratios=[0.8])
    with pytest.raises(ValueError, match="favourable"):
        SearchFair(fairness_notion="DEO").fit(X, WORDS, sensitive_features=GROUP)


def test_a_guessed_label_trains_a_gap_but_decides_nothing_that_depends_on_it():
    with pytest.warns(UserWarning, match="pos_label"):
        model = FairClassifier(max_gap=0.05).fit(X, WORDS, sensitive_features=GROUP)
    assert recount(Y, model.predict(X) == "approved", GROUP)[0] <= 0.05
    X_new, y_new, group_new = base_data(500, seed=1)
    rows = X_new, np.where(y_new, "approved", "denied")
    models = {"old": X_new[:, 0], "new": model}
    for use in (
        lambda: model.predict_risk(X),
        lambda: monitor(model, X_new, period=np.ones(500), sensitive_features=group_new, min_ratio=0.8),
        lambda: ratio_scorer()(model, X, WORDS, sensitive_features=GROUP),
        lambda: compare(models, *rows, sensitive_features=group_new),
    ):
        with pytest.raises(ValueError, match="pos_label"):
            use()
    assert report(model, *rows, sensitive_features=group_new).to_dict()["pos_label"] == "denied"
    assert compare(models, *rows, sensitive_features=group_new, pos_label="approved").fairer == ["new"]


def test_yes_is_favourable_however_it_sorts():
    model = FairClassifier(min_ratio=0.8).fit(X, np.where(Y, "YES", "no"), sensitive_features=GROUP)
    assert model.favourable_ == "YES"


@pytest.mark.parametrize("hidden", ["small", "unknown"])
def test_training_bounds_a_group_that_no_compared_intersection_holds(hidden):
    X, y, race = base_data(4000, share_b=0.035)
    sex = np.array(["F", "M"], dtype=object)[np.arange(4000) % 2]
    settings = {"min_group_size": 0.025}
    if hidden == "unknown":
        sex[race == "b"], settings = None, {"unknown_groups": "keep"}
    model = FairClassifier(min_ratio=0.8, **settings).fit(X, y, sensitive_features={"race": race, "sex": sex})
    assert recount(y, model.predict(X), race)[1] >= 0.8


def test_training_sets_aside_a_lone_stratum_unless_it_holds_much_of_a_group():
    strata = np.where(np.arange(2000) % 2, "x", "y")
    strata[0] = "z"
    model = FairClassifier(max_gap=0.05).fit(X, Y, sensitive_features=GROUP, strata=strata)
    rates = pd.Series(model.predict(X)[1:]).groupby([GROUP[1:], strata[1:]]).mean().unstack()
    assert np.ptp(rates @ pd.Series(strata[1:]).value_counts(normalize=True)) <= 0.05
    with pytest.raises(FairnessError, match="no other group"):
        model.fit(X, Y, sensitive_features=GROUP, strata=np.where((GROUP == "b") & (X[:, 2] > 0), "w", strata))


def test_a_frozen_model_is_certified_only_on_rows_passed_as_certification():
    X, y, group = base_data(6000)
    model = FairClassifier(FrozenEstimator(DecisionTreeClassifier(max_depth=4).fit(X, y)), max_gap=0.3, confidence=0.9)
    with pytest.raises(ValueError, match="certification="):
        model.fit(X, y, sensitive_features=group)
    model.fit(X, y, sensitive_features=group, certification=base_data(6000, seed=1))
    assert model.guarantee_.scope == "population"


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_model_is_not_judged_on_its_own_training_rows(estimator):
    model = FairClassifier(estimator, max_gap=0.05).fit(X, Y, sensitive_features=GROUP)
    result = compare({"old": X[::-1, 0], "new": model}, X[::-1], Y[::-1], sensitive_features=GROUP[::-1])
    assert (result.fairer, result.to_dict()["trained_here"]) == ([], ["new"])
    assert report(model, X, Y, sensitive_features=GROUP).to_dict()["held_out_verdict"] is None


def test_a_weighted_test_set_gets_the_verdict_of_a_weighted_audit():
    model = FairClassifier(max_gap=0.05).fit(X, Y, sensitive_features=GROUP)
    X_new, y_new, group = base_data(3000, seed=1)
    rows = {"sensitive_features": group, "sample_weight": np.random.default_rng(0).lognormal(size=3000)}
    found, expected = (
        report(model, X_new, y_new, **rows).to_dict(),
        audit(y_new, model.predict(X_new), max_gap=0.05, **rows),
    )
    assert found["held_out"]["model"]["gap_interval"] == pytest.approx(expected.gap_interval)
    assert found["held_out_verdict"] == expected.verdict


class TestEstimatedGroups:
    def test_a_bound_that_only_the_regression_meets_is_not_reported_as_met(self, tmp_path):
        X, y, chance, member = estimated_data()
        with pytest.warns(UserWarning, match="assume"):
            model = FairClassifier(min_ratio=0.9).fit(X, y, group_probabilities=chance)
        assert recount(y, model.predict(X), member)[1] < 0.7
        save(model, tmp_path / "model")
        assert not load(tmp_path / "model").guarantee_.supported
        X, y, chance, member = estimated_data(seed=1)
        found = report(model, X, y, group_probabilities=chance).to_dict()
        assert (found["verdict"], found["held_out_verdict"]) == ("inconclusive", "inconclusive")
        result = audit(y, model.predict(X), group_probabilities=chance, min_ratio=0.8)
        assert result.verdict == "inconclusive"
        assert result.ratio_interval[0] <= recount(y, model.predict(X), member)[1]

    def test_the_bound_follows_the_estimator_that_is_assumed(self):
        X, y, chance, _ = estimated_data(5000)
        model = FairClassifier(min_ratio=0.95, assume="weighted").fit(X, y, group_probabilities=chance)
        low, high = sorted(np.average(model.predict(X), weights=own) for own in (chance, 1 - chance))
        assert model.guarantee_.supported and model.guarantee_.ratio == pytest.approx(low / high)
        assert 0.96 < low / high < 0.995
        assert report(model).to_dict()["verdict"] == "met"


def test_a_model_that_selects_a_tenth_as_many_as_the_unconstrained_one_is_degenerate():
    rng = np.random.default_rng(0)
    group = rng.random(20_000) < 0.3
    score = rng.standard_normal(20_000) - 0.3 * group
    y = score + rng.standard_normal(20_000) > 0.5
    with pytest.warns(DegenerateModelWarning):
        model = FairClassifier().fit(score[:, None], y, sensitive_features=group)
    assert 0.02 < model.predict(score[:, None]).mean() < 0.05
    assert report(model).to_dict()["verdict"] == "degenerate"
    for settings in ({"max_gap": 0.08}, {"max_selection_rate": 0.03}):
        assert not FairClassifier(**settings).fit(score[:, None], y, sensitive_features=group).guarantee_.degenerate


CONTAINERS = {
    "array": lambda column: np.column_stack([X, column]),
    "sparse": lambda column: sparse.csr_array(np.column_stack([X, column])),
    "pandas": lambda column: pd.DataFrame(X).add_prefix("x").assign(x3=np.where(column, "on", "off")),
    "polars": lambda column: pl.DataFrame(X, ["x0", "x1", "x2"]).with_columns(x3=column),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_label_among_the_features_is_an_error(container):
    for model in (FairClassifier(), FairClassifier(LogisticRegression()), PreferenceClassifier()):
        with pytest.raises(ValueError, match="'x3' is the label"):
            model.fit(CONTAINERS[container](Y == 0), Y, sensitive_features=GROUP)


@pytest.mark.parametrize(
    "column",
    [
        np.append(np.nan, Y[1:]),
        np.array([["denied", "withdrawn"], ["funded", "booked"]])[Y, np.arange(2000) % 2],
        np.array([[3, 4, 7], [1, 2, 5]])[Y, np.arange(2000) % 3],
        np.append(1 - Y[:4], Y[4:]),
    ],
    ids=["a blank cell", "more words", "numeric codes", "a few corrections"],
)
def test_so_is_a_recoding_or_a_near_copy_of_the_label(column):
    with pytest.raises(ValueError, match="'status' is the label"):
        FairClassifier().fit(pd.DataFrame({"x": X[:, 0], "status": column}), Y, sensitive_features=GROUP)


def test_a_copy_of_the_attribute_with_a_blank_and_the_number_that_it_was_cut_from_are_read():
    age = np.random.default_rng(0).uniform(18, 80, 2000)
    rows = pd.DataFrame({"x": X[:, 0], "gender": [None, *GROUP[1:]], "age": age, "band": age // 25})
    with pytest.warns(UserWarning, match="also a feature"):
        model = FairClassifier(max_gap=0.2).fit(rows, Y, sensitive_features={"sex": GROUP, "over 40": age >= 40})
    assert model.guarantee_.read_columns == ("gender", "age")


def test_the_label_as_the_group_is_an_error_and_a_decisive_feature_is_not():
    with pytest.raises(ValueError, match="'outcome' repeats the label"):
        FairClassifier().fit(X, Y, sensitive_features={"sex": GROUP, "outcome": WORDS})
    assert FairClassifier(max_gap=1).fit(X, X[:, 1] > 0, sensitive_features=GROUP).score(X, X[:, 1] > 0) > 0.98
    grade = np.digitize(X[:, 1], [-1, 0, 1])
    assert FairClassifier(max_gap=1).fit(grade[:, None], grade > 1, sensitive_features=GROUP).guarantee_.gap < 0.1
    test_result = np.column_stack([X, Y ^ (np.arange(2000) % 50 == 0)])
    assert FairClassifier(max_gap=1).fit(test_result, Y, sensitive_features=GROUP).score(test_result, Y) > 0.97


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_report_says_when_the_model_reads_the_attribute(container):
    rows = CONTAINERS[container](GROUP == "b")
    with pytest.warns(UserWarning, match="'x3'"):
        model = FairClassifier(max_gap=0.05).fit(rows, Y, sensitive_features=GROUP)
        curve = frontier(model, rows, Y, sensitive_features=GROUP, gaps=[0.1])
    assert model.guarantee_.read_columns == ("x3",)
    comparison = compare({"old": X[:, 0], "new": model}, rows, Y, sensitive_features=GROUP)
    others = drivers(model, rows, sensitive_features=GROUP), monitor(model, rows, period=np.ones(2000))
    for result in (model.guarantee_, report(model), curve, comparison, *others):
        text = " ".join(str(result).split())
        assert "reads the sensitive attribute" in text and "does not ask for" not in text


@pytest.mark.parametrize("constraint", ["demographic_parity", "equal_opportunity"])
def test_following_the_advice_on_small_groups_ends_the_warning(constraint):
    pytest.importorskip("lightgbm")
    group = np.where(np.arange(2000) < 80, "c", GROUP)
    model = FairClassifier(Boosted(n_estimators=10), constraint=constraint, max_gap=0.2, margin=False)
    with pytest.warns(UserWarning, match="min_group_size=") as caught:
        model.fit(X, Y, sensitive_features=group)
    advised = int(re.search(r"min_group_size=(\d+)", str(caught[0].message))[1])
    with warnings.catch_warnings(action="error"):
        model.set_params(min_group_size=advised).fit(X, Y, sensitive_features=group)
    assert sorted(model.guarantee_.groups) == ["a", "b"]
