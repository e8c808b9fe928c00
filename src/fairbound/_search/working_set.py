"""Exact and smoothed decisions, and the working set: the few rows near the threshold that a line search can flip.

A decision is the step function ``[f > 0]`` of the score f. Where a derivative is needed, it is smoothed to

    s(f) = (1 + f / sqrt(2 h^2 + f^2)) / 2,    s'(f) = h^2 / (2 h^2 + f^2)^(3/2),

with a bandwidth h. The tails of s' are long, so that even a small group has a slope.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Block, Blocks, Floats, GroupLabelCoding, take_rows
from fairbound._rates import Counts

BANDWIDTH = 0.1  # of the mean |score|: wide enough to hold rows of a small group, narrow enough to follow the count
_SAMPLED_ROWS = 50_000  # enough to whiten any number of directions that a search has
_COLLINEAR = 1e-7  # a weaker direction is only rounding error
_SHARE, _ROWS = 1 / 30, (5000, 50_000)  # a working set's size: more than must be flipped, and quick to sort
_MARGIN, _MARGIN_ROWS = 1e-6, 0.05  # of the mean |score|: far above rounding, and a small part of the rows' spacing
_SINGLE_ERROR = 0.01  # of a distance: far more than is lost by choosing the rows in single precision
_SAME = 1e-9  # rows whose scores and slopes differ by less are the same row

_Merge = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Decisions:
    """The exact confusion counts of a model, and the mean absolute value of its scores."""

    counts: Counts
    scale: float
    n_rows: int

    @property
    def bandwidth(self) -> float:
        return BANDWIDTH * self.scale or 1.0

    @property
    def working_set_size(self) -> int:
        return int(np.clip(_SHARE * self.n_rows, *_ROWS))

    @property
    def safe_margin(self) -> float:
        """How far every score must be from the threshold, so that no batch size or processor changes a decision."""
        return min(_MARGIN, _MARGIN_ROWS / self.n_rows) * self.scale


@dataclass(frozen=True)
class WorkingSet:
    """The rows nearest the threshold, with identical ones merged. They are the only rows that leave their block.

    Moving the coefficients by ``basis @ t`` moves their scores by ``slopes @ t``. While ``|t| < radius``, no other
    row's decision changes.

    Attributes:
        basis: Shape (n_coef, n_directions).
        slopes: Shape (n_rows, n_directions).
    """

    basis: Floats
    radius: float
    scores: Floats
    slopes: Floats
    code: NDArray[np.intp]
    weight: Floats


def count_decisions(rows: Blocks[Block], scores: Blocks[Floats], coding: GroupLabelCoding) -> Decisions:
    counts, size, n_rows = rows.sum(_count, scores, coding)
    return Decisions(counts, size / counts.total, n_rows)


def smoothed_slope(scores: Floats, bandwidth: float) -> Floats:
    """``s'(f)``."""
    base = 2 * bandwidth**2 + scores * scores
    return bandwidth**2 / (base * np.sqrt(base))


def smoothed_acceptance(block: Block, scores: Floats, bandwidth: float, n_codes: int) -> Floats:
    """The sum of ``weight * s(f)`` by code, shape (n_codes,)."""
    share = (1 + scores / np.sqrt(2 * bandwidth**2 + scores * scores)) / 2
    return np.bincount(block.code, block.weight * share, n_codes).astype(float, copy=False)


def acceptance_gradient(block: Block, scores: Floats, bandwidth: float, n_codes: int) -> Floats:
    """The derivative of `smoothed_acceptance` in the coefficients, shape (n_coef, n_codes)."""
    return block.sums_by_code(block.weight * smoothed_slope(scores, bandwidth), n_codes)


