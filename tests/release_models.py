"""Every kind of estimator and of model file, made through public names alone."""

import numpy as np
import pandas as pd
from helpers import base_data
from messy import AGE, RATIO, as_text, changed, dated, loans
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairbound import (
    Boosted,
    FairClassifier,
    FairRegressor,
    Kernel,
    Linear,
    PreferenceClassifier,
    Scores,
    SearchFair,
    baselines,
)

JOB = "--target approved --sensitive sex --missing -999"
COMMAND_MODELS = {
    "command-linear": f"{JOB} --max-gap 0.05",
    "command-certified": f"{JOB} --max-gap 0.4 --confidence 0.8 --max-selection-rate 0.6 --favorable no",
    "command-kernel": f"{JOB} --model kernel --constraint equalized_odds --max-gap 0.1 --test-size 0.9",
    "command-preference": f"{JOB} --sensitive income --cut income=35000 --preference both",
    "command-lightgbm-adjust": f"{JOB} --model boosted --strategy adjust --max-gap 0.1 --test-size 0.7",
    "command-lightgbm-steered": f"{JOB} --model boosted --sensitive city --no-crossed --max-gap 0.2 --test-size 0.7",
    "command-lightgbm-refit": f"{JOB} --model boosted --strategy refit --min-ratio 0.7 --test-size 0.7",
    "command-thresholds": f"{JOB} --strategy thresholds --max-gap 0.1",
    "command-classes": "--target city --sensitive sex --missing -999 --max-gap 0.2",
    "command-amount": "--target income --task regression --sensitive sex --missing -999 --max-gap 0.3 --drop-missing",
    "command-lending": f"{JOB} --min-ratio 0.8 --control-group male --selection-rate 0.6 --tier 0.4 --strata city",
}


class LeastSquares(ClassifierMixin, BaseEstimator):
    """An outside estimator whose pickle does not depend on scikit-learn's version."""

    def fit(self, X, y, sample_weight=None):
        self.classes_, codes = np.unique(y, return_inverse=True)
        root = np.sqrt(np.ones(len(X)) if sample_weight is None else sample_weight)
        self.coef_ = np.linalg.lstsq(np.c_[X, np.ones(len(X))] * root[:, None], (2 * codes - 1) * root)[0]
        return self

    def predict_proba(self, X):
        second = expit(3 * np.c_[X, np.ones(len(X))] @ self.coef_)
        return np.c_[1 - second, second]


def people(n=600, seed=0):
    X, y, group = base_data(n, seed)
    region = np.array(["north", "south", "west"])[np.arange(n) % 3]
    frame = pd.DataFrame(X.round(3), columns=["income", "years", "debt"])
    return frame, np.where(y, "yes", "no"), pd.DataFrame({"sex": group, "region": region})


def small_estimators():
    """Those that need no extra."""
    return {
        "linear": FairClassifier(Linear(loss="hinge"), objective="balanced_accuracy", false_positive_cost=2),
        "certified": FairClassifier(max_gap=0.3, min_ratio=0.3, confidence=0.9, pos_label="no"),
        "several-columns": FairClassifier(max_gap=0.1, crossed=False, max_selection_rate=0.3),
        "lending": FairClassifier(min_ratio=0.6, control_group="a", selection_rate=0.7, tiers=(0.5,), min_rate=0.1),
        "strata": FairClassifier(max_gap=0.1, min_group_size=10),
        "probabilities": FairClassifier(max_gap=0.1),
        "precision": FairClassifier(constraint="predictive_parity", max_gap=0.1),
        "kernel": FairClassifier(Kernel(landmarks=20), constraint="equalized_odds", max_gap=0.1),
        "outside-adjust": FairClassifier(LeastSquares(), constraint="equalized_odds", max_gap=0.1),
        "outside-refit": FairClassifier(LeastSquares(), strategy="refit", max_gap=0.1),
        "outside-frozen": FairClassifier(FrozenEstimator(LeastSquares().fit(*people(seed=2)[:2])), max_gap=0.1),
        "scores": FairClassifier(Scores("years"), max_gap=0.1),
        "thresholds": FairClassifier(strategy="thresholds", max_gap=0.1),
        "pipeline": FairClassifier(make_pipeline(StandardScaler(), LogisticRegression()), max_gap=0.2),
        "repeated": FairClassifier(max_gap=0.2),
        "partly-known": FairClassifier(max_gap=0.2),
        "classes": FairClassifier(max_gap=0.2),
        "classes-kernel": FairClassifier(Kernel(landmarks=10), constraint="equal_opportunity", max_gap=0.3),
        "amount": FairRegressor(max_gap=0.2, max_mean_gap=0.3),
        "amount-certified": FairRegressor(max_gap=0.5, confidence=0.8),
        "searchfair": SearchFair(kernel="rbf", reason_points=20),
        "preference": PreferenceClassifier(preference="both"),
        "preference-kernel": PreferenceClassifier(Kernel(landmarks=15), baseline_benefits=0.4, margin=True),
        "baseline-relaxed": baselines.RelaxedClassifier(reason_points=20),
        "baseline-game": baselines.ProxyLagrangianClassifier(reason_points=20, max_iter=100),
        "baseline-ramp": baselines.RampClassifier(),
    }


