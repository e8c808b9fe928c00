"""A post-processed model's rates on the population. Unlike a binary model's, a group's rates are correlated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fairbound._data import Floats
from fairbound._rates import Cells, RateEstimates, share_of

_DRAWS, _FEWEST_DRAWS, _MOST_VALUES = 4000, 500, 400_000  # with hundreds of rates, there are fewer draws


@dataclass(frozen=True, eq=False)
class OutputEstimates(RateEstimates):
    """The first axis holds the classes, or the thresholds and then the mean amount.

    Attributes:
        deviations: For a mean, the standard deviation of one row. It is NaN for a rate.
        unit_noise: Standard normal draws with the rates' correlations, of shape (n_outputs, n_cells, n_draws).
    """

    deviations: Floats
    unit_noise: Floats

    def _clipped(self, values: Floats) -> Floats:
        """Rates lie between 0 and 1, and a mean anywhere."""
        return np.where(np.isnan(self.deviations[:, 0]), np.clip(values.T, 0, 1), values.T).T

    @cached_property
    def expected(self) -> Floats:
        return self._clipped(self.rates + self.bias)

    @cached_property
    def errors(self) -> Floats:
        rates = (np.clip(self.expected, 0, 1) * self.sizes + 1) / (self.sizes + 2)
        spread = np.where(np.isnan(self.deviations), np.sqrt(rates * (1 - rates)), self.deviations)
        return spread / np.sqrt(self.sizes + 1)

    @cached_property
    def noise(self) -> Floats:
        return self.errors[..., None] * self.unit_noise

    def draws(self) -> Floats:
        return self._clipped(self.expected[..., None] + self.noise)

    def only(self, outputs: Any) -> "OutputEstimates":
        names = "rates", "sizes", "bias", "deviations", "unit_noise"
        return replace(self, **{name: getattr(self, name)[outputs] for name in names})


def estimates_from(
    cells: Cells, members: Any, values: Floats, among: Floats, person: Any, has_mean: bool
) -> OutputEstimates:
    """The estimates of the means of ``values`` among some rows, which both have shape (n_rows, n_outputs).

    ``members`` is a CSR matrix of each row's weight in each cell. A cell's covariance is the sandwich estimate ``U'U``,
    where U holds each person's sum of weighted residuals. A rate's effective size is that of a simple random sample
    with the same variance, and at most Kish's.
    """
    n_outputs, rng, found = values.shape[1], np.random.default_rng(0), []
    n_draws = int(np.clip(_MOST_VALUES / (n_outputs * len(cells)), _FEWEST_DRAWS, _DRAWS))
    for cell in range(len(cells)):
        own = members[[cell]]
        shares = np.nan_to_num(share_of(weight := own.data[:, None] * among[own.indices], weight.sum(axis=0)))
        rates = (weight * values[own.indices]).sum(axis=0) / np.maximum(weight.sum(axis=0), np.finfo(float).tiny)
        residuals = values[own.indices] - rates
        spread, rows = (shares * residuals**2).sum(axis=0), share_of(1, (shares**2).sum(axis=0))
        residuals *= shares
        if person is not None:
            place = np.unique(person[own.indices], return_inverse=True)[1]
            by_person = sparse.csr_array((np.ones(len(place)), (place, np.arange(len(place)))))
            residuals, shares = by_person @ residuals, by_person @ shares
        covariance, people = residuals.T @ residuals, share_of(1, (shares**2).sum(axis=0))
        variance = np.diag(covariance)
        sizes = np.fmin(rows, np.where(variance > 0, share_of(spread, variance) * (1 - 1 / people), people))
        correlation = np.nan_to_num(share_of(covariance, np.sqrt(np.outer(variance, variance))))
        np.fill_diagonal(correlation, 1)
        strengths, axes = np.linalg.eigh(correlation)
        half = (axes * np.sqrt(strengths.clip(0))) @ axes.T @ rng.standard_normal((n_outputs, n_draws // 2))
        found.append((rates, np.nan_to_num(sizes), spread, np.hstack([half, -half])))
    rates, sizes, spread, noise = (np.stack(each, axis=1) for each in zip(*found, strict=True))
    deviations = np.full_like(rates, np.nan)
    if has_mean:  # a small group's own spread is often too low, so it is never taken below the pooled one
        pooled = np.average(spread[-1], weights=sizes[-1] + 1)
        deviations[-1] = np.sqrt(np.maximum(spread[-1], max(pooled, np.finfo(float).eps ** 2)))
    return OutputEstimates(cells, rates, sizes, np.zeros_like(rates), deviations, noise)
