"""Exact confidence limits for rates, and for the worst gap and ratio between them. Valid at every size.

The worst case combines two cells' Clopper-Pearson limits by Fisher's method. Let u and v be the exact
p-values of the truly highest and the truly lowest cell. They are independent, so ``-ln u - r ln v >= t``
has probability at most alpha. Otherwise one of the ways to split t between the two cells covers both
rates. Only that one pair matters, so there is no correction for the number of groups.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, betaincinv

from fairbound._data import Floats
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Cells

_SPLITS = 64
_MOST_ROWS = 1e9

Positions = NDArray[np.intp]


def lower_limit(accepted: Any, total: Any, tail: Any) -> Floats:
    """The Clopper-Pearson limit that lies above the true rate with probability at most ``tail``."""
    a, b, tail = np.broadcast_arrays(np.maximum(accepted, 1e-9), np.subtract(total, accepted) + 1.0, tail)
    limit = np.array(np.nan_to_num(betaincinv(a, b, tail * (1 - 1e-7))))
    # SciPy's inverse can overshoot at extreme counts, so the forward tail has the last word.
    over = np.array(betainc(a, b, limit) > tail)
    for step in np.logspace(-15, 0, 31):
        if not over.any():
            break
        limit[over] *= 1 - step
        over[over] = betainc(a[over], b[over], limit[over]) > tail[over]
    return np.where(np.greater(accepted, 0), limit, 0.0)


def upper_limit(accepted: Any, total: Any, tail: Any) -> Floats:
    """The Clopper-Pearson limit that lies below the true rate with probability at most ``tail``."""
    return 1 - lower_limit(np.subtract(total, accepted), total, tail)


def worst_case(cells: Cells, accepted: Floats, total: Floats, alpha: float) -> tuple[float, float]:
    """The gap's upper limit and the ratio's lower limit, over all comparisons; NaN if a cell is empty.

    Each is wrong with probability at most ``alpha``.
    """
    if not (len(total) and total.all()):
        return np.nan, np.nan
    high, low = _pairs(cells)
    # Three of the splits bracket every pair, which spares most pairs the other sixty-one.
    upper, lower = _pair_limits(accepted, total, high, low, alpha, [0, _SPLITS // 2, _SPLITS - 1])
    gap, ratio = (upper - lower).max(initial=0.0), (lower / upper).min(initial=1.0)
    rivals = (upper[:, -1] - lower[:, 0] > gap) | (lower[:, 0] / upper[:, -1] < ratio)
    upper, lower = _pair_limits(accepted, total, high[rivals], low[rivals], alpha)
    return float((upper - lower).max(initial=gap)), float((lower / upper).min(initial=ratio))


def best_case(cells: Cells, accepted: Floats, total: Floats, tail: float) -> tuple[float, float]:
    """The gap's lower limit and the ratio's upper limit, given that every cell's limits at ``tail`` hold."""
    lower, upper = lower_limit(accepted, total, tail), upper_limit(accepted, total, tail)
    high, low = _pairs(cells)
    apart = lower[high] > upper[low]
    floor, ceiling = lower[high[apart]], upper[low[apart]]
    return float((floor - ceiling).max(initial=0.0)), float((ceiling / floor).min(initial=1.0))


def rows_needed(cells: Cells, accepted: Floats, total: Floats, bound: Bound, alpha: float) -> Floats | None:
    """About how many rows each cell needs for `worst_case` to meet the bound, if the rates stay as they are.

    Cells with enough rows keep their size, and an empty one is given its comparison's overall rate.
    The answer is None if no size would do.
    """
    with np.errstate(invalid="ignore"):
        rates = accepted / total
        for each in cells.comparisons:
            pooled = accepted[each.cells].sum() / total[each.cells].sum()
            rates[each.cells] = np.nan_to_num(rates[each.cells], nan=pooled)
    if not bound.admits(*cells.disparity(rates)):
        return None
    total = np.maximum(total, 1)
    high, low = _pairs(cells)
    upper, lower = _pair_limits(rates * total, total, high, low, alpha)
    failing = ~bound.admits(upper - lower, lower / upper).all(axis=1)
    return _grow(
        total,
        np.union1d(high[failing], low[failing]),
        lambda size: bool(bound.admits(*worst_case(cells, rates * size, size, alpha))),
    )


