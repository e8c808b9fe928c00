"""``fairbound export``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairbound._base import listing, progress_bar
from fairbound._cli.flags.common import (
    DETECT_WITHOUT_TABLE,
    OUTPUT,
    PATH_OR_URL,
    Overwrite,
    ReadingWithoutTable,
    check_no_type_flags,
)
from fairbound._cli.outputs import EXPORT, check_outputs
from fairbound._cli.terminal import ExitCode, note


def export(
    model: Path,
    /,
    *,
    out: Annotated[Path, Parameter(group=OUTPUT)],
    table: Annotated[str, Parameter(group=OUTPUT)] = "applicants",
    keep: Annotated[Sequence[str], Parameter(group=OUTPUT)] = (),
    check: Annotated[Path | None, PATH_OR_URL] = None,
    overwrite: Overwrite = False,
    reading: ReadingWithoutTable = DETECT_WITHOUT_TABLE,
) -> int:
    """Write a linear or boosted model as a SQL query or an ONNX graph.

    ```
    fairbound export loans.fairbound --out loans.sql --check applicants.csv
    ```

    - `--out` names the file to write, which ends in .sql or .onnx.
    - `--table` names the database table that the query reads.
    - `--check` runs the export on a data file, and compares its decisions with the model's.

    The export takes the same raw columns as the model.

    Args:
        model: A model file, from fit or from save in Python.
        out: A .sql or .onnx file to write.
        table: The table or view that the SQL reads, and that --check reads in a database.
        keep: A column for the query to copy to its output, such as a key. Repeat for more.
        check: A data file or a database on which to run the export, in SQLite or onnxruntime. The exit code is 1 if any
            decision or tier differs from the model's.
    """
    check_outputs([(EXPORT, out)], model, check, overwrite=overwrite)
    if check is None and reading != DETECT_WITHOUT_TABLE:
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
