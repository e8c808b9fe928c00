"""Certificates for several classes and for amounts, by fixed-sequence testing as in `_estimators.certification`.

A model passes only if every pair of groups passes for every class or threshold, and for the means. If the model breaks
the bound, then one particular pair and output does, which does not depend on the certification rows. The model can pass
only if that one's test does, so no correction for the number of tests is needed.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from fairbound._base import FairnessError, announce
from fairbound._data import Floats
from fairbound._estimators.outputs.rule import Correction
from fairbound._estimators.outputs.solver import estimates_near, solve
from fairbound._estimators.outputs.tuning import Rows
from fairbound._rates import Margin, calibrated_margin, proves

_MOST_MODELS = 9
_SURE = 3  # standard errors of room beyond the test's own; a model with so much is conservative enough to go first
_MOST_RATIO = 4  # of the tuning rows to the certification rows
_BOLDEST = 0.9  # the largest lambda in the test of means, which must stay below 1


def certify(
    rows: Rows, test: Rows, confidence: float, keeps_margin: bool, is_useful: Callable[[Correction], bool]
) -> tuple[Correction, int, int]:
    """The last model to pass before the first failure, how many were lined up, and how many passed."""
    path = _path(rows, len(test.base), confidence, keeps_margin)
    path = list(filter(is_useful, path)) or path[-1:]  # a degenerate model would pass and mean nothing
    announce("Certifying")
    passed = next((at for at, each in enumerate(path) if not is_proven(rows, test, each, 1 - confidence)), len(path))
    if not passed:
        smallest = int(test.totals.min(axis=0).argmin())
        raise FairnessError(
            f"No model could be certified for the bound ({rows.bound}) with a confidence of {confidence:g}. The "
            f"smallest group, {rows.cells.describe(smallest)}, has {test.totals.min():,.0f} rows to certify on. Give "
            "more rows, merge small groups, loosen the bound, or lower the confidence."
        )
    return path[passed - 1], len(path), passed


def _path(rows: Rows, n_test_rows: int, confidence: float, keeps_margin: bool) -> list[Correction]:
    """Models with ever smaller margins. The certification rows play no part, except for their number."""
    scale, bound = np.sqrt(min(len(rows.base) / max(n_test_rows, 1), _MOST_RATIO)), rows.searched_bound
    near, start = estimates_near(rows, ndtri(confidence) * scale + 1)
    least = calibrated_margin(bound, near).z if keeps_margin else 0
    if rows.has_mean:  # the test of the thresholds is as wide in the tails as at the median
        near = replace(near, deviations=np.where(np.isnan(near.deviations), 0.5, near.deviations))
    most = min((ndtri(confidence) + _SURE) * np.hypot(1, scale), Margin(bound, near).z_at_whole_bound()[1])
    path = []
    for z in np.unique(np.linspace(least, max(least, most), _MOST_MODELS)):
        if found := solve(rows, Margin(bound, near, z), start):
            decisions, start = rows.decisions(found), replace(found, intercept=start.intercept, limits=start.limits)
            limits = np.array([decisions.min(), decisions.max()])  # a mean has no exact test without limits
            path.append(replace(found, limits=limits) if rows.bound.max_mean_gap else found)
    return path[::-1]


def is_proven(rows: Rows, test: Rows, correction: Correction, alpha: float) -> bool:
    """Whether the ``test`` rows show that the bound holds. If it does not, the chance of True is at most ``alpha``."""
    decisions, bound, sizes = test.decisions(correction), rows.bound, test.totals[0]
    if not test.totals.all():
        return False
    if not rows.has_mean:
        tests = [(own, rows.searched_bound.system(own)) for own in rows.cells.per_comparison()]
        return all(
            proves(each.evidence(own), system, alpha) for each in test.counts(decisions) for own, system in tests
        )
    pairs = [(i, j) for each in rows.cells.comparisons for i in each.cells for j in each.cells if i != j]
    if bound.bounds_rates:
        # Hoeffding's inequality for the difference of two shares, at the threshold where the pair differs most.
        order = np.argsort(decisions)
        shares = np.cumsum(test.members[:, order].toarray(), axis=1) / sizes[:, None]
        shares = shares[:, np.diff(decisions[order], append=np.inf) > 0]
        width = np.sqrt(-np.log(alpha) / 2 * np.add.outer(1 / sizes, 1 / sizes))
        if any((shares[i] - shares[j]).max() + width[i, j] > bound.max_gap for i, j in pairs):
            return False
    if not bound.max_mean_gap or not np.ptp(correction.limits):
        return True
    limits = _mean_gap_limits(rows, test, correction, alpha)
    return all(limits[pair] <= bound.max_mean_gap for pair in pairs)


def _mean_gap_limits(rows: Rows, test: Rows, correction: Correction, alpha: float) -> Floats:
    """Upper limits for ``mean_i - mean_j``, of shape (n_cells, n_cells), by an empirical Bernstein inequality.

    For x and a constant c in [0, 1], and l in [0, 1), ``E exp(±l (x - E x) - psi(l) (x - c)^2) <= 1``, where
    ``psi(l) = -log(1 - l) - l`` (Fan, Grama and Liu, 2015). With ``l = t / n`` in each group, Markov's inequality
    bounds the error of the difference by ``(log(1 / alpha) + sum of psi(l) (x - c)^2) / t``. The tuning rows choose c
    and t.
    """
    low, span = correction.limits[0], np.ptp(correction.limits)
    tuned, tested = ((each.decisions(correction) - low) / span for each in (rows, test))
    sizes, centre = test.totals[0], rows.members @ tuned / rows.totals[0]
    variance = np.maximum(rows.members @ tuned**2 / rows.totals[0] - centre**2, 1e-12) / sizes
    t = np.sqrt(-2 * np.log(alpha) / np.add.outer(variance, variance))
    t = np.minimum(t, _BOLDEST * np.minimum.outer(sizes, sizes))
    means = test.members @ tested / sizes
    squares = test.members @ tested**2 - sizes * centre * (2 * means - centre)
    own = (-np.log1p(-t / sizes) - t / sizes) * squares
    return span * (np.subtract.outer(means, means) + (own + own.T - np.log(alpha)) / t)
