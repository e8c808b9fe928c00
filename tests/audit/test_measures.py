"""The adverse-impact table, performance, strata, classes and thresholds, each against independent code."""

import numpy as np
import pandas as pd
import pytest
from diagnostics import codes, diagnostic
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from fairbound import FairClassifier, audit
from fairbound._audit import score_distributions
from fairbound._audit.metrics.adverse_impact import fisher_p
from fairbound.metrics import gap_scorer

RNG = np.random.default_rng(0)
GROUP = RNG.choice(list("abc"), 3000, p=[0.6, 0.3, 0.1])
SCORE = np.round(RNG.beta(2 + (GROUP == "a"), 2), 3)
Y = (RNG.random(3000) < SCORE) * 1
STRATUM = (RNG.random(3000) * (3 + (GROUP == "b")) % 3).astype(int)
CLASS = np.digitize(SCORE, [0.3, 0.6])
TRUE_CLASS = np.where(RNG.random(3000) < 0.7, CLASS, RNG.integers(0, 3, 3000))
AUDITS = {
    "median": {"y_true": Y, "y_pred": SCORE, "threshold": "median", "control_group": "a", "min_group_size": 400},
    "strata": {"y_true": Y, "y_pred": SCORE, "threshold": 0.5, "strata": STRATUM, "constraint": "predictive_parity"},
    "classes": {"y_true": TRUE_CLASS, "y_pred": CLASS, "task": "multiclass", "strata": STRATUM},
    "thresholds": {"y_true": Y, "y_pred": SCORE, "task": "regression", "constraint": "equalized_odds"},
    "amounts": {"y_true": SCORE**2, "y_pred": SCORE, "task": "regression", "group_labels": {"a": "x", "c": "x"}},
}


def record(*rows, **settings):
    return audit(*rows, **{"sensitive_features": GROUP} | settings).to_dict()


def leaves(tree, path=""):
    if not isinstance(tree, dict | list):
        return {path: tree}
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {at: leaf for key, item in items for at, leaf in leaves(item, f"{path}/{key}").items()}


def test_fishers_test_is_scipys():
    rng = np.random.default_rng(1)
    for _ in range(60):
        n, m = np.rint(10 ** rng.uniform(0, 5, 2)).astype(int).tolist()
        m = rng.choice([n, m]).item()
        x, y = rng.binomial([n, m], rng.choice([0.001, 0.3, 0.5, 0.9]) * np.array([1, rng.uniform(0.9, 1.1)])).tolist()
        assert fisher_p(x, n, y, m) == pytest.approx(stats.fisher_exact([[x, n - x], [y, m - y]]).pvalue, rel=1e-6)
    assert fisher_p(10**9, 2 * 10**9, 10**9 + 62_000, 2 * 10**9) == pytest.approx(0.05, abs=1e-3)


def test_the_adverse_impact_figures():
    proportion = pytest.importorskip("statsmodels.stats.proportion")
    high, low, edge = record(None, [1, 0] * 3, sensitive_features=list("aabbcc"), counts=[60, 40, 15, 35, 12, 13])[
        "figures"
    ]["comparisons"][0]["groups"]
    assert low["z"] == pytest.approx(proportion.proportions_ztest([15, 60], [50, 100])[0])
    assert (low["shortfall"], high["shortfall"]) == (pytest.approx(15), 0)
    assert [each["four_fifths"] for each in (high, low, edge)] == [True, False, True]


def test_performance_is_scikit_learns():
    for own in record(Y, SCORE, threshold=0.5)["performance"][0]["groups"]:
        y, score, first = Y[own["group"] == GROUP], SCORE[own["group"] == GROUP], SCORE[GROUP == "a"]
        tn, fp, fn, tp = metrics.confusion_matrix(y, score >= 0.5).ravel()
        expected = {
            "accuracy": metrics.accuracy_score(y, score >= 0.5),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, score >= 0.5),
            "precision": metrics.precision_score(y, score >= 0.5),
            "negative_predictive_value": metrics.precision_score(y, score >= 0.5, pos_label=0),
            "false_positive_rate": fp / (fp + tn),
            "false_negative_rate": fn / (fn + tp),
            "false_discovery_rate": fp / (fp + tp),
            "false_omission_rate": fn / (fn + tn),
            "auc": metrics.roc_auc_score(y, score),
            "standardised_mean_difference": stats.ttest_ind(score, first)[0] * np.sqrt(1 / len(y) + 1 / len(first)),
        }
        assert {name: own[name] for name in expected} == pytest.approx(expected)
        assert own["precision_interval"] == pytest.approx(stats.binomtest(tp, tp + fp).proportion_ci(1 - 0.05 / 3))


