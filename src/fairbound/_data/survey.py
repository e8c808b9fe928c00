"""The one way in for labels, groups and strata. Training, audits, comparisons, reports and monitoring all use it.

Data may come in many blocks. Each block is coded on its own (`survey_rows`), the small lists of values are merged
(`merge_surveys`), and each block is then renumbered to match (`Surveyed.numbered`), so that its counts can be added.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._base import argument
from fairbound._data.backends.blocks import Details, Floats
from fairbound._data.backends.partitions import is_partitioned
from fairbound._data.columns import (
    Coded,
    as_floats,
    check_length,
    factorize,
    factorize_named,
    refuse_missing,
    single_column,
)
from fairbound._data.features.exact_copies import Copies
from fairbound._data.features.frames import category_text
from fairbound._data.features.repeats import find_repeats
from fairbound._data.groups import HOPELESS, Groups, check_strata, code_groups, code_strata, merge_groups
from fairbound._data.known_groups.design import parsed_features
from fairbound._data.known_groups.matching import code_known
from fairbound._data.known_groups.memberships import corrected_memberships
from fairbound._data.labels import sorted_classes
from fairbound._data.probabilities import code_probabilities

EVERYONE = Groups((), ((),))
"""The single group of data that have no sensitive column."""


class FitArguments(NamedTuple):
    """The user's arguments, or one block of them, as they came.

    A ``person_id`` of False states that the rows are independent.
    """

    X: Any
    y: Any
    sensitive_features: Any = None
    sample_weight: Any = None
    gain: Any = None
    strata: Any = None
    group_probabilities: Any = None
    person_id: Any = None

    @classmethod
    def of(cls, rows: Any, name: str, most: int = 4) -> "FitArguments":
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
    """The values that some rows hold, and how many rows lack a label, a group or a stratum.

    Attributes:
        estimated: Whether the groups are only estimated, by probabilities.
        copies: In training data, the features that repeat the label or the groups.
        repeats: How the features show that people have several rows, if they do and no person was named.
        partly_known: Whether a column of known groups was given beside the probabilities.
    """

    labels: list[Any]
    groups: Groups
    strata: Groups | None
    estimated: bool
    missing_labels: int = 0
    missing_groups: int = 0
    missing_strata: int = 0
    copies: Copies = Copies()
    repeats: str | None = None
    partly_known: bool = False


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    """The survey of consecutive blocks, as if they were one."""
    labels = list(dict.fromkeys(label for each in surveys for label in each.labels))
    if len(labels) > HOPELESS:
        sorted_classes(labels)
    strata = [each.strata for each in surveys if each.strata is not None]
    merged = merge_groups(strata) if strata else None
    check_strata(int(np.count_nonzero(~merged.unknown)) if merged else 0)
    return Survey(
        labels,
        merge_groups(each.groups for each in surveys),
        merged,
        surveys[0].estimated,
        sum(each.missing_labels for each in surveys),
        sum(each.missing_groups for each in surveys),
        sum(each.missing_strata for each in surveys),
        Copies.common([each.copies for each in surveys]),
        next((each.repeats for each in surveys if each.repeats), None),
        surveys[0].partly_known,
    )


class Surveyed(NamedTuple):
    """A block's survey, and each row's position in its labels, groups and strata. A missing label is -1.

    A row whose group is only estimated stands with the likeliest. ``known`` is its known group or -1, if both were
    given, until the details have been `corrected`.
    """

    survey: Survey
    label: NDArray[np.intp]
    group: NDArray[np.intp]
    details: Details
    known: NDArray[np.intp] | None = None

    def only(self, rows: NDArray[Any]) -> "Surveyed":
        """Some of the rows, as if the others had not been there."""
        found, group, details = self.survey, self.group[rows], self.details.only(rows)
        label = Coded(self.label, found.labels).only(rows) if found.labels else Coded(self.label[rows], [])
        groups, group = (found.groups, group) if found.estimated else _used(found.groups, group)
        strata, stratum = (None, None) if found.strata is None else _used(found.strata, details.stratum)
        known = None if self.known is None else self.known[rows]
        return _surveyed(label, groups, group, strata, details._replace(stratum=stratum), known)

    def corrected(
        self, decisions: Sequence[Any] = (), numbers: Sequence[Any] = (), X: Any = None, copies: Floats | None = None
    ) -> "Surveyed":
        """With estimated groups corrected by the known ones, for counting these decisions or any made from ``X``.

        ``numbers`` are other columns, or None, that may bear on a row's group or on whether it is known.
        """
        if self.known is None or not len(self.known):
            return self
        labels = [repr(each) for each in self.survey.labels]
        cases = [self.label == labels.index(max(labels))] if labels else []
        details = corrected_memberships(
            self.details,
            self.known,
            int(np.count_nonzero(~self.survey.groups.unknown)),
            [*cases, *decisions],
            [each for each in numbers if each is not None],
            None if X is None else parsed_features(X),
            copies,
        )
        return self._replace(details=details, known=None)

    @property
    def traits(self) -> NDArray[np.intp]:
        """A code that one person's rows share. Neighbours share an estimated group, so the label is then part of it."""
        return (len(self.survey.labels) + 1) * self.group + self.label if self.survey.estimated else self.group

    def repeats_in(self, X: Any) -> str | None:
        """How the rows' features visibly repeat people, if they do."""
        return find_repeats(X, self.traits)

    def numbered(self, groups: Groups, strata: Groups | None) -> tuple[NDArray[np.intp], Details]:
        """Each row's group and details, as positions in the groups and the strata of all the blocks."""
        own, group, details = self.survey, self.group, self.details
        if strata and own.strata is not None:
            details = details._replace(stratum=strata.locate(own.strata)[details.stratum])
        if groups.values == own.groups.values:
            return group, details
        places = groups.locate(own.groups)
        if details.chances is not None:
            moved = np.eye(len(groups))[places]
            known = None if details.known is None else details.known @ moved
            details = details._replace(chances=details.chances @ moved, known=known)
        return places[group], details


