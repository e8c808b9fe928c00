"""Solving ``H d = g`` for the Hessian ``H = X' diag(c) X + 2 diag(ridge)``, which has shape (n_coef, n_coef).

``c``, shape (n_rows,), is the second derivative of each row's weighted loss. H is factorised by Cholesky. If few rows
have any curvature, the Woodbury identity gives a smaller factor, and if H is wide, conjugate gradients replace it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.blas import dtrsv

from fairbound._data import Block, Blocks, Floats, dense

Inverse = Callable[[Floats], Floats]
"""Multiplies a vector or a matrix by the inverse Hessian, or by an approximation of it."""

WIDEST_FACTORED = 1500  # forming the Hessian grows with the square of the width, and factorising with the cube
_CG_STEPS = 100  # each is a pass over the rows, and a truncated solve still gives a descent direction
_CG_RESIDUAL = 0.05  # a rough direction will do, since the next Newton step corrects it
_EVEN_RIDGE = 0.5  # smallest penalty / largest; below this, the Woodbury identity loses precision
_FEW_ACTIVE = 0.6  # active rows for each coefficient, below which the Woodbury factor is the cheaper one
_PROBES = 4  # each row's leverage is then rough, but only sums over many rows are used
_JITTERS = np.logspace(-14, 1, 6)  # collinear columns under a negligible ridge can round to indefinite


@dataclass(frozen=True)
class Hessian:
    """The Gram matrix weighted by each row's curvature (None if it was not formed), and its inverse with the ridge.

    ``upper`` is the Cholesky factor U in ``H = U' U``, if that was computed.
    """

    curvatures: Blocks[Floats]
    gram: Floats | None
    inverse: Inverse
    upper: Floats | None = None

    def inverse_root(self, rows: Blocks[Block], ridge: Floats) -> Floats:
        """R, shape (n_coef, k), such that ``R R' = H^-1``. Without a factor, that holds only on average.

        R is then ``H^-1 V / sqrt(k)``, where the k columns of V are random with the covariance H.
        """
        if self.upper is not None:
            return np.asarray(np.linalg.inv(self.upper), float)
        seeds = np.random.SeedSequence(0).spawn(len(rows.parts) + 1)
        of_ridge = np.sqrt(2 * ridge)[:, None] * np.random.default_rng(seeds.pop()).normal(size=(len(ridge), _PROBES))
        return self.inverse(rows.sum(_random_sums, self.curvatures, Blocks(seeds)) + of_ridge) / np.sqrt(_PROBES)


Factorise = Callable[[Blocks[Block], Blocks[Floats], Floats, int, Hessian | None], Hessian]
"""`hessian`, or another function with its arguments."""


def hessian(
    rows: Blocks[Block],
    curvatures: Blocks[Floats],
    ridge: Floats,
    stride: int = 1,
    previous: Hessian | None = None,
) -> Hessian:
    """Form and factorise the Hessian, from every ``stride``-th row, or by the rows changed since ``previous``."""
    if len(ridge) > WIDEST_FACTORED:
        diagonal = rows.sum(Block.gram_diagonal, curvatures) + 2 * ridge
        return Hessian(curvatures, None, partial(_conjugate_gradients, rows, curvatures, ridge, diagonal))
    # The smoothed hinge has curvature only in the few active rows near its kink.
    if ridge.min() > _EVEN_RIDGE * ridge.max() and curvatures.sum(np.count_nonzero) < _FEW_ACTIVE * len(ridge):
        active = np.vstack(rows.gather(_active_rows, curvatures), dtype=float) / np.sqrt(2 * ridge)
        with suppress(np.linalg.LinAlgError):
            upper = np.asarray(np.linalg.cholesky(active @ active.T + np.eye(len(active))), float).T
            return Hessian(curvatures, None, partial(_woodbury, active, upper, np.sqrt(2 * ridge)))
    if previous is None or previous.gram is None:
        gram = rows.sum(Block.gram, curvatures, stride)
    else:
        gram = previous.gram + rows.sum(_gram_change, curvatures, previous.curvatures)
    diagonal = np.abs(gram.diagonal()) + 2 * ridge
    for jitter in _JITTERS:
        matrix = gram.copy()
        np.fill_diagonal(matrix, diagonal * (1 + jitter))
        with suppress(np.linalg.LinAlgError):
            upper = np.asarray(np.linalg.cholesky(matrix), float).T
            return Hessian(curvatures, gram, partial(_substitute, upper), upper)
    if previous is not None:
        return hessian(rows, curvatures, ridge)
    raise ValueError("The features are too large to compute with. Rescale X.")


def _substitute(upper: Floats, target: Floats) -> Floats:
    """Solve with a Cholesky factor, a column at a time.

    NumPy and SciPy each bring their own BLAS threads, and alternating between the two pools is several times
    slower than one thread. So NumPy factorises, and SciPy lends only a routine that uses no threads.
    """
    columns = target.reshape(len(target), -1).T
    return np.array([dtrsv(upper, dtrsv(upper, column, trans=1)) for column in columns]).T.reshape(target.shape)


def _random_sums(block: Block, curvature: Floats, seed: np.random.SeedSequence) -> Floats:
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (len(block), _PROBES))
    return block.weighted_sum(np.sqrt(curvature)[:, None] * signs)


def _active_rows(block: Block, curvature: Floats) -> Floats:
    """``sqrt(c_i) x_i`` for each row with ``c_i > 0``, shape (n_active, n_coef)."""
    chosen = np.flatnonzero(curvature)
    rows = np.column_stack([dense(block.X[chosen]), *[np.ones(len(chosen))] * block.intercept])
    return rows * np.sqrt(curvature[chosen])[:, None]


def _woodbury(active: Floats, upper: Floats, root: Floats, target: Floats) -> Floats:
    """With ``R = diag(root)`` and ``B = active``: ``H^-1 = R^-1 (I - B' (I + B B')^-1 B) R^-1``."""
    scaled = (target.T / root).T
    return ((scaled - active.T @ _substitute(upper, active @ scaled) if len(active) else scaled).T / root).T


def _gram_change(block: Block, curvature: Floats, previous: Floats) -> Floats:
    return block.gram(curvature - previous)


def _conjugate_gradients(
    rows: Blocks[Block], curvatures: Blocks[Floats], ridge: Floats, diagonal: Floats, target: Floats
) -> Floats:
    """Conjugate gradients with a diagonal (Jacobi) preconditioner, for each column of ``target``.

    SciPy's `cg` takes one right-hand side. Solving for all of them at once shares each pass over the rows.
    """
    residual = target.reshape(len(target), -1).copy()
    solution, direction = np.zeros_like(residual), residual / diagonal[:, None]
    size = first = np.sum(residual * direction, axis=0)
    for _ in range(_CG_STEPS):
        if np.all(size <= _CG_RESIDUAL**2 * first):
            break
        product = rows.sum(_gram_times, curvatures, direction) + 2 * ridge[:, None] * direction
        step = size / np.maximum(np.sum(direction * product, axis=0), np.finfo(float).tiny)
        solution += step * direction
        residual -= step * product
        scaled = residual / diagonal[:, None]
        size, previous = np.sum(residual * scaled, axis=0), size
        direction = scaled + size / np.maximum(previous, np.finfo(float).tiny) * direction
    return solution.reshape(target.shape)


def _gram_times(block: Block, curvature: Floats, vectors: Floats) -> Floats:
    return block.weighted_sum(curvature[:, None] * block.scores(vectors))
