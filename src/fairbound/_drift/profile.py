"""The aggregates of the training rows: for each feature, a few bins and how many rows fell in each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import (
    ColumnType,
    Floats,
    Parsed,
    check_table,
    dense,
    only_columns,
    parse,
    row_slices,
    take,
    trimmed,
)

N_EDGES = 18  # two for each of nine deciles; also the most categories that are named
N_SLOTS = N_EDGES + 2  # the bins between the edges, and a last one for missing values

Integers = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Profile:
    """A sample of the training rows, counted into bins.

    Attributes:
        width: How many features the model has.
        positions: Where those that are watched stand among them.
        names: The watched features' names.
        types: How each is read.
        edges: For each number or date, the lower ends of all its bins but the first, padded with infinity.
        categories: For each category column, the values with a bin of their own. One more bin holds all others.
        counts: The rows in each bin of each watched feature.
    """

    width: int
    positions: Integers
    names: tuple[str, ...]
    types: tuple[ColumnType, ...]
    edges: NDArray[np.float32]
    categories: tuple[tuple[str, ...], ...]
    counts: Integers

    @property
    def n_rows(self) -> int:
        return int(self.counts[0].sum())

    @property
    def n_bins(self) -> Integers:
        """How many of the slots each feature can fill."""
        sizes = np.empty(len(self.names), np.intp)
        sizes[self._coded] = list(map(len, self.categories))
        sizes[~self._coded] = np.isfinite(self.edges).sum(axis=1)
        return sizes + 2

    @property
    def _coded(self) -> NDArray[np.bool_]:
        return np.array(self.types) == "category"

    def count(self, X: Any, period: Integers, n_periods: int) -> Integers:
        """The rows of the model's feature columns by period, feature and bin."""
        X = check_table(X)
        X = X if len(self.positions) == self.width else only_columns(X, self.positions.tolist())
        slices = row_slices(len(period), len(self.names))
        parts = (parse(X if len(slices) == 1 else take(X, rows), self.types, self.names) for rows in slices)
        counts = (self.count_parsed(part, period[rows], n_periods) for part, rows in zip(parts, slices, strict=True))
        return sum(counts, np.zeros((n_periods, len(self.names), N_SLOTS), np.intp))

    def count_parsed(self, parsed: Parsed, period: Integers, n_periods: int) -> Integers:
        coded, numbers = self._coded, narrow(parsed.numbers)
        slots = np.zeros_like(numbers, np.uint8)
        for edge in np.ascontiguousarray(self.edges.T[np.isfinite(self.edges).any(axis=0)]):
            slots += (numbers >= np.where(np.isfinite(edge), edge, np.nan)).view(np.uint8)
        slots[np.isnan(numbers)] = N_SLOTS - 1
        starts, size = N_SLOTS * np.arange(len(coded)), N_SLOTS * len(coded)
        places = slots + starts[~coded]
        places += size * period[:, None]
        counts = np.bincount(places.ravel("K"), minlength=n_periods * size).reshape(n_periods, -1, N_SLOTS)
        for at, known, (codes, values) in zip(np.flatnonzero(coded), self.categories, parsed.categories, strict=True):
            slot = {"": N_SLOTS - 1} | {trimmed(value): number for number, value in enumerate(known)}
            slot |= {value: number for number, value in enumerate(known)}
            own = np.array([*(slot.get(each, slot.get(trimmed(each), len(known))) for each in values), N_SLOTS - 1])[
                codes
            ]
            counts[:, at] = np.bincount(N_SLOTS * period + own, minlength=n_periods * N_SLOTS).reshape(-1, N_SLOTS)
        return counts

    def bin_name(self, feature: int, slot: int) -> str:
        """What the rows in a bin have in common, as it follows "are"."""
        coded = self._coded
        if slot == N_SLOTS - 1:
            return "missing"
        if coded[feature]:
            known = self.categories[coded[:feature].sum()]
            return f"'{known[slot]}'" if slot < len(known) else "of a category that was rare or unseen in training"
        edges = self.edges[(~coded[:feature]).sum()]
        ends = [f"{edge:,.7g}" for edge in map(float, map(str, edges[np.isfinite(edges)]))]
        if not ends:
            return "filled in"
        if slot in (0, len(ends)):
            return f"{ends[-1]} or more" if slot else f"under {ends[0]}"
        return f"from {ends[slot - 1]} to under {ends[slot]}"

    def change(self, feature: int, counts: Floats | Integers) -> str:
        """The bin of a feature that has grown most, in words."""
        now, before = counts / counts.sum(), self.counts[feature] / self.n_rows
        slot = int(np.argmax(now - before))
        return f"{now[slot]:.0%} are {self.bin_name(feature, slot)}, against {before[slot]:.0%} in training"


def narrow(numbers: Any) -> NDArray[np.float32]:
    """Numbers in single precision, so that a value falls in the same bin in whichever precision it comes."""
    with np.errstate(over="ignore"):
        return dense(numbers).astype(np.float32, copy=False)
