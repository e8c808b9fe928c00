"""Each model's metrics, and their changes from the incumbent's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from fairbound._audit import AuditData, Summary, in_order, whole
from fairbound._choosing.metrics import bad_rate
from fairbound._choosing.outputs import Mask, ModelOutput
from fairbound._choosing.paired import Change, Paired, auc_change
from fairbound._data import Groups
from fairbound._rates import PERFORMANCE, SELECTION_RATE, Counts, make_cells
from fairbound._render import Span

_SAME_RATE = 0.02  # of the rarer decision: 0.3 points at 85% selected, which moves a ratio near 0.8 by about 0.003
_RATES = {rate.name: rate for rate in PERFORMANCE}
_OVERALL = {
    "selection_rate": SELECTION_RATE,
    "accuracy": _RATES["accuracy"],
    "bad_rate": _RATES["false_discovery_rate"],
}


class AuditedModel(NamedTuple):
    """A model, its decisions and their audit; and the counts of the rows that both it and the incumbent select."""

    output: ModelOutput
    decisions: Mask
    auc: float
    audit: Summary
    both: AuditData


@dataclass(frozen=True)
class GroupResult:
    """One compared rate of one group. ``ratio`` is over the control group's rate, or else over the highest."""

    group: str
    columns: tuple[str, ...]
    measure: str
    rows: float
    rate: float
    ratio: float
    too_small: bool
    rate_change: Change | None
    ratio_change: Change | None


@dataclass(frozen=True)
class Swaps:
    """Rows of one group that only the challenger selects (in), or only the incumbent (out), by their label."""

    group: str | None
    columns: tuple[str, ...]
    in_good: float
    in_bad: float
    out_good: float
    out_bad: float


@dataclass(frozen=True)
class ModelResult:
    """One model. It was ``moved`` if some decisions are not its own. The incumbent has no finding and no changes."""

    source: str
    finding: Literal["fairer", "less_fair", "inconclusive"] | None
    same_rate: bool
    moved: bool
    selection_rate: float
    accuracy: float
    auc: float
    bad_rate: float
    gap: float
    gap_interval: Span | None
    ratio: float
    ratio_interval: Span | None
    weighted_counts_ratio: float | None
    swapped_in: int
    swapped_out: int
    changes: dict[str, Change]
    groups: list[GroupResult]
    swaps: list[Swaps]


def result_of(own: AuditedModel, first: AuditedModel, good: Mask, person: Any, tail: float | None) -> ModelResult:
    """Each limit errs with a chance of ``tail``, which the groups' own limits share."""
    counts, metrics, output = own.audit.counts, own.audit.metrics, own.output
    cells = own.audit.settings.criterion.cells(counts.groups)
    changes: dict[str, Change] = {}
    by_group: dict[object, tuple[Change, Change]] = {}
    if own is not first:
        counts_of_models = [each.counted for each in (first.audit.counts, counts, own.both)]
        # Paired intervals for estimated groups rest on known rows, or on the estimator's assumption.
        of_groups = None if counts.moments and not counts.moments.basis else tail
        paired, shared = Paired.of(cells, *counts_of_models), of_groups and of_groups / len(cells)
        pairs = np.array(
            [
                (high, low)
                for each in cells.comparisons
                for high, low in product(each.reference_cells, each.cells)
                if high != low or each.control is not None
            ]
        )
        changes = {name: paired.worst(pairs, of_groups, ratio=name == "ratio") for name in ("ratio", "gap")}
        changes |= _overall(counts_of_models, tail)
        changes["auc"] = auc_change(first.output.scores, output.scores, good, person, own.auc - first.auc, tail)
        by_group = {
            (each.rate.name, each.columns, name): (
                paired.rate(cell, shared),
                paired.worst(np.array([*product(each.reference_cells, [cell])]), shared, ratio=True),
            )
            for each in cells.comparisons
            for name, cell in zip(each.names, each.cells, strict=True)
        }
    groups = [
        GroupResult(
            *(group.group, each.columns, each.rate, group.rows, group.rate, group.impact_ratio, group.too_small),
            *by_group.get((each.rate, each.columns, group.group), (None, None)),
        )
        for each in metrics.bounded
        for group in each.groups
    ]
    rate = first.audit.metrics.selection_rate
    same_rate = abs(metrics.selection_rate - rate) <= _SAME_RATE * min(rate, 1 - rate)
    sign = _sign(own, first, changes["ratio"]) if changes and same_rate and tail else 0
    return ModelResult(
        source=output.source,
        finding=None if own is first else "fairer" if sign > 0 else "less_fair" if sign else "inconclusive",
        same_rate=same_rate,
        moved=output.own is not None and not np.array_equal(output.own, own.decisions),
        selection_rate=metrics.selection_rate,
        accuracy=metrics.accuracy,
        auc=own.auc,
        bad_rate=bad_rate(counts.counted),
        gap=metrics.gap,
        gap_interval=metrics.gap_interval,
        ratio=metrics.ratio,
        ratio_interval=metrics.ratio_interval,
        weighted_counts_ratio=own.audit.weighted_counts.ratio if own.audit.weighted_counts else None,
        swapped_in=int(np.count_nonzero(own.decisions & ~first.decisions)),
        swapped_out=int(np.count_nonzero(first.decisions & ~own.decisions)),
        changes=changes,
        groups=groups,
        swaps=list(_swaps(own, first)) if changes else [],
    )


def _sign(own: AuditedModel, first: AuditedModel, change: Change) -> int:
    """1 if the challenger's ratio is higher beyond chance, -1 if it is lower, and otherwise 0.

    Each audit is of a bound that any decisions meet, so it passes unless it has a diagnostic that blocks a pass.
    """
    if any(each.audit.verdict != "pass" or each.output.trained_here for each in (own, first)):
        return 0
    after, before = own.audit.metrics.ratio_interval, first.audit.metrics.ratio_interval
    if change.interval is None and after and before:
        return int(after[0] > before[1]) - int(after[1] < before[0])
    return change.sign


def _overall(counts_of_models: list[Counts], tail: float | None) -> dict[str, Change]:
    merged = (each.regrouped([0] * len(each.table), 1).without_strata() for each in counts_of_models)
    pooled = (replace(each, moments=None, squares=None) for each in merged)
    paired = Paired.of(make_cells(Groups(("",), (("all",),)), list(_OVERALL.values())), *pooled)
    return {name: paired.rate(cell, tail) for cell, name in enumerate(_OVERALL)}


def _swaps(own: AuditedModel, first: AuditedModel) -> Iterator[Swaps]:
    groups = own.both.groups
    for columns in groups.views(own.audit.settings.criterion.crossed):
        known, places = in_order(groups, columns)
        after, before, both = (
            each.rows.regrouped(places % (len(known) + 1), len(known) + 1).weights[:, ::-1, 1]
            for each in (own.audit.counts, first.audit.counts, own.both)
        )
        for name, sizes in zip([*known.names, None], np.hstack([after - both, before - both]), strict=True):
            if name is not None or own.both.rows.by_group[places < 0].any():
                yield Swaps(name, columns, *map(whole, sizes.round(1)))
