"""The trade-off between accuracy and the gap, with the work shared between its points."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairbound._base import argument, check_count, check_share, progress_bar
from fairbound._data import CheckedData, FitArguments, Population, check_more_data, features_hash
from fairbound._estimators import (
    DEFAULT_GAP,
    FairClassifier,
    Problem,
    confirm_read_columns,
    open_problem,
    problem_of,
    random_split,
    reranked,
    searches_on,
)
from fairbound._rates import Bound
from fairbound._report.frontier_result import Frontier
from fairbound._report.incumbent import held_out_aucs, place_incumbent, read_incumbent
from fairbound._report.points import Point
from fairbound._report.terms import check_terms
from fairbound._reporting import Diagnostic, advisory
from fairbound._search import Search, Solution, evaluate_rules, solve_path_with_margins, tightening

_POINTS = 20


def frontier(
    model: FairClassifier,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any = None,
    sample_weight: Any = None,
    gaps: Any = _POINTS,
    ratios: Any = None,
    test_size: float = 0.2,
    held_out: Any = None,
    incumbent: Any = None,
    favorable_side: str | None = None,
    gain: Any = None,
    strata: Any = None,
    group_probabilities: Any = None,
    person_id: Any = None,
) -> Frontier:
    """Measure the trade-off between accuracy and fairness, by training models with a range of bounds.

    The models range from the unconstrained model to the fairest one. Each model's accuracy, gap and ratio are measured
    on a test set.

    Args:
        model: A `FairClassifier` whose settings are used for every model, except for its `max_gap`, `min_ratio` and
            `confidence`. It does not have to be fitted, and it is not changed.
        X: The features, as for `FairClassifier.fit`.
        y: The labels.
        sensitive_features: Each row's group. Leave it out if the model's `sensitive_columns` are in `X`.
        sample_weight: Each row's weight.
        gaps: The values of `max_gap` to try. Alternatively, give the number of evenly spaced points that you want,
            including the unconstrained model. If no model meets a bound, that bound is left out and a diagnostic names
            it.
        ratios: The values of `min_ratio` to try, or the number of points. Use this instead of `gaps`.
        test_size: The share of the rows to set aside as the test set.
        held_out: Your own test set, to use instead of a random split. Give `(X, y, sensitive_features, sample_weight)`,
            where the last two items are optional, or a dict of the arguments of `FairClassifier.fit`.
        incumbent: The model that is now in use, to show on the same chart. Give a fitted classifier, or a column of
            scores or decisions. A column needs a value for each row of `X`, or for each row of `held_out` if that is
            given. The incumbent normally keeps its own decisions. If it has only scores, or if `model` limits or fixes
            the selection rate, it instead selects as many test rows as the unconstrained model does. This argument
            cannot be combined with Dask input.
        favorable_side: Whether `"high"` or `"low"` values are favourable, if `incumbent` is a column.
        gain: As for `FairClassifier.fit`. The mean gain per row is then shown instead of the accuracy.
        strata: As for `FairClassifier.fit`.
        group_probabilities: As for `FairClassifier.fit`. Every gap and ratio is then an estimate.
        person_id: As for `FairClassifier.fit`.

    Returns:
        A `Frontier`, with one point for each model. You can print it as a table, or plot it.

    Examples:
        >>> from fairbound import FairClassifier, datasets, frontier
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> result = frontier(FairClassifier(), X, y, sensitive_features=group, gaps=[0.4, 0.2])
        >>> [point.max_gap for point in result.points]
        [None, 0.4, 0.2]
        >>> free, loose, tight = (point.held_out_accuracy for point in result.points)
        >>> free > loose > tight
        True
    """
    if not isinstance(model, FairClassifier):
        raise ValueError(
            f"frontier takes a FairClassifier first, such as FairClassifier(), not {type(model).__name__}."
        )
    problem = problem_of(model)
    prepared_for, tightest = _bound_to_prepare_for(problem.bound, gaps, ratios)
    problem = replace(problem, criterion=replace(problem.criterion, bound=prepared_for))
    with progress_bar(model.verbose):
        given = FitArguments(X, y, sensitive_features, sample_weight, gain, strata, group_probabilities, person_id)
        problem, schema, population, intake, _ = open_problem(model, given, problem)
        diagnostics: list[Diagnostic] = []
        if held_out is None:
            check_share("test_size", test_size, ends=False)
            wider, (intake, testing) = population, random_split(intake, test_size, problem.seed)
        else:
            given = FitArguments.of(held_out, "held_out")
            wider, testing = check_more_data(given, schema, population)
            check_terms(population, wider)
            if len(testing) == len(intake) and features_hash(testing.rows) == features_hash(intake.rows):
                diagnostics.append(advisory("held_out_reused"))
            if (gain is None) != (given.gain is None):
                raise ValueError(
                    f"{argument('gain')} must be given for both the training rows and the test ones, or for "
                    "neither. Give held_out as a dict of fit's arguments."
                )
        in_use = read_incumbent(incumbent, favorable_side, given, testing, wider)
        search, met = _solutions(problem, population, intake, tightest, gaps, ratios)
        problem.warn_of_small_cells(search.prepared.validation)
        found = [(Bound(), search.unconstrained), *((bound, each.model) for bound, each in met if each.is_feasible)]
        rules = [each.rule for _, each in found]
        tests, aucs = evaluate_rules(testing.rows, rules, wider.coding), held_out_aucs(testing, rules, wider.coding)
    if read := confirm_read_columns(population, schema, intake, rules[-1]).read_columns:
        diagnostics.append(advisory("reads_sensitive_feature", columns=read))
    if rules[-1].reads_groups:
        diagnostics.append(advisory("group_thresholds"))
    if not population.labelled:
        raise ValueError("A frontier shows what each bound costs in accuracy, so it needs labels. Give y.")
    points = [
        Point(bound.max_gap, each.counts, test.counts, bound.min_ratio, auc)
        for (bound, each), test, auc in zip(found, tests, aucs, strict=True)
    ]
    placed = place_incumbent(in_use, testing, wider.coding, tests[0].counts, problem.bound) if in_use else None
    return Frontier(
        population.groups,
        problem.criterion,
        points,
        problem.decision_costs,
        problem.bound,
        over="gap" if ratios is None else "ratio",
        incumbent=placed,
        unmet=[bound for bound, each in met if not each.is_feasible],
        favourable=population.classes[population.favourable],
        diagnostics=diagnostics,
    )


def _solutions(
    problem: Problem, population: Population, data: CheckedData, tightest: float, gaps: Any, ratios: Any
) -> tuple[Search, list[tuple[Bound, Solution]]]:
    """The search, and each bound with its solution. As in a fit, a bound that cross-fitting fails is solved without."""
    searches = (each.search for each in searches_on(problem, population, data, tightest=tightest))

    def solved(search: Search, bounds: list[Bound]) -> dict[Bound, Solution]:
        path = solve_path_with_margins(search, bounds) if problem.margin else search.path(bounds)
        if problem.learner.can_rerank:
            rules = [reranked(problem.learner, search, each)[0] for each in path]
            path = [replace(each, model=each.model._replace(rule=rule)) for each, rule in zip(path, rules, strict=True)]
        return dict(zip(bounds, path, strict=True))

    found = solved(first := next(searches), _bounds(first, gaps, ratios))
    if failed := [bound for bound, solution in found.items() if first.needs_held_out_rows(solution)]:
        found |= solved(next(searches), failed)
    return first, list(found.items())


def _bound_to_prepare_for(bound: Bound, gaps: Any, ratios: Any) -> tuple[Bound, float]:
    """The bound to prepare the learner for, and the least share of it that will mostly be asked for."""
    name, asked = ("gaps", gaps) if ratios is None else ("ratios", ratios)
    if counted := np.ndim(asked) == 0:
        check_count(f"{name}, unless it is a list of bounds,", asked, least=2)
    if ratios is None:
        return replace(bound, max_gap=1, min_ratio=None), DEFAULT_GAP if counted else min(gaps, default=1)
    if not np.array_equal(gaps, _POINTS):
        raise ValueError("A frontier runs over gaps or over ratios. Leave one of them out.")
    return replace(bound, max_gap=None, min_ratio=1 - DEFAULT_GAP if counted else max(ratios, default=0)), 1


def _bounds(search: Search, gaps: Any, ratios: Any) -> list[Bound]:
    """The bounds to try, loosest first. If only their number is given, they start from the unconstrained model's."""
    part, asked = ("max_gap", gaps) if ratios is None else ("min_ratio", ratios)
    if not np.ndim(asked):
        cells = search.prepared.validation.cells
        gap, ratio = np.transpose([each.disparity(cells) for each in search.unconstrained.counts])
        loosest = Bound(float(np.nan_to_num(gap.max(), nan=1).clip(0, 1)), float(np.nan_to_num(ratio.min()).clip(0, 1)))
        asked = [round(getattr(each, part), 4) for each in tightening(loosest, asked)[1:]]
    return [replace(search.bound, **{part: each}) for each in sorted(set(asked), reverse=ratios is None)]
