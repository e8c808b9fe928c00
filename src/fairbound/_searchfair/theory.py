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
    """The bounds that Theorem 2 of "Too Relaxed to Be Fair" gives for a similarity.

    The theorem says that, if enough landmarks are drawn at random, there is probably a classifier on those landmarks
    whose loss and gap are within these bounds.

    Attributes:
        landmarks: The number of landmarks to draw.
        loss: An upper bound on the classifier's loss at the margin.
        gap: An upper bound on the classifier's absolute gap in selection rates (DDP).
        probability: A lower bound on the probability that such a classifier exists, over the random draw of landmarks.
        vacuous: The names of the bounds that give no information. It includes `"loss"` if that bound is no lower than
            the loss of a score of 0, `"gap"` if that bound is 1 or more, and `"probability"` if the probability is 0.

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
    """The result of `good_similarity`: estimates of the quantities in Definition 1 of "Too Relaxed to Be Fair".

    The *reasonable points* are the rows that every other row is compared with. The score g(x) is the mean of
    ``y' K(x, x')`` over those points, where K is the similarity and y' is the label of the point x'.

    Attributes:
        epsilon: The mean loss of ``y g(x) / margin``.
        mu: The gap between the two groups in the share of rows with ``g(x) >= margin``.
        nu: The share of rows inside the margin, where ``|g(x)| < margin``.
        tau: The share of rows that are reasonable points.
        margin: The margin, which the paper calls gamma.
        smaller_group: The smaller group's share of the rows.
        loss_name: The loss that was used to compute `epsilon`.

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
        """Compute the bounds that the paper's Theorem 2 gives for these estimates.

        The bounds ignore the sampling error of the estimates themselves.

        Args:
            excess_loss: How far the loss may be above `epsilon`. The paper calls this epsilon 1.
            delta: Sets the probability that the bounds fail, which is ``5 delta / 2``. It must be below both
                ``margin * excess_loss / (2 + 2 loss(0))`` and 1. The default is half of the smaller of these limits.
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
    """Estimate from a sample how well a similarity function suits accurate classification with demographic parity.

    The estimates follow Definition 1 of "Too Relaxed to Be Fair", and `GoodSimilarity` explains the terms. Each row is
    left out when its own score g(x) is computed. The running time is proportional to the number of rows times the
    number of reasonable points.

    Args:
        X: Numeric features.
        y: The labels, which must have two values. The value that sorts last is taken as +1.
        sensitive_features: Each row's group. There must be exactly two groups.
        margin: The margin, which the paper calls gamma. It must be above 0 and at most 1.
        kernel: The similarity function, as in `SearchFair`. Its values must be between -1 and 1.
        gamma: The kernel coefficient. The default is 1 divided by the number of features.
        degree: The polynomial kernel's degree.
        reasonable: For each row, whether it is a reasonable point, or the probability that it is one. By default, every
            row is a reasonable point.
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
