"""Reading the table that a model is trained or certified on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._base import listing
from fairbound._data import MAX_GROUPS, group_name
from fairbound._files.convert import Converter
from fairbound._files.kinds import Column, Kind, infer_kind
from fairbound._files.numbers import typical_size
from fairbound._files.opening import Source, open_table
from fairbound._files.options import LISTED_COLUMNS, Caution, Note, Options
from fairbound._files.people import (
    Cuts,
    check_weights,
    lacking,
    read_amounts,
    read_groups,
    read_names,
    resolve_cuts,
    respell,
    respell_groups,
)
from fairbound._files.screening import MIXED, unusable, warn_of_copies
from fairbound._files.sides import HELD_OUT, TRAINING, Shares
from fairbound._files.streaming import converter_for
from fairbound._files.table import Rows, Table
from fairbound._files.text import counted, is_plain

_KINDS: dict[Any, Kind] = {pl.Float64: "number", pl.String: "category", pl.Boolean: "boolean"}
_OVERRIDES = dict.fromkeys(("identifiers", "free text"), " (--numeric or --categorical keeps a column)") | {
    MIXED: " (mend the text, or declare it with --missing, to keep a column as numbers)"
}


@dataclass(frozen=True)
class Roles:
    """The columns that are not features, as the user typed them, and the shares of the rows to keep apart."""

    target: str
    sensitive: Sequence[str]
    drop: Sequence[str] = ()
    weight: str | None = None
    cuts: Cuts = field(default_factory=dict)
    drop_missing: bool = False
    shares: Shares = field(default_factory=Shares)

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
        side: Whether each row is for training, held out, or for certification.
        source: How the features were read, as JSON, so that other files can be read alike.
        position: Where each row stood in the table, once some have been left out.
    """

    X: pl.DataFrame
    y: pl.Series
    groups: pl.DataFrame
    weight: pl.Series | None
    side: NDArray[np.int8]
    source: dict[str, Any]
    position: Any = field(default=None, kw_only=True)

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

    def only(self, chosen: NDArray[np.bool_]) -> "Examples":
        """The chosen rows."""
        self = replace(self, position=np.flatnonzero(chosen) if self.position is None else self.position[chosen])
        X, y, groups, weight = (None if part is None else part.filter(chosen) for part in self.parts())
        return replace(self, X=X, y=y, groups=groups, weight=weight, side=self.side[chosen])  # type: ignore[arg-type]

    def split(self) -> tuple["Examples", "Examples | None"]:
        """The rows to give to ``fit``, and the held-out rows if there are any."""
        held_out = self.side == HELD_OUT
        return (self.only(~held_out), self.only(held_out)) if held_out.any() else (self, None)

    def set_aside(self) -> Any:
        """Which rows nothing has been learned from."""
        return self.side != TRAINING

    def parts(self) -> tuple[Any, ...]:
        """The features, labels, groups and weights."""
        return self.X, self.y, self.groups, self.weight

    def arguments(self) -> dict[str, Any]:
        """The rows as ``fit`` and ``report`` take them."""
        return dict(zip(("X", "y", "sensitive_features", "sample_weight"), self.parts(), strict=True))


def read_training(
    path: Source, roles: Roles, options: Options, note: Note, side: NDArray[np.int8] | None = None
) -> Examples:
    """Read a table, of which every usable column without a role is a feature.

    Which columns those are, and their kinds, is judged on the training rows alone. ``side`` takes the place of a draw.
    """
    with open_table(path, [*roles.needed, *roles.drop], options, note) as table:
        roles = _resolve(roles, table)
        apart = [*roles.needed, *map(table.require, roles.drop)]
        apart += [later for name in apart for later in table.repeats.get(name, ())]
        candidates = [name for name in table.columns if name not in apart]
        rows = table.read([*roles.needed, *candidates], single=roles.needed)
    people, complete = _people(roles, rows, table)
    if side is None:
        side = people.side
        side[complete] = roles.shares.sides(int(complete.sum()))
    X, source = _features(candidates, rows, pl.Series(side == TRAINING), table)
    examples = replace(people, X=X, side=side, source=source)
    learned = examples.only(complete & (side == TRAINING))
    source["copies"] = list(map(list, warn_of_copies(learned.X, learned.y, learned.groups.to_dict())))
    source["left_out"] = dict.fromkeys(map(table.require, roles.drop), "dropped by name") | source["left_out"]
    return examples if complete.all() else examples.only(complete)


