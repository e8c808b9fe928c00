"""A report says of a model only what is true of it."""

from pathlib import Path

import numpy as np
import pytest
from diagnostics import codes, diagnostic
from helpers import base_data
from sklearn.metrics import balanced_accuracy_score

from fairbound import DegenerateModelWarning, FairClassifier, frontier, load, report

X, y, group = base_data(1000)
ROWS = {"sensitive_features": group}


def words(result):
    return " ".join(str(result).split())


def test_the_model_without_a_bound_keeps_the_cap():
    model = FairClassifier(max_gap=0.02, max_selection_rate=0.2).fit(X, y, **ROWS)
    summary = report(model, X, y, **ROWS)
    for rows in ("counted", "held_out"):
        assert 0.19 < summary.to_dict()[rows]["unconstrained"]["selection_rate"] <= 0.2
    text = words(summary)
    assert "'b' gains" in text and "levelled down" not in text
    free, fair = frontier(model, X, y, gaps=[0.02], **ROWS).points
    assert max(rate.value for rate in free.held_out_rates) < 0.3
    assert max(rate.change for rate in fair.held_out_rates) > 0


def test_a_saved_baseline_that_lacks_the_cap_is_not_shown():
    summary = report(load(Path(__file__).parents[1] / "release/pinned/1.0.0/several-columns.fairbound"))
    assert summary.to_dict()["counted"]["unconstrained"] is None
    assert "baseline_not_comparable" in codes(summary) and "levelled down" not in words(summary)


@pytest.mark.parametrize(
    ("settings", "title", "recount", "form"),
    [
        ({"objective": "balanced_accuracy"}, "balanced accuracy", balanced_accuracy_score, "{:.1%}"),
        ({"false_positive_cost": 5}, "cost per row", lambda y, got: np.mean(5 * (got > y) + (got < y)), "{:.3f}"),
    ],
)
def test_reports_lead_with_the_objective_that_was_chosen(settings, title, recount, form):
    model = FairClassifier(max_gap=0.05, **settings).fit(X, y, **ROWS)
    value, summary = recount(y, model.predict(X)), report(model)
    assert summary.to_dict()["counted"]["model"]["objective_value"] == pytest.approx(value)
    head = " ".join(str(summary).partition("\n===")[0].split())
    assert f"Training {title} {form.format(value)}" in head and "Training accuracy" not in head
    curve = frontier(model, X, y, gaps=[0.05], **ROWS)
    assert f"and {title} from" in repr(curve)
    assert curve.plot().axes[0].get_ylabel() == f"Test {title}"


def test_a_rare_label_is_not_blamed_on_the_bound():
    labels = np.random.default_rng(0).random(1000) < 0.95 + 0.02 * np.tanh(X[:, 1])
    with pytest.warns(DegenerateModelWarning, match="rare label"):
        model = FairClassifier().fit(X, labels, **ROWS)
    result = report(model)
    assert "rare label" in diagnostic(result, "degenerate_model")["cause"] and "only by" not in repr(result)


def test_the_bound_is_blamed_when_it_is_the_cause():
    with pytest.warns(DegenerateModelWarning, match="looser bound"):
        model = FairClassifier().fit((group == "a")[:, None], (group == "a") ^ (np.arange(1000) < 10), **ROWS)
    result = report(model)
    assert diagnostic(result, "degenerate_model")["cause"] is None and "only by" in repr(result)
