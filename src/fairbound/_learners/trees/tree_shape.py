"""A tree's shape, whichever library grew it: each node's two children, or -1 twice for a leaf. The root is node 0."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_DEPTH = 1000  # the libraries recurse once a level, and their contributions take memory by its square
_ROWS = 2**30  # what a pruned tree's root counts: LightGBM's counts are 32-bit, and must split without rounding to 0

Nodes = NDArray[np.intp]


def is_tree(children: Nodes) -> bool:
    """Whether every path from the root ends in a leaf, soon enough, and meets no other."""
    inner = children[children[:, 0] != -1]
    if np.any((inner < 1) | (inner >= len(children))) or len(np.unique(inner)) < inner.size:
        return False
    level = np.zeros(1, np.intp)
    for _ in range(MOST_DEPTH):
        level = children[level[children[level, 0] != -1]].ravel()
        if not len(level):
            return True
    return False


def pruned(children: Nodes, cover: NDArray[Any], taken: Nodes) -> tuple[Nodes, Nodes, Nodes]:
    """The tree that is left once each node with a ``taken`` child (not -1) is replaced by that child.

    Returns the nodes kept, their children, and row counts that every split shares out as it did ``cover``.
    """

    def settled(node: int) -> int:
        while taken[node] >= 0:
            node = taken[node]
        return node

    kept, counts, pairs = [settled(0)], [_ROWS], list[tuple[int, int]]()
    for node, count in zip(kept, counts, strict=True):  # both grow as they are read
        if (pair := children[node])[0] < 0:
            pairs.append((-1, -1))
            continue
        left = int(np.clip(round(count * cover[pair[0]] / cover[pair].sum()), 1, count - 1))
        pairs.append((len(kept), len(kept) + 1))
        kept += map(settled, pair)
        counts += left, count - left
    return np.array(kept), np.array(pairs), np.array(counts)
