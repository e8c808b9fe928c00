"""Dates and times as people write them."""

import warnings
from datetime import datetime

import polars as pl

from fairbound._files.text import blank_out

_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")
_SHAPES = {
    r"^[0-9]{4}/[0-9]{1,2}/[0-9]{1,2}\b": ("%Y/%m/%d", "%Y/%m/%d"),
    r"^[0-9]{1,2}/[0-9]{1,2}/[0-9]{4}\b": ("%d/%m/%Y", "%m/%d/%Y"),
    r"^[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}\b": ("%d/%m/%y", "%m/%d/%y"),
    r"^[0-9]{1,2}/[A-Za-z]{3}/[0-9]{4}\b": ("%d/%b/%Y", "%d/%b/%Y"),
    r"^[0-9]{1,2}/[A-Za-z]{3}/[0-9]{2}\b": ("%d/%b/%y", "%d/%b/%y"),
}
"""Each way to write a date, with its format if the day comes first, and if the month does."""

DATETIME = pl.Datetime("us")


def read_dates(text: pl.Series) -> dict[str, pl.Series]:
    """The cells' moments if the day comes first, and if the month does; null where that makes no sense."""
    distinct = text.drop_nulls().unique()
    uniform = (
        distinct.str.replace(r"^([A-Za-z]{3})[A-Za-z]*\.? ([0-9]{1,2}),? ([0-9]{4})", "${2}/${1}/${3}")
        .str.replace(r"^([0-9]{1,2})[-/ ]?([A-Za-z]{3})[A-Za-z]*[-/ ]?([0-9]{2})", "${1}/${2}/${3}")
        .str.replace(r"^([0-9]+)[-.]([0-9]+)[-.]([0-9]+)", "${1}/${2}/${3}")
        .str.replace(r"(T[0-9]{2}:[0-9]{2})([-+Z])", "${1}:00${2}")  # without the T, 14:00-15:00 is a span
        .str.replace(r"([0-9])(?:T|, )([0-9])", "${1} ${2}")
        .str.replace(r" UTC$", "")
    )
    readings = [pl.repeat(None, len(distinct), dtype=DATETIME, eager=True)] * 2
    for shape, formats in _SHAPES.items():
        shaped = blank_out(uniform, ~uniform.str.contains(shape))
        parsed = {date: _parse(shaped, date) for date in set(formats)}
        readings = [old.fill_null(parsed[date]) for old, date in zip(readings, formats, strict=True)]
    return {
        order: text.replace_strict(distinct, reading, default=None, return_dtype=DATETIME)
        for order, reading in zip(("dmy", "mdy"), readings, strict=True)
    }


def warn_of_short_years(name: str, text: pl.Series, moments: pl.Series) -> None:
    """Two-digit years that land in the future are more often births in the last century."""
    if not text.filter(moments.dt.year() > datetime.now().year + 1).str.contains("[0-9]{4}").all():
        warnings.warn(
            f"Column {name!r} has two-digit years, which are read as 1970 to 2069, and some fall in the future. "
            "If they are past dates, such as births, export them with four digits.",
            stacklevel=2,
        )


def _parse(text: pl.Series, date: str) -> pl.Series:
    moments = pl.repeat(None, len(text), dtype=DATETIME, eager=True)
    for time in _TIMES:
        if moments.count() < text.count():
            moments = moments.fill_null(naive(text.str.to_datetime(date + time, time_unit="us", strict=False)))
    return moments


def naive(moments: pl.Series) -> pl.Series:
    """Dates or moments in one type, with those in a time zone turned to UTC."""
    if getattr(moments.dtype, "time_zone", None):
        moments = moments.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return moments.cast(DATETIME)
