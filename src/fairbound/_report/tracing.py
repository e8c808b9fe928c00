"""The trade-off between accuracy and the gap, with the work shared between its points."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairbound._base import check_count, check_share, progress_bar
from fairbound._data import Given, at_random, take_in_more
from fairbound._estimators import DEFAULT_GAP, FairClassifier, open_rows, problem_of
from fairbound._report.trade_off import Frontier, Point
from fairbound._search import judge

_FAIREST = 0.01  # of the unconstrained gap; a gap of exactly 0 is seldom reached but by a constant model


def frontier(
    model: FairClassifier,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any = None,
    sample_weight: Any = None,
    gaps: Any = 20,
    test_size: float = 0.2,
    held_out: Any = None,
) -> Frontier:
    """Accuracy against the gap on held-out rows, from the unconstrained model to the fairest.

    Args:
        model: A `FairClassifier` whose learner, constraint, costs, floor and cap to use. It is not changed and need
            not be fitted; its own `max_gap`, `min_ratio` and `confidence` are ignored.
        X: The features, as for `fit`.
        y: The labels.
        sensitive_features: Each row's group.
        sample_weight: Each row's weight.
        gaps: The bounds to try; or how many points to spread evenly, counting the unconstrained model.
        test_size: The share of the rows to hold out.
        held_out: The held-out rows, in place of a split: `(X, y, sensitive_features, sample_weight)`, of which
            the last two may be left off.

    Returns:
        The points, which print as a table and can be plotted.
    """
    if not isinstance(model, FairClassifier):
        raise ValueError(
            f"frontier takes a FairClassifier first, such as FairClassifier(), not {type(model).__name__}."
        )
    if np.ndim(gaps) == 0:
        check_count("gaps, unless it is a list of bounds,", gaps, least=2)
    problem = problem_of(model)
    problem = replace(problem, bound=replace(problem.bound, max_gap=1, min_ratio=None))
    with progress_bar(model.verbose):
        given = Given(X, y, sensitive_features, sample_weight)
        schema, population, intake = open_rows(model, given, problem.learner.reads_table)
        problem = problem.sized(population, intake)
        if held_out is None:
            check_share("test_size", test_size, ends=False)
            wider, (intake, testing) = population, intake.split(partial(at_random, test_size), problem.seed)
        else:
            wider, testing = take_in_more(Given(*held_out), schema, population)
        search, _ = problem.search(population, intake, DEFAULT_GAP if np.ndim(gaps) == 0 else min(gaps, default=1))
        widest = search.unconstrained.counted.disparity(search.recount.cells)[0]
        wanted = np.round(np.linspace(widest, _FAIREST * widest, gaps)[1:], 4).tolist() if np.ndim(gaps) == 0 else gaps
        bounds = sorted(
            {replace(problem.bound, max_gap=gap) for gap in wanted}, key=lambda bound: -(bound.max_gap or 0)
        )
        found = [(bound.max_gap, each) for bound, each in zip(bounds, search.meet(bounds), strict=True) if each]
        found.insert(0, (None, search.unconstrained))
        tests = judge(testing.rows, [each.rule for _, each in found], wider.kinds)
    known = slice(len(population.groups))
    points = [Point(gap, each.tally, test.tally.only(known)) for (gap, each), test in zip(found, tests, strict=True)]
    return Frontier(population.groups, problem.notion, points, problem.aim, model.max_selection_rate)
