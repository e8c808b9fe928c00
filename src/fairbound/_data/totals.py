"""What one pass tells of some rows before anything is learned from them."""

from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from fairbound._data.backends.blocks import Block, Blocks, Floats
from fairbound._data.coding import GroupLabelCoding


class Totals(NamedTuple):
    """Totals of some rows.

    Attributes:
        sizes: The rows in each block.
        weights: The weight of each code, up to the last that occurs. Estimated groups share a row by their chances.
        extremes: The lowest and the highest weight of a row.
        gain: The weighted sum of the sizes of the rows' gains.
        detailed: Whether the rows have gains, strata or estimated groups.
    """

    sizes: list[int]
    weights: Floats
    extremes: tuple[float, float]
    gain: float
    detailed: bool

    @classmethod
    def of(cls, rows: Blocks[Block]) -> "Totals":
        return rows.fold(_merged, _of_block)


def _of_block(block: Block) -> Totals:
    (gain, stratum, chances, *_), weight = block.details, block.weight
    if chances is None:
        weights = np.bincount(block.code, weight).astype(float)
    else:
        label = np.eye(2)[GroupLabelCoding(block.code.max(initial=0) + 1).favourable[block.code] * 1]
        weights = (chances.T @ (weight[:, None] * label)).ravel()
    extremes = weight.min(initial=np.inf), weight.max(initial=-np.inf)
    size = 0 if gain is None else float(weight @ np.abs(gain))
    return Totals([len(block)], weights, extremes, size, any(each is not None for each in (gain, stratum, chances)))


def _merged(parts: list[Totals]) -> Totals:
    sizes, weights, extremes, gains, detailed = zip(*parts, strict=True)
    lowest, highest = zip(*extremes, strict=True)
    by_code = np.array([sum(own) for own in zip_longest(*weights, fillvalue=0.0)])
    return Totals(list(chain(*sizes)), by_code, (min(lowest), max(highest)), sum(gains), any(detailed))
