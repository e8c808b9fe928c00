"""Every example in the README and the manual runs: a page's blocks in order, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

import fairbound
from fairbound._cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXTRAS = {"dask": "distributed", "convex_concave": "cvxpy", "RampClassifier": "cvxpy", "boosted": "lightgbm"}
EXTRAS["onnx"] = "onnxruntime"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, namespace = EXAMPLE.findall(page.read_text("utf-8")), {}
    for word, module in EXTRAS.items():
        if any(word in code for _, code in examples):
            pytest.importorskip(module)
    for language, code in examples:
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for line in re.findall(r"^\$ (.*)", code.replace("\\\n", " "), re.MULTILINE):
            program, *arguments = shlex.split(line, comments=True)
            assert program == "fairbound"
            assert main(arguments) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: fairbound\.(\w+)$", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(name for name in fairbound.__all__ if getattr(fairbound, name))
