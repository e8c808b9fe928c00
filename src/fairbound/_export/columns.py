"""How an export reads each raw column: as Python does, or as the command line does if that trained the model."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairbound._data import ColumnType
from fairbound._files.numbers import read_numbers
from fairbound._files.options import Options
from fairbound._files.text import MISSING, MISSING_AMONG_NUMBERS, Vocabulary, spelt_missing
from fairbound._learners import Layout

UNSEEN = -1
NANS: tuple[str, ...] = "NaN", "nan", "-nan"  # as databases turn NaN into text
_TRUTHS = {"True": ("true", "1"), "False": ("false", "0")}  # as databases turn a boolean into text


@dataclass(frozen=True)
class Input:
    """One raw column.

    Attributes:
        codes: For categories, the position that each text stands for. Any other text is `UNSEEN`.
        missing: For categories, the position of a missing value.
        blanks: For numbers and dates, the texts that mean a missing value.
        sentinels: The numbers that mean a missing value.
    """

    name: str
    kind: ColumnType
    codes: dict[str, int] = field(default_factory=dict)
    missing: int = UNSEEN
    blanks: tuple[str, ...] = ()
    sentinels: tuple[float, ...] = ()


def inputs(layout: Layout, source: dict[str, Any] | None) -> Iterator[Input]:
    """The columns in the user's order. ``source`` is how the command line read the training file, if it did."""
    categories, read = iter(layout.categories), source or {}
    options = Options(missing=read.get("missing", ()), not_missing=read.get("not_missing", ()))
    for name, kind in zip(layout.names, layout.types, strict=True):
        blanks = ["", *_blanks(name, options, among_numbers=kind != "category")] if source else []
        if kind != "category":
            declared = read_numbers(pl.Series(options.for_column(name).missing, dtype=pl.String))
            numbers = declared[read.get("decimal") or "point"].fill_null(declared["point"]).drop_nulls()
            sentinels = numbers.filter(numbers.is_finite()) if kind == "number" else ()
            yield Input(name, kind, blanks=tuple(blanks), sentinels=tuple(sentinels))
            continue
        known = next(categories)
        own = {value: at for at, value in enumerate(known) if value is not None}
        missing = known.index(None) if None in known else UNSEEN
        codes = dict.fromkeys(blanks if missing != UNSEEN else (), missing) | _stored_otherwise(own, missing)
        if source and own:
            spellings = pl.Series(_cases(own))
            found = Vocabulary(list(own), exact=read.get("keep_spellings", False)).locate(spellings)
            positions = list(own.values())
            codes |= {text: positions[at] for text, at in zip(spellings, found, strict=True) if at is not None}
        yield Input(name, kind, codes | own, missing)


def _blanks(name: str, options: Options, *, among_numbers: bool) -> list[str]:
    declared = [word.strip() for word in options.for_column(name).missing]
    words = _cases([*MISSING, *MISSING_AMONG_NUMBERS, "NaN", "NaT", *declared, *(f"{word}.0" for word in declared)])
    cells = pl.Series(name, words)
    return cells.filter(spelt_missing(cells, options, among_numbers=among_numbers)).to_list()


def _cases(words: Iterable[str]) -> list[str]:
    """No two engines fold letter case alike, so the usual spellings are listed."""
    return sorted({case(word) for word in words for case in (str, str.lower, str.upper, str.title, str.capitalize)})


def _stored_otherwise(own: dict[str, int], missing: int) -> dict[str, int]:
    """Truths may be stored as booleans, and categories that are all numbers as floats, with NaN for a missing one."""
    if own.keys() <= _TRUTHS.keys():
        return {text: at for value, at in own.items() for text in _TRUTHS[value]}
    if not all(re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", value) for value in own):
        return {}
    return dict.fromkeys(NANS, missing) | {f"{value}.0": at for value, at in own.items() if "." not in value}
