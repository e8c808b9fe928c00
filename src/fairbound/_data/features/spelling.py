"""The steps that tell whether two texts are spellings of one category, and the words with a fixed meaning.

Each step is one that SQL and ONNX can repeat exactly, and `_export` writes it in both languages. Saved models depend on
these steps and words, so a change to them changes the decisions of existing model files.
"""

import re
from collections.abc import Callable
from typing import Literal

MISSING = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "(null)", "\\n", "?")
MISSING_AMONG_NUMBERS = ("none", "nat", ".", "-", "--", "–", "—")
"""These are categories in a column of text."""

NULLS = "", "None", "NaN", "nan", "-nan", "<NA>"
"""What a missing value becomes when a CSV writer, a database or an ONNX runtime turns it into text."""

TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1.0)
TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), 0.0)

SPACES = " \t\n\r\xa0\u202f\u3000\u200b\ufeff"

_RUN_OF_SPACES = re.compile(f"[{SPACES}]+")
_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?([0-9]+)(?:[.,]0*)?")


def trimmed(text: str) -> str:
    """The text without the spaces around it. They never tell categories apart, since files and databases drop them."""
    return text.strip(SPACES)


def lower_case(text: str) -> str:
    """Lower case, one letter for each letter, whatever its neighbours. `str.lower` differs on these two letters."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def folded(text: str) -> str:
    """The trimmed text in lower case, with one plain space for each run of spaces."""
    return lower_case(_RUN_OF_SPACES.sub(" ", trimmed(text)))


def whole_number(text: str) -> str | None:
    """The sign and the digits of a whole number without leading zeros, so that 007, +7 and 7.0 agree; else None."""
    found = _WHOLE_NUMBER.fullmatch(trimmed(text))
    return f"{found[1] or ''}{found[2].lstrip('0')}" if found else None


Step = Literal["exact", "trimmed", "folded", "whole_number"]
STEPS: dict[Step, Callable[[str], str | None]] = {
    "exact": str,
    "trimmed": trimmed,
    "folded": folded,
    "whole_number": whole_number,
}
