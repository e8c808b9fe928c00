"""What a verdict adds when its headline alone could mislead."""

import numpy as np
import pytest
from helpers import base_data

from fairbound import Boosted, FairClassifier, monitor, report

X, y, group = base_data(4000)


def words(result):
    return " ".join(str(result).split())


def test_a_test_set_that_is_outside_the_bound_by_chance_is_explained():
    model = FairClassifier(max_gap=0.05).fit(X, y, sensitive_features=group)
    explained = set()
    for seed in range(1, 9):
        X_new, y_new, group_new = base_data(300, seed)
        gap = np.ptp([model.predict(X_new)[group_new == each].mean() for each in np.unique(group)])
        result = report(model, X_new, y_new, sensitive_features=group_new)
        is_explained = "no more than sampling error can explain" in words(result)
        assert is_explained == (gap > 0.05 and result.to_dict()["held_out_verdict"] == "inconclusive")
        explained.add(is_explained)
    assert explained == {True, False}


def test_a_lender_sees_the_bad_rate_and_the_monotone_constraints():
    pytest.importorskip("lightgbm")
    trees = Boosted(n_estimators=20, monotone_constraints={1: 1})
    model = FairClassifier(trees, max_gap=0.3, selection_rate=0.5).fit(X, y, sensitive_features=group)
    X_new, y_new, group_new = base_data(1000, seed=1)
    text = words(report(model, X_new, y_new, sensitive_features=group_new))
    assert f"Test bad rate among the selected {1 - y_new[model.predict(X_new) == 1].mean():.1%}" in text
    assert "monotone constraints hold exactly, for everyone: {1: 1}" in text


@pytest.mark.parametrize(("selected", "is_warned"), [(3, True), (5, False)])
def test_no_alarm_says_if_most_periods_look_bad(selected, is_warned):
    decisions = ([1] * 5 + [0] * 5 + [1] * selected + [0] * (10 - selected)) * 4
    result = monitor(
        decisions=decisions,
        period=np.repeat(range(4), 20),
        sensitive_features=(["a"] * 10 + ["b"] * 10) * 4,
        min_ratio=0.8,
    )
    assert result.breach is None
    assert ("outside the bound in most periods" in words(result)) == is_warned
