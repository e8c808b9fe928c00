"""The labels and groups of training rows, checked and reduced to one small integer per row."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import argument, check_choice, listing
from fairbound._data.backends.blocks import Details, Floats
from fairbound._data.coding import GroupLabelCoding
from fairbound._data.columns import (
    refuse_missing,
)
from fairbound._data.features.exact_copies import FEWEST_ROWS
from fairbound._data.groups import MAX_GROUPS, Groups, check_groups, merge_groups
from fairbound._data.labels import MOST_CLASSES, Target, conventional_favourable, sorted_classes
from fairbound._data.survey import Survey, Surveyed


@dataclass(frozen=True)
class Population:
    """The two labels in order, which of them is favourable, the groups, and the weight of each code.

    There may instead be several ``classes``, or none if the target is an amount. Every row is then coded as favourable,
    and its ``details.gain`` holds its amount or the position of its class.

    The rows may lie in ``strata``, and their groups may be only ``estimated``, under what the user will ``assume``.
    Estimated groups are ``partly_known`` if some rows' true groups correct them.
    The favourable label is ``guessed`` if neither the user nor a convention says which it is. ``read_columns``
    names the features that are the sensitive attribute itself. ``repeats`` says how the features of the rows that were
    checked last show several rows for each person, if they do and no ``person_id`` was given. It is not saved.
    If the rows were not ``labelled``, their label says whether an existing score alone would select them.
    """

    classes: list[Any]
    favourable: int
    groups: Groups
    weight: Floats
    strata: Groups | None = None
    estimated: bool = False
    assume: str | None = None
    guessed: bool = False
    read_columns: tuple[str, ...] = ()
    partly_known: bool = field(default=False, kw_only=True)
    labelled: bool = field(default=True, kw_only=True)
    repeats: str | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls, found: Survey, pos_label: Any = None, keep_unknown: bool = False, target: Target = "binary"
    ) -> "Population":
        """Check the survey of all the rows. The weights are left at 0 for the caller to add up."""
        refuse_missing("y", found.missing_labels)
        refuse_missing("strata", found.missing_strata)
        if found.missing_groups and not keep_unknown:
            raise ValueError(
                f"{'group_probabilities' if found.estimated else 'sensitive_features'} is missing (NaN or None) in "
                f"{found.missing_groups:,} rows. Fill it in, drop those rows, or have a FairClassifier learn from "
                f"them with {argument('unknown_groups', 'keep')}."
            )
        labels, groups = found.labels, found.groups
        if not labels:
            raise ValueError("There are no rows to learn from, or every sample weight is zero. Give some rows.")
        if np.inf in labels or -np.inf in labels:
            raise ValueError("y contains infinity. Give each row one of two labels.")
        classes = [] if target == "amount" else sorted_classes(labels, MOST_CLASSES if target == "classes" else 2)
        if pos_label is not None and pos_label not in classes:
            raise ValueError(f"pos_label={pos_label!r} is not one of the labels. Choose from: {listing(classes)}.")
        check_groups(groups)
        if len(groups) > MAX_GROUPS:
            raise ValueError(
                f"With those that lack a value there are {len(groups):,} groups, and the limit is {MAX_GROUPS}. "
                "Merge small groups, or use fewer sensitive columns."
            )
        if len(groups) < 2:
            raise ValueError(
                f"There is only one group ({listing(groups.names)}), so there is nothing to compare. "
                "Give rows from at least two groups."
            )
        if found.copies.of_label:
            raise ValueError(
                f"The feature {listing(found.copies.of_label)} is the label itself, or a recoding or a near copy of "
                "it, so a model would only repeat it. Drop it from the features (--drop)."
            )
        wanted = conventional_favourable(classes) if pos_label is None else pos_label
        favourable = 1 if wanted is None or len(classes) != 2 else classes.index(wanted)
        weight = np.zeros(2 * len(groups))
        return cls(
            classes,
            favourable,
            groups,
            weight,
            found.strata,
            found.estimated,
            partly_known=found.partly_known,
            repeats=found.repeats,
        )

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def check_groups_are_not_labels(self, rows: Floats) -> None:
        """Raise an error if the label was given as a sensitive column, given the number of rows of each code."""
        for column in () if self.estimated else self.groups.columns:
            known, places = self.groups.project((column,))
            by_label = np.equal.outer(np.arange(len(known)), places) @ self.coding.by_group(rows)
            if by_label.sum(axis=0).min() >= FEWEST_ROWS and not by_label.all(axis=1).any():
                raise ValueError(
                    f"The sensitive column {column!r} repeats the label: everyone in a group has the same label. "
                    f"Give the column that holds the groups as {argument('sensitive_features')}."
                )

    def check_binary(self, purpose: str) -> None:
        """Raise an error unless there are two classes, which ``purpose`` needs."""
        if not self.is_binary:
            kind, task = ("has several classes", "multiclass") if self.classes else ("is a regressor", "regression")
            raise ValueError(
                f"{purpose} needs a model with two classes, and this one {kind}. Use report, or audit its predictions "
                f"with {argument('task', task)}."
            )

    def check_favourable(self, purpose: str) -> None:
        """Raise an error if the favourable label, which ``purpose`` depends on, was only guessed."""
        if self.guessed:
            raise ValueError(
                f"{purpose} depends on which label is favourable, and fit was not told. Give FairClassifier or "
                f"PreferenceClassifier pos_label, one of {listing(self.classes)}."
            )

    def extended(self, found: Survey) -> "Population":
        """With the groups of further rows added, which must have the same labels and sensitive columns."""
        refuse_missing("y", found.missing_labels)
        refuse_missing("strata", found.missing_strata)
        for label in found.labels if self.classes else ():
            check_choice("label", label, self.classes)
        if self.strata and not found.strata:
            raise ValueError("The model compares groups within strata. Give the strata of these rows too.")
        self.groups.check_columns(found.groups)
        groups = merge_groups([self.groups, found.groups])
        check_groups(groups)
        strata = found.strata and merge_groups([self.strata or found.strata, found.strata])
        weight = np.zeros(2 * len(groups))
        return replace(
            self,
            groups=groups,
            weight=weight,
            strata=strata,
            estimated=found.estimated,
            partly_known=found.partly_known,
            repeats=found.repeats,
        )

    @property
    def coding(self) -> GroupLabelCoding:
        return GroupLabelCoding(len(self.groups), tuple(self.strata.names if self.strata else ()), self.assume)

    @property
    def class_array(self) -> NDArray[Any]:
        """The labels as an array that keeps their type."""
        return np.array(self.classes, dtype=None if len(set(map(type, self.classes))) == 1 else object)

    def code(self, block: Surveyed) -> tuple[NDArray[np.intp], Details]:
        """Each row's code, and its details in this population's numbering."""
        group, details = block.numbered(self.groups, self.strata)
        if not self.is_binary:
            if self.classes:
                positions = np.array([self.classes.index(label) for label in block.survey.labels], float)
                details = details._replace(gain=positions[block.label])
            return self.coding.of(group, 1), details
        favourable = np.array([label == self.classes[self.favourable] for label in block.survey.labels], np.intp)
        return self.coding.of(group, favourable[block.label]), details
