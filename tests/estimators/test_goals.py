"""Bounds, prices, caps and the trade-off, on the base data."""

import numpy as np
import pytest
from helpers import base_data, recount
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from fairbound import DegenerateModelWarning, FairClassifier, FairnessError, Kernel, Linear, audit, frontier

X, y, group = base_data()


def fitted(*learner, **settings):
    return FairClassifier(*learner, **settings).fit(X, y, sensitive_features=group)


@pytest.mark.parametrize("gap", [0.10, 0.05, 0.01, None])
def test_without_a_margin_the_gap_is_the_number_typed_and_no_tighter(gap):
    reached = recount(y, fitted(max_gap=gap, margin=False).predict(X), group)[0]
    assert (gap or 0.02) - 0.015 <= reached <= (gap or 0.02)


def test_a_bound_that_already_holds_gives_the_ordinary_model():
    plain = LogisticRegression().fit(X, y).predict(X)
    assert np.mean(fitted(max_gap=1).predict(X) == plain) > 0.995


def test_a_nearly_constant_model_is_flagged():
    X, y, group = base_data(share_b=0.06, offset=2.95)
    with pytest.warns(DegenerateModelWarning, match="favourable decision to (98|99|100)"):
        model = FairClassifier(min_ratio=0.98).fit(X, y, sensitive_features=group)
    assert recount(y, model.predict(X), group)[1] >= 0.98
    assert model.guarantee_.degenerate


def test_balanced_accuracy_with_a_rare_label():
    X, y, group = base_data(offset=-2.2)
    decisions = FairClassifier(objective="balanced_accuracy").fit(X, y, sensitive_features=group).predict(X)
    assert y.mean() < 0.09
    assert balanced_accuracy_score(y, decisions) > 0.7
    assert recount(y, decisions, group)[0] <= 0.02


def test_unequal_costs_lower_the_cost():
    def cost(decisions):
        return 5 * np.sum(decisions > y) + np.sum(decisions < y)

    decisions = fitted(false_positive_cost=5).predict(X)
    assert cost(decisions) < 0.7 * cost(fitted().predict(X))
    assert recount(y, decisions, group)[0] <= 0.02


def test_a_cap_and_a_ratio_hold_together():
    decisions = fitted(min_ratio=0.8, max_selection_rate=0.1).predict(X)
    assert 0.08 < decisions.mean() <= 0.1
    assert recount(y, decisions, group)[1] >= 0.8


def test_a_cap_and_a_ratio_that_cannot_both_hold_raise():
    model = FairClassifier(min_ratio=0.8, max_selection_rate=0.1)
    with pytest.raises(FairnessError, match="nearest.*gap.*Loosen"):
        model.fit((group == "a")[:, None], y, sensitive_features=group)
    assert not hasattr(model, "guarantee_")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "learner", [Linear(max_iter=1), Linear(loss="hinge", max_iter=1), LogisticRegression(max_iter=1)]
)
def test_an_unconverged_learner_still_meets_the_bound(learner):
    model = fitted(learner, constraint="false_positive_rate_parity")
    rows = slice(None) if model.guarantee_.rows is None else model.guarantee_.rows
    assert recount(y[rows], model.predict(X[rows]), group[rows], model.constraint)[0] <= 0.02


@pytest.mark.parametrize("pos_label", [0, 1])
def test_scores_agree_with_decisions_whichever_label_is_favourable(pos_label):
    model = fitted(constraint="equal_opportunity", pos_label=pos_label)
    decisions = model.predict(X)
    np.testing.assert_array_equal(model.decision_function(X) > 0, decisions)
    np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1), decisions)
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.75
    assert recount(y == pos_label, decisions == pos_label, group, "equal_opportunity")[0] <= 0.02


def test_another_threshold_has_its_own_gap():
    scores = fitted().decision_function(X)
    result = audit(y, scores, sensitive_features=group, threshold=1.0)
    assert result.gap == pytest.approx(recount(y, scores >= 1, group)[0])
    assert result.verdict is None


