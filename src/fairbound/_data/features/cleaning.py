"""Applying a column's description to cells in memory."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from fairbound._base import listing
from fairbound._data.backends.blocks import Floats
from fairbound._data.columns import factorize
from fairbound._data.features.description import MOST_DAYS, Column, form_of
from fairbound._data.features.frames import as_numbers, category_text, kind_of, native
from fairbound._data.features.spelling import folded, trimmed

GROUPED_BY_POINT = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
"""A numeral such as 1.234, which means 1234 in a file with decimal commas."""

DURATION = re.compile(r"(?:(-?[0-9]+) days?,? ?)?(?:([-+]?)([0-9]+):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?))?")
"""A duration as pandas, PostgreSQL and DuckDB write it, such as ``3 days 04:00:00``."""

_TELLING_ROWS = 30  # fewer cells of text could all be rare values by chance
_HELD = {"date": "dates", "duration": "durations"}


def cleaned(column: Column, cells: Any) -> NDArray[Any] | None:
    """The values that a model reads for a narwhals series or an array, or None if those are the cells themselves."""
    if column.kind == "category":
        distinct = factorize(native(cells.unique() if _is_text(cells) else cells)).values
        unchanged = categories(column, distinct, len(cells)) == list(map(category_text, distinct))
        # LightGBM and XGBoost tell categories by the column's type, so codes must not stay numbers.
        if unchanged and kind_of(cells) == "category":
            return None
        codes, values = factorize(native(cells))
        return np.array([*categories(column, values, len(cells)), None], object)[codes]
    if column.kind == "date":
        if isinstance(cells, nw.Series) and cells.dtype in (nw.Date, nw.Datetime):
            return None
        codes, values = factorize(native(cells))
        return np.array([*_each(column, values, _moment), None], "datetime64[us]")[codes]
    if holds_numbers(cells):
        if not (column.missing_numbers or column.kind == "duration"):
            return None
        numbers = as_numbers(cells, column.name) if isinstance(cells, nw.Series) else cells.astype(float)
    else:
        codes, values = factorize(native(cells))
        numbers = np.array([*_each(column, values, number), None], float)[codes]
    return checked_numbers(column, np.where(np.isin(numbers, column.missing_numbers), np.nan, numbers))


def holds_numbers(cells: Any) -> bool:
    """Whether the type of a narwhals series or an array is numeric or boolean."""
    if isinstance(cells, nw.Series):
        return cells.dtype.is_numeric() or cells.dtype == nw.Boolean
    return cells.dtype.kind in "biuf"


def categories(column: Column, values: Sequence[Any], n_rows: int) -> list[str | None]:
    """The category of each of the distinct values in so many rows. An unknown value stays as its own text.

    If the column has been recoded, as from F and M to words or to numbers, every row would lose the feature, so that is
    an error. One new value is no sign of that: it may be a new branch or product.
    """
    found, known = [column.category(category_text(value)) for value in values], column.categories or ()
    present = [text for text in dict.fromkeys(found) if text is not None]
    if not known or not present or not set(known).isdisjoint(present):
        return found
    many, typed = n_rows >= _TELLING_ROWS, not any(isinstance(value, str) for value in values)
    other_form = column.form is not None and column.form not in map(form_of, present)
    if (other_form and (many or typed)) or (many and column.complete and len(present) > 1):
        raise ValueError(
            f"Column {column.name!r} holds {listing(present, 3)}, but in training it held {column.form or 'values'} "
            f"such as {listing(known[:3])}. Write its categories as they were written in training. If they are all "
            "new, replace them with missing values."
        )
    return found


def number(column: Column, value: Any) -> float | None:
    """One cell of a column of numbers, booleans or durations. It raises an error for a cell that is none of those."""
    if isinstance(value, str):
        word = folded(value)
        if word in column.missing_words:
            return None
        if column.decimal_comma and GROUPED_BY_POINT.fullmatch(word):
            raise ValueError(value)
        if column.kind == "duration" and (found := DURATION.fullmatch(word)):
            days, sign, *clock = found.groups("0")
            seconds = float(np.dot(list(map(float, clock)), [3600, 60, 1]))
            value = timedelta(int(days), -seconds if sign == "-" else seconds)
        else:
            value = column.truths.get(word, word)
    if isinstance(value, timedelta) and column.seconds:
        return value / timedelta(seconds=column.seconds)
    try:
        return float(value)
    except OverflowError:  # a whole number beyond any float, for which the encoder raises an error
        return np.inf


def checked_numbers(column: Column, numbers: Floats) -> Floats:
    """The numbers, unless they stand for durations and are too large to be days."""
    if column.kind == "duration" and len(large := numbers[np.abs(numbers) > MOST_DAYS]):
        raise ValueError(
            f"Column {column.name!r} held durations in training, and now holds {large[0]:g}, which is too large to "
            "be a number of days. Give durations, or numbers of days."
        )
    return numbers


def _moment(column: Column, value: Any) -> date | None:
    if isinstance(value, str):
        if folded(value) in column.missing_words:
            return None
        value = datetime.fromisoformat(trimmed(value))
    if not isinstance(value, date):
        raise TypeError(value)
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) and value.tzinfo else value


def _each(column: Column, values: list[Any], read: Any) -> list[Any]:
    found = []
    for value in values:
        try:
            found.append(read(column, value))
        except (TypeError, ValueError):
            raise ValueError(
                f"Column {column.name!r} is read as {_HELD.get(column.kind, 'numbers')}, but holds {value!r:.60}. "
                "Convert the column to the type and the unit that it had in training."
            ) from None
    return found


def _is_text(cells: Any) -> bool:
    return isinstance(cells, nw.Series) and cells.dtype in (nw.String, nw.Categorical, nw.Enum)
