"""Models to JSON trees."""

import dataclasses
import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator

from fairbound._data import Groups, trimmed
from fairbound._data.frames import category_text
from fairbound._learners import Predictor, Trees, XGBTrees, as_trees, is_lightgbm, tree_text, xgb_text
from fairbound._learners.xgb import is_xgboost
from fairbound._model_file.records import ESTIMATORS, MODELS, PLAIN, RECORDS, TEXTS, type_at
from fairbound._rates import Guarantee

_CUSTOM = (
    "A boosted model with a custom objective cannot be saved, because model files hold no code. Use one of "
    "its library's own objectives, or store the whole model with joblib or skops."
)
_MANY_CATEGORIES, _ROWS_PER_CATEGORY = 20, 4  # a column with so many categories, of so few rows each, holds identifiers
_ESTIMATORS, _RECORDS = ({type_at(place): name for name, place in each.items()} for each in (ESTIMATORS, RECORDS))


def encode(root: Any, arrays: list[NDArray[Any]]) -> Any:
    """The JSON tree of a model. Numeric arrays are added to ``arrays``, and named in the tree."""
    written: dict[int, tuple[int, Any]] = {}
    inputs = root.fitted_.schema.inputs if hasattr(root, "fitted_") else None
    used = None if inputs is None else {value for column in inputs for value in column.categories or ()}

    def each(items: Any) -> dict[str, Any]:
        return {name: tree(item) for name, item in items}

    def tree(value: Any) -> Any:
        value = _storable(value)
        if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if type(value) in _RECORDS:
            if id(value) in written:  # the fair and the unconstrained rule share their features
                return {"same_as": written[id(value)][0]}
            number = len(written)
            written[id(value)] = number, value
            names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
            stored = _without_identifiers(value, used)
            fields = each((name, getattr(stored, name)) for name in names)
            return {"record": _RECORDS[type(value)], "id": number, "fields": fields}
        if _is_boosted(value) and callable(value.objective):
            raise ValueError(_CUSTOM)
        if type(value) in _ESTIMATORS or _is_boosted(value):
            kind_name = _ESTIMATORS.get(type(value), type(value).__name__)
            fitted = [name for name in MODELS.get(kind_name, ()) if hasattr(value, name)]
            return {
                "estimator": kind_name,
                "settings": each(value.get_params(deep=False).items()),
                "fitted": each((name.strip("_"), getattr(value, name)) for name in fitted),
            }
        if isinstance(value, FrozenEstimator):
            return {"frozen": tree(trees) if (trees := as_trees(value)) else _refuse_frozen(value.estimator)}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            arrays.append(value)
            return {"array": f"arrays/{len(arrays) - 1}.npy"}
        if isinstance(value, np.ndarray):
            return {"objects" if value.dtype == object else "texts": tree(value.tolist())}
        if isinstance(value, list | tuple):
            items = list(map(tree, value))
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": [[tree(key), tree(item)] for key, item in value.items()]}
        for tag, (kind, _) in TEXTS.items():
            if isinstance(value, kind):
                return {tag: str(value)}
        raise ValueError(_unsaveable(value))

    return tree(root)


def _without_identifiers(record: Any, used: set[str] | None) -> Any:
    """A frozen LightGBM or XGBoost model names every category of its training, even those of a single person."""
    if isinstance(record, Trees) and used is not None and record.levels:
        levels = [
            [each if {category_text(each), trimmed(category_text(each))} & used else None for each in own]
            for own in record.levels
        ]
        return dataclasses.replace(record, text=tree_text.with_pandas_categories(record.text, levels))
    most = xgb_text.most_categories(record.model) if isinstance(record, XGBTrees) else 0
    if most > _MANY_CATEGORIES and most > xgb_text.training_rows(record.model) / _ROWS_PER_CATEGORY:
        raise ValueError(
            f"This XGBoost model names {most:,} categories of one column, nearly one for each training row, so its "
            "file could identify people. Fit it without that column, or give FairClassifier the estimator unfitted, "
            "which leaves rare categories out."
        )
    return record


def _is_boosted(estimator: Any) -> bool:
    return is_lightgbm(estimator) or is_xgboost(estimator)


def _refuse_frozen(estimator: Any) -> NoReturn:
    raise ValueError(_CUSTOM if _is_boosted(estimator) else _unsaveable(estimator))


def _storable(value: Any) -> Any:
    """The form in which a value is stored, where that is not its own."""
    if isinstance(value, np.generic) or (hasattr(value, "tolist") and not isinstance(value, np.ndarray)):
        return value.tolist()
    if isinstance(value, np.random.RandomState):  # its state has moved on; the guarantee records the seed drawn
        return None
    if isinstance(value, Predictor) and value.trees not in (None, value.estimator):
        return dataclasses.replace(value, estimator=value.trees)
    if isinstance(value, Groups) and not all(isinstance(part, PLAIN) for group in value.values for part in group):
        return dataclasses.replace(value, values=tuple(map(_named, value.values)))
    if isinstance(value, Guarantee) and not all(isinstance(part, PLAIN) for _, part in value.control):
        return dataclasses.replace(value, control=tuple(map(_named, value.control)))
    return value


def _named(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """With text in place of such values as the intervals of ``pandas.cut``."""
    return tuple(each if isinstance(each, PLAIN) else str(each) for each in values)


def _unsaveable(value: Any) -> str:
    if hasattr(value, "fit"):
        name = type(value).__name__
        return (
            f"A model that holds a {name} cannot be saved, because model files hold no pickled code. Use Linear, "
            "Kernel, Boosted, lightgbm.LGBMClassifier or xgboost.XGBClassifier, or store the whole model with "
            "joblib or skops."
        )
    if callable(value):
        return "A model that holds a function cannot be saved. Use a named kernel, or store it with joblib."
    return (
        f"A value of type {type(value).__name__} cannot be saved. Use text, numbers, booleans or dates as labels and "
        "in settings: control_group also takes a group's name as text."
    )
