"""A sample of a long table that stands for all of it, so that most of a search need not read the rest."""

import numpy as np

from fairbound._data.backends.blocks import Block, Blocks, row_slices, stacked

_FEWEST_OF_A_CODE = 2000  # rows to keep of each code that has them, which tell its rate to about 0.01


def representative(rows: Blocks[Block], stride: int, n_rows: int) -> Blocks[Block]:
    """Every ``stride``-th of ``n_rows`` rows, in this process. Each code weighs what it does among all the rows.

    A rare code is sampled more densely.
    """
    parts = rows.gather(_drawn, stride, n_rows)
    X = stacked([each.X for each in parts]).astype(float, copy=False)
    code, weight = (np.concatenate([getattr(each, name) for each in parts]) for name in ("code", "weight"))
    return Blocks([Block(X[at], code[at], weight[at]) for at in row_slices(len(code), X.size / len(code))])


def _drawn(block: Block, stride: int, n_rows: int) -> Block:
    sizes = np.bincount(block.code, minlength=1)
    order = np.argsort(block.code.astype(np.min_scalar_type(len(sizes))), kind="stable")
    fewest = min(_FEWEST_OF_A_CODE, n_rows / stride / len(sizes)) * len(block) / n_rows
    strides = np.clip(sizes // max(fewest, 1), 1, stride).astype(np.intp)
    rank = np.arange(len(block)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chosen = np.sort(order[rank % np.repeat(strides, sizes) == 0])
    code, weight = block.code[chosen], block.weight[chosen]
    growth = np.bincount(block.code, block.weight)[code] / np.bincount(code, weight)[code]
    return Block(block.X[chosen], code, weight * growth)
