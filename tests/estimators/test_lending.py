"""Control groups, unknown groups, selection rates, tiers, gains, strata, precision and estimated groups."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import CONDITIONS
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fairbound import Boosted, FairClassifier, FairnessError, Kernel, audit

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
    within_reach = learner not in ("adjust", "refit") or (learner == "adjust" and constraint == "demographic_parity")
    settings |= {"tiers": (0.5, 0.7)} if wanted["tiers"] and within_reach else {}
    data |= {"gain": rows.gain} if wanted["gain"] else {}
    data |= {"sample_weight": rng.uniform(0.5, 2, len(rows.y))} if wanted["weight"] else {}
    return rows, settings | LEARNERS[learner](), data


def check_problem(seed):
    rows, settings, data = drawn_problem(seed)
    model = FairClassifier(**settings).fit(rows.X, rows.y, **data)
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
    return model, np.mean((scores > 0) == rows.y[own])


@pytest.mark.parametrize("seed", range(30))
def test_every_mixture_of_bounds_holds_by_an_independent_recount(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_problem(seed)


def test_tiers_that_refitting_cannot_meet_are_refused_with_advice():
    rows, model = loans(1000), FairClassifier(**LEARNERS["refit"](), max_gap=0.001, tiers=(0.5, 0.7))
    with pytest.raises(FairnessError, match="Linear and Boosted can meet tiers"):
        model.fit(rows.X, rows.y, sensitive_features=rows.group)


def test_only_a_shortfall_against_the_control_group_counts():
    rows = loans()
    free, against_b = (
        FairClassifier(**bound).fit(rows.X, rows.y, sensitive_features=rows.group)
        for bound in ({"max_gap": 1}, {"min_ratio": 0.95, "control_group": "b"})
    )
    assert against_b.score(rows.X, rows.y) >= free.score(rows.X, rows.y)  # b is the lowest, so nothing is to be paid
    assert worst(rates_of(against_b.predict(rows.X), rows.y, free.constraint, rows.group))[1] < 0.8
    assert "held against b alone" in str(against_b.guarantee_)


def test_rows_of_unknown_group_train_and_are_named():
    rows = loans()
    known = np.where(np.arange(len(rows.y)) < 300, rows.group, None)
    with pytest.raises(ValueError, match="unknown_groups='keep'"):
        FairClassifier().fit(rows.X, rows.y, sensitive_features=known)
    kept = FairClassifier(max_gap=1, unknown_groups="keep").fit(rows.X, rows.y, sensitive_features=known)
    whole = FairClassifier(max_gap=1).fit(rows.X, rows.y, sensitive_features=rows.group)
    assert np.array_equal(kept.predict(rows.X), whole.predict(rows.X))
    assert kept.guarantee_.groups == whole.guarantee_.groups and "unknown group, 92.5%" in str(kept.guarantee_)


@pytest.mark.parametrize("learner", ["linear", "kernel", "boosted", "adjust"])
def test_training_on_gains_earns_more_on_fresh_rows(learner):
    rows, fresh = loans(8000), loans(40_000, seed=1)

    def gain(rows):
        return np.where(rows.y, np.exp(rows.X[:, 2]), -2)

    earned = [
        gain(fresh)
        @ FairClassifier(**LEARNERS[learner](), max_gap=0.1)
        .fit(rows.X, rows.y, sensitive_features=rows.group, gain=given)
        .predict(fresh.X)
        for given in (None, gain(rows))
    ]
    assert earned[1] > 1.1 * earned[0] > 0


@pytest.mark.parametrize("learner", ["linear", "boosted", "adjust"])
def test_probabilities_alone_bring_the_true_ratio_to_the_bound(learner):
    rows, fresh = loans(60_000), loans(200_000, seed=1)
    model = FairClassifier(**LEARNERS[learner](), min_ratio=0.85).fit(rows.X, rows.y, group_probabilities=rows.chances)
    _, ratio = worst(rates_of(model.predict(fresh.X), fresh.y, model.constraint, fresh.group))
    assert ratio == pytest.approx(0.85, abs=0.03)
    assert "not exact" in str(model.guarantee_) and "exactly" not in str(model.guarantee_)


CERTIFIED = {
    "control": {"control_group": "a", "selection_rate": 0.6},
    "tiers": {"tiers": (0.3, 0.7)},
    "strata": {"max_gap": 0.2},
    "precision": {"constraint": "predictive_parity", "max_gap": 0.11},
}


@pytest.mark.parametrize("case", CERTIFIED)
def test_certificates_of_the_new_bounds_hold_on_the_population(case):
    fresh, settings, broken = loans(150_000, seed=99), {"max_gap": 0.12} | CERTIFIED[case], []
    for seed in range(6):
        rows = loans(16_000, seed)
        strata = [each.product if case == "strata" else None for each in (rows, fresh)]
        model = FairClassifier(**settings, confidence=0.95)
        model.fit(rows.X, rows.y, sensitive_features=rows.group, strata=strata[0])
        scores = model.decision_function(fresh.X)
        found = [
            worst(rates_of(scores > cut, fresh.y, model.constraint, fresh.group, None, strata[1]), case == "control")
            for cut in (0, *model.tier_cutoffs_)
        ]
        broken.append(max(found)[0] > model.max_gap)
    assert sum(broken) <= stats.binom.ppf(0.99, 6, 0.05)


def test_the_guarantee_and_the_audit_agree_within_strata():
    rows = loans()
    who = {"sensitive_features": rows.group, "strata": rows.product}
    model = FairClassifier(max_gap=0.03, control_group="a").fit(rows.X, rows.y, **who)
    result = audit(rows.y, model.predict(rows.X), **who, control_group="a")
    assert result.gap == pytest.approx(model.guarantee_.gap) and 0.02 < result.gap <= 0.03


@pytest.mark.parametrize(
    ("settings", "named", "unnamed"),
    [
        ({"min_rate": 0.6, "selection_rate": 0.5, "max_gap": 0.1}, "at least 0.6 and selection rate 0.5", "gap"),
        ({"selection_rate": 0.5, "max_selection_rate": 0.4}, "at most 0.4 and selection rate 0.5", "gap"),
        ({"min_rate": 0.4, "tiers": (0.3, 0.8)}, "at least 0.4, also where a share of 0.3 is", "0.8"),
    ],
)
def test_a_conflict_names_its_parts_and_no_others(settings, named, unnamed):
    rows = loans()
    with pytest.raises(FairnessError, match=f"cannot hold together.*{named}") as error:
        FairClassifier(**settings).fit(rows.X, rows.y, sensitive_features=rows.group)
    assert unnamed not in str(error.value)


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"confidence": 0.9}, ["group_probabilities"], "no exact test"),
        ({}, ["group_probabilities", "strata"], "not calibrated within strata"),
        ({}, ["group_probabilities", "sensitive_features"], "only one of the two"),
        ({"constraint": "predictive_parity"}, ["sensitive_features", "strata"], "cannot be trained within strata"),
        ({"false_positive_cost": 2}, ["sensitive_features", "gain"], "already says"),
        ({"control_group": "z"}, ["sensitive_features"], "Unknown control group 'z'"),
        ({"selection_rate": 1}, ["sensitive_features"], "selection_rate"),
        ({"tiers": (0.5, 0.5)}, ["sensitive_features"], "different shares"),
        ({"unknown_groups": "drop"}, ["sensitive_features"], "keep"),
    ],
)
def test_what_cannot_work_is_refused(settings, data, message):
    rows = loans(600)
    known = {"sensitive_features": rows.group, "group_probabilities": rows.chances}
    known |= {"strata": rows.product, "gain": rows.gain}
    with pytest.raises(ValueError, match=message):
        FairClassifier(**settings).fit(rows.X, rows.y, **{name: known[name] for name in data})


def test_ties_that_miss_the_selection_rate_are_told():
    rows = loans()
    with pytest.warns(UserWarning, match="equal scores"):
        FairClassifier(max_gap=1, selection_rate=0.8).fit(rows.X[:, :1] > 0, rows.y, sensitive_features=rows.group)
