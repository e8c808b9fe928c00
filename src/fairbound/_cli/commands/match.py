"""``fairbound match``."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from fairbound._cli.commands.audit import as_audited
from fairbound._cli.flags.common import COLUMNS, DETECT, TEXT_REPORT, Data, Reading, ReportFlags
from fairbound._cli.flags.outcome import NO_CODES, CodeFlags
from fairbound._cli.flags.review import NO_REVIEW, ReviewFlags
from fairbound._cli.inputs import working_on
from fairbound._cli.terminal import ExitCode, Notes


def match(
    data: Data,
    /,
    *,
    prediction: Annotated[str, Parameter(group=COLUMNS, alias="--outcome")],
    review: ReviewFlags = NO_REVIEW,
    exact: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    identifier: Annotated[str | None, Parameter(name="--id", group=COLUMNS)] = None,
    codes: CodeFlags = NO_CODES,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
) -> int:
    r"""Pair rejected applicants with similar approved ones, for a review of their files.

    ```
    fairbound match loans.csv --prediction approved --sensitive race \
        --control income,debt --id loan --report pairs.xlsx
    ```

    - `--prediction` names the column of decisions.
    - `--sensitive` names the column of groups, such as sex or race.
    - `--control` names the columns on which the two should be similar.
    - `--id` names the column that identifies each applicant.

    Each rejected applicant is paired with the most similar approved applicant of the reference group.

    Args:
        prediction: The column of decisions.
        exact: A column in which the two of a pair must be equal, such as the product. Repeat for more.
        identifier: The column that identifies each file. Without it, applicants are named by their line or row.
    """
    if review.person_id is not None:
        raise ValueError("match pairs single applications, so it takes no --person-id. Name each with --id.")
    roles = replace(review, control=[*review.control, *exact], independent_rows=True).roles(
        prediction=prediction, codes=codes.codes, identifier=identifier
    )
    output.check(data)

    from fairbound._audit import AuditSettings
    from fairbound._files.loading.decisions import read_decisions
    from fairbound._files.roles.labels import spell
    from fairbound._reviews.matching import match_rows

    notes = Notes()
    with working_on(data) as file:
        values = read_decisions(file.path, roles, reading, notes)
        settings = review.completed(AuditSettings(pos_label=codes.pos_label(values.prediction)), values, file, reading)
        same = [spell(name, values.features.columns) for name in exact]
        result = match_rows(as_audited(values), values.features, values.identifier, same, settings)
    output.deliver(result, notes)
    return ExitCode.DONE
