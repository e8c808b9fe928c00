"""From an audit's coded rows to its counts. Every block is counted where it is, into tables of one shape."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add, attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._audit.audit_data import AuditData, ScoresByCode, summed
from fairbound._audit.inputs import AuditColumns, CodedRows, Contents, check_values, code_rows, merge_contents
from fairbound._audit.score_distributions import ScoreDistribution, scores_by_code
from fairbound._audit.settings import AuditSettings
from fairbound._base import argument, listing
from fairbound._data import (
    Blocks,
    Details,
    Floats,
    GroupLabelCoding,
    Groups,
    conventional_favourable,
    cross_tabulate,
    merge_groups,
)
from fairbound._rates import Counts, share_of
from fairbound._render import reading_order


class _Axes(NamedTuple):
    """What all the blocks hold together. There are ``classes`` only if each is compared against the rest."""

    contents: Contents
    groups: Groups
    strata: Groups | None
    classes: list[Any]
    coding: GroupLabelCoding

    @property
    def weighted(self) -> bool:
        """Whether the weights are unequal. Equal ones change no rate, and add no evidence."""
        return self.contents.weight_range[0] < self.contents.weight_range[1]


class _Sums(NamedTuple):
    """The counts of the people, their weighted counts, the same for each class, and their scores."""

    people: Counts
    weighted: Counts
    classes: list[Counts]
    scores: ScoresByCode


def count_rows(rows: AuditColumns, settings: AuditSettings, decisions: Sequence[Any]) -> list[AuditData]:
    """Count rows that are in memory once for each mask of ``decisions``, which omits the rows that are left out.

    Known groups correct estimated ones once for all, so that the counts can be compared row by row.
    """
    coded = code_rows(rows._replace(y_pred=np.zeros(len(rows.y_true), np.int8)), settings)
    surveyed = coded.surveyed.corrected(decisions, [coded.weight], copies=coded.people)
    coded = coded._replace(surveyed=surveyed, contents=coded.contents._replace(decisions=[0, 1]))
    return [count_blocks(Blocks([coded._replace(predicted=each.astype(np.intp))]), settings) for each in decisions]


def count_blocks(blocks: Blocks[CodedRows], settings: AuditSettings) -> AuditData:
    """Find what all the blocks hold, and then count each."""
    axes = _axes(blocks.fold(merge_contents, attrgetter("contents")), settings)
    sums, contents = blocks.fold(partial(reduce, _added), _count, axes, settings), axes.contents
    values = [] if axes.classes else contents.decisions or contents.survey.labels
    n_people = sums.weighted.n_people
    if n_people == sums.people.total and not axes.weighted:  # everyone has one row, so the exact intervals hold
        weighted, *classes = (replace(each, squares=None, people=None) for each in (sums.weighted, *sums.classes))
        sums = sums._replace(weighted=weighted, classes=classes)
    return AuditData(
        groups=axes.groups,
        rows=sums.people,
        counted=sums.weighted,
        classes=dict(zip(map(str, axes.classes), sums.classes, strict=True)),
        scores=sums.scores,
        left_out=contents.left_out,
        labels=tuple(contents.survey.labels) if contents.labelled else None,
        decisions=tuple(contents.decisions),
        favourable=_favourable(values, settings) if values else settings.pos_label,
        weighted=axes.weighted,
        whole_weights=contents.whole_weights,
        score_range=contents.score_range,
        strata=contents.strata_name,
        n_people=n_people,
    )


def all_scores(rows: CodedRows) -> ScoreDistribution:
    """The scores of one block, whatever their group, from which the median is found."""
    return ScoreDistribution.of(rows.predicted, None, rows.people, None)


def _axes(contents: Contents, settings: AuditSettings) -> _Axes:
    check_values(contents, settings)
    if contents.weight_range[1] == 0:
        raise ValueError(f"Every {argument('sample_weight')} is zero. Give some rows a positive weight.")
    found, classes = contents.survey, []
    groups, strata = found.groups, found.strata
    if found.estimated:
        groups = merge_groups([groups, Groups(groups.columns, ((None,),))])
    if strata:
        strata = replace(strata, values=tuple(sorted(strata.values, key=lambda values: reading_order(values[0]))))
    if settings.task == "multiclass":
        classes = sorted({*contents.decisions, *found.labels}, key=reading_order)
        if found.labels and not {*found.labels} & {*contents.decisions}:
            raise ValueError(
                f"{argument('y_true')} holds {listing(found.labels)} but {argument('y_pred')} holds "
                f"{listing(contents.decisions)}. Use the same classes in both."
            )
    coding = GroupLabelCoding(len(groups), tuple(strata.names if strata else ()), settings.assume)
    return _Axes(contents, groups, strata, classes, coding)


def _count(rows: CodedRows, axes: _Axes, settings: AuditSettings) -> _Sums:
    own, everyone, coding = rows.contents, axes.contents, axes.coding
    each = rows.weight if axes.weighted else None
    weight = each if each is None or rows.people is None else each * rows.people
    if axes.classes:
        return _count_classes(rows, axes, *rows.surveyed.numbered(axes.groups, axes.strata), each)

    if not settings.has_scores:
        accepted = _equal(rows.predicted, own.decisions, _favourable(everyone.decisions, settings))
    else:
        accepted = _selected(rows.predicted, settings)
    surveyed = rows.surveyed.corrected(
        [accepted], [rows.predicted if settings.has_scores else None, each], copies=rows.people
    )
    group, details = surveyed.numbered(axes.groups, axes.strata)
    favourable = _favourable(everyone.survey.labels, settings)
    code = coding.of(group, _equal(surveyed.label, own.survey.labels, favourable) if own.labelled else 0)
    scores: ScoresByCode = {}
    if settings.has_scores and not own.survey.estimated:
        ranked = own.labelled or settings.task == "regression"
        for at, found in scores_by_code(code, rows.predicted, rows.amounts, rows.people, weight, ranked=ranked):
            key = axes.groups.values[coding.group[at]], int(coding.favourable[at])
            scores[key] = found.capped(settings.task == "binary")
    counted = Counts.for_intervals(coding, code, accepted, each, details, rows.people)
    people = counted if counted.squares is None else Counts.of(coding, code, accepted, rows.people, details)
    return _Sums(people, counted, [], scores)


def _count_classes(
    rows: CodedRows, axes: _Axes, group: NDArray[np.intp], details: Details, weight: Floats | None
) -> _Sums:
    """Each class against the rest. Equal rows are merged first, so that the work does not grow with the classes."""
    own, coding, people = rows.contents, axes.coding, rows.people
    label, decision = rows.surveyed.label + 1, rows.predicted
    copies = people
    if details.person is None:
        codes = group, 0 if details.stratum is None else details.stratum, label, decision
        sizes = coding.n_groups, len(coding.strata), len(own.survey.labels) + 1, len(own.decisions)
        shape = [max(size, 1) for size in sizes]
        cell, n_cells = np.ravel_multi_index(codes, shape), math.prod(shape)
        cells, cell = (np.arange(n_cells), cell) if n_cells < len(cell) else np.unique(cell, return_inverse=True)
        group, stratum, label, decision = np.unravel_index(cells, shape)
        details, total = (
            Details(stratum=stratum if coding.strata else None),
            partial(cross_tabulate, (len(cells),), (cell,)),
        )
        copies = people = total(rows.people)
        if weight is not None:  # copies of one weight that have the same sum and the same sum of squares
            first, second = (total(weight**power * (1 if rows.people is None else rows.people)) for power in (1, 2))
            weight, copies = np.nan_to_num(share_of(second, first)), np.nan_to_num(share_of(first**2, second))

    def count(outcome: Any, weight: Floats | None, details: Details, copies: Floats | None) -> Counts:
        code = coding.of(group, _equal(label - 1, own.survey.labels, outcome))
        return Counts.for_intervals(coding, code, _equal(decision, own.decisions, outcome), weight, details, copies)

    counted, *classes = (count(outcome, weight, details, copies) for outcome in (None, *axes.classes))
    return _Sums(count(None, None, details._replace(person=None), people), counted, classes, {})


def _added(one: _Sums, other: _Sums) -> _Sums:
    classes, scores = list(map(add, one.classes, other.classes)), summed(*one.scores.items(), *other.scores.items())
    return _Sums(one.people + other.people, one.weighted + other.weighted, classes, scores)


def _favourable(values: list[Any], settings: AuditSettings) -> Any:
    return conventional_favourable(values) if settings.pos_label is None else settings.pos_label


def _equal(codes: NDArray[np.intp], values: list[Any], wanted: Any) -> NDArray[np.bool_]:
    """Which rows of a coded column hold a value."""
    return codes == (values.index(wanted) if wanted in values else len(values))


def _selected(scores: NDArray[np.floating], settings: AuditSettings) -> NDArray[np.bool_]:
    if settings.median is not None:  # in full precision, since it may lie between two neighbouring narrow floats
        return (np.less if settings.low else np.greater)(scores, np.float64(settings.median))
    return (scores >= (settings.cutoff or 0)) ^ settings.low
