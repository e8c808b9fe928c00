"""``fairbound audit``."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from fairbound._cli.flags.bound import NO_BOUND, BoundFlags
from fairbound._cli.flags.columns import NO_PEOPLE, PeopleFlags
from fairbound._cli.flags.common import BOUND, COLUMNS, DETECT, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.flags.outcome import NO_DECISIONS, DecisionFlags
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
    decisions: DecisionFlags = NO_DECISIONS,
    target: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    task: Annotated[Literal["binary", "multiclass", "regression"], Parameter(group=COLUMNS)] = "binary",
    stage: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    by: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    score: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    people: PeopleFlags = NO_PEOPLE,
    rule: Annotated[Literal["four-fifths"] | None, Parameter(group=BOUND)] = None,
    bound: BoundFlags = NO_BOUND,
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    reference: Annotated[Sequence[str], Parameter(group=BOUND)] = (),
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    r"""Measure how any model's decisions differ between groups.

    ```
    fairbound audit decisions.csv --prediction hired --sensitive sex \
        --rule four-fifths --report audit.html
    ```

    - `--prediction` names the column of decisions.
    - `--favorable` names the outcome that a person would want, such as approved.
    - `--sensitive` names the column of groups, such as sex or race.
    - `--max-gap` sets the bound to test. You can give `--min-ratio` or `--rule` instead.
    - `--report` also writes the report as an .html page or an .xlsx workbook.

    With a bound or a rule, the exit code is 0 for a pass, 1 for a failure and 3 if the audit is inconclusive.

    Args:
        target: The column of true labels. It is not needed for demographic parity.
        task: Compare one favourable decision (binary), every class (multiclass), or a score at every threshold
            (regression).
        stage: A column that says who passed one step of a selection process. Repeat for each step, in order. Each is
            audited among those who reached it, and so is the whole. Any --prediction is the last step.
        by: A column, such as the job group, whose values each get a separate audit. Repeat for more.
        score: The scores behind the decisions. The share of each group above the median is audited too.
        rule: Apply the four-fifths rule of US employment regulators, instead of a bound.
        confidence: The confidence level of the intervals.
        reference: The group whose rate the impact ratios are divided by. By default it is the group with the highest
            rate. With several sensitive columns, give COLUMN=GROUP for each.
    """
    if decisions.prediction is None and not stage:
        raise ValueError("Name the column of decisions with --prediction, or the steps of a process with --stage.")
    output.check(data)
    notes, scores = Notes(), decisions.threshold is not None or task == "regression"
    if scores and target is None and decisions.names_labels:
        idle = "--favorable and --unfavorable name labels, and scores without --target have none."
        notes(Caution(f"{idle} Say which scores are favourable with --favorable-side high or low."))
    if task == "multiclass" and decisions.names_labels:
        raise ValueError("--task multiclass compares every class in turn. Leave out --favorable and --unfavorable.")

    from fairbound._audit import AuditSettings, audit_rows
    from fairbound._files.loading.decisions import presumed_missing, read_decisions
    from fairbound._files.roles.group_names import without_labelled
    from fairbound._rates import Criterion

    criterion = Criterion.of(**bound.arguments(), crossed=not people.no_crossed)
    settings = AuditSettings(
        criterion,
        confidence,
        decisions.typed_label,
        decisions.cutoff,
        decisions.favorable_side,
        task=task,
        rule=rule,
        assume=people.assume,
        accepts_missing=people.drop_missing,
        drops_undecided=people.drop_missing or bool(decisions.favorable and decisions.unfavorable),
        has_score_column=score is not None,
    )
    roles = people.roles(target=target, counts=decisions.counts, codes=decisions.codes, by=by, score=score)
    if stage:
        roles = replace(roles, stages=[*stage, *filter(None, [decisions.prediction])])
    else:
        roles = replace(roles, prediction=decisions.prediction, numeric_prediction=scores)
    # The audit itself combines indicator columns into groups and labels them, so the reader does neither.
    roles = replace(roles, sensitive=roles.group_columns, indicators={}, labels=(), numeric_target=settings.has_amounts)
    with working_on(data, scheduler) as file:
        values, known = file.read(partial(read_decisions, summary=settings.query()), roles, reading, notes)
        groups, pos_label = known.group_values(), settings.pos_label
        if stage:
            pos_label = {step.name: decisions.pos_label(step) for step in known.stages} if pos_label else None
        elif not (task == "multiclass" or settings.has_amounts):
            pos_label = decisions.pos_label(known.target, None if scores else known.prediction)
        settings = replace(
            settings,
            pos_label=pos_label,
            naming=(naming := people.naming(groups)),
            outcome=None if stage else known.prediction.name,
            reference=people.named("--reference", reference, groups),
            criterion=criterion.updated(**bound.control_argument(people, groups)),
            presumed_missing=without_labelled(presumed_missing(known.groups, reading), naming),
            origin=file.origin(people.where, is_counted=True),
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
        stages=values.stages,
        by=values.by,
        scores=values.score,
    )
