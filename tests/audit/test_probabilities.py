"""Audits of groups that are only estimated, against simulations in which the true groups are known."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from diagnostics import codes, diagnostic

from fairbound import audit, metrics
from fairbound._cli import main
from fairbound._data.probabilities import code_probabilities
from fairbound._rates import Criterion, at_worst
from fairbound._rates.inference.estimated_groups import Moments

NAMES = ["white", "black", "asian"]


def people(n, rates, seed=0, prior=(0.9, 0.3, 0.2)):
    """Calibrated probabilities, the true groups, and decisions that depend on those alone."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(prior, n)
    group = (rng.random((n, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return pd.DataFrame(chances, columns=NAMES[: len(prior)]), group, (rng.random(n) < np.take(rates, group)) * 1


def rates(figures):
    own = next(each for each in figures["comparisons"] if each["bounded"])
    return {group["group"]: group["rate"] for group in own["groups"]}


def test_regression_finds_the_disparity_that_weighted_counts_hide():
    chances, _, decided = people(60_000, [0.6, 0.33, 0.55])
    result = audit(None, decided, group_probabilities=chances, min_ratio=0.8, assume="regression")
    record = result.to_dict()
    assert result.verdict == "fail"
    assert result.ratio == pytest.approx(0.55, abs=0.03)
    assert record["weighted_counts"]["ratio"] > 0.75
    assert (record["n_rows"], record["estimated"]) == (60_000, True)
    solved = np.linalg.lstsq(chances, decided)[0]
    assert rates(record["figures"]) == pytest.approx(dict(zip(NAMES, solved, strict=True)))
    assert rates(record["weighted_counts"]) == pytest.approx(dict(chances.T @ decided / chances.sum()))
    box = str(result).partition("\n===")[0]
    assert all(f"{record[key]['ratio']:.3f}" in box for key in ("regression", "weighted_counts"))
    assert "exact" not in str(result)


def test_a_pass_is_conditional():
    chances, _, decided = people(30_000, [0.6, 0.58, 0.6])
    result = audit(None, decided, group_probabilities=chances, min_ratio=0.8, assume="regression")
    assert result.verdict == "pass"
    assert "about 95%" in repr(result) and "assumption" in repr(result)


def test_rates_among_one_label_allow_for_unequal_base_rates():
    chances, group, label = people(300_000, [0.7, 0.2], prior=(0.8, 0.5))
    decided = np.random.default_rng(1).random(len(group)) < np.where(label, np.take([0.8, 0.4], group), 0.1)
    found = audit(label, decided * 1, group_probabilities=chances, constraint="equal_opportunity").to_dict()
    assert rates(found["figures"]) == pytest.approx({"white": 0.8, "black": 0.4}, abs=0.02)
    assert np.linalg.lstsq(chances[label == 1], decided[label == 1])[0][1] > 0.5  # what not allowing for them gives


@pytest.mark.parametrize(
    ("n", "truth", "prior"),
    [(2000, [0.6, 0.48], (3, 2)), (500, [0.97, 0.9], (0.5, 0.1)), (3000, [0.1, 0.03, 0.1], (0.9, 0.3, 0.2))],
)
@pytest.mark.parametrize("assume", [None, "regression"])
def test_the_limits_cover(n, truth, prior, assume):
    missed, trials = np.zeros(2), 80
    for seed in range(trials):
        chances, _, decided = people(n, truth, seed, prior)
        groups, matrix = code_probabilities(chances)
        cells = Criterion().cells(groups)
        gap, ratio = at_worst(cells.comparisons[0], Moments.of(matrix, 0, decided, assume=assume).evidence(cells), 0.1)
        missed += gap < np.ptp(truth), ratio > min(truth) / max(truth)
    assert missed.max() <= 0.1 * trials


def test_certain_probabilities_give_the_plain_rates():
    _, group, decided = people(2000, [0.6, 0.4, 0.5])
    names = np.take(NAMES, group)
    known = audit(None, decided, sensitive_features=names)
    estimated = audit(None, decided, group_probabilities=pd.get_dummies(names))
    assert (estimated.gap, estimated.ratio) == pytest.approx((known.gap, known.ratio))
    assert estimated.gap_interval == pytest.approx(known.gap_interval, abs=0.01)


@pytest.mark.parametrize(
    ("chances", "code"),
    [
        (lambda p: np.full(len(p), 0.3), "collinear_probabilities"),
        (lambda p: {"a": p / 2, "b": p / 2, "c": 1 - p}, "collinear_probabilities"),
        (lambda p: 0.3 + p / 1000, "weak_probabilities"),
    ],
)
def test_uninformative_probabilities_are_inconclusive(chances, code):
    given, _, decided = people(5000, [0.5, 0.5], prior=(1, 1))
    result = audit(None, decided, group_probabilities=chances(given["white"].to_numpy()), min_ratio=0.8)
    assert result.verdict == "inconclusive"
    assert code in codes(result, blocking=True)


def test_an_impossible_estimate_cannot_pass():
    chances = people(20_000, [1, 1], prior=(2, 2))[0]
    result = audit(None, (chances["white"] > 0.2) * 1, group_probabilities=chances, min_ratio=0.3, assume="regression")
    assert result.verdict == "inconclusive"
    assert codes(result, blocking=True) == ["impossible_estimate"]


def test_every_form_of_the_same_rows_gives_the_same_audit():
    chances, _, decided = people(3000, [0.6, 0.4], prior=(0.5, 0.5))
    chances[:100] = np.nan
    times = np.arange(3000) % 3
    expected = audit(None, decided.repeat(times), group_probabilities=chances.to_numpy().repeat(times, axis=0))
    assert expected.to_dict()["unknown_rows"] == times[:100].sum()
    forms = [
        {"group_probabilities": chances},
        {"group_probabilities": pl.from_pandas(chances * 100)},
        {"group_probabilities": chances["black"]},
        {"group_probabilities": dict(chances), "sample_weight": np.full(3000, 50)},
        {"group_probabilities": chances, "threshold": 0.5},
    ]
    for form in forms:
        found = audit(None, decided, counts=times, **form)
        assert (found.ratio, *found.gap_interval) == pytest.approx((expected.ratio, *expected.gap_interval))


def test_dask_gives_the_same_audit():
    frames = pytest.importorskip("dask.dataframe")
    chances, _, decided = people(3000, [0.6, 0.4, 0.5])
    chances[2900:] = np.nan
    here, spread = (audit(None, decided, group_probabilities=own) for own in (chances, frames.from_pandas(chances, 3)))
    assert (spread.ratio, *spread.gap_interval) == pytest.approx((here.ratio, *here.gap_interval))


def test_control_group_small_groups_and_weights():
    chances, _, decided = people(40_000, [0.5, 0.7, 0.2])
    ask = {"group_probabilities": chances, "min_ratio": 0.8, "control_group": "white", "assume": "regression"}
    assert audit(None, decided, **ask).verdict == "fail"
    result = audit(None, decided, **ask, min_group_size=0.17)
    assert (result.verdict, result.ratio) == ("pass", 1)
    assert [each["group"] for each in diagnostic(result, "groups_too_small")["groups"]] == ["asian"]
    weight = 1 + np.arange(40_000) % 2
    weighted = audit(None, decided, **ask, min_group_size=0.17, sample_weight=weight)
    solved = np.linalg.lstsq(chances * weight[:, None] ** 0.5, decided * weight**0.5)[0]
    assert weighted.verdict == "pass"
    assert rates(weighted.to_dict()["figures"]) == pytest.approx(dict(zip(NAMES, solved, strict=True)))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"group_probabilities": {"a": [0.5, 0.2], "b": [0.5, 0.3]}}, "the first sums to 0.5. Give a column for every"),
        ({"group_probabilities": {"a": [0.5, 0], "b": [0.5, 0]}}, "blank if its group is unknown"),
        ({"group_probabilities": {"a": [0.5, None], "b": [0.5, 0.3]}}, "must sum to 1"),
        ({"group_probabilities": [40, 60]}, "divide percentages by 100"),
        ({"group_probabilities": [0.4, -9]}, "negative or infinite in 1 rows, such as -9"),
        ({"group_probabilities": ["f", "m"]}, "must hold numbers"),
        ({"group_probabilities": [0.4]}, "group_probabilities has 1 rows but y_pred has 2"),
        ({"group_probabilities": [None, None]}, "unknown in every row"),
        ({"group_probabilities": [0.4, 0.2], "sensitive_features": ["a", "b"]}, "matches none"),
        ({"group_probabilities": [0.4, 0.2], "strata": [0, 1]}, "strata cannot be combined"),
        ({"group_probabilities": [0.4, 0.2], "task": "regression"}, "cannot be used with task='regression'"),
        ({}, "needs y_pred and sensitive_features"),
    ],
)
def test_refusals(given, words):
    with pytest.raises(ValueError, match=words):
        audit(None, [0, 1], **given)


def test_the_command(tmp_path, capsys):
    chances, _, decided = people(20_000, [0.6, 0.33, 0.55])
    table = chances.round(2).assign(approved=decided, year=2020 + np.arange(20_000) % 4)
    table.to_csv(path := tmp_path / "loans.csv", index=False)
    words = ["audit", str(path), "--prediction", "approved", "--min-ratio", "0.8", "--where", "year > 2020", "--json"]
    assert main([*words, "--group-probability", *NAMES, "--control-group", "White", "--assume", "regression"]) == 1
    found, kept = json.loads(capsys.readouterr().out), table[table["year"] > 2020]
    expected = audit(None, kept["approved"], group_probabilities=kept[NAMES], control_group="white")
    assert (found["ratio"], found["left_out_rows"], found["unknown_rows"]) == (pytest.approx(expected.ratio), 5000, 0)
    assert main(words) == 2


def test_the_metrics_take_estimated_groups():
    chances = np.random.default_rng(0).random(500)
    decided, given = np.random.default_rng(1).random(500) < 0.3 + 0.4 * chances, np.c_[chances, 1 - chances]
    slope = np.polyfit(chances, decided, 1)[0]
    assert metrics.gap(None, decided, group_probabilities=given) == pytest.approx(slope)
