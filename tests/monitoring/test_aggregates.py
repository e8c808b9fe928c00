"""What a model keeps of its training rows, and the warning of `predict` that rests on it."""

import pickle
import zipfile

import numpy as np
import polars as pl
import pytest
from helpers import base_data
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from fairbound import FairClassifier, PreferenceClassifier, load, monitor, save
from fairbound.datasets._adult import read_adult

pytestmark = pytest.mark.filterwarnings("error:These rows are far")
FAR = "far from the training rows: in "


@pytest.fixture(scope="module")
def adult():
    table = read_adult().sample(16_000, shuffle=True, seed=0)
    model, X = FairClassifier(max_gap=1, pos_label=">50K"), table.drop("income", "sex")
    return model.fit(X[:6000], table["income"][:6000], sensitive_features=table["sex"][:6000]), X


def test_a_shift_is_the_share_of_rows_that_changed_bins(adult):
    model, X = adult[0], adult[1][6000:]
    chosen = pl.int_range(len(X)) < 3000
    changes = {"age": None, "race": pl.lit("unseen"), "capital-gain": -5000}
    X = X.with_columns(pl.when(chosen).then(value).otherwise(name).alias(name) for name, value in changes.items())
    (period,) = monitor(model, X, period=np.zeros(len(X))).to_dict()["periods"]
    assert sorted(period["drifted"]) == sorted(changes)
    for name, shift in period["shifts"].items():
        assert shift == pytest.approx(0.3 * (name in changes), abs=0.04)


def test_the_aggregates_hold_no_rows_values(tmp_path):
    X, y, group = base_data(1000)
    town = np.where(np.arange(1000) < 4, "Tinyville", np.where(X[:, 2] > 0, "North", "South"))
    table = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": town})
    model = FairClassifier(max_gap=0.1).fit(table, y, sensitive_features=group)
    profile = model.fitted_.profile
    assert b"Tinyville" not in pickle.dumps(profile)
    for edges, values in zip(profile.edges, X.T.astype(np.float32), strict=False):
        edges = edges[np.isfinite(edges)]
        assert not np.isin(edges, values).any()
        assert np.quantile(values, 0.03) < edges.min() < edges.max() < np.quantile(values, 0.97)
    save(model, tmp_path / "model.fairbound")
    assert b'"Profile"' in zipfile.ZipFile(tmp_path / "model.fairbound").read("manifest.json")
    found = (monitor(each, table, period=y).to_dict() for each in (model, load(tmp_path / "model.fairbound")))
    assert next(found) == next(found)


def test_held_out_rows_and_small_batches_raise_no_warning(adult):
    model, X = adult
    for seed in range(8):
        assert len(model.predict(X[6000:].sample(1000, seed=seed))) == 1000
    model.predict(X[6000:].sort("age"))
    model.predict(X[:999].with_columns(pl.col("age") * 12))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (pl.col("age") * 12, r"'age', about 100% are \d+ or more"),
        (pl.lit("Mixed").alias("race"), "'race', about 100% are of a category that was rare or unseen"),
        (pl.lit(None, pl.Float64).alias("hours-per-week"), "'hours-per-week', about 100% are missing"),
    ],
)
@pytest.mark.filterwarnings("ignore:(?!These rows)")
def test_a_far_batch_is_warned_of_at_the_callers_line(adult, change, words):
    model, X = adult
    with pytest.warns(UserWarning, match=FAR + words) as caught:
        model.predict(X[6000:].with_columns(change))
    assert [each.filename for each in caught if FAR in str(each.message)] == [__file__]


@pytest.mark.parametrize("kind", ["sparse", "outside", "sensitive_columns", "preference", "dask"])
def test_every_kind_of_fit_keeps_aggregates(kind):
    X, y, group = base_data(1500)
    model, own, form = FairClassifier(max_gap=1), {}, np.asarray
    if kind == "sparse":
        form = sparse.csr_array
    elif kind == "outside":
        model.set_params(estimator=LogisticRegression())
    elif kind == "sensitive_columns":
        X, group = np.column_stack([X, group == "b"]), None
        model.set_params(sensitive_columns=[3])
    elif kind == "preference":
        model, own = PreferenceClassifier(), {"sensitive_features": group}
    if kind == "dask":
        order, da = np.argsort(X[:, 0]), pytest.importorskip("dask.array")  # so that no block is like the whole
        model.fit(da.from_array(X[order], chunks=(700, -1)), y[order], sensitive_features=group[order])
    else:
        model.fit(form(X), y, sensitive_features=group)
    model.predict(form(X), **own)
    X[:, 1] += 3
    with pytest.warns(UserWarning, match=FAR + "'x1'"):
        model.predict(form(X), **own)
    (period,) = monitor(model, form(X), period=np.zeros(1500), **own).to_dict()["periods"]
    assert period["drifted"] == ["x1"]
    assert (period["gap"] is None) == (kind not in ("sensitive_columns", "preference"))
