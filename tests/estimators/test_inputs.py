"""Frames, sparse matrices, labels and groups of any type; reasons; and bad input."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import base_data, recount
from scipy import sparse

from fairbound import FairClassifier, FairnessError, Kernel

pytestmark = pytest.mark.filterwarnings("ignore:Most values")
X, y, group = base_data(1000)
GAP = 0.25  # tight enough to bind, and loose enough for a quick search
COLUMNS = {
    "income": [None if row % 11 == 0 else value for row, value in enumerate(X[:, 0])],
    "job": [
        None if row % 13 == 0 else ("clerk", "cook", "pilot")[int(np.clip(v + 1.5, 0, 2))]
        for row, v in enumerate(X[:, 1])
    ],
    "owner": (X[:, 2] > 0).tolist(),
    "since": [date(2020, 1, 1) + timedelta(int(100 * value)) for value in X[:, 1]],
    "name": [f"person {row}" for row in range(len(X))],
}


def fit(X=X, y=y, group=group, *learner, **settings):
    return FairClassifier(*learner, **{"max_gap": GAP} | settings).fit(X, y, sensitive_features=group)


@pytest.fixture(scope="module")
def expected():
    """The decisions of a model that is given the plain arrays."""
    return fit().predict(X)


def test_pandas_and_polars_frames_give_the_same_model():
    frames = [
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).with_columns(pl.col("job").cast(pl.Categorical)),
        pd.DataFrame(COLUMNS, index=np.arange(1000)[::-1]),
        pd.DataFrame(COLUMNS).astype({"job": "category", "income": "Float64", "since": "datetime64[s]"}),
        pd.DataFrame(COLUMNS, dtype=object),
        pd.DataFrame(COLUMNS).to_numpy(),
    ]
    model = fit(frames[0])
    decisions = model.predict(frames[0])
    assert recount(y, decisions, group)[0] <= GAP
    assert np.mean(decisions == y) > 0.7
    for frame in frames[1:]:
        np.testing.assert_array_equal(model.predict(frame), decisions)
        np.testing.assert_array_equal(fit(frame).predict(frame), decisions)


def test_columns_match_by_name_and_unseen_categories_are_pooled():
    frame = pl.DataFrame(COLUMNS)
    model = fit(frame)
    shuffled = frame.select(frame.columns[::-1]).with_columns(extra=1, name=pl.lit("someone new"))
    np.testing.assert_array_equal(model.decision_function(shuffled), model.decision_function(frame))
    with pytest.raises(ValueError, match="lacks columns.*'job'"):
        model.predict(frame.drop("job"))
    with pytest.raises(ValueError, match="'income'.*numbers.*'high'"):
        model.predict(frame.with_columns(income=pl.lit("high")))


def test_codes_in_an_array_are_read_alike_in_any_batch():
    codes = np.array(["01", "02", "2A"])[np.digitize(X[:, 1], [-0.5, 0.5])]
    for mixed in (np.column_stack([X[:, 0], codes]), np.column_stack([X[:, 0].astype(object), codes])):
        model = fit(mixed)
        assert model.fitted_.rule.features.types == ("number", "category")
        np.testing.assert_array_equal([model.predict(row[None])[0] for row in mixed[:60]], model.predict(mixed[:60]))


def test_numbers_written_as_text_warn():
    with pytest.warns(UserWarning, match="'pay'.*too rare.*convert"):
        fit(pl.DataFrame({"pay": [f"{value:.3f} EUR" for value in X[:, 0]], "u": X[:, 1]}))


def test_codes_may_lose_their_zeros_but_not_be_replaced():
    frame = pl.DataFrame({"code": np.where(X[:, 1] > 0, "01", "02"), "u": X[:, 0]})
    model = fit(frame)
    np.testing.assert_array_equal(model.decision_function(frame.cast({"code": int})), model.decision_function(frame))
    with pytest.raises(ValueError, match="'code'.*training.*numbers"):
        model.predict(frame.with_columns(code=pl.lit("full time")))
    with pytest.raises(ValueError, match="'code' holds '1"):
        model.predict(frame.with_columns(code="1" + pl.col("code")))
    with pytest.warns(UserWarning, match="'code'.*common"):
        model.predict(frame.with_columns(code=pl.lit("03")))


@pytest.mark.parametrize(
    ("trained", "given"),
    [("number", "duration"), ("number", "date"), ("date", "number"), ("duration", "date"), ("duration", "nanoseconds")],
)
def test_a_column_in_another_unit_than_in_training_is_an_error(trained, given):
    days = pl.Series((X[:, 1] * 100).round())
    forms = {"number": days, "date": days.cast(int).cast(pl.Date), "nanoseconds": days * 864e11}
    forms["duration"] = forms["nanoseconds"].cast(int).cast(pl.Duration("ns"))
    model = fit(pl.DataFrame({"c": forms[trained]}))
    with pytest.raises(ValueError, match="Column 'c'"):
        model.predict(pl.DataFrame({"c": forms[given]}))


def test_dask_keeps_the_dates_and_booleans_of_a_pandas_frame():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(COLUMNS).drop(columns="name").astype({"owner": object}).assign(y=(y == 1).astype(object))
    frame.loc[::9, "owner"] = None
    spread, features = dd.from_pandas(frame, npartitions=3), list(frame.columns[:-1])
    model, expected = fit(spread[features], spread["y"]), fit(frame[features], frame["y"])
    assert model.classes_.tolist() == [False, True]
    assert model.fitted_.schema.columns == expected.fitted_.schema.columns
    assert np.mean(model.predict(spread).compute() == expected.predict(frame)) > 0.99


def test_whole_number_labels_name_columns_before_positions(expected):
    frame = pd.DataFrame({1: group, 2: X[:, 0], 3: X[:, 1], 4: X[:, 2]})
    model = FairClassifier(max_gap=GAP, sensitive_columns=np.int64(1)).fit(frame, y)
    np.testing.assert_array_equal(model.predict(frame[[4, 3, 2]]), expected)


def test_weights_that_sum_to_one_keep_the_categories():
    frame = pl.DataFrame(COLUMNS)
    model = FairClassifier(max_gap=GAP).fit(frame, y, sensitive_features=group, sample_weight=np.full(1000, 0.001))
    np.testing.assert_array_equal(model.predict(frame), fit(frame).predict(frame))


def test_a_sensitive_column_left_among_the_features_warns():
    frame = pl.DataFrame({"u": X[:, 1], "sex": group})
    with pytest.warns(UserWarning, match="also a feature, 'sex'"):
        fit(frame, y, frame["sex"])


def test_thousands_of_categories_are_pooled():
    codes = np.random.default_rng(0).integers(0, 3000, 40_000)
    model = fit(pl.DataFrame({"zip": codes.astype(str), "x": codes % 7}), codes % 7 > 2, np.arange(40_000) % 2)
    assert len(model.fitted_.rule.coef) == 250 + 2


@pytest.mark.parametrize("learner", [None, Kernel(landmarks=30)])
@pytest.mark.parametrize(
    "convert", [sparse.csr_matrix, sparse.coo_array, np.float32, np.asfortranarray, np.ndarray.tolist]
)
def test_storage_does_not_change_the_decisions(convert, learner):
    dense = np.where(X > -0.5, X, 0)
    dense[::17, 1] = np.nan
    decisions = fit(convert(dense), y, group, learner).predict(convert(dense))
    assert recount(y, decisions, group)[0] <= GAP
    assert np.mean(decisions == fit(dense, y, group, learner).predict(dense)) >= 0.99


def test_a_wide_sparse_matrix_is_never_made_dense(monkeypatch):
    wide = sparse.hstack([X, sparse.random_array((1000, 20_000), density=2e-4, rng=0)], format="csr")
    monkeypatch.setattr(sparse.csr_array, "toarray", lambda self: small(self))

    def small(matrix):
        assert min(matrix.shape) < 10 or matrix.shape[1] <= 200  # the aggregates are of the 200 fullest columns
        return matrix.tocoo().toarray()

    model = fit(wide)
    assert recount(y, model.predict(wide), group)[0] <= GAP
    assert model.score(wide, y) > 0.7


def test_the_units_of_a_column_do_not_matter(expected):
    rescaled = X * [1e-6, 1e7, 1] + [0, 0, 1e9]
    assert np.mean(fit(rescaled).predict(rescaled) == expected) > 0.99


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (False, True), (0.0, 1.0), ("N", "Y")])
def test_labels_of_any_type_come_back(labels, expected):
    given = np.array(labels)[y]
    decisions = fit(X, pl.Series(given), pd.Categorical(group), pos_label=labels[1]).predict(X)
    np.testing.assert_array_equal(decisions, np.array(labels)[expected])
    assert decisions.dtype == given.dtype


def test_unconventional_labels_warn_without_pos_label():
    with pytest.warns(UserWarning, match="'good'.*favourable"):
        fit(y=np.where(y, "good", "bad"))


@pytest.mark.parametrize(("columns", "convert"), [("sex", pd.DataFrame), (["sex"], pl.DataFrame), (0, pl.DataFrame)])
def test_sensitive_columns_stay_out_of_the_features(columns, convert, expected):
    features = {"u": X[:, 0], "v": X[:, 1], "w": X[:, 2]}
    model = FairClassifier(max_gap=GAP, sensitive_columns=columns).fit(convert({"sex": group, **features}), y)
    assert list(model.feature_names_in_) == list("uvw")
    np.testing.assert_array_equal(model.predict(convert(features)), expected)
    np.testing.assert_array_equal(model.predict(convert({"sex": ["c"] * 1000, **features})), expected)


def test_sensitive_columns_of_an_array_go_by_position(expected):
    wider = np.column_stack([X, group == "a"])
    model = FairClassifier(max_gap=GAP, sensitive_columns=[3]).fit(wider, y)
    np.testing.assert_array_equal(model.predict(wider), expected)
    np.testing.assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_reasons_sum_to_the_score_and_name_original_columns(pos_label):
    frame = pl.DataFrame(COLUMNS)
    model = fit(frame, pos_label=pos_label)
    reasons, score = model.reasons(frame, n=2), model.decision_function(frame) * (1 if pos_label else -1)
    np.testing.assert_allclose(reasons.baseline + reasons.contributions.sum(axis=1), score, atol=1e-9)
    np.testing.assert_allclose(reasons.contributions.mean(axis=0), 0, atol=1e-9)
    declined = int(score.argmin())
    worst = [reasons.columns[at] for at in np.argsort(reasons.contributions[declined])]
    assert reasons.main[declined] == worst[:2]
    with pytest.raises(ValueError, match="Only a linear model"):
        fit(X, y, group, Kernel(landmarks=5)).reasons(X)


def test_small_groups_are_named_in_a_warning():
    with pytest.warns(UserWarning, match="'tiny' has 12"):
        fit(group=np.where(np.arange(1000) < 12, "tiny", group), max_gap=0.2)


def test_a_group_without_positives_is_undefined_for_opportunity_but_fine_for_parity():
    labels = np.where(group == "b", 0, y)
    with pytest.raises(FairnessError, match=r"undefined.*'b'.*\bfavourable"):
        fit(y=labels, constraint="equal_opportunity")
    assert recount(labels, fit(y=labels).predict(X), group)[0] <= GAP


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.ones(1000)}, "only one class"),
        ({"y": np.arange(1000) % 51}, "limit is 50. Merge"),
        ({"y": [None, *y[1:]]}, "y is missing .* in 1 rows"),
        ({"y": y[:-1]}, "999 rows but X has 1000"),
        ({"group": ["a"] * 1000}, "only one group"),
        ({"group": None}, "pass sensitive_features"),
        ({"group": ["a", "b"]}, "has 2 rows but X has 1000"),
        ({"group": [np.nan, None, *group[2:]]}, "missing .* in 2 rows"),
        ({"group": X[:, 0]}, "looks continuous.*Cut it"),
        ({"group": {"age": np.arange(1000) % 60 + 18}}, "'age' looks continuous"),
        ({"group": np.arange(1000).astype(str)}, "1,000 groups, and the limit is 200"),
        ({"X": np.where(X > 2, np.inf, X)}, "infinity.*'x0'"),
        ({"constraint": "equalised_odds"}, "Did you mean 'equalized_odds'"),
        ({"max_gap": 5}, "write 5% as 0.05"),
        ({"confidence": 1}, "above 0 and below 1"),
        ({"pos_label": "yes"}, "Choose from: 0, 1"),
        ({"strategy": "tune"}, "'adjust', 'refit'"),
        ({"false_positive_cost": -1}, "above 0"),
        ({"estimator": Kernel}, "classifier object"),
        ({"X": pl.DataFrame(COLUMNS), "group": None, "sensitive_columns": "jbo"}, "Did you mean 'job'.*'income'"),
        ({"X": pl.DataFrame(COLUMNS), "sensitive_columns": "job"}, "Leave one out"),
    ],
)
def test_bad_input_names_the_cause_and_the_fix(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(**arguments)


def test_a_column_that_alternates_down_a_long_table_is_used():
    rng, visit = np.random.default_rng(0), np.arange(200_000) % 2
    X = np.column_stack([visit, rng.standard_normal(len(visit))])
    y = 4 * visit - 2 + X[:, 1] + rng.standard_normal(len(visit)) > 0
    assert fit(X, y, rng.integers(0, 2, len(visit))).score(X, y) > 0.9


def test_score_takes_the_labels_that_fit_takes():
    labels, weight = pd.Series(y, dtype=object), np.arange(len(y)) % 3
    model = fit(y=labels)
    assert model.score(X, labels, weight) == pytest.approx(np.average(model.predict(X) == y, weights=weight))
    for wrong in (y.astype(str), 2 * y - 1, np.where(y, 1, np.nan)):
        with pytest.raises(ValueError, match="one of the model's labels"):
            model.score(X, wrong)
    with pytest.raises(ValueError, match="999 rows"):
        model.score(X, y[1:])


@pytest.mark.parametrize(
    ("table", "said"),
    [(pl.DataFrame(X).lazy(), "collect"), (pd.DataFrame({"tags": [[1]] * len(y)}), "'tags' holds lists")],
)
def test_a_frame_without_plain_rows_gets_advice(table, said):
    with pytest.raises(ValueError, match=said):
        fit(table)
