"""The labels and groups of training rows, checked and reduced to one small integer per row.

A table in many blocks is coded block by block (`survey`), the small results are merged (`merge_surveys`), and
each block is then renumbered (`Population.code`).
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._base import check_choice, listing
from fairbound._data.blocks import Floats
from fairbound._data.columns import Coded, check_length, factorize, refuse_missing, single_column
from fairbound._data.groups import HOPELESS, Groups, check_groups, code_groups, merge_groups
from fairbound._data.kinds import Kinds
from fairbound._data.labels import sorted_classes


class Survey(NamedTuple):
    """What one block holds: its labels, its groups, and how many rows lack one."""

    labels: list[Any]
    groups: Groups
    missing_labels: int
    missing_groups: int


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    """The survey of consecutive blocks, as if they were one."""
    labels = list(dict.fromkeys(label for each in surveys for label in each.labels))
    if len(labels) > HOPELESS:
        sorted_classes(labels)
    missing = sum(each.missing_labels for each in surveys), sum(each.missing_groups for each in surveys)
    return Survey(labels, merge_groups(each.groups for each in surveys), *missing)


class Surveyed(NamedTuple):
    """A block's survey, and each row's position in its labels and groups."""

    survey: Survey
    label: NDArray[np.intp]
    group: NDArray[np.intp]

    def only(self, rows: NDArray[np.intp]) -> "Surveyed":
        """The same, as if the other rows had not been there."""
        label, group = Coded(self.label, self.survey.labels).only(rows), factorize(self.group[rows])
        return _surveyed(*label, group.codes, self.survey.groups.only(group.values))


def survey(n_rows: int, y: Any, sensitive_features: Any) -> Surveyed:
    """Code one block's labels and groups."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None. Give each row's true label.")
    if getattr(y, "shape", ())[1:] == (1,):
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Give y as one column."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    label, labels = factorize(single_column(y, "y"))
    check_length("y", len(label), "X", n_rows)
    if sensitive_features is None:
        raise ValueError(
            "fit needs each row's group: pass sensitive_features. In a Pipeline, pass it as "
            "<step name>__sensitive_features, or bare after sklearn.set_config(enable_metadata_routing=True)."
        )
    groups, group = code_groups(sensitive_features)
    check_length("sensitive_features", len(group), "X", n_rows)
    return _surveyed(label, labels, group, groups)


def _surveyed(label: NDArray[np.intp], labels: list[Any], group: NDArray[np.intp], groups: Groups) -> Surveyed:
    unknown = np.array([None in values for values in groups.values], dtype=bool)
    missing = int(np.count_nonzero(label < 0)), int(np.count_nonzero(unknown[group]))
    return Surveyed(Survey(labels, groups, *missing), label, group)


@dataclass(frozen=True)
class Population:
    """The two labels in order, which of them is favourable, the groups, and the weight of each kind of row."""

    classes: list[Any]
    favourable: int
    groups: Groups
    weight: Floats

    @classmethod
    def of(cls, found: Survey, pos_label: Any = None) -> "Population":
        """Check the survey of all the rows. The weights are left at 0 for the caller to add up."""
        refuse_missing("y", found.missing_labels)
        refuse_missing("sensitive_features", found.missing_groups)
        labels, groups = found.labels, found.groups
        if not labels:
            raise ValueError("There are no rows to learn from, or every sample weight is zero. Give some rows.")
        if np.inf in labels or -np.inf in labels:
            raise ValueError("y contains infinity. Give each row one of two labels.")
        classes = sorted_classes(labels)
        if pos_label is not None and pos_label not in classes:
            raise ValueError(f"pos_label={pos_label!r} is not one of the labels. Choose from: {listing(classes)}.")
        check_groups(groups)
        if len(groups) < 2:
            raise ValueError(
                f"There is only one group ({listing(groups.names)}), so there is nothing to compare. "
                "Give rows from at least two groups."
            )
        return cls(classes, 1 if pos_label is None else classes.index(pos_label), groups, np.zeros(2 * len(groups)))

    def extended(self, found: Survey) -> "Population":
        """With the groups of further rows added, which must have the same labels and sensitive columns."""
        refuse_missing("y", found.missing_labels)
        for label in found.labels:
            check_choice("label", label, self.classes)
        self.groups.check_columns(found.groups)
        groups = merge_groups([self.groups, found.groups])
        check_groups(groups)
        return Population(self.classes, self.favourable, groups, np.zeros(2 * len(groups)))

    @property
    def kinds(self) -> Kinds:
        return Kinds(len(self.groups))

    @property
    def class_array(self) -> NDArray[Any]:
        """The labels as an array that keeps their type."""
        return np.array(self.classes, dtype=None if len(set(map(type, self.classes))) == 1 else object)

    def code(self, block: Surveyed) -> NDArray[np.intp]:
        """Each row's kind."""
        favourable = np.array([label == self.classes[self.favourable] for label in block.survey.labels], np.intp)
        return self.kinds.of(self.groups.locate(block.survey.groups)[block.group], favourable[block.label])
