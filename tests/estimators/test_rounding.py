"""Rounding error differs between processors and between partitions of the rows. It must not change a decision."""

import numpy as np
import pytest

from fairbound import FairClassifier


def tied_rows():
    """Twelve categories, so that many different models have exactly the same errors and rates."""
    rng = np.random.default_rng(0)
    level = rng.integers(0, 12, 400)
    group = (level % 3 == 0) + 0.6 * rng.normal(size=400) > 0.5
    return np.eye(12)[level], (level % 3 == 0) + 0.4 * group + 0.5 * rng.normal(size=400) > 0.6, group


def decisions(model, X, y, group, seed):
    """Fit with weights that differ from 1 only in their last digit, which changes the rounding of every sum."""
    weight = 1 + np.finfo(float).eps * np.random.default_rng(seed).integers(-2, 3, len(y))
    return model.fit(X, y, sensitive_features=group, sample_weight=weight).predict(X)


@pytest.mark.parametrize("settings", [{"max_gap": 0.05}], ids=str)
def test_rounding_error_does_not_break_ties_between_models(settings):
    X, y, group = tied_rows()
    model = FairClassifier(**settings)
    expected = model.fit(X, y, sensitive_features=group).predict(X)
    for seed in range(4):
        np.testing.assert_array_equal(decisions(model, X, y, group, seed), expected)
