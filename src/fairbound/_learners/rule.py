"""A trained model: a linear function of some fitted features."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from fairbound._data import Block, Floats, GroupLabelCoding
from fairbound._learners.encoding.encoder import Layout
from fairbound._learners.ranking import Ranking


class Features(Protocol):
    """A fitted map from the user's rows to numbers."""

    @property
    def encoder(self) -> "Layout | None":
        """How it reads the input columns, unless it leaves that to an outside estimator."""

    def times(self, X: Any, weights: Floats) -> Floats:
        """The features of some rows, times a vector or a matrix."""


class Grouped(NamedTuple):
    """Rows, and each one's position among the training groups: the input of a rule that `Rule.reads_groups`."""

    X: Any
    group: Any


@dataclass(frozen=True, eq=False)
class Rule:
    """A trained model: features, and their coefficients followed by an intercept. A score above 0 is favourable.

    With a matrix of coefficients it is several models at once, one in each column. ``tiers`` are further thresholds on
    the same score. A ``ranking`` reorders the rows between the thresholds, and changes no decision or tier.
    """

    features: Features
    coef: Floats
    tiers: tuple[float, ...] = ()
    ranking: Ranking | None = None

    @property
    def without_ranking(self) -> "Rule":
        """The rule whose score is the decision score, which is linear in the features."""
        return replace(self, ranking=None)

    @property
    def reads_groups(self) -> bool:
        return getattr(self.features, "reads_groups", False)

    @property
    def base(self) -> "Rule":
        """The rule that reads the feature columns: this one, or the one that the groups' thresholds apply to."""
        return getattr(self.features, "base", self)

    def input_of(self, block: Block, coding: GroupLabelCoding) -> Any:
        """What `scores` takes for a block's rows."""
        return Grouped(block.X, coding.group[block.code]) if self.reads_groups else block.X

    def scores(self, X: Any) -> Floats:
        if self.ranking is None:
            return self.features.times(X, self.coef[:-1]) + self.coef[-1]
        both = Rule(self.features, np.column_stack([self.coef, self.ranking.coef]))
        return self.ranking.scores(*both.scores(X).T)


def folds_of(features: Features) -> tuple[Any, ...]:
    """The features of each fold of a cross-fitted outside estimator, or else these features alone."""
    return getattr(features, "folds", (features,))
