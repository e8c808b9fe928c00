"""A model's settings, checked, and the search that they set up. Fits, frontiers and baselines all start here."""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np

from fairbound._base import MOST_LISTED, announce
from fairbound._data import Floats, Intake, Population
from fairbound._learners import Learner, Prepared, Task
from fairbound._rates import Aim, Bound, Cells, Notion
from fairbound._search import Goal, Search

DEFAULT_GAP = 0.02  # when no bound is given
SMALL_GROUP = 30  # with fewer rows, a rate's standard error is about a tenth


@dataclass(frozen=True)
class Problem:
    """What to learn with, what to bound and what to aim for."""

    learner: Learner
    bound: Bound
    seed: int
    notion: Notion = field(default_factory=Notion)
    aim: Aim = field(default_factory=Aim)

    def sized(self, population: Population, intake: Intake) -> "Problem":
        """With the groups named that have too few of these rows to be compared."""
        if self.notion.min_group_size is None:
            return self
        rows = population.kinds.by_group(intake.unweighted().weights(len(population.kinds))).sum(axis=1)
        return replace(self, notion=self.notion.sized(population.groups, rows))

    def search(self, population: Population, intake: Intake, tightest: float = 1) -> tuple[Search, Prepared]:
        """Prepare the learner on these rows, and fit it without a bound.

        ``tightest`` is the least share of the bound that will mostly be asked for.
        """
        cells = self.notion.cells(population.groups)
        cells.check(population.weight)
        announce("Training")
        prepared = self.learner.prepare(
            Task(intake, population, cells, self.seed, self.bound.tightened(tightest), self.aim)
        )
        weight = prepared.counted.weights(len(population.kinds))
        cells.check(weight, " among those left to learn from")
        _warn_of_small_cells(cells, np.maximum(weight, prepared.counted.unweighted().weights(len(weight))), prepared)
        size = max(len(prepared.counted), round(weight.sum()))  # whole weights count as repeated rows
        goal = Goal(cells, self.bound, weight, self.aim.prices(population.kinds, weight), size)
        return Search(prepared.family, goal, prepared.counted.rows, prepared.multipliers), prepared


def _warn_of_small_cells(cells: Cells, rows: Floats, prepared: Prepared) -> None:
    sizes = cells.member @ rows
    if len(small := np.flatnonzero(sizes < SMALL_GROUP)):
        names = ", ".join(f"{cells.describe(cell)} has {sizes[cell]:.0f}" for cell in small[:MOST_LISTED])
        names += f" and {len(small) - MOST_LISTED} more" * (len(small) > MOST_LISTED)
        message = (
            f"Too few {prepared.counted_on.replace('_', '-')} rows to learn a group's rate from (under {SMALL_GROUP}): "
            f"{names}. The bound will hold on these rows, perhaps at great cost in accuracy, but says little about "
            "other members of those groups. Merge them, or leave them out with min_group_size (--min-group-size)."
        )
        warnings.warn(message, UserWarning, stacklevel=4)
