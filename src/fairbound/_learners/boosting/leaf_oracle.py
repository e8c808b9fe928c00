"""The oracle of `Boosted`: one Newton step on the leaf values of the last trees, with their splits kept.

With the leaf indicators Z, shape (n_rows, n_leaves), and each row's curvature c, a gradient g moves the leaf values by
``-(Z' diag(c) Z + ridge I)^-1 Z' g``. One such direction is computed for the label, and one for each rate. Every move
is a change of leaf values, so the result of the search is still one ordinary ensemble. Under monotone constraints only
whole trees are reweighted, and never by less than 0, which keeps each of them monotone.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairbound._data import Block, Blocks, Floats, in_memory
from fairbound._learners.boosting.controller import FEW_ROWS
from fairbound._learners.boosting.forest import Forest
from fairbound._learners.boosting.member import Ensemble
from fairbound._learners.oracle import Costs, Fit, least_squares_map
from fairbound._learners.rule import Rule
from fairbound._rates import Cells

_MOST_LEAVES, _MOST_TREES = 700, 20  # that are refitted: the work grows with the square of either
_MOST_ROWS = 30_000  # the training rows that the step is taken on: dozens to a leaf
_RIDGE = 50  # in rows at the threshold, added to each leaf's own
_TREE_RIDGE = 1  # of a tree's own curvature: consecutive trees are nearly collinear
_NEGLIGIBLE = 1e-3  # a penalty this small, beside prices of about 1, left the trees as they would have been


@dataclass(frozen=True)
class LeafOracle:
    """The validation scores along a few directions in the leaf values, with ``coef = plain + response @ penalty``.

    Attributes:
        directions: Shape (n_leaves, n_coef - 1). The leaf values behind each feature of ``rows``.
        plain: Shape (n_coef,). The coefficients without a penalty.
        response: Shape (n_coef, n_codes).
        lowest: The least that each coefficient may be.
        sample: On a cluster, the same oracle on a sample of the rows, where the multipliers are tuned first.
    """

    rows: Blocks[Block]
    forest: Forest
    directions: Floats
    plain: Floats
    response: Floats
    lowest: Floats | float
    sample: "LeafOracle | None" = None

    has_uncancelled_form: ClassVar[bool] = False

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        coef = np.maximum(self.plain + self.response @ costs.penalty, self.lowest)
        scores = self.rows.map(Block.scores, coef)
        response, surrogate = partial(np.matmul, self.response), self.sample.fit(costs) if self.sample else None
        return Fit(self.rows, coef, scores, self.rule, response, surrogate, lowest=self.lowest, sample=self.sample)

    def rule(self, coef: Floats) -> Rule:
        coef = np.maximum(coef, self.lowest)  # a move to the limit may round past it
        return Rule(self.forest, np.append(self.directions @ coef[:-1], coef[-1]))

    def on(self, rows: Blocks[Block]) -> "LeafOracle":
        """The oracle on all the validation rows, in the user's own columns, if its present rows are their sample."""
        return replace(self, rows=rows.map(_along, self.forest, self.directions), sample=self)


def _along(block: Block, forest: Forest, directions: Floats) -> Block:
    return Block(forest.times(block.X, directions), block.code, block.weight)


def rows_near_threshold(ensemble: Ensemble) -> NDArray[np.intp]:
    """The training rows to take the step on: those nearest the threshold, where the curvature is."""
    distance = np.min(
        [np.abs(scores - np.float32(step.threshold)) for scores in ensemble.training for step in ensemble.settled],
        axis=0,
    )
    return np.sort(np.argpartition(distance, min(_MOST_ROWS, len(distance) - 1))[:_MOST_ROWS])


