"""``fairbound monitor``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fairbound._base import progress_bar
from fairbound._cli.flags import (
    BOUND,
    COLUMNS,
    DETECT,
    Data,
    Indicators,
    Json,
    MinGroupSize,
    MinRate,
    Overwrite,
    People,
    Reading,
    Report,
)
from fairbound._cli.naming import indicator_columns, named_groups
from fairbound._cli.outputs import REPORT, check_outputs
from fairbound._cli.scheduler import Scheduler, connected
from fairbound._cli.terminal import COMMAND, ExitCode, Notes, deliver

_CODES = {"breach": ExitCode.NOT_MET, "drift": ExitCode.NOT_MET, "inconclusive": ExitCode.INCONCLUSIVE}


def monitor(
    model: Path,
    data: Data,
    /,
    *,
    period: Annotated[str, Parameter(group=COLUMNS)],
    every: Annotated[Literal["day", "week", "month", "quarter", "year"] | None, Parameter(group=COLUMNS)] = None,
    sensitive: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    cut: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    indicators: Indicators = (),
    target: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    strata: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    group_probability: Annotated[Sequence[str], Parameter(show=False)] = (),
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    max_shift: Annotated[float, Parameter(group=BOUND)] = 0.1,
    constraint: Annotated[str | None, Parameter(group=BOUND)] = None,
    max_gap: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_ratio: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_rate: MinRate = None,
    control_group: Annotated[Sequence[str], Parameter(group=BOUND)] = (),
    min_group_size: MinGroupSize = None,
    label_delay: Annotated[int, Parameter(group=BOUND)] = 3,
    drift_only: Annotated[bool, Parameter(group=BOUND)] = False,
    report: Report = (),
    json: Json = False,
    overwrite: Overwrite = False,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    """Watch a saved model period by period, for a breach of its bound and for drift.

    Args:
        model: A model file, from fit or from save in Python.
        period: The column of periods: dates, numbers, or text such as 2024-03. Give all the periods so far.
        every: Take dates by this length of time, instead of each as a period.
        sensitive: A column of groups. Repeat for more. Left out, the model's own are read if the table has them.
        cut: Cut a sensitive column, or the strata, into bands as in training, as in age=25,40. Repeat for more.
        target: The column of true labels, blank where not known yet. Demographic parity needs none.
        strata: A column within whose values like is compared with like. A model trained with strata needs it.
        confidence: The chance of ever declaring a false breach is at most one minus this, and so is that of drift.
        max_shift: The share of a period's rows that must have changed a feature's bin, or their decision, for drift.
        constraint: The notion to test, such as equal_opportunity, in place of the model's own.
        max_gap: A gap to test. This, --min-ratio and --min-rate take the place of the model's whole bound.
        min_ratio: A ratio to test, such as 0.8.
        control_group: Hold each group against this one alone. With several sensitive columns, give COLUMN=GROUP
            for each.
        label_delay: How many of the latest periods may be waiting for labels. With more, the result is inconclusive.
        drift_only: Test for drift alone, and not the bound. Use it if the groups are not recorded.
    """
    check_outputs({REPORT: report}, model, data, overwrite=overwrite)
    if reading.numeric or reading.categorical:
        raise ValueError("--numeric and --categorical are for training: a model keeps its columns' types.")
    import polars as pl

    from fairbound._audit import Naming, Origin
    from fairbound._files.fingerprint import fingerprinted
    from fairbound._model_file import load
    from fairbound._monitoring import Settings, Watched, monitor_rows
    from fairbound._monitoring.reading import Question, read_rows, read_spread
    from fairbound._monitoring.settings import NO_PROBABILITIES, given

    if group_probability:
        raise ValueError(NO_PROBABILITIES)
    comparison = given(
        constraint=constraint, min_group_size=min_group_size, max_gap=max_gap, min_ratio=min_ratio, min_rate=min_rate
    )
    settings = Settings(confidence, every, max_shift, comparison, label_delay, drift_only, reading.date_order)
    cuts = People(sensitive=list(sensitive), cut=cut).cuts()
    question = Question(period, sensitive, target, strata, cuts, indicator_columns(indicators, sensitive))
    watched, notes = Watched.of(load(model)), Notes()
    if control_group:
        if (known := watched.groups) is None:
            raise ValueError("A SearchFair model keeps no groups to choose a control group from. Leave it out.")
        values = [[value if value is None else str(value) for value in each] for each in known.values]
        frame = pl.DataFrame(values, dict.fromkeys(known.columns, pl.String), orient="row")
        settings = replace(
            settings,
            comparison=comparison
            | given(control_group=named_groups("--control-group", control_group, Naming(), frame)),
        )
    with connected(scheduler), progress_bar():
        if scheduler is None:
            with fingerprinted(data) as fingerprint:
                rows, digest = read_rows(data, watched, question, reading, notes), fingerprint()
        else:
            from fairbound._data.cluster import ClusterBlocks

            with fingerprinted(data, ClusterBlocks) as fingerprint:
                rows, digest = read_spread(data, watched, question, reading, notes), fingerprint()
        origin = Origin(COMMAND.get(), "standard input" if str(data) == "-" else str(data), digest)
        result = monitor_rows(watched, rows, replace(settings, origin=origin))
    deliver(result, notes, report, json)
    return _CODES.get(result.verdict, ExitCode.DONE)
