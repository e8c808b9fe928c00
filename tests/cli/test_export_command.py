"""``export``, and the wording of ``predict``'s reasons."""

import sys
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest
from engines import ENGINES
from helpers import main
from messy import AGE, CITY, COVER, INCOME, as_text, changed, loans, money

from fairbound import load
from fairbound._export import exporting

CODED = changed(changed(loans(600), [AGE], lambda cell: cell or "-999"), [COVER], lambda cell: cell or "?")
FIT = "fit coded.csv --target approved --sensitive sex --max-gap 0.1 --missing age=-999 --out m"


@pytest.fixture(scope="module", params=["linear", "boosted"])
def coded(request, tmp_path_factory):
    """A folder with a model trained on coded missing values, new rows, and its decisions on them."""
    pytest.importorskip("lightgbm")
    with chdir(folder := tmp_path_factory.mktemp("coded")):
        Path("coded.csv").write_text(as_text(CODED), "utf-8")
        Path("new.csv").write_text(as_text(changed(CODED, [CITY], str.upper, every=3)), "utf-8")
        assert main(f"{FIT} --no-margin --model {request.param}".split()) == 0
        assert main(["predict", "m", "new.csv", "--out", "expected.csv"]) == 0
    return folder


@pytest.mark.parametrize("engine", ENGINES)
def test_the_files_own_missing_codes_are_read_as_predict_reads_them(run, coded, engine):
    path = Path("m.onnx" if engine == "onnxruntime" and pytest.importorskip(engine) else "m.sql")
    check = f"--check '{coded}/new.csv'" if engine in ("sqlite", "onnxruntime") else ""
    assert run(f"export '{coded}/m' --out {path} {check}").code == 0
    found = ENGINES[engine](path, pl.read_csv(coded / "new.csv", try_parse_dates=True), "applicants")
    expected = pl.read_csv(coded / "expected.csv")
    assert found["prediction"] == expected["prediction"].to_list()
    assert found["score"] == pytest.approx(expected["score"].to_list(), abs=1e-12)


@pytest.mark.parametrize("out", ["m.sql", "m.onnx"])
def test_the_check_gives_the_engine_cells_that_only_predict_can_read(run, out):
    pytest.importorskip("onnxruntime")
    odd = as_text(changed(loans(), [INCOME], lambda cell: f"${cell}", every=4))
    checked = run(f"export loans.fairbound --out {out} --check odd.csv", **{"odd.csv": odd})
    assert checked.code == 1 and all(part in checked.out for part in (" 60 of 240 ", "'income'", "'$"))


def test_text_with_a_point_between_thousands_gets_no_decision_outside_the_command(run):
    german = as_text(money(loans(), "{:,.0f}", ".,"), delimiter=";")
    assert (
        run("fit de.csv --target approved --sensitive sex --max-gap 0.1 --no-margin --out m", **{"de.csv": german}).code
        == 0
    )
    checked, cells = (
        run("export m --out m.sql --check de.csv"),
        pl.read_csv("de.csv", separator=";", infer_schema=False),
    )
    assert checked.code == 1 and "no decision for 240" in checked.out
    cells = cells.with_columns(pl.col("debt ratio").str.replace(",", "."))
    decided = pl.Series(ENGINES["sqlite"](Path("m.sql"), cells, "applicants")["prediction"]).is_not_null()
    assert decided.to_list() == (~cells["income"].str.contains("[.]")).to_list()
    with pytest.raises(ValueError, match="'income'.*numbers"):
        load("m").predict(cells)


def test_the_check_runs_the_file_itself(run, monkeypatch):
    query = exporting.query
    monkeypatch.setattr(exporting, "query", lambda *given: query(*given).replace("score > 0", "score > 1e9"))
    assert run("export loans.fairbound --out m.sql --check loans.csv").code == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("export loans.fairbound --out m.csv", ".sql or .onnx"),
        ("export loans.fairbound --out m.onnx", 'pip install ".[onnx]"'),
        ("export loans.fairbound --out m.sql --decimal comma", "--check"),
        ("export loans.fairbound --out m.sql --check empty.csv", "no rows"),
        ("export loans.fairbound --out m.sql --check words.csv", "lacks columns"),
        ("predict loans.fairbound loans.csv --wording words.csv", "--reasons"),
        ("predict loans.fairbound loans.csv --adverse-only", "--reasons"),
        ("predict loans.fairbound loans.csv --reasons 1 --wording words.csv", "Did you mean 'income'"),
        ("predict loans.fairbound loans.csv --reasons 1 --wording twice.csv", "repeated column in line 3"),
        ("predict loans.fairbound loans.csv --reasons 1 --wording loans.csv", "column,wording"),
    ],
)
def test_refusals(run, line, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    files = {"words.csv": "column,wording\nincom,Pay\n", "twice.csv": "column,wording\nage,A\nage,B\n"}
    refused = run(line, **files, **{"empty.csv": as_text([])})
    assert (refused.code, refused.out) == (2, "") and message in refused.err


def test_reasons_in_the_users_wording(run):
    line = "predict loans.fairbound loans.csv --reasons 2"
    words = 'column,wording\nincome,"Pay, before tax"\ndebt ratio,=Debts\n'
    worded = run(f"{line} --wording words.csv", **{"words.csv": words}).table["reason_1"]
    expected = run(line).table["reason_1"].replace({"income": "Pay, before tax", "debt ratio": "'=Debts"})
    assert worded.to_list() == expected.to_list() and "Pay, before tax" in worded


def test_adverse_only_leaves_the_favourable_decisions_without_reasons(run):
    line = "predict loans.fairbound loans.csv --reasons 2"
    every, adverse = run(line).table, run(f"{line} --adverse-only").table
    is_adverse = every["score"].cast(float) <= 0
    assert 0 < is_adverse.mean() < 1 and adverse.filter(is_adverse).equals(every.filter(is_adverse))
    assert adverse["prediction"].equals(every["prediction"]) and adverse.filter(~is_adverse)["reason_1"].is_null().all()


def test_a_wording_in_a_code_page_is_not_sent_to_the_flag_for_the_data(run):
    words = "column,wording\nincome,Salär\n".encode("cp1252")
    stopped = run("predict loans.fairbound loans.csv --reasons 1 --wording words", words=words)
    assert stopped.code == 2 and "UTF-8" in stopped.err and "--encoding" not in stopped.err
