"""Checking, before any work, that a command's output files can be written and will destroy nothing."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from fairbound._base import CHART_FILE, EXPORT_FILE, MODEL_FILE, REPORT_FILE, OutputKind, check_overwrite
from fairbound._files.readers.signatures import is_parquet

_OWN_COLUMNS = r"prediction,score(,(tier|risk|reason_\d+\w*))*"
_FIRST_ROWS = 100
_TYPED_PLACES = 6  # a score with no more decimal places than this was rounded by someone else


class Output(NamedTuple):
    """A flag that names an output, and the kind of file that is written there."""

    flag: str
    kind: OutputKind


def decisions_output(is_input: Callable[[list[str]], bool]) -> Output:
    """The output of predict, given a test of whether some columns could have been carried through from its input.

    Users' own files often have the columns prediction and score too. Ours has nothing else but columns of the input,
    its scores have full precision, and their sign gives the prediction. A regressor's score repeats its prediction.
    Nothing marks an output with several classes as ours, so replacing one needs ``--overwrite``.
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
            and (all(column.is_unique().all() for column in sides) or rows["prediction"].equals(rows["score"]))
            and is_input([name.removeprefix("input_") for name in rows.columns[:at]])
        )

    return Output("--out", OutputKind("an earlier output of predict for this data", recognises))


SAVED_MODEL = Output("--out", MODEL_FILE)
REPORT = Output("--report", REPORT_FILE)
EXPORT = Output("--out", EXPORT_FILE)
PLOT = Output("--plot", CHART_FILE)


def check_outputs(outputs: Iterable[tuple[Output, Path | None]], *inputs: Path | None, overwrite: bool) -> None:
    """Raise an error for an output that cannot be written, or that would replace an input.

    Without ``overwrite``, an output may replace only an empty file or an earlier output of the same kind.
    """
    sources = [path for path in inputs if path is not None]
    taken: dict[Path, str] = {}
    for output, path in outputs:
        if path is None or (path.exists() and not path.is_file() and not path.is_dir()):  # a pipe or a device
            continue
        target, name = path.resolve(), f"{output.flag} {str(path)!r}"
        if str(path) == "-" or path.is_dir():
            raise ValueError(f"{name} is not a file. Give a file name.")
        if any(_is_part_of(target, source) for source in sources):
            raise ValueError(f"{name} would overwrite or alter an input. Choose another name.")
        if taken.setdefault(target, output.flag) != output.flag:
            raise ValueError(f"{name} is also given as {taken[target]}. Choose another name.")
        if output is REPORT and path.suffix.lower() in (".pdf", ".docx", ".xls", ".png", ".json", ".csv", ".md"):
            raise ValueError(
                f"{name} would hold HTML. End the name in .html, which a browser can print as PDF, or in .xlsx."
            )
        if not target.parent.is_dir():
            raise ValueError(f"{name} is in a folder that does not exist. Create it first.")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise ValueError(f"{name} cannot be written: permission is denied. Choose another place.")
        check_overwrite(path, output.kind, overwrite)


def _is_part_of(target: Path, source: Path) -> bool:
    if str(source) == "-":
        try:
            return os.path.samestat(os.fstat(sys.stdin.fileno()), target.stat())
        except (OSError, AttributeError):
            return False
    if source.is_dir():
        return target.is_relative_to(source.resolve()) and is_parquet(target)
    return source.exists() and target.exists() and target.samefile(source)
