"""A sequential test of a bound, whose chance of *ever* declaring a false breach is at most alpha.

The method is testing by betting (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting",
arXiv:2010.09686), applied to augmented inverse-probability-weighted scores.

**Null hypothesis.** One row of the bound compares a high cell and a low cell. Let x be 1 for a row that counts towards
the high cell's rate, or that does not count towards the low cell's. Let p[k, s] be the true mean of x for cell k in
stratum s, and let scale[k] be the row's slope for the high cell and 1 for the low cell. The bound then says that

    sum_s share[s] y[s] <= theta,  where  y[s] = sum_k scale[k] p[k, s],

in every period. The true shares of the strata are unknown. Like the rates, they may change from period to period.

**E-value of one period.** Stratum s has N[s] rows, of which n[k, s] are in cell k. For a stake c, with
0 <= c theta < 1, and guesses g[k, s] at p[k, s], the e-value is the product over all the rows of

    B = 1 + c (sum_k scale[k] g[k, s] - theta) + c scale[k] (N[s] / n[k, s]) (x - g[k, s]).

The last term is for the row's own cell, and is 0 for a row in neither. The guesses are shrunk so that B > 0. An empty
cell has g = 0, which gives it the rate that is most favourable to the bound.

**Why its mean is at most 1.** Given every row's stratum and cell, the rows are independent, and the means of B in
stratum s average at most 1 + c (y[s] - theta), whatever the guesses are. By the inequality of arithmetic and geometric
means, the stratum's product has a mean of at most (1 + c (y[s] - theta)) ** N[s]. The rows' strata are independent
draws, so the whole product has a mean of at most (1 + c (sum_s share[s] y[s] - theta)) ** N <= 1. This last step
accounts for the sampling error in the strata's weights. It requires a stake that does not depend on the period's strata
or groups. Without strata the step is not needed, and the stake may depend on the groups' sizes.

**Combining periods.** The evidence is a weighted mean of running products of e-values, over several stakes and over
every starting period, so that good early periods do not hide a late change. Under the null hypothesis it is a
non-negative supermartingale. By Ville's inequality it ever reaches 1 / alpha with a chance of at most alpha.

**People who recur.** The periods are then not independent, so their e-values cannot be multiplied. Instead each window
of recent periods is one bet, whose strata are its periods and whose counts are the effective numbers of independent
rows. The evidence is a weighted sum of the e-values so far. It never falls, so by Markov's inequality it ever reaches
1 / alpha with a chance of at most alpha, however the windows depend on each other. Effective counts are estimates, so
this test is approximate.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from fairbound._data import Floats
from fairbound._rates.linear_constraints import Limit, System

_HORIZON = 24  # periods that get half of the capital. Later ones get ever less, so that watching need never end
_SIZES: Floats = np.exp2(np.arange(-3, 4))  # the excesses that are bet on, in standard errors of one period
_BLIND_SIZES = np.array([4.0, 8.0])  # those bet on without a guess, which matters only for a gross breach
_PRIOR_ROWS = 20  # what the first guess at a rate is worth
_LEAST_GUESS = 0.01  # a guess of 0 or 1 would stake everything on one row
_MOST_STAKE = 0.5  # of c * theta, which must stay below 1


class Periods(NamedTuple):
    """The counts that the test reads, and what was expected before the first period.

    Attributes:
        accepted: The numerators of the rates, by period, cell and stratum.
        sizes: Their denominators.
        totals: All the rows, by period and stratum. A period that must give no evidence has none, and no sizes.
        guess: A guess at each cell's rate.
        shares: With strata, a guess at each cell's share of the rows. It is None without strata.
    """

    accepted: Floats
    sizes: Floats
    totals: Floats
    guess: Floats
    shares: Floats | None = None


class SequentialEvidence(NamedTuple):
    """By period, the logarithm of the evidence against the constraint that has the most, and its limit and cells.

    The evidence ever reaches ``1 / alpha`` against a row that holds with a chance of at most alpha. A cell is -1 in
    a row that has only the other.
    """

    log_evidence: Floats
    limit: NDArray[np.intp]
    high: NDArray[np.intp]
    low: NDArray[np.intp]


class Window(NamedTuple):
    """The periods from ``start`` up to but not including ``stop``, and their share of the chance of a false alarm."""

    start: int
    stop: int
    share: float

    @classmethod
    def every(cls, n_periods: int) -> Iterator["Window"]:
        """For each period, the last 1, 2, 4... periods up to it, and all of them."""
        for stop, share in enumerate(spending(n_periods).tolist(), 1):
            lengths = {stop, *(2**power for power in range(stop.bit_length()))}
            yield from (cls(stop - length, stop, share / len(lengths)) for length in sorted(lengths))


def spending(n_periods: int) -> Floats:
    """Each period's part of a whole that never runs out, and does not depend on how many periods will follow."""
    return -np.diff(_unspent(n_periods))


