"""The labels and groups of training rows, checked and reduced to one small integer per row.

A table in many blocks is coded block by block (`survey`), the small results are merged (`merge_surveys`), and
each block is then renumbered (`Population.code`).
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._base import check_choice, listing
from fairbound._data.blocks import Details, Floats
from fairbound._data.columns import (
    Coded,
    as_floats,
    check_length,
    factorize,
    factorize_named,
    refuse_missing,
    single_column,
)
from fairbound._data.exact_copies import FEWEST_ROWS, Copies
from fairbound._data.groups import HOPELESS, MAX_GROUPS, Groups, check_groups, check_strata, code_groups, merge_groups
from fairbound._data.kinds import Kinds
from fairbound._data.labels import conventional_favourable, sorted_classes
from fairbound._data.probabilities import code_probabilities


class Given(NamedTuple):
    """The user's arguments, or one block of them, as they came."""

    X: Any
    y: Any
    sensitive_features: Any = None
    sample_weight: Any = None
    gain: Any = None
    strata: Any = None
    group_probabilities: Any = None

    @classmethod
    def of(cls, rows: Any, name: str, most: int = 4) -> "Given":
        """Further rows: the first of these arguments in order, or any of them by name."""
        if isinstance(rows, dict) and {"X", "y"} <= rows.keys() <= set(cls._fields):
            return cls(**rows)
        if not isinstance(rows, tuple | list) or not 2 <= len(rows) <= most:
            raise ValueError(
                f"Give {name} as (X, y, sensitive_features), as (X, y) with sensitive_columns, or as a dict of "
                "fit's arguments."
            )
        return cls(*rows)


class Survey(NamedTuple):
    """What one block holds: its labels, groups and strata, how many rows lack one, and if its groups are estimated.

    Of training rows, ``copies`` names the features that repeat the label or the groups.
    """

    labels: list[Any]
    groups: Groups
    missing_labels: int
    missing_groups: int
    strata: Groups | None
    estimated: bool
    copies: Copies = Copies()


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    """The survey of consecutive blocks, as if they were one."""
    labels = list(dict.fromkeys(label for each in surveys for label in each.labels))
    if len(labels) > HOPELESS:
        sorted_classes(labels)
    missing = sum(each.missing_labels for each in surveys), sum(each.missing_groups for each in surveys)
    strata = [each.strata for each in surveys if each.strata is not None]
    merged = merge_groups(strata) if strata else None
    check_strata(len(merged or ()))
    copies = Copies.common([each.copies for each in surveys])
    return Survey(labels, merge_groups(each.groups for each in surveys), *missing, merged, surveys[0].estimated, copies)


class Surveyed(NamedTuple):
    """A block's survey, and each row's position in its labels, groups and strata.

    A row whose group is only estimated stands with the likeliest.
    """

    survey: Survey
    label: NDArray[np.intp]
    group: NDArray[np.intp]
    details: Details


def survey(given: Given, n_rows: int, kept: NDArray[np.intp] | None) -> Surveyed:
    """Code one block's labels, groups and details, as if only the ``kept`` rows were there."""
    label, labels = _labels(given.y, n_rows)
    groups, group, chances = _groups(given, n_rows)
    strata, stratum = (None, None) if given.strata is None else _strata(given.strata, n_rows)
    details = Details(None if given.gain is None else _gain(given.gain, n_rows), stratum, chances)
    if kept is not None:
        (label, labels), group, details = Coded(label, labels).only(kept), group[kept], details.only(kept)
        if chances is None:
            groups, group = _used(groups, group)
        if strata is not None:
            strata, stratum = _used(strata, details.stratum)
            details = details._replace(stratum=stratum)
    missing = int(np.count_nonzero(label < 0)), int(np.count_nonzero(groups.unknown[group]))
    return Surveyed(Survey(labels, groups, *missing, strata, chances is not None), label, group, details)


def _labels(y: Any, n_rows: int) -> Coded:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None. Give each row's true label.")
    if getattr(y, "shape", ())[1:] == (1,):
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Give y as one column."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
    coded = factorize_named(single_column(y, "y"), "y")
    check_length("y", len(coded.codes), "X", n_rows)
    return coded


def _groups(given: Given, n_rows: int) -> tuple[Groups, NDArray[np.intp], Floats | None]:
    if given.group_probabilities is not None:
        if given.sensitive_features is not None:
            raise ValueError("group_probabilities takes the place of the sensitive columns. Give only one of the two.")
        groups, chances = code_probabilities(given.group_probabilities)
        check_length("group_probabilities", len(chances), "X", n_rows)
        return groups, chances.argmax(axis=1), chances
    if given.sensitive_features is None:
        raise ValueError(
            "fit needs each row's group: pass sensitive_features. In a Pipeline, pass it as "
            "<step name>__sensitive_features, or bare after sklearn.set_config(enable_metadata_routing=True)."
        )
    groups, group = code_groups(given.sensitive_features)
    check_length("sensitive_features", len(group), "X", n_rows)
    return groups, group, None