def lightgbm_estimators():
    from lightgbm import LGBMClassifier

    trees = LGBMClassifier(n_estimators=8, num_leaves=5, verbose=-1, n_jobs=1)
    steered = Boosted(n_estimators=8, num_leaves=5, monotone_constraints={"years": 1})
    return {
        "lightgbm-steered": FairClassifier(steered, max_gap=0.1),
        "lightgbm-several-columns": FairClassifier(trees, max_gap=0.2),
        "lightgbm-pipeline": FairClassifier(make_pipeline(StandardScaler(), clone(trees)), max_gap=0.2),
        "lightgbm-classes": FairClassifier(clone(trees), max_gap=0.2),
        "lightgbm-amount": FairRegressor(Boosted(n_estimators=8, num_leaves=5), max_mean_gap=0.3),
        "lightgbm-refit": FairClassifier(trees, strategy="refit", max_gap=0.1),
        "lightgbm-frozen": FairClassifier(FrozenEstimator(trees.fit(*people(seed=2)[:2])), max_gap=0.1),
    }


def who(name, groups):
    """The arguments that say who a model's rows are."""
    if name in ("probabilities", "partly-known"):
        chance = np.where(groups["region"] == "north", 0.25, groups["sex"] == "b")
        known = {"sensitive_features": groups["sex"].where(groups.index % 2 == 0)} if name == "partly-known" else {}
        return {"group_probabilities": pd.DataFrame({"a": 1 - chance, "b": chance}), **known}
    if name == "repeated":
        return {"sensitive_features": groups["sex"], "person_id": groups.index // 2}
    strata = {"strata": groups["region"]} if name == "strata" else {}
    return {"sensitive_features": groups if "several" in name else groups["sex"], **strata}


def target(name, X, y):
    """What a model predicts: two labels, three classes or an amount."""
    amount = X["income"] + X["years"] + (y == "yes")
    if "classes" in name:
        return np.array(["low", "middle", "high"])[np.digitize(amount, [-0.5, 1])]
    return amount if "amount" in name else y


def fitted(name):
    X, y, groups = people()
    model = (lightgbm_estimators if "lightgbm" in name else small_estimators)()[name]
    return model.fit(X, target(name, X, y), **who(name, groups))


def answers(name, model):
    """What a model says about new rows, and about itself."""
    X, _, groups = people(40, seed=1)
    own = (
        {"sensitive_features": groups["sex"]}
        if any(each in name for each in ("preference", "ramp", "thresholds"))
        else {}
    )
    guarantee = getattr(model, "guarantee_", "")
    scores = (model.predict if "amount" in name else model.decision_function)(X, **own)
    return {
        "decisions": None if "amount" in name else model.predict(X, **own).tolist(),
        "scores": scores.ravel().tolist(),
        "guarantee": str(guarantee),
        "unconstrained": getattr(guarantee, "unconstrained_tally", np.empty(0)).tolist(),
        "settings": {key: repr(value) for key, value in model.get_params(deep=False).items() if key != "estimator"},
    }


def exported(n, seed):
    """Loans as a continental spreadsheet saves them, so that a model must remember how its table was read."""
    rows = changed(loans(n, seed), [RATIO], lambda cell: f"{100 * float(cell):.1f}%")
    rows = changed(dated(rows, "%d.%m.%Y"), [AGE], lambda cell: cell or "-999")
    return as_text(changed(rows, [1, RATIO], lambda cell: cell.replace(".", ",")), delimiter=";")
