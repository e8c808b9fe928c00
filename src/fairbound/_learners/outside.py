"""Training and asking any scikit-learn classifier. The user's rows reach it unchanged."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from fairbound._data import Block, Floats
from fairbound._learners.encoder import Encoder
from fairbound._learners.trees import as_trees
from fairbound._learners.weighting import fit_weighted, parts_of

_MONOTONE = re.compile(r"(^|__)(monotonic_cst|monotone_constraints?|mc)$")


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted classifier, and where each wanted class stands among its outputs."""

    estimator: Any
    positions: NDArray[np.intp]

    @classmethod
    def of(cls, estimator: Any, wanted: list[Any]) -> "Predictor":
        if not (known := list(getattr(estimator, "classes_", []))):
            raise ValueError("The estimator has no classes_. Give a classifier, and if it is frozen, fit it first.")
        if len(known) != len(wanted) or any(label not in known for label in wanted):
            raise ValueError(
                f"The estimator's classes are {np.asarray(known).tolist()}, but the labels here are {wanted}. "
                "Give a classifier, and if it is frozen, one fitted on these labels."
            )
        return cls(estimator, np.array([known.index(label) for label in wanted]))

    @property
    def encoder(self) -> Encoder | None:
        return trees.encoder if (trees := as_trees(self.estimator)) else None

    def inputs(self, X: Any) -> Any:
        """What the classifier proper sees of some rows, once any Pipeline's steps have dropped and changed columns."""
        *steps, _ = unwrap(self.estimator)
        for step in steps:
            X = step.transform(X)
        return X

    def chances(self, X: Any) -> Floats:
        """Each row's probability of each wanted class, or the nearest thing that the classifier offers."""
        if hasattr(self.estimator, "predict_proba"):
            found = np.asarray(self.estimator.predict_proba(X), dtype=float)
            if found.ndim == 2:
                return found[:, self.positions]
            second = expit(found)  # LightGBM with a custom objective gives its raw scores
        elif hasattr(self.estimator, "decision_function"):
            second = expit(2 * np.asarray(self.estimator.decision_function(X), dtype=float).ravel())
        else:
            second = np.asarray(self.estimator.predict(X) == self.estimator.classes_[1], dtype=float)
        return np.column_stack([1 - second, second])[:, self.positions]


def unwrap(estimator: Any) -> list[Any]:
    """The transformers in front of the classifier proper, and then that, inside Pipelines, searches and freezing."""
    if isinstance(estimator, Pipeline):
        return [estimator[:-1]] * (len(estimator) > 1) + unwrap(estimator[-1])
    if isinstance(estimator, FrozenEstimator):
        return unwrap(estimator.estimator)
    return unwrap(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else [estimator]


def is_monotone(estimator: Any) -> bool:
    """Whether the classifier proper has a monotone constraint, in scikit-learn's, LightGBM's or XGBoost's words."""
    settings: dict[str, Any] = getattr(unwrap(estimator)[-1], "get_params", dict)()
    given = [value for name, value in settings.items() if _MONOTONE.search(name) and value is not None]
    return any(re.search("[1-9]", str(list(value.values()) if isinstance(value, dict) else value)) for value in given)


def has_frozen_part(estimator: Any) -> bool:
    """Whether any of the estimator was fitted elsewhere, on rows that cannot be known here."""
    return any(True for _ in _frozen_parts(estimator))


def has_frozen_predictor(estimator: Any) -> bool:
    """Whether a frozen part predicts, so that a copy trained on other labels would still echo the first ones."""
    return any(
        hasattr(part, "predict") and (hasattr(part, "classes_") or not hasattr(part, "transform"))
        for part in _frozen_parts(estimator)
    )


def _frozen_parts(estimator: Any) -> Iterator[FrozenEstimator]:
    return (part for part in parts_of(estimator) if isinstance(part, FrozenEstimator))


def is_frozen(estimator: Any) -> bool:
    """Whether the classifier proper cannot be trained again."""
    return is_frozen(estimator[-1]) if isinstance(estimator, Pipeline) else isinstance(estimator, FrozenEstimator)


@dataclass
class Trainer:
    """Trains copies of an estimator on the user's labels, which its settings may name, or else on 0 and 1.

    Attributes:
        spellings: The labels still worth trying, each pair with the unfavourable one first.
    """

    estimator: Any
    spellings: list[NDArray[Any]]
    seed: int

    def __call__(self, rows: Block, favourable: NDArray[np.bool_]) -> Predictor:
        labels, *others = self.spellings
        try:
            fitted = train(self.estimator, rows.X, labels[favourable * 1], rows.weight, self.seed)
            found = Predictor.of(fitted, labels.tolist())
        except (ValueError, TypeError):
            if not others:
                raise
            self.spellings = others
            return self(rows, favourable)
        self.spellings = [labels]
        return found


def train(estimator: Any, X: Any, y: NDArray[Any], weight: Floats, seed: int) -> Any:
    """Fit a copy, giving it the seed wherever it has none, so that a fit can be repeated."""
    copy = clone(estimator)
    unseeded = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    return copy.fit(X, y) if np.all(weight == 1) else fit_weighted(copy, X, y, weight)
