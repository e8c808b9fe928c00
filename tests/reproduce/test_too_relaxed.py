"""The experiment's jobs, protocol, summary and command, on a very small setting."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from helpers import base_data, data_folder, main, recount
from scipy.stats import ttest_ind_from_stats

from fairbound import SearchFair
from fairbound._reproduce.jobs import Runner
from fairbound._reproduce.too_relaxed import summary, sweeps, toy
from fairbound._reproduce.too_relaxed.comparison import compare
from fairbound._reproduce.too_relaxed.fits import DataSplit, ModelSettings, fit_and_measure
from fairbound._reproduce.too_relaxed.protocol import PROTOCOLS, ComparisonProtocol
from fairbound.datasets import load_adult, load_celeba, make_toy
from fairbound.datasets._dataset import with_indicators
from fairbound.metrics import linear_relaxation, signed_gap


class OneWidth(ComparisonProtocol):
    def grid(self, kernel, n_features):
        return self.betas, (0.5 if kernel == "rbf" else None,)


TINY = OneWidth(splits=1, rule_splits=1, landmarks=15, folds=2, betas=(1e-2,), stop_criterion=0.1, game_steps=20)
# With a linear kernel, these give about the same model as the paper's 1,000 landmarks with a penalty of 1e-3.
LANDMARKS, BETA = 200, 2e-4
TOY = replace(make_toy(300), train_size=200)


def linear_models(*methods):
    return tuple(ModelSettings(method, "linear", "DDP", BETA, landmarks=LANDMARKS) for method in methods)


def mean_of_column(data, column):
    if column > 1:
        raise KeyboardInterrupt
    return data.X[:, column].mean()


def test_an_interrupted_run_resumes_and_redoes_only_damaged_jobs(tmp_path):
    runner = Runner(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        runner.run("", mean_of_column, TOY, [0, 1, 2])
    first, second = (runner.path(mean_of_column, TOY, column) for column in (0, 1))
    first.write_text(json.dumps({"result": "kept"}))
    second.write_text('{"resu')
    assert runner.run("", mean_of_column, TOY, [0, 1]) == {0: "kept", 1: TOY.X[:, 1].mean()}
    other = make_toy(300, random_state=1)
    assert runner.run("", mean_of_column, other, [0]) == {0: other.X[:, 0].mean()}


@pytest.mark.slow
def test_a_job_has_the_same_result_in_another_process(tmp_path):
    job = (ModelSettings("SearchFair", "rbf", "DDP", 1e-3, landmarks=20),), DataSplit(0, 200, 100)
    serial, parallel = (Runner(tmp_path / str(n), n).run("", fit_and_measure, TOY, [job]) for n in (1, 2))
    assert parallel[job][0] == pytest.approx(serial[job][0], abs=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_models_that_share_a_job_are_those_fitted_one_by_one():
    methods = [("Unconstrained", None), *product(("Zafar", "SearchFair"), ("DDP", "DEO"))]
    models = tuple(
        ModelSettings(name, "rbf", notion, beta, 0.5, 40) for name, notion in methods for beta in (1e-5, 1e-2)
    )
    split = DataSplit(0, 200, 100)
    for model, together in zip(models, fit_and_measure(TOY, (models, split)), strict=True):
        (alone,) = fit_and_measure(TOY, ((model,), split))
        assert together == pytest.approx(alone, abs=0.03, rel=0.03, nan_ok=True)


def test_folds_partition_the_training_rows_and_never_touch_the_test_rows():
    train, test = DataSplit(3, 200, 100).rows(TOY)
    folds = [DataSplit(3, 200, fold=fold, folds=5).rows(TOY) for fold in range(5)]
    assert sorted([*train, *test]) == list(range(300))
    assert sorted(np.concatenate([held for _, held in folds])) == sorted(train)
    assert all(sorted([*kept, *held]) == sorted(train) for kept, held in folds)


def test_the_full_setting_is_the_papers():
    full = PROTOCOLS["full"]
    assert (full.splits, full.folds, full.tune_once, full.tuning_rows) == (10, 5, False, None)
    assert full.grid("rbf", 38) == ((1e-6, 1e-5, 1e-4, 1e-3, 1e-2), (0.001, 0.01, 1 / 38, 0.1, 1))
    assert PROTOCOLS["trimmed"].grid("rbf", 38)[1] == (0.01, 1 / 38, 0.1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_result_is_that_of_the_chosen_model_fitted_by_hand(tmp_path):
    protocol = replace(TINY, betas=(1e3, 1e-3))
    results = compare(TOY, protocol, Runner(tmp_path), ["SearchFair"])
    row = results.filter(rule="best_accuracy", kernel="rbf", notion="DEO").row(0, named=True)
    assert row["reg_beta"] == 1e-3
    train, test = DataSplit(0, 200, 100).rows(TOY)
    model = SearchFair("DEO", kernel="rbf", gamma=row["gamma"], reason_points=15, stop_criterion=0)
    decisions = model.fit(TOY.X[train], TOY.y[train], TOY.sensitive_features[train]).predict(TOY.X[test])
    gap, _ = recount(TOY.y[test], decisions, TOY.sensitive_features[test], "equal_opportunity")
    assert (abs(row["gap"]), row["error"]) == pytest.approx((gap, np.mean(decisions != TOY.y[test])))


def test_the_summary_compares_with_the_paper_by_standard_errors():
    """The paper has a gap of 0.21 ± 0.01 here, a relaxed score of 0.02 ± 0.01 and an error of 0.16 ± 0.00."""
    line = {"table": "CelebA", "rule": "best_accuracy", "method": "Zafar", "kernel": "linear", "train_gap": 0.0}
    rows = pl.DataFrame(
        line | {"notion": notion, "gap": gap, "relaxed": relaxed, "error": 0.164}
        for notion in ("DDP", "DEO")
        for gap, relaxed in [(-0.18, 0.0), (0.188, 0.12)] * 5
    )
    means = summary.summarise(rows, beside_paper=True)
    welch = ttest_ind_from_stats(0.184, np.std([0.18, 0.188] * 5, ddof=1), 10, 0.205, 0.01, 10, equal_var=False)
    assert means["gap_standard_errors"][0] == pytest.approx(welch.statistic)
    # The gap is nearer to the paper's than the relaxed score is, but it varies far less between the splits.
    assert "| **0.18 ± 0.00** (0.21) | 0.06 ± 0.06 (0.02) | 0.16 ± 0.00 (0.16) |" in summary.tabulate(means)
    assert "(" not in summary.tabulate(summary.summarise(rows, beside_paper=False))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_finding_the_linear_relaxation_ignores_the_intercept():
    data = make_toy()
    lines = toy.boundaries(data)

    def size(metric, name):
        return abs(metric(None, data.X @ lines[name][:2] + lines[name][2], sensitive_features=data.sensitive_features))

    assert max(size(linear_relaxation, name) for name in ("Linear relaxation", "The same, shifted")) < 1e-9
    assert abs(size(signed_gap, "Linear relaxation") - size(signed_gap, "The same, shifted")) > 0.05
    assert size(signed_gap, "SearchFair") < 0.01


@pytest.fixture(scope="module")
def adult():
    return load_adult()


def test_finding_the_gap_moves_through_zero_as_lambda_grows(adult):
    gaps = [sweeps.fit_point(adult, sweeps.SweepPoint("lambda", value, 1e-3, 300))["DDP"] for value in (0, 0.3, 1)]
    assert gaps[0] > max(gaps[1], 0) and gaps[2] < min(gaps[1], 0)


@pytest.mark.filterwarnings("ignore")
def test_finding_the_fair_models_of_the_papers_adult_are_constant():
    adult, split = load_adult(binary=True), DataSplit(0, 10_000, 20_000)
    plain, *fair = fit_and_measure(adult, (linear_models("Unconstrained", "Zafar", "SearchFair"), split))
    assert [plain[key] for key in ("DDP", "relaxed DDP", "error")] == pytest.approx([0.25, 0.86, 0.19], abs=0.03)
    assert max(each["selection_rate"] for each in fair) < 0.01


def test_only_continuous_columns_stay_standardised(adult):
    columns = dict(zip(adult.feature_names, with_indicators(adult).X.T, strict=True))
    assert columns["age"].std() == pytest.approx(1) and columns["race=White"].sum() == 41_762


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_finding_the_linear_relaxation_is_met_but_unfair_on_celeba():
    celeba, split = load_celeba(data_folder()), DataSplit(0, 10_000, 20_000)
    zafar, search = fit_and_measure(celeba, (linear_models("Zafar", "SearchFair"), split))
    assert abs(zafar["relaxed DDP"]) < 0.05 and abs(zafar["DDP"]) > 0.17
    assert abs(search["relaxed DDP"]) > 0.3 and abs(search["DDP"]) < 0.05


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "quick", TINY)
    monkeypatch.chdir(tmp_path)
    X, y, group = base_data(200, share_b=0.5)
    columns = {"income": X[:, 0], "region": np.where(X[:, 1] > 0, "north", "south"), "sex": group}
    pl.DataFrame(columns | {"outcome": np.where(y, "granted", "refused")}).write_csv("loans.csv")
    return ["reproduce", "--jobs", "1", "--data", "loans.csv", "--target", "outcome", "--favorable", "granted"]


def test_the_command_compares_every_method_on_a_users_table_and_resumes(loans, tmp_path, capsys, monkeypatch):
    assert main([*loans, "--sensitive", "sex"]) == 0
    printed, progress = capsys.readouterr()
    assert "loans.csv: training" in progress
    out = tmp_path / "fairbound-reproduce" / "too-relaxed-quick-loans"
    assert printed == (out / "summary.md").read_text(encoding="utf-8")
    assert {path.name for path in out.glob("*.png")} == {"comparison.png", "figure-12.png", "figure-13.png"}
    results = pl.read_csv(out / "results.csv")
    assert results["method"].n_unique() == 7
    assert results.filter(method="FairClassifier")["train_gap"].abs().max() <= 0.01
    stamps = {path: path.stat().st_mtime_ns for path in (out / "jobs").iterdir()}
    monkeypatch.setattr(summary, "plot", lambda *_: None)  # the first run has drawn the figures
    assert main([*loans, "--sensitive", "sex"]) == 0
    assert capsys.readouterr().out == printed
    assert stamps == {path: path.stat().st_mtime_ns for path in (out / "jobs").iterdir()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sensitive", "income", "--cut", "income=-1,1"], "needs two groups"),
        ([], "needs --target and --sensitive"),
        (["--sensitive", "sex", "--table", "adult"], "Leave out --table"),
    ],
)
def test_the_command_refuses_a_bad_table(loans, capsys, arguments, message):
    assert main([*loans, *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--table", "adlt"], "Did you mean 'adult'"),
        (["--table", "celeba"], "CelebA.html"),
        (["--folder", "nowhere"], "no folder 'nowhere'"),
        (["--target", "y"], "Give --data"),
    ],
)
def test_the_command_refuses_bad_usage_before_writing_anything(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FAIRBOUND_DATA", raising=False)
    assert main(["reproduce", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
