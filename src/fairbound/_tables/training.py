"""Reading the table that a model is trained or certified on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairbound._base.errors import listing
from fairbound._tables.convert import Converter
from fairbound._tables.kinds import Column, Kind, infer_kind
from fairbound._tables.numbers import typical_size
from fairbound._tables.opening import Source, open_table
from fairbound._tables.options import Note, Options
from fairbound._tables.people import (
    Cuts,
    check_weights,
    complete_rows,
    read_amounts,
    read_groups,
    read_names,
    resolve_cuts,
    respell,
)
from fairbound._tables.screening import MIXED, unusable, warn_of_copies
from fairbound._tables.streaming import converter_for
from fairbound._tables.table import Rows, Table
from fairbound._tables.text import counted

_KINDS: dict[Any, Kind] = {pl.Float64: "number", pl.String: "category", pl.Boolean: "boolean"}
_OVERRIDES = dict.fromkeys(("identifiers", "free text"), " (--numeric or --categorical keeps a column)") | {
    MIXED: " (mend the text, or declare it with --missing, to keep a column as numbers)"
}


@dataclass(frozen=True)
class Roles:
    """The columns that are not features, as the user typed them."""

    target: str
    sensitive: Sequence[str]
    drop: Sequence[str] = ()
    weight: str | None = None
    cuts: Cuts = field(default_factory=dict)
    drop_missing: bool = False

    @property
    def needed(self) -> list[str]:
        """The columns that every row must fill."""
        return [self.target, *self.sensitive, *([] if self.weight is None else [self.weight])]


class Pattern(NamedTuple):
    """All that is needed to read other rows like some examples: their columns, and distinct labels and groups."""

    columns: list[Column]
    labels: pl.Series
    groups: list[pl.Series]
    source: dict[str, Any]


@dataclass(frozen=True)
class Examples:
    """Labelled rows.

    Attributes:
        source: How the features were read, as JSON, so that other files can be read alike.
    """

    X: pl.DataFrame
    y: pl.Series
    groups: pl.DataFrame
    weight: pl.Series | None
    source: dict[str, Any]

    def labels(self) -> list[Any]:
        """The distinct labels, in order."""
        return self.y.unique().sort().to_list()

    def pattern(self) -> Pattern:
        """How these rows were read."""
        columns = [
            Column(
                values.name,
                _KINDS.get(values.dtype, "date"),
                tuple(values.drop_nulls().unique(maintain_order=True)) if values.dtype == pl.String else None,
            )
            for values in self.X
        ]
        labels, *groups = (values.unique(maintain_order=True) for values in (self.y, *self.groups))
        return Pattern(columns, labels, groups, self.source)

    def take(self, positions: Any) -> "Examples":
        """The rows at these positions."""
        weight = None if self.weight is None else self.weight.gather(positions)
        return Examples(self.X[positions], self.y.gather(positions), self.groups[positions], weight, self.source)

    def split(self, test_size: float, seed: int) -> tuple["Examples", "Examples | None"]:
        """Training rows, and held-out rows unless their share is 0.

        The split is purely random, because stratifying by label would void a certificate.
        """
        n_rows = len(self.y)
        if not (n_test := min(round(test_size * n_rows), n_rows - 1)):
            return self, None
        held_out = np.random.default_rng(seed).permutation(n_rows) < n_test
        return self.take(np.flatnonzero(~held_out)), self.take(np.flatnonzero(held_out))

    def parts(self) -> tuple[Any, ...]:
        """The features, labels, groups and weights."""
        return self.X, self.y, self.groups, self.weight

    def arguments(self) -> dict[str, Any]:
        """The rows as ``fit`` and ``report`` take them."""
        return dict(zip(("X", "y", "sensitive_features", "sample_weight"), self.parts(), strict=True))


def read_training(path: Source, roles: Roles, options: Options, note: Note) -> Examples:
    """Read a table, of which every usable column without a role is a feature."""
    with open_table(path, [*roles.needed, *roles.drop], options, note) as table:
        roles = _resolve(roles, table)
        apart = [*roles.needed, *map(table.require, roles.drop)]
        apart += [later for name in apart for later in table.repeats.get(name, ())]
        candidates = [name for name in table.columns if name not in apart]
        rows = table.read([*roles.needed, *candidates], single=roles.needed)
    X, source = _features(candidates, rows, table)
    examples = _examples(X, source, roles, rows, table)
    warn_of_copies(examples.X, examples.y, examples.groups.to_dict())
    return examples


def read_more(path: Source, like: Pattern, roles: Roles, options: Options, note: Note) -> Examples:
    """Read another labelled table, with the features, labels and groups of the first."""
    with open_table(path, [*roles.needed, *(column.name for column in like.columns)], options, note) as table:
        roles = _resolve(roles, table)
        converter, single = converter_for(table, like.columns, like.source)
        rows = table.read([*roles.needed, *converter.columns], single=[*roles.needed, *single])
    more = _examples(converter.convert(rows), like.source, roles, rows, table)
    converter.report()
    groups = [respell(new, old, options).rename(old.name) for new, old in zip(more.groups, like.groups, strict=True)]
    return replace(more, y=respell(more.y, like.labels, options), groups=pl.DataFrame(groups))


def _resolve(roles: Roles, table: Table) -> Roles:
    """The roles under the table's own names."""
    sensitive = list(dict.fromkeys(map(table.require, roles.sensitive)))
    roles = replace(
        roles,
        target=table.require(roles.target),
        sensitive=sensitive,
        weight=None if roles.weight is None else table.require(roles.weight),
        cuts=resolve_cuts(roles.cuts, sensitive, table),
    )
    for name in roles.needed:
        if roles.needed.count(name) > 1:
            raise ValueError(f"Column {name!r} can be only one of the target, a sensitive column and the weight.")
    return roles


