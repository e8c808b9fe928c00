"""A forecast in plain words, for the guarantee, its warning and the reports."""

from fairbound._rates.bound import Bound
from fairbound._rates.new_data.forecast import LEVEL, Forecast, SmallGroup

_MOST_NAMED = 3
ESTIMATE = "This is an estimate, not a certificate."


def expectation(forecast: Forecast, bound: Bound) -> str:
    """The sentence that gives the gap or the ratio to expect."""
    found = (
        (bound.max_gap, "gap", forecast.gap, forecast.gap_interval),
        (bound.min_ratio, "ratio", forecast.ratio, forecast.ratio_interval),
        (bound.min_rate, "lowest rate", forecast.lowest_rate, forecast.lowest_rate_interval),
    )
    parts = (
        f"a {name} of {value:.3f} ({LEVEL:.0%} interval {low:.3f} to {high:.3f})"
        for limit, name, value, (low, high) in found
        if limit is not None
    )
    return f"On new data from the same population, expect {' and '.join(parts)}."


def probability(forecast: Forecast) -> str:
    """The sentence that says how likely the bound is to hold there."""
    own = forecast.probability
    amount = "over 99%" if own > 0.99 else "under 1%" if own < 0.01 else f"about {own:.0%}"
    return f"The probability that the bound holds there is {amount}."


def lacking_rows(groups: tuple[SmallGroup, ...]) -> str:
    """The sentence that names the groups with too few rows."""
    named = (
        f"{each.name!r} has {each.rows:,} rows and needs about {each.rows_needed:,}" for each in groups[:_MOST_NAMED]
    )
    more = len(groups) - _MOST_NAMED
    return (
        f"The group {'; '.join(named)}"
        + f"; and {more:,} more {'has' if more == 1 else 'have'} too few" * (more > 0)
        + "."
    )


def cause(forecast: Forecast) -> str:
    """Why a bound is not supported, although the model was trained with a margin."""
    if forecast.small_groups:
        return lacking_rows(forecast.small_groups)
    return "No useful model was found that stays far enough inside the bound."


def advice(forecast: Forecast) -> str:
    """What to do about it."""
    if forecast.overfits:
        return "The model overfits its training rows. Add rows, use fewer features, or regularise the learner more."
    if forecast.small_groups:
        return "Add rows, merge small groups, or loosen the bound."
    return "Add features, try another learner, or loosen the bound."
