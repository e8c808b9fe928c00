"""Several classes and regression: accuracy and time on census data, and how often the bound holds in simulation."""

import time
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor

from benchmarks.tables import shuffled
from fairbound import FairClassifier, FairnessError, FairRegressor

N_TRAINING, N_TEST, N_CALIBRATION = 100_000, 120_000, 25_000
BOUNDS = "Classes, parity", "Classes, opportunity", "Every threshold", "Mean gap"
N_PROBLEMS, N_CERTIFIED = {"Linear": 40, "LightGBM": 20}, 12


def census(target, sensitive):
    """The training and the test set. The four races are the codes 1, 2 and 6, and the rest."""
    table = shuffled("acs_income.csv.gz")
    y, group = table[target].to_numpy(), table[sensitive].to_numpy()
    y = np.digitize(y, [18, 21, 22]) if target == "SCHL" else y.astype(float)
    data = table.drop(target, sensitive).to_numpy().astype(float), y, np.where(np.isin(group, [1, 2, 6]), group, 0)
    return [[each[rows] for each in data] for rows in (slice(N_TRAINING), slice(N_TRAINING, N_TRAINING + N_TEST))]


def gap_of(bound, predicted, y, group):
    members = [group == name for name in np.unique(group)]
    if bound == "Mean gap":
        return np.ptp([predicted[rows].mean() for rows in members])
    if bound == "Every threshold":
        every = np.sort(predicted)
        shares = [np.searchsorted(np.sort(predicted[rows]), every, "right") / rows.sum() for rows in members]
        return np.ptp(shares, axis=0).max()
    among = {k: y == k if bound == "Classes, opportunity" else True for k in np.unique(y)}
    return max(np.ptp([np.mean(predicted[rows & own] == k) for rows in members]) for k, own in among.items())


def timed(work, *arguments, **named):
    start = time.process_time()
    return work(*arguments, **named), time.process_time() - start


def lightgbm(kind, **settings):
    return kind(verbose=-1, n_jobs=1, **settings)


def _unconstrained(kind, X, y, group):
    """The model, and the time that it and one model of the groups take."""
    model, seconds = timed(lightgbm(kind).fit, X, y)
    return model, seconds + timed(lightgbm(LGBMClassifier).fit, X, group)[1]


def schooling():
    (X, y, group), (new_X, new_y, new_group) = census("SCHL", "RAC1P")
    free, usual = _unconstrained(LGBMClassifier, X, y, group)
    fair, seconds = timed(FairClassifier(lightgbm(LGBMClassifier), max_gap=0.05).fit, X, y, sensitive_features=group)
    for name, model, relative in ("No bound", free, ""), ("`max_gap=0.05`", fair, f"{seconds / usual:.1f}"):
        predicted = model.predict(new_X)
        error, gap = np.mean(predicted != new_y), gap_of(BOUNDS[0], predicted, new_y, new_group)
        yield {"Model": name, "Test error": f"{error:.3f}", "Test gap": f"{gap:.3f}", "Relative time": relative}


def hours():
    from equipy.fairness import FairWasserstein

    (X, y, group), (new_X, new_y, new_group) = census("WKHP", "SEX")
    free, usual = _unconstrained(LGBMRegressor, X, y, group)

    def record(name, predicted, seconds=None, needs_group=False):
        return {
            "Model": name,
            "Needs the group to predict": "yes" if needs_group else "no",
            "Test RMSE": f"{np.sqrt(np.mean((predicted - new_y) ** 2)):.2f}",
            "Mean gap": f"{gap_of('Mean gap', predicted, new_y, new_group):.2f}",
            "Gap at the worst threshold": f"{gap_of('Every threshold', predicted, new_y, new_group):.3f}",
            "Distinct values": f"{len(np.unique(predicted)):,}",
            "Relative time": "" if seconds is None else f"{seconds / usual:.1f}",
        }

    yield record("No bound", free.predict(new_X))
    for name, value in ("max_mean_gap", 1), ("max_gap", 0.05):
        model = FairRegressor(lightgbm(LGBMRegressor), **{name: value})
        model, seconds = timed(model.fit, X, y, sensitive_features=group)
        yield record(f"`{name}={value}`", model.predict(new_X), seconds)

    # EquiPy's epsilon mixes its fair predictions with the original ones. It is no bound.
    base, first = timed(lightgbm(LGBMRegressor).fit, X[N_CALIBRATION:], y[N_CALIBRATION:])
    peer, sexes = FairWasserstein(), [pd.DataFrame({"sex": each}) for each in (group[:N_CALIBRATION], new_group)]
    _, second = timed(lambda: peer.fit(base.predict(X[:N_CALIBRATION]), sexes[0]))
    for epsilon in 0.3, 0.1, 0:
        predicted = np.ravel(peer.transform(base.predict(new_X), sexes[1], epsilon))
        yield record(f"EquiPy, `epsilon={epsilon}`", predicted, first + second, needs_group=True)


