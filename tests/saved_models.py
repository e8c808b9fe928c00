"""One model of each kind, on a small made-up table.

Run this file once for a new format version, to write that version's fixtures. Never rewrite old ones.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from helpers import base_data

from fairbound import Boosted, FairClassifier, Kernel, PreferenceClassifier, SearchFair, save
from fairbound._learners import EncodedTrees
from fairbound._model_file.versions import VERSION

FIXTURES = Path(__file__).parent / "model_file" / "fixtures"
NUMERIC, BOOSTED = (
    ("searchfair", "lightgbm", "joint"),
    ("boosted-adjust", "boosted-refit", "steered", "joint", "lightgbm"),
)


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


def fit(kind):
    rows = table(3000 if kind == "joint" else 600)
    with warnings.catch_warnings(action="ignore"):
        return KINDS[kind]().fit(features(kind, rows), rows["hired"], sensitive_features=rows["sex"])


def answers(kind, model, rows):
    groups = {"sensitive_features": rows["sex"]} if kind == "preference" else {}
    X = features(kind, rows)
    return {"decisions": model.predict(X, **groups).tolist(), "scores": model.decision_function(X, **groups).tolist()}


if __name__ == "__main__":
    folder = FIXTURES / f"version-{VERSION}"
    folder.mkdir(parents=True)
    rows, expected = table(40, seed=1), {}
    rows.write_csv(folder / "rows.csv")
    for kind in KINDS:
        save(model := fit(kind), folder / f"{kind}.fairbound")
        expected[kind] = answers(kind, model, rows) | {"guarantee": str(getattr(model, "guarantee_", ""))}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
