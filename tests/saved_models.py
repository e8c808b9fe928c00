"""One model of each kind, on a small made-up table.

Run this file once for a new format version, to write that version's fixtures. Never rewrite old ones.
"""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import base_data

from fairbound import Boosted, FairClassifier, Kernel, PreferenceClassifier, SearchFair, save
from fairbound._learners import EncodedTrees
from fairbound._serialization import VERSION

FIXTURES = Path(__file__).parent / "model_file" / "fixtures"
NUMERIC, BOOSTED = (
    ("searchfair", "lightgbm", "joint", "xgboost"),
    ("boosted-adjust", "boosted-refit", "steered", "joint", "lightgbm", "lending"),
)


def skip_without_library(kind):
    if kind in (*BOOSTED, "xgboost"):
        pytest.importorskip("lightgbm" if kind in BOOSTED else "xgboost")


def small_xgboost():
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1)


def small_lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=10, num_leaves=6, verbose=-1, n_jobs=1)


KINDS = {
    "linear": FairClassifier,
    "certified": lambda: FairClassifier(max_gap=0.3, min_ratio=0.3, confidence=0.9, pos_label="no"),
    "kernel": lambda: FairClassifier(Kernel(landmarks=20), constraint="equalized_odds", max_gap=0.1),
    "boosted-adjust": lambda: FairClassifier(EncodedTrees(), constraint="equal_opportunity", max_gap=0.05),
    "boosted-refit": lambda: FairClassifier(EncodedTrees(), strategy="refit", max_gap=0.1),
    "steered": lambda: FairClassifier(Boosted(n_estimators=20, num_leaves=6), max_gap=0.05, min_group_size=10),
    "joint": lambda: FairClassifier(small_lightgbm(), constraint="equalized_odds", max_gap=0.1),
    "lightgbm": lambda: FairClassifier(small_lightgbm(), max_gap=0.05),
    "xgboost": lambda: FairClassifier(small_xgboost(), max_gap=0.05),
    "lending": lambda: FairClassifier(
        Boosted(n_estimators=20, num_leaves=6, monotone_constraints={"years": 1}),
        min_ratio=0.5,
        control_group="a",
        unknown_groups="keep",
        selection_rate=0.8,
        tiers=(0.5, 0.65),
    ),
    "strata": lambda: FairClassifier(max_gap=0.4, confidence=0.9),
    "probabilities": lambda: FairClassifier(max_gap=0.1),
    "precision": lambda: FairClassifier(constraint="predictive_parity", max_gap=0.05),
    "searchfair": lambda: SearchFair(kernel="rbf", reason_points=20),
    "preference": lambda: PreferenceClassifier(preference="both"),
}


def table(n=600, seed=0):
    X, y, group = base_data(n, seed)
    job = np.array(["clerk", "cook", "pilot"])[np.digitize(X[:, 1], [-0.5, 0.5])]
    income = pl.Series(np.where(X[:, 2] > 1.5, np.nan, X[:, 0].round(3)), nan_to_null=True)
    columns = {"income": income, "years": X[:, 1].round(3), "job": job, "sex": group}
    return pl.DataFrame(columns | {"hired": np.where(y, "yes", "no")})


def features(kind, rows):
    return rows.select("income", "years").fill_null(0).to_numpy() if kind in NUMERIC else rows.drop("sex", "hired")


def people(kind, rows):
    """The arguments of `fit` that say who the rows are."""
    in_b, luck = (rows["sex"] == "b").to_numpy(), np.random.default_rng(2).random(len(rows))
    if kind == "probabilities":
        chance = np.where(luck < 0.3, 0.25, in_b)
        return {"group_probabilities": pl.DataFrame({"a": 1 - chance, "b": chance})}
    if kind == "strata":
        gain = np.where(rows["hired"] == "yes", 1 + luck, -1.5)
        return {"sensitive_features": rows["sex"], "strata": np.where(luck < 0.4, "north", "south"), "gain": gain}
    return {"sensitive_features": rows["sex"].set(pl.Series(luck < 0.2 * (kind == "lending")), None)}


def fit(kind):
    rows = table(3000 if kind in ("joint", "lending", "strata") else 600)
    with warnings.catch_warnings(action="ignore"):
        return KINDS[kind]().fit(features(kind, rows), rows["hired"], **people(kind, rows))


def answers(kind, model, rows):
    groups = {"sensitive_features": rows["sex"]} if kind == "preference" else {}
    X = features(kind, rows)
    return {"decisions": model.predict(X, **groups).tolist(), "scores": model.decision_function(X, **groups).tolist()}


def reworded(statement):
    """A guarantee's statement as an earlier release printed it, in today's words."""
    unknown = r"Rows of unknown group, (\S+) of them, enter no gap that needs it"
    statement = re.sub(unknown, r"The group is unknown for \1 of those rows, which are not compared", statement)
    return statement.replace("each held against", "each compared with")


def since_version_2(kind, model, rows):
    """Numbers that come from the tiers, the curve of risk, the aggregates and each kind of count."""
    if kind == "searchfair":
        return {}
    profile, guarantee = model.fitted_.profile, model.guarantee_
    found = {"bins": profile.counts.ravel().tolist(), "edges": profile.edges[np.isfinite(profile.edges)].tolist()}
    if kind == "preference":
        return found
    counts = *guarantee.counts, *guarantee.unconstrained_counts, *getattr(guarantee.certificate, "counts", ())
    return found | {
        "risk": model.predict_risk(features(kind, rows)).tolist(),
        "cutoffs": model.tier_cutoffs_.tolist(),
        "disparity": [guarantee.gap, guarantee.ratio],
        "selected": [each.selection_rate for each in counts],
        "gains": [each.gain for each in counts if each.gain is not None],
    }


if __name__ == "__main__":
    folder = FIXTURES / f"version-{VERSION}"
    folder.mkdir(parents=True)
    rows, expected = table(40, seed=1), {}
    rows.write_csv(folder / "rows.csv")
    for kind in KINDS:
        save(model := fit(kind), folder / f"{kind}.fairbound", allow_training_rows=True)
        expected[kind] = answers(kind, model, rows) | {"guarantee": str(getattr(model, "guarantee_", ""))}
        expected[kind]["more"] = since_version_2(kind, model, rows)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
