"""How a grown ensemble would answer other pushes: one Newton step on its last trees, with their splits kept.

Every move is a change of leaf values, so whatever the search lands on is still one ordinary ensemble. Under
monotone constraints only whole trees are weighted, and never by less than 0, which keeps each of them monotone.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairbound._data import Block, Blocks, Floats, in_memory
from fairbound._learners.control import FEW_ROWS
from fairbound._learners.family import Costs, Fit, Rule, combinations
from fairbound._learners.forest import Forest
from fairbound._learners.growth import Grown
from fairbound._rates import Bound, Cells

_MOST_LEAVES, _MOST_TREES = 700, 20  # that are refitted: the work grows with the square of either
_MOST_ROWS = 30_000  # the training rows that the step is taken on: dozens to a leaf
_RIDGE = 50  # in rows at the cut-off, added to each leaf's own
_TREE_RIDGE = 1  # of a tree's own curvature: neighbours are nearly alike, and must not be played off against each other
_UNPUSHED = 1e-3  # a push this small, beside prices of about 1, left the trees as they would have been


@dataclass(frozen=True)
class LeafFamily:
    """Held-out rows of a few directions among the leaf values, and their coefficients at any push.

    Attributes:
        directions: A column of leaf values for each feature of ``rows``.
        plain: The coefficients without a push.
        moves: How they move with the push on each kind.
        lowest: The least that each coefficient may be.
        pushed: Whether it takes the steering's push to make the trees as they were grown.
        curvature: About the push on everyone that moves the cut-off by 1.
    """

    rows: Blocks[Block]
    forest: Forest
    directions: Floats
    plain: Floats
    moves: Floats
    lowest: Floats | float
    pushed: bool
    curvature: float

    has_uncancelled_form: ClassVar[bool] = False

    def fit(self, costs: Costs, start: Fit | None = None, guess: Floats | None = None) -> Fit:
        coef = np.maximum(self.plain + self.moves @ costs.push, self.lowest)
        scores, response = self.rows.map(Block.scores, coef), partial(np.matmul, self.moves)
        return Fit(self.rows, coef, scores, self.rule, response, lowest=self.lowest)

    def multipliers(self, grown: Grown, bound: Bound) -> Floats:
        """Those at which the trees are as they were grown, and any cap is about met."""
        own = np.array([np.append(self.pushed * step.multipliers, 0) for step in grown.settled])
        if bound.selection_rate is None:
            own[0, -1] = 2 * self.curvature * grown.settled[0].cut
        return (own if bound.without_fairness else own[:, :-1]).ravel()

    def rule(self, coef: Floats) -> Rule:
        coef = np.maximum(coef, self.lowest)  # a move to the limit may round past it
        return Rule(self.forest, np.append(self.directions @ coef[:-1], coef[-1]))


def telling_rows(grown: Grown) -> NDArray[np.intp]:
    """The training rows to take the step on: those nearest the cut-off, where the curvature is."""
    nearness = np.min(
        [np.abs(scores - np.float32(step.cut)) for scores in grown.training for step in grown.settled], axis=0
    )
    return np.sort(np.argpartition(nearness, min(_MOST_ROWS, len(nearness) - 1))[:_MOST_ROWS])


def leaf_family(
    forest: Forest,
    grown: Grown,
    rows: NDArray[np.intp],
    training: Block,
    held_out: Block,
    cells: Cells,
    net: Floats,
    monotone: bool,
) -> LeafFamily:
    """The family around a grown ensemble. ``training`` holds the coded training ``rows``.

    Its features are the plain trees, the steered ones, and changes to the refitted ones. Without a push it is the
    better of the ensemble as grown, and the plain trees with a step towards the label. From the latter, the push at
    which the steering settled leads back to the former.
    """
    starts, values, n_kinds, price = forest.starts, forest.values, len(net), np.abs(net)
    n_trees = len(starts) - 1
    first = max(grown.n_plain, n_trees - _MOST_TREES, int(np.searchsorted(starts, starts[-1] - _MOST_LEAVES)))
    tree, last = np.repeat(np.arange(n_trees), np.diff(starts)), slice(starts[first], None)
    held_out = replace(held_out, X=forest.indicators(forest.leaves(held_out.X, first), first), intercept=False)
    gram, sums, curvature = _newton_terms(forest, first, grown, rows, training, held_out, cells, price)
    if monotone:
        changes = values[last, None] * (tree[last, None] == np.arange(first, n_trees))
        basis = np.column_stack([changes, tree[last] == first])  # one tree's leaves together are a constant
        gram = basis.T @ gram @ basis
        gram += np.diag(_TREE_RIDGE * np.append(gram.diagonal()[:-1], 0))
        steps, shifts = np.split(np.linalg.lstsq(gram, basis.T @ sums)[0], [-1])
    else:
        changes, steps, shifts = np.linalg.solve(gram, sums), np.eye(sums.shape[1]), np.zeros((1, sums.shape[1]))
    directions = np.zeros((len(values), 2 + len(steps)))
    directions[:, 0], directions[:, 1] = values * (tree < grown.n_plain), values * (tree >= grown.n_plain)
    directions[last, 2:] = changes
    (before, after), changed = grown.held_out, held_out.scores(changes)
    steered = after - before
    if monotone:  # each refitted tree has its own weight alone
        directions[last, 1], steered = 0, (steered - changed.sum(axis=1)) * (first > grown.n_plain)
    features = in_memory(np.column_stack([before, steered, changed]), held_out.kind, held_out.weight)

    lowest = np.append(np.zeros(directions.shape[1]), -np.inf) if monotone else -np.inf
    as_grown = np.concatenate([[1, 1], np.full(len(steps), float(monotone)), [0]])
    unsteered = np.maximum(np.concatenate([[1, 0], steps[:, 0], shifts[:, 0]]), lowest)
    # A push is a combination of the cells and a constant, so a cell needs one direction, however many kinds it has.
    weight = np.bincount(held_out.kind, held_out.weight, n_kinds).astype(float)
    by_cell = combinations(np.vstack([cells.member, np.ones(n_kinds)]).T, weight)
    moves = -np.vstack([np.zeros((2, n_kinds)), np.vstack([steps, shifts])[:, 1:] @ by_cell[:-1]])
    moves[-1] -= by_cell[-1] / curvature
    plain = min(as_grown, unsteered, key=lambda coef: features.sum(_loss, coef, net))
    pushes = (step.push - bool(step.cut) * np.average(step.push, weights=weight) for step in grown.settled)
    push = (plain is unsteered) * np.sum(list(pushes), axis=0)
    along = weight * push / weight.sum()
    if (size := along @ push) > _UNPUSHED**2:
        moves += np.outer(as_grown - unsteered - moves @ push, along / size)
    scale = weight @ price  # the search's prices add up to 1
    return LeafFamily(features, forest, directions, plain, moves * scale / 2, lowest, plain is unsteered, curvature)


def _newton_terms(
    forest: Forest,
    first: int,
    grown: Grown,
    rows: NDArray[np.intp],
    training: Block,
    held_out: Block,
    cells: Cells,
    price: Floats,
) -> tuple[Floats, Floats, float]:
    """For the leaves from tree ``first`` on: their Hessian; what the label and each cell pull on them; and a row's
    mean curvature.

    A small cell pulls mostly by its own held-out rows. Those must be brought inside the bound however untypical they
    are, and moving them alone costs least, and leaves the cell's other members where the steering put them.
    """
    weight, n_kinds = training.weight / training.weight.mean(), len(price)
    before, after = (expit(scores[rows].astype(float)) for scores in grown.training)
    curvature = weight * price[training.kind] * (before * (1 - before) + after * (1 - after)) / 2
    leaves = forest.leaves(training.X, first)
    gram = _shared(leaves, np.diff(forest.starts[first:]), curvature)
    training = Block(forest.indicators(leaves, first), training.kind, weight, intercept=False)
    label = training.weighted_sum(weight * price[training.kind] * (grown.target[rows] - before))
    common, own = (side.sums_by_kind(side.weight, n_kinds) @ cells.member.T for side in (training, held_out))
    few = FEW_ROWS / (FEW_ROWS + np.abs(cells.member @ np.bincount(held_out.kind, minlength=n_kinds)))
    own *= len(grown.target) / held_out.weight.sum()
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


def _loss(block: Block, coef: Floats, net: Floats) -> float:
    return float(
        (block.weight * np.abs(net)[block.kind]) @ np.logaddexp(0, np.sign(net)[block.kind] * block.scores(coef))
    )
