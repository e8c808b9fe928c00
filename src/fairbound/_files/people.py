"""The columns that say who a person is and what happened to them: groups, labels and weights."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import polars as pl

from fairbound._audit.naming import marked_group
from fairbound._base import listing
from fairbound._data import FEW_VALUES, MAX_GROUPS
from fairbound._files.convert import Converter, merged
from fairbound._files.kinds import Column
from fairbound._files.missing_codes import check_for_codes
from fairbound._files.options import Caution, Options
from fairbound._files.output import unescaped
from fairbound._files.percentages import has_sign
from fairbound._files.table import Rows, Table
from fairbound._files.text import Vocabulary, blank_out, counted, is_plain, spelt_missing, tidy

Cuts = Mapping[str, Sequence[float]]
"""The points at which to cut numeric sensitive columns into bands, by column."""
Indicators = Mapping[str, Sequence[str]]
"""The 0/1 columns, one a group, of each sensitive attribute that comes so."""


def read_names(name: str, rows: Rows, table: Table, *, real: Sequence[str] = ()) -> pl.Series:
    """A column of labels, decisions or groups, in the user's own spelling. The ``real`` words never mean missing.

    Text becomes numbers only if they print the same, or are so many that they must be measurements.
    """
    cells = rows.cells[name]
    if not is_plain(cells) or cells.dtype == pl.Duration:
        raise ValueError(f"Column {name!r} holds {cells.dtype}, which cannot name a label or a group.")
    if cells.dtype == pl.Boolean:
        return cells
    if isinstance(cells.dtype, pl.Enum) and (
        unused := [*filter(lambda each: each not in cells, cells.dtype.categories)]
    ):
        table.note(Caution(f"Not covered, for lack of rows: {listing(unused, most=MAX_GROUPS)} in {name!r}."))
    text = unescaped(tidy(cells)) if table.separator else tidy(cells)
    missing = spelt_missing(text, replace(table.options, not_missing=[*table.options.not_missing, *real]))
    if missing.any():
        words, size = listing(text.filter(missing).unique().sort()), counted(int(missing.sum()), "row")
        table.note(Caution(f"Read {words} in {name!r} as missing, in {size} (--not-missing overrides)."))
    text = merged(blank_out(text, missing), name, table, names=True)
    if name in map(table.require, table.options.categorical):
        return text
    distinct = text.drop_nulls().unique()
    for dtype in (pl.Int64, pl.Float64):
        numbers = distinct.cast(dtype, strict=False)
        same = numbers.cast(pl.String).equals(distinct)
        if len(distinct) and not numbers.has_nulls() and (same or len(distinct) > FEW_VALUES):
            return text.cast(dtype)
    return text


def spell(word: str, values: Iterable[Any]) -> Any:
    """The label or group among ``values`` that a typed word means, or else the word itself."""
    return Vocabulary(list(values)).spell(word)


def respell(values: pl.Series, like: pl.Series, options: Options) -> pl.Series:
    """Labels or groups in the spelling and type that another column has for them."""
    known = like.drop_nulls().unique(maintain_order=True)
    text = values.cast(pl.String)
    positions = Vocabulary(known.to_list(), exact=options.keep_spellings).locate(text)
    matched = known.gather(positions).rename(values.name)
    if matched.count() == values.count():
        return matched
    if values.dtype == like.dtype:
        return matched.fill_null(values)
    return values


def respell_groups(groups: pl.DataFrame, like: Iterable[pl.Series], options: Options) -> pl.DataFrame:
    """Sensitive columns under the names and in the spellings of others."""
    return pl.DataFrame([respell(new, old, options).rename(old.name) for new, old in zip(groups, like, strict=True)])


def read_amounts(names: Sequence[str], rows: Rows, table: Table) -> pl.DataFrame:
    """Columns that must hold numbers."""
    converter = Converter(table, {name: Column(name, "number") for name in names}, features=False)
    amounts = converter.convert(rows)
    converter.report()
    return amounts


def resolve_cuts(cuts: Cuts, sensitive: Sequence[str | None], table: Table) -> Cuts:
    """The cuts under the table's own names, each of which must be a sensitive column or the strata."""
    resolved = {table.require(name): sorted(set(points)) for name, points in cuts.items()}
    for name in resolved:
        if name not in sensitive:
            raise ValueError(f"--cut is for sensitive columns. Add --sensitive {name!r}.")
    return resolved


def columns_of(sensitive: Sequence[str], indicators: Indicators) -> list[str]:
    """The columns that these sensitive attributes are read from."""
    return [column for name in sensitive for column in indicators.get(name, [name])]


