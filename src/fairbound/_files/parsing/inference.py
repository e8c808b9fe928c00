"""Inferring a column's type: numbers, dates, durations, booleans or categories."""

from typing import Any

import polars as pl

from fairbound._data import DAY, Column, Kind
from fairbound._data.features.cleaning import DURATION
from fairbound._files.messages import counted, quote
from fairbound._files.parsing.dates import parse_dates
from fairbound._files.parsing.numbers import parse_numbers
from fairbound._files.parsing.text import is_missing_word, null_where, stripped
from fairbound._files.table import CellBatch, TableReader

_FEW_BAD, _FEW_BAD_SHARE = 2, 0.005  # so few unreadable cells are typing errors, and not categories
_FEW_WORDS, _MANY_VALUES = 3, 20  # so few words among so many different numbers most likely mean a missing value
_SAMPLE = 400  # cells tried first, so that a column of text is not parsed whole
# Half of a sample must look like this before the slow readers are tried: no code such as k12, and a date's three parts.
_LIKELY = {
    "number": r"^(?:\P{L}*[\d\p{Sc}]|\P{L}*\p{L}{0,3}\p{Sc}|\P{L}*\p{L}{2,3}\.? ?[-−]?[\d.,])",
    "date": r"[0-9][^0-9]+[0-9]",
}


def forced_kinds(table: TableReader) -> dict[str, Kind]:
    """The types that ``--numeric`` and ``--categorical`` give to columns."""
    forced: dict[str, Kind] = {table.require(name): "number" for name in table.options.numeric}
    return forced | {table.require(name): "category" for name in table.options.categorical}


def describe_column(name: str, forced: Kind | None, batch: CellBatch, table: TableReader) -> Column:
    """Describe a column, with the type that is ``forced`` or else inferred. Durations are read in days."""
    cells = batch.cells[name]
    text = stripped(cells).drop_nulls() if cells.dtype == pl.String and not forced else None
    written = text is not None and text.str.contains("day").any() and text.str.contains(f"^{DURATION.pattern}$").all()
    if written or (cells.dtype == pl.Duration and forced != "category"):
        return Column(name, "duration", seconds=DAY)
    return Column(name, forced or infer_kind(name, batch, table))


def infer_kind(name: str, batch: CellBatch, table: TableReader) -> Kind:
    """Infer the type. Numbers or dates with a few bad cells keep theirs, so that conversion names the bad row."""
    cells = batch.cells[name]
    if cells.dtype == pl.Boolean:
        return "boolean"
    if cells.dtype.is_numeric() or cells.dtype == pl.Duration:
        return "number"
    if cells.dtype in (pl.Date, pl.Datetime):
        return "date"
    if cells.dtype != pl.String:
        return "category"
    text = stripped(cells)
    text = null_where(text, is_missing_word(text, table.options, among_numbers=True))
    filled = text.drop_nulls()
    if filled.is_empty():
        return "category"
    sample = filled.gather_every(len(filled) // _SAMPLE + 1)
    if all(part.str.to_lowercase().is_in(["true", "false"]).all() for part in (sample, filled)):
        return "boolean"
    digits = all(part.str.contains("^[0-9]+$").all() for part in (sample, filled))
    if digits and filled.str.contains("^0.").any():
        if len(filled) > 2 * filled.n_unique():
            table.note(f"Read {name!r} as categories, because of its leading zeros (--numeric overrides).")
        return "category"
    kinds: dict[Kind, Any] = {"number": parse_numbers, "date": parse_dates}
    for kind, read in kinds.items():
        if 2 * sample.str.contains(_LIKELY[kind]).sum() <= len(sample):
            continue
        if 2 * _unreadable(sample, read).sum() >= len(sample):
            continue
        bad = _unreadable(text, read).arg_true()
        if len(bad) <= _FEW_BAD or len(bad) < _FEW_BAD_SHARE * len(filled):
            return kind
        n_words = text.gather(bad).n_unique()
        if n_words <= _FEW_WORDS and filled.n_unique() - n_words > _MANY_VALUES:
            return kind
        table.note(
            f"Read {name!r} as categories, because {counted(len(bad), 'cell')} of {len(filled):,} are not "
            f"{kind}s, first {quote(text[bad[0]])} in {batch.place(bad[0])}. If that means missing, say so "
            "with --missing."
        )
    return "category"


def _unreadable(text: pl.Series, read: Any) -> pl.Series:
    if read is parse_numbers and text.cast(pl.Float64, strict=False).count() == text.count():
        return text.is_null() & False
    first, second = read(text).values()
    return text.is_not_null() & first.is_null() & second.is_null()
