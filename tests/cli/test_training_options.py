"""Each training option on the command line gives the model of the same fit in Python."""

import json
import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from applicants import applicants
from helpers import drawn_first, quick_first

from fairbound import FairClassifier, frontier, load, report

TABLE = applicants(1500)
FEATURES = ["income", "debt", "term"]
ROLES = ["race", "said", "white", "black", "asian", "p_white", "p_other", "profit"]
MARKS = "--sensitive group --indicators group=white,black,asian"
RACE = "--sensitive race"


def bands(table):
    return table.select(pl.when(pl.col("income") < 0).then(pl.lit("low")).otherwise(pl.lit("high")))[:, 0]


def by_race(**columns):
    return lambda table: {"sensitive_features": table["race"]} | {name: table[own] for name, own in columns.items()}


def estimated(*names):
    return lambda table: {"group_probabilities": table[list(names)]}


def by_said(table):
    return {"sensitive_features": table["said"]}


KEEP = {"unknown_groups": "keep"}
CASES = {
    "control": (f"{RACE} --control-group WHITE", {"control_group": "white"}, by_race()),
    "control by column": (f"{RACE} --control-group Race=black", {"control_group": "black"}, by_race()),
    "unknown": ("--sensitive said --unknown-groups keep", KEEP, by_said),
    "rate": (f"{RACE} --selection-rate 0.7", {"selection_rate": 0.7}, by_race()),
    "tiers": (f"{RACE} --tier 0.4 --tier 0.25", {"tiers": (0.4, 0.25)}, by_race()),
    "gain": (f"{RACE} --gain profit", {}, by_race(gain="profit")),
    "strata": (f"{RACE} --strata term", {}, by_race(strata="term")),
    "bands": (f"{RACE} --strata income --cut income=0", {}, lambda table: by_race()(table) | {"strata": bands(table)}),
    "chances": (
        "--group-probability p_white p_other --control-group P_WHITE --unknown-groups keep",
        KEEP | {"control_group": "p_white"},
        estimated("p_white", "p_other"),
    ),
    "one chance": ("--group-probability p_white --unknown-groups keep", KEEP, estimated("p_white")),
    "precision": (f"{RACE} --constraint predictive_parity", {"constraint": "predictive_parity"}, by_race()),
    "indicators": (f"{MARKS} --unknown-groups keep --control-group white", KEEP | {"control_group": "white"}, by_said),
}


def job(flags):
    """The flags, with every column dropped that is for some other case."""
    words = flags.replace("=", " ").replace(",", " ").split()
    used = [word for before, word in pairwise(words) if before != "--control-group"]
    used = [word for word in used if "--indicators" in words or word not in ("white", "black")]
    return f"t.csv --target repaid --drop {','.join(name for name in ROLES if name not in used)} {flags}"


@pytest.fixture(autouse=True)
def written(run):
    TABLE.write_csv("t.csv")


def in_python(table, settings, arguments, **more):
    return FairClassifier(**settings).fit(table[FEATURES], table["repaid"], **arguments(table), **more)


def assert_same(model):
    saved = load("m")
    assert list(saved.feature_names_in_) == FEATURES
    np.testing.assert_allclose(saved.decision_function(TABLE[FEATURES]), model.decision_function(TABLE[FEATURES]))
    np.testing.assert_allclose(saved.tier_cutoffs_, model.tier_cutoffs_)


def split():
    held_out = drawn_first(len(TABLE), round(0.2 * len(TABLE)))
    return TABLE.filter(~held_out), TABLE.filter(held_out)


@cache
def without_options():
    return in_python(split()[0], {"max_gap": 0.04}, by_race()).predict(TABLE[FEATURES])


