"""How often a bound holds on new data, and whether the forecast is honest: on census income, and in simulation."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import simulated, tables, trees
from benchmarks.measure import gap, measure
from fairbound import Boosted, FairClassifier, FairnessError, Linear
from fairbound.datasets import load_communities

BLOCK_ROWS, N_BLOCKS = 30_000, 6
PROBLEMS = {
    "Sex, parity 0.03": ("SEX", trees.PARITY, 0.03),
    "Four races, parity 0.05": ("RAC1P", trees.PARITY, 0.05),
    "Four races, odds 0.10": ("RAC1P", trees.ODDS, 0.1),
}
LEARNERS = {"Linear": Linear(), "Boosted": Boosted(), "LightGBM with adjust": trees.lightgbm(None)}
SIMULATED = {"Linear": (600, 300_000), "Boosted": (120, 100_000)}  # the problems, and their most rows


def census(column):
    """The training blocks and the test set. The four races are the codes 1, 2 and 6, and the rest."""
    table = pd.read_csv(Path(os.environ["FAIRBOUND_DATA"]) / "acs_income.csv.gz").sample(frac=1, random_state=0)
    group = table[column] if column == "SEX" else table[column].where(table[column].isin([1, 2, 6]), 0)
    data = (
        table.drop(columns=["PINCP", column]).to_numpy(float),
        table["PINCP"].to_numpy(int),
        pd.factorize(group, sort=True)[0],
    )
    parts = zip(*(np.split(each, BLOCK_ROWS * np.arange(1, N_BLOCKS + 1)) for each in data), strict=True)
    *blocks, test = parts
    return blocks, test


def ours(learner, X, y, group, constraint, max_gap, seed, **settings):
    model = FairClassifier(learner, constraint=constraint, max_gap=max_gap, random_state=seed, **settings)
    return model.fit(X, y, sensitive_features=group).predict


def on_census(methods):
    """Each fit's test error and test gap. A fit that raises an error, for want of a certificate, has no record."""
    for work, (column, constraint, max_gap) in PROBLEMS.items():
        blocks, (X, y, group) = census(column)
        for method, train in methods.items():
            for block in blocks:
                with suppress(FairnessError):
                    decisions = np.asarray(train(*block, constraint, max_gap, 0)(X))
                    found = {"test_error": np.mean(decisions != y), "test_gap": gap(decisions, y, group, constraint)}
                    yield {"work": work, "method": method, "max_gap": max_gap, **found}


def _simulated_fit(name, seed, most_rows):
    population, (X, y, group), settings = simulated.problem(seed, most_rows)
    model = FairClassifier(LEARNERS[name], **settings).fit(X, y, sensitive_features=group)
    if name == "Linear":
        confusion = population.linear_confusion(model)
    else:
        confusion = population.sampled_confusion(model, np.random.default_rng(seed), min(4 * len(y), 60_000))
    rates, guarantee = simulated.true_rates(settings["constraint"], confusion), model.guarantee_
    true_gap, (low, high) = np.ptp(rates, axis=1).max(), guarantee.expected_gap_interval
    ratio = np.min(rates.min(axis=1) / np.maximum(rates.max(axis=1), 1e-300))
    return {
        "supported": guarantee.supported,
        "binding": not np.array_equal(guarantee.tally, guarantee.unconstrained_tally),
        "holds": true_gap <= settings.get("max_gap", 1) and ratio >= settings.get("min_ratio", 0),
        "covered": low - 1e-9 <= true_gap <= high + 1e-9,
        "groups": len(population.shares),
        "features": X.shape[1],
    }


def simulation(name):
    n_problems, most_rows = SIMULATED[name]
    found = []
    for seed in range(1000, 1000 + n_problems):
        with suppress(FairnessError):  # a small group may have no rows with one of the labels
            found.append(_simulated_fit(name, seed, most_rows))
    fits = pd.DataFrame(found)
    parts = {"All": fits}
    if name == "Linear":
        parts |= {
            "The bound changes the model": fits[fits.binding],
            "2 groups": fits[fits.groups == 2],
            "5 to 10 groups": fits[fits.groups >= 5],
            "30 features or more": fits[fits.features >= 30],
        }
    for title, own in parts.items():
        yield {
            "Learner": name,
            "Problems": title,
            "Fits": str(len(own)),
            "Supported": f"{own.supported.mean():.0%}",
            "Bound holds, if supported": f"{own.holds[own.supported].mean():.1%}",
            "Bound holds, if not supported": f"{own.holds[~own.supported].mean():.0%}",
            "The interval covers the gap": f"{own.covered.mean():.1%}",
        }


