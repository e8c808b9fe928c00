"""Values and expressions in the SQL that SQLite, DuckDB and PostgreSQL share."""

import re
from collections.abc import Iterable
from itertools import accumulate
from sys import float_info
from typing import Any

_CHAIN = 50  # terms added in a row: each is a level of the expression, and SQLite and DuckDB stop at 1,000
_MONTHS = 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31  # from March, so that a leap day ends the year
_EPOCH = 719_469  # 1 January 1970, counted so
_DIGITS = "0123456789"
_ENDINGS = "", "e", "e+", "e-"  # what a numeral holds besides its sign, point and digits
_DOUBLED = "--%", "-+%", "+-%", "++%", "%..%"  # trimming signs and points takes two as readily as one
_IN_SQLITE = "'1' > 1"  # it sorts texts after numbers; the others drop what follows, and their own casts stop instead


def name(text: str) -> str:
    if not text:
        raise ValueError("SQL has no empty names. Name the table and every column.")
    return _quoted(text, '"')


def literal(value: Any) -> str:
    """A float has an exponent, so that DuckDB takes it as a double, and 18 digits, so that SQLite rounds it right."""
    if isinstance(value, str):
        pieces = re.findall("[\r\n]|[^\r\n]+", value) or [""]
        parts = [_line_break(piece) if piece in ("\r", "\n") else _quoted(piece, "'") for piece in pieces]
        return parts[0] if len(parts) == 1 else f"({' || '.join(parts)})"
    return f"{value:.17e}" if isinstance(value, float) else str(value).upper()


def listed(values: Iterable[Any]) -> str:
    return f"({', '.join(map(literal, values))})"


def is_among(word: str, words: Iterable[str]) -> str:
    """Whether a text in lower case is one of some such texts. DuckDB would plan a join for each long IN list."""
    joined = literal(" OR ".join(["", *words, ""]))
    return f"REPLACE({joined}, ' OR ' || {word} || ' OR ', '') <> {joined}"


