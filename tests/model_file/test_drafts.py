"""What is written is whole, leaves nothing behind, and decides as the model does."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import base_data, quick_first, recount
from saved_models import FIXTURES, KINDS, skip_without_library
from sklearn.frozen import FrozenEstimator

from fairbound import FairClassifier, load, save
from fairbound._base.atomic import atomic_folder, atomic_write
from fairbound._learners.trees import lightgbm_trees as boosted
from fairbound._model_file import saving

X, y, group = base_data(600)
WRITER = """
import sys
from fairbound._base import atomic
with getattr(atomic, sys.argv[1])(sys.argv[2]):
    print(flush=True)
    input()
"""


def lightgbm(**settings):
    return pytest.importorskip("lightgbm").LGBMClassifier(**{"n_estimators": 12, "verbose": -1, "n_jobs": 1} | settings)


@pytest.mark.skipif(sys.platform == "win32", reason="needs file locks")
@pytest.mark.parametrize("write", [atomic_write, atomic_folder])
def test_the_next_write_removes_a_killed_writers_draft_but_not_a_live_ones(write, tmp_path):
    target, other = tmp_path / "out[1]", tmp_path / ".out[1].csv.0123abcd.part"
    other.touch()
    command = [sys.executable, "-c", WRITER, write.__name__, target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        (draft,) = set(tmp_path.iterdir()) - {other}
        with write(target):
            pass
        assert draft.exists()
        writer.kill()
    with write(target):
        pass
    assert set(tmp_path.iterdir()) == {target, other}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match="No space.*out.csv"), atomic_write(tmp_path / "out.csv"):
        Path("/dev/full").write_text("x")
    assert not list(tmp_path.iterdir())


EARLY = {"pred_early_stop": True, "pred_early_stop_freq": 2, "pred_early_stop_margin": 0.5}
SETTINGS = [
    EARLY,
    {"linear_tree": True},
    {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1},
    {"boosting_type": "dart", "sigmoid": 2.0, "zero_as_missing": True},
    {"objective": "multiclass", "num_class": 2},
    {"objective": "multiclassova", "num_class": 2},
    {"objective": "cross_entropy"},
    {"objective": "regression", "reg_sqrt": True},
    {"min_child_samples": len(y)},
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("settings", quick_first(2, SETTINGS), ids=str)
def test_lightgbm_scores_alike_whatever_its_settings(settings, tmp_path):
    model = FairClassifier(lightgbm(**settings), max_gap=0.05).fit(X, y, sensitive_features=group)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("strategy", ["adjust", "refit"])
def test_a_setting_that_the_file_would_lose_is_refused(strategy, tmp_path, monkeypatch):
    monkeypatch.setattr(boosted, "_PREDICTION_SETTINGS", ())
    (path := tmp_path / "model").write_text("old")
    model = FairClassifier(lightgbm(**EARLY), max_gap=0.1, strategy=strategy).fit(X, y, sensitive_features=group)
    with pytest.raises(ValueError, match="decides differently"):
        save(model, path, overwrite=True)
    assert path.read_text() == "old"


@pytest.mark.parametrize("kind", KINDS)
def test_a_draft_with_other_numbers_is_refused_for_every_kind(kind, tmp_path, monkeypatch):
    skip_without_library(kind)
    pack = saving.pack
    monkeypatch.setattr(
        saving, "pack", lambda tree, arrays: pack(tree, [a * 1.001 if a.dtype == float else a for a in arrays])
    )
    with pytest.raises(ValueError, match="decides differently"):
        save(load(FIXTURES / "version-2" / f"{kind}.fairbound"), tmp_path / "model", allow_training_rows=True)
    assert not list(tmp_path.iterdir())


def test_a_draft_with_another_cut_off_for_a_tier_is_refused(tmp_path, monkeypatch):
    model, pack = FairClassifier(max_gap=0.3, tiers=[0.7]).fit(X, y, sensitive_features=group), saving.pack

    def moved(tree, arrays):
        cuts = tree["fitted"]["fitted"]["fields"]["rule"]["fields"]["tiers"]["tuple"]
        cuts[0] = float(np.nextafter(cuts[0], 9))
        return pack(tree, arrays)

    monkeypatch.setattr(saving, "pack", moved)
    with pytest.raises(ValueError, match="decides differently"):
        save(model, tmp_path / "model")


def logistic(labels, raw, weight):
    chance, weight = 1 / (1 + np.exp(-raw)), 1 if weight is None else weight
    return weight * (chance - labels), weight * chance * (1 - chance)


@pytest.mark.parametrize("how", ["adjust", "refit", "frozen"])
def test_a_custom_objective_fits_and_predicts_but_is_not_saved(how, tmp_path):
    trees = lightgbm(objective=logistic)
    model = FairClassifier(FrozenEstimator(trees.fit(X, y))) if how == "frozen" else FairClassifier(trees, strategy=how)
    model.set_params(max_gap=0.1).fit(X, y, sensitive_features=group)
    rows = slice(None) if how == "frozen" else model.guarantee_.rows
    assert recount(y[rows], model.predict(X)[rows], group[rows])[0] <= 0.1
    assert model.score(X, y) > 0.68
    with pytest.raises(ValueError, match="custom objective.*joblib"):
        save(model, tmp_path / "model")