def overfitting():
    """Communities has 98 features, and few rows with the favourable label in one group."""
    data, found = load_communities(), []
    X, y, group = np.asarray(data.X), 1 * (np.asarray(data.y) == np.max(data.y)), np.asarray(data.sensitive_features)
    for seed in range(40):
        training, test = np.split(np.random.default_rng(seed).permutation(len(y)), [1500])
        model = FairClassifier(constraint="equal_opportunity", max_gap=0.01)
        guarantee = model.fit(X[training], y[training], sensitive_features=group[training]).guarantee_
        decisions, (low, high) = model.predict(X[test]), guarantee.expected_gap_interval
        seen = gap(decisions, y[test], group[test], model.constraint)
        cells = [decisions[(group[test] == each) & (y[test] == 1)] for each in np.unique(group)]
        noise = 1.645 * np.sqrt(sum(each.var() / len(each) for each in cells))
        is_near = abs(seen - guarantee.expected_gap) <= np.hypot((high - low) / 2, noise)
        found.append((guarantee.supported, guarantee.gap, guarantee.expected_gap, seen, low <= seen <= high, is_near))
    supported, own, expected, seen, covered, near = np.mean(found, axis=0)
    yield {
        "Supported": f"{supported:.0%}",
        "Training gap": f"{own:.3f}",
        "Expected gap": f"{expected:.3f}",
        "Test gap": f"{seen:.3f}",
        "Test gap in the interval": f"{covered:.0%}",
        "Allowing for the test set's noise": f"{near:.0%}",
    }


def _partly_known(n, seed):
    """A feature shares the source of the probabilities, so training can move their estimate and not the truth."""
    rng = np.random.default_rng(seed)
    place = rng.standard_normal(n)
    chance = 1 / (1 + np.exp(1 - 1.5 * place - 0.7 * rng.standard_normal(n)))
    member = rng.random(n) < chance
    X = np.column_stack([rng.standard_normal(n) - 1.2 * member, rng.standard_normal(n), place])
    known = np.where(rng.random(n) < 0.1, member, np.nan)
    return X, (X[:, 0] + X[:, 1] + rng.standard_normal(n) > 0).astype(int), chance, member, known


def known_groups():
    X_new, y_new, _, member, _ = _partly_known(300_000, 1000)
    for title in ("None", "A tenth"):
        found = []
        for seed in range(40):
            X, y, chance, _, known = _partly_known(20_000, seed)
            who = {"group_probabilities": chance, "sensitive_features": None if title == "None" else known}
            model = FairClassifier(min_ratio=0.8).fit(X, y, **who)
            decisions = model.predict(X_new)
            low, high = sorted(decisions[member == each].mean() for each in (False, True))
            found.append((model.guarantee_.supported, low / high, np.mean(decisions != y_new)))
        supported, ratios, errors = np.transpose(found)
        yield {
            "Groups known": title,
            "Supported": f"{supported.mean():.0%}",
            "True ratio": f"{ratios.mean():.3f} ({ratios.min():.3f} to {ratios.max():.3f})",
            "Fits under 0.8": f"{np.sum(ratios < 0.8)} of {len(ratios)}",
            "Error": f"{errors.mean():.3f} (at most {errors.max():.3f})",
        }


def margin_cost():
    """The methods take turns, so that a slow spell of the machine does not fall on one of them."""
    cases = {work: (census(column)[0][0], *rest) for work, (column, *rest) in PROBLEMS.items()}
    cases["Adult, parity 0.02"] = tables.adult_60_40()[0], trees.PARITY, 0.02
    cases["1,000,000 x 10, parity 0.02"] = tables.base(10**6, width=10), trees.PARITY, 0.02
    for work, (data, *bound) in cases.items():
        methods = [
            partial(ours, LEARNERS[name], margin=margin) for name in ("Linear", "Boosted") for margin in (True, False)
        ]
        turns = [
            [measure(partial(each, *data, *bound, 0), 0)[1]["seconds"] for each in (*methods, trees.plain)]
            for _ in range(3)
        ]
        linear, linear_without, boosted, boosted_without, lightgbm = np.min(turns, axis=0)
        yield {
            "Problem": work,
            "Linear, seconds": f"{linear:.2f}",
            "Against no margin": f"{linear / linear_without:.2f}",
            "Boosted, seconds": f"{boosted:.1f}",
            "Against LightGBM": f"{boosted / lightgbm:.1f}",
            "The same without a margin": f"{boosted_without / lightgbm:.1f}",
        }


def _methods(suffix="", names=LEARNERS, **settings):
    return {f"{name}{suffix}": partial(ours, LEARNERS[name], **settings) for name in names}


NEW_DATA_STUDIES = {
    "new_data": partial(on_census, _methods()),
    "new_data_no_margin": partial(on_census, _methods(", margin=False", ("Linear", "Boosted"), margin=False)),
    "new_data_certified": partial(on_census, _methods(", confidence=0.9", ("Linear", "Boosted"), confidence=0.9)),
    "new_data_oxonfair": partial(on_census, {"OxonFair": trees.oxonfair}),
    "new_data_fairlearn": partial(on_census, {"fairlearn": trees.fairlearn}),
    **{f"simulation_{name.lower()}": partial(simulation, name) for name in SIMULATED},
    "overfitting": overfitting,
    "known_groups": known_groups,
    "margin_cost": margin_cost,
}
