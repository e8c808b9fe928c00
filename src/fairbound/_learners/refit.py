"""The *refit* strategy: train the estimator again for each set of costs, as labels and sample weights.

The result is one ordinary model and a cut-off. A model of group membership helps to steer, and is thrown away.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fairbound._data import Block, Floats, Kinds, in_memory
from fairbound._learners.adjust import AdjustFamily
from fairbound._learners.encoder import Encoder
from fairbound._learners.family import Costs, Fit, Rule
from fairbound._learners.membership import Learn
from fairbound._learners.outside import Predictor

_LIGHTEST = 1e-3


@dataclass(frozen=True, eq=False)
class Confidence:
    """One feature: a classifier's probability of the favourable label."""

    outcome: Predictor

    @property
    def encoder(self) -> Encoder | None:
        return self.outcome.encoder

    def times(self, X: Any, weights: Floats) -> Floats:
        return self.outcome.chances(X)[:, 1:] @ weights


@dataclass(frozen=True)
class RefitFamily:
    """The estimator's training rows and held-out rows, and the family that steers for it."""

    learn: Learn
    training: Block
    held_out: Block
    kinds: Kinds
    guide: AdjustFamily

    has_uncancelled_form: ClassVar[bool] = False

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        net, label = -costs.total[self.training.kind], self.kinds.favourable[self.training.kind]
        favourable = net > 0
        size = np.abs(net) / (np.abs(net).mean() or 1)
        if favourable.all() or not favourable.any():  # an estimator needs both classes
            size, favourable = np.where(favourable == label, size, _LIGHTEST), label
        # With equal prices and no push this is the ordinary fit, which the guide already holds.
        size = np.round(np.maximum(size, _LIGHTEST), 12)
        weighted = replace(self.training, weight=size * self.training.weight)
        ordinary = np.all(size == 1) and np.array_equal(favourable, label)
        outcome = self.guide.features.outcome if ordinary else self.learn(weighted, favourable)
        rows = in_memory(outcome.chances(self.held_out.X)[:, 1:], self.held_out.kind, self.held_out.weight)
        coef, rule = np.array([1, -0.5]), partial(Rule, Confidence(outcome))
        return Fit(rows, coef, rows.map(Block.scores, coef), rule, _no_response, guide=self.guide.fit(costs))


def _no_response(pushes: Floats) -> Floats:
    return np.empty((2, 0))
