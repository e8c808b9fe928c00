"""The guard against lost files: an output replaces only an empty file or an earlier output of the same kind."""

import os
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fairbound._base.arguments import argument

_HEAD_BYTES = 1 << 20  # a PDF names its creator at its end, but a chart is smaller than this


class OutputKind(NamedTuple):
    """A kind of file that fairbound writes: its name in a message, and a function that recognises one."""

    name: str
    recognises: Callable[[Path], bool]


def check_overwrite(path: str | os.PathLike[str], kind: OutputKind, overwrite: bool) -> None:
    """Raise an error if writing to the path would destroy a file of another kind."""
    file = Path(path)
    if overwrite or not file.is_file() or not file.stat().st_size:
        return
    try:
        if kind.recognises(file):
            return
    except Exception:  # each library has its own error for a file that is not in its format
        pass
    raise ValueError(
        f"{os.fspath(path)!r} exists and is not {kind.name}. Choose another name, or give "
        f"{argument('overwrite', True)} to replace it."
    )


def _starts_with(pattern: bytes, path: Path) -> bool:
    with path.open("rb") as stream:
        return re.match(pattern, stream.read(_HEAD_BYTES), re.DOTALL) is not None


def _is_model(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return {"manifest.json", "sha256"} <= set(archive.namelist())


def _is_report(path: Path) -> bool:
    """A workbook counts only if no one has edited it since. A spreadsheet program records the last editor."""
    if not zipfile.is_zipfile(path):
        return _starts_with(rb'\s*<!DOCTYPE html>.*class="fb-verdict', path)
    with zipfile.ZipFile(path) as archive:
        return b"<cp:lastModifiedBy>fairbound<" in archive.read("docProps/core.xml")


def _is_export(path: Path) -> bool:
    """A query counts only on its own, and not inside a user's statement such as CREATE VIEW."""
    onnx_producer = rb"\x08.\x12\x09fairbound"
    outer_select = rb"(-- [^\n]*\n)*SELECT\n.* END AS prediction,\n  score\nFROM \(\n"
    return _starts_with(onnx_producer, path) or _starts_with(outer_select, path)


def _is_chart(path: Path) -> bool:
    return _starts_with(rb".*(Creator\x00|/Creator \(|<dc:title>)fairbound", path)


MODEL_FILE = OutputKind("a fairbound model", _is_model)
REPORT_FILE = OutputKind("an unedited fairbound report", _is_report)
EXPORT_FILE = OutputKind("an earlier export", _is_export)
CHART_FILE = OutputKind("an earlier chart of a frontier", _is_chart)
