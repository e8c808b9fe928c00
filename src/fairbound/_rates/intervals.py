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
from fairbound._rates.cells import Cells
from fairbound._rates.system import Limit, System

_SPLITS = 64  # ways to split t; four times as many would narrow a limit by under 1%
_BRACKET = [0, _SPLITS // 2, _SPLITS - 1]  # these three bracket every pair, which spares most pairs the others
_DOUBLINGS = 3  # the weight r runs from 1/8 to 8, which suits cells up to 64 times apart in size
_MARGIN = 1e-7  # the tail is aimed at from just inside, so that the inverse seldom needs mending
_HALVINGS = 60  # more than a float has bits
_RETREATS = np.logspace(-15, 0, 31)  # shares by which a limit that overshot is lowered, from one rounding up to all

Positions = NDArray[np.intp]
Harm = Callable[[Floats, Floats], Floats]
"""A function of a high and a low rate that rises with the first and falls with the second."""


def lower_limit(accepted: Any, total: Any, tail: Any) -> Floats:
    """The Clopper-Pearson limit that lies above the true rate with probability at most ``tail``."""
    a, b, tail = np.broadcast_arrays(np.maximum(accepted, 1e-9), np.subtract(total, accepted) + 1.0, tail)
    limit = np.array(np.nan_to_num(betaincinv(a, b, tail * (1 - _MARGIN))))
    # SciPy's inverse can overshoot at extreme counts, so the forward tail has the last word.
    over = np.array(betainc(a, b, limit) > tail)
    for step in _RETREATS:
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
    pairs = [Limit(each.cells, each.cells) for each in cells.comparisons]
    gaps, ratios = (
        [harms(harm, each, accepted, total, alpha)[0].max(initial=least) for each in pairs]
        for harm, least in ((np.subtract, 0), (lambda upper, lower: -lower / upper, -1))
    )
    return float(max(gaps)), float(0 - max(ratios))


def best_case(accepted: Floats, total: Floats, tail: float) -> tuple[float, float]:
    """One comparison's least gap and greatest ratio, given that every cell's limits at ``tail`` hold."""
    floor = lower_limit(accepted, total, tail).max(initial=0)
    ceiling = upper_limit(accepted, total, tail).min(initial=1)
    return (float(floor - ceiling), float(ceiling / floor)) if floor > ceiling else (0.0, 1.0)


def is_proven(system: System, accepted: Floats, total: Floats, alpha: float) -> bool:
    """Whether every row holds in the population. If one does not, this is True with probability at most ``alpha``."""
    tests = (harms(limit.excess, limit, accepted, total, alpha, 0)[0] for limit in system.limits)
    return bool(total.all()) and all(np.all(excess <= 0) for excess in tests)


def is_refuted(system: System, accepted: Floats, total: Floats, tail: float) -> bool:
    """Whether some row is broken in the population, given that every cell's limits at ``tail`` hold."""
    return bool(system.excess(lower_limit(accepted, total, tail), upper_limit(accepted, total, tail)) > 0)


def harms(
    harm: Harm, limit: Limit, accepted: Floats, total: Floats, alpha: float, above: float | None = None
) -> tuple[Floats, Positions]:
    """For each of a limit's rows, the most that the harm could be, and the row's cells.

    Only those that exceed ``above``, or by default only the greatest, are sure to be exact.
    """
    if not len(limit.high):
        return harm(np.ones(1), lower_limit(accepted[limit.low], total[limit.low], alpha)), limit.low[:, None]
    if not len(limit.low):
        return harm(upper_limit(accepted[limit.high], total[limit.high], alpha), np.zeros(1)), limit.high[:, None]
    first, second = np.nonzero(limit.high[:, None] != limit.low)
    high, low = limit.high[first], limit.low[second]
    upper, lower = _pair_limits(accepted, total, high, low, alpha, _BRACKET)
    found = harm(upper, lower).max(axis=1)
    rivals = harm(upper[:, -1], lower[:, 0]) > (found.max(initial=-np.inf) if above is None else above)
    found[rivals] = harm(*_pair_limits(accepted, total, high[rivals], low[rivals], alpha)).max(axis=1)
    return found, np.column_stack([high, low])


def _pair_limits(
    accepted: Floats, total: Floats, high: Positions, low: Positions, alpha: float, splits: Any = slice(None)
) -> tuple[Floats, Floats]:
    """The high cell's upper limit and the low cell's lower limit, of shape (pairs, splits)."""
    tails = _tails(alpha)[:, :, splits]
    n_weights = tails.shape[1]
    weight = (
        np.clip(np.rint(np.log2(total[high] / total[low]) / 2), -_DOUBLINGS, _DOUBLINGS).astype(np.intp) + _DOUBLINGS
    )

    def limits(limit: Callable[..., Floats], cell: Positions, tail: Floats) -> Floats:
        keys, pair = np.unique(cell * n_weights + weight, return_inverse=True)
        cell, own = np.divmod(keys, n_weights)
        return limit(accepted[cell, None], total[cell, None], tail[own])[pair]

    return limits(upper_limit, high, tails[0]), limits(lower_limit, low, tails[1])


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
