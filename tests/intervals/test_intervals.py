"""The exact limits: their validity at the boundary, and their agreement with a plain restatement."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import optimize, stats

from fairbound._audit.metrics.sample_size import rows_needed, rows_to_refute
from fairbound._data.groups import Groups
from fairbound._rates.bound import Bound
from fairbound._rates.cells import make_cells
from fairbound._rates.inference.evidence import Binomial, lower_limit, upper_limit
from fairbound._rates.inference.intervals import at_best, is_proven, worst_case
from fairbound._rates.notions import rates_of


def cells_for(n_groups, constraint="demographic_parity"):
    return make_cells(Groups(("group",), tuple((g,) for g in range(n_groups))), rates_of(constraint))


def worst(accepted, total, alpha):
    return worst_case(cells_for(len(total)), np.array(accepted, float), np.array(total, float), alpha)


def best_case(accepted, total, tail):
    return at_best(cells_for(len(total)).comparisons[0], Binomial(accepted, total), tail)


def restated(accepted, total, alpha):
    """The same bound, pair by pair, from scipy.stats."""
    gap, ratio, i = 0, 1, np.arange(1, 65)
    for (x, n), (y, m) in permutations(zip(accepted, total, strict=True), 2):
        r = 2.0 ** np.clip(round(np.log2(n / m) / 2), -3, 3)

        def excess(t, r=r):
            return ((1 + t) * np.exp(-t) if r == 1 else (r * np.exp(-t / r) - np.exp(-t)) / (r - 1)) - alpha

        t = optimize.brentq(excess, 0, 500)
        upper = stats.beta.isf(np.exp(-t * i / 64), x + 1, n - x) if x < n else np.ones(64)
        lower = stats.beta.ppf(np.exp(-t * (65 - i) / (64 * r)), y, m - y + 1) if y else np.zeros(64)
        gap, ratio = max(gap, (upper - lower).max()), min(ratio, (lower / upper).min())
    return gap, ratio


@pytest.mark.parametrize("total", [1, 10, 1000, 10**6, 10**8])
def test_limits_leave_no_more_than_their_tail_and_hardly_less(total):
    x = np.unique(np.clip([1, 2, total // 1000, total // 2, total - 1, total], 1, total))[:, None]
    tail = np.array([1e-14, 1e-6, 0.025, 0.5, 0.97])
    above = stats.binom.sf(x - 1, total, lower_limit(x, total, tail))
    assert (above <= tail).all()
    assert (above >= 0.99 * tail).all()
    assert (stats.binom.cdf(total - x, total, upper_limit(total - x, total, tail[1:])) <= 1.001 * tail[1:]).all()
    assert lower_limit(0, total, 0.05) == 0
    assert upper_limit(total, total, 0.05) == 1


@pytest.mark.parametrize("seed", range(12))
def test_worst_case_agrees_with_a_plain_restatement(seed):
    rng = np.random.default_rng(seed)
    total = np.rint(10 ** rng.uniform(0.5, 4.5, rng.integers(2, 6))).astype(int)
    accepted = rng.binomial(total, rng.choice([0.01, 0.3, 0.5, 0.99]))
    assert worst(accepted, total, 0.05) == pytest.approx(restated(accepted, total, 0.05), abs=1e-6)


def test_the_margin_is_narrower_than_two_separate_limits():
    separate = upper_limit(750, 1500, 0.05) - lower_limit(2250, 4500, 0.05)
    assert worst([2250, 750], [4500, 1500], 0.1)[0] < 0.75 * separate


@pytest.mark.parametrize(("sizes", "alpha"), [((10, 10), 0.05), ((10, 10), 0.5), ((10, 45), 0.1), ((2, 130), 0.1)])
def test_two_groups_are_wrongly_certified_at_most_alpha_of_the_time_by_enumeration(sizes, alpha):
    n, m = sizes
    limits = np.array([[worst([x, y], sizes, alpha) for y in range(m + 1)] for x in range(n + 1)])
    edge = np.array([0, 1e-4, 1e-3, 0.01])
    grid = np.concatenate([edge, np.linspace(0.025, 0.975, 39), 1 - edge])
    first, second = (stats.binom.pmf(np.arange(size + 1), size, grid[:, None]) for size in sizes)
    most = 0
    for (i, p), (j, q) in product(enumerate(grid), repeat=2):
        if p != q:  # any bound just tighter than the truth is wrongly certified by these outcomes
            wrong = (limits[..., 0] < abs(p - q)) | (limits[..., 1] > min(p, q) / max(p, q))
            most = max(most, first[i] @ wrong @ second[j])
    assert alpha / 5 < most <= alpha


def test_three_groups_need_no_correction_by_enumeration():
    sizes, alpha = (10, 10, 4), 0.2
    outcomes = np.array(list(product(*(range(size + 1) for size in sizes))))
    gaps, ratios = np.array([worst(outcome, sizes, alpha) for outcome in outcomes]).T
    for rates in product([0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.999], repeat=3):
        wrong = (gaps < np.ptp(rates)) | (ratios > min(rates) / max(rates))
        assert stats.binom.pmf(outcomes, sizes, rates).prod(axis=1) @ wrong <= alpha


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "rates"),
    [
        ((4500, 1500), (0.45, 0.37)),
        ((20_000, 20_000), (0.004, 0.002)),
        ((5000, 800), (0.999, 0.97)),
        ((50_000, 10), (0.2, 0.7)),
        ((3000, 3000, 900, 400), (0.5, 0.5, 0.45, 0.4)),
    ],
)
def test_large_samples_are_wrongly_certified_at_most_alpha_of_the_time(sizes, rates):
    alpha, runs = 0.2, 300
    draws = np.random.default_rng(0).binomial(sizes, rates, (runs, len(sizes)))
    gaps, ratios = np.array([worst(draw, sizes, alpha) for draw in draws]).T
    wrong = (gaps < np.ptp(rates)) | (ratios > min(rates) / max(rates))
    assert wrong.sum() <= stats.binom.ppf(0.99, runs, alpha)


def test_the_worst_comparison_counts_and_cells_of_different_rates_are_never_paired():
    accepted, total = np.array([900.0, 880, 100, 200]), np.full(4, 1000.0)
    both = worst_case(cells_for(2, "equalized_odds"), accepted, total, 0.05)
    assert both == pytest.approx(worst([100, 200], [1000, 1000], 0.05))


def test_an_empty_cell_gives_no_limit_and_no_acceptances_give_no_ratio():
    assert np.isnan(worst([5, 0], [10, 0], 0.05)).all()
    assert worst([0, 0], [500, 500], 0.05)[1] == 0


def test_best_case_is_sharper_than_the_distance_between_separate_limits():
    accepted, total = np.array([600.0, 300, 0]), np.array([1000.0, 1000, 0])
    floor, ceiling = stats.beta.ppf(0.01, 600, 401), stats.beta.isf(0.01, 301, 700)
    gap, ratio = best_case(accepted, total, 0.01)
    assert floor - ceiling < gap < 0.3
    assert 0.5 < ratio < ceiling / floor
    assert best_case(np.array([5.0, 4]), np.array([10.0, 10]), 0.01) == (0, 1)


@pytest.mark.parametrize("bound", [Bound(max_gap=0.1), Bound(min_ratio=0.8), Bound(0.1, 0.8)])
def test_rows_needed_grows_only_the_small_group_and_by_little_more_than_it_must(bound):
    cells, total = cells_for(3), np.array([20_000.0, 5000, 12])
    needed = rows_needed(bound.system(cells), total / 2, total, 0.05)
    assert needed[:2].tolist() == [20_000, 5000]
    assert is_proven(bound.system(cells), needed / 2, needed, 0.05)
    fewer = needed * [1, 1, 0.85]
    assert not is_proven(bound.system(cells), fewer / 2, fewer, 0.05)


def test_rows_needed_when_there_are_enough_none_or_too_large_a_gap():
    cells, total = cells_for(2), np.array([1000.0, 1000])
    assert rows_needed(Bound(0.2).system(cells), total / 2, total, 0.05).tolist() == [1000, 1000]
    assert rows_needed(Bound(0.2).system(cells), np.array([500.0, 0]), np.array([1000.0, 0]), 0.05) is None
    assert rows_needed(Bound(0.2).system(cells), np.array([500.0, 200]), total, 0.05) is None
    assert rows_needed(Bound(0.0).system(cells), total / 2, total, 0.05) is None


def test_rows_to_refute_grows_the_groups_that_break_the_bound():
    cells, total, rates = cells_for(3), np.array([50.0, 50, 50]), np.array([0.6, 0.5, 0.44])
    needed = rows_to_refute(Bound(0.12).system(cells), rates * total, total, 0.01)
    assert needed[1] == 50
    assert best_case(rates * needed, needed, 0.01)[0] > 0.12
    assert rows_to_refute(Bound(0.2).system(cells), rates * total, total, 0.01) is None
