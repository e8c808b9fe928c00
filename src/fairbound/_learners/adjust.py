"""The *adjust* strategy: model the label and the cells once, and get the rule for any costs by arithmetic.

The best decision for a row is the sign of its expected net cost, which is linear in P(favourable | x) and
each P(cell | x). So the whole search needs no refit, and works on a frozen model.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fairbound._data import Block, Blocks, Floats, in_memory
from fairbound._learners.encoder import Encoder
from fairbound._learners.family import Costs, Fit, Rule
from fairbound._learners.membership import Membership, OneVersusRest  # noqa: F401 - old pickles look for it here
from fairbound._learners.outside import Predictor
from fairbound._rates import Cells


@dataclass(frozen=True, eq=False)
class CellChances:
    """P(favourable | x), then each P(cell | x).

    Attributes:
        outcome: The model of the label, unfavourable first.
        memberships: For each comparison, the model of which of its cells a row is in, given that it is in one.
        labels: For each comparison, whether it holds rows with the unfavourable and with the favourable label.
    """

    outcome: Predictor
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
    outcome: Predictor, memberships: tuple[Membership, ...], held_out: Block, cells: Cells
) -> AdjustFamily:
    """Lay out the held-out rows for the search."""
    kinds = cells.kinds
    labels = np.array([each.rate.masks[1, :, 1] for each in cells.comparisons])
    features = CellChances(outcome, memberships, labels)

    # Net costs are a combination of the label, the cells and a constant, so their expectation is the same
    # combination of the probabilities. Scaling by the rows' weight makes the score a share of the mean price.
    indicators = np.column_stack([kinds.favourable, cells.member.T, np.ones(len(kinds))])
    rows = in_memory(features.matrix(held_out.X), held_out.kind, held_out.weight)
    return AdjustFamily(rows, features, np.linalg.pinv(indicators) * held_out.weight.sum())
