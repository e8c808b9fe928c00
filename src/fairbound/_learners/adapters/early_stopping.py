"""Giving the validation set to an estimator whose settings ask for early stopping."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fairbound._data import Floats
from fairbound._learners.trees.lightgbm_trees import is_lightgbm
from fairbound._learners.trees.xgboost_trees import is_xgboost

_PATIENCE = "early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change"


def stops_early(estimator: Any) -> bool:
    """Whether the estimator, or a Pipeline's last step, is set to stop early and can be given rows to stop on."""
    if isinstance(estimator, Pipeline):
        return stops_early(estimator[-1])
    if is_lightgbm(estimator) or is_xgboost(estimator):
        return any(map(estimator.get_params().get, _PATIENCE))
    return getattr(estimator, "early_stopping", None) is True and has_fit_parameter(estimator, "X_val")


def fit_stopping_early(estimator: Any, training: tuple[Any, Any, Floats], validation: tuple[Any, Any, Floats]) -> Any:
    """Fit on one ``(X, y, weight)``, and stop on another. A Pipeline's earlier steps transform both."""
    (X, y, weight), (X_val, y_val, weight_val) = training, validation
    if isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            front = estimator[:-1]
            X, X_val = front.fit_transform(X, y), front.transform(X_val)
            estimator.steps[:-1] = front.steps  # a Pipeline with a cache fits copies of its steps
        fit_stopping_early(estimator[-1], (X, y, weight), (X_val, y_val, weight_val))
        return estimator
    own, other = (None if np.all(each == 1) else each for each in (weight, weight_val))
    if is_xgboost(estimator):
        given = {"eval_set": [(X_val, y_val)], "sample_weight_eval_set": [other], "verbose": False}
    elif not is_lightgbm(estimator):
        given = {"X_val": X_val, "y_val": y_val, "sample_weight_val": other}
    elif has_fit_parameter(estimator, "eval_X"):
        given = {"eval_X": (X_val,), "eval_y": (y_val,), "eval_sample_weight": [other]}
    else:
        given = {"eval_set": [(X_val, y_val)], "eval_sample_weight": [other]}
    return estimator.fit(X, y, sample_weight=own, **given)
