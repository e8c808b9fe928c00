"""The *adjust* strategy: model the label and the cells once, and get the rule for any costs by arithmetic.

This is the plug-in rule. It accepts a row if the expected Lagrangian cost of accepting it is negative:

    E[cost | x] = c_0 + c_1 P(favourable | x) + sum_k multiplier_k P(cell k | x) / P(cell k).

So the search needs no refit, and works on a frozen model. With strata, estimated groups or gains, a row belongs to
several classes in part, and the probabilities are those of the classes.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fairbound._data import BinMeans, Block, Blocks, CheckedData, Floats, in_memory
from fairbound._learners.adapters.membership import Membership
from fairbound._learners.encoding.encoder import Encoder
from fairbound._learners.learner import BLIND
from fairbound._learners.oracle import Costs, Fit, least_squares_map
from fairbound._learners.rule import Rule
from fairbound._rates import FALSE_POSITIVE_RATE, TRUE_POSITIVE_RATE, Cells, RateComparison

MODELLED = (
    "The sensitive attribute was used in training, to count the groups' rates and to fit a model of group "
    f"membership from the features. That model is part of this one, and so of every decision. {BLIND}"
)
_TIED = 1e-7  # lowers every score, so that a row with a probability of exactly 0.5 is rejected on any processor
_FEW_OUTSIDE = 0.02  # a smaller share of the rows, in no cell, is not worth a class of its own


@dataclass(frozen=True, eq=False)
class GroupProbabilities:
    """P(favourable | x), then each P(cell | x).

    Attributes:
        outcome: The model of the label, unfavourable first: a `Predictor` or a `CalibratedScore`.
        memberships: For each comparison, the model of which of its cells a row is in, given that it is in one.
        labels: For each comparison, whether it holds rows with the unfavourable and with the favourable label.
    """

    outcome: Any
    memberships: tuple[Membership, ...]
    labels: Floats

    @property
    def encoder(self) -> Encoder | None:
        return self.outcome.encoder

    def matrix(self, X: Any) -> Floats:
        outcome = self.outcome.chances(X)
        within = (model.chances(X) for model in self.memberships)
        return np.hstack([outcome[:, 1:], *map(np.multiply, within, (self.labels @ outcome.T)[:, :, None])])

    def times(self, X: Any, weights: Floats) -> Floats:
        return self.matrix(X) @ weights


@dataclass(frozen=True, eq=False)
class FoldProbabilities:
    """The `GroupProbabilities` of each fold of a cross-fitted model, side by side."""

    folds: tuple[GroupProbabilities, ...]

    @property
    def encoder(self) -> Encoder | None:
        return self.folds[0].encoder

    def times(self, X: Any, weights: Floats) -> Floats:
        return np.hstack([each.matrix(X) for each in self.folds]) @ weights


@dataclass(frozen=True)
class AdjustOracle:
    """The validation rows as `GroupProbabilities`, and the map from costs to coefficients, shape (n_coef, n_codes)."""

    rows: Blocks[Block]
    features: GroupProbabilities
    expectation: Floats

    has_uncancelled_form: ClassVar[bool] = False

    @property
    def directions(self) -> Floats:
        """The trained model has the same features as the rows."""
        return np.eye(len(self.expectation) - 1)

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        coef = self.expectation @ -costs.total
        coef[-1] -= _TIED * np.abs(coef).max()
        scores = self.rows.map(Block.scores, coef)
        return Fit(self.rows, coef, scores, partial(Rule, self.features), partial(np.matmul, -self.expectation))


def classes_of(cells: Cells, means: BinMeans) -> Cells:
    """Classes that span the gain and every penalty. A row's shares in the classes of one comparison add up to 1."""
    cells, parts = cells.spanning(), list[tuple[RateComparison, Floats]]()
    weight = cells.coding.by_group(means.weight).sum(axis=1)
    for each in cells.comparisons:
        own = cells.groups[each.cells] - np.minimum(cells.groups[each.cells].min(axis=1, keepdims=True), 0)
        own /= own.sum(axis=0).max()
        rest = np.maximum(1 - own.sum(axis=0), 0)
        parts.append((each, np.vstack([own, rest]) if rest @ weight > _FEW_OUTSIDE * weight.sum() else own))
    if means.gain is not None:
        high = (means.gain - means.gain.min()) / np.ptp(means.gain)
        for rate in (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE):
            parts.append((RateComparison(rate, (), (), np.arange(2)), np.array([1 - high, high])))
    starts = np.cumsum([0, *(len(own) for _, own in parts)])
    comparisons = (
        replace(each, cells=at + np.arange(len(own))) for at, (each, own) in zip(starts, parts, strict=False)
    )
    masks = np.array([each.rate.masks for each, own in parts for _ in own])
    return Cells(tuple(comparisons), np.vstack([own for _, own in parts]), masks)


def adjust_oracle(
    outcome: Any, memberships: tuple[Membership, ...], validation: CheckedData, cells: Cells
) -> AdjustOracle:
    """Predict the probabilities of the validation rows, once for all costs."""
    coding = cells.coding
    labels = np.array([each.rate.masks[1, :, 1] for each in cells.comparisons])
    features = GroupProbabilities(outcome, memberships, labels)

    # The costs are a combination of the label, the cells and a constant, so their expectation is the same
    # combination of the probabilities. Scaling by the rows' weight makes the score a share of the mean price.
    indicators = np.column_stack([coding.favourable, cells.member.T, np.ones(len(coding))])
    rows, weight = validation.rows.map(_as_features, features, len(indicators.T) - 1), validation.weights(len(coding))
    if validation.positions is not None and len(rows.parts) == 1:
        (whole,) = rows.parts
        rows = in_memory(whole.X, whole.code, whole.weight)
    return AdjustOracle(rows, features, least_squares_map(indicators, weight) * weight.sum())


def _as_features(block: Block, features: GroupProbabilities, width: int) -> Block:
    return Block(features.matrix(block.X) if len(block) else np.empty((0, width)), block.code, block.weight)
