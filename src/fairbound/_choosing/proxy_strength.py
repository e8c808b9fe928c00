"""How well one column alone tells a group from another: the AUC of a look-up table, on rows that it has not seen."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data import Floats, column_types, cross_tabulate, dense, parse
from fairbound._rates import share_of
from fairbound._rates.auc import auc_of_counts

_BANDS = 20  # of a number, by quantile: they catch any shape, and lose under 0.005 of a smooth column's AUC
_PRIOR = 5  # rows at the overall share are added to each value, so that a rare one does not rank first by chance


def proxy_aucs(
    X: Any, names: tuple[str, ...], group: NDArray[np.intp], person: Any, base: int, rng: np.random.Generator
) -> Floats:
    """By group and column, against the group ``base``. NaN for a group of one row. Rows of group -1 are passed over."""
    _, first, place = np.unique(np.arange(len(group)) if person is None else person, True, True)
    half, n_groups = np.empty(len(first), np.intp), group.max() + 1
    half[np.lexsort((rng.random(len(first)), group[first]))] = np.arange(len(first)) % 2
    half = half[place]
    aucs = np.empty((n_groups, len(names)))
    for at, codes in _coded(X, names):
        shape = 2, n_groups + 1, codes.max() + 1
        one, other = cross_tabulate(shape, (half, group + 1, codes))[:, 1:]
        aucs[:, at] = (_auc(one, other, base) + _auc(other, one, base)) / 2
    return aucs


def _coded(X: Any, names: tuple[str, ...]) -> Iterator[tuple[np.intp, NDArray[np.intp]]]:
    """Each column's position, and each row's value or band. A missing value is one of its own."""
    types = column_types(X)
    numbers, categories = parse(X, types, names)
    numbers, is_category = numbers.tocsc() if sparse.issparse(numbers) else numbers, np.array(types) == "category"
    for at, own in zip(np.flatnonzero(is_category), categories, strict=True):
        yield at, own.codes + 1
    for place, at in enumerate(np.flatnonzero(~is_category)):
        values = dense(numbers[:, [place]]).ravel()
        known = np.sort(values[~np.isnan(values)])
        edges = np.unique(known[np.arange(min(len(known), 1) * _BANDS) * len(known) // _BANDS])
        # An edge is a band of its own, so that a common value is not merged with its rare neighbours.
        bands = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
        yield at, np.where(np.isnan(values), 0, bands + 1)


def _auc(seen: Floats, new: Floats, base: int) -> Floats:
    """Both are rows by group and value. Values are ranked by the group's share of them among the rows ``seen``."""
    both = seen + seen[base]
    shares = (seen + _PRIOR * share_of(seen.sum(axis=1), both.sum(axis=1))[:, None]) / (both + _PRIOR)
    aucs = []
    for own, share in zip(new, shares, strict=True):
        place = np.unique(share, return_inverse=True)[1]
        aucs.append(auc_of_counts(np.bincount(place, own), np.bincount(place, new[base])))
    return np.array(aucs)
