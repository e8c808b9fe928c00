"""Exact confidence limits for the worst gap and ratio between rates. Valid at every size.

The worst case combines two cells' Clopper-Pearson limits by Fisher's method. Let u and v be the exact
p-values of the truly highest and the truly lowest cell. They are independent, so ``-ln u - r ln v >= t``
has probability at most alpha. Otherwise one of the ways to split t between the two cells covers both
rates. Only that one pair matters, so there is no correction for the number of groups.

The best case is its mirror image. There any pair could mislead, so the pairs share alpha equally.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._rates.cells import Cells, RateComparison
from fairbound._rates.inference.evidence import Binomial, Evidence
from fairbound._rates.linear_constraints import Limit, System

_SPLITS = 64  # ways to split t; four times as many would narrow a limit by under 1%
_BRACKET = [0, _SPLITS // 2, _SPLITS - 1]  # these three bracket every pair, which spares most pairs the others
_DOUBLINGS = 3  # the weight r runs from 1/8 to 8, which suits cells up to 64 times apart in size
_HALVINGS = 60  # more than a float has bits

Positions = NDArray[np.intp]
Harm = Callable[[Floats, Floats], Floats]
"""A function of a high and a low rate that rises with the first and falls with the second."""

_HARMS: tuple[tuple[Harm, float], ...] = ((np.subtract, 0), (lambda high, low: -low / np.maximum(high, 1e-300), -1))
"""The gap and minus the ratio, each with its value for equal rates."""


def worst_case(cells: Cells, accepted: Floats, total: Floats, alpha: float) -> tuple[float, float]:
    """The gap's upper limit and the ratio's lower limit, over all comparisons; NaN if a cell is empty.

    Each is wrong with probability at most ``alpha``.
    """
    if not (len(total) and total.all()):
        return np.nan, np.nan
    gaps, ratios = zip(*(at_worst(each, Binomial(accepted, total), alpha) for each in cells.comparisons), strict=True)
    return max(gaps), min(ratios)


def at_worst(comparison: RateComparison, evidence: Evidence, alpha: float) -> tuple[float, float]:
    """One comparison's greatest gap and least ratio."""
    pairs = Limit(comparison.reference_cells, comparison.cells)
    gap, ratio = (upper_limits_by_pair(harm, pairs, evidence, alpha)[0].max(initial=least) for harm, least in _HARMS)
    return float(gap), float(0 - ratio)


def at_best(comparison: RateComparison, evidence: Evidence, tail: float) -> tuple[float, float]:
    """One comparison's least gap and greatest ratio, given that every pair's claim at ``tail`` holds."""
    pairs = Limit(comparison.reference_cells, comparison.cells)
    gap, ratio = (_least_harm(harm, pairs, evidence, tail, least) for harm, least in _HARMS)
    return gap, 0 - ratio


def is_proven(system: System, accepted: Floats, total: Floats, alpha: float) -> bool:
    """`proves`, for plain counts."""
    return proves(Binomial(accepted, total), system, alpha)


def proves(evidence: Evidence, system: System, alpha: float) -> bool:
    """Whether every row holds in the population. If one does not, this is True with probability at most ``alpha``."""
    tests = (upper_limits_by_pair(limit.excess, limit, evidence, alpha, 0)[0] for limit in system.limits)
    return bool(evidence.total.all()) and all(np.all(excess <= 0) for excess in tests)


def refutes(evidence: Evidence, system: System, tail: float) -> bool:
    """Whether some row is broken in the population. Each of the system's `claims` errs with a chance of ``tail``."""
    return any(_least_harm(limit.excess, limit, evidence, tail, 0) > 0 for limit in system.limits)


def claims(system: System) -> int:
    """How many ordered pairs, and single cells, could refute a system. A gap and a ratio share their pairs."""
    sides = {(frozenset(limit.high.tolist()), frozenset(limit.low.tolist())) for limit in system.limits}
    return sum(max(len(high), 1) * max(len(low), 1) - len(high & low) for high, low in sides)


