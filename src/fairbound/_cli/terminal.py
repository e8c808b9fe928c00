"""What every command prints, and its exit codes. Text is written as it is, never as markup."""

import json
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairbound._files.formats import is_parquet
from fairbound._files.options import Caution

if TYPE_CHECKING:
    from fairbound._render import Report


class ExitCode(IntEnum):
    DONE = 0
    NOT_MET = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141


COMMAND = ContextVar("COMMAND", default="fairbound")
"""The command line being run, for a report's record."""

_FLAGS = {
    "pos_label": "--favorable",
    "random_state": "--seed",
    "crossed=False": "--no-crossed",
    "task='multiclass'": "--task multiclass",
    "task='regression'": "--task regression",
    "y_pred": "--prediction",
    "y_true": "--target",
    "group_probabilities": "--group-probability",
    "sensitive_features": "--sensitive",
    "unknown_groups='keep'": "--unknown-groups keep",
    "Each of tiers": "Each --tier",
} | {
    name: f"--{name.replace('_', '-')}"
    for name in (
        "max_gap",
        "max_shift",
        "min_ratio",
        "min_rate",
        "min_group_size",
        "control_group",
        "max_selection_rate",
        "selection_rate",
        "false_positive_cost",
        "false_negative_cost",
        "sample_weight",
        "favorable_side",
    )
}
_ARGUMENT = re.compile(rf"(?<![\w'\"/])({'|'.join(_FLAGS)})(?!\w)(=?)")
_OPENERS = {"gain": "--gain", "strata": "--strata", "tiers": "--tier"}
"""Plain words, which name an argument only where they open a sentence in lower case."""
_OPENER = re.compile(rf"(?:^|(?<=\. ))({'|'.join(_OPENERS)})(?= )")


def note(text: str) -> None:
    """Write a line on standard error, showing any control character in it rather than obeying it."""
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text), file=sys.stderr)


def complain(problem: object, kind: str = "Error") -> None:
    """Print an error or a warning, with Python's argument names turned into flags."""
    text = _OPENER.sub(lambda found: _OPENERS[found[1]], str(problem))
    note(f"{kind}: " + _ARGUMENT.sub(lambda found: _FLAGS[found[1]] + " " * len(found[2]), text))


class Notes:
    """Prints what a table's reader says, and keeps the cautions for the report."""

    def __init__(self) -> None:
        self.cautions: list[str] = []
        self._where = ""

    def __call__(self, text: str) -> None:
        note(text)
        if isinstance(text, Caution):
            self.cautions.append(f"{self._where}{text}")

    def turn_to(self, table: Path) -> None:
        """What follows is about another table."""
        self._where = f"In {table.name!r}: "
        note(f"In {str(table)!r}:")


def deliver(result: "Report", notes: Notes, pages: Sequence[Path], as_json: bool) -> None:
    """Write a report's pages and workbooks, and print it on standard output."""
    result = result.noting(list(dict.fromkeys(notes.cautions)))
    for page in pages:
        (result.to_excel if page.suffix.lower() == ".xlsx" else result.to_html)(page)
        note(f"Wrote the report to {str(page)!r}.")
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)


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


def check_outputs(outputs: dict[str, Path | Sequence[Path] | None], *inputs: Path | None) -> None:
    """Before any work, refuse outputs (by flag) that cannot be written or would replace an input."""
    sources = [path for path in inputs if path is not None]
    taken: dict[Path, str] = {}
    paths = ((flag, path) for flag, own in outputs.items() for path in ([own] if isinstance(own, Path) else own or ()))
    for flag, path in paths:
        if path.exists() and not path.is_file() and not path.is_dir():
            continue
        target, name = path.resolve(), f"{flag} {str(path)!r}"
        if str(path) == "-" or path.is_dir():
            raise ValueError(f"{name} is not a file. Give a file name.")
        if any(_is_part_of(target, source) for source in sources):
            raise ValueError(f"{name} would overwrite or alter an input. Choose another name.")
        if taken.setdefault(target, flag) != flag:
            raise ValueError(f"{name} is also given as {taken[target]}. Choose another name.")
        if flag == "--report" and path.suffix.lower() in (".pdf", ".docx", ".xls", ".png", ".json", ".csv", ".md"):
            raise ValueError(
                f"{name} would hold HTML. End the name in .html, which a browser can print as PDF, or in .xlsx."
            )
        if not target.parent.is_dir():
            raise ValueError(f"{name} is in a folder that does not exist. Create it first.")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise ValueError(f"{name} cannot be written: permission is denied. Choose another place.")


def _is_part_of(target: Path, source: Path) -> bool:
    if str(source) == "-":
        try:
            return os.path.samestat(os.fstat(sys.stdin.fileno()), target.stat())
        except (OSError, AttributeError):
            return False
    if source.is_dir():
        return target.is_relative_to(source.resolve()) and is_parquet(target)
    return source.exists() and target.exists() and target.samefile(source)
