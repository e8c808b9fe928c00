"""Dates and durations in SPSS, Stata and SAS, which store a number and a display format.

Pyreadstat converts only some of the formats, and wraps a duration at 24 hours.
"""

import re
from datetime import datetime

import polars as pl

from fairbound._files.parsing.dates import date_if_midnight
from fairbound._files.table import TableReader

_MICROSECONDS = {"millisecond": 1e3, "second": 1e6, "day": 86_400e6}
_MONTHS = {"month": 1, "quarter": 3, "half": 6}
_STATA_WEEKS = 52  # in every year: the last week takes the spare days
_SAS = (
    (r"(DATE|DDMMYY.?|MMDDYY.?|YYMMDD.?|MMYY.?|YYMM.?|MONYY|YYMON|YYQR?.?|JULIAN|NLDATE)$", "day", "date"),
    (r"((WEEK|WORD)DAT[EX]|(E|B|IS)8601DA|EURDF(DD|DE|MY|WDX|WKX))$", "day", "date"),
    (r"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|DTMONYY|DTWKDATX|(E|B|IS)8601D[NTZ]|EURDFDT|NLDATM)$", "second", "date"),
    (r"(TIME|TIMEAMPM|TOD|HHMM|MMSS|(E|B|IS)8601TM)$", "second", "duration"),
)
_FORMATS = {
    "sav": (
        (r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)$", "second", "date"),
        (r"[DM]?TIME$", "second", "duration"),
    ),
    "dta": (
        (r"%-?t?d", "day", "date"),
        (r"%-?t[cC][Hh][HhMmSs:._ ]*([aA]\.?[mM]\.?)?$", "millisecond", "duration"),
        (r"%-?t[cC]", "millisecond", "date"),
        (r"%-?tw", "week", "date"),
        (r"%-?tm", "month", "date"),
        (r"%-?tq", "quarter", "date"),
        (r"%-?th", "half", "date"),
    ),
    "sas7bdat": _SAS,
    "xport": _SAS,
}
"""For each kind of file: the pattern of a format's name, the unit of the stored number, and what it means."""


def format_name(display: str | None) -> str:
    """The name of a format of SAS or SPSS, without its width: ``date9.`` is ``DATE``."""
    return re.sub(r"[0-9.]+$", "", display or "").upper()


def with_dates(cells: pl.Series, kind: str, display: str | None, table: TableReader) -> pl.Series:
    """A column as dates or durations if its display format says so. A period becomes its first day."""
    name = display or "" if kind == "dta" else format_name(display)
    found = next((rest for pattern, *rest in _FORMATS[kind] if re.match(pattern, name)), None)
    if found is None or not cells.dtype.is_numeric():
        return cells
    unit, meaning = found
    if meaning == "duration":
        durations = _elapsed(cells, unit)
        if table.is_given_as(cells.name, "category"):
            return (durations + datetime(1960, 1, 1)).dt.time() if _within_a_day(cells, unit) else cells
        return durations
    if table.is_given_as(cells.name, "number"):
        return cells
    if unit in _MICROSECONDS:
        moments = _elapsed(cells, unit) + (datetime(1582, 10, 14) if kind == "sav" else datetime(1960, 1, 1))
        return date_if_midnight(moments)
    periods = pl.lit(cells).floor().cast(pl.Int64)
    if unit == "week":
        first = pl.date(1960 + periods // _STATA_WEEKS, 1, 1) + pl.duration(weeks=periods % _STATA_WEEKS)
    else:
        first = pl.date(1960 + periods * _MONTHS[unit] // 12, periods * _MONTHS[unit] % 12 + 1, 1)
    return pl.select(first).to_series()


def _elapsed(cells: pl.Series, unit: str) -> pl.Series:
    return (cells.cast(pl.Float64) * _MICROSECONDS[unit]).round().cast(pl.Int64).cast(pl.Duration("us"))


def _within_a_day(cells: pl.Series, unit: str) -> bool:
    return bool(cells.is_between(0, _MICROSECONDS["day"] / _MICROSECONDS[unit], closed="left").all())