def upper_limits_by_pair(
    harm: Harm, limit: Limit, evidence: Evidence, alpha: float, above: float | None = None
) -> tuple[Floats, Positions]:
    """For each of a limit's rows, the most that the harm could be, and the row's cells.

    Only those that exceed ``above``, or by default only the greatest, are sure to be exact.
    """
    if not len(limit.high):
        return harm(np.ones(1), evidence.lower(limit.low, alpha)), limit.low[:, None]
    if not len(limit.low):
        return harm(evidence.upper(limit.high, alpha), np.zeros(1)), limit.high[:, None]
    pairs, limits = _pairs(limit), partial(_pair_limits, evidence.upper, evidence.lower, evidence.total, alpha)
    upper, lower = limits(pairs, _BRACKET)
    found = harm(upper, lower).max(axis=1)
    rivals = harm(upper[:, -1], lower[:, 0]) > (found.max(initial=-np.inf) if above is None else above)
    found[rivals] = harm(*limits(pairs[rivals])).max(axis=1)
    return found, pairs


def _least_harm(harm: Harm, limit: Limit, evidence: Evidence, tail: float, least: float) -> float:
    """The harm that the worst of a limit's rows is sure to reach, or ``least`` if that is more."""
    if not len(limit.high):
        return float(harm(np.ones(1), evidence.upper(limit.low, tail)).max(initial=least))
    if not len(limit.low):
        return float(harm(evidence.lower(limit.high, tail), np.zeros(1)).max(initial=least))
    pairs, limits = _pairs(limit), partial(_pair_limits, evidence.lower, evidence.upper, evidence.total, tail)
    lower, upper = limits(pairs, _BRACKET)
    sure = harm(lower[:, -1], upper[:, 0]).max(initial=least)
    rivals = harm(lower, upper).min(axis=1) > sure
    return float(harm(*limits(pairs[rivals])).min(axis=1).max(initial=sure))


def _pairs(limit: Limit) -> Positions:
    first, second = np.nonzero(limit.high[:, None] != limit.low)
    return np.column_stack([limit.high[first], limit.low[second]])


def _pair_limits(
    of_high: Harm, of_low: Harm, total: Floats, alpha: float, pairs: Positions, splits: Any = slice(None)
) -> tuple[Floats, Floats]:
    """A limit of the high cell and one of the low cell, of shape (pairs, splits)."""
    tails, (high, low), size = _tails(alpha)[:, :, splits], pairs.T, np.maximum(total, 1)
    n_weights = tails.shape[1]
    weight = np.clip(np.rint(np.log2(size[high] / size[low]) / 2), -_DOUBLINGS, _DOUBLINGS).astype(np.intp) + _DOUBLINGS

    def limits(limit: Callable[..., Floats], cell: Positions, tail: Floats) -> Floats:
        keys, pair = np.unique(cell * n_weights + weight, return_inverse=True)
        cell, own = np.divmod(keys, n_weights)
        return limit(cell[:, None], tail[own])[pair]

    return limits(of_high, high, tails[0]), limits(of_low, low, tails[1])


@lru_cache(maxsize=16)
def _tails(alpha: float) -> Floats:
    """The tails of the high and of the low cell, by the weight r (1/8, 1/4 ... 8) and by split."""
    r = 2.0 ** np.arange(-_DOUBLINGS, _DOUBLINGS + 1)[:, None]
    below, t = np.zeros_like(r), np.full_like(r, 8 * (5 - 2 * np.log(alpha)))
    for _ in range(_HALVINGS):
        middle = (below + t) / 2
        unequal = (r * np.exp(-middle / r) - np.exp(-middle)) / np.where(r == 1, 1, r - 1)
        rare = np.where(r == 1, (1 + middle) * np.exp(-middle), unequal) <= alpha
        below, t = np.where(rare, below, middle), np.where(rare, middle, t)
    share = np.arange(1, _SPLITS + 1) / _SPLITS
    return np.stack([np.exp(-t * share), np.exp(-t * share[::-1] / r)])
