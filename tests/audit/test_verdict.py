"""An audit's verdict, the sample that would settle it, and the coverage of its intervals."""

import math

import numpy as np
import pytest
from diagnostics import codes, diagnostic
from helpers import base_data
from scipy import stats

from fairbound import audit


def audit_of(sizes, rates, **options):
    """The audit of groups a, b, c... in which exactly these shares are selected."""
    decisions = [np.arange(size) < round(size * rate) for size, rate in zip(sizes, rates, strict=True)]
    groups = np.repeat(list("abcdef"[: len(sizes)]), sizes)
    return audit(None, np.concatenate(decisions), sensitive_features=groups, **options)


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("rates", "bound", "verdict"),
    [
        ((0.5, 0.49), {"max_gap": 0.05}, "pass"),
        ((0.5, 0.46), {"max_gap": 0.05}, "inconclusive"),
        ((0.5, 0.44), {"max_gap": 0.05}, "inconclusive"),
        ((0.5, 0.35), {"max_gap": 0.05}, "fail"),
        ((0.5, 0.46), {"min_ratio": 0.8}, "pass"),
        ((0.5, 0.3), {"min_ratio": 0.8}, "fail"),
        ((0.04, 0.01), {"max_gap": 0.05}, "pass"),
        ((0.04, 0.01), {"max_gap": 0.05, "min_ratio": 0.8}, "fail"),
    ],
)
def test_the_verdict_follows_the_interval(rates, bound, verdict):
    result = audit_of((5000, 5000), rates, **bound)
    assert result.verdict == result.to_dict()["verdict"] == verdict
    assert result.gap_interval[0] <= result.gap <= result.gap_interval[1]
    assert result.ratio_interval[0] <= result.ratio <= result.ratio_interval[1]
    assert verdict.capitalize() in repr(result)


def test_a_group_of_12_makes_the_audit_inconclusive_until_it_has_the_rows_asked_for():
    assert audit_of((2000, 200), (0.5, 0.5), max_gap=0.15).verdict == "pass"
    result = audit_of((2000, 200, 12), (0.5, 0.5, 0.5), max_gap=0.15)
    assert (result.gap, result.verdict) == (0, "inconclusive")
    needed = {each["group"]: each["rows_needed"] for each in result.to_dict()["rows_needed"]}
    assert "a" not in needed
    assert audit_of((2000, needed.get("b", 200), needed["c"]), (0.5, 0.5, 0.5), max_gap=0.15).verdict == "pass"
    assert {each["outcome"] for each in result.to_dict()["rows_needed"]} == {"pass"}


def test_the_rows_asked_for_settle_a_gap_above_the_bound_as_a_failure():
    result = audit_of((100, 40), (0.6, 0.45), max_gap=0.05)
    needed = result.to_dict()["rows_needed"]
    assert {each["outcome"] for each in needed} == {"fail"}
    sizes = np.array([each["rows_needed"] for each in needed])
    assert audit_of(sizes + 20, (0.6, 0.45), max_gap=0.05).verdict == "fail"
    assert audit_of(sizes * 8 // 10, (0.6, 0.45), max_gap=0.05).verdict == "inconclusive"


@pytest.mark.parametrize("rates", [(0.5, 0.25), (0.6, 0.35), (0.55, 0.3)])
def test_no_sample_settles_a_gap_that_equals_the_bound(rates):
    result = audit_of((100, 100), rates, max_gap=0.25)
    assert result.to_dict()["rows_needed"] == []
    assert "no practical number" in words(result)


@pytest.mark.parametrize("rates", [(0.5, 0.5, 0.5), (0.3, 0.1, 0.02), (0.99, 0.7, 0.9)])
def test_the_groups_intervals_cover_together_and_so_do_the_gaps_and_the_ratios(rates):
    rng, sizes, runs, misses = np.random.default_rng(0), np.array([400, 60, 10]), 20, np.zeros(2)
    for _ in range(runs):
        (each,) = audit_of(sizes, rng.binomial(sizes, rates) / sizes, confidence=0.8).to_dict()["comparisons"]
        claims = [(each["gap_interval"], np.ptp(rates)), (each["ratio_interval"], min(rates) / max(rates))]
        for own, rate in zip(each["groups"], rates, strict=True):
            claims += [(own["rate_interval"], rate), (own["impact_ratio_interval"], rate / max(rates))]
        misses += [not all(low <= truth <= high for (low, high), truth in own) for own in (claims[:2], claims[2:])]
    assert misses.max() <= stats.binom.ppf(0.95, runs, 0.2)


def test_a_rate_without_rows_is_undefined_and_cannot_pass():
    _, y, group = base_data()
    y[group == "b"] = 0
    result = audit(y, y, sensitive_features=group, constraint="equal_opportunity", max_gap=1)
    assert math.isnan(result.gap)
    assert math.isnan(result.ratio)
    assert result.verdict == "inconclusive"
    assert result.to_dict()["comparisons"][0]["groups"][1]["rate"] is None
    assert diagnostic(result, "undefined_rate") == {"rate": "true_positive_rate", "outcome": None, "groups": ["b"]}
    assert audit(y, y, sensitive_features=group, max_gap=0.9).verdict == "pass"


def test_an_undefined_rate_does_not_hide_a_failure_elsewhere():
    _, y, group = base_data()
    y[group == "b"] = 0
    result = audit(y, group == "b", sensitive_features=group, constraint="equalized_odds", max_gap=0.1)
    assert result.verdict == "fail"


def test_selecting_no_one_is_flagged_and_meets_no_ratio():
    result = audit_of((5000, 5000), (0, 0), min_ratio=0)
    assert math.isnan(result.ratio)
    assert result.verdict == "inconclusive"
    assert codes(result, blocking=True) == ["undefined_ratio", "same_decision"]


def test_unequal_weights_give_intervals_but_no_significance_tests():
    weight = np.tile([1, 1.001], 5000)
    result = audit_of((5000, 5000), (0.5, 0.5), max_gap=0.2, sample_weight=weight)
    assert result.verdict == "pass"
    assert result.gap_interval == pytest.approx(audit_of((5000, 5000), (0.5, 0.5)).gap_interval, abs=1e-4)
    assert result.to_dict()["comparisons"][0]["groups"][1]["fisher_p"] is None
    assert audit_of((5000, 5000), (0.5, 0.1), max_gap=0.2, sample_weight=weight).verdict == "fail"


def test_equal_weights_add_no_evidence():
    plain = audit_of((30, 30), (0.5, 0.5), max_gap=0.1)
    heavy = audit_of((30, 30), (0.5, 0.5), max_gap=0.1, sample_weight=np.full(60, 1000))
    assert heavy.to_dict() == plain.to_dict()
