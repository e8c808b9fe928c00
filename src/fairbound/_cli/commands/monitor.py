"""``fairbound monitor``."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from cyclopts import Parameter

from fairbound._base import listing
from fairbound._cli.flags.bound import NO_OVERRIDES, BoundOverrides
from fairbound._cli.flags.columns import NO_GROUPS, GroupFlags
from fairbound._cli.flags.common import (
    BOUND,
    COLUMNS,
    DETECT,
    PATH_OR_URL,
    TEXT_REPORT,
    Reading,
    ReportFlags,
    changed_flags,
    check_no_type_flags,
)
from fairbound._cli.flags.outcome import NO_DECISIONS, DecisionFlags
from fairbound._cli.inputs import InputFile, Scheduler, working_on
from fairbound._cli.terminal import ExitCode, Notes
from fairbound._files.messages import Caution
from fairbound._files.options import Options

if TYPE_CHECKING:
    from fairbound._files.roles.declaration import Roles
    from fairbound._files.roles.values import RoleValues
    from fairbound._monitoring import MonitorColumns, MonitorResult, MonitorSettings

_EXIT_CODES = {"breach": ExitCode.NOT_MET, "drift": ExitCode.NOT_MET, "inconclusive": ExitCode.INCONCLUSIVE}


def monitor(
    model: Annotated[Path, PATH_OR_URL],
    data: Annotated[Path | None, PATH_OR_URL] = None,
    /,
    *,
    period: Annotated[str, Parameter(group=COLUMNS)],
    every: Annotated[Literal["day", "week", "month", "quarter", "year"] | None, Parameter(group=COLUMNS)] = None,
    groups: GroupFlags = NO_GROUPS,
    target: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    strata: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    decisions: DecisionFlags = NO_DECISIONS,
    no_crossed: Annotated[bool, Parameter(group=COLUMNS)] = False,
    drop_missing: Annotated[bool, Parameter(group=COLUMNS)] = False,
    group_probability: Annotated[Sequence[str], Parameter(show=False)] = (),
    rule: Annotated[str | None, Parameter(show=False)] = None,
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    max_shift: Annotated[float, Parameter(group=BOUND)] = 0.1,
    bound: BoundOverrides = NO_OVERRIDES,
    label_delay: Annotated[int, Parameter(group=BOUND)] = 3,
    drift_only: Annotated[bool, Parameter(group=BOUND)] = False,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    r"""Check, period by period, whether a model in use still meets its bound.

    ```
    fairbound monitor loans.fairbound recent.csv --period month
    fairbound monitor decisions.csv --prediction approved --period month \
        --sensitive sex --max-gap 0.05
    ```

    - `--period` names the column of months, quarters or dates.
    - `--prediction` names the column of decisions, if there is no model file.

    The first form takes a saved model. It uses that model's groups and bound unless you give others, and it also tests
    the features for drift. The second form takes the decisions of any system. The exit code is 1 after an alarm, and 3
    if the bound could not be tested.

    Args:
        model: A model file, from fit or from save in Python. With --prediction, give only DATA.
        data: The data file that the model decides about.
        period: The column of periods: dates, numbers, or text such as 2024-03. Give all the periods so far.
        every: Combine dates into periods of this length. Otherwise each date is a period.
        target: The column of true labels, blank where not known yet. It is not needed for demographic parity.
        strata: A column within whose values the groups are compared. A model trained with strata needs it. Repeat for
            more.
        no_crossed: With --prediction, compare each sensitive column on its own, and not their intersection.
        drop_missing: With --prediction, leave out rows that lack a decision, instead of stopping.
        confidence: One minus this is the largest chance of ever raising a false alarm of each kind.
        max_shift: How far a feature or the decisions must move from training to count as drift, as a share of the rows.
        label_delay: How many of the latest periods may be waiting for labels. With more, the result is inconclusive.
        drift_only: Test for drift alone, and not the bound. Use it if the groups are not recorded.
    """
    if (data is None) == (decisions.prediction is None):
        raise ValueError("Give either MODEL DATA, or DATA with --prediction for any other system's decisions.")
    output.check(model, data)

    from fairbound._monitoring import MonitorSettings
    from fairbound._monitoring.settings import NO_PROBABILITIES

    if group_probability:
        raise ValueError(NO_PROBABILITIES)
    if rule is not None:
        raise ValueError(
            "monitor has no --rule, because a test that is repeated every period would raise false alarms. Give "
            "--min-ratio 0.8, or run a separate audit of each period."
        )
    own = changed_flags(decisions, NO_DECISIONS) + ["--no-crossed"] * no_crossed + ["--drop-missing"] * drop_missing
    if data is not None and own:
        raise ValueError(f"{own[0]} goes with --prediction, and not with a model file. Leave it out.")
    roles, notes = groups.roles(period=period, target=target, strata=strata, drop_missing=drop_missing), Notes()
    comparison = bound.arguments() | ({"crossed": False} if no_crossed else {})
    settings = MonitorSettings(confidence, every, max_shift, comparison, label_delay, drift_only, reading.date_order)
    with working_on(data or model, scheduler) as file:
        job = _Job(
            file,
            roles,
            groups,
            bound,
            replace(settings, origin=file.origin(groups.where, is_counted=data is None)),
            reading,
            notes,
        )
        result = _of_decisions(decisions, job) if data is None else _of_model(model, job)
    output.deliver(result, notes)
    return _EXIT_CODES.get(result.verdict, ExitCode.DONE)


class _Job(NamedTuple):
    """What was asked, whatever made the decisions."""

    file: InputFile
    roles: "Roles"
    groups: GroupFlags
    bound: BoundOverrides
    settings: "MonitorSettings"
    reading: Options
    notes: Notes


def _of_model(path: Path, job: _Job) -> "MonitorResult":
    import polars as pl

    from fairbound._files.loading.model_input import holds_training_rows
    from fairbound._model_file import load
    from fairbound._monitoring import MonitoredModel, monitor_rows
    from fairbound._monitoring.reading import read_monitored

    check_no_type_flags(job.reading)
    monitored, settings = MonitoredModel.of(load(path)), job.settings
    values, known = job.file.read(
        partial(read_monitored, monitored), job.roles, job.reading, job.notes, all_columns=True
    )
    groups = known.groups
    if trained := monitored.groups:
        texts = [[value if value is None else str(value) for value in each] for each in trained.values]
        groups = pl.DataFrame(texts, dict.fromkeys(trained.columns, pl.String), orient="row")
    elif job.bound.control_group:
        raise ValueError("A SearchFair model keeps no groups to choose a control group from. Leave it out.")
    if groups is not None:
        comparison = {**settings.comparison, **job.bound.control_argument(job.groups, groups)}
        settings = replace(settings, comparison=comparison, naming=job.groups.naming(groups))
    sha256 = settings.origin.sha256 if settings.origin else None
    reused = holds_training_rows(monitored.model, job.file.path, sha256, job.groups.where, job.reading)
    return monitor_rows(monitored, _columns(values.features, values), replace(settings, holds_training_rows=reused))


def _of_decisions(flags: DecisionFlags, job: _Job) -> "MonitorResult":
    from fairbound._audit import GroupNames
    from fairbound._files.loading.decisions import presumed_missing
    from fairbound._monitoring import MonitoredDecisions, monitor_rows
    from fairbound._monitoring.reading import read_monitored_decisions
    from fairbound._reporting import checks, sentences

    if not job.roles.sensitive:
        raise ValueError("Name the groups with --sensitive.")
    scores = flags.threshold is not None
    roles = replace(
        job.roles, prediction=flags.prediction, numeric_prediction=scores, counts=flags.counts, codes=flags.codes
    )
    summary = job.settings.query(None, flags.cutoff if isinstance(flags.cutoff, float) else None, roles.period)
    values, known = job.file.read(partial(read_monitored_decisions, summary=summary), roles, job.reading, job.notes)
    monitored = MonitoredDecisions(
        name=known.prediction.name,
        pos_label=flags.pos_label(known.target, None if scores else known.prediction),
        threshold=flags.cutoff,
        favorable_side=flags.favorable_side,
    )
    comparison = {**job.settings.comparison, **job.bound.control_argument(job.groups, known.groups)}
    rows, settings = _columns(values.prediction, values), replace(job.settings, comparison=comparison)
    result = monitor_rows(monitored, rows, settings)
    if not (words := {name: own for name, own in presumed_missing(known.groups, job.reading).items() if own}):
        return result
    unknown = GroupNames(labels={name: dict.fromkeys(own) for name, own in words.items()})
    without = monitor_rows(monitored, rows, replace(settings, naming=unknown))
    if result.verdict == "breach" != without.verdict:
        raise ValueError(
            f"{listing(word for own in words.values() for word in own)} could mean an unknown group or a group of its "
            "own, and that decides whether there is a breach. Say which, with --missing COLUMN=WORD or --not-missing "
            "COLUMN=WORD."
        )
    job.notes(Caution(*sentences(checks.read_as_unknown(words))))
    return without


def _columns(X: object, values: "RoleValues") -> "MonitorColumns":
    from fairbound._monitoring import MonitorColumns

    person_id = False if values.person_id is None else values.person_id  # the reader has looked for repeats
    return MonitorColumns(X, values.period, values.groups, values.target, values.strata, person_id, values.counts)
