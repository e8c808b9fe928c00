"""Validating a stored guarantee: its counts must agree with its bound, the groups, the strata and each other."""

from typing import Any

import numpy as np

from fairbound._data import Floats
from fairbound._model_file.checks import check_array, check_texts, is_record, require
from fairbound._rates.inference.identification import N_BINS
from fairbound._serialization import Stored, build

_ROUNDING = 1e-9  # of the whole weight: the same rows are added up in several orders


def check_guarantee(guarantee: Stored, population: Stored, filled: bool) -> None:
    """Raise an error unless it can be stated and recounted. Until they are ``filled``, its arrays are all zeros."""
    certificate, control = guarantee.certificate, guarantee.control
    bound = build(guarantee.bound)
    require(is_record(guarantee.bound, "Bound") and isinstance(bound.tiers, tuple), "the bound")
    require(isinstance(control, tuple) and all(isinstance(pair, tuple) for pair in control), "the control group")
    if control:
        require(sorted(name for name, _ in control) == sorted(guarantee.grouping.columns), "the control group")
    sets = [(guarantee.tally, guarantee.counts), (guarantee.unconstrained_tally, guarantee.unconstrained_counts)]
    if certificate is not None:
        require(is_record(certificate, "Certificate") and not population.estimated, "the certificate")
        sets.append((certificate.tally, certificate.counts))
    plain = not (guarantee.counts or bound.has_fixed_share or population.strata or population.estimated)
    for at, (tally, counts) in enumerate(sets):  # version 1 has only the counts
        check_array(tally, len(population.groups.values), 2, 2)
        require(isinstance(counts, tuple) and len(counts) == (0 if plain else len(bound.fixed_shares)), "the counts")
        for counted in counts:
            _counted(counted, population, supplied=at == 2)
            if filled:
                _sums(counted, tally, own=counted is counts[0])
    require(isinstance(guarantee.n_people, int | None) and isinstance(guarantee.repeats, str | None), "the people")
    if guarantee.forecast is not None:
        _forecast(guarantee.forecast)
    if control and filled:
        require(_lists_groups(build(guarantee)), "the control group")


def _forecast(forecast: Any) -> None:
    require(is_record(forecast, "Forecast") and isinstance(forecast.small_groups, tuple), "the forecast")
    intervals = forecast.gap_interval, forecast.ratio_interval, forecast.lowest_rate_interval
    require(all(isinstance(each, tuple) and len(each) == 2 for each in intervals), "the forecast")
    shares = forecast.gap, forecast.ratio, forecast.probability, *intervals[0], *intervals[1]
    require(all(isinstance(share, float) and 0 <= share <= 1 for share in shares), "the forecast")
    for group in forecast.small_groups:
        require(is_record(group, "SmallGroup") and isinstance(group.name, str), "the forecast")
        require(type(group.rows) is type(group.rows_needed) is int, "the forecast")


def _lists_groups(guarantee: Any) -> bool:
    """Listing the groups that are covered raises an error if the control group is not among them."""
    try:
        return guarantee.groups is not None
    except ValueError:
        return False


def _counted(counted: Any, population: Stored, supplied: bool) -> None:
    """Rows that were ``supplied`` apart may lie in further strata."""
    require(is_record(counted, "Counted") and is_record(counted.tally, "Tally"), "the counts")
    check_array(counted.tally.weights, n_groups := len(population.groups.values), 2, 2)
    require(counted.gain is None or (isinstance(counted.gain, float) and np.isfinite(counted.gain)), "the gain")
    require(is_record(counted.strata, "Strata") if population.strata else counted.strata is None, "the strata")
    require(is_record(counted.moments, "Moments") if population.estimated else counted.moments is None, "the groups")
    if population.strata:
        n_strata, n_known = check_texts(counted.strata.names), len(population.strata.values)
        require(n_strata >= n_known if supplied else n_strata == n_known, "the strata")
        check_array(counted.strata.weights, n_groups, n_strata, 2, 2)
        check_array(counted.strata.sizes, n_strata)
    if population.estimated:
        check_array(counted.moments.products, n_groups, n_groups, 2, 2)
        require(counted.moments.assume == population.assume, "the groups")
        require((counted.moments.known is not None) is population.partly_known, "the groups")
        if population.partly_known:
            check_array(counted.moments.known, n_groups, 3, 2, 2)
        if counted.moments.binned is not None:
            check_array(counted.moments.binned, n_groups, 3, N_BINS, 2, 2)


def _sums(counted: Stored, tally: Floats, own: bool) -> None:
    """Every threshold counts the same rows as ``tally``, and the model's ``own`` the same decisions."""
    weights = counted.tally.weights
    is_signed = (
        counted.moments and counted.moments.known is not None
    )  # known rows have negative weights in other groups

    def adds_up(parts: Floats, axis: Any, whole: Floats, what: str) -> None:
        room = _ROUNDING * tally.sum()
        require((is_signed or parts.min() >= 0) and np.all(np.abs(parts.sum(axis) - whole) <= room), what)

    adds_up(weights, () if own else 2, tally if own else tally.sum(axis=2), "the counts")
    if counted.strata:
        adds_up(counted.strata.weights, 1, weights, "the strata")
        adds_up(counted.strata.weights, (0, 2, 3), counted.strata.sizes, "the strata")
    if counted.moments:
        adds_up(counted.moments.products, 1, weights, "the counts")
