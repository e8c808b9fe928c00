"""Cross-fitting: one model for each fold, trained on the other folds, and a final model that is their mean.

The search sees each row's score under the one model that was not trained on it, so every row helps both to train and
to tune. All the models share their multipliers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy.linalg import block_diag

from fairbound._data import Block, Blocks, Floats
from fairbound._data.backends.blocks import concatenated
from fairbound._learners.oracle import Costs, Fit, Oracle
from fairbound._learners.rule import Features, Rule

_WIDTH = 0.02  # of the mean |score|: decisions are smoothed over this, so that a bias does not hang on a few rows


class FixedFeaturesOracle(Oracle, Protocol):
    """An oracle whose validation rows have the same dense features at any costs."""

    @property
    def rows(self) -> Blocks[Block]: ...

    @property
    def directions(self) -> Floats:
        """The trained model's coefficients behind each of those features, in a column for each."""


@dataclass(frozen=True, eq=False)
class Projection:
    """Scores rows that hold a model's features times an orthonormal ``basis``, which must span its coefficients.

    The model's own prediction code then runs once, however many of its candidates are evaluated.
    """

    basis: Floats
    encoder: None = None

    def times(self, X: Any, weights: Floats) -> Floats:
        return X @ (self.basis.T @ weights)


@dataclass(frozen=True)
class CrossFittedOracle:
    """The coefficients are those of each member in turn, with its intercept, and then an intercept for all.

    Attributes:
        members: For each fold, the oracle whose validation set it is.
        features: The features of all the members' trained models, side by side.
        data: All the rows, in the user's own columns.
    """

    members: Sequence[FixedFeaturesOracle]
    features: Features
    data: Blocks[Block]

    has_uncancelled_form: ClassVar[bool] = False

    @cached_property
    def rows(self) -> Blocks[Block]:
        """One fold after another. A row's features are 0 in the columns of the other folds' members."""
        starts = np.cumsum([0, *(member.directions.shape[1] + 1 for member in self.members)]).tolist()
        first, *others = (
            member.rows.map(_placed, start, starts[-1]) for member, start in zip(self.members, starts, strict=False)
        )
        rows = first.followed_by(others)
        return Blocks([concatenated(rows.parts)]) if rows.in_process else rows

    @cached_property
    def projection(self) -> Projection:
        return Projection(block_diag(*(np.linalg.qr(member.directions)[0] for member in self.members)))

    @cached_property
    def projected_data(self) -> Blocks[Block]:
        """All the rows, in the form that the `projection` scores."""
        return self.data.map(_projected, self.features, self.projection.basis)

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        n_folds = len(self.members)  # each member expects costs that add up to 1 over its own fold
        fits = [each.fit(Costs(n_folds * costs.error, n_folds * costs.penalty)) for each in self.members]
        coef = np.concatenate([*(each.coef for each in fits), [0]])
        lowest = np.concatenate([*(np.broadcast_to(each.lowest, len(each.coef)) for each in fits), [-np.inf]])
        rule, scores = partial(self._rule, fits), self.rows.map(Block.scores, coef)
        final, bias = partial(self._final_scores, fits), partial(self._effect_of_averaging, fits, len(costs.error))
        return Fit(
            self.rows, coef, scores, rule, partial(_response, fits), lowest=lowest, bias=bias, final_scores=final
        )

    def _rule(self, fits: list[Fit], coef: Floats) -> Rule:
        *parts, shared = np.split(coef, np.cumsum([len(each.coef) for each in fits]))
        own = [each.rule(part).coef / len(fits) for each, part in zip(fits, parts, strict=True)]
        intercept = shared + sum(each[-1] for each in own)
        return Rule(self.features, np.concatenate([*(each[:-1] for each in own), intercept]))

    def _effect_of_averaging(self, fits: list[Fit], n_codes: int, threshold: float) -> Floats:
        """By code, how much more weight the members' mean accepts than a single member does.

        Each member narrows the gap partly by moving the rows near its own threshold, and those differ between members.
        So the gap is often wider for the mean than the out-of-fold scores show. The difference is measured on all the
        rows. Memorising a row moves the mean score as much as it moves the members' scores on average, so it
        largely cancels.
        """
        own = [each.rule(each.coef).coef for each in fits]
        coef = np.vstack([block_diag(*(each[:-1, None] for each in own)), [each[-1] for each in own]])
        return self.projected_data.sum(_mean_less_members, Rule(self.projection, coef), threshold, n_codes)

    def _final_scores(self, fits: list[Fit], coef: Floats) -> tuple[Blocks[Block], Blocks[Floats]]:
        rule = replace(self._rule(fits, coef), features=self.projection)
        return self.projected_data, self.projected_data.map(_scores, rule)


def _placed(block: Block, start: int, width: int) -> Block:
    """One member's rows, with their features and a 1 for its intercept in its own columns."""
    X, end = np.zeros((len(block), width)), start + block.X.shape[1]
    X[:, start:end], X[:, end] = block.X, 1
    return Block(X, block.code, block.weight)


def _scores(block: Block, rule: Rule) -> Floats:
    return rule.scores(block.X)


def _projected(block: Block, features: Features, basis: Floats) -> Block:
    return replace(block, X=features.times(block.X, basis) if len(block) else np.empty((0, basis.shape[1])))


def _mean_less_members(block: Block, members: Rule, threshold: float, n_codes: int) -> Floats:
    """By code, the weight that the members' mean score accepts, less the mean of the weights that they accept."""
    if not len(block):
        return np.zeros(n_codes)
    scores = members.scores(block.X) - threshold
    width = _WIDTH * np.abs(scores).mean() or 1.0
    of_mean, of_members = (np.clip(each / width, -1, 1) / 2 for each in (scores.mean(axis=1), scores))
    return np.bincount(block.code, block.weight * (of_mean - of_members.mean(axis=1)), n_codes).astype(float)


def _response(fits: list[Fit], penalties: Floats) -> Floats:
    return np.vstack([*(each.response(len(fits) * penalties) for each in fits), np.zeros(penalties.shape[1])])
