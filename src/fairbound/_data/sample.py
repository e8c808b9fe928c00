"""A sample of a long table that stands for all of it, so that most of a search need not read the rest."""

import numpy as np

from fairbound._data.blocks import Block, Blocks, row_slices, stacked

_FEWEST_OF_A_KIND = 2000  # rows to keep of each kind that has them, which tell its rate to about 0.01


def representative(rows: Blocks[Block], stride: int, n_rows: int) -> Blocks[Block]:
    """Every ``stride``-th of ``n_rows`` rows, in this process. Each kind weighs what it does among all the rows.

    A rare kind is sampled more densely.
    """
    parts = rows.gather(_drawn, stride, n_rows)
    X = stacked([each.X for each in parts]).astype(float, copy=False)
    kind, weight = (np.concatenate([getattr(each, name) for each in parts]) for name in ("kind", "weight"))
    return Blocks([Block(X[at], kind[at], weight[at]) for at in row_slices(len(kind), X.size / len(kind))])


def _drawn(block: Block, stride: int, n_rows: int) -> Block:
    sizes = np.bincount(block.kind, minlength=1)
    order = np.argsort(block.kind.astype(np.min_scalar_type(len(sizes))), kind="stable")
    fewest = min(_FEWEST_OF_A_KIND, n_rows / stride / len(sizes)) * len(block) / n_rows
    strides = np.clip(sizes // max(fewest, 1), 1, stride).astype(np.intp)
    rank = np.arange(len(block)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chosen = np.sort(order[rank % np.repeat(strides, sizes) == 0])
    kind, weight = block.kind[chosen], block.weight[chosen]
    growth = np.bincount(block.kind, block.weight)[kind] / np.bincount(kind, weight)[kind]
    return Block(block.X[chosen], kind, weight * growth)
