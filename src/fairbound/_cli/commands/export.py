"""``fairbound export``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairbound._base import listing, progress_bar
from fairbound._cli.flags.common import OUTPUT, PATH_OR_URL, READING, Overwrite, check_no_type_flags
from fairbound._cli.outputs import EXPORT, check_outputs
from fairbound._cli.terminal import ExitCode, note
from fairbound._files.options import Options


@dataclass(frozen=True)
class _Reading(Options):
    """The flags for reading, of which --table belongs to the command itself."""

    table: Annotated[str | None, Parameter(parse=False)] = None


_DETECT = _Reading()


def export(
    model: Path,
    /,
    *,
    out: Annotated[Path, Parameter(group=OUTPUT)],
    table: Annotated[str, Parameter(group=OUTPUT)] = "applicants",
    keep: Annotated[Sequence[str], Parameter(group=OUTPUT)] = (),
    check: Annotated[Path | None, PATH_OR_URL] = None,
    overwrite: Overwrite = False,
    reading: Annotated[_Reading, Parameter(name="*", group=READING)] = _DETECT,
) -> int:
    """Write a linear or boosted model as SQL or ONNX, which takes the raw columns.

    Args:
        model: A model file, from fit or from save in Python.
        out: A .sql or .onnx file to write.
        table: The table or view that the SQL reads, and that --check reads in a database.
        keep: A column for the SQL to carry through, such as a key. Repeat for more.
        check: A data file or a database, as predict reads them. The file is run on its rows, in SQLite or onnxruntime,
            and the exit code is 1 if any decision differs from predict's, at the model's threshold or at a tier's.
    """
    check_outputs([(EXPORT, out)], model, check, overwrite=overwrite)
    if check is None and reading != _DETECT:
        raise ValueError("The flags for reading a file need one to read. Give --check DATA, or leave them out.")
    check_no_type_flags(reading)
    from fairbound._export import checking, exporting
    from fairbound._files.readers.opening import is_database
    from fairbound._model_file import load

    if not (sql := exporting.is_sql(out)) and check is not None:
        checking.onnxruntime()
    exporting.export(fitted := load(model), out, table=table, keep=keep, overwrite=overwrite)
    note(f"Wrote the model to {str(out)!r}.")
    if check is None:
        return ExitCode.DONE
    engine = checking.sqlite_engine(out, table, keep) if sql else checking.onnx_engine(out)
    reading = replace(reading, table=table) if is_database(check) else reading
    with progress_bar(True):
        found = checking.differences(fitted, engine, check, reading, note)
    print(
        f"In {'SQLite' if sql else 'onnxruntime'}, {len(found.differing):,} of {found.n_rows:,} decisions differ from "
        f"predict's. The largest difference in a score is {found.largest:.2g}."
    )
    if found.differing:
        print(f"The rows that differ, counted from 1 without the header: {listing(found.differing)}.")
    if found.undecided:
        print(f"The export gives no decision for {found.undecided:,} of them.")
    for column, cell in found.unreadable.items():
        print(
            f"Column {column!r} holds {cell!r}, which the export cannot read. Store plain numbers and ISO 8601 dates."
        )
    if found.converted:
        print(
            f"ONNX takes numbers, so the text in {listing(found.converted)} was converted. Your loader must do so too."
        )
    return ExitCode.NOT_MET if found.differing else ExitCode.DONE
