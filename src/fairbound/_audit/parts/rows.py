"""The rows of one part of an audit: a step of a selection process, the scores, or one value of ``by``.

Each function takes one block of the rows, and so runs wherever the block is.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._audit.inputs import AuditColumns
from fairbound._audit.settings import AuditSettings
from fairbound._base import argument, check_choice
from fairbound._data import (
    Groups,
    as_floats,
    check_length,
    code_groups,
    conventional_favourable,
    factorize,
    factorize_named,
    name_of,
    named_columns,
    rows_of,
    single_column,
)

Mask = NDArray[np.bool_]

_BLANK_RESULT = (
    "If they withdrew or are still waiting, leave them out (--drop-missing). If a blank means that they did not pass, "
    "fill it in, or name it beside the other code, as in --unfavorable 0 --unfavorable ''."
)


class Step(NamedTuple):
    """Who reached a step, who passed it, and who has no result in it; and the ``results`` of those who reached it."""

    name: str
    reached: Mask
    passed: Mask
    undecided: Mask
    results: list[Any]


def steps_of(rows: AuditColumns, settings: AuditSettings) -> list[Step]:
    """A person reaches a step by passing all those before it. ``y_pred`` is the last step, unless it is one already."""
    columns = named_columns(rows.stages, "stage")
    if rows.y_pred is not None:
        columns.setdefault(name_of(rows.y_pred) or "decision", single_column(rows.y_pred, "y_pred"))
    coded = {name: factorize_named(column, f"Stage {name!r}") for name, column in columns.items()}
    if not coded:
        raise ValueError(f"{argument('stages')} has no columns. Give a column for each step, in order.")
    first, steps = next(iter(coded)), list[Step]()
    reached = counted = _counted(rows, len(coded[first].codes))
    for name, (codes, values) in coded.items():
        check_length(f"Stage {name!r}", len(codes), repr(first), len(counted))
        label = label_of(name, settings)
        passes = [value == (conventional_favourable([value]) if label is None else label) for value in values]
        passed = np.array([*passes, False])[codes] & counted
        if skipped := np.count_nonzero(passed & ~reached):
            raise ValueError(
                f"In {skipped:,} rows, {name!r} is passed although an earlier step is not. Give the stages in their "
                "order. If some people skip a step, audit them separately (--where)."
            )
        results = [values[at] for at in np.unique(codes[reached]) if at >= 0]
        steps.append(Step(name, reached, passed, reached & (codes < 0), results))
        reached = passed
    return steps


def label_of(step: str, settings: AuditSettings) -> Any:
    """The label that means that a step was passed, or None if convention says which it is."""
    return settings.pos_label.get(step) if isinstance(settings.pos_label, Mapping) else settings.pos_label


def results_of(rows: AuditColumns, settings: AuditSettings) -> dict[str, list[Any]]:
    """The different results of each step."""
    results = {step.name: step.results for step in steps_of(rows, settings)}
    for name in settings.pos_label if isinstance(settings.pos_label, Mapping) else ():
        check_choice(f"stage in {argument('pos_label')}", name, results)
    return results


def at_step(rows: AuditColumns, settings: AuditSettings, name: str | None) -> AuditColumns:
    """Those who reached a step, and whether they passed it. Without a name, everyone, and whether they passed all."""
    steps = [step for step in steps_of(rows, settings) if name in (None, step.name)]
    for step in steps:
        rows = _without(rows, step.undecided, f"neither a pass nor a fail in {step.name!r}", settings, _BLANK_RESULT)
    rows = rows._replace(y_pred=steps[-1].passed.astype(np.int8), stages=None)
    return rows if name is None else _only(rows, steps[0].reached)


def with_scores(rows: AuditColumns, settings: AuditSettings) -> AuditColumns:
    """The rows with their scores in place of their decisions."""
    try:
        scores = as_floats(single_column(rows.scores, "scores"))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument('scores')} must be one column of numbers ({error}).") from error
    if rows.left_out is not None and settings.outcome is not None:  # a person who withdrew was scored all the same
        codes, reasons = factorize(rows.left_out)
        kept = [None if reason.endswith(f" in {settings.outcome!r}") else reason for reason in reasons]
        rows = rows._replace(left_out=np.array([*kept, None], dtype=object)[codes])
    blank = np.isnan(scores) & _counted(rows, len(scores))
    rows = _without(rows, blank, "no score", settings, "Fill it in, or leave them out (--drop-missing).")
    return rows._replace(y_true=None, y_pred=scores, stages=None)


def values_of_by(rows: AuditColumns) -> Groups:
    """The values of ``by`` among the rows that count."""
    found, codes = code_groups(named_columns(rows.by, "by"))
    return found.only(np.unique(codes[_counted(rows, len(codes))]))


def in_part(rows: AuditColumns, values: tuple[Any, ...]) -> AuditColumns:
    """The rows that have these values in ``by``."""
    found, codes = code_groups(named_columns(rows.by, "by"))
    return _only(rows, codes == (found.values.index(values) if values in found.values else -1))


def _counted(rows: AuditColumns, n_rows: int) -> Mask:
    """The rows that are not left out, and stand for someone."""
    counted = np.ones(n_rows, bool) if rows.left_out is None else factorize(rows.left_out).codes < 0
    if rows.counts is not None:
        check_length("counts", len(people := as_floats(rows.counts)), "the data", n_rows)
        counted &= people != 0
    return counted


def _without(rows: AuditColumns, blank: Mask, lack: str, settings: AuditSettings, fix: str) -> AuditColumns:
    """Leave out the people who lack a value, if the user allows that."""
    if not blank.any():
        return rows
    if not settings.drops_undecided:
        raise ValueError(f"{np.count_nonzero(blank):,} rows have {lack}. {fix}")
    codes, reasons = factorize(np.full(len(blank), np.nan) if rows.left_out is None else rows.left_out)
    why = np.array([*reasons, f"with {lack}", None], dtype=object)
    return rows._replace(left_out=why[np.where(blank, len(reasons), codes)])


def _only(rows: AuditColumns, chosen: Mask) -> AuditColumns:
    for name, column in rows._asdict().items():
        if column is not None and column is not False:
            check_length(argument(name), len(next(iter(named_columns(column, name).values()))), "the data", len(chosen))
    return AuditColumns(*(rows_of(column, np.flatnonzero(chosen)) for column in rows))
