"""The groups that sensitive columns define.

A group is one combination of the columns' values. Groups are numbered by first appearance, so that no
result depends on what they are called.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import argument, listing
from fairbound._data.columns import Coded, check_length, declared_levels, factorize, factorize_named, named_columns

MAX_GROUPS = 200  # a bound has a row for each pair of groups, so the work grows with the square
MOST_STRATA = 1000  # more are most likely measurements, and leave most groups without rows in most strata
FEW_VALUES = 20  # up to so many different numbers are taken as codes; more may be measurements
HOPELESS = 100_000  # so many groups or labels are refused at once, and not passed on from block to block


@dataclass(frozen=True)
class Groups:
    """The sensitive columns' names, and each group's value in each of them (None where it is missing).

    ``declared`` pairs a column with the name of a value that it is known to allow, though perhaps no row has it.
    """

    columns: tuple[str, ...]
    values: tuple[tuple[Any, ...], ...]
    declared: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        """Each group as text, such as ``Black / Female``. Text is quoted where two would read alike."""
        names = [group_name(values) for values in self.values]
        shared = {name for name, groups in Counter(names).items() if groups > 1}
        return [
            group_name(map(repr, own)) if name in shared else name for name, own in zip(names, self.values, strict=True)
        ]

    @property
    def given(self) -> list[Any]:
        """Each group as the user gave it: a value of the sensitive column, or a tuple if there are several."""
        return [values if len(values) > 1 else values[0] for values in self.values]

    @property
    def unknown(self) -> NDArray[np.bool_]:
        """Whether each group lacks a value in some column."""
        return np.array([None in values for values in self.values], dtype=bool)

    def views(self, crossed: bool) -> list[tuple[str, ...]]:
        """The sets of columns that are compared: all together, or each on its own."""
        return [self.columns] if crossed else [(column,) for column in self.columns]

    def project(self, columns: tuple[str, ...]) -> tuple["Groups", NDArray[np.intp]]:
        """The known groups of some of the columns, and where each of these groups falls among them, or -1."""
        positions = [self.columns.index(column) for column in columns]
        own = Groups(columns, tuple(tuple(values[at] for at in positions) for values in self.values))
        known = Groups(columns, tuple(values for values in dict.fromkeys(own.values) if None not in values))
        return known, known.locate(own)

    def check_columns(self, other: "Groups") -> None:
        """Raise an error unless further rows have as many sensitive columns, in this order. Their names may differ."""
        given, own = other.columns, self.columns
        if len(given) != len(own) or (given != own and set(given) == set(own)):
            raise ValueError(f"The sensitive columns are {listing(given)}. Give {listing(own)}, as in training.")

    def only(self, kept: Iterable[int]) -> "Groups":
        """Some of the groups. The values of the others stay declared."""
        values = tuple(self.values[at] for at in kept)
        return Groups(self.columns, values, tuple(self._levels()) if len(values) < len(self) else self.declared)

    def uncovered(self, crossed: bool) -> list[str]:
        """The names of the declared values, and with ``crossed`` of the combinations, that no compared row has."""
        compared = [each for each in self.values if not crossed or None not in each]
        present = [
            {str(each[at]): each[at] for each in compared if each[at] is not None} for at in range(len(self.columns))
        ]
        names = [
            level if len(self.columns) == 1 else f"{level} ({column})"
            for column, level in self._levels()
            if level not in present[self.columns.index(column)]
        ]
        lacking = (
            (each for each in product(*(own.values() for own in present)) if each not in compared) if crossed else ()
        )
        return [*names, *map(group_name, islice(lacking, MAX_GROUPS))]

    def _levels(self) -> dict[tuple[str, str], None]:
        seen = (pair for values in self.values for pair in zip(self.columns, values, strict=True))
        return dict.fromkeys([*((column, str(value)) for column, value in seen if value is not None), *self.declared])

    def locate(self, other: "Groups") -> NDArray[np.intp]:
        """The number here of each of the other's groups, or -1 for one that is not here."""
        number = {values: index for index, values in enumerate(self.values)}
        return np.array([number.get(values, -1) for values in other.values], dtype=np.intp)


