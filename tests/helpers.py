"""Data, independent recounts and the command's entry point, which the tests share."""

import os
from pathlib import Path

import numpy as np
import pytest

from fairbound._cli import main as main

CONDITIONS = {
    "demographic_parity": [(0, 1)],
    "equal_opportunity": [(1,)],
    "false_positive_rate_parity": [(0,)],
    "equalized_odds": [(1,), (0,)],
}


def base_data(n=2000, seed=0, share_b=0.25, offset=0.0):
    """Three normal features, the first shifted by -1.2 for group b; y = 1 when x0 + x1 + noise > -offset."""
    rng = np.random.default_rng(seed)
    group = np.where(rng.random(n) < share_b, "b", "a")
    X = rng.standard_normal((n, 3))
    X[:, 0] -= 1.2 * (group == "b")
    y = (X[:, 0] + X[:, 1] + rng.standard_normal(n) + offset > 0).astype(int)
    return X, y, group


def indicator_data(n=1500):
    """The base data with three one-hot columns of twenty values each, standardised."""
    X, y, group = base_data(n)
    levels = np.random.default_rng(1).integers(0, 19, (n, 3)) + y[:, None]
    X = np.column_stack([X, np.eye(20)[levels].reshape(n, -1)])
    return (X - X.mean(axis=0)) / X.std(axis=0), y, group


def seeded_problem(seed):
    """A small table of random shape: X, y, groups, and a constraint."""
    rng = np.random.default_rng(seed)
    n, n_groups, width = (rng.choice(each) for each in ([1000, 2000, 5000], [2, 2, 3, 4, 6], [2, 3, 5, 10]))
    group = rng.choice(n_groups, n, p=rng.dirichlet(np.full(n_groups, 5.0)))
    X = rng.standard_normal((n, width)) + 0.6 * rng.standard_normal((n_groups, width))[group]
    signal = 1.5 * X @ rng.standard_normal(width) / np.sqrt(width) + 0.4 * rng.standard_normal(n_groups)[group]
    y = (signal + 0.7 * rng.logistic(size=n) > rng.normal(0, 0.4)).astype(int)
    return X, y, group, list(CONDITIONS)[[0, 1, 3, 3][seed % 4]]


def recount(y, decisions, group, constraint="demographic_parity", weight=None):
    """The gap and the ratio of 0/1 decisions, computed without the package."""
    y, decisions, group = np.asarray(y), np.asarray(decisions), np.asarray(group)
    weight = np.ones(len(y)) if weight is None else np.asarray(weight)
    gaps, ratios = [], []
    for labels in CONDITIONS[constraint]:
        masks = [(group == name) & np.isin(y, labels) for name in np.unique(group)]
        rates = [np.average(decisions[mask], weights=weight[mask]) for mask in masks]
        gaps.append(max(rates) - min(rates))
        ratios.append(min(rates) / max(rates) if max(rates) else np.nan)
    return max(gaps), np.min(ratios)


def drawn_first(n_rows, count):
    """A mask of the rows that ``fit`` sets aside with its default seed: the test set, then the certification set."""
    return np.random.default_rng(0).permutation(n_rows) < count


def data_folder():
    """The folder of benchmark tables, or a skip."""
    folder = os.environ.get("FAIRBOUND_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FAIRBOUND_DATA to a folder that holds the benchmark tables")
    return Path(folder)


def estimated_data(n=20_000, seed=0):
    """X, y, calibrated probabilities of the second group, and the true group. A feature shares their source, place."""
    rng = np.random.default_rng(seed)
    place = rng.standard_normal(n)
    chance = 1 / (1 + np.exp(1 - 1.5 * place - 0.7 * rng.standard_normal(n)))
    member = rng.random(n) < chance
    X = np.column_stack([rng.standard_normal(n) - 1.2 * member, rng.standard_normal(n), place])
    return X, (X[:, 0] + X[:, 1] + rng.standard_normal(n) > 0).astype(int), chance, member


def quick_first(n_quick, cases):
    """Test cases of which `make test` runs the first few, and `make test-slow` the rest."""
    return [pytest.param(case, marks=[pytest.mark.slow] * (at >= n_quick)) for at, case in enumerate(cases)]
