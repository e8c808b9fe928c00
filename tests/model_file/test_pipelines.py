"""scikit-learn's estimators and Pipelines are saved without pickle, explained, and run from the command."""

import base64
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from lightgbm import LGBMClassifier
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from fairbound import FairClassifier, FairRegressor, datasets, load, save
from fairbound._serialization.outside import dump_outside, load_outside


def applicants(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    group, job = rng.choice(["a", "b"], n), rng.choice(["clerk", "nurse", "cook"], n)
    income = 50 + 10 * rng.normal(size=n) + 5 * (group == "a")
    y = ((income - 52) / 5 + (job == "nurse") + rng.normal(size=n) > 0).astype(int)
    area = np.where(rng.random(n) < 0.05, np.nan, rng.normal(size=n) + (group == "a"))
    return pd.DataFrame({"job": job, "income": income, "area": area, "unused": rng.random(n)}), y, group


X, y, group = applicants()


def columns():
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return make_column_transformer((numbers, ["area", "income"]), (OneHotEncoder(), ["job"]))


def wrapping(*steps, **settings):
    return FairClassifier(make_pipeline(columns(), *steps), max_gap=0.1, **settings).fit(X, y, sensitive_features=group)


def ending():
    return make_pipeline(columns(), FairClassifier(max_gap=0.1)).fit(X, y, fairclassifier__sensitive_features=group)


def frozen():
    inner = FrozenEstimator(
        make_pipeline(columns(), LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1)).fit(*applicants(seed=1)[:2])
    )
    return FairClassifier(inner, max_gap=0.1).fit(X, y, sensitive_features=group)


