"""Figures 5 to 13 as numbers: cross-validate each method, choose by each rule, train on each split."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairbound._reproduce.jobs import Runner
from fairbound._reproduce.too_relaxed.fits import NOTIONS, DataSplit, FitJob, ModelSettings, Result, run_fits
from fairbound._reproduce.too_relaxed.protocol import ComparisonProtocol
from fairbound._searchfair import LANDMARK_SHARE
from fairbound.baselines import best_accuracy, best_fair_accuracy, nvp
from fairbound.datasets import Dataset

METHODS = ("SearchFair", "Zafar", "Donini", "Cotter", "Unconstrained", "Constant", "FairClassifier")
KERNELS = ("linear", "rbf")
RULES: dict[str, Any] = {rule.__name__: rule for rule in (best_accuracy, nvp, best_fair_accuracy)}
MAIN_RULE = "best_accuracy"


class Configuration(NamedTuple):
    """What one line of the paper's tables reports on."""

    method: str
    kernel: str
    notion: str


def compare(
    data: Dataset,
    protocol: ComparisonProtocol,
    runner: Runner,
    methods: Sequence[str] = METHODS,
    kernels: Sequence[str] = KERNELS,
) -> pl.DataFrame:
    """One row for each rule, method, kernel, notion and split. The gaps keep their sign."""
    train = min(data.train_size, protocol.train_rows or data.train_size)
    test = min(len(data.y) - train, protocol.test_rows or len(data.y))
    candidates = {
        Configuration(method, kernel, notion): _candidates(
            Configuration(method, kernel, notion), protocol, train, data.X.shape[1]
        )
        for method in methods
        for kernel in (("none",) if method == "Constant" else kernels)
        for notion in NOTIONS
    }
    trials = {
        (model, seed): _folds(model, seed, train, protocol)
        for models in candidates.values()
        if len(models) > 1
        for model in models
        for seed in range(1 if protocol.tune_once else protocol.splits)
    }
    jobs = (job for folds in trials.values() for job in folds)
    validated = run_fits(runner, f"{data.name}: cross-validating", data, jobs)

    fits: dict[tuple[str, Configuration, int], FitJob] = {}
    for rule, (configuration, models) in product(RULES, candidates.items()):
        for seed in range(protocol.splits if rule == MAIN_RULE else protocol.rule_splits):
            best = 0
            if len(models) > 1:
                tuned = 0 if protocol.tune_once else seed
                best = _choose(
                    rule, configuration.notion, [[validated[job] for job in trials[m, tuned]] for m in models]
                )
            fits[rule, configuration, seed] = models[best], DataSplit(seed, train, test)
    results = run_fits(runner, f"{data.name}: training", data, fits.values())
    rows = [
        {"table": data.name, "rule": rule, **configuration._asdict(), "split": seed}
        | _metrics(job[0], configuration.notion, results[job])
        for (rule, configuration, seed), job in fits.items()
    ]
    optional = dict.fromkeys(("reg_beta", "gamma", "gradient_at_zero"), pl.Float64)
    return pl.DataFrame(rows, infer_schema_length=None, schema_overrides=optional)


def _candidates(
    configuration: Configuration, protocol: ComparisonProtocol, train: int, n_features: int
) -> list[ModelSettings]:
    method, kernel, notion = configuration
    if method == "Constant":
        return [ModelSettings(method)]
    if method == "FairClassifier":
        return [ModelSettings(method, kernel, notion)]
    model = ModelSettings(method, kernel, notion, landmarks=min(protocol.landmarks, round(LANDMARK_SHARE * train)))
    betas, widths = protocol.grid(kernel, n_features)
    if method == "Cotter":
        return [replace(model, gamma=gamma, steps=protocol.game_steps) for gamma in widths]
    model = {
        "SearchFair": replace(model, stop_criterion=0),
        "Unconstrained": replace(model, notion=None),
    }.get(method, replace(model, method="Zafar"))  # Donini's constraint is Zafar's
    # The weakest penalty comes first, and so wins a tie, as in a scikit-learn search over `paper_grid`. Models that tie
    # are mostly constant ones, and on all the training rows the weakest penalty is the least likely to stay constant.
    return [replace(model, beta=beta, gamma=gamma) for beta in sorted(betas) for gamma in widths]


def _folds(model: ModelSettings, seed: int, train: int, protocol: ComparisonProtocol) -> list[FitJob]:
    """The jobs that cross-validate a candidate."""
    assert model.landmarks is not None
    rows = min(train, protocol.tuning_rows or train)
    landmarks = min(model.landmarks, protocol.tuning_landmarks)
    trial = replace(model, landmarks=min(landmarks, round(LANDMARK_SHARE * rows * (1 - 1 / protocol.folds))))
    if model.beta is not None:
        # The same score on k times fewer landmarks has k times the penalty, so beta shrinks to match.
        trial = replace(trial, beta=model.beta * (landmarks / model.landmarks))
    if model.stop_criterion is not None:
        trial = replace(trial, stop_criterion=protocol.stop_criterion)
    return [(trial, DataSplit(seed, rows, fold=fold, folds=protocol.folds)) for fold in range(protocol.folds)]


def _choose(rule: str, notion: str, results: list[list[Result]]) -> int:
    """A rule's choice, from each candidate's results on each fold. An undefined gap counts as the worst."""
    errors, gaps = (np.array([[fold[key] for fold in folds] for folds in results]) for key in ("error", notion))
    gaps = np.nan_to_num(np.abs(gaps), nan=1.0)
    with warnings.catch_warnings(action="ignore"):  # that no candidate is fair shows in the results
        return RULES[rule]({"mean_test_accuracy": 1 - errors.mean(axis=1), "mean_test_gap": gaps.mean(axis=1)})


def _metrics(model: ModelSettings, notion: str, result: Result) -> dict[str, float | None]:
    return {
        "reg_beta": model.beta,
        "gamma": model.gamma,
        "gap": result[notion],
        "relaxed": None if model.method == "Constant" else result[f"relaxed {notion}"],
        "error": result["error"],
        "selection_rate": result["selection_rate"],
        "train_gap": result[f"train {notion}"],
        "gradient_at_zero": result["gradient_at_zero"] if model.method == "SearchFair" else None,
    }
