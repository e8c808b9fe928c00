"""Asking any fitted classifier for its scores."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fairbound._base import argument, check_choice, listing
from fairbound._data import Floats, Schema, column_names, conventional_favourable
from fairbound._estimators import TableClassifier, TableEstimator
from fairbound._rates import Guarantee


def is_model(value: Any) -> bool:
    """Whether a value is a classifier, and not a column."""
    return hasattr(type(value), "predict")


def classes_of(model: Any) -> list[Any]:
    """A fitted binary classifier's two labels."""
    if hasattr(model, "fit"):
        check_is_fitted(model)
    if isinstance(own := deciding_part(model), TableEstimator):
        own.fitted_.population.check_binary("This comparison")
    classes = np.asarray(getattr(model, "classes_", ())).tolist()
    if len(classes) != 2:
        found = f"the labels {listing(classes)}" if classes else "no classes_"
        raise ValueError(f"{type(model).__name__} has {found}, and a classifier of two labels is needed.")
    return list(classes)


def favourable_of(classes: list[Any], pos_label: Any, trained: Any) -> Any:
    """The favourable label: the one named, or else the one that a model was ``trained`` with, or a conventional one."""
    wanted = next((each for each in (pos_label, trained) if each is not None), conventional_favourable(classes))
    if wanted is None:
        raise ValueError(
            f"It is not clear which of {listing(classes)} is the favourable label. Give {argument('pos_label')}."
        )
    check_choice("favourable label", wanted, classes)
    return classes[classes.index(wanted)]


def knows_favourable(model: Any) -> bool:
    """Whether a model is one of ours that was told its favourable label, by the user or by convention."""
    return hasattr(model, "guarantee_") and not model.fitted_.population.guessed


def deciding_part(model: Any) -> Any:
    """The classifier at the end of a Pipeline, or the best of a search."""
    if hasattr(model, "best_estimator_"):
        return deciding_part(model.best_estimator_)
    return deciding_part(model.steps[-1][1]) if hasattr(model, "steps") else model


def guarantee_of(model: Any) -> Guarantee | None:
    """The bound that a model was trained to, if it is or ends in a `FairClassifier`."""
    found = getattr(deciding_part(model), "guarantee_", None)
    return found if isinstance(found, Guarantee) else None


def own_columns(model: Any, X: Any) -> Any:
    """The columns of X that a model reads, so that one frame can serve models of different features."""
    if isinstance(model, TableClassifier):
        return model.fitted_.schema.features(X)
    names = getattr(model, "feature_names_in_", None)
    # LightGBM renames columns with spaces, and makes names up for an array; such a model gets all of X.
    if names is None or not set(names) <= set(column_names(X) or ()):
        return X
    return Schema(tuple(names), None, (), checked=False).features(X)


def score_method(model: Any) -> str | None:
    """The method that ranks rows. A margin comes first, since probabilities round to ties near 0 and 1."""
    return next((name for name in ("decision_function", "predict_proba") if hasattr(model, name)), None)


def scores_of(model: Any, X: Any, towards: Any, **groups: Any) -> Floats:
    """A model's scores, higher for the label ``towards``."""
    second = classes_of(model).index(towards)
    if score_method(model) == "predict_proba":
        return np.asarray(model.predict_proba(X, **groups), dtype=float)[:, second]
    return np.asarray(model.decision_function(X, **groups), dtype=float).ravel() * (1 if second else -1)
