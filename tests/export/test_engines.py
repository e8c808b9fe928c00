"""Every engine decides as `predict` does."""

import sqlite3
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import DATABASES, ENGINES, exported, spoilt
from helpers import base_data, data_folder
from sklearn.linear_model import LogisticRegression

from fairbound import Boosted, FairClassifier, Kernel, PreferenceClassifier, export
from fairbound._export.graph import graph
from fairbound._export.plan import Sum, plan_of
from fairbound._export.terms import Split, Tree
from fairbound._learners.trees import lightgbm_text
from fairbound.datasets._adult import read_adult

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
each_engine = pytest.mark.parametrize("engine", ENGINES)
each_learner = pytest.mark.parametrize("learner", ["linear", "boosted"])
X, y, group = base_data(1500)
ODD = ["it's", 'say "no"', "'); DROP TABLE applicants; --", "東京", "مرحبا", "a\\", "%s ?", "two\r\nlines", "/* $$"]


def fit(learner, rows, labels=y, groups=group, trees=None, **settings):
    if learner == "boosted":
        pytest.importorskip("lightgbm")
    estimator = Boosted(**trees or {"n_estimators": 20}) if learner == "boosted" else None
    return FairClassifier(estimator, max_gap=0.1, **settings).fit(rows, labels, sensitive_features=groups)


def agrees(engine, model, rows, folder, given=None, **settings):
    found, given = exported(engine, model, rows, folder, **settings), rows if given is None else given
    assert list(found) == ["prediction", "score"]
    assert found["prediction"] == model.predict(given).tolist() and len(set(found["prediction"])) == 2
    sign = 1 if model.favourable_ == model.classes_[1] else -1
    np.testing.assert_allclose(found["score"], sign * model.decision_function(given), rtol=1e-12, atol=1e-12)


@cache
def real(table, learner):
    if table == "adult":
        rows = read_adult()[::20]
        labels, groups, rows = rows["income"], rows["sex"], rows.drop("income", "sex")
    else:
        rows = pl.read_csv(data_folder() / "hmda_high_priced.csv.gz", n_rows=4000).drop_nulls("black")
        labels, groups, rows = rows["high_priced"], rows["black"], rows[:, 12:22]
        rows = rows.with_columns(pl.col("conforming").cast(pl.String))
    settings = {"pos_label": ">50K" if table == "adult" else 0, "objective": "balanced_accuracy"}
    return fit(learner, rows, labels, groups, **settings), spoilt(rows)


@pytest.mark.slow
@each_engine
@each_learner
@pytest.mark.parametrize("table", ["adult", "hmda"])
def test_real_tables_with_missing_values_and_unseen_categories(table, learner, engine, tmp_path):
    agrees(engine, *real(table, learner), tmp_path)


@cache
def awkward(learner):
    steps = (X[:, 0] * 9000).round().tolist()
    moments = pl.Series([datetime(2000, 2, 28) + timedelta(step, 0, 1001 * at**2) for at, step in enumerate(steps)])
    rows = pl.DataFrame(
        {
            ODD[2]: np.array(ODD)[np.digitize(X[:, 1], np.linspace(-1.5, 1.5, len(ODD) - 1))],
            "score": np.where(X[:, 2] > 2.6, 9e9, X[:, 2]),
            'né "when"': [date(1980, 1, 1) + timedelta(step) for step in steps],
            "時刻": moments,
            "zoned": moments.dt.replace_time_zone("UTC").reverse(),
            "_0": X[:, 0] + X[:, 1] > 0.5,
            "c0": 1e9 + X[:, 1],
            "select": X[:, 1].astype(np.float32).round(),
            "gone": np.where(y & (X[:, 2] > 0), np.nan, 1.0 + (X[:, 0] > 0)),
        }
    )
    return fit(learner, spoilt(rows), np.array(ODD[:2])[y], pos_label=ODD[0]), spoilt(rows.reverse())


