"""A model's settings, checked, and the search that they set up. Fits, frontiers and baselines all start here."""

import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fairbound._base import MOST_LISTED, announce, argument
from fairbound._data import Bins, Block, CheckedData, FitArguments, Floats, GroupLabelCoding, Population
from fairbound._learners import Learner, Mask, Prepared, Task
from fairbound._rates import Bound, Cells, Counts, Criterion, DecisionCosts, by_bin, refuse_conflict
from fairbound._search import ConstrainedProblem, PreparedOracle, Search, ValidationSet

DEFAULT_GAP = 0.02  # when no bound is given
SMALL_GROUP = 30  # with fewer rows, a rate's standard error is about a tenth


@dataclass(frozen=True)
class Problem:
    """What to learn with, what to bound and what to aim for."""

    learner: Learner
    criterion: Criterion
    seed: int
    decision_costs: DecisionCosts = field(default_factory=DecisionCosts)
    rows_by_group: Floats | None = field(default=None, compare=False)

    @property
    def bound(self) -> Bound:
        return self.criterion.bound

    def is_symmetric(self, given: FitArguments) -> bool:
        """Whether the model would decide the same whichever label is favourable."""
        return self.criterion.is_symmetric and not self.decision_costs.is_cost and given.gain is None

    def with_groups_resolved(self, population: Population, intake: CheckedData) -> "Problem":
        """With the control group found, and the groups named that have too few of these rows to be compared."""
        rows = population.coding.by_group(intake.unweighted().weights(len(population.coding))).sum(axis=1)
        return replace(self, criterion=self.criterion.resolve(population.groups, rows), rows_by_group=rows)

    def task(
        self, population: Population, data: CheckedData, held_out: Mask | None = None, tightest: float = 1
    ) -> Task:
        """What the learner is asked to do on these data, of which the rows ``held_out`` are the validation set.

        ``tightest`` is the least share of the bound that will mostly be asked for.
        """
        cells, coding = self._searched(population).cells(population.groups), population.coding
        cells.check(population.weight)
        _check_combinations(population, cells)
        bins = Bins.of(data, coding)
        binned = bins.refine(data)
        means = bins.means(binned)
        if not bins.plain:
            cells = by_bin(cells, bins, means, data.rows.sum(_counted, coding))
        refuse_conflict(self.bound, cells, means.weight)
        bound, error_costs = self.bound.tightened(tightest), partial(self.decision_costs.net, bins.coding)
        return Task(binned, held_out, population, bins, cells, bound, error_costs, means, self.seed)

    def search(
        self, population: Population, data: CheckedData, held_out: Mask | None = None, tightest: float = 1
    ) -> tuple[Search, Prepared]:
        """Prepare the learner for the `task` with these arguments, and fit it without a bound."""
        task, coding = self.task(population, data, held_out, tightest), population.coding
        announce("Training")
        prepared = self.learner.prepare(task)

        bins, means = task.bins, task.validation_means
        is_held_out = held_out is not None or self.learner.is_pretrained
        rows, which = bins.coarsen(task.validation), " among those left to learn from"
        cells, weight = self._searched(population).cells(population.groups), rows.weights(len(coding))
        cells.check(weight, which)
        sizes = np.maximum(weight, rows.unweighted().weights(len(coding)))
        _warn_of_small_cells(cells, sizes, self.rows_by_group, "held-out" if is_held_out else "training")
        if not bins.plain:
            cells = by_bin(cells, bins, means, rows.rows.sum(_counted, coding), which)
        n_rows = max(len(rows), round(weight.sum()))  # whole weights count as repeated rows
        problem = ConstrainedProblem(cells, self.bound, means.weight, task.error_costs(means), n_rows)
        validation = ValidationSet(rows, coding, self.criterion.cells(population.groups), is_held_out, not bins.plain)
        return Search(PreparedOracle.of(prepared.oracle, problem, validation), self.bound), prepared

    def _searched(self, population: Population) -> Criterion:
        """The notion without the constraints on single columns, if those on the intersection imply them.

        They do when each group of a column is a union of compared intersections, since its rate is then a weighted
        mean of their rates. A control group and strata change the weights, and so break that argument.
        """
        criterion = self.criterion
        implied = not (criterion.small or criterion.control or population.strata or population.groups.unknown.any())
        return replace(criterion, each_column=not implied)


def _counted(block: Block, coding: GroupLabelCoding) -> Counts:
    return Counts.of_block(coding, block, np.ones(len(block), dtype=bool))


def _check_combinations(population: Population, cells: Cells) -> None:
    if cells.moving.any() and population.strata:
        raise ValueError(
            "predictive_parity cannot be trained within strata: it is undefined wherever a group has no one selected "
            "in a stratum. Leave the strata out, or choose another constraint."
        )


def _warn_of_small_cells(cells: Cells, rows: Floats, rows_by_group: Floats | None, name: str) -> None:
    sizes = cells.within @ rows
    if len(small := np.flatnonzero(sizes < SMALL_GROUP)):
        names = ", ".join(f"{cells.describe(cell)} has {sizes[cell]:.0f}" for cell in small[:MOST_LISTED])
        names += f" and {len(small) - MOST_LISTED} more" * (len(small) > MOST_LISTED)
        message = (
            f"Too few {name} rows to learn a group's rate from (under {SMALL_GROUP}): "
            f"{names}. The bound will hold on these rows, perhaps at great cost in accuracy, but says little about "
            f"other members of those groups. Add rows of those groups, or merge them"
            f"{_leaving_out(cells, small, rows_by_group)}."
        )
        warnings.warn(message, UserWarning, stacklevel=6)


def _leaving_out(cells: Cells, small: Any, rows_by_group: Floats | None) -> str:
    """The ``min_group_size`` that leaves these cells out, if it leaves enough to compare. It counts all rows given."""
    if rows_by_group is None:
        return ""
    given = cells.groups @ rows_by_group
    kept = given >= (least := int(given[small].max()) + 1)
    first = cells.comparisons[0]
    if kept[first.cells].sum() < 2 or not kept[first.reference_cells].any():
        return ""
    return f", or leave them out with {argument('min_group_size', least)}"
