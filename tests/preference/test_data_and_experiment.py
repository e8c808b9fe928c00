"""The supplement's data, and the experiment that runs on it."""

import re
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import data_folder
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from fairbound._reproduce import Request, reproduce
from fairbound._reproduce.preference.baseline_sweep import best_possible
from fairbound._reproduce.preference.fits import PROTOCOLS, Method, PreferenceJob, PreferenceProtocol, fit_preference
from fairbound._reproduce.preference.published import compare
from fairbound.datasets import load_preference, make_preference
from fairbound.datasets._preference import favourable_chance


def cells(data):
    group = data.sensitive_features
    return {name: np.bincount(data.y[group == name]).tolist() for name in np.unique(group)}


def test_adult_has_the_counts_of_table_2_and_no_sensitive_feature():
    adult = load_preference("adult")
    assert cells(adult) == {"Female": [13_026, 1669], "Male": [20_988, 9539]}
    assert not [name for name in adult.feature_names if name.startswith(("race", "sex"))]


def test_the_unconstrained_svm_with_an_intercept_shows_the_papers_envy():
    job = PreferenceJob(Method("intercept", None), 0, "nonlinear", PROTOCOLS["trimmed"])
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


def write_stops(folder, changes=lambda table: table):
    """A made-up file with the NYPD's column names and codes, blank fields, and a byte that is not UTF-8."""
    stop = dict.fromkeys(["pistol", "riflshot", "asltweap", "knifcuti", "machgun", "othrweap", "frisked"], "N")
    stop |= {"year": "2012", "pct": "40", "inout": "O", "trhsloc": "P", "perobs": "2", "crimsusp": "FEL", "radio": "N"}
    stop |= {"offunif": "Y", "ac_proxm": "N", "cs_bulge": "Y", "sex": "M", "race": "B", "age": "30", "ht_feet": "5"}
    stop |= {"ht_inch": "10", "weight": "160", "build": "M", "stname": "CAF#", "detailcm": "20"}
    armed = [{"pistol": "Y", "ht_feet": "6", "ht_inch": "0"}, {"knifcuti": "Y", "race": "W", "ac_proxm": "Y"}]
    armed += [{"othrweap": "Y", "build": "H", "age": "999", "perobs": " ", "trhsloc": None}]
    left_out = [{"pistol": "Y", "detailcm": "85", "crimsusp": "CPW"}, {"pistol": "Y", "race": "Q"}, {"detailcm": " "}]
    table = changes(pl.DataFrame([stop | each for each in armed + left_out + [{}] * 9]))
    (folder / "2012.csv").write_bytes(table.write_csv().encode().replace(b"#", b"\xc9"))


def test_the_stops_are_read_from_the_nypds_own_file(tmp_path):
    write_stops(tmp_path, lambda table: table.rename({"detailcm": "detailCM"}))
    data = load_preference("stop_and_frisk", tmp_path)
    assert cells(data) == {"Black": [2, 3], "White": [1]} and "half" not in data.name + data.credit
    columns = dict(zip(data.feature_names, data.X.T, strict=True))
    assert [columns[name].argmax() for name in ("height", "ac_proxm", "build=H")] == [0, 1, 2]
    assert not [name for name in columns if name.startswith(("race", "pistol", "weapon", "frisked"))]
    assert np.isfinite(data.X).all() and not columns["age"].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [(lambda table: table.drop("detailcm"), "lacks the columns 'detailcm'"), (lambda table: table[:3], "in 3 of 3")],
)
def test_a_wrong_file_of_stops_is_an_error_that_says_what_is_wrong(tmp_path, changes, message):
    write_stops(tmp_path, changes)
    with pytest.raises(ValueError, match=message):
        load_preference("stop_and_frisk", tmp_path)


