"""Dense indicator columns are stored as sparse rows for training, which must not change the model."""

import numpy as np
import pytest
from helpers import indicator_data, recount
from scipy import sparse

from fairbound import FairClassifier, Linear, PreferenceClassifier
from fairbound._data.backends.blocks import in_memory
from fairbound._data.checked_data import CheckedData
from fairbound._learners.convex import linear


def stored(X):
    (block,) = Linear().oracle(CheckedData(in_memory(X, np.zeros(len(X), np.intp)), None), seed=0).rows.parts
    return block


def test_only_mostly_constant_columns_are_made_sparse():
    X, _, _ = indicator_data()
    assert sparse.issparse(stored(X).X)
    assert stored(X).keeps_pairs
    assert np.shares_memory(stored(numbers := X[:, :3].copy()).X, numbers)


@pytest.mark.parametrize(("dtype", "order"), [(np.float64, "F"), (np.float32, "C")])
def test_the_model_is_that_of_the_dense_rows(dtype, order, monkeypatch):
    X, y, group = indicator_data()
    X = X.astype(dtype, order=order)

    def scores():
        fair = FairClassifier(constraint="equalized_odds", max_gap=0.05).fit(X, y, sensitive_features=group)
        assert 0 < recount(y, fair.predict(X), group, "equalized_odds")[0] <= 0.05
        preferred = PreferenceClassifier().fit(X, y, sensitive_features=group)
        return fair.decision_function(X), preferred.decision_function(X, sensitive_features=group)

    compact = scores()
    monkeypatch.setattr(linear, "with_sparse_storage", lambda oracle, _: oracle)
    np.testing.assert_allclose(compact, scores(), atol=1e-5)


def test_whole_weights_still_equal_repeated_rows():
    X, y, group = indicator_data()
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), weight)
    weighted = FairClassifier(margin=False).fit(X, y, sensitive_features=group, sample_weight=weight)
    repeated = FairClassifier(margin=False).fit(X[rows], y[rows], sensitive_features=group[rows])
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-6)
