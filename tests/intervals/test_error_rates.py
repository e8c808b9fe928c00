"""Failures, strata, thresholds and scores keep their error rates at the boundary, and a disparity is found soon."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from fairbound import audit
from fairbound._audit.metrics.performance import _of_moments, auc_of
from fairbound._audit.score_distributions import ScoreDistribution
from fairbound._data import Groups
from fairbound._rates import Binomial, Bound, Criterion, Stratified, at_best, at_worst, claims, refutes


def cells_for(n_groups, **notion):
    return Criterion(**notion).cells(Groups(("group",), tuple((g,) for g in range(n_groups))))


def wrong_ends(sizes, alpha, grid, **notion):
    """The greatest chance, over a grid of true rates, that the ends that fail and that pass are wrong."""
    cells = cells_for(len(sizes), **notion)
    (pairs,), tail = cells.comparisons, alpha / claims(Bound(0.1, 0.8).system(cells))
    outcomes = np.array(list(product(*(range(size + 1) for size in sizes))))
    found = [Binomial(each * 1.0, np.array(sizes, float)) for each in outcomes]
    least, most_ratio, most, least_ratio = np.array(
        [at_best(pairs, own, tail) + at_worst(pairs, own, alpha) for own in found]
    ).T
    chances = []
    for rates in product(grid, repeat=len(sizes)):
        top = rates[0] if notion else max(rates)
        gap, ratio = top - min(rates), min(rates) / top
        wrong = [(least > gap) | (most_ratio < ratio), (most < gap) | (least_ratio > ratio)]
        chances.append(wrong @ stats.binom.pmf(outcomes, sizes, rates).prod(axis=1))
    return np.max(chances, axis=0)


@pytest.mark.parametrize(
    ("sizes", "notion"), [((14, 14), {}), ((4, 50), {}), ((7, 6, 3), {}), ((7, 6, 3), {"control": (("group", 0),)})]
)
def test_both_ends_keep_their_level_by_enumeration(sizes, notion):
    chances = wrong_ends(sizes, 0.1, np.linspace(0.001, 0.999, 25 if len(sizes) == 2 else 7), **notion)
    assert (chances <= 0.1).all()
    assert (chances > 0.002).all()


@pytest.mark.parametrize(
    ("bound", "rates"),
    [
        (Bound(0.0), (0.5, 0.5)),
        (Bound(min_ratio=0.8), (0.1, 0.1, 0.08, 0.08)),
        (Bound(0.1, min_rate=0.4), (0.5, 0.4, 0.4)),
    ],
)
def test_large_samples_seldom_fail_on_the_boundary(bound, rates):
    system, total, alpha, runs = bound.system(cells_for(len(rates))), np.full(len(rates), 50_000), 0.2, 300
    draws = np.random.default_rng(0).binomial(total, rates, (runs, len(rates)))
    failures = sum(refutes(Binomial(draw, total), system, alpha / claims(system)) for draw in draws)
    assert 0 < failures <= alpha * runs


@pytest.mark.parametrize(
    ("high", "low", "slope", "offset"), [(0.5, 0.3, 0.8, 0), (0.5, 0.4, 1, 0.05), (0.1, 0.05, 0.8, 0)]
)
def test_a_failure_needs_at_most_twice_the_rows_of_a_score_test(high, low, slope, offset):
    grid = np.linspace(offset / slope, 1, 20_001)[1:-1]
    null = np.array([grid, slope * grid - offset])
    seen = np.array([[high], [low]])
    p, q = null[:, (seen * np.log(null) + (1 - seen) * np.log1p(-null)).sum(axis=0).argmax()]
    rows = int(2 * 1.96**2 * (slope**2 * p * (1 - p) + q * (1 - q)) / (slope * high - low - offset) ** 2) // 20 * 20
    counts = np.rint(rows * np.array([high, 1 - high, low, 1 - low]))
    bound = {"max_gap": offset} if offset else {"min_ratio": slope}
    assert audit([1, 0, 0, 1], [1, 0, 1, 0], sensitive_features=list("aabb"), counts=counts, **bound).verdict == "fail"


@pytest.mark.parametrize(("sizes", "shares"), [((12, 3), (0.3, 0.7)), ((9, 9), (0.5, 0.5)), ((30, 1), (0.9, 0.1))])
def test_a_stratified_rates_limits_keep_their_tail_by_enumeration(sizes, shares):
    outcomes = np.array(list(product(*(range(size + 1) for size in sizes))), float)
    found, every = Stratified(outcomes, 0 * outcomes + sizes, np.array(shares)), np.arange(len(outcomes))
    rates = np.array(list(product(np.linspace(0.001, 0.999, 21), repeat=2)))
    chances, truth = stats.binom.pmf(outcomes, sizes, rates[:, None]).prod(axis=2), (rates @ shares)[:, None]
    for tail in (0.01, 0.3):
        for wrong in (found.lower(every, tail) > truth, found.upper(every, tail) < truth):
            assert tail / 10 < (chances * wrong).sum(axis=1).max() <= tail


@pytest.mark.parametrize("scale", [1, 10**7])
def test_a_stratified_rates_limits_are_near_chernoffs_at_large_sizes(scale):
    sizes, shares = np.array([[4000.0, 900, 300]]) * scale, np.array([0.3, 0.3, 0.4])
    error = np.sqrt((shares**2 * 0.21 / sizes).sum())
    assert 2.7 < (0.3 - Stratified(0.3 * sizes, sizes, shares).lower(0, 0.025)) / error < 3.1


def test_the_one_sided_dkw_inequality_holds_at_every_size():
    n, distance = np.array([[1], [2], [5], [30], [1000]]), np.linspace(0, 1, 200)
    assert (special.smirnov(n, distance) <= np.exp(-2 * n * distance**2) + 1e-15).all()


@pytest.mark.parametrize(("size", "shift"), [(8, 0), (8, 0.5), (2000, 0), (2000, 0.1)])
def test_the_interval_and_the_band_over_all_cutoffs_cover(size, shift):
    rng, group, runs, misses = np.random.default_rng(0), np.repeat([0, 1], size), 60, np.zeros(3)
    for _ in range(runs):
        scores = rng.random(2 * size) + shift * group
        found = audit(None, scores, sensitive_features=group, task="regression", confidence=0.6).to_dict()
        (least, most), (curves,) = found["gap_interval"], found["curves"]
        truth = np.clip(1 + np.array([[0], [shift]]) - curves["cutoffs"], 0, 1)
        misses += least > shift, most < shift, (abs(truth - curves["rates"]).max(axis=1) > curves["margins"]).any()
    assert (misses <= runs * np.array([0.2, 0.2, 0.4])).all()


@pytest.mark.parametrize(("size", "shift"), [(5, 0.5), (5, 2), (400, 1)])
def test_the_intervals_of_auc_and_of_the_mean_difference_cover(size, shift):
    draws = np.random.default_rng(0).normal([[0], [shift]], 1, (1000, 2, size))
    pairs = [[ScoreDistribution.of(own, None, None, None) for own in pair] for pair in draws]
    low, high = auc_of([(bad.curve(False), good.curve(False)) for bad, good in pairs], 0.025, low=False)[2]
    assert np.mean((low > special.ndtr(shift / 2**0.5)) | (high < special.ndtr(shift / 2**0.5))) <= 0.05
    low, high = np.transpose(
        [list(_of_moments([own.moments[0] for own in pair], 0, 0.025, False))[1][2][:, 1] for pair in pairs]
    )
    assert np.mean((low > shift) | (high < shift)) == pytest.approx(0.05, abs=0.02)
