"""The calibrated risk, against simulations in which each row's true chance is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import main
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from fairbound import Boosted, FairClassifier, Linear, load, report, save


def people(n, seed):
    """Features, labels, groups, and the chance of "bad", which is no logistic curve."""
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b"], n)
    X = rng.normal(size=(n, 2)) - np.outer(group == "b", [1, 0])
    chance = 0.1 + 0.7 * expit(-3 * X.sum(axis=1))
    return X, np.where(rng.random(n) < chance, "bad", "good"), group, chance


X, Y, GROUP, _ = people(12_000, 0)
NEW_X, _, _, TRUTH = people(3000, 1)


def fitted(*learner, weight=None, **settings):
    model = FairClassifier(*learner, **{"pos_label": "good", "max_gap": 0.15} | settings)
    return model.fit(X, Y, sensitive_features=GROUP, sample_weight=weight)


@pytest.mark.parametrize(
    ("learner", "settings", "error"),
    [
        (Linear(), {}, 0.02),
        (Linear(loss="hinge"), {"false_positive_cost": 2, "max_selection_rate": 0.2}, 0.02),
        (LogisticRegression(), {}, 0.03),
        (LogisticRegression(), {"strategy": "refit"}, 0.03),
        (Boosted(num_leaves=8), {}, 0.05),
    ],
)
def test_the_risk_is_near_the_true_chance(learner, settings, error):
    if isinstance(learner, Boosted):
        pytest.importorskip("lightgbm")
    risk = fitted(learner, **settings).predict_risk(NEW_X)
    assert np.abs(risk - TRUTH).mean() < error
    assert 0 < risk.min() < risk.max() < 1


def test_it_is_of_the_unfavourable_label_and_ignores_the_bound():
    risk = fitted().predict_risk(NEW_X)
    assert fitted(max_gap=0.1).predict_risk(NEW_X) == pytest.approx(risk)
    assert np.abs(fitted(pos_label="bad").predict_risk(NEW_X) - (1 - risk)).max() < 0.01


def test_weights_count():
    doubled = fitted(weight=1 + (Y == "bad")).predict_risk(NEW_X)
    assert np.abs(doubled - 2 * TRUTH / (1 + TRUTH)).mean() < 0.02


def test_features_that_say_nothing_give_the_base_rate():
    with pytest.warns(UserWarning):
        model = FairClassifier(pos_label="good").fit(np.zeros((len(Y), 1)), Y, sensitive_features=GROUP)
    assert model.predict_risk(np.zeros((2, 1))) == pytest.approx([np.mean(Y == "bad")] * 2)
    with pytest.raises(NotFittedError):
        FairClassifier().predict_risk(X)


def test_the_file_and_the_command_give_the_same_risk(tmp_path):
    model, paths = fitted(), [str(tmp_path / name) for name in ("m.fairbound", "new.csv", "out.csv")]
    save(model, paths[0])
    assert np.array_equal(load(paths[0]).predict_risk(NEW_X), model.predict_risk(NEW_X))
    pd.DataFrame(NEW_X, columns=["x0", "x1"]).to_csv(paths[1], index=False)
    assert main(["predict", *paths[:2], "--risk", "--out", paths[2]]) == 0
    written = pd.read_csv(paths[2])
    assert list(written) == ["prediction", "score", "risk"]
    assert written["risk"].to_numpy() == pytest.approx(model.predict_risk(NEW_X))


def test_a_curve_that_is_no_chance_is_not_saved(tmp_path):
    (model := fitted()).fitted_.risk.chances[0] = 1.5
    with pytest.raises(ValueError, match="the risk"):
        save(model, tmp_path / "m.fairbound")


def test_a_model_of_the_first_release_says_what_to_do(capsys):
    path = min((Path(__file__).parents[1] / "release" / "pinned").rglob("linear*.fairbound"))
    with pytest.raises(ValueError, match="earlier release. Fit it again"):
        load(path).predict_risk(X)
    assert main(["predict", str(path), __file__, "--risk"]) == 2
    assert "Fit it again" in capsys.readouterr().err
    assert report(load(path)).to_dict()["command"] is None


def test_the_risk_is_of_the_label_named():
    model = fitted()
    np.testing.assert_array_equal(model.predict_risk(NEW_X, label="bad"), model.predict_risk(NEW_X))
    assert np.abs(model.predict_risk(NEW_X, label="good") - (1 - TRUTH)).mean() < 0.02
    with pytest.raises(ValueError, match="Unknown label 'Bad'"):
        model.predict_risk(NEW_X, label="Bad")


@pytest.mark.filterwarnings("ignore:Taking")
def test_a_named_label_needs_no_favourable_one():
    model = fitted(pos_label=None)
    assert np.abs(model.predict_risk(NEW_X, label="bad") - TRUTH).mean() < 0.02


@pytest.mark.parametrize("favourable", ["good", "bad"])
@pytest.mark.parametrize("learner", [Linear(loss="hinge"), LogisticRegression(), Boosted(num_leaves=8)])
def test_probabilities_are_calibrated_as_far_as_the_decisions_allow(learner, favourable):
    if isinstance(learner, Boosted):
        pytest.importorskip("lightgbm")
    model = fitted(learner, pos_label=favourable, max_gap=1, selection_rate=0.7)
    probabilities, decisions = model.predict_proba(NEW_X), model.predict(NEW_X)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], decisions)
    best = np.where(decisions == "bad", np.maximum(TRUTH, 0.5), np.minimum(TRUTH, 0.5))
    assert np.abs(probabilities[:, 0] - best).mean() < 0.04
    _, first = np.unique(model.decision_function(NEW_X).round(6), return_index=True)
    assert np.diff(probabilities[first, 1]).min() > 0


def test_a_cross_fitted_model_that_memorises_its_rows_is_not_overconfident():
    pytest.importorskip("lightgbm")
    from lightgbm import LGBMClassifier

    model = FairClassifier(LGBMClassifier(learning_rate=0.3, verbose=-1), max_gap=0.3, pos_label="good")
    model.fit(X[:2000], Y[:2000], sensitive_features=GROUP[:2000])
    assert model.guarantee_.cross_fitted
    bad = model.predict_proba(NEW_X)[:, 0]
    assert -0.02 < np.mean((bad - TRUTH)[bad < 0.3]) < 0.1
