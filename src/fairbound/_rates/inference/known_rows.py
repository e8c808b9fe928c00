"""What the rows of known group add to the uncertainty of estimated groups' rates.

`_data.known_groups.memberships` gives each row a weight in each group, and the three terms that are summed here.
"""

from typing import NamedTuple

import numpy as np

from fairbound._data import Floats
from fairbound._rates.arithmetic import share_of
from fairbound._rates.cells import Cells


class KnownSums(NamedTuple):
    """Weighted sums, each by group, label and decision.

    Attributes:
        members: The rows that are known to be of the group.
        excess: The expected square of a row's weight in the group, less the actual square. It is near 0 unless some
            kind of row is hardly ever known, in which case the known rows understate the sampling error.
        tilt: How the counts would change if the probabilities were right about the groups' sizes, and the known rows
            disagreed only because some groups are more often known.
    """

    members: Floats
    excess: Floats
    tilt: Floats

    @classmethod
    def of(cls, sums: Floats) -> "KnownSums":
        return cls(*sums.swapaxes(0, 1))


class KnownRows(NamedTuple):
    """For each cell: its effective number of known members, and the variance and the shift that those sums imply.

    ``unseen`` is the part of one over the cell's worth in rows that the known rows do not show.
    """

    members: Floats
    unseen: Floats
    variance: Floats
    shift: Floats

    @classmethod
    def of(cls, cells: Cells, counts: Floats, sums: KnownSums, squares: KnownSums) -> "KnownRows":
        """``counts`` are by group, label and decision, and ``squares`` are the sums with each weight squared."""
        rates, total, among = cells.rates(counts).clip(0, 1), cells.counts(counts)[1], cells.masks[:, 1]
        residuals = cells.masks[:, 0] - rates[:, None, None] * among
        excess = np.tensordot(cells.groups, squares.excess, 1).clip(0)
        found = (
            share_of(cells.counts(sums.members)[1] ** 2, cells.counts(squares.members)[1]),
            share_of((excess * among).sum(axis=(1, 2)), total**2),
            share_of((excess * residuals**2).sum(axis=(1, 2)), total**2),
            cells.rates(counts + sums.tilt).clip(0, 1) - rates,
        )
        return cls(*np.nan_to_num(found))

    def for_people(self, kept: Floats) -> "KnownRows":
        """``kept`` is each cell's effective number of people over its effective number of rows."""
        unseen, variance = (np.nan_to_num(share_of(each, kept)) for each in (self.unseen, self.variance))
        return KnownRows(self.members * kept, unseen, variance, self.shift)
