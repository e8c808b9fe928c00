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
_SVM_LANDMARKS, _LANDMARKS = 100, 200  # fewer for the paper's SVM, whose search makes hundreds of fits
# The penalties that the authors' demonstration fixes: those of groups 0 and 1, and the parity classifier's.
_DEMO_BETAS = {None: (0.01, 0.01), "parity": (0.01, 0.01), "impact": (2.5, 0.01), "both": (2.5, 0.35)}
_DEMO_BASELINE_BETA = 0.01
MESH = np.linspace(-12, 12, 81)
"""Where, along each axis, the non-linear classifiers' scores are kept for Figure 4."""


@dataclass(frozen=True)
class PreferenceProtocol:
    """The size of an experiment.

    Attributes:
        splits: The number of 70/30 splits, each of a fresh draw if the data is synthetic.
        demo_samples: The number of samples on which the authors' demonstration is repeated.
        max_rows: The most rows to use, or None for all.
        real_betas: The ramp's candidate penalties on real data.
        linear_betas: Those on the linear data, where a benefit must meet its target without any tolerance.
        svm_costs: The candidates for the SVM's C on the non-linear data.
    """

    splits: int
    demo_samples: int
    max_rows: int | None
    real_betas: tuple[float, ...]
    linear_betas: tuple[float, ...]
    svm_costs: tuple[float, ...]


def _log_grid(lowest: int, highest: int, per_decade: int) -> tuple[float, ...]:
    """From ``10 ** lowest`` to ``10 ** highest`` at a constant ratio, to three significant digits."""
    return tuple(float(f"{each:.3g}") for each in np.logspace(lowest, highest, (highest - lowest) * per_decade + 1))


PROTOCOLS = {
    "quick": PreferenceProtocol(1, 1, 1000, (0.001, 0.3, 3), (0.001, 0.3, 3), (1,)),
    "trimmed": PreferenceProtocol(5, 20, None, (0.001, 0.03, 0.3, 3), (0.001, 0.03, 0.3, 3), (1,)),
    "full": PreferenceProtocol(5, 20, None, _log_grid(-4, 1, 2), _log_grid(-4, 1, 6), _log_grid(-2, 2, 2)),
}


class Method(NamedTuple):
    """A way to train, and the preference or reference to train for.

    ``kind`` is "ramp" for the paper's method, "intercept" for its SVM with an intercept, "fairbound", "margin" for
    fairbound with its margin, or "supplied" for fairbound given the baseline's benefits.
    """

    kind: str
    preference: str | None


ZERO_COVARIANCE, TRUE_PARITY = Method("ramp", "parity"), Method("fairbound", "parity")
TITLES = {
    Method("ramp", None): "Unconstrained",
    Method("intercept", None): "Unconstrained, with an intercept",
    ZERO_COVARIANCE: "Parity: zero covariance",
    TRUE_PARITY: "Parity: gap 0.01",
    Method("ramp", "treatment"): "Treatment: ramp",
    Method("fairbound", "treatment"): "Treatment: fairbound",
    Method("ramp", "impact"): "Impact: ramp",
    Method("supplied", "impact"): "Impact: fairbound, the ramp's baseline",
    Method("fairbound", "impact"): "Impact: fairbound",
    Method("ramp", "both"): "Both: ramp",
    Method("supplied", "both"): "Both: fairbound, the ramp's baseline",
    Method("fairbound", "both"): "Both: fairbound",
    Method("margin", "both"): "Both: fairbound, with the margin",
}


def methods(shape: str) -> list[Method]:
    """The methods that run on data of this shape. Only the SVM dual lacks an intercept, so only it is given one."""
    if shape == "demo":
        return [Method("ramp", preference) for preference in _DEMO_BETAS]
    return [method for method in TITLES if method.kind != "intercept" or shape == "nonlinear"]


class PreferenceJob(NamedTuple):
    """One method on one split. ``shape`` is "real", "linear", "nonlinear", or "demo" for the authors' demonstration."""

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
    if isinstance(model, RampClassifier):
        result["penalties"] = [*model.reg_beta_[np.argsort(model.groups_)].tolist(), model.baseline_reg_beta_]
    if job.shape == "nonlinear" and job.split == 0:
        mesh = np.column_stack([axis.ravel() for axis in np.meshgrid(MESH, MESH)])
        result["mesh"] = scores(mesh).round(8).tolist()
    return result


def _ramp(job: PreferenceJob, n_rows: int) -> RampClassifier:
    (kind, preference), protocol = job.method, job.protocol
    if job.shape == "demo":
        fixed = dict(enumerate(_DEMO_BETAS[preference]))
        return RampClassifier(preference, reg_beta=fixed, baseline_reg_beta=_DEMO_BASELINE_BETA)
    if job.shape == "nonlinear":
        betas = [1 / (2 * cost * n_rows) for cost in protocol.svm_costs]
        svm: dict[str, Any] = {"loss_name": "hinge", "kernel": "rbf", "gamma": GAMMA, "landmarks": _SVM_LANDMARKS}
        return RampClassifier(preference, reg_beta=betas, tolerant=False, dual=kind == "ramp", **svm)
    real = job.shape == "real"
    return RampClassifier(
        preference, reg_beta=list(protocol.real_betas if real else protocol.linear_betas), tolerant=real
    )


def _model(job: PreferenceJob, X: Any, names: list[Any]) -> FairClassifier | PreferenceClassifier | RampClassifier:
    (kind, preference), curved = job.method, job.shape == "nonlinear"
    if kind in ("ramp", "intercept"):
        return _ramp(job, len(X))
    # Kernel standardises the columns, so its width is scaled to match the one on raw features.
    learner = Kernel(gamma=GAMMA * X.var(axis=0).mean(), landmarks=_LANDMARKS) if curved else Linear()
    if preference == "parity" or preference is None:
        return FairClassifier(learner, max_gap=BASELINE_GAP, margin=False)
    supplied = job.supplied and dict(zip(names, job.supplied, strict=True))
    return PreferenceClassifier(learner, preference=preference, baseline_benefits=supplied, margin=kind == "margin")
