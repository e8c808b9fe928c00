"""Every entry point matches rows rightly, and names the groups and crossings that its bound does not cover."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from diagnostics import diagnostic
from helpers import base_data

from fairbound import (
    FairClassifier,
    PreferenceClassifier,
    SearchFair,
    audit,
    baselines,
    frontier,
    load,
    metrics,
    report,
    save,
)

X, Y, GROUP = base_data(600)
FRAME, LABELS, GROUPS = pd.DataFrame(X, columns=list("uvw")), pd.Series(Y), pd.Series(GROUP)
MODEL = FairClassifier(max_gap=0.1).fit(FRAME, LABELS, sensitive_features=GROUPS)
PREFERRED = PreferenceClassifier().fit(FRAME, LABELS, sensitive_features=GROUPS)
SMALL = {"reason_points": 10}

WITH_GROUPS = {
    "audit": lambda groups: audit(None, LABELS, sensitive_features=groups),
    "audit of a mapping": lambda groups: audit(None, Y, sensitive_features={"a": GROUPS, "b": groups}),
    "fit": lambda groups: FairClassifier(max_gap=1).fit(FRAME, Y, sensitive_features=groups),
    "certification": lambda groups: FairClassifier(max_gap=0.5, confidence=0.6).fit(
        *base_data(seed=1)[:2], sensitive_features=base_data(seed=1)[2], certification=(FRAME, Y, groups)
    ),
    "report": lambda groups: report(MODEL, FRAME, Y, sensitive_features=groups),
    "frontier": lambda groups: frontier(MODEL, X, LABELS, sensitive_features=groups, gaps=[1]),
    "searchfair": lambda groups: SearchFair(**SMALL).fit(FRAME, Y, groups),
    "ramp": lambda groups: baselines.RampClassifier(None).fit(FRAME, Y, groups),
    "preference": lambda groups: PreferenceClassifier().fit(FRAME, Y, sensitive_features=groups),
    "preference predict": lambda groups: PREFERRED.predict(FRAME, sensitive_features=groups),
    "scorer": lambda groups: metrics.gap_scorer()(MODEL, FRAME, Y, sensitive_features=groups),
    "signed gap": lambda groups: metrics.signed_gap(None, FRAME["u"], sensitive_features=groups),
    "similarity": lambda groups: baselines.good_similarity(FRAME, Y, sensitive_features=groups, margin=0.1),
    "score": lambda groups: MODEL.score(FRAME, (groups == "a") * 1),
    "searchfair score": lambda groups: SearchFair(**SMALL).fit(FRAME, Y, GROUP).score(FRAME, (groups == "a") * 1),
    "weights": lambda groups: audit(None, LABELS, sensitive_features=GROUP, sample_weight=1 + (groups == "a")),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("entry", WITH_GROUPS)
def test_indexes_in_another_order_are_refused_and_other_indexes_are_positional(entry):
    with pytest.raises(
        ValueError, match=r"indexes of .* hold the same labels in different orders.*\.loc\[.*reset_index"
    ):
        WITH_GROUPS[entry](GROUPS.sample(frac=1, random_state=0))
    assert WITH_GROUPS[entry](GROUPS.set_axis(GROUPS.index + 7)) is not None


@pytest.mark.parametrize(
    "index",
    [list("abcd"), [1, 1, 2, 3], pd.MultiIndex.from_product([[1, 2], [3, 4]]), pd.date_range("2020", periods=4)],
)
def test_any_kind_of_index(index):
    decisions, groups = pd.Series([1, 1, 0, 1], index), pd.Series(list("aabb"), index)
    assert audit(None, decisions, sensitive_features=groups).gap == 0.5
    with pytest.raises(ValueError, match="different orders"):
        audit(None, decisions, sensitive_features=groups[::-1])


@pytest.mark.parametrize("library", ["pandas", "polars", "weights"])
def test_a_declared_group_without_rows_is_named(library, tmp_path):
    rows = {
        "pandas": {"sensitive_features": pd.Categorical(GROUP, list("abc"))},
        "polars": {"sensitive_features": pl.Series(GROUP, dtype=pl.Enum(list("abc")))},
        "weights": {"sensitive_features": ["c", *GROUP[1:]], "sample_weight": np.arange(600) > 0},
    }[library]
    model = FairClassifier(max_gap=1).fit(X, Y, **rows)
    save(model, tmp_path / "model")
    assert "does not cover 'c'" in str(load(tmp_path / "model").guarantee_)
    results = [report(model), frontier(model, X, Y, gaps=[1], **rows)]
    if library != "weights":
        results += [audit(None, X[:, 2] > 0, max_gap=0.3, **rows), report(PreferenceClassifier().fit(X, Y, **rows))]
        assert results[2].verdict == "pass"
    assert all(diagnostic(result, "groups_without_rows") == {"groups": ["c"]} for result in results)


def test_combinations_without_rows_are_named():
    groups = {"sex": list("ffmmm"), "race": ["w", "w", "w", "b", "b"]}
    assert audit(None, [0, 1, 0, 1, 1], sensitive_features=groups).to_dict()["uncovered"] == ["f / b"]
    assert audit(None, [0, 1, 0, 1, 1], sensitive_features=groups, crossed=False).to_dict()["uncovered"] == []


def test_a_crossing_that_is_not_bounded_is_shown():
    first, second = np.indices((2, 2, 100))[:2].reshape(2, -1)
    y = np.tile(np.arange(100), 4) < np.where(first == second, 65, 35)
    rows = {"sensitive_features": {"first": first, "second": second}}
    X = (10.0 * y + np.arange(400) % 100 / 100)[:, None]
    model = FairClassifier(max_gap=0.1, crossed=False).fit(X, y, **rows)
    summary = report(model)
    for result in (audit(None, y, max_gap=0.1, crossed=False, **rows), summary):
        assert diagnostic(result, "intersection_not_bounded")["gap"] == pytest.approx(0.3)
    assert diagnostic(frontier(model, X, y, gaps=[0.1], **rows), "intersection_not_bounded")["gap"] > 0
    assert "Selection rate by first x second (not bounded)" in str(summary)
    assert not diagnostic(summary, "intersection_not_bounded")["has_small_groups"]
    crossing = summary.to_dict()["counted"]["model"]["comparisons"][-1]
    assert (crossing["bounded"], crossing["gap"]) == (False, pytest.approx(0.3))


def test_the_low_side_is_strictly_below_and_needs_a_threshold():
    rows = {"y_true": None, "y_pred": [1, 5, 5, 9], "sensitive_features": list("aabb")}
    assert audit(**rows, threshold=5, favorable_side="low").to_dict()["selection_rate"] == 0.25
    with pytest.raises(ValueError, match="Give threshold"):
        audit(**rows, favorable_side="low")


def test_counts_with_weights_equal_the_expanded_table():
    counts, weight = np.arange(600) % 4, 1.5 + Y
    rows = {"y_true": Y, "y_pred": X[:, 0], "sensitive_features": GROUP, "sample_weight": weight}
    expanded = {name: np.repeat(column, counts) for name, column in rows.items()}
    assert audit(**rows, threshold=0, counts=counts).to_dict() == audit(**expanded, threshold=0).to_dict()


def test_integers_of_128_bits_serve_as_scores_weights_and_counts():
    narrow = pl.Series(np.arange(600) % 7)
    found, expected = (
        audit(Y, column, sensitive_features=GROUP, threshold=3, counts=column, sample_weight=column).to_dict()
        for column in (narrow.cast(pl.Int128), narrow)
    )
    assert found == expected
