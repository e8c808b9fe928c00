"""Any column name works in every flag that names one."""

import json

import numpy as np
import polars as pl
import pytest
from helpers import main

NAMES = ["Age >= 62", "a=b:c, d", "sex=F", 'the "x" [1].*']


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command on columns that are saved as a CSV file, and give its output or its error message."""
    monkeypatch.chdir(tmp_path)

    def run(command, columns, *flags):
        pl.DataFrame(columns).write_csv("data.csv")
        code = main([*command.split(), "data.csv", *flags])
        out, err = capsys.readouterr()
        return " ".join(err.split()) if code == 2 else json.loads(out) if "--json" in flags else out

    return run


def counts(name, codes=(0, 1)):
    """70% of the first code's people are approved, and 40% of the second's."""
    return {
        name: [codes[0]] * 4 + [codes[1]] * 4,
        "sex": list("FFMM") * 2,
        "approved": [1, 0] * 4,
        "n": [700, 300] * 2 + [400, 600] * 2,
    }


AUDIT = "--prediction", "approved", "--counts", "n", "--json"


@pytest.mark.parametrize("name", NAMES)
def test_groups_are_named(run, name):
    both = *AUDIT, "--sensitive", name, "--sensitive", "sex"
    found = run("audit", counts(name), *both, "--control-group", f"{name}=0", "--control-group", "sex=M")
    assert (found["control_group"], found["ratio"]) == ({name: 0, "sex": "M"}, pytest.approx(4 / 7))
    labels = "--group-label", f"{name}:1=age >= 62", "--reference", f"{name}=age >= 62", "--reference", "sex=F"
    groups = run("audit", counts(name), *both, *labels, "--no-crossed")["comparisons"][0]["groups"]
    assert {group["group"]: group["impact_ratio"] for group in groups} == {"0": pytest.approx(7 / 4), "age >= 62": 1}


@pytest.mark.parametrize("typed", [">=62", "band=>=62"])
def test_a_group_may_contain_the_marks(run, typed):
    columns, job = counts("band", [">=62", "a:b"]), (*AUDIT, "--sensitive", "band")
    assert run("audit", columns, *job, "--control-group", typed)["ratio"] == pytest.approx(4 / 7)
    found = run("audit", columns, *job, "--group-label", ">=62=old", "--group-label", "band:a:b=young")
    assert {group["group"] for group in found["comparisons"][0]["groups"]} == {"old", "young"}


@pytest.mark.parametrize("name", NAMES)
def test_cuts_missing_codes_conditions_and_indicators(run, name):
    job, quoted = (*AUDIT, "--sensitive", name), '"{}"'.format(name.replace('"', '""'))
    assert run("audit", counts(name, [30, 70]), *job, "--cut", f"{name}=62")["gap"] == pytest.approx(0.3)
    job = *AUDIT, "--sensitive", "sex"
    assert run("audit", counts(name), *job, "--where", f"{quoted} = 1")["n_rows"] == 2000
    assert run("audit", counts(name), *job, "--where", f"{quoted} >= 0", "--missing", f"{name}=1")["n_rows"] == 2000
    columns, job = counts(name) | {"rest": [1] * 4 + [0] * 4}, (*AUDIT, "--sensitive", "x=y", "--indicators")
    assert run("audit", columns, *job, f"x=y={quoted},rest")["gap"] == pytest.approx(0.3)
    assert run("audit", columns, *job, f"x=y={quoted}", "--indicators", "x=y=rest")["gap"] == pytest.approx(0.3)


def test_a_missing_code_for_an_unknown_column_is_an_error(run):
    job = *AUDIT, "--sensitive", "race"
    assert "'rcae=9' names no column" in run("audit", counts("race"), *job, "--missing", "rcae=9")


@pytest.mark.filterwarnings("ignore")
def test_training_and_prediction(run):
    pytest.importorskip("lightgbm")
    rng = np.random.default_rng(0)
    x, group = rng.standard_normal(600).round(2), rng.integers(0, 2, 600)
    feature, dropped, sensitive, label = "x=1, y:2", "id, old=3", "Age >= 62", "y=1"
    columns = {feature: x, dropped: rng.random(600), sensitive: group, label: (x + rng.standard_normal(600) > 0) * 1}
    people = "--target", label, "--sensitive", sensitive, "--control-group", f"{sensitive}=0"
    model = "--drop", dropped, "--model", "boosted", "--monotone", f"{feature}=+1", "--max-gap", "0.3"
    run("fit", columns, *people, *model, "--out", "m.fairbound")
    answers = pl.read_csv(run("predict m.fairbound", {feature: np.sort(x)}, "--keep", feature).encode())
    assert answers[feature].to_list() == sorted(x) and answers["score"].is_sorted()
    rivals = "--incumbent", feature, "--challenger", dropped, "--selection-rate", "0.5", "--json"
    found = run("compare", columns | {dropped: -x}, *people, *rivals, "--favorable-side", f"{dropped}=low")
    assert found["models"][feature]["accuracy"] == found["models"][dropped]["accuracy"] > 0.7
