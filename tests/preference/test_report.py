"""The report on a PreferenceClassifier."""

import html
import json

import numpy as np
import pytest
from helpers import base_data
from scipy.stats import binomtest

from fairbound import FairClassifier, PreferenceClassifier, report

X, y, group = base_data(800)
X_new, y_new, group_new = base_data(800, seed=1)


@pytest.fixture(scope="module")
def model():
    return PreferenceClassifier().fit(X, y, sensitive_features=group)


def claiming(model, name):
    return model.predict(X_new, sensitive_features=np.full(len(X_new), name))


def test_held_out_figures_match_a_recount(model):
    found = json.loads(json.dumps(report(model, X_new, y_new, sensitive_features=group_new).to_dict(), allow_nan=False))
    names, fresh = found["groups"], found["held_out"]
    parity = FairClassifier(max_gap=0.01).fit(X, y, sensitive_features=group).predict(X_new)
    assert fresh["benefits"] == [[claiming(model, h)[group_new == z].mean() for h in names] for z in names]
    assert fresh["baseline_benefits"] == [parity[group_new == z].mean() for z in names]
    assert fresh["accuracy"] == model.score(X_new, y_new, sensitive_features=group_new)
    assert found["counted"]["violation"] == 0

    (envy,) = [each for each in fresh["shortfalls"] if each["kind"] == "envy"]
    own, rival = (claiming(model, name)[group_new == "a"] for name in "ab")
    assert binomtest(np.sum(own > rival), np.sum(own != rival), alternative="less").pvalue < 0.001
    assert (envy["group"], envy["rival"], envy["requested"], envy["beyond_chance"]) == ("a", "b", False, True)


def test_text_and_page_state_the_use_of_the_attribute_and_any_envy(model, tmp_path):
    result = report(model, X_new, y_new, sensitive_features=group_new)
    result.to_html(tmp_path / "report.html")
    for text in (" ".join(str(result).split()), html.unescape((tmp_path / "report.html").read_text("utf-8"))):
        for phrase in (model.guarantee_.sensitive_use, "envies", "matrix"):
            assert phrase in text


def test_a_preference_that_fails_on_shifted_rows_is_flagged():
    model = PreferenceClassifier(baseline_benefits=0.5).fit(X, y, sensitive_features=group)
    result = report(model, X_new - 1, y_new, sensitive_features=group_new)
    assert "broken" in repr(result)
    assert result.to_dict()["held_out"]["violation"] > 0.2


def test_absent_groups_and_reused_rows_are_pointed_out(model):
    only = group_new == "a"
    partial = report(model, X_new[only], y_new[only], sensitive_features=group_new[only])
    fresh, reused = (
        report(model, X_new, y_new, sensitive_features=group_new),
        report(model, X, y, sensitive_features=group),
    )
    usual = set(fresh.to_dict()["cautions"])
    assert any("'b'" in caution for caution in set(partial.to_dict()["cautions"]) - usual)
    assert any("evidence" in caution for caution in set(reused.to_dict()["cautions"]) - usual)


def test_weights_are_refused(model):
    with pytest.raises(ValueError, match="sample_weight"):
        report(model, X, y, sensitive_features=group, sample_weight=np.ones(len(y)))
