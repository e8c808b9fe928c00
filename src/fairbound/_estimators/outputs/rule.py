"""A post-processed model: a model of the target, a model of the groups, and the correction that joins them."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from fairbound._data import Floats
from fairbound._learners import Layout, Rule

Link = Literal["identity", "softmax", "one_vs_rest"]
Outputs = tuple[Floats, Floats]
"""The base outputs, of shape (n_rows, n_classes) or (n_rows, 1), and P(group | x), of shape (n_rows, n_groups)."""

LARGEST_LOG_ODDS = 50.0  # their exponentials can then be added in any database without overflow


def linked(scores: Floats, link: Link) -> Floats:
    """Amounts as they are, or log-odds of shape (n_rows, n_classes) as probabilities that add up to 1."""
    if link == "identity":
        return scores
    odds = np.exp(np.clip(scores, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))
    shares = odds if link == "softmax" else odds / (1 + odds)
    return shares / shares.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class BuiltInModel:
    """A built-in learner's model of the target or of the groups. Its rules' scores stand side by side."""

    rules: tuple[Rule, ...]
    link: Link

    trees: ClassVar[None] = None

    @property
    def encoder(self) -> Layout | None:
        return self.rules[0].features.encoder

    @property
    def single_rules(self) -> list[Rule]:
        """One rule for each output."""
        return [Rule(rule.features, coef) for rule in self.rules for coef in rule.coef.reshape(len(rule.coef), -1).T]

    def chances(self, X: Any) -> Floats:
        """Each class's probability, or the amount as a single column."""
        return linked(np.column_stack([rule.scores(X) for rule in self.rules]), self.link)


@dataclass(frozen=True, eq=False)
class BaseModels:
    """The model of the target, and a tuple that holds the model of the groups, as in `GroupProbabilities`."""

    outcome: Any
    memberships: tuple[Any]

    @property
    def encoder(self) -> Layout | None:
        return self.outcome.encoder

    def outputs(self, X: Any) -> Outputs:
        base, groups = self.outcome.chances(X), self.memberships[0].chances(X)
        if not (np.isfinite(base).all() and np.isfinite(groups).all()):
            raise ValueError("Some rows have no finite score. Check them for values far outside the training range.")
        return base, groups


@dataclass(frozen=True, eq=False)
class FoldModels:
    """The models of each fold of a cross-fitted model. Their outputs are averaged."""

    folds: tuple[BaseModels, ...]

    @property
    def encoder(self) -> Layout | None:
        return self.folds[0].encoder

    def outputs(self, X: Any) -> Outputs:
        return mean_of([each.outputs(X) for each in self.folds])


def mean_of(outputs: list[Outputs]) -> Outputs:
    base, groups = (np.mean(each, axis=0) for each in zip(*outputs, strict=True))
    return base, groups


@dataclass(frozen=True, eq=False)
class Correction:
    """Adds ``sum_g coef[j, g] P(g | x)``, times a factor, to the base outputs.

    With classes, j is a class. Its factor is 1, or the class's own probability if the correction is ``proportional``.
    With an amount, j is one of the ``knots``, and the factors interpolate linearly between the two knots around the
    base prediction. So the corrected amount is a continuous function of both models' outputs.

    Attributes:
        coef: Shape (n_classes, n_groups) or (n_knots, n_groups).
        intercept: What is added to each class's score, or to the amount.
        knots: Rising base predictions, or None for classes.
        limits: The lowest and the highest amount that is predicted.
        resolution: Amounts are rounded to multiples of this power of two, so that rounding error cannot part two rows
            with equal features.
    """

    coef: Floats
    intercept: Floats
    proportional: bool = False
    knots: Floats | None = None
    limits: Floats = field(default_factory=lambda: np.array([-np.inf, np.inf]))
    resolution: float = 1.0

    def factors(self, base: Floats) -> Floats:
        """Shape (n_rows, n_classes) or (n_rows, n_knots)."""
        if self.knots is None:
            return base if self.proportional else np.ones_like(base)
        place = np.interp(base[:, 0], self.knots, np.arange(len(self.knots)))
        return np.maximum(1 - np.abs(place[:, None] - np.arange(len(self.knots))), 0)

    def scores(self, base: Floats, groups: Floats) -> Floats:
        """The corrected outputs, in the shape of ``base``."""
        terms = self.factors(base) * (groups @ self.coef.T)
        if self.knots is None:
            return base + terms + self.intercept
        amounts = base + terms.sum(axis=1, keepdims=True) + self.intercept
        return np.clip(np.round(amounts / self.resolution) * self.resolution, *self.limits)

    def decisions(self, base: Floats, groups: Floats) -> Floats:
        """Each row's amount, or the position of its class."""
        scores = self.scores(base, groups)
        return scores.argmax(axis=1) if self.knots is None else scores[:, 0]


@dataclass(frozen=True, eq=False)
class CorrectedRule:
    """What a `Rule` is to a binary model. It has a score for each class, or one that is the amount."""

    features: BaseModels | FoldModels
    correction: Correction

    tiers: ClassVar[tuple[float, ...]] = ()
    reads_groups: ClassVar[bool] = False

    @property
    def base(self) -> "CorrectedRule":
        return self

    @property
    def folds(self) -> tuple[BaseModels, ...]:
        return self.features.folds if isinstance(self.features, FoldModels) else (self.features,)

    def scores(self, X: Any) -> Floats:
        return self.correction.scores(*self.features.outputs(X))
