"""A random sample of coded rows, whose size does not depend on the number of rows or of blocks."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, CheckedData, Floats
from fairbound._data.backends.blocks import concatenated

_VALUES, _ROWS = 5_000_000, (10_000, 100_000)  # 40 MB, and rows that tell a large group's rate to about 0.003
_FEWEST_OF_A_CODE = 2000  # rows to keep of each code that has them; together they at most double the sample


def bounded_sample(data: CheckedData, n_codes: int, seed: int, share: float = 1) -> Block:
    """The sample, in this process. A rare code is sampled more densely, and each keeps its total weight.

    A sample that will be pooled with others takes only a ``share`` of the usual size.
    """
    sizes, n_values = data.rows.sum(_sizes, n_codes)
    size = share * np.clip(_VALUES * len(data) / max(n_values, 1), *_ROWS)
    chance = np.maximum(size / len(data), min(_FEWEST_OF_A_CODE, size / n_codes) / np.maximum(sizes, 1))
    sample = data.side(data.pick(partial(_drawn, chance), seed), True).rows.fold(concatenated)
    growth = data.weights(n_codes)[sample.code] / np.bincount(sample.code, sample.weight)[sample.code]
    return replace(sample, weight=sample.weight * growth)


def _sizes(block: Block, n_codes: int) -> tuple[NDArray[np.intp], int]:
    return np.bincount(block.code, minlength=n_codes), block.X.size


def _drawn(chance: Floats, block: Block, rng: np.random.Generator) -> NDArray[np.bool_]:
    return rng.random(len(block)) < chance[block.code]
