"""A model as the JSON tree of a model file, which can hold no code and should identify nobody."""

import math
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline

from fairbound._data import trimmed
from fairbound._data.features.frames import category_text
from fairbound._estimators.outputs.outside import boosting_library, regression_trees
from fairbound._learners import TreesInPipeline, as_trees, is_lightgbm, unwrap
from fairbound._learners.trees import lightgbm_text, xgboost_text
from fairbound._learners.trees.xgboost_trees import is_xgboost
from fairbound._model_file.privacy import looks_like_identifiers
from fairbound._serialization import PLAIN, TEXTS, Stored, TreeEncoder
from fairbound._serialization.outside import dump_outside

_CUSTOM = (
    "A boosted model with a custom objective cannot be saved, because model files hold no code. Use one of "
    "its library's own objectives, or store the whole model with joblib or skops."
)


def encode(model: Any, arrays: list[NDArray[Any]]) -> Any:
    """The JSON tree of a model. Numeric arrays are added to ``arrays``, and named in the tree."""
    if isinstance(model, Pipeline):
        return _with_earlier_steps(model, encode(model[-1], arrays))
    inputs = model.fitted_.schema.inputs if hasattr(model, "fitted_") else None
    used = None if inputs is None else {value for column in inputs for value in column.categories or ()}
    return FileEncoder(arrays, used).tree(model)


def _with_earlier_steps(pipeline: Pipeline, tree: Any) -> Any:
    """The tree of a Pipeline's last step, with the rest of the Pipeline among its fitted parts."""
    rest = copy(pipeline)
    rest.steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], "passthrough")]
    tree["fitted"]["pipeline"] = {"record": "Skops", "id": -1, "fields": {"archive": dump_outside(rest)}}
    return tree


def _with_trees(estimator: Any) -> Any:
    """A fitted estimator, with any LightGBM or XGBoost model at the end of its Pipeline in the form that is saved."""
    *steps, last = unwrap(estimator)
    if not (trees := as_trees(last) or regression_trees(last)):
        if _is_boosted(last):
            raise ValueError(_CUSTOM)
        return estimator
    return TreesInPipeline(steps[0] if len(steps) == 1 else make_pipeline(*steps), trees) if steps else trees


class FileEncoder(TreeEncoder):
    """Adds numeric arrays to ``arrays``. Trees name only the ``used`` categories, if those are known."""

    def __init__(self, arrays: list[NDArray[Any]], used: set[str] | None = None) -> None:
        super().__init__()
        self.arrays, self.used = arrays, used
        self._outside: dict[int, tuple[Stored, Any]] = {}  # by id(), with the estimator, which keeps that id in use

    def fields(self, name: str, value: Any) -> dict[str, Any]:
        fields = super().fields(name, value)
        match name:
            case "Predictor" | "OutsideModel":
                own = value.trees or _with_trees(value.estimator)
                return fields | {"estimator": own.estimator if isinstance(own, FrozenEstimator) else own}
            case "Groups":
                return fields | {"values": tuple(map(_named, fields["values"]))}
            case "Guarantee":
                return fields | {"control": tuple(map(_named, fields["control"]))}
            case "Trees" if self.used is not None:
                return fields | {"text": _without_unused_categories(fields["text"], self.used)}
            case "XGBTrees":
                _check_no_identifiers(value.model)
        return fields

    def other(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            self.arrays.append(value)
            return {"array": f"arrays/{len(self.arrays) - 1}.npy"}
        if isinstance(value, np.ndarray):
            return {"objects" if value.dtype == object else "texts": self.tree(value.tolist())}
        if hasattr(value, "tolist"):  # a NumPy scalar, or a Series
            return self.tree(value.tolist())
        if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):  # such as an enum
            return value
        if isinstance(value, np.random.RandomState):  # its state has moved on; the guarantee records the seed drawn
            return None
        if isinstance(value, FrozenEstimator):
            inner = value.estimator
            return {"frozen": self.tree(as_trees(inner) or _with_trees(inner))}
        if _is_boosted(value) and not callable(value.objective):
            return self.estimator(type(value).__name__, value.get_params(deep=False), {})
        if hasattr(value, "fit") and not _is_boosted(value):
            if id(value) not in self._outside:
                self._outside[id(value)] = Stored("Skops", archive=dump_outside(value)), value
            return self.tree(self._outside[id(value)][0])
        for container in (list, tuple, dict):
            if isinstance(value, container):  # a subclass, such as a named tuple
                return self.tree(container(value))
        for tag, (kind, _) in TEXTS.items():
            if isinstance(value, kind):
                return {tag: str(value)}
        raise ValueError(_unsaveable(value))


def _without_unused_categories(text: str, used: set[str]) -> str:
    """A frozen LightGBM model names every category of its training, even those of a single person."""
    levels = [
        [each if {category_text(each), trimmed(category_text(each))} & used else None for each in own]
        for own in lightgbm_text.pandas_categories(text)
    ]
    return lightgbm_text.with_pandas_categories(text, levels) if levels else text


def _check_no_identifiers(model: dict[str, Any]) -> None:
    """A frozen XGBoost model also names every category, and needs them all to predict."""
    most = xgboost_text.most_categories(model)
    if most and looks_like_identifiers(most, xgboost_text.training_rows(model)):
        raise ValueError(
            f"This XGBoost model names {most:,} categories of one column, nearly one for each training row, so its "
            "file could identify people. Fit it without that column, or give FairClassifier the estimator unfitted, "
            "which leaves rare categories out."
        )


def _is_boosted(estimator: Any) -> bool:
    return is_lightgbm(estimator) or is_xgboost(estimator) or bool(boosting_library(estimator))


def _named(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """With text in place of such values as the intervals of ``pandas.cut``."""
    return tuple(each if isinstance(each, PLAIN) else str(each) for each in values)


def _unsaveable(value: Any) -> str:
    if _is_boosted(value):
        return _CUSTOM
    if callable(value):
        return "A model that holds a function cannot be saved. Use a named kernel, or store it with joblib."
    return (
        f"A value of type {type(value).__name__} cannot be saved. Use text, numbers, booleans or dates as labels and "
        "in settings: control_group also takes a group's name as text."
    )
