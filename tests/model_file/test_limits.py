"""Files that would take all the memory, or bring LightGBM down, are refused."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from importlib.util import find_spec

import numpy as np
import pytest
from saved_models import FIXTURES

from fairbound import load
from fairbound._model_file import archive, limits

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from fairbound._cli import main
rows, *models = sys.argv[1:]
for model in models:
    print(main(["predict", model, rows]))
"""


def forge(path, kind="linear", edit=lambda text: text, **replaced):
    with zipfile.ZipFile(FIXTURES / "version-1" / f"{kind}.fairbound") as source:
        members = {name: source.read(name) for name in source.namelist() if name != "sha256"}
    members |= {"manifest.json": edit(members["manifest.json"].decode()).encode(), **replaced}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name, data in (members | {"sha256": archive.checksum(members)}).items():
            target.writestr(name, data)
    return path


def setting(node):
    return lambda text: text.replace('"verbose": false', f'"verbose": {node}')


def doubling(levels=40):
    def record(number):
        inner = {"tuple": [{"same_as": number - 1}] * 2 * (number > 100)}
        return {"record": "Groups", "id": number, "fields": {"columns": inner, "values": inner}}

    return json.dumps([record(100 + level) for level in range(levels)])


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


OVERSIZED = {
    "objects": (lambda path: forge(path, edit=setting("[" + "{}," * 15_000_000 + "0]")), "past the limits of"),
    "padding": (
        lambda path: forge(path, edit=setting(json.dumps({"texts": ["x" * 10**5] + [""] * 10**5}))),
        "array of text is past the limit",
    ),
    "references": (lambda path: forge(path, edit=setting(doubling())), "references repeat"),
    "trees": (
        lambda path: forge(path, "lightgbm", lambda text: text.replace("num_leaves=6", "num_leaves=99999", 1)),
        "leaf_value is damaged",
    ),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_predict_refuses_under_a_memory_cap(tmp_path):
    cases = {name: case for name, case in OVERSIZED.items() if name != "trees" or find_spec("lightgbm")}
    files = [make(tmp_path / name) for name, (make, _) in cases.items()]
    command = [sys.executable, "-c", CAPPED, FIXTURES / "version-1" / "rows.csv", *files]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads, check=False)
    assert done.stdout.split() == ["2"] * len(cases)
    for _, message in cases.values():
        assert message in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edit": setting("[" * 70 + "]" * 70)}, "levels of nesting"),
        ({"edit": setting('{"array": "arrays/0.npy"}')}, "do not make a model"),
        ({"kind": "kernel", "edit": lambda text: text.replace('"rbf"', "[]")}, "kernel and the rest disagree"),
        (
            {
                "edit": lambda text: text.replace(
                    '"fitted": {\n   "s', '"fitted": {"source": {"dict": [["missing", 1]]}, "s'
                )
            },
            "do not make a model",
        ),
        ({"arrays/1.npy": npy(np.zeros(1000))}, "shape and the rest disagree"),
        ({"arrays/99.npy": npy(np.zeros(1000))}, "nothing uses"),
        ({f"extra/{number}": b"" for number in range(20_001)}, "10,000 parts"),
    ],
    ids=["nesting", "array twice", "kernel", "source", "shape", "unused", "members"],
)
def test_refusals_come_before_any_array_is_read(changes, message, tmp_path, monkeypatch):
    monkeypatch.delattr(archive.Archive, "fill")
    with pytest.raises(ValueError, match=message) as refusal:
        load(forge(tmp_path / "model", **changes))
    assert "fill" not in str(refusal.value)


def test_punctuation_inside_text_counts_for_nothing():
    assert limits.past_structure(json.dumps(["\\", '"' + "[{:," * 600_000, '\\"', [[]]]).encode()) is None
    assert limits.past_structure(json.dumps(["\\", [[]] * 2**20]).encode())


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("left_child", "0 0 0 0 0"),
        ("right_child", "-99 -1 -1 -1 -1"),
        ("split_feature", "0 0 0 0 99999"),
        ("decision_type", "1 1 1 1 1"),
        ("threshold", "1 2 3 4 x"),
        ("num_cat", "5"),
        ("num_class", "2000000000"),
        ("num_tree_per_iteration", "0"),
        ("max_feature_idx", "2000000000"),
        ("objective", "multiclass num_class:9999"),
        ("objective", "nonsense"),
    ],
)
def test_damaged_trees_are_refused(field, value, tmp_path):
    pytest.importorskip("lightgbm")
    path = forge(tmp_path / "model", "lightgbm", lambda text: re.sub(rf"n{field}=[^\\]*", f"n{field}={value}", text))
    with pytest.raises(ValueError, match="do not make a model"):
        load(path)
