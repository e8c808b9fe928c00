"""A kernel model's file gives away nobody's row, and a SearchFair file does so only on request."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from fairbound import FairClassifier, Kernel, PreferenceClassifier, SearchFair, load, save

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def people(n):
    """A salary and five other amounts, the label, and the group."""
    rng = np.random.default_rng(0)
    X = np.round(rng.lognormal(10, 0.4, (n, 6)), 2)
    return X, X[:, 0] > np.median(X[:, 0]), np.arange(n) % 2


def landmarks_in_file(model, folder):
    """The landmarks in the units of the data, as anyone who has the file can work them out."""
    save(model, folder / "model.fairbound")
    features = load(folder / "model.fairbound").fitted_.rule.features
    return features.similarity.landmarks * features.encoder.scale + features.encoder.mean + features.encoder.shift


def assert_nobodys_row(landmarks, X):
    assert cdist(landmarks, X, "chebyshev").min() > 0.05 * X[:, 0].std()
    assert np.mean(np.isin(landmarks.round(2), X)) < 0.01


@pytest.mark.parametrize("form", ["dense", "sparse", "dask", "duplicates", "weights", "preference"])
@pytest.mark.parametrize("n", [12, 400])
def test_no_landmark_is_a_persons_row(form, n, tmp_path):
    X, y, group = people(n)
    model, rows, more = FairClassifier(Kernel(landmarks=60), max_gap=1), X, {}
    if form == "sparse":
        rows = sparse.csr_array(X)
    elif form == "dask":
        rows = pytest.importorskip("dask.array").from_array(X, (n // 2, 6))
    elif form == "duplicates":
        rows, y, group = (np.repeat(each, 12, axis=0) for each in (X, y, group))
    elif form == "weights":
        more = {"sample_weight": np.where(np.arange(n) < 4, 1000.0, 1.0)}
    elif form == "preference":
        model = PreferenceClassifier(Kernel(landmarks=60), baseline_benefits=0.4)
    assert_nobodys_row(landmarks_in_file(model.fit(rows, y, sensitive_features=group, **more), tmp_path), X)


def test_outliers_and_rare_values_leave_no_trace(tmp_path):
    X, y, group = people(400)
    highest = X[2:, 0].max()
    X[:2, 0] = 400_000, 410_000
    X[2:, 5] = 0
    model = FairClassifier(Kernel(landmarks=100), max_gap=1).fit(X, y, sensitive_features=group)
    landmarks = landmarks_in_file(model, tmp_path)
    assert landmarks[:, 0].max() < 1.5 * highest
    assert np.median(np.abs(landmarks[:, 5])) < 0.05 * X[:2, 5].min()


def test_few_different_rows_are_still_told_apart():
    X = np.random.default_rng(0).integers(0, 2, (800, 3))
    y = X[:, 0] ^ X[:, 1]
    assert FairClassifier(Kernel(), max_gap=0.2).fit(X, y, sensitive_features=X[:, 2]).score(X, y) == 1


@pytest.mark.parametrize("source", ["fitted", "release 1.1"])
def test_searchfair_is_saved_only_on_request(source, tmp_path):
    X, y, group = people(100)
    if source == "fitted":
        model = SearchFair(reason_points=20, stop_criterion=0.5).fit(np.log(X) - 10, y, sensitive_features=group)
    else:
        model = load(next(Path(__file__).parents[1].glob("release/pinned/1.1*/searchfair.fairbound")))
    with pytest.raises(ValueError, match="allow_training_rows=True"):
        save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())
    save(model, tmp_path / "model", allow_training_rows=True)
    np.testing.assert_array_equal(load(tmp_path / "model").reason_points_, model.reason_points_)
