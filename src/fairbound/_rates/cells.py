"""Cells, and the rates, gaps and ratios that follow from counts of decisions.

A *cell* is the rows of one group over which one rate is taken. A *comparison* is the cells whose rates are
held together: one rate, across the groups of one sensitive column or of their intersection.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import MOST_LISTED, FairnessError, argument, listing
from fairbound._data import Floats, GroupLabelCoding, Groups
from fairbound._rates.arithmetic import share_of
from fairbound._rates.notions import FALSE_POSITIVE_RATE, SELECTION_RATE, TRUE_POSITIVE_RATE, Rate

Named = tuple[tuple[str, ...], str]
"""A group, by the columns that define it and its name."""


@dataclass(frozen=True)
class RateComparison:
    """One rate across the groups of some columns; ``cells`` are its positions among all cells.

    With a ``control`` cell, the others are held against it alone, and only a shortfall counts.
    """

    rate: Rate
    columns: tuple[str, ...]
    names: tuple[str, ...]
    cells: NDArray[np.intp]
    control: int | None = None

    @property
    def reference_cells(self) -> NDArray[np.intp]:
        """The cells that no other may fall far below."""
        return self.cells if self.control is None else np.array([self.control])

    def disparity(self, rates: Floats) -> tuple[float, float]:
        """The gap and the ratio, given every cell's rate."""
        low, high = rates[self.cells].min(), rates[self.reference_cells].max()
        return float(high - low), float(share_of(low, high))


@dataclass(frozen=True)
class Cells:
    """The comparisons, and for each cell its rate's ``masks``, and ``groups``: how much each group counts in it."""

    comparisons: tuple[RateComparison, ...]
    groups: Floats
    masks: Floats

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def coding(self) -> GroupLabelCoding:
        return GroupLabelCoding(self.groups.shape[1])

    @cached_property
    def member(self) -> Floats:
        """``member[cell, code]`` is what accepting such a row adds to the cell's numerator."""
        return self.groups[:, self.coding.group] * self.masks[:, 0, self.coding.favourable * 1, 1]

    @cached_property
    def within(self) -> Floats:
        """The same for the denominator. Unless it is `moving`, a row counts there whether it is accepted or not."""
        return self.groups[:, self.coding.group] * self.masks[:, 1, self.coding.favourable * 1, 1]

    @property
    def moving(self) -> NDArray[np.bool_]:
        """Whether each cell's denominator depends on the decisions."""
        return (self.masks[:, 1, :, 0] != self.masks[:, 1, :, 1]).any(axis=1)

    def spanning(self) -> "Cells":
        """Cells with fixed denominators whose penalties span those of these: themselves, or their two labels."""
        if not self.moving.any():
            return self
        rates = TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE
        comparisons = (
            RateComparison(rate, each.columns, each.names, each.cells + at * len(self))
            for at, rate in enumerate(rates)
            for each in self.comparisons
        )
        masks = np.repeat([rate.masks for rate in rates], len(self), axis=0)
        return Cells(tuple(comparisons), np.vstack([self.groups] * 2), masks)

    def repeated(self, copies: int) -> "Cells":
        """For so many copies of the rows, each with groups and cells of its own. The comparisons are the first's."""
        return Cells(
            self.comparisons, np.kron(np.eye(copies), self.groups).astype(float), np.vstack([self.masks] * copies)
        )

    def with_everyone(self) -> "Cells":
        """With one more cell, in no comparison: the selection rate of all the rows."""
        everyone = np.ones(self.coding.n_groups)
        return Cells(
            self.comparisons, np.vstack([self.groups, everyone]), np.vstack([self.masks, [SELECTION_RATE.masks]])
        )

    def per_comparison(self) -> Iterator["Cells"]:
        """The cells of each comparison on their own."""
        for each in self.comparisons:
            control = None if each.control is None else each.control - int(each.cells[0])
            own = replace(each, cells=np.arange(len(each.cells)), control=control)
            yield Cells((own,), self.groups[each.cells], self.masks[each.cells])

    def counts(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each cell's numerator and denominator, from `Counts.weights`; or in each stratum, from `Counts.table`."""
        counted, total = np.einsum("cpld,c...ld->pc...", self.masks, np.tensordot(self.groups, weights, 1))
        return counted, total

    def rates(self, weights: Floats) -> Floats:
        """Each cell's pooled rate, from `Counts.weights`; NaN for a cell without rows."""
        return share_of(*self.counts(weights))

    def worst(self, rates: Floats) -> tuple[float, float]:
        """The worst gap and ratio. Both are NaN if any rate is, and the ratio also if no one is selected."""
        gaps, ratios = np.transpose([each.disparity(rates) for each in self.comparisons])
        return float(gaps.max()), float(ratios.min())

    def check(self, weight: Floats, rows: str = "") -> None:
        """Raise an error if a column has nothing to compare or a rate has no rows, given each code's weight."""
        for each in self.comparisons:
            if len(each.names) < 2:
                raise ValueError(
                    f"Sensitive column {listing(each.columns)} holds only one group ({listing(each.names)}), so there "
                    "is nothing to compare. Leave the column out."
                )
        if len(empty := np.flatnonzero(self.within @ weight == 0)):
            names = ", ".join(map(self.describe, empty[:MOST_LISTED]))
            raise FairnessError(
                f"The rate is undefined for {names}: there are no such rows{rows}, so no bound on it can hold. "
                f"Add rows, merge the group or leave it out with {argument('min_group_size')}, or use demographic "
                "parity, which needs no labels."
            )

    def describe(self, cell: int) -> str:
        """A cell for a message, such as ``'b' (rows with the favourable label)``."""
        each = next(each for each in self.comparisons if cell in each.cells)
        which = "" if each.rate == SELECTION_RATE else f" ({each.rate.rows})"
        is_ambiguous = any(other.columns != each.columns for other in self.comparisons)
        where = f" in {' x '.join(each.columns)}" * is_ambiguous
        return f"{each.names[cell - each.cells[0]]!r}{where}{which}"


def make_cells(
    groups: Groups,
    rates: Sequence[Rate],
    small: Collection[Named] = (),
    control: Collection[tuple[str, Any]] = (),
    views: Sequence[tuple[str, ...]] = (),
) -> Cells:
    """The cells of some rates, across each set of columns in ``views``, which is usually `Criterion.views`.

    Without ``views``, they are across the intersection of the sensitive columns.

    A group whose value is missing in a column lies in no cell that involves that column. The ``small`` have none.
    ``control`` pairs each column with the control group's value in it.
    """
    comparisons = []
    members: list[Any] = []
    for rate, columns in product(rates, views or [groups.columns]):
        known, places = groups.project(columns)
        kept = {at: name for at, name in enumerate(known.names) if (columns, name) not in small}
        wanted, cells = tuple(map(dict(control).get, columns)), len(members) + np.arange(len(kept))
        own = next((int(cell) for cell, at in zip(cells, kept, strict=True) if known.values[at] == wanted), None)
        comparisons.append(RateComparison(rate, columns, tuple(kept.values()), cells, own))
        members += [places == at for at in kept]
    masks = np.array([each.rate.masks for each in comparisons for _ in each.names]).reshape(-1, 2, 2, 2)
    return Cells(tuple(comparisons), np.array(members, dtype=float).reshape(len(members), len(groups)), masks)
