"""Correcting estimated groups by the rows whose group is known.

Each row's probabilities are replaced by the augmented inverse-probability weights of Robins, Rotnitzky and Zhao:

    a = q + known / pi * (one_hot(group) - q)

Here q is the probability of each group and pi the probability that the group is known. Both are cross-fitted,
ridge-penalised logistic regressions on the given probabilities, the label, and the features or the decisions.
The weights sum to 1 in each row, and some are negative. Counts weighted by them are unbiased if either model is right,
provided that whether a group is known does not depend on the group itself, given those columns.

The data can contradict that assumption in one way: the known rows may imply other group sizes than the probabilities
do. Either the probabilities are then miscalibrated, which does no harm, or some group is more likely to be known. The
second explanation multiplies each group's odds in q by a constant. `KnownSums` carries its effect to the limits.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from fairbound._data.backends.blocks import Details, Floats, row_slices
from fairbound._data.features.frames import Parsed
from fairbound._data.hashing import row_hashes
from fairbound._data.known_groups.design import Design

_FOLDS = 4
_PENALTIES = 300, 30, 3  # on each coefficient, in units of the log-likelihood; cross-validation chooses one
_GROUP_CASE_PENALTY = 1.0  # so that q stays near the given probabilities if few rows are known
_KNOWN_CASE_PENALTY = 0.01  # so that pi is near 0 for a label or a decision that has no known rows
_LEAST_CHANCE = 1e-3  # a probability of 0 can be wrong, so the model of q starts no lower
_MOST_FITTED = 20_000  # known rows, and as many others; more would hardly change the models
_FEWEST_SHARING = 30  # no known row stands for more than one in so many of all the rows
_UNSEEN_ROWS = 0.5  # known rows that are expected among rows of a kind that has none
_TILTING_STEPS = 30
_HASHED = 16  # columns, which are enough to tell rows apart


def corrected_memberships(
    details: Details,
    known: NDArray[np.intp],
    n_groups: int,
    cases: Sequence[Any],
    numbers: Sequence[Any] = (),
    features: Parsed | None = None,
    copies: Floats | None = None,
) -> Details:
    """The details with the weights ``a`` as their chances, and with the terms of `KnownSums`.

    Args:
        details: The rows' details. A row whose probabilities are blank keeps its known group, or else stays unknown.
        known: Each row's known group, or -1.
        n_groups: How many groups there are, apart from the unknown one.
        cases: Columns of true and false that the rates depend on: the label and any decisions.
        numbers: Other columns that the models should use, such as scores and weights.
        features: The features, in training.
        copies: How many people each row stands for.
    """
    assert details.chances is not None
    given, is_known = details.chances[:, :n_groups], known >= 0
    copies = (np.ones(len(known)) if copies is None else copies) * given.any(axis=1)
    member, start = np.equal.outer(known, np.arange(n_groups)), np.log(np.maximum(given, _LEAST_CHANCE))
    indicators = [np.ones(len(known)), *cases, *(cases[0] & other for other in cases[1:])]
    indicators.append(given.max(axis=1) == 1)  # in case the probabilities were overwritten where the group is known
    design = Design.of(np.column_stack(indicators), [start - start.mean(axis=1, keepdims=True), *numbers], features)
    # The rows are shuffled by their contents, so that their own order does not matter.
    order = np.argsort(row_hashes(np.hstack([design.cases, design.numbers[:, :_HASHED]]), known + 1), kind="stable")
    folds = _folds(order, copies, details.person)

    counted = order[copies[order] > 0]
    sample, others = (_thinned(counted[is_known[counted] == side], folds) for side in (True, False))
    q = _predicted(design, member, start, [sample], _GROUP_CASE_PENALTY, folds)
    outcome = np.column_stack([is_known, ~is_known])
    pi = _predicted(design, outcome, np.zeros(outcome.shape), [sample, others], _KNOWN_CASE_PENALTY, folds)
    pi, n_rows = _calibrated(pi[:, 0], is_known, copies)[:, None], copies.sum()
    a = q + is_known[:, None] * np.minimum(1 / pi, max(n_rows / _FEWEST_SHARING, 1)) * (member - q)

    has_estimate, chances = copies[:, None] > 0, details.chances.copy()
    chances[is_known] = 0
    chances[:, :n_groups] = np.where(has_estimate, a, member)
    terms = np.zeros((len(known), 3, chances.shape[1]))
    terms[:, 0, :n_groups] = member
    terms[:, 1, :n_groups] = has_estimate * (q**2 + q * (1 - q) / pi - a**2)
    # Only the rows of unknown group can make up the difference between the sizes, so only their odds are multiplied.
    unknown = copies * (1 - pi[:, 0])
    sizes = np.maximum(unknown @ q + copies @ (given - q), 0)
    terms[:, 2, :n_groups] = has_estimate * (1 - pi) * (_tilted(q, unknown, sizes) - q)
    return details._replace(chances=chances, known=terms)


def _folds(order: NDArray[np.intp], copies: Floats, person: NDArray[np.int64] | None) -> Floats:
    """How many of each row's copies lie in each fold. They are dealt out in turn, and a person's stay together."""
    first = np.empty(len(order))
    first[order] = np.cumsum(copies[order]) - copies[order]
    turn = (np.arange(_FOLDS) - (first if person is None else person % _FOLDS)[:, None]) % _FOLDS
    return np.ceil((copies[:, None] - turn) / _FOLDS)


def _thinned(rows: NDArray[np.intp], folds: Floats) -> tuple[NDArray[np.intp], Floats]:
    """A systematic sample of the rows, and their weights by fold, with which they stand for all."""
    stride = len(rows) // _MOST_FITTED + 1
    stride += stride % 2 == 0  # an even stride would miss some folds
    return rows[::stride], stride * folds[rows[::stride]]


def _predicted(
    design: Design,
    outcome: NDArray[np.bool_],
    start: Floats,
    samples: list[tuple[NDArray[np.intp], Floats]],
    case_penalty: float,
    folds: Floats,
) -> Floats:
    """Each row's out-of-fold probability of each outcome, with ``start`` added to the logits."""
    rows, weights = map(np.concatenate, zip(*samples, strict=True))
    X, y, offset, weight = design.matrix(rows), outcome[rows], start[rows], weights.sum(axis=1)
    is_case = np.arange(X.shape[1]) < design.cases.shape[1]

    def cross_validated() -> Iterator[list[Floats]]:
        """The folds' coefficients under ever weaker penalties, for as long as they predict better."""
        coef, least = np.zeros((X.shape[1], y.shape[1])), np.inf
        for strength in _PENALTIES:
            penalty, fits, loss = np.where(is_case, case_penalty, strength)[:, None], [], 0.0
            for own in weights.T:
                fits.append(coef := _logistic(X, y, offset, weight - own, penalty, coef))
                loss -= own @ (log_softmax(offset + X @ coef, axis=1) * y).sum(axis=1)
            if loss >= least:
                return
            least = loss
            yield fits

    *_, fits = cross_validated()
    shares, found = folds / np.maximum(folds.sum(axis=1, keepdims=True), 1), np.zeros(start.shape)
    for part in row_slices(len(start), min(X.shape[1], 1000)):
        own = design.matrix(part)
        for coef, share in zip(fits, shares[part].T, strict=True):
            found[part] += share[:, None] * softmax(start[part] + own @ coef, axis=1)
    return found


