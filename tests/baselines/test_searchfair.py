import numpy as np
import pytest
from helpers import base_data, data_folder, recount
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel, polynomial_kernel, rbf_kernel
from sklearn.svm import LinearSVC

from fairbound import DegenerateModelWarning, SearchFair
from fairbound.datasets import load_dutch

SIMILARITIES = {
    "linear": lambda A, B: A @ B.T + 1,
    "rbf": lambda A, B: rbf_kernel(A, B, gamma=1 / 3),
    "poly": lambda A, B: polynomial_kernel(A, B, degree=3, gamma=1 / 3, coef0=1),
    laplacian_kernel: laplacian_kernel,
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("kernel", "notion", "regularizer", "beta", "decimals", "landmarks"),
    [
        ("linear", "DDP", "wu", 1e-6, 9, 40),
        ("rbf", "DDP", "wu", 1e-6, 9, 40),
        ("rbf", "DEO", "wu", 1e-2, 9, 40),
        ("poly", "DDP", "wu", 1e-4, 9, 40),
        (laplacian_kernel, "DDP", "linear", 1e-3, 9, 40),
        # Whole numbers give many equal rows and equal landmarks, which are merged.
        ("linear", "DDP", "wu", 1e-1, 0, 100),
        ("rbf", "DDP", "wu", 1e-2, 0, 100),
        # So many features are factorised in single precision.
        (laplacian_kernel, "DDP", "wu", 1e-6, 9, 180),
    ],
)
def test_the_model_solves_problem_6_at_its_lambda(kernel, notion, regularizer, beta, decimals, landmarks):
    cp = pytest.importorskip("cvxpy")
    X, y, group = base_data(200)
    X = X.round(decimals)
    model = SearchFair(notion, regularizer, kernel=kernel, reg_beta=beta, reason_points=landmarks).fit(X, y, group)
    assert model.lambda_ != 0
    K = SIMILARITIES[kernel](X, model.reason_points_)
    np.testing.assert_allclose(model.decision_function(X), K @ model.coef_, atol=1e-7)

    alpha = cp.Variable(landmarks)
    counted = (y == 1) | (notion == "DDP")
    f, sign = K @ alpha, np.sign(model.lambda_)
    larger, smaller = sign * f[(group == "b") & counted], sign * f[(group == "a") & counted]
    wu = cp.mean(cp.pos(1 + larger)) + cp.mean(cp.pos(1 - smaller))
    penalty = wu if regularizer == "wu" else cp.mean(larger) - cp.mean(smaller)
    risk = cp.mean(cp.pos(1 - cp.multiply(2 * y - 1, f)))
    objective = risk + abs(model.lambda_) * penalty + beta * cp.sum_squares(alpha)
    least = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    alpha.value = model.coef_
    assert objective.value == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize("loss", ["hinge", "logistic", "squared", "exponential"])
@pytest.mark.parametrize(("notion", "constraint"), [("DDP", "demographic_parity"), ("DEO", "equal_opportunity")])
def test_the_search_closes_the_gap(notion, constraint, loss):
    X, y, group = base_data()
    model = SearchFair(notion, loss_name=loss, wu_bound=loss).fit(X, y, group)
    assert recount(y, model.predict(X), group, constraint)[0] < 0.01
    assert model.score(X, y) > 0.68


