"""Small groups and the control group."""

import numpy as np
import pytest
from diagnostics import diagnostic

from fairbound import audit


def table(**groups):
    """An audit's arguments, from each group's selected and total."""
    counts = [each for selected, total in groups.values() for each in (selected, total - selected)]
    return {
        "y_true": None,
        "y_pred": [1, 0] * len(groups),
        "sensitive_features": np.repeat(list(groups), 2),
        "counts": counts,
    }


@pytest.mark.parametrize("size", [30, 0.02])
def test_a_small_group_is_shown_and_named_but_enters_no_gap(size):
    result = audit(**table(a=(2500, 5000), b=(2450, 5000), tiny=(0, 9)), min_ratio=0.8, min_group_size=size)
    without = audit(**table(a=(2500, 5000), b=(2450, 5000)), min_ratio=0.8)
    assert (result.verdict, result.gap, result.ratio) == ("pass", without.gap, without.ratio)
    assert [group["too_small"] for group in result.to_dict()["comparisons"][0]["groups"]] == [False, False, True]
    assert diagnostic(result, "groups_too_small")["groups"] == [{"columns": ["group"], "group": "tiny"}]


@pytest.mark.parametrize("size", [7, 0.07])
def test_a_group_of_just_the_least_size_is_compared(size):
    assert audit(**table(a=(40, 93), b=(0, 7)), min_group_size=size).ratio == 0


def test_one_group_left_is_refused():
    with pytest.raises(ValueError, match="fewer than two groups"):
        audit(**table(a=(40, 93), b=(0, 7)), min_group_size=8)


@pytest.mark.parametrize("size", [-1, 2.5, "30", True, float("nan")])
def test_a_senseless_size_is_refused(size):
    with pytest.raises(ValueError, match="min_group_size must be"):
        audit(**table(a=(40, 93), b=(0, 7)), min_group_size=size)


def test_only_a_shortfall_against_the_control_counts():
    rows = table(low=(4500, 10_000), control=(5000, 10_000), high=(9000, 10_000))
    result = audit(**rows, control_group="control", min_ratio=0.8, max_gap=0.1)
    assert (result.verdict, result.gap, result.ratio) == ("pass", pytest.approx(0.05), pytest.approx(0.9))
    assert result.to_dict()["comparisons"][0]["control"] == "control"
    assert audit(**rows, control_group={"group": "high"}, min_ratio=0.8).verdict == "fail"
    lowest = audit(**rows, control_group="low", max_gap=0)
    assert (lowest.verdict, lowest.gap, lowest.ratio) == ("pass", 0, 1)


def test_a_control_group_must_be_compared_and_be_named_in_full():
    rows = table(a=(40, 90), b=(40, 90), c=(1, 2))
    with pytest.raises(ValueError, match="'c', has fewer rows than min_group_size"):
        audit(**rows, control_group="c", min_group_size=30)
    rows["sensitive_features"] = {"first": rows["sensitive_features"], "second": list("xxyyxx")}
    with pytest.raises(ValueError, match="names no group of 'second'"):
        audit(**rows, control_group="a")
    with pytest.raises(ValueError, match="'a / y', has no rows"):
        audit(**rows, control_group={"first": "a", "second": "y"})


def test_indicator_columns_and_labels_name_the_groups():
    columns = {"m": [1, 0, 1, 0, None, 1], "f": [0, 1, 1, 0, 0, None], "age": [1, 1, 1, 1, 1, 2]}
    names = {"indicators": {"sex": ["m", "f"]}, "group_labels": {"age": {1: "young", 2: "old", 3: "older"}}}
    found = audit(None, [1, 0] * 3, sensitive_features=columns, crossed=False, **names).to_dict()
    sex, age, _ = ({own["group"]: own["rows"] for own in each["groups"]} for each in found["comparisons"])
    assert sex == {"m": 2, "f": 1, "two or more": 1, "none of these": 1}
    assert (age, found["unknown_rows"], found["uncovered"]) == ({"young": 5, "old": 1}, 1, ["older (age)"])
    with pytest.raises(ValueError, match="Indicator column 'age' holds 2"):
        audit(None, [1, 0] * 3, sensitive_features=columns, indicators={"sex": ["m", "age"]})
