"""Monitoring decisions without a model."""

import numpy as np
import pytest

from fairbound import FairClassifier, monitor

PERIOD = np.repeat(np.arange(1, 9), 1000)


def decided(gap_from=99, seed=0, gap=0.0):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["F", "M"], len(PERIOD), p=[0.3, 0.7]).astype(object)
    return sex, rng.random(len(PERIOD)) < 0.6 - (sex == "F") * np.where(gap_from <= PERIOD, 0.3, gap)


def watched(sex, approved, **options):
    return monitor(decisions=approved, period=PERIOD, sensitive_features=sex, **{"max_gap": 0.05} | options)


def test_a_jump_is_caught_and_the_rates_are_the_rows_own():
    sex, approved = decided(gap_from=6)
    result = watched(sex, approved)
    assert (result.verdict, result.breach) == ("breach", 6) and "'F' are worst off" in result.finding
    gaps = [abs(np.subtract(*(approved[(at == PERIOD) & (sex == own)].mean() for own in "MF"))) for at in range(1, 9)]
    assert result.to_frame().gap.tolist() == pytest.approx(gaps)
    assert watched(*decided()).verdict == "no_alarm"


@pytest.mark.slow
def test_false_breaches_at_the_bound_are_rare():
    assert sum(watched(*decided(seed=seed, gap=0.05)).verdict == "breach" for seed in range(200)) <= 10


def test_labels_scores_and_counts_give_the_same():
    sex, approved = decided(gap_from=6)
    expected = watched(sex, approved).to_frame()
    assert watched(sex, np.where(approved, "ok", "deny"), pos_label="ok").to_frame().equals(expected)
    assert watched(sex, 1.0 * ~approved, threshold=0.5, favorable_side="low").to_frame().equals(expected)
    (period, male, decision), counts = np.unique([PERIOD, sex == "M", approved], axis=1, return_counts=True)
    counted = monitor(decisions=decision, period=period, sensitive_features=male, counts=counts, max_gap=0.05)
    assert counted.to_frame().evidence.tolist() == pytest.approx(expected.evidence.tolist())


@pytest.mark.parametrize("becomes", [None, "Female", "M"])
def test_a_group_that_vanishes_is_no_all_clear(becomes):
    sex, approved = decided()
    assert watched(np.where((sex == "F") & (PERIOD > 6), becomes, sex), approved).verdict == "inconclusive"


def test_a_small_group_is_not_taken_for_a_vanished_one():
    sex, approved = decided()
    sex[::100] = "X"
    assert watched(sex, approved).verdict == "no_alarm"


def test_error_rates_wait_for_their_labels():
    sex, approved = decided()
    y = np.where(PERIOD == 8, None, approved ^ (np.arange(len(sex)) % 5 == 0))
    result = watched(sex, approved, y=y, constraint="equal_opportunity")
    assert (result.verdict, result.tested_through) == ("no_alarm", 7)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_gap": None}, "a bound"),
        ({"threshold": 0.5}, "favorable_side"),
        ({"threshold": "median", "favorable_side": "high"}, "median"),
        ({"drift_only": True}, "training data"),
        ({"pos_label": "yes"}, "not among the labels"),
        ({"X": [[1]]}, "not both"),
    ],
)
def test_no_option_is_ignored_or_guessed(options, words):
    with pytest.raises(ValueError, match=words):
        watched(*decided(), **options)


def test_a_column_that_names_a_harm_needs_its_favourable_label():
    sex, approved = decided()
    with pytest.raises(ValueError, match="pos_label"):
        watched(sex, {"rejected": ~approved})


def test_a_models_groups_take_labels():
    rng = np.random.default_rng(0)
    X, group = rng.normal(size=(2, len(PERIOD), 2)), rng.choice([1, 2, 3], len(PERIOD), p=[0.5, 0.49, 0.01])
    model = FairClassifier(max_gap=0.1, control_group=2, min_group_size=0.02).fit(
        X[0], X[0, :, 0] > 0, sensitive_features=group
    )
    coded, named = (
        monitor(model, X[1], period=PERIOD, sensitive_features=group, group_labels=labels)
        for labels in (None, {1: "Female", 2: "Male", 3: "Other"})
    )
    assert named.to_frame().equals(coded.to_frame())
    assert named.to_dict()["control_group"] == {"group": "Male"} and named.to_dict()["small"] == [[["group"], "Other"]]
