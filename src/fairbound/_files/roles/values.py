"""Reading the values of the columns that have a role."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._data.probabilities import estimated_groups
from fairbound._files.messages import counted
from fairbound._files.options import Options
from fairbound._files.parsing.text import is_missing_word, is_scalar, null_where, nulls, stripped
from fairbound._files.roles.declaration import Roles
from fairbound._files.roles.group_names import labelled, typed_codes
from fairbound._files.roles.labels import bands, parse_indicators, parse_labels, parse_numeric, respell
from fairbound._files.roles.missing_codes import check_cut
from fairbound._files.table import CellBatch, TableReader

MOST_DISTINCT = 300  # more labels or groups than these are an error, so no more need be collected


class RoleValues(NamedTuple):
    """A data set's columns by role, with None for a role that no column has.

    Each is a polars series, or a frame for a role that several columns may have. On a cluster, each is
    `Blocks` of those. A missing value is null. ``left_out`` says why a row is to be left out, and is null if it counts.
    """

    target: Any = None
    prediction: Any = None
    period: Any = None
    groups: Any = None
    probabilities: Any = None
    strata: Any = None
    weight: Any = None
    counts: Any = None
    gain: Any = None
    person_id: Any = None
    features: Any = None
    left_out: Any = None
    stages: Any = None
    by: Any = None
    score: Any = None
    identifier: Any = None

    def present(self) -> dict[str, Any]:
        """The columns that are not None, by role."""
        return {role: column for role, column in self._asdict().items() if column is not None}

    def only(self, chosen: NDArray[np.bool_]) -> "RoleValues":
        """The rows where a mask is true."""
        return RoleValues(**{role: column.filter(chosen) for role, column in self.present().items()})

    def distinct(self, roles: Roles) -> "RoleValues":
        """The distinct labels, groups and strata. Every other column is emptied."""
        named = {"groups", "strata", "stages", "by", "target", "prediction"}
        named -= {role for role in ("target", "prediction") if getattr(roles, f"numeric_{role}")}
        found = {
            role: column.unique(maintain_order=True).head(MOST_DISTINCT**2) if role in named else column[:0]
            for role, column in self.present().items()
        }
        return RoleValues(**found)

    def respelt(self, known: "RoleValues", options: Options) -> "RoleValues":
        """With the labels, groups and strata named and spelt as in another part of the data."""
        changed: dict[str, Any] = {}
        for role, column in self.present().items():
            if (like := getattr(known, role)) is None:
                continue
            if role in ("target", "prediction"):
                changed[role] = respell(column, like, options)
            elif role in ("groups", "probabilities", "strata", "stages", "by"):
                pairs = zip(column, like, strict=True)
                changed[role] = pl.DataFrame([respell(new, old, options).rename(old.name) for new, old in pairs])
        return self._replace(**changed)

    def group_values(self) -> pl.DataFrame:
        """The groups that a flag can name: the sensitive columns, or else the names of the estimated groups."""
        if self.probabilities is None:
            return self.groups
        estimated = estimated_groups(self.probabilities.columns)
        return pl.DataFrame({estimated.columns[0]: estimated.names})


def read_role_cells(
    table: TableReader,
    roles: Roles,
    features: Iterable[str] = (),
    unique: Sequence[str] = (),
    sampled: Sequence[str] = (),
) -> CellBatch:
    """Read the cells of the roles' columns and of any features. See `TableReader.read` for the rest."""
    columns = list(map(table.require, roles.columns))
    return table.read([*columns, *features], unique=[*columns, *unique], sampled=sampled)


