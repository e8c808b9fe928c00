"""Training and asking any scikit-learn classifier.

The user's rows reach it unchanged, with two exceptions. A frozen estimator gets its columns in the order that it was
fitted on, and LightGBM and XGBoost get rare categories as missing values.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from fairbound._base import listing
from fairbound._data import Block, Floats, column_names
from fairbound._learners.adapters.early_stopping import fit_stopping_early, stops_early
from fairbound._learners.adapters.library_input import (
    in_order,
    names_of,
    order_of,
    with_categories_of,
    without_rare_categories,
)
from fairbound._learners.adapters.weighting import fit_weighted, parts_of
from fairbound._learners.encoding.encoder import Encoder
from fairbound._learners.trees import xgboost_text
from fairbound._learners.trees.lightgbm_trees import Trees, as_trees, is_lightgbm
from fairbound._learners.trees.xgboost_trees import XGBTrees, is_xgboost

USE_SCORES = "For any other model, put its scores in a column of X, and give Scores(column) as the estimator."
_MONOTONE = re.compile(r"(^|__)(monotonic_cst|monotone_constraints?|mc)$")


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted classifier, and where each wanted class stands among its outputs.

    ``names`` are the columns that it was fitted on, in its own order, if they had names. The reasons of a logistic
    regression compare each row with the ``centre``, which is the mean of its `inputs` in training.
    """

    estimator: Any
    positions: NDArray[np.intp]
    names: tuple[str, ...] | None = None
    centre: Floats | None = None

    @classmethod
    def of(cls, estimator: Any, wanted: list[Any]) -> "Predictor":
        if not (known := list(getattr(estimator, "classes_", []))):
            raise ValueError(
                f"The estimator has no classes_. Give a classifier, and if it is frozen, fit it first. {USE_SCORES}"
            )
        if len(known) != len(wanted) or any(label not in known for label in wanted):
            raise ValueError(
                f"The estimator's classes are {np.asarray(known).tolist()}, but the labels here are {wanted}. "
                "Give a classifier, and if it is frozen, one fitted on these labels."
            )
        return cls(estimator, np.array([known.index(label) for label in wanted]), names_of(estimator) or None)

    def centred_on(self, rows: Block) -> "Predictor":
        if not isinstance(unwrap(self.estimator)[-1], LogisticRegression):
            return self
        inputs = self.inputs(self._arranged(rows.X))
        inputs = inputs if sparse.issparse(inputs) else np.asarray(inputs, dtype=float)
        return replace(self, centre=np.ravel(inputs.T @ rows.weight) / rows.weight.sum())

    @cached_property
    def trees(self) -> Trees | XGBTrees | None:
        """The classifier in the form that can be saved, if it has one."""
        return as_trees(self.estimator)

    @property
    def encoder(self) -> Encoder | None:
        return self.trees.encoder if self.trees else None

    def reorders(self, names: tuple[str, ...] | None) -> bool:
        """Whether it takes these columns in another order."""
        return (order := order_of(names, self.names)) is not None and order != sorted(order)

    def categories(self, names: tuple[str, ...] | None, held: set[str] | None) -> dict[str, list[Any]] | None:
        """The categories that LightGBM or XGBoost uses in each of these columns, of which some ``held`` categories.

        None for any other classifier, which reads the cells in its own way.
        """
        if self.trees is None or names is None:
            return None if self.trees is None else {}
        own = [names[at] for at in order_of(names, self.names) or range(len(names))]
        found = self.trees.categories(None if held is None else [at for at, name in enumerate(own) if name in held])
        return None if found is None else {own[at]: levels for at, levels in found.items()}

    def inputs(self, X: Any) -> Any:
        """What the classifier proper sees of some rows, once any Pipeline's steps have dropped and changed columns."""
        *steps, _ = unwrap(self.estimator)
        X = in_order(X, self.names)[0] if steps else X
        for step in steps:
            X = step.transform(X)
        return X

    def chances(self, X: Any) -> Floats:
        """Each row's probability of each wanted class, or the nearest thing that the classifier offers."""
        X = self._arranged(X)
        if hasattr(self.estimator, "predict_proba"):
            found = np.asarray(self._probabilities(X), dtype=float)
            if found.ndim == 2:
                return found[:, self.positions]
            second = expit(found)  # LightGBM with a custom objective gives its raw scores
        elif hasattr(self.estimator, "decision_function"):
            second = expit(2 * np.asarray(self.estimator.decision_function(X), dtype=float).ravel())
        else:
            second = np.asarray(self.estimator.predict(X) == self.estimator.classes_[1], dtype=float)
        return np.column_stack([1 - second, second])[:, self.positions]

    def _arranged(self, X: Any) -> Any:
        """The columns in the classifier's order. LightGBM would take any columns by position, without an error."""
        (*steps, last), given = unwrap(self.estimator), column_names(X)
        boosted = not steps and (is_lightgbm(last) or is_xgboost(last))
        if boosted and given and self.names and order_of(given, self.names) is None:
            raise ValueError(
                f"The estimator was fitted on the columns {listing(self.names)}, but X has {listing(given)}. "
                "Give the columns that it was fitted on, under the same names."
            )
        return in_order(X, self.names)[0]

    def _probabilities(self, X: Any) -> Any:
        """LightGBM and XGBoost get categories as codes, so that any container, or plain text, can hold them."""
        if isinstance(self.trees, XGBTrees) and self.trees is not self.estimator:
            return self.estimator.predict_proba(self.trees.coded(X), validate_features=False)
        return (self.trees if self.trees and self.trees.levels else self.estimator).predict_proba(X)