def group_name(values: Iterable[Any]) -> str:
    """A group's values as text."""
    return " / ".join(map(str, values))


def code_groups(sensitive_features: Any) -> tuple[Groups, NDArray[np.intp]]:
    """Find the groups in one sensitive column or several, and each row's group."""
    given = named_columns(sensitive_features, "group")
    columns = {name: factorize_named(column, f"Column {name!r}") for name, column in given.items()}
    if not columns:
        raise ValueError(f"{argument('sensitive_features')} has no columns. Give at least one, with one group per row.")
    first, *_ = columns
    crossed = Coded(np.zeros(len(columns[first].codes), np.intp), [()])
    for name, (codes, values) in columns.items():
        check_length(f"Sensitive column {name!r}", len(codes), repr(first), len(crossed.codes))
        if name == first and codes.min(initial=0) == 0:  # already numbered by first appearance
            crossed = Coded(codes, [(value,) for value in values])
            continue
        choices = [None, *values]
        joint = factorize(crossed.codes * len(choices) + codes + 1)
        pairs = (divmod(code, len(choices)) for code in joint.values)
        crossed = Coded(joint.codes, [(*crossed.values[old], choices[new]) for old, new in pairs])
    declared = tuple(
        (name, str(level))
        for name, column in given.items()
        for seen in [set(columns[name].values)]
        for level in declared_levels(column)
        if level not in seen
    )
    return Groups(tuple(columns), tuple(crossed.values), declared), crossed.codes


def code_strata(given: Any) -> tuple[Groups, NDArray[np.intp]]:
    """The strata, and each row's stratum. With several columns, a stratum is one combination of their values."""
    found, codes = code_groups(named_columns(given, "strata"))
    if len(found.columns) == 1:
        return Groups(("strata",), found.values, tuple(("strata", level) for _, level in found.declared)), codes
    places, names = factorize([None if blank else name for name, blank in zip(found.names, found.unknown, strict=True)])
    return code_groups({"strata": np.array([*names, None], dtype=object)[places[codes]]})


def merge_groups(parts: Iterable[Groups]) -> Groups:
    """The groups found in consecutive blocks of rows, as if they had been found in one."""
    parts = list(parts)
    columns = parts[0].columns  # further rows may call their columns otherwise
    declared = ((columns[part.columns.index(name)], level) for part in parts for name, level in part.declared)
    values = (values for part in parts for values in part.values)
    groups = Groups(columns, tuple(dict.fromkeys(values)), tuple(dict.fromkeys(declared)))
    if len(groups) > HOPELESS:
        check_groups(groups)
    return groups


def check_groups(groups: Groups) -> None:
    """Raise an error for a column that measures rather than names, and more groups than the limit."""
    for position, column in enumerate(groups.columns):
        values = {group[position] for group in groups.values} - {None}
        if _looks_continuous(values):
            raise ValueError(
                f"Sensitive column {column!r} looks continuous: {len(values)} different numbers from "
                f"{min(values):g} to {max(values):g}. Cut it into bands (numpy.digitize or pandas.cut; "
                f"--cut {column}=25,40 on the command line), or give it as text if the numbers are codes."
            )
    if sum(None not in values for values in groups.values) > MAX_GROUPS:
        raise ValueError(
            f"The sensitive columns define {len(groups):,} groups, and the limit is {MAX_GROUPS}. "
            "Merge small groups, or use fewer sensitive columns."
        )


def check_strata(count: int) -> None:
    """Raise an error for more strata than the limit."""
    if count > MOST_STRATA:
        raise ValueError(
            f"{argument('strata')} holds {count:,} different values, and the limit is {MOST_STRATA:,}. "
            "Merge them, or cut numbers into bands (--cut)."
        )


def _looks_continuous(values: set[Any]) -> bool:
    """Many numbers are measurements, unless they are whole and count up from 0 or 1 as codes do."""
    if len(values) <= FEW_VALUES or not all(isinstance(value, int | float) for value in values):
        return False
    return min(values) > 1 or max(values) > 2 * len(values) or any(value % 1 for value in values)
