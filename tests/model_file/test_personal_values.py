"""A model file and its exports hold no value that belongs to one person."""

import re
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import base_data, main
from saved_models import small_lightgbm, small_xgboost
from sklearn.frozen import FrozenEstimator

from fairbound import Boosted, FairClassifier, export, load, save

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, y, group = base_data(3000)
SALARY = (50_000 + 10_000 * X[:, 0]).round(3)
FRAME = pd.DataFrame(
    {
        "contact": [f"person{row // 2}@example.org" for row in range(len(X))],
        "job": np.where(X[:, 1] > 0, "pilot", "clerk"),
        "salary": SALARY,
    }
).astype({"contact": "category", "job": "category"})
LEARNERS = {
    "linear": lambda: None,
    "boosted": lambda: pytest.importorskip("lightgbm") and Boosted(n_estimators=20, num_leaves=6),
    "lightgbm": lambda: pytest.importorskip("lightgbm") and small_lightgbm(),
    "frozen lightgbm": lambda: FrozenEstimator(LEARNERS["lightgbm"]().fit(FRAME, y)),
    "xgboost": lambda: pytest.importorskip("xgboost") and small_xgboost().set_params(enable_categorical=True),
}


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def holds_no_person(content):
    # XGBoost writes a name as a list of its bytes.
    assert b"@example" not in content and str(list(b"@example"))[1:-1].encode() not in re.sub(b", ?", b", ", content)
    for extreme in (SALARY.min(), SALARY.max()):
        assert f"{extreme:.4f}"[:-3].encode() not in content


# Large weights must not make a rare category common. The tests below fit the other learners without weights.
@pytest.mark.parametrize(("learner", "weighted"), [*((learner, True) for learner in LEARNERS), ("lightgbm", False)])
def test_no_address_and_no_extreme_salary_is_written(learner, weighted, tmp_path):
    weights = np.random.default_rng(0).integers(50, 500, len(y)) if weighted else None
    model = FairClassifier(LEARNERS[learner](), max_gap=0.1)
    save(model.fit(FRAME, y, sensitive_features=group, sample_weight=weights), tmp_path / "model")
    holds_no_person(contents(tmp_path / "model"))
    np.testing.assert_array_equal(load(tmp_path / "model").decision_function(FRAME), model.decision_function(FRAME))
    assert model.score(FRAME, y) > 0.65
    if learner in ("linear", "boosted"):
        for name in ("model.sql", *["model.onnx"] * bool(pytest.importorskip("onnx"))):
            export(model, tmp_path / name)
            holds_no_person((tmp_path / name).read_bytes())


def test_an_export_of_trees_names_only_the_categories_that_a_split_uses(tmp_path):
    pytest.importorskip("lightgbm")
    frame = FRAME.assign(team=[f"team{row % 150}" for row in range(len(X))])
    model = FairClassifier(Boosted(n_estimators=2, num_leaves=2), max_gap=1).fit(frame, y, sensitive_features=group)
    save(model, tmp_path / "model")
    export(model, tmp_path / "model.sql")
    assert "'team" not in (tmp_path / "model.sql").read_text("utf-8")
    assert len(set(re.findall(rb"team\d+", contents(tmp_path / "model")))) <= 18  # the bins that watch for drift


def test_the_command_keeps_no_address_in_any_spelling(tmp_path):
    frame = FRAME.assign(y=y, sex=group, contact=FRAME["contact"].astype(str))
    frame.loc[::2, "contact"] = frame["contact"][::2].str.replace("person", "ｐerson")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    flags = "--target y --sensitive sex --categorical contact --max-gap 0.1"
    assert main(["fit", str(tmp_path / "rows.csv"), *flags.split(), "--out", str(tmp_path / "model")]) == 0
    holds_no_person(contents(tmp_path / "model"))


def test_xgboost_on_a_polars_frame_names_no_address(tmp_path):
    frame = pl.DataFrame({name: FRAME[name].tolist() for name in FRAME}).cast({pl.String: pl.Categorical})
    pytest.importorskip("pyarrow")
    model = FairClassifier(LEARNERS["xgboost"](), max_gap=0.1).fit(frame, y, sensitive_features=group)
    save(model, tmp_path / "model")
    holds_no_person(contents(tmp_path / "model"))
    assert load(tmp_path / "model").score(FRAME, y) == model.score(frame, y) > 0.65


def test_a_frozen_xgboost_that_names_people_is_not_saved(tmp_path):
    model = FairClassifier(FrozenEstimator(LEARNERS["xgboost"]().fit(FRAME, y)), max_gap=0.1)
    with pytest.raises(ValueError, match="1,500 categories"):
        save(model.fit(FRAME, y, sensitive_features=group), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_the_mean_of_a_column_that_one_person_filled_in_is_not_written(tmp_path):
    frame = FRAME.assign(bonus=np.where(np.arange(len(y)) == 7, 12345.678, np.nan))
    save(FairClassifier(max_gap=0.1).fit(frame, y, sensitive_features=group), tmp_path / "model")
    assert np.float64(12345.678).tobytes() not in contents(tmp_path / "model")


def test_the_limits_of_outliers_do_not_give_away_the_median_salary():
    salaries = np.where(np.arange(len(y)) == 7, 999_999_999, SALARY)[:, None]
    model = FairClassifier(max_gap=0.1).fit(salaries, y, sensitive_features=group)
    assert np.abs(model.fitted_.rule.features.limits.mean() - SALARY).min() > 1e-3
