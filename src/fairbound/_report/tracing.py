"""The trade-off between accuracy and the gap, with the work shared between its points."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from fairbound._base import check_count, check_share, progress_bar
from fairbound._data import Given, take_in_more
from fairbound._estimators import FairClassifier, at_random
from fairbound._rates import Bound
from fairbound._report.trade_off import Frontier, Point
from fairbound._search import judge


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
        model: A `FairClassifier` whose learner, constraint, costs and cap to use. It is not changed and need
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
    model = clone(model).set_params(max_gap=1, min_ratio=None, confidence=None)
    with progress_bar(model.verbose):
        schema, population, intake = model._open(Given(X, y, sensitive_features, sample_weight))
        seed, wider = model._seed(), population
        if held_out is None:
            check_share("test_size", test_size, ends=False)
            intake, testing = intake.split(partial(at_random, test_size), seed)
        else:
            wider, testing = take_in_more(Given(*(*held_out, None, None)[:4]), schema, population, model._name)
        search, _ = model._search(population, intake, seed)
        free = search.unconstrained.tally
        widest = float(search.goal.cells.disparity(search.goal.cells.rates(free))[0])
        wanted = np.round(np.linspace(widest, widest / 100, gaps)[1:], 4).tolist() if np.ndim(gaps) == 0 else gaps
        bounds = [replace(search.goal.bound, max_gap=gap) for gap in set(wanted)]
        bounds.sort(key=_looseness, reverse=True)
        found = [(bound.max_gap, each) for bound, each in zip(bounds, search.meet(bounds), strict=True) if each]
        for at in reversed(range(len(found) - 1)):  # a tighter bound's model meets this one too, and may be better
            (gap, own), (_, tighter) = found[at : at + 2]
            if (gap or 0) < widest and search.goal.cost(tighter.tally) < search.goal.cost(own.tally):
                found[at] = gap, tighter
        rules = [search.unconstrained.rule, *(each.rule for _, each in found)]
        tests = [each.tally[: len(free)] for each in judge(testing.rows, rules, len(wider.groups))]
    points = [Point(gap, each.tally, test) for (gap, each), test in zip(found, tests[1:], strict=True)]
    points.insert(0, Point(None, free, tests[0]))
    return Frontier(model.constraint, population.groups, model.crossed, points, model._aim(), model.max_selection_rate)


def _looseness(bound: Bound) -> float:
    return bound.max_gap or 0
