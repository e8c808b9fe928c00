"""The rates as a function of the accepted weight of each group-label code, and the Jacobian of that function.

Most rates are linear in the accepted weight. Precision is a quotient of two linear sums, so an optimiser keeps the
sums up to date, and derives the rates from them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._rates.cells import Cells

_NOBODY = 1e-12  # a smaller denominator is only the rounding error of a running sum
_LEAST_DENOMINATOR = 0.01  # keeps the Jacobian finite where almost no one in a group is accepted
_UNDEFINED = -1.0  # stands for a rate over nobody, because no constraint admits it


@dataclass(frozen=True)
class RateMap:
    """``sums = matrix @ accepted``. The sums are a vector, or a matrix with a model in each column.

    Attributes:
        matrix: Shape (n_rates + n_quotients, n_codes). The numerator of every rate, and then the denominator of each
            quotient.
        quotients: The positions of the rates whose denominator depends on the decisions.
    """

    matrix: Floats
    quotients: NDArray[np.intp]

    @classmethod
    def of(cls, cells: Cells, weight: Floats) -> "RateMap":
        """The map for rows with this total weight of each code."""
        quotients, size = np.flatnonzero(cells.moving), (cells.within @ weight)[:, None]
        return cls(np.vstack([cells.member / size, (cells.within / size)[quotients]]), quotients)

    def __len__(self) -> int:
        return len(self.matrix) - len(self.quotients)

    def rates(self, sums: Floats) -> Floats:
        if not len(self.quotients):
            return sums
        rates, among = sums[: len(self)].copy(), sums[len(self) :]
        quotients = rates[self.quotients] / np.maximum(among, _NOBODY)
        rates[self.quotients] = np.where(among > _NOBODY, quotients, _UNDEFINED)
        return rates

    def jacobian(self, sums: Floats) -> Floats:
        """The derivative of each rate in the accepted weight of each code, shape (n_rates, n_codes)."""
        if not len(self.quotients):
            return self.matrix
        jacobian, among = self.matrix[: len(self)].copy(), np.maximum(sums[len(self) :], _LEAST_DENOMINATOR)[:, None]
        rates = np.abs(self.rates(sums)[self.quotients, None])
        jacobian[self.quotients] = (jacobian[self.quotients] - rates * self.matrix[len(self) :]) / among
        return jacobian
