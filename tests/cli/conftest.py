"""Running the command in this process, in a folder that holds ``loans.csv``."""

import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from helpers import main
from messy import as_text, loans


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def record(self):
        """The output of ``--json``."""
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def diagnostics(self):
        """The values of the report's diagnostics, by code."""
        return {each["code"]: each["values"] for each in self.record["diagnostics"]}

    @property
    def notes(self):
        """The reader's notes that the report repeats, as one text."""
        return " ".join(each["values"]["text"] for each in self.record["diagnostics"] if each["code"] == "input_note")

    @property
    def table(self):
        assert self.code == 0, self.err
        return pl.read_csv(self.out.encode(), schema_overrides={"id": pl.String})


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    (folder / "loans.csv").write_bytes(as_text(loans()).encode())
    job = shlex.split("--target approved --sensitive sex --test-size 0 --max-gap 0.05 --no-margin")
    assert main(["fit", str(folder / "loans.csv"), *job, "--out", str(folder / "loans.fairbound")]) == 0
    return folder


@pytest.fixture
def run(prepared, tmp_path, monkeypatch, capsys):
    """Run a command line beside ``loans.csv`` and ``loans.fairbound``, a model fitted on it."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRBOUND_TRACEBACK", "1")

    def run(line, **files):
        for name, content in files.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        capsys.readouterr()
        return Outcome(main(shlex.split(line)), *capsys.readouterr())

    return run
