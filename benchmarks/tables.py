"""The benchmarks' data."""

import os
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.model_selection import train_test_split

from fairbound.datasets._adult import read_adult

UCI_TRAINING_ROWS = 32_561


def shuffled(name):
    table = pl.read_csv(Path(os.environ["FAIRBOUND_DATA"]) / name, infer_schema_length=None)
    return table[np.random.default_rng(0).permutation(len(table))]


def adult(*dropped):
    """Adult one-hot and standardised, which every peer can take; its labels; and its groups by name."""
    table = read_adult()
    sex, race = (table[name].to_numpy().astype(str) for name in ("sex", "race"))
    white = np.where(race == "White", "white", "other")
    groups = {"sex": sex, "race": race, "white x sex": np.char.add(white, sex), "race x sex": np.char.add(race, sex)}
    features = table.drop("income", "sex", "fnlwgt", "education", *dropped)
    X = features.to_dummies(pl.selectors.string()).to_numpy(order="c").astype(float)
    return (X - X.mean(axis=0)) / X.std(axis=0), (table["income"] == ">50K").to_numpy().astype(int), groups


def adult_60_40(seed=0):
    """Training and test (X, y, sex), with race among the features."""
    X, y, groups = adult()
    return [
        (X[rows], y[rows], groups["sex"][rows])
        for rows in train_test_split(np.arange(len(y)), test_size=0.4, random_state=seed)
    ]


def adult_uci(columns):
    """Training and test (X, y, group) by UCI's own split, without race among the features."""
    X, y, groups = adult("race")
    return [
        (X[rows], y[rows], groups[columns][rows]) for rows in (slice(UCI_TRAINING_ROWS), slice(UCI_TRAINING_ROWS, None))
    ]


def base(n, seed=0, width=3, dtype=np.float64):
    """Normal features, the first shifted by -1.2 for the quarter in group 1; y is x0 + x1 + noise > 0."""
    rng = np.random.default_rng(seed)
    group = (rng.random(n) < 0.25).astype(int)
    X = rng.standard_normal((n, width), dtype=dtype)
    X[:, 0] -= 1.2 * group
    return X, (X[:, 0] + X[:, 1] + rng.standard_normal(n) > 0).astype(int), group


def wide_sparse(n=200_000, width=50_000, per_row=20, seed=0):
    """Word-like features with a long tail, some of which are likelier in group 1."""
    rng = np.random.default_rng(seed)
    group = (rng.random(n) < 0.25).astype(int)
    columns = (width * rng.random((n, per_row)) ** 3).astype(np.int32)
    columns[:, :2] = rng.integers(0, 200, (n, 2)) + 100 * group[:, None]
    X = sparse.csr_matrix((np.ones(columns.size), columns.ravel(), np.arange(n + 1) * per_row), (n, width))
    X.sum_duplicates()
    effect = 0.4 * np.random.default_rng(0).standard_normal(width)
    effect[200:300] -= 0.8
    signal = X @ effect
    return X, (signal - signal.mean() + rng.logistic(size=n) > 0).astype(int), group
