"""Which rows are learned from, which are held out for the report, and which are set aside to certify on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TRAINING, HELD_OUT, CERTIFICATION = range(3)


class Shares(NamedTuple):
    """The share of the rows to hold out, the share of the others to certify on, and the seed."""

    held_out: float = 0
    certification: float = 0
    seed: int = 0

    def sides(self, n_rows: int, *salt: int) -> NDArray[np.int8]:
        """Each row's side. The draw sees no row, because stratifying by label would void a certificate."""
        rank = np.random.default_rng([self.seed, *salt] if salt else self.seed).permutation(n_rows)
        n_held_out = min(round(self.held_out * n_rows), n_rows - 1)
        n_aside = n_held_out + min(round(self.certification * (n_rows - n_held_out)), n_rows - n_held_out - 1)
        return np.select([rank < n_held_out, rank < n_aside], [HELD_OUT, CERTIFICATION], TRAINING).astype(np.int8)
