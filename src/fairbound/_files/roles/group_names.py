"""What the user typed to name groups, turned into the data set's own spellings."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from fairbound._audit import GroupNames
from fairbound._files.options import splits
from fairbound._files.roles.labels import spell


def group_naming(indicators: Mapping[str, Sequence[str]], labels: Sequence[str], groups: pl.DataFrame) -> GroupNames:
    """The indicators, and the labels from ``--group-label``."""

    bare = GroupNames({name: [spell(column, groups.columns) for column in own] for name, own in indicators.items()})
    known = _groups_by_column(bare, groups)
    names: dict[str, dict[Any, str]] = {}
    for text in labels:
        if not (pairs := splits(text, "=")):
            raise ValueError(f"--group-label takes a code and its name, as in sex:1=Male, but got {text!r}.")
        readings = [(*reading, label) for code, label in pairs for reading in _readings(code, ":", known)]
        column, code, label = _best(readings, known, "--group-label COLUMN:CODE=NAME", text)
        names.setdefault(column, {})[code] = label
    return GroupNames(bare.indicators, names)


def typed_codes(labels: Sequence[str]) -> list[str]:
    """Whatever ``--group-label`` could be naming. A word such as NA that has a label is a group, and not a blank."""
    return [word for text in labels for code, _ in splits(text, "=") for word in (code, code.rpartition(":")[2])]


def labelled(groups: pl.DataFrame, labels: Sequence[str]) -> pl.DataFrame:
    """The sensitive columns, with the names from ``--group-label`` in place of their codes."""
    for column, own in group_naming({}, labels, groups).labels.items():
        codes = groups[column].drop_nulls().unique()
        names = pl.Series([str(own.get(code, code)) for code in codes], dtype=pl.String)
        groups = groups.with_columns(groups[column].replace_strict(codes, names, return_dtype=pl.String))
    return groups


def named_groups(flag: str, typed: Sequence[str], groups: pl.DataFrame, names: GroupNames) -> dict[str, Any] | None:
    """The group that a flag names in each column, by its label or its code."""

    chosen: dict[str, Any] = {}
    known = _groups_by_column(names, groups) if typed else {}
    for text in typed:
        column, value = _best(_readings(text, "=", known), known, f"{flag} COLUMN=GROUP", text)
        group = names.labels.get(column, {}).get(value, value)
        if chosen.setdefault(column, group) != group:
            raise ValueError(f"{flag} names two groups of {column!r}. Give one.")
    return chosen or None


def without_labelled(words: dict[str, list[str]], names: GroupNames) -> dict[str, list[str]]:
    """The words that may mean an unknown group, without those that were given a label."""
    return {column: [word for word in own if word not in names.labels.get(column, ())] for column, own in words.items()}


def _groups_by_column(names: GroupNames, groups: pl.DataFrame) -> dict[str, list[Any]]:
    """Each sensitive attribute's labels and codes."""

    def codes(column: str) -> Sequence[Any]:
        return names.indicators.get(column) or groups[column].drop_nulls().unique(maintain_order=True).to_list()

    return {name: [*names.labels.get(name, {}).values(), *codes(name)] for name in names.columns(groups.columns)}


def _readings(text: str, mark: str, known: dict[str, list[Any]]) -> list[tuple[str, Any]]:
    """Each way to read the text as a column and a group, longest column name first.

    Both may contain the mark that separates them. A lone column need not be named.
    """

    pairs = [(spell(name, known), group) for name, group in reversed(splits(text, mark))]
    pairs += [(name, text) for name in known if len(known) == 1]
    return [(name, spell(group, known[name])) for name, group in pairs if name in known]


def _best(readings: Sequence[tuple[Any, ...]], known: dict[str, list[Any]], form: str, text: str) -> tuple[Any, ...]:
    """The first reading whose group exists, or else the first reading, so that a later error names its group."""
    if not readings:
        raise ValueError(f"With several sensitive columns, give {form}, not {text!r}.")
    return next((reading for reading in readings if reading[1] in known[reading[0]]), readings[0])
