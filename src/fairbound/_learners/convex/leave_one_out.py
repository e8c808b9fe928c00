"""Approximate leave-one-out scores, which show how much a convex model overfits its rates.

Let row i have the features x_i, and let its weighted loss have the slope g_i and the curvature c_i. One Newton step
from the minimum gives the score that the row would have had if it had been left out of training:

    f_i + g_i h_i / (1 - c_i h_i),    h_i = x_i' H^-1 x_i.

See Rahnama Rad and Maleki, "A Scalable Estimate of the Out-of-Sample Prediction Error via Approximate Leave-One-Out
Cross-Validation", 2020. If a person has several rows, all of them are left out together: ``g_i h_i`` becomes the sum
of ``g_j x_i' H^-1 x_j`` over that person's rows j, and likewise ``c_i h_i``.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fairbound._data import Block, Blocks, Details, Floats, stacked
from fairbound._learners.oracle import LossWeights
from fairbound._rates import regroup
from fairbound._solver import SMOOTH, Duals, Minimum

_WIDTH = 0.15  # of the mean |score|: decisions are smoothed over this, so that the result does not hang on a few rows
_FULL_WIDTH_ROWS = 50_000  # with more rows it narrows in proportion, which bounds the work
_REACH = 5  # times the mean leverage: a row that would not reach the threshold even with so much is skipped
_GATHERED_ROWS, _SHARES = 20_000, 4096  # with repeated people: the rows that are used, and the steps of their share
_MOST_LEVERAGE = 0.9  # the Hessian is only approximate, so c_i h_i could otherwise reach 1
_HINGE = Duals(np.zeros(1), np.zeros(1), sharpness=5)  # the hinge, with its kink rounded


class _Model(NamedTuple):
    """A loss and its weights; R such that ``R R' = H^-1``; a threshold, and the width over which it is smoothed."""

    loss: str
    weights: LossWeights
    root: Floats
    threshold: float
    width: float


def leave_one_out(
    rows: Blocks[Block], loss: str, weights: LossWeights, minimum: Minimum, root: Callable[[], Floats], threshold: float
) -> Floats:
    """`Fit.bias` for a convex fit."""
    distance, weight, n_rows, has_people = rows.sum(_totals, minimum.scores, threshold, len(weights.a))
    model = _Model(loss, weights, root(), threshold, _WIDTH * distance / weight.sum() or 1.0)
    if has_people:  # a person's rows may lie in different blocks, so some people's rows are brought together
        share = np.ceil(_SHARES * min(1, _GATHERED_ROWS / n_rows)) / _SHARES
        X, *columns = zip(*rows.gather(_some_people, minimum.scores, share), strict=True)
        code, own_weight, person, scores = map(np.concatenate, columns)
        return _change(Block(stacked(X), code, own_weight, details=Details(person=person)), scores, model) / share
    # The leverages times the curvatures add up to at most the number of coefficients.
    curvature = _derivatives(loss, np.zeros(len(weight)), weights.a, weights.b)[1] @ weight
    reach = _REACH * min(len(minimum.coef), n_rows) / (curvature or 1) * (weights.a + weights.b)
    model = model._replace(width=model.width * min(1, _FULL_WIDTH_ROWS / n_rows))
    return rows.sum(_change_near_threshold, minimum.scores, model, reach)


def _totals(block: Block, scores: Floats, threshold: float, n_codes: int) -> tuple[float, Floats, int, bool]:
    distance, weight = block.weight @ np.abs(scores - threshold), np.bincount(block.code, block.weight, n_codes)
    return float(distance), weight.astype(float), len(block), block.details.person is not None


def _some_people(block: Block, scores: Floats, share: float) -> tuple[Any, ...]:
    person = block.details.person
    assert person is not None
    rows = np.flatnonzero(person % _SHARES < share * _SHARES)
    return block.X[rows], block.code[rows], block.weight[rows], person[rows], scores[rows]


def _change_near_threshold(block: Block, scores: Floats, model: _Model, reach: Floats) -> Floats:
    """``reach`` is, by code, how far leaving out a row of unit weight could move its score."""
    near = np.flatnonzero(np.abs(scores - model.threshold) < model.width + block.weight * reach[block.code])
    return _change(Block(block.X[near], block.code[near], block.weight[near]), scores[near], model)


def _change(block: Block, scores: Floats, model: _Model) -> Floats:
    whitened, (a, b, *_) = block.scores(model.root), model.weights

    def times_leverage(values: Floats) -> Floats:
        sums = values[:, None] * whitened
        if block.details.person is not None:
            person = np.unique(block.details.person, return_inverse=True)[1]
            sums = regroup(sums, person, len(person))[person]
        return np.einsum("ij,ij->i", sums, whitened)

    slope, curvature = _derivatives(model.loss, scores, block.weight * a[block.code], block.weight * b[block.code])
    left_out = scores + times_leverage(slope) / (1 - np.clip(times_leverage(curvature), 0, _MOST_LEVERAGE))
    before, after = (np.clip((each - model.threshold) / model.width, -1, 1) / 2 for each in (scores, left_out))
    return np.bincount(block.code, block.weight * (after - before), len(a)).astype(float)


def _derivatives(loss: str, scores: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The slope and the curvature. The hinge takes its curvature from the logistic loss, as its Hessian does."""
    if loss in SMOOTH:
        return SMOOTH[loss](scores, a, b)[1:]
    return _HINGE.loss(scores, a, b)[1], SMOOTH["logistic"](scores, a, b)[2]
