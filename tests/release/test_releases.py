"""What was written against a release, or saved by one, keeps working."""

import json
from pathlib import Path

import joblib
import polars as pl
import pytest
from helpers import recount
from release_models import answers, people, who
from release_surface import surface
from sklearn.base import clone

from fairbound import load, report, save
from fairbound._cli import main

PINNED = Path(__file__).parent / "pinned"
MODELS = sorted([*PINNED.glob("*/*.fairbound"), *PINNED.glob("*/*.joblib")])


def each(files):
    return pytest.mark.parametrize("file", files, ids=lambda file: f"{file.parent.name}/{file.name}")


def opened(file):
    if "lightgbm" in file.name:
        pytest.importorskip("lightgbm")
    return (load if file.suffix == ".fairbound" else joblib.load)(file)


@pytest.fixture(scope="module")
def today():
    return surface()


@each(sorted(PINNED.glob("*/*.txt")))
def test_nothing_is_removed_renamed_or_newly_required(file, today):
    pinned, current = set(file.read_text().splitlines()), set(today[file.stem])
    assert sorted(line for line in pinned - current if ": requires " not in line) == []
    owners = {line.partition(": ")[0] for line in pinned}
    assert [line for line in current - pinned if line.partition(": requires ")[0] in owners] == []


@each([file for file in MODELS if not file.name.startswith("command")])
def test_models_decide_as_they_did(file, tmp_path):
    expected, model = json.loads((file.parent / "expected.json").read_text())[file.stem], opened(file)
    copies = [model]
    if file.with_suffix(".fairbound").exists():
        save(model, tmp_path / "again", allow_training_rows=file.stem == "searchfair")
        copies.append(load(tmp_path / "again"))
    for found in (answers(file.stem, copy) for copy in copies):
        assert found["scores"] == pytest.approx(expected["scores"], abs=1e-9)
        assert found["settings"].items() >= expected["settings"].items()
        for key in ("decisions", "guarantee", "unconstrained"):
            assert found[key] == expected[key]
    assert type(clone(model)) is type(model)
    if expected["guarantee"]:
        X, y, groups = people(200, seed=3)
        summary = report(model, X, y, **who(file.stem, groups))
        assert summary.to_dict()["held_out"]["n_rows"] == 200
        assert "200 held-out rows" in str(summary)


@each([file for file in MODELS if file.name.startswith("command")])
def test_the_commands_models_read_their_tables_as_they_did(file, tmp_path):
    save(opened(file), tmp_path / "again")
    expected, rows = pl.read_csv(file.with_suffix(".csv")), file.parent / "applicants.csv"
    for model in (file.with_suffix(".fairbound"), tmp_path / "again"):
        assert main(["predict", str(model), str(rows), "--keep", "id", "--out", str(tmp_path / "found.csv")]) == 0
        found = pl.read_csv(tmp_path / "found.csv")
        assert found.drop("score").equals(expected.drop("score"))
        assert found["score"].to_list() == pytest.approx(expected["score"].to_list(), abs=1e-9)


@each(sorted(PINNED.glob("*/scorer.pickle")))
def test_a_pickled_scorer_scores(file):
    (X, y, groups), model = people(), joblib.load(file.parent / "linear.joblib")
    gap, _ = recount(y == "yes", model.predict(X) == "yes", groups["sex"], "equal_opportunity")
    assert joblib.load(file)(model, X, y, sensitive_features=groups["sex"]) == pytest.approx(-gap)
