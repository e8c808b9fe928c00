"""Every example in the README and the manual runs, and prints what its page shows.

A page's blocks run in order, in a copy of the demo's folder. Shown output follows a command, or is
a text block straight after a Python one. See `shows` for how it is matched.
"""

import io
import re
import shlex
import shutil
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest
from helpers import main, quick_first

import fairbound
from fairbound._cli import COMMANDS, _app

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("contributing/*.md")),
]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FIGURE = re.compile(r"[-+]?\d+(?:\.\d+)?%|[-+]?\d+\.\d{3,}")
WORD = re.compile(rf"{FIGURE.pattern}|-{{3,}}|\w+|\S")
EXTRAS = {"dask": "distributed", "convex_concave": "cvxpy", "boosted": "lightgbm"}
EXTRAS |= {"Boosted": "lightgbm", "onnx": "onnxruntime"}


def words(text):
    """Spacing and the length of a rule are layout. A percentage, or a number with three decimals, is a figure."""

    def read(word):
        if FIGURE.fullmatch(word):
            return float(word[:-1]) / 100 if word.endswith("%") else float(word)
        return "---" if word.startswith("---") else word

    return [read(word) for word in WORD.findall(text)]


def alike(shown, printed):
    """A fit's figures move a little between processors and library versions."""
    if isinstance(shown, float) and isinstance(printed, float):
        return abs(shown - printed) <= 0.01 + 0.03 * abs(shown)
    return shown == printed


def shows(shown, printed):
    """Whether the shown text is the printed one, where ``...`` stands for anything. Showing nothing always passes."""
    rest, parts = words(printed), [words(part) for part in shown.split("...")]
    for position, part in enumerate(parts):
        last = len(rest) - len(part)
        starts = [0] if position == 0 else [last] if position == len(parts) - 1 else range(last + 1)
        start = next((at for at in starts if last >= 0 and all(map(alike, part, rest[at:]))), None)
        if start is None:
            return False
        rest = rest[start + len(part) :]
    return not rest or not shown.strip()


def printed_by(line):
    """Run a command, which must exit with 0 unless its comment says otherwise."""
    program, *arguments = shlex.split(line, comments=True)
    assert program == "fairbound"
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as output:
        code = main(arguments)
    assert code == int(line.partition("# exits with ")[2] or 0), line
    return output.buffer.getvalue().decode()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo's folder. Many pages start from it, so it runs once."""
    with chdir(folder := tmp_path_factory.mktemp("demo")):
        assert "NO ALARM" in printed_by("fairbound demo")
    return folder / "fairbound-demo"


@pytest.mark.parametrize(
    "page",
    quick_first(2, [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))]),
    ids=lambda page: page.name,
)
def test_the_examples_print_what_is_shown(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "page"))
    examples, namespace = EXAMPLE.findall(page.read_text("utf-8")), {}
    for word, module in EXTRAS.items():
        if any(word in code for _, code, _ in examples):
            pytest.importorskip(module)
    for language, code, shown in examples:
        if language == "python":
            with redirect_stdout(io.StringIO()) as output:
                exec(compile(code, page.name, "exec"), namespace)
            assert shows(shown, output.getvalue()), f"{code}\nprinted:\n{output.getvalue()}"
            continue
        for line, shown in COMMAND.findall(code.replace("\\\n", " ")):
            printed = printed_by(line)
            assert shows(shown, printed), f"{line}\nprinted:\n{printed}"


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("", True),
        ("FAIL.  The gap is 0.172,\nat most 0.02; 24.9% of 500", True),
        ("...gap is 0.169...of 500", True),
        ("PASS...", False),
        ("FAIL. The gap", False),
        ("The gap...", False),
        ("...at most", False),
        ("...gap is 0.200...", False),
        ("...at most 0.03...", False),
        ("...27.4% of 500", False),
        ("...of 501", False),
        ("...of 500...gap...", False),
        ("...of 500...500", False),
    ],
)
def test_only_figures_and_layout_may_differ(shown, expected):
    assert shows(shown, "FAIL. The gap is 0.169, at most 0.02; 24.4% of 500\n") == expected


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.__name__)
def test_each_commands_help_opens_with_an_example_that_parses(command, capsys):
    assert main([command.__name__, "--help"]) == 0
    opening = capsys.readouterr().out.partition("─")[0]
    examples = re.findall(r"^\s*fairbound (.*)", re.sub(r"\\ *\n", " ", opening), re.MULTILINE)
    assert examples
    for example in examples:
        assert _app().parse_args(shlex.split(example), exit_on_error=False)[0] is command


def test_every_file_of_results_has_its_method():
    methods = (ROOT / "docs" / "results" / "methods.csv").read_text("utf-8")
    assert [file.name for file in ROOT.glob("docs/results/*.csv") if file.name not in methods] == ["methods.csv"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: fairbound\.(\w+)$", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(name for name in fairbound.__all__ if getattr(fairbound, name))
