"""LightGBM as an outside estimator, in the form in which it is saved."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator

from fairbound._base import import_extra
from fairbound._data import Block, Blocks, Floats, Intake, check_table, check_weights, dense
from fairbound._learners import tree_text
from fairbound._learners.encoder import Encoder, fit_encoder
from fairbound._learners.xgb import XGBTrees, is_xgboost

REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbose": -1, "n_jobs": 0}
"""Settings under which LightGBM is quiet, repeats itself, and takes OpenMP's threads, which the user's limits reach."""

_PREDICTION_SETTINGS = ("pred_early_stop", "pred_early_stop_freq", "pred_early_stop_margin")


@dataclass(frozen=True, eq=False)
class Trees:
    """A LightGBM model in its text format, with the encoder in front of it if it has one.

    ``settings`` are those that LightGBM applies when it predicts, and leaves out of its text.
    """

    text: str
    encoder: Encoder | None
    settings: dict[str, Any] | None = None

    @cached_property
    def booster(self) -> Any:
        text, lightgbm = tree_text.checked(self.text), lightgbm_module()
        if not set(self.settings or ()) <= set(_PREDICTION_SETTINGS):
            raise ValueError("the trees' settings are damaged")
        try:
            booster = lightgbm.Booster(model_str=text)
            booster.predict(np.zeros((1, booster.num_feature())), **self.settings or {})
        except lightgbm.basic.LightGBMError as error:
            raise ValueError(f"LightGBM cannot read the trees: {error}") from None
        return booster

    @property
    def width(self) -> int:
        return int(self.booster.num_feature())

    @property
    def n_outputs(self) -> int:
        return int(self.booster.num_model_per_iteration())

    def predict_proba(self, X: Any) -> Floats:
        rows = X if self.encoder is None else for_lightgbm(self.encoder.transform(X))
        second = self.booster.predict(rows, **self.settings or {})
        return second if second.ndim == 2 else np.column_stack([1 - second, second])

    def log_odds(self, X: Any, last: float | None = None) -> Floats:
        """By row and output, what each column adds to the log-odds, and then the baseline.

        If every row's ``last`` column holds one number, that column gets no part.
        """
        name, _, setting = tree_text.header(self.text).get("objective", "custom").partition(" ")
        if name not in ("binary", "cross_entropy", "multiclass"):
            raise ValueError(f"its objective, {name}, gives no log-odds")
        if (self.settings or {}).get("pred_early_stop"):
            raise ValueError("pred_early_stop leaves out some trees for some rows")
        own, column = tree_text.trees(self.text), self.width - 1
        rows = X if self.encoder is None else self.encoder.transform(X)
        found = self.contributions(rows, own if last is None else (tree_text.with_fixed(t, column, last) for t in own))
        found *= float(setting.removeprefix("sigmoid:")) if name == "binary" else 1
        found /= self.booster.current_iteration() if "\naverage_output\n" in self.text else 1
        if self.encoder is None:
            return found
        gather = self.encoder.by_column(np.ones(self.encoder.width))
        return np.stack([np.column_stack([each[:, :-1] @ gather, each[:, -1]]) for each in found.swapaxes(0, 1)], 1)

    def contributions(self, rows: Any, trees: Iterable[dict[str, str]]) -> Floats:
        """LightGBM's own, by row and output, with these trees in place of the text's."""
        if "\nis_linear=1\n" in self.text:
            raise ValueError("LightGBM gives no contributions for linear trees")
        booster = lightgbm_module().Booster(model_str=tree_text.checked(self.text, trees))
        found = booster.predict(dense(rows) if sparse.issparse(rows) else rows, pred_contrib=True)
        return found.reshape(len(found), self.n_outputs, -1)


class EncodedTrees(ClassifierMixin, BaseEstimator):
    """LightGBM at its default settings, behind the encoder: what ``--model boosted`` with a ``--strategy`` trains."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = check_table(X)
        self.classes_, labels = np.unique(y, return_inverse=True)
        block = Block(X, labels, check_weights(sample_weight, len(labels)))
        encoder, rows = fit_encoder(Intake(Blocks([block]), None), keep_strays=True)  # trees see only the values' order
        model = lightgbm_module().LGBMClassifier(random_state=self.random_state, **REPEATABLE)
        model.fit(for_lightgbm(rows.parts[0].X), labels, sample_weight=sample_weight)
        self.trees_ = Trees(model.booster_.model_to_string(), encoder)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self.trees_.predict_proba(X)


def as_trees(estimator: Any) -> Trees | XGBTrees | None:
    """A fitted estimator in the form that can be saved, if it has one."""
    if isinstance(estimator, FrozenEstimator):
        return as_trees(estimator.estimator)
    if isinstance(estimator, EncodedTrees):
        return estimator.trees_
    if is_lightgbm(estimator) and not callable(estimator.objective):
        given = estimator.get_params()
        settings = {name: given[name] for name in _PREDICTION_SETTINGS if given.get(name) is not None}
        return Trees(estimator.booster_.model_to_string(), None, settings or None)
    if is_xgboost(estimator) and not callable(estimator.objective):
        return XGBTrees.of(estimator)
    return estimator if isinstance(estimator, Trees | XGBTrees) else None


def is_lightgbm(estimator: Any) -> bool:
    """Whether this is LightGBM's own classifier, told without importing it."""
    return (type(estimator).__module__, type(estimator).__name__) == ("lightgbm.sklearn", "LGBMClassifier")


def lightgbm_module() -> Any:
    return import_extra("lightgbm", "boosting", "A boosted model")


def for_lightgbm(matrix: Any) -> Any:
    return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