def _simulated(bound, learner, seed, n_rows=(2000, 20_000), **settings):
    """A model on a random problem, and whether it keeps its bound on 150,000 further rows."""
    rng = np.random.default_rng(seed)
    n_groups, n_classes, width = rng.choice([2, 2, 3, 5]), rng.choice([3, 4, 8]), rng.choice([4, 10, 30])
    shares, limit = rng.dirichlet(np.full(n_groups, 4)), rng.choice([0.05, 0.1]) * (1 + (bound in BOUNDS[1::2]))
    shifts = rng.normal(size=(n_groups, width)) * rng.uniform(0.6, 1.6) / np.sqrt(width)
    slopes = rng.normal(size=(width, n_classes)) * 2 / np.sqrt(width) + np.outer(shifts[0], rng.normal(size=n_classes))
    has_classes = bound in BOUNDS[:2]

    def draw(n):
        group = rng.choice(n_groups, n, p=shares)
        X = rng.normal(size=(n, width)) + shifts[group]
        scores = X @ slopes + 0.3 * X[:, :1] * X[:, 1:2] * slopes[0]
        label = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        return X, label if has_classes else 3 * np.exp(0.3 * scores[:, 0]) + rng.normal(size=n), group

    (X, y, group), (new_X, new_y, new_group) = draw(int(np.exp(rng.uniform(*np.log(n_rows))))), draw(150_000)
    trees = lightgbm(LGBMClassifier if has_classes else LGBMRegressor, n_estimators=30)
    settings |= {"max_mean_gap" if bound == "Mean gap" else "max_gap": limit}
    settings |= {"constraint": "equal_opportunity"} if bound == "Classes, opportunity" else {}
    model = (FairClassifier if has_classes else FairRegressor)(None if learner == "Linear" else trees, **settings)
    model.fit(X, y, sensitive_features=group)
    return model.guarantee_, gap_of(bound, model.predict(new_X), new_y, new_group) <= limit


def outputs_simulation():
    for (learner, n_problems), (at, bound) in product(N_PROBLEMS.items(), enumerate(BOUNDS)):
        found = []
        for seed in range(1000 * at, 1000 * at + n_problems):
            with suppress(FairnessError):  # a group lacks a class
                guarantee, holds = _simulated(bound, learner, seed)
                found += [holds] * (guarantee.supported and not guarantee.degenerate)
        yield {
            "Learner": learner,
            "Bound": bound,
            "Problems": str(n_problems),
            "Supported": str(len(found)),
            "Of which keep the bound": str(sum(found)),
        }


def outputs_certificates():
    for at, bound in enumerate(BOUNDS):
        found = []
        for seed in range(1000 * at, 1000 * at + N_CERTIFIED):
            with suppress(FairnessError):
                found.append(_simulated(bound, "Linear", seed, (15_000, 40_000), confidence=0.9)[1])
        yield {
            "Bound": bound,
            "Problems": str(N_CERTIFIED),
            "Certified": str(len(found)),
            "Of which keep the bound": str(sum(found)),
        }


OUTPUT_STUDIES = {each.__name__: each for each in (schooling, hours, outputs_simulation, outputs_certificates)}
