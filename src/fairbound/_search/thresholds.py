"""Fixing the selection rate: an oracle whose thresholds always select given shares of the rows.

For each tier, the rows are copied with codes of their own and one more feature, whose coefficient is minus the tier's
threshold. The rest of the search then sees one model with one threshold, and a few more constraints.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import sparse

from fairbound._data import Block, Blocks, Floats
from fairbound._learners import Costs, Fit, Oracle, Rule
from fairbound._rates import FAR_FROM_SHARE
from fairbound._search.constrained_problem import ConstrainedProblem
from fairbound._search.dual_newton import Iterate
from fairbound._search.quantiles import thresholds_for
from fairbound._search.working_set import BANDWIDTH, acceptance_gradient, smoothed_slope

_TIERS_WEIGHT = 0.5  # of the errors at all the tiers together, relative to those at the model's own threshold
_BAND_ROWS, _LEAST_BAND = 2, 5e-4  # the band must be wide enough for line searches to stop in it, despite ties
# Of a penalty on everyone, which a fixed selection rate cancels. The line search normalises its directions, so this
# remainder gives it one more to try. Without it, rounding error would decide whether that direction exists.
_REMAINDER = 1e-9


def with_tiers(problem: ConstrainedProblem) -> ConstrainedProblem:
    """The problem with a copy of the rows for each threshold."""
    copies = len(problem.constraints.fixed_shares)
    error = np.concatenate([problem.error, *[problem.error * _TIERS_WEIGHT / max(copies - 1, 1)] * (copies - 1)])
    return replace(problem, weight=np.tile(problem.weight, copies), error=error, n_rows=copies * problem.n_rows)


def with_selection_prices(problem: ConstrainedProblem, unconstrained: Iterate) -> ConstrainedProblem:
    """The problem with a price for each fixed selection rate, and a band as wide as the unconstrained fit's ties need.

    The price is the mean cost of accepting the rows at the threshold: ``sum(s'(f) error) / sum(s'(f))``, weighted.
    """
    targets, fit = problem.constraints.fixed_shares, unconstrained.fit
    density = fit.rows.sum(acceptance_gradient, fit.scores, unconstrained.decisions.bandwidth, len(problem.weight))[-1]
    density, error, accepted, weight = (
        each.reshape(len(targets), -1)
        for each in (density, problem.error, unconstrained.counts.by_code[1], problem.weight)
    )
    prices = (density * error).sum(axis=1) / density.sum(axis=1) * [target is not None for target in targets]
    shares = accepted.sum(axis=1) / weight.sum(axis=1)
    miss = max(abs(share - target) for share, target in zip(shares, targets, strict=True) if target is not None)
    band = miss + max(_BAND_ROWS * len(targets) / problem.n_rows, _LEAST_BAND)
    price = np.repeat(prices, density.shape[1])
    return replace(problem, selection_price=price, band=band, tie_band=max(2 * band, FAR_FROM_SHARE))


class FixedRateOracle:
    """Moves the thresholds of another oracle's fits, so that they select the given ``shares``.

    ``weight``, shape (n_codes,), is the total weight of each of that oracle's codes.
    """

    has_uncancelled_form: ClassVar[bool] = False

    def __init__(self, oracle: Oracle, shares: tuple[float | None, ...], weight: Floats) -> None:
        self.oracle, self.shares, self.weight, self.n_tiers = oracle, shares, weight, len(shares) - 1
        self.is_fixed = np.array([share is not None for share in shares])
        self._copied: tuple[Blocks[Block], Blocks[Block]] | None = None  # a cache of the last rows, and their copies

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        own = Costs(costs.error[: len(self.weight)], self._combined(costs.penalty[:, None])[:, 0], costs.cancel)
        return self._moved(self.oracle.fit(own, start and start.state))

    def _combined(self, penalties: Floats) -> Floats:
        """The sum of the penalties at all thresholds, less their means, which do nothing at a fixed selection rate."""
        penalties = penalties.reshape(len(self.shares), len(self.weight), -1)
        mean = self.weight @ penalties / self.weight.sum() * self.is_fixed[:, None]
        return (penalties - (1 - _REMAINDER) * mean[:, None]).sum(axis=0)

    def _moved(self, fit: Fit) -> Fit:
        if self._copied is None or self._copied[0] is not fit.rows:
            self._copied = fit.rows, fit.rows.map(_copies, self.n_tiers, len(self.weight)) if self.n_tiers else fit.rows
        rows, thresholds = self._copied[1], self._thresholds(fit.rows, fit.scores)
        coef = self._with_thresholds(fit.coef, thresholds)
        return Fit(
            rows,
            coef,
            rows.map(Block.scores, coef),
            partial(self._rule, fit),
            partial(self._response, fit, thresholds),
            surrogate=fit.surrogate and FixedRateOracle(self.oracle, self.shares, self.weight)._moved(fit.surrogate),  # noqa: SLF001
            state=fit,
            lowest=np.insert(np.broadcast_to(fit.lowest, len(fit.coef)), [-1] * self.n_tiers, -np.inf),
            free=tuple(range(len(fit.coef) - 1, len(coef) - 1)),
            fix_thresholds=partial(self._fix_thresholds, fit),
            sample=fit.sample and FixedRateOracle(fit.sample, self.shares, self.weight),
            bias=fit.bias and partial(self._bias, fit.bias, thresholds),
        )

    def _thresholds(self, rows: Blocks[Block], scores: Blocks[Floats]) -> Floats:
        thresholds = np.zeros(len(self.shares))
        thresholds[self.is_fixed] = thresholds_for(rows, scores, [share for share in self.shares if share is not None])
        return thresholds

    def _with_thresholds(self, coef: Floats, thresholds: Floats) -> Floats:
        """The other oracle's coefficients, or their responses, with the tiers' inserted before the intercept."""
        return np.concatenate([coef[:-1], thresholds[:1] - thresholds[1:], coef[-1:] - thresholds[:1]])

    def _without_tiers(self, coef: Floats) -> Floats:
        return np.append(coef[: len(coef) - 1 - self.n_tiers], coef[-1])

    def _bias(self, change: Callable[[float], Floats], thresholds: Floats, shift: float) -> Floats:
        return np.concatenate([change(each + shift) for each in thresholds])

    def _fix_thresholds(self, fit: Fit, coef: Floats) -> Floats:
        own = self._without_tiers(coef)
        return self._with_thresholds(own, self._thresholds(fit.rows, fit.rows.map(Block.scores, own)))

    def _rule(self, fit: Fit, coef: Floats) -> Rule:
        own = self._without_tiers(coef)
        rows, scores = fit.final_scores(own) if fit.final_scores else (fit.rows, fit.rows.map(Block.scores, own))
        coef = self._with_thresholds(own, self._thresholds(rows, scores))
        tiers = -coef[len(coef) - 1 - self.n_tiers : -1]
        return replace(fit.rule(self._without_tiers(coef)), tiers=tuple(tiers.tolist()))

    def _response(self, fit: Fit, thresholds: Floats, penalties: Floats) -> Floats:
        """A fixed threshold moves by the mean change in the scores near it, weighted by ``s'(f - threshold)``."""
        response = fit.response(self._combined(penalties))
        distance, total = fit.rows.sum(_distance, fit.scores, thresholds[0])
        near = fit.rows.sum(_features_near, fit.scores, thresholds, BANDWIDTH * distance / total or 1.0)
        return self._with_thresholds(response, (near / near[-1] * self.is_fixed).T @ response)


def _copies(block: Block, n_tiers: int, n_codes: int) -> Block:
    marks = np.repeat(np.eye(n_tiers + 1)[:, 1:], len(block), axis=0)
    if sparse.issparse(block.X):
        X = sparse.hstack([sparse.vstack([block.X] * (n_tiers + 1)), sparse.csr_array(marks)], format="csr")
    else:
        X = np.hstack([np.tile(block.X, (n_tiers + 1, 1)), marks])
    code = block.code + n_codes * np.arange(n_tiers + 1)[:, None]
    return Block(X, code.ravel(), np.tile(block.weight, n_tiers + 1))


def _distance(block: Block, scores: Floats, threshold: float) -> tuple[float, float]:
    return float(block.weight @ np.abs(scores - threshold)), float(block.weight.sum())


def _features_near(block: Block, scores: Floats, thresholds: Floats, bandwidth: float) -> Floats:
    return block.weighted_sum(block.weight[:, None] * smoothed_slope(scores[:, None] - thresholds, bandwidth))
