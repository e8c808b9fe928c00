"""What the search is after: the least cost of errors, with the rates inside the bound's system."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairbound._data import Floats, Kinds
from fairbound._rates import Bound, Cells, Counts, Gauge, System


@dataclass(frozen=True)
class Goal:
    """The cells and their bound, by sort. With tiers, the kinds and the rows are those of a copy for each cut-off.

    Attributes:
        weight: Each kind's total.
        net: What accepting a unit of each kind costs more than rejecting it.
        start: The weight of each kind that the model without a bound accepts, where the pushes are worked out.
        toll: What is taken off ``net`` at a pinned cut-off. That favours no model over another that selects as many,
            and leaves nothing to be gained by straying from the share.
        band: How far a pinned share may be missed on the way, before the cut-off is moved to meet it.
        ties: How far it may be missed even there.
        inset: How far inside the bound to stay, since the last recount found a model outside it.
    """

    cells: Cells
    bound: Bound
    weight: Floats
    net: Floats
    n_rows: int
    start: Floats | None = None
    toll: Floats | float = 0
    band: float = 0
    ties: float = 0
    inset: float = 0

    @cached_property
    def system(self) -> System:
        return self.bound.system(self.cells, self.ties, self.inset)

    @cached_property
    def narrow(self) -> "Goal":
        """The goal for moves that leave the cut-offs where they are."""
        return replace(self, ties=self.band) if self.bound.is_pinned else self

    @property
    def kinds(self) -> Kinds:
        return self.system.cells.kinds

    @cached_property
    def gauge(self) -> Gauge:
        return Gauge.of(self.system.cells, self.weight)

    @cached_property
    def share(self) -> Floats:
        """What a unit of accepted weight of each kind adds to each of the system's rates, at the start."""
        return self.gauge.slopes(self.gauge.tracks @ (self.weight if self.start is None else self.start))

    @cached_property
    def accepting(self) -> Floats:
        """What a unit of accepted weight of each kind adds to the cost."""
        return self.net - self.toll

    def sums(self, tally: Counts) -> Floats:
        return self.gauge.tracks @ tally.by_kind[1]

    def rates(self, tally: Counts) -> Floats:
        return self.gauge.rates(self.sums(tally))

    def cost(self, tally: Counts) -> float:
        return float(np.abs(self.accepting) @ np.where(self.accepting < 0, *tally.by_kind))

    def is_met(self, tally: Counts) -> bool:
        """Whether counted decisions meet the bound."""
        return bool(self.system.admits(self.system.cells.rates(tally.weights)))

    @cached_property
    def grain(self) -> Floats:
        """About how far one row moves each rate."""
        return np.abs(self.share).max(axis=1) * self.weight.sum() / self.n_rows
