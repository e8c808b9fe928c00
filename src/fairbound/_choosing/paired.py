"""Intervals for the differences between two models that decided the same rows. They are normal, so approximate.

Rows that both decide alike cancel, which makes these far narrower than the difference of two audits' intervals.

The worst gap or ratio is that of some pair of groups, perhaps another for each model. The second model's worst pair is
no worse than the first's by more than it is worse than any one pair of the first. Only one pair is truly the second's
worst, so taking every pair as a candidate costs no confidence; choosing among the first's pairs does, and those that
could be its worst share it. Thresholds are taken as fixed: the freedom of the rates to differ is counted as noise.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtri

from fairbound._choosing.metrics import placements
from fairbound._data import Floats
from fairbound._rates import Cells, Counts, PersonTables, loadings, share_of
from fairbound._render import Span

_RIVAL = 4  # standard errors behind the worst pair; chance puts the truly worst further back once in 30,000 times
_MOST_RIVALS = 20  # more could only narrow a limit, and the work grows with them
_FEW_PEOPLE = 4  # a variance from n people is widened by 4 / n, about as Student's t and Bessel's correction would
_TINY = 1e-100  # stands in for a rate of 0 in a denominator


@dataclass(frozen=True)
class Change:
    """The challenger's metric minus the incumbent's."""

    value: float
    interval: Span | None = None

    @classmethod
    def within(cls, value: float, variance: float, tail: float | None) -> "Change":
        """Each limit errs with a chance of ``tail``. Without one there is no interval."""
        if tail is None or np.isnan(value + variance):
            return cls(float(value))
        margin = -ndtri(tail) * np.sqrt(max(variance, 0))
        return cls(float(value), (float(max(value - margin, -1)), float(min(value + margin, 1))))

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval lies on that side of 0."""
        return 0 if self.interval is None else int(self.interval[0] > 0) - int(self.interval[1] < 0)


def auc_change(
    first: Floats | None, second: Floats | None, good: Any, person: Any, value: float, tail: float | None
) -> Change:
    """With DeLong's variance. Given each row's ``person``, their terms are first summed, as Obuchowski does."""
    if first is None or second is None or tail is None or min(good.sum(), (~good).sum()) < 2:
        return Change(value)
    steps = (after - before for before, after in zip(placements(first, good), placements(second, good), strict=True))
    terms: Any = np.empty(len(good))
    for rows, step, sign in zip((~good, good), steps, (-1, 1), strict=True):
        terms[rows] = sign * (step - step.mean()) / np.sqrt(len(step) * (len(step) - 1))
    if person is not None:
        terms = np.bincount(np.unique(person, return_inverse=True)[1], terms)
    return Change.within(value, terms @ terms * (1 if person is None else 1 + _FEW_PEOPLE / len(terms)), tail)


