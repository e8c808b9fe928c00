"""Parsing numbers as people write them: either decimal mark, thousands separators, currency and percent signs."""

import polars as pl

from fairbound._files.parsing.text import null_where

_LARGEST_WHOLE = 2**53  # above it, a float does not hold every whole number
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|kr\.?|zł)"


def _pattern(decimal: str, thousands: str) -> str:
    # Groups of two come before the last group of three in India: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{2,3}})*[{thousands} '’][0-9]{{3}}"
    digits = rf"(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"^[+-]?{digits}(?:[eE][+-]?[0-9]+)?$"


def parse_numbers(text: pl.Series) -> dict[str, pl.Series]:
    """The cells' values if the decimal mark is a point, and if it is a comma; null where unreadable."""
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count():
        return {"point": plain, "comma": _read(text, ",", ".") if _has(text, ".") else plain}
    bare = (
        text.str.normalize("NFKC")
        .str.replace_all("[−–]", "-")
        .str.replace(rf"^(?:{_CURRENCY} *-|- *{_CURRENCY})$", "0")  # a spreadsheet's accounting format
        .str.replace(rf"^([-+(]?) ?{_CURRENCY} ?", "${1}")
        .str.replace(rf" ?(?:{_CURRENCY}|%)(\)?)$", "${1}")
        .str.replace(r"^\((.*)\)$", "-${1}")
        .str.replace(r"^(.*[0-9])-$", "-${1}")
    )
    point = _read(bare, ".", ",").fill_null(plain)
    return {"point": point, "comma": _read(bare, ",", ".")}


def _has(text: pl.Series, mark: str) -> bool:
    return bool(text.str.contains(mark, literal=True).any())


def _read(text: pl.Series, decimal: str, thousands: str) -> pl.Series:
    valid = null_where(text, ~text.str.contains(_pattern(decimal, thousands)).fill_null(True))
    digits = valid.str.replace_all(f"[{thousands} '’]", "").str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False)


def typical_size(values: pl.Series) -> float | None:
    """The median size of the values other than zero."""
    median = values.filter(values != 0).abs().median()
    return median if isinstance(median, float) else None


def narrowed(values: pl.Series, cells: pl.Series) -> pl.Series:
    """Numbers in single precision if their cells were, so that a stored 0.7 still equals a typed one."""
    return values.cast(pl.Float32) if cells.dtype == pl.Float32 else values


def whole_as_integers(values: pl.Series) -> pl.Series:
    """Floats as integers if all of them are whole, so that a code is written 10001 and not 10001.0."""
    whole = (values == values.round()) & (values.abs() <= _LARGEST_WHOLE)
    return values.cast(pl.Int64) if whole.all() else values


def number_text(number: float, decimal: str | None = None) -> str:
    """A file's own number as text: 1 and not 1.0, and with the decimal mark that the text beside it has."""
    text = repr(number).removesuffix(".0")
    return text.replace(".", ",") if decimal == "comma" else text
