"""From a `FairClassifier`'s settings and the arguments of ``fit`` to the problem that training solves."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairbound._base import check_choice, check_share
from fairbound._data import FitArguments
from fairbound._data.labels import Target
from fairbound._estimators.base import open_rows, seed_of
from fairbound._estimators.problem import DEFAULT_GAP, FitInput, Problem, fit_input
from fairbound._learners import Scores, as_learner, own_decisions
from fairbound._rates import Bound, Criterion, DecisionCosts

if TYPE_CHECKING:
    from fairbound._estimators.fair import FairClassifier


def _stand_in_labels(model: "FairClassifier", scores: Scores, given: FitArguments, problem: Problem) -> Any:
    if model.selection_rate is None or model.constraint != "demographic_parity":
        raise ValueError("Without y, Scores needs a selection_rate and demographic parity. Set those, or give y.")
    if problem.decision_costs != DecisionCosts() or given.gain is not None or model.pos_label not in (None, 1):
        raise ValueError(
            "objective, the costs of errors, gain and pos_label all need labels. Leave them out, or give y."
        )
    return own_decisions(scores, given, model.sensitive_columns, model.selection_rate)


def open_problem(
    model: "FairClassifier", given: FitArguments, problem: Problem | None = None, target: Target = "binary"
) -> FitInput:
    """The arguments of ``fit``, checked, and the model's problem on them, unless another is given."""
    problem = problem or problem_of(model)
    if is_unlabelled := given.y is None and isinstance(model.estimator, Scores):
        given = given._replace(y=_stand_in_labels(model, model.estimator, given, problem))
    schema, population, data = open_rows(
        model, given, problem.learner.reads_table, symmetric=problem.is_symmetric(given), target=target
    )
    population = replace(population, labelled=not is_unlabelled)
    problem = replace(problem, learner=problem.learner.for_columns(schema))
    return fit_input(problem, given, schema, population, data)


def problem_of(model: "FairClassifier") -> Problem:
    """A model's settings, checked."""
    check_share("confidence", model.confidence, ends=False)
    check_choice("value of margin", model.margin, (True, False))
    tiers = () if model.tiers is None else tuple(np.ravel(model.tiers).tolist())
    parts: dict[str, Any] = {part.name: getattr(model, part.name) for part in fields(Bound)} | {"tiers": tiers}
    bound = Bound(**parts)
    bound = bound if bound.fairness else replace(bound, max_gap=DEFAULT_GAP)
    return Problem(
        as_learner(model.estimator, model.strategy),
        Criterion(model.constraint, bound, bool(model.crossed), model.min_group_size, model.control_group),
        seed_of(model.random_state),
        DecisionCosts(model.objective, model.false_positive_cost, model.false_negative_cost),
        bool(model.margin),
    )
