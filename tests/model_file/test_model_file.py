import json
import os
import pickle
import shutil
import struct
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import base_data
from saved_models import FIXTURES, KINDS, answers, fit, reworded, since_version_2, skip_without_library, table
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from fairbound import FairClassifier, Kernel, load, report, save
from fairbound._model_file import archive, limits
from fairbound._serialization import VERSION

X, y, group = base_data(500)


@pytest.fixture(scope="module")
def linear_file(tmp_path_factory):
    save(FairClassifier().fit(X, y, sensitive_features=group), file := tmp_path_factory.mktemp("linear") / "model")
    return file


@pytest.fixture
def path(linear_file, tmp_path):
    shutil.copy(linear_file, tmp_path / "model.fairbound")
    return tmp_path / "model.fairbound"


def members(path):
    with zipfile.ZipFile(path) as source:
        return {name: source.read(name) for name in source.namelist()}


def rewrite(path, contents, signed=False):
    if signed:
        contents["sha256"] = archive.checksum({name: data for name, data in contents.items() if name != "sha256"})
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name, data in contents.items():
            target.writestr(name, data)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_comes_back_whole(kind, tmp_path):
    skip_without_library(kind)
    model = fit(kind)
    save(model, tmp_path / "first", allow_training_rows=kind == "searchfair")
    loaded = load(tmp_path / "first")
    assert answers(kind, loaded, table()) == answers(kind, model, table())
    assert repr(clone(loaded)) == repr(model)
    if kind != "searchfair":
        assert report(loaded).to_dict() == report(model).to_dict()
    save(loaded, tmp_path / "second", allow_training_rows=kind == "searchfair")
    assert members(tmp_path / "second") == members(tmp_path / "first")


@pytest.mark.parametrize(
    "file", sorted(FIXTURES.glob("*/*.fairbound")), ids=lambda file: f"{file.parent.name}/{file.stem}"
)
def test_files_from_every_release_give_the_same_decisions(file):
    skip_without_library(file.stem)
    expected, model = json.loads((file.parent / "expected.json").read_text())[file.stem], load(file)
    found = answers(file.stem, model, rows := pl.read_csv(file.parent / "rows.csv"))
    assert found["decisions"] == expected["decisions"]
    assert found["scores"] == pytest.approx(expected["scores"], abs=1e-9)
    assert str(getattr(model, "guarantee_", "")) == reworded(expected["guarantee"])
    if file.parent.name != "version-1":
        more = {name: pytest.approx(values, abs=1e-6) for name, values in expected["more"].items()}
        assert since_version_2(file.stem, model, rows) == more


def test_the_current_version_has_a_fixture_of_every_kind():
    assert {file.stem for file in FIXTURES.glob(f"version-{VERSION}/*.fairbound")} == set(KINDS)


@pytest.mark.filterwarnings("ignore:Taking")
@pytest.mark.parametrize("labels", [(False, True), (-1.0, 1.0), ("否", "是"), (date(2020, 1, 1), date(2021, 1, 1))])
def test_labels_keep_their_type_and_bands_their_names(labels, tmp_path):
    model = FairClassifier(max_gap=0.1, random_state=np.random.RandomState(0))
    model.fit(X, [labels[each] for each in y], sensitive_features=pd.cut(X[:, 2], [-9, 0, 9]))
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert list(map(repr, loaded.predict(X))) == list(map(repr, model.predict(X)))
    assert str(loaded.guarantee_) == str(model.guarantee_)


def test_bands_stay_the_control_group_and_the_groups_without_rows(tmp_path):
    bands = pd.cut(X[:, 2], [-9, 0, 9, 99])
    model = FairClassifier(max_gap=0.1, control_group="(0, 9]")
    save(model.fit(X, y, sensitive_features=bands, strata=bands[::-1]), tmp_path / "model")
    assert "does not cover '(9, 99]'" in str(model.guarantee_)
    assert str(load(tmp_path / "model").guarantee_) == str(model.guarantee_)
    with pytest.raises(ValueError, match="Interval.*name as text"):
        save(model.set_params(control_group=bands.categories[1]), tmp_path / "model")


