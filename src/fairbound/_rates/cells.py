"""Cells, and the rates, gaps and ratios that follow from a tally of decisions.

A *cell* is the rows of one group over which one rate is taken. A *comparison* is the cells whose rates are
held together: one rate, across the groups of one sensitive column or of their crossing.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import MOST_LISTED, FairnessError, check_choice, listing
from fairbound._data import MAX_GROUPS, Floats, Groups, Kinds
from fairbound._rates.notions import SELECTION_RATE, Rate, rates_of
from fairbound._rates.tally import Tally, share_of

Named = tuple[tuple[str, ...], str]
"""A group, by the columns that define it and its name."""


@dataclass(frozen=True)
class Comparison:
    """One rate across the groups of some columns; ``cells`` are its positions among all cells."""

    rate: Rate
    columns: tuple[str, ...]
    names: tuple[str, ...]
    cells: NDArray[np.intp]


@dataclass(frozen=True)
class Cells:
    """The comparisons, and for each cell ``groups``, with a 1 for each group in it, and its rate's ``masks``."""

    comparisons: tuple[Comparison, ...]
    groups: Floats
    masks: Floats

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def kinds(self) -> Kinds:
        return Kinds(self.groups.shape[1])

    @cached_property
    def member(self) -> Floats:
        """``member[cell, kind]`` is 1 where accepting such rows raises the cell's rate. The search steers by this."""
        return self.groups[:, self.kinds.group] * self.masks[:, 0, self.kinds.favourable * 1, 1]

    def with_everyone(self) -> "Cells":
        """With one more cell, in no comparison: the selection rate of all the rows."""
        everyone = np.ones(self.kinds.n_groups)
        return Cells(
            self.comparisons, np.vstack([self.groups, everyone]), np.vstack([self.masks, [SELECTION_RATE.masks]])
        )

    def counts(self, tally: Tally) -> tuple[Floats, Floats]:
        """Each cell's numerator and denominator."""
        counted, total = np.einsum("cpld,cld->pc", self.masks, np.tensordot(self.groups, tally.weights, 1))
        return counted, total

    def rates(self, tally: Tally) -> Floats:
        """Each cell's rate; NaN for a cell without rows."""
        return share_of(*self.counts(tally))

    def disparity(self, tally: Tally) -> tuple[float, float]:
        """The worst gap and ratio. Both are NaN if any rate is, and the ratio also if no one is selected."""
        rates = self.rates(tally)
        low, high = np.transpose([(rates[each.cells].min(), rates[each.cells].max()) for each in self.comparisons])
        return float(np.max(high - low)), float(np.min(share_of(low, high)))

    def check(self, weight: Floats, rows: str = "") -> None:
        """Refuse to bound a column with nothing to compare, or a rate with no rows, given each kind's weight."""
        for each in self.comparisons:
            if len(each.names) < 2:
                raise ValueError(
                    f"Sensitive column {listing(each.columns)} holds only one group ({listing(each.names)}), so there "
                    "is nothing to compare. Leave the column out."
                )
        if len(empty := np.flatnonzero(self.member @ weight == 0)):
            names = ", ".join(map(self.describe, empty[:MOST_LISTED]))
            raise FairnessError(
                f"The rate is undefined for {names}: there are no such rows{rows}, so no bound on it can hold. "
                "Add rows, merge or leave out the group, or use demographic parity, which needs no labels."
            )

    def describe(self, cell: int) -> str:
        """A cell for a message, such as ``'b' (rows with the favourable label)``."""
        each = next(each for each in self.comparisons if cell in each.cells)
        which = "" if each.rate == SELECTION_RATE else f" ({each.rate.rows})"
        return f"{each.names[cell - each.cells[0]]!r}{which}"


def make_cells(groups: Groups, rates: Sequence[Rate], crossed: bool = True, small: Collection[Named] = ()) -> Cells:
    """The cells of some rates, across the crossing of the sensitive columns or across each on its own.

    A group whose value is missing in a column lies in no cell that involves that column. The ``small`` have none.
    """
    comparisons = []
    members: list[Any] = []
    for rate, columns in product(rates, groups.views(crossed)):
        known, places = groups.project(columns)
        kept = {at: name for at, name in enumerate(known.names) if (columns, name) not in small}
        comparisons.append(Comparison(rate, columns, tuple(kept.values()), len(members) + np.arange(len(kept))))
        members += [places == at for at in kept]
    masks = np.array([each.rate.masks for each in comparisons for _ in each.names]).reshape(-1, 2, 2, 2)
    return Cells(tuple(comparisons), np.array(members, dtype=float).reshape(len(members), len(groups)), masks)


@dataclass(frozen=True)
class Notion:
    """Which rates are compared, and across which groups.

    Attributes:
        min_group_size: The fewest rows that a compared group may have, or if below 1 the least share of all rows.
        small: The groups that have fewer, as found by `sized`. They lie in no cell.
    """

    constraint: str = "demographic_parity"
    crossed: bool = True
    min_group_size: float | None = None
    small: tuple[Named, ...] = ()

    def __post_init__(self) -> None:
        rates_of(self.constraint)
        check_choice("value of crossed", self.crossed, (True, False))
        if (size := self.min_group_size) is not None and not (
            isinstance(size, Real)
            and not isinstance(size, bool)
            and 0 <= size < math.inf
            and (size < 1 or not size % 1)
        ):
            raise ValueError(
                f"min_group_size must be a number of rows, such as 30, or a share, such as 0.02, but got {size!r}."
            )

    @property
    def rates(self) -> tuple[Rate, ...]:
        return rates_of(self.constraint)

    def cells(self, groups: Groups) -> Cells:
        return make_cells(groups, self.rates, self.crossed, frozenset(self.small))

    def sized(self, groups: Groups, rows_by_group: Floats) -> "Notion":
        """With the groups that are too small named, in each column and in the crossing, given each group's rows."""
        if self.min_group_size is None:
            return self
        whole = np.sum(rows_by_group) if self.min_group_size < 1 else 1
        small: list[Named] = []
        crossing = groups.views(True) * (len(groups) <= MAX_GROUPS)
        for columns in dict.fromkeys(groups.views(self.crossed) + groups.views(False) + crossing):
            known, places = groups.project(columns)
            rows = np.bincount(places + 1, rows_by_group, len(known) + 1)[1:]
            lacking = share_of(rows, whole) < self.min_group_size
            small += [(columns, name) for name in compress(known.names, lacking)]
            if columns in groups.views(self.crossed) and lacking.any() and np.count_nonzero(~lacking) < 2:
                sizes = ", ".join(f"{known.names[at]!r} has {rows[at]:,.0f}" for at in np.argsort(-rows)[:MOST_LISTED])
                raise ValueError(
                    f"With min_group_size={self.min_group_size:g}, fewer than two groups of {listing(columns)} are "
                    f"left, so there is nothing to compare (in rows, {sizes}). Lower it, or merge groups."
                )
        return replace(self, small=tuple(small))
