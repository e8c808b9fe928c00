"""One model, on awkward columns, decides alike in Python, in the command, in SQL and in ONNX."""

import unicodedata
from datetime import date, timedelta
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import DATABASES, ENGINES, exported, postgresql
from helpers import main, recount
from saved_models import small_lightgbm, small_xgboost
from sklearn.frozen import FrozenEstimator

from fairbound import Boosted, FairClassifier, export, load, save
from fairbound._data import Column

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = 900

CATEGORIES = {
    "padded": [" Private", " Self-emp", " ?", " State gov"],
    "place": ["Zürich", "東京", "Москва", "ΟΔΟΣ", "İzmir", "St. Louis", "Acme Inc."],
    "blank": ["", "x", "None", "y y"],
    "cased": ["a", "A", "NA", "b"],
    "zip": ["007", "010", "-3", "1.50", "0"],
    "letter": ["t", "f"],
}
RESPELLINGS = [
    str.upper,
    str.swapcase,
    str.strip,
    lambda text: f"  {text}\t",
    lambda text: f"\xa0{text}\r\n",
    lambda text: text.replace(" ", " \u3000 "),
    lambda text: f"{text}.",
    lambda text: f"+0{text}.00",
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: f"{text}x",
    lambda _: "N/A",
    lambda _: "大阪",
    lambda _: " ",
    lambda _: "TRUE",
]


def people(seed, respelt=0.0):
    """Features of many types that all affect the label, with a tenth of each column missing."""
    rng, columns = np.random.default_rng(seed), {}
    merit = rng.standard_normal(ROWS) / 2
    for name, values in CATEGORIES.items():
        picks = rng.integers(len(values), size=ROWS)
        merit += picks % 2 - 0.5
        changes = np.where(rng.random(ROWS) < respelt, rng.integers(len(RESPELLINGS), size=ROWS), -1)
        columns[name] = [[*RESPELLINGS, str][how](values[at]) for at, how in zip(picks, changes, strict=True)]
    draws = rng.standard_normal((6, ROWS))
    columns |= {
        "code": np.digitize(draws[0], [-1, 0, 1]) + 1,
        "amount": np.where(rng.random(ROWS) < 0.1, -999, draws[1].round(2)),
        "owner": draws[2] > 0,
        "flagged": [True if each > 0 else None for each in draws[3]],
        "joined": [date(2020, 1, 1) + timedelta(round(300 * each)) for each in draws[4]],
        "waited": [timedelta(minutes=round(4000 * each)) for each in draws[5]],
    }
    X = pl.DataFrame(columns)
    X = X.with_columns(column.set(pl.Series(rng.random(ROWS) < 0.1), None) for column in X)
    return X, (merit + draws.sum(axis=0) / 2 > 0) * 1, rng.choice(["p", "q"], ROWS)


def in_pandas(X, categorical=()):
    frame = X.to_pandas(date_as_object=True).astype({"code": "Int64"} if "code" in X else {})
    return frame.assign(**{name: pd.Categorical(X[name].to_list()) for name in categorical})


def by_command(model, data, folder):
    assert main(["predict", str(model), str(data), "--out", str(folder / "decisions.parquet")]) == 0
    return pl.read_parquet(folder / "decisions.parquet")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    @cache
    def train(learner, trainer):
        pytest.importorskip("pyarrow")
        if learner != "linear":
            pytest.importorskip("lightgbm")
        (X, y, group), path = people(0, respelt=0.02), tmp_path_factory.mktemp("model") / "model.fairbound"
        if trainer == "python":
            model = FairClassifier(Boosted(n_estimators=30, min_child_samples=5) if learner == "boosted" else None)
            save(model.set_params(max_gap=0.1).fit(in_pandas(X, ["code"]), y, sensitive_features=group), path)
        else:
            data = path.with_suffix(f".{trainer}")
            getattr(in_pandas(X).assign(y=y, sex=group), f"to_{trainer}")(data, index=False)
            flags = "--target y --sensitive sex --max-gap 0.1 --test-size 0 --missing amount=-999 --categorical code"
            kind = "boosted --strategy adjust" if learner == "lightgbm" else learner
            assert main(["fit", str(data), *f"{flags} --model {kind}".split(), "--out", str(path)]) == 0
        return path

    return train


def same(found, model, rows):
    np.testing.assert_allclose(found["score"], model.decision_function(rows), atol=1e-9)
    assert list(found["prediction"]) == model.predict(rows).tolist() and len(set(found["prediction"])) == 2


