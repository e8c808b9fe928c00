"""Feasibility repair: from an iterate of the dual method to nearby coefficients that meet the constraints exactly.

The coefficients move only in the span of the oracle's responses and the intercept. That span has about as many
dimensions as there are rates, which limits how much the exact line searches can overfit.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairbound._data import Block, Blocks, Floats
from fairbound._rates import ROUNDING, Counts
from fairbound._search.augmented_lagrangian import augmented_lagrangian
from fairbound._search.constrained_problem import ConstrainedProblem
from fairbound._search.dual_newton import LOOSE, Iterate, has_converged
from fairbound._search.line_search import LineSearch, max_rounds
from fairbound._search.ties import NOISE, first_minimum, rounded
from fairbound._search.working_set import Decisions, gather_working_set

SMALL_DATA = 20_000  # rows; on fewer, exact counts differ from smoothed ones by enough to be worth searching
_FIRST_FEASIBLE_DIVISOR = 2  # a search that stops at its first feasible point needs only half the working set
_LEAST_PENALTY, _ABOVE_MULTIPLIER = 0.02, 1.5  # a penalty function is exact only if it exceeds the multipliers
_THRESHOLDS = np.sinh(np.linspace(-4, 4, 800)) / 2  # in mean |scores|: dense near 0, and wide enough to pass any row


class Repaired(NamedTuple):
    cost: float
    coef: Floats
    rates: Floats


def repair(start: Iterate, problem: ConstrainedProblem, patience: int, is_far: bool) -> Repaired | None:
    """The cheapest feasible coefficients found, or None.

    The line searches go on for ``patience`` rounds after their last gain. The augmented Lagrangian is used if the
    start ``is_far`` from the constraints, or if the line searches alone find no feasible point.
    """
    fit, decisions, directions = start.fit, start.decisions, _directions(start)
    found = []
    if (not is_far or problem.n_rows <= SMALL_DATA) and not _is_blocked(start, problem, patience):
        found = _line_searches(start, fit.coef, decisions, directions, problem, patience)
    if (is_far and start.counts.by_decision.all()) or not found:  # for constant decisions, slopes are mostly rounding
        stages = list(augmented_lagrangian(fit, directions, decisions, problem))
        feasible = [
            Repaired(problem.cost(each.counts), at, problem.rates(each.counts))
            for at, each in stages
            if problem.is_feasible(each.counts)
        ]
        found += feasible or _move_threshold(fit.rows, *stages[-1], problem)
        best = min(stages, key=lambda stage: penalised_cost(problem, stage[1].counts, np.ones(1)))
        found += _line_searches(start, *best, directions, problem, patience)
    return min(found, key=lambda each: rounded(each.cost), default=None)


def is_far(problem: ConstrainedProblem, start: Iterate) -> bool:
    """Whether line searches alone are unlikely to reach the constraints from there."""
    return not has_converged(problem, start, LOOSE) or not (max_rounds(problem) or problem.is_feasible(start.counts))


def penalised_cost(problem: ConstrainedProblem, counts: Counts, multipliers: Floats) -> float:
    """A first-order estimate of the cost after repair. The worst violation is paid for by two rates."""
    return rounded(problem.cost(counts) + 2 * np.abs(multipliers).max() * problem.violation(counts).max())


def _is_blocked(start: Iterate, problem: ConstrainedProblem, patience: int) -> bool:
    """Whether lower bounds on the coefficients would cut the lines too short for a quick search to succeed."""
    return start.is_bounded and not patience and not problem.is_feasible(start.counts)


def _directions(start: Iterate) -> Floats:
    """The directions in which the coefficients may move, shape (n_coef, n_directions)."""
    n_coef = len(start.fit.coef)
    directions = np.column_stack([start.response, np.equal.outer(np.arange(n_coef), [*start.fit.free, n_coef - 1])])
    # A lower bound on any one coefficient could block every response, so then each coefficient moves on its own.
    return np.eye(n_coef) if start.is_bounded or directions.shape[1] >= n_coef else directions


def _line_searches(
    start: Iterate, coef: Floats, decisions: Decisions, directions: Floats, problem: ConstrainedProblem, patience: int
) -> list[Repaired]:
    """The cheapest feasible point that line searches from ``coef`` find, if they find any."""
    if not max_rounds(problem):
        return []
    size, headroom = decisions.working_set_size // (1 if patience else _FIRST_FEASIBLE_DIVISOR), coef - start.fit.lowest
    near = gather_working_set(start.fit.rows, coef, directions * (headroom > ROUNDING)[:, None], decisions, size)
    penalty = np.full(len(start.multipliers), max(_ABOVE_MULTIPLIER * np.abs(start.multipliers).max(), _LEAST_PENALTY))
    search = LineSearch(near, problem.with_narrow_band, decisions, penalty, headroom)
    search.run(patience)
    return [] if (best := search.best) is None else [Repaired(best.cost, coef + near.basis @ best.t, best.rates)]


def _move_threshold(
    rows: Blocks[Block], coef: Floats, decisions: Decisions, problem: ConstrainedProblem
) -> list[Repaired]:
    """The last resort: the best move of the threshold alone, however far. Towards either end, all rates converge."""
    if problem.has_fixed_rate:
        return []
    thresholds, table = _THRESHOLDS * decisions.scale, np.vstack([problem.unit_cost, problem.rate_map.matrix])
    sums = rows.sum(_sums_above, coef, thresholds, table)
    costs = problem.cost(decisions.counts.constant(False)) + sums[0]
    rates = problem.rate_map.rates(sums[1:])
    costs[~problem.system.admits(rates, NOISE)] = np.inf
    best = first_minimum(costs)
    moved = np.append(coef[:-1], coef[-1] - thresholds[best])
    return [Repaired(costs[best], moved, rates[:, best])] if costs[best] < np.inf else []


def _sums_above(block: Block, coef: Floats, thresholds: Floats, table: Floats) -> Floats:
    """``table @ accepted`` at each threshold, from shape (k, n_codes) to shape (k, n_thresholds)."""
    places = np.searchsorted(thresholds, block.scores(coef)), block.code
    between = sparse.coo_array((block.weight, places), (len(thresholds) + 1, table.shape[1]), dtype=float) @ table.T
    return np.cumsum(between[:0:-1], axis=0)[::-1].T
