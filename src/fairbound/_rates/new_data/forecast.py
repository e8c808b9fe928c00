"""The forecast: the gap and the ratio to expect on new data, and which groups have too few rows for the bound."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fairbound._data import Floats
from fairbound._rates.arithmetic import share_of
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Cells
from fairbound._rates.new_data.estimates import RateEstimates
from fairbound._rates.new_data.margin import MOST_Z, SUPPORTED, Margin

LEVEL = 0.9  # of the intervals, and the probability that advice about rows aims for
MOST_ROWS = 1e9  # no advice beyond this is of use
_PRECISION = 1.03  # of a number that is found by bisection, which is finer than the advice is accurate


@dataclass(frozen=True)
class SmallGroup:
    """A group that has too few rows for the bound, and about how many it needs."""

    name: str
    rows: int
    rows_needed: int


@dataclass(frozen=True)
class Forecast:
    """What to expect of a model on the population that its data were drawn from. It is an estimate.

    Attributes:
        gap: The median of the gaps that the population could have.
        gap_interval: A 90% interval for the gap.
        ratio: The same for the ratio.
        ratio_interval: A 90% interval for the ratio.
        lowest_rate: The same for the lowest of the compared rates.
        lowest_rate_interval: A 90% interval for that rate.
        probability: The probability that the bound holds on the population.
        small_groups: If the bound is not supported, the groups that have too few rows for it, fewest first.
        overfits: If the bound is not supported, whether overfitting adds more to the gap than a standard error does.
    """

    gap: float
    gap_interval: tuple[float, float]
    ratio: float
    ratio_interval: tuple[float, float]
    lowest_rate: float
    lowest_rate_interval: tuple[float, float]
    probability: float
    small_groups: tuple[SmallGroup, ...] = ()
    overfits: bool = False

    @property
    def supported(self) -> bool:
        return self.probability >= SUPPORTED


def forecast_of(estimates: RateEstimates, bound: Bound, rows_by_group: Floats) -> Forecast:
    """The forecast for a model with these estimates, whose groups had so many rows."""
    gaps, ratios = disparities(estimates.cells, draws := estimates.draws())
    gap, ratio = disparities(estimates.cells, estimates.expected[..., None])
    (best, middle, worst), (nearest, usual, furthest) = _summary(gaps, gap[0]), _summary(1 - ratios, 1 - ratio[0])
    high, lowest, low = (1 - each for each in _summary(1 - draws.min(axis=(0, 1)), 1 - estimates.expected.min()))
    found = Forecast(
        middle, (best, worst), 1 - usual, (1 - furthest, 1 - nearest), lowest, (low, high), estimates.probability(bound)
    )
    if found.supported:
        return found
    own_gap = disparities(estimates.cells, estimates.rates[..., None])[0]
    overfits = bool(gap[0] - own_gap[0] > estimates.errors.max())
    return replace(found, small_groups=small_groups(estimates, bound, rows_by_group), overfits=overfits)


def disparities(cells: Cells, draws: Floats) -> tuple[Floats, Floats]:
    """The worst gap and ratio of each draw, given rates of shape (n_thresholds, n_cells, n_draws)."""
    high = np.concatenate([draws[:, each.reference_cells].max(axis=1) for each in cells.comparisons])
    low = np.concatenate([draws[:, each.cells].min(axis=1) for each in cells.comparisons])
    return (high - low).max(axis=0), np.nan_to_num(share_of(low, high)).min(axis=0)


def best_probability(estimates: RateEstimates, bound: Bound) -> float:
    """The probability that the bound holds on the population, for the most cautious model worth training."""
    return Margin(bound, estimates, MOST_Z).probability()


def small_groups(estimates: RateEstimates, bound: Bound, rows_by_group: Floats) -> tuple[SmallGroup, ...]:
    """The groups that must grow for the bound to be supported, if the smallest cells grow first."""

    def is_enough(size: float) -> bool:
        return best_probability(estimates.with_sizes(np.maximum(estimates.sizes, size)), bound) >= LEVEL

    sizes, cells = np.maximum(estimates.sizes.min(axis=0), 1), estimates.cells
    if is_enough(0) or (size := least_sufficient(is_enough, sizes.min(), MOST_ROWS)) == np.inf:
        return ()
    rows, found = cells.groups @ rows_by_group, dict[str, SmallGroup]()
    names = [name for each in cells.comparisons for name in each.names]
    for cell in np.argsort(sizes, kind="stable")[: np.count_nonzero(sizes < size)]:
        needed = rounded_up(rows[cell] * size / sizes[cell])
        found.setdefault(names[cell], SmallGroup(names[cell], round(rows[cell]), needed))
    return tuple(found.values())


def least_sufficient(is_enough: Callable[[float], bool], too_little: float, enough: float) -> float:
    """About the least positive number in a range that is enough, by bisection. It is infinite if none is."""
    if not is_enough(enough):
        return np.inf
    while enough > _PRECISION * too_little:
        middle = np.sqrt(too_little * enough)
        too_little, enough = (too_little, middle) if is_enough(middle) else (middle, enough)
    return float(enough)


def rounded_up(number: float) -> int:
    """A whole number with two significant digits."""
    unit = 10 ** max(int(np.log10(max(number, 1))) - 1, 0)
    return int(np.ceil(number / unit)) * unit


def _summary(draws: Floats, measured: float) -> tuple[float, float, float]:
    """The lower limit, the median and the upper limit of a disparity, which is 0 if the rates are equal.

    Noise widens the range of several rates, even if they are truly equal. So the lower limit is also taken as in the
    basic bootstrap, as far below the ``measured`` disparity as the upper limit is above it, and the lower one is used.
    """
    low, middle, high = np.quantile(draws, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2]).tolist()
    return max(min(low, 2 * float(measured) - high), 0.0), middle, high
