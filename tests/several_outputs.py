"""Simulated data with several classes or an amount, and gaps that are counted without fairbound."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

CLASSES = np.array(["basic", "plus", "premium"])


def people(n=4000, seed=0, n_groups=2):
    """Features, each row's class, its amount and its group. The first two features depend on the group."""
    rng = np.random.default_rng(seed)
    group = rng.choice(n_groups, n, p=np.arange(n_groups + 1, 1, -1) / np.arange(2, n_groups + 2).sum())
    X = rng.normal(size=(n, 4))
    X[:, 0] += 1.2 * (group == 1)
    X[:, 1] += 1.2 * (group == 2)
    signal = X[:, 0] + 0.5 * X[:, 1] + X[:, 2]
    label = (np.column_stack([-signal, X[:, 3], signal]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    return X, CLASSES[label], 500 + 50 * signal + 30 * rng.normal(size=n), np.array(list("abc"))[group]


def raw(X, seed=0):
    """The same features as a frame with text and missing values."""
    frame = pd.DataFrame({"income": X[:, 0], "age": X[:, 1], "years": X[:, 2]})
    frame["region"] = np.array(["north", "south", "east"])[np.digitize(X[:, 3], [-0.5, 0.5])]
    frame.loc[np.random.default_rng(seed).random(len(X)) < 0.05, ["age", "region"]] = None
    return frame


def class_rates(predicted, group, y=None, weight=None):
    """By class and group. With ``y``, each class's rate is taken among the rows that are in it."""
    weight = np.ones(len(group)) if weight is None else weight
    among = [(group == name) & (True if y is None else y == each) for each in CLASSES for name in np.unique(group)]
    wanted = np.repeat(CLASSES, len(np.unique(group)))
    rates = [
        np.average(predicted[rows] == each, weights=weight[rows]) for rows, each in zip(among, wanted, strict=True)
    ]
    return np.reshape(rates, (len(CLASSES), -1))


def class_gap(*arguments, **named):
    return np.ptp(class_rates(*arguments, **named), axis=1).max()


def threshold_gap(amounts, group):
    pairs = combinations([amounts[group == name] for name in np.unique(group)], 2)
    return max(ks_2samp(*pair, method="asymp").statistic for pair in pairs)


def mean_gap(amounts, group, weight=None):
    weight = np.ones(len(group)) if weight is None else weight
    return np.ptp([np.average(amounts[group == name], weights=weight[group == name]) for name in np.unique(group)])


def counted(model, X, *columns):
    """The predictions and some columns, on the rows that the guarantee names."""
    rows = slice(None) if model.guarantee_.rows is None else model.guarantee_.rows
    return model.predict(X)[rows], *(np.asarray(each)[rows] for each in columns)
