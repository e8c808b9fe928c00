"""The rows that a correction is tuned on: their exact rates, and the derivatives that guide the solver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import softmax

from fairbound._data import Floats
from fairbound._estimators.outputs.estimates import OutputEstimates, estimates_from
from fairbound._estimators.outputs.guarantee import OutputBound
from fairbound._estimators.outputs.rule import Correction, Outputs
from fairbound._rates import ROUNDING, TRUE_POSITIVE_RATE, Bound, Cells, Counts, share_of

_TIE_BREAK = 1e-8  # between consecutive classes, so that equal probabilities give the same class on any processor
_RIDGE = 0.01  # of the cost of changing every row's score; a correction that flips no tuning row is then not free
_NOMINAL_GAP = 0.05  # the gap that stands for the bound on the means, if no gap is bounded
_THRESHOLDS = 10, 40  # the fewest and the most ranges of thresholds
_KNOTS, _ROWS_PER_COEF = (3, 12), 200  # more coefficients would mostly fit noise
_MOST_RATES = 100  # with many groups, there are fewer ranges
_RESOLUTION = 32  # bits below the predictions' standard deviation


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows, with both models' outputs. An *output* is a class, a threshold on the amount, or the mean amount.

    Attributes:
        base: The model of the target's outputs, of shape (n_rows, n_classes) or (n_rows, 1).
        groups: P(group | x), of shape (n_rows, n_groups).
        group: Each row's true group.
        target: Each row's amount, or the position of its class.
        out_of_fold: If the models were trained on these rows, ``base`` and ``groups`` from cross-validation.
        by_fold: If the models are the mean of several, each one's ``base`` and ``groups``.
    """

    cells: Cells
    bound: OutputBound
    base: Floats
    groups: Floats
    group: NDArray[np.intp]
    target: Floats
    weight: Floats
    person: NDArray[np.int64] | None = None
    out_of_fold: Outputs | None = None
    by_fold: Sequence[Outputs] = ()

    has_mean: ClassVar[bool] = False

    @cached_property
    def by_group(self) -> Any:
        """Each row's weight in each group, as a sparse matrix of shape (n_groups, n_rows)."""
        shape = self.cells.groups.shape[1], len(self.group)
        return sparse.csr_array((self.weight, (self.group, np.arange(shape[1]))), shape)

    @cached_property
    def members(self) -> Any:
        """The same for the cells."""
        return sparse.csr_array(self.cells.groups) @ self.by_group

    @cached_property
    def totals(self) -> Floats:
        """Each rate's denominator, of shape (n_outputs, n_cells)."""
        return (self.members @ self.among).T

    @cached_property
    def sizes(self) -> Floats:
        """The rows behind each rate. Whole weights count as repeated rows."""
        return np.maximum(self.totals, (self.members.sign() @ self.among).T)

    @cached_property
    def basis(self) -> Floats:
        """Shape (n_groups, n_directions). Groups that are in the same cells share their coefficients."""
        n_groups = self.cells.groups.shape[1]
        if len(self.cells) >= n_groups:
            return np.eye(n_groups)
        return np.column_stack([self.cells.groups.T, np.ones(n_groups)])

    @cached_property
    def among(self) -> Floats:
        """Whether each row is in each output's denominator, of shape (n_rows, n_outputs)."""
        raise NotImplementedError

    @property
    def searched_bound(self) -> Bound:
        """The bound that each of the `bounded` outputs must meet."""
        return Bound(self.bound.max_gap, self.bound.min_ratio)

    @property
    def bounded(self) -> slice:
        return slice(None)

    @property
    def is_attainable(self) -> bool:
        """False if only a model that gives many rows the same prediction could meet the bound."""
        return True

    @cached_property
    def scale(self) -> float:
        """The size of a large change in a score."""
        raise NotImplementedError

    def starts(self) -> Iterator[Correction]:
        """Corrections that change nothing, each with more coefficients than the last."""
        raise NotImplementedError

    def values(self, decisions: Floats) -> Floats:
        """What each row adds to each output's numerator, of shape (n_rows, n_outputs)."""
        raise NotImplementedError

    def derivatives(self, correction: Correction) -> tuple[Floats, Floats]:
        """The Jacobian of the smoothed rates, (n_outputs, n_cells, n_coef), and the cost's Hessian, (n_coef, n_coef).

        The coefficients are those on the `basis`, flattened.
        """
        raise NotImplementedError

    def towards_constant(self, correction: Correction) -> Iterator[Correction]:
        """Models that give ever more rows the same prediction."""
        raise NotImplementedError

    def constant(self, correction: Correction) -> Correction:
        """The best model that gives everyone the same prediction. It meets any gap."""
        raise NotImplementedError

    def error(self, decisions: Floats) -> float:
        """The share of wrong classes, or the root mean squared error."""
        raise NotImplementedError

    def variety(self, decisions: Floats) -> float:
        """A share that is 0 if everyone gets the same prediction."""
        raise NotImplementedError

    def decisions(self, correction: Correction) -> Floats:
        return correction.decisions(self.base, self.groups)

    def rates(self, decisions: Floats) -> Floats:
        """Shape (n_outputs, n_cells)."""
        return share_of((self.members @ (self.values(decisions) * self.among)).T, self.totals)

    def meets_bound(self, correction: Correction) -> bool:
        """Whether the exact rates meet the bound, however they are rounded."""
        system, decisions = self.searched_bound.system(self.cells), self.decisions(correction)
        if np.ptp(decisions) == 0:
            return not self.bound.min_ratio
        return bool(system.admits(self.rates(decisions)[self.bounded].T).all())

    def estimates(self, correction: Correction) -> OutputEstimates:
        """The rates of every output on the population.

        If the models have seen these rows, the expected rates are those out of fold. The mean of several models is less
        noisy than each, which tends to widen a gap. That effect can be measured only on rows that most of them have
        seen, where its sign is unreliable, so it is always taken to move the rates towards their unconstrained values.
        """
        values = self.values(self.decisions(correction))
        found = estimates_from(self.cells, self.members, values, self.among, self.person, self.has_mean)
        if self.out_of_fold is None:
            return found
        unseen, *seen = (self.rates(correction.decisions(*each)) for each in (self.out_of_fold, *self.by_fold))
        if seen:
            effect, free = found.rates - np.mean(seen, axis=0), self.rates(self.decisions(next(self.starts())))
            unseen += np.abs(centred(effect, found.sizes)) * np.sign(centred(free, found.sizes))
        return replace(found, bias=unseen - found.rates)

    def counts(self, decisions: Floats) -> tuple[Counts, ...]:
        """For each class or threshold, the confusion matrix of each group."""
        chosen = self.values(decisions)[:, : -1 if self.has_mean else None]
        label = self.values(self.target) if not self.has_mean else np.ones_like(chosen)
        table = [[self.by_group @ (one * other) for other in (1 - chosen, chosen)] for one in (1 - label, label)]
        return tuple(map(Counts.pooled, np.ascontiguousarray(np.transpose(table, (3, 2, 0, 1)))))

    def _design(self, correction: Correction) -> Floats:
        """The derivative of each term of the correction in its coefficients, (n_rows, n_terms, n_directions)."""
        return correction.factors(self.base)[:, :, None] * (self.groups @ self.basis)[:, None]


