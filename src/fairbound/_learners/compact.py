"""Quicker storage of the same training rows. The model that results is the same, but for rounding.

Indicator columns mostly hold one value, also once a user has standardised them. Subtracting that value leaves a
sparse matrix, and the intercept makes up for it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from fairbound._data import Block, Floats
from fairbound._learners.convex import ConvexFamily
from fairbound._learners.family import Rule
from fairbound._solver import SMOOTH, WIDEST_FACTORED

_SAMPLED_ROWS = 100  # of each block
_DENSEST = 0.2
_MOST_PAIRS = 4_000_000  # 48 MB


def compacted(family: ConvexFamily) -> ConvexFamily:
    """The same problem, on sparse rows if that pays, and with their pairs kept if there are few."""
    # Newton's steps are the same wherever the origin lies. The hinge's stop and conjugate gradients are not.
    shiftable = family.loss in SMOOTH and len(family.ridge) < WIDEST_FACTORED
    if shiftable and (usual := family.rows.fold(_first, _usual_values)) is not None:
        unusual, cells = family.rows.sum(_count_unusual, usual)
        if unusual <= _DENSEST * cells:
            rule = partial(_shifted_back, family.rule, usual)
            family = replace(family, rows=family.rows.map(_without, usual), rule=rule)
    if family.rows.sum(_count_pairs) <= _MOST_PAIRS:
        family = replace(family, rows=family.rows.map(partial(replace, keeps_pairs=True)))
    return family


def _sample(block: Block) -> Floats:
    return block.X[:: len(block) // _SAMPLED_ROWS + 1]


def _usual_values(block: Block) -> Floats | None:
    """Each dense column's majority value, or 0 where it has none."""
    if sparse.issparse(block.X) or not len(block):
        return None
    sample = np.sort(_sample(block), axis=0)
    middle = sample[len(sample) // 2].astype(float)
    return np.where(np.mean(sample == middle, axis=0) > 0.5, middle, 0)


def _first(found: list[Floats | None]) -> Floats | None:
    return next((each for each in found if each is not None), None)


def _count_unusual(block: Block, usual: Floats) -> tuple[float, int]:
    if sparse.issparse(block.X):
        return np.inf, 0
    sample = _sample(block)
    return float(np.count_nonzero(sample != usual)), sample.size


def _without(block: Block, usual: Floats) -> Block:
    n_rows, width = block.X.shape
    places = np.flatnonzero(usual != block.X)
    rows, columns = np.divmod(places, width)
    starts = np.searchsorted(rows, np.arange(n_rows + 1))
    layout = columns.astype(np.int32), starts.astype(np.int32)
    return replace(block, X=sparse.csr_array((block.X[rows, columns] - usual[columns], *layout), (n_rows, width)))


def _count_pairs(block: Block) -> float:
    if not sparse.issparse(block.X):
        return np.inf
    counts = np.diff(block.X.indptr).astype(float)
    return float(counts @ (counts + 1) / 2)


def _shifted_back(rule: Callable[[Floats], Rule], usual: Floats, coef: Floats) -> Rule:
    return rule(np.concatenate([coef[:-1], coef[-1:] - usual @ coef[:-1]]))
