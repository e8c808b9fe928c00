"""A trained model: a linear function of some fitted features."""

from dataclasses import dataclass
from typing import Any, Protocol

from fairbound._data import Floats
from fairbound._learners.encoding.encoder import Layout


class Features(Protocol):
    """A fitted map from the user's rows to numbers."""

    @property
    def encoder(self) -> "Layout | None":
        """How it reads the input columns, unless it leaves that to an outside estimator."""

    def times(self, X: Any, weights: Floats) -> Floats:
        """The features of some rows, times a vector or a matrix."""


@dataclass(frozen=True, eq=False)
class Rule:
    """A trained model: features, and their coefficients followed by an intercept. A score above 0 is favourable.

    With a matrix of coefficients it is several models at once, one in each column. ``tiers`` are further thresholds on
    the same score.
    """

    features: Features
    coef: Floats
    tiers: tuple[float, ...] = ()

    def scores(self, X: Any) -> Floats:
        return self.features.times(X, self.coef[:-1]) + self.coef[-1]


def folds_of(features: Features) -> tuple[Any, ...]:
    """The features of each fold of a cross-fitted outside estimator, or else these features alone."""
    return getattr(features, "folds", (features,))
