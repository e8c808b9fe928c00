"""Any scikit-learn classifier or regressor as the model of the target, and the model of the groups beside it."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier, is_regressor

from fairbound._data import Block, Blocks, CheckedData, Floats, Population, check_table, take_rows
from fairbound._estimators.outputs.rule import BaseModels
from fairbound._learners import Predictor, Trees, TreesInPipeline, XGBTrees, as_trees, unwrap
from fairbound._learners.adapters.early_stopping import stops_early
from fairbound._learners.adapters.library_input import names_of, without_rare_categories
from fairbound._learners.adapters.membership import fit_memberships
from fairbound._learners.adapters.predictor import Trainer, has_frozen_predictor, is_frozen, is_monotone, train
from fairbound._learners.trees import lightgbm_text, xgboost_text
from fairbound._learners.trees.lightgbm_trees import lightgbm_module
from fairbound._learners.trees.xgboost_trees import xgboost_module
from fairbound._rates import SELECTION_RATE, Cells, RateComparison

NOT_MONOTONE = (
    "The estimator has monotone constraints, and the correction for several classes or an amount would break them, "
    "because it adds a model of the groups. Remove the constraints."
)
_REGRESSORS = {"LGBMRegressor": "lightgbm.sklearn", "XGBRegressor": "xgboost.sklearn"}


def boosting_library(estimator: Any) -> str | None:
    """The library of LightGBM's or XGBoost's own regressor, told without importing it. None for any other estimator."""
    module = _REGRESSORS.get(type(estimator).__name__)
    return module.partition(".")[0] if module and module == type(estimator).__module__ else None


def regression_trees(estimator: Any) -> Trees | XGBTrees | None:
    """A fitted regressor in the form that can be saved, if it has one."""
    *steps, own = unwrap(estimator)
    if steps or not (library := boosting_library(own)) or callable(own.objective):
        return as_trees(estimator)
    if library == "xgboost":
        return XGBTrees.of(own)
    return Trees(lightgbm_text.without_ranges(own.booster_.model_to_string()), None)


@dataclass(frozen=True, eq=False)
class OutsideModel(Predictor):
    """A fitted regressor, which has no ``positions``, or a classifier. A class that it never saw is at -1."""

    @cached_property
    def trees(self) -> Trees | XGBTrees | None:
        return as_trees(self.estimator) if len(self.positions) else regression_trees(self.estimator)

    def chances(self, X: Any) -> Floats:
        """Each class's probability, or the nearest thing that the classifier offers; or the amount as a column."""
        X, own = self._arranged(X), self.estimator
        if not len(self.positions):
            saved = self.trees or (own if isinstance(own, TreesInPipeline) else None)
            amounts = saved.predict_proba(X)[:, 1] if saved else own.predict(X)
            return np.asarray(amounts, dtype=float).reshape(-1, 1)
        if hasattr(own, "predict_proba"):
            found = np.asarray(self._probabilities(X), dtype=float)
        elif hasattr(own, "decision_function"):
            found = softmax(2 * np.asarray(own.decision_function(X), dtype=float), axis=1)
        else:
            found = np.equal.outer(own.predict(X), own.classes_).astype(float)
        if found.shape[1:] != (self.positions.max() + 1,):
            raise ValueError("The estimator does not give one score for each class. Give one that has predict_proba.")
        return np.pad(found, ((0, 0), (0, 1)))[:, self.positions]


def fit_outside(
    estimator: Any, population: Population, data: CheckedData, validation: CheckedData, seed: int, is_fold: bool
) -> BaseModels:
    """Train the estimator, unless it is frozen, and a model of the groups. It may stop early on ``validation``."""
    (rows,), (held,) = data.rows.parts, validation.rows.parts
    if hasattr(estimator, "__sklearn_tags__") and (is_regressor if population.classes else is_classifier)(estimator):
        wanted, given = ("classifier", "regressor") if population.classes else ("regressor", "classifier")
        raise ValueError(f"{type(estimator).__name__} is a {given}. Give a {wanted} as the estimator.")
    outcome = (
        _classifier(estimator, population, rows, held, seed)
        if population.classes
        else _regressor(estimator, rows, held, seed)
    )
    if is_monotone(outcome.estimator):
        raise ValueError(NOT_MONOTONE)

    # The model of the groups comes from the same library as the estimator, so that both can be saved.
    own, n_groups = unwrap(outcome.estimator)[-1], len(population.groups)
    if library := boosting_library(own):
        kind = lightgbm_module().LGBMClassifier if library == "lightgbm" else xgboost_module().XGBClassifier
        own = kind(n_jobs=own.n_jobs)
    inputs = replace(data, rows=Blocks([replace(rows, X=check_table(outcome.inputs(rows.X)))]))
    comparison = RateComparison(SELECTION_RATE, (), (), np.arange(n_groups))
    cells = Cells((comparison,), np.eye(n_groups), np.array([SELECTION_RATE.masks] * n_groups))
    groups: Any
    (groups,) = fit_memberships(Predictor(own, outcome.positions), None, inputs, cells, seed, False, is_fold)
    return BaseModels(outcome, (replace(groups, outcome=outcome),))


def _classifier(estimator: Any, population: Population, rows: Block, held: Block, seed: int) -> OutsideModel:
    labels, positions = population.class_array, np.full(len(population.classes), -1)
    seen, label = np.unique(np.asarray(rows.details.gain, np.intp), return_inverse=True)
    if is_frozen(estimator):
        seen, found = np.arange(len(labels)), Predictor.of(estimator, labels.tolist())
    else:
        spellings = [labels[seen]] + [np.arange(len(seen))] * (not has_frozen_predictor(estimator))
        held = take_rows(held, np.flatnonzero(np.isin(np.asarray(held.details.gain), seen)))
        stop_on = held, np.searchsorted(seen, np.asarray(held.details.gain))
        found = Trainer(estimator, spellings, seed)(rows, label, stop_on)  # type: ignore[arg-type]
    positions[seen] = found.positions
    return OutsideModel(found.estimator, positions, found.names)


def _regressor(estimator: Any, rows: Block, held: Block, seed: int) -> OutsideModel:
    if not is_frozen(estimator):
        library = None if callable(getattr(estimator, "objective", None)) else boosting_library(estimator)
        X, levels = without_rare_categories(rows.X) if library else (rows.X, {})
        last = unwrap(estimator)[-1]
        if boosting_library(last) and any(own for name, own in last.get_params().items() if "early_stopping" in name):
            raise ValueError(
                f"{type(last).__name__} cannot stop early here. Set its n_estimators instead, or fit it on other rows "
                "and wrap it in FrozenEstimator."
            )
        stop_on = (held.X, held.details.gain, held.weight) if stops_early(estimator) else None
        estimator = train(estimator, X, np.asarray(rows.details.gain), rows.weight, seed, stop_on)
        if levels and library == "xgboost":
            estimator.get_booster().set_attr(**{xgboost_text.LEVELS: json.dumps(levels, default=str)})
    return OutsideModel(estimator, np.empty(0, np.intp), names_of(estimator) or None)
