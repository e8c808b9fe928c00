"""``fairbound audit``."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from fairbound._base import progress_bar
from fairbound._cli.flags import (
    BOUND,
    COLUMNS,
    DETECT,
    Constraint,
    Data,
    Json,
    MinGroupSize,
    MinRate,
    People,
    Reading,
    Report,
    favourable_label,
)
from fairbound._cli.scheduler import Scheduler, connected
from fairbound._cli.terminal import ExitCode, Notes, check_outputs, deliver
from fairbound._files.options import Caution

if TYPE_CHECKING:
    import polars as pl

_CODES = {"fail": ExitCode.NOT_MET, "inconclusive": ExitCode.INCONCLUSIVE}


def audit(
    data: Data,
    /,
    *,
    prediction: Annotated[str, Parameter(group=COLUMNS)],
    threshold: Annotated[float | None, Parameter(group=COLUMNS)] = None,
    favorable_side: Annotated[Literal["high", "low"] | None, Parameter(group=COLUMNS)] = None,
    target: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    favorable: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    unfavorable: Annotated[Sequence[str], Parameter(group=COLUMNS)] = (),
    counts: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    people: People,
    constraint: Constraint = "demographic_parity",
    max_gap: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_ratio: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_rate: MinRate = None,
    min_group_size: MinGroupSize = None,
    confidence: Annotated[float, Parameter(group=BOUND)] = 0.95,
    reference: Annotated[Sequence[str], Parameter(group=BOUND)] = (),
    report: Report = None,
    json: Json = False,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    """Measure how any model's decisions differ between groups, with a verdict.

    Args:
        prediction: The column of decisions, or of scores if --threshold is given.
        threshold: The cut-off of the scores.
        favorable_side: Whether a score at or above the threshold is favourable (high), or one below it (low).
            Left out, it is high, but a score that runs against --target cannot pass.
        target: The column of true labels. Demographic parity needs none.
        favorable: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no. Repeat for
            several codes.
        unfavorable: A code of the unfavourable outcome; '' is a blank cell. Repeat for more. With --favorable
            too, rows with any other code are left out and counted.
        counts: A column that says how many people each row stands for.
        max_gap: The most that the highest group's rate may exceed the lowest by.
        min_ratio: The least that the lowest group's rate over the highest may be, such as 0.8.
        confidence: The level of the intervals.
        reference: The group to take impact ratios against, instead of the highest. With several sensitive
            columns, give COLUMN=GROUP for each.
    """
    check_outputs({"--report": report}, data)
    notes = Notes()
    if threshold is not None and target is None and (favorable or unfavorable):
        idle = "--favorable and --unfavorable name labels, and scores without --target have none."
        notes(Caution(f"{idle} Say which scores are favourable with --favorable-side high or low."))
    from fairbound._audit import Audited, Settings, audit_rows
    from fairbound._files.decisions import Question, presumed_missing, read_decisions
    from fairbound._files.outcomes import Codes
    from fairbound._rates import Bound, Notion

    notion, bound = (
        Notion(constraint, not people.no_crossed, min_group_size),
        Bound(max_gap, min_ratio, min_rate=min_rate),
    )
    settings = Settings(notion, bound, confidence, threshold=threshold, favorable_side=favorable_side)
    codes = Codes(favorable, unfavorable)
    columns = prediction, people.sensitive, target, people.sample_weight, counts
    question = Question(*columns, threshold is not None, codes, people.cuts(), people.drop_missing)
    with connected(scheduler), progress_bar():
        if scheduler is None:
            rows = known = read_decisions(data, question, reading, notes)
        else:
            from fairbound._files import folder

            rows, known = folder.read_decisions(data, question, reading, notes)
        labelled = [
            column for column in (known.target, None if question.scores else known.prediction) if column is not None
        ]
        labels = dict.fromkeys(label for column in labelled for label in column.drop_nulls().unique().sort().head(3))
        settings = replace(
            settings,
            pos_label=codes.labels[1] if codes else favourable_label(next(iter(favorable), None), list(labels)),
            reference=_reference(reference, known.groups),
            presumed_missing=presumed_missing(known.groups, reading),
        )
        result = audit_rows(Audited(*rows), settings)
    deliver(result, notes, report, json)
    return _CODES.get(result.verdict or "", ExitCode.DONE)


def _reference(typed: Sequence[str], groups: "pl.DataFrame") -> dict[str, Any] | None:
    from fairbound._files.people import spell

    chosen = {}
    for text in typed:
        name, _, group = text.partition("=")
        if (name := spell(name, groups.columns)) not in groups.columns or not group:
            if groups.width > 1:
                raise ValueError(f"With several sensitive columns, give --reference COLUMN=GROUP, not {text!r}.")
            name, group = groups.columns[0], text
        chosen[name] = spell(group, groups[name].drop_nulls().unique(maintain_order=True))
    return chosen or None
