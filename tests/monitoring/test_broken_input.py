"""Broken input never gives "no alarm", and input that is only late or sparse leaves the monitor usable."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import base_data
from option_cases import GAP, TEST, fitted

from fairbound import FairClassifier, audit, monitor

ROWS = 1000


def outcome(result):
    """The verdict, how far the bound was tested, and what was wrong with the latest period."""
    return result.verdict, result.tested_through, result.to_dict()["periods"][-1]["lapses"]


def some(rows, share):
    return np.random.default_rng(1).random(len(rows["period"])) < share


def regrouped(rows, where, value):
    return rows | {"sensitive_features": np.where(where, value, rows["sensitive_features"].astype(object))}


@pytest.mark.parametrize(
    ("who", "share", "value", "lapse"),
    [
        ("ab", 1, None, "absent"),
        ("b", 1, None, "absent"),
        ("b", 1, "Female", "absent"),
        ("b", 1, "a", "absent"),
        ("b", 0.97, "a", "shrunk"),
        ("b", 0.8, None, "shrunk"),
        ("ab", 0.4, None, "unknown_group"),
        ("ab", 0.4, "other", "new_group"),
    ],
)
@pytest.mark.parametrize("start", [6, 3])
def test_a_group_column_that_breaks_is_inconclusive(model, history, who, share, value, lapse, start):
    rows = history([0.0] * 6, ROWS)
    where = (rows["period"] >= start) & np.isin(rows["sensitive_features"], list(who)) & some(rows, share)
    verdict, through, untested = outcome(monitor(model, **regrouped(rows, where, value)))
    assert (verdict, through) == ("inconclusive", start - 1)
    assert lapse in untested


@pytest.mark.parametrize("value", [None, "Female"])
def test_a_jump_in_the_gap_is_not_hidden_by_the_group_column(model, history, value):
    rows = history([0.0] * 5 + [0.35], ROWS)
    in_b, rejected = (rows["period"] == 6) & (rows["sensitive_features"] == "b"), model.predict(rows["X"]) == 0
    assert monitor(model, **rows).verdict == "breach"
    assert monitor(model, **regrouped(rows, in_b, value)).verdict == "inconclusive"
    assert monitor(model, **regrouped(rows, in_b & rejected & some(rows, 0.75), value)).verdict == "inconclusive"
    assert monitor(model, **regrouped(rows, in_b & some(rows, 0.2), value)).verdict in ("breach", "inconclusive")


def test_blanking_the_selected_of_one_group_is_no_breach(model, history):
    rows = history([0.0] * 6, ROWS)
    where = (rows["period"] > 3) & (rows["sensitive_features"] == "b") & (model.predict(rows["X"]) == 1)
    found = monitor(model, **regrouped(rows, where & some(rows, 0.6), None))
    assert (found.verdict, found.breach, found.tested_through) == ("inconclusive", None, 3)


def test_ordinary_blanks_and_a_mended_column_leave_the_monitor_usable(model, history):
    rows = history([0.0] * 6, ROWS)
    for where in (some(rows, 0.3), some(rows, 0.05) & (rows["period"] == 6), rows["period"] == 3):
        assert outcome(monitor(model, **regrouped(rows, where, None))) == ("no_alarm", 6, [])
    tested = [each["tested"] for each in monitor(model, **regrouped(rows, where, None)).to_dict()["periods"]]
    assert tested == [True, True, False, True, True, True]


def test_a_new_group_matters_if_comparing_it_would_show_a_breach(model, history):
    rows = history([0.0] * 6, ROWS)
    assert monitor(model, **regrouped(rows, some(rows, 0.05), "c")).verdict == "no_alarm"
    rejected = regrouped(rows, some(rows, 0.05) & (model.predict(rows["X"]) == 0), "c")
    assert monitor(model, **rejected).verdict == "inconclusive"
    assert monitor(model, **rejected, min_group_size=0.05).verdict == "no_alarm"


def test_without_groups_only_drift_can_be_asked_about(model, history):
    rows = history([0.3] * 2, ROWS)
    assert outcome(monitor(model, rows["X"], period=rows["period"])) == ("inconclusive", None, [])
    assert outcome(monitor(model, **rows, drift_only=True)) == ("no_alarm", None, [])
    with pytest.raises(ValueError, match="drift_only"):
        monitor(model, **rows, drift_only=True, max_gap=0.1)


def test_rows_without_a_period_may_be_the_latest(model, history):
    rows = history([0.0] * 5 + [0.35], ROWS)
    for undated, verdict in ((rows["period"] == 6, "inconclusive"), (some(rows, 0.01), "breach")):
        assert monitor(model, **rows | {"period": np.where(undated, np.nan, rows["period"])}).verdict == verdict


def test_a_latest_period_of_one_row_is_not_tested(model, history):
    rows = {name: column[: 3 * ROWS + 1] for name, column in history([0.0] * 4, ROWS).items()}
    assert outcome(monitor(model, **rows))[:2] == ("inconclusive", 3)


def test_any_period_may_be_the_latest_if_their_order_is_a_guess(model, history):
    rows = history([0.0] * 3, ROWS)
    rows = regrouped(rows, rows["period"] == 3, None) | {"period": np.repeat(["Nov", "Dec", "Jan"], ROWS)}
    assert monitor(model, **rows).verdict == "inconclusive"


def test_a_tiny_group_may_miss_a_period_but_not_vanish(history):
    X, y, group = base_data(16_000)
    model = FairClassifier(max_gap=0.5).fit(X, y, sensitive_features=np.where(np.arange(len(y)) % 500, group, "c"))
    rows = history([0.0] * 8, ROWS)

    def with_c_until(period):
        where = (np.arange(8 * ROWS) % 500 == 0) & (rows["period"] <= period)
        return outcome(monitor(model, **regrouped(rows, where, "c")))

    assert with_c_until(7) == ("no_alarm", 7, ["absent_by_chance"])
    assert with_c_until(2) == ("inconclusive", 2, ["absent"])
    assert with_c_until(0) == ("inconclusive", None, ["absent"])
    assert outcome(monitor(model, **history([0.0], ROWS))) == ("inconclusive", None, ["absent_by_chance"])


def test_one_decision_for_everyone_is_no_test_of_the_bound(model, history):
    rows = history([0.0] * 3, ROWS)
    rows["X"][rows["period"] == 3] = -9
    assert outcome(monitor(model, **rows, max_shift=0.99)) == ("inconclusive", 2, ["one_decision"])


def test_a_weighted_bound_is_not_judged_by_unweighted_rates():
    X, y, group = base_data(6000)
    weight = np.where((group == "b") & (X[:, 1] > 0), 20, 1)
    model = FairClassifier(max_gap=0.02).fit(X, y, sensitive_features=group, sample_weight=weight)
    X, _, group = base_data(6000, seed=1)
    rows = {"X": X, "period": np.arange(6000) % 3, "sensitive_features": group}
    assert outcome(monitor(model, **rows)) == ("inconclusive", None, [])
    assert monitor(model, **rows, max_gap=0.02).verdict == "breach"


def test_a_bound_with_tiers_is_tested_only_in_part():
    model, period = fitted("tiers"), np.arange(len(TEST["y"])) % 2
    rows = {"X": TEST["X"], "period": period, "sensitive_features": TEST["sensitive_features"]}
    assert monitor(model, **rows).verdict == "inconclusive"
    assert monitor(model, **rows, max_gap=GAP).verdict == "no_alarm"


@pytest.mark.parametrize(("value", "lapse"), [(None, "no_stratum"), ("all", "one_stratum"), ("group", "no_rate")])
def test_a_strata_column_that_breaks_is_inconclusive_and_no_breach(model, history, value, lapse):
    rows = history([0.3] * 4, ROWS)
    strata = np.where(some(rows, 0.02), "other", model.predict(rows["X"]).astype(str)).astype(object)
    assert outcome(monitor(model, **rows, strata=strata)) == ("no_alarm", 4, [])
    strata = np.where(rows["period"] == 4, rows["sensitive_features"] if value == "group" else value, strata)
    assert outcome(monitor(model, **rows, strata=strata)) == ("inconclusive", 3, [lapse])


def test_one_person_in_a_stratum_does_not_stop_the_test(model, history):
    strata = np.where(np.arange(4 * ROWS) % ROWS, np.arange(4 * ROWS) % 2, 2)
    rows = history([0.0] * 4, ROWS)
    found = monitor(model, **rows, strata=strata)
    assert outcome(found) == ("no_alarm", 4, [])
    decided, group = model.predict(rows["X"][:ROWS]), rows["sensitive_features"][:ROWS]
    audited = audit(None, decided, sensitive_features=group, strata=strata[:ROWS])
    assert found.to_dict()["periods"][0]["gap"] == pytest.approx(audited.gap)
    apart = np.where((rows["sensitive_features"] == "b") & some(rows, 0.25), 3, strata)  # 6% of all the rows
    assert outcome(monitor(model, **rows, strata=apart)) == ("inconclusive", None, ["no_rate"])
    assert monitor(model, **history([0.3] * 4, ROWS), strata=strata).verdict == "breach"


def test_an_attribute_is_tested_though_each_of_its_intersections_is_too_small(history):
    X, y, _ = base_data(6000)

    def people(in_c):
        return {"race": np.where(in_c, "c", "d"), "sex": np.where(np.arange(len(in_c)) % 2, "F", "M")}

    model = FairClassifier(max_gap=0.3, min_group_size=0.03).fit(
        X, y, sensitive_features=people(np.arange(6000) % 25 < 1)
    )
    X, period = base_data(6000, seed=1)[0], np.arange(6000) // 2000
    at_random = np.arange(6000) % 25 < 1
    assert monitor(model, X, period=period, sensitive_features=people(at_random)).verdict == "no_alarm"
    rejected = (np.arange(6000) % 13 < 1) & (model.predict(X) == 0)
    assert monitor(model, X, period=period, sensitive_features=people(rejected)).verdict == "breach"


@pytest.fixture(scope="module")
def labelled(model, history):
    """Rows with a true positive rate of about 0.75 in both groups, and a function that hides some of their labels."""
    rows = history([0.0] * 12, 2 * ROWS)
    selected = model.predict(rows["X"]) == 1
    y = (np.random.default_rng(2).random(len(selected)) < np.where(selected, 0.8, 0.2)) * 1.0
    table = pd.DataFrame({"period": rows["period"], "group": rows["sensitive_features"], "selected": selected, "y": y})
    table["draw"] = np.random.default_rng(3).random(len(y))

    def watch(hidden, fill=np.nan, **options):
        known = np.where(table.eval(hidden), 1 - y if fill == "reversed" else fill, y)
        return monitor(model, **rows, y=known, **{"constraint": "equal_opportunity", "max_gap": 0.02} | options)

    return watch


@pytest.mark.parametrize(
    "hidden",
    [
        "group == 'b' and not selected",
        "group == 'b' and selected",
        "group == 'a' and not selected and draw < 0.4",
        "group == 'b' and not selected and y == 1",
        "group == 'b'",
    ],
)
def test_a_period_waits_for_the_labels_of_each_group_and_decision(labelled, hidden):
    assert outcome(labelled(hidden))[::2] == ("inconclusive", ["waiting"])
    late = labelled(f"period > 10 and {hidden}")
    assert outcome(late) == ("no_alarm", 10, ["waiting"])
    assert late.to_dict()["periods"][-1]["gap"] is None


def test_labels_may_be_late_but_not_stop(labelled):
    assert outcome(labelled("period > 9")) == ("no_alarm", 9, ["waiting"])
    assert outcome(labelled("period > 6")) == ("inconclusive", 6, ["waiting"])
    assert outcome(labelled("period > 6", label_delay=6)) == ("no_alarm", 6, ["waiting"])
    assert outcome(labelled("period > 11", label_delay=0)) == ("inconclusive", 11, ["waiting"])


@pytest.mark.parametrize("constraint", ["equal_opportunity", "predictive_parity"])
@pytest.mark.parametrize("fill", [0, 1])
def test_labels_that_are_all_the_same_are_a_broken_column(labelled, constraint, fill):
    verdict, through, untested = outcome(labelled("period == 12", fill, constraint=constraint))
    assert (verdict, through, "one_label" in untested) == ("inconclusive", 11, True)


def test_reversed_labels_are_a_broken_column(labelled):
    assert outcome(labelled("period == 12", "reversed")) == ("inconclusive", 11, ["reversed_labels"])


def test_the_training_rows_say_nothing_about_the_model_in_use(model):
    X, y, group = base_data(6000)
    period = np.arange(6000) % 3
    assert monitor(model, X[::-1], period=period, sensitive_features=group[::-1]).verdict == "inconclusive"
    certified = FairClassifier(max_gap=0.2, confidence=0.9).fit(X, y, sensitive_features=group)
    assert monitor(certified, X, period=period, sensitive_features=group, y=y).verdict == "inconclusive"
    X, y, group = base_data(6000, seed=1)
    assert monitor(certified, X, period=period, sensitive_features=group, y=y).verdict == "no_alarm"


def test_labels_missing_more_often_for_one_decision_do_not_bias_the_rates(labelled):
    whole, part = (labelled(hidden).to_dict() for hidden in ("draw < 0", "not selected and draw < 0.4"))
    assert part["verdict"] == "no_alarm"
    rates = [[each["rate"] for each in own["pooled"]["groups"]] for own in (whole, part)]
    assert rates[1] == pytest.approx(rates[0], abs=0.02)  # a plain count of the labelled rows is 0.09 too high
    assert labelled("draw < 0.3", min_rate=0.85).verdict == "breach"


def test_the_finding_names_the_worst_period_and_the_pooled_gap_without_an_alarm(model):
    pool = base_data(100)[0]
    rejected, selected = pool[np.argsort(model.decision_function(pool))[[0, -1]]]
    counts = {f"2024-{month:02}": (228, 72, 75, 25) for month in range(1, 13)}
    counts |= {"2024-07": (228, 72, 53, 47), "2024-03": (3, 0, 0, 1)}  # a larger gap among four people says less
    sizes = np.ravel(list(counts.values()))
    X, group = np.tile([selected, rejected], (24, 1)), np.tile(["a", "a", "b", "b"], 12)
    rows = (np.repeat(each, sizes, axis=0) for each in (X, np.repeat(list(counts), 4), group))
    found = monitor(model, next(rows), period=next(rows), sensitive_features=next(rows), min_ratio=0.95, max_shift=0.99)
    record, (a, not_a, b, not_b) = found.to_dict(), sizes.reshape(-1, 4).sum(axis=0)
    worst, pooled = record["worst_period"], a / (a + not_a) - b / (b + not_b)
    assert (found.verdict, worst["period"]) == ("no_alarm", "2024-07")
    assert [(each["group"], each["rate"]) for each in worst["groups"]] == [("b", 0.53), ("a", 0.76)]
    assert record["pooled"]["gap"] == pytest.approx(pooled)
    for text in (str(found), json.dumps(record["finding"])):
        finding = " ".join(text.split()).partition("Period by period")[0]
        assert all(
            words in finding for words in ("2024-07", "'b' are worst off: 53.0%", "76.0% for 'a'", f"{pooled:.3f}")
        )
