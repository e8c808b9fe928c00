"""Every public docstring lists its arguments and has an example, which runs by itself in an empty folder."""

import doctest
import inspect
import pkgutil
import re
from dataclasses import is_dataclass
from pathlib import Path

import pytest
from helpers import data_folder

import fairbound

ROOT = Path(__file__).parents[2]
MODULES = fairbound, fairbound.metrics, fairbound.baselines, fairbound.datasets
EXTRAS = {"Boosted(": "lightgbm", ".onnx": "onnxruntime", '"convex_concave"': "cvxpy", '"wu"': "cvxpy"}
NOT_SHIPPED = re.compile(r'load_(?!adult\(|preference\("adult")\w+\(')
# Methods that the reference leaves out, because only the package calls them.
HIDDEN = [re.compile(each) for each in re.findall(r'"!(.*?)"', (ROOT / "mkdocs.yml").read_text("utf-8"))]

RESULTS = [
    pkgutil.resolve_name(name)
    for name in re.findall(r"^::: (fairbound\._.*)$", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.MULTILINE)
]
NAMED = [each for module in MODULES for name in module.__all__ if callable(each := getattr(module, name))]


def methods_of(owner):
    """A class's public methods, with those that it inherits from the package."""
    return [
        method
        for name, method in inspect.getmembers_static(owner, inspect.isfunction)
        if method.__module__.startswith("fairbound.") and not any(hidden.search(name) for hidden in HIDDEN)
    ]


CLASSES = [each for each in NAMED + RESULTS if inspect.isclass(each)]
METHODS = list(dict.fromkeys(method for owner in CLASSES for method in methods_of(owner)))


def name_of(public):
    return public.__qualname__


def section(public, title):
    """The body of one section of a docstring. Inherited text does not count."""
    found = re.search(rf"^{title}:\n((?:    .*\n|\n)+)", inspect.cleandoc(public.__doc__ or "") + "\n", re.MULTILINE)
    return found[1] if found else ""


def code_of(public):
    return "".join(example.source for example in doctest.DocTestParser().get_examples(section(public, "Examples")))


@pytest.mark.parametrize("public", NAMED + RESULTS, ids=name_of)
def test_it_has_an_example(public):
    assert code_of(public)


@pytest.mark.parametrize("method", METHODS, ids=name_of)
def test_a_method_is_shown_in_its_own_example_or_in_that_of_its_class(method):
    owners = [owner for owner in CLASSES if method in methods_of(owner)]
    assert any(f".{method.__name__}(" in code_of(each) for each in (method, *owners))


@pytest.mark.parametrize("public", NAMED + METHODS, ids=name_of)
def test_it_lists_its_arguments(public):
    """Results are left out, since users never construct them. A record's fields are its attributes."""
    is_error = inspect.isclass(public) and issubclass(public, Exception)
    parameters = [] if is_error else [name for name in inspect.signature(public).parameters if name != "self"]
    listed = re.findall(
        r"^    \**(\w+):", section(public, "Attributes" if is_dataclass(public) else "Args"), re.MULTILINE
    )
    assert sorted(listed) == sorted(parameters)


# No example may warn, but for the baselines' warning of a missed gap, which is what theirs show.
@pytest.mark.filterwarnings("error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("public", [each for each in NAMED + RESULTS + METHODS if code_of(each)], ids=name_of)
def test_the_example_runs(public, tmp_path, monkeypatch):
    code = code_of(public)
    for word, module in EXTRAS.items():
        if word in code:
            pytest.importorskip(module)
    if NOT_SHIPPED.search(code):
        monkeypatch.setenv("FAIRBOUND_DATA", str(data_folder().resolve()))
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(public.__doc__, {}, name_of(public), inspect.getsourcefile(public), None)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    output = []
    if runner.run(test, out=output.append).failed:
        pytest.fail("".join(output), pytrace=False)
