"""What the search asks of a learner, and what a finished model is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from fairbound._data import Block, Blocks, Floats
from fairbound._learners.encoder import Layout

_LEAST_SAY = 1e-6  # of a kind with few rows or none, beside the heaviest
_COLLINEAR = 1e-10  # a weaker direction among the columns is the others' rounding error


class Features(Protocol):
    """A fitted map from the user's rows to numbers."""

    @property
    def encoder(self) -> "Layout | None":
        """How it reads a table's columns, unless it leaves that to an outside estimator."""

    def times(self, X: Any, weights: Floats) -> Floats:
        """The features of some rows, times a vector or a matrix."""


@dataclass(frozen=True, eq=False)
class Rule:
    """A finished model: features, and their coefficients followed by an intercept. Above 0 is favourable.

    With a matrix of coefficients it is several models at once, one a column. ``tiers`` are further cut-offs on the
    same score.
    """

    features: Features
    coef: Floats
    tiers: tuple[float, ...] = ()

    def scores(self, X: Any) -> Floats:
        return self.features.times(X, self.coef[:-1]) + self.coef[-1]


class Sides(NamedTuple):
    """By kind of row: the cost of an unfavourable decision and of a favourable one, and how each grows with a push."""

    a: Floats
    b: Floats
    a_slope: Floats
    b_slope: Floats


class Costs(NamedTuple):
    """By kind of row: what accepting it costs more than rejecting it, and a further ``push`` against accepting it.

    To ``cancel`` is to take the smaller of the two decisions' costs from both. That leaves the problem in hard
    decisions unchanged and brings the convex one closer to it, but gives up the guarantee that rates move continuously.
    """

    net: Floats
    push: Floats
    cancel: bool

    @property
    def total(self) -> Floats:
        return self.net + self.push

    @property
    def sides(self) -> Sides:
        net, push = (np.zeros_like(self.net), self.total) if self.cancel else (self.net, self.push)
        upward = np.where(push == 0, self.net >= 0, push > 0)
        a, b = (np.maximum(sign * net, 0) + np.maximum(sign * push, 0) for sign in (-1, 1))
        return Sides(a, b, upward - 1.0, upward * 1.0)


@dataclass(frozen=True, eq=False)
class Fit:
    """A learner's answer to some costs, which is linear in the features of ``rows``.

    Attributes:
        rows: The rows on which the bound is counted.
        coef: The coefficients of their features.
        scores: The rows' scores at those coefficients.
        rule: Turns such coefficients into a finished model.
        response: Given one push by kind in each column, how ``coef`` moves with each.
        guide: A like fit that can tell how it would move, if this one cannot or would take long. It only steers.
        state: The learner's own, for a warm start.
        lowest: The least that each coefficient may be.
        free: Coefficients that landing may move singly, as it may the intercept.
        settle: Moves the cut-offs in some coefficients to where they are pinned, if any are.
        sample: For a long table, the family on a sample of it, whose fit is the ``guide``.
    """

    rows: Blocks[Block]
    coef: Floats
    scores: Blocks[Floats]
    rule: Callable[[Floats], Rule]
    response: Callable[[Floats], Floats]
    guide: "Fit | None" = None
    state: Any = None
    lowest: Floats | float = -np.inf
    free: tuple[int, ...] = ()
    settle: Callable[[Floats], Floats] | None = None
    sample: "Family | None" = None


class Family(Protocol):
    """A learner prepared on some rows."""

    has_uncancelled_form: ClassVar[bool]
    """Whether cancelling the costs changes its answer: see `Costs`."""

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        """Minimise the costs, starting from a fit to similar ones and a guess at how its coefficients will move."""


def combinations(columns: Floats, weight: Floats) -> Floats:
    """The matrix that takes a table by kind to the nearest combination of some columns, given each kind's weight."""
    root = np.sqrt(np.maximum(weight / weight.max(), _LEAST_SAY))
    return np.linalg.pinv(columns * root[:, None], _COLLINEAR) * root
