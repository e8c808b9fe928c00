"""`drivers`, against sums done by hand."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from diagnostics import diagnostic
from helpers import base_data
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fairbound import Boosted, FairClassifier, Kernel, PreferenceClassifier, drivers

X, Y, GROUP = base_data(2000)
B = GROUP == "b"


def found(model, rows=X, **settings):
    record = drivers(model, rows, **{"sensitive_features": GROUP} | settings).to_dict()
    (own,) = (each for each in record["groups"] if each["features"])
    assert sum(each["contribution"] for each in own["features"]) == pytest.approx(own["difference"])
    return record, own, {each["feature"]: each for each in own["features"]}


def apart(values):
    return values[B].mean(axis=0) - values[~B].mean(axis=0)


def test_a_linear_models_parts_are_its_weights_times_the_groups_differences():
    outside = LogisticRegression().fit(X, Y)
    own = FairClassifier(max_gap=0.2, pos_label=0).fit(X, 1 - Y, sensitive_features=GROUP)
    for model, sign in ((outside, 1), (own, -1)):
        slopes = sign * (model.decision_function(np.eye(3)) - model.decision_function(np.zeros((1, 3))))
        record, _, features = found(model)
        assert (record["method"], record["reference"]) == ("exact", "a")
        assert [features[f"x{at}"]["contribution"] for at in range(3)] == pytest.approx(slopes * apart(X))
    assert found(outside, pos_label=0)[0]["reference"] == "b"
    assert found(outside, control_group="b")[1]["difference"] == pytest.approx(-apart(outside.decision_function(X)))


def test_trees_are_split_exactly():
    lightgbm = pytest.importorskip("lightgbm")
    outside = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(X, Y)
    record, _, features = found(outside)
    wanted = apart(outside.booster_.predict(X, pred_contrib=True))[:3]
    names = getattr(outside, "feature_names_in_", ["x0", "x1", "x2"])  # some releases of LightGBM make names up
    assert [features[name]["contribution"] for name in names] == pytest.approx(wanted)
    model = FairClassifier(Boosted(n_estimators=5), max_gap=1).fit(X, Y, sensitive_features=GROUP)
    other, own, _ = found(model)
    assert record["method"] == other["method"] == "exact"
    assert own["difference"] == pytest.approx(apart(model.decision_function(X)))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_estimate_is_named_and_agrees_with_the_exact_split(form):
    model = make_pipeline(StandardScaler(with_mean=False), LogisticRegression()).fit(X, Y)
    record, _, features = found(model, form(X))
    assert record["method"] == "estimate"
    for at, wanted in enumerate(model[1].coef_[0] / model[0].scale_ * apart(X)):
        assert abs(features[f"x{at}"]["contribution"] - wanted) < 4 * features[f"x{at}"]["standard_error"] < 0.15


def test_a_kernel_models_split_is_an_estimate():
    kernel = FairClassifier(Kernel(), max_gap=1).fit(X[:150], Y[:150], sensitive_features=GROUP[:150])
    result = drivers(kernel, X[:150], sensitive_features=GROUP[:150])
    assert result.to_dict()["method"] == "estimate" and "Standard error" in str(result)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_stand_in_is_found_whatever_its_shape_and_whether_or_not_it_is_used(library):
    rng = np.random.default_rng(0)
    columns = {
        "shifted": X[:, 0],
        "spread": rng.standard_normal(2000) * np.where(B, 4, 1),
        "blank": np.where(rng.random(2000) < np.where(B, 0.8, 0.1), np.nan, 1),
        "town": np.where(rng.random(2000) < np.where(B, 0.9, 0.1), "east", "west"),
        "serial": rng.permutation(2000).astype(str),
    }
    frame = pd.DataFrame(columns, index=rng.permutation(2000)) if library is pd else pl.DataFrame(columns)
    coding = make_column_transformer((StandardScaler(), ["shifted"]), (OneHotEncoder(), ["town"]))
    _, _, features = found(make_pipeline(coding, LogisticRegression()).fit(frame, Y), frame)
    wanted = [roc_auc_score(B, -X[:, 0]), roc_auc_score(B, abs(columns["spread"])), 0.85, 0.9, 0.5]
    assert [features[name]["proxy_auc"] for name in columns] == pytest.approx(wanted, abs=0.025)
    assert features["spread"]["contribution"] == features["serial"]["contribution"] == 0


def test_whoever_is_left_out_is_named():
    group, model = GROUP.astype(object), LogisticRegression().fit(X, Y)
    group[:40], group[40:45] = None, "few"
    record, own, _ = found(model, sensitive_features=group, min_group_size=10)
    scores = model.decision_function(X)
    assert own["difference"] == pytest.approx(scores[group == "b"].mean() - scores[group == "a"].mean())
    assert diagnostic(record, "unknown_groups_left_out") == {"rows": 40, "total": 2000}
    assert diagnostic(record, "small_groups_left_out") == {"groups": ["few"]}
    assert diagnostic(drivers(model, X, sensitive_features=group), "few_rows")["groups"] == ["few"]


def test_bad_input_is_refused():
    model = LogisticRegression().fit(X, Y)
    for given, groups, message in [
        (X[:, 0], GROUP, "fitted classifier"),
        (LogisticRegression(), GROUP, "not fitted"),
        (PreferenceClassifier(), GROUP, "depends on the group"),
        (LogisticRegression().fit(X, GROUP), GROUP, "Give pos_label"),
        (LogisticRegression().fit(X[:, :2], Y), GROUP, "features"),
        (model, GROUP[1:], "1999"),
        (model, np.zeros(2000), "fewer than two groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            drivers(given, X, sensitive_features=groups)