def test_calibration_and_weighted_auc_are_scikit_learns():
    twice = {"sensitive_features": np.repeat(["a", "b"], 3000)}
    bands = record(np.tile(Y, 2), np.tile(SCORE, 2), threshold=0.5, **twice)["performance"][0]["groups"][0]
    found = [[band[key] for band in bands["calibration"]] for key in ("rate", "mean_score")]
    assert found == pytest.approx(np.array(calibration_curve(Y, SCORE, strategy="quantile")))
    rows, weight = GROUP == "a", 0.5 + STRATUM
    own = record(Y, -SCORE, threshold=-0.5, favorable_side="low", sample_weight=weight)["performance"][0]["groups"][0]
    assert own["auc"] == pytest.approx(metrics.roc_auc_score(Y[rows], SCORE[rows], sample_weight=weight[rows]))
    assert own["auc_interval"] is None


def test_too_many_scores_to_rank_are_named(monkeypatch):
    monkeypatch.setattr(score_distributions, "MOST_RANKED", 100)
    found = record(Y, SCORE, threshold=0.5)
    assert "auc" not in found["performance"][0]["groups"][0]
    assert codes(found) == ["too_many_scores"]


def test_predictive_parity_is_scored():
    fairlearn = pytest.importorskip("fairlearn.metrics")
    X, rows = SCORE[:, None], {"sensitive_features": GROUP}
    model = FairClassifier(max_gap=0.5).fit(X, Y, **rows)
    frame = fairlearn.MetricFrame(metrics=metrics.precision_score, y_true=Y, y_pred=model.predict(X), **rows)
    assert gap_scorer("predictive_parity")(model, X, Y, **rows) == pytest.approx(-frame.difference())


@pytest.mark.parametrize(("side", "selected"), [("high", [0, 2]), ("low", [2, 0])])
def test_the_median_itself_is_never_selected(side, selected):
    found = record(None, [1, 2, 3, 3, 4, 5], sensitive_features=list("aaabbb"), threshold="median", favorable_side=side)
    assert [each["selected"] for each in found["comparisons"][0]["groups"]] == selected
    assert found["median"] == 3


def test_strata_agree_with_pandas_and_statsmodels():
    tables = pytest.importorskip("statsmodels.stats.contingency_tables")
    found, frame = record(None, Y, strata=STRATUM), pd.DataFrame({"y": Y, "group": GROUP, "stratum": STRATUM})
    rates = frame.pivot_table("y", "group", "stratum") @ frame["stratum"].value_counts(normalize=True)
    assert [each["rate"] for each in found["comparisons"][0]["groups"]] == pytest.approx(rates.tolist())
    assert found["pooled"]["gap"] == record(None, Y)["gap"]
    pair = frame[frame["group"] != "c"]
    test = tables.StratifiedTable(
        [pd.crosstab(own["group"], own["y"]).to_numpy() for _, own in pair.groupby("stratum")]
    )
    own = found["strata"][0]["groups"][1]
    expected = test.oddsratio_pooled, test.test_null_odds().pvalue
    assert (own["odds_ratio"], own["mantel_haenszel_p"]) == pytest.approx(expected)


def test_a_reversal_is_named_and_a_large_missed_stratum_cannot_pass():
    rows = {"sensitive_features": list("aabbaabb"), "strata": list("xxxxyyyy"), "max_gap": 0.9}
    found = record(None, [1, 0] * 4, counts=[81, 6, 234, 36, 192, 71, 55, 25], **rows)
    reversal = diagnostic(found, "pooling_reverses")
    assert (found["verdict"], reversal["pairs"], reversal["may_be_chance"]) == ("pass", [["a", "b"]], True)
    found = record(None, [1, 0] * 4, counts=[810, 60, 2340, 360, 1920, 710, 550, 250], **rows)
    assert not diagnostic(found, "pooling_reverses")["may_be_chance"]
    found = record(None, [1, 0] * 4, counts=[500, 500, 500, 500, 100, 100, 0, 0], **rows)
    assert (found["verdict"], found["gap"]) == ("inconclusive", 0)
    assert [group["rows_set_aside"] for group in found["strata"][0]["groups"]] == [200, 0]
    assert diagnostic(found, "strata_set_aside")["over_limit"] == ["a"]