each_model = pytest.mark.parametrize(
    ("learner", "trainer"), [("linear", "python"), ("boosted", "python"), ("linear", "csv"), ("boosted", "parquet")]
)


@each_model
def test_the_guarantee_is_a_recount_of_python_on_the_raw_training_rows(learner, trainer, trained):
    model, (X, y, group) = load(trained(learner, trainer)), people(0, respelt=0.02)
    rows = slice(None) if model.guarantee_.rows is None else model.guarantee_.rows
    assert recount(y[rows], model.predict(X)[rows], group[rows])[0] == pytest.approx(model.guarantee_.gap, abs=1e-12)
    assert list(model.feature_names_in_) == X.columns and model.score(X, y) > 0.7


def python_and_the_command_agree(path, X, frame, folder):
    model = load(path)
    np.testing.assert_array_equal(model.decision_function(frame), model.decision_function(X))
    X.write_parquet(folder / "polars.parquet")
    frame.to_parquet(folder / "pandas.parquet")
    frame.to_csv(folder / "pandas.csv", index=False)
    for name in ("polars.parquet", "pandas.parquet", "pandas.csv"):
        same(by_command(path, folder / name, folder), model, frame)


@each_model
def test_python_and_the_command_agree(learner, trainer, trained, tmp_path):
    X, *_ = people(1, respelt=0.3)
    python_and_the_command_agree(path := trained(learner, trainer), X, in_pandas(X), tmp_path)
    as_text = pd.read_csv(tmp_path / "pandas.csv", dtype=str, keep_default_na=False)
    np.testing.assert_allclose(load(path).decision_function(as_text), load(path).decision_function(X), atol=1e-9)


@pytest.mark.slow
def test_python_and_the_command_agree_on_the_commands_lightgbm(trained, tmp_path):
    X, *_ = people(1, respelt=0.3)
    python_and_the_command_agree(trained("lightgbm", "csv"), X, in_pandas(X), tmp_path)


@pytest.mark.parametrize(
    "values",
    [
        pd.period_range("2020-01", periods=4, freq="M"),
        pd.date_range("2020-01-01", periods=4),
        pd.to_timedelta([0, 1, 2, 3], "D"),
        pd.Index([0.1, 1e-5, 2, 3.5]),
        pd.Index([True, False] * 2),
    ],
    ids=lambda values: str(values.dtype),
)
def test_categories_of_any_type_survive_a_file(values, tmp_path):
    pytest.importorskip("pyarrow")
    picks = np.random.default_rng(0).integers(4, size=ROWS)
    frame = pd.DataFrame({"c": values[picks], "u": 1}).astype({} if values.dtype == "period[M]" else {"c": "category"})
    save(
        model := FairClassifier(max_gap=0.2).fit(
            frame, (picks % 2) ^ (np.arange(ROWS) % 5 == 0), sensitive_features=people(0)[2]
        ),
        tmp_path / "model",
    )
    for kind in ("csv", "parquet"):
        getattr(frame, f"to_{kind}")(tmp_path / f"rows.{kind}", index=False)
        same(by_command(tmp_path / "model", tmp_path / f"rows.{kind}", tmp_path), model, frame)


@pytest.mark.parametrize("how", ["adjust", "refit", "frozen"])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_librarys_own_categories_reach_it_from_any_file(library, how, tmp_path):
    pytest.importorskip(library), pytest.importorskip("pyarrow")
    trees = small_lightgbm() if library == "lightgbm" else small_xgboost().set_params(enable_categorical=True)
    categorical = ["padded", "cased", "zip", "code", *(["place", "blank"] if how != "frozen" else [])]
    (X, y, group), (new, *_) = people(0), people(1, respelt=0.3)
    X, new = (each.select(*categorical, "amount", pl.col("owner").fill_null(False)) for each in (X, new))
    frame = in_pandas(X, categorical)
    frame["cased"] = frame["cased"].cat.as_ordered()
    model = (
        FairClassifier(FrozenEstimator(trees.fit(frame, y))) if how == "frozen" else FairClassifier(trees, strategy=how)
    )
    save(model.set_params(max_gap=0.1).fit(frame, y, sensitive_features=group), tmp_path / "model")
    assert model.score(X, y) > 0.6
    if how == "frozen":  # the library itself, on the frame that it was fitted on, is the reference
        outcome = load(tmp_path / "model").fitted_.rule.features.outcome
        np.testing.assert_allclose(outcome.chances(frame), trees.predict_proba(frame), atol=1e-7)
    np.testing.assert_array_equal(load(tmp_path / "model").decision_function(new), model.decision_function(new))
    python_and_the_command_agree(tmp_path / "model", new, in_pandas(new, categorical), tmp_path)
    reasons = model.reasons(new[:50])
    np.testing.assert_allclose(reasons.baseline + reasons.contributions.sum(axis=1), model.decision_function(new[:50]))


