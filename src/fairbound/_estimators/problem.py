"""A model's settings, checked, and the search that they set up. Fits, frontiers and baselines all start here."""

import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._base import MOST_LISTED, argument
from fairbound._data import Bins, Block, CheckedData, FitArguments, Floats, GroupLabelCoding, Population, Schema
from fairbound._learners import CrossFittedOracle, Learner, Mask, Prepared, Task
from fairbound._rates import (
    Bound,
    Cells,
    Counts,
    Criterion,
    DecisionCosts,
    Margin,
    RateEstimates,
    assumed_estimates,
    by_bin,
    count_decisions,
    refuse_conflict,
)
from fairbound._search import ConstrainedProblem, PreparedOracle, Search, ValidationSet

DEFAULT_GAP = 0.02  # when no bound is given
SMALL_GROUP = 30  # with fewer rows, a rate's standard error is about a tenth


@dataclass(frozen=True)
class Problem:
    """What to learn with, what to bound and what to aim for.

    Attributes:
        has_people: Whether the rows came with a ``person_id``.
        checks_repeats: False if the user stated that the rows are independent, which then holds for further rows too.
    """

    learner: Learner
    criterion: Criterion
    seed: int
    decision_costs: DecisionCosts = field(default_factory=DecisionCosts)
    margin: bool = False
    has_people: bool = False
    checks_repeats: bool = True
    rows_by_group: Floats = field(default_factory=lambda: np.empty(0), compare=False)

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
        self,
        population: Population,
        data: CheckedData,
        held_out: Mask | None = None,
        tightest: float = 1,
        margin: Margin | None = None,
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
        return Task(binned, held_out, population, bins, cells, bound, error_costs, means, self.seed, margin)

    def assumed_estimates(self, population: Population, data: CheckedData) -> RateEstimates:
        """How precisely these rows would measure the rates of a typical model."""
        labels = count_decisions(data.rows, data.rows.map(_labels, population.coding), population.coding)
        return assumed_estimates(self._searched(population).cells(population.groups), self.bound, labels)

    def search(self, task: Task, prepared: Prepared) -> Search:
        """The search with a learner that has been prepared for a task. This fits the model without a bound."""
        population, bins, means = task.population, task.bins, task.validation_means
        coding, rows, which = population.coding, bins.coarsen(task.validation), " among those left to learn from"
        searched, weight = self._searched(population).cells(population.groups), rows.weights(len(coding))
        searched.check(weight, which)
        cells = searched if bins.plain else by_bin(searched, bins, means, rows.rows.sum(_counted, coding), which)
        n_rows = max(len(rows), round(weight.sum()))  # whole weights count as repeated rows
        problem = ConstrainedProblem(cells, self.bound, means.weight, task.error_costs(means), n_rows)
        is_held_out = task.held_out is not None or self.learner.is_pretrained
        validation = ValidationSet(
            rows,
            coding,
            self.criterion.cells(population.groups),
            searched,
            is_held_out,
            not bins.plain,
            self.has_people,
        )
        if isinstance(oracle := prepared.oracle, CrossFittedOracle):
            projected = bins.coarsen(replace(task.data, rows=oracle.projected_data))
            validation = validation._replace(data=projected, projection=oracle.projection)
        return Search(PreparedOracle.of(oracle, problem, validation), self.bound)

    def warn_of_small_cells(self, validation: ValidationSet) -> None:
        rows, cells, n_codes = validation.data, validation.searched_cells, len(validation.coding)
        sizes = cells.within @ np.maximum(rows.weights(n_codes), rows.unweighted().weights(n_codes))
        if len(small := np.flatnonzero(sizes < SMALL_GROUP)):
            names = ", ".join(f"{cells.describe(cell)} has {sizes[cell]:.0f}" for cell in small[:MOST_LISTED])
            names += f" and {len(small) - MOST_LISTED} more" * (len(small) > MOST_LISTED)
            message = (
                f"Too few {'validation' if validation.is_held_out else 'training'} rows to learn a group's rate "
                f"from (under {SMALL_GROUP}): {names}. The bound will hold on these rows, perhaps at great cost in "
                "accuracy, but says little about other members of those groups. Add rows of those groups, or merge "
                f"them{_leaving_out(cells, small, self.rows_by_group)}."
            )
            warnings.warn(message, UserWarning, stacklevel=5)

    def _searched(self, population: Population) -> Criterion:
        """The notion without the constraints on single columns, if those on the intersection imply them.

        They do when each group of a column is a union of compared intersections, since its rate is then a weighted
        mean of their rates. A control group and strata change the weights, and so break that argument.
        """
        criterion = self.criterion
        implied = not (criterion.small or criterion.control or population.strata or population.groups.unknown.any())
        return replace(criterion, each_column=not implied)


class FitInput(NamedTuple):
    """The arguments of ``fit``, checked, and the problem on them. ``validation`` is the user's own validation set."""

    problem: Problem
    schema: Schema
    population: Population
    data: CheckedData
    validation: CheckedData | None = None


def has_people(given: FitArguments) -> bool:
    return given.person_id is not None and given.person_id is not False


def _counted(block: Block, coding: GroupLabelCoding) -> Counts:
    return Counts.of_block(coding, block, np.ones(len(block), dtype=bool))


def _labels(block: Block, coding: GroupLabelCoding) -> NDArray[np.bool_]:
    return coding.favourable[block.code]


def _check_combinations(population: Population, cells: Cells) -> None:
    if cells.moving.any() and population.strata:
        raise ValueError(
            "predictive_parity cannot be trained within strata: it is undefined wherever a group has no one selected "
            "in a stratum. Leave the strata out, or choose another constraint."
        )


def _leaving_out(cells: Cells, small: Any, rows_by_group: Floats) -> str:
    """The ``min_group_size`` that leaves these cells out, if it leaves enough to compare. It counts all rows given."""
    if not len(rows_by_group):
        return ""
    given = cells.groups @ rows_by_group
    kept = given >= (least := int(given[small].max()) + 1)
    first = cells.comparisons[0]
    if kept[first.cells].sum() < 2 or not kept[first.reference_cells].any():
        return ""
    return f", or leave them out with {argument('min_group_size', least)}"


def fit_input(
    problem: Problem, given: FitArguments, schema: Schema, population: Population, data: CheckedData
) -> FitInput:
    """The checked data, and the problem with what those data settle: its groups, and whether people may repeat."""
    problem = replace(problem, has_people=has_people(given), checks_repeats=given.person_id is None)
    return FitInput(problem.with_groups_resolved(population, data), schema, population, data)
