"""An audit asks, or is inconclusive, whenever its verdict would depend on something that it cannot know."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from diagnostics import codes
from helpers import estimated_data, recount
from scipy.optimize import linprog

from fairbound import audit, compare, metrics

SEX = ["F", "F", "M", "M"]


@pytest.mark.parametrize(
    "name", ["rejected", "isDenied", "Loan default", "not_hired", "two_year_recid", "fraud1", "loandenied"]
)
@pytest.mark.parametrize("series", [pd.Series, lambda values, name: pl.Series(name, values)])
def test_a_series_named_for_a_harm_needs_pos_label(name, series):
    decisions, rows = series([1, 0, 1, 0], name=name), {"sensitive_features": SEX, "counts": [4500, 500, 3900, 1100]}
    with pytest.raises(ValueError, match="pos_label"):
        audit(None, decisions, min_ratio=0.8, **rows)
    assert audit(None, decisions, min_ratio=0.8, pos_label=0, **rows).verdict == "fail"
    assert metrics.gap(None, decisions, **rows) == pytest.approx(0.12)


@pytest.mark.parametrize("name", ["hired", "not_rejected", "no_default", "badge_awarded", "dentist", "prediction"])
def test_other_names_need_nothing(name):
    assert audit(None, pd.Series([1, 0, 1, 1], name=name), sensitive_features=SEX).ratio == 0.5


def test_the_side_of_a_threshold_is_asked_for_only_if_it_matters_and_no_label_shows_it():
    scores, rows = [0.9, 0.1] * 2, {"sensitive_features": SEX, "counts": [4500, 500, 3900, 1100], "threshold": 0.5}
    with pytest.raises(ValueError, match="favorable_side"):
        audit(None, scores, min_ratio=0.8, **rows)
    assert audit(None, scores, min_ratio=0.8, favorable_side="low", **rows).verdict == "fail"
    assert audit([1, 0, 1, 0], scores, min_ratio=0.8, **rows).verdict == "pass"
    assert audit(None, scores, max_gap=0.2, **rows).verdict == "pass"
    assert audit(None, scores, min_ratio=0.3, **rows).verdict == "pass"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("int64", "float64"),
        ("int32", "object"),
        ("Int64", "category"),
        ("int64", "str"),
        ("datetime64[ns]", "datetime64[s]"),
    ],
)
def test_indexes_of_different_types_in_different_orders_are_an_error(first, second):
    labels = pd.date_range("2024-01-01", periods=4) if "datetime" in first else pd.Index([1, 2, 3, 4])
    decisions = pd.Series([1, 0, 1, 1], labels.astype(first))
    with pytest.raises(ValueError, match="different orders"):
        audit(None, decisions, sensitive_features=pd.Series(SEX, labels[::-1].astype(second)))
    assert audit(None, decisions, sensitive_features=pd.Series(SEX, labels.astype(second))).gap == 0.5


def test_every_containers_marker_means_an_unknown_group():
    arrow = pytest.importorskip("pyarrow")
    values = [1.0, 1.0, 2.0, 2.0, np.nan]
    columns = [
        pd.Series(pd.arrays.ArrowExtensionArray(arrow.array(values))),
        pd.Series(pd.arrays.FloatingArray(np.array(values), np.zeros(5, bool))),
        arrow.chunked_array([values]),
        np.ma.masked_equal([1, 1, 2, 2, 9], 9),
    ]
    for column in columns:
        found = audit(None, [1, 0, 1, 1, 0], sensitive_features=column).to_dict()
        assert (found["unknown_rows"], found["gap"]) == (1, 0.5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("cells", [[["a"], ["a", "b"]], [{"a": 1}, {"a": 2}]])
def test_a_column_of_lists_or_records_is_named(frame, cells):
    with pytest.raises(ValueError, match="'race' holds lists"):
        audit(None, [1, 0], sensitive_features=frame({"race": cells}))


@pytest.mark.parametrize("groups", [{"a": [1, "1"]}, {"a": ["x / y", "x"], "b": ["z", "y / z"]}])
def test_no_two_groups_share_a_printed_name(groups):
    found = audit(None, [1, 0], sensitive_features=groups).to_dict()["comparisons"][0]["groups"]
    assert len({group["group"] for group in found}) == 2


def test_amounts_with_a_threshold_suggest_regression():
    amounts = np.linspace(1, 50, 100)
    with pytest.raises(ValueError, match="task='regression'") as caught:
        audit(amounts, amounts + 1, threshold=20, sensitive_features=["a", "b"] * 50)
    assert "multiclass" not in str(caught.value)


def test_more_rows_are_not_promised_to_settle_an_undefined_rate():
    y = np.arange(400) % 2
    result = audit(y, np.arange(400) % 3 > 0, sensitive_features=y, constraint="equalized_odds", max_gap=0.1)
    assert (result.verdict, result.to_dict()["rows_needed"]) == ("inconclusive", [])
    assert "undefined_rate" in codes(result, blocking=True)


def test_only_a_ratio_of_selection_rates_is_called_an_impact_ratio():
    rows = {"sensitive_features": SEX * 2, "counts": [50, 50, 70, 30, 10, 90, 20, 80], "max_gap": 0.1}
    text = str(audit([1] * 4 + [0] * 4, [1, 0] * 4, constraint="equal_opportunity", **rows))
    table = text[text.index("True positive rate by") : text.index("Selection rate by")]
    assert "Ratio of true positive" in table and "Impact ratio" not in table


def test_a_stratum_that_lacks_one_of_three_groups_is_set_aside_only_if_it_is_tiny():
    rows = {"sensitive_features": list("aabbccaabb"), "strata": list("xxxxxxyyyy"), "max_gap": 0.1}
    assert audit(None, [1, 0] * 5, counts=[5000] * 6 + [1, 0, 0, 1], **rows).verdict == "pass"
    assert audit(None, [1, 0] * 5, counts=[5000] * 6 + [500] * 4, **rows).verdict == "inconclusive"
    assert audit(None, [1, 0] * 5, counts=[5000] * 6 + [5000, 0, 0, 5000], **rows).verdict == "fail"


class TestWeights:
    def test_one_weight_of_a_thousandth_more_changes_no_interval(self):
        rng = np.random.default_rng(0)
        decisions, group, weight = rng.random(500) < 0.5, rng.random(500) < 0.5, np.append(1.001, np.ones(499))
        for settings in ({}, {"strata": np.arange(500) % 3}, {"task": "multiclass"}, {"task": "regression"}):
            plain, weighted = (
                audit(None, decisions * 1, sensitive_features=group, max_gap=0.02, sample_weight=own, **settings)
                for own in (None, weight)
            )
            assert weighted.gap_interval == pytest.approx(plain.gap_interval, abs=1e-4)
            assert weighted.verdict == plain.verdict == "inconclusive"

    @pytest.mark.parametrize("spread", [0.5, 1.5])
    def test_wrong_verdicts_are_rare_at_the_boundary(self, spread):
        """Heavy rows are selected less often. Weighted, the true rates are 0.5 and 0.4."""
        rng, verdicts, group = np.random.default_rng(1), [], np.arange(600) % 3 == 0
        for _ in range(40):
            heavy = rng.random(600) < 0.2
            weight = np.where(heavy, 4, 1) * rng.lognormal(0, spread, 600)
            decisions = rng.random(600) < np.where(heavy, 0.3, 0.7) - 0.1 * group
            verdicts.append(audit(None, decisions, sensitive_features=group, sample_weight=weight, max_gap=0.1).verdict)
        assert max(verdicts.count("pass"), verdicts.count("fail")) <= 3  # 1 is allowed on average

    def test_enough_weighted_rows_pass_or_fail(self):
        rng = np.random.default_rng(2)
        group, weight = rng.random(40_000) < 0.3, rng.lognormal(0, 0.7, 40_000)
        rows = {"sensitive_features": group, "sample_weight": weight}
        decisions = rng.random(40_000) < 0.5 - 0.1 * group
        assert [audit(None, decisions, max_gap=gap, **rows).verdict for gap in (0.06, 0.14)] == ["fail", "pass"]


class TestEstimatedGroups:
    def test_decisions_by_place_alone_do_not_fail_unless_the_regression_is_assumed(self):
        X, _, chance, member = estimated_data()
        decisions = np.random.default_rng(1).random(len(X)) < np.where(X[:, 2] > 0, 0.42, 0.58)
        assert recount(decisions, decisions, member)[0] < 0.1
        results = [
            audit(None, decisions, group_probabilities=chance, max_gap=0.1, assume=assume)
            for assume in (None, "regression", "weighted")
        ]
        assert [each.verdict for each in results] == ["inconclusive", "fail", "pass"]
        found = results[0].to_dict()
        assert (found["regression"]["gap"], found["weighted_counts"]["gap"]) == (results[1].gap, results[2].gap)

    @pytest.mark.parametrize("constraint", ["demographic_parity", "equal_opportunity"])
    def test_the_interval_holds_the_extremes_that_a_linear_program_finds(self, constraint):
        """Among people with the same probability, any may be the members, as long as their number is right."""
        rng = np.random.default_rng(3)
        levels, sizes = np.array([0.02, 0.55, 0.97]), rng.integers(20_000, 900_000, (3, 2, 2))
        sizes[1] //= 10
        level, label, decision = (each.ravel() for each in np.indices(sizes.shape))
        among = (label == 1) | (constraint == "demographic_parity")
        rows = {"group_probabilities": {"b": levels[level]}, "counts": sizes.ravel(), "constraint": constraint}
        lower, upper = audit(label, decision, **rows).to_dict()["comparisons"][0]["groups"][0]["rate_interval"]

        def possible(rate):
            equations = np.vstack([level == np.arange(3)[:, None], among * (decision - rate)])
            totals = np.append(levels * sizes.sum(axis=(1, 2)), 0)
            return linprog(np.zeros(12), A_eq=equations, b_eq=totals, bounds=[(0, size) for size in sizes.flat]).success

        assert not possible(lower) and not possible(upper)
        assert possible(lower + 0.005) and possible(upper - 0.005)

    def test_sharp_probabilities_give_a_verdict_without_an_assumption(self):
        rng = np.random.default_rng(4)
        chance = rng.choice([0.01, 0.99], 50_000)
        decisions = rng.random(50_000) < np.where(rng.random(50_000) < chance, 0.3, 0.6)
        verdicts = [audit(None, decisions, group_probabilities=chance, min_ratio=own).verdict for own in (0.4, 0.6)]
        assert verdicts == ["pass", "fail"]

    def test_a_comparison_needs_an_assumption_too(self):
        X, y, chance, _ = estimated_data(5000)
        scores, rows = (
            {"old": X[:, 0] + X[:, 1], "new": X[:, 1]},
            {"group_probabilities": chance, "selection_rate": 0.5},
        )
        assert compare(scores, None, y, **rows).fairer == []
        assert compare(scores, None, y, assume="regression", **rows).fairer == ["new"]

    def test_assume_needs_estimated_groups(self):
        with pytest.raises(ValueError, match="group_probabilities"):
            audit(None, [1, 0, 1, 0], sensitive_features=SEX, assume="regression")
