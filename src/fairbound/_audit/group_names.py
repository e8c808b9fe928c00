"""What groups are called: indicator columns read as one, labels for codes, and the group that a user names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairbound._audit.audit_data import AuditData, Values
from fairbound._base import check_choice, listing
from fairbound._data import Groups, code_groups
from fairbound._render import reading_order

SEVERAL, NONE = "two or more", "none of these"
_MARKS = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(("0", "0.0", "false", "no"), False)


@dataclass(frozen=True)
class GroupNames:
    """``indicators`` gives an attribute's 0/1 columns, and ``labels`` a column's names for its codes."""

    indicators: Mapping[str, Sequence[str]] = field(default_factory=dict)
    labels: Mapping[Any, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        lists = self.indicators.values() if isinstance(self.indicators, Mapping) else [""]
        if any(isinstance(own, str) or not len(own) for own in lists):
            raise ValueError("indicators must map a name to a list of 0/1 columns, as in {'sex': ['male', 'female']}.")
        if not isinstance(self.labels, Mapping):
            raise ValueError("group_labels must map codes to names, as in {'sex': {1: 'Male', 2: 'Female'}}.")

    @classmethod
    def of(cls, indicators: Any = None, labels: Any = None) -> "GroupNames":
        """From the public arguments, which may be None."""
        return cls({} if indicators is None else indicators, {} if labels is None else labels)

    def columns(self, given: Iterable[str]) -> tuple[str, ...]:
        """The attributes that these sensitive columns make."""
        owners = {str(column): name for name, own in self.indicators.items() for column in own}
        return tuple(dict.fromkeys(owners.get(column, column) for column in given))

    def apply(self, counts: AuditData) -> AuditData:
        """The counts under the groups' final names."""
        if not (self.indicators or self.labels):
            return counts
        columns = self.columns(counts.groups.columns)
        labels = self._labels(columns)
        known = [*counts.groups.declared, *((name, str(each)) for name, own in self.indicators.items() for each in own)]
        known += [(column, str(code)) for column, own in labels.items() for code in own]
        by_text = {(column, str(code)): str(name) for column, own in labels.items() for code, name in own.items()}
        declared = [(pair[0], by_text.get(pair, pair[1])) for pair in known if pair[0] in columns]
        return counts.renamed(columns, self.renaming(counts.groups.columns), declared)

    def of_rows(self, sensitive_features: Any) -> Any:
        """Each row's group under its final name, for a caller that works on the rows and not on their counts."""
        if sensitive_features is None or not (self.indicators or self.labels):
            return sensitive_features
        groups, codes = code_groups(sensitive_features)
        named = list(map(self.renaming(groups.columns), groups.values))
        columns = enumerate(self.columns(groups.columns))
        return {name: np.fromiter((own[at] for own in named), object)[codes] for at, name in columns}

    def renaming(self, given: tuple[str, ...]) -> Callable[[Values], Values]:
        """The function from a group's values in these sensitive columns to its final ones."""
        indicators = {name: list(map(str, own)) for name, own in self.indicators.items()}
        for name, own in indicators.items():
            if name in given and name not in own:
                raise ValueError(f"{name!r} names both a sensitive column and a set of indicators. Rename one.")
            for column in own:
                check_choice("sensitive column in indicators", column, given)
        labels = self._labels(columns := self.columns(given))

        def labelled(column: str, value: Any) -> Any:
            own = labels.get(column, {})
            return None if value is None else own.get(value, own.get(str(value), value))

        def rename(values: Values) -> Values:
            row = dict(zip(given, values, strict=True))
            row |= {name: marked_group({column: row[column] for column in own}) for name, own in indicators.items()}
            return tuple(labelled(column, row[column]) for column in columns)

        return rename

    def _labels(self, columns: tuple[str, ...]) -> dict[str, Mapping[Any, Any]]:
        if all(isinstance(own, Mapping) for own in self.labels.values()):
            for name in self.labels:
                check_choice("sensitive column in group_labels", str(name), columns)
            return {str(name): own for name, own in self.labels.items()}
        if len(columns) > 1:
            raise ValueError(f"With several sensitive columns, give group_labels by column: {listing(columns)}.")
        return {columns[0]: self.labels}


def in_order(groups: Groups, columns: tuple[str, ...]) -> tuple[Groups, Any]:
    """The known groups of some columns in reading order, and where each of the groups falls among them, or -1."""
    known, places = groups.project(columns)
    order = sorted(range(len(known)), key=lambda at: [*map(reading_order, known.values[at])])
    return known.only(order), np.append(np.argsort(order), -1).astype(np.intp)[places]


def marked_group(row: dict[str, Any]) -> str | None:
    """The group of a row of indicators. With no 1 and some blank, it is unknown."""
    for column, value in row.items():
        if value is not None and str(value).lower() not in _MARKS:
            raise ValueError(
                f"Indicator column {column!r} holds {value!r}. It must hold 0, 1 or nothing. Correct it, or declare a "
                "code for unknown as missing (--missing)."
            )
    marked = [column for column, value in row.items() if _MARKS.get(str(value).lower())]
    if marked:
        return marked[0] if len(marked) == 1 else SEVERAL
    return None if None in row.values() else NONE
