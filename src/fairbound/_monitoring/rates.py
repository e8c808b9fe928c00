"""Each group's rate in each period, and the pair of groups that is furthest outside the bound."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairbound._data import Floats
from fairbound._monitoring.counting import UNKNOWN
from fairbound._monitoring.labels import Mask, balanced
from fairbound._rates import RATE_METRICS, ROUNDING, SELECTION_RATE, Bound, Cells, Counts, RateComparison, share_of


@dataclass(frozen=True)
class GroupRates:
    """Arrays are by period and cell.

    Attributes:
        accepted: The rates' numerators, in each stratum. Where labels are missing they are weighted.
        sizes: Their denominators, likewise.
        rows: The number of rows that each rate is taken over.
        rates: The rates as an audit takes them. An undefined rate is NaN.
        set_aside: The share of the rows that are in strata which allow no comparison.
    """

    accepted: Floats
    sizes: Floats
    rows: Floats
    rates: Floats
    set_aside: Floats

    def only(self, cells: Mask) -> "GroupRates":
        return GroupRates(*(each[:, cells] for each in vars(self).values()))

    def metrics(self, cells: Cells) -> dict[str, Floats]:
        """The worst gap and ratio and the lowest rate. They are NaN in a period in which any rate is."""
        gaps, ratios = np.transpose([cells.worst(own) for own in self.rates])
        return {"gap": gaps, "ratio": ratios} | {name: of(self.rates, axis=1) for name, of in RATE_METRICS.items()}


def group_rates(cases: Floats, cells: Cells, compared: Mask) -> GroupRates:
    """The rates of some cells, from the ``cases`` of a `History`. The ``compared`` cells decide which strata count."""
    cases = cases[:, :, :-1]
    totals = cases.sum(axis=(1, 3, 4))
    accepted, sizes = np.zeros((2, len(cases), len(cells), cases.shape[2]))
    rows, rates, set_aside = np.zeros((3, len(cases), len(cells)))
    for each, own in zip(cells.comparisons, cells.per_comparison(), strict=True):
        by_cell, among = np.einsum("cg,pgsld->pcsld", own.groups, cases, optimize=True), each.rate.masks[1]
        if each.rate == SELECTION_RATE:  # it reads no label, so the rows without one are counted under label 0
            by_cell[..., 0, :] += by_cell[..., UNKNOWN, :]
            by_cell[..., UNKNOWN, :] = 0
        rows[:, each.cells] = np.einsum("pcsld,ld->pc", by_cell[..., :UNKNOWN, :], among)
        separate = replace(own, groups=np.eye(len(own)))
        for period, (weights, total) in enumerate(zip(balanced(by_cell, among), totals, strict=True)):
            found = Counts(weights, stratum_sizes=total).within_strata(separate, compared[each.cells])
            at = period, each.cells
            accepted[at], sizes[at], rates[at], set_aside[at] = (
                found.accepted,
                found.sizes,
                found.rates,
                found.set_aside,
            )
    if cases.shape[2] == 1:  # without strata, a group has a rate even in a period that holds no other group
        rates = share_of(accepted, sizes)[..., 0]
    return GroupRates(accepted, sizes, rows, rates, set_aside)


class Pair(NamedTuple):
    """A group and the one that it is held against, in one period. A bound on single rates has only the first."""

    period: int
    comparison: RateComparison
    groups: list[str]
    rates: list[float]
    rows: list[int]
    outside: bool

    @property
    def metrics(self) -> dict[str, float]:
        low, *others = self.rates
        high = others[0] if others else np.nan
        return {"gap": high - low, "ratio": float(share_of(low, high))} | {
            name: of(self.rates) for name, of in RATE_METRICS.items()
        }


def worst_pair(found: GroupRates, cells: Cells, bound: Bound) -> Pair | None:
    """The period and the groups that are furthest outside the bound, or else nearest to it. None if there is no pair.

    An excess over the bound is divided by ``sqrt(slope**2 / n_high + 1 / n_low)``, which is proportional to its
    standard error, so that the noise in a few rows cannot hide a clear excess in many.
    """
    rates = np.column_stack(
        [found.rates, np.zeros(len(found.rates))]
    )  # cell -1 is the missing side of a bound on single rates
    variance = np.column_stack([share_of(1, found.rows), rates[:, -1]])
    worst, highest = None, -np.inf
    for limit in bound.system(cells).limits:
        for high, lows in limit.pairs():
            excess = limit.excess(rates[:, [high]], rates[:, lows])
            error = np.sqrt(limit.slope**2 * variance[:, [high]] + variance[:, lows])
            scores = np.where(excess > 0, excess / error, excess)
            if (scores > highest).any():
                highest, (period, low) = np.nanmax(scores), divmod(int(np.nanargmax(scores)), len(lows))
                worst = period, [cell for cell in (lows[low], high) if cell >= 0], bool(excess[period, low] > ROUNDING)
    if worst is None:
        return None
    period, ends, outside = worst
    each = next(each for each in cells.comparisons if ends[0] in each.cells)
    ends = ends if each.control is not None else sorted(ends, key=lambda cell: rates[period, cell])
    names = [each.names[cell - each.cells[0]] for cell in ends]
    return Pair(period, each, names, rates[period, ends].tolist(), [*map(int, found.rows[period, ends])], outside)
