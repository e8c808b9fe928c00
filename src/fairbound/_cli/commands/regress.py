"""``fairbound regress``."""

from typing import Annotated, Literal

from cyclopts import Parameter

from fairbound._base import calling
from fairbound._cli.commands.audit import as_audited
from fairbound._cli.flags.common import COLUMNS, DETECT, MODEL, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.flags.outcome import NO_CODES, CodeFlags
from fairbound._cli.flags.review import NO_REVIEW, ReviewFlags
from fairbound._cli.inputs import working_on
from fairbound._cli.terminal import ExitCode, Notes


def regress(
    data: Data,
    /,
    *,
    outcome: Annotated[str, Parameter(group=COLUMNS, alias=("--target", "--prediction"))],
    review: ReviewFlags = NO_REVIEW,
    codes: CodeFlags = NO_CODES,
    favorable_side: Annotated[Literal["high", "low"] | None, Parameter(group=COLUMNS)] = None,
    counts: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    sample_weight: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    no_crossed: Annotated[bool, Parameter(group=COLUMNS)] = False,
    log: Annotated[bool, Parameter(group=MODEL)] = False,
    task: Annotated[Literal["binary", "regression"] | None, Parameter(group=MODEL)] = None,
    confidence: Annotated[float, Parameter(group=MODEL)] = 0.95,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
) -> int:
    r"""Measure how pay, a price or a decision differs between groups after controls.

    ```
    fairbound regress staff.csv --outcome pay --log --sensitive sex \
        --control grade,tenure
    ```

    - `--outcome` names the column of amounts or decisions.
    - `--sensitive` names the column of groups, such as sex or race.
    - `--control` names the columns to adjust for, such as grade and tenure.
    - `--log` gives the differences as percentages.

    Args:
        outcome: The column of amounts, such as pay or an interest rate, or of decisions.
        favorable_side: Whether high or low amounts are better for a person. The finding then names who is worst off.
        counts: A column that says how many people each row stands for.
        sample_weight: A column of row weights.
        no_crossed: Compare each sensitive column on its own, and not their intersection.
        log: Take the logarithm of the amount, so that the differences are percentages.
        task: Whether the outcome is a decision (binary) or an amount (regression). It is needed if the outcome holds
            only whole numbers below 10, which could be either.
        confidence: The confidence level of the intervals.
    """
    output.check(data)

    from fairbound._audit import AuditSettings
    from fairbound._files.loading.decisions import outcome_values, read_decisions
    from fairbound._rates import Criterion
    from fairbound._reviews.regression import regress_rows, task_by_values, task_of

    notes, stated = Notes(), task_of(task, is_amount=log or favorable_side is not None, is_decision=codes.names_labels)
    with working_on(data) as file, calling(y_pred="--outcome"):
        kind = stated or task_by_values(outcome_values(file.path, outcome, reading))
        is_amount = kind == "regression"
        roles = review.roles(
            prediction=outcome, numeric_prediction=is_amount, codes=codes.codes, counts=counts, weight=sample_weight
        )
        values = read_decisions(file.path, roles, reading, notes)
        pos_label, criterion = (
            None if is_amount else codes.pos_label(values.prediction),
            Criterion(crossed=not no_crossed),
        )
        settings = AuditSettings(criterion, confidence, pos_label, favorable_side=favorable_side, task=kind)
        person_id = False if values.person_id is None else values.person_id  # the reader has looked for repeats
        rows = as_audited(values._replace(person_id=person_id))
        result = regress_rows(rows, values.features, review.completed(settings, values, file, reading), log=log)
    output.deliver(result, notes)
    return ExitCode.INCONCLUSIVE if result.verdict == "inconclusive" else ExitCode.DONE
