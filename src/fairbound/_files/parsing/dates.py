"""Parsing dates and times as people write them."""

from datetime import datetime

import polars as pl

from fairbound._files.messages import quote
from fairbound._files.parsing.text import null_where, nulls

_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")
_SHAPES = {
    r"^[0-9]{4}/[0-9]{1,2}/[0-9]{1,2}\b": ("%Y/%m/%d", "%Y/%m/%d"),
    r"^[0-9]{1,2}/[0-9]{1,2}/[0-9]{4}\b": ("%d/%m/%Y", "%m/%d/%Y"),
    r"^[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}\b": ("%d/%m/%y", "%m/%d/%y"),
    r"^[0-9]{1,2}/[A-Za-z]{3}/[0-9]{4}\b": ("%d/%b/%Y", "%d/%b/%Y"),
    r"^[0-9]{1,2}/[A-Za-z]{3}/[0-9]{2}\b": ("%d/%b/%y", "%d/%b/%y"),
}
"""Each way to write a date, with its format if the day comes first, and if the month does."""

_SHORT_YEAR = r"^(\s*[0-9]{1,2}(?:[-/.][0-9]{1,2}[-/.]|[-/ ]?[A-Za-z]{3,}[-/ ]?))([0-9]{2})([^0-9].*|)$"
_LAST_SHORT_YEAR = 69  # polars reads two-digit years as 1970 to 2069

DATETIME = pl.Datetime("us")


def parse_dates(text: pl.Series) -> dict[str, pl.Series]:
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
    readings = [nulls(len(distinct), DATETIME)] * 2
    for shape, formats in _SHAPES.items():
        shaped = null_where(uniform, ~uniform.str.contains(shape))
        parsed = {date: _parse(shaped, date) for date in set(formats)}
        readings = [old.fill_null(parsed[date]) for old, date in zip(readings, formats, strict=True)]
    return {
        order: text.replace_strict(distinct, reading, default=None, return_dtype=DATETIME)
        for order, reading in zip(("dmy", "mdy"), readings, strict=True)
    }


def check_short_years(name: str, text: pl.Series, moments: pl.Series) -> None:
    """Raise an error for two-digit years that land well in the future, since they may be births in the last century."""
    doubtful = text.str.contains(_SHORT_YEAR) & (moments.dt.year() > datetime.now().year + 1)
    for at in doubtful.arg_true().head(1):
        year = moments[at].year
        raise ValueError(
            f"Column {name!r} is ambiguous: {quote(text[at])} could be in {year - 100} or in {year}. Give "
            f"--short-years {name + '=past'!r} if no date lies in the future, or else {name + '=future'!r}. "
            "If the year comes first, export it with four digits."
        )


def with_full_years(cells: pl.Series, century: str) -> pl.Series:
    """Dates as text, with the century put before each two-digit year. ``century`` is past or future."""
    if cells.dtype != pl.String:
        return cells
    before, year, after = cells.str.extract_groups(_SHORT_YEAR).struct.unnest()
    last = datetime.now().year % 100 if century == "past" else _LAST_SHORT_YEAR
    digits = year.cast(pl.Int64)
    return (
        (before + (digits + 2000 - 100 * (digits > last).cast(pl.Int64)).cast(pl.String) + after)
        .fill_null(cells)
        .alias(cells.name)
    )


def _parse(text: pl.Series, date: str) -> pl.Series:
    moments = nulls(len(text), DATETIME)
    for time in _TIMES:
        if moments.count() < text.count():
            moments = moments.fill_null(naive(text.str.to_datetime(date + time, time_unit="us", strict=False)))
    return moments


def naive(moments: pl.Series) -> pl.Series:
    """Dates or moments in one type, with those in a time zone turned to UTC."""
    if getattr(moments.dtype, "time_zone", None):
        moments = moments.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return moments.cast(DATETIME)


def date_if_midnight(moments: pl.Series) -> pl.Series:
    """The moments as dates, if none has a time of day."""
    return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
