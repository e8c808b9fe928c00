"""Made-up loans, problems drawn on them, and a recount of every lending bound that does not use the package."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import CONDITIONS
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fairbound import Boosted, Kernel

LEARNERS = {
    "linear": lambda: {},
    "kernel": lambda: {"estimator": Kernel(landmarks=40)},
    "boosted": lambda: {"estimator": Boosted(n_estimators=40, num_leaves=8)},
    "adjust": lambda: {"estimator": LogisticRegression()},
    "refit": lambda: {"estimator": LogisticRegression(), "strategy": "refit"},
}
ROUNDING = 1e-9


def loans(n=4000, seed=0):
    """Groups b and c score lower than a, in part because they ask for other products. The last column is a proxy."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([0.5, 0.3, 0.3], n)
    group = (rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    product = (rng.random(n) < np.array([0.3, 0.6, 0.5])[group]).astype(int)
    X = rng.normal(size=(n, 4)) + np.array([[0, 0, 0, 0], [-0.7, 0, 0, 1.5], [-0.3, -0.2, 0, 0.8]])[group]
    X[:, 1] -= 0.6 * product
    y = (rng.random(n) < expit(X @ [1.4, 1, 0.5, 0] + 0.8)).astype(int)
    gain = np.exp(0.5 * X[:, 2]) * np.where(y, 1, -2)
    names = np.array(list("abc"), dtype=object)
    return SimpleNamespace(X=X, y=y, group=names[group], product=product, gain=gain, chances=chances)


def rates_of(accepted, y, constraint, group=None, weight=None, strata=None, chances=None):
    """For each compared rate, the three groups' own, without the package."""
    weight = np.ones(len(y)) if weight is None else weight
    precision = constraint == "predictive_parity"
    for among in [accepted] if precision else [np.isin(y, labels) for labels in CONDITIONS[constraint]]:
        event = (y if precision else accepted).astype(float)
        if chances is not None:
            root = np.sqrt(weight)[:, None]
            sums = np.linalg.lstsq(chances * root, np.column_stack([event * among, among]) * root)[0]
            yield sums[:, 0] / sums[:, 1]
            continue
        layers = [np.ones(len(y), bool)] if strata is None else [strata == each for each in np.unique(strata)]
        within = [[np.average(event, weights=weight * (among & own & (group == g))) for own in layers] for g in "abc"]
        yield np.average(within, axis=1, weights=[weight @ own for own in layers])


def worst(rates, control=False):
    """The gap and the ratio; with a control group, that is the first."""
    pairs = [(own[0] if control else own.max(), own[1:].min() if control else own.min()) for own in rates]
    return max(high - low for high, low in pairs), min(low / high for high, low in pairs)


def drawn_problem(seed):
    """Settings and data, mixed at random but for the mixtures that are refused or seldom met."""
    rng, rows = np.random.default_rng(seed), loans(seed=seed)
    wanted = dict(zip(("control", "unknown", "pin", "tiers", "gain", "weight"), rng.random(6) < 0.4, strict=True))
    constraint = rng.choice([*CONDITIONS, "demographic_parity", "predictive_parity"]).item()
    who = rng.choice(["groups", "chances", "strata"][: 2 if constraint == "predictive_parity" else 3])
    settings = {"constraint": constraint, "random_state": seed}
    settings |= [{"max_gap": 0.05}, {"min_ratio": 0.85}][rng.integers(2)]
    data = {"group_probabilities": rows.chances} if who == "chances" else {"sensitive_features": rows.group}
    data |= {"strata": rows.product} if who == "strata" else {}
    if wanted["control"]:
        settings["control_group"] = "group 1" if who == "chances" else "a"
    if wanted["unknown"] and who != "chances":
        settings["unknown_groups"], rows.group[rng.random(len(rows.y)) < 0.3] = "keep", None
    settings |= {"selection_rate": rng.choice([0.4, 0.6, 0.8]).item()} if wanted["pin"] else {}
    learner = list(LEARNERS)[seed % len(LEARNERS)]
    if learner == "refit" and constraint == "predictive_parity":
        settings.pop("selection_rate", None)
    within_reach = learner not in ("adjust", "refit") or (learner == "adjust" and constraint == "demographic_parity")
    settings |= {"tiers": (0.5, 0.7)} if wanted["tiers"] and within_reach else {}
    data |= {"gain": rows.gain} if wanted["gain"] else {}
    data |= {"sample_weight": rng.uniform(0.5, 2, len(rows.y))} if wanted["weight"] else {}
    return rows, settings | LEARNERS[learner](), data


def check_bound(model, rows, settings, data):
    own = slice(None) if model.guarantee_.rows is None else model.guarantee_.rows
    names = "sensitive_features", "sample_weight", "strata", "group_probabilities"
    given = [data[name][own] if name in data else None for name in names]
    scores, shares = model.decision_function(rows.X[own]), [model.selection_rate, *(model.tiers or ())]
    for cut, share in zip([0, *model.tier_cutoffs_], shares, strict=True):
        rates = list(rates_of(scores > cut, rows.y[own], model.constraint, *given))
        gap, ratio = worst(rates, "control_group" in settings)
        assert gap <= settings.get("max_gap", 1) + ROUNDING and ratio >= settings.get("min_ratio", 0) - ROUNDING
        if share is not None:
            assert np.average(scores > cut, weights=given[1]) == pytest.approx(share, abs=0.002)
        if cut == 0 and gap > 0:
            assert (model.guarantee_.gap, model.guarantee_.ratio) == pytest.approx((gap, ratio))
