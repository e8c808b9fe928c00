"""``--scheduler``, against the same commands in memory."""

import json
import shlex
import socket
from pathlib import Path

import polars as pl
import pytest
from applicants import applicants
from helpers import main, recount
from messy import HEADER, loans

from fairbound import load

pytest.importorskip("distributed", reason="needs the dask extra")

FIT = "fit loans --target approved --sensitive sex --max-gap 0.05 --no-margin"


def write_folder(table, rows_per_file=200):
    for number, part in enumerate([table.clear(), *table.iter_slices(rows_per_file)]):
        Path(f"loans/year={2020 + number % 2}").mkdir(parents=True, exist_ok=True)
        part.write_parquet(f"loans/year={2020 + number % 2}/part-{number}.parquet")


@pytest.fixture
def table():
    """Text cells, sorted so that a file lacks a group, and with other spellings in the last file."""
    table = pl.DataFrame(loans(600), HEADER, orient="row").sort("sex")
    late = pl.int_range(600) >= 450
    shouted = (pl.when(late).then(pl.col(name).str.to_uppercase()).otherwise(name) for name in ("sex", "approved"))
    return table.with_columns(shouted)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRBOUND_TRACEBACK", "1")

    def run(line, code=0):
        capsys.readouterr()
        outcome = main(shlex.split(line)), capsys.readouterr()
        assert outcome[0] == code, outcome[1].err
        return outcome[1]

    return run


@pytest.mark.slow
def test_boosted_trees_train_on_a_cluster(cluster, run, table):
    write_folder(table)
    run(f"{FIT} --model boosted --out m.fairbound --scheduler {cluster.scheduler_address}")
    guarantee = load("m.fairbound").guarantee_
    assert guarantee.counted_on == "held_out" and guarantee.gap <= 0.05


@pytest.mark.slow
def test_fit_predict_and_audit_on_a_cluster(cluster, run, table):
    write_folder(table)
    flag = f"--scheduler {cluster.scheduler_address}"
    assert "600 rows from 3 files" in run(f"{FIT} --test-size 0 --out spread.fairbound {flag}").err
    run(f"predict spread.fairbound loans --keep id --keep sex --keep approved --reasons 1 --out spread {flag}")
    run(f"{FIT} --test-size 0 --out memory.fairbound")
    run("predict memory.fairbound loans --keep id --out memory.parquet")

    spread, memory = pl.read_parquet("spread/*.parquet"), pl.read_parquet("memory.parquet")
    assert spread["id"].equals(memory["id"])
    assert (spread["prediction"] == memory["prediction"]).mean() >= 0.99
    gap, _ = recount([0] * 600, spread["prediction"] == "yes", spread["sex"].str.to_lowercase())
    assert 0 < gap <= 0.05
    job = "audit spread --prediction prediction --target approved --sensitive sex --reference FEMALE --json"
    audited = json.loads(run(f"{job} {flag}").out)
    audited["provenance"]["command"] = f"fairbound {job}"
    assert audited == json.loads(run(job).out)
    job = (
        "audit loans --prediction approved --sensitive sex --strata year --where \"sex <> 'x' AND year > 2020\" --json"
    )
    found, expected = (json.loads(run(f"{job} {more}").out) for more in (flag, ""))
    assert (found["strata"], found["figures"]) == (expected["strata"], expected["figures"])
    assert audited["gap"] == pytest.approx(gap)


def test_a_sample_decides_the_columns_and_every_row_is_used(run, table, local, monkeypatch):
    monkeypatch.setattr("fairbound._files.loading.cluster._SAMPLED_ROWS", 200)
    write_folder(table.with_columns(weight=1 + pl.int_range(600) % 3))
    out, err = run(f"{FIT} --sample-weight weight --out m.fairbound --json {local}")
    assert "sample" in err and "id" not in load("m.fairbound").feature_names_in_
    assert (load("m.fairbound").guarantee_.n_rows, json.loads(out)["held_out"]["n_rows"]) == (480, 120)


