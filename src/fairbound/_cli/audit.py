"""``fairbound audit``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from fairbound._base.progress import progress_bar
from fairbound._cli.flags import BOUND, COLUMNS, DETECT, Constraint, Data, Json, People, Reading, Report
from fairbound._cli.scheduler import Scheduler, connected
from fairbound._cli.terminal import ExitCode, check_outputs, deliver, note

if TYPE_CHECKING:
    import polars as pl

_CODES = {"fail": ExitCode.NOT_MET, "inconclusive": ExitCode.INCONCLUSIVE}


def audit(
    data: Data,
    /,
    *,
    prediction: Annotated[str, Parameter(group=COLUMNS)],
    threshold: Annotated[float | None, Parameter(group=COLUMNS)] = None,
    target: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    people: People,
    constraint: Constraint = "demographic_parity",
    max_gap: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_ratio: Annotated[float | None, Parameter(group=BOUND)] = None,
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
        threshold: A score at or above this is the favourable decision.
        target: The column of true labels. Demographic parity needs none.
        max_gap: The most that the highest group's rate may exceed the lowest by.
        min_ratio: The least that the lowest group's rate over the highest may be, such as 0.8.
        confidence: The level of the intervals.
        reference: The group to take impact ratios against, instead of the highest. With several sensitive
            columns, give COLUMN=GROUP for each.
    """
    check_outputs({"--report": report}, data)
    from fairbound._audit import audit as audit_decisions
    from fairbound._tables.decisions import read_decisions

    settings: dict[str, Any] = {
        "prediction": prediction,
        "sensitive": people.sensitive,
        "target": target,
        "weight": people.sample_weight,
        "scores": threshold is not None,
        "cuts": people.cuts(),
        "drop_missing": people.drop_missing,
    }
    with connected(scheduler), progress_bar():
        if scheduler is None:
            rows = known = read_decisions(data, reading, note, **settings)
        else:
            from fairbound._tables import folder

            rows, known = folder.read_decisions(data, reading, note, **settings)
        labelled = [known.target, known.prediction if threshold is None else None]
        labels = [label for column in labelled if column is not None for label in column.unique().sort().head(3)]
        result = audit_decisions(
            rows.target,
            rows.prediction,
            sensitive_features=rows.groups,
            constraint=constraint,
            max_gap=max_gap,
            min_ratio=min_ratio,
            confidence=confidence,
            pos_label=people.pos_label(list(dict.fromkeys(labels))),
            sample_weight=rows.weight,
            threshold=threshold,
            reference=_reference(reference, known.groups),
            crossed=not people.no_crossed,
        )
    deliver(result, report, json)
    return _CODES.get(result.verdict or "", ExitCode.DONE)


def _reference(typed: Sequence[str], groups: "pl.DataFrame") -> dict[str, Any] | None:
    from fairbound._tables.people import spell

    chosen = {}
    for text in typed:
        name, _, group = text.partition("=")
        if (name := spell(name, groups.columns)) not in groups.columns or not group:
            if groups.width > 1:
                raise ValueError(f"With several sensitive columns, give --reference COLUMN=GROUP, not {text!r}.")
            name, group = groups.columns[0], text
        chosen[name] = spell(group, groups[name].drop_nulls().unique(maintain_order=True))
    return chosen or None
