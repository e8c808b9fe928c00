"""The margin: constraints that lie far enough inside a bound for the bound to hold on new data.

Each rate is given a margin of z standard errors, so a pair of rates may differ by the bound less ``z (se_i + se_j)``.
Large groups keep nearly the whole bound. The number z is the least for which simulated population rates meet every
constraint at once with the probability `AIM`. It therefore grows with the number of constraints that are binding.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fairbound._data import Floats
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Cells
from fairbound._rates.linear_constraints import Limit, System
from fairbound._rates.new_data.estimates import RateEstimates
from fairbound._rates.notions import SELECTION_RATE

AIM = 0.9  # the result is a little higher, since a finished model seldom lies on all of its binding constraints
SUPPORTED = 0.85  # a model whose probability is lower is not said to keep its bound about nine times in ten
USUAL_Z = 1.4  # what a few groups need; it also serves when no margin is enough
LEAST_Z, MOST_Z = 0.9, 2.5  # the first is too little for two equal groups, and more than the second gains nothing
_HALVINGS = 5  # which find z to within 0.05
_NEAR_BEST = 0.01  # the last of the probability would take a far larger margin
_NARROWEST = 0.1  # of its allowance: the least range that the noisiest rate keeps


@dataclass(frozen=True, eq=False)
class Margin:
    """A bound, with a margin of ``z`` standard errors and an allowance for each rate's bias.

    The constraints always imply the bound itself. Where the margin would exceed the bound, two rates may still differ
    by ``1 / z^2`` of their standard errors, because to force them any closer would mostly fit noise.
    """

    bound: Bound
    estimates: RateEstimates
    z: float = USUAL_Z

    @property
    def noise(self) -> float:
        """The difference, in standard errors, that is always allowed if the bound allows it."""
        return 1 / (self.z**2 + np.finfo(float).eps)

    @property
    def exact(self) -> Bound:
        return self.bound

    @property
    def fixed_shares(self) -> tuple[float | None, ...]:
        return self.bound.fixed_shares

    def constrained_cells(self, cells: Cells) -> Cells:
        return self.bound.constrained_cells(cells)

    def system(self, cells: Cells, band: float = 0, inset: float = 0) -> System:
        """The same as `Bound.system`, with margins on the constraints that are about the groups."""
        rest, step = self.bound.without_fairness.system(cells, band, inset), len(self.constrained_cells(cells))
        own = (
            limit._replace(high=limit.high + at * step, low=limit.low + at * step)
            for at in range(len(self.fixed_shares))
            for limit in self.at_threshold(at, cells, inset).limits
        )
        return replace(rest, limits=(*own, *rest.limits))

    def probability(self) -> float:
        """The probability of meeting the bound on the population, for the nearest rates that keep this margin."""
        estimates = self.estimates
        nearest = [
            rates + errors * self.at_threshold(at, estimates.cells).nearest(rates, np.diag(errors))[0]
            for at, (rates, errors) in enumerate(zip(estimates.rates, estimates.errors, strict=True))
        ]
        return replace(estimates, rates=self._within_selection_limits(np.array(nearest))).probability(self.bound)

    def _within_selection_limits(self, rates: Floats) -> Floats:
        """Where the share that is selected is fixed or capped, one group's rate can rise only as another's falls."""
        own = self.estimates
        for (at, share), each in product(enumerate(self.fixed_shares), own.cells.comparisons):
            before, after = np.average(
                [own.rates[at, each.cells], rates[at, each.cells]], 1, own.sizes[at, each.cells] + 1
            )
            cap = self.bound.max_selection_rate if each.rate == SELECTION_RATE else None
            rates[at, each.cells] -= max(after - (before if share else cap or 1), 0)
        return rates

    def z_at_whole_bound(self) -> tuple[float, float]:
        """The z at which the margin takes the whole bound, for the noisiest pair of rates and the most precise."""
        own, found = self.estimates, []
        for rates, errors in zip(own.expected, own.errors, strict=True):
            for limit in self.bound.fairness.system(own.cells).limits:
                ordered, n_rates = np.sort(errors[limit.low]), 1 + limit.is_comparison
                found += [
                    _allowance(limit, rates, errors) / each.sum() for each in (ordered[-n_rates:], ordered[:n_rates])
                ]
        return min(found), max(found)

    def at_threshold(self, at: int, cells: Cells, inset: float = 0) -> System:
        """The constraints about the groups at one threshold. The ``cells`` may be the estimates' own, in bins."""
        system, own = self.bound.fairness.system(cells, inset=inset), self.estimates
        limits = (self._with_margins(each, own.expected[at], own.errors[at], own.bias[at]) for each in system.limits)
        return replace(system, limits=tuple(limits))

    def _with_margins(self, limit: Limit, rates: Floats, errors: Floats, bias: Floats) -> Limit:
        if limit.excess(1, 0) <= 0:  # no rates can break it
            return limit
        low, is_floor = limit.low, not len(limit.high)
        allowance = _allowance(limit, rates, errors)
        if is_floor:  # at most half of the room above it is used, or a small group would be accepted whole
            return limit._replace(lowered=np.clip(self.z * errors[low] - bias[low], 0, allowance / 2))
        if len(limit.high) == 1:  # a control group, with which alone the others are compared
            both = errors[low] + limit.slope * errors[limit.high]
            wanted = self.z * both + limit.slope * bias[limit.high] - bias[low]
            most = allowance - np.minimum(self.noise * both, allowance)
            return limit._replace(lowered=np.clip(wanted, 0, most) * (low != limit.high))
        width = self._half_widths(allowance, errors[low])
        margin, most = allowance / 2 - width, allowance - np.minimum(2 * width, 2 * self.noise * errors[low])
        shift = bias[low] - (bias[low].max() + bias[low].min()) / 2  # only the differences matter
        return limit._replace(raised=np.clip(margin + shift, 0, most), lowered=np.clip(margin - shift, 0, most))

    def _half_widths(self, allowance: float, errors: Floats) -> Floats:
        """How far each rate may lie from a common level. Two rates may then differ by the sum of their widths.

        The noisiest rate's margin may be more than half of the allowance. The other rates then make up the rest.
        """

        def allowed(both: Floats) -> Floats:
            return np.maximum(allowance - self.z * both, np.minimum(self.noise * both, allowance))

        noisiest = np.arange(len(errors)) == errors.argmax()
        shared = allowed(errors[~noisiest] + errors.max())
        widths = np.empty(len(errors))
        widths[~noisiest] = others = np.minimum(allowed(2 * errors[~noisiest]) / 2, shared - _NARROWEST * shared.min())
        widths[noisiest] = min((shared - others).min(), allowance / 2)
        return widths


def _allowance(limit: Limit, rates: Floats, errors: Floats) -> float:
    """A constraint's slack when all the rates are equal. For a floor, it is the room above it."""
    level = np.average(rates[limit.low], weights=errors[limit.low] ** -2) if len(limit.high) else 1
    return max(limit.offset + (1 - limit.slope) * level, 0)


def calibrated_margin(bound: Bound, estimates: RateEstimates) -> Margin:
    """The least margin that reaches `AIM`, or nearly the highest probability that any margin reaches.

    The ``estimates`` are those of a model that meets about the usual margin, with its binding rates moved outwards.
    """
    best = Margin(bound, estimates, MOST_Z).probability()
    if best < SUPPORTED:
        return Margin(bound, estimates)
    too_little, enough = LEAST_Z, MOST_Z
    for _ in range(_HALVINGS):
        middle = (too_little + enough) / 2
        is_enough = Margin(bound, estimates, middle).probability() >= min(AIM, best - _NEAR_BEST)
        too_little, enough = (too_little, middle) if is_enough else (middle, enough)
    return Margin(bound, estimates, enough)
