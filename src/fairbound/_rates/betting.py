"""Watching a bound period after period, with a chance of *ever* declaring a false breach of at most alpha.

A row of the bound claims ``slope * high - low <= offset`` of two true rates, in every period. A gambler who doubts it
bets on each period's rows. For any c >= 0 and u > 0, a row that is counted with chance p pays ``(u + c) exp(1 - u)``
if it is and ``u exp(1 - u)`` if not, which is on average ``(u + c p) exp(1 - u) <= exp(c p)``. Spreading a stake over
the high cell's counted rows and the low cell's others, and paying for the offset, gives a bet that on average returns
at most 1 while the claim holds, whatever the rates are and however they change. The free u is set from earlier
periods, and affects only how fast a doubter who is right grows rich.

The capital is split between bets of several sizes, a few of which take every rate to be a half, so that a period in
which all the rates jump is still judged well; and between gamblers who join in each period, so that a late change need
not pay off the good periods before it. By Ville's inequality the total ever grows k-fold with a chance of at most 1/k.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from fairbound._data import Floats
from fairbound._rates.system import Limit, System

_HORIZON = 24  # periods that get half of the capital. Later ones get ever less, so that watching need never end
_SIZES: Floats = np.exp2(np.arange(-3, 4))  # the excesses that are bet on, in standard errors of one period
_BLIND_SIZES = np.array([4.0, 8.0])  # those bet on without a guess, which matters only for a gross breach
_PRIOR_ROWS = 20  # what the first guess at a rate is worth
_LEAST_GUESS = 0.01  # a guess of 0 or 1 would stake everything on one row


class Periods(NamedTuple):
    """Counts and the strata's ``shares``, by period, cell and stratum; and a guess at each cell's rate."""

    accepted: Floats
    sizes: Floats
    shares: Floats
    guess: Floats


class Doubt(NamedTuple):
    """By period, the logarithm of the evidence against the most doubted row, and that row's limit and cells.

    The evidence ever reaches ``1 / alpha`` against a row that holds with a chance of at most alpha. A cell is -1 in
    a row that has only the other.
    """

    log_evidence: Floats
    limit: NDArray[np.intp]
    high: NDArray[np.intp]
    low: NDArray[np.intp]


def spending(n_periods: int) -> Floats:
    """Each period's part of a whole that never runs out, and does not depend on how many periods will follow."""
    return -np.diff(_unspent(n_periods))


def doubt(system: System, periods: Periods, n_rows: int | None = None) -> Doubt:
    """Bet against each of a system's rows. They share alpha equally with others, to ``n_rows`` in all."""
    every, guess = np.arange(len(periods.sizes)), _guesses(periods)
    bets = _Cells(periods, guess, _SIZES), _Cells(periods, np.full_like(guess, 0.5), _BLIND_SIZES)
    found = Doubt(np.full(len(every), -np.inf), *np.full((3, len(every)), -1))
    for number, limit, high, lows in _rows(system):
        payoffs = np.concatenate([each.payoffs(limit, high, lows) for each in bets], axis=-1)
        wealth = _wealth(payoffs) - np.log(n_rows or count_rows(system))
        best = wealth.argmax(axis=1)
        own = wealth[every, best], number, high, lows[best]
        found = Doubt(*(np.where(own[0] > found.log_evidence, *pair) for pair in zip(own, found, strict=True)))
    return found


def count_rows(system: System) -> int:
    """How many rows a system has, pair by pair."""
    return sum(len(lows) for *_, lows in _rows(system))


def _rows(system: System) -> Iterator[tuple[int, Limit, int, NDArray[np.intp]]]:
    for number, limit in enumerate(system.limits):
        for high in limit.high.tolist() or [-1]:
            if len(lows := limit.low[limit.low != high] if len(limit.low) else np.array([-1])):
                yield number, limit, high, lows


def _guesses(periods: Periods) -> Floats:
    """Each rate, as the earlier periods give it."""
    earlier, rows = (np.cumsum(each, axis=0) - each for each in (periods.accepted, periods.sizes))
    guess = (earlier + _PRIOR_ROWS * periods.guess[:, None]) / (rows + _PRIOR_ROWS)
    return np.clip(guess, _LEAST_GUESS, 1 - _LEAST_GUESS)


class _Cells:
    """What is known before each period's outcomes: a guess at each rate, and each row's part in its cell's."""

    def __init__(self, periods: Periods, guess: Floats, excesses: Floats) -> None:
        self.accepted, self.sizes, shares, _ = periods
        self.guess, self.excesses = guess, excesses
        self.part = shares * (self.sizes > 0) / np.maximum(self.sizes, 1)
        variance = (self.part**2 * self.sizes * self.guess * (1 - self.guess)).sum(axis=2)
        self.variance = np.where(variance > 0, variance, np.inf)  # so nothing is staked on a cell without rows

    def payoffs(self, limit: Limit, high: int, lows: NDArray[np.intp]) -> Floats:
        """The logarithm of what a bet returns, by period, low cell and size.

        A stratum without rows pays as if its rate were the one that suits the bound best.
        """
        sides = [(np.array([high]), limit.slope, False)] * (high >= 0) + [(lows, 1.0, True)] * int(lows[0] >= 0)
        variance = sum(self.variance[:, cells] * scale**2 for cells, scale, _ in sides if scale)
        stake = self.excesses / np.sqrt(variance)[..., None]
        won = sum(self._log_return(cells, stake * scale, down) for cells, scale, down in sides if scale)
        return won + stake * limit.excess(float(high < 0), float(lows[0] >= 0))

    def _log_return(self, cells: NDArray[np.intp], stake: Floats, down: bool) -> Floats:
        """Its exponential is on average at most ``exp(stake * rate)``, or if ``down`` ``exp(stake * (1 - rate))``."""
        hits, rows, guess, part = (each[:, cells, None] for each in (self.accepted, self.sizes, self.guess, self.part))
        hits, guess = (rows - hits, 1 - guess) if down else (hits, guess)
        c = stake[..., None] * part
        u = (1 - c + np.sqrt((1 - c) ** 2 + 4 * (1 - guess) * c)) / 2  # grows fastest if the guess is right
        return (hits * np.log1p(c / u) + rows * (np.log(u) + (1 - u))).sum(axis=-1)


def _wealth(payoffs: Floats) -> Floats:
    """The logarithm of all the gamblers' capital after each period, with that of those yet to join."""
    won, unspent = np.cumsum(payoffs, axis=0), np.log(_unspent(len(payoffs))[1:, None])
    joined = np.log(spending(len(payoffs)))[:, None, None] - (won - payoffs)
    playing = logsumexp(won + np.logaddexp.accumulate(joined, axis=0), axis=-1) - np.log(payoffs.shape[-1])
    return np.logaddexp(playing, unspent)


def _unspent(n_periods: int) -> Floats:
    return _HORIZON / (_HORIZON + np.arange(n_periods + 1))
