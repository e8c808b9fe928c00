"""A model, and histories in which the groups' true selection rates are known exactly."""

import numpy as np
import pytest
from helpers import base_data

from fairbound import FairClassifier


@pytest.fixture(scope="session")
def model():
    X, y, group = base_data(6000)
    return FairClassifier(max_gap=0.05).fit(X, y, sensitive_features=group)


@pytest.fixture(scope="session")
def history(model):
    """``history(gaps)`` gives the arguments of ``monitor``, with group b that far below group a in each period."""
    pool = base_data(20_000, seed=1)[0]
    pool, refused = pool[np.argsort(model.decision_function(pool))], np.sum(model.predict(pool) == 0)

    def draw(gaps, rows=2000, seed=0):
        rng, period = np.random.default_rng(seed), np.repeat(np.arange(1, len(gaps) + 1), rows)
        in_b = rng.random(len(period)) < 0.25
        selected = rng.random(len(period)) < 1 - refused / len(pool) + np.repeat(gaps, rows) * (0.25 - in_b)
        X = pool[rng.integers(refused * selected, np.where(selected, len(pool), refused))]
        return {"X": X, "period": period, "sensitive_features": np.where(in_b, "b", "a")}

    return draw