@dataclass(frozen=True, eq=False)
class TreesInPipeline:
    """A Pipeline that ends in LightGBM or XGBoost, as a model file holds it."""

    steps: Pipeline
    trees: Trees | XGBTrees

    def predict_proba(self, X: Any) -> Any:
        return self.trees.predict_proba(self.steps.transform(X))


def unwrap(estimator: Any) -> list[Any]:
    """The transformers in front of the classifier proper, and then that, inside Pipelines, searches and freezing."""
    if isinstance(estimator, Pipeline):
        return [estimator[:-1]] * (len(estimator) > 1) + unwrap(estimator[-1])
    if isinstance(estimator, TreesInPipeline):
        return [estimator.steps, estimator.trees]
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

    def __call__(
        self, rows: Block, favourable: NDArray[np.bool_], validation: tuple[Block, NDArray[np.bool_]] | None = None
    ) -> Predictor:
        """``validation`` holds the rows and labels for early stopping. Without it, the training rows serve."""
        labels, *others = self.spellings
        X, levels = self._columns(rows.X)
        stop_on = None
        if stops_early(self.estimator):
            held, wanted = validation or (rows, favourable)
            stop_on = with_categories_of(X, held.X) if levels else held.X, labels[wanted * 1], held.weight
        try:
            fitted = train(self.estimator, X, labels[favourable * 1], rows.weight, self.seed, stop_on)
            if levels and is_xgboost(fitted):
                fitted.get_booster().set_attr(**{xgboost_text.LEVELS: json.dumps(levels, default=str)})
            found = Predictor.of(fitted, labels.tolist())
        except (ValueError, TypeError):
            if not others:
                raise
            self.spellings = others
            return self(rows, favourable, validation)
        self.spellings = [labels]
        return found

    def _columns(self, X: Any) -> tuple[Any, dict[int, list[Any]]]:
        """The columns to train on, in the order of any frozen part, and the categories that a boosted model gets."""
        for part in _frozen_parts(self.estimator):
            X, _ = in_order(X, names_of(part))
        boosted = is_lightgbm(self.estimator) or is_xgboost(self.estimator)
        return without_rare_categories(X) if boosted and not callable(self.estimator.objective) else (X, {})


def train(estimator: Any, X: Any, y: NDArray[Any], weight: Floats, seed: int, stop_on: Any = None) -> Any:
    """Fit a copy, giving it the seed wherever it has none, so that a fit can be repeated."""
    copy = clone(estimator)
    unseeded = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    if stop_on is not None:
        return fit_stopping_early(copy, (X, y, weight), stop_on)
    return copy.fit(X, y) if np.all(weight == 1) else fit_weighted(copy, X, y, weight)
