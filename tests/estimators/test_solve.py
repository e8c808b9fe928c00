"""The seams of training: a solver without state, splits that the caller controls, and out-of-fold scores."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import base_data, recount
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairbound import Boosted, FairClassifier, Kernel
from fairbound._data import Blocks, FitArguments
from fairbound._estimators import open_rows, problem_of, searches_on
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
    return search_on(*opened(**settings)).prepared


def search_on(problem, *arguments):
    task = problem.task(*arguments)
    return problem.search(task, problem.learner.prepare(task))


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
    assert warm.calls == 0 < cold.calls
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


@pytest.mark.parametrize("learner", ["linear", "boosted", "adjust"])
def test_the_caller_chooses_the_validation_set(learner):
    (problem, population, data, _), chosen = opened(max_gap=0.1, **LEARNERS[learner]), np.arange(len(y)) % 3 == 0
    model = search_on(problem, population, data, Blocks([chosen])).best()
    assert model.counted.total == chosen.sum()
    assert recount(y[chosen], model.rule.scores(X[chosen]) > 0, group[chosen])[0] <= 0.1


def test_folds_hold_each_row_once_and_are_stratified():
    strata = np.where(X[:, 2] > 0, "high", "low")
    _, population, data, _ = opened(strata=strata)
    folds = np.array([joined(fold) for fold in stratified_folds(population, data, 4, seed=0)])
    assert np.all(folds.sum(axis=0) == 1)
    cell = np.unique(np.column_stack([group, y, strata]), axis=0, return_inverse=True)[1].ravel()
    assert np.ptp([np.bincount(cell, fold) for fold in folds], axis=0).max() <= 1


def test_the_search_sees_the_out_of_fold_scores_of_separate_fits():
    problem, population, data, _ = opened(max_gap=0.1, **LEARNERS["adjust"])
    found = next(searches_on(problem, population, data)).search.prepared.unconstrained.fit.scores
    expected = []
    for fold in map(joined, stratified_folds(population, data, 3, seed=0)):
        expected += (LogisticRegression().fit(X[~fold], y[~fold]).predict_proba(X[fold])[:, 1] - 0.5).tolist()
    assert np.corrcoef(joined(found), expected)[0, 1] > 1 - 1e-4
