"""The linear learner, and the settings that the built-in learners share."""

import warnings
from functools import partial

from sklearn.base import BaseEstimator

from fairbound._base import check_choice, check_count, check_positive, listing
from fairbound._data import Block, Blocks
from fairbound._learners.compact import compacted
from fairbound._learners.convex import ConvexFamily
from fairbound._learners.encoder import Encoder, fit_encoder
from fairbound._learners.family import Rule
from fairbound._learners.strays import Positions
from fairbound._solver import LOSSES


class Learner(BaseEstimator):
    """Settings only: a learner holds no data, so one object can serve any number of models."""

    loss: str
    reg_beta: float | None
    max_iter: int

    def _prepare(self, rows: Blocks[Block], seed: int, positions: Positions | None = None) -> ConvexFamily:
        """Encode the rows of a checked table, which stood at ``positions``, ready to be fitted at any costs."""
        check_choice("loss", self.loss, LOSSES)
        check_count("max_iter", self.max_iter)
        if self.reg_beta is not None:
            check_positive("reg_beta", self.reg_beta)
        encoder, encoded = fit_encoder(rows, positions)
        if pooled := encoder.mostly_pooled():
            message = (
                f"Most values of column {listing(pooled)} are too rare to learn from, and are pooled as one. If they "
                "are numbers or dates written as text, convert them; if they are identifiers, drop the column."
            )
            warnings.warn(message, UserWarning, stacklevel=2)
        # Whole weights count as repeated rows; weights that add up to 1 must not count as one row.
        size = max(rows.sum(_size))
        return compacted(self._family(encoder, encoded, self.reg_beta or max(5 / size, 1e-7), seed))

    def _family(self, encoder: Encoder, rows: Blocks[Block], beta: float, seed: int) -> ConvexFamily:
        raise NotImplementedError


class Linear(Learner):
    """A linear model on the scaled and encoded columns: the default learner.

    Args:
        loss: `"logistic"`, `"hinge"`, `"squared"` or `"exponential"`.
        reg_beta: The ridge penalty in `mean loss + reg_beta |w|^2`; by default 5 over the number of rows.
        max_iter: The most Newton steps in one solve. Too few cost accuracy, never the bound.
    """

    def __init__(self, *, loss: str = "logistic", reg_beta: float | None = None, max_iter: int = 500) -> None:
        self.loss = loss
        self.reg_beta = reg_beta
        self.max_iter = max_iter

    def _family(self, encoder: Encoder, rows: Blocks[Block], beta: float, seed: int) -> ConvexFamily:
        return ConvexFamily(rows, beta * encoder.scale**2, partial(Rule, encoder), self.loss, self.max_iter)


def _size(block: Block) -> tuple[float, int]:
    return float(block.weight.sum()), len(block.weight)
