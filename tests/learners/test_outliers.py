"""Outliers, and columns of unusual types."""

import tracemalloc
from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import base_data, recount
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier

from fairbound import FairClassifier, Kernel, load, save
from fairbound._data import CheckedData
from fairbound._data.backends.blocks import in_memory
from fairbound._learners.encoding.encoder import fit_encoder

X, y, group = base_data()
FRESH = base_data(8000, seed=1)[:2]
TREE = DecisionTreeClassifier(max_depth=5, random_state=0).fit(*base_data(seed=2)[:2])


def spoilt(value=999999999, rows=1234, table=X):
    table = table.copy()
    table[rows, 0] = value
    return table


def fit(table, learner=None, max_gap=0.3, **settings):
    return FairClassifier(learner, max_gap=max_gap, margin=False, **settings).fit(table, y, sensitive_features=group)


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize(
    "learner", [None, Kernel(landmarks=40), FrozenEstimator(TREE)], ids=["linear", "rbf", "adjust"]
)
def test_one_outlier_costs_nothing_and_is_named(learner, form):
    table = form(spoilt())
    with pytest.warns(UserWarning, match=r"'x0'.*(999999999|1000000000).*row 1234 "):
        model = fit(table, learner)
    assert model.score(*FRESH) == pytest.approx(fit(X, learner).score(*FRESH), abs=0.005)
    assert recount(y, model.predict(table), group)[0] == pytest.approx(model.guarantee_.gap, abs=1e-12)
    assert table[1234, 0] > 9e8


def test_an_outlier_is_found_in_dask_blocks():
    array = pytest.importorskip("dask.array")
    parts = [array.from_array(each, chunks=(300, 3)[: each.ndim]) for each in (spoilt(), y, group)]
    with pytest.warns(UserWarning, match="column 'x0' holds 999999999"):
        model = FairClassifier(max_gap=0.3).fit(*parts[:2], sensitive_features=parts[2])
    assert model.score(*FRESH) == pytest.approx(fit(X).score(*FRESH), abs=0.005)


def test_the_row_named_is_the_users_own_after_a_split():
    row = fit(X, confidence=0.8).guarantee_.rows[900]
    with pytest.warns(UserWarning, match=f"in row {row} "):
        fit(spoilt(rows=row), confidence=0.8)


@pytest.mark.parametrize(("value", "offset"), [(-99999, 0), (1e90, 0), (0, 5000)])
def test_outliers_count_as_missing_in_every_form_and_in_the_file(value, offset, tmp_path):
    table, blank = (spoilt(each, slice(0, None, 50), X + offset) for each in (value, np.nan))
    with pytest.warns(UserWarning, match="40 cells lie far beyond"):
        save(fit(table), tmp_path / "model")
    for rows in (table, sparse.csr_array(table)):
        found = load(tmp_path / "model").decision_function(rows)
        np.testing.assert_allclose(found, fit(blank).decision_function(blank), atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_heavy_tails_are_left_alone_and_not_copied():
    rng, n = np.random.default_rng(0), 400_000
    gains = (rng.random(n) < 0.08) * np.where(rng.random(n) < 0.06, 99999, rng.uniform(100, 40000, n))
    table = np.column_stack([gains, rng.lognormal(0, 2, n), rng.standard_t(2, n), rng.random((n, 17)) < 0.001])
    rows = in_memory(table, np.zeros(n, np.intp))
    tracemalloc.start()
    encoder, _ = fit_encoder(CheckedData(rows, None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(encoder.variance, table.var(axis=0))
    assert peak < table.nbytes / 4


BAND = np.digitize(X[:, 1], [-1, 0, 1])
UNUSUAL = {
    "period": lambda: pd.DataFrame({"c": pd.period_range("2020-01", periods=4, freq="M")[BAND]}),
    "daily period": lambda: pd.DataFrame({"c": pd.period_range("2020-01-01", periods=4, freq="D")[BAND]}),
    "interval": lambda: pd.DataFrame({"c": pd.interval_range(0, 4)[BAND]}),
    "sparse": lambda: pd.DataFrame({"c": pd.arrays.SparseArray(BAND)}),
    "time": lambda: pl.DataFrame({"c": [time(hour) for hour in BAND]}),
    "int128": lambda: pl.DataFrame({"c": BAND}).cast(pl.Int128),
    "decimal": lambda: pl.DataFrame({"c": BAND}).cast(pl.Decimal(38, 2)),
    "duration": lambda: pl.DataFrame({"c": BAND}).cast(pl.Duration("ms")),
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_unusual_column_types_are_learned_from_and_hashed(kind):
    model, reversed_model = fit(table := UNUSUAL[kind]()), fit(UNUSUAL[kind]()[::-1], max_gap=1)
    np.testing.assert_array_equal(model.predict(table), fit(BAND[:, None]).predict(BAND[:, None]))
    assert model.guarantee_.provenance.data_hash != reversed_model.guarantee_.provenance.data_hash


def test_a_whole_number_beyond_any_float_is_refused():
    with pytest.raises(ValueError, match="number beyond .* in column 'c'"):
        fit(pd.DataFrame({"c": pd.Series([10**400, *BAND[1:].tolist()], dtype=object)}))
