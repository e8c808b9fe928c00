"""What some rows can support, whatever the model: the tightest bound, the rows needed, and the gap due to chance."""

from dataclasses import replace

import numpy as np

from fairbound._rates.bound import Bound
from fairbound._rates.new_data.estimates import RateEstimates
from fairbound._rates.new_data.forecast import LEVEL, MOST_ROWS, best_probability, disparities, least_sufficient

_LEAST_ALLOWANCE = 1e-5
BY_CHANCE = 0.95  # the share of samples in which chance stays within what `disparity_by_chance` gives


def is_supported(estimates: RateEstimates, bound: Bound) -> bool:
    """Whether a cautious model would keep the bound on the population nine times in ten."""
    return best_probability(estimates, bound) >= LEVEL


def tightest_bounds(estimates: RateEstimates, bound: Bound) -> tuple[float, float]:
    """The smallest gap and the largest ratio that are supported, each with the bound's selection rates."""
    rest = bound.without_fairness
    gap = least_sufficient(lambda gap: is_supported(estimates, replace(rest, max_gap=gap)), _LEAST_ALLOWANCE, 1)
    fall = least_sufficient(
        lambda fall: is_supported(estimates, replace(rest, min_ratio=1 - fall)), _LEAST_ALLOWANCE, 1
    )
    return _rounded_up(gap), round(1 - _rounded_up(fall), 6)


def growth_needed(estimates: RateEstimates, bound: Bound) -> float:
    """The least factor by which all groups must grow for the bound to be supported. It is below 1 if it already is."""
    sizes = np.maximum(estimates.sizes, 1)
    too_little, enough = (1 / sizes.min(), 1) if is_supported(estimates, bound) else (1, MOST_ROWS / sizes.min())
    return least_sufficient(
        lambda factor: is_supported(estimates.with_sizes(factor * sizes), bound), too_little, enough
    )


def disparity_by_chance(estimates: RateEstimates) -> tuple[float, float]:
    """The largest gap and the smallest ratio that a model with truly equal rates would usually show on these rows."""
    rates = estimates.rates.copy()
    for cells in (each.cells for each in estimates.cells.comparisons):
        rates[:, cells] = np.average(rates[:, cells], axis=1, weights=estimates.sizes[:, cells] + 1, keepdims=True)
    gaps, ratios = disparities(estimates.cells, replace(estimates, rates=rates).draws())
    return float(np.quantile(gaps, BY_CHANCE)), float(np.quantile(ratios, 1 - BY_CHANCE))


def _rounded_up(share: float) -> float:
    """To two significant digits."""
    places = 1 - int(np.floor(np.log10(share)))
    return round(float(np.ceil(share * 10**places)) / 10**places, places)
