"""Solving with the Hessian: by Cholesky while it is small, by conjugate gradients once it is wide."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from fairbound._solver.blocks import Block, Blocks, Floats

Inverse = Callable[[Floats], Floats]
"""The inverse Hessian, or a close stand-in, times a vector or a matrix."""

WIDEST_FACTORED = 1500
_CG_STEPS = 100
_CG_RESIDUAL = 0.05


def invert(rows: Blocks[Block], bends: Blocks[Floats], ridge: Floats, stride: int = 1) -> Inverse:
    """The inverse of the Gram matrix weighted by each row's curvature, plus the ridge's own curvature."""
    if len(ridge) > WIDEST_FACTORED:
        diagonal = rows.sum(Block.gram_diagonal, bends) + 2 * ridge
        return partial(_conjugate_gradients, rows, bends, ridge, diagonal)
    hessian = rows.sum(Block.gram, bends, stride)
    diagonal = hessian.diagonal() + 2 * ridge
    jitter = 1e-14
    while True:  # collinear columns under a negligible ridge can round to an indefinite matrix
        np.fill_diagonal(hessian, diagonal * (1 + jitter))
        try:
            return partial(cho_solve, cho_factor(hessian, lower=True, check_finite=False), check_finite=False)
        except LinAlgError:
            if jitter > 1:
                raise ValueError("The features are too large to compute with. Rescale X.") from None
            jitter *= 1e3


def _conjugate_gradients(
    rows: Blocks[Block], bends: Blocks[Floats], ridge: Floats, diagonal: Floats, target: Floats
) -> Floats:
    """SciPy's `cg` takes one right-hand side; taking all at once shares each pass over the rows."""
    residual = target.reshape(len(target), -1).copy()
    solution, direction = np.zeros_like(residual), residual / diagonal[:, None]
    size = first = np.sum(residual * direction, axis=0)
    for _ in range(_CG_STEPS):
        if np.all(size <= _CG_RESIDUAL**2 * first):
            break
        product = rows.sum(_gram_times, bends, direction) + 2 * ridge[:, None] * direction
        step = size / np.maximum(np.sum(direction * product, axis=0), np.finfo(float).tiny)
        solution += step * direction
        residual -= step * product
        scaled = residual / diagonal[:, None]
        size, previous = np.sum(residual * scaled, axis=0), size
        direction = scaled + size / np.maximum(previous, np.finfo(float).tiny) * direction
    return solution.reshape(target.shape)


def _gram_times(block: Block, bend: Floats, vectors: Floats) -> Floats:
    return block.weighted_sum(bend[:, None] * block.scores(vectors))
