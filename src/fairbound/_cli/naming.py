"""The flags that name groups, turned into the table's own spellings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from fairbound._audit import Naming


def indicator_columns(typed: Sequence[str], sensitive: Sequence[str]) -> dict[str, list[str]]:
    """Each attribute's 0/1 columns, from ``--indicators``."""
    found = {}
    for text in typed:
        name, _, columns = text.partition("=")
        if not name or not all(own := [column.strip() for column in columns.split(",")]):
            raise ValueError(f"--indicators takes a name and 0/1 columns, as in sex=male,female, but got {text!r}.")
        if name not in sensitive:
            raise ValueError(f"--indicators makes a sensitive column. Add --sensitive {name!r}.")
        found[name] = own
    return found


def naming(indicators: dict[str, list[str]], labels: Sequence[str], groups: "pl.DataFrame") -> "Naming":
    """The indicators, and the labels from ``--group-label``."""
    from fairbound._audit import Naming
    from fairbound._files.people import spell

    bare = Naming({name: [spell(column, groups.columns) for column in own] for name, own in indicators.items()})
    names: dict[str, dict[Any, str]] = {}
    for text in labels:
        code, _, label = text.partition("=")
        if not (code and label):
            raise ValueError(f"--group-label takes a code and its name, as in sex:1=Male, but got {text!r}.")
        column, code = _split(code, ":", "--group-label COLUMN:CODE=NAME", bare.columns(groups.columns))
        names.setdefault(column, {})[spell(code, _values(column, bare, groups))] = label
    return Naming(bare.indicators, names)


def named_groups(flag: str, typed: Sequence[str], names: "Naming", groups: "pl.DataFrame") -> dict[str, Any] | None:
    """The group that a flag names in each column, by its label or its code."""
    from fairbound._files.people import spell

    chosen: dict[str, Any] = {}
    for text in typed:
        column, group = _split(text, "=", f"{flag} COLUMN=GROUP", names.columns(groups.columns))
        labels = names.labels.get(column, {})
        value = spell(group, [*labels.values(), *_values(column, names, groups)])
        if chosen.setdefault(column, labels.get(value, value)) != labels.get(value, value):
            raise ValueError(f"{flag} names two groups of {column!r}. Give one.")
    return chosen or None


def presumed(words: dict[str, list[str]], names: "Naming") -> dict[str, list[str]]:
    """The words that may mean an unknown group, without those that were given a label."""
    return {column: [word for word in own if word not in names.labels.get(column, ())] for column, own in words.items()}


def _values(column: str, names: "Naming", groups: "pl.DataFrame") -> list[Any]:
    if column in names.indicators:
        return list(names.indicators[column])
    return groups[column].drop_nulls().unique(maintain_order=True).to_list()


def _split(text: str, mark: str, form: str, columns: Sequence[str]) -> tuple[str, str]:
    """A column and what is said of it. A lone column need not be named."""
    from fairbound._files.people import spell

    name, _, rest = text.partition(mark)
    if rest and (name := spell(name, columns)) in columns:
        return name, rest
    if len(columns) > 1:
        raise ValueError(f"With several sensitive columns, give {form}, not {text!r}.")
    return columns[0], text