@pytest.mark.parametrize("case", CASES)
def test_fit_and_its_report_equal_pythons(run, case):
    (flags, settings, arguments), (train, test) = CASES[case], split()
    done = run(f"fit {job(flags)} --max-gap 0.04 --out m --json")
    model = in_python(train, settings | {"max_gap": 0.04}, arguments)
    assert done.code == (0 if model.guarantee_.supported else 3), done.err
    assert_same(model)
    assert (model.predict(TABLE[FEATURES]) != without_options()).any()
    expected = report(model, test[FEATURES], test["repaid"], **arguments(test)).to_dict()["held_out"]
    found = json.loads(done.out)["held_out"]
    assert [found["model"][name] for name in ("gap", "ratio", "accuracy")] == pytest.approx(
        [expected["model"][name] for name in ("gap", "ratio", "accuracy")]
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_the_frontier_equals_pythons(run, case):
    (flags, settings, arguments), (train, test) = CASES[case], split()
    done = run(f"frontier {job(flags)} --ratios 0.9 --json")
    assert done.code == 0, done.err
    rows = [{"X": own[FEATURES], "y": own["repaid"], **arguments(own)} for own in (train, test)]
    expected = frontier(FairClassifier(**settings), **rows[0], ratios=[0.9], held_out=rows[1]).to_dict()["points"]
    assert len(expected) == 2
    figures = "accuracy", "ratio", "held_out_ratio", "held_out_selection_rate", "held_out_objective_value"
    for found, point in zip(json.loads(done.out)["points"], expected, strict=True):
        assert [found[name] for name in figures] == pytest.approx([point[name] for name in figures])


@pytest.mark.parametrize(
    "case", quick_first(2, ["control", "unknown", "rate", "tiers", "gain", "strata", "bands", "indicators"])
)
def test_a_certification_file_is_read_with_the_same_options(run, case):
    (flags, settings, arguments), more = CASES[case], applicants(3000, seed=1)
    more.drop("profit").with_columns(pl.col("race", "said", "term").str.to_uppercase()).write_csv("more.csv")
    done = run(f"fit {job(flags)} --max-gap 0.3 --confidence 0.9 --certification more.csv --test-size 0 --out m")
    assert done.code == 0, done.err
    rows = {"X": more[FEATURES], "y": more["repaid"], **arguments(more)}
    assert_same(in_python(TABLE, settings | {"max_gap": 0.3, "confidence": 0.9}, arguments, certification=rows))
    assert load("m").guarantee_.certificate.n_rows == 3000


@pytest.mark.parametrize(("bound", "over"), [("--min-ratio 0.9", "min_ratio"), ("--max-gap 0.05", "max_gap")])
def test_the_reports_frontier_runs_over_what_is_bounded(run, bound, over):
    done = run(f"fit {job(f'{RACE} --gain profit --strata term')} {bound} --out m --report r.xlsx --json")
    points = json.loads(done.out)["frontier"][1:]
    assert len(points) > 3 and all(point[over] is not None for point in points)
    assert Path("r.xlsx").exists()


def test_predict_tells_the_narrowest_tier(run):
    run(f"fit {job(RACE)} --selection-rate 0.8 --tier 0.5 --tier 0.2 --max-gap 0.1 --test-size 0 --out m")
    table = run("predict m t.csv --keep race").table
    assert table.columns == ["race", "prediction", "score", "tier"]
    for share in (0.2, 0.5):
        inside = (table["tier"] <= share).fill_null(False)
        assert inside.mean() == pytest.approx(share, abs=0.002)
        assert table["score"].filter(inside).min() > table["score"].filter(~inside).max()
        assert np.ptp([inside.filter(table["race"] == group).mean() for group in table["race"].unique()]) <= 0.1
    assert "tier" not in run("predict loans.fairbound loans.csv").table.columns


def test_tiers_follow_the_favourable_score(run):
    run(f"fit {job(RACE)} --favorable 0 --tier 0.1 --max-gap 0.2 --test-size 0 --out m")
    table = run("predict m t.csv").table
    assert table["tier"].count() == pytest.approx(150, abs=2)
    assert table.drop_nulls()["score"].min() == table["score"].top_k(table["tier"].count()).min()


def test_indicators_make_the_groups_that_an_audit_makes(run):
    row = pl.int_range(len(TABLE))
    TABLE.with_columns(
        pl.when(row < 100).then(1).when(row < 200).then(0).otherwise(name).alias(name) for name in ("white", "black")
    ).write_csv("t.csv")
    run(f"fit {job(MARKS)} --unknown-groups keep --max-gap 0.1 --test-size 0 --out m")
    run("predict m t.csv --keep white --keep black --keep asian --out d.csv")
    audited = json.loads(run(f"audit d.csv --prediction prediction {MARKS} --json").out)
    groups = {each["group"] for each in audited["figures"]["comparisons"][0]["groups"]}
    assert groups == {"white", "black", "asian", "two or more", "none of these"}
    assert audited["gap"] == pytest.approx(load("m").guarantee_.gap)


def test_features_that_give_an_attribute_away_are_named(run):
    TABLE.drop("race", "said", "p_white", "p_other", "profit").rename({"asian": "third", "term": "Gender"}).write_csv(
        "t.csv"
    )
    line = "fit t.csv --target repaid --sensitive g --indicators g=white,black --drop-missing --out m"
    said = run(line).err
    assert re.search("'third'.*--indicators", said) and re.search("'Gender'.*--drop", said)
    said = run(f"{line} --drop third,gender").err
    assert "'third'" not in said and "'Gender'" not in said


def test_the_strata_are_a_feature_unless_dropped(run):
    assert run(f"fit {job(f'{RACE} --strata term')} --drop term --no-margin --out m").code == 0
    assert list(load("m").feature_names_in_) == ["income", "debt"]
    assert load("m").guarantee_.stratified


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--sensitive"),
        ("--sensitive said", "--unknown-groups keep"),
        ("--group-probability p_white p_other", "--unknown-groups keep"),
        (f"{RACE} --control-group whit", "'white'"),
        (f"{RACE} --tier 1.5", "--tier"),
        (f"{RACE} --tier 0.5 --tier 0.5", "--tier"),
        (f"{RACE} --selection-rate 85", "--selection-rate"),
        (f"{RACE} --gain profit --false-positive-cost 2", "--gain"),
        (f"{RACE} --gain term", "'term'"),
        (f"{RACE} --gain profit --sample-weight profit", "--sample-weight and --gain"),
        (f"{RACE} --strata race", "--sensitive and --strata"),
        (f"{RACE} --strata said", "in 'said'"),
        (f"{RACE} --strata income", "--strata"),
        (f"{RACE} --strata term --constraint predictive_parity", "strata"),
        ("--group-probability p_white --drop-missing --strata term", "--strata"),
        ("--group-probability p_white --drop-missing --confidence 0.9", "--group-probability"),
        (f"{RACE} --indicators group=white,black", "Add --sensitive 'group'"),
        ("--sensitive term --indicators term=white,black", "--indicators"),
        ("--sensitive group --indicators group=white,term", "'term'"),
    ],
)
def test_refusals_name_the_flag(run, flags, message):
    done = run(f"fit {job(flags)} --out m")
    assert done.code == 2 and message in done.err.partition("Error: ")[2], done.err
    assert not Path("m").exists()


