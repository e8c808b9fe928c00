"""The preferences hold exactly on the training rows, by a recount from `predict` alone."""

import warnings

import numpy as np
import pytest
from helpers import base_data, quick_first

from fairbound import DegenerateModelWarning, FairClassifier, Kernel, Linear, PreferenceClassifier, load, save

PREFERENCES = ["impact", "treatment", "both"]


def problem(seed):
    """Two to six groups with their own labelling rules; every other problem has few distinct rows, so scores tie."""
    rng = np.random.default_rng(seed)
    n_groups, n = 2 + seed % 5, int(rng.integers(60, 400))
    group = rng.permutation(np.concatenate([np.arange(n_groups), rng.choice(n_groups, n)]))
    X = rng.standard_normal((len(group), 3)) + 0.7 * rng.standard_normal((n_groups, 3))[group]
    X = np.round(X / 1.5) if seed % 2 else X
    slopes = 1 + rng.standard_normal((n_groups, 3))
    y = (X * slopes[group]).sum(axis=1) + rng.standard_normal(n_groups)[group] + rng.standard_normal(len(X)) > 0
    return X, y.astype(int), group


def accepted(model, X, group):
    """Rows of each group accepted when they claim to be of each group, in the model's order."""
    names = np.array(model.groups_, dtype=group.dtype)
    claims = [model.predict(X, sensitive_features=np.full(len(X), name)) for name in names]
    return np.array([[claim[group == name].sum() for claim in claims] for name in names]), names


def quietly(model, X, y, group):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return model.fit(X, y, sensitive_features=group)


@pytest.mark.parametrize("seed", quick_first(6, range(15)))  # every number of groups with every preference
def test_preferences_hold_and_accuracy_is_at_least_the_baselines(seed):
    X, y, group = problem(seed)
    preference = PREFERENCES[seed % 3]
    learner = Kernel(landmarks=15) if seed in (0, 1, 7) else Linear(loss="hinge" if seed in (5, 10) else "logistic")
    model = quietly(PreferenceClassifier(learner, preference=preference, margin=False), X, y, group)
    baseline = quietly(FairClassifier(learner, max_gap=0.01, margin=False), X, y, group).predict(X)
    counts, names = accepted(model, X, group)
    sizes = np.array([np.sum(group == name) for name in names])
    floors = np.array([baseline[group == name].sum() for name in names])

    assert preference == "treatment" or (counts.diagonal() >= floors).all()
    assert preference == "impact" or (counts.diagonal() == counts.max(axis=1)).all()
    assert model.score(X, y, sensitive_features=group) >= np.mean(baseline == y)
    np.testing.assert_array_equal(model.benefits_, counts / sizes[:, None])
    np.testing.assert_array_equal(model.benefits(X, sensitive_features=group), model.benefits_)
    np.testing.assert_array_equal(model.baseline_benefits_, floors / sizes)


@pytest.mark.parametrize("seed", range(10))
def test_supplied_benefits_and_the_margin_hold(seed):
    X, y, group = problem(seed)
    shares = dict(enumerate(np.random.default_rng(seed).choice([0, 0.1, 0.3, 0.55, 0.7], group.max() + 1)))
    margin = seed >= 5
    model = quietly(PreferenceClassifier(preference="both", baseline_benefits=shares, margin=margin), X, y, group)
    counts, names = accepted(model, X, group)
    for at, name in enumerate(names):
        size, own = np.sum(group == name), counts[at, at]
        room = np.ceil(np.sqrt(size)) * margin
        assert own == size or (own - room) / size >= shares[name]
        # A classifier shared by all needs no lead: nobody can envy it on any rows.
        assert own == size or own - room >= np.delete(counts[at], at).max() or np.ptp(counts, axis=1).max() == 0


def test_a_supplied_share_is_met_with_no_row_to_spare():
    X, *_ = base_data(400)
    group, y = (
        np.repeat(["a", "b"], [300, 100]),
        (X[:, 0] > 1) * 1,
    )  # each further row of b that is accepted is an error
    model = PreferenceClassifier(baseline_benefits={"a": 0, "b": 0.55}, margin=False).fit(
        X, y, sensitive_features=group
    )
    b = model.groups_.index("b")
    assert model.benefits_[b, b] == 0.55  # not 0.56, although 0.55 * 100 is above 55 in floating point


def test_decisions_survive_any_batch_size_and_a_model_file(tmp_path):
    X, y, group = problem(1)
    model = quietly(PreferenceClassifier(Kernel(landmarks=20), preference="both"), X, y, group)
    save(model, tmp_path / "model.fairbound")
    loaded = load(tmp_path / "model.fairbound")
    singly = [loaded.predict(X[[row]], sensitive_features=group[[row]])[0] for row in range(len(X))]
    np.testing.assert_array_equal(singly, model.predict(X, sensitive_features=group))
    np.testing.assert_array_equal(loaded.benefits_, model.benefits_)
    assert str(loaded.guarantee_) == str(model.guarantee_)


def test_impact_costs_less_than_parity():
    X, y, group = base_data()
    model = PreferenceClassifier().fit(X, y, sensitive_features=group)
    parity = FairClassifier(max_gap=0.01).fit(X, y, sensitive_features=group)
    assert model.score(X, y, sensitive_features=group) > parity.score(X, y) + 0.02


def test_a_baseline_that_accepts_everyone_is_called_out():
    rng = np.random.default_rng(0)
    group = np.repeat(["a", "b"], 200)
    X, y = (group == "a")[:, None] * 1.0, rng.random(400) < np.where(group == "a", 0.9, 0.4)
    with pytest.warns(DegenerateModelWarning), pytest.warns(UserWarning, match="everyone be accepted"):
        model = PreferenceClassifier().fit(X, y, sensitive_features=group)
    assert model.guarantee_.degenerate
