"""The description of one input column: its type, its unit, its categories and the clean-up of its cells.

A model's `Schema` holds these. Python's ``predict``, the command's reader, and the SQL and ONNX exports all take their
rules from it, so that they decide alike.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Literal
from unicodedata import normalize

from fairbound._data.features.frames import Kind, category_text
from fairbound._data.features.spelling import (
    MISSING,
    MISSING_AMONG_NUMBERS,
    NULLS,
    STEPS,
    TRUTHS,
    Step,
    folded,
    trimmed,
    whole_number,
)

Form = Literal["numbers", "dates", "words"]
Lookup = dict[str, str | None]
"""The category that each text stands for. None stands for a missing value."""

DAY = 86_400.0  # seconds
MOST_DAYS = 200_000  # over 500 years: a longer duration is a count of smaller units, such as nanoseconds

_DECIMAL = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class Column:
    """How a model reads one column.

    Attributes:
        name: Its name; ``x0``, ``x1``... for the columns of an array.
        kind: What it holds.
        categories: The categories that the model knows, the commonest first. None before training.
        match: How a cell that is no category as it stands is compared with the categories. "exact" (earlier releases'
            models from Python) does not compare it, "trimmed" disregards the spaces around it, and "folded" also
            disregards letter case, repeated spaces, a final full stop, composed accents and how a whole number is
            written.
        spellings: Further texts, each with the category that it stands for.
        form: What all the categories looked like in training, if they looked alike.
        complete: Whether `categories` holds every value that the column had in training.
        missing: Words that mean a missing value, besides the usual ones.
        not_missing: Usual words for a missing value that are real values here.
        missing_numbers: Numbers that mean a missing value.
        seconds: The seconds in one unit of the column, if it may be given as durations.
        percent: What 1% was read as in training, if the numbers had percent signs.
        typical: The order of magnitude of its numbers in a training file, which tells 12% from 0.12%.
        decimal_comma: Whether the training file wrote these numbers so that the text 1.234 means 1234.
    """

    name: str
    kind: Kind
    categories: tuple[str, ...] | None = None
    match: Literal["exact", "trimmed", "folded"] = "folded"
    spellings: tuple[tuple[str, str | None], ...] = ()
    form: Form | None = None
    complete: bool = False
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    missing_numbers: tuple[float, ...] = ()
    seconds: float | None = None
    percent: float | None = None
    typical: float | None = None
    decimal_comma: bool = False

    def with_categories(self, values: Iterable[str]) -> "Column":
        """The column with the distinct values of training. If all are truth values, any truth value can name them."""
        known = tuple(values)
        spellings: Lookup = {}
        if all(folded(value) in TRUTHS for value in known):
            meaning = {TRUTHS[folded(value)]: value for value in reversed(known)}
            words = {case(word): truth for word, truth in TRUTHS.items() for case in (str, str.title, str.upper)}
            spellings = {word: meaning[truth] for word, truth in words.items() if truth in meaning}
        forms = map(form_of, known)
        first = next(forms, None)
        form = first if all(each == first for each in forms) else None
        return replace(self, categories=known, spellings=tuple(spellings.items()), form=form, complete=True)

    def restricted_to(self, used: Iterable[str]) -> "Column":
        """The column without the names of the categories that the model does not use, which may identify people.

        Another spelling of a used category, or of a missing value, keeps its name. Without it, its rows would be
        read differently than in training.
        """
        wanted = dict.fromkeys(used)
        every = dict.fromkeys(self.categories or ()) | wanted
        if len(wanted) < len(every):
            narrow = self._with_only({value: None for value in every if value in wanted})
            every = {value: None for value in every if value in wanted or narrow.category(value) != value}
        return self._with_only(every)

    def _with_only(self, known: dict[str, None]) -> "Column":
        spellings = tuple((text, value) for text, value in self.spellings if value is None or value in known)
        complete = self.complete and all(value in known for value in self.categories or ())
        return replace(self, categories=tuple(known), spellings=spellings, complete=complete)

    @cached_property
    def missing_words(self) -> tuple[str, ...]:
        """The folded texts that mean a missing value. A declared -999 is also -999.0."""
        words = {"", *MISSING, *(MISSING_AMONG_NUMBERS if self.kind != "category" else ())}
        for word in map(folded, self.missing):
            whole = re.fullmatch(r"(-?[0-9]+)(?:[.,]00?)?", word) if self.kind == "category" else None
            words |= {whole[1] + end for end in ("", ".0", ".00", ",0", ",00")} if whole else {word}
        return tuple(sorted(words - set(filter(None, map(folded, self.not_missing)))))

    @cached_property
    def truths(self) -> dict[str, float]:
        """The folded texts that a column of numbers reads as 1 and 0. Among amounts, a single letter is a code."""
        return {word: truth for word, truth in TRUTHS.items() if self.kind == "boolean" or len(word) > 1}

    @cached_property
    def lookups(self) -> dict[Step, Lookup]:
        """For a category column, the table in which a cell is looked up after each step. The first match counts."""
        known = self.categories or ()
        exact: Lookup = {text: value for value in reversed(known) for text in _as_stored(value)}
        exact |= dict(self.spellings) | {value: value for value in known}
        lookups: dict[Step, Lookup] = {"exact": exact}
        if self.match != "exact":
            lookups["trimmed"] = {trimmed(value): value for value in reversed(known)}
            lookups["folded"] = {}
            if self.match == "folded":
                lookups["folded"] |= {text: value for value in reversed(known) for text in _variants(value)}
                numbers = ((whole_number(value), value) for value in reversed(known))
                lookups["whole_number"] = {number: value for number, value in numbers if number is not None}
            lookups["folded"] |= dict.fromkeys(self.missing_words)
        real = set(map(folded, self.not_missing))
        exact |= {word: None for word in NULLS if _find(lookups, word) is None and folded(word) not in real}
        return lookups

    def category(self, text: str) -> str | None:
        """The category that a text stands for, None if it means a missing value, or else the text itself."""
        found = _find(self.lookups, text)
        return text if found is None else found[0]


def form_of(text: str) -> Form:
    text = trimmed(text)
    return "numbers" if _DECIMAL.fullmatch(text) else "dates" if _DATE.match(text) else "words"


def _find(lookups: dict[Step, Lookup], text: str) -> tuple[str | None] | None:
    for step, table in lookups.items():
        if table and (key := STEPS[step](text)) in table:
            return (table[key],)
    return None


def _as_stored(value: str) -> Iterator[str]:
    """The texts that a category becomes when it is stored as CHAR(n), as a number, as a date, a time or a duration."""
    yield from (value.rstrip(" "), trimmed(value))
    if _DECIMAL.fullmatch(value):
        yield from (category_text(float(value)), repr(float(value)))
    elif _DATE.match(value) and value[10:] in ("", " 00:00:00"):
        yield from (value[:10], f"{value[:10]} 00:00:00", f"{value[:10]} 00:00:00.000000")
    elif found := re.fullmatch(r"([0-9]{1,2})(:[0-9]{2})(:[0-9]{2})?", value):
        yield f"{found[1]:0>2}{found[2]}{found[3] or ':00'}"
    elif re.fullmatch(r"[0-9]{4}-[0-9]{2}", value):  # a pandas period, which Parquet gives as its first day
        yield f"{value}-01"
    elif found := re.fullmatch(r"(-?[0-9]{1,6}) days [+]?([0-9]{2}):([0-9]{2}):([0-9]{2})", value):
        days, hours, minutes, seconds = map(int, found.groups())
        yield from (str(timedelta(days, seconds, hours=hours, minutes=minutes)), value.removesuffix(" 00:00:00"))


def _variants(value: str) -> Iterator[str]:
    """The folded texts that are spellings of a category."""
    for text in dict.fromkeys(folded(normalize(form, value)) for form in ("NFC", "NFD", "NFKC")) | {
        folded(value): None
    }:
        stem = re.sub(r"([^. ])\.$", r"\1", text)
        yield from (stem, f"{stem}.") if stem[-1:] not in ("", ".") else (text,)
