"""`monitor`'s figures against a recount, who it compares, and what it says that it left out."""

import datetime
import html

import numpy as np
import pandas as pd
import pytest
import saved_models
from diagnostics import codes, diagnostic
from helpers import CONDITIONS, base_data, recount

from fairbound import FairClassifier, audit, load, monitor


def column(result, name):
    return [each[name] for each in result.to_dict()["periods"]]


@pytest.fixture
def declare(model, monkeypatch):
    """Make the model's guarantee say that it is on another measure."""
    return lambda name: monkeypatch.setattr(type(model.guarantee_), name, property(lambda _: True), raising=False)


@pytest.mark.parametrize("constraint", CONDITIONS)
def test_the_figures_are_a_recount_under_the_models_own_notion(constraint):
    X, y, group = base_data(600)
    model = FairClassifier(constraint=constraint, max_gap=0.1).fit(X, y, sensitive_features=group)
    (X, y, group), period = base_data(3000, seed=1), np.arange(3000) % 3
    found = monitor(model, X, period=period, sensitive_features=group, y=y).to_dict()
    assert (found["constraint"], found["max_gap"]) == (constraint, 0.1)
    for each in found["periods"]:
        rows = period == each["period"]
        decided = model.predict(X[rows])
        assert (each["gap"], each["ratio"]) == pytest.approx(recount(y[rows], decided, group[rows], constraint))
        assert (each["selection_rate"], each["accuracy"]) == pytest.approx(
            (decided.mean(), np.mean(decided == y[rows]))
        )


@pytest.mark.parametrize(
    "options",
    [
        {"control_group": "c"},
        {"min_group_size": 0.1},
        {"constraint": "predictive_parity"},
        {"strata": np.arange(4000) % 3},
    ],
    ids=lambda options: next(iter(options)),
)
def test_who_is_compared_means_what_it_does_in_an_audit(options):
    X, y, group = base_data(4000)
    group = np.where((X[:, 1] > 1) & (np.arange(4000) % 4 == 0), "c", group)
    model = FairClassifier(max_gap=0.9).fit(X, y, sensitive_features=group)
    audited = audit(y_true=y, y_pred=model.predict(X), sensitive_features=group, **options)
    found = monitor(model, X, period=np.zeros(4000), sensitive_features=group, y=y, **options)
    assert column(found, "gap") == pytest.approx([audited.gap])
    assert {"criterion_given", "strata_given"} & set(codes(found))


def test_a_bound_that_is_given_takes_the_place_of_the_models(model, history):
    rows = history([0.2] * 4)
    assert monitor(model, **rows).breach == 1
    assert monitor(model, **rows, max_gap=0.3).breach is None
    assert monitor(model, **rows, control_group="b").breach is None
    assert monitor(model, **rows, control_group="a").breach == 1
    assert monitor(model, **rows, min_rate=0.1).breach is None
    assert monitor(model, **rows, min_rate=0.5).breach == monitor(model, **rows, min_ratio=0.8).breach == 1


def test_a_gap_that_strata_explain_is_no_breach_of_a_stratified_bound(model, history, declare):
    rows = history([0.3] * 4)
    strata = model.predict(rows["X"])
    assert monitor(model, **rows).breach == 1
    declare("stratified")
    assert monitor(model, **rows, strata=strata).verdict == "no_alarm"
    assert monitor(model, **rows, strata=np.arange(8000) % 2).breach == 1
    with pytest.raises(ValueError, match="within strata.*Give strata"):
        monitor(model, **rows)


def test_ordinary_rows_have_no_diagnostic(model, history):
    assert not codes(monitor(model, **history([0.0])))