def read_more(path: Source, like: Pattern, roles: Roles, options: Options, note: Note, *salt: int) -> Examples:
    """Read another labelled table, with the features, labels and groups of the first."""
    with open_table(path, [*roles.needed, *(column.name for column in like.columns)], options, note) as table:
        roles = _resolve(roles, table)
        converter, single = converter_for(table, like.columns, like.source)
        rows = table.read([*roles.needed, *converter.columns], single=[*roles.needed, *single])
    X, (more, complete) = converter.convert(rows), _people(roles, rows, table)
    converter.report()
    groups = respell_groups(more.groups, like.groups, options)
    y, side = respell(more.y, like.labels, options), roles.shares.sides(len(complete), *salt)
    return Examples(X, y, groups, more.weight, side, like.source).only(complete)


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


def _people(roles: Roles, rows: Rows, table: Table) -> tuple[Examples, NDArray[np.bool_]]:
    """All the rows without their features, and which of them have every needed value."""
    y = read_names(roles.target, rows, table)
    amounts = read_amounts([*roles.cuts, *([] if roles.weight is None else [roles.weight])], rows, table)
    groups = read_groups(roles.sensitive, roles.cuts, amounts, rows, table)
    needed, weight = [y, *groups], None
    if roles.weight is not None:
        weight = amounts[roles.weight]
        check_weights(weight, rows)
        needed.append(weight)
    reasons = lacking(needed, rows, drop_missing=roles.drop_missing)
    if reasons.count():
        why = ", ".join(f"{size:,} {reason}" for reason, size in sorted(reasons.drop_nulls().value_counts().rows()))
        if not reasons.has_nulls() and table.whole:
            raise ValueError(f"Every row has a missing value ({why}). Check the column names.")
        lost = set(groups.drop_nulls().unique().rows()) - set(groups.filter(reasons.is_null()).unique().rows())
        gone = f" That leaves no row of {listing(sorted(map(group_name, lost)), most=MAX_GROUPS)}." * bool(lost)
        table.note(Caution(f"Left out {counted(reasons.count(), 'row')} with a missing value: {why}.{gone}"))
    return Examples(pl.DataFrame(), y, groups, weight, np.zeros(len(y), np.int8), {}), reasons.is_null().to_numpy()


def _features(
    candidates: list[str], rows: Rows, training: pl.Series, table: Table
) -> tuple[pl.DataFrame, dict[str, Any]]:
    options, seen = table.options, rows if training.all() else rows.only(training)
    forced: dict[str, Kind] = {table.require(name): "number" for name in options.numeric}
    forced |= {table.require(name): "category" for name in options.categorical}
    left_out = _before_reading(candidates, seen, table.repeats)
    columns = {
        name: Column(name, forced.get(name) or infer_kind(name, seen, table))
        for name in candidates
        if name not in left_out
    }
    converter = Converter(table, columns)
    values = converter.convert(rows)
    converter.report()
    learned, positions = values.filter(training) if columns else values, training.arg_true().cast(pl.Int64)
    left_out |= {c.name: why for c in learned if c.name not in forced and (why := unusable(c.name, c, positions))}
    for why in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == why]
        table.note(f"Left out as {why}: {listing(names, most=LISTED_COLUMNS)}{_OVERRIDES.get(why, '')}.")
    kept = [converter.columns[name] for name in columns if name not in left_out]
    if not kept:
        raise ValueError("No column is left to learn from. The table needs features besides the label and groups.")
    _describe(kept, rows.cells.height, table.note)
    source = converter.choices() | {
        "missing": list(options.missing),
        "not_missing": list(options.not_missing),
        "keep_spellings": options.keep_spellings,
        "repeated": list(table.repeats),
        "left_out": left_out,
        "numbers": {
            column.name: {
                "typical": _rounded(typical_size(learned[column.name])),
                "percent": converter.percentages.one.get(column.name),
            }
            for column in kept
            if column.kind == "number"
        },
    }
    if coded := [name for name, kind in forced.items() if kind == "number" and name in table.labelled]:
        source["coded"] = coded
    return pl.DataFrame([values[column.name] for column in kept]), source


def _before_reading(candidates: list[str], rows: Rows, repeats: Mapping[str, list[str]]) -> dict[str, str]:
    cells = rows.cells
    left_out = {name: "lists or binary data" for name in candidates if not is_plain(cells[name])}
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
