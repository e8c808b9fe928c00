"""JSON trees to models. Only the types in `records` can be built, so a file can run no code."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import import_extra
from fairbound._learners.xgb import CLASSIFIERS, xgboost_module
from fairbound._model_file.limits import MAX_MANIFEST, MAX_REPEATS
from fairbound._model_file.records import ESTIMATORS, MODELS, OPTIONAL, PLAIN, RECORDS, TEXTS, type_at


def decode(root: Any, arrays: dict[str, NDArray[Any]], bare: bool = False) -> Any:
    """The model that a JSON tree describes. If ``bare``, plain objects stand in for our estimators."""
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
                read[number] = type_at(RECORDS[name])(**each(fields)), reached - before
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
                place = ESTIMATORS[name]
                estimator, fitted = (SimpleNamespace if bare else type_at(place))(**each(settings)), each(trees)
                for attribute in MODELS.get(name, ()):
                    if attribute not in OPTIONAL or attribute.strip("_") in fitted:
                        setattr(estimator, attribute, fitted[attribute.strip("_")])
                return estimator
            case {"frozen": trees}:
                from sklearn.frozen import FrozenEstimator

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
        return TEXTS[tag][1](text[:])  # only text will do: Decimal would also take a list of digits

    model = value(root)
    if unused:
        raise ValueError("it holds arrays that nothing uses")
    return model


def _texts(items: list[Any]) -> NDArray[Any]:
    """NumPy pads each text to the longest, at four bytes a character."""
    if not all(isinstance(item, PLAIN) for item in items):
        raise ValueError("an array of text holds something else")
    if 4 * len(items) * max(map(len, map(str, items)), default=0) > MAX_MANIFEST:
        raise ValueError(f"an array of text is past the limit of {MAX_MANIFEST >> 20} MB")
    return np.array(items)


def _key(key: Any) -> Any:
    if not all(isinstance(part, PLAIN) for part in (key if isinstance(key, tuple) else (key,))):
        raise ValueError("a key is not a plain value")
    return key
