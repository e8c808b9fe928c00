"""Putting the values of a column of periods in order, and dates into weeks, months, quarters or years."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import pairwise
from typing import Any, NamedTuple

import polars as pl

from fairbound._base import listing
from fairbound._files.parsing.dates import parse_dates
from fairbound._reporting import Diagnostic, advisory

GRAINS = "day", "week", "month", "quarter", "year"
MOST_PERIODS = 1000  # each has a line in the report; more are most likely dates that were meant to be grouped

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3], name[:4])
}
_YEAR, _NAME, _MARK = r"(?P<year>(?:19|20)\d\d)", rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})", r"[-/._ ,']"
_FORMS = (
    ("day", rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)"),
    ("month", rf"{_YEAR}{_MARK}*m?(?P<month>\d\d?)"),
    ("month", rf"(?P<month>\d\d?){_MARK}+{_YEAR}"),
    ("month", rf"{_YEAR}{_MARK}*{_NAME}"),
    ("month", rf"{_NAME}{_MARK}*{_YEAR}"),
    ("month", rf"{_NAME}{_MARK}*(?P<short>\d\d)"),
    ("quarter", rf"{_YEAR}{_MARK}*q(?P<quarter>[1-4])"),
    ("quarter", rf"q(?P<quarter>[1-4]){_MARK}*{_YEAR}"),
    ("year", _YEAR),
)


class Calendar(NamedTuple):
    """The periods in order, each given value's place among them, and what was assumed to find the order."""

    periods: list[Any]
    places: dict[Any, int]
    assumption: Diagnostic | None


class _Dated(NamedTuple):
    """The moment at which each value begins, and how long a time a value stands for."""

    starts: list[datetime]
    grain: str
    assumption: Diagnostic | None = None


def calendar(values: list[Any], levels: Sequence[Any], every: str | None, date_order: str | None) -> Calendar:
    """Order the distinct values, which come as they first appeared. ``levels`` are those of an ordered column."""
    if not values:
        raise ValueError("No row has a period. Give some rows, and each one's period, such as its month.")
    if every is None:
        _check_number(len(values))
        (keys, assumption), labels = _order(values, levels, date_order), values
    else:
        dated = _dated(values, date_order)
        if dated is None or GRAINS.index(dated.grain) > GRAINS.index(every):
            raise ValueError(
                f"To take the rows by {every}, the periods must be dates, but they are such as {listing(values, 3)}. "
                "Give dates, or leave out every (--every) to take each value as a period."
            )
        keys = labels = [_named(start, every) for start in dated.starts]
        assumption = dated.assumption
    label = dict(zip(reversed(keys), reversed(labels), strict=True))
    _check_number(len(label))
    place = {key: at for at, key in enumerate(sorted(label))}
    places = {value: place[key] for value, key in zip(values, keys, strict=True)}
    return Calendar([label[key] for key in place], places, assumption)


def period_name(period: Any) -> str:
    """A period as reports write it."""
    if isinstance(period, float) and period.is_integer():
        return str(int(period))
    return str(period).removesuffix(" 00:00:00") if isinstance(period, datetime) else str(period)


def _check_number(n_periods: int) -> None:
    if n_periods > MOST_PERIODS:
        raise ValueError(
            f"There are {n_periods:,} different periods, and the limit is {MOST_PERIODS:,}. If they are dates, "
            "take them by month with every='month' (--every month)."
        )


def _order(values: list[Any], levels: Sequence[Any], date_order: str | None) -> tuple[list[Any], Diagnostic | None]:
    """A key to sort each value by, and what that assumes. Values with one key are spellings of one period."""
    if levels and set(values) <= set(levels):
        return list(map(list(levels).index, values)), None
    if not any(isinstance(value, str) for value in values):
        with suppress(TypeError):
            return list(map(sorted(values).index, values)), None
    if dated := _dated(values, date_order):
        return dated.starts, dated.assumption
    texts = _texts(values)
    if all(re.fullmatch(r"[-+]?\d+(\.\d+)?", text) for text in texts):
        return list(map(float, texts)), None
    if all(text in _MONTH_NUMBERS for text in texts):
        return _month_order([_MONTH_NUMBERS[text] for text in texts])
    numbers = [[int(digits) for digits in re.findall(r"\d{1,18}", text)] for text in texts]
    if len({re.sub(r"\d{1,18}", "0", text) for text in texts}) == 1:  # such as week 9, or H2 2024
        varying = [own for own in zip(*numbers, strict=True) if len(set(own)) > 1]
        years = [own for own in varying if all(re.fullmatch(_YEAR, str(number)) for number in own)]
        if varying and len(varying) - len(years) <= 1 and len(years) <= 1:
            return list(zip(*years, *varying, strict=True)), None
    assumption = advisory("periods_in_given_order", periods=list(map(period_name, values)))
    return list(range(len(values))), assumption if len(values) > 1 else None


def _month_order(months: list[int]) -> tuple[list[int], Diagnostic]:
    """Order months that have no year. If they appear in a run such as November, December, January, that is kept."""
    after_first = [(month - months[0]) % 12 for month in months]
    if after_first == sorted(after_first):
        return after_first, advisory("months_without_year", as_given=True)
    return months, advisory("months_without_year", as_given=False)


def _texts(values: list[Any]) -> list[str]:
    return [period_name(value).strip().casefold() for value in values]


def _dated(values: list[Any], date_order: str | None) -> _Dated | None:
    """The values as times, if all are written in one way that tells them."""
    if all(isinstance(value, date) for value in values):
        return _Dated([datetime(value.year, value.month, value.day) for value in values], "day")
    texts = _texts(values)
    for grain, form in _FORMS:
        with suppress(ValueError):  # no such month or day
            if all(re.fullmatch(form, text) for text in texts):
                starts = [_start(match.groupdict()) for text in texts if (match := re.fullmatch(form, text))]
                if "short" not in form:
                    return _Dated(starts, grain)
                # As months, the days Mar 01 and Mar 08 would lie years apart.
                gaps = (later - earlier for earlier, later in pairwise(sorted(starts)))
                return (
                    _Dated(starts, grain, advisory("two_digit_years")) if all(gap.days < 365 for gap in gaps) else None
                )
    readings = parse_dates(pl.Series([period_name(value).strip() for value in values], dtype=pl.String))
    whole = [own for order, own in readings.items() if date_order in (None, order) and not own.has_nulls()]
    if len(whole) == 2 and len(differing := (whole[0] != whole[1]).arg_true()):
        raise ValueError(
            f"The period {values[differing[0]]!r} could have the day or the month first. Give the periods as dates, "
            "or written as 2024-02-01; on the command line, give --date-order dmy or mdy."
        )
    return _Dated(whole[0].to_list(), "day") if whole else None


def _start(parts: dict[str, str]) -> datetime:
    year = int(parts["year"]) if "year" in parts else datetime.strptime(parts["short"], "%y").year
    month = parts.get("month") or str(3 * int(parts.get("quarter", 1)) - 2)
    return datetime(year, _MONTH_NUMBERS.get(month) or int(month), int(parts.get("day", 1)))


def _named(start: datetime, every: str) -> str:
    """The name of the period that a moment is in. Such names sort in time."""
    if every == "week":
        return "{:04}-W{:02}".format(*start.isocalendar())
    parts = {"day": f"-{start:%m-%d}", "month": f"-{start:%m}", "quarter": f"-Q{(start.month + 2) // 3}", "year": ""}
    return f"{start.year:04}{parts[every]}"