def parse_roles(
    roles: Roles,
    batch: CellBatch,
    table: TableReader,
    *,
    real_labels: Sequence[str] = (),
    real_groups: Mapping[str, Sequence[str]] | None = None,
) -> RoleValues:
    """Convert the cells of resolved roles to values.

    Args:
        roles: The roles, with the names that the file has.
        batch: The cells.
        table: The file that they came from.
        real_labels: Words such as NA that are labels here, and not missing values.
        real_groups: By sensitive column, such words that are groups.
    """
    numbers = parse_numeric(roles.numeric_columns, batch, table)

    def outcome(name: str | None, numeric: bool) -> pl.Series | None:
        if name is None:
            return None
        return numbers[name] if numeric else parse_labels(name, batch, table, real=real_labels)

    def categories(name: str, real: Sequence[str] = ()) -> pl.Series:
        if name in roles.indicators:
            return parse_indicators(name, roles.indicators[name], batch, table)
        if name in roles.cuts:
            check_cut(numbers[name], batch, roles.cuts[name], table.options)
            return bands(numbers[name], roles.cuts[name])
        return parse_labels(name, batch, table, real=real)

    def weights(name: str | None) -> pl.Series | None:
        if name is None:
            return None
        for position in (numbers[name] < 0).arg_true().head(1):
            raise ValueError(
                f"Column {name!r}, {batch.place(position)}: a weight or a count cannot be negative. Correct the cell."
            )
        return numbers[name]

    def frame(columns: Iterable[pl.Series | None]) -> pl.DataFrame | None:
        return pl.DataFrame(listed) if (listed := list(columns)) else None

    named = typed_codes(roles.labels)
    groups = frame(categories(name, [*(real_groups or {}).get(name, ()), *named]) for name in roles.sensitive)
    if roles.labels and groups is None:
        raise ValueError("--group-label names the codes of a --sensitive column. Give that column, or leave it out.")
    return RoleValues(
        target=outcome(roles.target, roles.numeric_target),
        prediction=outcome(roles.prediction, roles.numeric_prediction),
        period=None if roles.period is None else parse_names(batch.cells[roles.period], table.options, "period"),
        groups=labelled(groups, roles.labels) if groups is not None and roles.labels else groups,
        probabilities=frame(numbers[name] for name in roles.probabilities),
        strata=frame(map(categories, roles.strata)),
        stages=frame(outcome(name, False) for name in roles.stages),
        by=frame(map(categories, roles.by)),
        score=outcome(roles.score, True),
        weight=weights(roles.weight),
        counts=weights(roles.counts),
        gain=None if roles.gain is None else numbers[roles.gain],
        person_id=None if roles.person is None else parse_names(batch.cells[roles.person], table.options, "person"),
    )


def columns_in(*values: pl.Series | pl.DataFrame | None) -> list[pl.Series]:
    """The columns of some roles, of which each may have none, one or several."""
    return [
        column for each in values if each is not None for column in ([each] if isinstance(each, pl.Series) else each)
    ]


def missing_value_reasons(columns: Sequence[pl.Series], batch: CellBatch, roles: Roles, advice: str = "") -> pl.Series:
    """The reason to leave out each row that has a null in the columns. Without ``drop_missing``, raise an error."""
    reasons = nulls(batch.cells.height)
    for column in reversed(columns):
        if column.has_nulls():
            reasons = reasons.set(column.is_null(), f"with no value in {column.name!r}")
    if reasons.count() and not roles.drop_missing:
        counts = ", ".join(
            f"{batch.n_rows(column.is_null()):,} in {column.name!r}" for column in columns if column.has_nulls()
        )
        raise ValueError(
            f"A needed value is missing in {counted(batch.n_rows(reasons.is_not_null()), 'row')} ({counts}), first in "
            f"{batch.place(reasons.is_not_null().arg_true()[0])}. Fill them in, or leave those rows out with "
            f"--drop-missing.{advice}"
        )
    return reasons


def parse_names(cells: pl.Series, options: Options, what: str) -> pl.Series:
    """Text stays text, since 2024.1 and 2024.10 may be two months, unless it is all plain whole numbers."""
    if not is_scalar(cells):
        raise ValueError(f"Column {cells.name!r} holds {cells.dtype}, which cannot name a {what}.")
    if cells.dtype != pl.String:
        return cells.fill_nan(None) if cells.dtype.is_float() else cells
    text = stripped(cells)
    text = null_where(text, is_missing_word(text, options, among_numbers=True))
    numbers = text.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(text) else text
