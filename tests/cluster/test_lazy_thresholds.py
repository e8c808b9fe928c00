"""Predictions on Dask by a model with a threshold for each group."""

import numpy as np
import pytest
from helpers import base_data

from fairbound import FairClassifier

dask = pytest.importorskip("dask", reason="needs the dask extra")
da = pytest.importorskip("dask.array", reason="needs the dask extra")
dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")
pd = pytest.importorskip("pandas")

pytestmark = pytest.mark.usefixtures("no_client")

X, Y, GROUP = base_data(1500)
FRAME = pd.DataFrame(X, columns=["u", "v", "w"]).assign(group=GROUP)
FEATURES = FRAME.drop(columns="group")


def never(*_, **__):
    raise AssertionError("computed")


@pytest.fixture(scope="module")
def model():
    return FairClassifier(strategy="thresholds").fit(FEATURES, Y, sensitive_features=FRAME.group)


@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba", "predict_risk"])
def test_columns_of_one_frame_are_not_computed(model, method):
    rows = dd.from_pandas(FRAME, npartitions=3)
    with dask.config.set(scheduler=never):
        lazy = getattr(model, method)(rows[list(FEATURES)], sensitive_features=rows.group)
    assert isinstance(lazy, da.Array) and lazy.numblocks[0] == 3
    np.testing.assert_allclose(lazy.compute(), getattr(model, method)(FEATURES, sensitive_features=GROUP))


@pytest.mark.parametrize("groups", [GROUP, list(GROUP), da.from_array(GROUP, ((1, 0, 1499, 0),))])
def test_arrays_with_any_chunks_are_not_computed(groups):
    model = FairClassifier(strategy="thresholds").fit(X, Y, sensitive_features=GROUP)
    with dask.config.set(scheduler=never):
        lazy = model.predict(da.from_array(X, ((0, 400, 0, 1100, 0), 2)), sensitive_features=groups)
    assert np.array_equal(lazy.compute(), model.predict(X, sensitive_features=GROUP))


def test_sensitive_columns_are_read_from_each_partition():
    model = FairClassifier(strategy="thresholds", sensitive_columns="group").fit(FRAME, Y)
    with dask.config.set(scheduler=never):
        lazy = model.predict(dd.from_pandas(FRAME, npartitions=3))
    assert np.array_equal(lazy.compute(), model.predict(FRAME))


def test_rows_are_matched_by_position_or_an_error_is_raised(model):
    rows, expected = dd.from_pandas(FEATURES, npartitions=2), model.predict(FEATURES, sensitive_features=GROUP)
    for groups in (GROUP, {"group": dd.from_pandas(FRAME.group, npartitions=5)}):
        decisions = model.predict(rows, sensitive_features=groups)
        assert np.array_equal(rows.assign(decision=decisions).compute().decision, expected)
    assert model.score(rows, Y, sensitive_features=GROUP) == pytest.approx(np.mean(expected == Y))
    with pytest.raises(ValueError, match="1499.*1500"):
        model.predict(rows, sensitive_features=GROUP[1:])
    with pytest.raises(ValueError, match="one Dask frame"):
        model.predict(rows, sensitive_features=dd.from_pandas(FRAME.group, chunksize=1000)).compute()
