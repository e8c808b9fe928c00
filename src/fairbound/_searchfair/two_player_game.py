"""The proxy-Lagrangian game of Cotter, Jiang and Sridharan (2019, Algorithm 2), for a linear score.

The model takes Adam steps on ``multipliers @ (loss, upper bound on gap, upper bound on -gap)``, all three with the
hinge. The other player sets the multipliers, shape (3,), which sum to one. It sees only the true violations
``(0, gap - tau, -gap - tau)``, and minimises swap regret: it updates a column-stochastic matrix, shape (3, 3),
multiplicatively, and plays that matrix's stationary distribution.
"""

from collections.abc import Iterator
from itertools import chain, count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import announce
from fairbound._data import Floats
from fairbound._searchfair.problem import TwoGroupProblem

_N_STORED = 200  # models kept to choose from, each of which is then counted on every row
_ADAM_DECAY = 0.9, 0.999  # Adam's usual values
_FIRST_MULTIPLIERS = 0.7, 0.15, 0.15  # mostly the loss, and the two sides of the constraint alike
_MIN_ENTRY = 1e-6  # the least entry of the stochastic matrix, which keeps its stationary distribution unique
_NEARLY_FAIREST = 0.01  # the gap at which SearchFair stops by default
_LARGEST_SINGLE = 1e4  # single precision is quicker, but larger features would lose their digits or overflow in it
_ADAM_EPSILON = 1e-8  # Adam's usual value


def play(
    problem: TwoGroupProblem,
    *,
    tau: float,
    steps: int,
    batch_size: int,
    learning_rate: float,
    multiplier_rate: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Play on minibatches, and return the weights (one model a row) and intercepts stored along the way."""
    sizes = problem.sizes.astype(int)
    pattern, code = np.divmod(np.repeat(np.arange(sizes.size), sizes.ravel()), sizes.shape[1])
    n_rows, batch_size = len(code), min(int(batch_size), len(code))
    # Similarities share a large common part, which would swamp the steps. The intercept absorbs it instead.
    centre = problem.axes.share @ problem.features
    dtype: Any = np.float32 if np.abs(problem.features).max() < _LARGEST_SINGLE else np.float64
    features = np.ones((len(sizes), len(centre) + 1), dtype)
    features[:, :-1] = problem.features - centre
    sign, contrast = np.where(problem.cells.coding.favourable, 1, -1), problem.contrast * n_rows / batch_size
    costs = np.array([-sign / batch_size, contrast, -contrast], dtype)

    model, first_moment, second_moment = np.zeros((3, features.shape[1]), dtype)
    matrix = np.outer(_FIRST_MULTIPLIERS, np.ones(3))
    stored = []
    for step, rows in enumerate(_minibatches(n_rows, batch_size, steps, rng), 1):
        batch, batch_costs = features.take(pattern[rows], axis=0), costs.take(code[rows], axis=1)
        scores, multipliers = batch @ model, stationary(matrix)
        # At fixed step sizes the players circle each other. The multipliers settle first, and then the model.
        decay = (1 - (step - 1) / steps) ** 2

        gradient = multipliers.astype(dtype) @ hinge_slopes(scores, batch_costs) @ batch
        first_moment += (1 - _ADAM_DECAY[0]) * (gradient - first_moment)
        second_moment += (1 - _ADAM_DECAY[1]) * (gradient**2 - second_moment)
        size = np.sqrt(second_moment / (1 - _ADAM_DECAY[1] ** step)) + _ADAM_EPSILON
        model -= learning_rate * decay / (1 - _ADAM_DECAY[0] ** step) * first_moment / size

        gap = float(batch_costs[1] @ (scores > 0))
        matrix = swap_update(matrix, multipliers, np.array([0, gap - tau, -gap - tau]), multiplier_rate * decay**2)
        if (steps - step) % max(1, steps // _N_STORED) == 0:
            stored.append(model.astype(float))
            announce("Playing the two-player game", step, steps)
    weights = np.array(stored)[:, :-1]
    return weights, np.array(stored)[:, -1] - weights @ centre


def _minibatches(n_rows: int, size: int, steps: int, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """The rows of each step. Each epoch goes through all the rows in a new order, so their noise largely cancels."""
    epochs = (rng.permutation(n_rows)[: n_rows - n_rows % size].reshape(-1, size) for _ in count())
    return islice(chain.from_iterable(epochs), steps)


def hinge_slopes(scores: NDArray[np.floating], costs: NDArray[np.floating]) -> NDArray[np.floating]:
    """The derivatives in the scores of ``sum |cost| max(0, 1 + sign(cost) score)``, for each row of ``costs``."""
    return costs * (np.sign(costs) * scores > -1)


def stationary(matrix: Floats) -> Floats:
    """The distribution that a matrix with columns summing to one leaves unchanged."""
    return np.linalg.solve(np.eye(len(matrix)) - matrix + 1, np.ones(len(matrix))).astype(float)


def swap_update(matrix: Floats, multipliers: Floats, violations: Floats, rate: float) -> Floats:
    """``matrix[i, j] *= exp(rate * violations[i] * multipliers[j])``, with each column then scaled to sum to one."""
    exponent = rate * np.outer(violations, multipliers)
    grown = matrix * np.exp(exponent - exponent.max(axis=0))
    grown = np.maximum(grown, _MIN_ENTRY * grown.sum(axis=0))
    return grown / grown.sum(axis=0)


def best_iterate(errors: Floats, violations: Floats) -> int:
    """The most accurate of the iterates whose violation is within 0.01 of the smallest one.

    Cotter et al. rank the iterates by error and by violation, and keep the one whose worse rank is best. That depends
    on where the iterates happen to gather, so it can pass over every one that meets the constraint.
    """
    violations = np.maximum(violations, 0)
    return int(np.lexsort((violations, errors, violations > violations.min() + _NEARLY_FAIREST))[0])
