"""Models to JSON trees and back. Only the types in `records` can be built, so a file can run no code."""

import dataclasses
import math
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator

from fairbound._base import import_extra
from fairbound._data import Groups
from fairbound._learners import Predictor, as_trees, is_lightgbm
from fairbound._learners.xgb import CLASSIFIERS, is_xgboost, xgboost_module
from fairbound._model_file.limits import MAX_MANIFEST, MAX_REPEATS
from fairbound._model_file.records import ESTIMATORS, MODELS, OPTIONAL, RECORDS
from fairbound._rates import Guarantee

_TEXTS: dict[str, tuple[type[Any], Any]] = {
    "float": (float, float),
    "decimal": (Decimal, Decimal),
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
}
_PLAIN = (str, int, type(None), *(kind for kind, _ in _TEXTS.values()))
_CUSTOM = (
    "A boosted model with a custom objective cannot be saved, because model files hold no code. Use one of "
    "its library's own objectives, or store the whole model with joblib or skops."
)
_NAMES = {kind: name for name, kind in (ESTIMATORS | RECORDS).items()}


def encode(root: Any, arrays: list[NDArray[Any]]) -> Any:
    """The JSON tree of a model. Numeric arrays are added to ``arrays``, and named in the tree."""
    written: dict[int, tuple[int, Any]] = {}

    def each(items: Any) -> dict[str, Any]:
        return {name: tree(item) for name, item in items}

    def tree(value: Any) -> Any:
        value = _storable(value)
        if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if type(value) in RECORDS.values():
            if id(value) in written:  # the fair and the unconstrained rule share their features
                return {"same_as": written[id(value)][0]}
            number = len(written)
            written[id(value)] = number, value
            names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
            fields = each((name, getattr(value, name)) for name in names)
            return {"record": _NAMES[type(value)], "id": number, "fields": fields}
        if _is_boosted(value) and callable(value.objective):
            raise ValueError(_CUSTOM)
        if type(value) in ESTIMATORS.values() or _is_boosted(value):
            fitted = [name for name in MODELS.get(type(value), ()) if hasattr(value, name)]
            return {
                "estimator": _NAMES.get(type(value), type(value).__name__),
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
        for tag, (kind, _) in _TEXTS.items():
            if isinstance(value, kind):
                return {tag: str(value)}
        raise ValueError(_unsaveable(value))

    return tree(root)


def decode(root: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """The model that a JSON tree describes."""
    read: dict[int, tuple[Any, int]] = {}  # each record, and how many it stands for with those inside it
    unused, reached, repeats = dict(arrays), 0, 0

    def each(trees: dict[str, Any]) -> dict[str, Any]:
        return {name: value(tree) for name, tree in trees.items()}

    def value(tree: Any) -> Any:
        nonlocal reached, repeats
        match tree:
            case list():
                return tree if {list, dict}.isdisjoint(map(type, tree)) else list(map(value, tree))
            case str() | int() | float() | None:
                return tree
            case {"record": name, "id": number, "fields": fields}:
                before, reached = reached, reached + 1
                read[number] = RECORDS[name](**each(fields)), reached - before
                return read[number][0]
            case {"same_as": number}:
                record, size = read[number]
                reached, repeats = reached + size, repeats + size
                if repeats > MAX_REPEATS:
                    raise ValueError(f"its references repeat more than the limit of {MAX_REPEATS:,} records")
                return record
            case {"estimator": "LGBMClassifier", "settings": settings}:
                return import_extra("lightgbm", "boosting", "This model").LGBMClassifier(**each(settings))
            case {"estimator": name, "settings": settings} if name in CLASSIFIERS:
                return getattr(xgboost_module(), name)(**each(settings))
            case {"estimator": name, "settings": settings, "fitted": trees}:
                estimator, fitted = ESTIMATORS[name](**each(settings)), each(trees)
                for attribute in MODELS.get(type(estimator), ()):
                    if attribute not in OPTIONAL or attribute.strip("_") in fitted:
                        setattr(estimator, attribute, fitted[attribute.strip("_")])
                return estimator
            case {"frozen": trees}:
                return FrozenEstimator(value(trees))
            case {"array": name}:
                return unused.pop(name)
            case {"objects": list(items)}:
                return np.fromiter(value(items), object, len(items))
            case {"texts": list(items)}:
                return _texts(value(items))
            case {"tuple": list(items)}:
                return tuple(value(items))
            case {"dict": list(pairs)}:
                return {_key(value(key)): value(item) for key, item in pairs}
        ((tag, text),) = tree.items()
        return _TEXTS[tag][1](text[:])  # only text will do: Decimal would also take a list of digits

    model = value(root)
    if unused:
        raise ValueError("it holds arrays that nothing uses")
    return model


def _texts(items: list[Any]) -> NDArray[Any]:
    """NumPy pads each text to the longest, at four bytes a character."""
    if not all(isinstance(item, _PLAIN) for item in items):
        raise ValueError("an array of text holds something else")
    if 4 * len(items) * max(map(len, map(str, items)), default=0) > MAX_MANIFEST:
        raise ValueError(f"an array of text is past the limit of {MAX_MANIFEST >> 20} MB")
    return np.array(items)


def _key(key: Any) -> Any:
    if not all(isinstance(part, _PLAIN) for part in (key if isinstance(key, tuple) else (key,))):
        raise ValueError("a key is not a plain value")
    return key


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
    if isinstance(value, Predictor) and (trees := as_trees(value.estimator)) not in (None, value.estimator):
        return Predictor(trees, value.positions)
    if isinstance(value, Groups) and not all(isinstance(part, _PLAIN) for group in value.values for part in group):
        return dataclasses.replace(value, values=tuple(map(_named, value.values)))
    if isinstance(value, Guarantee) and not all(isinstance(part, _PLAIN) for _, part in value.control):
        return dataclasses.replace(value, control=tuple(map(_named, value.control)))
    return value


def _named(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """With text in place of such values as the intervals of ``pandas.cut``."""
    return tuple(each if isinstance(each, _PLAIN) else str(each) for each in values)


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