@pytest.mark.slow
def test_single_precision_on_large_data_reaches_the_minimum_of_liblinear():
    rng = np.random.default_rng(0)
    X, beta = rng.normal(size=(4000, 8)), 1e-3
    y = X[:, 0] * X[:, 1] + rng.normal(size=len(X)) > 0
    model = SearchFair(kernel="rbf", reg_beta=beta, reason_points=400, stop_criterion=1).fit(X, y, X[:, 2] > 0)
    K = rbf_kernel(X, model.reason_points_)
    other = LinearSVC(loss="hinge", C=1 / (2 * beta * len(X)), fit_intercept=False, tol=1e-5, max_iter=10**5).fit(K, y)
    ours, least = (
        np.maximum(0, 1 - (2 * y - 1) * (K @ alpha)).mean() + beta * alpha @ alpha
        for alpha in (model.coef_, other.coef_[0])
    )
    assert ours == pytest.approx(least, rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("income", [1e4, 5e5])
def test_an_unscaled_column_does_not_hide_the_others(income):
    X, y, group = base_data(600)
    wider = np.column_stack([X, np.random.default_rng(1).normal(income, 0.3 * income, len(X))])
    with_income, without = (SearchFair(stop_criterion=0.03).fit(each, y, group).score(each, y) for each in (wider, X))
    assert with_income == pytest.approx(without, abs=0.03)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_nearly_flat_objective_does_not_mislead_the_search():
    """On Dutch's categories, models with gaps from -0.1 to 0.15 solve the problem almost equally well."""
    dutch = load_dutch(data_folder())
    gaps = []
    for rows in np.split(np.random.default_rng(0).permutation(len(dutch.y))[:48_000], 6):
        X, y, group = 1.0 * (dutch.X[rows] > 0), dutch.y[rows], dutch.sensitive_features[rows]
        gaps.append(recount(y, SearchFair().fit(X, y, group).predict(X), group)[0])
    assert np.median(gaps) < 0.05


def test_the_gradient_at_the_zero_function_is_that_of_appendix_a():
    X, y, group = base_data(200)
    model = SearchFair(kernel="rbf", reason_points=30).fit(X, y, group)
    K = rbf_kernel(X, model.reason_points_, gamma=1 / 3)
    of_loss, of_bound = -(2 * y - 1) @ K / len(y), K[group == "b"].mean(axis=0) - K[group == "a"].mean(axis=0)
    norms = [np.linalg.norm(of_loss + size * of_bound) for size in np.linspace(0, np.sign(model.lambda_), 2001)]
    assert model.gradient_at_zero_ == pytest.approx(min(norms), rel=1e-3)


def test_it_warns_when_the_zero_function_is_a_solution():
    """Each row occurs with both labels, so no score does better than 0."""
    X, y = np.random.default_rng(0).normal(size=(50, 2)).repeat(2, axis=0), np.arange(100) % 2
    with pytest.warns(UserWarning) as caught:
        model = SearchFair().fit(X, y, X[:, 0] > 0)
    assert model.gradient_at_zero_ == 0
    assert any("zero function" in str(warning.message) for warning in caught)


def test_lambda_is_positive_when_it_pushes_the_larger_group_value_down():
    X, y, group = base_data(600)
    assert SearchFair().fit(X, y, group == "a").lambda_ > 0
    assert SearchFair().fit(X, y, group == "b").lambda_ < 0


def test_without_a_stop_criterion_every_step_is_run_and_the_fairest_is_kept():
    X, y, group = base_data()
    model = SearchFair(stop_criterion=0).fit(X, y, group)
    assert len(model.trace_) == 12
    assert recount(y, model.predict(X), group)[0] == pytest.approx(min(abs(trial.gap) for trial in model.trace_))


def test_a_bracket_that_is_too_narrow_is_widened():
    X, y, group = base_data()
    model = SearchFair(lambda_max=0.01).fit(X, y, group)
    assert abs(model.lambda_) > 0.1
    assert recount(y, model.predict(X), group)[0] < 0.01


def test_it_warns_when_the_gap_stays_large_or_the_model_is_constant():
    X, y, group = base_data()
    with pytest.warns(ConvergenceWarning, match="fairest.*DDP of 0.2"):
        SearchFair(max_search_iter=0).fit(X, y, group)
    with pytest.warns(DegenerateModelWarning) as caught:
        SearchFair().fit(np.ones_like(X), y, group)
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize(("points", "expected"), [(None, 210), (0.1, 30), (1.0, 300), (1, 1), (5000, 300)])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_reason_points_is_a_share_or_a_count(points, expected):
    X, y, group = base_data(300)
    assert len(SearchFair(reason_points=points).fit(X, y, group).reason_points_) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fairness_notion": "DPP"}, "Did you mean 'DDP'"),
        ({"kernel": "gauss"}, "Choose from: 'linear'"),
        ({"reg_beta": 0}, "above 0"),
        ({"reason_points": 1.5}, "share"),
        ({"kernel": lambda A, B: A}, "each pair of rows"),
    ],
)
def test_bad_settings_name_the_fix(settings, message):
    with pytest.raises(ValueError, match=message):
        SearchFair(**settings).fit(*base_data(100))


def test_three_groups_are_sent_to_fair_classifier():
    X, y, _ = base_data(90)
    with pytest.raises(ValueError, match="exactly two groups.*FairClassifier"):
        SearchFair().fit(X, y, np.arange(90) % 3)


def test_labels_without_a_convention_are_pointed_out():
    X, y, group = base_data(200)
    with pytest.warns(UserWarning, match="'deny'.*favourable") as caught:
        SearchFair(stop_criterion=1).fit(X, np.where(y, "approve", "deny"), group)
    assert caught[0].filename == __file__
