"""Trees to objects, in two steps, so that a model file can be validated between them.

`decode` makes plain data, in which each record is a `Stored`. `build` then makes the objects. Only the classes in the
schema can be built, so a model file can run no code.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import import_extra
from fairbound._learners.trees.xgboost_trees import CLASSIFIERS, xgboost_module
from fairbound._serialization.schema import ESTIMATORS, PLAIN, RECORDS, TEXTS, Stored

_MAX_REPEATS = 20_000  # records reached through same_as: a few for each of a model's arrays
_MAX_TEXT_BYTES = 2**27  # as much as a model file's whole manifest
_NESTED = {list, tuple, dict, Stored}


def decode(
    root: Any, arrays: Mapping[str, NDArray[Any]], objects: Sequence[Any] = (), skip_estimators: bool = False
) -> Any:
    """The plain data that a tree describes.

    Args:
        root: The tree.
        arrays: A model file's arrays by name. Each must be used exactly once.
        objects: The values that a pickle holds as they are.
        skip_estimators: Give None for each estimator, which avoids importing scikit-learn.
    """
    read: dict[int, tuple[Stored, int]] = {}  # each record, and how many it stands for with those inside it
    unused, reached, repeats = dict(arrays), 0, 0

    def each(trees: dict[str, Any]) -> dict[str, Any]:
        return {name: value(tree) for name, tree in trees.items()}

    def value(tree: Any) -> Any:
        nonlocal reached, repeats
        match tree:
            case str() | int() | float() | None:
                return tree
            case list():
                return tree if {list, dict}.isdisjoint(map(type, tree)) else list(map(value, tree))
            case {"tuple": list(items)}:
                return tuple(value(items))
            case {"record": name, "id": number, "fields": fields}:
                before, reached = reached, reached + 1
                read[number] = _stored(name, each(fields)), reached - before
                return read[number][0]
            case {"same_as": number}:
                record, size = read[number]
                reached, repeats = reached + size, repeats + size
                if repeats > _MAX_REPEATS:
                    raise ValueError(f"its references repeat more than the limit of {_MAX_REPEATS:,} records")
                return record
            case {"object": int(position)}:
                return objects[position]
            case {"estimator": name, "settings": settings, "fitted": fitted}:
                parts = each(settings), each(fitted)
                return None if skip_estimators else build_model(name, *parts)
            case {"frozen": inner}:
                from sklearn.frozen import FrozenEstimator

                return FrozenEstimator(build(value(inner)))
            case {"array": name}:
                return unused.pop(name)
            case {"objects": list(items)}:
                return np.fromiter(value(items), object, len(items))
            case {"texts": list(items)}:
                return _texts(value(items))
            case {"dict": list(pairs)}:
                return {value(key) if objects else _key(value(key)): value(item) for key, item in pairs}
        ((tag, text),) = tree.items()
        return TEXTS[tag][1](text[:])  # only text will do: Decimal would also take a list of digits

    data = value(root)
    if unused:
        raise ValueError("it holds arrays that nothing uses")
    return data


def decode_model(
    tree: dict[str, Any], arrays: Mapping[str, NDArray[Any]], objects: Sequence[Any] = (), skip_estimators: bool = False
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the fitted parts of a model's tree, as plain data. The arguments are those of `decode`."""
    parts = [{"dict": list(tree[part].items())} for part in ("settings", "fitted")]
    settings, fitted = decode(parts, arrays, objects, skip_estimators)
    return settings, fitted


def build(data: Any) -> Any:
    """Plain data with each `Stored` replaced by the object that it stands for."""
    cls = type(data)
    if cls is Stored:
        if data.built is None:
            record, fields = RECORDS[data.record], build(data.fields)
            data.built = record.from_fields(fields) if record.path or record.read else Stored(data.record, **fields)
        return data.built
    if cls is dict:
        return {key: build(item) for key, item in data.items()}
    if cls in (list, tuple) and not _NESTED.isdisjoint(map(type, data)):
        return cls(map(build, data))
    return data


def build_model(name: str, settings: dict[str, Any], fitted: dict[str, Any]) -> Any:
    """The estimator with this stored name, from its settings and fitted parts as plain data."""
    if name in ("LGBMClassifier", "LGBMRegressor"):
        return getattr(import_extra("lightgbm", "boosting", "This model"), name)(**build(settings))
    if name in (*CLASSIFIERS, "XGBRegressor"):
        return getattr(xgboost_module(), name)(**build(settings))
    estimator = ESTIMATORS[name].cls(**{**ESTIMATORS[name].optional, **build(settings)})
    vars(estimator).update(fitted_attributes(name, fitted))
    return estimator


def fitted_attributes(name: str, fitted: dict[str, Any]) -> dict[str, Any]:
    """An estimator's fitted attributes, from its fitted parts as plain data."""
    return {attribute: build(fitted[key]) for key, attribute in ESTIMATORS[name].fitted.items() if key in fitted}


def _stored(name: str, fields: dict[str, Any]) -> Stored:
    """A record with all of its keys, and no others."""
    record = RECORDS[name]
    fields = {**record.optional, **fields}
    if record.required is not None and (wrong := fields.keys() ^ record.keys):
        raise ValueError(f"a {name} record has missing or unknown keys: {', '.join(sorted(wrong))}")
    return Stored(name, **fields)


def _texts(items: list[Any]) -> NDArray[Any]:
    """NumPy pads each text to the longest, at four bytes a character."""
    if not all(isinstance(item, PLAIN) for item in items):
        raise ValueError("an array of text holds something else")
    if 4 * len(items) * max(map(len, map(str, items)), default=0) > _MAX_TEXT_BYTES:
        raise ValueError(f"an array of text is past the limit of {_MAX_TEXT_BYTES >> 20} MB")
    return np.array(items)


def _key(key: Any) -> Any:
    if not all(isinstance(part, PLAIN) for part in (key if isinstance(key, tuple) else (key,))):
        raise ValueError("a key is not a plain value")
    return key