def test_without_the_stops_the_error_says_how_to_get_them(tmp_path):
    with pytest.raises(FileNotFoundError, match=re.escape("unpack it as 2012.csv")):
        load_preference("stop_and_frisk", tmp_path)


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
    monkeypatch.setitem(PROTOCOLS, "quick", PreferenceProtocol(1, 1, 80, (0.1,), (0.1,), (1,)))
    summary = reproduce("preference", Request(tmp_path, tables=("nonlinear", "adult")))
    results = pl.read_csv(tmp_path / "results.csv")
    assert results.filter(pl.col("model").str.contains("fairbound"))["train_violation"].to_list() == [0] * 12
    assert results.filter(model="Impact: ramp").height == 2
    assert (tmp_path / "figure-4.png").read_bytes().startswith(b"\x89PNG")
    assert "[0.84]" in summary and "Best possible" in summary
    assert not (tmp_path / "published.csv").exists()  # 80 rows say nothing of how much a published number varies


@pytest.mark.parametrize("preference", [None, "parity", "treatment", "impact"])
def test_no_panel_of_the_papers_method_in_figure_4_has_an_intercept(preference):
    # Far from every row the kernel vanishes, so only an intercept could give a score at the mesh's corner.
    data, protocol = make_preference("nonlinear", 60), PreferenceProtocol(1, 1, None, (), (), (1,))
    data = replace(data, X=data.X + 30)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        result = fit_preference(data, PreferenceJob(Method("ramp", preference), 0, "nonlinear", protocol))
    assert [scores[0] for scores in result["mesh"]] == [0, 0]


@pytest.mark.slow
def test_the_linear_experiment_repeats_the_demonstration_and_compares_both_with_it(tmp_path, monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "quick", PreferenceProtocol(2, 6, None, (0.1,), (0.01, 3), (1,)))
    summary = reproduce("preference", Request(tmp_path, tables=("linear",)))
    demo = pl.read_csv(tmp_path / "results.csv").filter(pl.col("table").str.contains("demonstration"))
    assert demo.filter(model="Both: ramp").select("penalty_0", "penalty_1").rows() == [(2.5, 0.35)] * 6
    accuracies = pl.read_csv(tmp_path / "published.csv").filter(measure="test_accuracy")
    assert accuracies["published"].to_list() == [0.840, 0.558, 0.758, 0.742] * 2
    assert "Comparison with the published results" in summary


def test_a_published_number_is_given_the_spread_of_one_draw_of_its_size():
    def splits(table, accuracies):
        benefits = {f"benefit_{z}_under_{h}": 0.5 for z in (0, 1) for h in (0, 1)}
        return pl.DataFrame({"table": table, "model": "Unconstrained", "test_accuracy": accuracies, **benefits})

    results = {"linear": splits("large", [0.869, 0.871]), "demo": splits("small", [0.85, 0.87, 0.89])}
    large, small = compare(results).filter(measure="test_accuracy").iter_rows(named=True)
    assert large["standard_error"] == pytest.approx(np.sqrt(0.02**2 + 0.001**2 + 0.001**2 / 12))
    assert small["standard_error"] == pytest.approx(np.sqrt(0.02**2 * (1 + 1 / 3) + 0.001**2 / 12))
    assert large["difference_in_standard_errors"] == pytest.approx(1.5, abs=0.01) and not large["differs"]
    assert compare(results).filter(measure="benefit_0_under_0")["differs"].all()


def test_the_best_possible_accuracy_runs_from_the_bayes_rule_to_accepting_everyone():
    data = make_preference("nonlinear", 20_000, random_state=1)
    bayes = np.mean((favourable_chance("nonlinear", data.X) > 0.5) == data.y)
    fitted = SVC(gamma=0.1).fit(data.X[:1000], data.y[:1000]).score(data.X[1000:5000], data.y[1000:5000])
    assert best_possible([0, 1]) == pytest.approx([bayes, 0.5], abs=0.005)
    assert bayes == pytest.approx(fitted, abs=0.02)
