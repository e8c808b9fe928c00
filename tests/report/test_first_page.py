"""Every report opens with its finding, and has a summary that stands alone."""

import re
from functools import cache
from html import unescape

import numpy as np
import pytest

import fairbound

RNG, N = np.random.default_rng(0), 1200
SEX = {"sex": RNG.choice(["Female", "Male"], N, p=[0.4, 0.6])}
X = RNG.normal(size=(N, 2)) - [1, 0] * (SEX["sex"] == "Female")[:, None]
Y = X.sum(axis=1) + RNG.normal(size=N) > 0
WHO = {"sensitive_features": SEX}


@cache
def model():
    return fairbound.FairClassifier(max_gap=0.1).fit(X, Y, **WHO)


RESULTS = {
    "audit": lambda: fairbound.audit(None, Y, min_ratio=0.8, **WHO),
    "odds": lambda: fairbound.audit(Y, X[:, 0], threshold=0, constraint="equalized_odds", max_gap=0.1, **WHO),
    "thresholds": lambda: fairbound.audit(None, X[:, 0], task="regression", favorable_side="high", **WHO),
    "stages": lambda: fairbound.audit(None, None, stages={"a": Y, "b": Y & (X[:, 1] > 0)}, rule="four-fifths", **WHO),
    "model": lambda: fairbound.report(model()),
    "plan": lambda: fairbound.plan(Y, max_gap=0.01, **WHO),
    "frontier": lambda: fairbound.frontier(fairbound.FairClassifier(), X, Y, gaps=[0.1], **WHO),
    "preference": lambda: fairbound.report(fairbound.PreferenceClassifier().fit(X, Y, **WHO)),
    "compare": lambda: fairbound.compare({"a": X[:, 0], "b": X[:, 1]}, None, Y, selection_rate=0.4, **WHO),
    "drivers": lambda: fairbound.drivers(model(), X, **WHO),
    "monitor": lambda: fairbound.monitor(decisions=Y, period=np.arange(N) % 3, max_gap=0.05, **WHO),
    "regress": lambda: fairbound.regress(Y, controls=X[:, 1], **WHO),
    "match": lambda: fairbound.match(Y, X, **WHO),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_the_summary_names_who_is_worst_off_and_stands_alone(kind):
    result = RESULTS[kind]().with_period("the first half of 2026")
    assert "people whose sex is 'female'" in result.finding.lower() and len(result.finding.split()) <= 60
    assert " ".join(str(result).split("\n\n")[1].split()) == result.finding == result.to_dict()["finding"]
    page = unescape(re.sub(r"<style.*?</style>", "", result._repr_html_(), flags=re.DOTALL).partition("<section")[0])
    order = [result.finding, "fb-word", "<table", ">Data<", "the first half of 2026", ">Method<", ">Left out<"]
    assert [page.index(each) for each in order] == sorted(page.index(each) for each in order)
    assert len(result.to_frame()) and not result.to_frame().map(lambda cell: isinstance(cell, list | tuple)).any(
        axis=None
    )


def test_no_one_is_called_worst_off_unless_the_favourable_side_is_known():
    finding = fairbound.audit(None, X[:, 0], threshold=0, max_gap=0.1, **WHO).finding
    assert "'Female'" in finding and "worst off" not in finding


def test_a_long_main_table_keeps_its_extremes_in_the_summary_and_is_repeated_whole():
    selected = np.roll(np.arange(20, 50), 7)
    counts, groups = np.ravel([selected, 100 - selected], order="F"), np.repeat([f"g{at}" for at in selected], 2)
    text = str(fairbound.audit(None, [1, 0] * 30, sensitive_features=groups, counts=counts))
    summary, details = text.split("\nData ")
    assert re.findall(r"^g(\d+)", summary, re.MULTILINE) == [*map(str, range(20, 26)), "48", "49"]
    assert all(f"g{at} " in details for at in selected)


def test_the_summary_prefers_the_groups_that_are_compared():
    rows = [*([selected, 100 - selected] for selected in range(20, 50)), [0, 2], [2, 0], [3, 0]]
    groups = np.repeat([f"g{at}" for at in range(len(rows))], 2)
    result = fairbound.audit(
        None, [1, 0] * len(rows), sensitive_features=groups, counts=np.ravel(rows), min_group_size=10
    )
    summary = str(result).split("\nData ")[0]
    assert set(re.findall(r"^g(\d+)", summary, re.MULTILINE)) == {*map(str, range(6)), "28", "29"}
