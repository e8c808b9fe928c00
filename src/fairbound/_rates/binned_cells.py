"""Cells whose rates are those within strata, or those of estimated groups, as plain shares of weighted bins.

Both are linear in the decisions. Within strata, a row counts by how much rarer its stratum is in its cell than among
all the rows. With estimated groups it counts in every cell, by the regression's own weights, which may be negative.
"""

from dataclasses import replace

import numpy as np

from fairbound._base import MOST_LISTED, FairnessError, argument
from fairbound._data import BinMeans, Bins, Floats
from fairbound._rates.arithmetic import share_of
from fairbound._rates.cells import Cells
from fairbound._rates.counts import Counts
from fairbound._rates.inference.estimated_groups import Moments
from fairbound._rates.inference.strata import MOST_SET_ASIDE


def by_bin(cells: Cells, bins: Bins, means: BinMeans, rows: Counts, which: str = "") -> Cells:
    """The cells over the bins of some rows. ``which`` says what rows those are, if a rate is undefined on them."""
    if rows.moments:
        assert means.chances is not None
        return replace(cells, groups=_unmixed(cells, rows.moments, which) @ means.chances.T)
    groups = cells.groups[:, bins.group]
    return replace(cells, groups=groups * _rarity(cells, rows, which)[:, bins.stratum] if rows.strata else groups)


def _unmixed(cells: Cells, moments: Moments, which: str) -> Floats:
    if len(lost := np.flatnonzero(~(moments.evidence(cells).total > 0))):
        raise FairnessError(
            f"The rate is undefined for {', '.join(map(cells.describe, lost[:MOST_LISTED]))}{which}: the probabilities "
            "do not tell such rows from the others. Give probabilities that differ from row to row, merge columns, or "
            f"leave small groups out with {argument('min_group_size')}."
        )
    return cells.groups @ moments.unmixing


def _rarity(cells: Cells, counts: Counts, which: str) -> Floats:
    """By cell and stratum, the stratum's share of all the rows over its share of the cell's."""
    found = [counts.within_strata(own) for own in cells.per_comparison()]
    sizes = np.vstack([each.sizes for each in found])
    shares = np.vstack([np.broadcast_to(each.shares, each.sizes.shape) for each in found])
    if len(holes := np.argwhere((shares > 0) & (sizes == 0))):
        names = ", ".join(f"{cells.describe(cell)} in {counts.strata[at]!r}" for cell, at in holes[:MOST_LISTED])
        raise FairnessError(
            f"Groups are compared within every stratum, but there are no rows{which} of {names}"
            f"{f' and {len(holes) - MOST_LISTED:,} more' * (len(holes) > MOST_LISTED)}, so no bound can hold. "
            f"Merge strata or groups, or leave small groups out with {argument('min_group_size')}."
        )
    aside = np.concatenate([each.set_aside for each in found])
    if aside.max() > MOST_SET_ASIDE:
        raise FairnessError(
            f"{aside.max():.0%} of the rows{which} of {cells.describe(int(aside.argmax()))} lie in strata that hold no "
            "other group, so no bound can cover that group. Merge strata, or leave those rows out."
        )
    return np.nan_to_num(share_of(shares * sizes.sum(axis=1, keepdims=True), sizes))
