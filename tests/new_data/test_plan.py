"""`plan` says before training what `fit` says after it."""

import json
import shlex

import numpy as np
import polars as pl
import pytest
from helpers import base_data, main
from scipy.stats import norm

from fairbound import FairClassifier, FairnessError, load, plan

X, y, group = base_data(3000)


def test_the_smallest_gap_is_a_two_sided_interval_of_the_difference():
    error = np.sqrt(sum(y.mean() * (1 - y.mean()) / np.sum(group == name) for name in "ab"))
    assert plan(y, sensitive_features=group).smallest_gap == pytest.approx(norm.ppf(0.95) * error, rel=0.1)


@pytest.mark.parametrize("constraint", ["demographic_parity", "equal_opportunity", "equalized_odds"])
def test_fit_agrees_on_either_side_of_the_smallest_gap(constraint):
    smallest = plan(y, sensitive_features=group, constraint=constraint).smallest_gap
    for factor in (0.6, 1.2):
        settings = {"constraint": constraint, "max_gap": factor * smallest}
        assert plan(y, sensitive_features=group, **settings).supported == (factor > 1)
        assert FairClassifier(**settings).fit(X, y, sensitive_features=group).guarantee_.supported == (factor > 1)


@pytest.mark.parametrize("bound", [{"max_gap": 0.02}, {"min_ratio": 0.95}])
def test_the_rows_needed_are_enough_and_not_far_more(bound):
    result = plan(y, sensitive_features=group, **bound)
    assert not result.supported
    for factor in (0.75, 1.15):
        _, more, groups = base_data(int(factor * result.rows_needed), seed=1)
        assert plan(more, sensitive_features=groups, **bound).supported == (factor > 1)


def test_small_groups_can_be_left_out_and_people_count_once():
    with_small = np.where(np.arange(len(y)) < 40, "c", group)
    record = plan(y, sensitive_features=with_small, max_gap=0.06).to_dict()
    assert [each["group"] for each in record["groups"] if each["rows_needed"]] == ["c"]
    assert plan(y, sensitive_features=with_small, max_gap=0.06, min_group_size=50).supported
    person = np.tile(np.arange(len(y)), 9)
    repeated = plan(y[person], sensitive_features=group[person], person_id=person)
    assert repeated.smallest_gap == pytest.approx(plan(y, sensitive_features=group).smallest_gap, rel=0.1)


@pytest.mark.parametrize("limit", ["selection_rate", "max_selection_rate"])
def test_a_floor_near_the_selection_rate_needs_many_rows(limit):
    def needed(floor):
        return plan(y, sensitive_features=group, min_rate=floor, **{limit: 0.4}).rows_needed

    assert needed(0.4) is None
    # With equal rates, the smaller group's would have to be at least 1.28 standard errors above the floor.
    assert needed(0.39) > 0.24 * (1.28 / 0.01) ** 2 > needed(0.3)


def test_what_no_number_of_rows_can_support():
    assert plan(y, sensitive_features=group, max_gap=0).rows_needed is None
    with pytest.raises(FairnessError, match="undefined"):
        plan(y * (group == "a"), sensitive_features=group, constraint="equal_opportunity")


@pytest.mark.parametrize(("gap", "code"), [(0.01, 3), (0.08, 0)])
def test_the_commands_tell_one_story(gap, code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, (rows, labels, groups) in {"past.csv": (X, y, group), "later.csv": base_data(2000, seed=1)}.items():
        pl.DataFrame(rows, schema=["x0", "x1", "x2"]).with_columns(y=labels, g=groups).write_csv(name)

    def run(line):
        return main(shlex.split(f"{line} past.csv --target y --sensitive g --max-gap {gap} --json")), json.loads(
            capsys.readouterr().out
        )

    (planned_code, planned), (fit_code, fitted) = run("plan"), run("fit --out model")
    assert (planned_code, fit_code) == (code, code)
    assert planned["n_rows"] == fitted["counted"]["n_rows"]
    assert planned["supported"] == fitted["guarantee"]["supported"] == load("model").guarantee_.supported
    assert planned["test_size"] == 0.2
    assert run("fit --no-margin --out model")[0] == 0
    assert run("fit --validation later.csv --overwrite --out model")[1]["counted"]["n_rows"] == 2000
