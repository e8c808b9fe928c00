"""The objective, written once.

    sum_i weight_i [ sum_terms (a loss(f_i) + b loss(-f_i)) + linear f_i ]  +  sum_j ridge_j coef_j^2

``a``, ``b`` and ``linear`` are looked up by each row's group-label code, and already hold any division by the number of
rows. The intercept, if the blocks have one, is the last coefficient.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from fairbound._data import Block, Floats, add
from fairbound._solver.losses import SMOOTH, Duals, Rowwise


@dataclass(frozen=True)
class Term:
    """A loss, with the costs ``a`` of an unfavourable score and ``b`` of a favourable one, shape (n_codes,)."""

    loss: str
    a: Floats
    b: Floats


@dataclass(frozen=True)
class Objective:
    """Two-sided terms, a ridge penalty on each coefficient, and optionally a term linear in the scores."""

    terms: tuple[Term, ...]
    ridge: Floats
    linear: Floats | None = None

    def __post_init__(self) -> None:
        # Terms of one loss are one term, so that a row's hinge has a single pair of multipliers.
        costs = {term.loss: (np.zeros(()), np.zeros(())) for term in self.terms}
        for term in self.terms:
            costs[term.loss] = add(costs[term.loss], (term.a, term.b))
        object.__setattr__(self, "terms", tuple(Term(loss, a, b) for loss, (a, b) in costs.items()))

    @property
    def hinge(self) -> Term | None:
        return next((term for term in self.terms if term.loss == "hinge"), None)

    def rowwise(self, block: Block, f: Floats, duals: Duals | None) -> Rowwise:
        """Each row's weighted value, slope and curvature, with the hinge smoothed by its multipliers."""
        losses = SMOOTH if duals is None else SMOOTH | {"hinge": duals.loss}
        parts = (
            losses[term.loss](f, block.weight * term.a[block.code], block.weight * term.b[block.code])
            for term in self.terms
        )
        value, slope, curvature = reduce(add, parts)
        if self.linear is None:
            return value, slope, curvature
        linear = block.weight * self.linear[block.code]
        return value + linear * f, slope + linear, curvature

    def penalty(self, coef: Floats) -> float:
        return float(self.ridge @ coef**2)
