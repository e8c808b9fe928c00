"""What the estimators that take any table share: labels, columns, seeds and scikit-learn's conventions."""

import warnings
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state

from fairbound._base import listing
from fairbound._data import (
    Given,
    Intake,
    Population,
    Schema,
    check_length,
    check_weights,
    factorize,
    itself,
    over_rows,
    refuse_dask,
    single_column,
    take_in,
    take_in_more,
    warn_if_unconventional,
)


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A subclass stores the settings below, calls `_take_in` in ``fit``, and keeps the schema and population."""

    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    _takes_dask: ClassVar = False

    pos_label: Any
    random_state: Any
    sensitive_columns: Any

    _schema: Schema
    _population: Population

    @property
    def classes_(self) -> NDArray[Any]:
        """The two labels, in order."""
        return self._population.class_array

    @property
    def favourable_(self) -> Any:
        """The favourable label."""
        return self._population.classes[self._population.favourable]

    @property
    def n_features_in_(self) -> int:
        if self._schema.width is None:
            raise AttributeError("The model was not fitted on a table.")
        return self._schema.width - len(self._schema.sensitive)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if self._schema.names is None:
            raise AttributeError("The model was not fitted on named columns.")
        return np.array(self._schema.names, dtype=object)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`."""
        return self._accuracy(X, y, self.predict(X), sample_weight)

    def _accuracy(self, X: Any, y: Any, decisions: Any, sample_weight: Any) -> float:
        arguments = {"y": y, "decisions": decisions, "sample_weight": sample_weight, "X": X}
        right, total = over_rows(partial(_right, self._population.classes), arguments).sum(itself)
        if not total:
            raise ValueError("There are no rows to score, or every sample weight is zero. Give some rows.")
        return right / total

    def _take_in(self, given: Given, built_in: bool = True) -> tuple[Schema, Population, Intake]:
        if not self._takes_dask:
            refuse_dask(self._name, *given)
        schema, population, intake = take_in(given, self.sensitive_columns, self.pos_label, built_in, self._name)
        if self.pos_label is None:
            warn_if_unconventional(population.classes, "Set pos_label to say which it is.", stacklevel=4)
        if built_in and (leaked := set(population.groups.columns) & set(schema.names or ())):
            message = (
                f"The sensitive column {listing(sorted(leaked))} is also a feature, so decisions will depend on it. "
                "Drop it from X, or name it in sensitive_columns."
            )
            warnings.warn(message, UserWarning, stacklevel=4)
        return schema, population, intake

    def _take_in_more(self, given: Given) -> tuple[Population, Intake]:
        return take_in_more(given, self._schema, self._population, self._name)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    @property
    def _name(self) -> str:
        return type(self).__name__

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_population")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # fairness can cost any amount of accuracy
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _right(classes: list[Any], y: Any, decisions: NDArray[Any], sample_weight: Any, _: Any) -> tuple[float, float]:
    """The weight of the right decisions, and of all."""
    (codes, values), weight = factorize(single_column(y, "y")), check_weights(sample_weight, len(decisions))
    check_length("y", len(codes), "X", len(decisions))
    if unknown := [value for value in values if value not in classes] + [None] * bool(np.any(codes < 0)):
        raise ValueError(f"y holds {listing(unknown, 3)}. Give each row one of the model's labels: {listing(classes)}.")
    second = np.array([value == classes[1] for value in values], dtype=bool)[codes]
    return float(weight @ (second == (decisions == classes[1]))), float(weight.sum())
