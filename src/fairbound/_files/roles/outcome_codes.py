"""Outcomes that have several codes, such as 1 and 2 for approved, 3 for denied, and 4 and 5 for no decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import polars as pl

from fairbound._base import listing
from fairbound._files.messages import Caution, Note, quote
from fairbound._files.parsing.text import Vocabulary, keys, nulls

_NAMED_CODES = 20  # more than these are no codes, and could be people's own values
_ALIKE = 0.8  # of the characters: one slip in a word of five letters, and none in a short numeric code


@dataclass(frozen=True)
class OutcomeCodes:
    """The typed codes of each outcome. An outcome that has none takes every other code; '' is a blank cell."""

    favourable: Sequence[str] = ()
    unfavourable: Sequence[str] = ()

    def __post_init__(self) -> None:
        own, other = (keys(codes, numbers=True) for codes in (self.favourable, self.unfavourable))
        if both := [code for code, key in zip(self.favourable, own, strict=True) if key in other]:
            raise ValueError(f"{listing(both)} is given to both --favorable and --unfavorable. Choose one.")

    def __bool__(self) -> bool:
        """One favourable label alone is no merging of codes: the column must then hold two labels."""
        return bool(self.unfavourable) or len(self.favourable) > 1 or "" in self.favourable

    @property
    def labels(self) -> tuple[str, str]:
        """The names of the merged unfavourable and favourable outcome."""
        low, high = (" or ".join(code or "(blank)" for code in codes) for codes in (self.unfavourable, self.favourable))
        return low or f"not {high}", high or f"not {low}"

    def merge(self, column: pl.Series, note: Note, *, exact: bool) -> tuple[pl.Series, pl.Series]:
        """Each row's outcome, null if it has none; and why it is left out, where its code belongs to neither."""
        typed, text = [*self.unfavourable, *self.favourable], column.cast(pl.String).fill_null("")
        places = Vocabulary(typed, exact=exact).locate(text)
        outcome, found = (places >= len(self.unfavourable)).cast(pl.UInt32), set(places.unique())
        others = text.filter(outcome.is_null()).unique().sort()
        if absent := [code for at, code in enumerate(typed) if code and at not in found]:
            _check_spelling(absent, others.head(_NAMED_CODES).to_list(), column.name)
            note(Caution(f"No row of {column.name!r} holds {listing(absent)}."))
        reasons = nulls(len(text))
        if self.favourable and self.unfavourable:
            named = [f"the code {quote(code)}" if code else "no value" for code in others.head(_NAMED_CODES + 1)]
            named = ["another code"] * len(others) if len(named) > _NAMED_CODES else named
            why = pl.Series([f"with {each} in {column.name!r}" for each in named], dtype=pl.String)
            reasons = text.replace_strict(others, why, default=None, return_dtype=pl.String)
        else:
            outcome = outcome.set(outcome.is_null() & (text != ""), int(not self.favourable))
        for side, word in ((1, "favourable"), (0, "unfavourable")):
            codes = text.filter((outcome == side).fill_null(False)).unique().sort()
            if codes.to_list() != [self.labels[side]]:  # one code, which the user typed, needs no note
                note(Caution(f"In {column.name!r}, counted {listing(codes, _NAMED_CODES) or 'no code'} as {word}."))
        return pl.Series(column.name, self.labels).gather(outcome), reasons


def _check_spelling(absent: Sequence[str], unnamed: Sequence[str], column: str) -> None:
    """A mistyped code would silently give its rows the other outcome, or leave them out."""
    for code in absent:
        for meant in get_close_matches(code.lower(), [each.lower() for each in unnamed], 1, _ALIKE):
            raise ValueError(
                f"No row of {column!r} holds {code!r}, but some hold {meant!r}. Correct the spelling in --favorable "
                "or --unfavorable, or leave that code out."
            )