def sequential_test(system: System, periods: Periods, n_rows: int | None = None) -> SequentialEvidence:
    """Bet against each of a system's rows. They share alpha equally with others, to ``n_rows`` in all."""
    payoffs = _payoffs(periods)
    return _strongest(system, len(periods.sizes), n_rows, lambda *row: _wealth(payoffs(*row)))


def windowed_test(
    system: System, periods: Periods, effects: Sequence[tuple[Window, Floats]], n_rows: int | None = None
) -> SequentialEvidence:
    """`sequential_test` for people who recur, given each window and the design effect of each cell in it."""
    n_periods, bets = len(periods.sizes), []
    totals = periods.totals * (periods.sizes.sum(axis=(1, 2)) > 0)[:, None]  # none while labels are awaited
    for (start, stop, _), effect in effects:
        accepted, sizes = (np.hstack([*each[start:stop]])[None] / effect[:, None] for each in periods[:2])
        rows = totals[start:stop].reshape(1, -1) / effect.min()
        shares = None if periods.shares is None else periods.shares * effect.min() / effect
        bets.append(_payoffs(Periods(accepted, sizes, rows, periods.guess, shares)))

    def wealth(limit: Limit, high: int, lows: NDArray[np.intp]) -> Floats:
        won = np.full((n_periods, len(lows)), -np.inf)
        for ((_, stop, share), _), payoffs in zip(effects, bets, strict=True):
            (own,) = payoffs(limit, high, lows)
            won[stop - 1] = np.logaddexp(won[stop - 1], np.logaddexp.reduce(own, axis=1) + np.log(share / own.shape[1]))
        return np.logaddexp(np.logaddexp.accumulate(won), np.log(_unspent(n_periods)[1:, None]))

    return _strongest(system, n_periods, n_rows, wealth)


def _payoffs(periods: Periods) -> Callable[..., Floats]:
    """`_Bets.payoffs` of every size and kind of bet."""
    bets = _Bets(periods, _SIZES, blind=False), _Bets(periods, _BLIND_SIZES, blind=True)
    return lambda *row: np.concatenate([each.payoffs(*row) for each in bets], axis=-1)


def _strongest(
    system: System, n_periods: int, n_rows: int | None, wealth_of: Callable[..., Floats]
) -> SequentialEvidence:
    every = np.arange(n_periods)
    found = SequentialEvidence(np.full(len(every), -np.inf), *np.full((3, len(every)), -1))
    for number, limit, high, lows in _rows(system):
        wealth = wealth_of(limit, high, lows) - np.log(n_rows or count_constraints(system))
        best = wealth.argmax(axis=1)
        own = wealth[every, best], number, high, lows[best]
        found = SequentialEvidence(
            *(np.where(own[0] > found.log_evidence, *pair) for pair in zip(own, found, strict=True))
        )
    return found


def count_constraints(system: System) -> int:
    """How many rows a system has, pair by pair."""
    return sum(len(lows) for *_, lows in _rows(system))


def _rows(system: System) -> Iterator[tuple[int, Limit, int, NDArray[np.intp]]]:
    return ((number, limit, *pair) for number, limit in enumerate(system.limits) for pair in limit.pairs())


