"""A reason gives the person's value, and says truly whether it is too low or too high."""

import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import main
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from fairbound import Boosted, FairClassifier, Kernel, report, save

lightgbm = pytest.importorskip("lightgbm")

rng = np.random.default_rng(0)
N = 3000
PEOPLE = pd.DataFrame(
    {
        "job": pd.Categorical(rng.choice(["clerk", "cook"], N)),
        "limit": rng.integers(1, 31, N) * 10_000.0,
        "age": rng.integers(18, 80, N),
        "savings": np.where(rng.random(N) < 0.1, np.nan, rng.integers(0, 100, N)),
        "owner": rng.random(N) < 0.5,
    }
)
GROUP = rng.integers(0, 2, N)
# A high limit counts against a person. So do both ends of the range of ages, and savings under 80 or unknown.
SIGNAL = 2.5 - PEOPLE.limit / 1e5 - ((PEOPLE.age - 49) / 18) ** 2 + 2 * (PEOPLE.savings >= 80) + PEOPLE.owner
Y = (SIGNAL - 2 * PEOPLE.savings.isna() - (PEOPLE.job == "cook") + 0.3 * rng.normal(size=N) > 0).astype(int)
WORDING = {("limit", "low"): "Limit too low", ("limit", "high"): "Limit too high", "age": "Age"}


def trees():
    return lightgbm.LGBMClassifier(n_estimators=40, num_leaves=6, verbose=-1, n_jobs=1)


LEARNERS = {
    "Linear": lambda: None,
    "Boosted": lambda: Boosted(n_estimators=80, num_leaves=6, monotone_constraints={"limit": -1, "savings": 1}),
    "LightGBM": trees,
    "XGBoost": lambda: pytest.importorskip("xgboost").XGBClassifier(
        n_estimators=20, max_depth=2, enable_categorical=True, n_jobs=1
    ),
    "frozen": lambda: FrozenEstimator(trees().fit(PEOPLE.iloc[:, ::-1], Y)),
}


def fit(learner, X=PEOPLE, y=Y, **settings):
    return FairClassifier(learner, max_gap=0.2, **settings).fit(X, y, sensitive_features=GROUP)


def reported(model):
    return {each["column"]: each["direction"] for each in report(model).to_dict()["features"]["directions"]}


def every_reason(model, X, **arguments):
    """One line a reason, with the row and whether that row got the favourable decision."""
    reasons, accepted = model.reasons(X, **arguments), model.predict(X) == model.favourable_
    own = zip(reasons.main, reasons.main_columns, reasons.values, reasons.directions, strict=True)
    lines = [(row, accepted[row], *each) for row, lists in enumerate(own) for each in zip(*lists, strict=True)]
    table = pd.DataFrame(lines, columns=["row", "accepted", "text", "column", "cell", "direction"], dtype=object)
    return table.assign(value=table.cell.where(table.column != "job").astype(float))


@pytest.mark.parametrize("learner", LEARNERS)
def test_reasons_have_the_value_and_the_direction(learner):
    model = fit(LEARNERS[learner]())
    reasons = every_reason(model, PEOPLE[:150], wording=WORDING)
    for row, column, value in zip(reasons.row, reasons.column, reasons.cell, strict=True):
        assert value is None if pd.isna(PEOPLE[column][row]) else value == PEOPLE[column][row]

    def said(query, what="direction"):
        return set(reasons.query(query)[what])

    assert said("column == 'limit' and accepted == False and value >= 200_000", "text") == {"Limit too high"}
    assert said("column == 'limit' and accepted == True and value <= 100_000", "text") == {"Limit too low"}
    assert said("column == 'owner' and accepted == False") == {"low"}
    assert said("column == 'job'") == {None}
    assert said("column == 'savings' and value.isna()") == {"missing"}
    if learner != "Linear":
        assert said("column == 'age' and accepted == False and value < 30") == {"low"}
        assert said("column == 'age' and accepted == False and value > 68") == {"high"}
        # Savings of 60 are above the average, and still too low.
        assert said("column == 'savings' and accepted == False and value >= 60 and value < 80") == {"low"}

    directions = reported(model)
    assert list(directions) == ["limit", "age", "savings", "owner"]
    assert (directions["age"] == "mixed") == (learner != "Linear")
    if learner in ("Linear", "Boosted"):
        assert (directions["limit"], directions["savings"]) == ("falling", "rising")


