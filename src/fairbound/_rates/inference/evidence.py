"""What the counts say of each cell's true rate. Every interval and verdict is built on these exact limits."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import betainc, betaincinv

from fairbound._data import Floats
from fairbound._rates.arithmetic import share_of

_MARGIN = 1e-7  # the tail is aimed at from just inside, so that the inverse seldom needs mending
_RETREATS = np.logspace(-15, 0, 31)  # shares by which a limit that overshot is lowered, from one rounding up to all


class Evidence(Protocol):
    """Each cell's rate, the number of rows that it is worth, and limits that each err with a chance of ``tail``."""

    @property
    def rates(self) -> Floats: ...

    @property
    def total(self) -> Floats: ...

    def lower(self, cell: Any, tail: Any) -> Floats: ...

    def upper(self, cell: Any, tail: Any) -> Floats: ...


@dataclass(frozen=True)
class Binomial:
    """Cells whose rate is a plain share of their rows."""

    accepted: Floats
    total: Floats

    @property
    def rates(self) -> Floats:
        return share_of(self.accepted, self.total)

    def lower(self, cell: Any, tail: Any) -> Floats:
        return lower_limit(self.accepted[cell], self.total[cell], tail)

    def upper(self, cell: Any, tail: Any) -> Floats:
        return upper_limit(self.accepted[cell], self.total[cell], tail)


def effective_counts(counts: tuple[Floats, Floats], squares: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Weighted numerators and denominators, as those of simple random samples that are as precise.

    ``squares`` are the same sums with each weight squared. With p the weighted rate and W the total weight, the size is
    p (1 - p) W^2 / sum(w^2 (x - p)^2), as in Korn and Graubard's intervals for survey data. It is never taken above
    Kish's size, W^2 / sum(w^2), because the variance is underestimated when few heavy rows have the rarer outcome.
    """
    (accepted, total), (accepted_squares, total_squares) = counts, squares
    rate = np.nan_to_num(share_of(accepted, total)).clip(0, 1)
    residuals = accepted_squares * (1 - rate) ** 2 + (total_squares - accepted_squares) * rate**2
    size = np.nan_to_num(share_of(total**2, np.fmax(total_squares, share_of(residuals, rate * (1 - rate)))))
    return rate * size, size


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
