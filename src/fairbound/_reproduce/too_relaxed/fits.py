"""The jobs of the comparison: train the models that share their features on one split or fold, and measure them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

import fairbound
from fairbound._data import Floats
from fairbound._reproduce.jobs import Runner
from fairbound._searchfair import fit_together, score_together, sorts_last
from fairbound.baselines import ProxyLagrangianClassifier, RelaxedClassifier
from fairbound.datasets import Dataset
from fairbound.metrics import linear_relaxation, signed_gap

NOTIONS = {"DDP": "demographic_parity", "DEO": "equal_opportunity"}
MAX_GAP = 0.01  # FairClassifier's bound: the gap at which SearchFair stops by default


@dataclass(frozen=True)
class ModelSettings:
    """A method and its settings. Those that it does not have are None, so that equal fits are run once."""

    method: str
    kernel: str | None = None
    notion: str | None = None
    beta: float | None = None
    gamma: float | None = None
    landmarks: int | None = None
    stop_criterion: float | None = None
    steps: int | None = None

    def build(self, seed: int) -> Any:
        """The estimator."""
        if self.method == "FairClassifier":
            learner = fairbound.Linear() if self.kernel == "linear" else fairbound.Kernel()
            constraint = NOTIONS[str(self.notion)]
            return fairbound.FairClassifier(
                learner, constraint=constraint, max_gap=MAX_GAP, margin=False, random_state=seed
            )
        shared: dict[str, Any] = {"kernel": self.kernel, "gamma": self.gamma, "reason_points": self.landmarks}
        shared |= {"fairness_notion": self.notion or "DDP", "random_state": seed}
        if self.method == "Cotter":
            shared["max_iter"] = self.steps
            return ProxyLagrangianClassifier(**shared)
        shared["reg_beta"] = self.beta
        if self.method == "SearchFair":
            return fairbound.SearchFair(stop_criterion=self.stop_criterion or 0, **shared)
        return RelaxedClassifier("zafar" if self.method == "Zafar" else None, **shared)


@dataclass(frozen=True)
class DataSplit:
    """A seeded shuffle's first ``train`` rows, and the ``test`` rows after them.

    With ``folds``, the training rows alone are cut again, and one fold of them is the test.
    """

    seed: int
    train: int
    test: int = 0
    fold: int = 0
    folds: int = 0

    def rows(self, data: Dataset) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The positions of the training rows and of the test rows."""
        order = np.random.default_rng(self.seed).permutation(len(data.y))
        train = order[: self.train]
        if not self.folds:
            return train, order[self.train :][: self.test]
        # Stratified folds: rows are sorted by group and label, and assigned to the folds in turn.
        train = train[np.lexsort((data.y[train], data.sensitive_features[train]))]
        held = np.arange(len(train)) % self.folds == self.fold
        return train[~held], train[held]


FitJob = tuple[ModelSettings, DataSplit]
Result = dict[str, float]


def run_fits(runner: Runner, stage: str, data: Dataset, fits: Iterable[FitJob]) -> dict[FitJob, Result]:
    """Each fit's result. The fits that can share their features are one job."""
    batches: dict[Any, list[ModelSettings]] = defaultdict(list)
    for model, split in dict.fromkeys(fits):
        if model.landmarks is None:
            batches[split, model].append(model)
        else:
            batches[split, model.kernel, model.gamma, model.landmarks, model.method == "Cotter"].append(model)
    jobs = [(tuple(models), split) for (split, *_), models in batches.items()]
    results = runner.run(stage, fit_and_measure, data, jobs)
    return {(model, job[1]): result for job in jobs for model, result in zip(job[0], results[job], strict=True)}


def fit_and_measure(data: Dataset, job: tuple[tuple[ModelSettings, ...], DataSplit]) -> list[Result]:
    """For each model, the metrics of `measure` on the test rows, and both signed gaps on the training rows."""
    models, split = job
    train, test = split.rows(data)
    X, training = data.X[np.append(train, test)], (data.X[train], data.y[train])
    if models[0].method == "Constant":
        estimators = [DummyClassifier().fit(*training)]
        scores = [2.0 * estimators[0].predict(X) - 1]
    elif models[0].method == "FairClassifier":
        estimators = [models[0].build(split.seed).fit(*training, sensitive_features=data.sensitive_features[train])]
        scores = [estimators[0].decision_function(X)]
    else:
        estimators = [model.build(split.seed) for model in models]
        fit_together(estimators, *training, data.sensitive_features[train])
        scores = list(score_together(estimators, X))
    results = []
    for estimator, own in zip(estimators, scores, strict=True):
        on_train, on_test = np.split(own, [len(train)])
        gaps = {f"train {notion}": _compare(signed_gap, data, train, on_train, notion) for notion in NOTIONS}
        zero = {"gradient_at_zero": getattr(estimator, "gradient_at_zero_", float("nan"))}
        results.append(measure(data, test, on_test) | gaps | zero)
    return results


def measure(data: Dataset, rows: NDArray[np.intp], scores: Floats) -> Result:
    """The error, selection rate, signed gaps and linear relaxations of some rows' scores."""
    metrics = {
        "error": float(np.mean((scores > 0) != data.y[rows])),
        "selection_rate": float(np.mean(scores > 0)),
    }
    for notion in NOTIONS:
        metrics[notion] = _compare(signed_gap, data, rows, scores, notion)
        metrics[f"relaxed {notion}"] = _compare(linear_relaxation, data, rows, scores, notion)
    return metrics


def _compare(metric: Any, data: Dataset, rows: NDArray[np.intp], scores: Floats, notion: str) -> float:
    """A metric, or NaN where a small table leaves a group without rows to compare."""
    try:
        return metric(data.y[rows], scores, sensitive_features=_is_group_plus(data)[rows], fairness_notion=notion)
    except ValueError:
        return float("nan")


@lru_cache(1)
def _is_group_plus(data: Dataset) -> NDArray[np.bool_]:
    """The groups as booleans, which the metrics read far more quickly than names."""
    return sorts_last(data.sensitive_features, "sensitive_features")
