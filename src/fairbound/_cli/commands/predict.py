"""``fairbound predict``."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairbound._base import progress_bar
from fairbound._cli import inputs
from fairbound._cli.flags.common import DETECT, OUTPUT, Data, Overwrite, Reading, check_no_type_flags
from fairbound._cli.inputs import Scheduler
from fairbound._cli.outputs import check_outputs, decisions_output
from fairbound._cli.terminal import ExitCode, note


def predict(
    model: Path,
    data: Data,
    /,
    *,
    out: Annotated[Path | None, Parameter(group=OUTPUT, allow_leading_hyphen=True)] = None,
    keep: Annotated[Sequence[str], Parameter(group=OUTPUT)] = (),
    reasons: Annotated[int, Parameter(group=OUTPUT)] = 0,
    adverse_only: Annotated[bool, Parameter(group=OUTPUT)] = False,
    wording: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    risk: Annotated[bool, Parameter(group=OUTPUT)] = False,
    verbatim: Annotated[bool, Parameter(group=OUTPUT)] = False,
    overwrite: Overwrite = False,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    r"""Write a saved model's decision and score for every row of a file.

    ```
    fairbound predict loans.fairbound applicants.csv --keep id \
        --out decisions.csv
    ```

    - `--keep` copies a column, such as an identifier, to the output.
    - `--reasons` adds the main reasons for each decision.
    - `--out` names the file to write.

    The output has one row for each input row, in the same order. A model with tiers adds the column tier, which holds
    the smallest tier that the row is in.

    Args:
        model: A model file, from fit or from save in Python.
        out: A .csv, .csv.gz or .parquet file to write, instead of CSV on standard output. With
            --scheduler, a new folder, which gets a Parquet file for each file of DATA.
        keep: A column to copy to the output as text, such as an identifier. Repeat for more.
        reasons: Name up to this many columns that drove each decision, each with its value and whether that is low or
            high. Linear and boosted models only.
        adverse_only: Give reasons only for the rows with the unfavourable decision, which is quicker.
        wording: A file with the header column,wording: your own words for those columns. Add a column named direction
            to word a low, high or missing value differently.
        risk: Add the calibrated probability of the unfavourable label. It has no fairness guarantee.
        verbatim: Do not escape text that a spreadsheet would run as a formula.
    """
    out = None if str(out) == "-" else out
    if scheduler is not None:
        _check_folder(out, data)
    decisions = decisions_output(partial(_are_columns, data, keep, reading))
    check_outputs([(decisions, out)], model, data, wording, overwrite=overwrite)
    if reasons < 0:
        raise ValueError(f"--reasons must be a count, such as 4, but got {reasons}.")
    if (wording is not None or adverse_only) and not reasons:
        flag = "--adverse-only" if adverse_only else "--wording"
        raise ValueError(f"{flag} is for the reasons. Give --reasons too, such as --reasons 4.")
    check_no_type_flags(reading)
    from fairbound._files.loading.model_input import fitted_of, input_columns
    from fairbound._files.loading.prediction import ExtraColumns, stream_predictions
    from fairbound._files.loading.reason_wording import read_wording
    from fairbound._files.writing import write_table
    from fairbound._model_file import load_to_decide

    fitted = load_to_decide(model)
    if reasons and not hasattr(fitted, "reasons"):
        raise ValueError("--reasons needs a linear or boosted FairClassifier, as from fit without --preference.")
    if risk and not hasattr(fitted, "predict_risk"):
        raise ValueError("--risk needs a model from FairClassifier, or from fit without --preference.")
    if risk:
        fitted.check_risk()
    if adverse_only and (learned := fitted_of(fitted)):
        learned.population.check_binary("--adverse-only")
        learned.population.check_favourable("--adverse-only")
    words = None if wording is None else read_wording(wording, note)
    extras = ExtraColumns(keep, reasons, words, risk, adverse_only)
    if extras.wording:
        from fairbound._learners.explanations.reasons import checked_wording

        checked_wording(input_columns(fitted), extras.wording)
    if scheduler is not None and hasattr(fitted, "preference"):
        raise ValueError("A preference model cannot predict on a cluster. Leave out --scheduler.")
    with (
        inputs.connected(scheduler),
        progress_bar(out is not None or not sys.stdout.isatty()),
    ):  # no bar through the rows
        if scheduler is None or out is None:
            write_table(stream_predictions(fitted, data, extras, reading, note), out, note, verbatim=verbatim)
        else:
            from fairbound._files.loading.cluster import write_predictions

            write_predictions(fitted, data, out, extras, reading, note)
    if out is not None:
        note(f"Wrote the decisions to {str(out)!r}.")
    return ExitCode.DONE


def _are_columns(data: Path, keep: Sequence[str], reading: Reading, names: list[str]) -> bool:
    """Whether the data have these columns. A pipe can be read only once, so there only ``keep`` counts."""
    from fairbound._files.readers.opening import open_table

    if not (others := set(names) - set(keep)) or not (data.is_file() or data.is_dir()):
        return not others
    with open_table(data, [], reading, lambda _: None) as table:
        return all(map(table.find, others))


def _check_folder(out: Path | None, data: Path) -> None:
    if out is None or out.suffix.lower() in (".csv", ".gz"):
        raise ValueError("With --scheduler, the workers write Parquet files. Give --out and the name of a new folder.")
    if out.exists():
        raise ValueError(f"--out {str(out)!r} exists already. With --scheduler, give the name of a new folder.")
    if out.resolve().is_relative_to(data.resolve()):
        raise ValueError(f"--out {str(out)!r} would alter the input folder. Choose another place.")