def test_whatever_is_left_out_is_named_in_every_rendering(model, history, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    rows = history([0.0] * 2)
    group, period = rows["sensitive_features"].astype(object), rows["period"].astype(float)
    group[:30], group[30:50], period[-7:] = None, "<b>new</b>", np.nan
    found = monitor(model, rows["X"], period=period, sensitive_features=group)
    found.to_excel(tmp_path / "found.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "found.xlsx") for row in sheet.values for cell in row]
    found.to_html(tmp_path / "found.html")
    page = (tmp_path / "found.html").read_text("utf-8")
    assert [diagnostic(found, code)["rows"] for code in ("rows_without_group", "rows_without_period")] == [30, 7]
    assert diagnostic(found, "groups_not_in_training")["groups"][0]["group"] == "<b>new</b>"
    for text in (str(found), html.unescape(page), " ".join(map(str, cells))):
        assert all(sentence in " ".join(text.split()) for sentence in found.to_dict()["cautions"])
    assert "Shift of the features" in page
    assert "<b>new" not in page


def test_groups_that_never_share_a_period_are_not_compared(model, history):
    rows = history([0.0])
    assert monitor(model, **rows | {"period": rows["sensitive_features"]}).verdict == "inconclusive"


def test_a_bound_that_cannot_be_tested_is_no_pass():
    (X, y, group), period = base_data(3000), np.arange(3000) % 3
    model = FairClassifier(constraint="equal_opportunity", max_gap=0.1).fit(X, y, sensitive_features=group)
    X, y, group = base_data(3000, seed=1)

    def watch(y, rows=slice(None)):
        return monitor(model, X[rows], period=period[rows], sensitive_features=group[rows], y=y)

    assert watch(None).verdict == watch(y[group == "a"], group == "a").verdict == "inconclusive"
    assert watch(np.where(model.predict(X), y, np.nan)).verdict == "inconclusive"  # only the selected have outcomes
    late = watch(np.where(period == 2, np.nan, y))
    assert (late.verdict, column(late, "gap")[2]) == ("no_alarm", None)
    assert diagnostic(late, "waiting")["periods"] == ["2"]
    assert "no_groups" in codes(monitor(model, X, period=period), blocking=True)


@pytest.mark.parametrize(
    "ordered",
    [
        [2, 10, 11],
        ["2", "10", "11"],
        ["2023-12", "2024-2", "2024-10"],
        ["12/2023", "02/2024", "10/2024"],
        ["Dec 2023", "February 2024", "Apr 2024"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["31/12/2023", "01/02/2024", "02/03/2024"],
        ["week 9", "week 10", "week 11"],
        ["H2 2023", "H1 2024", "H2 2024"],
        [datetime.date(2023, 12, 1), datetime.date(2024, 1, 1), datetime.date(2024, 2, 1)],
        pd.period_range("2023-12", periods=3, freq="M"),
        pd.Categorical(["pilot", "launch", "after"], ["pilot", "launch", "after"], ordered=True),
    ],
    ids=lambda ordered: str(ordered[0]),
)
def test_periods_are_put_in_order(model, ordered):
    found = monitor(model, base_data(6)[0], period=pd.Series(ordered).iloc[[2, 0, 1, 2, 2, 1]].reset_index(drop=True))
    assert column(found, "n_rows") == [1, 2, 3]
    assert "periods_in_given_order" not in codes(found)


def test_dates_are_taken_by_month_and_an_unknown_order_is_owned(model):
    X, days = base_data(91)[0], pd.date_range("2024-01-01", periods=91)
    found = monitor(model, X, period=days, every="month")
    assert (column(found, "period"), column(found, "n_rows")) == (["2024-01", "2024-02", "2024-03"], [31, 29, 31])
    seasons = monitor(model, X[:2], period=["spring", "autumn"])
    assert diagnostic(seasons, "periods_in_given_order") == {"periods": ["spring", "autumn"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "model.fairbound"}, "Open a model file"),
        ({"period": "month"}, "a column with each row's period"),
        ({"period": [1, 2]}, "period has 2 rows"),
        ({"period": np.arange(2000)}, "every='month'"),
        ({"period": ["01/02/2024", "02/01/2024"] * 1000}, "the day or the month first"),
        ({"every": "month"}, "must be dates"),
        ({"confidence": 95}, "confidence"),
        ({"y": ["yes"] * 2000}, "label"),
        ({"sensitive_features": ["A", "B"] * 1000}, "No row is in any group"),
        ({"sensitive_features": None, "max_gap": 0.1}, "none were given"),
        ({"control_group": "c"}, "control"),
        ({"group_probabilities": np.full((2000, 2), 0.5)}, "no test for estimated groups"),
    ],
)
def test_bad_input_is_refused(model, history, change, message):
    with pytest.raises(ValueError, match=message):
        monitor(**{"model": model, **history([0.0]), **change})


@pytest.mark.parametrize(
    "path", sorted((saved_models.FIXTURES / "version-1").glob("*.fairbound")), ids=lambda p: p.stem
)
def test_a_first_release_model_says_what_cannot_be_checked(path):
    if path.stem in saved_models.BOOSTED:
        pytest.importorskip("lightgbm")
    rows, model = saved_models.table(300, seed=1), load(path)
    X, own = saved_models.features(path.stem, rows), {"sensitive_features": rows["sex"], "y": rows["hired"]}
    found = monitor(model, X, period=np.zeros(300), **own)
    decided = np.array(saved_models.answers(path.stem, model, rows)["decisions"])
    assert column(found, "selection_rate") == pytest.approx([np.mean(decided == found.to_dict()["pos_label"])])
    assert "features_not_checked" in codes(found)
    assert found.to_dict()["checked"]["features"] == []


def test_dask_gives_the_same_figures(model, history):
    dask = pytest.importorskip("dask", reason="needs the dask extra")
    da, rows = pytest.importorskip("dask.array"), history([0.0, 0.0, 0.2])
    rows["X"][4000:, 2] += 1
    spread = {name: da.from_array(part, chunks=1100 + 300 * at) for at, (name, part) in enumerate(rows.items())}
    with dask.config.set(scheduler="synchronous"):
        found = monitor(model, **spread)
    assert found.to_dict() == monitor(model, **rows).to_dict()
    assert found.breach == found.drift == 3
