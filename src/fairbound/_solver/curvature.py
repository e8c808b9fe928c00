"""Solving with the Hessian: by Cholesky while it is small, by conjugate gradients once it is wide."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.blas import dtrsv

from fairbound._data import Block, Blocks, Floats, dense

Inverse = Callable[[Floats], Floats]
"""The inverse Hessian, or a close stand-in, times a vector or a matrix."""

WIDEST_FACTORED = 1500  # forming the Hessian grows with the square of the width, and factorising with the cube
_CG_STEPS = 100  # each is a pass over the rows, and a step cut short still leads downhill
_CG_RESIDUAL = 0.05  # a rough direction will do, since the next Newton step corrects it
_EVEN_RIDGE = 0.5  # the weakest penalty over the strongest; an uneven one costs the Woodbury identity its digits
_FEW_BENT = 0.6  # rows for each coefficient, below which their products cost less than the full factor
_JITTERS = np.logspace(-14, 1, 6)  # collinear columns under a negligible ridge can round to indefinite


@dataclass(frozen=True)
class Hessian:
    """The Gram matrix weighted by each row's curvature (None if it was not formed), and its inverse with the ridge."""

    bends: Blocks[Floats]
    gram: Floats | None
    inverse: Inverse


def hessian(
    rows: Blocks[Block],
    bends: Blocks[Floats],
    ridge: Floats,
    stride: int = 1,
    previous: Hessian | None = None,
) -> Hessian:
    """Form and factorise the Hessian, from every ``stride``-th row, or by the rows changed since ``previous``."""
    if len(ridge) > WIDEST_FACTORED:
        diagonal = rows.sum(Block.gram_diagonal, bends) + 2 * ridge
        return Hessian(bends, None, partial(_conjugate_gradients, rows, bends, ridge, diagonal))
    # Few rows bend a hinge, and then it is quicker to factorise among the rows.
    if ridge.min() > _EVEN_RIDGE * ridge.max() and bends.sum(np.count_nonzero) < _FEW_BENT * len(ridge):
        bent = np.vstack(rows.gather(_bent_rows, bends), dtype=float) / np.sqrt(2 * ridge)
        with suppress(np.linalg.LinAlgError):
            upper = np.asarray(np.linalg.cholesky(bent @ bent.T + np.eye(len(bent))), float).T
            return Hessian(bends, None, partial(_woodbury, bent, upper, np.sqrt(2 * ridge)))
    if previous is None or previous.gram is None:
        gram = rows.sum(Block.gram, bends, stride)
    else:
        gram = previous.gram + rows.sum(_gram_change, bends, previous.bends)
    diagonal = np.abs(gram.diagonal()) + 2 * ridge
    for jitter in _JITTERS:
        matrix = gram.copy()
        np.fill_diagonal(matrix, diagonal * (1 + jitter))
        with suppress(np.linalg.LinAlgError):
            return Hessian(bends, gram, partial(_substitute, np.asarray(np.linalg.cholesky(matrix), float).T))
    if previous is not None:
        return hessian(rows, bends, ridge)
    raise ValueError("The features are too large to compute with. Rescale X.")


def _substitute(upper: Floats, target: Floats) -> Floats:
    """Solve with a Cholesky factor, a column at a time.

    NumPy and SciPy each bring their own BLAS threads, and alternating between the two pools is several times
    slower than one thread. So NumPy factorises, and SciPy lends only a routine that uses no threads.
    """
    columns = target.reshape(len(target), -1).T
    return np.array([dtrsv(upper, dtrsv(upper, column, trans=1)) for column in columns]).T.reshape(target.shape)


def _bent_rows(block: Block, bend: Floats) -> Floats:
    """The rows with any curvature, scaled so that their Gram matrix is the block's part of the Hessian."""
    chosen = np.flatnonzero(bend)
    rows = np.column_stack([dense(block.X[chosen]), *[np.ones(len(chosen))] * block.intercept])
    return rows * np.sqrt(bend[chosen])[:, None]


def _woodbury(bent: Floats, upper: Floats, root: Floats, target: Floats) -> Floats:
    scaled = (target.T / root).T
    return ((scaled - bent.T @ _substitute(upper, bent @ scaled) if len(bent) else scaled).T / root).T


def _gram_change(block: Block, bend: Floats, previous: Floats) -> Floats:
    return block.gram(bend - previous)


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
