"""Selecting the features and inferring their types, from the training set alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from fairbound._base import listing
from fairbound._data import Column
from fairbound._files.messages import LISTED_COLUMNS, Note, counted
from fairbound._files.parsing.conversion import Converter
from fairbound._files.parsing.inference import describe_column, forced_kinds
from fairbound._files.parsing.numbers import typical_size
from fairbound._files.parsing.text import is_scalar
from fairbound._files.roles.screening import MIXED, why_unusable
from fairbound._files.table import CellBatch, TableReader

_OVERRIDES = dict.fromkeys(("identifiers", "free text"), " (--numeric or --categorical keeps a column)") | {
    MIXED: " (correct the text, or declare it with --missing, to keep a column as numbers)"
}


def select_features(
    candidates: list[str], batch: CellBatch, training: pl.Series, table: TableReader
) -> tuple[pl.DataFrame, list[Column], dict[str, Any]]:
    """The usable columns among the candidates, their description, and how the file was read."""
    options, seen = table.options, batch if training.all() else batch.only(training)
    forced = forced_kinds(table)
    left_out = _unusable_by_type(candidates, seen, table.repeats)
    columns = {
        name: describe_column(name, forced.get(name), seen, table) for name in candidates if name not in left_out
    }
    converter = Converter(table, columns)
    values = converter.convert(batch)
    converter.report()
    learned, positions = values.filter(training) if columns else values, training.arg_true().cast(pl.Int64)
    left_out |= {c.name: why for c in learned if c.name not in forced and (why := why_unusable(c.name, c, positions))}
    for why in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == why]
        table.note(f"Left out as {why}: {listing(names, most=LISTED_COLUMNS)}{_OVERRIDES.get(why, '')}.")
    kept = [converter.columns[name] for name in columns if name not in left_out]
    if not kept:
        raise ValueError("No column is left to learn from. The file needs features besides the label and groups.")
    _describe(kept, batch.cells.height, table.note)
    source = converter.choices() | {
        "missing": list(options.missing),
        "not_missing": list(options.not_missing),
        "keep_spellings": options.keep_spellings,
        "repeated": list(table.repeats),
        "left_out": left_out,
        "short_years": [each for each in options.short_years if table.find(each.rpartition("=")[0]) in columns],
    }
    if coded := [name for name, kind in forced.items() if kind == "number" and name in table.labelled]:
        source["coded"] = coded
    inputs = [_trained(each, batch.cells[each.name], values[each.name], training) for each in kept]
    return pl.DataFrame([values[column.name] for column in kept]), inputs, source


def _trained(column: Column, cells: pl.Series, values: pl.Series, training: pl.Series) -> Column:
    """The description under which these cells are read as these values again, by any engine."""
    if column.kind == "number":
        return replace(column, typical=_rounded(typical_size(values.filter(training))))
    if column.kind != "category":
        return column
    counts = values.drop_nulls().rename("value").value_counts().sort("count", "value", descending=[True, False])
    column = column.with_categories(counts["value"])
    if cells.dtype != pl.String:
        return column
    # The reader merges a few more spellings than a description does, such as full-width letters. Those are listed.
    pairs = pl.DataFrame({"cell": cells, "value": values}).drop_nulls("cell").unique().sort("cell").iter_rows()
    others = [(cell, value) for cell, value in pairs if column.category(cell) != value]
    return replace(column, spellings=(*column.spellings, *others))


def _unusable_by_type(candidates: list[str], batch: CellBatch, repeats: Mapping[str, list[str]]) -> dict[str, str]:
    cells = batch.cells
    left_out = {name: "lists or binary data" for name in candidates if not is_scalar(cells[name])}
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
        "duration": "Durations, used as numbers of days",
    }
    for kind, word in words.items():
        if names := [column.name for column in columns if column.kind == kind]:
            note(f"{word}: {listing(names)}.")
