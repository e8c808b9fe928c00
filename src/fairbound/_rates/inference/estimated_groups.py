"""Rates of groups whose membership is only estimated.

Weighting each row by its probabilities mixes the groups, and so pulls their rates together. Least squares undoes the
mixing. If the probabilities P are calibrated, and a row's case (its label and decision) depends on them only through
its true group, then the chance of each case is linear in P, and the coefficients are the groups' own chances of it.

Each case is regressed on P over all the rows, and a rate is a quotient of coefficients. To regress among the rows of
one label instead would be biased: P is not calibrated among them, unless the groups' base rates are equal. With a
fixed denominator the quotient is still linear in the decisions.

The data cannot confirm that assumption, and an optimiser breaks it: it finds features that move the estimate and not
the truth. So the regression's own limits are used only if the user assumes it. Otherwise the limits are those of
`identification`.

If some rows have a known group, the probabilities have already been replaced by weights that need no unmixing and
neither estimator's assumption. `known_rows` then adds to the limits.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairbound._data import Floats
from fairbound._rates.arithmetic import regroup, share_of
from fairbound._rates.cells import Cells
from fairbound._rates.inference.identification import RateBounds, binned_sums
from fairbound._rates.inference.known_rows import KnownRows, KnownSums
from fairbound._rates.inference.people import People, widening_for_correlation

LEAST_WORTH = 10  # a cell that is worth fewer rows of known group has no limits: the normal tail would not serve
_EXTRA_ROWS = 2  # the error of so many rows is added, which keeps a limit near the exact one at a rate of 0 or 1
_FEWEST_OUTCOMES = 5  # of each kind, for a rate's own variance to show how precisely other rates would be measured
_COLLINEAR = 1e-10  # a direction of the scaled products that is this much weaker than the strongest is rounding
_IDENTIFIED = 1e-6  # the most that a group may lie along such directions


@dataclass(frozen=True)
class Estimated:
    """Each cell's estimate, which may stray outside 0 to 1, its standard error, and the rows that it is worth.

    The limits are normal, and so approximate. The errors are widened for the estimates' correlation, so that the
    limits may be combined as if they were independent. If there are ``bounds``, they give the limits instead.
    ``size`` is the number of independent rows whose binomial error is as wide, which is what training reads.
    """

    estimates: Floats
    errors: Floats
    total: Floats
    size: Floats
    bounds: RateBounds | None = None
    known: KnownRows | None = None

    @property
    def rates(self) -> Floats:
        return np.clip(self.estimates, 0, 1)

    def lower(self, cell: Any, tail: Any) -> Floats:
        return self.bounds.lower(cell, tail) if self.bounds else self._limit(cell, ndtri(tail), 0)

    def upper(self, cell: Any, tail: Any) -> Floats:
        return self.bounds.upper(cell, tail) if self.bounds else self._limit(cell, -ndtri(tail), 1)

    def _limit(self, cell: Any, deviations: Any, end: float) -> Floats:
        shift = (np.maximum if end else np.minimum)(self.known.shift[cell], 0) if self.known else 0
        limit = np.clip(self.rates[cell] + shift + deviations * self.errors[cell], 0, 1)
        return np.where(self.total[cell] >= LEAST_WORTH, limit, end)


@dataclass(frozen=True, eq=False)
class Moments:
    """The sums over the rows from which estimated groups' rates follow.

    Attributes:
        products: By group, other group, label and decision, the sum of weight times the two probabilities.
        binned: The `binned_sums`. A model that was saved by release 1.1 has none.
        assume: The estimator whose assumption the user accepts: "regression", "weighted" or None.
        known: If some rows have a known group, the `KnownSums`, of shape (groups, 3, labels, decisions).
    """

    products: Floats
    binned: Floats | None = None
    assume: str | None = None
    known: Floats | None = None

    @classmethod
    def of(
        cls,
        chances: Floats,
        favourable: Any,
        accepted: Any,
        weight: Floats | None = None,
        assume: str | None = None,
        known: Floats | None = None,
    ) -> "Moments":
        """Count some rows, whose ``chances`` sum to 1. A label or a decision may be one value for all."""
        case = np.broadcast_to(2 * np.asarray(favourable, np.int8) + accepted, len(chances))
        products: Floats = np.empty((chances.shape[1], chances.shape[1], 4))
        for at in range(4):
            own = chances[rows := case == at]
            products[..., at] = own.T @ (own if weight is None else own * weight[rows, None])
        products = products.reshape(*products.shape[:2], 2, 2)
        if known is None:
            return cls(products, binned_sums(chances, case, weight), assume)
        sums = np.tensordot(known, np.eye(4)[case] * (1 if weight is None else weight[:, None]), (0, 0))
        return cls(products, known=sums.swapaxes(0, 1).reshape(-1, 3, 2, 2))

    def __add__(self, other: "Moments") -> "Moments":
        own = (name for name in ("products", "binned", "known") if getattr(self, name) is not None)
        return replace(self, **{name: getattr(self, name) + getattr(other, name) for name in own})

    @property
    def basis(self) -> str | None:
        """What ties the estimates to the true groups: the "known" rows, the estimator that is assumed, or nothing."""
        return self.assume if self.known is None else "known"

    @property
    def known_sums(self) -> KnownSums | None:
        return None if self.known is None else KnownSums.of(self.known)

    @property
    def weights(self) -> Floats:
        """The weighted counts by group, label and decision: each row is shared out by its probabilities."""
        return self.products.sum(axis=1)

    @property
    def unmixed(self) -> Floats:
        """The counts that the estimator gives. They have the same totals, but some may be negative."""
        return np.tensordot(self.unmixing, self.weights, 1)

    @cached_property
    def unmixing(self) -> Floats:
        """A row with probabilities ``p`` counts as ``unmixing @ p`` in `unmixed`. No label or decision enters it."""
        return (
            np.eye(len(self.products))
            if self.basis in ("weighted", "known")
            else self.weights.sum(axis=(1, 2))[:, None] * self._inverse
        )

    @property
    def identified(self) -> NDArray[np.bool_]:
        """Whether each group's probabilities vary apart from the others', so that it has an estimate at all."""
        varies = abs(np.diag(self._inverse @ self.products.sum(axis=(2, 3))) - 1) < _IDENTIFIED
        return varies | (self.basis in ("weighted", "known"))

    def constant(self, accept: bool) -> "Moments":
        """The same rows when everyone gets the same decision."""
        products, known = (
            None if each is None else each.sum(axis=3, keepdims=True) * [not accept, accept]
            for each in (self.products, self.known)
        )
        return Moments(np.asarray(products), None, self.assume, known)

    def regrouped(self, places: NDArray[np.intp], n_groups: int) -> "Moments":
        """With each group added to the one at its place. Only a group that shares no row may be left out, at -1."""
        once = regroup(self.products, places, n_groups).swapaxes(0, 1)
        binned, known = (
            None if each is None else regroup(each, places, n_groups) for each in (self.binned, self.known)
        )
        return Moments(regroup(once, places, n_groups), binned, self.assume, known)

    def evidence(self, cells: Cells, squares: "Moments | None" = None, people: People | None = None) -> Estimated:
        """The estimated rates. For unequal weights, ``squares`` holds the same sums with each weight squared.

        The sandwich covariance is taken about each cell's own rate and not about the fitted values. That needs no
        higher moments, and errs on the wide side.
        """
        squares, (counted, total) = squares or self, cells.counts(self.unmixed)
        total = np.where(cells.groups @ ~self.identified > 0, 0, total)
        total[total <= _COLLINEAR * self.products.sum()] = 0
        estimates = share_of(counted, total)
        shares = np.nan_to_num(share_of(cells.groups @ self.unmixing, total[:, None]))
        overlap = np.einsum("cg,ghld,eh->celd", shares, squares.products, shares, optimize=True)
        among = cells.masks[:, 1]
        known = None
        if self.known_sums and squares.known_sums:
            known = KnownRows.of(cells, self.weights, self.known_sums, squares.known_sums)
        shared = np.einsum("celd,cld,eld->ce", overlap, among, among)
        worth = np.nan_to_num(share_of(total > 0, np.diag(shared) + (known.unseen if known else 0)))
        residuals = cells.masks[:, 0] - np.nan_to_num(estimates)[:, None, None] * among
        covariance = np.einsum("celd,cld,eld->ce", overlap, residuals, residuals)
        variance = np.diag(covariance) + share_of(_EXTRA_ROWS, worth) ** 2
        variance *= widening_for_correlation(covariance, variance)
        kept = np.ones(len(cells))
        if people:
            spread = people.spread(shares, kept[:, None], cells.masks, estimates.clip(0, 1))
            kept = np.fmin(share_of(spread.people, worth), 1)
            variance = np.maximum(variance, spread.variance + share_of(_EXTRA_ROWS, worth * kept) ** 2)
        worth, bounds, shift = worth * kept, None, np.zeros(len(cells))
        if known:
            known = known.for_people(kept)
            variance, shift = variance + known.variance, known.shift
            worth = np.where(known.members < LEAST_WORTH, np.minimum(worth, np.maximum(known.members, 1)), worth)
        binomial = np.nan_to_num(estimates * (1 - estimates))
        size = np.where(
            binomial * worth >= _FEWEST_OUTCOMES,
            share_of(binomial, variance + shift**2),
            worth / widening_for_correlation(shared, np.diag(shared)),
        )
        if self.assume is None and self.binned is not None and squares.binned is not None:
            bounds = RateBounds.of(cells, self.binned, squares.binned, kept)
        return Estimated(estimates, np.sqrt(variance), worth, size, bounds, known)

    @cached_property
    def _inverse(self) -> Floats:
        gram = self.products.sum(axis=(2, 3))
        scale = np.nan_to_num(share_of(1, np.sqrt(np.outer(np.diag(gram), np.diag(gram)))))
        return np.linalg.pinv(gram * scale, _COLLINEAR, hermitian=True) * scale
