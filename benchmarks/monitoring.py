"""How often `monitor` and `predict` raise a false alarm, how soon they raise a true one, and what they cost."""

import warnings
from functools import partial

import numpy as np
import polars as pl
from scipy.stats import norm

from benchmarks import tables
from benchmarks.measure import measure, without_margin
from fairbound import monitor
from fairbound._data import FitArguments
from fairbound._drift import profile_of
from fairbound._estimators import open_rows
from fairbound.datasets._adult import read_adult

HISTORIES, MONTHS, BOUND, RATE = 500, 36, 0.05, 0.45
GROUPS = {"75%, 25%": (0.75, 0.25), "40%, 30%, 20%, 10%": (0.4, 0.3, 0.2, 0.1)}
SETTINGS = [*(("75%, 25%", rows) for rows in (500, 2000, 10_000)), ("40%, 30%, 20%, 10%", 2000)]
BATCHES = 200


STRATIFIED = (  # the bound, the strata's shares, the second group's share of each, and the rates by group and stratum
    ({"max_gap": 0.05}, (0.5, 0.5), (0.5, 0.5), ((0.95, 0.1), (0.05, 0.9))),
    ({"max_gap": 0.05}, (0.15, 0.85), (0.6, 0.2), ((0.95, 0.9), (0.05, 1.0))),
    ({"max_gap": 0.05, "control_group": 0}, (0.525, 0.475), (0.5, 0.5), ((1.0, 0.0), (0.0, 1.0))),
    ({"min_ratio": 0.8}, (0.5, 0.5), (0.3, 0.3), ((0.95, 0.05), (0.02, 0.78))),
    ({"min_rate": 0.5}, (0.5, 0.5), (0.5, 0.5), ((0.99, 0.01), (0.01, 0.99))),
    ({"max_gap": 0.05}, (0.5, 0.5), (0.5, 0.004), ((0.95, 0.1), (0.05, 0.9))),
)


def decider(shares, rng):
    """A model for groups of these shares, and a function that draws rows to which it gives the decisions wanted."""
    X, y, _ = tables.base(100_000)
    model = without_margin(max_gap=BOUND).fit(X, y, sensitive_features=rng.choice(len(shares), len(y), p=shares))
    pool = tables.base(100_000, seed=1)[0]
    pool, rejected = pool[np.argsort(model.decision_function(pool))], np.sum(model.predict(pool) == 0)
    return model, lambda selected: pool[rng.integers(rejected * selected, np.where(selected, len(pool), rejected))]


def simulator(shares, rows):
    """Monitors histories in which every other group's true selection rate is lower by each month's gap.

    Each row's decision is drawn first, and then a row that the model decides so, which makes the true rates exact.
    """
    rng = np.random.default_rng(2)
    model, draw = decider(shares, rng)
    month = np.repeat(np.arange(1, MONTHS + 1), rows)

    def run(gaps):
        group = rng.choice(len(shares), len(month), p=shares)
        selected = rng.random(len(month)) < RATE - gaps[month - 1] * (group % 2)
        return monitor(model, draw(selected), period=month, sensitive_features=group)

    return run


def monthly_test(result):
    """Whether a one-sided z-test at 5%, corrected for the pairs of groups but not for the months, ever rejects."""
    periods = result.to_dict()["periods"]
    rate, rows = (np.array([[own[key] for own in each["groups"]] for each in periods]) for key in ("rate", "rows"))
    variance, pairs = rate * (1 - rate) / rows, rate.shape[1] * (rate.shape[1] - 1)
    z = (rate[:, :, None] - rate[:, None] - BOUND) / np.sqrt(variance[:, :, None] + variance[:, None])
    return z.max() > norm.isf(0.05 / pairs)


def false_breaches():
    for groups, rows in SETTINGS:
        run = simulator(GROUPS[groups], rows)
        results = (run(np.full(MONTHS, BOUND)) for _ in range(HISTORIES))
        alarms = np.mean([(each.breach is not None, each.drift is not None, monthly_test(each)) for each in results], 0)
        names = "Ever a breach", "Ever drift", "A z-test each month"
        figures = {name: f"{share:.1%}" for name, share in zip(names, alarms, strict=True)}
        yield {"Groups": groups, "Rows a month": f"{rows:,}", **figures}


