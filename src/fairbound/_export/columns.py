"""The model's description of each raw column, with the codes of the score's terms in place of its categories."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from fairbound._data import Column
from fairbound._data.features.spelling import STEPS, Step, lower_case
from fairbound._learners import Layout

UNSEEN = -1
_LAST_CASED = 0x1F000  # Unicode has no capital letter beyond this code point


@dataclass(frozen=True)
class InputColumn:
    """One raw column.

    Attributes:
        described: How the model reads it.
        binary: For numbers, whether they were all 0 or 1 in training, and so may be stored as booleans.
        lookups: For categories, the code of each text after each step. The first match counts, and a text without one
            is `UNSEEN`.
        missing: For categories, the code of a missing value.
    """

    described: Column
    binary: bool = False
    lookups: dict[Step, dict[str, int]] = field(default_factory=dict)
    missing: int = UNSEEN

    @property
    def name(self) -> str:
        return self.described.name


def inputs(columns: Sequence[Column], layout: Layout, binary: Container[int]) -> Iterator[InputColumn]:
    """The columns in the user's order. ``binary`` counts them in the layout's order."""
    tables = iter(layout.code_tables)
    for column, at in zip(columns, layout.order.argsort().tolist(), strict=True):
        if column.kind == "category":
            codes = next(tables)
            yield InputColumn(column, lookups=_lookups(column, codes), missing=codes.get(None, UNSEEN))
        else:
            yield InputColumn(column, binary=column.kind == "boolean" or at in binary)


def capitals(keys: Iterable[str]) -> dict[str, str]:
    """Each character outside ASCII that `lower_case` turns into a character of these keys, with that character."""
    letters = set().union(*keys)
    return {capital: letter for capital, letter in _capitals().items() if letter in letters}


@cache
def _capitals() -> dict[str, str]:
    return {each: lower_case(each) for each in map(chr, range(0x80, _LAST_CASED)) if lower_case(each) != each}


def _lookups(column: Column, codes: dict[str | None, int]) -> dict[Step, dict[str, int]]:
    """The description's lookups without the entries that change nothing, such as the names of unused categories."""
    later: dict[Step, dict[str, int]] = {}

    def without_entry(text: str) -> int:
        return next((table[key] for step, table in later.items() if (key := STEPS[step](text)) in table), UNSEEN)

    for step, table in reversed(column.lookups.items()):
        coded = ((text, codes.get(value, UNSEEN)) for text, value in table.items())
        if needed := {text: code for text, code in coded if code != without_entry(text)}:
            later = {step: needed} | later
    return later
