"""False alarms are as rare as promised, and true ones come soon."""

from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest
from helpers import base_data, data_folder
from scipy.stats import binom, multinomial

from fairbound import FairClassifier, monitor
from fairbound._data import code_groups
from fairbound._drift import least_shifts
from fairbound._rates import Bound, Criterion, Periods, sequential_test, spending

CELLS = Criterion().cells(code_groups(np.array(["a", "b"]))[0])
AGAINST_A = Criterion(control=(("group", "a"),)).cells(code_groups(np.array(["a", "b"]))[0])
EDGES = [
    (Bound(max_gap=0.05), (0.5, 0.45)),
    (Bound(max_gap=0.0), (0.03, 0.03)),
    (Bound(min_ratio=0.8), (0.72, 0.9)),
    (Bound(min_rate=0.3), (0.3, 0.3)),
]


def evidence(bound, accepted, sizes, guess, cells=CELLS):
    accepted, sizes = (np.asarray(each, float)[..., None] for each in (accepted, sizes))
    periods = Periods(accepted, sizes, sizes.sum(axis=1), np.array(guess))
    return np.exp(sequential_test(bound.system(cells), periods).log_evidence)


@pytest.mark.parametrize(("bound", "rates"), EDGES)
@pytest.mark.parametrize("guess", [(0.5, 0.5), (0.99, 0.01)])
def test_at_the_edge_of_the_bound_a_bet_returns_at_most_its_stake(bound, rates, guess):
    """The exact mean over every outcome of a period. Ville's inequality needs nothing else."""
    sizes = 9, 5
    mean = sum(
        binom.pmf(counts, sizes, rates).prod() * evidence(bound, [counts], [sizes], guess, AGAINST_A)[0]
        for counts in np.ndindex(sizes[0] + 1, sizes[1] + 1)
    )
    assert mean <= 1 + 1e-12


def test_a_bet_within_strata_returns_at_most_its_stake_though_their_weights_are_estimated():
    """The exact mean over every period of four people, many of which lack a group in a stratum."""
    shares, rates = np.array([0.525, 0.475]), np.array([[1.0, 0.0], [0.0, 1.0]])  # the gap is 0.05
    system, chances, mean = Bound(max_gap=0.05).system(AGAINST_A), np.tile(shares / 2, 2), 0
    for people in combinations_with_replacement(range(4), 4):
        sizes = np.bincount(people, minlength=4).reshape(1, 2, 2) * 1.0
        periods = Periods(sizes * rates, sizes, sizes.sum(axis=1), np.full(2, 0.5), np.full(2, 0.5))
        mean += multinomial.pmf(sizes.ravel(), 4, chances) * np.exp(sequential_test(system, periods).log_evidence[0])
    assert mean <= 1 + 1e-12


def share_breached(bound, cells, shares, in_b, rates, histories):
    """Of histories of 24 periods of 500 rows. ``rates`` are by group and stratum, and the others by stratum."""
    rng, chances = np.random.default_rng(0), np.array([1 - np.array(in_b), in_b]) * shares
    sizes = rng.multinomial(500, chances.ravel(), (histories, 24)).reshape(histories, 24, 2, -1)
    every = (Periods(rng.binomial(own, rates), own, own.sum(1), np.full(2, 0.5), chances.sum(1)) for own in sizes)
    return np.mean([sequential_test(bound.system(cells), each).log_evidence.max() >= np.log(20) for each in every])


STRATIFIED_EDGES = {
    "gap": (Bound(max_gap=0.05), CELLS, [0.5, 0.5], [0.5, 0.5], [[0.95, 0.1], [0.05, 0.9]]),
    "unequal": (Bound(max_gap=0.05), CELLS, [0.15, 0.85], [0.6, 0.2], [[0.95, 0.9], [0.05, 1.0]]),
    "control": (Bound(max_gap=0.05), AGAINST_A, [0.525, 0.475], [0.5, 0.5], [[1, 0], [0, 1]]),
    "ratio": (Bound(min_ratio=0.8), CELLS, [0.5, 0.5], [0.3, 0.3], [[0.95, 0.05], [0.02, 0.78]]),
    "floor": (Bound(min_rate=0.5), CELLS, [0.5, 0.5], [0.5, 0.5], [[0.99, 0.01], [0.01, 0.99]]),
    "often without b": (Bound(max_gap=0.05), CELLS, [0.5, 0.5], [0.5, 0.004], [[0.95, 0.1], [0.05, 0.9]]),
}


@pytest.mark.parametrize("case", STRATIFIED_EDGES)
def test_a_false_breach_is_rare_when_the_strata_have_opposite_gaps(case):
    assert share_breached(*STRATIFIED_EDGES[case], histories=40) <= 0.05


