"""The relaxed classifiers, against programs written straight from the paper's formulas."""

import numpy as np
import pytest
from helpers import base_data, recount
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from fairbound import metrics
from fairbound.baselines import RelaxedClassifier
from fairbound.datasets import make_toy

pytestmark = [
    pytest.mark.filterwarnings("ignore:The relaxed constraint is met"),
    pytest.mark.filterwarnings("ignore::fairbound.DegenerateModelWarning"),
]

X, Y, GROUP = base_data(160, share_b=0.4)


def fit(relaxation, tau=0, **settings):
    return RelaxedClassifier(relaxation, tau, reason_points=20, **settings).fit(X, Y, GROUP)


def score(metric, model):
    scores = model.decision_function(X)
    return metric(Y, scores, sensitive_features=GROUP, fairness_notion=model.fairness_notion)


def objective(model):
    hinge = np.maximum(0, 1 - (2 * Y - 1) * model.decision_function(X))
    return hinge.mean() + model.reg_beta * model.coef_ @ model.coef_


def oracle(model, constraints):
    """The least objective over the model's landmarks, given constraints on the compared scores and groups."""
    cp = pytest.importorskip("cvxpy")
    points = model.reason_points_
    similarities = X @ points.T + 1 if model.kernel == "linear" else rbf_kernel(X, points)
    alpha = cp.Variable(len(points))
    risk = cp.mean(cp.pos(1 - cp.multiply(2 * Y - 1, similarities @ alpha)))
    rows = (Y == 1) | (model.fairness_notion == "DDP")
    held = constraints(cp, similarities[rows] @ alpha, GROUP[rows] == "b")
    return cp.Problem(cp.Minimize(risk + model.reg_beta * cp.sum_squares(alpha)), held).solve("CLARABEL")


@pytest.mark.parametrize("notion", ["DDP", "DEO"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("tau", "beta"), [(0, 1e-3), (0, 1e-6), (1e-3, 1e-3), (0.2, 1e-5), (0.2, 1e-2), (9, 1e-3)])
def test_linear_relaxations_match_cvxpy(notion, kernel, tau, beta):
    def zafar(cp, f, plus):
        p = plus.mean()
        return [cp.abs(cp.mean(cp.multiply((plus - p) / (p * (1 - p)), f))) <= tau]

    def donini(cp, f, plus):
        return [cp.abs(cp.mean(cp.multiply(np.where(plus, 1 / plus.mean(), -1 / (~plus).mean()), f))) <= tau]

    for constraints in (zafar, donini):
        model = fit(constraints.__name__, tau, fairness_notion=notion, kernel=kernel, reg_beta=beta)
        assert abs(score(metrics.linear_relaxation, model)) <= tau + 1e-9
        assert objective(model) == pytest.approx(oracle(model, constraints), abs=2e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_unconstrained_matches_cvxpy(kernel):
    model = fit(None, kernel=kernel)
    assert objective(model) == pytest.approx(oracle(model, lambda *_: []), abs=1e-4)
    assert abs(model.gap_) == pytest.approx(recount(Y, model.predict(X), GROUP)[0])


def test_groups_with_the_same_rows_need_no_constraint():
    twice = np.tile(X, (2, 1)), np.tile(Y, 2), np.repeat(["a", "b"], len(Y))
    held, free = (RelaxedClassifier(name).fit(*twice).decision_function(X) for name in ("zafar", None))
    np.testing.assert_allclose(held, free)


@pytest.mark.parametrize(("notion", "kernel", "tau"), [("DDP", "linear", 0), ("DDP", "rbf", 0.1), ("DEO", "rbf", 0)])
def test_convex_concave_is_feasible_and_no_convex_step_improves_it(notion, kernel, tau):
    pytest.importorskip("cvxpy")
    model = fit("convex_concave", tau, fairness_notion=notion, kernel=kernel)
    assert abs(score(metrics.convex_concave_relaxation, fit(None, fairness_notion=notion, kernel=kernel))) > tau
    assert model.feasible_
    assert abs(score(metrics.convex_concave_relaxation, model)) <= tau + 1e-6
    negative = model.decision_function(X)[(Y == 1) | (notion == "DDP")] < 0

    def tangents(cp, f, plus):
        return [
            (own * negative) @ f / own.sum() - cp.mean(cp.minimum(0, f[~own])) <= tau + 1e-6 for own in (plus, ~plus)
        ]

    assert objective(model) == pytest.approx(oracle(model, tangents), abs=1e-3)
    assert objective(model) < 1  # the score 0 is always feasible


@pytest.mark.parametrize(("notion", "kernel"), [("DDP", "linear"), ("DEO", "rbf")])
def test_wu_matches_cvxpy_where_it_is_feasible(notion, kernel):
    pytest.importorskip("cvxpy")
    model = fit("wu", 1.3, tau_lower=1.05, fairness_notion=notion, kernel=kernel)

    def bounds(cp, f, plus):
        upper = cp.mean(cp.pos(1 + f[plus])) + cp.mean(cp.pos(1 - f[~plus])) - 1
        lower = cp.mean(cp.minimum(1, f[plus])) + cp.mean(cp.minimum(1, -f[~plus])) - 1
        return [upper <= 1.3, -lower <= 1.05]

    assert model.feasible_
    assert objective(model) == pytest.approx(oracle(model, bounds), abs=1e-4)
    assert objective(model) > objective(fit(None, kernel=kernel)) + 1e-3


@pytest.mark.parametrize("tau", [0, 0.05, 0.9])
def test_wu_is_infeasible_on_the_toy_data_and_says_so(tau):
    pytest.importorskip("cvxpy")
    toy = make_toy()
    with pytest.warns(ConvergenceWarning, match="infeasible"):
        model = RelaxedClassifier("wu", tau).fit(toy.X, toy.y, toy.sensitive_features)
    assert not model.feasible_
    assert model.violation_ == pytest.approx(1 - tau, abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_wu_bounds_the_true_gap_when_shared_rows_make_it_feasible(seed):
    pytest.importorskip("cvxpy")
    features, y, group = base_data(400, seed, share_b=0.5)
    features = np.sign(features)
    model = RelaxedClassifier("wu", 0.6, tau_lower=0.35).fit(features, y, group)
    assert model.feasible_
    assert -0.35 <= model.gap_ <= 0.6


def test_a_met_relaxation_with_a_large_true_gap_warns():
    toy = make_toy()
    with pytest.warns(ConvergenceWarning, match="relaxed.*true DDP"):
        RelaxedClassifier().fit(toy.X, toy.y, toy.sensitive_features)


@pytest.mark.parametrize("loss", ["hinge", "logistic", "squared", "exponential"])
def test_both_solvers_agree_on_every_loss_when_the_constraint_is_slack(loss):
    pytest.importorskip("cvxpy")
    ours, theirs = (fit(name, 99, loss_name=loss, reg_beta=0.1) for name in ("zafar", "convex_concave"))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.03)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"relaxation": "zaffar"}, "Did you mean 'zafar'"),
        ({"relaxation": "zafar", "tau": -1}, "tau must be"),
        ({"relaxation": "zafar", "tau_lower": 0.1}, "Only relaxation='wu'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(**settings)