def survey_rows(given: FitArguments, n_rows: int, label_name: str = "y", rows_name: str = "X") -> Surveyed:
    """Check and code one block's labels, groups and details. Any of them may be None.

    Messages call the labels ``label_name``, and the argument that has ``n_rows`` rows ``rows_name``.
    """
    _check_combination(given)
    label = Coded(np.broadcast_to(np.intp(-1), n_rows), [])
    groups, group, chances = EVERYONE, np.broadcast_to(np.intp(0), n_rows), None
    strata = stratum = gain = person = known = None
    if given.y is not None:
        label = factorize_named(single_column(given.y, label_name), label_name)
        check_length(label_name, len(label.codes), rows_name, n_rows)
    if given.sensitive_features is not None and given.group_probabilities is None:
        groups, group = code_groups(given.sensitive_features)
        check_length("sensitive_features", len(group), rows_name, n_rows)
    if given.group_probabilities is not None:
        groups, chances = code_probabilities(given.group_probabilities)
        check_length("group_probabilities", len(chances), rows_name, n_rows)
        group = chances.argmax(axis=1)
        if given.sensitive_features is not None:
            known = code_known(given.sensitive_features, groups, chances)
            group = np.where(groups.unknown[group] & (known >= 0), known, group)
    if given.strata is not None:
        strata, stratum = code_strata(given.strata)
        check_length("strata", len(stratum), rows_name, n_rows)
    if given.gain is not None:
        gain = _gain(given.gain, n_rows)
    if given.person_id is not None and given.person_id is not False:
        person = person_hashes(given.person_id)
        check_length("person_id", len(person), rows_name, n_rows)
    return _surveyed(label, groups, group, strata, Details(gain, stratum, chances, person), known)


def person_hashes(given: Any) -> NDArray[np.int64]:
    """A hash of each row's identifier. 7, 7.0 and "7" are one person, since files differ in how they hold numbers."""
    codes, values = factorize_named(single_column(given, "person_id"), "person_id")
    refuse_missing("person_id", np.count_nonzero(codes < 0), "Give each an identifier, or drop those rows.")
    digests = (blake2b(category_text(value).encode(errors="replace"), digest_size=8).digest() for value in values)
    return np.frombuffer(b"".join(digests), "<i8")[codes]


def check_known_in_memory(sensitive_features: Any, group_probabilities: Any, *others: Any) -> None:
    """Raise an error if known groups are to correct estimated ones in data that come in partitions."""
    both = sensitive_features, group_probabilities
    if all(each is not None for each in both) and is_partitioned(*both, *others):
        raise ValueError(
            f"{argument('sensitive_features')} together with {argument('group_probabilities')} needs all the rows in "
            "memory, so it does not run on Dask. Give the data, or a sample of them, in memory."
        )


def _check_combination(given: FitArguments) -> None:
    if given.group_probabilities is None:
        return
    if given.strata is not None:
        raise ValueError(
            f"{argument('strata')} cannot be combined with {argument('group_probabilities')}: the probabilities are "
            "not calibrated within strata. Give the true groups, or compare without strata throughout."
        )


def _surveyed(
    label: Coded, groups: Groups, group: NDArray[np.intp], strata: Groups | None, details: Details, known: Any
) -> Surveyed:
    missing = int(np.count_nonzero(label.codes < 0)), _n_unknown(groups, group), _n_unknown(strata, details.stratum)
    found = Survey(label.values, groups, strata, details.chances is not None, *missing, partly_known=known is not None)
    return Surveyed(found, label.codes, group, details, known)


def _n_unknown(groups: Groups | None, codes: Any) -> int:
    return int(np.count_nonzero(groups.unknown[codes])) if groups and groups.unknown.any() else 0


def _gain(given: Any, n_rows: int) -> Floats:
    try:
        gain = as_floats(single_column(given, "gain")).astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument('gain')} must be one column of numbers ({error}).") from error
    check_length("gain", len(gain), "X", n_rows)
    if bad := np.count_nonzero(~np.isfinite(gain)):
        raise ValueError(
            f"{argument('gain')} is missing or infinite in {bad:,} rows. Give a number for each, negative for a loss."
        )
    return gain


def _used(groups: Groups, codes: Any) -> tuple[Groups, NDArray[np.intp]]:
    codes, used = factorize(codes)
    return groups.only(used), codes
