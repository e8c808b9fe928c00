"""What the search is after: the least cost of errors, with the rates inside the bound's system."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairbound._data import Floats
from fairbound._rates import Bound, Cells, System, Tally


@dataclass(frozen=True)
class Goal:
    """The cells and their bound, with each kind of row's total weight and the price of a wrong decision on it."""

    cells: Cells
    bound: Bound
    weight: Floats
    price: Floats
    n_rows: int

    @cached_property
    def system(self) -> System:
        return self.bound.system(self.cells)

    @cached_property
    def share(self) -> Floats:
        """What a unit of accepted weight of each kind adds to each of the system's rates."""
        member = self.system.cells.member
        return member / (member @ self.weight)[:, None]

    @cached_property
    def accepting(self) -> Floats:
        """What a unit of accepted weight of each kind adds to the cost."""
        return np.where(self.cells.kinds.favourable, -self.price, self.price)

    def rates(self, tally: Tally) -> Floats:
        return self.share @ tally.by_kind[1]

    def cost(self, tally: Tally) -> float:
        return float(self.price @ np.where(self.cells.kinds.favourable, *tally.by_kind))

    def is_met(self, tally: Tally) -> bool:
        """Whether counted decisions meet the bound."""
        return bool(self.system.admits(self.system.cells.rates(tally)))

    @cached_property
    def grain(self) -> Floats:
        """About how far one row moves each rate."""
        return self.share.max(axis=1) * self.weight.sum() / self.n_rows
