"""How a reader reports what it found, and helpers for the text of its messages."""

from collections.abc import Callable

Note = Callable[[str], None]
"""Receives one sentence about something detected, merged or left out."""

LISTED_COLUMNS = 30  # names in a message about columns, which is all the columns of a typical file
NO_ROWS = "The file has column names but no rows. Check the export that made it."
_QUOTED_CHARACTERS = 40  # enough to find a cell by
_CAUSE_CHARACTERS = 200  # a library's message may quote a long stretch of the file


class Caution(str):
    """A note on rows, groups or codes that were left out or merged. Reports repeat it beside their verdict."""


def ignore(_: str) -> None:
    """A `Note` that discards its sentence."""


def quote(cell: object) -> str:
    """Quote a cell for a message, truncating a long one."""
    text = str(cell)
    return repr(text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}...")


def cause_of(error: BaseException) -> str:
    """The first line of a library's error message, truncated."""
    return str(error).partition("\n")[0][:_CAUSE_CHARACTERS]


def counted(count: int, noun: str) -> str:
    """A number with its noun, such as ``1 row`` or ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
