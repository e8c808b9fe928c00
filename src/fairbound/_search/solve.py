"""Solving for one set of constraints, or for a path of them. A result depends only on the arguments.

The search proposes candidates, and the first that is feasible by its own predictions on the validation set is the
solution. Fixing a selection rate, or recounting estimated groups row by row, can take a candidate just outside the
constraints. The problem is then solved again, with the constraints moved in by twice the violation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairbound._data import Floats
from fairbound._learners import Rule
from fairbound._search.candidates import Candidate, cold_start, propose
from fairbound._search.constrained_problem import ConstrainedProblem, Constraints
from fairbound._search.dual_newton import fit_at
from fairbound._search.evaluation import EvaluatedRule
from fairbound._search.prepared import PreparedOracle
from fairbound._search.ties import rounded

_MAX_ATTEMPTS = 6  # the second nearly always passes, and each later one aims twice as far inside
_LEAST_INSET = 1e-6  # for a model that missed by no more than rounding
_ROUNDING_ROOM = 1e-3  # the share of the safe margin that must survive the rounding of a trained model's scores


@dataclass(frozen=True, eq=False)
class Solution:
    """The result of a solve.

    Attributes:
        model: The cheapest feasible model found, or else the one that came nearest to the constraints.
        is_feasible: Whether its own predictions on the validation set meet the constraints.
        cost: Its objective. It is infinite unless the search expected the model to be feasible.
        multipliers: Shape (n_rates,). Where the dual method ended.
    """

    model: EvaluatedRule
    is_feasible: bool
    cost: float
    multipliers: Floats


class _Proposal(NamedTuple):
    problem: ConstrainedProblem
    candidates: list[Candidate]
    nearest: Rule
    multipliers: Floats


def solve(oracle: PreparedOracle, constraints: Constraints, *, warm_start: Solution | None = None) -> Solution:
    """The cheapest model found that meets the constraints. The dual method starts at ``warm_start``, if it is given."""
    multipliers = None if warm_start is None else warm_start.multipliers
    return _solve_in_turn(oracle, [oracle.problem_for(constraints)], multipliers, refine=True)[0]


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
    oracle: PreparedOracle, problems: list[ConstrainedProblem], multipliers: Floats | None, refine: bool
) -> list[Solution]:
    if not problems:
        return []
    proposals = _propose_in_turn(oracle, dict(enumerate(problems)), multipliers, refine)
    latest = dict(proposals)
    found: dict[int, Solution] = {}
    for attempt in range(1, _MAX_ATTEMPTS + 1):
        passed, violations = _first_feasible(oracle, proposals)
        found |= {at: min(found.get(at, each), each, key=_preference) for at, each in passed.items()}
        if not violations or attempt == _MAX_ATTEMPTS:
            break
        insets = {at: 2 * max(proposals[at].problem.inset, violations[at]) for at in sorted(violations)}
        tighter = {at: replace(problems[at], inset=inset) for at, inset in insets.items()}
        proposals = _propose_in_turn(oracle, tighter, proposals[min(tighter)].multipliers, refine)
        latest |= proposals

    # With estimated groups the search's own counts are approximate, so even its last iterate may be feasible.
    unsolved = [at for at in latest if at not in found]
    for at, model in zip(unsolved, oracle.validation.evaluate([latest[at].nearest for at in unsolved]), strict=True):
        found[at] = Solution(model, _check(oracle, model, problems[at])[0], np.inf, latest[at].multipliers)
    return [found[at] for at in range(len(problems))]


def _propose_in_turn(
    oracle: PreparedOracle, problems: dict[int, ConstrainedProblem], multipliers: Floats | None, refine: bool
) -> dict[int, _Proposal]:
    """Each problem starts where the last one ended. After one without a candidate, the tighter ones are not tried."""
    first, proposals, is_open = next(iter(problems.values())), {}, True
    if multipliers is None:
        iterate = cold_start(oracle, first)
    else:
        iterate = fit_at(oracle.oracle, first, multipliers, oracle.unconstrained)
    for at, problem in problems.items():
        candidates, iterate = propose(oracle, problem, iterate, refine) if is_open else ([], iterate)
        proposals[at], is_open = _Proposal(problem, candidates, iterate.rule, iterate.multipliers), bool(candidates)
    return proposals


def _first_feasible(
    oracle: PreparedOracle, proposals: dict[int, _Proposal]
) -> tuple[dict[int, Solution], dict[int, float]]:
    """Each proposal's first feasible candidate, and the worst violation among the candidates before it, if any.

    The candidates of equal rank are evaluated together, because they can share one pass over the data.
    """
    passed: dict[int, Solution] = {}
    violations: dict[int, float] = {}
    for rank in range(max(len(each.candidates) for each in proposals.values())):
        turn = {at: own.candidates[rank] for at, own in proposals.items() if own.candidates[rank:] and at not in passed}
        for at, model in zip(turn, oracle.validation.evaluate([each.rule for each in turn.values()]), strict=True):
            is_feasible, violation = _check(oracle, model, proposals[at].problem)
            if is_feasible:
                passed[at] = Solution(model, True, rounded(turn[at].cost), proposals[at].multipliers)
            elif violation:
                violations[at] = max(violations.get(at, 0), violation)
    return passed, violations


def _check(oracle: PreparedOracle, model: EvaluatedRule, problem: ConstrainedProblem) -> tuple[bool, float]:
    """Whether a model is feasible with no score too near a threshold, and its violation, which is 0 if it has none."""
    is_met, excess = oracle.validation.check(model, problem.constraints, problem.tie_band)
    is_stable = model.margin > _ROUNDING_ROOM * oracle.unconstrained.decisions.safe_margin
    return is_met and is_stable, 0 if is_met else max(excess, _LEAST_INSET)


def _preference(solution: Solution) -> tuple[bool, float]:
    return not solution.is_feasible, solution.cost
