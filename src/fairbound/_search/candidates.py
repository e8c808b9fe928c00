"""Proposing models for one set of constraints: the dual Newton method, feasibility repair, and restarts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._learners import Fit, Rule
from fairbound._search.constrained_problem import ConstrainedProblem
from fairbound._search.dual_newton import LOOSE, TIGHT, Iterate, dual_newton, has_converged
from fairbound._search.line_search import max_rounds
from fairbound._search.prepared import PreparedOracle
from fairbound._search.repair import SMALL_DATA, Repaired, is_far, penalised_cost, repair
from fairbound._search.ties import TIE, rounded

_PATIENCE = 4, 1  # rounds of line searches without a gain that end a refinement, on small and on large data
_COSTLY = 0.02, 0.05  # if the constraints cost more, on small and on large data, the convex loss is a poor guide
_WORTHWHILE = 0.004  # the least gain in cost for which another start is tried
_MORE_ITERATES = 4  # that are repaired if only the threshold can move, or if the best led to a constant model
_ONE_SIDED = 0.05  # with a smaller share of the rows on one side of the threshold, few of any group lie near it


class Candidate(NamedTuple):
    """A model, with its cost and its rates as the search counts them.

    ``scores`` computes the scores behind those counts. They are not kept, because a path has many candidates.
    """

    cost: float
    rule: Rule
    rates: Floats
    scores: Callable[[], Blocks[Floats]]

    @classmethod
    def of(cls, start: Iterate, problem: ConstrainedProblem, repaired: Repaired | None = None) -> "Candidate":
        """The model of an iterate, or the result of repairing it."""
        cost, coef, rates = repaired or (problem.cost(start.counts), start.fit.coef, problem.rates(start.counts))
        return cls.at(start.fit, coef, cost, rates)

    @classmethod
    def at(cls, fit: Fit, coef: Floats, cost: float, rates: Floats) -> "Candidate":
        """The model with these coefficients on a fit's features."""
        return cls(cost, fit.rule(coef), rates, partial(fit.rows.map, Block.scores, coef))


def cold_start(prepared: PreparedOracle, problem: ConstrainedProblem) -> Iterate:
    """The unconstrained fit, unless it gives nearly everyone the same decision.

    The groups' sensitivities are then mostly noise, so the multipliers are first found for any cap or floor alone.
    """
    start, single = prepared.unconstrained, replace(problem, compares_groups=False)
    share = start.counts.selection_rate
    if min(share, 1 - share) > _ONE_SIDED or problem.has_fixed_rate or not single.system.limits:
        return start
    return dual_newton(prepared.oracle, single, start, LOOSE)[0]


def approach(prepared: PreparedOracle, problem: ConstrainedProblem) -> Iterate:
    """An iterate that is near the constraints, from the dual method alone."""
    if problem.is_feasible(prepared.unconstrained.counts):
        return prepared.unconstrained
    return dual_newton(prepared.oracle, replace(problem, tie_band=1), cold_start(prepared, problem), TIGHT)[0]


def propose(
    prepared: PreparedOracle, problem: ConstrainedProblem, start: Iterate, refine: bool
) -> tuple[list[Candidate], Iterate]:
    """The candidates in order of preference, and the iterate at which the dual method ended.

    To ``refine`` is to go on lowering the cost after a feasible model has been found.
    """
    unconstrained, is_large = prepared.unconstrained, problem.n_rows > SMALL_DATA
    constants = _constant_models(unconstrained, problem)
    if problem.is_feasible(
        unconstrained.counts
    ):  # the fallbacks serve only if one of its scores is too near the threshold
        fallbacks = _repaired([unconstrained], problem, patience=0) + constants
        return [Candidate.of(unconstrained, problem), *_ranked(fallbacks)], unconstrained

    patience = _PATIENCE[is_large] if refine else 0
    tolerance = TIGHT if refine or start.is_bounded else LOOSE  # repair is slow under bounds on the coefficients
    relaxed = replace(problem, tie_band=1)  # the oracle itself meets any fixed selection rate
    best, *others = dual_newton(prepared.oracle, relaxed, start, tolerance)
    found = _repaired([best], problem, patience)
    is_stuck = not best.response.size and not has_converged(relaxed, best, tolerance)
    if refine and (is_stuck or _least_cost(found) >= _least_cost(constants) - TIE):
        found = _repaired(others[:_MORE_ITERATES], problem, patience, found)
    if refine and prepared.oracle.has_uncancelled_form and _is_disappointing(found, constants, best, problem):
        found += _repaired(
            dual_newton(prepared.oracle, relaxed, unconstrained, tolerance, cancel=False)[:1], problem, patience
        )
    is_costly = _least_cost(found) > problem.cost(unconstrained.counts) + _COSTLY[is_large]
    if is_costly and (refine or not is_large) and _restart_may_pay(unconstrained, best, problem):
        restarted = repair(unconstrained, problem, patience, is_far=True)
        found += [Candidate.of(unconstrained, problem, restarted)] if restarted else []
    return _ranked(constants + found), best


def _repaired(
    iterates: list[Iterate], problem: ConstrainedProblem, patience: int, so_far: Sequence[Candidate] = ()
) -> list[Candidate]:
    """The candidates so far, and the repair of each iterate that is clearly cheaper than they are."""
    found = list(so_far)
    for each in iterates:
        if problem.cost(each.counts) >= _least_cost(found) - _WORTHWHILE:
            continue
        if (repaired := repair(each, problem, patience, is_far(problem, each))) or problem.is_feasible(each.counts):
            found.append(Candidate.of(each, problem, repaired))
    return found


def _is_disappointing(
    found: list[Candidate], constants: list[Candidate], best: Iterate, problem: ConstrainedProblem
) -> bool:
    """Whether the repair did no better than a constant model, or cost more than the multipliers predicted."""
    if is_far(problem, best) and (problem.n_rows > SMALL_DATA or not max_rounds(problem)):
        return False  # another start would end in the same augmented Lagrangian, which is slow here
    expected = penalised_cost(problem, best.counts, best.multipliers) + _WORTHWHILE
    return _least_cost(found) >= min(_least_cost(constants) - TIE, expected)


def _restart_may_pay(unconstrained: Iterate, best: Iterate, problem: ConstrainedProblem) -> bool:
    """Whether to run the augmented Lagrangian from the unconstrained fit. On large data, it is tried on the sample."""
    if not (unconstrained.response.size and max_rounds(problem)) or (
        best is unconstrained and is_far(problem, unconstrained)
    ):
        return False
    if unconstrained.fit.sample is None:
        return True
    restarted, repaired = (
        repair(each.surrogate, problem, patience=0, is_far=each is unconstrained) for each in (unconstrained, best)
    )
    return repaired is None or (restarted is not None and restarted.cost < repaired.cost - _WORTHWHILE)


def _constant_models(unconstrained: Iterate, problem: ConstrainedProblem) -> list[Candidate]:
    """Rejecting everyone and accepting everyone, as far as they are feasible. They need no margin."""
    exact, found = replace(problem, constraints=problem.constraints.exact, offsets=None), []
    for accept in (False, True):
        if exact.is_feasible(counts := unconstrained.counts.constant(accept)):
            coef = np.append(np.zeros(len(unconstrained.fit.coef) - 1), 1 if accept else -1)
            found.append(Candidate.at(unconstrained.fit, coef, problem.cost(counts), problem.rates(counts)))
    return found


def _least_cost(candidates: list[Candidate]) -> float:
    return min((each.cost for each in candidates), default=np.inf)


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: rounded(each.cost))
