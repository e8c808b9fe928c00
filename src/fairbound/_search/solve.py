"""Solving for one set of constraints, or for a path of them. A result depends only on the arguments.

The search proposes candidates, and the first that is feasible by its own predictions on the validation set is the
solution. Fixing a selection rate, or recounting estimated groups row by row, can take a candidate just outside the
constraints. The problem is then solved again, with the constraints moved in by twice the violation. With cross-fitting,
the search counts out-of-fold decisions, so the second solve also allows for how the model's own decisions differ.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairbound._data import Floats
from fairbound._search.candidates import Candidate, cold_start, propose
from fairbound._search.constrained_problem import ConstrainedProblem, Constraints
from fairbound._search.dual_newton import Iterate, fit_at
from fairbound._search.evaluation import EvaluatedRule
from fairbound._search.prepared import PreparedOracle
from fairbound._search.ties import rounded

_MAX_ATTEMPTS = 6  # the second nearly always passes, and each later one aims twice as far inside
_MAX_CROSS_FITTED_ATTEMPTS = 3  # these have another search to fall back on
_LEAST_INSET = 1e-6  # for a model that missed by no more than rounding
_FIRST_INSET_ROWS = 20  # of the largest group: about how far the offsets change from one model to the next
_ROUNDING_ROOM = 1e-3  # the share of the safe margin that must survive the rounding of a trained model's scores


@dataclass(frozen=True, eq=False)
class Solution:
    """The result of a solve.

    Attributes:
        model: The cheapest feasible model found, or else the one that came nearest to the constraints.
        is_feasible: Whether its own predictions on the validation set meet the constraints.
        candidate: The same model as the search counts it. Its cost is infinite unless the search expected it to be
            feasible.
        first_cost: The cost of the search's first choice, before any candidate was evaluated.
        multipliers: Shape (n_rates,). Where the dual method ended.
        iterate: The fit there. A path does not keep its fits, since each holds a score for every row.
    """

    model: EvaluatedRule
    is_feasible: bool
    candidate: Candidate
    first_cost: float
    multipliers: Floats
    iterate: Iterate | None

    @property
    def cost(self) -> float:
        return rounded(self.candidate.cost)


class _Proposal(NamedTuple):
    problem: ConstrainedProblem
    candidates: list[Candidate]
    nearest: Candidate
    multipliers: Floats
    iterate: Iterate | None


class _Failure(NamedTuple):
    """By how much a candidate broke the constraints, and with cross-fitting, the `ConstrainedProblem.offsets`."""

    violation: float
    offsets: Floats | None


def solve(
    oracle: PreparedOracle, constraints: Constraints, *, warm_start: Solution | Iterate | None = None
) -> Solution:
    """The cheapest model found that meets the constraints. The dual method starts at ``warm_start``, if it is given."""
    start = warm_start.iterate or warm_start.multipliers if isinstance(warm_start, Solution) else warm_start
    return _solve_in_turn(oracle, [oracle.problem_for(constraints)], start, refine=True)[0]


def solve_path(oracle: PreparedOracle, many_constraints: Sequence[Constraints]) -> list[Solution]:
    """A solution for each of some constraints, of which each must be tighter than the one before.

    This is much quicker than solving them one by one. Each solve starts where the last one ended, and stops at the
    first feasible model. A later solution replaces an earlier one if it is cheaper, so the costs never fall along the
    path. The exception is the unconstrained model, which is kept wherever it is feasible.
    """
    problems = [oracle.problem_for(each) for each in many_constraints]
    found = _solve_in_turn(oracle, problems, None, refine=len(problems) == 1)
    return [
        own
        if own.is_feasible and problem.is_feasible(oracle.unconstrained.counts)
        else min(found[at:], key=_preference)
        for at, (own, problem) in enumerate(zip(found, problems, strict=True))
    ]


def _solve_in_turn(
    oracle: PreparedOracle, problems: list[ConstrainedProblem], start: Iterate | Floats | None, refine: bool
) -> list[Solution]:
    if not problems:
        return []
    proposals = _propose_in_turn(oracle, dict(enumerate(problems)), start, refine)
    latest, first_costs = dict(proposals), [(each.candidates or [each.nearest])[0].cost for each in proposals.values()]
    found: dict[int, Solution] = {}
    n_attempts = _MAX_CROSS_FITTED_ATTEMPTS if oracle.validation.is_cross_fitted else _MAX_ATTEMPTS
    for attempt in range(1, n_attempts + 1):
        passed, failures = _first_feasible(oracle, proposals)
        for at, (model, candidate) in passed.items():
            solution = Solution(
                model, True, candidate, first_costs[at], proposals[at].multipliers, proposals[at].iterate
            )
            found[at] = min(found.get(at, solution), solution, key=_preference)
        if not failures or attempt == n_attempts:
            break
        tighter = {at: _corrected(proposals[at].problem, failures[at]) for at in sorted(failures)}
        proposals = _propose_in_turn(oracle, tighter, proposals[min(tighter)].multipliers, refine)
        latest |= proposals

    # With estimated groups the search's own counts are approximate, so even its last iterate may be feasible.
    unsolved = {at: own for at, own in latest.items() if at not in found}
    models = oracle.validation.evaluate([own.nearest.rule for own in unsolved.values()])
    for (at, own), model in zip(unsolved.items(), models, strict=True):
        found[at] = Solution(
            model, _check(oracle, model, problems[at])[0], own.nearest, first_costs[at], own.multipliers, own.iterate
        )
    return [found[at] for at in range(len(problems))]


def _corrected(problem: ConstrainedProblem, failure: _Failure) -> ConstrainedProblem:
    """The problem for the next attempt. The first offsets explain the violation, so they need only a slight inset."""
    if failure.offsets is not None and problem.offsets is None:
        return replace(problem, offsets=failure.offsets, inset=_FIRST_INSET_ROWS * float(problem.resolution.min()))
    return replace(problem, offsets=failure.offsets, inset=2 * max(problem.inset, failure.violation))


def _propose_in_turn(
    oracle: PreparedOracle, problems: dict[int, ConstrainedProblem], start: Iterate | Floats | None, refine: bool
) -> dict[int, _Proposal]:
    """Each problem starts where the last one ended. After one without a candidate, the tighter ones are not tried."""
    first, proposals, is_open = next(iter(problems.values())), {}, True
    if start is None:
        start = cold_start(oracle, first)
    iterate = start if isinstance(start, Iterate) else fit_at(oracle.oracle, first, start, oracle.unconstrained)
    for at, problem in problems.items():
        candidates, iterate = propose(oracle, problem, iterate, refine) if is_open else ([], iterate)
        nearest = Candidate.of(iterate, problem)._replace(cost=np.inf)
        proposals[at] = _Proposal(problem, candidates, nearest, iterate.multipliers, iterate if refine else None)
        is_open = bool(candidates)
    return proposals


def _first_feasible(
    oracle: PreparedOracle, proposals: dict[int, _Proposal]
) -> tuple[dict[int, tuple[EvaluatedRule, Candidate]], dict[int, _Failure]]:
    """Each proposal's first feasible candidate, and the worst failure among the candidates before it, if any.

    The candidates of equal rank are evaluated together, because they can share one pass over the data.
    """
    passed: dict[int, tuple[EvaluatedRule, Candidate]] = {}
    failures: dict[int, _Failure] = {}
    validation = oracle.validation
    for rank in range(max(len(each.candidates) for each in proposals.values())):
        turn = {at: own.candidates[rank] for at, own in proposals.items() if own.candidates[rank:] and at not in passed}
        for at, model in zip(turn, validation.evaluate([each.rule for each in turn.values()]), strict=True):
            is_feasible, violation = _check(oracle, model, problem := proposals[at].problem)
            if is_feasible:
                passed[at] = model, turn[at]
            elif violation > (failures[at].violation if at in failures else 0):
                rates = model.rates(problem.constraints.constrained_cells(validation.searched_cells))
                offsets = np.nan_to_num(rates - turn[at].rates) if validation.is_cross_fitted else None
                failures[at] = _Failure(violation, offsets)
    return passed, failures


def _check(oracle: PreparedOracle, model: EvaluatedRule, problem: ConstrainedProblem) -> tuple[bool, float]:
    """Whether a model is feasible with no score too near a threshold, and its violation, which is 0 if it has none."""
    is_met, excess = oracle.validation.check(model, problem.constraints.exact, problem.tie_band)
    is_stable = model.margin > _ROUNDING_ROOM * oracle.unconstrained.decisions.safe_margin
    return is_met and is_stable, 0 if is_met else max(excess, _LEAST_INSET)


def _preference(solution: Solution) -> tuple[bool, float]:
    return not solution.is_feasible, solution.cost