@pytest.mark.parametrize("case", list(STRATIFIED_EDGES)[:-1])
def test_a_true_breach_within_strata_is_found(case):
    *setting, (a, b) = STRATIFIED_EDGES[case]
    assert share_breached(*setting, [a, np.multiply(b, [1, 0.8])], histories=20) >= 0.9


@pytest.mark.parametrize(("bound", "rates"), EDGES)
def test_a_false_breach_is_rare_however_the_periods_vary_in_size(bound, rates):
    rng = np.random.default_rng(0)
    histories = rng.integers(0, 800, (60, 36, 2))
    peaks = np.array([evidence(bound, rng.binomial(sizes, rates), sizes, rates).max() for sizes in histories])
    assert np.mean(peaks >= 20) <= 0.05
    assert np.mean(peaks >= 2) <= 0.5


def test_false_drift_is_rare_at_the_edge_of_the_limit():
    rng, trained = np.random.default_rng(0), np.full(10, 0.1)
    moved = trained + np.repeat([0.02, -0.02], 5)

    def peak():
        counts, reference = rng.multinomial(3000, moved, (36, 2)), rng.multinomial(4000, trained, 2)
        return least_shifts(counts, reference, np.full(2, 10), 0.05 * spending(36)).max()

    peaks = np.array([peak() for _ in range(200)])
    assert np.mean(peaks > 0.1) <= 0.05
    assert np.median(peaks) > 0.04


def test_histories_at_the_edge_raise_no_more_alarms_than_promised(model, history):
    results = [monitor(model, **history([0.05] * 36, 300, seed)) for seed in range(20)]
    assert sum(each.verdict != "no_alarm" for each in results) <= 1


@pytest.mark.parametrize(("before", "start"), [(0.05, 12), (0.0, 30)])
def test_a_doubled_gap_is_caught_soon_however_good_the_past(model, history, before, start):
    gaps = np.where(np.arange(1, 37) < start, before, 0.1)
    delays = [monitor(model, **history(gaps, 4000, seed)).breach - start for seed in range(5)]
    assert min(delays) >= 0
    assert np.median(delays) <= 3


def test_later_periods_never_change_what_earlier_ones_showed(model, history):
    rows = history([0.05] * 4 + [0.2] * 2 + [0.0] * 6)
    whole, early = (monitor(model, **{name: part[:n] for name, part in rows.items()}) for n in (None, 6 * 2000))
    assert whole.to_dict()["periods"][:6] == early.to_dict()["periods"]
    assert whole.breach == early.breach == 5


def test_a_slight_shift_that_lasts_is_found_by_pooling(model):
    X, period = base_data(24 * 400, seed=2)[0], np.repeat(np.arange(24), 400)
    X[period >= 4, 2] += 0.6
    found = monitor(model, X, period=period)
    assert 4 < found.drift < 12
    assert {name for each in found.to_dict()["periods"] for name in each["drifted"]} == {"x2"}


def test_a_corrupted_month_is_caught_at_once_and_its_feature_named(model):
    X, period = base_data(12_000, seed=2)[0], np.repeat(np.arange(1, 13), 1000)
    assert monitor(model, X, period=period).drift is None
    X[period == 7, 1] -= 2
    found = monitor(model, X, period=period)
    assert (found.verdict, found.drift) == ("drift", 7)
    assert found.to_dict()["periods"][6]["selection_rate_drifted"] and "'x1'" in repr(found)
    assert [each["drifted"] for each in found.to_dict()["periods"]] == [[]] * 6 + [["x1"]] + [[]] * 5


def test_a_corrupted_month_of_mortgages():
    table = pl.read_csv(data_folder() / "hmda_high_priced.csv.gz", n_rows=60_000, infer_schema=False).cast(pl.Float64)
    table = table.drop_nulls("black").sample(44_000, shuffle=True, seed=0)
    train, X, month = table[:20_000], table[20_000:, 12:22], np.arange(24_000) % 12 + 1
    model = FairClassifier(max_gap=1, max_selection_rate=0.85, pos_label=0)
    model.fit(train[:, 12:22], train["high_priced"], sensitive_features=train["black"])
    found = monitor(model, X.with_columns(X["loan_amount_std"] * np.where(month == 9, 10, 1)), period=month)
    before, then = found.to_dict()["periods"][7:9]
    assert (found.drift, then["drifted"]) == (9, ["loan_amount_std"])
    assert then["selection_rate"] < 0.5 < 0.8 < before["selection_rate"]


def test_a_gross_breach_is_declared_at_once_though_every_rate_has_jumped():
    accepted, sizes = [[1560, 150]] * 8 + [[777, 33]], [[1833, 194]] * 9
    found = evidence(Bound(min_ratio=0.85), accepted, sizes, (0.85, 0.78))
    assert found[:8].max() < 1 and found[8] > 20
