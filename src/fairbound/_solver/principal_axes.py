"""Quick solves on dense features that are nearly uncorrelated, with the strongest first.

Such are the principal components of kernel features. Most of them are so weak that the ridge penalty outweighs their
curvature, so only the leading block of ``H = X' diag(c) X + 2 diag(ridge)`` is formed, and the rest is taken to be the
ridge. That changes the Newton steps, but not the minimum that they lead to. Unless the ridge penalty is tiny, a wide
Hessian is factorised in single precision, and a large block also multiplies its weaker columns in single precision.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg.blas import ssyrk, strsv
from scipy.linalg.lapack import spotrf

from fairbound._data import Block, Blocks, Floats
from fairbound._solver.curvature import Hessian, Inverse, hessian
from fairbound._solver.newton import Minimum
from fairbound._solver.objective import Objective
from fairbound._solver.solve import Tolerance, minimise

_WEAK = 0.3  # a feature is left out if its curvature cannot exceed this share of its ridge penalty
_WIDE = 150  # a narrower block is quick enough in double precision, which is safer
_FEW_ACTIVE = 0.4  # active rows for each coefficient, below which the Woodbury factor of `hessian` is cheaper
_JITTER = 1e-6  # of the diagonal, which covers the rounding of single precision
_EXACT_COLUMNS = 16  # the strongest, whose rounding in single precision would swamp the gradient
_CACHED_VALUES = 1_200_000  # a smaller block fits in the processor's cache, and gains nothing from single precision
# Single precision is used if the weaker columns' mean squares add up to less than this many times the ridge penalty.
# Their rounding then adds less than 1e-6 to the duality gap.
_SAFE_STRENGTH = 1e7


@dataclass(frozen=True)
class _MixedPrecisionBlock(Block):
    """A block without an intercept, whose products with a vector take its weaker columns in single precision.

    Those products are limited by the speed of memory, so this halves their time on a large block.
    """

    @cached_property
    def _parts(self) -> tuple[Floats, Any]:
        return self.X[:, :_EXACT_COLUMNS].copy(), self.X[:, _EXACT_COLUMNS:].astype(np.float32)

    def scores(self, coef: Floats) -> Floats:
        strong, weak = self._parts
        return strong @ coef[:_EXACT_COLUMNS] + weak @ coef[_EXACT_COLUMNS:].astype(np.float32)

    def weighted_sum(self, values: Floats) -> Floats:
        strong, weak = self._parts
        return np.concatenate([strong.T @ values, weak.T @ values.astype(np.float32)])


class PrincipalAxes:
    """Minimises objectives on one dense block without an intercept.

    ``share``, shape (n_rows,), is each row's share of the data, and ``strength``, shape (n_coef,), is each feature's
    mean square. So ``H_jj <= max(c / share) * strength_j + 2 ridge_j``.

    This calls SciPy's BLAS between calls to NumPy's. Their two pools of threads slow each other down, so the caller
    should limit them to one thread.
    """

    def __init__(self, block: Block, share: Floats) -> None:
        self.block, self.share, self.strength = block, share, np.einsum("i,ij,ij->j", share, block.X, block.X)
        self._mixed = _MixedPrecisionBlock(block.X, block.code, block.weight, intercept=False)

    def minimise(self, objective: Objective, start: Minimum | None, tol: Tolerance) -> Minimum:
        """As the function `minimise`."""
        is_large = self.block.X.size > _CACHED_VALUES and len(self.strength) > _WIDE
        is_safe = self.strength[_EXACT_COLUMNS:].sum() < _SAFE_STRENGTH * objective.ridge.min()
        rows: Blocks[Block] = Blocks([self._mixed if is_large and is_safe else self.block])
        return minimise(rows, objective, start, tol, factorise=partial(self._hessian, is_safe))

    def _hessian(
        self,
        is_safe: bool,
        rows: Blocks[Block],
        curvatures: Blocks[Floats],
        ridge: Floats,
        stride: int,
        previous: Hessian | None,
    ) -> Hessian:
        (block,), (curvature,) = rows.parts, curvatures.parts
        if previous is not None and previous.gram is not None and stride == 1:
            width = len(previous.gram)
        else:
            strong = np.max(curvature / self.share) * self.strength > _WEAK * ridge
            width, previous = 1 + np.flatnonzero(strong).max(initial=0), None
        X, leading = block.X[:, :width], None
        if is_safe and stride == 1 and width >= _WIDE and np.count_nonzero(curvature) >= _FEW_ACTIVE * width:
            leading = _in_single_precision(X, curvatures, ridge[:width], previous)
        if leading is None:
            leading = hessian(Blocks([replace(block, X=X)]), curvatures, ridge[:width], stride)
        return Hessian(curvatures, leading.gram, partial(_with_ridge, leading.inverse, ridge[width:]))


def _in_single_precision(
    X: Floats, curvatures: Blocks[Floats], ridge: Floats, previous: Hessian | None
) -> Hessian | None:
    """The Hessian, which overwrites ``previous`` if few rows have changed. None if it rounds to indefinite."""
    (change,) = curvatures.parts
    gram: Any = None
    if previous is not None and previous.gram is not None and previous.gram.dtype == np.float32:
        difference = change - previous.curvatures.parts[0]
        if np.count_nonzero(difference) < np.count_nonzero(change):
            gram, change = previous.gram, difference
    if gram is None:
        gram = np.zeros((len(ridge), len(ridge)), np.float32, order="F")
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