def _strata(given: Any, n_rows: int) -> tuple[Groups, NDArray[np.intp]]:
    strata, stratum = code_groups({"strata": single_column(given, "strata")})
    check_length("strata", len(stratum), "X", n_rows)
    refuse_missing("strata", np.count_nonzero(strata.unknown[stratum]))
    check_strata(len(strata))
    return strata, stratum


def _gain(given: Any, n_rows: int) -> Floats:
    try:
        gain = as_floats(single_column(given, "gain")).astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"gain must be one column of numbers ({error}).") from error
    check_length("gain", len(gain), "X", n_rows)
    if bad := np.count_nonzero(~np.isfinite(gain)):
        raise ValueError(f"gain is missing or infinite in {bad:,} rows. Give a number for each, negative for a loss.")
    return gain


def _used(groups: Groups, codes: Any) -> tuple[Groups, NDArray[np.intp]]:
    codes, used = factorize(codes)
    return groups.only(used), codes


@dataclass(frozen=True)
class Population:
    """The two labels in order, which of them is favourable, the groups, and the weight of each kind of row.

    The rows may lie in ``strata``, and their groups may be only ``estimated``, under what the user will ``assume``.
    The favourable label is ``guessed`` if neither the user nor a convention says which it is. ``read_columns``
    names the features that are the sensitive attribute itself.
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

    @classmethod
    def of(cls, found: Survey, pos_label: Any = None, keep_unknown: bool = False) -> "Population":
        """Check the survey of all the rows. The weights are left at 0 for the caller to add up."""
        refuse_missing("y", found.missing_labels)
        if found.missing_groups and not keep_unknown:
            raise ValueError(
                f"{'group_probabilities' if found.estimated else 'sensitive_features'} is missing (NaN or None) in "
                f"{found.missing_groups:,} rows. Fill it in, drop those rows, or have a FairClassifier learn from "
                "them with unknown_groups='keep'."
            )
        labels, groups = found.labels, found.groups
        if not labels:
            raise ValueError("There are no rows to learn from, or every sample weight is zero. Give some rows.")
        if np.inf in labels or -np.inf in labels:
            raise ValueError("y contains infinity. Give each row one of two labels.")
        classes = sorted_classes(labels)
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
                f"The feature {listing(found.copies.of_label)} is the label itself, or a recoding or a near copy of it, so "
                "a model would only repeat it. "
                "Drop it from the features (--drop)."
            )
        wanted = conventional_favourable(classes) if pos_label is None else pos_label
        favourable = 1 if wanted is None else classes.index(wanted)
        return cls(classes, favourable, groups, np.zeros(2 * len(groups)), found.strata, found.estimated)

    def check_groups_are_not_labels(self, rows: Floats) -> None:
        """Raise an error if the label was given as a sensitive column, given the number of rows of each kind."""
        for column in () if self.estimated else self.groups.columns:
            known, places = self.groups.project((column,))
            by_label = np.equal.outer(np.arange(len(known)), places) @ self.kinds.by_group(rows)
            if by_label.sum(axis=0).min() >= FEWEST_ROWS and not by_label.all(axis=1).any():
                raise ValueError(
                    f"The sensitive column {column!r} repeats the label: everyone in a group has the same label. "
                    "Give the column that holds the groups as sensitive_features."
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
        for label in found.labels:
            check_choice("label", label, self.classes)
        if self.strata and not found.strata:
            raise ValueError("The model compares groups within strata. Give the strata of these rows too.")
        self.groups.check_columns(found.groups)
        groups = merge_groups([self.groups, found.groups])
        check_groups(groups)
        strata = found.strata and merge_groups([self.strata or found.strata, found.strata])
        return replace(self, groups=groups, weight=np.zeros(2 * len(groups)), strata=strata, estimated=found.estimated)

    @property
    def kinds(self) -> Kinds:
        return Kinds(len(self.groups), tuple(self.strata.names if self.strata else ()), self.assume)

    @property
    def class_array(self) -> NDArray[Any]:
        """The labels as an array that keeps their type."""
        return np.array(self.classes, dtype=None if len(set(map(type, self.classes))) == 1 else object)

    def code(self, block: Surveyed) -> tuple[NDArray[np.intp], Details]:
        """Each row's kind, and its details in this population's numbering."""
        favourable = np.array([label == self.classes[self.favourable] for label in block.survey.labels], np.intp)
        places, details = self.groups.locate(block.survey.groups), block.details
        if self.strata and block.survey.strata is not None:
            details = details._replace(stratum=self.strata.locate(block.survey.strata)[details.stratum])
        if details.chances is not None:
            details = details._replace(chances=details.chances @ np.eye(len(self.groups))[places])
        return self.kinds.of(places[block.group], favourable[block.label]), details
