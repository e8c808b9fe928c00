"""Approximate leave-one-out scores, which show how much a convex model overfits its rates.

Let row i have the features x_i, and let its weighted loss have the slope g_i and the curvature c_i. One Newton step
from the minimum gives the score that the row would have had if it had been left out of training:

    f_i + g_i h_i / (1 - c_i h_i),    h_i = x_i' H^-1 x_i.

See Rahnama Rad and Maleki, "A Scalable Estimate of the Out-of-Sample Prediction Error via Approximate Leave-One-Out
Cross-Validation", 2020. If a person has several rows, all of them are left out together: ``g_i h_i`` becomes the sum
of ``g_j x_i' H^-1 x_j`` over that person's rows j, and likewise ``c_i h_i``.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fairbound._data import Block, Blocks, Details, Floats, stacked
from fairbound._learners.oracle import LossWeights
from fairbound._rates import regroup
from fairbound._solver import SMOOTH, Minimum

_WIDTH = 0.15  # of the mean |score|: decisions are smoothed over this, so that the result does not hang on a few rows
_FULL_WIDTH_ROWS = 50_000  # with more rows it narrows in proportion, which bounds the work
_REACH = 5  # times the mean leverage: a row that would not reach the threshold even with so much is skipped
_GATHERED_ROWS, _SHARES = 20_000, 4096  # with repeated people: the rows that are used, and the steps of their share
_MOST_LEVERAGE = 0.9  # the Hessian is only approximate, so c_i h_i could otherwise reach 1


def leave_one_out(
    rows: Blocks[Block], loss: str, weights: LossWeights, minimum: Minimum, root: Callable[[], Floats], threshold: float
) -> Floats:
    """`Fit.leave_one_out` for a convex fit. ``root`` gives R such that ``R R' = H^-1``."""
    distance, weight, curvature, n_rows, has_people = rows.sum(_totals, minimum.scores, threshold, loss, weights)
    if has_people:  # a person's rows may lie in different blocks, so some people's rows are brought together
        share = np.ceil(_SHARES * min(1, _GATHERED_ROWS / n_rows)) / _SHARES
        X, code, weights_of_rows, person, scores = zip(*rows.gather(_some_people, minimum.scores, share), strict=True)
        block = Block(
            stacked(X),
            np.concatenate(code),
            np.concatenate(weights_of_rows),
            details=Details(person=np.concatenate(person)),
        )
        return (
            _change(
                block,
                np.concatenate(scores),
                threshold,
                loss,
                weights,
                root(),
                _WIDTH * distance / weight or 1.0,
                np.inf,
            )
            / share
        )
    width = _WIDTH * distance / weight * min(1, _FULL_WIDTH_ROWS / n_rows) or 1.0
    most = _REACH * min(len(minimum.coef), n_rows) / (curvature or 1)
    return rows.sum(_change, minimum.scores, threshold, loss, weights, root(), width, most)


def _totals(block: Block, scores: Floats, threshold: float, loss: str, weights: LossWeights) -> tuple[Any, ...]:
    """The rows' distance from the threshold, weight, curvature at 0 and number, and whether they have people."""
    weight = np.bincount(block.code, block.weight, len(weights.a))
    curvature = SMOOTH[loss](np.zeros(len(weight)), weights.a, weights.b)[2] @ weight
    return (
        block.weight @ np.abs(scores - threshold),
        weight.sum(),
        curvature,
        len(block),
        block.details.person is not None,
    )


def _some_people(block: Block, scores: Floats, share: float) -> tuple[Any, ...]:
    person = block.details.person
    assert person is not None
    rows = np.flatnonzero(person % _SHARES < share * _SHARES)
    return block.X[rows], block.code[rows], block.weight[rows], person[rows], scores[rows]


def _change(
    block: Block,
    scores: Floats,
    threshold: float,
    loss: str,
    weights: LossWeights,
    root: Floats,
    width: float,
    most: float,
) -> Floats:
    """``most`` is a generous guess at h_i. Only the rows that could then reach the threshold are computed."""
    near = np.flatnonzero(
        np.abs(scores - threshold)
        < width + most * block.weight * (weights.a + weights.b + np.finfo(float).tiny)[block.code]
    )
    code, weight, scores = block.code[near], block.weight[near], scores[near]
    whitened = Block(block.X[near], code, weight).scores(root)

    def times_leverage(values: Floats) -> Floats:
        sums = values[:, None] * whitened
        if block.details.person is not None:
            person = np.unique(block.details.person[near], return_inverse=True)[1]
            sums = regroup(sums, person, len(person))[person]
        return np.einsum("ij,ij->i", sums, whitened)

    _, slope, curvature = SMOOTH[loss](scores, weight * weights.a[code], weight * weights.b[code])
    left_out = scores + times_leverage(slope) / (1 - np.clip(times_leverage(curvature), 0, _MOST_LEVERAGE))
    before, after = (np.clip(each - threshold, -width, width) / (2 * width) for each in (scores, left_out))
    return np.bincount(code, weight * (after - before), len(weights.a)).astype(float)