def centred(rates: Floats, sizes: Floats) -> Floats:
    """Each cell's rate less the mean of the cells' rates, for each output."""
    return rates - np.average(rates, axis=1, weights=sizes + 1, keepdims=True)


class ClassRows(Rows):
    """Each class is compared with the rest."""

    @property
    def _by_label(self) -> bool:
        return self.cells.comparisons[0].rate == TRUE_POSITIVE_RATE

    @cached_property
    def among(self) -> Floats:
        return self.values(self.target) if self._by_label else np.ones_like(self.base)

    @cached_property
    def scale(self) -> float:
        """The mean lead of the likeliest class over the next."""
        lead = np.diff(np.sort(self.base, axis=1)[:, -2:])[:, 0]
        return max(float(np.average(lead, weights=self.weight)), 0.1 / self.base.shape[1])

    def starts(self) -> Iterator[Correction]:
        n_classes = self.base.shape[1]
        yield Correction(
            np.zeros((n_classes, len(self.basis))), -_TIE_BREAK * np.arange(n_classes, dtype=float), self._by_label
        )

    def values(self, decisions: Floats) -> Floats:
        return np.eye(self.base.shape[1])[decisions.astype(np.intp)]

    def meets_bound(self, correction: Correction) -> bool:
        """No row may be so near a tie that rounding error could change its class."""
        lead = np.diff(np.sort(correction.scores(self.base, self.groups), axis=1)[:, -2:])
        return bool(lead.min() > ROUNDING) and super().meets_bound(correction)

    def derivatives(self, correction: Correction) -> tuple[Floats, Floats]:
        """The argmax is smoothed to ``q = softmax(scores / t)``, so ``dq / dscores = (diag(q) - q q') / t``.

        With D the derivative of the scores, the expected error has the Hessian ``mean(D' (diag(q) - q q') D) / t``.
        """
        temperature = 0.5 * self.scale * float(np.median(self.sizes.min(axis=1))) ** -0.25
        soft, design = (
            softmax(correction.scores(self.base, self.groups) / temperature, axis=1),
            self._design(correction),
        )
        share, n_classes = self.weight / self.weight.sum(), soft.shape[1]
        pulled = (soft[:, :, None] * design).reshape(len(soft), -1)
        own = share[:, None] * (soft + _RIDGE * temperature / self.scale)
        hessian = block_diag(*((design[:, k].T * own[:, k]) @ design[:, k] for k in range(n_classes)))
        hessian -= (pulled.T * share) @ pulled
        jacobian = np.empty((n_classes, len(self.cells), n_classes, design.shape[2]))
        for cell in range(len(self.cells)):
            member = self.members[[cell]]
            rows = member.indices
            counted = member.data[:, None] * self.among[rows] * soft[rows] / self.totals[:, cell]
            jacobian[:, cell] = -(counted.T @ pulled[rows]).reshape(n_classes, n_classes, -1)
            jacobian[range(n_classes), cell, range(n_classes)] += np.einsum("nk,nkd->kd", counted, design[rows])
        return jacobian.reshape(n_classes, len(self.cells), -1) / temperature, hessian / temperature

    def towards_constant(self, correction: Correction) -> Iterator[Correction]:
        commonest = self.constant(correction).intercept / 2
        for lift in self.scale * np.geomspace(0.01, 10, 60):
            yield replace(correction, intercept=correction.intercept + lift * commonest)

    def constant(self, correction: Correction) -> Correction:
        commonest = self.values(np.array(np.argmax(self.weight @ self.values(self.target))))
        return replace(correction, coef=0 * correction.coef, intercept=2 * commonest)

    def error(self, decisions: Floats) -> float:
        return float(np.average(decisions != self.target, weights=self.weight))

    def variety(self, decisions: Floats) -> float:
        """The share of the rows that do not get the commonest prediction."""
        return float(1 - np.bincount(decisions.astype(np.intp), self.weight).max() / self.weight.sum())


