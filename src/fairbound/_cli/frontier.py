"""``fairbound frontier``."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from fairbound._base import check_choice, progress_bar
from fairbound._cli.flags import (
    BOUND,
    COLUMNS,
    DETECT,
    OUTPUT,
    AnyConstraint,
    Data,
    Json,
    MinGroupSize,
    MinRate,
    Overwrite,
    Reading,
    Report,
)
from fairbound._cli.outputs import PLOT, REPORT, check_outputs
from fairbound._cli.terminal import ExitCode, Notes, deliver, note
from fairbound._cli.training import DEFAULTS, Columns, Learning, control_setting, read_examples


def frontier(
    data: Data,
    /,
    *,
    columns: Columns,
    constraint: AnyConstraint = "demographic_parity",
    min_rate: MinRate = None,
    min_group_size: MinGroupSize = None,
    gaps: Annotated[str, Parameter(group=BOUND)] = "20",
    ratios: Annotated[str | None, Parameter(group=BOUND)] = None,
    incumbent: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    favorable_side: Annotated[Literal["high", "low"] | None, Parameter(group=COLUMNS)] = None,
    learning: Learning = DEFAULTS,
    plot: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    report: Report = (),
    json: Json = False,
    overwrite: Overwrite = False,
    reading: Reading = DETECT,
) -> int:
    """Show accuracy against the gap or the ratio on held-out rows, from the unconstrained model to the fairest.

    Args:
        gaps: The bounds to try, as in 0.01,0.02,0.05; or how many points to spread evenly.
        ratios: The same for bounds on the ratio, as in 0.8,0.9, in place of --gaps.
        incumbent: The model in use, to show on the same chart: a model file, or a column of scores or decisions,
            which is then no feature.
        favorable_side: Whether high or low values of that column are favourable.
        plot: Also draw the frontier in this .png, .svg or .pdf file.
    """
    check_outputs(
        {PLOT: plot, REPORT: report}, data, None if incumbent is None else Path(incumbent), overwrite=overwrite
    )
    if plot is not None:
        check_choice("--plot format", plot.suffix.lower(), (".png", ".svg", ".pdf"))
    wanted: dict[str, Any] = {"gaps": _parse_bounds("--gaps", gaps, "0.01,0.05"), "favorable_side": favorable_side}
    if ratios is not None:
        wanted["ratios"] = _parse_bounds("--ratios", ratios, "0.8,0.9")
    from fairbound._choosing import Contender
    from fairbound._files.contenders import is_model_file, read_contender, rereadable
    from fairbound._report import frontier as trace

    notes = Notes()
    if incumbent is not None and not is_model_file(incumbent):
        columns = replace(columns, drop=[*columns.drop, incumbent])
    with progress_bar(), (nullcontext if incumbent is None else rereadable)(data) as table:
        model = learning.classifier(columns, constraint=constraint, min_rate=min_rate, min_group_size=min_group_size)
        examples, pos_label = read_examples(table, columns, reading, notes, (learning.test_size, 0, learning.seed))
        train, test = examples.split()
        if test is None:
            raise ValueError("A frontier is measured on held-out rows. Give a larger --test-size, such as 0.2.")
        if incumbent is not None:
            read = read_contender(table, incumbent, test.y, reading, notes)
            wanted["incumbent"] = read.only(test.position) if isinstance(read, Contender) else read[test.position]
        model.set_params(pos_label=pos_label, **control_setting(columns, examples))
        result = trace(model, **train.arguments(), **wanted, held_out=test.arguments())
    if plot is not None:
        result.plot(plot)
        note(f"Drew the frontier in {str(plot)!r}.")
    deliver(result, notes, report, json)
    return ExitCode.DONE


def _parse_bounds(flag: str, text: str, example: str) -> int | list[float]:
    if text.isdecimal() and int(text) > 1:
        return int(text)
    try:
        bounds = [float(bound) for bound in text.split(",")]
    except ValueError:
        bounds = []
    if not bounds or not all(0 <= bound <= 1 for bound in bounds):
        raise ValueError(f"{flag} takes bounds from 0 to 1, as in {example}, or a count, but got {text!r}.")
    return bounds
