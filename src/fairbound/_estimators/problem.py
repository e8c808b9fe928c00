"""A model's settings, checked, and the search that they set up. Fits, frontiers and baselines all start here."""

import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fairbound._base import MOST_LISTED, announce
from fairbound._data import Block, Floats, Given, Intake, Kinds, Population, Sorts
from fairbound._learners import Learner, Prepared, Task
from fairbound._rates import Aim, Bound, Cells, Counts, Criterion, by_sort, refuse_conflict
from fairbound._search import Goal, Recount, Search

DEFAULT_GAP = 0.02  # when no bound is given
SMALL_GROUP = 30  # with fewer rows, a rate's standard error is about a tenth


@dataclass(frozen=True)
class Problem:
    """What to learn with, what to bound and what to aim for."""

    learner: Learner
    criterion: Criterion
    seed: int
    aim: Aim = field(default_factory=Aim)
    rows_by_group: Floats | None = field(default=None, compare=False)

    @property
    def bound(self) -> Bound:
        return self.criterion.bound

    def is_symmetric(self, given: Given) -> bool:
        """Whether the model would decide the same whichever label is favourable."""
        return self.criterion.is_symmetric and not self.aim.is_cost and given.gain is None

    def sized(self, population: Population, intake: Intake) -> "Problem":
        """With the control group found, and the groups named that have too few of these rows to be compared."""
        rows = population.kinds.by_group(intake.unweighted().weights(len(population.kinds))).sum(axis=1)
        return replace(self, criterion=self.criterion.resolve(population.groups, rows), rows_by_group=rows)

    def search(self, population: Population, intake: Intake, tightest: float = 1) -> tuple[Search, Prepared]:
        """Prepare the learner on these rows, and fit it without a bound.

        ``tightest`` is the least share of the bound that will mostly be asked for.
        """
        cells, kinds = self._searched(population).cells(population.groups), population.kinds
        cells.check(population.weight)
        _refuse_mixtures(population, cells)
        sorts = Sorts.of(intake, kinds)
        refined, net = sorts.refine(intake), partial(self.aim.net, sorts.kinds)
        means = sorts.means(refined)
        sorted_cells = cells if sorts.plain else by_sort(cells, sorts, means, intake.rows.sum(_counted, kinds))
        refuse_conflict(self.bound, sorted_cells, means.weight)
        announce("Training")
        task = Task(refined, population, sorted_cells, self.seed, self.bound.tightened(tightest), net, sorts, means)
        prepared = self.learner.prepare(task)

        left, counted = " among those left to learn from", sorts.coarsen(prepared.counted)
        means = means if prepared.counted is refined else sorts.means(prepared.counted)
        weight = means.weight if sorts.plain else counted.weights(len(kinds))
        cells.check(weight, left)
        rows = np.maximum(weight, counted.unweighted().weights(len(weight)))
        _warn_of_small_cells(cells, rows, self.rows_by_group, prepared)
        if not sorts.plain:
            sorted_cells = by_sort(cells, sorts, means, counted.rows.sum(_counted, kinds), left)
        size = max(len(counted), round(weight.sum()))  # whole weights count as repeated rows
        goal = Goal(sorted_cells, self.bound, means.weight, net(means), size)
        recount = Recount(counted.rows, kinds, self.criterion.cells(population.groups), not sorts.plain)
        return Search(prepared.family, goal, recount, prepared.multipliers), prepared

    def _searched(self, population: Population) -> Criterion:
        """The notion without the constraints on single columns, if those on the intersection imply them.

        They do when each group of a column is a union of compared intersections, since its rate is then a weighted
        mean of their rates. A control group and strata change the weights, and so break that argument.
        """
        criterion = self.criterion
        implied = not (criterion.small or criterion.control or population.strata or population.groups.unknown.any())
        return replace(criterion, each_column=not implied)


def _counted(block: Block, kinds: Kinds) -> Counts:
    return Counts.of_block(kinds, block, np.ones(len(block), dtype=bool))


def _refuse_mixtures(population: Population, cells: Cells) -> None:
    if cells.moving.any() and population.strata:
        raise ValueError(
            "predictive_parity cannot be trained within strata: it is undefined wherever a group has no one selected "
            "in a stratum. Leave the strata out, or choose another constraint."
        )


def _warn_of_small_cells(cells: Cells, rows: Floats, rows_by_group: Floats | None, prepared: Prepared) -> None:
    sizes = cells.within @ rows
    if len(small := np.flatnonzero(sizes < SMALL_GROUP)):
        names = ", ".join(f"{cells.describe(cell)} has {sizes[cell]:.0f}" for cell in small[:MOST_LISTED])
        names += f" and {len(small) - MOST_LISTED} more" * (len(small) > MOST_LISTED)
        message = (
            f"Too few {prepared.counted_on.replace('_', '-')} rows to learn a group's rate from (under {SMALL_GROUP}): "
            f"{names}. The bound will hold on these rows, perhaps at great cost in accuracy, but says little about "
            f"other members of those groups. Add rows of those groups, or merge them"
            f"{_leaving_out(cells, small, rows_by_group)}."
        )
        warnings.warn(message, UserWarning, stacklevel=4)


def _leaving_out(cells: Cells, small: Any, rows_by_group: Floats | None) -> str:
    """The ``min_group_size`` that leaves these cells out, if it leaves enough to compare. It counts all rows given."""
    if rows_by_group is None:
        return ""
    given = cells.groups @ rows_by_group
    kept = given >= (least := int(given[small].max()) + 1)
    first = cells.comparisons[0]
    if kept[first.cells].sum() < 2 or not kept[first.standards].any():
        return ""
    return f", or leave them out with min_group_size={least}"
