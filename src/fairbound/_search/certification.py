"""Extending a bound to the population, by testing models in a fixed order on rows that nothing learned from.

Each test wrongly passes with probability at most alpha. The order is fixed by the training rows alone and
testing stops at the first failure, so a model that breaks the bound is returned only if the first such model
in the order passed: one test, and no correction for the others.
"""

import numpy as np

from fairbound._base import FairnessError
from fairbound._data import Block, Blocks, Floats
from fairbound._rates import is_degenerate, worst_case
from fairbound._search.goal import Goal
from fairbound._search.search import Judged, Search, judge
from fairbound._search.shortfall import shortfall

_STEPS = 16
_FIRST = 0.25  # a gap of exactly 0 is seldom reached but by a constant model


def line_up(search: Search) -> list[Judged]:
    """Models from the fairest up to the bound itself, which all meet the bound on the search's rows.

    A degenerate model would pass the test and say nothing, so it stands only if there is no other.
    """
    bound = search.goal.bound
    found = search.meet([bound.tightened(max(step, _FIRST) / _STEPS) for step in range(_STEPS, -1, -1)])
    models = [model for model in reversed(found) if model is not None]
    if not models:
        raise search.failure()
    useful = [model for model in models if not is_degenerate(model.tally, bound.max_selection_rate)]
    return useful or models[-1:]


def certify(
    models: list[Judged], rows: Blocks[Block], goal: Goal, confidence: float, share: float | None
) -> tuple[int, Floats]:
    """How many models pass before the first failure, and the last one's tally on the certification rows.

    ``share`` is the part of the user's rows that these are, if they were split off.
    """
    tallies = [each.tally for each in judge(rows, [model.rule for model in models], len(models[0].tally))]
    if share is None:
        _refuse_unlike(models[0].tally, tallies[0])
    cells, bound, passed = goal.cells, goal.bound, 0
    while passed < len(models) and bound.admits(*worst_case(cells, *cells.counts(tallies[passed]), 1 - confidence)):
        passed += 1
    if not passed:
        raise FairnessError(shortfall([model.tally for model in models], tallies[0], cells, bound, confidence, share))
    return passed, tallies[passed - 1]


def _refuse_unlike(training: Floats, supplied: Floats) -> None:
    """Rows in other units get one decision nearly throughout, which would pass any test and certify nothing real."""
    accepted, sizes = np.array([(tally[:, :, 1].sum(), tally.sum()) for tally in (training, supplied)]).T
    counts = np.array([accepted, sizes - accepted]) + 0.5
    shift = abs(np.diff(np.log(counts[0] / counts[1]))[0])
    if shift > np.log(2) + 2 * np.sqrt(np.sum(1 / counts)):
        raise ValueError(
            f"The model selects {accepted[0] / sizes[0]:.1%} of the training rows but {accepted[1] / sizes[1]:.1%} "
            "of the certification rows, so they are not alike. Give both in the same form. A Pipeline's earlier "
            "steps do not transform certification rows: put those steps inside FairClassifier's estimator."
        )
