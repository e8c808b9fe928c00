"""By default, the bound holds on the population, and the forecast says what to expect there."""

import warnings

import numpy as np
import pytest
from helpers import base_data, quick_first, recount
from scipy.stats import binom

from fairbound import (
    DegenerateModelWarning,
    FairClassifier,
    Kernel,
    Linear,
    PreferenceClassifier,
    UnsupportedBoundWarning,
    load,
    report,
    save,
)

POPULATION = base_data(100_000, seed=999)
N_FITS = 20


def fitted(n, seed=0, **settings):
    X, y, group = base_data(n, seed)
    return FairClassifier(**settings).fit(X, y, sensitive_features=group)


def on_population(model):
    return recount(POPULATION[1], model.predict(POPULATION[0]), POPULATION[2], model.constraint)


def lowest_rate(model):
    decisions = model.predict(POPULATION[0])
    return min(decisions[POPULATION[2] == name].mean() for name in "ab")


BOUNDS = [
    ({"max_gap": 0.08}, lambda model: on_population(model)[0] <= 0.08),
    ({"min_ratio": 0.8}, lambda model: on_population(model)[1] >= 0.8),
    ({"min_rate": 0.35}, lambda model: lowest_rate(model) >= 0.35),
    ({"max_gap": 0.08, "control_group": "a"}, lambda model: on_population(model)[0] <= 0.08),
    ({"max_gap": 0.1, "constraint": "equalized_odds"}, lambda model: on_population(model)[0] <= 0.1),
    ({"max_gap": 0.08, "selection_rate": 0.4}, lambda model: on_population(model)[0] <= 0.08),
]


@pytest.mark.parametrize("case", quick_first(2, range(len(BOUNDS))))
@pytest.mark.slow
def test_the_bound_holds_on_the_population_about_nine_times_in_ten(case):
    settings, holds = BOUNDS[case]
    models = [fitted(3000, seed, **settings) for seed in range(N_FITS)]
    assert all(model.guarantee_.supported for model in models)
    assert sum(not holds(model) for model in models) <= binom.ppf(0.99, N_FITS, 0.1)
    intervals = np.array([model.guarantee_.expected_gap_interval for model in models])
    gaps = np.array([on_population(model)[0] for model in models])
    assert np.sum((gaps < intervals[:, 0]) | (gaps > intervals[:, 1])) <= binom.ppf(0.99, N_FITS, 0.1)


def test_two_groups_get_the_margin_of_a_one_sided_test():
    X, y, group = base_data(20_000)
    decisions = FairClassifier(max_gap=0.08).fit(X, y, sensitive_features=group).predict(X)
    error = np.sqrt(sum(decisions[group == name].var() / np.sum(group == name) for name in "ab"))
    assert 1.25 < (0.08 - recount(y, decisions, group)[0]) / error < 1.6


def test_large_groups_keep_more_of_the_bound_than_a_small_one():
    rng = np.random.default_rng(0)
    group = rng.choice(3, 60_000, p=[0.49, 0.49, 0.02])
    X = np.column_stack(
        [rng.standard_normal(len(group)), np.eye(3)[group] + 0.01 * rng.standard_normal((len(group), 3))]
    )
    y = (X[:, 0] - 0.8 * (group > 0) + rng.standard_normal(len(group)) > 0).astype(int)
    decisions = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group).predict(X)
    high, large, small = (decisions[group == each].mean() for each in range(3))
    assert 0.085 < high - large < 0.1 and 0.06 < high - small < high - large - 0.01


def test_without_a_margin_the_whole_bound_is_used_and_nothing_is_claimed():
    with warnings.catch_warnings(action="error"):
        model = fitted(3000, max_gap=0.08, margin=False)
    assert model.guarantee_.gap > 0.07 and not model.guarantee_.supported
    assert model.guarantee_.expected_gap == pytest.approx(model.guarantee_.gap, abs=0.005)
    assert report(model).to_dict()["verdict"] == "met"


def with_noise(n, seed, width):
    X, y, group = base_data(n, seed, share_b=0.2)
    return np.column_stack([X, np.random.default_rng(seed + 1000).standard_normal((n, width))]), y, group