def test_a_certificate_from_a_second_folder(run, table, local):
    write_folder(table)
    pl.DataFrame(loans(900, seed=1), HEADER, orient="row").with_columns(year=2020).write_parquet("fresh.parquet")
    line = (
        f"{FIT.replace('0.05', '0.3')} --confidence 0.9 --certification fresh.parquet --test-size 0 --out m.fairbound"
    )
    assert run(f"{line} {local}").out.split("Command that")[0] == run(line).out.split("Command that")[0]


def test_missing_values_follow_the_rules_in_memory(run, table, local):
    unlabelled = pl.int_range(600).is_between(199, 399)  # all of one file
    write_folder(table.with_columns(approved=pl.when(~unlabelled).then("approved")))
    assert "--drop-missing" in run(f"{FIT} --out m.fairbound {local}", code=2).err
    assert "left out 201" in run(f"{FIT} --drop-missing --out m.fairbound {local}").err
    job = (
        "audit loans --prediction income --threshold 3e4 --target approved --sensitive age --cut age=40 --drop-missing"
    )
    assert run(f"{job} {local}").out.replace(f" {local}", "") == run(job).out


def test_a_bad_cell_is_named_and_nothing_is_written(run, table, local):
    write_folder(table)
    run(f"{FIT} --out m.fairbound")
    write_folder(table.with_columns(table["income"].clone().scatter(404, "lots")))
    before = set(Path().iterdir())
    err = run(f"predict m.fairbound loans --out decisions {local}", code=2).err
    assert "part-3.parquet': Column 'income', row 5" in err
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} --out m.fairbound --model boosted --strategy refit", "With --scheduler, leave it out"),
        ("audit loans.csv --prediction approved --sensitive sex", "takes a folder of Parquet files"),
        ("audit loans --prediction approve --sensitive sex", "Did you mean 'approved'"),
        ("predict m.fairbound loans", "a new folder"),
        ("predict m.fairbound loans --out loans", "exists already"),
        ("predict m.fairbound loans --out loans/decisions", "would alter the input"),
    ],
)
def test_refusals(run, table, local, line, message):
    write_folder(table)
    table.write_csv("loans.csv")
    assert message in run(f"{line} {local}", code=2).err


def test_an_unreachable_scheduler_is_a_clear_error(run, table, monkeypatch):
    monkeypatch.setattr("fairbound._cli.inputs._CONNECT_SECONDS", 0.3)
    write_folder(table)
    with socket.socket() as closed:  # bound, so that nothing else takes the port, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        err = run(f"{FIT} --out m.fairbound --scheduler {address}", code=2).err
    assert "Cannot reach" in err and address in err
    assert not Path("m.fairbound").exists()


@pytest.mark.parametrize(
    "flags",
    [
        "--sensitive g --indicators g=white,black,asian --control-group WHITE --gain profit --strata term --tier 0.3",
        "--sensitive said --strata income --cut income=0 --selection-rate 0.7",
        "--group-probability p_white p_other --control-group p_white --assume regression",
    ],
)
@pytest.mark.slow
def test_the_training_options_reach_a_folder(run, local, flags):
    table = applicants(900)
    unused = [name for name in table.columns[4:] if name not in flags.replace("=", " ").replace(",", " ").split()]
    write_folder(table.drop(unused), 300)
    job = f"fit loans --target repaid --drop year {flags} --unknown-groups keep --max-gap 0.06 --no-margin"
    spread, memory = (json.loads(run(f"{job} --test-size 0 --out m --json {more}").out) for more in (local, ""))
    for key in ("accuracy", "gap", "ratio", "selection_rate", "objective_value"):
        assert spread["counted"]["unconstrained"][key] == pytest.approx(memory["counted"]["unconstrained"][key])
    assert 0 < spread["counted"]["model"]["gap"] <= 0.06
    if "--gain" in flags:  # the frontier takes many fits, and this case has the most options
        assert json.loads(run(f"{job} --out m --json --report r.xlsx {local}").out)["frontier"]
