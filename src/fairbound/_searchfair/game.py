"""The proxy-Lagrangian game of Cotter, Jiang and Sridharan (2019, Algorithm 2), for a linear score.

One player lowers a mix of the hinge loss and two hinge stand-ins for the constraints ``gap <= tau`` and
``-gap <= tau``. The other sets the mix, and sees only the constraints' true violations.
"""

import numpy as np
from scipy.stats import rankdata

from fairbound._base import announce
from fairbound._data import Floats

_ITERATES = 200  # models kept to choose from, each of which is then counted on every row
_ADAM_DECAY = 0.9, 0.999  # Adam's usual values
_FIRST_MIX = 0.7, 0.15, 0.15  # mostly the loss, and the two sides of the constraint alike
_FLOOR = 1e-6  # the least entry of the mixing player's matrix, which keeps its stationary distribution unique
_ADAM_EPSILON = 1e-8  # Adam's usual value


def play(
    features: Floats,
    sign: Floats,
    contrast: Floats,
    *,
    tau: float,
    steps: int,
    batch_size: int,
    model_rate: float,
    mix_rate: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Play on minibatches, and return the weights (one model a row) and intercepts stored along the way.

    ``sign`` is the label as +1 or -1, and ``contrast @ decisions`` is the signed gap.
    """
    n, width = features.shape
    # Similarities share a large common part, which would swamp the steps. The intercept absorbs it instead.
    centre = features.mean(axis=0)
    model, first, second = np.zeros((3, width + 1))
    swaps = np.outer(_FIRST_MIX, np.ones(3))
    stored = []
    for step in range(1, steps + 1):
        rows = rng.integers(n, size=batch_size) if batch_size < n else np.arange(n)
        batch, share = features[rows], contrast[rows] * n / len(rows)
        scores = batch @ model[:-1] + (model[-1] - centre @ model[:-1])
        mix = stationary(swaps)
        # At fixed step sizes the players circle each other. The mix settles first, and then the model.
        cooling = (1 - (step - 1) / steps) ** 2

        slope = mix @ hinge_slopes(scores, sign[rows], share)
        gradient = np.append(slope @ batch - slope.sum() * centre, slope.sum())
        first += (1 - _ADAM_DECAY[0]) * (gradient - first)
        second += (1 - _ADAM_DECAY[1]) * (gradient**2 - second)
        size = np.sqrt(second / (1 - _ADAM_DECAY[1] ** step)) + _ADAM_EPSILON
        model -= model_rate * cooling * first / (1 - _ADAM_DECAY[0] ** step) / size

        gap = share @ (scores > 0)
        swaps = swap_update(swaps, mix, np.array([0, gap - tau, -gap - tau]), mix_rate * cooling**2)
        if (steps - step) % max(1, steps // _ITERATES) == 0:
            stored.append((model[:-1].copy(), model[-1] - model[:-1] @ centre))
            announce("Playing the two-player game", step, steps)
    weights, intercepts = zip(*stored, strict=True)
    return np.array(weights), np.array(intercepts)


def hinge_slopes(scores: Floats, sign: Floats, contrast: Floats) -> Floats:
    """The derivatives in the scores of the mean loss and of the stand-ins for plus and minus the gap."""
    costs = np.array([-sign / len(sign), contrast, -contrast])
    return costs * (np.sign(costs) * scores > -1)


def stationary(swaps: Floats) -> Floats:
    """The distribution that a matrix with columns summing to one leaves unchanged."""
    return np.linalg.solve(np.eye(len(swaps)) - swaps + 1, np.ones(len(swaps))).astype(float)


def swap_update(swaps: Floats, mix: Floats, violations: Floats, rate: float) -> Floats:
    """The multiplicative step that minimises swap regret."""
    exponent = rate * np.outer(violations, mix)
    grown = swaps * np.exp(exponent - exponent.max(axis=0))
    grown = np.maximum(grown, _FLOOR * grown.sum(axis=0))
    return grown / grown.sum(axis=0)


def best_ranked(errors: Floats, violations: Floats) -> int:
    """The iterate whose worse rank, by error or by violation, is best; among equals the most accurate."""
    worse = np.maximum(rankdata(errors, "min"), rankdata(np.maximum(violations, 0), "min"))
    return int(np.lexsort((violations, errors, worse))[0])
