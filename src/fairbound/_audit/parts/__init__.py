"""An audit in parts: each step of a selection process, the scores beside the decisions, and each value of ``by``.

Every part is an ordinary audit of some of the rows. This package chooses those rows, and joins the verdicts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from fairbound._audit.group_names import GroupNames, in_order
from fairbound._audit.inputs import AuditColumns, check_two_labels
from fairbound._audit.judging import summary_of
from fairbound._audit.parts.rows import at_step, in_part, label_of, results_of, values_of_by, with_scores
from fairbound._audit.settings import AuditSettings
from fairbound._audit.summary import NothingToCompare, Summary, summarise
from fairbound._audit.verdict import Outcome
from fairbound._base import argument, calling
from fairbound._data import Blocks, Groups, check_outcome_name, chosen_values, merge_groups, name_of
from fairbound._reporting import prevents_pass

MOST_VALUES = 200  # of ``by``: each has its own pages in the report

Kind = Literal["decisions", "step", "process", "scores"]


class Part(NamedTuple):
    """One audit among several. It has no ``summary`` if its rows allow no comparison, and ``problem`` says why.

    Attributes:
        kind: What is audited. The process is all the steps together.
        by: The value of ``by`` that its rows have, if that was given.
        step: The step's name, for a step.
    """

    kind: Kind
    by: str | None
    step: str | None
    summary: Summary | None
    problem: str | None = None

    @property
    def verdict(self) -> Outcome | None:
        return self.summary.verdict if self.summary else "inconclusive"


@dataclass(frozen=True)
class Parts:
    """All that an audit in parts found.

    Attributes:
        overall: The audit of everyone's decisions, or of the whole process. With ``by``, it is none of the parts.
        steps: Each step's name, with the label that means that it was passed.
        by: The names of the columns of ``by``.
        settings: What the user asked.
    """

    overall: Summary
    parts: list[Part]
    steps: dict[str, Any]
    by: tuple[str, ...]
    settings: AuditSettings
    verdict: Outcome | None


class _Subject(NamedTuple):
    """Something to audit, with its rows for all the values of ``by``."""

    kind: Kind
    step: str | None
    blocks: Blocks[AuditColumns]
    settings: AuditSettings


def audit_parts(given: AuditColumns, blocks: Blocks[AuditColumns], settings: AuditSettings) -> Parts:
    """Audit every part. ``given`` are the user's columns, and ``blocks`` the same in blocks of rows."""
    _check(given, settings)
    steps = {} if given.stages is None else _passing_labels(blocks, settings)
    subjects = list(_subjects(given, blocks, settings, list(steps)))
    main = next(each for each in subjects if each.kind in ("decisions", "process"))
    overall = summary_of(main.blocks, main.settings, given.y_true)
    by = None if given.by is None else _values_of_by(main.blocks)
    groups, criterion = overall.counts.groups, overall.settings.criterion
    # The whole audit has found the control and the reference group in each column, and the parts take them from it.
    named: dict[str, Any] = {
        "criterion": settings.criterion.updated(control_group=dict(criterion.control) or None),
        "reference": chosen_values(groups, settings.reference, "reference"),
    }

    def audited(subject: _Subject, name: str | None, values: tuple[Any, ...] | None) -> Part:
        if values is None and subject is main:
            return Part(subject.kind, None, None, overall)
        rows = subject.blocks if values is None else subject.blocks.map(in_part, values)
        y_true = None if subject.kind == "scores" else given.y_true
        try:
            summary = summary_of(rows, replace(subject.settings, is_part=True, **named), y_true)
        except NothingToCompare as problem:
            return Part(subject.kind, name, subject.step, None, str(problem))
        return Part(subject.kind, name, subject.step, summary)

    values: Any = [(None, None)] if by is None else zip(by.names, by.values, strict=True)
    parts = [audited(subject, *value) for value in values for subject in subjects]
    return Parts(overall, parts, steps, by.columns if by else (), settings, _verdict(parts, overall))


def _check(given: AuditColumns, settings: AuditSettings) -> None:
    if given.stages is not None:
        idle = {"y_true": given.y_true, "threshold": settings.threshold}
        idle["task"] = None if settings.task == "binary" else settings.task
        for name in (name for name, value in idle.items() if value is not None):
            raise ValueError(
                f"With {argument('stages')}, each column says who passed one step. Leave {argument(name)} out, or "
                "audit one step at a time."
            )
    if given.scores is not None and (settings.criterion.needs_labels or settings.task != "binary"):
        raise ValueError(
            f"{argument('scores')} adds the scoring rate to an audit of selection rates. Leave it out, or leave out "
            f"{argument('constraint')} and {argument('task')}."
        )


def _passing_labels(blocks: Blocks[AuditColumns], settings: AuditSettings) -> dict[str, Any]:
    """Check that each step has two results, and return the label that passes it. That is None if convention says."""
    found, labels = blocks.gather(results_of, settings), {}
    for name in found[0]:
        results = list(dict.fromkeys(result for each in found for result in each[name]))
        with calling(y_pred=f"The stage {name!r}"):
            check_two_labels([], results, label := label_of(name, settings))
        if label is None and results:
            check_outcome_name(name, results)
        labels[name] = label
    return labels


def _subjects(
    given: AuditColumns, blocks: Blocks[AuditColumns], settings: AuditSettings, steps: Sequence[str]
) -> Iterator[_Subject]:
    decisions = settings if settings.has_scores else replace(settings, favorable_side=None)
    if not steps:
        yield _Subject("decisions", None, blocks, decisions)
    for step in [*steps, None] if steps else []:
        event = "passed every step" if step is None else f"passed '{step}'"
        own = replace(decisions, pos_label=None, outcome=None, event=event)
        yield _Subject("process" if step is None else "step", step, blocks.map(at_step, settings, step), own)
    if given.scores is not None:
        own = replace(settings, threshold="median", pos_label=None, outcome=name_of(given.scores))
        yield _Subject("scores", None, blocks.map(with_scores, settings), own)


def _values_of_by(blocks: Blocks[AuditColumns]) -> Groups:
    found = merge_groups(blocks.gather(values_of_by))
    if found.unknown.any():
        raise ValueError(f"{argument('by')} is missing in some rows. Fill it in, or drop those rows.")
    if len(found) > MOST_VALUES:
        raise ValueError(
            f"{argument('by')} holds {len(found):,} different values, and the limit is {MOST_VALUES}. Merge them, or "
            f"compare within them in one audit, with {argument('strata')}."
        )
    return in_order(found, found.columns)[0]


def _verdict(parts: Sequence[Part], overall: Summary) -> Outcome | None:
    """A pass needs every part to pass. A failure needs one to fail.

    Under a bound, the parts share the chance of a wrong failure, so that it does not grow with their number. The
    four-fifths rule is applied to each part as it stands, as regulators apply it.
    """
    if overall.verdict is None:
        return None
    shared = 1 - (1 - overall.settings.confidence) / len(parts)
    for summary in (each.summary for each in parts if each.summary and each.verdict == "fail"):
        strict = replace(summary.settings, confidence=shared, naming=GroupNames(), presumed_missing={})
        if strict.rule or summarise(summary.counts, strict).verdict == "fail":
            return "fail"
    passed = all(each.verdict == "pass" for each in parts) and not prevents_pass(overall.diagnostics)
    return "pass" if passed else "inconclusive"
