"""``fairbound frontier``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairbound._base import check_choice, progress_bar
from fairbound._cli.flags import BOUND, DETECT, OUTPUT, Constraint, Data, Json, MinGroupSize, MinRate, Reading, Report
from fairbound._cli.terminal import ExitCode, Notes, check_outputs, deliver, note
from fairbound._cli.training import DEFAULTS, Columns, Learning, read_examples


def frontier(
    data: Data,
    /,
    *,
    columns: Columns,
    constraint: Constraint = "demographic_parity",
    min_rate: MinRate = None,
    min_group_size: MinGroupSize = None,
    gaps: Annotated[str, Parameter(group=BOUND)] = "20",
    learning: Learning = DEFAULTS,
    plot: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    report: Report = None,
    json: Json = False,
    reading: Reading = DETECT,
) -> int:
    """Show accuracy against the gap on held-out rows, from the unconstrained model to the fairest.

    Args:
        gaps: The bounds to try, as in 0.01,0.02,0.05; or how many points to spread evenly.
        plot: Also draw the frontier in this .png, .svg or .pdf file.
    """
    check_outputs({"--plot": plot, "--report": report}, data)
    if plot is not None:
        check_choice("--plot format", plot.suffix.lower(), (".png", ".svg", ".pdf"))
    wanted = _parse_gaps(gaps)
    from fairbound._report import frontier as trace

    notes = Notes()
    with progress_bar():
        model = learning.classifier(columns, constraint=constraint, min_rate=min_rate, min_group_size=min_group_size)
        examples, pos_label = read_examples(data, columns, reading, notes, (learning.test_size, 0, learning.seed))
        train, test = examples.split()
        if test is None:
            raise ValueError("A frontier is measured on held-out rows. Give a larger --test-size, such as 0.2.")
        result = trace(model.set_params(pos_label=pos_label), **train.arguments(), gaps=wanted, held_out=test.parts())
    if plot is not None:
        result.plot(plot)
        note(f"Drew the frontier in {str(plot)!r}.")
    deliver(result, notes, report, json)
    return ExitCode.DONE


def _parse_gaps(text: str) -> int | list[float]:
    if text.isdecimal() and int(text) > 1:
        return int(text)
    try:
        gaps = [float(gap) for gap in text.split(",")]
    except ValueError:
        gaps = []
    if not gaps or not all(0 <= gap <= 1 for gap in gaps):
        raise ValueError(f"--gaps takes bounds from 0 to 1, as in 0.01,0.05, or a count, but got {text!r}.")
    return gaps