@pytest.mark.parametrize("frozen", [False, True])
def test_lightgbm_keeps_its_pandas_categories(frozen, tmp_path):
    frame = pd.DataFrame({"u": X[:, 0], "band": pd.cut(X[:, 1], 4, labels=list("wxyz")).as_unordered()})
    trees = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1)
    model = FairClassifier(FrozenEstimator(trees.fit(frame, y)) if frozen else trees, max_gap=0.1)
    save(model.fit(frame, y, sensitive_features=group), tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").decision_function(frame), model.decision_function(frame))


def test_a_linear_model_holds_no_training_row(path):
    everything = b"".join(members(path).values())
    assert len(everything) < 16_000
    assert not any(
        struct.pack("<d", value) in everything or repr(value).encode() in everything for value in X[:, 0].tolist()
    )


class OwnClassifier(LogisticRegression):
    pass


@pytest.mark.parametrize(
    ("learner", "message"),
    [(OwnClassifier(), "holds a OwnClassifier.*joblib"), (Kernel(rbf_kernel, landmarks=5), "named kernel")],
)
def test_what_cannot_be_saved_is_refused_and_the_old_file_kept(learner, message, path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        save(FairClassifier(learner, max_gap=0.2).fit(X, y, sensitive_features=group), path)
    with pytest.raises(NotFittedError):
        save(FairClassifier(), path)
    assert path.read_bytes() == before


def test_a_full_disk_leaves_the_old_file_whole_and_no_other(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save(FairClassifier(max_gap=0.2).fit(X, y, sensitive_features=group), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_cut_foreign_altered_and_newer_files_are_refused(path):
    whole, contents = path.read_bytes(), members(path)
    for data, message in ((whole[:-50], "cut short"), (b"", "not a fairbound"), (pickle.dumps(1), "not a fairbound")):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=message):
            load(path)
    for old, new, message in (
        (b'"max_gap": 0.02', b'"max_gap": 0.01', "altered"),
        (b'"version": 2', b'"version": 3', "newer release.*Upgrade"),
        (b"fairbound-model", b"other", "not a fairbound"),
    ):
        rewrite(path, contents | {"manifest.json": contents["manifest.json"].replace(old, new)})
        with pytest.raises(ValueError, match=message):
            load(path)


def test_a_file_can_name_no_class_outside_the_format_and_hold_no_pickle(path, tmp_path):
    contents = members(path)
    rewrite(path, contents | {"manifest.json": contents["manifest.json"].replace(b'"Rule"', b'"Path"')}, signed=True)
    with pytest.raises(ValueError, match="do not make a model"):
        load(path)
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    rewrite(path, contents | {"arrays/0.npy": (tmp_path / "objects.npy").read_bytes()}, signed=True)
    with pytest.raises(ValueError, match="arrays is damaged"):
        load(path)


def test_a_file_past_the_limit_is_refused_unread(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED", 1000)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(ValueError, match="unpacks to .* the limits are"):
        load(path)


def test_fuzzed_files_load_unchanged_or_are_refused(path):
    rng, whole, contents, scores = (
        np.random.default_rng(0),
        path.read_bytes(),
        members(path),
        load(path).decision_function(X),
    )

    def mutated(data):
        at = rng.integers(len(data))
        return data[:at] + rng.bytes(rng.integers(3)) + data[at + rng.integers(3) :]

    refused = 0
    for number in range(450):
        signed = number % 3 == 0  # with a matching checksum, the damage reaches the parser
        if signed:
            name = rng.choice(["manifest.json", "manifest.json", "arrays/1.npy"])
            rewrite(path, contents | {name: mutated(contents[name])}, signed=True)
        else:
            path.write_bytes(mutated(whole))
        try:
            model = load(path)
        except ValueError as error:
            assert str(path) in str(error)
            refused += 1
        else:
            assert signed or np.array_equal(model.decision_function(X), scores)
    assert refused > 300
