"""A model for each training option, its rows, and a recount in pandas of the gap that it bounds."""

from functools import cache

import numpy as np
import pandas as pd

from fairbound import FairClassifier

NAMES = np.array(["a", "b", "c"])
CASES = {
    "control": ({"control_group": "c"}, ()),
    "unknown": ({"unknown_groups": "keep"}, ()),
    "pinned": ({"selection_rate": 0.7}, ()),
    "tiers": ({"selection_rate": 0.7, "tiers": (0.3, 0.5)}, ()),
    "precision": ({"constraint": "predictive_parity"}, ()),
    "gain": ({}, ("gain",)),
    "strata": ({}, ("strata",)),
    "estimated": ({}, ("group_probabilities",)),
    "together": ({"control_group": "c", "unknown_groups": "keep", "tiers": (0.3,)}, ("gain", "strata")),
}
GAP = 0.05


def table(n, seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([0.3] * 3, n)
    group = (rng.random(n)[:, None] > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    stratum = rng.random(n) < np.array([0.7, 0.3, 0.5])[group]
    X = rng.normal(size=(n, 3)) + np.outer(np.array([0.7, -0.7, 0])[group], [1, 0, 0]) + np.outer(stratum, [0, 1, 0])
    y = (X[:, 0] + X[:, 1] + rng.normal(size=n) > 0.3) * 1
    return {
        "X": X,
        "y": y,
        "sensitive_features": NAMES[group],
        "blanked": np.where(rng.random(n) < 0.25, None, NAMES[group]),
        "gain": np.where(y, 20, -50) * rng.uniform(0.5, 2, n),
        "strata": np.where(stratum, "loan", "card"),
        "group_probabilities": pd.DataFrame(chances, columns=NAMES),
    }


TRAIN, TEST = table(4000, 0), table(3000, 1)


def rows_of(case, rows):
    settings, more = CASES[case]
    given = {name: rows[name] for name in ("X", "y", *more)}
    if "group_probabilities" not in more:
        given["sensitive_features"] = rows["blanked" if "unknown_groups" in settings else "sensitive_features"]
    return given


@cache
def fitted(case):
    return FairClassifier(max_gap=GAP, **CASES[case][0]).fit(**rows_of(case, TRAIN))


def recount(case, rows, decided):
    """The gap and the ratio."""
    given, settings = rows_of(case, rows), CASES[case][0]
    frame = pd.DataFrame({"d": decided * 1.0, "y": rows["y"], "g": given.get("sensitive_features")})
    if "group_probabilities" in given:
        rates = pd.Series(np.linalg.lstsq(given["group_probabilities"], frame.d)[0], NAMES)
    elif "strata" in given:
        frame["s"] = given["strata"]
        rates = frame.pivot_table("d", "g", "s") @ frame.s.value_counts(normalize=True)
    elif "constraint" in settings:
        rates = frame[frame.d == 1].groupby("g").y.mean()
    else:
        rates = frame.groupby("g").d.mean()
    high = rates[settings["control_group"]] if "control_group" in settings else rates.max()
    return high - rates.min(), rates.min() / high
