"""Finding the most similar approved applicant for each rejected one.

Each column becomes coordinates in units of its own spread, and the distance between two people is Euclidean.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.neighbors import NearestNeighbors

from fairbound._base import argument
from fairbound._data import Coded, Floats
from fairbound._reviews.people import Control

CLOSE = 0.25  # spreads: the usual caliper in matching
MISMATCH = 2.0  # spreads: what another category counts as. So far apart are the two values of a balanced 0/1 column

_QUARTILE_RANGE = 2 * ndtri(0.75)  # of a normal distribution, in standard deviations
_MOST_COORDINATES = 200_000_000  # 1.6 GB


class Pairs(NamedTuple):
    """Positions of people, with the closest pairs first. An applicant without a counterpart has -1 as ``approved``.

    ``differences`` are by pair and column, in spreads. They are NaN without a counterpart.
    """

    rejected: NDArray[np.intp]
    approved: NDArray[np.intp]
    differences: Floats

    @property
    def distances(self) -> Floats:
        return np.linalg.norm(self.differences, axis=1)

    @property
    def close(self) -> NDArray[np.bool_]:
        return self.differences.max(axis=1) <= CLOSE


def pairs_of(
    controls: Sequence[Control], exact: Sequence[str], rejected: NDArray[np.intp], approved: NDArray[np.intp]
) -> Pairs:
    """Pair each of the ``rejected`` with the nearest of the ``approved`` who has the same ``exact`` columns."""
    scaled = [_scaled(each.values) for each in controls]
    keys = [np.unique(_plain(each.values), return_inverse=True)[1] for each in controls if each.name in exact]
    cell = np.unique([np.zeros(len(_plain(scaled[0]))), *keys], axis=1, return_inverse=True)[1].ravel()
    loose = [own for own, each in zip(scaled, controls, strict=True) if each.name not in exact]
    candidates, partners = _by_cell(cell[approved]), np.full(len(rejected), -1)
    for key, own in _by_cell(cell[rejected]).items():
        if key in candidates:
            others = approved[candidates[key]]
            partners[own] = others[_nearest(loose, rejected[own], others)]
    differences = np.column_stack([_differences(own, rejected, partners) for own in scaled])
    differences[partners < 0] = np.nan
    order = np.argsort(np.linalg.norm(differences, axis=1), kind="stable")
    return Pairs(rejected[order], partners[order], differences[order])


def _plain(values: Floats | Coded) -> NDArray[np.number]:
    return values.codes if isinstance(values, Coded) else values


def _by_cell(cells: NDArray[np.intp]) -> dict[int, NDArray[np.intp]]:
    """The positions that have each value."""
    order = np.argsort(cells, kind="stable")
    keys, starts = np.unique(cells[order], return_index=True)
    return dict(zip(keys.tolist(), np.split(order, starts[1:]), strict=False))


def _scaled(values: Floats | Coded) -> Floats | Coded:
    """Numbers as distances from their median, in spreads.

    The spread is the interquartile range, scaled to equal a normal standard deviation, so that a few extreme values do
    not make all others look alike. Where most people share one value, it is the standard deviation itself.
    """
    if isinstance(values, Coded) or np.isnan(values).all():
        return values
    low, median, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    is_flag = len(np.unique(values[~np.isnan(values)])) <= 2
    spread = np.nanstd(values) if is_flag or low == high else (high - low) / _QUARTILE_RANGE
    return (values - median) / (spread or 1)


def _nearest(
    columns: Sequence[Floats | Coded], rejected: NDArray[np.intp], approved: NDArray[np.intp]
) -> NDArray[np.intp]:
    rows = np.concatenate([rejected, approved])
    shared = [np.intersect1d(own.codes[rejected], own.codes[approved]) for own in columns if isinstance(own, Coded)]
    if len(rows) * sum(map(len, shared)) > _MOST_COORDINATES:
        raise ValueError(
            f"The columns have too many categories. Match on the one with the most by {argument('exact')}."
        )
    parts = [np.zeros((len(rows), 1))]
    for own in columns:
        if isinstance(own, Coded):
            # A category that only one side has is equally far from everyone on the other, so all those share a column.
            levels = shared.pop(0)
            marks = own.codes[rows, None] == levels
            other = ~marks.any(axis=1, keepdims=True) * (np.arange(len(rows))[:, None] >= len(rejected))
            parts += [MISMATCH / np.sqrt(2) * each for each in (marks, other)]
        else:
            blank = np.isnan(own[rows, None])
            parts += [np.nan_to_num(own[rows, None]), *[MISMATCH * blank] * bool(blank.any())]
    points = np.hstack(parts)
    search = NearestNeighbors(n_neighbors=1).fit(points[len(rejected) :])
    return search.kneighbors(points[: len(rejected)], return_distance=False)[:, 0]


def _differences(values: Floats | Coded, rejected: NDArray[np.intp], approved: NDArray[np.intp]) -> Floats:
    """A blank number stands at the median, and is also a mismatch with any number that is given."""
    if isinstance(values, Coded):
        return MISMATCH * (values.codes[rejected] != values.codes[approved])
    own, other = values[rejected], values[approved]
    return np.hypot(np.nan_to_num(own) - np.nan_to_num(other), MISMATCH * (np.isnan(own) != np.isnan(other)))
