"""The seams of training: a solver without state, splits that the caller controls, and out-of-fold scores."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import base_data, recount
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from fairbound import Boosted, FairClassifier, Kernel
from fairbound._data import Blocks, FitArguments
from fairbound._estimators import open_rows, problem_of
from fairbound._estimators.splits import stratified_folds, validation_split
from fairbound._rates import Bound
from fairbound._search import solve, solve_path

X, y, group = base_data(900)
LEARNERS = {
    "linear": {},
    "kernel": {"estimator": Kernel(landmarks=10)},
    "boosted": {"estimator": Boosted(n_estimators=10, num_leaves=4)},
    "adjust": {"estimator": LogisticRegression()},
    "refit": {"estimator": DecisionTreeClassifier(max_depth=3), "strategy": "refit"},
}


def opened(y=y, strata=None, **settings):
    """A model's problem, its population, its data, and the validation split that a fit would make."""
    if isinstance(settings.get("estimator"), Boosted):
        pytest.importorskip("lightgbm")
    model = FairClassifier(**settings)
    problem = problem_of(model)
    _, population, data = open_rows(model, FitArguments(X, y, group, strata=strata), problem.learner.reads_table)
    return problem, population, data, validation_split(problem.learner, population, data, 0)


def prepared(**settings):
    problem, *arguments = opened(**settings)
    return problem.search(*arguments)[0].prepared


def scores(solution):
    return solution.model.rule.scores(X)


def joined(blocks):
    return np.concatenate(blocks.parts)


@pytest.mark.parametrize("settings", [*LEARNERS.values(), {"selection_rate": 0.4}], ids=[*LEARNERS, "fixed rate"])
def test_the_same_constraints_give_the_same_model_whatever_was_asked_before(settings):
    loose, asked, tight = (Bound(gap, selection_rate=settings.get("selection_rate")) for gap in (0.25, 0.15, 0.1))
    first, oracle = solve(prepared(**settings), asked), prepared(**settings)
    solve(oracle, tight)
    solve_path(oracle, [loose, tight])
    assert first.is_feasible and first.multipliers.any()
    np.testing.assert_array_equal(scores(solve(oracle, asked)), scores(first))
    np.testing.assert_array_equal(scores(solve_path(oracle, [asked])[0]), scores(first))


def test_a_warm_start_saves_calls_of_the_oracle():
    class Counting:
        has_uncancelled_form, calls = False, 0

        def fit(self, *arguments):
            self.calls += 1
            return oracle.oracle.fit(*arguments)

    oracle, cold, warm = prepared(), Counting(), Counting()
    first = solve(replace(oracle, oracle=cold), Bound(0.15))
    second = solve(replace(oracle, oracle=warm), Bound(0.15), warm_start=first)
    assert warm.calls == 1 < cold.calls
    assert second.is_feasible and second.cost == pytest.approx(first.cost, abs=0.005)


def test_a_path_meets_each_bound_at_a_cost_that_never_falls():
    gaps = [1, 0.3, 0.2, 0.15, 0.1]
    path = solve_path(prepared(), [Bound(gap) for gap in gaps])
    for gap, solution in zip(gaps, path, strict=True):
        assert solution.is_feasible and recount(y, scores(solution) > 0, group)[0] <= gap
        assert solution.cost == pytest.approx(np.mean((scores(solution) > 0) != y))
    assert np.all(np.diff([solution.cost for solution in path]) >= 0)


def test_constraints_that_no_model_meets_give_the_nearest_model_and_say_so():
    oracle = prepared(max_selection_rate=0.3)
    path = solve_path(oracle, [Bound(min_rate=floor, max_selection_rate=0.3) for floor in (0.1, 0.5, 0.6)])
    assert [solution.is_feasible for solution in path] == [True, False, False]
    assert path[1].model.counted.selection_rate == pytest.approx(np.mean(scores(path[1]) > 0))


@pytest.mark.parametrize("bound", [Bound(0.1, selection_rate=0.5), Bound(0.1, max_selection_rate=0.5)])
def test_constraints_on_other_rates_need_another_oracle(bound):
    with pytest.raises(ValueError, match="prepared for other"):
        solve(prepared(), bound)


@pytest.mark.parametrize("learner", ["boosted", "adjust"])
def test_the_caller_chooses_the_validation_set(learner):
    (problem, population, data, _), chosen = opened(max_gap=0.1, **LEARNERS[learner]), np.arange(len(y)) % 3 == 0
    search, _ = problem.search(population, data, Blocks([chosen]))
    model = search.best()
    assert model.counted.total == chosen.sum()
    assert recount(y[chosen], model.rule.scores(X[chosen]) > 0, group[chosen])[0] <= 0.1


def test_folds_hold_each_row_once_and_are_stratified():
    strata = np.where(X[:, 2] > 0, "high", "low")
    _, population, data, _ = opened(strata=strata)
    folds = np.array([joined(fold) for fold in stratified_folds(population, data, 4, seed=0)])
    assert np.all(folds.sum(axis=0) == 1)
    cell = np.unique(np.column_stack([group, y, strata]), axis=0, return_inverse=True)[1].ravel()
    assert np.ptp([np.bincount(cell, fold) for fold in folds], axis=0).max() <= 1


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_out_of_fold_score_predicts_the_label_without_having_seen_it(learner):
    problem, population, data, held_out = opened(**LEARNERS[learner])
    folds = stratified_folds(population, data, 3, seed=0)
    first = joined(folds[0])
    found, flipped = (
        joined(problem.learner.out_of_fold_scores(problem.task(*arguments, held_out), folds))
        for arguments in ((population, data), opened(y ^ first, **LEARNERS[learner])[1:3])
    )
    assert roc_auc_score(y, found) > 0.78
    np.testing.assert_array_equal(flipped[first], found[first])
    assert np.abs(flipped - found)[~first].mean() > 0.05


def test_out_of_fold_scores_are_those_of_separate_fits():
    problem, population, data, _ = opened()
    folds = stratified_folds(population, data, 2, seed=0)
    found = joined(problem.learner.out_of_fold_scores(problem.task(population, data), folds))
    for fold in map(joined, folds):
        model = FairClassifier(max_gap=1).fit(X[~fold], y[~fold], sensitive_features=group[~fold])
        np.testing.assert_allclose(found[fold], model.decision_function(X[fold]), atol=1e-9)