@each_engine
@each_learner
def test_odd_texts_dates_booleans_strays_and_nan(learner, engine, tmp_path):
    agrees(engine, *awkward(learner), tmp_path, **{"table": ODD[1] + ODD[2]} if engine in DATABASES else {})


@each_engine
def test_arrays_and_rows_on_either_side_of_every_threshold(engine, tmp_path):
    model = fit("boosted", X, y == 1)
    trees = list(lightgbm_text.trees(model.fitted_.rule.features.text))
    cuts = np.concatenate([lightgbm_text.numbers(tree, "threshold", float) for tree in trees])
    values = np.concatenate([cuts, np.nextafter(cuts, 9), [0, np.nan, np.inf, -np.inf] * 9])
    rows = np.column_stack([values, np.roll(values, 1), values[::-1]])
    agrees(engine, model, pl.DataFrame(rows, ["x0", "x1", "x2"]), tmp_path, rows)


@each_engine
def test_a_row_a_billionth_from_the_cut_off_keeps_its_side(engine, tmp_path):
    model = fit("linear", X, y * 1.0)
    slope = np.diff(model.decision_function(np.array([[0, 0, 0], [1, 0, 0]])))
    rows = X - np.outer(model.decision_function(X) + np.where(y, 1e-9, -1e-9), [1, 0, 0]) / slope
    agrees(engine, model, pl.DataFrame(rows, ["x0", "x1", "x2"]), tmp_path, rows)


