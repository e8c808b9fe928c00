"""The checks that apply to several kinds of report. Each yields its diagnostics, and nothing if all is well."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairbound._data import Groups
from fairbound._rates import FEW, LEAST_WORTH, Cells, Counts, Criterion, Guarantee, Moments, cause_of_degeneracy
from fairbound._render import reading_order
from fairbound._reporting import schema
from fairbound._reporting.diagnostics import Diagnostic, advisory, blocking

_UNSEEN = 0.75  # of a rate's variance; chance alone seldom hides so much of it from the known rows
_IMPOSSIBLE = 3  # standard errors beyond 0 or 1; chance puts an estimate there about once in a thousand


def groups_without_rows(groups: Groups, crossed: bool) -> Iterator[Diagnostic]:
    """Groups that the data declares, as a categorical column does, but that have no rows."""
    if absent := groups.uncovered(crossed):
        yield advisory("groups_without_rows", groups=absent)


def groups_too_small(criterion: Criterion) -> Iterator[Diagnostic]:
    """Groups that ``min_group_size`` keeps out of the comparison."""
    if criterion.small and criterion.min_group_size is not None:
        views = list(dict.fromkeys(columns for columns, _ in criterion.small))
        small = sorted(criterion.small, key=lambda each: (views.index(each[0]), reading_order(each[1])))
        yield advisory("groups_too_small", groups=schema.named_groups(small), min_group_size=criterion.min_group_size)


def rows_without_group(
    groups: Groups, counts: Counts, *, weighted: bool = False, binary: bool = True
) -> Iterator[Diagnostic]:
    """People whose group is missing. A ``weighted`` tally gives their share but not their number."""
    if (unknown := counts.only(groups.unknown)).total:
        yield advisory(
            "rows_without_group",
            share=unknown.total / counts.total,
            rows=None if weighted else round(unknown.total),
            total=None if weighted else round(counts.total),
            selection_rate=unknown.selection_rate if binary else None,
        )


def read_as_unknown(words: Mapping[str, Sequence[str]]) -> Iterator[Diagnostic]:
    """Words, by sensitive column, that a file's reader took for an unknown group without being told to."""
    if words := {column: own for column, own in words.items() if own}:
        yield advisory("read_as_unknown", words=words)


def same_decision(criterion: Criterion, groups: Groups, counts: Counts, **scale: Any) -> Iterator[Diagnostic]:
    """One decision for everyone who is compared meets any gap, and most often means a wrong scale or code.

    ``scale`` holds what the user should check: the ``threshold`` and ``score_range``, or the ``left_out_rows``.
    """
    cells = criterion.cells(groups)
    by_comparison = (counts.only(cells.groups[each.cells].any(axis=0)).by_decision for each in cells.comparisons)
    if (decisions := min((own for own in by_comparison if own.any()), key=min, default=None)) is None:
        return
    favorable = bool(decisions.argmax())
    if not decisions.all():
        who = "compared" if criterion.small else "all" if round(decisions.sum()) == round(counts.total) else "known"
        yield blocking("same_decision", who=who, favorable=favorable, **scale)
    elif decisions.min() <= FEW * decisions.sum():
        yield advisory("nearly_same_decision", share=decisions.max() / decisions.sum(), favorable=favorable, **scale)


def group_probabilities(moments: Moments | None, cells: Cells) -> Iterator[Diagnostic]:
    """The reasons why the probabilities of estimated groups cannot show that a bound is met."""
    if moments is None:
        return
    found = moments.evidence(cells)
    collinear = cells.groups @ ~moments.identified > 0
    faults = {"collinear_probabilities": collinear, "weak_probabilities": ~collinear & (found.total < LEAST_WORTH)}
    if known := found.known:
        few = known.members < LEAST_WORTH
        is_unseen = ~few & (known.unseen * found.total > _UNSEEN)
        faults = {"few_known_rows": few, "weak_probabilities": ~few & ~is_unseen & (found.total < LEAST_WORTH)}
        widened = {"known_rows_unlike_others": is_unseen, "known_rows_disagree": abs(known.shift) > found.errors}
        for code, own in widened.items():
            if (own := own & ~few).any():
                yield advisory(code, groups=[cells.describe(cell) for cell in np.flatnonzero(own).tolist()])
    elif moments.assume:
        faults["impossible_estimate"] = abs(found.estimates - found.rates) > _IMPOSSIBLE * found.errors
    for code, faulty in faults.items():
        if faulty.any():
            yield blocking(code, groups=[cells.describe(cell) for cell in np.flatnonzero(faulty).tolist()])


def degenerate_model(counts: Counts, unconstrained: Counts, cap: float | None = None) -> Iterator[Diagnostic]:
    """For a model that gives nearly everyone one decision: the share selected, and the cause if it is not the bound."""
    yield blocking(
        "degenerate_model", selection_rate=counts.selection_rate, cause=cause_of_degeneracy(unconstrained, cap)
    )


def reads_sensitive_feature(guarantee: Guarantee | None) -> Iterator[Diagnostic]:
    """A model that has the sensitive attribute among its features."""
    if guarantee and guarantee.read_columns:
        yield advisory("reads_sensitive_feature", columns=guarantee.read_columns)


def groups_taken_as_true(guarantee: Guarantee | None) -> Iterator[Diagnostic]:
    """A model that was trained on estimated groups, and is now measured on groups that are given as certain."""
    if guarantee and guarantee.estimated:
        yield advisory("groups_taken_as_true")
