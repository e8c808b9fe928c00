"""The problem that the search solves.

With ``accepted``, shape (n_codes,), the weight of the rows of each group-label code that a model accepts:

    minimise  error @ accepted + constant   subject to   A @ rates(accepted) <= b.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from fairbound._data import Floats, GroupLabelCoding
from fairbound._rates import Cells, Counts, RateMap, System


class Constraints(Protocol):
    """All that the search reads of a bound."""

    @property
    def fixed_shares(self) -> tuple[float | None, ...]:
        """The share of the rows that each threshold must select. The model's own comes first, and is None if free."""

    @property
    def exact(self) -> "Constraints":
        """The constraints without any margin. They are what ``predict`` must meet on the validation set."""

    def constrained_cells(self, cells: Cells) -> Cells:
        """The rates that are constrained at each threshold: these, and perhaps everyone's selection rate."""

    def system(self, cells: Cells, band: float = 0, inset: float = 0) -> System:
        """The linear constraints. Fixed shares may be missed by ``band``. Other rows move in by ``inset``."""


@dataclass(frozen=True)
class ConstrainedProblem:
    """The costs and the constraints. With tiers, each threshold has its own copy of the codes and of the rows.

    Attributes:
        weight: Shape (n_codes,). The total weight of each code.
        error: Shape (n_codes,). What accepting a unit of weight costs more than rejecting it.
        reference: Shape (n_codes,). The weight that the unconstrained model accepts, where the Jacobian is taken.
        selection_price: Shape (n_codes,). The Lagrange multiplier of the constraint "selection rate = target".
            Subtracting it from each row's cost keeps models with equal selection rates in the same order, and removes
            the incentive to miss the target.
        band: How far a fixed selection rate may be missed while the threshold is held still.
        tie_band: How far it may be missed once the threshold has been moved to meet it, because of tied scores.
        inset: How far inside the constraints to stay.
        offsets: Shape (n_rates,). With cross-fitting, how far the rates of ``predict`` were found to lie above the
            out-of-fold rates. The exact constraints must then also hold for the rates plus these offsets.
        compares_groups: If false, only the constraints on single rates apply, such as a cap or a floor.
    """

    cells: Cells
    constraints: Constraints
    weight: Floats
    error: Floats
    n_rows: int
    reference: Floats | None = None
    selection_price: Floats | float = 0
    band: float = 0
    tie_band: float = 0
    inset: float = 0
    offsets: Floats | None = None
    compares_groups: bool = True

    @property
    def has_fixed_rate(self) -> bool:
        """Whether any threshold must select a given share of the rows."""
        return self.constraints.fixed_shares != (None,)

    @cached_property
    def system(self) -> System:
        system = self.constraints.system(self.cells, self.tie_band, self.inset * (self.offsets is None))
        if self.offsets is not None:
            exact = self.constraints.exact.system(self.cells, self.tie_band, self.inset)
            system = replace(system, limits=(*system.limits, *(each.shifted(self.offsets) for each in exact.limits)))
        single = tuple(limit for limit in system.limits if not limit.is_comparison)
        return system if self.compares_groups else replace(system, limits=single)

    @cached_property
    def with_narrow_band(self) -> "ConstrainedProblem":
        """The problem for moves that leave the thresholds where they are."""
        return replace(self, tie_band=self.band) if self.has_fixed_rate else self

    @property
    def coding(self) -> GroupLabelCoding:
        return self.system.cells.coding

    @cached_property
    def rate_map(self) -> RateMap:
        return RateMap.of(self.system.cells, self.weight)

    @cached_property
    def jacobian(self) -> Floats:
        """The derivative of the rates in the accepted weight, shape (n_rates, n_codes)."""
        accepted = self.weight if self.reference is None else self.reference
        return self.rate_map.jacobian(self.rate_map.matrix @ accepted)

    @cached_property
    def unit_cost(self) -> Floats:
        """What a unit of accepted weight adds to the cost, shape (n_codes,)."""
        return self.error - self.selection_price

    @cached_property
    def resolution(self) -> Floats:
        """About how far one row moves each rate, shape (n_rates,)."""
        return np.abs(self.jacobian).max(axis=1) * self.weight.sum() / self.n_rows

    def sums(self, counts: Counts) -> Floats:
        return self.rate_map.matrix @ counts.by_code[1]

    def rates(self, counts: Counts) -> Floats:
        return self.rate_map.rates(self.sums(counts))

    def violation(self, counts: Counts) -> Floats:
        return self.system.violation(self.rates(counts))

    def cost(self, counts: Counts) -> float:
        """The total cost of the wrong decisions. Deciding every row wrongly costs about 1."""
        return float(np.abs(self.unit_cost) @ np.where(self.unit_cost < 0, *counts.by_code))

    def is_feasible(self, counts: Counts) -> bool:
        return bool(self.system.admits(self.system.cells.rates(counts.weights)))
