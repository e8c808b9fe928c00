"""The four-fifths rule, and audits in parts against separate audits of the same rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.contingency_tables import StratifiedTable

from fairbound import audit

RNG, N = np.random.default_rng(0), 6000
PEOPLE = pd.DataFrame(
    {
        "sex": RNG.choice(["F", "M"], N),
        "race": RNG.choice(["a", "b"], N),
        "job": RNG.choice(["driver", "clerk", "cook"], N),
        "site": RNG.choice([1, 2], N),
        "score": RNG.normal(size=N),
        "screen": RNG.random(N) < 0.7,
    }
)
PEOPLE["hired"] = PEOPLE.screen & (RNG.random(N) < np.where((PEOPLE.sex == "F") & (PEOPLE.job == "driver"), 0.1, 0.5))


def under_the_rule(table, **options):
    """``table`` gives the people who were selected and those who were not, by group."""
    groups, counts = np.repeat(list(table), 2), np.ravel(list(table.values()))
    return audit(None, [1, 0] * len(table), sensitive_features=groups, counts=counts, rule="four-fifths", **options)


def test_the_rule_is_the_ratio_and_fishers_test():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(60):
        table = dict(zip("abc", rng.integers(8, 30, (3, 2)) * rng.integers(1, 4), strict=True))
        rates = {name: own[0] / own.sum() for name, own in table.items()}
        highest = max(rates, key=rates.get)
        low = [
            fisher_exact([table[name], table[highest]])[1]
            for name in table
            if rates[name] < 0.8 * rates[highest] - 1e-12
        ]
        seen.add(expected := "pass" if not low else "fail" if min(low) < 0.05 else "inconclusive")
        assert under_the_rule(table).verdict == under_the_rule(table, reference="a").verdict == expected
    assert len(seen) == 3


def test_a_ratio_of_exactly_four_fifths_passes():
    assert under_the_rule({"a": (600, 400), "b": (480, 520)}).verdict == "pass"


def test_a_tie_for_the_highest_is_tested_against_the_larger_group():
    assert under_the_rule({"a": (1, 1), "b": (100, 100), "c": (30, 170)}).verdict == "fail"


def test_the_finding_of_a_failure_is_the_significant_difference():
    assert "'c' are worst off" in under_the_rule({"a": (100, 100), "b": (0, 2), "c": (60, 140)}).finding


def test_a_small_highest_group_does_not_hide_a_clear_difference_between_the_others():
    result = under_the_rule({"a": (60, 140), "b": (200, 200), "c": (8, 7)})
    found = result.to_dict()["diagnostics"][-1]["values"]
    assert result.verdict == "inconclusive" and (found["group"], found["other"], found["ratio"]) == ("a", "b", 0.6)


def test_the_rule_covers_the_intersection():
    sex, race = list("FFFFMMMM"), list("aabbaabb")
    rows = {"sensitive_features": {"sex": sex, "race": race}, "counts": [60, 40, 30, 70, 30, 70, 60, 40]}
    assert audit(None, [1, 0] * 4, rule="four-fifths", **rows).verdict == "fail"
    assert audit(None, [1, 0] * 4, rule="four-fifths", crossed=False, **rows).verdict == "pass"


@pytest.mark.parametrize(
    "options",
    [
        {"max_gap": 0.1},
        {"min_ratio": 0.9},
        {"control_group": "a"},
        {"constraint": "equal_opportunity"},
        {"task": "multiclass"},
        {"strata": [1, 1, 1, 1]},
        {"sample_weight": [1, 2, 1, 1]},
    ],
)
def test_the_rule_ignores_no_option(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        under_the_rule({"a": (5, 5), "b": (5, 5)}, **options)


def audited(rows, decisions, **options):
    return audit(None, decisions, sensitive_features=rows[["sex", "race"]], **options)


def same(part, separate):
    return all(part.to_dict()[key] == separate.to_dict()[key] for key in ("verdict", "n_rows", "comparisons"))


@pytest.mark.parametrize(
    "test", [{"rule": "four-fifths"}, {"max_gap": 0.1, "control_group": {"sex": "M", "race": "a"}}]
)
def test_each_step_of_each_job_is_an_audit_of_those_who_reached_it(test):
    result = audited(PEOPLE, PEOPLE.hired, stages=PEOPLE[["screen"]], by=PEOPLE.job, **test)
    assert result.verdict == "fail" and len(result.parts) == 9
    for job, rows in PEOPLE.groupby("job"):
        assert same(result.parts[f"{job}: screen"], audited(rows, rows.screen, **test))
        assert same(result.parts[f"{job}: hired"], audited(rows[rows.screen], rows.hired[rows.screen], **test))
        assert same(result.parts[f"{job}: The whole process"], audited(rows, rows.hired, **test))
    assert all(words in result.finding for words in ("'driver'", "'F", "lose most at 'hired'"))
    assert result.ratio == min(part.ratio for part in result.parts.values())


def test_whatever_stands_in_a_step_that_was_not_reached_is_ignored():
    words = np.where(PEOPLE.screen, np.where(PEOPLE.hired, "offer", "no offer"), "not reached")
    spelt = audited(PEOPLE, None, stages={"screen": PEOPLE.screen, "hired": words}, pos_label={"hired": "offer"})
    assert spelt.to_frame().equals(audited(PEOPLE, None, stages=PEOPLE[["screen", "hired"]]).to_frame())


def test_a_step_that_everyone_passes_does_not_prevent_a_pass():
    stages = {"applied": np.ones(N), "screen": PEOPLE.screen}
    assert audited(PEOPLE, None, stages=stages, rule="four-fifths").verdict == "pass"
    assert audited(PEOPLE, None, stages={"applied": np.ones(N)}, rule="four-fifths").verdict == "inconclusive"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stages": PEOPLE[["hired", "screen"]]}, "in their order"),
        ({"stages": {"rejected": PEOPLE.screen}}, "pos_label"),
        ({"stages": {"screen": PEOPLE.screen, "test": [None] * N}}, "a fail in 'test'"),
        ({"stages": {"screen": PEOPLE.job}}, "The stage 'screen' holds 3"),
        ({"stages": {"screen": PEOPLE.screen}, "pos_label": {"scren": True}}, "Did you mean 'screen'"),
        ({"stages": {"screen": PEOPLE.screen}, "threshold": 0.5}, "threshold"),
        ({"by": PEOPLE.job.mask(PEOPLE.site == 1)}, "by is missing"),
        ({"by": PEOPLE.score}, "limit is 200"),
        ({"by": PEOPLE.job[:10].tolist()}, "rows"),
        ({"scores": PEOPLE.job}, "numbers"),
    ],
)
def test_bad_parts_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        audited(PEOPLE, None if "stages" in options else PEOPLE.hired, **options)


def test_the_scoring_rate_stands_beside_the_selection_rate():
    result = audited(PEOPLE, PEOPLE.hired, scores=PEOPLE.score, favorable_side="high", rule="four-fifths")
    assert same(result.parts["Scoring rate"], audited(PEOPLE, PEOPLE.score, threshold="median", rule="four-fifths"))
    assert same(result.parts["Selection rate"], audited(PEOPLE, PEOPLE.hired, rule="four-fifths"))


def test_a_job_with_one_sex_is_still_audited_by_race_and_one_with_one_group_prevents_a_pass():
    rows = PEOPLE.assign(sex=PEOPLE.sex.mask(PEOPLE.job == "cook", "M"))
    result = audited(rows, rows.screen, by=rows.job, rule="four-fifths", reference={"sex": "F"})
    assert result.verdict == "pass" and result.parts["cook"].to_dict()["columns"] == ["race"]
    rows = rows.assign(race=rows.race.mask(rows.job == "cook", "a"))
    result = audited(rows, rows.screen, by=rows.job, rule="four-fifths")
    assert result.verdict == "inconclusive" and list(result.parts) == ["clerk", "driver"]
    assert result.to_dict()["diagnostics"][0]["values"] == {"parts": ["cook"]}


def test_one_marginal_failure_among_many_audits_could_be_chance():
    counts, jobs = [275, 225, 200, 300] + [250] * 76, np.repeat(np.arange(20), 4)
    rows = {"sensitive_features": list("MMFF") * 20, "counts": counts, "by": jobs}
    result = audit(None, [1, 0] * 40, max_gap=0.06, **rows)
    assert (result.parts["0"].verdict, result.verdict) == ("fail", "inconclusive")
    assert audit(None, [1, 0] * 40, rule="four-fifths", **rows).verdict == "fail"


def test_dask_gives_the_same_parts():
    spread = pytest.importorskip("dask.dataframe").from_pandas(PEOPLE.sort_values("job", ignore_index=True), 3)
    here, there = (
        audited(rows, None, stages=rows[["screen", "hired"]], by=rows.job, rule="four-fifths").to_frame()
        for rows in (PEOPLE, spread)
    )
    pd.testing.assert_frame_equal(here, there)


def test_strata_of_several_columns_are_their_combinations_and_odds_ratios_have_intervals():
    result = audit(None, PEOPLE.hired, sensitive_features=PEOPLE.sex, strata=PEOPLE[["job", "site"]]).to_dict()
    joined = audit(
        None, PEOPLE.hired, sensitive_features=PEOPLE.sex, strata=PEOPLE.job + " / " + PEOPLE.site.astype(str)
    )
    assert result["strata"] == joined.to_dict()["strata"]
    tables = [pd.crosstab(own.sex, ~own.hired).to_numpy() for _, own in PEOPLE.groupby(["job", "site"])]
    women = result["strata"][0]["groups"][0]
    assert women["odds_ratio_interval"] == pytest.approx(StratifiedTable(tables).oddsratio_pooled_confint())
    with pytest.raises(ValueError, match="strata is missing"):
        audit(None, PEOPLE.hired, sensitive_features=PEOPLE.sex, strata={"job": PEOPLE.job, "site": [None] * N})


def test_a_few_people_with_a_ratio_of_zero_do_not_hide_a_large_groups_gap():
    job = ["small"] * 40 + ["large"] * 2000
    group = ["a"] * 20 + ["b"] * 20 + ["a"] * 1000 + ["b"] * 1000
    hired = [1] * 7 + [0] * 33 + [1] * 500 + [0] * 500 + [1] * 200 + [0] * 800
    result = audit(None, hired, sensitive_features=group, by={"job": job}, rule="four-fifths")
    assert {name: part.verdict for name, part in result.parts.items()} == {"large": "fail", "small": "fail"}
    assert result.finding.startswith("For job 'large'")
    assert "The failure that affects the most people is that of 'b', in 'large'." in " ".join(str(result).split())
