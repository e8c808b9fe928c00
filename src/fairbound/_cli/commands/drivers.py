"""``fairbound drivers``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairbound._cli.flags.columns import GroupFlags
from fairbound._cli.flags.common import COLUMNS, DETECT, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.flags.group_names import named_groups
from fairbound._cli.inputs import working_on
from fairbound._cli.terminal import ExitCode, Notes


def drivers(
    model: Path,
    data: Data,
    /,
    *,
    sensitive: Annotated[list[str], Parameter(group=COLUMNS)],
    cut: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    indicators: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    person_id: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    independent_rows: Annotated[bool, Parameter(group=COLUMNS)] = False,
    control_group: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    min_group_size: Annotated[float | None, Parameter(group=COLUMNS)] = None,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
) -> int:
    """Show which features carry the difference between the groups' scores, and which give a group away.

    Args:
        model: A model file, from fit or from save in Python.
        sensitive: A column of groups. Repeat for more; their intersection is compared.
        cut: Cut a sensitive column into bands, as in age=25,40. Repeat for more.
        indicators: A sensitive attribute that comes as one 0/1 column a group, as in sex=male,female.
        person_id: The column that says whose each row is, if a person may have several. A feature is then tried as a
            proxy on other people than it was learned from.
        independent_rows: State that the rows are independent, although an identifier recurs or many rows are identical.
        control_group: The group that the others are compared with, instead of the one with the highest mean score.
            With several sensitive columns, give COLUMN=GROUP for each.
        min_group_size: A number of rows, or a share such as 0.02. Smaller groups are left out, and named.
    """
    output.check(model, data)
    from fairbound._choosing import drivers as find
    from fairbound._files.loading.comparison import read_features
    from fairbound._files.loading.decisions import read_groups
    from fairbound._model_file import load

    flags = GroupFlags(
        sensitive=sensitive, cut=cut, indicators=indicators, person_id=person_id, independent_rows=independent_rows
    )
    notes, fitted, roles = Notes(), load(model), flags.roles()
    with working_on(data) as file:
        values = read_groups(file.path, roles, reading, notes)
        result = find(
            fitted,
            read_features(fitted, file.path, reading, notes),
            sensitive_features=values.groups,
            control_group=named_groups("--control-group", control_group, values.groups),
            min_group_size=min_group_size,
            person_id=values.person_id,
        )
    output.deliver(result, notes)
    return ExitCode.DONE
