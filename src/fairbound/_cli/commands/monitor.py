"""``fairbound monitor``."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fairbound._cli.flags.bound import NO_OVERRIDES, BoundOverrides
from fairbound._cli.flags.columns import NO_GROUPS, GroupFlags
from fairbound._cli.flags.common import (
    BOUND,
    COLUMNS,
    DETECT,
    TEXT_REPORT,
    Data,
    Reading,
    ReportFlags,
    check_no_type_flags,
)
from fairbound._cli.inputs import Scheduler, working_on
from fairbound._cli.terminal import ExitCode, Notes

_EXIT_CODES = {"breach": ExitCode.NOT_MET, "drift": ExitCode.NOT_MET, "inconclusive": ExitCode.INCONCLUSIVE}


def monitor(
    model: Path,
    data: Data,
    /,
    *,
    period: Annotated[str, Parameter(group=COLUMNS)],
    every: Annotated[Literal["day", "week", "month", "quarter", "year"] | None, Parameter(group=COLUMNS)] = None,
    groups: GroupFlags = NO_GROUPS,
    target: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    strata: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    group_probability: Annotated[Sequence[str], Parameter(show=False)] = (),
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    max_shift: Annotated[float, Parameter(group=BOUND)] = 0.1,
    bound: BoundOverrides = NO_OVERRIDES,
    label_delay: Annotated[int, Parameter(group=BOUND)] = 3,
    drift_only: Annotated[bool, Parameter(group=BOUND)] = False,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    """Watch a saved model period by period, for a breach of its bound and for drift.

    The groups and the bound default to the model's own. A flag such as --max-gap replaces its whole bound.

    Args:
        model: A model file, from fit or from save in Python.
        period: The column of periods: dates, numbers, or text such as 2024-03. Give all the periods so far.
        every: Take dates by this length of time, instead of each as a period.
        target: The column of true labels, blank where not known yet. Demographic parity needs none.
        strata: A column within whose values the groups are compared. A model trained with strata needs it.
        confidence: The chance of ever declaring a false breach is at most one minus this, and so is that of drift.
        max_shift: The share of a period's rows that must have changed a feature's bin, or their decision, for drift.
        label_delay: How many of the latest periods may be waiting for labels. With more, the result is inconclusive.
        drift_only: Test for drift alone, and not the bound. Use it if the groups are not recorded.
    """
    output.check(model, data)
    check_no_type_flags(reading)
    import polars as pl

    from fairbound._model_file import load
    from fairbound._monitoring import MonitorColumns, MonitoredModel, MonitorSettings, monitor_rows
    from fairbound._monitoring.reading import read_monitored
    from fairbound._monitoring.settings import NO_PROBABILITIES

    if group_probability:
        raise ValueError(NO_PROBABILITIES)
    roles = groups.roles(period=period, target=target, strata=strata)
    monitored, notes, comparison = MonitoredModel.of(load(model)), Notes(), bound.arguments()
    if bound.control_group:
        if (known := monitored.groups) is None:
            raise ValueError("A SearchFair model keeps no groups to choose a control group from. Leave it out.")
        texts = [[value if value is None else str(value) for value in each] for each in known.values]
        comparison |= bound.control_argument(pl.DataFrame(texts, dict.fromkeys(known.columns, pl.String), orient="row"))
    settings = MonitorSettings(confidence, every, max_shift, comparison, label_delay, drift_only, reading.date_order)
    with working_on(data, scheduler) as file:
        values, _ = file.read(partial(read_monitored, monitored), roles, reading, notes, all_columns=True)
        person_id = False if values.person_id is None else values.person_id  # the reader has looked for repeats
        rows = MonitorColumns(values.features, values.period, values.groups, values.target, values.strata, person_id)
        result = monitor_rows(monitored, rows, replace(settings, origin=file.origin()))
    output.deliver(result, notes)
    return _EXIT_CODES.get(result.verdict, ExitCode.DONE)
