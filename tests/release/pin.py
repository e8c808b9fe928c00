"""Pin the installed release: its public surface, a model file of every kind, and a pickle of every estimator.

Usage: python tests/release/pin.py NAME. A pinned folder is never rewritten.
"""

import json
import shlex
import shutil
import sys
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import joblib
from helpers import main
from release_models import COMMAND_MODELS, answers, exported, fitted, lightgbm_estimators, small_estimators
from release_surface import surface

from fairbound import load, metrics, save


def pin(folder):
    folder.mkdir()
    for part, lines in surface().items():
        (folder / f"{part}.txt").write_text("\n".join(lines) + "\n")
    expected = {}
    for name in (*small_estimators(), *lightgbm_estimators()):
        joblib.dump(model := fitted(name), folder / f"{name}.joblib", compress=3)
        expected[name] = answers(name, model)
        if not name.startswith(("outside", "baseline")):
            save(model, folder / f"{name}.fairbound", allow_training_rows=True)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
    joblib.dump(metrics.gap_scorer("equal_opportunity"), folder / "scorer.pickle")

    Path("loans.csv").write_text(exported(1500, seed=0), "utf-8")
    (folder / "applicants.csv").write_text(exported(30, seed=1), "utf-8")
    for name, flags in COMMAND_MODELS.items():
        model, rows, decisions = f"{name}.fairbound", str(folder / "applicants.csv"), str(folder / f"{name}.csv")
        assert main(["fit", "loans.csv", *shlex.split(flags), "--out", model]) in (
            0,
            3,
        )  # few rows may not support the bound
        assert main(["predict", model, rows, "--keep", "id", "--out", decisions]) == 0
        shutil.copy(model, folder)
        joblib.dump(load(model), folder / f"{name}.joblib", compress=3)


if __name__ == "__main__":
    # A model file records its command, so the commands run in a scratch folder, where no path is a machine's own.
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), warnings.catch_warnings(action="ignore"):
        pin(Path(__file__).parent / "pinned" / sys.argv[1])
