import numpy as np
import pytest
from helpers import base_data
from scipy import sparse
from sklearn.preprocessing import scale

from fairbound._data.backends.blocks import Block, Blocks, in_memory
from fairbound._solver import curvature
from fairbound._solver.losses import LOSSES, SMOOTH, Duals
from fairbound._solver.objective import Objective, Term
from fairbound._solver.solve import minimise

FORMULAS = {
    "logistic": lambda f: np.logaddexp(0, -f),
    "hinge": lambda f: np.maximum(0, 1 - f),
    "squared": lambda f: (1 - f) ** 2,
    "exponential": lambda f: np.exp(-f),
}


def problem(n=150, d=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X[:, -1] = X[:, 0]  # collinear
    code = 2 * (rng.random(n) < 0.3) + (X[:, 0] + X[:, 1] + 0.5 * rng.standard_normal(n) > 0)
    return X, code, rng.uniform(0.5, 1.5, n) / n


def value(objective, X, code, weight, coef, formulas=FORMULAS):
    f = X @ coef[:-1] + coef[-1]
    total = objective.ridge @ coef**2 + (0 if objective.linear is None else (weight * objective.linear[code]) @ f)
    for term in objective.terms:
        loss = formulas[term.loss]
        total = total + (weight * term.a[code]) @ loss(f) + (weight * term.b[code]) @ loss(-f)
    return total


def oracle(objective, X, code, weight):
    cp = pytest.importorskip("cvxpy")
    formulas = {
        "logistic": lambda f: cp.logistic(-f),
        "hinge": lambda f: cp.pos(1 - f),
        "squared": lambda f: cp.square(1 - f),
        "exponential": lambda f: cp.exp(-f),
    }
    coef = cp.Variable(X.shape[1] + 1)
    cp.Problem(cp.Minimize(value(objective, X, code, weight, coef, formulas))).solve(solver="CLARABEL")
    return value(objective, X, code, weight, coef.value)


def two_sided(loss):
    return Term(loss, np.array([0, 1, 0.3, 1.3]), np.array([1.1, 0.1, 1, 0]))


@pytest.mark.parametrize("beta", [1e-6, 1e-4, 1e-2])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_reaches_the_oracles_minimum(loss, beta):
    X, code, weight = problem()
    objective = Objective((two_sided(loss),), np.append(np.full(8, beta), 1e-10))
    solution = minimise(in_memory(X, code, weight), objective)
    reached = value(objective, X, code, weight, solution.coef)
    assert solution.converged
    assert solution.value == pytest.approx(reached)
    assert reached == pytest.approx(oracle(objective, X, code, weight), rel=1e-4)


@pytest.mark.parametrize("losses", [("hinge", "logistic"), ("squared", "hinge"), ("hinge", "hinge")])
def test_a_sum_of_terms_and_a_linear_one_from_a_warm_start(losses):
    X, code, weight = problem(seed=1)
    rows, ridge = in_memory(X, code, weight), np.full(9, 1e-4)
    start = minimise(rows, Objective((two_sided(losses[0]),), ridge))
    bound = Term(losses[1], np.array([0.2, 0.2, 0, 0]), np.array([0, 0, 0.4, 0.4]))
    objective = Objective((two_sided(losses[0]), bound), ridge, linear=np.array([0.05, 0.05, -0.1, -0.1]))
    reached = value(objective, X, code, weight, minimise(rows, objective, start).coef)
    assert reached == pytest.approx(oracle(objective, X, code, weight), rel=1e-4)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("storage", ["sparse", "pairs", "blocks", "wide"])
def test_storage_does_not_change_the_minimum(storage, loss, monkeypatch):
    X, code, weight = problem()
    objective = Objective((two_sided(loss),), np.full(9, 1e-3))
    expected = minimise(in_memory(X, code, weight), objective).value
    matrix = X if storage == "blocks" else sparse.csr_array(X)
    if storage == "wide":
        monkeypatch.setattr(curvature, "WIDEST_FACTORED", 0)
    cuts = slice(0, 7), slice(7, 7), slice(7, None)
    rows = Blocks([Block(matrix[cut], code[cut], weight[cut], keeps_pairs=storage == "pairs") for cut in cuts])
    assert minimise(rows, objective).value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("keeps_pairs", [False, True])
def test_sparse_products_match_dense_arithmetic(keeps_pairs):
    # An empty row, unsorted columns, and a column stored twice.
    X = sparse.csr_array(([1.0, 2, 3, 4, 5, 6], [2, 0, 1, 1, 3, 2], [0, 2, 2, 5, 6]), (4, 4))
    design, code, values = np.column_stack([X.toarray(), np.ones(4)]), np.array([2, 0, 2, 1]), np.array([1.0, 2, -3, 0])
    block = Block(X, code, np.ones(4), keeps_pairs=keeps_pairs)
    np.testing.assert_allclose(block.gram(values), design.T @ np.diag(values) @ design)
    np.testing.assert_allclose(block.sums_by_code(values, 3), design.T @ np.diag(values) @ np.eye(3)[code])


def test_the_hinge_leaves_a_start_where_no_row_bends():
    X, y, _ = base_data(900)
    X, code = scale(X[300:]), y[300:]
    X = X @ X[:420].T + 1
    objective = Objective((Term("hinge", np.array([0, 1.0]), np.array([1.0, 0])),), np.full(421, 1e-3))
    solution = minimise(in_memory(X, code, np.full(600, 1 / 600)), objective)
    assert solution.converged
    assert solution.value < 0.5


def test_a_sampled_hessian_that_misses_a_column_still_converges():
    X, code, weight = problem(n=120_000, d=3)
    X[:, 2] = np.where(np.arange(len(X)) % 2, 3 * X[:, 1], 0)  # zero on every sampled row
    objective = Objective((two_sided("squared"),), np.full(4, 1e-9))
    design, a, b = np.column_stack([X, np.ones(len(X))]), objective.terms[0].a[code], objective.terms[0].b[code]
    root = np.sqrt(weight * (a + b))
    exact = np.linalg.lstsq(design * root[:, None], root * (a - b) / (a + b))[0]
    reached = minimise(in_memory(X, code, weight), objective).value
    assert reached == pytest.approx(value(objective, X, code, weight, exact), rel=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_slopes_and_curvatures_match_finite_differences(loss):
    f, step = np.linspace(-3.01, 3, 41), 1e-6
    function = SMOOTH.get(loss, Duals(np.full(41, 0.3), np.full(41, 0.6), 2.0).loss)
    below, here, above = (function(f + shift, 0.7, 0.2) for shift in (-step, 0, step))
    for order in (0, 1):
        np.testing.assert_allclose((above[order] - below[order]) / (2 * step), here[order + 1], atol=1e-6)
