"""The relaxed scores and the good-similarity quantities, against the paper's formulas."""

import math

import numpy as np
import pytest
from helpers import base_data

from fairbound import metrics
from fairbound.baselines import GoodSimilarity, good_similarity


@pytest.mark.parametrize("notion", ["DDP", "DEO"])
@pytest.mark.parametrize("seed", range(5))
def test_relaxed_scores_follow_their_formulas_and_bound_the_gap(notion, seed):
    X, y, group = base_data(200, seed)
    scores = np.round(X @ np.random.default_rng(seed).standard_normal(3), 1)
    rows = (y == 1) | (notion == "DDP")
    f, plus = scores[rows], group[rows] == "b"
    p = plus.mean()
    weight = (plus - p) / (p * (1 - p))

    def value(metric, shift=0):
        return metric(y, scores + shift, sensitive_features=group, fairness_notion=notion)

    def wu(shape):
        return np.mean(plus / p * shape(f) + ~plus / (1 - p) * shape(-f) - 1)

    gap, linear = value(metrics.signed_gap), value(metrics.linear_relaxation)
    assert gap == pytest.approx(np.mean(weight * (f > 0)))
    assert linear == pytest.approx(np.mean(weight * f))
    assert linear == pytest.approx(value(metrics.linear_relaxation, shift=7))
    assert value(metrics.convex_concave_relaxation) == pytest.approx(np.mean(weight * np.minimum(0, f)))
    assert value(metrics.wu_upper_bound) == pytest.approx(wu(lambda z: np.maximum(0, 1 + z)))
    assert value(metrics.wu_lower_bound) == pytest.approx(wu(lambda z: np.minimum(1, z)))
    assert value(metrics.wu_lower_bound) <= gap <= value(metrics.wu_upper_bound)
    assert abs(gap) <= abs(linear) + value(metrics.donini_slack)


def test_donini_slack_by_hand():
    slack = metrics.donini_slack(None, [3, -0.5, 0.2, 0], sensitive_features=list("aabb"))
    assert slack == pytest.approx((abs(-2 - 0.5) / 2 + abs(0.8 - 1) / 2) / 2)


@pytest.mark.parametrize(
    ("y", "group", "message"),
    [
        ([0, 1, 1], ["a", "b", "c"], "exactly two values"),
        ([0, 1, 1], ["a", "b", None], "missing in 1 rows"),
        ([0, 1, 1], ["a", "b"], "has 2 rows but scores has 3"),
        ([0, 1, 1], ["a", "b", "b"], "DEO is undefined"),
        (None, ["a", "b", "b"], "needs y_true"),
    ],
)
def test_relaxed_scores_refuse_bad_input(y, group, message):
    with pytest.raises(ValueError, match=message):
        metrics.linear_relaxation(y, [1, 2, 3], sensitive_features=group, fairness_notion="DEO")


def test_definition_1_against_a_loop():
    X, y, group = base_data(60)
    reasonable, sign = np.abs(X[:, 0] + X[:, 1]) > 1, 2 * y - 1
    g = np.array(
        [
            np.mean([sign[j] * np.exp(-0.2 * np.sum((x - X[j]) ** 2)) for j in np.flatnonzero(reasonable) if j != i])
            for i, x in enumerate(X)
        ]
    )
    good = good_similarity(X, y, sensitive_features=group, margin=0.05, gamma=0.2, reasonable=reasonable)
    assert good.epsilon == pytest.approx(np.maximum(0, 1 - sign * g / 0.05).mean())
    assert good.mu == pytest.approx(abs(np.mean(g[group == "a"] >= 0.05) - np.mean(g[group == "b"] >= 0.05)))
    assert (good.nu, good.tau) == pytest.approx((np.mean(np.abs(g) < 0.05), reasonable.mean()))


def test_theorem_2_by_hand():
    good = GoodSimilarity(0.2, mu=0.01, nu=0.02, tau=0.5, margin=0.5, smaller_group=0.25, loss_name="hinge")
    bounds = good.bounds(excess_loss=0.2, delta=0.02)
    assert bounds.landmarks == math.ceil(2 * (100 + 150 + 2000 * math.sqrt(0.01 * math.log(100))))
    assert (bounds.loss, bounds.gap, bounds.probability) == pytest.approx((0.4, 0.25, 0.95))
    assert bounds.vacuous == ()
    with pytest.raises(ValueError, match="below 0.025"):
        good.bounds(excess_loss=0.2, delta=0.03)


def test_vacuous_bounds_are_named_and_unbounded_similarities_refused():
    X, y, group = base_data(200)
    assert good_similarity(X, y, sensitive_features=group, margin=1).bounds().vacuous == ("loss", "gap")
    with pytest.raises(ValueError, match="from -1 to 1"):
        good_similarity(X, y, sensitive_features=group, margin=0.1, kernel="linear")