@cache
def large():
    """Over a thousand trees, some of them chains."""
    rows = pl.DataFrame({"step": np.arange(1500.0) // 10, "u": X[:, 0]})
    model = fit("boosted", rows, trees={"n_estimators": 1100, "learning_rate": 0.001, "num_leaves": 2}, margin=False)
    stripes = (rows["step"].to_numpy() % 2).astype(int)
    deep = fit("boosted", rows, stripes, trees={"n_estimators": 4, "num_leaves": 150, "min_child_samples": 2})
    return model, deep, rows[::5]


@each_engine
def test_many_trees_and_deep_ones(engine, tmp_path):
    many, deep, rows = large()
    assert len(many.fitted_.rule.features.starts) > 1000
    agrees(engine, many, rows, tmp_path)
    agrees(engine, deep, rows, tmp_path)


@cache
def wide_model():
    wide = np.random.default_rng(0).integers(3, size=(200, 1100)) + y[:200, None]
    return FairClassifier(max_gap=0.5).fit(wide, y[:200], sensitive_features=group[:200]), wide


@each_engine
@pytest.mark.slow
def test_over_a_thousand_columns(engine, tmp_path):
    model, wide = wide_model()
    rows = pl.DataFrame(wide[:10], [f"x{at}" for at in range(1100)]).cast(pl.Float32)
    agrees(engine, model, rows, tmp_path, wide[:10])


@each_engine
@pytest.mark.parametrize("stored", [pl.Int64, pl.Float64])
def test_categories_that_are_stored_as_numbers(stored, engine, tmp_path):
    codes = pl.Series("code", X[:, 1].round()).cast(pl.Int64).scatter(range(50), None)
    frame = pd.DataFrame({"code": pd.Categorical(codes.to_list())})
    rows = codes.cast(stored).scatter(range(25), np.nan if stored == pl.Float64 else None).to_frame()
    agrees(engine, fit("linear", frame), rows, tmp_path, frame)


@pytest.mark.parametrize("engine", DATABASES)
def test_moments_that_are_stored_as_text(engine, tmp_path):
    model = fit("linear", pl.DataFrame({"at": [datetime(2020, 1, 2) + timedelta(each) for each in X[:, 0]]}))
    texts = ["2020-01-03T10:00+02:00", "2020-01-01 10:00:07.5 -0330", "2020-01-04T10:00Z", "2019-12-30T10:00:30+01"]
    given = pd.DataFrame({"at": pd.to_datetime(texts, format="mixed", utc=True)})
    agrees(engine, model, pl.DataFrame({"at": texts}), tmp_path, given)


def test_no_two_children_of_a_split_share_a_number():
    onnx = pytest.importorskip("onnx")
    plan = plan_of(fit("boosted", X))
    lopsided = Tree([Split(0, 0, None, False, 1, 3), Split(0, -1, None, False, 2, 4)], np.arange(3.0))
    nodes = onnx.load_from_string(graph(replace(plan, decision=Sum([lopsided, Tree([], np.ones(1))], 0.0)))).graph.node
    own = {each.name: each.ints for node in nodes if node.op_type == "TreeEnsemble" for each in node.attribute}
    assert np.all(np.not_equal(own["nodes_truenodeids"], own["nodes_falsenodeids"]))


@pytest.mark.parametrize("engine", DATABASES)
def test_kept_columns(engine, tmp_path):
    model, rows = awkward("linear")
    rows = rows[:5].with_columns(id=pl.int_range(5))
    found = exported(engine, model, rows, tmp_path, keep=["id", "score"])
    assert list(found) == ["id", "input_score", "prediction", "score"] and found["id"] == list(range(5))


def test_sqlite_reads_only_whole_numerals(tmp_path):
    texts = ["".join(each) for length in range(1, 6) for each in product("1+-.e", repeat=length)]
    texts = [text for text in texts if text not in (".", "-", "--")]  # these mean a missing value
    texts += [" 2 ", "-2.5E+1", "1 234", "1.234.567", "2024-01-31", "inf", "1inf", "-Infinity"]
    values = dict(zip(texts, pl.Series(texts).str.strip_chars().cast(pl.Float64, strict=False), strict=True))
    numerals = [text for text, value in values.items() if value is not None and abs(value) < 100]
    others = [text for text, value in values.items() if value is None or "inf" in text.lower()]
    model = fit("linear", X)
    rows = pl.DataFrame({"x0": numerals + others, "x1": 0.0, "x2": 0.0})
    scores = exported("sqlite", model, rows, tmp_path)["score"]
    assert scores[: len(numerals)] == pytest.approx(model.decision_function([[float(each), 0, 0] for each in numerals]))
    assert scores[len(numerals) :] == [None] * len(others)


def test_what_python_refuses_gets_no_decision(tmp_path):
    model, rows = fit("linear", X), pl.DataFrame({"x0": ["1,5", "abc", "1.5", ""], "x1": 0.0, "x2": 0.0})
    assert [each is None for each in exported("sqlite", model, rows, tmp_path)["prediction"]] == [1, 1, 0, 0]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        exported("sqlite", model, rows.drop("x1"), tmp_path)
    rows = rows.with_columns(x0=np.inf)
    assert exported("sqlite", model, rows, tmp_path)["prediction"] == [None] * 4
    with pytest.raises(Exception, match="infinity"):
        exported("onnxruntime", model, rows, tmp_path)


def test_refusals_write_nothing(tmp_path):
    linear = fit("linear", X)
    others = FairClassifier(Kernel(landmarks=5)), FairClassifier(LogisticRegression()), PreferenceClassifier()
    for model in (*(each.fit(X, y, sensitive_features=group) for each in others), LogisticRegression()):
        with pytest.raises(ValueError, match="cannot be exported.*Linear or Boosted"):
            export(model, tmp_path / "m.sql")
    for model, name, settings, message in [
        (FairClassifier(), "m.sql", {}, "not fitted"),
        (linear, "m.txt", {}, ".sql or .onnx"),
        (linear, "m.onnx", {"table": "t"}, "reads no table"),
        (linear, "m.sql", {"table": ""}, "empty"),
        (linear, "m.sql", {"table": "a\0"}, "null character"),
        (fit("linear", pl.DataFrame(X, ["a", "A", "b"])), "m.sql", {}, "cannot tell"),
    ]:
        with pytest.raises(ValueError, match=message):
            export(model, tmp_path / name, **settings)
    assert not list(tmp_path.iterdir())