def test_directions_are_of_the_favourable_score():
    model = fit(None, y=1 - Y, pos_label=0)
    reasons = every_reason(model, PEOPLE[:100])
    assert set(reasons.query("column == 'limit' and accepted == False").direction) == {"high"}
    assert re.search(r"Falling +'?limit", str(report(model)))


@pytest.mark.parametrize("learner", [lambda: None, lambda: Boosted(n_estimators=20, num_leaves=4)])
def test_dates_and_sparse_rows(learner):
    days = rng.integers(0, 1000, N)
    dated = pl.DataFrame({"opened": [date(2020, 1, 1) + timedelta(int(each)) for each in days], "constant": 1.0})
    model = fit(learner(), dated, days < 500)
    latest = model.reasons(dated[[int(days.argmax())]])
    assert (latest.values, latest.directions) == ([[dated["opened"].max()]], [["high"]])
    assert reported(model)["constant"] == "flat"

    rows = sparse.csr_array(np.maximum(days[:, None] - 500.0, 0))
    nothing = fit(learner(), rows, days > 600).reasons(rows[[int(days.argmin())]])
    assert (nothing.values, nothing.directions) == ([[0]], [["low"]])


def test_an_outlier_that_counts_as_missing_is_not_called_high():
    people = PEOPLE.assign(savings=PEOPLE.savings.fillna(999_999_999).where(PEOPLE.index < 500, PEOPLE.savings))
    with pytest.warns(UserWarning, match="savings"):
        reasons = every_reason(fit(None, people), people[:500])
    assert set(reasons.query("column == 'savings' and value > 100").direction) == {"missing"}


def test_a_direction_without_words_falls_back_on_the_plain_wording_or_the_name():
    model = fit(None)
    for wording, expected in [({}, "limit"), ({"limit": "Limit"}, "Limit")]:
        reasons = every_reason(model, PEOPLE[:100], wording={("limit", "low"): "Limit too low"} | wording)
        assert set(reasons.query("column == 'limit' and direction == 'high'").text) == {expected}
    for key, message in [(("job", "low"), "holds categories"), (("limit", "small"), "direction.*low")]:
        with pytest.raises(ValueError, match=message):
            model.reasons(PEOPLE[:1], wording={key: "Words"})


def test_a_model_without_reasons_has_no_directions():
    assert report(fit(Kernel(landmarks=5))).to_dict()["features"]["directions"] is None


@pytest.mark.parametrize("learner", ["Linear", "Boosted", "LightGBM"])
def test_the_command_writes_what_python_gives(learner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(model := fit(LEARNERS[learner]()), "model")
    PEOPLE[:30].to_csv("people.csv", index=False)
    (tmp_path / "words.csv").write_text(
        "column,direction,wording\nlimit,low,Limit too low\nlimit,High,Limit too high\n"
        "age,,Age\nsavings,missing,None known\n"
    )
    assert main(["predict", "model", "people.csv", "--reasons", "2", "--wording", "words.csv", "--out", "out.csv"]) == 0
    written = pl.read_csv("out.csv", infer_schema=False)
    expected = model.reasons(PEOPLE[:30], 2, wording=WORDING | {("savings", "missing"): "None known"})
    assert written.columns[:5] == ["prediction", "score", "reason_1", "reason_2", "reason_1_column"]
    for suffix, lists in [("", expected.main), ("_column", expected.main_columns), ("_direction", expected.directions)]:
        assert written[f"reason_1{suffix}"].to_list() == [row[0] for row in lists]
    limits = written["reason_1_column"] == "limit"
    assert written.filter(limits)["reason_1_value"].to_list() == [
        f"{each:.0f}" for each in PEOPLE.limit[:30][limits.to_numpy()]
    ]