@dataclass(frozen=True)
class Paired:
    """``rates[model, cell]``, and their ``covariance[model, cell, model, cell]``."""

    rates: Floats
    covariance: Floats

    @classmethod
    def of(cls, cells: Cells, first: Counts, second: Counts, both: Counts) -> "Paired":
        """``both`` counts as selected the rows that both models select, which settles every pair of decisions."""
        rates, worth, loads, steps = map(np.array, zip(_terms(cells, first), _terms(cells, second), strict=True))
        residuals = cells.masks[:, 0] - np.nan_to_num(rates)[..., None, None] * cells.masks[:, 1]
        if isinstance(first.people, PersonTables) and isinstance(second.people, PersonTables):
            models = zip((first.people, second.people), loads, steps, residuals, strict=True)
            errors = sparse.hstack([people.tables @ loadings(*terms).T for people, *terms in models])
            # Each model gets a stray person, where it would get a stray row below.
            stray = np.concatenate(
                [first.people.summary.greatest_share(*own) for own in zip(loads, steps, strict=True)]
            )
            covariance = (
                (errors.T @ errors).toarray()
                + np.diag(np.minimum(stray, 1) ** 2)
                + _of_known_rows(cells, first, second)
            )
            return cls(rates, covariance.reshape(2 * rates.shape))
        one, other, (rest, shared) = _sums(first)[1], _sums(second)[1], _sums(both)
        joint = {(0, 0): rest + 2 * shared - one - other, (1, 0): one - shared, (0, 1): other - shared, (1, 1): shared}
        # One stray row for each model, as in Bonett and Price's interval, keeps a few swaps from seeming sure.
        covariance = np.diag(np.nan_to_num(share_of(1, worth.ravel() ** 2))) + _of_known_rows(cells, first, second)
        for stratum, label, (decisions, rows) in product(range(steps.shape[2]), (0, 1), joint.items()):
            pull = (loads * (steps[..., stratum] * residuals[(0, 1), :, label, decisions])[..., None]).reshape(
                rates.size, -1
            )
            covariance += (pull @ rows[..., label] if both.moments else pull * rows[:, stratum, label]) @ pull.T
        return cls(rates, covariance.reshape(2 * rates.shape))

    def rate(self, cell: int, tail: float | None) -> Change:
        """The change in one cell's rate."""
        (before, shared), (_, after) = self.covariance[:, cell, :, cell]
        return Change.within(self.rates[1, cell] - self.rates[0, cell], before + after - 2 * shared, tail)

    def worst(self, pairs: NDArray[np.intp], tail: float | None, *, ratio: bool) -> Change:
        """The change in the widest gap, or the lowest ratio, of these pairs of a standard and a cell."""
        high, low = np.moveaxis(self.rates[:, pairs], -1, 0)
        harms, slopes = high - low, np.broadcast_to([1.0, -1.0], (2, *pairs.shape))
        if ratio:  # among several, a ratio above 1 is never the lowest, and is tamer as 2 less its inverse
            whole = np.maximum(high if len(pairs) == 1 else np.maximum(high, low), _TINY)
            harms, slopes = harms / whole, np.stack([low, -high], axis=-1) / whole[..., None] ** 2
        sign = -1 if ratio else 1
        if np.isnan(harms).any() or (ratio and not high.any(axis=1).all()):
            return Change(np.nan)
        value = sign * float(harms[1].max() - harms[0].max()) + 0.0
        if tail is None:
            return Change(value)

        def error(model: int, these: Any, other: int, those: Any) -> Floats:
            """The standard error of one model's harm at some pairs less another's at others."""
            cells = np.concatenate(np.broadcast_arrays(pairs[these], pairs[those]), axis=-1)
            slope = np.concatenate(np.broadcast_arrays(slopes[model, these], -slopes[other, those]), axis=-1)
            owner = np.array([model, model, other, other])
            own = self.covariance[owner[:, None], cells[..., :, None], owner, cells[..., None, :]]
            return np.sqrt(np.einsum("...i,...ij,...j->...", slope, own, slope).clip(0))

        def most_ahead(model: int, other: int) -> float:
            every, order = np.arange(len(pairs)), np.argsort(-harms[other])
            rivals = order[
                harms[other, order[0]] - harms[other, order] <= _RIVAL * error(other, order[0], other, order)
            ]
            reach = -ndtri(tail / len(rivals))
            ahead = [
                harms[model] - harms[other, own] + reach * error(model, every, other, own)
                for own in rivals[:_MOST_RIVALS]
            ]
            return float(np.min(ahead, axis=0).max())

        limits = np.sort(sign * np.array([-most_ahead(0, 1), most_ahead(1, 0)])) + 0.0
        return Change(value, tuple(limits.clip(min(-1, value), max(1, value)).tolist()))


def _sums(counts: Counts) -> Floats:
    """By decision, group, stratum and label. With estimated groups, a second group stands in the stratum's place."""
    if counts.moments:
        return np.moveaxis(counts.moments.products, -1, 0)
    return np.moveaxis(counts.table, -1, 0)


def _of_known_rows(cells: Cells, *models: Counts) -> Floats | float:
    """What `KnownRows` adds to the covariance. Its shift counts as one standard error, which the models share."""
    found: list[Any] = [each.evidence(cells) for each in models if each.known_share is not None]
    if not found:
        return 0
    shift = np.concatenate([each.known.shift for each in found])
    return np.diag(np.concatenate([each.known.variance for each in found])) + np.outer(shift, shift)


def _terms(cells: Cells, counts: Counts) -> tuple[Floats, Floats, Floats, Floats]:
    """Each cell's rate and worth in rows; and, as two factors, what a row of each group and stratum counts in it."""
    counts = replace(counts, people=None)
    found: list[Any] = [counts.evidence(own) for own in cells.per_comparison()]
    rates, worth = (np.concatenate([getattr(each, name) for each in found]) for name in ("rates", "total"))
    if counts.strata:
        loads, steps = cells.groups, np.vstack([share_of(each.shares, each.sizes) for each in found])
    else:
        loads = cells.groups @ counts.moments.unmixing if counts.moments else cells.groups
        steps = share_of(1, cells.counts(counts.moments.unmixed if counts.moments else counts.weights)[1])[:, None]
    return rates, worth, loads, np.nan_to_num(steps)
