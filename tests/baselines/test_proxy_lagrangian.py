"""Cotter's game: each part against its definition, and the whole against a recount."""

import numpy as np
import pytest
from helpers import base_data, data_folder, recount

from fairbound._searchfair.two_player_game import best_iterate, hinge_slopes, stationary, swap_update
from fairbound.baselines import ProxyLagrangianClassifier
from fairbound.datasets import load_dutch


def test_the_multipliers_are_the_matrixs_leading_eigenvector():
    matrix = np.random.default_rng(0).dirichlet(np.ones(3), 3).T
    np.testing.assert_allclose(stationary(matrix), np.linalg.matrix_power(matrix, 500)[:, 0])


def test_the_swap_update_is_algorithm_2s():
    matrix = np.random.default_rng(1).dirichlet(np.ones(3), 3).T
    multipliers, violations = stationary(matrix), np.array([0, 0.3, -0.3])
    expected = np.array(
        [[matrix[i, j] * np.exp(2 * violations[i] * multipliers[j]) for j in range(3)] for i in range(3)]
    )
    updated = swap_update(matrix, multipliers, violations, 2)
    np.testing.assert_allclose(updated, expected / expected.sum(axis=0))
    assert stationary(updated)[1] > multipliers[1]


def test_slopes_are_those_of_the_hinge_loss_and_the_two_hinge_bounds():
    rng = np.random.default_rng(2)
    scores, sign, plus = 2 * rng.standard_normal(30), rng.choice([-1.0, 1.0], 30), np.arange(30) < 10

    def values(f):
        up, down = np.maximum(0, 1 + f), np.maximum(0, 1 - f)
        loss = np.maximum(0, 1 - sign * f).mean()
        return np.array([loss, up[plus].mean() + down[~plus].mean(), down[plus].mean() + up[~plus].mean()])

    numeric = np.array([(values(scores + 1e-7 * step) - values(scores)) / 1e-7 for step in np.eye(30)]).T
    contrast = np.where(plus, 1 / 10, -1 / 20)
    np.testing.assert_allclose(hinge_slopes(scores, np.array([-sign / 30, contrast, -contrast])), numeric, atol=1e-6)


def test_a_fair_iterate_is_kept_however_many_unfair_ones_there_are():
    errors, gaps = np.array([0.26, 0.25, *[0.21] * 50, 0.35]), np.array([0.001, 0.008, *[0.1] * 50, 0.15])
    assert best_iterate(errors, gaps) == 1
    assert best_iterate(errors, gaps - 0.2) == 2  # all are feasible, so error decides


@pytest.mark.slow
def test_the_game_closes_the_gap_on_dutch():
    dutch = load_dutch(data_folder())
    rows = np.random.default_rng(0).permutation(len(dutch.y))[:10_000]
    X, y, group = 1.0 * (dutch.X[rows] > 0), dutch.y[rows], dutch.sensitive_features[rows]
    model = ProxyLagrangianClassifier().fit(X, y, group)
    assert recount(y, model.predict(X), group)[0] < 0.02
    assert model.score(X, y) > 0.72


@pytest.mark.parametrize(("notion", "constraint"), [("DDP", "demographic_parity"), ("DEO", "equal_opportunity")])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_game_closes_the_gap_and_keeps_accuracy(notion, constraint, kernel):
    X, y, group = base_data()
    steps = 3000 if notion == "DEO" else 800  # DEO is counted on fewer rows of each minibatch, so it settles later
    model = ProxyLagrangianClassifier(fairness_notion=notion, kernel=kernel, reason_points=50, max_iter=steps)
    decisions = model.fit(X, y, group).predict(X)
    gap = recount(y, decisions, group, constraint)[0]
    assert recount(y, X[:, 0] + X[:, 1] > 0, group, constraint)[0] > 0.15
    assert gap == pytest.approx(abs(model.gap_))
    assert gap < 0.03
    assert np.mean(decisions == y) > 0.66


def test_a_wider_tau_is_used_for_accuracy():
    X, y, group = base_data()
    tight, wide = (ProxyLagrangianClassifier(tau, reason_points=50, max_iter=800).fit(X, y, group) for tau in (0, 0.15))
    assert 0.1 < abs(wide.gap_) < 0.17
    assert wide.score(X, y) > tight.score(X, y) + 0.02


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
def test_huge_similarities_do_not_overflow():
    X, y, group = base_data(400)
    model = ProxyLagrangianClassifier(1, kernel="poly", reason_points=40, max_iter=300).fit(3000 * X, y, group)
    assert model.score(3000 * X, y) > 0.7
