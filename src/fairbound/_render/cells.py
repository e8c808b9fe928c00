"""Numbers that know how they are shown.

A `Number` keeps its exact value. Text and HTML show it rounded, a workbook stores the value with a matching number
format, and in an f-string it gives its rounded text. The functions here choose the format for each kind of quantity.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

Span = tuple[float, float]

_SMALLEST_P = 1e-4


class Format(NamedTuple):
    """How a number is written. ``grouped`` separates thousands, and ``signed`` writes a plus sign too."""

    places: int
    percent: bool = False
    signed: bool = False
    grouped: bool = False
    scientific: bool = False

    def digits(self, value: float) -> str:
        """The rounded value, without a per cent sign."""
        sign, comma = "+" if self.signed else "", "," if self.grouped else ""
        return f"{100 * value if self.percent else value:{sign}z{comma}.{self.places}{'e' if self.scientific else 'f'}}"

    @property
    def excel(self) -> str:
        """The spreadsheet number format that shows the same digits."""
        code = ("#,##0" if self.grouped else "0") + ("." + "0" * self.places if self.places else "")
        code += "E+00" if self.scientific else "%" if self.percent else ""
        return f"+{code};-{code}" if self.signed else code


@dataclass(frozen=True)
class Number:
    """A value and its format. ``str`` gives the rounded value alone, and `aside` whatever is shown beside it.

    Attributes:
        interval: The lower and upper limit.
        change: The difference from another row. Beside a percentage it is in percentage points.
        note: A few words beside the value.
        text: What is shown in place of the digits, such as "< 0.0001", or a word for a missing value.
    """

    value: float
    format: Format
    interval: "tuple[Number, Number] | None" = None
    change: "Number | None" = None
    note: str = ""
    text: str | None = None

    def __str__(self) -> str:
        has_digits = self.text is None and math.isfinite(self.value)
        return self.digits + ("%" if self.format.percent and has_digits else "")

    @property
    def digits(self) -> str:
        """The text without a per cent sign."""
        if self.text is not None:
            return self.text
        if math.isfinite(self.value):
            return self.format.digits(self.value)
        return "undefined" if math.isnan(self.value) else "no limit"

    @property
    def interval_text(self) -> str:
        return " to ".join(end.digits for end in self.interval or ())

    @property
    def aside(self) -> str:
        """The note, the interval and the change, as they are shown beside the value."""
        return " ".join(filter(None, (self.note, self.interval_text, str(self.change or ""))))

    @property
    def inline(self) -> str:
        """The value and its interval, for a sentence."""
        has_interval = self.interval and not math.isnan(self.value)
        return f"{self} (interval {self.interval_text})" if has_interval else str(self)

    def with_interval(self, interval: Span | None, write: "Callable[[float], Number]") -> "Number":
        """The number with an interval, whose limits are formatted by ``write``."""
        return replace(self, interval=None if interval is None else (write(interval[0]), write(interval[1])))

    def with_note(self, note: str) -> "Number":
        return replace(self, note=note)

    def with_change(self, change: "Number | None") -> "Number":
        return replace(self, change=change)

    def or_text(self, text: str = "") -> "Number":
        """The number, shown as this text if it is undefined."""
        return replace(self, text=text) if math.isnan(self.value) else self


Cell = str | Number
"""A table's cell. A string is always text, whatever it looks like."""


def fixed(value: float | None, places: int, *, signed: bool = False, grouped: bool = False) -> Number:
    """A number to so many decimal places. None is undefined."""
    return Number(math.nan if value is None else float(value), Format(places, signed=signed, grouped=grouped))


def significant(value: float, digits: int) -> Number:
    """A number to so many significant digits, without trailing zeros."""
    places = _places_for(value, digits)
    return fixed(value, next((own for own in range(places) if round(value, own) == round(value, places)), places))


def number(
    value: float, interval: Span | None = None, *, at_most: float | None = None, at_least: float | None = None
) -> Number:
    """A number to three places, or to more where three would put it on the wrong side of its bound."""

    def meets(shown: float) -> bool:
        return (at_most is None or shown <= at_most) and (at_least is None or shown >= at_least)

    def write(own: float) -> Number:
        return fixed(own, next(places for places in range(3, 11) if meets(round(own, places)) == meets(round(own, 10))))

    return write(value).with_interval(interval, write)


def percent(value: float, interval: Span | None = None, *, places: int = 1) -> Number:
    """A share as a percentage. Only none is 0.0%, and only all is 100.0%."""
    if 1e-9 < (nearest_end := min(value, 1 - value)) < 5e-4:
        places = max(places, min(-math.floor(math.log10(nearest_end)) - 2, 5))
    shown = Number(float(value), Format(places, percent=True))
    return shown.with_interval(interval, lambda end: Number(float(end), Format(1, percent=True)))


def points(change: float) -> Number:
    """A change in a share, in percentage points."""
    return fixed(100 * change, 1, signed=True).or_text()


def p_value(p: float | None) -> Number:
    """A p-value, with the digits that keep it on its side of 0.05. It is blank if there was no test."""
    if p is not None and p < _SMALLEST_P:
        return Number(p, Format(1, scientific=True), text=f"< {_SMALLEST_P}")
    return fixed(p, 6 if p is not None and abs(p - 0.05) <= _SMALLEST_P else 4).or_text()


def count(rows: float) -> Number:
    """A number of rows, or their weight."""
    return fixed(rows, 0, grouped=True) if rows >= 1000 or rows % 1 == 0 else significant(rows, 4)


def amount(value: float, *, signed: bool = False) -> Number:
    """A gain in any unit: whole from a thousand up, and otherwise to four digits."""
    return fixed(value, _places_for(value, 4), signed=signed, grouped=True)


def exact(value: float) -> Number:
    """A value from the user's data, to at most six significant digits. A missing one is blank."""
    shown = significant(value, 6)
    return replace(shown, format=shown.format._replace(grouped=abs(value) >= 10_000)).or_text()


def _places_for(value: float, digits: int) -> int:
    """The decimal places that show so many significant digits."""
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value and math.isfinite(value) else 0
