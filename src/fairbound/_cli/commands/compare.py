"""``fairbound compare``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fairbound._cli.commands.audit import as_audited
from fairbound._cli.flags.bound import NO_COMPARISON, ComparisonFlags
from fairbound._cli.flags.columns import NO_PEOPLE, PeopleFlags
from fairbound._cli.flags.common import BOUND, COLUMNS, DETECT, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.inputs import working_on
from fairbound._cli.terminal import ExitCode, Notes


def compare(
    data: Data,
    /,
    *,
    incumbent: Annotated[str, Parameter(group=COLUMNS)],
    challenger: Annotated[list[str], Parameter(group=COLUMNS)],
    target: Annotated[str, Parameter(group=COLUMNS)],
    favorable: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    favorable_side: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    people: PeopleFlags = NO_PEOPLE,
    selection_rate: Annotated[float | None, Parameter(group=BOUND)] = None,
    comparison: ComparisonFlags = NO_COMPARISON,
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
) -> int:
    r"""Test whether a new model is fairer than the model in use, and show what it costs.

    ```
    fairbound compare recent.csv --incumbent old_score \
        --challenger loans.fairbound --target repaid --sensitive sex
    ```

    - `--incumbent` is the model in use: a model file, or a column of scores or decisions.
    - `--challenger` is the new model, in one of the same forms.
    - `--target` names the column of true labels.
    - `--sensitive` names the column of groups, such as sex or race.

    All the models select the same share of people. Use rows on which none of them was trained. The exit code is 0
    whatever the finding, but it is 3 on a model's own training rows.

    Args:
        incumbent: The model in use: a model file, or a column of scores or decisions.
        challenger: A model to compare with it, in one of the same forms. Repeat for more.
        target: The column of true labels.
        favorable: The favourable label. By default it is taken from a model file, or else is 1, true or yes.
        favorable_side: Whether high or low values of the columns are favourable, or COLUMN=low for one. Repeat for
            more. The default is high, and it is an error if the true labels contradict that.
        selection_rate: The share of all rows that each model selects. By default it is the share selected by the first
            model that makes decisions and not only scores.
        confidence: The confidence level of the intervals.
    """
    names, roles = [incumbent, *challenger], people.roles(target=target)
    if len(set(names)) < len(names):
        raise ValueError("--incumbent and --challenger name a model twice. Give each once.")
    output.check(data, *map(Path, names))
    from fairbound._audit import AuditSettings
    from fairbound._choosing import ModelOutput, compare_rows
    from fairbound._files.loading.comparison import read_model_output, with_training_facts
    from fairbound._files.loading.decisions import presumed_missing, read_decisions
    from fairbound._files.roles.labels import spell
    from fairbound._rates import Criterion

    notes, criterion = Notes(), Criterion.of(**comparison.arguments(), crossed=not people.no_crossed)
    with working_on(data) as file:
        values, origin = read_decisions(file.path, roles, reading, notes), file.origin(people.where)
        outputs = {name: read_model_output(file.path, name, values.target, reading, notes) for name in names}
        for name, model_output in outputs.items():
            if isinstance(model_output, ModelOutput):
                outputs[name] = with_training_facts(model_output, name, file.path, origin, values, reading)
            elif (blank := model_output.is_null() & values.left_out.is_null()).any():
                if not people.drop_missing:
                    raise ValueError(
                        f"{name!r} is blank in {blank.sum():,} rows. Fill them in, or leave them out for every model "
                        "with --drop-missing."
                    )
                values = values._replace(left_out=values.left_out.set(blank, f"with no value in {name!r}"))
        settings = AuditSettings(
            criterion.updated(**comparison.control_argument(people, values.group_values())),
            confidence,
            None if favorable is None else spell(favorable, values.target.drop_nulls().unique()),
            presumed_missing=presumed_missing(values.groups, reading),
            origin=origin,
            assume=people.assume,
        )
        rows = as_audited(values._replace(prediction=values.target))
        result = compare_rows(outputs, rows, settings, selection_rate, _sides(favorable_side))
    output.deliver(result, notes)
    return ExitCode.INCONCLUSIVE if result.to_dict()["trained_here"] and not result.fairer else ExitCode.DONE


def _sides(typed: Sequence[str]) -> Any:
    """One side for all the columns, or a side by column."""
    sides = {name: side for name, _, side in (text.rpartition("=") for text in typed)}
    if len(sides) < len(typed) or ("" in sides and len(sides) > 1):
        raise ValueError("--favorable-side takes high or low once, or else COLUMN=high or COLUMN=low once a column.")
    return sides.get("", sides)
