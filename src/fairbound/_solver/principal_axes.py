"""Quick approximate Hessians for dense features that are nearly uncorrelated, with the strongest first.

Such are the principal components of kernel features. Most of them are so weak that the ridge penalty outweighs their
curvature, so only the leading block of ``H = X' diag(c) X + 2 diag(ridge)`` is formed, and the rest is taken to be the
ridge. A wide block is factorised in single precision. Neither shortcut changes the solution, because the gradient and
the stopping criterion stay exact.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.blas import ssyrk, strsv
from scipy.linalg.lapack import spotrf

from fairbound._data import Block, Blocks, Floats
from fairbound._solver.curvature import Hessian, Inverse, hessian

_WEAK = 0.3  # a feature is left out if its curvature cannot exceed this share of its ridge penalty
_WIDE = 150  # a narrower block is quick enough in double precision, which is safer
_FEW_ACTIVE = 0.4  # active rows for each coefficient, below which the Woodbury factor of `hessian` is cheaper
_JITTER = 1e-6  # of the diagonal, which covers the rounding of single precision


class PrincipalAxes:
    """A replacement for `hessian`, for one dense block without an intercept.

    ``share``, shape (n_rows,), is each row's share of the data, and ``strength``, shape (n_coef,), is each feature's
    mean square. So ``H_jj <= max(c / share) * strength_j + 2 ridge_j``.

    This calls SciPy's BLAS between calls to NumPy's. Their two pools of threads slow each other down, so the caller
    should limit them to one thread.
    """

    def __init__(self, share: Floats, strength: Floats) -> None:
        self.share, self.strength = share, strength

    def __call__(
        self, rows: Blocks[Block], curvatures: Blocks[Floats], ridge: Floats, stride: int, previous: Hessian | None
    ) -> Hessian:
        (block,), (curvature,) = rows.parts, curvatures.parts
        if previous is not None and previous.gram is not None and stride == 1:
            width = len(previous.gram)
        else:
            strong = np.max(curvature / self.share) * self.strength > _WEAK * ridge
            width, previous = 1 + np.flatnonzero(strong).max(initial=0), None
        X, leading = block.X[:, :width], None
        if width >= _WIDE and np.count_nonzero(curvature[::stride]) >= _FEW_ACTIVE * width and stride == 1:
            leading = _in_single_precision(X, curvatures, ridge[:width], previous)
        if leading is None:
            leading = hessian(Blocks([replace(block, X=X)]), curvatures, ridge[:width], stride)
        return Hessian(curvatures, leading.gram, partial(_with_ridge, leading.inverse, ridge[width:]))


def _in_single_precision(
    X: Floats, curvatures: Blocks[Floats], ridge: Floats, previous: Hessian | None
) -> Hessian | None:
    """The Hessian, updated from ``previous`` if few rows have changed. None if rounding makes it indefinite."""
    (change,) = curvatures.parts
    gram: Any = np.zeros((len(ridge), len(ridge)), np.float32, order="F")
    if previous is not None and previous.gram is not None and previous.gram.dtype == np.float32:
        difference = change - previous.curvatures.parts[0]
        if np.count_nonzero(difference) < np.count_nonzero(change):
            gram, change = previous.gram.copy("F"), difference
    for sign in (1, -1):
        if len(chosen := np.flatnonzero(sign * change > 0)):
            scaled = X[chosen].astype(np.float32)
            scaled *= np.sqrt(sign * change[chosen], dtype=np.float32)[:, None]
            gram = ssyrk(sign, scaled.T, 1, gram, overwrite_c=True)  # only the upper triangle
    matrix = gram.copy("F")
    np.fill_diagonal(matrix, (np.abs(gram.diagonal()) + 2 * ridge) * (1 + _JITTER))
    upper, failed = spotrf(matrix, overwrite_a=True, clean=False)
    if failed or not np.isfinite(upper.diagonal()).all():
        return None
    return Hessian(curvatures, gram, lambda target: strsv(upper, strsv(upper, target, trans=1)))


def _with_ridge(leading: Inverse, ridge: Floats, target: Floats) -> Floats:
    """Solve for the leading coefficients with their Hessian, and for the others with their ridge alone."""
    width = len(target) - len(ridge)
    return np.concatenate([leading(target[:width]), target[width:] / (2 * ridge)])