def rows_to_refute(cells: Cells, accepted: Floats, total: Floats, bound: Bound, tail: float) -> Floats | None:
    """Like `rows_needed`, for `best_case` to break the bound. Only cells whose rates break it grow."""
    high, low = _pairs(cells)
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = accepted / total
        breaking = (rates[high] > rates[low]) & ~bound.admits(rates[high] - rates[low], rates[low] / rates[high])
    if not breaking.any():
        return None
    rates = np.nan_to_num(rates)
    return _grow(
        total,
        np.union1d(high[breaking], low[breaking]),
        lambda size: not bound.admits(*best_case(cells, rates * size, size, tail)),
    )


def _grow(total: Floats, lacking: Positions, settles: Callable[[Floats], bool]) -> Floats | None:
    """Raise the lacking cells to the least size, to two significant digits, that settles the matter."""

    def raised(floor: float) -> Floats:
        size = total.astype(float)
        size[lacking] = np.maximum(size[lacking], floor)
        return size

    if settles(total):
        return raised(0)
    too_few, enough = 1.0, 10.0
    while not settles(raised(enough)):
        too_few, enough = enough, enough * 10
        if enough > _MOST_ROWS:
            return None
    unit = max(too_few / 10, 1)
    while enough - too_few > unit:
        middle = (too_few + enough) // (2 * unit) * unit
        too_few, enough = (too_few, middle) if settles(raised(middle)) else (middle, enough)
    return raised(enough)


def _pairs(cells: Cells) -> tuple[Positions, Positions]:
    """Every ordered pair of cells within one comparison."""
    together = np.zeros((len(cells), len(cells)), dtype=bool)
    for each in cells.comparisons:
        together[each.cells, each.cells] = True
    np.fill_diagonal(together, False)
    high, low = np.nonzero(together)
    return high, low


def _pair_limits(
    accepted: Floats, total: Floats, high: Positions, low: Positions, alpha: float, splits: Any = slice(None)
) -> tuple[Floats, Floats]:
    """The high cell's upper limit and the low cell's lower limit, of shape (pairs, splits)."""
    tails = _tails(alpha)[:, :, splits]
    n_weights = tails.shape[1]
    weight = np.clip(np.rint(np.log2(total[high] / total[low]) / 2), -3, 3).astype(np.intp) + 3

    def limits(limit: Callable[..., Floats], cell: Positions, tail: Floats) -> Floats:
        keys, pair = np.unique(cell * n_weights + weight, return_inverse=True)
        cell, own = np.divmod(keys, n_weights)
        return limit(accepted[cell, None], total[cell, None], tail[own])[pair]

    return limits(upper_limit, high, tails[0]), limits(lower_limit, low, tails[1])


@lru_cache(maxsize=16)
def _tails(alpha: float) -> Floats:
    """The tails of the high and of the low cell, by the weight r (1/8, 1/4 ... 8) and by split."""
    r = 2.0 ** np.arange(-3, 4)[:, None]
    below, t = np.zeros_like(r), np.full_like(r, 8 * (5 - 2 * np.log(alpha)))
    for _ in range(60):
        middle = (below + t) / 2
        unequal = (r * np.exp(-middle / r) - np.exp(-middle)) / np.where(r == 1, 1, r - 1)
        rare = np.where(r == 1, (1 + middle) * np.exp(-middle), unequal) <= alpha
        below, t = np.where(rare, below, middle), np.where(rare, middle, t)
    share = np.arange(1, _SPLITS + 1) / _SPLITS
    return np.stack([np.exp(-t * share), np.exp(-t * share[::-1] / r)])
