"""PreferenceClassifier as users meet it: frames, labels, errors and scikit-learn's tools."""

import numpy as np
import polars as pl
import pytest
import sklearn
from helpers import base_data
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairbound import PreferenceClassifier, load, save

X, y, group = base_data(600)


@pytest.fixture(scope="module")
def model():
    return PreferenceClassifier(preference="both").fit(X, y, sensitive_features=group)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a", "martian", "b"], "no classifier for 'martian'"),
        (pl.DataFrame({"sex": ["a", None, "b"]}), "'sex' is missing .* in 1 of the rows"),
        (None, "Pass sensitive_features"),
        (["a", "b"], "sensitive_features"),
        ([["a", "x"]] * 3, "as in training"),
    ],
)
def test_predicting_needs_a_known_group_for_each_row(model, groups, message):
    with pytest.raises(ValueError, match=message):
        model.predict(X[:3], sensitive_features=groups)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preference": "impcat"}, "Did you mean 'impact'"),
        ({"estimator": LogisticRegression()}, r"Linear\(\) or Kernel\(\)"),
        ({"margin": 0.05}, "margin"),
        ({"baseline_benefits": 40}, "share from 0 to 1"),
        ({"baseline_benefits": [0.4, 0.4]}, "map each group"),
        ({"baseline_benefits": {"a": 0.4}}, "lacks 'b'"),
        ({"baseline_benefits": {"a": 0.4, "c": 0.4}}, "'c'"),
        ({"baseline_benefits": 0.4, "preference": "treatment"}, "no baseline"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        PreferenceClassifier(**settings).fit(X, y, sensitive_features=group)


def test_the_favourable_label_may_be_the_first(model):
    labels = np.where(y == 1, "approve", "refuse")
    other = PreferenceClassifier(preference="both", pos_label="approve").fit(X, labels, sensitive_features=group)
    decisions = other.predict(X, sensitive_features=group)
    np.testing.assert_array_equal(decisions == "approve", model.predict(X, sensitive_features=group))
    np.testing.assert_array_equal(other.decision_function(X, sensitive_features=group) > 0, decisions == "refuse")


def test_several_sensitive_columns_of_a_frame():
    frame = pl.DataFrame(X).with_columns(group=group, old=np.arange(600) % 2)
    shares = {("a", 0): 0.5, ("a", 1): 0.5, ("b", 0): 0.6, "b / 1": 0.7}
    model = PreferenceClassifier(sensitive_columns=["group", "old"], baseline_benefits=shares).fit(frame, y)
    decisions = model.predict(frame.select(reversed(frame.columns)))
    assert decisions[(group == "b") & (np.arange(600) % 2 == 1)].mean() >= 0.7
    with pytest.raises(ValueError, match="'old'"):
        model.predict(frame.drop("old"))


def test_a_sensitive_column_by_position_is_never_taken_from_the_features():
    table = np.column_stack([group == "b", X])
    model = PreferenceClassifier(sensitive_columns=0, baseline_benefits=0.4).fit(table, y)
    assert model.score(table, y) == model.guarantee_.accuracy
    with pytest.raises(ValueError, match="all 4 columns"):
        model.predict(X)


def test_bands_still_find_their_classifier_after_loading(tmp_path):
    bands = pytest.importorskip("pandas").cut(X[:, 2], [-9, 0, 9])
    model = PreferenceClassifier(baseline_benefits=0.4).fit(X, y, sensitive_features=bands)
    save(model, tmp_path / "model.fairbound")
    assert load(tmp_path / "model.fairbound").score(X, y, sensitive_features=bands) == model.guarantee_.accuracy


def test_groups_are_routed_through_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), PreferenceClassifier(baseline_benefits=0.3))
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {"preferenceclassifier__margin": [False, True]}, cv=2, error_score="raise")
        best = search.fit(X, y, sensitive_features=group).best_estimator_
        scores = best.decision_function(X, sensitive_features=group)
        np.testing.assert_array_equal(best.predict(X, sensitive_features=group), scores > 0)
    assert search.best_score_ > 0.7


def test_the_use_of_the_attribute_is_stated(model):
    for text in (PreferenceClassifier.__doc__, str(model.guarantee_)):
        assert "in each decision" in text
