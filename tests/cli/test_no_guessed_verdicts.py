"""Files on which a guess, or part of the data, would give the wrong verdict. Each has a column of counts."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import estimated_data

from fairbound import load

CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture
def audit(run):
    def audit(name, flags):
        shutil.copy(CASES / name, name)
        outcome = run(f"audit {name} --counts n --json {flags}")
        return outcome, json.loads(outcome.out or "null")

    return audit


def test_a_group_is_bounded_when_each_of_its_intersections_is_too_small(audit):
    flags = "--prediction hired --sensitive race --sensitive sex --min-group-size 0.02 --min-ratio 0.8"
    outcome, found = audit("small_intersections.csv", flags)
    assert (outcome.code, found["ratio"]) == (1, pytest.approx(6 / 70 / 0.6))


def test_a_column_named_for_a_harm_needs_the_favourable_label(audit, run):
    flags = "--prediction rejected --sensitive sex --min-ratio 0.8"
    outcome, _ = audit("rejected.csv", flags)
    assert (outcome.code, "--favorable" in outcome.err) == (2, True)
    outcome, found = audit("rejected.csv", f"{flags} --favorable 0")
    assert (outcome.code, found["ratio"]) == (1, pytest.approx(0.10 / 0.22))
    assert "'0' in 'rejected'" in run(f"audit rejected.csv --counts n {flags} --favorable 0").out


@pytest.mark.parametrize(
    "command",
    [
        "fit harm.csv --out new.fairbound",
        "frontier harm.csv",
        "compare harm.csv --incumbent income --challenger age --selection-rate 0.5 --drop-missing",
        "audit harm.csv --prediction income --threshold 30000",
    ],
)
def test_so_does_a_target(run, command):
    loans = pl.read_csv("loans.csv", infer_schema=False)
    loans.with_columns(loanDefault=pl.int_range(pl.len()) % 2).write_csv("harm.csv")
    outcome = run(f"{command} --target loanDefault --sensitive sex")
    assert (outcome.code, "--favorable" in outcome.err) == (2, True)


def test_a_mistyped_code_is_not_given_the_other_outcome(run):
    rows = (
        "sex,outcome,n\nF,promoted,10\nF,retained,400\nF,dismissed,90\nM,promoted,10\nM,retained,100\nM,dismissed,390\n"
    )
    flags = "--prediction outcome --sensitive sex --counts n --max-gap 0.1 --favorable promoted --favorable"
    assert run(f"audit staff.csv {flags} retaned", **{"staff.csv": rows}).code == 2
    assert run(f"audit staff.csv {flags} retained --favorable transferred").code == 1


def test_the_side_of_an_amount_is_asked_for_when_it_changes_the_verdict(audit):
    flags = "--prediction apr --task regression --sensitive race --max-gap 0.05"
    outcome, _ = audit("interest_rates.csv", f"{flags} --control-group White")
    assert (outcome.code, "--favorable-side" in outcome.err) == (2, True)
    assert audit("interest_rates.csv", f"{flags} --control-group White --favorable-side low")[0].code == 1
    assert audit("interest_rates.csv", flags)[0].code == 1


def test_a_code_for_unknown_is_not_cut_into_a_band(audit):
    flags = "--prediction hired --sensitive age --cut age=40 --min-ratio 0.8"
    outcome, _ = audit("age_code.csv", flags)
    assert (outcome.code, "--missing age=-1" in outcome.err) == (2, True)
    outcome, found = audit("age_code.csv", f"{flags} --missing age=-1")
    assert (outcome.code, found["ratio"]) == (1, pytest.approx(0.4 / 0.6))
    assert audit("age_code.csv", f"{flags} --not-missing age=-1")[1]["unknown_rows"] == 0


@pytest.mark.parametrize(
    ("extra", "asked"),
    [
        ([], False),
        ([99], False),
        ([86, 86, 88], False),
        *(([code] * 5, True) for code in (0, 99, 999, -9)),
        ([998, 999], True),
    ],
)
def test_only_values_apart_from_the_rest_are_asked_about(run, extra, asked):
    ages = [*np.random.default_rng(0).integers(18, 81, 600).tolist(), *extra]
    rows = pl.DataFrame({"age": ages, "hired": np.arange(len(ages)) % 2, "x": np.sin(np.arange(len(ages)))})
    rows.write_csv("ages.csv")
    assert (run("audit ages.csv --prediction hired --sensitive age --cut age=40").code == 2) == asked
    if asked:
        assert "--missing age=" in run("fit ages.csv --target hired --sensitive age --cut age=40 --out m.fairbound").err


def test_four_fifths_is_of_the_highest_rate_whichever_group_is_the_control(audit, run):
    flags = "--prediction hired --sensitive race --control-group White --min-ratio 0.8"
    _, found = audit("control_not_highest.csv", flags)
    black = next(group for group in found["comparisons"][0]["groups"] if group["group"] == "Black")
    assert (black["impact_ratio"], black["ratio_to_highest"]) == pytest.approx((0.95, 0.57 / 0.9))
    assert black["four_fifths"] is False
    assert "'Asian'" in run(f"audit control_not_highest.csv --counts n {flags}").out


def test_a_stratum_of_one_person_is_set_aside_and_counted(audit):
    outcome, found = audit("lone_stratum.csv", "--prediction approved --sensitive race --strata branch --min-ratio 0.8")
    assert (outcome.code, found["ratio"]) == (1, pytest.approx(1 / 3))
    assert {group["group"]: group["rows_set_aside"] for group in found["strata"][0]["groups"]} == {
        "Black": 0,
        "White": 1,
    }


def test_people_of_unknown_group_cannot_hide_a_failure(run):
    line = "audit t.csv --prediction hired --sensitive sex --counts n --min-ratio 0.8"
    known = "sex,hired,n\nF,1,1500\nF,0,1000\nM,1,3000\nM,0,2000\n"
    assert run(line, **{"t.csv": f"{known},0,2500\n"}).code == 3
    assert run(f"{line} --drop-missing").code == 0
    assert run(line, **{"t.csv": f"{known},1,1400\n,0,1100\n"}).code == 0
    assert run(f"{line} --missing sex=9", **{"t.csv": f"{known}9,0,2500\n"}).code == 3


def test_rows_without_a_label_cannot_decide_a_verdict(run):
    line = "audit t.csv --prediction hired --target good --sensitive sex --counts n --drop-missing --json"
    cases = "1,1,6000", "1,0,1000", "0,1,2000", "0,0,1000"
    labelled = "sex,hired,good,n\n" + "".join(f"{sex},{case}\n" for sex in "FM" for case in cases)
    outcome = run(f"{line} --min-ratio 0.8", **{"t.csv": f"{labelled}F,0,,10000\n"})
    assert (outcome.code, json.loads(outcome.out)["ratio"]) == (1, 0.5)
    assert run(f"{line} --constraint equal_opportunity --max-gap 0.1").code == 3
    evenly = {"t.csv": f"{labelled}F,0,,10000\nM,0,,10000\n"}
    assert run(f"{line} --constraint equal_opportunity --max-gap 0.1", **evenly).code == 0


def test_a_fit_on_estimated_groups_is_inconclusive_unless_an_assumption_is_accepted(run):
    X, y, chance, _ = estimated_data(2500)
    pl.DataFrame(X).with_columns(y=y, chance=chance).write_csv("bisg.csv")
    fit = "fit bisg.csv --target y --group-probability chance --min-ratio 0.8 --json --out bisg.fairbound"
    outcome = run(fit)
    assert (outcome.code, json.loads(outcome.out)["verdict"]) == (3, "inconclusive")
    assert not load("bisg.fairbound").guarantee_.supported
    assert run(f"{fit} --assume regression").code == 0
    assert run(fit).code == 3
    assert load("bisg.fairbound").guarantee_.assume == "regression"  # the supported model was kept


def test_a_model_is_not_compared_on_its_own_training_rows(run):
    job = "--target approved --sensitive sex"
    assert run(f"fit loans.csv {job} --max-gap 1 --out free.fairbound").code == 0
    assert run(f"fit loans.csv {job} --max-gap 0.02 --test-size 0 --no-margin --out fair.fairbound").code == 0
    models = f"{job} --incumbent free.fairbound --challenger fair.fairbound --json"
    lines = Path("loans.csv").read_text("utf-8").splitlines()
    Path("sorted.csv").write_text("\n".join([lines[0], *reversed(lines[1:])]), "utf-8")
    for data in ("loans.csv", "sorted.csv"):
        outcome = run(f"compare {data} {models}")
        found = json.loads(outcome.out)
        assert (outcome.code, found["fairer"], found["trained_here"]) == (3, [], ["free.fairbound", "fair.fairbound"])


@pytest.mark.parametrize("flags", ["--sensitive sex", "--sensitive outcome"])
def test_the_label_as_a_feature_or_as_the_group_is_an_error(run, flags):
    loans = pl.read_csv("loans.csv", infer_schema=False)
    loans.with_columns(outcome=pl.col("approved").rank("dense")).write_csv("leak.csv")
    outcome = run(f"fit leak.csv --target approved {flags} --max-gap 0.3 --confidence 0.8 --out leak.fairbound")
    assert (outcome.code, "'outcome'" in outcome.err.splitlines()[-1]) == (2, True)
    assert not Path("leak.fairbound").exists()