def double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def case(branches: Iterable[tuple[str, str]], otherwise: str, of: str = "") -> str:
    whens = "".join(f" WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE{f' {of}' * bool(of)}{whens} ELSE {otherwise} END" if whens else otherwise


def total(terms: list[str]) -> str:
    """A sum that stays shallow, however many terms it has."""
    while len(terms) > _CHAIN:
        terms = [f"({total(terms[at : at + _CHAIN])})" for at in range(0, len(terms), _CHAIN)]
    return "\n  + ".join(terms)


def malformed(text: str, value: str) -> str:
    """Whether SQLite would make a number of a text that is none, as 1 of ``1 234``, and 0 of ``-`` or ``inf``."""
    rest = whole = f"LOWER(TRIM({text}))"
    for part in ("+-", _DIGITS, ".", _DIGITS):
        rest = f"LTRIM({rest}, '{part}')"
    faults = [
        f"RTRIM({rest}, '{_DIGITS}') NOT IN {listed(_ENDINGS)}",
        f"{rest} IN {listed(_ENDINGS[1:])}",  # an exponent without digits
        f"LTRIM({whole}, '+-.') = {rest}",  # no digit before it
        *(f"{whole} LIKE '{pattern}'" for pattern in _DOUBLED),
    ]
    return f"{_IN_SQLITE} AND ABS({value}) <= {literal(float_info.max)} AND ({' OR '.join(faults)})"


def days(text: str) -> str:
    """Days since 1970 in UTC, from ISO 8601 text. The engines share no date function, and no whole division."""

    def part(start: int, length: int, of: str = text) -> str:
        return double(f"'0' || SUBSTR({of}, {start}, {length})")

    month, rest = f"SUBSTR({text}, 6, 2)", f"SUBSTR({text}, 17)"  # what follows the minutes
    year = f"(CAST(SUBSTR({text}, 1, 4) AS INTEGER) - CASE WHEN {month} IN ('01', '02') THEN 1 ELSE 0 END)"
    fourth, hundredth, four_hundredth = (f"({year} - {year} % {span}) / {span}" for span in (4, 100, 400))
    starts = ((f"'{(at + 3) % 12 + 1:02}'", str(start)) for at, start in enumerate(accumulate(_MONTHS)))
    day = f"365 * {year} + {fourth} - {hundredth} + {four_hundredth} + {case(starts, '0', month)} + {part(9, 2)}"
    zone = f"LTRIM({rest}, ':.0123456789 ')"
    sign = f"CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END"
    digits = f"REPLACE({zone}, ':', '')"
    offset = f"{sign} * (3600 * {part(2, 2, digits)} + 60 * {part(4, 2, digits)} + {part(6, 2, digits)})"
    seconds = double(f"'0' || TRIM(SUBSTR({rest}, 1, LENGTH({rest}) - LENGTH({zone})), ': ')")
    minutes = f"({day} - {_EPOCH}) * 1440 + 60 * {part(12, 2)} + {part(15, 2)}"
    return f"((({minutes}) * 60 - {offset}) * 1e6 + ROUND({seconds} * 1e6)) / 864e8"


def duration(text: str) -> tuple[str, str]:
    """Whether a text is a duration such as ``3 days 04:00:00``, as the engines write an interval, and its days."""
    after_days = f"LTRIM({text}, '-{_DIGITS}')"
    has_days = f"({after_days} LIKE ' day%' AND {after_days} <> {text})"
    clock = f"CASE WHEN {has_days} THEN LTRIM({after_days}, ' days,+') ELSE {text} END"
    unsigned = f"LTRIM({clock}, '-')"
    minutes = f"LTRIM({unsigned}, '{_DIGITS}')"
    hours, seconds = _before(unsigned, minutes), f"SUBSTR({minutes}, 5)"
    parts = (double(f"'0' || {each}") for each in (hours, f"SUBSTR({minutes}, 2, 2)", seconds))
    time = "(3600 * {} + 60 * {} + {})".format(*parts)
    whole = f"CASE WHEN {has_days} THEN {double(_before(text, after_days))} ELSE 0 END"
    is_clock = f"{minutes} LIKE ':__:__%' AND LTRIM({minutes}, ':.{_DIGITS}') = ''"
    value = f"({whole} * 86400 + CASE WHEN {clock} LIKE '-%' THEN -1 ELSE 1 END * {time}) / 86400"
    return f"({is_clock} OR {has_days} AND {clock} = '')", value


def grouped_by_point(text: str) -> str:
    """Whether a text is a numeral such as 1.234."""
    digits = f"LTRIM({text}, '+-')"
    return f"({digits} LIKE '%_.___' AND LENGTH({digits}) <= 7 AND {digits} NOT LIKE '0%')"


def whole_number(text: str) -> str:
    """`spelling.whole_number` of a trimmed text, or NULL."""
    unsigned = f"LTRIM({text}, '+-')"
    rest = f"LTRIM({unsigned}, '{_DIGITS}')"
    is_whole = (
        f"LENGTH({text}) - LENGTH({unsigned}) <= 1 AND {rest} <> {unsigned} AND RTRIM({rest}, '0') IN ('', '.', ',')"
    )
    sign = f"CASE WHEN {text} LIKE '-%' THEN '-' ELSE '' END"
    return f"CASE WHEN {is_whole} THEN {sign} || LTRIM({_before(unsigned, rest)}, '0') END"


def _line_break(text: str) -> str:
    """A line break is written as a code, because editors and text readers rewrite a file's own.

    PostgreSQL and DuckDB read ``E'\\r'`` as that character. SQLite reads it as the column E, with an alias.
    """
    return f"(SELECT E{text!r} FROM (SELECT CAST(X'{ord(text):02X}' AS TEXT) AS E) AS line_break)"


def _before(text: str, rest: str) -> str:
    """The start of a text that ends in ``rest``."""
    return f"SUBSTR({text}, 1, LENGTH({text}) - LENGTH({rest}))"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the null character in {text!r}. Remove it and train again, or use ONNX.")
    return mark + text.replace(mark, 2 * mark) + mark
