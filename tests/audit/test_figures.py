"""An audit's figures, against hand arithmetic, a recount and fairlearn."""

import datetime
import json
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from diagnostics import codes
from helpers import CONDITIONS, base_data, recount
from scipy import stats

from fairbound import audit

DECISIONS = np.repeat([1, 0, 1, 0], [60, 40, 18, 22])
GROUPS = np.repeat(["a", "b"], [100, 40])


def people(n=900, seed=0):
    X, y, group = base_data(n, seed)
    age = np.random.default_rng(seed + 1).choice(["young", "middle", "old"], n)
    return y, (X[:, 0] + X[:, 1] > 0).astype(int), pd.DataFrame({"group": group, "age": age})


def comparison(result, rate="selection_rate", columns=("group",)):
    found = [each for each in result.to_dict()["comparisons"] if each["rate"] == rate]
    (each,) = [each for each in found if each["columns"] == list(columns)]
    return each | {"groups": {group["group"]: group for group in each["groups"]}}


def test_60_of_100_against_18_of_40():
    result = audit(None, DECISIONS, sensitive_features=GROUPS)
    assert (result.gap, result.ratio) == pytest.approx((0.15, 0.75))
    assert type(result.gap) is type(result.ratio) is float
    assert result.verdict is None
    each = comparison(result)
    assert each["reference"] == "a"
    assert [(own["selected"], own["rows"]) for own in each["groups"].values()] == [(60, 100), (18, 40)]
    assert all(words in result.finding for words in ("'b'", "45.0%", "60.0%"))
    assert "against 'a'" in str(result)


def test_declaring_label_0_favourable_flips_the_ratio():
    result = audit(None, DECISIONS, sensitive_features=GROUPS, pos_label=0)
    assert (result.gap, result.ratio) == pytest.approx((0.15, 0.4 / 0.55))
    assert comparison(result)["reference"] == "b"


def test_the_groups_of_one_rate_share_alpha():
    each = comparison(audit(None, DECISIONS, sensitive_features=GROUPS, confidence=0.9))
    exact = stats.binomtest(18, 40).proportion_ci(1 - 0.1 / 2)
    assert each["groups"]["b"]["rate_interval"] == pytest.approx(list(exact))


@pytest.mark.parametrize("constraint", CONDITIONS)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_gap_and_ratio_agree_with_a_recount(constraint, weighted):
    y, decisions, columns = people()
    weight = np.random.default_rng(0).random(len(y)) if weighted else None
    options = {"sensitive_features": columns, "constraint": constraint, "sample_weight": weight}
    crossed = audit(y, decisions, **options)
    expected = recount(y, decisions, columns["group"] + columns["age"], constraint, weight)
    assert (crossed.gap, crossed.ratio) == pytest.approx(expected)
    apart = audit(y, decisions, crossed=False, **options)
    gaps, ratios = zip(*(recount(y, decisions, columns[name], constraint, weight) for name in columns), strict=True)
    assert (apart.gap, apart.ratio) == pytest.approx((max(gaps), min(ratios)))


@pytest.mark.parametrize("names", [["group"], ["age"], ["group", "age"]])
def test_every_figure_agrees_with_metric_frame(names):
    metrics = pytest.importorskip("fairlearn.metrics", reason="needs fairlearn")
    y, decisions, columns = people(600)
    result = audit(y, decisions, sensitive_features=columns)
    rates = ["selection_rate", "true_positive_rate", "false_positive_rate"]
    functions = {name: getattr(metrics, name) for name in [*rates, "false_negative_rate"]}
    frame = metrics.MetricFrame(metrics=functions, y_true=y, y_pred=decisions, sensitive_features=columns[names])
    for rate in rates:
        each = comparison(result, rate, names)
        assert [own["rate"] for own in each["groups"].values()] == pytest.approx(frame.by_group[rate].tolist())
        assert (each["gap"], each["ratio"]) == pytest.approx((frame.difference()[rate], frame.ratio()[rate]))
    missed = [own["error_rate"] for own in comparison(result, rates[1], names)["groups"].values()]
    assert missed == pytest.approx(frame.by_group["false_negative_rate"].tolist())


