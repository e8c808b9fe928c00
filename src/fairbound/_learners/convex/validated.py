"""A convex learner whose bound is enforced on a validation set that the user gave, and not on its training rows."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, Blocks, Floats, take_rows
from fairbound._learners.convex.oracle import ConvexOracle
from fairbound._learners.learner import Mask
from fairbound._learners.oracle import Costs, Fit


@dataclass(frozen=True)
class ValidatedOracle:
    """The oracle on the training rows, and the validation rows with the same features."""

    training: ConvexOracle
    rows: Blocks[Block]

    has_uncancelled_form: ClassVar[bool] = True

    @classmethod
    def of(cls, oracle: ConvexOracle, held_out: Mask) -> "ValidatedOracle":
        """Split an oracle's rows. The costs suit the validation set, so the training rows get its total weight."""
        training, validation = (oracle.rows.map(_side, held_out, each) for each in (False, True))
        training, validation = (each.only(np.flatnonzero(each.gather(len))) for each in (training, validation))
        training = training.map(_scaled, validation.sum(_weight) / training.sum(_weight))
        return cls(replace(oracle, rows=training).sampled(training.sum(len)), validation)

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        own = self.training.fit(costs, start and start.state, guess)
        return Fit(self.rows, own.coef, self.rows.map(Block.scores, own.coef), own.rule, own.response, state=own)


def _side(block: Block, is_held_out: NDArray[np.bool_], side: bool) -> Block:
    return take_rows(block, np.flatnonzero(is_held_out == side))


def _weight(block: Block) -> float:
    return float(block.weight.sum())


def _scaled(block: Block, factor: float) -> Block:
    return replace(block, weight=factor * block.weight)
