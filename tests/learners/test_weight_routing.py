"""Sample weights reach the classifier inside any wrapper, or fitting raises an error."""

import numpy as np
import pytest
from helpers import base_data
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairbound import FairClassifier

X, TRUTH, GROUP = base_data(600)
# Two thirds of the labels are reversed, and have next to no weight. A model that loses the weights learns those.
REVERSED = np.arange(len(X)) % 3 > 0
Y, WEIGHT = TRUTH ^ REVERSED, np.where(REVERSED, 0.01, 3)


def scaled(classifier=None):
    return make_pipeline(StandardScaler(), LogisticRegression() if classifier is None else classifier)


class Wrapper(ClassifierMixin, BaseEstimator):
    """A user's own wrapper, which knows nothing of routing."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y, **arguments):
        self.fitted_ = clone(self.estimator).fit(X, y, **arguments)
        self.classes_ = self.fitted_.classes_
        return self

    def predict(self, X):
        return self.fitted_.predict(X)


WRAPPERS = {
    "pipeline": scaled(),
    "calibrated": CalibratedClassifierCV(scaled(), cv=2),
    "calibrated default": CalibratedClassifierCV(cv=2),
    "fixed threshold": FixedThresholdClassifier(scaled()),
    "tuned threshold": TunedThresholdClassifierCV(scaled(), cv=2, thresholds=3),
    "search": GridSearchCV(scaled(), {"logisticregression__C": [1]}, cv=2),
    "search of scorers": GridSearchCV(scaled(), {}, scoring=["accuracy", "roc_auc"], refit="roc_auc", cv=2),
    "search of steps": GridSearchCV(Pipeline([("last", LogisticRegression())]), {"last": [scaled()]}, cv=2),
    "own search": scaled(LogisticRegressionCV(Cs=[1], cv=2, scoring="accuracy")),
    "one versus rest": OneVsRestClassifier(scaled()),
    "bagging": BaggingClassifier(scaled(), 3),
    "bagged neighbours": BaggingClassifier(KNeighborsClassifier(15), 3),
    "stacking": StackingClassifier([("a", scaled())], scaled(), cv=2),
    "voting": VotingClassifier([("a", scaled()), ("b", "drop")], voting="soft"),
    "elimination": RFE(LogisticRegression(), n_features_to_select=2),
    "selection": make_pipeline(SelectFromModel(LogisticRegression(), threshold=0), LogisticRegression()),
    "adaboost": scaled(AdaBoostClassifier(n_estimators=10)),
    "search of adaboost": GridSearchCV(AdaBoostClassifier(n_estimators=10), {}, cv=2),
    "user's own": scaled(Wrapper(LogisticRegression())),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", WRAPPERS)
def test_the_weights_reach_the_classifier(name, routing):
    with config_context(enable_metadata_routing=routing):
        model = FairClassifier(WRAPPERS[name], max_gap=1).fit(X, Y, sensitive_features=GROUP, sample_weight=WEIGHT)
        assert model.score(X, TRUTH) > 0.7


@pytest.mark.parametrize("name", ["calibrated", "fixed threshold"])
def test_refit_is_as_accurate_inside_a_wrapper(name):
    X, y, group = base_data(1500)
    with config_context(enable_metadata_routing=True):
        bare, wrapped = (
            FairClassifier(each, strategy="refit", max_gap=0.15).fit(X, y, sensitive_features=group).score(X, y)
            for each in (scaled(), WRAPPERS[name])
        )
    assert wrapped > bare - 0.02 > 0.6


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_a_search_scores_its_candidates_with_the_weights(scoring):
    """Without the weights, a tree that is too constrained to split seems better than one that learns the truth."""
    grid = {"decisiontreeclassifier__min_samples_leaf": [1000, 30]}
    model = FairClassifier(GridSearchCV(scaled(DecisionTreeClassifier()), grid, scoring=scoring, cv=2), max_gap=1)
    assert model.fit(X, Y, sensitive_features=GROUP, sample_weight=WEIGHT).score(X, TRUTH) > 0.7
    assert model.estimator.scoring == scoring


def test_a_scorer_that_takes_no_weights_is_an_error():
    search = GridSearchCV(LogisticRegression(), {}, scoring=lambda model, X, y: model.score(X, y))
    with pytest.raises(ValueError, match=r"scoring.*sample_weight"):
        FairClassifier(search).fit(X, Y, sensitive_features=GROUP, sample_weight=WEIGHT)


@pytest.mark.parametrize(
    "estimator",
    [
        CalibratedClassifierCV(KNeighborsClassifier()),
        CalibratedClassifierCV(scaled(KNeighborsClassifier())),
        FixedThresholdClassifier(KNeighborsClassifier()),
        VotingClassifier([("a", scaled()), ("b", KNeighborsClassifier())]),
        StackingClassifier([("a", LogisticRegression())], KNeighborsClassifier()),
        GridSearchCV(Pipeline([("last", LogisticRegression())]), {"last": [KNeighborsClassifier()]}),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_classifier_that_takes_no_weights_is_named(estimator):
    with pytest.raises(ValueError, match=r"KNeighborsClassifier.*sample_weight"):
        FairClassifier(estimator, strategy="refit").fit(X, TRUTH, sensitive_features=GROUP)
