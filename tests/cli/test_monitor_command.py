"""``fairbound monitor``, and the warning of ``predict``."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from helpers import main, recount
from messy import loans, typed

WATCH = "monitor model.fairbound later.csv --period month"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    table, folder = typed(loans(7000)), tmp_path_factory.mktemp("monitor")
    table[:3000].write_csv(folder / "train.csv")
    job = "--target approved --favorable yes --sensitive sex --drop id --max-gap 0.1 --test-size 0"
    assert main(["fit", str(folder / "train.csv"), *job.split(), "--out", str(folder / "model.fairbound")]) == 0
    return folder, table[3000:].with_columns(month=pl.format("2024-{}", pl.int_range(4000) // 1000 + 8))


@pytest.fixture
def later(run, trained):
    """The rows of ``later.csv``, which lies beside ``model.fairbound``."""
    folder, rows = trained
    shutil.copy(folder / "model.fairbound", ".")
    rows.write_csv("later.csv")
    return rows


def corrupted(table):
    return table.with_columns(pl.col("income") / pl.when(pl.col("month") == "2024-10").then(1000).otherwise(1))


def test_quiet_months_pass_with_the_figures_of_predict(run, later):
    outcome = run(f"{WATCH} --target approved --json")
    found, decided = json.loads(outcome.out), run("predict model.fairbound later.csv --keep id")
    assert (outcome.code, found["verdict"], found["columns"]) == (0, "no_alarm", ["sex"])
    assert "Warning" not in decided.err
    assert [each["period"] for each in found["periods"]] == ["2024-8", "2024-9", "2024-10", "2024-11"]
    last, selected = later[3000:], decided.table["prediction"][3000:] == "yes"
    assert found["periods"][3]["gap"] == pytest.approx(recount(last["approved"] == "yes", selected, last["sex"])[0])


def test_drift_and_a_breach_exit_1_and_an_untested_bound_3(run, later):
    assert run(f"{WATCH} --constraint equal_opportunity").code == 3
    breach = run(f"{WATCH} --min-rate 0.9 --json")
    assert (breach.code, breach.record["verdict"]) == (1, "breach")
    corrupted(later).drop("sex").write_csv("later.csv")
    drift = run(f"{WATCH} --json --report found.html")
    assert (drift.code, drift.record["drift"]) == (1, "2024-10") and "no_groups" in drift.diagnostics
    assert "2024-10" in Path("found.html").read_text("utf-8")


def in_last_month(column, value, where=True):
    return pl.when((pl.col("month") == "2024-11") & where).then(pl.lit(value)).otherwise(column).alias(column)


@pytest.mark.parametrize(
    ("change", "code", "through"),
    [
        (lambda rows: rows.rename({"sex": "gender"}), 3, None),
        (lambda rows: rows.with_columns(in_last_month("sex", None)), 3, "2024-10"),
        (lambda rows: rows.with_columns(in_last_month("sex", "NA")), 3, "2024-10"),
        (lambda rows: rows.with_columns(in_last_month("sex", "W", pl.col("sex") == "female")), 3, "2024-10"),
        (lambda rows: rows.with_columns(in_last_month("month", None)), 3, "2024-10"),
        (lambda rows: rows.with_columns(in_last_month("sex", "FEMALE", pl.col("sex") == "female")), 0, "2024-11"),
    ],
    ids=["renamed", "blank", "NA", "recoded", "no period", "another case"],
)
def test_broken_input_in_the_latest_month_exits_3(run, later, change, code, through):
    change(later).write_csv("later.csv")
    outcome = run(f"{WATCH} --json")
    assert (outcome.code, json.loads(outcome.out)["tested_through"]) == (code, through)


def test_each_inconclusive_result_names_the_flag_that_resolves_it(run, later):
    refused = run("predict model.fairbound later.csv --keep id").table["prediction"] == "no"
    written_na = pl.when(refused & (pl.int_range(4000) % 10 == 0)).then(pl.lit("NA")).otherwise("sex").alias("sex")
    late = pl.when(pl.col("month") == "2024-8").then("approved")
    for rows, flags, remedy in [
        (later.drop("sex"), "", "--drift-only"),
        (later.with_columns(written_na), "", "--missing NA"),
        (
            later.with_columns(late),
            "--target approved --constraint equal_opportunity --label-delay 2",
            "--label-delay 3",
        ),
    ]:
        rows.write_csv("later.csv")
        outcome = run(f"{WATCH} {flags} --json")
        assert outcome.code == 3
        assert remedy.split()[0] in json.loads(outcome.out)["cautions"][0]
        assert run(f"{WATCH} {flags.removesuffix(' --label-delay 2')} {remedy}").code == 0


def test_predict_warns_once_of_a_far_file_and_still_decides(run, later):
    later.with_columns(pl.col("income") / 1000).write_csv("later.csv")
    outcome = run("predict model.fairbound later.csv --keep id")
    assert len(outcome.table) == 4000
    assert outcome.err.count("Warning") == 1 and "'income'" in outcome.err.partition("Warning")[2]


def test_bad_flags_are_refused(run, later):
    for flags, message in {
        "--sensitive city": "No row is in any group",
        "--target city": "not one of the model's labels",
        "--control-group nobody": "nobody",
        "--group-probability income": "no test for estimated groups",
        "--max-shift 2": "--max-shift",
        "--every day": "must be dates",
        "--report later.csv": "later.csv",
    }.items():
        outcome = run(f"{WATCH} {flags}")
        assert (outcome.code, message in outcome.err) == (2, True), outcome.err


def test_the_training_file_is_inconclusive(run, later):
    job = "--target approved --favorable yes --sensitive sex --drop id --drop month --max-gap 0.2 --overwrite"
    assert run(f"fit later.csv {job} --out model.fairbound").code == 0
    outcome = run(f"{WATCH} --json")
    assert outcome.code == 3 and "training_rows_monitored" in outcome.diagnostics


def test_a_code_for_unknown_is_not_cut_into_a_band(run, later):
    years = pl.int_range(4000) % 50 + 20
    later.with_columns(years=pl.when(pl.int_range(4000) % 31 == 0).then(-1).otherwise(years)).write_csv("later.csv")
    line = f"{WATCH} --strata years --cut years=40"
    outcome = run(line)
    assert (outcome.code, "--missing years=-1" in outcome.err) == (2, True)
    assert run(f"{line} --missing years=-1").code == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.rename({"sex": "gender"}),
        lambda rows: rows.with_columns(sex=pl.lit(None, pl.String)),
        lambda rows: rows.with_columns(pl.col("sex").replace("female", "W")),
    ],
    ids=["renamed", "blank", "recoded"],
)
def test_a_folder_whose_latest_file_is_broken_never_exits_0(run, later, local, change):
    Path("folder").mkdir()
    later[:3000].write_parquet("folder/part-0.parquet")
    change(later[3000:]).write_parquet("folder/part-1.parquet")
    for where in ("", local):
        outcome = run(f"monitor model.fairbound folder --period month {where}")
        assert (outcome.code == 2 and "sex" in outcome.err) or outcome.code == 3, outcome.err


@pytest.mark.parametrize("groups", ["", "--sensitive who --indicators who=male,female"])
def test_a_folder_on_workers_gives_the_same_figures(run, later, local, groups):
    Path("folder").mkdir()
    table = corrupted(later).sort("sex")
    table = table.with_columns((pl.col("sex") == name).cast(int).alias(name) for name in ("male", "female"))
    last = table[3000:].with_columns(pl.col("sex", "approved", "city").str.to_uppercase())
    for number, part in enumerate([table.clear(), table[:1200], table[1200:3000], last]):
        part.write_parquet(f"folder/part-{number}.parquet")
    line = f"monitor model.fairbound folder --period month --target approved --strata city {groups} --json"
    here, spread = run(line), run(f"{line} {local}")
    assert here.code == spread.code == 1, spread.err
    assert json.loads(here.out)["periods"] == json.loads(spread.out)["periods"]


@pytest.mark.parametrize("names", [["Nov", "Dec", "Jan", "Feb"], ["Mar 18", "Mar 25", "Apr 01", "Apr 08"]])
def test_months_and_days_without_a_year_keep_their_order(run, later, names):
    later.with_columns(month=pl.Series(names).gather(pl.int_range(len(later), eager=True) * 4 // len(later))).write_csv(
        "later.csv"
    )
    assert [each["period"] for each in json.loads(run(f"{WATCH} --json").out)["periods"]] == names