EXPLAINED = {
    "logistic": lambda: wrapping(LogisticRegression()),
    "refit": lambda: wrapping(LogisticRegression(), strategy="refit"),
    "lightgbm": lambda: wrapping(LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)),
    "frozen": frozen,
    "ending": ending,
}
MODELS = EXPLAINED | {"forest": lambda: wrapping(RandomForestClassifier(5, max_depth=4))}


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_pipeline_decides_alike_in_python_and_from_the_command(name, tmp_path):
    save(model := MODELS[name](), tmp_path / "m.fairbound")
    save(load(tmp_path / "m.fairbound"), tmp_path / "m.fairbound")
    assert np.array_equal(load(tmp_path / "m.fairbound").predict(X), model.predict(X))
    if name in ("logistic", "ending"):
        X[:300].to_csv(tmp_path / "d.csv", index=False)
        words = ["predict", "m.fairbound", "d.csv", "--out", "p.csv", "--reasons", "1"]
        done = subprocess.run([sys.executable, "-m", "fairbound", *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        found = pd.read_csv(tmp_path / "p.csv")
        assert np.allclose(found["score"], model.decision_function(X[:300]))
        assert found["reason_1"].mode()[0] == "income"


@pytest.mark.parametrize("name", EXPLAINED)
def test_reasons_name_the_users_columns_and_add_up(name):
    model, rows = EXPLAINED[name](), X[:60]
    reasons = model[-1].reasons(rows, steps=model[:-1]) if name == "ending" else model.reasons(rows)
    assert reasons.columns == tuple(X)
    assert np.allclose(reasons.baseline + reasons.contributions.sum(axis=1), model.decision_function(rows))
    assert np.abs(reasons.contributions).mean(axis=0).argmax() == 1
    assert not reasons.contributions[:, 3].any()
    poorest = rows["income"].argmin()
    assert (reasons.main[poorest][0], reasons.directions[poorest][0]) == ("income", "low")


def test_steps_that_mix_columns_give_no_reasons():
    with pytest.raises(ValueError, match="mixes several columns"):
        wrapping(PCA(3), LogisticRegression()).reasons(X[:5])


def test_code_and_training_rows_are_not_saved(tmp_path):
    with pytest.raises(ValueError, match="only trusted types"):
        save(wrapping(FunctionTransformer(lambda rows: rows), LogisticRegression()), tmp_path / "m.fairbound")
    with pytest.raises(ValueError, match="SVC holds training rows"):
        save(wrapping(SVC(), margin=False), tmp_path / "m.fairbound")


def test_untrusted_types_and_damaged_trees_are_not_loaded():
    with pytest.raises(ValueError, match="not trusted"):
        load_outside(base64.b64encode(skops.io.dumps(FunctionTransformer(applicants))).decode())
    forest = RandomForestClassifier(1, random_state=0).fit(X[["income"]], y)
    forest[0].tree_.children_left[0] = 10**6
    with pytest.raises(ValueError, match="trees are damaged"):
        load_outside(dump_outside(forest))


@pytest.mark.parametrize(
    ("estimator", "rounds"),
    [
        (LGBMClassifier(n_estimators=500, early_stopping_rounds=5, verbose=-1, n_jobs=1), "best_iteration_"),
        (XGBClassifier(n_estimators=500, early_stopping_rounds=5, enable_categorical=True, n_jobs=1), "best_iteration"),
        (HistGradientBoostingClassifier(max_iter=500, early_stopping=True), "n_iter_"),
    ],
)
def test_early_stopping_uses_the_validation_set(estimator, rounds):
    assert 0 < getattr(wrapping(estimator).estimator_[-1], rounds) < 200
    model = FairClassifier(estimator, max_gap=0.1).fit(X.astype({"job": "category"}), y, sensitive_features=group)
    assert 0 < getattr(model.estimator_, rounds) < 200


def test_transform_input_brings_the_validation_set_through_the_earlier_steps():
    new_X, new_y, new_group = applicants(seed=1)
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(columns(), FairClassifier(max_gap=0.1), transform_input=["X_val"])
        model.fit(X, y, sensitive_features=group, X_val=new_X, validation=(None, new_y, new_group))
    recounted = np.ptp(pd.Series(model.predict(new_X)).groupby(new_group).mean())
    assert model[-1].guarantee_.gap == pytest.approx(recounted)


@pytest.mark.parametrize(("name", "own"), [("validation", "X_val"), ("certification", "X_cert")])
@pytest.mark.parametrize("has_own_X", [False, True])
def test_further_rows_that_miss_an_imputer_are_refused(name, own, has_own_X):
    rows, later = (datasets.make_toy(random_state=seed) for seed in (0, 1))
    given = {name: (None if has_own_X else later.X, later.y, later.sensitive_features)} | {
        own: later.X if has_own_X else None
    }
    given["sensitive_features"] = rows.sensitive_features
    model = make_pipeline(SimpleImputer(), FairClassifier(max_gap=0.3, confidence=0.9))
    with pytest.raises(ValueError, match=f"transform_input=..{own}"):
        model.fit(rows.X, rows.y, **{f"fairclassifier__{key}": value for key, value in given.items()})


def test_a_regressor_takes_its_validation_set_through_the_earlier_steps_too():
    new_X, new_y, new_group = applicants(seed=1)
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(columns(), FairRegressor(max_mean_gap=0.1), transform_input=["X_val"])
        model.fit(X, y, sensitive_features=group, X_val=new_X, validation=(None, new_y, new_group))
    recounted = np.ptp(pd.Series(model.predict(new_X)).groupby(new_group).mean())
    assert model[-1].guarantee_.mean_gap == pytest.approx(recounted)


@pytest.mark.parametrize("wraps", [False, True])
def test_an_encoder_that_stores_identifiers_is_not_saved_unasked(wraps, tmp_path):
    named = X[["job"]].assign(job=[f"person{at}@example.com" for at in range(len(X))], noise=np.arange(len(X)) % 7)
    encoder, fair = OneHotEncoder(handle_unknown="ignore"), {"max_gap": 0.5, "margin": False}
    if wraps:
        model = FairClassifier(make_pipeline(encoder, LogisticRegression()), **fair).fit(
            named, y, sensitive_features=group
        )
    else:
        model = make_pipeline(encoder, FairClassifier(**fair)).fit(named, y, fairclassifier__sensitive_features=group)
    with pytest.raises(ValueError, match="OneHotEncoder stores categories"):
        save(model, tmp_path / "model.fairbound")
    assert not list(tmp_path.iterdir())


def texts(first_step, column):
    steps = make_column_transformer((first_step, column), sparse_threshold=0)
    return FairClassifier(make_pipeline(steps, LogisticRegression()), max_gap=0.5, margin=False)


def test_a_few_addresses_in_a_mostly_blank_column_are_not_saved_unasked(tmp_path):
    rows = pd.DataFrame({"contact": [f"person{at}@example.com" if at < 12 else "none" for at in range(len(X))]})
    model = texts(OneHotEncoder(handle_unknown="ignore"), ["contact"]).fit(rows, y, sensitive_features=group)
    with pytest.raises(ValueError, match="OneHotEncoder stores categories"):
        save(model, tmp_path / "model.fairbound")
    save(model, tmp_path / "model.fairbound", allow_training_rows=True)
    assert (load(tmp_path / "model.fairbound").predict(rows) == model.predict(rows)).all()


def test_only_a_vocabulary_of_common_words_is_saved_unasked(tmp_path):
    rows = pd.DataFrame({"note": [f"{job} called surname{at}" for at, job in enumerate(X["job"])]})
    with pytest.raises(ValueError, match="min_df=10"):
        save(texts(TfidfVectorizer(), "note").fit(rows, y, sensitive_features=group), tmp_path / "model.fairbound")
    assert not list(tmp_path.iterdir())
    model = texts(TfidfVectorizer(min_df=10), "note").fit(rows, y, sensitive_features=group)
    save(model, tmp_path / "model.fairbound")
    loaded = load(tmp_path / "model.fairbound")
    assert (loaded.predict(rows) == model.predict(rows)).all()
    assert not any("surname" in word for word in loaded.estimator_[0].get_feature_names_out())


def test_the_notebook_view_shows_the_guarantee():
    model = ending()[-1]
    assert "This holds exactly" in model._repr_html_()
    assert "This holds exactly" in model._repr_mimebundle_()["text/html"]


def test_mlflow_loads_a_logged_model_in_a_new_process(tmp_path):
    pytest.importorskip("mlflow")
    save(model := ending(), tmp_path / "adult.fairbound")
    X[:50].to_csv(tmp_path / "rows.csv", index=False)
    page = (Path(__file__).parents[2] / "docs" / "deploying.md").read_text()
    (log,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    use = (
        "import sys, mlflow, pandas; "
        "print(mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv('rows.csv')).tolist())"
    )
    local = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_ALLOW_FILE_STORE": "true"}
    local["MLFLOW_TRACKING_URI"] = (tmp_path / "store").as_uri()

    def run(*words):
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=os.environ | local, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[-1]

    uri = run("-c", log)
    assert run("-c", use, uri) == str(model.predict(X[:50]).tolist())
