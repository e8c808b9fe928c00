"""The supplement's data, and the experiment that runs on it."""

import numpy as np
import polars as pl
import pytest
from helpers import data_folder
from sklearn.svm import SVC

from fairbound._reproduce import Request, reproduce
from fairbound._reproduce.preference.fits import PROTOCOLS, Method, PreferenceJob, PreferenceProtocol, fit_preference
from fairbound.datasets import load_preference, make_preference


def cells(data):
    group = data.sensitive_features
    return {name: np.bincount(data.y[group == name]).tolist() for name in np.unique(group)}


def test_adult_has_the_counts_of_table_2_and_no_sensitive_feature():
    adult = load_preference("adult")
    assert cells(adult) == {"Female": [13_026, 1669], "Male": [20_988, 9539]}
    assert not [name for name in adult.feature_names if name.startswith(("race", "sex"))]


def test_the_unconstrained_svm_shows_the_papers_envy():
    job = PreferenceJob(Method("ramp", None), 0, "nonlinear", PROTOCOLS["trimmed"])
    draws = (fit_preference(make_preference("nonlinear", 4000, seed), job) for seed in range(5))
    own, under_the_other = np.mean([each["test"]["benefits"][0] for each in draws], axis=0)
    assert (own, under_the_other) == pytest.approx((0.07, 0.17), abs=0.05) and under_the_other > own + 0.04


def test_compas_has_the_counts_of_table_1():
    assert cells(load_preference("compas", data_folder())) == {"Black": [1661, 1514], "White": [822, 1281]}


def test_the_stops_are_balanced_and_say_that_they_are_not_the_papers():
    data = load_preference("stop_and_frisk", data_folder())
    assert np.bincount(data.y).tolist() == [1125, 1125]
    assert [armed for armed, _ in cells(data).values()] == [843, 282]
    assert "half" in data.name
    assert "half" in data.credit
    assert np.isfinite(data.X).all()


def test_the_linear_data_has_the_stated_moments():
    data = make_preference("linear", 40_000)
    for label, mean, covariance in ((0, -2, [[10, 1], [1, 3]]), (1, 2, [[5, 1], [1, 5]])):
        np.testing.assert_allclose(data.X[data.y == label].mean(axis=0), mean, atol=0.1)
        np.testing.assert_allclose(np.cov(data.X[data.y == label].T), covariance, atol=0.3)


def test_the_nonlinear_data_gives_about_the_published_benefits():
    data, benefits = make_preference("nonlinear"), []
    for group in (0, 1):
        X, y = data.X[data.sensitive_features == group], data.y[data.sensitive_features == group]
        benefits.append(SVC(gamma=0.1).fit(X, y).predict(X).mean())
    assert benefits == pytest.approx([0.07, 0.87], abs=0.05)


def test_the_experiment_draws_figure_4_and_meets_the_true_constraints(tmp_path, monkeypatch):
    pytest.importorskip("cvxpy")
    monkeypatch.setitem(PROTOCOLS, "quick", PreferenceProtocol(1, 80, (0.1,), (1,), 1))
    summary = reproduce("preference", Request(tmp_path, tables=("nonlinear", "adult")))
    results = pl.read_csv(tmp_path / "results.csv")
    assert results.filter(pl.col("model").str.contains("fairbound"))["train_violation"].to_list() == [0] * 12
    assert results.filter(model="Impact: ramp").height == 2
    assert (tmp_path / "figure-4.png").read_bytes().startswith(b"\x89PNG")
    assert "[0.84]" in summary