@pytest.mark.parametrize("case", CASES)
def test_a_preference_refuses_each(run, case):
    flags = CASES[case][0]
    done = run(f"fit {job(flags)} --preference impact --out m")
    assert done.code == 2 and "--preference" in done.err
    assert all(word in done.err for word in flags.split() if word[:2] == "--" and word not in ("--sensitive", "--cut"))


def test_a_wording_without_rows_is_refused(run):
    done = run("predict loans.fairbound loans.csv --reasons 1 --wording words", words="column,wording\n")
    assert (done.code, done.out) == (2, "") and "has no rows" in done.err


def test_every_command_of_a_lenders_search_takes_indicators(run):
    table = TABLE.with_columns(month=pl.int_range(pl.len()) % 3)
    table[[*FEATURES, "white", "black", "asian", "repaid"]].write_csv("train.csv")
    table.write_csv("new.csv")
    assert run(f"fit train.csv --target repaid {MARKS} --unknown-groups keep --no-margin --out m.fairbound").code == 0

    def figures(job, groups):
        found = json.loads(run(f"{job} {groups} --json").out)
        return {
            key: value for key, value in found.items() if key not in ("cautions", "diagnostics", "provenance", "record")
        }

    for job in (
        "compare new.csv --incumbent income --challenger m.fairbound --target repaid --control-group white",
        "drivers m.fairbound new.csv --control-group white",
        "monitor m.fairbound new.csv --period month",
    ):
        named = (
            json.dumps(figures(job, "--sensitive said"))
            .replace('"said"', '"group"')
            .replace("whose said", "whose group")
        )
        assert figures(job, MARKS) == json.loads(named)
    assert figures(job, "") == figures(job, MARKS)  # the monitor knows the columns from training


def test_categorical_takes_a_list_of_columns(run):
    TABLE.select("repaid", "race", a=pl.int_range(pl.len()) % 3, b=pl.int_range(pl.len()) % 7).write_csv("t.csv")
    said = run("fit t.csv --target repaid --sensitive race --categorical a,b --drop-missing --out m").err
    assert "Categories: 'a', 'b'" in said
