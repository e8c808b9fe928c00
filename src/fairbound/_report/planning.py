"""Planning: whether some rows are enough for a bound, before any model is trained."""

from typing import Any

import numpy as np

from fairbound._data import FitArguments, refuse_dask, refuse_repeats, single_column
from fairbound._estimators import FairClassifier, open_problem
from fairbound._rates.new_data import planning
from fairbound._rates.new_data.forecast import rounded_up, small_groups
from fairbound._render import Report
from fairbound._report.presentation.plan import PlanSummary, describe, plan_json, plan_records
from fairbound._reporting import checks, with_diagnostics


class Plan(Report):
    """The result of `plan`, which says whether you have enough data for a bound to hold on new data.

    Print it, or use its `to_dict`, `to_html` or `to_excel`.

    Attributes:
        supported: Whether a model trained on these data could meet the bound on new data in about nine fits out of ten.
        smallest_gap: The smallest `max_gap` that the data support.
        largest_ratio: The largest `min_ratio` that the data support.
        rows_needed: The approximate total number of rows that the bound needs, if the groups keep the same proportions.
            It is None if no number of rows would be enough, as for a gap of 0.

    Examples:
        >>> from fairbound import plan
        >>> y, group = [0, 1] * 1000, ["a"] * 1800 + ["b"] * 200
        >>> result = plan(y, sensitive_features=group, max_gap=0.02)
        >>> result.supported, result.smallest_gap > 0.05, result.rows_needed > 15_000
        (False, True, True)
    """

    def __init__(self, summary: PlanSummary) -> None:
        super().__init__(
            *with_diagnostics(plan_json(summary), describe(summary), summary.diagnostics), plan_records(summary)
        )
        self.supported: bool = summary.supported
        self.smallest_gap: float = summary.smallest_gap
        self.largest_ratio: float = summary.largest_ratio
        self.rows_needed: int | None = summary.rows_needed


def plan(
    y: Any,
    *,
    sensitive_features: Any = None,
    constraint: str = "demographic_parity",
    max_gap: float | None = None,
    min_ratio: float | None = None,
    min_rate: float | None = None,
    min_group_size: float | None = None,
    control_group: Any = None,
    unknown_groups: str = "refuse",
    crossed: bool = True,
    pos_label: Any = None,
    max_selection_rate: float | None = None,
    selection_rate: float | None = None,
    tiers: Any = None,
    assume: str | None = None,
    sample_weight: Any = None,
    strata: Any = None,
    group_probabilities: Any = None,
    person_id: Any = None,
) -> Plan:
    """Find out, before training, whether you have enough data for a bound to hold on new data.

    The answer depends on the sizes of the groups, and slightly on the model. It assumes a typical model that does not
    overfit. With many features and few rows, `fit` may therefore need more data than the plan says.

    Args:
        y: The labels that you would train on.
        sensitive_features: Each row's group.
        constraint: As for `FairClassifier`.
        max_gap: As for `FairClassifier`. The default is 0.02 if neither `min_ratio` nor `min_rate` is given.
        min_ratio: As for `FairClassifier`.
        min_rate: As for `FairClassifier`.
        min_group_size: As for `FairClassifier`.
        control_group: As for `FairClassifier`.
        unknown_groups: As for `FairClassifier`.
        crossed: As for `FairClassifier`.
        pos_label: As for `FairClassifier`.
        max_selection_rate: As for `FairClassifier`.
        selection_rate: As for `FairClassifier`.
        tiers: As for `FairClassifier`.
        assume: As for `FairClassifier`.
        sample_weight: As for `FairClassifier.fit`.
        strata: As for `FairClassifier.fit`.
        group_probabilities: As for `FairClassifier.fit`.
        person_id: As for `FairClassifier.fit`.

    Returns:
        A `Plan`, which gives the tightest bound that the data support and the number of rows that your bound needs.

    Examples:
        >>> from fairbound import datasets, plan
        >>> toy = datasets.make_toy()
        >>> plan(toy.y, sensitive_features=toy.sensitive_features, max_gap=0.1).supported
        True
        >>> plan(toy.y, sensitive_features=toy.sensitive_features, max_gap=0.02).supported
        False
    """
    settings = {name: value for name, value in locals().items() if name in FairClassifier().get_params()}
    given = FitArguments(None, y, sensitive_features, sample_weight, None, strata, group_probabilities, person_id)
    return plan_for(FairClassifier(**settings), given)


def plan_for(model: FairClassifier, given: FitArguments, test_size: float = 0) -> Plan:
    """The plan for a model's settings. The features, if there are any, are only checked for repeated people.

    ``test_size`` is the share of a file that was held out before these rows were given.
    """
    refuse_dask("plan", *given)
    if given.X is None:
        given = given._replace(X=np.zeros((len(single_column(given.y, "y")), 1)))
    problem, _, population, data, _ = open_problem(model, given)
    refuse_repeats(population.repeats)
    problem.task(population, data)  # raises the errors that training would, such as for an undefined rate
    bound, estimates = problem.bound, problem.assumed_estimates(population, data)
    rows, growth = problem.rows_by_group, planning.growth_needed(estimates, bound)
    enough = planning.is_supported(estimates, bound)
    needed = None if growth == np.inf else rounded_up(growth * len(data))
    summary = PlanSummary(
        problem.criterion,
        population,
        len(data),
        estimates,
        rows,
        enough,
        *planning.tightest_bounds(estimates, bound),
        min(needed, len(data)) if needed and enough else needed,
        () if enough else small_groups(estimates, bound, rows),
        list(checks.groups_too_small(problem.criterion)),
        test_size,
    )
    return Plan(summary)
