"""The few rows near the cut-off: all that landing needs, and the only rows that ever leave their block."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, Blocks, Floats, Kinds
from fairbound._rates import Counts

_BANDWIDTH = 0.1  # in mean scores: wide enough to hold rows of a small group, narrow enough to follow the count
_SAMPLED_ROWS = 50_000  # enough to whiten any number of directions that a search has
_COLLINEAR = 1e-7  # a weaker direction is the others' rounding error
_WINDOW_SHARE, _WINDOW_ROWS = (
    1 / 30,
    (5000, 50_000),
)  # more than steering leaves to flip, and few enough to sort quickly
_MARGIN, _MARGIN_ROWS = 1e-6, 0.05  # in mean scores: far above rounding, and a small part of the space between rows
_SAME = 1e-9  # rows whose scores and speeds differ by less are the same row

_Merge = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Standing:
    """A model's counted decisions, and the mean size of its scores."""

    tally: Counts
    spread: float
    n_rows: int

    @property
    def bandwidth(self) -> float:
        """The width, in scores, over which a count is smoothed."""
        return _BANDWIDTH * self.spread or 1.0

    @property
    def window_size(self) -> int:
        return int(np.clip(_WINDOW_SHARE * self.n_rows, *_WINDOW_ROWS))


@dataclass(frozen=True)
class Window:
    """Rows near the cut-off, identical ones merged. Moving the coefficients by ``basis @ t`` moves their
    scores by ``speeds @ t``, and while ``|t| < radius`` no other row's decision changes.

    The basis is such that a unit move in any direction disturbs the rows near the cut-off equally.
    """

    basis: Floats
    radius: float
    scores: Floats
    speeds: Floats
    kind: NDArray[np.intp]
    weight: Floats


def stand(rows: Blocks[Block], scores: Blocks[Floats], kinds: Kinds) -> Standing:
    """Count the decisions at these scores."""
    tally, size, n_rows = rows.sum(_count, scores, kinds)
    return Standing(tally, size / tally.total, n_rows)


def nearness(scores: Floats, bandwidth: float) -> Floats:
    """The slope of a smoothed count: a bell over the cut-off, with tails long enough to reach a small group."""
    base = 2 * bandwidth**2 + scores * scores
    return bandwidth**2 / (base * np.sqrt(base))


def whitened(rows: Blocks[Block], coef: Floats, directions: Floats, standing: Standing) -> Floats:
    """A basis of the directions in which a unit move, any way, disturbs the rows near the cut-off equally."""
    gram, total = rows.sum(_gram, coef, directions, standing.bandwidth, max(1, standing.n_rows // _SAMPLED_ROWS))
    size = np.sqrt(np.maximum(gram.diagonal() / total, 0))
    unit = np.divide(1, size, out=np.zeros_like(size), where=size > 0)  # a direction may move no row at all
    strength, vectors = np.linalg.eigh(gram / total * unit * unit[:, None])
    keep = strength > _COLLINEAR * strength[-1]
    return directions * unit @ (vectors[:, keep] / np.sqrt(strength[keep]))


def open_window(rows: Blocks[Block], coef: Floats, directions: Floats, standing: Standing, size: int) -> Window:
    """Gather the ``size`` rows that the shortest moves along ``directions`` would flip."""
    basis = whitened(rows, coef, directions, standing)
    # Each block sends more than its share, and the first row that any block holds back sets the radius.
    merge = partial(_merged, standing.spread or 1.0, np.cos(np.arange(len(coef))) @ basis)
    table, radius = rows.fold(partial(_nearest_of, size, merge), _nearest, coef, basis, size, standing.n_rows, merge)
    return Window(basis, radius, table[:, 3], table[:, 4:], table[:, 1].astype(np.intp), table[:, 2])


def _count(block: Block, scores: Floats, kinds: Kinds) -> tuple[Counts, float, int]:
    return Counts.of(kinds, block.kind, scores > 0, block.weight), float(block.weight @ np.abs(scores)), len(scores)


def _gram(block: Block, coef: Floats, directions: Floats, bandwidth: float, stride: int) -> tuple[Floats, float]:
    sample = block if stride == 1 else block.thinned(stride)
    weight = sample.weight * nearness(sample.scores(coef), bandwidth)
    if len(coef) <= directions.shape[1]:  # sparse rows stay sparse this way
        return directions.T @ sample.gram(weight) @ directions, float(weight.sum())
    moves = sample.scores(directions)
    return moves.T @ (weight[:, None] * moves), float(weight.sum())


def _nearest(block: Block, coef: Floats, basis: Floats, size: int, n_rows: int, merge: _Merge) -> tuple[Floats, float]:
    """A table of distance, kind, weight, score and speeds for the nearest distinct rows, and where it ends."""
    moves = block.scores(np.column_stack([coef, basis]))
    distance = np.abs(moves[:, 0]) / np.sqrt(np.einsum("ij,ij->i", moves[:, 1:], moves[:, 1:]))
    wanted = min(size, 3 * size * len(distance) // (2 * n_rows) + 30)
    reach = wanted + wanted // 4
    while True:  # a heap of tied rows may fill the first reach
        edge = np.partition(distance, reach)[reach] if reach < len(distance) else np.inf
        near = np.flatnonzero(distance < edge)
        table = merge(np.column_stack([distance[near], block.kind[near], block.weight[near], moves[near]]))
        if len(table) >= wanted or edge == np.inf:
            return _first(table, wanted, edge)
        reach *= 3


def _nearest_of(size: int, merge: _Merge, parts: list[tuple[Floats, float]]) -> tuple[Floats, float]:
    """Equal rows of different blocks are merged too, so that the walk does not depend on where blocks end."""
    tables, radii = zip(*parts, strict=True)
    return _first(merge(np.vstack(tables)), size, min(radii))


def _merged(spread: float, direction: Floats, table: Floats) -> Floats:
    """Merge rows of one kind whose score and speeds agree but for rounding, and put the rest in a fixed order.

    Different rows can be equally far from the threshold, as are two categories with the same counts. Their speeds
    along an arbitrary ``direction`` then order them, so that rounding error does not.
    """
    key = table[:, 0] / spread + np.pi * table[:, 1] + table[:, 4:] @ direction / np.linalg.norm(direction)
    order = np.argsort(key)
    pairs = np.flatnonzero(np.diff(key[order]) <= _SAME / 100)
    apart = np.abs(table[order[pairs]] - table[order[pairs + 1]])
    repeats = pairs[apart[:, 1] + apart[:, 3] / spread + apart[:, 4:].sum(axis=1) <= _SAME] + 1
    starts = np.delete(np.arange(len(table)), repeats)
    merged = table.take(order[starts], axis=0)
    merged[:, 2] = np.add.reduceat(table[order, 2], starts)
    return merged


def _first(table: Floats, size: int, radius: float) -> tuple[Floats, float]:
    """At most the ``size`` nearest rows, and the distance of the first row left out."""
    if len(table) > size:
        radius = min(radius, np.partition(table[:, 0], size)[size])
    radius *= 1 - _SAME
    return table.compress(table[:, 0] < radius, axis=0), radius


def count_slopes(block: Block, scores: Floats, bandwidth: float, n_kinds: int) -> Floats:
    return block.sums_by_kind(block.weight * nearness(scores, bandwidth), n_kinds)


def safe_margin(standing: Standing) -> float:
    """How far every score must be from the cut-off, so that no batch size or processor changes a decision."""
    return min(_MARGIN, _MARGIN_ROWS / standing.n_rows) * standing.spread
