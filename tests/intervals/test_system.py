"""A bound's system, against its rows written out one by one."""

from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize

from fairbound._data.groups import Groups
from fairbound._rates import Criterion, make_cells
from fairbound._rates.bound import Bound
from fairbound._rates.notions import Rate

GROUPS = Groups(("group",), tuple((name,) for name in "abcd"))
CELLS = Criterion("equalized_odds").cells(GROUPS)
BOUNDS = [Bound(0.2), Bound(min_ratio=0.7), Bound(0.3, 0.5, 0.45)]


def written_out(bound):
    unit, rows = np.eye(8 + (bound.max_selection_rate is not None)), []
    for high, low in (*permutations(range(4), 2), *permutations(range(4, 8), 2)):
        rows += [] if bound.max_gap is None else [(unit[high] - unit[low], bound.max_gap)]
        rows += [] if bound.min_ratio is None else [(bound.min_ratio * unit[high] - unit[low], 0)]
    rows += [] if bound.max_selection_rate is None else [(unit[8], bound.max_selection_rate)]
    return map(np.array, zip(*rows, strict=True))


@pytest.mark.parametrize("bound", BOUNDS, ids=str)
def test_it_admits_what_its_rows_admit(bound):
    A, b = written_out(bound)
    rates = np.random.default_rng(0).uniform(0.3, 0.6, (A.shape[1], 500)) ** np.linspace(1, 2, 500)
    inside = (A @ rates <= b[:, None]).all(axis=0)
    assert 10 < inside.sum() < 490
    np.testing.assert_array_equal(bound.system(CELLS).admits(rates), inside)
    np.testing.assert_array_equal(bound.system(CELLS).violation(rates).any(axis=0), ~inside)


@pytest.mark.parametrize("bound", BOUNDS, ids=str)
def test_the_nearest_point_inside_is_a_solvers(bound):
    A, b = written_out(bound)
    rates = np.random.default_rng(1).random(A.shape[1])
    step, _ = bound.system(CELLS).nearest(rates, np.eye(len(rates)))
    limits = {"type": "ineq", "fun": lambda move: b - A @ (rates + move)}
    best = minimize(lambda move: move @ move, -rates, constraints=limits, tol=1e-12).x
    np.testing.assert_allclose(step, best, atol=1e-5)


def test_any_share_of_cases_is_a_rate():
    precision = Rate("precision", counted=((1, 1),), among=((0, 1), (1, 1)), rows="selected rows", meaning="")
    weights = np.arange(16.0).reshape(4, 2, 2)
    assert make_cells(GROUPS, [precision]).rates(weights) == pytest.approx([3 / 4, 7 / 12, 11 / 20, 15 / 28])
