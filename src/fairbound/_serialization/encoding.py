"""Objects to trees: the nodes that model files and pickles share."""

import math
from collections.abc import Mapping
from typing import Any

from fairbound._serialization.schema import ESTIMATORS, RECORDS, Stored, estimator_name, record_name

_SCALARS = {str, int, bool, type(None)}


class TreeEncoder:
    """Encodes the parts of one model. A subclass says what becomes of the values that the schema does not describe."""

    def __init__(self) -> None:
        # The number of each record by its id(). The record is kept too, so that no other object can get that id.
        self._written: dict[int, tuple[int, Any]] = {}

    def tree(self, value: Any) -> Any:
        """The node for any value."""
        cls = type(value)
        if cls in _SCALARS or (cls is float and math.isfinite(value)):
            return value
        if cls in (list, tuple):
            items = list(value) if set(map(type, value)) <= _SCALARS else list(map(self.tree, value))
            return items if cls is list else {"tuple": items}
        if cls is dict:
            return {"dict": [[self.tree(key), self.tree(item)] for key, item in value.items()]}
        if name := value.record if isinstance(value, Stored) else record_name(cls):
            return self._record(name, value)
        if name := estimator_name(cls):
            return self.own_estimator(name, value)
        return self.other(value)

    def own_estimator(self, name: str, value: Any) -> Any:
        """The node for one of fairbound's classifiers or learners."""
        return self.estimator(name, value.get_params(deep=False), fitted_parts(name, value))

    def estimator(self, name: str, settings: Mapping[str, Any], fitted: Mapping[str, Any]) -> dict[str, Any]:
        """The node for an estimator."""
        return {"estimator": name, "settings": self._trees(settings), "fitted": self._trees(fitted)}

    def fields(self, name: str, value: Any) -> dict[str, Any]:
        """The keys and values that are stored for a record."""
        return value.fields if isinstance(value, Stored) else RECORDS[name].to_fields(value)

    def other(self, value: Any) -> Any:
        """The node for a value such as an array, a date or another library's estimator."""
        raise NotImplementedError

    def _record(self, name: str, value: Any) -> dict[str, Any]:
        if id(value) in self._written:  # such as the features, which the fair and the unconstrained rule share
            return {"same_as": self._written[id(value)][0]}
        number = len(self._written)
        self._written[id(value)] = number, value
        return {"record": name, "id": number, "fields": self._trees(self.fields(name, value))}

    def _trees(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.tree(value) for key, value in values.items()}


def fitted_parts(name: str, estimator: Any) -> dict[str, Any]:
    """The fitted attributes that an estimator has, by their stored keys."""
    attributes = vars(estimator)
    return {key: attributes[each] for key, each in ESTIMATORS[name].fitted.items() if each in attributes}
