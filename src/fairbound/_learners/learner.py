"""The interface of every learner, and the task that it is prepared for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from fairbound._data import BinMeans, Bins, Blocks, CheckedData, Floats, Population, Schema
from fairbound._learners.oracle import Costs, Oracle
from fairbound._learners.rule import Features, Rule
from fairbound._rates import Bound, Cells, Margin, System, reads_attribute

BLIND = "Predicting does not ask for the attribute, but a feature that stands in for it is used like any other."
REWEIGHTED = f"The sensitive attribute was used in training, to count the groups' rates and weight the rows. {BLIND}"

Mask = Blocks[NDArray[np.bool_]]
"""For each block, which of its rows are chosen."""


def stating_reads(sensitive_use: str, columns: tuple[str, ...]) -> str:
    """A learner's statement, corrected for features that are the sensitive attribute itself."""
    return f"{sensitive_use.removesuffix(BLIND)}{reads_attribute(columns)}" if columns else sensitive_use


@dataclass(frozen=True, eq=False)
class Task:
    """The data to learn from, how the caller has split them, and what will be asked of the model.

    Attributes:
        data: All the rows. Their codes, and the ``cells``, refer to the ``bins`` that divide each group.
        held_out: Which rows form the validation set. If it is None, all rows serve both to train and to validate.
        cells: The rates that will be bounded.
        bound: About the tightest bound that will be asked for.
        margin: If the aim is to meet the bound on new data, the margin that a typical model would need.
        error_costs: Given the `BinMeans` of any rows, what accepting a row costs more than rejecting it, by code.
    """

    data: CheckedData
    held_out: Mask | None
    population: Population
    bins: Bins
    cells: Cells
    bound: Bound
    error_costs: Callable[[BinMeans], Floats]
    means: BinMeans
    seed: int
    margin: Margin | None = None

    @property
    def system(self) -> System:
        """The constraints on the groups' rates that will probably be asked for, at one threshold."""
        return self.margin.at_threshold(0, self.cells) if self.margin else self.bound.fairness.system(self.cells)

    @property
    def training(self) -> CheckedData:
        return self._side(False)

    @cached_property
    def validation(self) -> CheckedData:
        """The rows on which the bound is enforced."""
        return self._side(True)

    def _side(self, is_held_out: bool) -> CheckedData:
        """Without the empty blocks, which a user's own validation set leaves on each side."""
        if self.held_out is None:
            return self.data
        side = self.data.side(self.held_out, is_held_out)
        return replace(side, rows=side.rows.only(np.flatnonzero(side.totals.sizes)))

    @cached_property
    def validation_means(self) -> BinMeans:
        return self.means if self.held_out is None else self.bins.means(self.validation)


@dataclass(frozen=True)
class Prepared:
    """A learner's oracle, and the guarantee's statement of how it uses the sensitive attribute."""

    oracle: Oracle
    sensitive_use: str = REWEIGHTED


class Learner(BaseEstimator):
    """Settings only. A learner holds no data, so one object can serve any number of models.

    If it ``reads_table``, it is given checked data in blocks, which never include the sensitive columns by accident.
    """

    reads_table: ClassVar[bool] = True
    strategies: ClassVar[tuple[str, ...]] = ("adjust", "refit")  # that a model with this learner may be given

    @property
    def needs_validation(self) -> bool:
        """Whether it overfits so much that the bound must be enforced on other rows than it trains on.

        The caller holds rows out of the task if this is true, and otherwise holds out none.
        """
        return False

    @property
    def can_cross_fit(self) -> bool:
        """Whether it has `cross_fit`."""
        return False

    @property
    def can_rerank(self) -> bool:
        """Whether this learner's models may rank rows by the unconstrained score, far from the threshold.

        If so, all of its models must have the same features, as a `Ranking` requires. This is False for a learner that
        is chosen for the simple form of its score, such as a linear one, because the score must keep that form.
        """
        return False

    @property
    def is_pretrained(self) -> bool:
        """Whether any of it was fitted elsewhere, on rows that cannot be known here."""
        return False

    def for_columns(self, schema: Schema) -> "Learner":
        """The learner for data with these columns, after a check of any that its settings name."""
        return self

    def unconstrained(self, task: Task) -> Rule:
        """The model that it learns from the task's training rows without a bound."""
        error = task.error_costs(task.validation_means)
        fit = self.prepare(task).oracle.fit(Costs(error, np.zeros_like(error)))
        return fit.rule(fit.coef)

    def prepare(self, task: Task) -> Prepared:
        """Do all the training that does not depend on the multipliers."""
        raise NotImplementedError

    def cross_fit(self, tasks: Sequence[Task]) -> tuple[list[Prepared], Features]:
        """`prepare` for tasks on the same data that each hold out one fold, and all their features side by side."""
        raise NotImplementedError
