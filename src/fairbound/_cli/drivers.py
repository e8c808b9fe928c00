"""``fairbound drivers``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairbound._base import progress_bar
from fairbound._cli.flags import COLUMNS, DETECT, Data, Indicators, Json, Overwrite, People, Reading, Report
from fairbound._cli.naming import indicator_columns, named_groups
from fairbound._cli.outputs import REPORT, check_outputs
from fairbound._cli.terminal import ExitCode, Notes, deliver


def drivers(
    model: Path,
    data: Data,
    /,
    *,
    sensitive: Annotated[list[str], Parameter(group=COLUMNS)],
    cut: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    indicators: Indicators = (),
    control_group: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    min_group_size: Annotated[float | None, Parameter(group=COLUMNS)] = None,
    report: Report = (),
    json: Json = False,
    overwrite: Overwrite = False,
    reading: Reading = DETECT,
) -> int:
    """Show which features carry the difference between the groups' scores, and which give a group away.

    Args:
        model: A model file, from fit or from save in Python.
        sensitive: A column of groups. Repeat for more; they are crossed.
        cut: Cut a sensitive column into bands, as in age=25,40. Repeat for more.
        control_group: The group that the others are held against, instead of the one with the highest mean score.
            With several sensitive columns, give COLUMN=GROUP for each.
        min_group_size: A number of rows, or a share such as 0.02. Smaller groups are left out, and named.
    """
    check_outputs({REPORT: report}, model, data, overwrite=overwrite)
    from fairbound._audit import Naming
    from fairbound._choosing import drivers as find
    from fairbound._files.contenders import read_features, read_sensitive, rereadable
    from fairbound._model_file import load

    notes, fitted, cuts = Notes(), load(model), People(sensitive=sensitive, cut=cut).cuts()
    with progress_bar(), rereadable(data) as table:
        groups = read_sensitive(table, sensitive, cuts, indicator_columns(indicators, sensitive), reading, notes)
        result = find(
            fitted,
            read_features(fitted, table, reading, notes),
            sensitive_features=groups,
            control_group=named_groups("--control-group", control_group, Naming(), groups),
            min_group_size=min_group_size,
        )
    deliver(result, notes, report, json)
    return ExitCode.DONE
