"""Extending a bound to the population, by testing models in a fixed order on rows that nothing learned from.

Each test wrongly passes with probability at most alpha. The order is fixed by the training rows alone and
testing stops at the first failure, so a model that breaks the bound is returned only if the first such model
in the order passed: one test, and no correction for the others.
"""

import numpy as np

from fairbound._base.errors import FairnessError
from fairbound._rates.cells import Cells, Floats
from fairbound._rates.constraints import Bound
from fairbound._rates.degeneracy import is_degenerate
from fairbound._rates.intervals import rows_needed, worst_case
from fairbound._search.goal import Goal
from fairbound._search.search import Judged, Search, judge
from fairbound._solver.blocks import Block, Blocks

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
        raise FairnessError(_shortfall(tallies[0], cells, bound, confidence, share))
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


def _rows_wanted(cells: Cells, accepted: Floats, total: Floats, bound: Bound, alpha: float) -> Floats | None:
    """About how many rows each cell needs. The gap seen is partly chance, which more rows would shrink too, so
    the answer is at most four times what level rates would need: that leaves half the bound to spare."""
    level = accepted.copy()
    for each in cells.comparisons:
        level[each.cells] = total[each.cells] * accepted[each.cells].sum() / max(total[each.cells].sum(), 1)
    seen, least = (rows_needed(cells, counts, total, bound, alpha) for counts in (accepted, level))
    if least is None:
        return seen
    ample = np.maximum(total, 4 * least.min())
    return ample if seen is None else np.minimum(seen, ample)


def _shortfall(tally: Floats, cells: Cells, bound: Bound, confidence: float, share: float | None) -> str:
    accepted, total = cells.counts(tally)
    gap, ratio = worst_case(cells, accepted, total, 1 - confidence)
    seen_gap, seen_ratio = cells.disparity(cells.rates(tally))
    lines = [
        f"No model could be certified with {Bound(bound.max_gap, bound.min_ratio)} at confidence {confidence:g}, "
        f"on {tally.sum():,.0f} certification rows."
    ]
    if total.all():
        lines.append(
            f"There the fairest model has a gap of {seen_gap:.4f} and a ratio of {seen_ratio:.3f}, so these rows "
            f"could support a gap of about {np.ceil(gap * 1e3) / 1e3:g} or a ratio of {np.floor(ratio * 1e3) / 1e3:g}."
        )
    else:
        lines.append("A group with no rows there cannot pass, so these rows could support no bound.")
    needed = _rows_wanted(cells, accepted, total, bound, 1 - confidence)
    if needed is not None and len(lacking := np.flatnonzero(needed > total)):
        wants = (
            f"{cells.describe(cell)} has {total[cell]:,.0f} and needs about {needed[cell]:,.0f}"
            for cell in lacking[:12]
        )
        more = f"; and {len(lacking) - 12} more" if len(lacking) > 12 else ""
        whole = f" They are {share:.0%} of the rows given." if share else ""
        lines.append(f"Groups that lack certification rows: {'; '.join(wants)}{more}.{whole}")
    lines.append(
        "Add rows, merge small groups, loosen the bound or lower the confidence. Retrying on the same rows voids "
        "the certificate: it needs fresh ones."
    )
    return " ".join(lines)
