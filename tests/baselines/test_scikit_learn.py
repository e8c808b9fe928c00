"""The baselines as scikit-learn estimators, and the rules that choose among them."""

import numpy as np
import pytest
import sklearn
from helpers import base_data
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairbound import baselines, metrics
from fairbound.baselines import best_accuracy, best_fair_accuracy, nvp, paper_grid

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::fairbound.DegenerateModelWarning"),
]

RESULTS = {
    "mean_test_accuracy": [0.90, 0.85, 0.82, 0.70, np.nan],
    "mean_test_gap": [-0.20, -0.04, -0.01, 0.0, np.nan],
}


class AlternatingGroups:
    """scikit-learn's checks pass no groups."""

    def fit(self, X, y):
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, y, np.arange(rows) % 2)


class Relaxed(AlternatingGroups, baselines.RelaxedClassifier):
    pass


class ProxyLagrangian(AlternatingGroups, baselines.ProxyLagrangianClassifier):
    pass


@parametrize_with_checks([Relaxed(tau=0.5), ProxyLagrangian(tau=0.2, max_iter=60)])
def test_common_checks(estimator, check):
    check(estimator)


def test_each_rule_makes_its_own_choice():
    assert (best_accuracy(RESULTS), best_fair_accuracy(RESULTS), nvp(RESULTS)) == (0, 1, 2)
    assert nvp(RESULTS, share=0.5) == 3


def test_without_a_fair_candidate_the_fairest_is_chosen_with_a_warning():
    with pytest.warns(UserWarning, match="candidate.*0.05"):
        assert best_fair_accuracy({"mean_test_accuracy": [0.9, 0.8], "mean_test_gap": [-0.3, -0.1]}) == 1


def test_a_search_without_the_scores_says_what_to_pass():
    with pytest.raises(ValueError, match="scoring="):
        nvp({"mean_test_score": [0.9]})


def test_the_papers_grids():
    assert paper_grid("linear", 38) == {"reg_beta": [1e-6, 1e-5, 1e-4, 1e-3, 1e-2]}
    assert paper_grid("rbf", 38)["gamma"] == [0.001, 0.01, 1 / 38, 0.1, 1]
    assert paper_grid("rbf", 10)["gamma"] == [0.01, 0.1, 1, 10]


@pytest.mark.parametrize(("rule", "tau"), [(best_accuracy, 9), (nvp, 0.4), (best_fair_accuracy, 0)])
def test_rules_serve_as_refit(rule, tau):
    X, y, group = base_data(3000)
    scoring = {"accuracy": "accuracy", "gap": metrics.gap_scorer()}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(baselines.RelaxedClassifier(), {"tau": [0, 0.4, 9]}, scoring=scoring, refit=rule, cv=2)
        search.fit(X, y, sensitive_features=group)
    assert search.best_params_ == {"tau": tau}
