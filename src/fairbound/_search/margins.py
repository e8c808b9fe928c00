"""Solving with a margin, so that the bound holds on new data.

The margin depends on the model: on its rates, on which constraints are binding, and on how much it overfits. So the
dual method first finds a model that is near the usual margin. The margin is calibrated at that model, and the solve
goes on from there. If the finished model's own forecast is worse than expected, the margin is calibrated once more.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairbound._data import Floats
from fairbound._rates import Bound, Margin, RateEstimates, calibrated_margin
from fairbound._rates.new_data.forecast import disparities
from fairbound._rates.new_data.margin import SUPPORTED
from fairbound._search.candidates import approach
from fairbound._search.dual_newton import Iterate
from fairbound._search.search import Search
from fairbound._search.solve import Solution, solve

_CHEAP = 0.02  # if the bound and its margin together cost no more than this, the margin alone cannot cost much
_DISAPPOINTING = 0.88  # a finished model with a lower probability of keeping its bound is worth another solve
_LEAST_GAIN = 0.02  # in that probability, which the other solve must promise


def solve_with_margin(search: Search) -> tuple[Solution, RateEstimates]:
    """The cheapest model found that keeps a margin, and its rates on the population.

    If the data cannot support the bound, the margin must still pay for itself. A model without one is preferred if the
    margin makes the model degenerate, or costs more than a point of accuracy for each point of the expected gap.
    """
    solution, found = _calibrated_solution(search)
    is_useful, free = search.is_useful(solution), search.prepared.problem.cost(search.prepared.unconstrained.counts)
    if search.needs_held_out_rows(solution) or (
        is_useful and (found.probability(search.bound) >= SUPPORTED or solution.cost <= free + _CHEAP)
    ):
        return solution, found
    other = solve(search.prepared, search.bound)
    without = search.estimates_of(other)
    is_worthwhile = is_useful and solution.cost - other.cost <= max(_expected_gap(without) - _expected_gap(found), 0)
    is_kept = solution.is_feasible and (is_worthwhile or not search.is_useful(other))
    return (solution, found) if is_kept else (other, without)


def _calibrated_solution(search: Search) -> tuple[Solution, RateEstimates]:
    bound, (near, start) = search.bound, estimates_near(search, Margin(search.bound, search.first_estimates))
    solution = solve(search.prepared, calibrated_margin(bound, near), warm_start=start)
    found = search.estimates_of(solution, near.bias)
    if (probability := found.probability(bound)) >= _DISAPPOINTING or not search.is_useful(solution):
        return solution, found
    margin = calibrated_margin(bound, _moved_outwards(search, found, solution.multipliers))
    if margin.probability() >= max(probability + _LEAST_GAIN, SUPPORTED):
        other = solve(search.prepared, margin, warm_start=solution)
        if (
            search.is_useful(other)
            and (better := search.estimates_of(other, near.bias)).probability(bound) > probability
        ):
            return other, better
    return solution, found


def _expected_gap(estimates: RateEstimates) -> float:
    return float(disparities(estimates.cells, estimates.draws())[0].mean())


def estimates_near(search: Search, margin: Margin) -> tuple[RateEstimates, Iterate]:
    """An iterate that is near a margin, and its estimates in the form that `calibrated_margin` takes."""
    problem = search.prepared.problem_for(margin)
    iterate = approach(search.prepared, problem)
    rates, bias = map(search.by_threshold, (problem.rates(iterate.counts), iterate.bias))
    return _moved_outwards(search, replace(margin.estimates, rates=rates, bias=bias), iterate.multipliers), iterate


def solve_path_with_margins(search: Search, bounds: Sequence[Bound]) -> list[Solution]:
    """A solution for each of some ever tighter bounds. Where a margin leaves no useful model, there is none.

    The bias is measured at the two ends of the path, and interpolated between them.
    """
    if len(bounds) < 2:
        return [solve_with_margin(replace(search, bound=each))[0] for each in bounds]
    first, (last, _) = search.first_estimates, estimates_near(search, Margin(bounds[-1], search.first_estimates))
    bias = search.by_threshold(search.prepared.unconstrained.bias)
    excess = np.array([each.fairness.system(first.cells).excess(first.rates.T, first.rates.T).max() for each in bounds])
    shares = np.clip(excess / max(excess[-1], np.finfo(float).eps), 0, 1)
    estimates = (replace(first, bias=bias + share * (last.bias - bias)) for share in shares)
    path = search.path(list(map(calibrated_margin, bounds, estimates)))
    useless = [
        at for at, each in enumerate(path) if not search.is_useful(each) and not search.needs_held_out_rows(each)
    ]
    for at, other in zip(useless, search.path([bounds[at] for at in useless]), strict=True):
        path[at] = other if search.is_useful(other) or not path[at].is_feasible else path[at]
    return path


def _moved_outwards(search: Search, estimates: RateEstimates, multipliers: Floats) -> RateEstimates:
    """Each binding rate is moved by a standard error, so that it would also be binding under a smaller margin."""
    return replace(estimates, rates=estimates.rates + np.sign(search.by_threshold(multipliers)) * estimates.errors)