@pytest.mark.parametrize("constraint", ["demographic_parity", "equalized_odds"])
def test_classes_give_the_worst_of_their_own_audits(constraint):
    found = record(TRUE_CLASS, CLASS, task="multiclass", constraint=constraint, max_gap=0.02)
    own = [record(each == TRUE_CLASS, each == CLASS, constraint=constraint) for each in range(3)]
    assert (found["gap"], found["ratio"]) == (max(each["gap"] for each in own), min(each["ratio"] for each in own))
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(TRUE_CLASS, CLASS))
    assert found["gap_interval"][0] < max(each["gap_interval"][0] for each in own)


@pytest.mark.parametrize("side", ["high", "low"])
def test_the_worst_cutoff_gives_the_kolmogorov_smirnov_distance(side):
    a, b, c = (SCORE[name == GROUP] for name in "abc")
    found = record(None, SCORE, task="regression", favorable_side=side, max_gap=0.05)
    assert found["gap"] == pytest.approx(
        max(stats.ks_2samp(*pair, method="asymp").statistic for pair in ((a, b), (a, c), (b, c)))
    )
    assert found["verdict"] == "fail"
    at_worst = record(None, SCORE, threshold=found["comparisons"][0]["cutoff"], favorable_side=side)
    assert at_worst["gap"] == pytest.approx(found["gap"])
    shortfall = max(
        stats.ks_2samp(a, own, "less" if side == "high" else "greater", "asymp").statistic for own in (b, c)
    )
    found = record(None, SCORE, task="regression", favorable_side=side, control_group="a")
    assert found["gap"] == pytest.approx(shortfall)


def test_a_reversed_score_does_not_pass_against_a_control_until_its_side_is_named():
    settings = {"task": "regression", "pos_label": 1, "control_group": "a", "max_gap": 0.1}
    verdicts = [record(Y, -SCORE, favorable_side=side, **settings)["verdict"] for side in (None, "high", "low")]
    assert verdicts == ["inconclusive", "pass", "fail"]


def test_the_errors_of_a_regression():
    own, rows = record(SCORE**2, SCORE, task="regression")["performance"][0]["groups"][1], GROUP == "b"
    assert own["mean_absolute_error"] == pytest.approx(metrics.mean_absolute_error(SCORE[rows] ** 2, SCORE[rows]))
    assert own["root_mean_squared_error"] ** 2 == pytest.approx(np.mean((SCORE**2 - SCORE)[rows] ** 2))


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_one_prediction_for_everyone_cannot_pass(task):
    assert record(None, np.ones(3000), task=task, max_gap=0.5)["verdict"] == "inconclusive"
    assert record(None, CLASS, task=task, max_gap=0.5)["verdict"] == "pass"


@pytest.mark.parametrize("name", AUDITS)
def test_counts_weights_and_dask_give_the_figures_of_the_expanded_table(name):
    da = pytest.importorskip("dask.array")
    given, counts = AUDITS[name] | {"sensitive_features": GROUP, "max_gap": 0.1}, np.arange(3000) % 3

    def with_rows(change):
        return {key: change(value) if isinstance(value, np.ndarray) else value for key, value in given.items()}

    result = audit(**with_rows(lambda column: column.repeat(counts)))
    expanded = leaves(result.to_dict())
    assert result.verdict.upper() in str(result)
    assert leaves(record(**given, counts=counts)) == pytest.approx(expanded)
    assert leaves(record(**with_rows(lambda column: da.from_array(column.repeat(counts), 1100)))) == pytest.approx(
        expanded
    )
    if name != "median":
        weighted = audit(**given, sample_weight=counts / 2)
        assert weighted.gap == pytest.approx(result.gap)
        assert weighted.verdict != "pass"
        assert "unequal_weights" in codes(weighted)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "regression", "threshold": 0.5}, "Leave threshold out"),
        ({"task": "regression", "min_ratio": 0.8}, "only max_gap"),
        ({"task": "regression", "strata": STRATUM}, "strata need one threshold"),
        ({"task": "regression", "constraint": "predictive_parity"}, "needs one threshold"),
        ({"task": "multiclass"}, "classes, and the limit is 50"),
        ({"task": "multiclass", "pos_label": 1}, "Leave pos_label out"),
        ({"threshold": "mean"}, "or 'median'"),
        ({"threshold": 0.5, "strata": np.arange(3000)}, "limit is 1,000"),
        ({"threshold": 0.5, "strata": [None, *STRATUM[1:]]}, "strata is missing .* in 1 rows"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        record(Y, SCORE, **settings)