def strata_breaches():
    rng, month = np.random.default_rng(2), np.repeat(np.arange(24), 500)
    model, draw = decider((0.6, 0.4), rng)

    def breached(bound, shares, second, rates):
        stratum = rng.choice(2, len(month), p=shares)
        group = (rng.random(len(month)) < np.take(second, stratum)) * 1
        X = draw(rng.random(len(month)) < rates[group, stratum])
        return monitor(model, X, period=month, sensitive_features=group, strata=stratum, **bound).breach is not None

    for bound, shares, second, rates in STRATIFIED:
        both = {"A false breach": np.array(rates), "A true breach is found": np.multiply(rates, [[1, 1], [1, 0.8]])}
        yield {
            "Bound": ", ".join(f"`{name}={value}`" for name, value in bound.items()),
            "Strata": ", ".join(f"{100 * share:g}%" for share in shares),
            "Second group in each": ", ".join(f"{100 * share:g}%" for share in second),
            **{
                name: f"{np.mean([breached(bound, shares, second, own) for _ in range(200)]):.1%}"
                for name, own in both.items()
            },
        }


def delays():
    """A delay of 0 is an alarm in the month of the change. A history without one counts as the longest."""
    for (groups, rows), start in [*((each, 12) for each in SETTINGS), (SETTINGS[1], 30)]:
        run, gaps = simulator(GROUPS[groups], rows), BOUND * (1 + (np.arange(1, MONTHS + 1) >= start))
        delay = np.array([run(gaps).breach or np.inf for _ in range(HISTORIES)]) - start
        delay = delay[delay >= 0]  # the others were false alarms
        median, most = np.quantile(delay, [0.5, 0.9], method="higher")
        yield {
            "Groups": groups,
            "Rows a month": f"{rows:,}",
            "Doubles in month": str(start),
            f"Caught by month {MONTHS}": f"{np.isfinite(delay).mean():.1%}",
            "Median delay, months": f"{median:g}",
            "Nine in ten within": f"{most:g}" if np.isfinite(most) else "",
        }


def mortgages():
    table = tables.shuffled("hmda_high_priced.csv.gz").filter((pl.col("black") == 1) | (pl.col("white") == 1))
    return table[:, 12:22], 1 - table["high_priced"], table["black"]


def census():
    table = tables.shuffled("acs_income.csv.gz")
    return table.drop("PINCP", "SEX"), table["PINCP"], table["SEX"]


def adult():
    table = read_adult().sample(fraction=1, shuffle=True, seed=0)
    return table.drop("income", "sex"), table["income"], table["sex"]


def warns(model, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(X)
    return any("far from the training rows" in str(each.message) for each in caught)


def real_months():
    """Half of a table trains, and the rest is dealt into 24 months. In month 12, one column is ten times too large."""
    for name, load, column, settings in (
        ("HMDA", mortgages, "loan_amount_std", {"max_selection_rate": 0.85}),
        ("Census income", census, "WKHP", {}),
        ("Adult", adult, "age", {}),
    ):
        X, y, group = load()
        half = len(y) // 2
        model = without_margin(max_gap=0.1, random_state=0, **settings)
        model.fit(X[:half], y[:half], sensitive_features=group[:half])
        X, month = X[half:], np.arange(len(y) - half) % 24 + 1
        corrupted = X.with_columns(X[column] * np.where(month == 12, 10, 1))
        found = monitor(model, corrupted, period=month).to_dict()
        rates = [each["selection_rate"] for each in found["periods"]]
        alarms = [f"{each['period']}: `{feature}`" for each in found["periods"] for feature in each["drifted"]]
        yield {
            "Table": name,
            "Rows a month": f"{len(X) // 24:,}",
            "Corrupted": f"`{column}`",
            "Selected, month 11 and 12": f"{rates[10]:.0%}, {rates[11]:.0%}",
            "Every feature alarm, by month": "; ".join(alarms),
            "`predict` warns, 1,000 corrupted rows": str(warns(model, X[:1000].with_columns(pl.col(column) * 10))),
            f"Of {BATCHES} clean batches": str(sum(warns(model, X.sample(1000, seed=seed)) for seed in range(BATCHES))),
        }


def cost():
    """The aggregates beside the fit that includes them, and `predict` with its look at the rows and without."""
    for work, (X, y, group) in {"Adult 60/40": tables.adult_60_40()[0], "HMDA": mortgages()}.items():
        fit = partial(without_margin(max_gap=0.01).fit, X, y, sensitive_features=group)
        model = fit()
        schema, _, intake = open_rows(model, FitArguments(X, y, group, None), True)
        for method, task in {
            "fit": fit,
            "its aggregates": partial(profile_of, intake, schema, model.fitted_.rule.features.encoder),
            "predict": partial(model.predict, X),
            "predict, without the warning": partial(model.fitted_.predict, X),
            "monitor, 36 months": partial(monitor, model, X, period=np.arange(len(y)) % 36, sensitive_features=group),
        }.items():
            yield {"work": f"Watching {work}", "method": method, **measure(task, 5)[1]}


MONITOR_CASES = {"monitoring_cost": cost}
MONITOR_STUDIES = {
    "false_breaches": false_breaches,
    "strata_breaches": strata_breaches,
    "delays": delays,
    "real_months": real_months,
}