class AmountRows(Rows):
    """The thresholds are cut into ranges that hold equal shares of the rows. In each, the worst threshold is an output.

    So if these outputs meet the bound, every threshold does. The last output is the mean, in units that turn the bound
    on the means into the bound on the gap.
    """

    has_mean: ClassVar[bool] = True

    @cached_property
    def among(self) -> Floats:
        n_ranges = np.clip(min(np.sqrt(self._n_rows) / 2, _MOST_RATES / len(self.cells)), *_THRESHOLDS)
        return np.broadcast_to(1.0, (len(self.base), int(n_ranges) + 1))

    @property
    def _n_rows(self) -> float:
        return max(len(self.weight), float(self.weight.sum()))

    @cached_property
    def scale(self) -> float:
        return self._deviation(self.base[:, 0]) or 1.0

    @property
    def searched_bound(self) -> Bound:
        return Bound(self.bound.max_gap if self.bound.bounds_rates or not self.bound.max_mean_gap else _NOMINAL_GAP)

    @property
    def bounded(self) -> slice:
        return slice(None, -1) if not self.bound.max_mean_gap else slice(None if self.bound.bounds_rates else -1, None)

    @property
    def is_attainable(self) -> bool:
        """A group's share jumps by a whole row at some threshold, so a continuous output has a gap of half of that."""
        heaviest = np.ravel(self.members.max(axis=1).toarray()) / self.totals[0]
        return not self.bound.bounds_rates or bool(heaviest.max() <= 2 * (self.bound.max_gap or 0))

    @property
    def unit(self) -> float:
        """The amount that counts as 1 in the last output."""
        return self.bound.max_mean_gap / (self.searched_bound.max_gap or 1) if self.bound.max_mean_gap else self.scale

    def starts(self) -> Iterator[Correction]:
        """The knots are quantiles of the base predictions. The means alone need only the lowest and the highest."""
        usual = int(np.clip(self._n_rows / len(self.cells) / _ROWS_PER_COEF, *_KNOTS))
        resolution = 2.0 ** (np.floor(np.log2(self.scale)) - _RESOLUTION)
        for count in (usual, 2 * usual + 4) if self.bound.bounds_rates else (2,):
            knots = np.unique(self._quantiles(self.base[:, 0], np.linspace(0, 1, count)))
            knots = knots[np.diff(knots, prepend=-np.inf) > resolution]
            yield Correction(np.zeros((len(knots), len(self.basis))), np.zeros(1), knots=knots, resolution=resolution)

    def values(self, decisions: Floats) -> Floats:
        amounts, place = np.unique(decisions, return_inverse=True)
        n_groups, n_ranges = len(self.basis), self.among.shape[1] - 1
        below = np.bincount(self.group * len(amounts) + place, self.weight, n_groups * len(amounts))
        below = below.reshape(n_groups, -1).cumsum(axis=1)
        shares = share_of(self.cells.groups @ below, self.totals[:1].T)
        present = self.totals[0] > 0  # a test set may lack a group
        compared = [each for each in self.cells.comparisons if present[each.cells].any()]
        gaps = np.max([np.ptp(shares[each.cells[present[each.cells]]], axis=0) for each in compared], axis=0)
        pooled = below.sum(axis=0)
        edges = [*np.searchsorted(pooled, pooled[-1] * np.arange(n_ranges) / n_ranges), len(amounts)]
        worst = [low + gaps[low : max(high, low + 1)].argmax() for low, high in pairwise(edges)]
        centre = (self.members @ decisions).sum() / self.totals[0].sum()
        return np.column_stack([place[:, None] > np.array(worst), 0.5 + (decisions - centre) / self.unit])

    def derivatives(self, correction: Correction) -> tuple[Floats, Floats]:
        """The share above a quantile changes by the group's density there, times its mean change less everyone's.

        Both are estimated with a normal kernel over the ranges. The cost is the mean squared correction.
        """
        design, decisions = self._design(correction).reshape(len(self.base), -1), self.decisions(correction)
        n_ranges, n_groups, total = self.among.shape[1] - 1, len(self.basis), self.totals[0]
        edges = self._quantiles(decisions, np.linspace(0, 1, n_ranges + 1))
        place = np.searchsorted(edges[1:-1], decisions) * n_groups + self.group
        binned = sparse.csr_array((self.weight, (place, np.arange(len(place)))), (n_ranges * n_groups, len(place)))
        sums, mass = (binned @ design).reshape(n_ranges, n_groups, -1), binned.sum(axis=1).reshape(n_ranges, -1, 1)
        usual = np.nan_to_num(share_of(sums.sum(axis=1, keepdims=True), mass.sum(axis=1, keepdims=True)))
        kernel = np.exp(-0.5 * np.subtract.outer(np.arange(n_ranges), np.arange(n_ranges)) ** 2.0)
        widths = kernel @ np.clip(np.diff(edges), 0.2 * self.scale / n_ranges, 20 * self.scale / n_ranges)
        slopes = np.tensordot(kernel / widths[:, None], self.cells.groups @ (sums - mass * usual), 1)
        jacobian = np.concatenate([slopes, [self.members @ design / self.unit]]) / total[:, None]
        return jacobian, (design.T * self.weight) @ design / self.weight.sum()

    def towards_constant(self, correction: Correction) -> Iterator[Correction]:
        decisions = self.decisions(correction)
        for tail in np.linspace(0, 0.45, 19)[1:]:
            if np.ptp(limits := self._quantiles(decisions, np.array([tail, 1 - tail]))) > correction.resolution:
                yield replace(correction, limits=limits)

    def constant(self, correction: Correction) -> Correction:
        mean = np.average(self.target, weights=self.weight)
        return replace(correction, coef=0 * correction.coef, limits=np.array([mean, mean]))

    def error(self, decisions: Floats) -> float:
        return float(np.sqrt(np.average((decisions - self.target) ** 2, weights=self.weight)))

    def variety(self, decisions: Floats) -> float:
        """The predictions' standard deviation, as a share of the target's."""
        return self._deviation(decisions) / (self._deviation(self.target) or 1)

    def _deviation(self, amounts: Floats) -> float:
        return float(np.sqrt(np.cov(amounts, aweights=self.weight, ddof=0))) if np.ptp(amounts) else 0.0

    def _quantiles(self, amounts: Floats, shares: Floats) -> Floats:
        return np.quantile(amounts, shares, weights=self.weight, method="inverted_cdf")
