"""The cost-sensitive oracle: all that the search asks of a learner.

A row's *code* (``Block.code``) stands for its group and its label. Costs are tables with one entry for each code, so
they stay small whatever the number of rows. An oracle fits a model to such costs, and knows nothing else of fairness.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._learners.rule import Rule

_LEAST_WEIGHT = 1e-6  # of a code with few rows or none, relative to the heaviest code
_COLLINEAR = 1e-10  # a weaker direction among the columns is only rounding error


class LossWeights(NamedTuple):
    """The weights in ``a loss(f) + b loss(-f)``, and their derivatives in the penalty. Each has shape (n_codes,)."""

    a: Floats
    b: Floats
    a_slope: Floats
    b_slope: Floats


class Costs(NamedTuple):
    """What accepting a row costs more than rejecting it, in the Lagrangian.

    Attributes:
        error: Shape (n_codes,). The part that comes from the objective. It is negative where accepting is right.
        penalty: Shape (n_codes,). The part that comes from the constraints: ``multipliers @ jacobian``.
        cancel: Whether the two parts are added before they become loss weights, so that one weight of each code is 0.
            The cost of hard decisions is the same either way. The convex loss is closer to that cost if they are
            added, but the rates are then no longer known to be continuous in the multipliers.
    """

    error: Floats
    penalty: Floats
    cancel: bool = True

    @property
    def total(self) -> Floats:
        return self.error + self.penalty

    @property
    def loss_weights(self) -> LossWeights:
        error, penalty = (np.zeros_like(self.error), self.total) if self.cancel else (self.error, self.penalty)
        upward = np.where(penalty == 0, self.error >= 0, penalty > 0)
        a, b = (np.maximum(sign * error, 0) + np.maximum(sign * penalty, 0) for sign in (-1, 1))
        return LossWeights(a, b, upward - 1.0, upward * 1.0)


@dataclass(frozen=True, eq=False)
class Fit:
    """An oracle's answer to some costs. Its score is linear in the features of ``rows``.

    Attributes:
        rows: The validation rows, on which the constraints are enforced, as features of shape (n_rows, n_coef - 1).
        coef: Shape (n_coef,). The coefficients of those features, and then the intercept.
        scores: The rows' scores at ``coef``.
        rule: Turns any such coefficients into a trained model.
        response: The derivative of ``coef`` along k penalties, from shape (n_codes, k) to shape (n_coef, k).
        surrogate: A similar fit whose response is known or is quicker to compute. It only guides the multipliers.
        state: Whatever the oracle needs for a warm start.
        lowest: The lower bound on each coefficient.
        free: The coefficients, besides the intercept, that may be changed one at a time.
        fix_thresholds: If shares of the rows must be selected, moves the thresholds in some coefficients to do that.
        sample: For large data, the oracle on a sample of the rows. Its fit is the ``surrogate``.
        bias: By code, how much more weight the trained model would have above a threshold if the ``rows`` were new to
            it. There is none if they already are.
        final_scores: If the ``rows`` give out-of-fold scores: the same rows, and the scores that the trained model
            gives them at some coefficients.
    """

    rows: Blocks[Block]
    coef: Floats
    scores: Blocks[Floats]
    rule: Callable[[Floats], Rule]
    response: Callable[[Floats], Floats]
    surrogate: "Fit | None" = None
    state: Any = None
    lowest: Floats | float = -np.inf
    free: tuple[int, ...] = ()
    fix_thresholds: Callable[[Floats], Floats] | None = None
    sample: "Oracle | None" = None
    bias: Callable[[float], Floats] | None = None
    final_scores: Callable[[Floats], tuple[Blocks[Block], Blocks[Floats]]] | None = None


class Oracle(Protocol):
    """A learner that is prepared on some rows. Its answer depends only on the arguments of `fit`."""

    has_uncancelled_form: ClassVar[bool]
    """Whether `Costs.cancel` changes its answer."""

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        """Minimise the costs. ``start`` is a fit to similar costs, and ``guess`` predicts how ``coef`` changes."""


def least_squares_map(columns: Floats, weight: Floats) -> Floats:
    """The matrix P, shape (k, n_codes), for which ``columns @ (P @ v)`` is nearest to v in weighted least squares.

    ``columns`` has shape (n_codes, k), and ``weight`` is the total weight of the rows with each code.
    """
    root = np.sqrt(np.maximum(weight / weight.max(), _LEAST_WEIGHT))
    return np.linalg.pinv(columns * root[:, None], _COLLINEAR) * root
