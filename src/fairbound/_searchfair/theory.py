"""Good similarities: Definition 1 and Theorem 2 of "Too Relaxed to Be Fair"."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array

from fairbound._base import check_choice, check_positive
from fairbound._data import Floats, check_aligned, check_length, row_slices
from fairbound._learners import Similarity, check_kernel
from fairbound._searchfair.relaxed_scores import sorts_last

_ROUNDING = 1e-9  # a similarity of 1 may be computed as slightly more

# The theorem needs a convex, decreasing loss. Both of these have Lipschitz constant 1.
_LOSSES: dict[str, Any] = {
    "hinge": lambda margins: np.maximum(0, 1 - margins),
    "logistic": lambda margins: np.logaddexp(0, -margins),
}


@dataclass(frozen=True)
class SeparatorBounds:
    """What Theorem 2 says of some classifier on randomly drawn landmarks.

    Attributes:
        landmarks: How many to draw.
        loss: Its loss, at the margin, is at most this.
        gap: Its DDP is at most this in size.
        probability: The least chance, over the draw, that such a classifier exists.
        vacuous: Which of `"loss"`, `"gap"` and `"probability"` say nothing: a loss no lower than that of the
            score 0, a gap of 1 or more, or a chance of 0.

    Examples:
        The theorem asks for far more landmarks than these 600 rows:

        >>> from fairbound import datasets
        >>> from fairbound.baselines import good_similarity
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> found = good_similarity(X, y, sensitive_features=group, margin=0.05)
        >>> bounds = found.bounds()
        >>> round(bounds.landmarks, -3), bounds.vacuous
        (45000, ())
    """

    landmarks: int
    loss: float
    gap: float
    probability: float
    vacuous: tuple[str, ...]


@dataclass(frozen=True)
class GoodSimilarity:
    """Estimates for Definition 1, where g(x) is the mean of ``y' K(x, x')`` over the reasonable points.

    Attributes:
        epsilon: The mean loss of ``y g(x) / margin``.
        mu: The gap between the groups' shares with ``g(x) >= margin``.
        nu: The share of rows inside the margin.
        tau: The share of reasonable points.
        margin: The paper's gamma.
        smaller_group: The smaller group's share of the rows.
        loss_name: The loss behind `epsilon`.

    Examples:
        >>> from fairbound import datasets
        >>> from fairbound.baselines import good_similarity
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> found = good_similarity(X, y, sensitive_features=group, margin=0.05)
        >>> found.tau, found.smaller_group
        (1.0, 0.5)
        >>> round(found.bounds(excess_loss=0.2).loss - found.epsilon, 2)
        0.2
    """

    epsilon: float
    mu: float
    nu: float
    tau: float
    margin: float
    smaller_group: float
    loss_name: str

    def bounds(self, excess_loss: float = 0.1, delta: float | None = None) -> SeparatorBounds:
        """Theorem 2 at these estimates, whose own sampling error it ignores.

        Args:
            excess_loss: The paper's epsilon 1: how far above `epsilon` the loss may be.
            delta: Sets the chance of failure, ``5 delta / 2``. It must be under
                ``margin * excess_loss / (2 + 2 loss(0))`` and under 1, and by default is half of the lesser.
        """
        check_positive("excess_loss", excess_loss)
        at_zero, room = float(_LOSSES[self.loss_name](0)), self.margin * excess_loss
        limit = min(1.0, room / (2 * (1 + at_zero)))
        delta = limit / 2 if delta is None else delta
        if not 0 < delta < limit:
            raise ValueError(f"Theorem 2 needs delta above 0 and below {limit:.3g} here, but got {delta!r}.")
        spread = 4 / (delta * room) * math.sqrt(delta * (1 - self.tau) * math.log(2 / delta))
        landmarks = math.ceil((1 / room**2 + 3 / delta + spread) / self.tau)
        loss, gap = self.epsilon + excess_loss, self.mu + (self.nu + 2 * delta) / self.smaller_group
        probability = max(0.0, 1 - 2.5 * delta)
        vacuous = {"loss": loss >= at_zero, "gap": gap >= 1, "probability": probability == 0}
        return SeparatorBounds(landmarks, loss, gap, probability, tuple(name for name in vacuous if vacuous[name]))


def good_similarity(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    margin: float,
    kernel: Any = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    reasonable: Any = None,
    loss_name: str = "hinge",
) -> GoodSimilarity:
    """Estimate from a sample how good a similarity is, for accuracy and for demographic parity.

    A row is left out of its own g(x). The time grows with the rows times the reasonable points.

    Args:
        X: Numeric features.
        y: Two labels; the one that sorts last is +1.
        sensitive_features: Each row's group, one of two.
        margin: The paper's gamma, above 0 and at most 1.
        kernel: The similarity, as in `SearchFair`. Its values must lie from -1 to 1.
        gamma: The kernel's width; by default one over the number of features.
        degree: The polynomial kernel's degree.
        reasonable: Whether each row is a reasonable point, or the chance that it is. By default all are.
        loss_name: `"hinge"` or `"logistic"`.

    Examples:
        >>> from fairbound import datasets
        >>> from fairbound.baselines import good_similarity
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> found = good_similarity(X, y, sensitive_features=group, margin=0.05)
        >>> found.epsilon < 0.5, found.mu > 0.1  # good for accuracy, less so for parity
        (True, True)
    """
    check_choice("loss_name", loss_name, _LOSSES)
    check_kernel(kernel, gamma, degree)
    check_positive("margin", margin)
    if margin > 1:
        raise ValueError(f"margin must be at most 1, as similarities are, but got {margin!r}.")
    check_aligned(X=X, y=y, sensitive_features=sensitive_features, reasonable=reasonable)
    X = check_array(X, dtype=np.float64)
    sign, plus = 2.0 * sorts_last(y, "y") - 1, sorts_last(sensitive_features, "sensitive_features")
    chance = np.ones(len(X)) if reasonable is None else np.ravel(reasonable).astype(float)
    for name, column in (("y", sign), ("sensitive_features", plus), ("reasonable", chance)):
        check_length(name, len(column), "X", len(X))
    if not np.all((chance >= 0) & (chance <= 1)) or np.count_nonzero(chance) < 2:
        raise ValueError("reasonable must be true/false or a chance from 0 to 1, and pick at least two rows.")

    g = _leave_one_out_scores(Similarity(kernel, gamma or 1 / X.shape[1], degree, X[chance > 0]), X, sign, chance)
    return GoodSimilarity(
        epsilon=float(_LOSSES[loss_name](sign * g / margin).mean()),
        mu=float(abs(np.mean(g[plus] >= margin) - np.mean(g[~plus] >= margin))),
        nu=float(np.mean(np.abs(g) < margin)),
        tau=float(chance.mean()),
        margin=margin,
        smaller_group=float(min(plus.mean(), 1 - plus.mean())),
        loss_name=loss_name,
    )


def _leave_one_out_scores(similarity: Similarity, X: Floats, sign: Floats, chance: Floats) -> Floats:
    """Each row's g(x), from the reasonable points other than itself."""
    points, sums = np.flatnonzero(chance), []
    for rows in row_slices(len(X), len(points)):
        values = similarity(X[rows])
        if (largest := np.abs(values).max()) > 1 + _ROUNDING:
            raise ValueError(
                f"Definition 1 needs similarities from -1 to 1, but one has size {largest:.3g}. "
                "Use kernel='rbf', or a function that is scaled to that range."
            )
        sums.append(np.where(np.arange(len(X))[rows, None] == points, 0, values) @ (sign * chance)[points])
    return np.concatenate(sums) / (chance.sum() - chance)
