"""A model's rates on the population, as normal distributions around what its validation set shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from fairbound._data import Floats
from fairbound._rates.bound import Bound
from fairbound._rates.cells import Cells
from fairbound._rates.counts import Counts

_DRAWS = 4000  # puts a probability near 0.9 within 0.005
_ENDLESS = 1e300  # rows, which leave a standard error of exactly 0
_MOST_VALUES = 400_000  # with hundreds of rates, there are fewer draws


@dataclass(frozen=True, eq=False)
class RateEstimates:
    """Each array has the shape (n_thresholds, n_cells), with the model's own threshold first and then the tiers'.

    Attributes:
        rates: The rates that ``predict`` has on the validation set.
        sizes: The number of independent, equally weighted rows that would measure each rate as precisely. Weights,
            strata, repeated people and estimated groups enter only through these.
        bias: How much higher each rate is expected to be on the population, because the model has seen those rows.
    """

    cells: Cells
    rates: Floats
    sizes: Floats
    bias: Floats

    @classmethod
    def of(cls, cells: Cells, counts: Sequence[Counts]) -> "RateEstimates":
        """The estimates from rows that the model has not seen, given their counts at each threshold."""
        found = [[each.evidence(own) for own in cells.per_comparison()] for each in counts]
        rates, sizes = (
            np.nan_to_num([np.concatenate([getattr(each, name) for each in own]) for own in found])
            for name in ("rates", "size" if counts[0].moments else "total")
        )
        return cls(cells, rates, sizes, np.zeros_like(rates))

    @cached_property
    def expected(self) -> Floats:
        return np.clip(self.rates + self.bias, 0, 1)

    @cached_property
    def errors(self) -> Floats:
        """The standard errors. One row of each decision is added, so that a rate of 0 or 1 is not certain."""
        rates = (self.expected * self.sizes + 1) / (self.sizes + 2)
        return np.sqrt(rates * (1 - rates) / (self.sizes + 1))

    @cached_property
    def noise(self) -> Floats:
        """Simulated sampling errors, of shape (n_thresholds, n_cells, n_draws).

        The cells take their draws in order of size, so that the result does not depend on the groups' names.
        """
        rank = np.argsort(np.argsort(self.sizes, axis=None, kind="stable")).reshape(self.sizes.shape)
        return self.errors[..., None] * _standard_normal(rank.size)[rank]

    def draws(self) -> Floats:
        """Values that the population's rates could have, of the same shape as `noise`."""
        return np.clip(self.expected[..., None] + self.noise, 0, 1)

    def probability(self, bound: Bound) -> float:
        """The probability that the population's rates meet the bound at every threshold."""
        system = bound.fairness.system(self.cells)
        return float(np.all([system.excess(each, each) <= 0 for each in self.draws()], axis=0).mean())

    def with_sizes(self, sizes: Floats) -> "RateEstimates":
        """As if they came from so many rows. Overfitting falls in proportion to the rows."""
        return replace(self, sizes=sizes, bias=self.bias * (self.sizes + 1) / (sizes + 1))

    def of_constant_model(self) -> "RateEstimates":
        """A model that gives everyone the same decision has the same rates on any rows, apart from its precision."""
        return self.with_sizes(np.where(self.cells.moving, self.sizes, _ENDLESS))

    def pooled_with(self, other: "RateEstimates") -> "RateEstimates":
        """Combined with estimates from other rows, each weighted by its size."""
        sizes = self.sizes + other.sizes
        expected = (self.expected * self.sizes + other.expected * other.sizes) / np.maximum(sizes, 1)
        return replace(self, sizes=sizes, bias=expected - self.rates)


@lru_cache(maxsize=4)
def _standard_normal(n_cells: int) -> Floats:
    """Fixed draws of shape (n_cells, n_draws). Each comes with its negative, so that high and low are treated alike."""
    half = np.random.default_rng(0).standard_normal((n_cells, min(_DRAWS, _MOST_VALUES // n_cells + 500) // 2))
    return np.hstack([half, -half])
