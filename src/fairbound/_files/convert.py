"""Turning cells into values of a known kind, batch after batch."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import polars as pl

from fairbound._base import MOST_LISTED, listing
from fairbound._files.conventions import Convention, Readings
from fairbound._files.dates import naive, read_dates, warn_of_short_years
from fairbound._files.kinds import Column
from fairbound._files.numbers import read_numbers
from fairbound._files.options import Caution
from fairbound._files.percentages import Percentages, has_sign
from fairbound._files.table import Rows, Table
from fairbound._files.text import (
    Vocabulary,
    blank_out,
    counted,
    fold,
    is_plain,
    merge_spellings,
    quote,
    spelt_missing,
    tidy,
)

_TRUTH = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}
_EXAMPLES = 3  # unseen categories quoted in a note: enough to recognise them, on one line


class Converter:
    """Reads one table's columns, and remembers across batches how it read them.

    Args:
        table: The open table.
        columns: How to read each, by its name in the table.
        trained: The ``choices`` of the converter that read the training file, if there was one.
        features: Whether the columns are a model's features, whose kinds are free and whose gaps are filled.
    """

    def __init__(
        self,
        table: Table,
        columns: Mapping[str, Column],
        trained: Mapping[str, Any] | None = None,
        *,
        features: bool = True,
    ) -> None:
        self.table, self.columns, self._features = table, dict(columns), features
        options, note = table.options, table.note
        # Another separator suggests another country's conventions.
        self._trained = trained if trained and trained.get("separator") == table.separator else {}
        self._conventions = {
            "number": Convention("--decimal", options.decimal, self._presume_decimal, note),
            "date": Convention("--date-order", options.date_order, self._presume_order, note),
        }
        self._vocabularies = {
            name: Vocabulary(column.categories, exact=options.keep_spellings)
            for name, column in self.columns.items()
            if column.categories is not None
        }
        self._fresh = trained is None
        self.percentages = Percentages(table, in_training=self._fresh)
        self._missing: Counter[str] = Counter()
        self._empty: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def convert(self, rows: Rows) -> pl.DataFrame:
        """The batch's values, under the names that ``columns`` gives them."""
        cells = {name: self._prepare(name, rows.cells[name]) for name in self.columns}
        readings: dict[str, Readings] = {}
        for name, column in self.columns.items():
            if column.kind in self._conventions and cells[name].dtype == pl.String:
                readings[name] = (read_numbers if column.kind == "number" else read_dates)(cells[name])
                self._conventions[column.kind].observe(name, readings[name])
        values = {}
        for name, column in self.columns.items():
            if column.kind == "category":
                values[column.name] = self._categories(name, cells[name])
                continue
            found = cells[name]
            if name in readings:
                found = self._conventions[column.kind].pick(name, readings.pop(name), rows)
            values[column.name] = self._checked(name, cells[name], found, rows)
        self._empty.update({name: each.null_count() for name, each in values.items() if each.has_nulls()})
        return pl.DataFrame(values)

    def choices(self) -> dict[str, Any]:
        """How the file was read, as JSON that a later converter takes as ``trained``."""
        return {
            "separator": self.table.separator,
            "decimal": self._conventions["number"].shared,
            "date_order": self._conventions["date"].shared,
        }

    def report(self) -> None:
        """Say what was found in all the batches."""
        note = self.table.note
        for kind, way, words in (
            ("number", "comma", "with a decimal comma"),
            ("date", "dmy", "with the day first"),
            ("date", "mdy", "with the month first"),
        ):
            convention = self._conventions[kind]
            names = [name for name, chosen in convention.chosen.items() if chosen == way]
            if names and not convention.forced:
                note(f"Read {listing(names)} {words} ({convention.flag} overrides).")
        if self._missing:
            note(
                f"Read {listing(self._missing)} as missing, in {counted(self._missing.total(), 'cell')} "
                "(--not-missing overrides)."
            )
        if self._empty and self._features:
            gaps = [f"{name!r} ({counted(count, 'row')})" for name, count in self._empty.most_common(MOST_LISTED)]
            more = f" and {len(self._empty) - MOST_LISTED:,} more" * (len(self._empty) > MOST_LISTED)
            note(f"Columns with missing values: {', '.join(gaps)}{more}.")
        for name, count in self._unseen.items():
            note(
                f"Column {name!r} has a category that was unseen or rare in training: {counted(count, 'row')}, "
                f"such as {', '.join(map(quote, self._examples[name]))}."
            )

    def _presume_decimal(self, cell: str, elsewhere: str | None) -> str | None:
        if self.table.separator is None:  # a spreadsheet's own numbers have points, whatever its text has
            if "," not in cell:
                return "point"
            elsewhere = None if elsewhere == "point" else elsewhere
        usual = self.table.separator == "," or ("," not in cell and self.table.separator != ";")
        return elsewhere or self._trained.get("decimal") or ("point" if usual else None)

    def _presume_order(self, _cell: str, elsewhere: str | None) -> str | None:
        return elsewhere or self._trained.get("date_order")

    def _prepare(self, name: str, cells: pl.Series) -> pl.Series:
        """Values that are already of the right type stay so; all others become text, null where missing."""
        kind, options = self.columns[name].kind, self.table.options
        if not is_plain(cells):
            raise ValueError(f"Column {name!r} holds {cells.dtype}, which is not one plain value a row.")
        if cells.dtype == pl.Duration:
            cells = cells.dt.total_microseconds() / 1e6
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        if kind == "date" and cells.dtype in (pl.Date, pl.Datetime):
            return naive(cells)
        if kind == "number" and (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
            return cells.cast(pl.Float64)
        text = tidy(cells)
        missing = spelt_missing(text, options, among_numbers=kind != "category")
        if missing.any() and name in self._vocabularies:
            missing &= self._vocabularies[name].locate(text).is_null()
        return self._blanked(text, missing)

    def _blanked(self, cells: pl.Series, missing: pl.Series) -> pl.Series:
        if missing.any():
            self._missing.update(dict(cells.filter(missing).rename("word").value_counts(sort=True).rows()))
        return blank_out(cells, missing)

    def _checked(self, name: str, cells: pl.Series, values: pl.Series, rows: Rows) -> pl.Series:
        """Finish a column that is not of categories, refusing cells that could not be read."""
        kind = self.columns[name].kind
        if kind == "boolean":
            values = _truth(cells).cast(pl.Boolean)
        elif kind == "number":
            if cells.dtype == pl.String and values.count() < cells.count() and not self._fresh:
                values = values.fill_null(_truth(cells))
            cells = self._without_codes(name, cells, values)
            values = blank_out(values, cells.is_null() | ~values.is_finite().fill_null(True))
        if len(bad := (cells.is_not_null() & values.is_null()).arg_true()):
            raise self._unreadable(name, quote(cells[bad[0]]), rows.place(bad[0]), len(bad))
        if kind == "date" and cells.dtype == pl.String:
            warn_of_short_years(name, cells, values)
        return self.percentages.scaled(name, self.columns[name], cells, values) if kind == "number" else values

    def _without_codes(self, name: str, cells: pl.Series, values: pl.Series) -> pl.Series:
        """The cells, but for those whose value was declared missing: -999 is also -999.0, though not -999%."""
        if not (missing := self.table.options.for_column(name).missing):
            return cells
        convention = self._conventions["number"]
        codes = read_numbers(pl.Series(list(missing), dtype=pl.String))
        meant = codes[convention.forced or convention.chosen.get(name, "point")].fill_null(codes["point"])
        return self._blanked(cells, values.is_in(meant.drop_nulls().to_list()).fill_null(False) & ~has_sign(cells))

    def _unreadable(self, name: str, cell: str, place: str, count: int) -> ValueError:
        what = {"number": "a finite number", "date": "a date", "boolean": "true or false"}[self.columns[name].kind]
        others = f" (nor are {count - 1:,} more)" if count > 1 else ""
        like = "like the rest of the column" if self._fresh else "as this column was in training"
        advice = f"; if the column holds codes, give --categorical {name!r}." if self._fresh else "."
        if not self._features:
            advice = ". A weight, a score and a column to --cut must hold numbers."
        return ValueError(
            f"Column {name!r}, {place}: {cell} is not {what} written {like}{others}. "
            f"Mend the cell, or declare it with --missing {cell}{advice}"
        )

    def _categories(self, name: str, text: pl.Series) -> pl.Series:
        if name not in self._vocabularies:
            return merged(text, name, self.table)
        vocabulary = self._vocabularies[name]
        positions = vocabulary.locate(text)
        unseen = text.filter(positions.is_null()).drop_nulls()
        if len(unseen):
            self._unseen[name] += len(unseen)
            self._examples.setdefault(name, unseen.unique(maintain_order=True).head(_EXAMPLES).to_list())
        return pl.Series(list(map(str, vocabulary.known)), dtype=pl.String).gather(positions).fill_null(text)


def merged(text: pl.Series, name: str, table: Table, *, names: bool = False) -> pl.Series:
    """The text with each value in one spelling, unless they are to be kept apart. ``names`` are labels or groups."""
    if table.options.keep_spellings:
        return text
    text, changes = merge_spellings(text, numbers=names)
    if changes:
        old, new = next(iter(changes.items()))
        note = (
            f"Merged {counted(len(changes), 'other spelling')} in {name!r}, such as {quote(old)} into "
            f"{quote(new)} (--keep-spellings overrides)."
        )
        table.note(Caution(note) if names else note)
    return text


def _truth(text: pl.Series) -> pl.Series:
    return fold(text, numbers=True).replace_strict(_TRUTH, default=None, return_dtype=pl.Float64)