def resolve_groups(sensitive: Sequence[str], indicators: Indicators, table: Table) -> tuple[list[str], Indicators]:
    """The sensitive attributes and their indicators, under the table's own names."""
    resolved = {name: list(dict.fromkeys(map(table.require, own))) for name, own in indicators.items()}
    for name, own in resolved.items():
        if table.find(name) not in (None, *own):
            raise ValueError(f"{name!r} names both a column and a set of --indicators. Give the set another name.")
    return list(dict.fromkeys(name if name in resolved else table.require(name) for name in sensitive)), resolved


def read_groups(
    names: Sequence[str],
    cuts: Cuts,
    amounts: pl.DataFrame,
    rows: Rows,
    table: Table,
    indicators: Indicators,
    real: Callable[[str], Sequence[str]] = lambda _: (),
) -> pl.DataFrame:
    """The sensitive attributes; those with cuts are taken from ``amounts``.

    ``real`` gives the words that never mean missing in a column.
    """
    return pl.DataFrame(
        {
            name: read_indicated(name, indicators[name], rows, table)
            if name in indicators
            else _banded_or_named(name, cuts, amounts, rows, table, real(name))
            for name in names
        }
    )


def read_strata(name: str | None, cuts: Cuts, amounts: pl.DataFrame, rows: Rows, table: Table) -> pl.Series | None:
    """Each row's stratum, if there are strata."""
    return None if name is None else _banded_or_named(name, cuts, amounts, rows, table)


def _banded_or_named(
    name: str, cuts: Cuts, amounts: pl.DataFrame, rows: Rows, table: Table, real: Sequence[str] = ()
) -> pl.Series:
    if name not in cuts:
        return read_names(name, rows, table, real=real)
    if table.options.percent is None and has_sign(rows.cells[name]).any() and (amounts[name] < min(cuts[name])).all():
        raise ValueError(
            f"Column {name!r} holds percentages, and it is unclear whether --cut writes 12% as 0.12 or as 12. "
            "Give --percent fraction or --percent points."
        )
    check_for_codes(amounts[name].rename(name), cuts[name], table.options)
    return bands(amounts[name], cuts[name]).rename(name)


def read_indicated(name: str, columns: Sequence[str], rows: Rows, table: Table) -> pl.Series:
    """Each row's group, by the rule that an audit applies to its counts."""
    marks = pl.DataFrame([read_names(column, rows, table) for column in columns])
    distinct = marks.unique(maintain_order=True)
    groups = pl.Series(name, [marked_group(row) for row in distinct.iter_rows(named=True)], pl.String)
    if unused := [column for column in columns if column not in groups]:
        table.note(Caution(f"Not covered, for lack of rows: {listing(unused, most=MAX_GROUPS)} in {name!r}."))
    found = marks.join(distinct.with_row_index(""), columns, "left", nulls_equal=True, maintain_order="left")
    return groups.gather(found[""])


def bands(values: pl.Series, points: Sequence[float]) -> pl.Series:
    """A band holds its lower end and not its upper one."""
    ends = [f"{point:.15g}" for point in points]
    names = [f"under {ends[0]}", *(f"{low} to under {high}" for low, high in pairwise(ends))]
    passed = sum(((values >= point).cast(pl.UInt32) for point in points[1:]), (values >= points[0]).cast(pl.UInt32))
    return pl.Series([*names, f"{ends[-1]} and over"]).gather(passed)


def lacking(columns: Sequence[pl.Series], rows: Rows, *, drop_missing: bool, advice: str = "") -> pl.Series:
    """Why each row is left out for want of a value, or null. That is an error, unless such rows are to be dropped."""
    reasons = pl.repeat(None, rows.cells.height, dtype=pl.String, eager=True)
    for column in reversed(columns):
        if column.has_nulls():
            reasons = reasons.set(column.is_null(), f"with no value in {column.name!r}")
    if reasons.count() and not drop_missing:
        counts = ", ".join(f"{column.null_count():,} in {column.name!r}" for column in columns if column.has_nulls())
        raise ValueError(
            f"A needed value is missing in {counted(reasons.count(), 'row')} ({counts}), first in "
            f"{rows.place(reasons.is_not_null().arg_true()[0])}. Fill them in, or leave those rows out with "
            f"--drop-missing.{advice}"
        )
    return reasons


def check_weights(weights: pl.Series, rows: Rows) -> None:
    """Refuse a negative weight, naming its row."""
    for position in (weights < 0).arg_true().head(1):
        raise ValueError(
            f"Column {weights.name!r}, {rows.place(position)}: a weight or a count cannot be negative. Mend the cell."
        )
