"""Several classes and strata, as the tallies that every figure is computed from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairbound._audit.counts import Counts
from fairbound._base import listing
from fairbound._data import Coded, Floats, Groups, check_strata
from fairbound._rates import Counted, Strata, Tally
from fairbound._render import reading_order

MOST_CLASSES = 50  # each has a table of its own; more are most likely scores

Layers = Mapping[str | None, Counted]
"""Yes-or-no readings of the decisions: the only one, under None, or each class against the rest, under its name."""


def in_order(groups: Groups, columns: tuple[str, ...]) -> tuple[Groups, Any]:
    """The known groups of some columns in reading order, and where each of the groups falls among them, or -1."""
    known, places = groups.project(columns)
    order = sorted(range(len(known)), key=lambda at: [*map(reading_order, known.values[at])])
    return known.only(order), np.append(np.argsort(order), -1).astype(np.intp)[places]


def count_cases(columns: Sequence[Any], people: Floats | None, *weights: Floats | None) -> dict[Any, Floats]:
    """The rows and the sums of the weights, for each combination of a group, a stratum, a label and a decision."""
    coded = [column or Coded(np.zeros(1, np.intp), [None]) for column in columns]
    _check_sizes(*(column.values for column in coded[1:]))
    shape = [max(len(column.values), 1) for column in coded]
    case = np.ravel_multi_index([column.codes.astype(np.intp, copy=False) for column in coded], shape)
    found, place = (
        (np.arange(np.prod(shape)), case) if np.prod(shape) < len(case) else np.unique(case, return_inverse=True)
    )
    rows = np.bincount(place, people, len(found))
    weighted = (rows if weight is None else np.bincount(place, weight, len(found)) for weight in weights)
    sums = np.column_stack([rows, *weighted]).astype(float)
    positions = zip(*np.unravel_index(found[rows > 0], shape), strict=True)
    keys = (tuple(column.values[at] for column, at in zip(coded, each, strict=True)) for each in positions)
    return dict(zip(keys, sums[rows > 0], strict=True))


def layers_of(counts: Counts, *, several: bool) -> Layers:
    """The one layer of a yes-or-no decision, or a layer for each of ``several`` classes."""
    if not counts.cases:
        return {None: counts.counted}
    owners, strata, labels, decisions = zip(*counts.cases, strict=True)
    names = sorted(set(strata), key=reading_order)
    classes = sorted({*decisions, *labels} - {None}, key=reading_order) if several else [1]
    _check_sizes(names, classes)
    if several and counts.labels is not None and not {*labels} & {*decisions}:
        raise ValueError(
            f"y_true holds {listing(counts.labels)} but y_pred holds {listing(counts.decisions)}. "
            "Use the same classes in both."
        )
    group, stratum = counts.groups.locate(Groups(counts.groups.columns, owners)), _positions(strata, names)
    label, decision = _positions(labels, classes), _positions(decisions, classes)
    rows, weights, squares = np.transpose(list(counts.cases.values()))

    def layer(at: int, weight: Floats) -> Counted:
        sums = np.zeros((len(counts.groups), len(names), 2, 2))
        np.add.at(sums, (group, stratum, (label == at) * 1, (decision == at) * 1), weight)
        own = None if counts.strata is None else Strata(tuple(map(str, names)), sums, sums.sum(axis=(0, 2, 3)))
        return Counted(Tally(sums.sum(axis=1)), own)

    return {
        str(outcome) if several else None: replace(layer(at, weights), squares=layer(at, squares))
        if counts.weighted
        else layer(at, rows)
        for at, outcome in enumerate(classes)
    }


def _positions(values: Sequence[Any], among: Sequence[Any]) -> Any:
    number = {value: at for at, value in enumerate(among)}
    return np.array([number.get(value, -1) for value in values])


def _check_sizes(strata: Sequence[Any], *classes: Sequence[Any]) -> None:
    check_strata(len(strata))
    if (most := max(map(len, classes))) > MOST_CLASSES:
        raise ValueError(
            f"There are {most:,} classes, and the limit is {MOST_CLASSES}. If they are scores, give task='regression'."
        )
