"""A primal-dual interior-point method for quadratic programs with many bounded variables and few free ones.

It solves the optimality conditions in the free variables p, the bounded variables x and their multipliers z >= 0:

    M p + q - B' x - U' z_upper = 0
    B p + c = z_lower - z_upper
    0 <= x <= cap + U p,    z_lower x = 0,    z_upper (cap + U p - x) = 0

M + M' is positive semidefinite. The steps are Mehrotra's predictor and corrector (Nocedal and Wright, "Numerical
Optimization", section 16.6). The block of x in the Newton system is diagonal, so x is eliminated, and a step costs
O(n_bounded n_free^2). A general sparse solver does that dense elimination without BLAS, and is many times slower.
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgWarning, lu_factor, lu_solve

from fairbound._data import Floats

_MAX_ITER = 200
_TOLERANCE, _ACCEPTABLE = 1e-7, 1e-4  # relative errors: the one aimed at, and the worst that rounding may leave
_STEP_TO_BOUNDARY = 0.995


class Box(NamedTuple):
    """Some bounded variables: their rows of B, which are ``matrix`` at ``columns`` and 0 elsewhere, and their c.

    Their upper bound is ``cap``, or ``cap * p[scaled_by]``.
    """

    matrix: Floats
    columns: slice
    offset: float
    cap: float
    scaled_by: int | None = None


def interior_point(M: Floats, q: Floats, boxes: Sequence[Box], start: Floats) -> Floats:
    """The free variables at the solution. ``start`` must make every upper bound positive."""
    system = _System(M, q, boxes)
    half = (system.cap + system.upper(start)) / 2
    # distances and multipliers have shape (2, n_bounded): a row for the lower bounds and one for the upper.
    point = _Point(start, np.array([half, half]), np.ones((2, len(half))))
    least, best = np.inf, start
    for _ in range(_MAX_ITER):
        residuals, error = system.residuals(point)
        if error < least:
            least, best = error, point.free
        if error <= _TOLERANCE or not np.isfinite(error) or least <= _ACCEPTABLE < error:
            break
        # A singular system gives an error that is not finite, which ends the loop.
        with warnings.catch_warnings(action="ignore", category=LinAlgWarning):
            point = system.step(point, residuals)
    if least > _ACCEPTABLE:
        raise ArithmeticError(f"The interior-point method stopped at a relative error of {least:.1e}.")
    return best


class _Point(NamedTuple):
    """An iterate, or a direction."""

    free: Floats
    distances: Floats
    multipliers: Floats

    def moved(self, direction: "_Point", share: float) -> "_Point":
        """A full step, or ``share`` of the way to where a distance or a multiplier reaches 0 if that is shorter."""
        fastest = -min((direction.distances / self.distances).min(), (direction.multipliers / self.multipliers).min())
        length = share / max(fastest, share)
        return _Point(*(now + length * change for now, change in zip(self, direction, strict=True)))


class _System:
    """The optimality conditions, with products by B and U computed one box at a time."""

    def __init__(self, M: Floats, q: Floats, boxes: Sequence[Box]) -> None:
        sizes = [len(box.matrix) for box in boxes]
        self.M, self.q = M, q
        self.boxes = [
            (box, slice(end - len(box.matrix), end)) for box, end in zip(boxes, np.cumsum(sizes), strict=True)
        ]
        self.offset = np.repeat([box.offset for box in boxes], sizes)
        self.cap = np.repeat([box.cap if box.scaled_by is None else 0.0 for box in boxes], sizes)

    def scores(self, free: Floats) -> Floats:
        """B p."""
        return np.concatenate([box.matrix @ free[box.columns] for box, _ in self.boxes])

    def upper(self, free: Floats) -> Floats:
        """U p."""
        product = np.zeros(len(self.cap))
        for box, rows in self.boxes:
            if box.scaled_by is not None:
                product[rows] = box.cap * free[box.scaled_by]
        return product

    def transposed(self, for_scores: Floats, for_upper: Floats) -> Floats:
        """B' for_scores + U' for_upper."""
        product = np.zeros(len(self.q))
        for box, rows in self.boxes:
            product[box.columns] += for_scores[rows] @ box.matrix
            if box.scaled_by is not None:
                product[box.scaled_by] += box.cap * for_upper[rows].sum()
        return product

    def residuals(self, point: _Point) -> tuple[tuple[Floats, Floats], float]:
        """The two equations' residuals, and the largest relative error among them and the duality gap."""
        free, distances, (z_lower, z_upper) = point
        linear, scores = self.M @ free + self.q, self.scores(free) + self.offset
        of_free, of_bounded = linear - self.transposed(distances[0], z_upper), scores - z_lower + z_upper
        errors = (
            np.abs(of_free).max() / (1 + np.abs(linear).max()),
            np.abs(of_bounded).max() / (1 + np.abs(scores).max()),
            np.vdot(distances, point.multipliers) / (1 + abs(free @ self.M @ free) + abs(self.offset @ distances[0])),
        )
        return (of_free, of_bounded), float(np.max(errors))

    def step(self, point: _Point, residuals: tuple[Floats, Floats]) -> _Point:
        """The next iterate. Both directions use one factorisation."""
        (of_free, of_bounded), (_, distances, multipliers) = residuals, point
        d_lower, d_upper = curvature = multipliers / distances
        weight = 1 / (d_lower + d_upper)
        factors = lu_factor(self._schur_complement(weight, d_lower, d_upper), check_finite=False)

        def direction(target: Floats | float) -> _Point:
            """Newton's direction toward ``distances * multipliers = target``."""
            change = target / distances - multipliers
            shift = weight * (change[0] - change[1] - of_bounded)
            free = lu_solve(factors, self.transposed(shift, change[1] + d_upper * shift) - of_free, check_finite=False)
            upper, scores = self.upper(free), self.scores(free)
            moves = np.array([shift - weight * (scores - d_upper * upper), weight * (scores + d_lower * upper) - shift])
            return _Point(free, moves, change - curvature * moves)

        predictor = direction(0.0)
        trial, gap = point.moved(predictor, 1), np.mean(distances * multipliers)
        centring = (np.mean(trial.distances * trial.multipliers) / gap) ** 3
        return point.moved(direction(centring * gap - predictor.distances * predictor.multipliers), _STEP_TO_BOUNDARY)

    def _schur_complement(self, weight: Floats, d_lower: Floats, d_upper: Floats) -> Floats:
        """M + U' D_upper U + (B + D_upper U)' W (B - D_upper U), with W = diag(weight); shape (n_free, n_free)."""
        schur = self.M.copy()
        for (matrix, columns, _, cap, scaled_by), rows in self.boxes:
            scaled = matrix * np.sqrt(weight[rows, None])
            schur[columns, columns] += scaled.T @ scaled
            if scaled_by is not None:
                share = cap * d_upper[rows] * weight[rows]
                schur[scaled_by, columns] += (coupling := share @ matrix)
                schur[columns, scaled_by] -= coupling
                schur[scaled_by, scaled_by] += cap * share @ d_lower[rows]
        return schur
