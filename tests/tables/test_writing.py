"""The files that ``predict`` writes."""

import csv

import polars as pl
import pytest
from helpers import base_data, main

from fairbound import FairClassifier, save

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "+15551234567"]
CELLS = [*FORMULAS, "-5", "-1.5e3", "+1", "<=50K", 'a,"b"\n']


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    X, y, group = base_data(500)
    path = tmp_path_factory.mktemp("writing") / "model.fairbound"
    save(FairClassifier(max_gap=0.5).fit(pl.DataFrame({"x": X[:, 1]}), y, sensitive_features=group), path)
    return path


@pytest.fixture
def predict(model, tmp_path, capsys, batch_size):
    """The exit code and standard error of predicting some rows, ten at a time."""

    def predict(columns, out, *flags):
        batch_size(10)
        pl.DataFrame(columns).write_parquet(rows := tmp_path / "rows.parquet")
        return main(["predict", str(model), str(rows), "--out", str(tmp_path / out), *flags]), capsys.readouterr().err

    return predict


def test_formulas_are_escaped_and_numbers_are_not(predict, tmp_path):
    code, err = predict({"=name": CELLS, "x": -1.5}, "out.csv", "--keep", "=name", "--keep", "x")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = (row[:2] for row in csv.reader(file))
    assert (code, header) == (0, ["'=name", "x"])
    assert rows == [["'" * (cell in FORMULAS) + cell, "-1.5"] for cell in CELLS]
    assert "8 cells" in err


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
def test_verbatim_output(predict, tmp_path, name):
    code, err = predict({"text": CELLS * 10, "x": 0.5}, name, "--keep", "text", *["--verbatim"] * ("csv" in name))
    back = (pl.read_csv if "csv" in name else pl.read_parquet)(tmp_path / name)
    assert (code, back["text"].to_list()) == (0, CELLS * 10) and "cells" not in err


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_late_failure_leaves_the_old_file_whole(predict, tmp_path, name):
    assert predict({"x": [1.0]}, name)[0] == 0
    old = (tmp_path / name).read_bytes()
    code, err = predict({"x": ["1"] * 30 + ["high"]}, name)
    assert code == 2 and "'high'" in err
    assert (tmp_path / name).read_bytes() == old
    assert {file.name for file in tmp_path.iterdir()} == {name, "rows.parquet"}


def test_parquet_cannot_be_gzipped(predict):
    code, err = predict({"x": [1.0]}, "out.parquet.gz")
    assert code == 2 and ".parquet.gz" in err
