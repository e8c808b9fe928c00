"""Deciding with one classifier for each group."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairbound._base import check_choice, listing
from fairbound._data import Floats, Groups, apply, refuse_dask
from fairbound._data.features.row_groups import group_positions, groups_of
from fairbound._drift import warn_if_far
from fairbound._estimators import TableClassifier
from fairbound._rates import share_of


class GroupwiseClassifier(TableClassifier):
    """A subclass's ``fit`` keeps a rule with one column for each group."""

    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__decision_function: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}

    @property
    def groups_(self) -> list[Any]:
        """The groups, in the order that every array of benefits uses.

        Each group is a value of the sensitive column, or a tuple of values if there are several columns.
        """
        return self.fitted_.population.groups.given

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Return each row's score from its own group's classifier.

        A score above 0 means that the model predicts `classes_[1]`. The scores of different groups are not on the same
        scale, so do not compare them.

        Args:
            X: The features, as for `predict`.
            sensitive_features: Each row's group. Leave it out if the model's `sensitive_columns` are in `X`.
        """
        scores, group = self._scores(X, sensitive_features)
        return self.fitted_.towards_second(scores[np.arange(len(group)), group])

    def predict(self, X: Any, *, sensitive_features: Any = None) -> NDArray[Any]:
        """Predict a label for each row, using the same labels as in training.

        This raises an error if a row's group is missing or was not seen in training.

        Args:
            X: The same features as in `fit`. They must be in memory.
            sensitive_features: Each row's group. Leave it out if the model's `sensitive_columns` are in `X`.
        """
        second = self.decision_function(X, sensitive_features=sensitive_features) > 0
        return self.classes_[second.astype(np.uint8)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        """Return the accuracy of `predict` on the given data.

        Args:
            X: The features, as for `predict`.
            y: The true labels.
            sample_weight: A weight for each row.
            sensitive_features: Each row's group. Leave it out if the model's `sensitive_columns` are in `X`.
        """
        return self._accuracy(X, y, self.predict(X, sensitive_features=sensitive_features), sample_weight)

    def benefits(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Return the share of each group that each group's classifier would select.

        The result has one row for each group of people, and one column for each group's classifier. The row is NaN for
        a group that does not appear in the data.

        Args:
            X: The features, as for `predict`.
            sensitive_features: Each row's group. Leave it out if the model's `sensitive_columns` are in `X`.
        """
        scores, group = self._scores(X, sensitive_features)
        accepted = np.column_stack([np.bincount(group, each > 0, len(scores.T)) for each in scores.T])
        return share_of(accepted, np.bincount(group, minlength=len(accepted))[:, None])

    def _scores(self, X: Any, sensitive_features: Any) -> tuple[Floats, NDArray[np.intp]]:
        """The rows' scores under every group's classifier, and each row's group."""
        check_is_fitted(self)
        refuse_dask(type(self).__name__, X, sensitive_features)
        fitted = self.fitted_
        scores = apply(fitted.rule.scores, X, fitted.schema, np.empty(0))
        warn_if_far(fitted.profile, fitted.schema, X, stacklevel=3)
        return scores, groups_of(fitted.schema, fitted.population.groups, X, sensitive_features)


def by_group(name: str, setting: Any, groups: Groups) -> list[Any]:
    """A setting's value for each group: the same for all, or from a mapping keyed by their values or names."""
    if not isinstance(setting, Mapping) and not hasattr(setting, "to_dict"):
        return [setting] * len(groups)
    given = dict(setting)
    keys = Groups(groups.columns, tuple(key if isinstance(key, tuple) else (key,) for key in given))
    found = dict(zip(group_positions(groups, keys).tolist(), zip(keys.names, given.values(), strict=True), strict=True))
    if -1 in found:
        check_choice("group", found[-1][0], groups.names)
    if absent := [group for at, group in enumerate(groups.names) if at not in found]:
        raise ValueError(f"{name} lacks {listing(absent)}. Give a value for every group.")
    return [found[at][1] for at in range(len(groups))]
