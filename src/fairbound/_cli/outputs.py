"""Checking, before any work, that a command's output files can be written and will destroy nothing."""

import gzip
import os
import re
import sys
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from fairbound._files.formats import is_parquet

_START = 1 << 20  # bytes in which a file is recognised; a PDF names its creator last, but a chart is smaller than this
_DECISION_COLUMNS = rb"(?:[^\n]*,)?prediction,score(?:,(?:tier|risk|reason_\d+\w*))*\r?\n"


class Output(NamedTuple):
    """A kind of file that commands write: its flag, its name in a message, and how to recognise one."""

    flag: str
    name: str
    recognises: Callable[[Path], object]


def _starts(pattern: bytes, path: Path) -> object:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
        return re.match(pattern, stream.read(_START), re.DOTALL)


def _is_model(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return {"manifest.json", "sha256"} <= set(archive.namelist())


def _is_report(path: Path) -> object:
    """A workbook that someone has edited since counts as theirs, because a spreadsheet program records the editor."""
    if not zipfile.is_zipfile(path):
        return _starts(rb"\s*<!DOCTYPE html>.*class=\"fb-verdict", path)
    with zipfile.ZipFile(path) as archive:
        return b"<cp:lastModifiedBy>fairbound<" in archive.read("docProps/core.xml")


def _is_decisions(path: Path) -> object:
    if not is_parquet(path):
        return _starts(_DECISION_COLUMNS, path)
    import polars as pl

    return re.match(_DECISION_COLUMNS, f"{','.join(pl.scan_parquet(path, glob=False).collect_schema())}\n".encode())


MODEL = Output("--out", "a fairbound model", _is_model)
REPORT = Output("--report", "an unedited fairbound report", _is_report)
DECISIONS = Output("--out", "an earlier output of predict", _is_decisions)
EXPORT = Output(
    "--out",
    "an earlier export",
    lambda path: _starts(rb"\x08.\x12\x09fairbound|.* END AS prediction,\n  score\nFROM \(\n", path),
)
PLOT = Output(
    "--plot",
    "an earlier chart of a frontier",
    lambda path: _starts(rb".*(Creator\x00|/Creator \(|<dc:title>)fairbound", path),
)


def check_outputs(outputs: dict[Output, Path | Sequence[Path] | None], *inputs: Path | None, overwrite: bool) -> None:
    """Raise an error for an output that cannot be written, or that would replace an input.

    Without ``overwrite``, an output may replace only an empty file or an earlier output of the same kind.
    """
    sources = [path for path in inputs if path is not None]
    taken: dict[Path, str] = {}
    paths = ((kind, path) for kind, own in outputs.items() for path in ([own] if isinstance(own, Path) else own or ()))
    for kind, path in paths:
        if path.exists() and not path.is_file() and not path.is_dir():
            continue
        target, name = path.resolve(), f"{kind.flag} {str(path)!r}"
        if str(path) == "-" or path.is_dir():
            raise ValueError(f"{name} is not a file. Give a file name.")
        if any(_is_part_of(target, source) for source in sources):
            raise ValueError(f"{name} would overwrite or alter an input. Choose another name.")
        if taken.setdefault(target, kind.flag) != kind.flag:
            raise ValueError(f"{name} is also given as {taken[target]}. Choose another name.")
        if kind is REPORT and path.suffix.lower() in (".pdf", ".docx", ".xls", ".png", ".json", ".csv", ".md"):
            raise ValueError(
                f"{name} would hold HTML. End the name in .html, which a browser can print as PDF, or in .xlsx."
            )
        if not target.parent.is_dir():
            raise ValueError(f"{name} is in a folder that does not exist. Create it first.")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise ValueError(f"{name} cannot be written: permission is denied. Choose another place.")
        if not (overwrite or _is_replaceable(path, kind)):
            raise ValueError(
                f"{name} exists and is not {kind.name}. Choose another name, or give --overwrite to replace it."
            )


def _is_replaceable(path: Path, kind: Output) -> bool:
    if not path.exists() or not path.stat().st_size:
        return True
    try:
        return bool(kind.recognises(path))
    except Exception:  # each library has its own error for a file that is not in its format
        return False


def _is_part_of(target: Path, source: Path) -> bool:
    if str(source) == "-":
        try:
            return os.path.samestat(os.fstat(sys.stdin.fileno()), target.stat())
        except (OSError, AttributeError):
            return False
    if source.is_dir():
        return target.is_relative_to(source.resolve()) and is_parquet(target)
    return source.exists() and target.exists() and target.samefile(source)
