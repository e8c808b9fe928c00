"""Cells, and the rates, gaps and ratios that follow from a tally of decisions.

A *cell* is the rows of one group over which one rate is taken. A *comparison* is the cells whose rates are
held together: one rate, across the groups of one sensitive column or of their crossing.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import MOST_LISTED, FairnessError, check_choice, listing
from fairbound._data import MAX_GROUPS, Floats, Groups, Kinds, group_name
from fairbound._rates.notions import FALSE_POSITIVE_RATE, SELECTION_RATE, TRUE_POSITIVE_RATE, Rate, rates_of
from fairbound._rates.tally import Tally, share_of

Named = tuple[tuple[str, ...], str]
"""A group, by the columns that define it and its name."""


@dataclass(frozen=True)
class Comparison:
    """One rate across the groups of some columns; ``cells`` are its positions among all cells.

    With a ``control`` cell, the others are held against it alone, and only a shortfall counts.
    """

    rate: Rate
    columns: tuple[str, ...]
    names: tuple[str, ...]
    cells: NDArray[np.intp]
    control: int | None = None

    @property
    def standards(self) -> NDArray[np.intp]:
        """The cells that no other may fall far below."""
        return self.cells if self.control is None else np.array([self.control])

    def disparity(self, rates: Floats) -> tuple[float, float]:
        """The gap and the ratio, given every cell's rate."""
        low, high = rates[self.cells].min(), rates[self.standards].max()
        return float(high - low), float(share_of(low, high))


@dataclass(frozen=True)
class Cells:
    """The comparisons, and for each cell its rate's ``masks``, and ``groups``: how much each group counts in it."""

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
        """``member[cell, kind]`` is what accepting such a row adds to the cell's numerator."""
        return self.groups[:, self.kinds.group] * self.masks[:, 0, self.kinds.favourable * 1, 1]

    @cached_property
    def within(self) -> Floats:
        """The same for the denominator. Unless it is `moving`, a row counts there whether it is accepted or not."""
        return self.groups[:, self.kinds.group] * self.masks[:, 1, self.kinds.favourable * 1, 1]

    @property
    def moving(self) -> NDArray[np.bool_]:
        """Whether each cell's denominator depends on the decisions."""
        return (self.masks[:, 1, :, 0] != self.masks[:, 1, :, 1]).any(axis=1)

    def spanning(self) -> "Cells":
        """Cells with fixed rows, of which every push on these is a combination: themselves, or their two labels."""
        if not self.moving.any():
            return self
        rates = TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE
        comparisons = (
            Comparison(rate, each.columns, each.names, each.cells + at * len(self))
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
        everyone = np.ones(self.kinds.n_groups)
        return Cells(
            self.comparisons, np.vstack([self.groups, everyone]), np.vstack([self.masks, [SELECTION_RATE.masks]])
        )

    def apart(self) -> Iterator["Cells"]:
        """The cells of each comparison on their own."""
        for each in self.comparisons:
            control = None if each.control is None else each.control - int(each.cells[0])
            own = replace(each, cells=np.arange(len(each.cells)), control=control)
            yield Cells((own,), self.groups[each.cells], self.masks[each.cells])

    def counts(self, tally: Tally) -> tuple[Floats, Floats]:
        """Each cell's numerator and denominator."""
        counted, total = np.einsum("cpld,cld->pc", self.masks, np.tensordot(self.groups, tally.weights, 1))
        return counted, total

    def rates(self, tally: Tally) -> Floats:
        """Each cell's rate; NaN for a cell without rows."""
        return share_of(*self.counts(tally))

    def disparity(self, tally: Tally) -> tuple[float, float]:
        """The `worst` of a tally's rates."""
        return self.worst(self.rates(tally))

    def worst(self, rates: Floats) -> tuple[float, float]:
        """The worst gap and ratio. Both are NaN if any rate is, and the ratio also if no one is selected."""
        gaps, ratios = np.transpose([each.disparity(rates) for each in self.comparisons])
        return float(gaps.max()), float(ratios.min())

    def check(self, weight: Floats, rows: str = "") -> None:
        """Refuse to bound a column with nothing to compare, or a rate with no rows, given each kind's weight."""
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
                "Add rows, merge the group or leave it out with min_group_size, or use demographic parity, which "
                "needs no labels."
            )

    def describe(self, cell: int) -> str:
        """A cell for a message, such as ``'b' (rows with the favourable label)``."""
        each = next(each for each in self.comparisons if cell in each.cells)
        which = "" if each.rate == SELECTION_RATE else f" ({each.rate.rows})"
        return f"{each.names[cell - each.cells[0]]!r}{which}"


def make_cells(
    groups: Groups,
    rates: Sequence[Rate],
    small: Collection[Named] = (),
    control: Collection[tuple[str, Any]] = (),
    views: Sequence[tuple[str, ...]] = (),
) -> Cells:
    """The cells of some rates, across each set of columns in ``views``, which is usually `Notion.views`.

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
        comparisons.append(Comparison(rate, columns, tuple(kept.values()), cells, own))
        members += [places == at for at in kept]
    masks = np.array([each.rate.masks for each in comparisons for _ in each.names]).reshape(-1, 2, 2, 2)
    return Cells(tuple(comparisons), np.array(members, dtype=float).reshape(len(members), len(groups)), masks)


@dataclass(frozen=True)
class Notion:
    """Which rates are compared, and across which groups.

    Attributes:
        min_group_size: The fewest rows that a compared group may have, or if below 1 the least share of all rows.
        small: The groups that have fewer, as found by `sized`. They lie in no cell.
        control: Each sensitive column, with the control group's value in it; or nothing, to compare all pairs.
        each_column: With ``crossed``, whether each column is bounded as well as the intersection.
    """

    constraint: str = "demographic_parity"
    crossed: bool = True
    min_group_size: float | None = None
    small: tuple[Named, ...] = ()
    control: tuple[tuple[str, Any], ...] = ()
    each_column: bool = True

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

    def views(self, groups: Groups) -> list[tuple[str, ...]]:
        """The sets of columns whose groups are compared. The intersection, if it is bounded, comes first."""
        if not (self.crossed and self.each_column and len(groups.columns) > 1):
            return groups.views(self.crossed)
        small = frozenset(self.small)
        sizes = {
            own: sum((own, name) not in small for name in groups.project(own)[0].names) for own in groups.views(False)
        }
        return [groups.columns, *(own for own, size in sizes.items() if size > 1)]

    def cells(self, groups: Groups) -> Cells:
        cells = make_cells(
            groups, self.rates, small=frozenset(self.small), control=self.control, views=self.views(groups)
        )
        for each in cells.comparisons:
            if self.control and each.control is None:
                name = group_name(map(dict(self.control).get, each.columns))
                why = "has fewer rows than min_group_size" if (each.columns, name) in self.small else "has no rows"
                raise ValueError(f"The control group, {name!r}, {why}. Choose from: {listing(each.names)}.")
        return cells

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
