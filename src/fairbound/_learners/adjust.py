"""The *adjust* strategy: model the label and the cells once, and get the rule for any costs by arithmetic.

The best decision for a row is the sign of its expected net cost, which is linear in P(favourable | x) and
each P(cell | x). So the whole search needs no refit, and works on a frozen model.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, softmax

from fairbound._data import Block, Blocks, Floats, Intake, check_table, in_memory, take, take_rows
from fairbound._learners.encoder import Encoder
from fairbound._learners.family import Costs, Fit, Rule
from fairbound._learners.linear import Linear
from fairbound._learners.outside import Predictor
from fairbound._rates import Cells

_GRADING_ROWS, _GRADES = 500, 30
_FEWEST_ROWS = 100

Learn = Callable[[Block, NDArray[np.bool_]], Predictor]
"""Trains a copy of the estimator on some rows, given which of them are to count as favourable."""


@dataclass(frozen=True, eq=False)
class OneVersusRest:
    """One logistic model a class, a column each, on no columns but those that the outcome's classifier sees."""

    outcome: Predictor
    rule: Rule

    def chances(self, X: Any) -> Floats:
        return softmax(log_expit(self.rule.scores(self.outcome.inputs(X))), axis=1)


@dataclass(frozen=True, eq=False)
class CellChances:
    """P(favourable | x), then each P(cell | x).

    Attributes:
        outcome: The model of the label, unfavourable first.
        memberships: For each comparison, the model of which of its cells a row is in, given that it is in one.
        labels: For each comparison, whether it holds rows with the unfavourable and with the favourable label.
    """

    outcome: Predictor
    memberships: tuple[Predictor | OneVersusRest, ...]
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


@dataclass(frozen=True)
class AdjustFamily:
    """Held-out rows of `CellChances`, and the matrix that takes net costs by kind to their coefficients."""

    rows: Blocks[Block]
    features: CellChances
    expectation: Floats

    has_uncancelled_form: ClassVar[bool] = False

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        coef = self.expectation @ (costs.a - costs.b)
        scores = self.rows.map(Block.scores, coef)
        return Fit(self.rows, coef, scores, partial(Rule, self.features), partial(np.matmul, -self.expectation))


def prepare_adjust(
    outcome: Predictor, learn: Learn | None, fitting: Intake, held_out: Block, cells: Cells
) -> AdjustFamily:
    """Model the cells on the training rows, and lay out the held-out rows for the search.

    Between two cells the estimator itself learns the membership, if ``learn`` is given and its probabilities
    are finely graded. Otherwise a linear model does: that costs little for many cells, and tells apart rows to
    which a single tree, say, gives one score.
    """
    (training,), kinds = fitting.rows.parts, cells.kinds
    sample = take(held_out.X, slice(_GRADING_ROWS))
    graded = len(np.unique(outcome.chances(sample)[:, 1])) > min(_GRADES, len(held_out.kind) / 2)
    linear = cache(
        lambda: Linear().family(
            replace(fitting, rows=Blocks([replace(training, X=check_table(outcome.inputs(training.X)))])), 0
        )
    )
    weight = fitting.weights(len(kinds))
    memberships: list[Predictor | OneVersusRest] = []
    for each in cells.comparisons:
        member = cells.member[each.cells]
        among = member.sum(axis=0)
        if learn and graded and len(member) == 2 and member[:, training.kind].sum(axis=1).min() >= _FEWEST_ROWS:
            within = take_rows(training, np.flatnonzero(among[training.kind]))
            memberships.append(learn(within, member[1, within.kind] == 1))
        else:
            among = among / (among @ weight or 1)
            coef = np.column_stack([linear().solve(among * own, among * (1 - own)).coef for own in member])
            memberships.append(OneVersusRest(outcome, linear().rule(coef)))
    labels = np.array([each.rate.masks[1, :, 1] for each in cells.comparisons])
    features = CellChances(outcome, tuple(memberships), labels)

    # Net costs are a combination of the label, the cells and a constant, so their expectation is the same
    # combination of the probabilities. Scaling by the rows' weight makes the score a share of the mean price.
    indicators = np.column_stack([kinds.favourable, cells.member.T, np.ones(len(kinds))])
    rows = in_memory(features.matrix(held_out.X), held_out.kind, held_out.weight)
    return AdjustFamily(rows, features, np.linalg.pinv(indicators) * held_out.weight.sum())
