"""Quicker storage of the same training rows. The model that results is the same, but for rounding.

Indicator columns mostly hold one value, also once a user has standardised them. Subtracting that value leaves a
sparse matrix, and the intercept makes up for it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from fairbound._data import Block, Floats, dense
from fairbound._learners.convex.oracle import ConvexOracle
from fairbound._learners.rule import Rule
from fairbound._solver import SMOOTH, WIDEST_FACTORED

_SAMPLED_ROWS = 300  # of a block, to estimate its density from
_DENSEST = 0.2
_MOST_PAIRS = 4_000_000  # 48 MB


def with_sparse_storage(oracle: ConvexOracle, n_rows: int) -> ConvexOracle:
    """The same problem, on sparse rows if that pays, and with their pairs kept if there are few."""
    seen = (oracle.sample or oracle).rows.fold(_first, _sampled)
    # Newton's steps are the same wherever the origin lies. The hinge's stop and conjugate gradients are not.
    shiftable = oracle.loss in SMOOTH and len(oracle.ridge) < WIDEST_FACTORED and not sparse.issparse(seen.X)
    if shiftable and np.mean((usual := _usual_values(seen.X)) != seen.X) <= _DENSEST:
        return _with_pairs(_shifted(oracle, usual), n_rows)
    return _with_pairs(oracle, n_rows) if sparse.issparse(seen.X) else oracle


def _shifted(oracle: ConvexOracle, usual: Floats) -> ConvexOracle:
    rule, sample = partial(_shifted_back, oracle.rule, usual), oracle.sample and _shifted(oracle.sample, usual)
    return replace(oracle, rows=oracle.rows.map(_without, usual), rule=rule, sample=sample)


def _with_pairs(oracle: ConvexOracle, n_rows: int) -> ConvexOracle:
    sample = oracle.sample and _with_pairs(oracle.sample, oracle.sample.rows.sum(len))
    return replace(oracle, rows=oracle.rows.map(_keeping_pairs, _MOST_PAIRS / n_rows), sample=sample)


def _keeping_pairs(block: Block, most_in_a_row: float) -> Block:
    if not sparse.issparse(block.X):
        return block
    counts = np.diff(block.X.indptr).astype(float)
    return replace(block, keeps_pairs=bool(counts @ (counts + 1) / 2 <= most_in_a_row * len(block)))


def _sampled(block: Block) -> Block:
    return block.thinned(len(block) // _SAMPLED_ROWS + 1)


def _first(blocks: list[Block]) -> Block:
    return next((each for each in blocks if len(each)), blocks[0])


def _usual_values(X: Floats) -> Floats:
    """Each dense column's majority value, or 0 where it has none."""
    sample = np.sort(X, axis=0)
    middle = sample[len(sample) // 2].astype(float)
    return np.where(np.mean(sample == middle, axis=0) > 0.5, middle, 0)


def _without(block: Block, usual: Floats) -> Block:
    block = replace(block, X=dense(block.X))
    n_rows, width = block.X.shape
    places = np.flatnonzero(usual != block.X)
    starts = np.searchsorted(places, width * np.arange(n_rows + 1))
    columns = places - np.repeat(width * np.arange(n_rows), np.diff(starts))
    layout = columns.astype(np.int32), starts.astype(np.int32)
    return replace(block, X=sparse.csr_array((block.X.take(places) - usual[columns], *layout), (n_rows, width)))


def _shifted_back(rule: Callable[[Floats], Rule], usual: Floats, coef: Floats) -> Rule:
    return rule(np.concatenate([coef[:-1], coef[-1:] - usual @ coef[:-1]]))
