"""Checking, before any work, that a command's output files can be written and will destroy nothing."""

import os
import re
import sys
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from fairbound._base.existing import is_own_workbook
from fairbound._files.formats import is_parquet

_START = 1 << 20  # bytes in which a file is recognised; a PDF names its creator last, but a chart is smaller than this
_OWN_COLUMNS = r"prediction,score(,(tier|risk|reason_\d+\w*))*"
_FIRST_ROWS = 100
_TYPED_PLACES = 6  # a score with no more decimal places than this was rounded by someone else


class Output(NamedTuple):
    """A kind of file that commands write: its flag, its name in a message, and how to recognise one."""

    flag: str
    name: str
    recognises: Callable[[Path], object]


def _starts(pattern: bytes, path: Path) -> object:
    with path.open("rb") as stream:
        return re.match(pattern, stream.read(_START), re.DOTALL)


def _is_model(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return {"manifest.json", "sha256"} <= set(archive.namelist())


def _is_report(path: Path) -> object:
    return is_own_workbook(path) or _starts(rb"\s*<!DOCTYPE html>.*class=\"fb-verdict", path)


def decisions_output(is_input: Callable[[list[str]], bool]) -> Output:
    """The output of predict, given a test of whether some columns could have been carried through from its input.

    Users' own files often have the columns prediction and score too. Ours has nothing else but columns of the input,
    its scores have full precision, and their sign gives the prediction.
    """

    def recognises(path: Path) -> bool:
        import polars as pl

        scan = (
            pl.scan_parquet(path, glob=False) if is_parquet(path) else pl.scan_csv(path, glob=False, infer_schema=False)
        )
        rows = scan.head(_FIRST_ROWS).collect()
        at, scores = rows.columns.index("prediction"), rows["score"].cast(pl.Float64)
        sides = pl.DataFrame([rows["prediction"], scores > 0]).unique()
        return bool(
            re.fullmatch(_OWN_COLUMNS, ",".join(rows.columns[at:]))
            and (rows.is_empty() or (scores != scores.round(_TYPED_PLACES)).any())
            and all(column.is_unique().all() for column in sides)
            and is_input([name.removeprefix("input_") for name in rows.columns[:at]])
        )

    return Output("--out", "an earlier output of predict for this data", recognises)


MODEL = Output("--out", "a fairbound model", _is_model)
REPORT = Output("--report", "an unedited fairbound report", _is_report)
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
