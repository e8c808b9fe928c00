"""The columns of a training table that have a role: labels, groups, weights, gains and strata."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._base import listing
from fairbound._data import MAX_GROUPS, group_name
from fairbound._files.examples import Examples
from fairbound._files.options import Caution
from fairbound._files.people import (
    Cuts,
    Indicators,
    check_weights,
    columns_of,
    lacking,
    read_amounts,
    read_groups,
    read_names,
    read_strata,
    resolve_cuts,
    resolve_groups,
)
from fairbound._files.sides import Shares
from fairbound._files.table import Rows, Table
from fairbound._files.text import counted

_KEEP_UNKNOWN = " To learn from rows of unknown group, in no gap, give --unknown-groups keep."


@dataclass(frozen=True)
class Roles:
    """The columns that have a role, as the user typed them, and the shares of the rows to keep apart.

    Of these, only ``strata`` is a feature too.
    """

    target: str
    sensitive: Sequence[str]
    drop: Sequence[str] = ()
    weight: str | None = None
    cuts: Cuts = field(default_factory=dict)
    drop_missing: bool = False
    shares: Shares = field(default_factory=Shares)
    indicators: Indicators = field(default_factory=dict)
    probabilities: Sequence[str] = ()
    gain: str | None = None
    strata: str | None = None
    keep_unknown: bool = False

    @property
    def apart(self) -> list[str]:
        """The columns whose role keeps them from being features."""
        return [name for _, name in self._named if name != self.strata]

    @property
    def needed(self) -> list[str]:
        """The columns that the table must have."""
        return [name for _, name in self._named]

    @property
    def amounts(self) -> list[str]:
        """Those of them that hold numbers."""
        return [name for name in (*self.cuts, self.weight, self.gain, *self.probabilities) if name is not None]

    @property
    def _named(self) -> list[tuple[str, str]]:
        named = [
            ("--target", self.target),
            *(("--sensitive", name) for name in self.sensitive if name not in self.indicators),
            *(("--indicators", name) for name in columns_of(list(self.indicators), self.indicators)),
            *(("--group-probability", name) for name in self.probabilities),
            ("--sample-weight", self.weight),
            ("--gain", self.gain),
            ("--strata", self.strata),
        ]
        return [(flag, name) for flag, name in named if name is not None]

    def resolved(self, table: Table) -> "Roles":
        """Under the table's own names."""
        sensitive, indicators = resolve_groups(self.sensitive, self.indicators, table)
        weight, gain, strata = (
            None if name is None else table.require(name) for name in (self.weight, self.gain, self.strata)
        )
        self = replace(
            self,
            target=table.require(self.target),
            sensitive=sensitive,
            indicators=indicators,
            probabilities=list(dict.fromkeys(map(table.require, self.probabilities))),
            weight=weight,
            gain=gain,
            strata=strata,
            cuts=resolve_cuts(self.cuts, [*(name for name in sensitive if name not in indicators), strata], table),
        )
        for name in self.needed:
            if len(flags := [flag for flag, other in self._named if other == name]) > 1:
                raise ValueError(
                    f"Column {name!r} can be only one of the things that it is given as: {' and '.join(flags)}."
                )
        return self


def read_people(roles: Roles, rows: Rows, table: Table) -> tuple[Examples, NDArray[np.bool_]]:
    """All the rows without their features, and which of them have every needed value."""
    y, amounts = read_names(roles.target, rows, table), read_amounts(roles.amounts, rows, table)
    weight, gain = (None if name is None else amounts[name] for name in (roles.weight, roles.gain))
    if weight is not None:
        check_weights(weight, rows)
    strata = read_strata(roles.strata, roles.cuts, amounts, rows, table)
    if estimated := bool(roles.probabilities):
        groups = pl.DataFrame([amounts[name] for name in roles.probabilities])
        known = groups.max_horizontal().rename(", ".join(groups.columns)).to_frame()  # unknown only if all are blank
    else:
        known = groups = read_groups(roles.sensitive, roles.cuts, amounts, rows, table, roles.indicators)
    required = [] if roles.keep_unknown else known.get_columns()
    needed = [column for column in (y, *required, weight, gain, strata) if column is not None]
    advice = _KEEP_UNKNOWN * any(column.has_nulls() for column in required)
    reasons = lacking(needed, rows, drop_missing=roles.drop_missing, advice=advice)
    if reasons.count():
        _note_left_out(reasons, None if estimated else groups, table)
    people = Examples(pl.DataFrame(), y, groups, weight, gain, strata, np.zeros(len(y), np.int8), {}, estimated)
    return people, reasons.is_null().to_numpy()


def _note_left_out(reasons: pl.Series, groups: pl.DataFrame | None, table: Table) -> None:
    why = ", ".join(f"{size:,} {reason}" for reason, size in sorted(reasons.drop_nulls().value_counts().rows()))
    if not reasons.has_nulls() and table.whole:
        raise ValueError(f"Every row has a missing value ({why}). Check the column names.")
    lost = set()
    if groups is not None:
        lost = set(groups.drop_nulls().unique().rows()) - set(groups.filter(reasons.is_null()).unique().rows())
    gone = f" That leaves no row of {listing(sorted(map(group_name, lost)), most=MAX_GROUPS)}." * bool(lost)
    table.note(Caution(f"Left out {counted(reasons.count(), 'row')} with a missing value: {why}.{gone}"))
