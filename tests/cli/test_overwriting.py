"""An output replaces only an earlier output of its own kind, and a failed fit never replaces a usable model."""

import shutil
from functools import partial
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from helpers import base_data

from fairbound import FairClassifier, export, frontier, load, report, save

JOB = "loans.csv --target approved --sensitive sex"
AUDIT = "audit loans.csv --prediction approved --sensitive sex"
FRONTIER = f"frontier {JOB} --gaps 0.1"
COMMANDS = [
    f"fit {JOB} --max-gap 0.1 --no-margin --out other.csv",
    "predict loans.fairbound loans.csv --keep id --reasons 2 --risk --out other.csv",
    "predict loans.fairbound loans.csv --out other.csv.gz",
    "predict loans.fairbound loans.csv --out other.parquet",
    "export loans.fairbound --out other.sql",
    "export loans.fairbound --out other.onnx",
    f"{AUDIT} --report other.html",
    f"{AUDIT} --report other.xlsx",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_only_an_earlier_output_is_replaced_without_asking(run, command):
    if command.endswith(".onnx"):
        pytest.importorskip("onnx")
    out = Path(command.split()[-1])
    for other in ("loans.csv", "loans.fairbound")[: 1 if command.startswith("fit") else 2]:
        shutil.copy(other, out)
        assert stops_to_ask(run(command)) and out.read_bytes() == Path(other).read_bytes()
    assert run(f"{command} --overwrite").code == 0
    assert out.read_bytes() != Path(other).read_bytes()
    assert passes_the_guard(run, command)


@pytest.mark.parametrize(
    "command",
    [
        "drivers loans.fairbound loans.csv --sensitive sex --report own",
        f"compare {JOB} --incumbent age --challenger income --report own",
        "monitor loans.fairbound loans.csv --period age --report own",
        f"{FRONTIER} --report own",
        f"{FRONTIER} --plot own.png",
    ],
)
def test_every_other_output_is_guarded_too(run, command):
    assert stops_to_ask(run(command, **{command.split()[-1]: "mine"})) and passes_the_guard(
        run, f"{command} --overwrite"
    )


def test_an_earlier_chart_is_recognised_in_every_format(run):
    X, y, group = base_data(300)
    curve = frontier(FairClassifier(), X, y, sensitive_features=group, gaps=[0.2])
    for name in ("chart.png", "chart.svg", "chart.pdf"):
        curve.plot(name)
        assert passes_the_guard(run, f"{FRONTIER} --plot {name}")


def stops_to_ask(done):
    return done.code == 2 and "--overwrite" in done.err


def passes_the_guard(run, command):
    """The guard comes before any reading, so an error about an absent input shows that the output was allowed."""
    return "absent" in run(command.replace("loans.", "absent.")).err


def test_data_with_a_prediction_column_and_an_edited_workbook_are_kept(run):
    pl.DataFrame({"prediction": [1], "score": [0.5], "notes": ["call back"]}).write_parquet("notes.parquet")
    assert run("predict loans.fairbound loans.csv --out notes.parquet").code == 2
    assert run(f"{AUDIT} --report audit.xlsx").code == 0
    book = openpyxl.load_workbook("audit.xlsx")
    book.properties.lastModifiedBy = "Compliance"
    book.save("audit.xlsx")
    assert run(f"{AUDIT} --report audit.xlsx").code == 2


@pytest.mark.parametrize(
    "header", ["id,prediction,score\n1,approve,710\n", "prediction,score\n1,0.812345678\n0,0.212345678\n"]
)
def test_a_users_own_predictions_are_kept(run, header):
    assert run("predict loans.fairbound loans.csv --out own.csv", **{"own.csv": header}).code == 2


def test_an_output_is_replaced_with_other_flags_but_not_once_a_column_was_added(run):
    predict = "predict loans.fairbound loans.csv --out out.csv"
    assert (run(f"{predict} --keep id --reasons 1").code, run(predict).code) == (0, 0)
    pl.read_csv("out.csv").insert_column(0, pl.lit("yes").alias("repaid")).write_csv("out.csv")
    assert run(predict).code == 2


@pytest.mark.parametrize("name", ["own.csv", "own.fairbound", "own.xlsx", "own.sql", "own.onnx"])
def test_pythons_writers_keep_other_files_too(run, name):
    if name.endswith(".onnx"):
        pytest.importorskip("onnx")
    model, path = load("loans.fairbound"), Path(name)
    result = report(model)
    writers = {".csv": partial(save, model), ".fairbound": result.to_html, ".xlsx": result.to_excel}
    write = writers.get(path.suffix, partial(export, model))
    path.write_text("SELECT 1")
    with pytest.raises(ValueError, match="overwrite=True"):
        write(path)
    assert path.read_text() == "SELECT 1"
    write(path, overwrite=True)
    write(path)
    assert path.read_bytes() != b"SELECT 1"


def test_an_export_inside_a_users_statement_is_kept(run):
    export(model := load("loans.fairbound"), path := Path("view.sql"))
    path.write_bytes(b"CREATE VIEW decisions AS\n" + path.read_bytes())
    with pytest.raises(ValueError, match="overwrite=True"):
        export(model, path)


def test_overwrite_never_allows_replacing_the_input(run):
    before = Path("loans.csv").read_bytes()
    assert run("predict loans.fairbound loans.csv --out loans.csv --overwrite").code == 2
    assert Path("loans.csv").read_bytes() == before


def test_a_degenerate_fit_keeps_the_usable_model_and_its_report(run):
    assert run(f"{AUDIT} --report page.xlsx").code == 0
    before = [Path(name).read_bytes() for name in ("loans.fairbound", "page.xlsx")]
    useless = f"fit {JOB} --false-positive-cost 1000000 --no-frontier --out"
    assert run(f"{useless} loans.fairbound --report page.xlsx").code == 1
    assert [Path(name).read_bytes() for name in ("loans.fairbound", "page.xlsx")] == before
    for out in ("loans.fairbound --overwrite", "loans.fairbound --seed 1"):  # an unusable model is not protected
        assert run(f"{useless} {out}").code == 1
    assert load("loans.fairbound").guarantee_.degenerate and load("loans.fairbound").random_state == 1
