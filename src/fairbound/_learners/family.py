"""What the search asks of a learner, and what a finished model is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from fairbound._data import Block, Blocks, Floats, Kinds
from fairbound._learners.encoder import Layout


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

    With a matrix of coefficients it is several models at once, one a column.
    """

    features: Features
    coef: Floats

    def scores(self, X: Any) -> Floats:
        return self.features.times(X, self.coef[:-1]) + self.coef[-1]


class Costs(NamedTuple):
    """By kind of row: the cost of an unfavourable decision and of a favourable one, and how each grows
    with a push towards the unfavourable."""

    a: Floats
    b: Floats
    a_slope: Floats
    b_slope: Floats

    @classmethod
    def pushed(cls, kinds: Kinds, price: Floats, push: Floats, cancel: bool) -> "Costs":
        """Each kind's ``price`` for a wrong decision, plus ``push`` on the favourable decision.

        Cancelling takes the smaller cost from both. That leaves the problem in hard decisions unchanged and
        brings the convex one closer to it, but gives up the guarantee that rates move continuously.
        """
        favourable = kinds.favourable
        a, b = price * favourable, price * ~favourable
        if cancel:
            a, b, push = np.zeros_like(a), np.zeros_like(b), push + b - a
        upward = np.where(push == 0, ~favourable, push > 0)
        return cls(a + np.maximum(-push, 0), b + np.maximum(push, 0), upward - 1.0, upward * 1.0)


@dataclass(frozen=True, eq=False)
class Fit:
    """A learner's answer to some costs, which is linear in the features of ``rows``.

    Attributes:
        rows: The rows on which the bound is counted.
        coef: The coefficients of their features.
        scores: The rows' scores at those coefficients.
        rule: Turns such coefficients into a finished model.
        response: Given one push by kind in each column, how ``coef`` moves with each.
        guide: For a learner that cannot tell how it would move, a like fit that can; it only steers.
        state: The learner's own, for a warm start.
        lowest: The least that each coefficient may be.
    """

    rows: Blocks[Block]
    coef: Floats
    scores: Blocks[Floats]
    rule: Callable[[Floats], Rule]
    response: Callable[[Floats], Floats]
    guide: "Fit | None" = None
    state: Any = None
    lowest: Floats | float = -np.inf


class Family(Protocol):
    """A learner prepared on some rows."""

    has_uncancelled_form: ClassVar[bool]
    """Whether cancelling the costs changes its answer: see `Costs.pushed`."""

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        """Minimise the costs, starting from a fit to similar ones and a guess at how its coefficients will move."""
