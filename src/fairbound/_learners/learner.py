"""What a learner is: settings that prepare themselves on some rows, so that nothing else asks which learner it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from sklearn.base import BaseEstimator

from fairbound._data import Floats, Intake, Means, Population, Sorts
from fairbound._learners.family import Family
from fairbound._rates import Bound, Cells, reads_attribute

BLIND = "Predicting does not ask for the attribute, but a feature that stands in for it is used like any other."
STEERED = f"The sensitive attribute was used in training, to count the groups' rates and weight the rows. {BLIND}"


def stating_reads(sensitive_use: str, columns: tuple[str, ...]) -> str:
    """A learner's statement, corrected for features that are the sensitive attribute itself."""
    return f"{sensitive_use.removesuffix(BLIND)}{reads_attribute(columns)}" if columns else sensitive_use


class Task(NamedTuple):
    """The rows to learn from, who they are, the cells whose rates will be bounded, and what will be asked.

    The rows' kinds and the cells are by sort. ``means`` describes these rows, and ``net`` gives what accepting each
    kind costs among any of them.
    """

    intake: Intake
    population: Population
    cells: Cells
    seed: int
    bound: Bound
    net: Callable[[Means], Floats]
    sorts: Sorts
    means: Means


@dataclass(frozen=True)
class Prepared:
    """A learner ready for the search, the rows on which its bound is counted, and what its guarantee must say.

    One that was steered while it trained gives the ``multipliers`` at which that ended, for the search to start from.
    """

    family: Family
    counted: Intake
    counted_on: Literal["training", "held_out"] = "training"
    sensitive_use: str = STEERED
    pretrained: bool = False
    multipliers: Floats | None = None


class Learner(BaseEstimator):
    """Settings only: a learner holds no data, so one object can serve any number of models.

    One that ``reads_table`` is given a checked table, in blocks, and never the sensitive columns by accident.
    """

    reads_table: ClassVar[bool] = True
    strategies: ClassVar[tuple[str, ...]] = ("adjust", "refit")  # that a model with this learner may be given

    def prepare(self, task: Task) -> Prepared:
        raise NotImplementedError
