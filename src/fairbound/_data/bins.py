"""Bins of similar rows, for training with strata, gains or estimated groups.

The search gives every row with one code the same cost. So each group is divided into *bins*: rows of one stratum with
about the same gain and about the same group probabilities. The search treats each bin as a group. If the rows have none
of these details, the bins are the groups themselves.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data.backends.blocks import Block, Floats
from fairbound._data.checked_data import CheckedData
from fairbound._data.coding import GroupLabelCoding

_FINEST = 8.0  # levels in each factor of e of a gain, so that those of one bin are within 7% of their mean
_CHANCE_LEVELS = 8  # times as many from a chance of 0 to 1
_SLIGHT = 0.05  # of the mean size of a gain: below it, levels are evenly spaced
_WANTED, _EACH = 1024, 16  # so many bins cost the search little, and each group in each stratum may have so many
MOST_BINS = 10_000  # the search keeps a number for each bin and each feature


class BinMeans(NamedTuple):
    """Of some rows: the weight by code, and by bin the mean gain and the mean chances, if the rows have them."""

    weight: Floats
    gain: Floats | None
    chances: Floats | None


class _Grid(NamedTuple):
    coarse: GroupLabelCoding
    fineness: float
    unit: float

    def keys(self, block: Block) -> NDArray[np.uint64]:
        """The group and the stratum in the high bits, and a hash of the levels in the low ones."""
        (gain, stratum, chances, *_), levels = block.details, [np.zeros(len(block))]
        if gain is not None:
            levels.append(np.sign(gain) * np.ceil(self.fineness * np.arcsinh(np.abs(gain) / self.unit)))
        if chances is not None:
            size = abs(chances).sum(axis=1)  # above 1 only for a row of known group, which stands for several
            levels += list(np.rint(self.fineness * _CHANCE_LEVELS * chances.T / size))
            levels += [] if block.details.known is None else [np.ceil(self.fineness * np.log(size).round(6))]
        mixed = np.random.default_rng(0).integers(2**40, size=len(levels)) @ np.array(levels, np.int64) % 2**40
        return ((self.coarse.group[block.code] << 52) + ((0 if stratum is None else stratum) << 40) + mixed).astype(
            np.uint64
        )


@dataclass(frozen=True, eq=False)
class Bins:
    """Each bin's group and stratum, and how a row's bin is found."""

    group: NDArray[np.intp]
    stratum: NDArray[np.intp]
    grid: _Grid
    keys: NDArray[np.uint64] | None = None

    @classmethod
    def of(cls, intake: CheckedData, coding: GroupLabelCoding) -> "Bins":
        """The finest bins of these rows that are few enough."""
        grid = _Grid(coding, 0, _SLIGHT * intake.totals.gain / intake.totals.weights.sum() or 1)
        if not intake.totals.detailed:
            return cls(np.arange(coding.n_groups), np.zeros(coding.n_groups, np.intp), grid)
        if (least := len(intake.rows.fold(_distinct, _keys, grid))) > MOST_BINS:
            raise ValueError(
                f"The groups and strata have {least:,} combinations, and the limit for training is {MOST_BINS:,}. "
                "Merge strata or groups."
            )
        grid, most = grid._replace(fineness=_FINEST), np.clip(_EACH * least, _WANTED, 3 * MOST_BINS)
        while len(keys := intake.rows.fold(_distinct, _keys, grid)) > most:
            grid = grid._replace(fineness=grid.fineness / 2)
        return cls((keys >> 52).astype(np.intp), (keys >> 40).astype(np.intp) % 2**12, grid, keys)

    @property
    def coding(self) -> GroupLabelCoding:
        return GroupLabelCoding(len(self.group))

    @property
    def plain(self) -> bool:
        """Whether the bins are the groups."""
        return self.keys is None

    @property
    def stratum_code(self) -> NDArray[np.intp]:
        """For each code, a number that it shares with those of the same group, stratum and label."""
        place = np.unique(np.column_stack([self.group, self.stratum]), axis=0, return_inverse=True)[1].ravel()
        return self.coding.of(place[self.coding.group], self.coding.favourable)

    def refine(self, intake: CheckedData) -> CheckedData:
        """The rows, with codes by bin."""
        return intake if self.plain else replace(intake, rows=intake.rows.map(_refined, self))

    def coarsen(self, intake: CheckedData) -> CheckedData:
        """Refined rows, with codes by group again."""
        table = self.coding.of(self.group[self.coding.group], self.coding.favourable)
        return intake if self.plain else replace(intake, rows=intake.rows.map(renumbered, table))

    def means(self, refined: CheckedData) -> BinMeans:
        if self.plain:
            return BinMeans(refined.weights(len(self.coding)), None, None)
        weight, gain, chances = refined.rows.sum(_sums, self.coding)
        size = np.maximum(self.coding.by_group(weight).sum(axis=1), np.finfo(float).tiny)
        return BinMeans(weight, gain / size if gain.size else None, chances / size[:, None] if chances.size else None)


def renumbered(block: Block, table: NDArray[np.intp]) -> Block:
    """The rows, with each code replaced by its entry in a table."""
    return replace(block, code=table[block.code])


def _keys(block: Block, grid: _Grid) -> NDArray[np.uint64]:
    return np.unique(grid.keys(block))


def _distinct(parts: list[NDArray[np.uint64]]) -> NDArray[np.uint64]:
    return np.unique(np.concatenate(parts))


def _refined(block: Block, bins: Bins) -> Block:
    assert bins.keys is not None
    bin_of_row = np.searchsorted(bins.keys, bins.grid.keys(block))
    return replace(block, code=bins.coding.of(bin_of_row, bins.grid.coarse.favourable[block.code]))


def _sums(block: Block, coding: GroupLabelCoding) -> tuple[Floats, Floats, Floats]:
    def by_bin(values: Floats) -> Floats:
        return np.bincount(coding.group[block.code], block.weight * values, coding.n_groups).astype(float)

    (gain, _, chances, *_), nothing = block.details, np.empty(0)
    return (
        np.bincount(block.code, block.weight, len(coding)).astype(float),
        nothing if gain is None else by_bin(gain),
        nothing if chances is None else np.column_stack(list(map(by_bin, chances.T))),
    )