def _forecast(part: Floats, whole: Floats, prior: Floats) -> Floats:
    """For each period, the share ``part / whole`` over the earlier periods, starting from a prior guess."""
    part, whole = (np.cumsum(each, axis=0) - each for each in (part, whole))
    return (part + _PRIOR_ROWS * prior) / (whole + _PRIOR_ROWS)


class _Bets:
    """Bets on excesses of several sizes. ``blind`` bets guess 1/2 for every rate, and so detect sudden changes."""

    def __init__(self, periods: Periods, excesses: Floats, *, blind: bool) -> None:
        self.periods, self.excesses = periods, excesses
        accepted, sizes, totals, guess, shares = periods
        rows, self.n_rows = sizes.sum(axis=2), totals.sum(axis=1, keepdims=True)
        least = 0.5 if blind else _LEAST_GUESS
        self.guess = np.clip(_forecast(accepted, sizes, guess[:, None]), least, 1 - least)
        pooled = np.clip(_forecast(accepted.sum(axis=2), rows, guess), least, 1 - least)
        if shares is not None:
            rows = self.n_rows * _forecast(rows, self.n_rows, shares)
        with np.errstate(divide="ignore"):  # the variance is infinite, and the stake 0, for a cell without rows
            self.variance = pooled * (1 - pooled) / rows

    def payoffs(self, limit: Limit, high: int, lows: NDArray[np.intp]) -> Floats:
        """The logarithm of each period's e-value, by period, low cell and size of bet."""
        sides = [(np.array([high]), limit.slope, False)] * (high >= 0) + [(lows, 1.0, True)] * int(lows[0] >= 0)
        sides = [side for side in sides if side[1]]
        theta = -float(limit.excess(float(high < 0), float(lows[0] >= 0)))
        error = np.sqrt(sum(self.variance[:, cells] * scale**2 for cells, scale, _ in sides))
        stake = (self.excesses / (error * np.maximum(self.n_rows, 1))[..., None])[..., None]
        stake = stake / np.maximum(stake * theta / _MOST_STAKE, 1)
        totals, floor = self.periods.totals[:, None, None], 1 - stake * theta
        terms = [self._terms(cells, down, stake * scale * totals, floor) for cells, scale, down in sides]
        base = floor + sum(rows * loss for _, rows, _, loss in terms) / np.maximum(totals, 1)  # B outside both cells
        logarithm = totals * np.log(base)
        for hits, rows, weight, loss in terms:
            logarithm += rows * np.log1p(-loss / base) + hits * np.log1p(weight / (base - loss))
        return logarithm.sum(axis=-1)

    def _terms(self, cells: NDArray[np.intp], down: bool, stakes: Floats, floor: Floats) -> tuple[Floats, ...]:
        """The sum of x, the rows, the weight of x in B, and that weight times the shrunk guess, which is < ``floor``.

        Each has the axes period, cell, size of bet and stratum.
        """
        hits, rows, guess = (each[:, cells, None] for each in (self.periods.accepted, self.periods.sizes, self.guess))
        hits, guess = (rows - hits, 1 - guess) if down else (hits, guess)
        weight = stakes / np.where(rows > 0, rows, np.inf)
        a = weight / floor
        u = (1 - a + np.sqrt((1 - a) ** 2 + 4 * (1 - guess) * a)) / 2  # maximises the mean of log(u + a x) + 1 - u
        return hits, rows, weight, floor * (1 - u)


def _wealth(payoffs: Floats) -> Floats:
    """The logarithm of the evidence after each period. A product that has not started yet counts as 1."""
    won, unspent = np.cumsum(payoffs, axis=0), np.log(_unspent(len(payoffs))[1:, None])
    joined = np.log(spending(len(payoffs)))[:, None, None] - (won - payoffs)
    playing = logsumexp(won + np.logaddexp.accumulate(joined, axis=0), axis=-1) - np.log(payoffs.shape[-1])
    return np.logaddexp(playing, unspent)


def _unspent(n_periods: int) -> Floats:
    return _HORIZON / (_HORIZON + np.arange(n_periods + 1))
