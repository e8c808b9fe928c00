"""What every command prints, and its exit codes. Text is written as it is, never as markup."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from pathlib import Path
from typing import Any

from fairbound._files.messages import Caution


class ExitCode(IntEnum):
    DONE = 0
    NOT_MET = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141


COMMAND = ContextVar("COMMAND", default="fairbound")
"""The command line being run, for a report's record."""


def note(text: str) -> None:
    """Write a line on standard error, showing any control character in it rather than obeying it."""
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text), file=sys.stderr)


def complain(problem: object, kind: str = "Error") -> None:
    """Print an error or a warning."""
    note(f"{kind}: {problem}")


class Notes:
    """Prints the notes of a file's reader, and keeps the cautions for the report."""

    def __init__(self) -> None:
        self.cautions: list[str] = []
        self._where = self._heading = ""

    def __call__(self, text: str) -> None:
        note(f"{self._heading}{text}")
        self._heading = ""
        if isinstance(text, Caution) and f"{self._where}{text}" not in self.cautions:
            self.cautions.append(f"{self._where}{text}")

    def turn_to(self, file: Path) -> None:
        """The following notes are about another file, which is named before the first of them."""
        self._where = f"In {file.name!r}: "
        self._heading = f"In {str(file)!r}:\n"


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print each warning once, as a plain line."""
    shown: set[str] = set()

    def print_once(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            complain(message, "Warning")

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = print_once
        yield
