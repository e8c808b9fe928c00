"""The report on a fitted model, against recounts of its own decisions."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from diagnostics import codes, diagnostic
from helpers import base_data, recount
from rich.cells import cell_len
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from fairbound import DegenerateModelWarning, FairClassifier, audit, frontier, report

X, Y, GROUP = base_data(1000)
NEW_X, NEW_Y, NEW_GROUP = base_data(1500, seed=1)


@pytest.fixture(scope="module")
def model():
    return FairClassifier(max_gap=0.05, margin=False).fit(X, Y, sensitive_features=GROUP)


@pytest.fixture(scope="module")
def curve(model):
    return frontier(model, X, Y, sensitive_features=GROUP, gaps=[0.05])


def words(result):
    return " ".join(str(result).split())


def test_training_and_held_out_figures_are_labelled_apart_and_match_a_recount(model):
    result = report(model, NEW_X, NEW_Y, sensitive_features=NEW_GROUP)
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (record["verdict"], record["guarantee"]["scope"]) == ("met", "training")
    for key, (rows, y, group) in {"counted": (X, Y, GROUP), "held_out": (NEW_X, NEW_Y, NEW_GROUP)}.items():
        decisions, figures = model.predict(rows), record[key]["model"]
        assert (figures["gap"], figures["ratio"]) == pytest.approx(recount(y, decisions, group))
        assert figures["accuracy"] == pytest.approx(np.mean(decisions == y))
        assert record[key]["constant"]["accuracy"] == pytest.approx(max(y.mean(), 1 - y.mean()))
        assert record[key]["unconstrained"]["gap"] > 0.2
    assert record["counted"]["model"]["gap_interval"] is None
    same = audit(None, model.predict(NEW_X), sensitive_features=NEW_GROUP, max_gap=0.05)
    assert record["held_out"]["model"]["gap_interval"] == pytest.approx(same.gap_interval)
    assert record["held_out_verdict"] == same.verdict
    text = words(result)
    parts = [
        "BOUND MET",
        "On the 1,000 training rows",
        "On the 1,500 test rows",
        "'b' gains",
    ]
    parts += ["What is guaranteed", "Where the sensitive attribute was used", record["data_hash"]]
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)
    assert max(map(cell_len, str(result).splitlines())) <= 100


def test_a_rare_label_brings_balanced_accuracy(model):
    rare = X[:, 0] + X[:, 1] > 1.7
    balanced = FairClassifier(objective="balanced_accuracy").fit(X, rare, sensitive_features=GROUP)
    result, expected = report(balanced), balanced_accuracy_score(rare, balanced.predict(X))
    assert result.to_dict()["counted"]["model"]["balanced_accuracy"] == pytest.approx(expected)
    text = words(result)
    assert "Balanced accuracy" in text and f"{expected:.1%}" in text
    assert "Balanced accuracy" not in words(report(model))


def test_who_gains_and_who_loses(model):
    free = FairClassifier(max_gap=1).fit(X, Y, sensitive_features=GROUP)
    for kept, levelled_down in (
        (np.ones(len(NEW_Y), bool), False),
        (model.predict(NEW_X) <= free.predict(NEW_X), True),
    ):
        rows, group = NEW_X[kept], NEW_GROUP[kept]
        text = words(report(model, rows, NEW_Y[kept], sensitive_features=group)).partition("Who gains and who loses")[2]
        assert ("only by lowering" in text) == levelled_down
        for name in "ab":
            change = (model.predict(rows) - free.predict(rows))[group == name].sum()
            assert f"'{name}' {'gains' if change > 0 else 'loses'}" in text or not change
            assert f"{abs(change)} {'more' if change > 0 else 'fewer'} out of" in text or not change


def test_without_held_out_rows_nothing_is_said_of_them(model):
    result = report(model)
    assert result.to_dict()["held_out"] is None
    text = words(result).lower()
    assert "test rows" not in text and "without a margin" in text


def test_a_certificate_is_shown_with_its_rows_limits_and_assumptions():
    rows, y, group = base_data(4000)
    certified = FairClassifier(max_gap=0.15, confidence=0.9).fit(rows, y, sensitive_features=group)
    result, certificate = report(certified), certified.guarantee_.certificate
    record, at = result.to_dict(), certificate.rows
    assert record["verdict"] == "certified"
    gap = recount(y[at], certified.predict(rows[at]), group[at])[0]
    assert record["certification"]["model"]["gap"] == pytest.approx(gap)
    assert gap < record["guarantee"]["certificate"]["gap_limit"] <= 0.15
    assert "with 90% confidence" in repr(result)
    text = words(result)
    assert all(assumption in text for assumption in certificate.assumptions)
    assert "certification rows" in text
    assert "held_out_reused" in codes(report(certified, rows, y, sensitive_features=group))


def test_an_outside_estimator_is_reported_on_its_tuning_rows():
    tuned = FairClassifier(LogisticRegression(), max_gap=0.05, margin=False).fit(X, Y, sensitive_features=GROUP)
    text = words(report(tuned))
    assert f"On the {tuned.guarantee_.n_rows:,} validation rows" in text
    assert "training rows" not in text


def test_a_degenerate_model_is_flagged_first_beside_the_constant_one():
    with pytest.warns(DegenerateModelWarning):
        useless = FairClassifier().fit(np.c_[GROUP == "b"].astype(float), Y, sensitive_features=GROUP)
    result = report(useless)
    assert result.to_dict()["verdict"] == "degenerate"
    assert codes(result, blocking=True) == ["degenerate_model"] and "Degenerate" in repr(result)
    assert "reads_sensitive_feature" in codes(result)


def test_held_out_rows_that_refute_the_bound_change_the_verdict(model):
    shifted = NEW_X - 2 * (NEW_GROUP == "b")[:, None]
    result = report(model, shifted, NEW_Y, sensitive_features=NEW_GROUP)
    assert result.to_dict()["held_out_verdict"] == "fail"
    assert "broken" in repr(result)


def test_unseen_absent_and_unknown_groups_are_named(model):
    group = np.where(NEW_GROUP == "b", "c", "a").astype(object)
    group[:7] = None
    result = report(model, NEW_X, NEW_Y, sensitive_features=group)
    assert diagnostic(result, "held_out_new_groups") == {"groups": ["c"]}
    assert diagnostic(result, "held_out_absent_groups") == {"groups": ["b"]}
    assert result.to_dict()["held_out"]["model"]["comparisons"][0]["unknown"]["rows"] == 7


@pytest.mark.parametrize("group", ["a", None])
def test_held_out_rows_with_nothing_to_compare_confirm_nothing(model, group):
    result = report(model, NEW_X, NEW_Y, sensitive_features=[group] * len(NEW_Y))
    assert result.to_dict()["held_out_verdict"] == "inconclusive"
    assert result.to_dict()["held_out"]["model"]["gap"] is None
    assert "undefined" in str(result)


def test_the_training_rows_do_not_count_as_held_out(model):
    record = report(model, X, Y, sensitive_features=GROUP).to_dict()
    assert record["held_out_verdict"] is record["held_out"]["model"]["gap_interval"] is None
    assert codes(record)[0] == "held_out_reused"


def test_weights_on_held_out_rows(model):
    def held_out(weight):
        return report(model, NEW_X, NEW_Y, sensitive_features=NEW_GROUP, sample_weight=weight).to_dict()["held_out"]

    assert held_out(np.full(1500, 0.1)) == held_out(None)
    weight = np.random.default_rng(0).random(1500)
    figures = held_out(weight)["model"]
    assert figures["gap"] == pytest.approx(recount(NEW_Y, model.predict(NEW_X), NEW_GROUP, weight=weight)[0])
    assert figures["gap_interval"][0] <= figures["gap"] < figures["gap_interval"][1]


def test_the_frontier_is_shown_with_the_model_marked(model, curve):
    result = report(model, frontier=curve)
    assert "0.05 (chosen)" in str(result)
    assert ">This model</text>" in result._repr_html_().partition("What other bounds would cost")[2]
    assert len(result.to_dict()["frontier"]) == 2
    with pytest.raises(ValueError, match="the model's constraint"):
        report(
            FairClassifier(constraint="equal_opportunity", max_gap=1).fit(X, Y, sensitive_features=GROUP),
            frontier=curve,
        )


def test_every_key_of_the_json_is_documented(model, curve):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(
                *(
                    keys(item)
                    for key, item in value.items()
                    if key not in ("versions", "settings", "learner_settings", "values")
                )
            )
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    certified = FairClassifier(max_gap=0.4, confidence=0.9).fit(X, Y, sensitive_features=GROUP)
    results = [report(certified, NEW_X, NEW_Y, sensitive_features=NEW_GROUP), curve]
    results += [audit(Y[:50], NEW_Y[:50], sensitive_features=GROUP[:50], max_gap=0.3)]
    listed = re.findall(r"\w+", (Path(__file__).parents[2] / "docs" / "tables" / "json-keys.csv").read_text("utf-8"))
    assert [
        key for key in keys([each.to_dict() for each in results]) if key.removesuffix("_interval") not in listed
    ] == []


def test_bad_input(model):
    with pytest.raises(NotFittedError):
        report(FairClassifier())
    with pytest.raises(ValueError, match="give its decisions to audit"):
        report(LogisticRegression())
    with pytest.raises(ValueError, match="both X and y"):
        report(model, NEW_X, sensitive_features=NEW_GROUP)
    with pytest.raises(ValueError, match="sensitive_features"):
        report(model, NEW_X, NEW_Y)
    with pytest.raises(ValueError, match="result of fairbound.frontier"):
        report(model, frontier=True)
