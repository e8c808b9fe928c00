"""Reading labels, groups and amounts, and matching their spellings between columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import polars as pl

from fairbound._audit.group_names import marked_group
from fairbound._base import listing
from fairbound._data import FEW_VALUES, MAX_GROUPS, Column
from fairbound._files.messages import Caution, counted
from fairbound._files.options import Options
from fairbound._files.parsing.conversion import Converter, with_merged_spellings
from fairbound._files.parsing.text import Vocabulary, is_missing_word, is_scalar, null_where, stripped
from fairbound._files.table import CellBatch, TableReader
from fairbound._files.writing import unescaped


def parse_labels(name: str, batch: CellBatch, table: TableReader, *, real: Sequence[str] = ()) -> pl.Series:
    """A column of labels, decisions or groups, in the user's own spelling. The ``real`` words never mean missing.

    Text becomes numbers only if they print the same, or are so many that they must be measurements.
    """
    cells = batch.cells[name]
    if not is_scalar(cells) or cells.dtype == pl.Duration:
        raise ValueError(f"Column {name!r} holds {cells.dtype}, which cannot name a label or a group.")
    if cells.dtype == pl.Boolean:
        return cells
    if isinstance(cells.dtype, pl.Enum):
        _note_unused([level for level in cells.dtype.categories if level not in cells], name, table)
    text = unescaped(stripped(cells)) if table.separator else stripped(cells)
    missing = is_missing_word(text, replace(table.options, not_missing=[*table.options.not_missing, *real]))
    if missing.any():
        words, size = listing(text.filter(missing).unique().sort()), counted(batch.n_rows(missing), "row")
        is_guessed = is_missing_word(text.filter(missing), replace(table.options, missing=())).any()
        table.note(
            Caution(f"Read {words} in {name!r} as missing, in {size}{' (--not-missing overrides)' * is_guessed}.")
        )
    text = with_merged_spellings(null_where(text, missing), name, table, names=True, copies=batch.copies)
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
    if known.is_empty():
        return values
    text = values.cast(pl.String)
    positions = Vocabulary(known.to_list(), exact=options.keep_spellings).locate(text)
    matched = known.gather(positions).rename(values.name)
    if matched.count() == values.count():
        return matched
    if values.dtype == like.dtype:
        return matched.fill_null(values)
    return values


def parse_numeric(names: Sequence[str], batch: CellBatch, table: TableReader) -> pl.DataFrame:
    """Columns that must hold numbers."""
    converter = Converter(table, {name: Column(name, "number") for name in names}, features=False)
    amounts = converter.convert(batch)
    converter.report()
    return amounts


def parse_indicators(name: str, columns: Sequence[str], batch: CellBatch, table: TableReader) -> pl.Series:
    """Each row's group, by the rule that an audit applies to its counts."""
    marks = pl.DataFrame([parse_labels(column, batch, table) for column in columns])
    distinct = marks.unique(maintain_order=True)
    groups = pl.Series(name, [marked_group(row) for row in distinct.iter_rows(named=True)], pl.String)
    _note_unused([column for column in columns if column not in groups], name, table)
    found = marks.join(distinct.with_row_index(""), columns, "left", nulls_equal=True, maintain_order="left")
    return groups.gather(found[""])


def bands(values: pl.Series, points: Sequence[float]) -> pl.Series:
    """A band holds its lower end and not its upper one."""
    ends = [f"{point:.15g}" for point in points]
    names = [f"under {ends[0]}", *(f"{low} to under {high}" for low, high in pairwise(ends))]
    passed = sum(((values >= point).cast(pl.UInt32) for point in points[1:]), (values >= points[0]).cast(pl.UInt32))
    return pl.Series(values.name, [*names, f"{ends[-1]} and over"]).gather(passed)


def _note_unused(groups: list[str], name: str, table: TableReader) -> None:
    if groups:
        table.note(Caution(f"Not covered, for lack of rows: {listing(groups, most=MAX_GROUPS)} in {name!r}."))
