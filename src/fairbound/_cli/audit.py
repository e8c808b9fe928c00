"""``fairbound audit``."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from cyclopts import Parameter

from fairbound._base import progress_bar
from fairbound._cli.flags import (
    BOUND,
    COLUMNS,
    DETECT,
    AnyConstraint,
    Data,
    Indicators,
    Json,
    MinGroupSize,
    MinRate,
    Overwrite,
    People,
    Reading,
    Report,
    favourable_label,
)
from fairbound._cli.naming import indicator_columns, named_groups, naming, presumed
from fairbound._cli.outputs import REPORT, check_outputs
from fairbound._cli.scheduler import Scheduler, connected
from fairbound._cli.terminal import COMMAND, ExitCode, Notes, deliver
from fairbound._files.options import Caution

_CODES = {"fail": ExitCode.NOT_MET, "inconclusive": ExitCode.INCONCLUSIVE}


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class Members(People):
    """The groups, known or estimated.

    Attributes:
        group_probability: In place of --sensitive, the columns that hold each row's chance of being in each group,
            as BISG gives them. One column alone means that group against the rest.
        assume: With --group-probability, accept the assumption of this estimator, which the data cannot test. The
            result then follows its estimate.
    """

    sensitive: list[str] = field(default_factory=list)
    group_probability: Annotated[Sequence[str], Parameter(consume_multiple=True)] = ()
    assume: Literal["regression", "weighted"] | None = None


_NO_ONE = Members()


def audit(
    data: Data,
    /,
    *,
    prediction: Annotated[str, Parameter(group=COLUMNS)],
    threshold: Annotated[str | None, Parameter(group=COLUMNS, allow_leading_hyphen=True)] = None,
    favorable_side: Annotated[Literal["high", "low"] | None, Parameter(group=COLUMNS)] = None,
    target: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    favorable: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    unfavorable: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    counts: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    task: Annotated[Literal["binary", "multiclass", "regression"], Parameter(group=COLUMNS)] = "binary",
    people: Members = _NO_ONE,
    indicators: Indicators = (),
    group_label: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    strata: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    where: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    constraint: AnyConstraint = "demographic_parity",
    max_gap: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_ratio: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_rate: MinRate = None,
    min_group_size: MinGroupSize = None,
    control_group: Annotated[Sequence[str], Parameter(group=BOUND)] = (),
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    reference: Annotated[Sequence[str], Parameter(group=BOUND)] = (),
    report: Report = (),
    json: Json = False,
    overwrite: Overwrite = False,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    """Measure how any model's decisions differ between groups, with a verdict.

    Args:
        prediction: The column of decisions, or of scores if --threshold is given.
        threshold: The cut-off of the scores, or the word median: then a score strictly above it is favourable.
        favorable_side: Whether a score at or above the threshold is favourable (high), or one below it (low).
            It is needed whenever it changes the verdict and --target does not show it.
        target: The column of true labels. Demographic parity needs none.
        favorable: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no. Repeat for
            several codes.
        unfavorable: A code of the unfavourable outcome; '' is a blank cell. Repeat for more. With --favorable
            too, rows with any other code are left out and counted.
        counts: A column that says how many people each row stands for.
        task: Compare one favourable decision (binary), every class (multiclass), or a score at every cut-off
            (regression).
        group_label: A name for a coded group, as in sex:1=Male. Repeat for more.
        strata: A column, such as the department, within whose values like is compared with like.
        where: Keep the rows that meet this SQL condition, and count the rest.
        control_group: Hold each group against this one alone; only a shortfall counts. With several sensitive
            columns, give COLUMN=GROUP for each.
        max_gap: The most that the highest group's rate may exceed the lowest by.
        min_ratio: The least that the lowest group's rate over the highest may be, such as 0.8.
        confidence: The level of the intervals.
        reference: The group to take impact ratios against, instead of the highest. With several sensitive
            columns, give COLUMN=GROUP for each.
    """
    if bool(people.sensitive) == bool(group_probability := people.group_probability):
        raise ValueError("Name the groups with --sensitive, or else their estimates with --group-probability.")
    check_outputs({REPORT: report}, data, overwrite=overwrite)
    notes, scores = Notes(), threshold is not None or task == "regression"
    if scores and target is None and (favorable or unfavorable):
        idle = "--favorable and --unfavorable name labels, and scores without --target have none."
        notes(Caution(f"{idle} Say which scores are favourable with --favorable-side high or low."))
    if task == "multiclass" and (favorable or unfavorable):
        raise ValueError("--task multiclass compares every class in turn. Leave out --favorable and --unfavorable.")
    import polars as pl

    from fairbound._audit import Audited, Origin, Settings, audit_rows
    from fairbound._data.probabilities import estimated_groups
    from fairbound._files.decisions import Question, presumed_missing, read_decisions
    from fairbound._files.fingerprint import fingerprinted
    from fairbound._files.outcomes import Codes
    from fairbound._files.people import columns_of
    from fairbound._rates import Criterion

    criterion = Criterion.of(
        constraint=constraint,
        max_gap=max_gap,
        min_ratio=min_ratio,
        min_rate=min_rate,
        crossed=not people.no_crossed,
        min_group_size=min_group_size,
    )
    codes = Codes(favorable, unfavorable)
    typed = next(iter(favorable), None)
    settings = Settings(
        criterion, confidence, codes.labels[1] if codes else typed, _threshold(threshold), favorable_side, task=task
    )
    marks = indicator_columns(indicators, people.sensitive)
    sensitive = columns_of(people.sensitive, marks)
    columns = prediction, sensitive, target, people.sample_weight, counts, scores, codes, people.cuts()
    question = Question(*columns, people.drop_missing, strata, where, settings.has_amounts, group_probability)
    with connected(scheduler), progress_bar():
        if scheduler is None:
            with fingerprinted(data) as fingerprint:
                rows = known = read_decisions(data, question, reading, notes)
                digest = fingerprint()
        else:
            from fairbound._data.cluster import ClusterBlocks
            from fairbound._files import folder

            rows, known = folder.read_decisions(data, question, reading, notes)
            with fingerprinted(data, ClusterBlocks) as fingerprint:
                digest = fingerprint()
        if not (codes or task == "multiclass" or settings.has_amounts):
            labelled = [column for column in (known.target, None if scores else known.prediction) if column is not None]
            labels = dict.fromkeys(label for own in labelled for label in own.drop_nulls().unique().sort().head(3))
            settings = replace(
                settings, pos_label=favourable_label(typed, list(labels), *(own.name for own in labelled))
            )
        audited = Audited(*rows)
        if known.probabilities is not None:
            estimated = estimated_groups(known.probabilities.columns)
            known = known._replace(groups=pl.DataFrame({estimated.columns[0]: estimated.names}))
            audited = audited._replace(sensitive_features=None)
        names = naming(marks, group_label, known.groups)
        settings = replace(
            settings,
            naming=names,
            assume=people.assume,
            outcome=known.prediction.name,
            accepts_missing=people.drop_missing or bool(reading.missing),
            reference=named_groups("--reference", reference, names, known.groups),
            criterion=criterion.updated(
                control_group=named_groups("--control-group", control_group, names, known.groups)
            ),
            presumed_missing={} if group_probability else presumed(presumed_missing(known.groups, reading), names),
            origin=Origin(COMMAND.get(), "standard input" if str(data) == "-" else str(data), digest, where),
        )
        result = audit_rows(audited, settings)
    deliver(result, notes, report, json)
    return _CODES.get(result.verdict or "", ExitCode.DONE)


def _threshold(typed: str | None) -> float | str | None:
    """A number if it reads as one. The settings refuse any word but median."""
    try:
        return None if typed is None else float(typed)
    except ValueError:
        return typed