def _examples(X: pl.DataFrame, source: dict[str, Any], roles: Roles, rows: Rows, table: Table) -> Examples:
    y = read_names(roles.target, rows, table)
    amounts = read_amounts([*roles.cuts, *([] if roles.weight is None else [roles.weight])], rows, table)
    groups = read_groups(roles.sensitive, roles.cuts, amounts, rows, table)
    needed, weight = [y, *groups], None
    if roles.weight is not None:
        weight = amounts[roles.weight]
        check_weights(weight, rows)
        needed.append(weight)
    keep = complete_rows(needed, rows, table, drop_missing=roles.drop_missing)
    examples = Examples(X, y, groups, weight, source)
    return examples if keep.all() else examples.take(keep.arg_true())


def _features(candidates: list[str], rows: Rows, table: Table) -> tuple[pl.DataFrame, dict[str, Any]]:
    options = table.options
    forced: dict[str, Kind] = {table.require(name): "number" for name in options.numeric}
    forced |= {table.require(name): "category" for name in options.categorical}
    left_out = _before_reading(candidates, rows, table.repeats)
    columns = {
        name: Column(name, forced.get(name) or infer_kind(name, rows, table))
        for name in candidates
        if name not in left_out
    }
    converter = Converter(table, columns)
    values = converter.convert(rows)
    converter.report()
    left_out |= {c.name: why for c in values if c.name not in forced and (why := unusable(c.name, c))}
    for why in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == why]
        table.note(f"Left out as {why}: {listing(names, most=30)}{_OVERRIDES.get(why, '')}.")
    kept = [converter.columns[name] for name in columns if name not in left_out]
    if not kept:
        raise ValueError("No column is left to learn from. The table needs features besides the label and groups.")
    _describe(kept, rows.cells.height, table.note)
    source = converter.choices() | {
        "missing": list(options.missing),
        "not_missing": list(options.not_missing),
        "keep_spellings": options.keep_spellings,
        "repeated": list(table.repeats),
        "numbers": {
            column.name: {
                "typical": _rounded(typical_size(values[column.name])),
                "percent": converter.percentages.one.get(column.name),
            }
            for column in kept
            if column.kind == "number"
        },
    }
    return pl.DataFrame([values[column.name] for column in kept]), source


def _before_reading(candidates: list[str], rows: Rows, repeats: Mapping[str, list[str]]) -> dict[str, str]:
    cells = rows.cells
    left_out = {
        name: "lists or binary data"
        for name in candidates
        if cells[name].dtype.is_nested() or cells[name].dtype in (pl.Binary, pl.Object)
    }
    for name in candidates:
        for later in repeats.get(name, ()):
            if later in candidates and cells[later].str.strip_chars().equals(cells[name].str.strip_chars()):
                left_out[later] = "repeats of an earlier column"
    return left_out


def _rounded(size: float | None) -> float | None:
    """The order of magnitude is enough, and a median would be some person's value."""
    return None if size is None else float(f"{size:.1g}")


def _describe(columns: list[Column], n_rows: int, note: Note) -> None:
    note(f"Read {counted(n_rows, 'row')} and {counted(len(columns), 'feature')}.")
    words = {
        "number": "Numbers",
        "category": "Categories",
        "boolean": "True or false",
        "date": "Dates, used as numbers",
    }
    for kind, word in words.items():
        if names := [column.name for column in columns if column.kind == kind]:
            note(f"{word}: {listing(names)}.")