def whitened(rows: Blocks[Block], coef: Floats, directions: Floats, decisions: Decisions) -> Floats:
    """A basis of the directions that is orthonormal under ``X' diag(weight s'(f)) X``, normalised by its weight.

    A unit move in any direction then changes the scores near the threshold by the same amount.
    """
    gram, total = rows.sum(_gram, coef, directions, decisions.bandwidth, max(1, decisions.n_rows // _SAMPLED_ROWS))
    size = np.sqrt(np.maximum(gram.diagonal() / total, 0))
    unit = np.divide(1, size, out=np.zeros_like(size), where=size > 0)  # a direction may move no row at all
    values, vectors = np.linalg.eigh(gram / total * unit * unit[:, None])
    keep = values > _COLLINEAR * values[-1]
    return directions * unit @ (vectors[:, keep] / np.sqrt(values[keep]))


def gather_working_set(
    rows: Blocks[Block], coef: Floats, directions: Floats, decisions: Decisions, size: int
) -> WorkingSet:
    """The ``size`` rows that the shortest moves along ``directions`` flip: those with the least ``|f| / |slopes|``."""
    basis = whitened(rows, coef, directions, decisions)
    # Each block sends more than its share, and the first row that any block holds back sets the radius.
    merge = partial(_merged, decisions.scale or 1.0, np.cos(np.arange(len(coef))) @ basis)
    table, radius = rows.fold(partial(_nearest_of, size, merge), _nearest, coef, basis, size, decisions.n_rows, merge)
    return WorkingSet(basis, radius, table[:, 3], table[:, 4:], table[:, 1].astype(np.intp), table[:, 2])


def _count(block: Block, scores: Floats, coding: GroupLabelCoding) -> tuple[Counts, float, int]:
    return Counts.of(coding, block.code, scores > 0, block.weight), float(block.weight @ np.abs(scores)), len(scores)


def _gram(block: Block, coef: Floats, directions: Floats, bandwidth: float, stride: int) -> tuple[Floats, float]:
    sample = block if stride == 1 else block.thinned(stride)
    weight = sample.weight * smoothed_slope(sample.scores(coef), bandwidth)
    if len(coef) <= directions.shape[1]:  # sparse rows stay sparse this way
        return directions.T @ sample.gram(weight) @ directions, float(weight.sum())
    moves = sample.scores(directions)
    return moves.T @ (weight[:, None] * moves), float(weight.sum())


def _nearest(block: Block, coef: Floats, basis: Floats, size: int, n_rows: int, merge: _Merge) -> tuple[Floats, float]:
    """The nearest distinct rows, and the radius. The columns are distance, code, weight, score and then slopes."""
    columns = np.column_stack([coef, basis])
    rough = block.rough_scores(columns)
    is_exact, distance = rough.dtype == float, _distance(rough)
    wanted = min(size, 3 * size * len(distance) // (2 * n_rows) + 30)
    reach = wanted + wanted // 4
    while True:  # many tied rows may merge into too few
        edge = float(np.partition(distance, reach)[reach]) if reach < len(distance) else np.inf
        near = np.flatnonzero(distance < edge)
        moves = rough[near] if is_exact else take_rows(block, near).scores(columns)
        table = merge(np.column_stack([_distance(moves), block.code[near], block.weight[near], moves]))
        if len(table) >= wanted or edge == np.inf:
            return _first(table, wanted, edge if is_exact else edge * (1 - _SINGLE_ERROR))
        reach *= 3


def _distance(moves: Floats) -> Floats:
    """``|f| / |slopes|``, from each row's score and then its slopes."""
    return np.abs(moves[:, 0]) / np.sqrt(np.einsum("ij,ij->i", moves[:, 1:], moves[:, 1:]))


def _nearest_of(size: int, merge: _Merge, parts: list[tuple[Floats, float]]) -> tuple[Floats, float]:
    """Equal rows of different blocks are merged too, so that the line search does not depend on where blocks end."""
    tables, radii = zip(*parts, strict=True)
    return _first(merge(np.vstack(tables)), size, min(radii))


def _merged(scale: float, direction: Floats, table: Floats) -> Floats:
    """Merge rows of one code whose score and slopes agree but for rounding, and put the rest in a fixed order.

    Different rows can be equally far from the threshold, as are two categories with the same counts. Their slopes
    along an arbitrary ``direction`` then order them, so that rounding error does not.
    """
    key = table[:, 0] / scale + np.pi * table[:, 1] + table[:, 4:] @ direction / np.linalg.norm(direction)
    order = np.argsort(key)
    pairs = np.flatnonzero(np.diff(key[order]) <= _SAME / 100)
    apart = np.abs(table[order[pairs]] - table[order[pairs + 1]])
    repeats = pairs[apart[:, 1] + apart[:, 3] / scale + apart[:, 4:].sum(axis=1) <= _SAME] + 1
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