@pytest.mark.parametrize(("loss", "overstated"), [("logistic", 0.04), ("hinge", 0.08)])
def test_the_forecast_allows_for_overfitting(loss, overstated):
    X_new, y_new, group_new = with_noise(30_000, 99, 80)
    found = []
    for seed in range(8):
        X, y, group = with_noise(1000, seed, 80)
        model = FairClassifier(Linear(loss=loss), max_gap=0.05, margin=False).fit(X, y, sensitive_features=group)
        found.append(
            (model.guarantee_.gap, model.guarantee_.expected_gap, recount(y_new, model.predict(X_new), group_new)[0])
        )
    own, expected, true = np.mean(found, axis=0)
    assert true > own + 0.07
    assert true - 0.04 < expected < true + overstated


def test_a_floor_gets_a_forecast_of_the_lowest_rate():
    model = fitted(4000, min_rate=0.45)
    low, high = model.guarantee_.forecast.lowest_rate_interval
    assert low < lowest_rate(model) < high < low + 0.08 and f"{low:.3f} to {high:.3f}" in str(model.guarantee_)


def test_a_constant_model_is_certain_to_keep_its_gap():
    X, y, group = base_data(3001)
    with pytest.warns(DegenerateModelWarning):
        guarantee = FairClassifier(max_gap=0).fit(X, y, sensitive_features=np.where(X[:, 1] > 1, "c", group)).guarantee_
    assert guarantee.forecast.probability == 1 and guarantee.expected_gap_interval == (0, 0)


def test_a_kernel_keeps_its_bound_on_the_population():
    models = [fitted(2000, seed, estimator=Kernel(landmarks=30), max_gap=0.1) for seed in range(4)]
    X, y, group = (each[:30_000] for each in POPULATION)
    assert np.mean([recount(y, model.predict(X), group)[0] for model in models]) < 0.09


def test_too_few_rows_give_a_useful_model_that_says_so(tmp_path):
    X, y, group = base_data(6000)
    group = np.where(np.arange(len(y)) < 60, "c", group)
    with pytest.warns(UnsupportedBoundWarning, match="'c' has 60 rows"):
        model = FairClassifier(max_gap=0.05).fit(X, y, sensitive_features=group)
    assert recount(y, model.predict(X), group)[0] <= 0.05 and model.score(*POPULATION[:2]) > 0.68
    save(model, tmp_path / "model")
    result = report(load(tmp_path / "model"))
    record = result.to_dict()
    assert (record["verdict"], record["guarantee"]["supported"]) == ("inconclusive", False)
    assert [each["group"] for each in record["guarantee"]["lacking_rows"]] == ["c"]
    assert record["guarantee"]["expected_gap_interval"][1] > 0.05
    assert "BOUND MET" not in str(result) and "'c'" in repr(result)


def test_heavy_weights_are_not_more_evidence():
    X, y, group = base_data(3000)
    weight = np.random.default_rng(0).lognormal(size=len(y))
    plain, equal, unequal = (
        np.ptp(
            FairClassifier(max_gap=0.15)
            .fit(X, y, sensitive_features=group, sample_weight=each)
            .guarantee_.expected_gap_interval
        )
        for each in (None, np.full(len(y), 100), 100 * weight)
    )
    assert equal == pytest.approx(plain, rel=0.15)
    assert unequal == pytest.approx(plain * np.sqrt(np.mean(weight**2)) / weight.mean(), rel=0.2)


def test_a_test_set_is_told_how_large_a_gap_chance_gives():
    X, y, group = base_data(1000, seed=1)
    model = fitted(3000, max_gap=0.08)
    decisions, rng = model.predict(X), np.random.default_rng(0)
    shuffled = [recount(y, rng.permutation(decisions), group) for _ in range(1000)]
    found = report(model, X, y, sensitive_features=group).to_dict()["held_out_by_chance"]
    assert found["gap"] == pytest.approx(np.quantile(shuffled, 0.95, axis=0)[0], rel=0.12)
    assert found["ratio"] == pytest.approx(np.quantile(shuffled, 0.05, axis=0)[1], abs=0.02)


def test_preferences_hold_on_the_population_by_default():
    X, _, group = (each[:50_000] for each in POPULATION)
    broken = 0
    for seed in range(8):
        own = base_data(1500, seed)
        model = PreferenceClassifier(baseline_benefits=0.45).fit(*own[:2], sensitive_features=own[2])
        broken += model.benefits(X, sensitive_features=group).diagonal().min() < 0.45
    assert broken <= 1