@pytest.mark.parametrize("engine", ENGINES)
@each_model
def test_the_exports_agree(learner, trainer, engine, trained, tmp_path):
    model, (X, *_) = load(trained(learner, trainer)), people(1, respelt=0.3)
    same(exported(engine, model, X, tmp_path), model, X)


@pytest.mark.parametrize("engine", DATABASES)
def test_a_database_may_hold_every_column_as_text(engine, trained, tmp_path):
    model, (X, *_) = load(trained("linear", "csv")), people(2)
    in_pandas(X).to_csv(tmp_path / "rows.csv", index=False, na_rep=" NA")
    same(exported(engine, model, pl.read_csv(tmp_path / "rows.csv", infer_schema=False), tmp_path), model, X)


@pytest.mark.parametrize("suffix", [".sql", ".onnx"])
def test_the_check_finds_no_difference_on_respelt_cells(suffix, trained, tmp_path, capsys):
    pytest.importorskip("onnxruntime")
    in_pandas(people(1, respelt=0.3)[0]).to_csv(data := tmp_path / "rows.csv", index=False)
    command = ["export", str(trained("linear", "csv")), "--out", f"{tmp_path}/model{suffix}", "--check", str(data)]
    assert main(command) == 0 and f" 0 of {ROWS} decisions differ" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("cell", "category"),
    [
        ("  new\t YORK. ", "New York"),
        ("ZU\u0308RICH", "Zürich"),
        ("+7.00", "007"),
        ("a", "a"),
        (" A", "A"),
        ("NA", "NA"),
        ("n/a", None),
        ("", None),
        ("NewYork", "NewYork"),
        ("70", "70"),
    ],
)
def test_which_category_a_cell_stands_for(cell, category):
    assert (
        Column("c", "category").with_categories(["New York", "Zürich", "007", "a", "A", "NA"]).category(cell)
        == category
    )


@pytest.fixture
def postgres():
    with postgresql() as database:
        yield database


@pytest.mark.parametrize("learner", ["linear", "boosted"])
def test_a_model_of_postgresqls_own_copy_decides_alike_in_postgresql(learner, postgres, tmp_path):
    pytest.importorskip("lightgbm")
    postgres.execute("SELECT setseed(0.5)")
    postgres.execute(
        """CREATE TEMPORARY TABLE applicants AS
        SELECT id, a < 0.5 AS owner, NULLIF(b < 0.5, FALSE) AS flagged,
          (ARRAY['A', 'AB', 'ABC'])[1 + 3 * c - 0.5]::CHAR(3) AS grade,
          ROUND(1e4 * d) * INTERVAL '1 minute' + (id % 3 - 1) * INTERVAL '1 day' AS waited, id % 2 AS sex,
          a + b + ABS(c - 0.5) * 2 + d + random() / 2 > 2.25 AS y
        FROM (SELECT id, random() a, random() b, random() c, random() d FROM generate_series(1, 900) id) AS drawn"""
    )
    with postgres.cursor().copy("COPY applicants TO STDOUT (FORMAT csv, HEADER)") as copy:
        (data := tmp_path / "rows.csv").write_bytes(b"".join(copy))
    flags = f"--target y --favorable t --sensitive sex --drop id --max-gap 0.1 --model {learner}"
    path = tmp_path / "model"
    assert main(["fit", str(data), *flags.split(), "--out", str(path)]) == 0
    assert list(load(path).feature_names_in_) == ["owner", "flagged", "grade", "waited"]
    export(load(path), tmp_path / "model.sql")
    predictions, scores = zip(*postgres.execute((tmp_path / "model.sql").read_text("utf-8")), strict=True)
    expected = by_command(path, data, tmp_path)
    assert list(predictions) == expected["prediction"].to_list() and len(set(predictions)) == 2
    np.testing.assert_allclose(scores, expected["score"], atol=1e-9)
    rows = postgres.execute("SELECT owner, flagged, grade, waited FROM applicants").fetchall()
    same(expected, load(path), pd.DataFrame(rows, columns=load(path).feature_names_in_))
