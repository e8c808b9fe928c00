"""Pass, fail or inconclusive: the rows of the bound's system, tested with exact limits."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairbound._audit.metrics.records import Metrics
from fairbound._audit.metrics.sample_size import rows_needed, rows_to_refute
from fairbound._rates import ROUNDING, Bound, Cells, Counts, claims, proves, refutes
from fairbound._render import reading_order

Outcome = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Shortfall:
    """About how many rows one group needs for the verdict to be ``outcome``, at its present rate."""

    rate: str
    columns: tuple[str, ...]
    group: str
    rows: int
    rows_needed: int
    outcome: Outcome


def verdict_of(cells: Cells, by_class: Collection[Counts], bound: Bound, confidence: float) -> Outcome:
    """Pass if the bound is proven for every class, and fail if it is refuted in any."""
    if any(len(each.names) < 2 for each in cells.comparisons):
        return "inconclusive"
    tests = [(own_counts.evidence(own), bound.system(own)) for own in cells.per_comparison() for own_counts in by_class]
    alpha = (1 - confidence) / 2
    tail = alpha / max(sum(claims(system) for _, system in tests), 1)
    if any(refutes(found, system, tail) for found, system in tests):
        return "fail"
    return (
        "pass"
        if all(system.admits(found.rates) and proves(found, system, alpha) for found, system in tests)
        else "inconclusive"
    )


def verdict_of_gap(metrics: Metrics, max_gap: float) -> Outcome:
    """The verdict that the gap's own interval gives."""
    least, most = metrics.gap_interval or (0, np.inf)
    if least > max_gap + ROUNDING:
        return "fail"
    return "pass" if most <= max_gap and not np.isnan(metrics.gap) else "inconclusive"


def shortfalls(cells: Cells, counts: Counts, bound: Bound, confidence: float) -> tuple[Shortfall, ...]:
    """The groups that keep an audit inconclusive for lack of rows.

    There is no advice if a rate is undefined, because more rows of that group may well leave it so.
    """
    system, (accepted, total), alpha = bound.system(cells), cells.counts(counts.weights), (1 - confidence) / 2
    if not total.all():
        return ()
    rows, effects = total, np.concatenate([counts.design_effects(own) for own in cells.per_comparison()])
    accepted, total = accepted / effects, total / effects
    outcome: Outcome = "pass"
    if (needed := rows_needed(system, accepted, total, alpha)) is None:
        outcome, needed = "fail", rows_to_refute(system, accepted, total, alpha / claims(system))
    if needed is None:
        return ()
    lacking = (
        Shortfall(each.rate.name, each.columns, name, int(rows[cell]), math.ceil(needed[cell] * effects[cell]), outcome)
        for each in cells.comparisons
        for name, cell in zip(each.names, each.cells, strict=True)
        if needed[cell] > total[cell]
    )
    return tuple(sorted(lacking, key=lambda each: (each.columns, reading_order(each.group))))
