"""Small groups and the control group."""

import numpy as np
import pytest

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
    for rendering in (str(result), result._repr_html_(), str(result.to_dict()["cautions"])):
        assert "Too small to compare" in rendering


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
