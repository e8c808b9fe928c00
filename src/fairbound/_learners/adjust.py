"""The *adjust* strategy: model the label and the cells once, and get the rule for any costs by arithmetic.

The best decision for a row is the sign of its expected net cost, which is linear in P(favourable | x) and
each P(cell | x). So the whole search needs no refit, and works on a frozen model.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_expit, softmax

from fairbound._learners.encoder import Encoder
from fairbound._learners.family import Costs, Fit, Rule
from fairbound._learners.linear import Linear
from fairbound._learners.outside import Predictor
from fairbound._learners.tables import check_table
from fairbound._rates.cells import Cells
from fairbound._solver.blocks import Block, Blocks, Floats, in_memory


@dataclass(frozen=True, eq=False)
class CellChances:
    """P(favourable | x), then each P(cell | x).

    Attributes:
        outcome: The model of the label, unfavourable first.
        encoder: The encoding for the model of group membership.
        membership: One logistic model a cell, against the other cells of its comparison, a column each.
        comparison: Each cell's comparison.
        labels: For each cell, whether it holds rows with the unfavourable and with the favourable label.
    """

    outcome: Predictor
    encoder: Encoder
    membership: Floats
    comparison: Any
    labels: Floats

    def matrix(self, X: Any) -> Floats:
        outcome = self.outcome.chances(X)
        within = log_expit(Rule(self.encoder, self.membership).scores(X))
        for number in np.unique(self.comparison):
            cells = self.comparison == number
            within[:, cells] = softmax(within[:, cells], axis=1)
        return np.column_stack([outcome[:, 1], within * (outcome @ self.labels.T)])

    def times(self, X: Any, weights: Floats) -> Floats:
        return self.matrix(X) @ weights


@dataclass(frozen=True)
class AdjustFamily:
    """Held-out rows of `CellChances`, and the matrix that takes net costs by kind to their coefficients."""

    rows: Blocks[Block]
    features: CellChances
    expectation: Floats

    cancels: ClassVar = (True,)

    def fit(self, costs: Costs, start: Fit | None = None) -> Fit:
        coef = self.expectation @ (costs.a - costs.b)
        return Fit(self.rows, coef, partial(Rule, self.features), partial(np.matmul, -self.expectation))


def prepare_adjust(outcome: Predictor, training: Block, held_out: Block, cells: Cells, seed: int) -> AdjustFamily:
    """Model the cells on the training rows, and lay out the held-out rows for the search."""
    linear = Linear()._prepare(Blocks([replace(training, X=check_table(training.X))]), seed)
    weight = np.bincount(training.kind, training.weight, cells.member.shape[1])
    membership, comparison, labels = [], [], []
    for number, each in enumerate(cells.comparisons):
        member = cells.member[each.cells]
        among = member.sum(axis=0) / ((member @ weight).sum() or 1)
        solution = None
        for own in member:
            if solution is not None and len(member) == 2:  # the second of two is the first, negated
                solution = replace(solution, coef=-solution.coef)
            else:
                solution = linear.solve(among * own, among * (1 - own))
            membership.append(solution.coef)
            comparison.append(number)
            labels.append(np.isin((0, 1), each.rate.labels))
    encoder = linear.rule(membership[0]).features
    assert isinstance(encoder, Encoder)
    features = CellChances(outcome, encoder, np.array(membership).T, np.array(comparison), np.array(labels, float))

    # Net costs are a combination of the label, the cells and a constant, so their expectation is the same
    # combination of the probabilities. Scaling by the rows' weight makes the score a share of the mean price.
    n_kinds = len(weight)
    indicators = np.column_stack([np.arange(n_kinds) % 2, cells.member.T, np.ones(n_kinds)])
    rows = in_memory(features.matrix(held_out.X), held_out.kind, held_out.weight)
    return AdjustFamily(rows, features, np.linalg.pinv(indicators) * held_out.weight.sum())
