"""Fair boosted trees beside the peers, on census, Adult, Dutch and mortgage tables.

Every method grows 100 trees of 31 leaves at rate 0.1, takes codes as numbers, and does not see the sensitive column.
"""

import time
from functools import partial

import numpy as np
import polars as pl
from fairlearn.reductions import ExponentiatedGradient
from lightgbm import LGBMClassifier
from oxonfair import DataDict, FairPredictor, group_metrics
from sklearn.model_selection import train_test_split

from benchmarks import peers, tables
from benchmarks.measure import gap, measure, without_margin
from benchmarks.tables import shuffled
from fairbound import Boosted
from fairbound.datasets import load_dutch
from fairbound.datasets._adult import read_adult

PARITY, ODDS = "demographic_parity", "equalized_odds"
SEEDS = 0, 1, 2


def cut(X, y, group, n_training, n_test):
    X, y, group = np.ascontiguousarray(X, float), np.asarray(y, int), np.unique(group, return_inverse=True)[1]
    return [(X[rows], y[rows], group[rows]) for rows in (slice(n_training), slice(n_training, n_training + n_test))]


def census(column, kept=None, label="PINCP"):
    """``kept`` are the codes that stay groups of their own. The other task is working over 40 hours a week."""
    table = shuffled("acs_income.csv.gz")
    group = table[column].to_numpy()
    group = group if kept is None else np.where(np.isin(group, kept), group, 0)
    y = table[label] > (0 if label == "PINCP" else 40)
    return cut(table.drop("PINCP", label, column, strict=False).to_numpy(), y.to_numpy(), group, 100_000, 120_000)


def adult():
    table = read_adult()
    codes = table.drop("income", "sex", "fnlwgt").with_columns(pl.selectors.string().rank("dense"))
    return cut(codes.to_numpy(), (table["income"] == ">50K").to_numpy(), table["sex"].to_numpy(), 32_561, 16_281)


def dutch():
    data = load_dutch()
    order = np.random.default_rng(0).permutation(len(data.y))
    X, y, group = (np.asarray(part)[order] for part in (data.X, data.y, data.sensitive_features))
    return cut(X, y == y.max(), group, 40_000, 20_420)


def mortgages():
    table = shuffled("hmda_high_priced.csv.gz").filter((pl.col("black") == 1) | (pl.col("white") == 1))
    return cut(
        table[:, 12:22].to_numpy(), 1 - table["high_priced"].to_numpy(), table["black"].to_numpy(), 80_000, 80_000
    )


FOUR = partial(census, "RAC1P", (1, 2, 6))
PROBLEMS = {
    "Census income, four races, equalized odds 0.05": (FOUR, ODDS, 0.05),
    "Census income, four races, parity 0.05": (FOUR, PARITY, 0.05),
    "Census income, sex, parity 0.02": (partial(census, "SEX"), PARITY, 0.02),
    "Census income, nine races, parity 0.05": (partial(census, "RAC1P"), PARITY, 0.05),
    "Census long hours, sex, parity 0.02": (partial(census, "SEX", label="WKHP"), PARITY, 0.02),
    "Adult, sex, parity 0.02": (adult, PARITY, 0.02),
    "Dutch, sex, parity 0.02": (dutch, PARITY, 0.02),
    "HMDA, Black and White, parity 0.002": (mortgages, PARITY, 0.002),
}


def lightgbm(seed=0):
    return LGBMClassifier(verbose=-1, n_jobs=0, random_state=seed)


def plain(X, y, group, constraint, max_gap, seed):
    return lightgbm(seed).fit(X, y).predict


def fair(learner, X, y, group, constraint, max_gap, seed):
    model = without_margin(learner, constraint=constraint, max_gap=max_gap, random_state=seed)
    return model.fit(X, y, sensitive_features=group).predict


def oxonfair(X, y, group, constraint, max_gap, seed):
    """With inferred groups, tuned on a held-out quarter as fairbound is."""
    X, X_held, y, y_held, group, group_held = train_test_split(X, y, group, test_size=0.25, random_state=seed)
    membership = lightgbm(seed).fit(X, group).predict_proba
    model = FairPredictor(lightgbm(seed).fit(X, y), DataDict(y_held, X_held, group_held), inferred_groups=membership)
    bounded = group_metrics.pos_pred_rate.max_diff if constraint == PARITY else group_metrics.equalized_odds_max
    model.fit(group_metrics.accuracy, bounded, max_gap)
    return lambda X: model.predict(DataDict(np.zeros(len(X)), X))


def fairlearn(X, y, group, constraint, max_gap, seed):
    """It bounds each group against the overall rate, so it gets half the gap. Its decisions are random."""
    model = ExponentiatedGradient(lightgbm(seed), peers.MOMENTS[constraint](difference_bound=max_gap / 2))
    return partial(model.fit(X, y, sensitive_features=group).predict, random_state=seed)


OURS = {"plain LightGBM": plain, "Boosted": partial(fair, Boosted()), "adjust": partial(fair, lightgbm(None))}


def compared(methods, seeds, most_groups):
    for work, (load, constraint, max_gap) in PROBLEMS.items():
        training, (X, y, group) = load()
        for method, train in methods.items() if group.max() < most_groups else ():
            runs = []
            for seed in seeds:
                start = time.process_time()
                predict = train(*training, constraint, max_gap, seed)
                seconds, decisions = time.process_time() - start, np.asarray(predict(X))
                runs.append((seconds, np.mean(decisions != y), gap(decisions, y, group, constraint)))
            figures = zip(("cpu_seconds", "test_error", "test_gap"), np.mean(runs, axis=0).tolist(), strict=True)
            yield {"work": work, "method": method, **dict(figures)}


def tree_cost():
    """The methods take turns, so that a slow spell of the machine does not fall on one of them."""
    training, _ = FOUR()
    turns = [[measure(partial(train, *training, PARITY, 0.05, 0), 0)[1] for train in OURS.values()] for _ in range(5)]
    for method, runs in zip(OURS, zip(*turns, strict=True), strict=True):
        figures = {key: float(np.median([run[key] or 0 for run in runs])) for key in runs[0]}
        yield {"work": "Census income, four races", "method": method, **figures}


def many_groups():
    X, y, _ = tables.base(40_000)
    for n_groups in (20, 200):
        group = np.random.default_rng(1).integers(n_groups, size=len(y))
        fit = partial(peers.fairbound, np.c_[X, np.eye(n_groups)[group]], y, group, constraint=ODDS, max_gap=0.1)
        yield {"work": f"{n_groups} one-hot groups, equalized odds 0.1", "method": "fairbound", **measure(fit, 5)[1]}


TREE_CASES = {"tree_cost": tree_cost, "many_groups": many_groups}
TREE_STUDIES = {
    "trees": partial(compared, OURS, SEEDS, np.inf),
    # The peers take minutes a fit, so they get one seed. OxonFair's grid is exponential in the number of groups.
    "trees_oxonfair": partial(compared, {"OxonFair": oxonfair}, SEEDS[:1], 4),
    "trees_fairlearn": partial(compared, {"fairlearn": fairlearn}, SEEDS[:1], 4),
}
