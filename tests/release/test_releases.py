"""What was written against a release, or saved by one, keeps working."""

import json
import warnings
from pathlib import Path

import joblib
import numpy as np
import polars as pl
import pytest
from engines import exported
from helpers import main, recount
from polars.testing import assert_frame_equal
from release_models import answers, people, target, who
from release_surface import surface
from saved_models import FIXTURES, reworded
from sklearn.base import clone

from fairbound import load, report, save

PINNED = Path(__file__).parent / "pinned"
MODELS = sorted([*PINNED.glob("*/*.fairbound"), *PINNED.glob("*/*.joblib")])
# Defaults that were changed on purpose. The changelog gives the upgrade step.
CHANGED = {"PreferenceClassifier: margin defaults to False", "fairbound fit: --margin defaults to False"}


def each(files):
    return pytest.mark.parametrize("file", files, ids=lambda file: f"{file.parent.name}/{file.name}")


def opened(file):
    if "lightgbm" in file.name:
        pytest.importorskip("lightgbm")
    return load(file, pickle=file.suffix != ".fairbound")


@pytest.fixture(scope="module")
def today():
    return surface()


@each(sorted(PINNED.glob("*/*.txt")))
def test_nothing_is_removed_renamed_or_newly_required(file, today):
    pinned, current = set(file.read_text().splitlines()), set(today[file.stem])
    assert sorted(line for line in pinned - current if ": requires " not in line and line not in CHANGED) == []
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
        assert found["guarantee"] == reworded(expected["guarantee"])
        for key in ("decisions", "unconstrained"):
            assert found[key] == expected[key]
    assert type(clone(model)) is type(model)
    if expected["guarantee"]:
        X, y, groups = people(200, seed=3)
        summary = report(model, X, target(file.stem, X, y), **who(file.stem, groups))
        assert summary.to_dict()["held_out"]["n_rows"] == 200
        assert "200 test rows" in str(summary)


@each([file for file in MODELS if file.name.startswith("command")])
def test_the_commands_models_read_their_tables_as_they_did(file, tmp_path):
    save(opened(file), tmp_path / "again")
    expected, rows = pl.read_csv(file.with_suffix(".csv")), file.parent / "applicants.csv"
    for model in (tmp_path / "again", *[file] * (file.suffix == ".fairbound")):
        flags = ["--keep", "id", "--out", str(tmp_path / "found.csv"), *["--overwrite"] * ("classes" in file.name)]
        assert main(["predict", str(model), str(rows), *flags]) == 0
        found = pl.read_csv(tmp_path / "found.csv")
        assert_frame_equal(found, expected, rel_tol=1e-12, abs_tol=1e-9)


@each(sorted(PINNED.glob("*/command-linear.*[db]")))
def test_the_commands_models_clean_cells_up_in_python_and_in_sql_too(file, tmp_path):
    model, expected = opened(file), pl.read_csv(file.with_suffix(".csv"))["score"]
    rows = pl.read_csv(file.parent / "applicants.csv", separator=";", decimal_comma=True, null_values="-999")
    rows = rows.with_columns(
        pl.col("debt ratio").str.strip_suffix("%").str.replace(",", ".").cast(pl.Float64) / 100,
        pl.col("joined").str.to_datetime("%d.%m.%Y"),
    )[list(model.feature_names_in_)]
    untidy = rows.with_columns(pl.selectors.string().str.to_uppercase().str.pad_start(30))
    assert not untidy.equals(rows)
    np.testing.assert_allclose(np.abs(model.decision_function(untidy)), expected.abs(), atol=1e-9)
    np.testing.assert_allclose(exported("sqlite", model, untidy, tmp_path)["score"], expected, atol=1e-9)


@each(sorted(FIXTURES.glob("version-[12]/linear.fairbound")))
def test_pythons_models_match_categories_exactly_and_the_command_asks(file, tmp_path, capsys):
    model, rows = load(file), pl.read_csv(file.parent / "rows.csv")
    untidy, unseen = (rows.with_columns(pl.selectors.string() + end) for end in (" ", " new"))
    with warnings.catch_warnings(action="ignore"):
        expected = model.decision_function(unseen)
        np.testing.assert_array_equal(model.decision_function(untidy), expected)
    assert not np.allclose(model.decision_function(rows), expected)
    untidy.write_parquet(tmp_path / "rows.parquet")
    command = ["predict", str(file), str(tmp_path / "rows.parquet"), "--out", str(tmp_path / "found.csv")]
    assert main(command) == 2 and "--keep-spellings" in capsys.readouterr().err
    assert main([*command, "--keep-spellings"]) == 0
    np.testing.assert_allclose(pl.read_csv(tmp_path / "found.csv")["score"].abs(), np.abs(expected))


@pytest.mark.parametrize("compress", [0, 3, ("gzip", 3), ("bz2", 3), ("xz", 3), ("lzma", 3)], ids=str)
def test_a_pickle_is_opened_only_on_request(compress, tmp_path):
    joblib.dump(model := load(PINNED / "1.0.0" / "linear.joblib", pickle=True), path := tmp_path / "model", compress)
    with pytest.raises(ValueError, match="pickle=True"):
        load(path)
    X, *_ = people()
    assert load(path, pickle=True).predict(X).tolist() == model.predict(X).tolist()
    assert load(PINNED / "1.0.0" / "linear.fairbound", pickle=True).predict(X).tolist() == model.predict(X).tolist()
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ValueError, match="as a pickle"):
        load(path, pickle=True)


@each(sorted(PINNED.glob("*/scorer.pickle")))
def test_a_pickled_scorer_scores(file):
    (X, y, groups), model = people(), opened(file.parent / "linear.joblib")
    gap, _ = recount(y == "yes", model.predict(X) == "yes", groups["sex"], "equal_opportunity")
    assert opened(file)(model, X, y, sensitive_features=groups["sex"]) == pytest.approx(-gap)
