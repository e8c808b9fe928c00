"""Audits and comparisons of estimated groups, when some rows' groups are known."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import estimated_data
from scipy.special import expit, logit

from fairbound import audit, compare


def decide(X):
    """A rule that uses place to look fair by the probabilities."""
    return X[:, 0] + X[:, 1] + 0.55 * X[:, 2] > -0.3


def true_gap(decided, member):
    return decided[~member].mean() - decided[member].mean()


def hidden(group, chance_of_known, seed=0):
    is_known = np.random.default_rng([seed, 1]).random(len(group)) < chance_of_known
    return np.where(is_known, group, np.nan if group.dtype == bool else None)


def codes(result):
    return {each["code"] for each in result.to_dict()["diagnostics"]}


@pytest.fixture(scope="module")
def rows():
    X, y, chance, member = estimated_data(8000)
    return X, y, chance, member, decide(X)


def test_known_rows_give_verdicts_without_an_assumption(rows):
    _, y, chance, member, decided = rows
    given = {"sensitive_features": hidden(member, 0.2), "group_probabilities": chance}
    result = audit(y, decided, **given, max_gap=0.05)
    assert result.verdict == "fail" and not codes(result)
    assert result.gap == pytest.approx(true_gap(decided, member), abs=0.04)
    found = result.to_dict()
    assert found["known_share"] == pytest.approx(np.mean(~np.isnan(given["sensitive_features"])))
    assert list(found["assumptions"]) == ["known_rows"] and found["assumptions"]["known_rows"] in " ".join(
        str(result).split()
    )
    assert audit(y, decided, **given, max_gap=0.3).verdict == "pass"
    assert audit(y, decided, group_probabilities=chance, max_gap=0.3).verdict == "inconclusive"


def test_with_every_group_known_the_rates_are_plain_counts(rows):
    _, y, chance, member, decided = rows
    weight = np.random.default_rng(0).uniform(1, 3, len(y))
    given = {"sensitive_features": member, "constraint": "equalized_odds", "sample_weight": weight}
    assert audit(y, decided, group_probabilities=chance, **given).gap == pytest.approx(audit(y, decided, **given).gap)


def test_the_order_of_the_rows_does_not_matter(rows):
    _, y, chance, member, decided = rows
    columns = y, decided, hidden(member, 0.1), chance
    first, second = (
        audit(a[::step], b[::step], sensitive_features=c[::step], group_probabilities=d[::step]).gap_interval
        for a, b, c, d in [columns]
        for step in (1, -1)
    )
    assert first == pytest.approx(second, abs=1e-4)


def test_counts_and_repeated_people_are_the_units(rows):
    _, _, chance, member, decided = rows
    table = pd.DataFrame({"decided": decided, "known": hidden(member, 0.2), "p": chance.round(1)})

    def interval(own, **more):
        return audit(None, own.decided, sensitive_features=own.known, group_probabilities=own.p, **more).gap_interval

    merged, repeated = table.value_counts(dropna=False).reset_index(), table.loc[table.index.repeat(4)]
    assert interval(merged, counts=merged["count"]) == pytest.approx(interval(table), abs=0.01)
    assert interval(repeated, person_id=repeated.index.to_numpy()) == pytest.approx(interval(table), abs=0.01)


@pytest.mark.parametrize(
    ("chance_of_known", "code"),
    [
        (lambda member, decided: 0.001, "few_known_rows"),
        (lambda member, decided: 0, "few_known_rows"),
        (lambda member, decided: 0.3 * member, "few_known_rows"),
        (lambda member, decided: 0.3 * decided, "known_rows_unlike_others"),
    ],
)
def test_known_rows_that_cannot_check_the_probabilities_give_no_verdict(rows, chance_of_known, code):
    _, y, chance, member, decided = rows
    known = hidden(member, chance_of_known(member, decided))
    for max_gap in (0.01, 0.5):
        result = audit(y, decided, sensitive_features=known, group_probabilities=chance, max_gap=max_gap)
        assert result.verdict == "inconclusive" and code in codes(result)


def test_probabilities_that_were_overwritten_for_the_known_rows_give_no_verdict(rows):
    _, y, chance, member, decided = rows
    known = hidden(member, 0.2)
    overwritten = np.where(np.isnan(known), chance, known)
    result = audit(y, decided, sensitive_features=known, group_probabilities=overwritten, max_gap=0.1)
    assert result.verdict == "inconclusive" and "known_rows_unlike_others" in codes(result)


@pytest.mark.parametrize("fault", ["one group is known more often", "the probabilities are too low"])
def test_the_interval_allows_for_both_causes_of_a_disagreement(fault):
    rng = np.random.default_rng(0)
    chance = rng.beta(2, 3, 60_000)
    member = rng.random(len(chance)) < chance
    decided = rng.random(len(chance)) < np.where(member, 0.05, 0.8)
    known = hidden(member, 0.3 - 0.25 * member if fault.startswith("one") else 0.2)
    given = chance if fault.startswith("one") else expit(logit(chance) - 1)
    result = audit(None, decided, sensitive_features=known, group_probabilities=given)
    assert "known_rows_disagree" in codes(result)
    assert result.gap_interval[0] < 0.75 < result.gap_interval[1]


def test_a_known_group_counts_where_the_probabilities_are_blank(rows):
    _, _, chance, member, decided = rows
    known, is_blank = hidden(member, 0.2), np.arange(len(chance)) < 1000
    result = audit(None, decided, sensitive_features=known, group_probabilities=np.where(is_blank, np.nan, chance))
    assert result.to_dict()["unknown_rows"] == np.count_nonzero(is_blank & np.isnan(known))


def named_audit(columns, values):
    """Each column's rate, when the members of the first are all selected and nobody else is."""
    rng = np.random.default_rng(0)
    group = rng.integers(len(values), size=400)
    chances = 0.5 * np.eye(len(values))[group] + 0.5 * rng.dirichlet(np.ones(len(values)), 400)
    given = chances if columns is None else dict(zip(columns, chances.T, strict=False))
    result = audit(None, group == 0, sensitive_features=np.array(values, object)[group], group_probabilities=given)
    return {each["group"]: each["rate"] for each in result.to_dict()["comparisons"][0]["groups"]}


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        (["p_black", "p_white"], ["Black", "White"]),
        (["pctblack", "pctwhite"], ["BLACK", "white"]),
        (["race_probBlack", "race_probWhite"], ["Black or African American", "White"]),
        (["p_hispanic", "p_non_hispanic_white", "p_unknown"], ["Hispanic", "White", "Unknown"]),
        (["p_hispanic", "p_white"], ["Hispanic or Latino", "Non-Hispanic White"]),
        (["p_female", "p_male"], ["F", "M"]),
        (["p_male"], ["Male", "Female"]),
        (["p_black"], ["Black", "White", "Asian"]),
        (["p_hispanic"], ["Hispanic", "Not Hispanic"]),
        (["p_black"], [True, False]),
        (["p_black"], [1, 0]),
        (["p_black"], ["yes", "no"]),
        (None, [0, 1, 2]),
        (None, [1, 2, 3]),
    ],
)
def test_known_values_are_matched_to_columns(columns, values):
    rates = named_audit(columns, values)
    assert rates.pop(columns[0] if columns else "group 1") == pytest.approx(1)
    assert list(rates.values()) == pytest.approx([0] * len(rates), abs=1e-9)