def test_scores_are_audited_at_the_cut_off_given_and_no_guarantee_is_claimed():
    X, y, group = base_data()
    result = audit(y, X[:, 0], sensitive_features=group, threshold=0.7)
    assert (result.gap, result.ratio) == pytest.approx(recount(y, X[:, 0] >= 0.7, group))
    assert "guarantee" not in str(result)
    assert "scores_oppose_labels" in codes(audit(y, -X[:, 0], sensitive_features=group, threshold=0), blocking=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_score_equal_to_the_threshold_is_selected(dtype):
    scores = np.array([0.7, 0.1, 0.1, 0.1], dtype)
    assert audit(None, scores, sensitive_features=list("aabb"), threshold=0.7).gap == 0.5


def test_a_chosen_reference_changes_the_impact_ratios_only():
    result = audit(None, DECISIONS, sensitive_features=GROUPS, reference="b")
    a, b = comparison(result)["groups"].values()
    assert a["impact_ratio"] == pytest.approx(0.6 / 0.45)
    (a_low, a_high), (b_low, b_high) = a["rate_interval"], b["rate_interval"]
    assert a["impact_ratio_interval"] == pytest.approx([a_low / b_high, a_high / b_low])
    assert b["impact_ratio_interval"] == [1, 1]
    assert result.ratio == pytest.approx(0.75)


@pytest.mark.parametrize("reference", [{"group": "b", "age": "old"}, ("b", "old")])
def test_references_for_each_column_name_their_crossing_too(reference):
    y, decisions, columns = people()
    result = audit(y, decisions, sensitive_features=columns, reference=reference)
    views = [["group"], ["age"], ["group", "age"]]
    assert [comparison(result, columns=view)["reference"] for view in views] == ["b", "old", "b / old"]


def test_rows_of_unknown_group_are_counted_and_shown_but_enter_no_gap():
    columns = {"group": [*GROUPS, None, np.nan, None], "age": ["old", "young"] * 71 + ["old"]}
    result = audit(None, [*DECISIONS, 1, 1, 0], sensitive_features=columns)
    assert result.to_dict()["unknown_rows"] == 3
    assert comparison(result)["unknown"] == {"rows": 3, "selected": 2, "rate": pytest.approx(2 / 3)}
    assert comparison(result)["gap"] == pytest.approx(0.15)
    assert sum(own["rows"] for own in comparison(result, columns=["age"])["groups"].values()) == 143
    assert "(unknown)" in str(result)


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [((-1, 1), None), ((False, True), None), (("No", "Yes"), None), (("bad", "good"), "good")],
)
def test_columns_and_labels_of_any_kind(column, labels, pos_label):
    decisions = column([labels[decision] for decision in DECISIONS])
    result = audit(decisions, decisions, sensitive_features=column(GROUPS.tolist()), pos_label=pos_label)
    assert result.ratio == pytest.approx(0.75)
    assert result.to_dict()["pos_label"] == labels[1]


def test_the_json_is_strict_whatever_the_groups_are():
    groups = [datetime.date(2020, 1, 1), 1, "1", float("inf")]
    record = audit([1, 0, 0, 1], [0, 0, 0, 0], sensitive_features=groups, max_gap=np.float32(0.5)).to_dict()
    assert json.loads(json.dumps(record, allow_nan=False)) == record
    assert record["ratio"] is None
    assert len(record["comparisons"][0]["groups"]) == 4


def test_the_counts_of_blocks_add_up_to_the_audit_of_all_the_rows():
    y, decisions, columns = people(500)
    order = np.lexsort((y, columns["age"], decisions))  # so that blocks lack groups and labels
    weight = 1.0 + (np.arange(500) >= 250)
    lazy = partial(pytest.importorskip("dask.array").from_array, chunks=50)
    groups = {name: columns[name].to_numpy(str)[order] for name in columns}

    def audited(y, decisions, columns, weight):
        bound = {"constraint": "equalized_odds", "max_gap": 0.1}
        return audit(y, decisions, sensitive_features=columns, sample_weight=weight, **bound).to_dict()

    y, decisions, weight = y[order], decisions[order], weight[order]
    blocks = lazy(y), lazy(decisions), groups, lazy(weight)
    assert audited(*blocks) == audited(y, decisions, groups, weight)


def test_a_crossing_too_large_to_show_is_left_out_when_the_verdict_is_not_about_it():
    rows = np.arange(900)
    columns = {"a": (rows % 30).astype(str), "b": (rows // 30).astype(str)}
    result = audit(None, rows % 2, sensitive_features=columns, crossed=False)
    assert [each["columns"] for each in result.to_dict()["comparisons"]] == [["a"], ["b"]]
    with pytest.raises(ValueError, match="900 groups"):
        audit(None, rows % 2, sensitive_features=columns)


def test_an_audit_stands_alone():
    script = (
        "import sys, fairbound\n"
        "result = fairbound.audit(None, [0, 1, 1, 1], sensitive_features=list('aabb'), max_gap=0.1)\n"
        "str(result), result.to_dict()\n"
        "print([name for name in ('sklearn', 'scipy.stats', 'matplotlib', 'jinja2') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
