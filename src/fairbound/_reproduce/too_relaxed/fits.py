"""One job of the comparison: train one model on one split or fold, and measure it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

import fairbound
from fairbound._data import Floats
from fairbound._estimators import BinaryClassifier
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

    def build(self, seed: int) -> BinaryClassifier:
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


def fit_and_measure(data: Dataset, job: FitJob) -> dict[str, float]:
    """The metrics of `measure` on the test rows, and both signed gaps on the training rows."""
    model, split = job
    train, test = split.rows(data)
    if model.method == "Constant":
        majority = DummyClassifier().fit(data.X[train], data.y[train])
        on_train, on_test = (2.0 * majority.predict(data.X[rows]) - 1 for rows in (train, test))
    else:
        estimator = model.build(split.seed)
        estimator.fit(data.X[train], data.y[train], sensitive_features=data.sensitive_features[train])
        on_train, on_test = (estimator.decision_function(data.X[rows]) for rows in (train, test))
    return measure(data, test, on_test) | {
        f"train {notion}": _compare(signed_gap, data, train, on_train, notion) for notion in NOTIONS
    }


def measure(data: Dataset, rows: NDArray[np.intp], scores: Floats) -> dict[str, float]:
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
        return metric(data.y[rows], scores, sensitive_features=data.sensitive_features[rows], fairness_notion=notion)
    except ValueError:
        return float("nan")
