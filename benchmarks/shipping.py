"""Whether exported models decide as `predict` does, and what reasons cost beside LightGBM's own contributions."""

import os
import sqlite3
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psycopg
from lightgbm import Booster, LGBMClassifier

from benchmarks import tables
from benchmarks.measure import measure, without_margin
from fairbound import Boosted, Linear
from fairbound._learners import Forest
from fairbound.datasets._adult import read_adult
from tests.engines import ENGINES, exported, spoilt

ODD = "'\"); -- 東京 مرحبا \\"
EXPLAINED = 100_000
TITLES = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgresql": "PostgreSQL", "onnxruntime": "onnxruntime"}


def adult():
    table = read_adult()
    return table.drop("income", "sex"), table["income"], table["sex"], {"max_gap": 0.02, "pos_label": ">50K"}, {}


def mortgages():
    """A lender's model. The table has no categories, so its three flags are given as text."""
    table = tables.shuffled("hmda_high_priced.csv.gz")
    races = (pl.when(pl.col(each) == 1).then(pl.lit(each)) for each in ("black", "asian", "white"))
    race = table.select(pl.coalesce(races))
    X = table[:, 12:22].with_columns(pl.selectors.integer().cast(pl.String))
    settings = {"min_ratio": 0.6, "control_group": "white", "unknown_groups": "keep", "pos_label": 0}
    monotone = {"loan_to_value_ratio_std": -1, "debt_to_income_ratio_std": -1}
    return X, table["high_priced"], race.to_series(), settings | {"selection_rate": 0.85, "tiers": (0.5, 0.7)}, monotone


def exports():
    """Every row as it trained, and again with cells missing and unseen. Every name and category ends in `ODD`."""
    for name, load in {"Adult": adult, "HMDA": mortgages}.items():
        X, y, group, settings, monotone = load()
        X = X.with_columns(pl.selectors.string() + ODD)
        X.columns = [f"{column}{ODD}" for column in X.columns]
        X = X.with_columns(spoilt(X.reverse(), unseen=0).reverse()[:, ::2])  # so half the columns train with blanks
        rows = pl.concat([X, spoilt(X)])
        trees = Boosted(monotone_constraints={f"{column}{ODD}": sign for column, sign in monotone.items()})
        for learner in (Linear(), trees):
            model = without_margin(learner, **settings).fit(X, y, sensitive_features=group)
            yield {"Table": name, "Learner": f"`{type(learner).__name__}`", **differences(model, rows)}


def differences(model, rows):
    """A row differs if its decision does, or its side of any tier's threshold."""
    decisions, cuts = model.predict(rows), np.append(0, model.tier_cutoffs_)
    scores = model.decision_function(rows)[:, None] * (1 if model.favourable_ == model.classes_[1] else -1)
    counts, largest = {}, 0
    for engine in ENGINES:
        with TemporaryDirectory() as folder:
            found = exported(engine, model, rows, Path(folder))
        own = np.array(found["score"], float)[:, None]
        wrong = (np.array(found["prediction"]) != decisions) | ((own > cuts) != (scores > cuts)).any(axis=1)
        counts[TITLES[engine]], largest = f"{wrong.sum():,}", np.abs(own - scores).max(initial=largest)
    return {
        "Rows": f"{len(rows):,}",
        **counts,
        "Largest difference in a score": f"{largest:.0e}",
        "Nearest score to a threshold": f"{np.abs(scores - cuts).min():.0e}",
        "versions": versions(),
    }


def versions():
    with psycopg.connect(os.environ["FAIRBOUND_POSTGRES"]) as database:
        server = database.info.parameter_status("server_version").split()[0]
    found = sqlite3.sqlite_version, version("duckdb"), server, version("onnxruntime")
    return ", ".join(map(" ".join, zip(TITLES.values(), found, strict=True)))


def ensembles(features):
    """The trees in a model, as LightGBM itself holds them."""
    if isinstance(features, Forest):
        return {"pred_contrib": Booster(model_str=features.text)}
    return {
        "pred_contrib": features.outcome.estimator.booster_,
        "pred_contrib, the groups' trees": features.memberships[0].groups.estimator.booster_,
    }


def reasons_cost():
    """The same trees and rows for both. The groups' trees take the label as one more column."""
    table = tables.shuffled("acs_income.csv.gz")
    X, y, sex = table.drop("PINCP", "SEX").to_numpy().astype(float), table["PINCP"], table["SEX"]
    rows = X[EXPLAINED : 2 * EXPLAINED]
    for name, learner in {"Boosted": Boosted(), "adjust": LGBMClassifier(verbose=-1, n_jobs=0)}.items():
        model = without_margin(learner, max_gap=0.02)
        model.fit(X[:EXPLAINED], y[:EXPLAINED], sensitive_features=sex[:EXPLAINED])
        tasks = {}
        for method, booster in ensembles(model.fitted_.rule.features).items():
            padded = np.pad(rows, [(0, 0), (0, booster.num_feature() - X.shape[1])])
            tasks[method] = partial(booster.predict, padded, pred_contrib=True)
        for method, task in (tasks | {"reasons": partial(model.reasons, rows)}).items():
            yield {"work": f"Reasons for {EXPLAINED:,} rows, {name}", "method": method, **measure(task)[1]}


SHIPPING_STUDIES = {"exports": exports, "reasons_cost": reasons_cost}
