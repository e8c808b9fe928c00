"""Bad input and usage: exit code 2, a cause, no traceback, and no file touched."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import base_data
from messy import as_text, loans

from fairbound import FairClassifier, save
from fairbound._cli import COMMANDS

FIT = "fit loans.csv --target approved --sensitive sex --out m"
COMMAND = [sys.executable, "-m", "fairbound"]


def files():
    return {file: file.read_bytes() for file in Path().iterdir()}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("train", "fairbound --help"),
        ("fit loans.csv --target approved --sensitive sex", "--out"),
        (f"{FIT} --bogus", "--bogus"),
        (f"{FIT} --max-gap 5", "--max-gap must be a number from 0 to 1"),
        (f"{FIT} --confidence 95", "write 95% as 0.95"),
        (f"{FIT} --report r.pdf", "End the name in .html"),
        (f"{FIT} --cut sex=1", "a column to --cut must hold numbers"),
        (f"{FIT} --max-gap nan", "--max-gap"),
        (f"{FIT} --test-size 1", "--test-size"),
        (f"{FIT} --seed=-1", "--seed"),
        (f"{FIT} --constraint parity", "demographic_parity"),
        (f"{FIT} --drop incme", "Did you mean 'income'?"),
        (f"{FIT} --favorable maybe", "'no', 'yes'"),
        (f"{FIT} --sensitive approved", "only one of"),
        (f"{FIT} --sensitive income", "--cut income="),
        (f"{FIT} --sensitive age --cut age=old", "age=25,40"),
        (f"{FIT} --sensitive age --cut age=40", "missing in 14 rows"),
        (f"{FIT} --cut age=40", "Add --sensitive 'age'"),
        (f"{FIT} --sample-weight income", "cannot be negative"),
        (f"{FIT} --certification loans.csv", "needs --confidence"),
        (f"{FIT} --encoding base64", "Unknown --encoding"),
        (f"{FIT} --report m", "also given as --out"),
        (f"{FIT} --report nowhere/page.html", "does not exist"),
        (f"{FIT} --report ./loans.csv", "overwrite"),
        ("fit loans.csv --target city --task binary --sensitive sex --out m", "exactly two labels"),
        ("fit loans.csv --target sex --sensitive owner --out m", "--favorable"),
        ("fit absent.csv --target a --sensitive b --out m", "no file 'absent.csv'"),
        ("fit . --target a --sensitive b --out m", "no .parquet files"),
        ("predict loans.csv loans.csv", "model"),
        ("predict absent loans.csv", "absent"),
        ("predict loans.fairbound loans.csv --out loans.csv", "overwrite"),
        ("predict loans.fairbound loans.csv --out loans.fairbound", "overwrite"),
        ("predict loans.fairbound loans.csv --out out.xlsx", ".parquet"),
        ("predict loans.fairbound loans.csv --keep ID2 --out out.csv", "Unknown column 'ID2'"),
        ("audit loans.csv --prediction income --sensitive sex", "threshold"),
        ("audit loans.csv --prediction approved --sensitive sex --constraint equalized_odds", "--target"),
        ("frontier loans.csv --target approved --sensitive sex --gaps 1,x", "--gaps"),
        ("frontier loans.csv --target approved --sensitive sex --test-size 0", "--test-size"),
        ("demo --out loans.csv", "folder"),
    ],
)
def test_bad_input(run, line, said):
    before = files()
    done = run(line)
    assert (done.code, done.out) == (2, "")
    assert said in done.err.partition("Error: ")[2]
    assert files() == before


def test_a_link_to_the_input_is_not_overwritten(run):
    os.link("loans.csv", "link.csv")
    assert "overwrite" in run("predict loans.fairbound loans.csv --out link.csv").err


def test_a_bad_last_row_leaves_the_old_output(run):
    rows = loans()
    rows[-1][1] = "lots"
    done = run("predict loans.fairbound new --out old --overwrite", new=as_text(rows), old="kept")
    assert done.code == 2 and "line 241: 'lots'" in done.err
    assert Path("old").read_text() == "kept" and len(files()) == 4


def test_an_unforeseen_error_has_no_traceback(run, monkeypatch):
    monkeypatch.delenv("FAIRBOUND_TRACEBACK")
    monkeypatch.setattr("fairbound._model_file.load_to_decide", {}.__getitem__)
    done = run("predict loans.fairbound loans.csv")
    assert done.code == 2 and "fault in fairbound" in done.err


def test_a_linear_model_predicts_without_scikit_learn(tmp_path):
    X, y, group = base_data(1500)
    table = pl.DataFrame(X)
    table.write_csv(tmp_path / "rows.csv")
    save(model := FairClassifier().fit(table, y, sensitive_features=group), tmp_path / "model")
    script = (
        "import sys; from fairbound._cli import main; main(['predict', 'model', 'rows.csv', '--risk']);"
        "sys.exit(' '.join({'sklearn', 'scipy.stats', 'scipy.optimize'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert pl.read_csv(done.stdout)["prediction"].to_list() == model.predict(table).tolist()


def test_help_imports_no_heavy_library():
    names = [command.__name__ for command in COMMANDS]
    script = (
        f"import sys; from fairbound._cli import main; main(['--help']); [main([n, '--help']) for n in {names}];"
        "sys.exit(' '.join({'numpy', 'polars', 'sklearn'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    assert b"--max-gap" in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_piped_input_and_a_closed_output_are_quiet(prepared):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, "audit", "-", "--prediction", "approved", "--sensitive", "sex"],
        input=(prepared / "loans.csv").read_bytes(),
        stdout=writer,
        stderr=subprocess.PIPE,
        check=False,
    )
    os.close(writer)
    assert done.returncode == 141 and b"Error" not in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("redirect", ["2>&-", "2>/dev/full", ">&-", ">/dev/full"])
def test_broken_streams(prepared, redirect):
    line = "audit loans.csv --prediction approved --sensitive sex --max-gap 0.01 --json --missing 0"
    script = f"{shlex.join(COMMAND)} {line} {redirect}"
    done = subprocess.run(["sh", "-c", script], cwd=prepared, capture_output=True, text=True, check=False)
    if redirect.startswith("2"):
        assert done.returncode == {"fail": 1, "inconclusive": 3}[json.loads(done.stdout)["verdict"]]
    else:
        assert done.returncode == 2
        assert ("disk is full" if "full" in redirect else "output is closed") in done.stderr.splitlines()[-1]


def test_a_failure_in_the_estimator_is_not_called_ours(run, monkeypatch):
    lightgbm = pytest.importorskip("lightgbm")
    monkeypatch.delenv("FAIRBOUND_TRACEBACK")
    monkeypatch.setattr(lightgbm.basic._LIB, "LGBM_BoosterCreate", lambda *_: -1)
    done = run(f"{FIT} --model boosted")
    assert done.code == 2 and "from lightgbm, failed" in done.err and "fault in fairbound" not in done.err


def test_a_missing_table_is_not_called_damaged(run):
    found = run("audit absent.csv --prediction hired --sensitive sex")
    assert found.code == 2 and "no file 'absent.csv'" in found.err and "damaged" not in found.err
