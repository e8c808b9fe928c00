"""Converting cells to values of a known type, batch by batch."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairbound._base import MOST_LISTED, listing
from fairbound._data import Column, factorize, trimmed
from fairbound._data.features.cleaning import categories, cleaned
from fairbound._data.features.frames import category_text
from fairbound._files.messages import Caution, counted, quote
from fairbound._files.parsing.ambiguity import FormatChoice, Readings
from fairbound._files.parsing.dates import check_short_years, naive, parse_dates
from fairbound._files.parsing.numbers import parse_numbers
from fairbound._files.parsing.percentages import PercentScale, has_sign
from fairbound._files.parsing.text import fold, is_scalar, merge_spellings, null_where, stripped
from fairbound._files.table import CellBatch, TableReader

_EXAMPLES = 3  # unseen categories quoted in a note: enough to recognise them, on one line


class Converter:
    """Converts one file's columns, and remembers across batches how it read them.

    Args:
        table: The open file.
        columns: The description of each, by its name in the file. The user's flags are added to it, and in
            training so is whatever the cells show.
        trained: The ``choices`` of the converter that read the training file, if there was one.
        features: Whether the columns are a model's features, which may have any type and may have missing values.
    """

    def __init__(
        self,
        table: TableReader,
        columns: Mapping[str, Column],
        trained: Mapping[str, Any] | None = None,
        *,
        features: bool = True,
    ) -> None:
        self.table, self._features = table, features
        self.columns = {name: _with_flags(column, name, table) for name, column in columns.items()}
        options, note = table.options, table.note
        # Another separator suggests another country's conventions.
        self._trained = trained if trained and trained.get("separator") == table.separator else {}
        self._formats = {
            "number": FormatChoice("--decimal", options.decimal, self._default_decimal, note),
            "date": FormatChoice("--date-order", options.date_order, self._default_order, note),
        }
        self._in_training = trained is None
        self._percentages = PercentScale(table, in_training=self._in_training)
        self._missing: Counter[str] = Counter()
        self._empty: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def convert(self, batch: CellBatch) -> pl.DataFrame:
        """The batch's values, under the names that ``columns`` gives them."""
        cells = {name: self._prepare(name, batch.cells[name]) for name in self.columns}
        readings: dict[str, Readings] = {}
        for name, column in self.columns.items():
            if column.kind in self._formats and cells[name].dtype == pl.String:
                readings[name] = (parse_numbers if column.kind == "number" else parse_dates)(cells[name])
                self._formats[column.kind].observe(name, readings[name])
        values = {}
        for name, column in self.columns.items():
            if column.kind == "category":
                values[column.name] = self._categories(name, cells[name], batch)
                continue
            found = cells[name]
            if name in readings:
                found = self._formats[column.kind].pick(name, readings.pop(name), batch)
            values[column.name] = self._checked(name, cells[name], found, batch)
        self._empty.update({name: each.null_count() for name, each in values.items() if each.has_nulls()})
        return pl.DataFrame(values)

    def choices(self) -> dict[str, Any]:
        """How the file was read, as JSON that a later converter takes as ``trained``."""
        return {
            "separator": self.table.separator,
            "decimal": self._formats["number"].shared,
            "date_order": self._formats["date"].shared,
        }

    def report(self) -> None:
        """Report what was found in all the batches."""
        note = self.table.note
        for kind, way, words in (
            ("number", "comma", "with a decimal comma"),
            ("date", "dmy", "with the day first"),
            ("date", "mdy", "with the month first"),
        ):
            choice = self._formats[kind]
            names = [name for name, chosen in choice.chosen.items() if chosen == way]
            if names and not choice.forced:
                note(f"Read {listing(names)} {words} ({choice.flag} overrides).")
        if self._missing:
            note(
                f"Read {listing(self._missing)} as missing, in {counted(self._missing.total(), 'cell')} "
                "(--not-missing overrides)."
            )
        if self._empty and self._features:
            counts = [f"{name!r} ({counted(count, 'row')})" for name, count in self._empty.most_common(MOST_LISTED)]
            more = f" and {len(self._empty) - MOST_LISTED:,} more" * (len(self._empty) > MOST_LISTED)
            note(f"Columns with missing values: {', '.join(counts)}{more}.")
        for name, count in self._unseen.items():
            note(
                f"Column {name!r} has {counted(count, 'row')} with a category that the model does not tell apart, "
                f"such as {', '.join(map(quote, self._examples[name]))}. They are scored like rare categories."
            )

    def _default_decimal(self, cell: str, elsewhere: str | None) -> str | None:
        if self.table.separator is None:  # a spreadsheet's own numbers have points, whatever its text has
            if "," not in cell:
                return "point"
            elsewhere = None if elsewhere == "point" else elsewhere
        usual = self.table.separator == "," or ("," not in cell and self.table.separator != ";")
        return elsewhere or self._trained.get("decimal") or ("point" if usual else None)

    def _default_order(self, _cell: str, elsewhere: str | None) -> str | None:
        return elsewhere or self._trained.get("date_order")

    def _prepare(self, name: str, cells: pl.Series) -> pl.Series:
        """Values that are already of the right type stay so; all others become text, null where missing."""
        column = self.columns[name]
        if not is_scalar(cells):
            raise ValueError(f"Column {name!r} holds {cells.dtype}, which is not one plain value a row.")
        if column.kind == "category":
            if column.categories is not None:
                return cells
            cells = cells if cells.dtype == pl.String else _as_text(cells)
        elif column.kind == "duration" or (cells.dtype == pl.Duration and self._features):
            return pl.Series(name, cleaned(column, nw.from_native(cells, series_only=True)), nan_to_null=True)
        elif cells.dtype == pl.Duration:
            cells = cells.dt.total_microseconds() / 1e6
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        if column.kind == "date" and cells.dtype in (pl.Date, pl.Datetime):
            return naive(cells)
        if column.kind == "number" and (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
            return cells.cast(pl.Float64)
        text = stripped(cells)
        return self._blanked(text, text.str.to_lowercase().is_in(column.missing_words).fill_null(False))

    def _blanked(self, cells: pl.Series, missing: pl.Series) -> pl.Series:
        if missing.any():
            self._missing.update(dict(cells.filter(missing).rename("word").value_counts(sort=True).rows()))
        return null_where(cells, missing)

    def _checked(self, name: str, cells: pl.Series, values: pl.Series, batch: CellBatch) -> pl.Series:
        """Finish a column that is not categorical, and raise an error for a cell that could not be read."""
        column, kind = self.columns[name], self.columns[name].kind
        if kind == "boolean":
            values = _truth(cells, column).cast(pl.Boolean)
        elif kind == "number":
            if cells.dtype == pl.String and values.count() < cells.count() and not self._in_training:
                values = values.fill_null(_truth(cells, column))
            cells = self._without_codes(name, cells, values)
            values = null_where(values, cells.is_null() | ~values.is_finite().fill_null(True))
        if len(bad := (cells.is_not_null() & values.is_null()).arg_true()):
            raise self._unreadable(name, quote(cells[bad[0]]), batch.place(bad[0]), len(bad))
        if kind == "date" and cells.dtype == pl.String:
            check_short_years(name, cells, values)
        if kind != "number":
            return values
        values = self._percentages.scaled(name, column, cells, values)
        if self._in_training:
            grouped = cells.dtype == pl.String and self._decimal(name) == "comma" and cells.str.contains("[.]").any()
            percent = self._percentages.one.get(name)
            self.columns[name] = replace(self.columns[name], percent=percent, decimal_comma=bool(grouped))
        return values

    def _decimal(self, name: str) -> str:
        return self._formats["number"].forced or self._formats["number"].chosen.get(name, "point")

    def _without_codes(self, name: str, cells: pl.Series, values: pl.Series) -> pl.Series:
        """The cells, but for those whose value was declared missing: -999 is also -999.0, though not -999%."""
        if not (column := self.columns[name]).missing and not column.missing_numbers:
            return cells
        codes = parse_numbers(pl.Series(column.missing, dtype=pl.String))
        meant = codes[self._decimal(name)].fill_null(codes["point"]).drop_nulls()
        numbers = tuple(dict.fromkeys([*column.missing_numbers, *meant.drop_nans()]))
        self.columns[name] = replace(column, missing_numbers=numbers)
        return self._blanked(cells, values.is_in(numbers).fill_null(False) & ~has_sign(cells))

    def _unreadable(self, name: str, cell: str, place: str, count: int) -> ValueError:
        what = {"number": "a finite number", "date": "a date", "boolean": "true or false"}[self.columns[name].kind]
        others = f" (nor are {count - 1:,} more)" if count > 1 else ""
        like = "like the rest of the column" if self._in_training else "as this column was in training"
        advice = f"; if the column holds codes, give --categorical {name!r}." if self._in_training else "."
        if not self._features:
            advice = ". A weight, a score and a column to --cut must hold numbers."
        return ValueError(
            f"Column {name!r}, {place}: {cell} is not {what} written {like}{others}. "
            f"Correct the cell, or declare it with --missing {cell}{advice}"
        )

    def _categories(self, name: str, cells: pl.Series, batch: CellBatch) -> pl.Series:
        if (column := self.columns[name]).categories is None:
            return with_merged_spellings(cells, name, self.table)
        codes, values = factorize(cells)
        if self.table.separator and "" in values and "" in column.categories and "" not in column.not_missing:
            raise ValueError(
                f"Column {name!r}, {batch.place(int(np.argmax(codes == values.index(''))))}: the model tells an empty "
                f"text from a missing value, and a text file does not. Say which an empty cell is, with --missing "
                f"{f'{name}='!r} or --not-missing {f'{name}='!r}."
            )
        found, known = categories(column, values, len(cells)), set(column.categories)
        if column.match == "exact" and not self.table.options.keep_spellings:
            _check_exact(column, [category for category in found if category is not None and category not in known])
        for value, category, count in zip(values, found, np.bincount(codes + 1)[1:].tolist(), strict=True):
            if category is None and (text := trimmed(category_text(value))):
                self._missing[text] += count
            elif category is not None and known and category not in known:
                self._unseen[name] += count
                if len(examples := self._examples.setdefault(name, [])) < _EXAMPLES and category not in examples:
                    examples.append(category)
        return pl.Series([*found, None], dtype=pl.String).gather(codes)


def _check_exact(column: Column, unseen: list[str]) -> None:
    """A model that an earlier release trained in Python has no clean-up, so the meaning of untidy cells is unclear."""
    tolerant = replace(column, match="folded")
    for text in unseen:
        if (meant := tolerant.category(text)) != text:
            meaning = quote(meant) if meant else "a missing value"
            raise ValueError(
                f"Column {column.name!r} holds {quote(text)}, which may mean {meaning}, but this model matches "
                "categories exactly. Tidy such cells or train the model again; or give --keep-spellings to read them "
                "as unseen categories, as Python does."
            )


def _with_flags(column: Column, name: str, table: TableReader) -> Column:
    """The description with the user's flags. A code for another column, such as ``race=9``, is left out."""
    options = table.options.for_column(name)

    def own(known: tuple[str, ...], codes: Any) -> tuple[str, ...]:
        codes = (code for code in codes if "=" not in code[1:] or table.find(code.rpartition("=")[0]) is None)
        return tuple(dict.fromkeys([*known, *codes]))

    missing, real = own(column.missing, options.missing), own(column.not_missing, options.not_missing)
    column = replace(column, missing=missing, not_missing=real)
    if column.categories is not None and "" in missing:
        column = replace(column, categories=tuple(filter(None, column.categories)))
    if column.match == "exact":
        return replace(column, spellings=(*column.spellings, *((code, None) for code in missing)))
    return replace(column, match="trimmed") if options.keep_spellings else column


def _as_text(cells: pl.Series) -> pl.Series:
    """Typed cells under the names that Python gives them as categories."""
    codes, values = factorize(cells)
    return pl.Series(cells.name, [*map(category_text, values), None], pl.String).gather(codes)


def with_merged_spellings(
    text: pl.Series, name: str, table: TableReader, *, names: bool = False, copies: pl.Series | None = None
) -> pl.Series:
    """The text with each value in one spelling, unless they are to be kept apart. ``names`` are labels or groups."""
    if table.options.keep_spellings:
        return text
    text, changes = merge_spellings(text, numbers=names, copies=copies)
    if changes:
        old, new = next(iter(changes.items()))
        note = (
            f"Merged {counted(len(changes), 'other spelling')} in {name!r}, such as {quote(old)} into "
            f"{quote(new)} (--keep-spellings overrides)."
        )
        table.note(Caution(note) if names else note)
    return text


def _truth(text: pl.Series, column: Column) -> pl.Series:
    truths = column.truths | {"1": 1.0, "0": 0.0}
    return fold(text, numbers=True).replace_strict(truths, default=None, return_dtype=pl.Float64)
