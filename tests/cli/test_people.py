"""Files that hold several rows for each person."""

import numpy as np
import polars as pl
import pytest

from fairbound import audit
from fairbound._files.loading.labelled import SplitSizes

RNG = np.random.default_rng(0)
PERSON = np.tile(np.arange(500), 12)
SEX, TRAIT = RNG.choice(["F", "M"], 500)[PERSON], RNG.normal(size=500)[PERSON]
PANEL = pl.DataFrame(
    {
        "customer_id": [f"C{each}" for each in PERSON],
        "month": np.repeat(np.arange(1, 13), 500),
        "branch_id": RNG.integers(300, size=6000),
        "sex": SEX,
        "income": TRAIT + RNG.normal(size=6000) / 5,
        "debt": RNG.normal(size=6000),
        "approved": (TRAIT + RNG.normal(size=6000) / 5 > 0) * 1,
        "repaid": (TRAIT + RNG.normal(size=6000) > 0) * 1,
    }
)
AUDIT = "audit panel.csv --prediction approved --sensitive sex --max-gap 0.1"
FIT = (
    "fit panel.csv --target repaid --sensitive sex --drop approved,month,branch_id --max-gap 0.2 --out panel.fairbound"
)
COMPARE = "compare panel.csv --incumbent approved --challenger income --target repaid --sensitive sex"
MONITOR = "monitor panel.fairbound panel.csv --period month"
DRIVERS = "drivers panel.fairbound panel.csv --sensitive sex"


@pytest.fixture
def panel(run):
    assert run(FIT, **{"panel.csv": PANEL.drop("customer_id").write_csv()}).code in (0, 3)
    PANEL.write_csv("panel.csv")
    return run


@pytest.mark.parametrize("line", [AUDIT, COMPARE, MONITOR, DRIVERS, f"{FIT} --drop customer_id"])
def test_a_recurring_identifier_needs_one_of_the_flags(panel, line):
    found = panel(line)
    assert found.code == 2
    assert all(word in found.err for word in ("'customer_id'", "--person-id", "--independent-rows"))


@pytest.mark.parametrize("line", [AUDIT, COMPARE, MONITOR])
def test_either_flag_settles_it(panel, line):
    assert panel(f"{line} --json --person-id customer_id").record["n_people"] == 500
    assert panel(f"{line} --json --independent-rows").record["n_people"] is None
    assert panel(f"{line} --independent-rows --person-id customer_id").code == 2


def test_drivers_takes_the_identifier(panel):
    assert panel(f"{DRIVERS} --person-id customer_id").code == 0


def test_the_command_agrees_with_python_and_leaves_out_rows_without_a_person(run):
    blank = PANEL.with_columns(pl.when(pl.col("month") > 1).then("customer_id"))
    assert run(f"{AUDIT} --person-id customer_id", **{"panel.csv": blank.write_csv()}).code == 2
    found = run(f"{AUDIT} --person-id customer_id --drop-missing --json").record
    own = PANEL[500:]
    expected = audit(None, own["approved"], sensitive_features=own["sex"], person_id=own["customer_id"])
    assert found["gap_interval"] == pytest.approx(expected.gap_interval)


def test_one_row_for_each_person_and_counts_need_no_flag(run):
    assert run(f"{AUDIT} --where 'month = 3' --json", **{"panel.csv": PANEL.write_csv()}).record["n_rows"] == 500
    assert run(f"{AUDIT} --counts month --json").record["n_rows"] == PANEL["month"].sum()


def test_identical_rows_are_noticed_without_an_identifier(run):
    found = run(AUDIT, **{"panel.csv": PANEL[:500][PERSON].drop("customer_id", "branch_id").write_csv()})
    assert (found.code, "'income'" in found.err) == (2, True)


@pytest.mark.parametrize("salted", [False, True])
def test_a_split_keeps_a_person_together(salted):
    split, person = SplitSizes(0.2, 0.25, seed=1), PANEL["customer_id"]
    files = [split.draw(3000, at, person_id=person[at : at + 3000]) for at in (0, 3000)]
    subset = np.concatenate(files) if salted else split.draw(6000, person_id=person)
    assert (subset.reshape(12, 500) == subset[:500]).all()
    assert np.bincount(subset) / 6000 == pytest.approx([0.6, 0.2, 0.2], abs=0.06)


def test_a_person_may_have_rows_in_several_files_of_a_cluster(run, local):
    PANEL.write_parquet("panel", partition_by="month")
    line = AUDIT.replace("panel.csv", "panel")
    assert "'customer_id'" in run(f"{line} {local}").err
    here, there = (run(f"{line} --person-id customer_id --json {flag}").record for flag in ("", local))
    assert (there["n_people"], there["gap_interval"]) == (500, pytest.approx(here["gap_interval"]))
