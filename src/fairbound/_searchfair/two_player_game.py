"""The proxy-Lagrangian game of Cotter, Jiang and Sridharan (2019, Algorithm 2), for a linear score.

The model takes Adam steps on ``multipliers @ (loss, upper bound on gap, upper bound on -gap)``, all three with the
hinge. The other player sets the multipliers, shape (3,), which sum to one. It sees only the true violations
``(0, gap - tau, -gap - tau)``, and minimises swap regret: it updates a column-stochastic matrix, shape (3, 3),
multiplicatively, and plays that matrix's stationary distribution.
"""

import numpy as np
from scipy.stats import rankdata

from fairbound._base import announce
from fairbound._data import Floats

_N_STORED = 200  # models kept to choose from, each of which is then counted on every row
_ADAM_DECAY = 0.9, 0.999  # Adam's usual values
_FIRST_MULTIPLIERS = 0.7, 0.15, 0.15  # mostly the loss, and the two sides of the constraint alike
_MIN_ENTRY = 1e-6  # the least entry of the stochastic matrix, which keeps its stationary distribution unique
_ADAM_EPSILON = 1e-8  # Adam's usual value


def play(
    features: Floats,
    sign: Floats,
    contrast: Floats,
    *,
    tau: float,
    steps: int,
    batch_size: int,
    learning_rate: float,
    multiplier_rate: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Play on minibatches, and return the weights (one model a row) and intercepts stored along the way.

    ``features`` has shape (n_rows, n_features). ``sign`` is the label as +1 or -1, and
    ``contrast @ decisions`` is the signed gap.
    """
    n, width = features.shape
    # Similarities share a large common part, which would swamp the steps. The intercept absorbs it instead.
    centre = features.mean(axis=0)
    model, first_moment, second_moment = np.zeros((3, width + 1))
    matrix = np.outer(_FIRST_MULTIPLIERS, np.ones(3))
    stored = []
    for step in range(1, steps + 1):
        rows = rng.integers(n, size=batch_size) if batch_size < n else np.arange(n)
        batch, share = features[rows], contrast[rows] * n / len(rows)
        scores = batch @ model[:-1] + (model[-1] - centre @ model[:-1])
        multipliers = stationary(matrix)
        # At fixed step sizes the players circle each other. The multipliers settle first, and then the model.
        decay = (1 - (step - 1) / steps) ** 2

        slope = multipliers @ hinge_slopes(scores, sign[rows], share)
        gradient = np.append(slope @ batch - slope.sum() * centre, slope.sum())
        first_moment += (1 - _ADAM_DECAY[0]) * (gradient - first_moment)
        second_moment += (1 - _ADAM_DECAY[1]) * (gradient**2 - second_moment)
        size = np.sqrt(second_moment / (1 - _ADAM_DECAY[1] ** step)) + _ADAM_EPSILON
        model -= learning_rate * decay * first_moment / (1 - _ADAM_DECAY[0] ** step) / size

        gap = share @ (scores > 0)
        matrix = swap_update(matrix, multipliers, np.array([0, gap - tau, -gap - tau]), multiplier_rate * decay**2)
        if (steps - step) % max(1, steps // _N_STORED) == 0:
            stored.append((model[:-1].copy(), model[-1] - model[:-1] @ centre))
            announce("Playing the two-player game", step, steps)
    weights, intercepts = zip(*stored, strict=True)
    return np.array(weights), np.array(intercepts)


def hinge_slopes(scores: Floats, sign: Floats, contrast: Floats) -> Floats:
    """The derivatives in the scores of the mean loss and of the two bounds on the gap, shape (3, n_rows)."""
    costs = np.array([-sign / len(sign), contrast, -contrast])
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


def best_ranked(errors: Floats, violations: Floats) -> int:
    """The iterate whose worse rank, by error or by violation, is best; among equals the most accurate."""
    worse = np.maximum(rankdata(errors, "min"), rankdata(np.maximum(violations, 0), "min"))
    return int(np.lexsort((violations, errors, worse))[0])
