"""``fairbound frontier``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fairbound._base import check_choice
from fairbound._cli.flags.bound import NO_COMPARISON, ComparisonFlags
from fairbound._cli.flags.columns import TrainingColumnFlags
from fairbound._cli.flags.common import BOUND, COLUMNS, DETECT, OUTPUT, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.flags.learner import DEFAULT_LEARNER, LearnerFlags
from fairbound._cli.inputs import working_on
from fairbound._cli.outputs import PLOT
from fairbound._cli.terminal import ExitCode, Notes, note


def frontier(
    data: Data,
    /,
    *,
    columns: TrainingColumnFlags,
    comparison: ComparisonFlags = NO_COMPARISON,
    gaps: Annotated[str, Parameter(group=BOUND)] = "20",
    ratios: Annotated[str | None, Parameter(group=BOUND)] = None,
    incumbent: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    learner: LearnerFlags = DEFAULT_LEARNER,
    plot: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
) -> int:
    r"""Train a model for each of several bounds, and show what each costs in accuracy.

    ```
    fairbound frontier loans.csv --target repaid --sensitive sex \
        --gaps 0.02,0.05,0.1 --plot frontier.png
    ```

    - `--target` names the column of true labels.
    - `--sensitive` names the column of groups, such as sex or race.
    - `--gaps` lists the bounds to try. For bounds on the ratio, give `--ratios` instead.
    - `--plot` draws the result.

    Args:
        gaps: The bounds to try, as in 0.01,0.02,0.05; or how many points to spread evenly.
        ratios: The bounds on the ratio to try, as in 0.8,0.9, instead of --gaps.
        incumbent: The model in use, to show on the same chart: a model file, or a column of scores or decisions,
            which is then not used as a feature unless it is also --score. Use --favorable-side to say which of its
            values are favourable.
        plot: Also draw the frontier in this .png, .svg or .pdf file.
    """
    roles, favorable_side = columns.roles(), None
    if incumbent is not None or learner.score is None:
        favorable_side = learner.favorable_side
        learner = learner if incumbent == learner.score is not None else replace(learner, favorable_side=None)
    output.check(data, None if incumbent is None else Path(incumbent), others={PLOT: plot})
    if plot is not None:
        check_choice("--plot format", plot.suffix.lower(), (".png", ".svg", ".pdf"))
    wanted: dict[str, Any] = {"gaps": _parse_bounds("--gaps", gaps, "0.01,0.05"), "favorable_side": favorable_side}
    if ratios is not None:
        wanted["ratios"] = _parse_bounds("--ratios", ratios, "0.8,0.9")
    from fairbound._choosing import ModelOutput
    from fairbound._files.loading.comparison import is_model_file, read_model_output
    from fairbound._files.loading.labelled import SplitSizes
    from fairbound._files.loading.training import read_training
    from fairbound._report import frontier as compute

    notes, model = Notes(), learner.classifier(columns, **comparison.arguments())
    if incumbent is not None and not is_model_file(incumbent) and incumbent != learner.score:
        roles = replace(roles, drop=[*roles.drop, incumbent])
    with working_on(data) as file:
        labelled = read_training(file.path, roles, reading, notes, SplitSizes(learner.test_size, 0, learner.seed))
        pos_label, (train, test) = columns.pos_label(labelled.labels()), labelled.train_test()
        if test is None:
            raise ValueError("A frontier is measured on a test set. Give a larger --test-size, such as 0.2.")
        if incumbent is not None:
            read = read_model_output(file.path, incumbent, test.values.target, reading, notes)
            wanted["incumbent"] = read.only(test.position) if isinstance(read, ModelOutput) else read[test.position]
        control = comparison.control_argument(columns, labelled.layout.known.group_values())
        model.set_params(pos_label=pos_label, **control)
        result = compute(model, **train.arguments(), **wanted, held_out=test.arguments())
    if plot is not None:
        result.plot(plot, overwrite=True)
        note(f"Drew the frontier in {str(plot)!r}.")
    output.deliver(result, notes)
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
