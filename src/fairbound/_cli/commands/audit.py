"""``fairbound audit``."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from fairbound._cli.flags.bound import NO_BOUND, BoundFlags
from fairbound._cli.flags.columns import NO_PEOPLE, PeopleFlags, Where, favourable_label
from fairbound._cli.flags.common import BOUND, COLUMNS, DETECT, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.flags.group_names import group_naming, named_groups, without_labelled
from fairbound._cli.inputs import Scheduler, working_on
from fairbound._cli.terminal import ExitCode, Notes
from fairbound._files.messages import Caution

if TYPE_CHECKING:
    from fairbound._audit import AuditColumns
    from fairbound._files.roles.values import RoleValues

_EXIT_CODES = {"fail": ExitCode.NOT_MET, "inconclusive": ExitCode.INCONCLUSIVE}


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
    people: PeopleFlags = NO_PEOPLE,
    group_label: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    where: Where = None,
    bound: BoundFlags = NO_BOUND,
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    reference: Annotated[Sequence[str], Parameter(group=BOUND)] = (),
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    """Measure how any model's decisions differ between groups, with a verdict.

    Args:
        prediction: The column of decisions, or of scores if --threshold is given.
        threshold: The threshold of the scores, or the word median: then a score strictly above it is favourable.
        favorable_side: Whether a score at or above the threshold is favourable (high), or one below it (low).
            It is needed whenever it changes the verdict and --target does not show it.
        target: The column of true labels. Demographic parity needs none.
        favorable: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no. Repeat for
            several codes.
        unfavorable: A code of the unfavourable outcome; '' is a blank cell. Repeat for more. With --favorable
            too, rows with any other code are left out and counted.
        counts: A column that says how many people each row stands for.
        task: Compare one favourable decision (binary), every class (multiclass), or a score at every threshold
            (regression).
        group_label: A name for a coded group, as in sex:1=Male. Repeat for more.
        confidence: The level of the intervals.
        reference: The group to take impact ratios against, instead of the highest. With several sensitive
            columns, give COLUMN=GROUP for each.
    """
    output.check(data)
    notes, scores = Notes(), threshold is not None or task == "regression"
    if scores and target is None and (favorable or unfavorable):
        idle = "--favorable and --unfavorable name labels, and scores without --target have none."
        notes(Caution(f"{idle} Say which scores are favourable with --favorable-side high or low."))
    if task == "multiclass" and (favorable or unfavorable):
        raise ValueError("--task multiclass compares every class in turn. Leave out --favorable and --unfavorable.")
    from fairbound._audit import AuditSettings, audit_rows
    from fairbound._files.loading.decisions import presumed_missing, read_decisions
    from fairbound._files.roles.outcome_codes import OutcomeCodes
    from fairbound._rates import Criterion

    criterion = Criterion.of(**bound.arguments(), crossed=not people.no_crossed)
    codes, typed = OutcomeCodes(favorable, unfavorable), next(iter(favorable), None)
    pos_label = codes.labels[1] if codes else typed
    settings = AuditSettings(criterion, confidence, pos_label, _threshold(threshold), favorable_side, task=task)
    roles = people.roles(prediction=prediction, target=target, counts=counts, where=where, codes=codes)
    # The audit itself combines indicator columns into groups, so they are read as separate sensitive columns.
    indicators, roles = roles.indicators, replace(roles, sensitive=roles.group_columns, indicators={})
    roles = replace(roles, numeric_prediction=scores, numeric_target=settings.has_amounts)
    with working_on(data, scheduler) as file:
        values, known = file.read(read_decisions, roles, reading, notes)
        if not (codes or task == "multiclass" or settings.has_amounts):
            labelled = [column for column in (known.target, None if scores else known.prediction) if column is not None]
            labels = dict.fromkeys(label for each in labelled for label in each.drop_nulls().unique().sort().head(3))
            pos_label = favourable_label(typed, list(labels), *(column.name for column in labelled))
        groups = known.group_values()
        naming = group_naming(indicators, group_label, groups)
        settings = replace(
            settings,
            pos_label=pos_label,
            naming=naming,
            assume=people.assume,
            outcome=known.prediction.name,
            accepts_missing=people.drop_missing or bool(reading.missing),
            reference=named_groups("--reference", reference, groups, naming),
            criterion=criterion.updated(**bound.control_argument(groups, naming)),
            presumed_missing=without_labelled(presumed_missing(known.groups, reading), naming),
            origin=file.origin(where),
        )
        result = audit_rows(as_audited(values), settings)
    output.deliver(result, notes)
    return _EXIT_CODES.get(result.verdict or "", ExitCode.DONE)


def as_audited(values: "RoleValues") -> "AuditColumns":
    """A file's columns as an audit takes them."""
    from fairbound._audit import AuditColumns

    return AuditColumns(
        y_true=values.target,
        y_pred=values.prediction,
        sensitive_features=values.groups,
        sample_weight=values.weight,
        counts=values.counts,
        left_out=values.left_out,
        strata=values.strata,
        group_probabilities=values.probabilities,
        person_id=values.person_id,
    )


def _threshold(typed: str | None) -> float | str | None:
    """A number if the text is one. The audit's settings accept no other word than median."""
    try:
        return None if typed is None else float(typed)
    except ValueError:
        return typed
