import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import base_data, recount
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairbound import FairClassifier, FairRegressor, Kernel, Linear, PreferenceClassifier, SearchFair
from fairbound.metrics import gap_scorer, ratio_scorer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def groups_from(X):
    """Two groups that depend on a row's values alone, so that repeating or reordering rows keeps them."""
    try:
        first = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)[:, 0]
    except (TypeError, ValueError, IndexError):
        return np.arange(len(X)) % 2
    group = np.nan_to_num(np.sin(1e3 * first.astype(np.float32))) > 0
    return group if 0 < group.sum() < len(group) else np.arange(len(group)) % 2


class GroupedFair(FairClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sensitive_features=groups_from(X), sample_weight=sample_weight)


class GroupedRegressor(FairRegressor):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sensitive_features=groups_from(X), sample_weight=sample_weight)


class GroupedSearchFair(SearchFair):
    def fit(self, X, y):
        return super().fit(X, y, groups_from(X))


def random_sampling(estimator):
    if getattr(estimator, "estimator", None) is None:
        return {}
    reason = "rows are drawn at random, so weights do not equal repeats"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [
        GroupedFair(max_gap=0.3),
        GroupedFair(Kernel(landmarks=10), max_gap=0.3),
        GroupedFair(LogisticRegression(), max_gap=0.3),
        GroupedRegressor(),
        GroupedRegressor(Ridge(), max_mean_gap=0.5),
        GroupedSearchFair(),
    ],
    expected_failed_checks=random_sampling,
)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("model", [FairClassifier(max_gap=0.2), SearchFair()], ids=type)
def test_pipeline_and_cross_validate_slice_the_groups(model, routing):
    X, y, group = base_data(900)
    pipeline = Pipeline([("scale", StandardScaler()), ("fair", model)])
    params = {"sensitive_features" if routing else "fair__sensitive_features": group}
    with sklearn.config_context(enable_metadata_routing=routing):
        result = cross_validate(pipeline, X, y, params=params, cv=3, return_estimator=True, return_indices=True)
    assert result["test_score"].min() > 0.65
    for fitted, rows in zip(result["estimator"], result["indices"]["train"], strict=True):
        assert recount(y[rows], fitted.predict(X[rows]), group[rows])[0] <= getattr(model, "max_gap", 0.03)


def test_grid_search_routes_the_groups_to_the_scorers():
    X, y, group = base_data(900)
    pipeline = Pipeline([("scale", StandardScaler()), ("fair", FairClassifier(Linear()))])
    grid = {"fair__max_gap": [0.2, 1.0], "fair__estimator__reg_beta": [1e-3]}
    scoring = {"gap": gap_scorer(), "ratio": ratio_scorer(), "auc": "roc_auc"}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, grid, scoring=scoring, refit="gap", cv=KFold(3), error_score="raise")
        search.fit(X, y, sensitive_features=group)
    assert search.best_params_["fair__max_gap"] == 0.2
    train, test = next(KFold(3).split(X))
    fold = clone(pipeline).set_params(**search.best_params_)
    fold.fit(X[train], y[train], fair__sensitive_features=group[train])
    gap, ratio = recount(y[test], fold.predict(X[test]), group[test])
    assert search.cv_results_["split0_test_gap"][0] == pytest.approx(-gap)
    assert search.cv_results_["split0_test_ratio"][0] == pytest.approx(ratio)
    assert search.cv_results_["mean_test_auc"].min() > 0.75


def test_without_routing_the_scorer_reads_the_sensitive_column_or_names_the_fix():
    X, y, group = base_data(900)
    frame = pd.DataFrame(X, columns=list("uvw")).assign(sex=group)
    grid = {"max_gap": [0.2, 1.0]}
    search = GridSearchCV(FairClassifier(sensitive_columns="sex"), grid, scoring=gap_scorer(), cv=3).fit(frame, y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_params_ == {"max_gap": 0.2}

    blind = GridSearchCV(FairClassifier(), grid, scoring=gap_scorer(), cv=3, error_score="raise")
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        blind.fit(X, y, sensitive_features=group)


def test_the_scorer_finds_the_models_sensitive_column_after_a_pipelines_steps():
    X, y, group = base_data(900)
    table = np.column_stack([X[:, 2] > 0, X[:, :2], group == "a"])
    reorder = make_column_transformer(("passthrough", [3, 0, 1, 2]))
    pipeline = Pipeline([("reorder", reorder), ("fair", FairClassifier(sensitive_columns=0, max_gap=1))]).fit(table, y)
    assert gap_scorer()(pipeline, table, y) == pytest.approx(-recount(y, pipeline.predict(table), group)[0])


def test_the_scorer_gives_a_preference_model_its_groups():
    X, y, group = base_data(900)
    model = PreferenceClassifier().fit(X, y, sensitive_features=group)
    expected = recount(y, model.predict(X, sensitive_features=group), group)[1]
    assert ratio_scorer()(model, X, y, sensitive_features=group) == pytest.approx(expected)


def test_permutation_importance_needs_no_groups():
    X, y, group = base_data()
    model = FairClassifier().fit(X, y, sensitive_features=group)
    importance = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    assert importance.argmax() == 1


@pytest.mark.parametrize("learner", [Linear(), LogisticRegression()], ids=type)
def test_a_shared_learner_is_not_changed_and_fits_are_independent(learner):
    X, y, group = base_data()
    settings = dict(vars(learner))
    first = FairClassifier(learner, max_gap=0.25).fit(X, y, sensitive_features=group)
    before = first.decision_function(X)
    FairClassifier(learner, max_gap=0.2).fit(X[:500], 1 - y[:500], sensitive_features=group[:500])
    assert vars(learner) == settings
    np.testing.assert_array_equal(first.decision_function(X), before)
    for again in (first, clone(first)):
        np.testing.assert_array_equal(again.fit(X, y, sensitive_features=group).decision_function(X), before)
