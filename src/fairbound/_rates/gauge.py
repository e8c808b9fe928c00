"""Rates as a function of the weight accepted of each kind, for whatever moves decisions and must follow the rates.

Most are linear in it. Precision is a quotient of two linear sums, so *sums* are what is kept up to date.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._rates.cells import Cells

_NOBODY = 1e-12  # a share of a cell that is only the running sums' rounding
_FEWEST = 0.01  # slopes are taken as if this share of a cell were accepted at least, or they would be endless
UNDEFINED = -1.0  # a rate over nobody: no bound admits it


@dataclass(frozen=True)
class Gauge:
    """The sums are ``tracks @ accepted``: each rate's numerator, and then the denominators of those ``moving``.

    Sums may be a vector, or a matrix with a model in each column.
    """

    tracks: Floats
    moving: NDArray[np.intp]

    @classmethod
    def of(cls, cells: Cells, weight: Floats) -> "Gauge":
        """Given the whole weight of each kind."""
        moving, size = np.flatnonzero(cells.moving), (cells.within @ weight)[:, None]
        return cls(np.vstack([cells.member / size, (cells.within / size)[moving]]), moving)

    def __len__(self) -> int:
        return len(self.tracks) - len(self.moving)

    def rates(self, sums: Floats) -> Floats:
        if not len(self.moving):
            return sums
        rates, among = sums[: len(self)].copy(), sums[len(self) :]
        rates[self.moving] = np.where(among > _NOBODY, rates[self.moving] / np.maximum(among, _NOBODY), UNDEFINED)
        return rates

    def slopes(self, sums: Floats) -> Floats:
        """What a unit of accepted weight of each kind adds to each rate."""
        if not len(self.moving):
            return self.tracks
        slopes, among = self.tracks[: len(self)].copy(), np.maximum(sums[len(self) :], _FEWEST)[:, None]
        rates = np.abs(self.rates(sums)[self.moving, None])
        slopes[self.moving] = (slopes[self.moving] - rates * self.tracks[len(self) :]) / among
        return slopes
