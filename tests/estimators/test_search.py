"""The search against an independent optimum, and against itself at other bounds."""

from itertools import permutations

import numpy as np
import pytest
from helpers import CONDITIONS, base_data, recount, seeded_problem
from scipy.optimize import Bounds, LinearConstraint, milp

from fairbound import FairClassifier, frontier, load, report, save


def fewest_errors(pattern, y, group, constraint, max_gap):
    """The least error of any decision by pattern that meets the bound, by a mixed-integer programme."""
    rows = []
    for labels in CONDITIONS[constraint]:
        cells = [(group == name) & np.isin(y, labels) for name in np.unique(group)]
        rates = [np.bincount(pattern, cell) / cell.sum() for cell in cells]
        rows += [high - low for high, low in permutations(rates, 2)]
    cost = np.bincount(pattern, 1 - 2 * y) / len(y)
    best = milp(cost, constraints=LinearConstraint(rows, ub=max_gap), integrality=1, bounds=Bounds(0, 1))
    return y.mean() + best.fun


@pytest.mark.parametrize("seed", range(8))
def test_it_is_within_half_a_point_of_a_mixed_integer_programme(seed):
    """With a column for each of a score's 30 values in each group, any decision by score and group is a linear rule."""
    rng, constraint = np.random.default_rng(seed), list(CONDITIONS)[seed % 4]
    group = rng.integers(2 + seed % 3 // 2, size=4000)
    score = rng.standard_normal(4000) - 0.6 * group
    y = (1.5 * score + rng.logistic(size=4000) > 0).astype(int)
    pattern = np.unique(30 * group + np.argsort(np.argsort(score)) * 30 // 4000, return_inverse=True)[1]
    X = np.eye(pattern.max() + 1)[pattern]
    model = FairClassifier(constraint=constraint, max_gap=0.05, margin=False).fit(X, y, sensitive_features=group)
    assert recount(y, model.predict(X), group, constraint)[0] <= 0.05
    assert -1e-9 <= 1 - model.score(X, y) - fewest_errors(pattern, y, group, constraint, 0.05) <= 0.005


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_a_looser_bound_costs_little_more(seed):
    X, y, group, constraint = seeded_problem(seed)
    models = (FairClassifier(constraint=constraint, max_gap=gap) for gap in (0.02, 0.06, 0.13))
    errors = np.array([1 - model.fit(X, y, sensitive_features=group).score(X, y) for model in models])
    assert np.max(errors - np.minimum.accumulate(errors)) <= 0.005


def test_a_hundred_groups_meet_the_bound_without_a_constant_model():
    X, y, _ = base_data(20_000)
    group = np.random.default_rng(1).integers(100, size=len(y))
    X = np.column_stack([X, np.eye(100)[group]])
    model = FairClassifier(constraint="equalized_odds", max_gap=0.1).fit(X, y, sensitive_features=group)
    assert recount(y, model.predict(X), group, "equalized_odds")[0] <= 0.1
    assert model.score(X, y) > 0.72


def with_one_unknown():
    X, y, group = base_data()
    return X, y, np.where(np.arange(len(y)) == 7, "Unknown", group)


@pytest.mark.filterwarnings("ignore::fairbound.DegenerateModelWarning")
def test_a_group_of_one_row_is_named_with_the_remedy():
    X, y, group = with_one_unknown()
    with pytest.warns(UserWarning, match="'Unknown' has 1.*min_group_size"):
        FairClassifier(max_gap=0.8).fit(X, y, sensitive_features=group)


@pytest.mark.parametrize("size", [30, 0.02])
def test_a_small_group_is_left_out_of_the_bound_and_named(size, tmp_path):
    X, y, group = with_one_unknown()
    model = FairClassifier(constraint="equalized_odds", max_gap=0.1, min_group_size=size).fit(
        X, y, sensitive_features=group
    )
    save(model, tmp_path / "model.fairbound")
    model, known = load(tmp_path / "model.fairbound"), group != "Unknown"
    gap = recount(y[known], model.predict(X)[known], group[known], "equalized_odds")[0]
    assert model.guarantee_.gap == pytest.approx(gap) and gap <= 0.1 and model.score(X, y) > 0.7
    assert model.guarantee_.groups == ["a", "b"] and "Unknown" in str(model.guarantee_)
    summary = report(model, X[:900], y[:900], sensitive_features=group[:900])
    assert "Unknown" in str(summary) and "Unknown" in str(summary.to_dict())
    assert len(frontier(model, X, y, sensitive_features=group, gaps=[0.15]).to_dict()["points"]) == 2


def test_a_certificate_covers_only_the_groups_that_are_large_enough():
    X, y, group = with_one_unknown()
    model = FairClassifier(max_gap=0.35, confidence=0.9, min_group_size=30).fit(X, y, sensitive_features=group)
    assert model.guarantee_.scope == "population" and "Unknown" in str(model.guarantee_)
