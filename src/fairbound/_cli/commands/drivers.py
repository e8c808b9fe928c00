"""``fairbound drivers``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairbound._cli.flags.columns import NO_GROUPS, GroupFlags
from fairbound._cli.flags.common import COLUMNS, DETECT, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.inputs import working_on
from fairbound._cli.terminal import ExitCode, Notes


def drivers(
    model: Path,
    data: Data,
    /,
    *,
    groups: GroupFlags = NO_GROUPS,
    control_group: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    min_group_size: Annotated[float | None, Parameter(group=COLUMNS)] = None,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
) -> int:
    """Show which features account for the difference between the groups' scores.

    ```
    fairbound drivers loans.fairbound applicants.csv --sensitive sex
    ```

    - `--sensitive` names the column of groups, such as sex or race.
    - `--report` also writes the report as an .html page or an .xlsx workbook.

    The report also shows how well each feature predicts a person's group.

    Args:
        model: A model file, from fit or from save in Python.
        control_group: The group that the others are compared with, instead of the one with the highest mean score.
            With several sensitive columns, give COLUMN=GROUP for each.
        min_group_size: A number of rows, or a share such as 0.02. Smaller groups are left out, and named.
    """
    if not groups.sensitive:
        raise ValueError("Name the groups with --sensitive.")
    output.check(model, data)
    from fairbound._choosing import drivers as find
    from fairbound._data import take
    from fairbound._files.loading.comparison import read_features
    from fairbound._files.loading.decisions import read_groups
    from fairbound._model_file import load

    notes, fitted, roles = Notes(), load(model), groups.roles()
    with working_on(data) as file:
        values, kept = read_groups(file.path, roles, reading, notes)
        result = find(
            fitted,
            take(read_features(fitted, file.path, reading, notes), kept.nonzero()[0]),
            sensitive_features=values.groups,
            control_group=groups.named("--control-group", control_group, values.groups),
            min_group_size=min_group_size,
            person_id=values.person_id,
        )
    output.deliver(result, notes)
    return ExitCode.DONE
