"""``fairbound predict``."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairbound._base.progress import progress_bar
from fairbound._cli.flags import DETECT, OUTPUT, Data, Reading
from fairbound._cli.terminal import ExitCode, check_outputs, note


def predict(
    model: Path,
    data: Data,
    /,
    *,
    out: Annotated[Path | None, Parameter(group=OUTPUT, allow_leading_hyphen=True)] = None,
    keep: Annotated[Sequence[str], Parameter(group=OUTPUT)] = (),
    reasons: Annotated[int, Parameter(group=OUTPUT)] = 0,
    verbatim: Annotated[bool, Parameter(group=OUTPUT)] = False,
    reading: Reading = DETECT,
) -> int:
    """Write a saved model's decision and score for every row, in order.

    Args:
        model: A model file, from fit or from save in Python.
        out: A .csv, .csv.gz or .parquet file to write, instead of CSV on standard output.
        keep: A column to carry through as text, such as an identifier. Repeat for more.
        reasons: Name up to this many columns that drove each decision. Linear models only.
        verbatim: Do not escape text that a spreadsheet would run as a formula.
    """
    out = None if str(out) == "-" else out
    check_outputs({"--out": out}, model, data)
    if reasons < 0:
        raise ValueError(f"--reasons must be a count, such as 4, but got {reasons}.")
    if reading.numeric or reading.categorical:
        raise ValueError("--numeric and --categorical are for training: a model keeps its columns' types.")
    from fairbound._model_file import load
    from fairbound._tables.output import write_table
    from fairbound._tables.scoring import stream_decisions

    fitted = load(model)
    if reasons and not hasattr(fitted, "reasons"):
        raise ValueError("--reasons needs a linear model, from fairbound fit or FairClassifier.")
    with progress_bar(out is not None or not sys.stdout.isatty()):  # a bar would run through the rows
        write_table(stream_decisions(fitted, data, keep, reasons, reading, note), out, note, verbatim=verbatim)
    if out is not None:
        note(f"Wrote the decisions to {str(out)!r}.")
    return ExitCode.DONE
