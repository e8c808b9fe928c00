"""Two-sided losses: ``a loss(f) + b loss(-f)`` for each row, with its first two derivatives in the score f.

``a`` is a row's cost for an unfavourable score and ``b`` its cost for a favourable one. A loss knows nothing
of the features. To add a smooth one, write its function and list it in `SMOOTH`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fairbound._data import Floats

Rowwise = tuple[Floats, Floats, Floats]
"""The value, the first derivative and the second derivative, each with shape (n_rows,)."""

_LARGEST_EXPONENT = 300  # well short of overflow; only a rejected trial step gets this far


def logistic(f: Floats, a: Any, b: Any) -> Rowwise:
    """``loss(f) = log(1 + exp(-f))``."""
    size = np.abs(f)
    tail = np.exp(-size)
    likelier = 1 / (1 + tail)
    both, half_net = a + b, 0.5 * (b - a)
    value = both * (0.5 * size - np.log(likelier)) + half_net * f
    return value, both * np.copysign(likelier - 0.5, f) + half_net, both * tail * likelier**2


def squared(f: Floats, a: Any, b: Any) -> Rowwise:
    """``loss(f) = (1 - f)^2``."""
    return a * (1 - f) ** 2 + b * (1 + f) ** 2, 2 * (a * (f - 1) + b * (f + 1)), 2 * (a + b) * np.ones_like(f)


def exponential(f: Floats, a: Any, b: Any) -> Rowwise:
    """``loss(f) = exp(-f)``."""
    growth = np.exp(np.clip(f, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    low, high = a / growth, b * growth
    return low + high, high - low, low + high


SMOOTH: dict[str, Callable[[Floats, Any, Any], Rowwise]] = {
    "logistic": logistic,
    "squared": squared,
    "exponential": exponential,
}
LOSSES = ("hinge", *SMOOTH)


class Duals(NamedTuple):
    """A multiplier in [0, 1] for each side of each row's hinge, whose kink is smoothed over ``1 / sharpness``.

    ``max(0, z)`` is the largest ``t z`` over t in [0, 1]. The augmented Lagrangian subtracts
    ``(t - multiplier)^2 / (2 sharpness)``, which makes it smooth, and exact once the multipliers are right.
    """

    low: Floats
    high: Floats
    sharpness: float

    def updated(self, f: Floats) -> "Duals":
        """The maximising t at these scores: the next multipliers."""
        low = np.clip(self.low + self.sharpness * (1 - f), 0, 1)
        return Duals(low, np.clip(self.high + self.sharpness * (1 + f), 0, 1), self.sharpness)

    def loss(self, f: Floats, a: Any, b: Any) -> Rowwise:
        """The smoothed form of ``loss(f) = max(0, 1 - f)``."""
        low, high, sharpness = self.updated(f)
        proximal = a * (low - self.low) ** 2 + b * (high - self.high) ** 2
        a_low, b_high = a * low, b * high
        at_kink = a * ((low > 0) & (low < 1)) + b * ((high > 0) & (high < 1))
        return a_low * (1 - f) + b_high * (1 + f) - proximal / (2 * sharpness), b_high - a_low, sharpness * at_kink

    def duality_gap(self, f: Floats, a: Any, b: Any) -> Floats:
        """How far the exact hinge lies above its lower bound at these multipliers: the rows' duality gap."""
        low, high = 1 - f, 1 + f
        return a * (np.maximum(low, 0) - self.low * low) + b * (np.maximum(high, 0) - self.high * high)