def test_columns_are_crossed_or_bounded_each_on_its_own():
    band = np.where(X[:, 1] + np.random.default_rng(1).standard_normal(len(X)) * 3 > 0, "old", "young")
    columns = {"group": group, "band": band}
    crossed = FairClassifier(max_gap=0.05).fit(X, y, sensitive_features=columns)
    apart = FairClassifier(max_gap=0.05, crossed=False).fit(X, y, sensitive_features=columns)
    assert recount(y, crossed.predict(X), np.char.add(group, band))[0] <= 0.05
    assert all(recount(y, apart.predict(X), column)[0] <= 0.05 for column in columns.values())
    assert set(crossed.guarantee_.groups) == {(a, b) for a in "ab" for b in ("old", "young")}


def test_a_kernel_learns_what_a_line_cannot():
    ring = (np.hypot(X[:, 1], X[:, 2]) + 0.3 * X[:, 0] > 1.1).astype(int)
    model = FairClassifier(Kernel(landmarks=60)).fit(X, ring, sensitive_features=group)
    assert model.score(X, ring) > 0.85
    assert recount(ring, model.predict(X), group)[0] <= 0.02


def test_progress_is_shown_only_when_asked_for(capsys):
    fitted()
    assert capsys.readouterr().err == ""
    fitted(verbose=True)
    assert "Searching" in capsys.readouterr().err


def test_the_guarantee_names_its_groups_and_rows():
    guarantee = fitted().guarantee_
    assert (sorted(guarantee.groups), guarantee.scope, guarantee.n_rows) == (["a", "b"], "training", 2000)
    assert guarantee.certificate is None and "2,000 training rows" in str(guarantee)


def test_the_frontier_holds_each_bound_and_ends_at_the_unconstrained_model():
    fresh = base_data(seed=1)
    model, gaps = FairClassifier(constraint="equalized_odds"), [0.01, 0.02, 0.05, 0.10, 1]
    free, *points = frontier(model, X, y, sensitive_features=group, gaps=gaps, held_out=fresh).points
    assert [point.max_gap for point in points] == gaps[::-1]
    assert all(point.gap <= point.max_gap and point.held_out_accuracy > 0.68 for point in points)
    assert (points[0].gap, points[0].held_out_accuracy) == (free.gap, free.held_out_accuracy)
    decisions = fitted(max_gap=1).predict(fresh[0])
    assert free.held_out_gap == pytest.approx(recount(fresh[1], decisions, fresh[2], "equalized_odds")[0])
    assert not hasattr(model, "guarantee_")


def test_the_default_frontier_is_about_as_accurate_as_single_fits():
    points = frontier(FairClassifier(), X, y, sensitive_features=group, held_out=base_data(seed=1)).points
    assert len(points) == 20
    assert np.all(np.diff([point.accuracy for point in points[1:]]) <= 1e-12)
    shortfalls = [fitted(max_gap=point.max_gap).score(X, y) - point.accuracy for point in points[1::4]]
    assert np.mean(shortfalls) < 0.005


@pytest.mark.filterwarnings("ignore::fairbound.DegenerateModelWarning")
def test_a_ratio_costs_no_more_than_with_a_cap_added():
    def cost(**cap):
        decisions = fitted(min_ratio=0.8, false_positive_cost=50, **cap).predict(X)
        return np.mean(50 * (decisions > y) + (decisions < y))

    assert cost() <= cost(max_selection_rate=0.05) + 0.01


def test_groups_that_differ_only_by_chance_cost_little():
    lots = np.random.default_rng(4).integers(0, 5, len(y))
    rival = X @ [1.3271, 2.6501, 0.5636] > 0.1399  # from a random search
    assert recount(y, rival, lots)[0] <= 0.02
    assert FairClassifier().fit(X, y, sensitive_features=lots).score(X, y) >= np.mean(rival == y) - 0.005
