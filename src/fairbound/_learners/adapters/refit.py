"""The *refit* strategy: train the estimator again for each set of costs, as labels and sample weights.

The result is one ordinary model and a threshold. A model of the groups guides the multipliers, and is then discarded.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fairbound._data import Block, Floats, GroupLabelCoding, in_memory
from fairbound._learners.adapters.adjust import AdjustOracle
from fairbound._learners.adapters.membership import Learn
from fairbound._learners.adapters.predictor import Predictor
from fairbound._learners.encoding.encoder import Encoder
from fairbound._learners.oracle import Costs, Fit
from fairbound._learners.rule import Rule

_LIGHTEST = 1e-3


@dataclass(frozen=True, eq=False)
class LabelProbability:
    """One feature: a classifier's probability of the favourable label."""

    outcome: Predictor

    @property
    def encoder(self) -> Encoder | None:
        return self.outcome.encoder

    def times(self, X: Any, weights: Floats) -> Floats:
        return self.outcome.chances(X)[:, 1:] @ weights


@dataclass(frozen=True)
class RefitOracle:
    """The estimator's training and validation sets, and the *adjust* oracle whose response stands in for its own."""

    learn: Learn
    training: Block
    validation: Block
    coding: GroupLabelCoding
    surrogate: AdjustOracle

    has_uncancelled_form: ClassVar[bool] = False

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        benefit, label = -costs.total[self.training.code], self.coding.favourable[self.training.code]
        favourable = benefit > 0
        size = np.abs(benefit) / (np.abs(benefit).mean() or 1)
        if favourable.all() or not favourable.any():  # an estimator needs both classes
            size, favourable = np.where(favourable == label, size, _LIGHTEST), label
        # With equal prices and no penalty this is the ordinary fit, which the surrogate already holds.
        size = np.round(np.maximum(size, _LIGHTEST), 12)
        weighted = replace(self.training, weight=size * self.training.weight)
        ordinary = np.all(size == 1) and np.array_equal(favourable, label)
        outcome = self.surrogate.features.outcome
        if not ordinary:
            own = -costs.total[self.validation.code]
            weight = self.validation.weight * np.maximum(np.abs(own) / (np.abs(own).mean() or 1), _LIGHTEST)
            outcome = self.learn(weighted, favourable, (replace(self.validation, weight=weight), own > 0))
            outcome = replace(outcome, centre=self.surrogate.features.outcome.centre)
        rows = in_memory(outcome.chances(self.validation.X)[:, 1:], self.validation.code, self.validation.weight)
        coef, rule = np.array([1, -0.5]), partial(Rule, LabelProbability(outcome))
        return Fit(rows, coef, rows.map(Block.scores, coef), rule, _no_response, surrogate=self.surrogate.fit(costs))


def _no_response(penalties: Floats) -> Floats:
    return np.empty((2, 0))
