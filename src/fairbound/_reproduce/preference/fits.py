"""The models that the preference experiments compare, and one fit of one of them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairbound._estimators import FairClassifier
from fairbound._learners import Kernel, Linear
from fairbound._preference import BASELINE_GAP, PreferenceClassifier
from fairbound.baselines import RampClassifier
from fairbound.datasets import Dataset
from fairbound.datasets._preference import TRAINING_SHARE

GAMMA = 0.1  # the RBF kernel's width on the non-linear data: its reach is about that of one cloud
_DUAL_LANDMARKS, _LANDMARKS = 100, 200  # fewer for the dual, whose cone program is the slow part
MESH = np.linspace(-12, 12, 81)
"""Where, along each axis, the non-linear classifiers' scores are kept for Figure 4."""


@dataclass(frozen=True)
class PreferenceProtocol:
    """How many splits and rows to use, the ramp's candidate penalties, and the dual's candidates for C and splits."""

    splits: int
    max_rows: int | None
    betas: tuple[float, ...]
    dual_costs: tuple[float, ...]
    dual_splits: int


PROTOCOLS = {
    "quick": PreferenceProtocol(1, 1000, (0.001, 0.3, 3), (1,), 1),
    "trimmed": PreferenceProtocol(5, None, (0.001, 0.03, 0.3, 3), (1,), 1),
    "full": PreferenceProtocol(5, None, (0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1, 2, 3, 10), (0.1, 1, 10), 5),
}


class Method(NamedTuple):
    """``kind`` is "ramp", "fairbound", "margin", or "supplied" for fairbound given the paper's baseline."""

    kind: str
    preference: str | None


class PreferenceJob(NamedTuple):
    """One method on one split. ``shape`` is "real", "linear" or "nonlinear"."""

    method: Method
    split: int
    shape: str
    protocol: PreferenceProtocol
    supplied: tuple[float, ...] | None = None


def split_rows(data: Dataset, split: int, protocol: PreferenceProtocol) -> list[Any]:
    """The positions of the training rows and of the test rows: 70% and 30%."""
    rows = np.random.default_rng(split).permutation(len(data.y))[: protocol.max_rows]
    return np.split(rows, [round(TRAINING_SHARE * len(rows))])


def fit_preference(data: Dataset, job: PreferenceJob) -> dict[str, Any]:
    """The accuracy and the benefit matrix on the training and the test rows, with the groups in sorted order."""
    train, test = split_rows(data, job.split, job.protocol)
    names = np.unique(data.sensitive_features)
    model = _model(job, data.X[train], names.tolist())
    model.fit(data.X[train], data.y[train], sensitive_features=data.sensitive_features[train])

    def scores(X: Any) -> Any:
        if isinstance(model, FairClassifier):
            return np.tile(model.decision_function(X), (len(names), 1))
        return np.array([model.decision_function(X, sensitive_features=np.full(len(X), name)) for name in names])

    result: dict[str, Any] = {}
    for part, rows in (("train", train), ("test", test)):
        accepted, group = scores(data.X[rows]) > 0, np.searchsorted(names, data.sensitive_features[rows])
        result[part] = {
            "accuracy": np.mean(accepted[group, np.arange(len(rows))] == data.y[rows]),
            "benefits": [accepted[:, group == at].mean(axis=1).tolist() for at in range(len(names))],
        }
    if job.shape == "nonlinear" and job.split == 0:
        mesh = np.column_stack([axis.ravel() for axis in np.meshgrid(MESH, MESH)])
        result["mesh"] = scores(mesh).round(4).tolist()
    return result


def _model(job: PreferenceJob, X: Any, names: list[Any]) -> FairClassifier | PreferenceClassifier | RampClassifier:
    (kind, preference), curved = job.method, job.shape == "nonlinear"
    if kind == "ramp" and curved:
        betas = [1 / (2 * cost * len(X)) for cost in job.protocol.dual_costs]
        settings: dict[str, Any] = {"loss_name": "hinge", "kernel": "rbf", "gamma": GAMMA, "landmarks": _DUAL_LANDMARKS}
        # The paper's unconstrained model is an ordinary SVM. Its envy needs the intercept that the printed dual lacks.
        return RampClassifier(preference, reg_beta=betas, tolerant=False, dual=preference is not None, **settings)
    if kind == "ramp":
        return RampClassifier(preference, reg_beta=list(job.protocol.betas), tolerant=job.shape == "real")
    # Kernel standardises the columns, so its width is scaled to match the one on raw features.
    learner = Kernel(gamma=GAMMA * X.var(axis=0).mean(), landmarks=_LANDMARKS) if curved else Linear()
    if preference == "parity" or preference is None:
        return FairClassifier(learner, max_gap=BASELINE_GAP, margin=False)
    supplied = job.supplied and dict(zip(names, job.supplied, strict=True))
    return PreferenceClassifier(learner, preference=preference, baseline_benefits=supplied, margin=kind == "margin")
