"""The problems on which the search's heuristics are compared. Most are subsamples, so that a fit takes under a second.

Each problem is a name, a model, its training data and its test data. The data are (X, y, groups).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from benchmarks import lending, tables
from benchmarks.measure import without_margin
from fairbound import Boosted, FairClassifier, Kernel, datasets
from fairbound.datasets._sources import data_folder

PARITY, OPPORTUNITY, ODDS = "demographic_parity", "equal_opportunity", "equalized_odds"
TEST_ROWS = 30_000

Data = tuple[Any, Any, Any]
Problems = Iterator[tuple[str, FairClassifier, Data, Data]]


def split(X: Any, y: Any, group: Any, n_training: int, seed: int = 0) -> tuple[Data, Data]:
    order = np.random.default_rng(seed).permutation(len(y))
    training, test = ((X[rows], y[rows], group[rows]) for rows in (order[:n_training], order[n_training:][:TEST_ROWS]))
    return training, test


def census(column: str, kept: tuple[int, ...] | None = None) -> Data:
    """Census income. The values of ``column`` that are not ``kept`` form one group."""
    table = tables.shuffled("acs_income.csv.gz")
    group = table[column].to_numpy()
    X, y = table.drop("PINCP", column).to_numpy().astype(float), (table["PINCP"] > 0).to_numpy().astype(int)
    return X, y, group if kept is None else np.where(np.isin(group, kept), group, 0)


def shifted_groups(n_rows: int, n_groups: int, width: int, seed: int) -> Data:
    """Groups of unequal size, whose features and labels differ at random."""
    rng = np.random.default_rng(seed)
    group = rng.choice(n_groups, n_rows, p=rng.dirichlet(np.full(n_groups, 8.0)))
    X = rng.standard_normal((n_rows, width)) + 0.4 * rng.standard_normal((n_groups, width))[group]
    signal = 1.5 * X @ rng.standard_normal(width) / np.sqrt(width) + 0.3 * rng.standard_normal(n_groups)[group]
    return X, (signal + 0.7 * rng.logistic(size=n_rows) > 0).astype(int), group


def two_groups() -> Problems:
    for name in ("adult", "celeba", "dutch", "compas", "communities", "german"):
        data = getattr(datasets, f"load_{name}")(data_folder())
        for seed, (constraint, gap) in enumerate([(PARITY, 0.01), (OPPORTUNITY, 0.01), (PARITY, 0.05), (ODDS, 0.03)]):
            parts = split(data.X, data.y, data.sensitive_features, data.train_size, seed)
            yield f"{name}, {constraint} {gap}", without_margin(constraint=constraint, max_gap=gap), *parts


def several_groups() -> Problems:
    X, y, groups = tables.adult("race")
    for columns, constraint, gap in (
        ("white x sex", PARITY, 0.02),
        ("white x sex", ODDS, 0.05),
        ("race", PARITY, 0.02),
        ("race", OPPORTUNITY, 0.05),
        ("race x sex", PARITY, 0.05),
    ):
        model = without_margin(constraint=constraint, max_gap=gap)
        yield f"adult, {columns}, {constraint} {gap}", model, *tables.adult_uci(columns)
        yield f"adult sample, {columns}, {constraint} {gap}", model, *split(X, y, groups[columns], 8000)
    yield "adult, race, ratio 0.8", without_margin(min_ratio=0.8), *tables.adult_uci("race")
    races = census("RAC1P", (1, 2, 6))
    for n_rows in (5000, 30_000, 100_000):
        for constraint, gap in ((PARITY, 0.05), (ODDS, 0.1)):
            model = without_margin(constraint=constraint, max_gap=gap)
            yield f"census {n_rows}, four races, {constraint} {gap}", model, *split(*races, n_rows)
    for seed in range(12):
        data = shifted_groups(2000 + TEST_ROWS, 3 + seed % 4, (3, 5, 10)[seed % 3], seed)
        model = without_margin(constraint=(PARITY, ODDS)[seed // 6], max_gap=(0.04, 0.1)[seed % 2])
        yield f"synthetic {seed}", model, *split(*data, 2000)


def many_groups() -> Problems:
    yield "census, nine races", without_margin(max_gap=0.05, min_group_size=30), *split(*census("RAC1P"), 30_000)
    for n_groups, width, constraint, gap in ((12, 20, ODDS, 0.15), (20, 30, PARITY, 0.1), (50, 60, PARITY, 0.2)):
        data = shifted_groups(10_000 + TEST_ROWS, n_groups, width, n_groups)
        yield f"{n_groups} shifted groups", without_margin(constraint=constraint, max_gap=gap), *split(*data, 10_000)
    X, y, _ = tables.base(20_000 + TEST_ROWS)
    for n_groups in (20, 60, 120):
        group = np.random.default_rng(1).integers(n_groups, size=len(y))
        parts = split(np.c_[X, np.eye(n_groups)[group]], y, group, 20_000)
        yield f"{n_groups} one-hot groups", without_margin(constraint=ODDS, max_gap=0.1), *parts


def other_learners() -> Problems:
    data = {"sex": split(*census("SEX"), 20_000), "four races": split(*census("RAC1P", (1, 2, 6)), 20_000)}
    small = split(*tables.base(4000 + TEST_ROWS), 4000)
    for groups, constraint, gap in (("sex", PARITY, 0.02), ("four races", PARITY, 0.05), ("four races", ODDS, 0.1)):
        for name, learner in (("Boosted", Boosted()), ("adjust", LGBMClassifier(n_estimators=50, verbose=-1))):
            model = without_margin(learner, constraint=constraint, max_gap=gap)
            yield f"{name}, {groups}, {constraint}", model, *data[groups]
    for constraint in (PARITY, ODDS):
        for name, learner, strategy in (
            ("Kernel", Kernel(landmarks=50), "adjust"),
            ("tree", DecisionTreeClassifier(max_depth=5), "adjust"),
            ("refit", LogisticRegression(), "refit"),
            ("refit tree", DecisionTreeClassifier(max_depth=5), "refit"),
        ):
            model = without_margin(learner, constraint=constraint, max_gap=0.03, strategy=strategy)
            yield f"{name}, {constraint}", model, *small


def other_bounds() -> Problems:
    (X, y, group), _ = lending.applicants()
    known = np.isin(group, ("black", "white"))
    X, y, group = X.to_numpy()[known], y[known], group[known].astype(str)
    signs = {at: int(np.sign(np.corrcoef(column, y)[0, 1])) for at, column in enumerate(X.T)}
    mortgages, races = split(X, y, group, 25_000), split(*census("RAC1P", (1, 2, 6)), 10_000)
    for name, learner in (("Linear", None), ("monotone", Boosted(n_estimators=60, monotone_constraints=signs))):
        for title, bound in {
            "selection rate": {"min_ratio": 0.88, "selection_rate": 0.85},
            "tiers": {"min_ratio": 0.6, "selection_rate": 0.85, "tiers": (0.5, 0.7)},
            "cap": {"max_gap": 0.1, "max_selection_rate": 0.85},
        }.items():
            yield f"mortgages, {name}, {title}", without_margin(learner, **bound), *mortgages
    yield "mortgages, floor", without_margin(max_gap=0.05, min_rate=0.15, pos_label=0), *mortgages
    for title, bound in {
        "selection rate": {"max_gap": 0.1, "selection_rate": 0.4},
        "tiers": {"max_gap": 0.15, "tiers": (0.2, 0.6)},
        "cap": {"min_ratio": 0.7, "max_selection_rate": 0.2},
        "precision": {"max_gap": 0.05, "constraint": "predictive_parity"},
    }.items():
        yield f"census, {title}", without_margin(**bound), *races


def small_data() -> Problems:
    for seed in range(24):
        data = shifted_groups(1000 + TEST_ROWS, 2 + seed % 3, (2, 4, 8, 4)[seed % 4], 100 + seed)
        model = without_margin(constraint=(PARITY, OPPORTUNITY, ODDS, ODDS)[seed // 6], max_gap=(0.02, 0.05)[seed % 2])
        yield f"small synthetic {seed}", model, *split(*data, 1000)


def tied_scores() -> Problems:
    X, y, group = tables.base(10_000 + TEST_ROWS)
    for name, learner, features in (("rounded", None, X.round()), ("unpruned tree", DecisionTreeClassifier(), X)):
        for title, bound in {
            "parity": {"max_gap": 0.05},
            "opportunity": {"max_gap": 0.03, "constraint": OPPORTUNITY},
            "selection rate": {"max_gap": 0.1, "selection_rate": 0.4},
        }.items():
            yield f"{name}, {title}", without_margin(learner, **bound), *split(features, y, group, 10_000)


def large_data() -> Problems:
    dense = split(*tables.base(300_000 + TEST_ROWS, width=60), 300_000)
    yield "dense, parity", without_margin(max_gap=0.01), *split(*tables.base(10**6 + TEST_ROWS, width=20), 10**6)
    yield "dense, odds", without_margin(max_gap=0.02, constraint=ODDS), *dense
    yield "census 300000, four races", without_margin(max_gap=0.05), *split(*census("RAC1P", (1, 2, 6)), 300_000)


def paths() -> Problems:
    """These are solved for a whole path of bounds, as a frontier or a certificate would solve them."""
    yield "adult, sex", without_margin(max_gap=0.15), *tables.adult_60_40()
    yield "synthetic", without_margin(max_gap=0.3), *split(*tables.base(2000 + TEST_ROWS), 2000)
    races = split(*census("RAC1P", (1, 2, 6)), 25_000)
    yield "census", without_margin(max_gap=0.2), *races
    yield "census, monotone", without_margin(Boosted(monotone_constraints={0: 1}), max_gap=0.2), *races


FAMILIES = (
    two_groups,
    several_groups,
    many_groups,
    other_learners,
    other_bounds,
    small_data,
    tied_scores,
    large_data,
    paths,
)