def _calibrated(predicted: Floats, is_known: NDArray[np.bool_], copies: Floats) -> Floats:
    """The isotonic regression of being known on its prediction.

    It follows a sharp rule, such as "only above a certain score", that a logistic curve would smooth over.
    """
    from scipy.optimize import isotonic_regression

    counted = copies > 0
    place = np.unique(predicted[counted].round(9), return_inverse=True)[1]
    rows, known = (np.bincount(place, each[counted]) for each in (copies, copies * is_known))
    found = isotonic_regression(known / rows, weights=rows)
    is_empty, pi = found.x == 0, np.ones(len(predicted))
    pi[counted] = np.where(is_empty, _UNSEEN_ROWS / max(rows[is_empty].sum(), 1), found.x)[place]
    return pi


def _logistic(X: Any, y: NDArray[np.bool_], offset: Floats, weight: Floats, penalty: Floats, coef: Floats) -> Floats:
    """The coefficients of a ridge-penalised multinomial regression, starting from ``coef``."""
    from scipy.optimize import minimize

    unit = 1 / np.sqrt(((X * X).T @ weight)[:, None] / 10 + penalty)  # evens out the curvature, for the solver
    seen, offset = np.ascontiguousarray(y.T) * weight, np.ascontiguousarray(offset.T)  # which makes the sums quick

    def objective(flat: Floats) -> tuple[float, Floats]:
        own = unit * flat.reshape(coef.shape)
        logs = log_softmax(offset + own.T @ X.T, axis=0)
        slope = ((np.exp(logs) * weight - seen) @ X).T + penalty * own
        return np.sum(penalty * own**2) / 2 - np.vdot(seen, logs), (unit * slope).ravel()

    options = {"maxiter": 200, "ftol": 0, "gtol": 0.002}
    return unit * minimize(objective, (coef / unit).ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(
        coef.shape
    )


def _tilted(q: Floats, copies: Floats, sizes: Floats) -> Floats:
    """The probabilities, with each group's odds multiplied by the constant that gives the groups these sizes."""
    odds, tiny = np.ones(len(sizes)), np.finfo(float).eps
    for _ in range(_TILTING_STEPS):
        odds *= (sizes + tiny) / (odds * (copies / np.maximum(q @ odds, tiny**2) @ q) + tiny)
        odds = np.maximum(odds / odds.max(), tiny)
    return q * odds / np.maximum(q @ odds, tiny**2)[:, None]
