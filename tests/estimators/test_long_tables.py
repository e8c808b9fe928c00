"""On large data, the search starts on a sample. The model must be as good as without one, and its bound as exact."""

import numpy as np
import polars as pl
import pytest
from helpers import data_folder, recount
from sklearn.linear_model import LogisticRegression

from fairbound import FairClassifier, Linear
from fairbound._data import Block, CheckedData, in_memory, representative
from fairbound._learners import ConvexOracle, fit_encoder


def long_table(n=60_000, dtype=float):
    """Sorted by group, with a rare group, and a rare column that a sample is likely to miss."""
    rng = np.random.default_rng(0)
    group = np.sort(rng.choice(3, n, p=[0.7, 0.29, 0.01]))
    X = rng.normal(size=(n, 6)) + np.outer(group, [-0.5, 0, 1, 0, 0, 0])
    X[:, 5] = rng.random(n) < 1e-4
    return X.astype(dtype), (X[:, 0] + X[:, 1] + rng.logistic(size=n) > 0).astype(int), group


CASES = {
    "parity": {"max_gap": 0.02},
    "odds": {"constraint": "equalized_odds", "max_gap": 0.04},
    "tiers": {"max_gap": 0.05, "selection_rate": 0.6, "tiers": (0.3,)},
    "hinge": {"max_gap": 0.02, "estimator": Linear(loss="hinge")},
}


@pytest.mark.parametrize(("case", "dtype"), list(zip(CASES, [np.float32, np.float64] * 2, strict=True)))
def test_the_sample_costs_no_accuracy(case, dtype, monkeypatch):
    X, y, group = long_table(dtype=dtype)
    model = FairClassifier(**CASES[case]).fit(X, y, sensitive_features=group)
    for cut in (0, *model.tier_cutoffs_):
        assert 0 < recount(y, (model.decision_function(X) > cut) * 1, group, model.constraint)[0] <= model.max_gap
    monkeypatch.setattr(ConvexOracle, "sampled", lambda oracle, _: oracle)
    assert model.score(X, y) > FairClassifier(**CASES[case]).fit(X, y, sensitive_features=group).score(X, y) - 0.002


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_model_without_a_bound_is_that_of_all_the_rows(dtype):
    X, y, group = long_table(dtype=dtype)
    model = FairClassifier(max_gap=1).fit(X[:, :5], y, sensitive_features=group)
    decisions = model.predict(X[:, :5])
    assert np.mean(decisions == LogisticRegression().fit(X[:, :5], y).predict(X[:, :5])) > 0.998
    assert model.guarantee_.gap == pytest.approx(recount(y, decisions, group)[0], abs=1e-12)


def test_each_kind_weighs_as_much_in_the_sample_and_a_rare_one_is_kept():
    X, y, group = long_table()
    code, weight = 2 * group + y, np.random.default_rng(1).uniform(0.5, 2, len(y))
    sample = representative(in_memory(X, code, weight), 8, len(y))
    assert sample.sum(lambda block: np.bincount(block.code, block.weight, 6)) == pytest.approx(
        np.bincount(code, weight)
    )
    rows = sample.sum(lambda block: np.bincount(block.code, minlength=6))
    assert rows.sum() < len(y) / 6 and rows[4:].sum() > np.sum(group == 2) / 2


def test_single_precision_changes_no_decision():
    X = np.random.default_rng(0).normal(size=(5000, 2)).astype(np.float32)
    X[::2, 1] = X[::2, 0]
    block, coef = Block(X, np.zeros(len(X), np.intp), np.ones(len(X))), np.array([1, -1 + 1e-9, 0])
    assert np.array_equal(block.quick_scores(coef) > 0, X.astype(float) @ coef[:2] > 0)


@pytest.mark.parametrize("weighted", [False, True])
def test_moments_from_one_pass_keep_their_digits(weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 4)) * [1, 1e-3, 0, 1] + [0, 1e9, 0.1, 1e6]
    X[:40_000, 3], weight = np.nan, rng.uniform(0.1, 3, len(X)) if weighted else np.ones(len(X))
    encoder, _ = fit_encoder(CheckedData(in_memory(X, np.zeros(len(X), np.intp), weight), None))
    known = np.where(np.isnan(X), 0, weight[:, None])
    mean = np.nansum(X.astype(np.longdouble) * known, axis=0) / known.sum(axis=0, dtype=np.longdouble)
    assert encoder.fill == pytest.approx(mean.astype(float), rel=1e-12)
    variance = np.nansum(known * (X - mean) ** 2, axis=0) / weight.sum()
    assert encoder.variance[[0, 3]] == pytest.approx(variance[[0, 3]].astype(float), rel=1e-6)
    assert encoder.variance[2] == 0


@pytest.mark.parametrize(("favourable", "level"), [(0, {"max_selection_rate": 0.85}), (1, {"min_rate": 0.15})])
def test_a_cap_or_a_floor_is_reached_from_a_nearly_constant_model(favourable, level):
    """Nine mortgages in ten have one label, so the plain model decides almost all of them alike."""
    table = pl.read_csv(data_folder() / "hmda_high_priced.csv.gz").sample(fraction=1, shuffle=True, seed=0)
    table = table.filter((pl.col("black") == 1) | (pl.col("white") == 1))
    table = table.head(len(table) // 2)
    X, y = table[:, 12:22], table["high_priced"] == favourable
    model = FairClassifier(max_gap=0.1 if favourable == 0 else 0.05, **level)
    assert model.fit(X, y, sensitive_features=table["black"]).score(X, y) > 0.78