@pytest.mark.parametrize(
    ("columns", "values", "message"),
    [
        (["p_api", "p_white"], ["Asian", "White"], "'Asian' matches none"),
        (["p_hispanic", "p_white"], ["White Hispanic", "White"], "could mean any of"),
        (["p_black"], ["A", "C"], "matches none"),
        (["p_black"], [1, 2], "matches none"),
        (["p_male"], [0, 1], "lower probability"),
        (None, ["a", "b"], "matches none"),
    ],
)
def test_an_unclear_match_is_an_error(columns, values, message):
    with pytest.raises(ValueError, match=message):
        named_audit(columns, values)


def test_a_word_for_no_answer_is_not_a_known_group(rows):
    _, _, chance, member, decided = rows
    known = hidden(np.where(member, "Black", "White"), 0.2)
    blank, worded = (
        audit(None, decided, sensitive_features=each, group_probabilities={"p_black": chance}).gap
        for each in (known, np.where(pd.isna(known), "Information not provided", known))
    )
    assert blank == worded


def test_what_cannot_be_combined_with_known_rows(rows):
    _, y, chance, member, decided = rows
    with pytest.raises(ValueError, match="Leave out assume"):
        audit(y, decided, sensitive_features=member, group_probabilities=chance, assume="weighted")
    with pytest.raises(ValueError, match="must be one column"):
        audit(y, decided, sensitive_features={"a": member, "b": y}, group_probabilities=chance)
    lazy = pytest.importorskip("dask.array").from_array
    with pytest.raises(ValueError, match="in memory"):
        audit(lazy(y), lazy(decided), sensitive_features=lazy(member), group_probabilities=lazy(chance))


def test_compare_finds_the_truly_fairer_model(rows):
    X, y, chance, member, _ = rows
    scores = {"old": X[:, 0] + X[:, 1], "new": 0.2 * X[:, 0] + X[:, 1], "same": X[:, 0] + 1.01 * X[:, 1]}
    given = {"X": None, "y": y, "selection_rate": 0.4}
    result = compare(scores, **given, sensitive_features=hidden(member, 0.2), group_probabilities=chance)
    assert result.fairer == ["new"] and "known_rows" in codes(result)
    assert compare(scores, **given, group_probabilities=chance).fairer == []


@pytest.mark.slow
@pytest.mark.parametrize("is_random", [True, False])
def test_verdicts_at_the_true_gap_are_seldom_given(is_random):
    X, _, _, member = estimated_data(1_000_000, seed=1000)
    bound, verdicts = true_gap(decide(X), member), Counter()
    for seed in range(100):
        X, y, chance, member = estimated_data(4000, seed)
        known = hidden(member, 0.1 if is_random else 0.03 + 0.25 * decide(X) * (1 - chance), seed)
        verdicts[audit(y, decide(X), sensitive_features=known, group_probabilities=chance, max_gap=bound).verdict] += 1
    assert max(verdicts["pass"], verdicts["fail"]) <= 5