def leaf_oracle(
    forest: Forest,
    ensemble: Ensemble,
    rows: NDArray[np.intp],
    training: Block,
    validation: Block,
    cells: Cells,
    error: Floats,
    monotone: bool,
    has_margin: bool,
) -> LeafOracle:
    """The oracle for a trained ensemble. ``training`` holds the coded training ``rows``.

    Its features are the plain trees, the penalised ones, and changes to the refitted ones. Without a penalty, its model
    is the better of two: the ensemble as trained, and the plain trees with a Newton step towards the label. If it is
    the second, the response is corrected so that the controller's last penalty gives the first.
    """
    starts, values, n_codes, price = forest.starts, forest.values, len(error), np.abs(error)
    n_trees = len(starts) - 1
    first = max(ensemble.n_plain, n_trees - _MOST_TREES, int(np.searchsorted(starts, starts[-1] - _MOST_LEAVES)))
    tree, last = np.repeat(np.arange(n_trees), np.diff(starts)), slice(starts[first], None)
    validation = replace(validation, X=forest.indicators(forest.leaves(validation.X, first), first), intercept=False)
    gram, sums, curvature = _newton_terms(forest, first, ensemble, rows, training, validation, cells, price, has_margin)
    if monotone:
        changes = values[last, None] * (tree[last, None] == np.arange(first, n_trees))
        basis = np.column_stack([changes, tree[last] == first])  # one tree's leaves together are a constant
        gram = basis.T @ gram @ basis
        gram += np.diag(_TREE_RIDGE * np.append(gram.diagonal()[:-1], 0))
        steps, shifts = np.split(np.linalg.lstsq(gram, basis.T @ sums)[0], [-1])
    else:
        changes, steps, shifts = np.linalg.solve(gram, sums), np.eye(sums.shape[1]), np.zeros((1, sums.shape[1]))
    directions = np.zeros((len(values), 2 + len(steps)))
    directions[:, 0], directions[:, 1] = values * (tree < ensemble.n_plain), values * (tree >= ensemble.n_plain)
    directions[last, 2:] = changes
    (before, after), changed = ensemble.validation, validation.scores(changes)
    penalised = after - before
    if monotone:  # each refitted tree has its own weight alone
        directions[last, 1], penalised = 0, (penalised - changed.sum(axis=1)) * (first > ensemble.n_plain)
    features = in_memory(np.column_stack([before, penalised, changed]), validation.code, validation.weight)

    lowest = np.append(np.zeros(directions.shape[1]), -np.inf) if monotone else -np.inf
    as_trained = np.concatenate([[1, 1], np.full(len(steps), float(monotone)), [0]])
    unpenalised = np.maximum(np.concatenate([[1, 0], steps[:, 0], shifts[:, 0]]), lowest)
    # A penalty is a combination of the cells and a constant, so a cell needs one direction, however many codes it has.
    weight = np.bincount(validation.code, validation.weight, n_codes).astype(float)
    by_cell = least_squares_map(np.vstack([cells.member, np.ones(n_codes)]).T, weight)
    response = -np.vstack([np.zeros((2, n_codes)), np.vstack([steps, shifts])[:, 1:] @ by_cell[:-1]])
    response[-1] -= by_cell[-1] / curvature
    plain = min(as_trained, unpenalised, key=lambda coef: features.sum(_loss, coef, error))
    penalties = (
        step.penalty - bool(step.threshold) * np.average(step.penalty, weights=weight) for step in ensemble.settled
    )
    penalty = (plain is unpenalised) * np.sum(list(penalties), axis=0)
    along = weight * penalty / weight.sum()
    if (size := along @ penalty) > _NEGLIGIBLE**2:
        response += np.outer(as_trained - unpenalised - response @ penalty, along / size)
    scale = weight @ price  # the search's prices add up to 1
    return LeafOracle(features, forest, directions, plain, response * scale / 2, lowest)


def _newton_terms(
    forest: Forest,
    first: int,
    ensemble: Ensemble,
    rows: NDArray[np.intp],
    training: Block,
    validation: Block,
    cells: Cells,
    price: Floats,
    has_margin: bool,
) -> tuple[Floats, Floats, float]:
    """The Hessian of the leaves from tree ``first`` on, the right-hand sides, and the mean curvature of a row.

    The right-hand sides, shape (n_leaves, 1 + n_rates), are for the label and for each rate. Without a margin, that
    of a small group comes mostly from its validation rows. Those must meet the bound however untypical they are, and
    moving them alone costs least. With a margin, they must stay typical of the group's other members.
    """
    weight, n_codes = training.weight / training.weight.mean(), len(price)
    before, after = (expit(scores[rows].astype(float)) for scores in ensemble.training)
    curvature = weight * price[training.code] * (before * (1 - before) + after * (1 - after)) / 2
    leaves = forest.leaves(training.X, first)
    gram = _shared(leaves, np.diff(forest.starts[first:]), curvature)
    training = Block(forest.indicators(leaves, first), training.code, weight, intercept=False)
    label = training.weighted_sum(weight * price[training.code] * (ensemble.target[rows] - before))
    common, own = (side.sums_by_code(side.weight, n_codes) @ cells.member.T for side in (training, validation))
    few = FEW_ROWS / (FEW_ROWS + np.abs(cells.member @ np.bincount(validation.code, minlength=n_codes)))
    few *= not has_margin
    own *= len(ensemble.target) / validation.weight.sum()
    sums = np.column_stack([label, (1 - few) * common + few * own])
    return gram + _RIDGE / 4 * np.eye(len(gram)), sums, float(curvature.mean()) or 1.0


def _shared(leaves: NDArray[Any], sizes: NDArray[np.intp], curvature: Floats) -> Floats:
    """The curvature of the rows that each two leaves share, tree against tree."""
    ends, leaves = np.cumsum(sizes), np.ascontiguousarray(leaves.T, np.intp)
    places = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]
    gram = np.zeros((sizes.sum(), sizes.sum()))
    for a, b in combinations_with_replacement(range(len(sizes)), 2):
        shared = np.bincount(leaves[a] * sizes[b] + leaves[b], curvature, sizes[a] * sizes[b]).reshape(sizes[a], -1)
        gram[places[a], places[b]], gram[places[b], places[a]] = shared, shared.T
    return gram


def _loss(block: Block, coef: Floats, error: Floats) -> float:
    return float(
        (block.weight * np.abs(error)[block.code]) @ np.logaddexp(0, np.sign(error)[block.code] * block.scores(coef))
    )
