"""Cells, and the rates, gaps and ratios that follow from a tally of decisions.

A row's *kind* is ``2 * group + label``, with label 1 for the favourable one. A *tally* is an array of shape
(groups, 2, 2): the weight of the rows by group, true label and decision, 1 being favourable in both.
Tallies add over blocks of rows, and every figure in the package is computed from one.

A *cell* is the rows of one group over which one rate is taken. A *comparison* is the cells whose rates are
held together: one rate, across the groups of one sensitive column or of their crossing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import MOST_LISTED, FairnessError, listing
from fairbound._data import Floats, Groups, group_name
from fairbound._rates.notions import Rate


def count(kind: NDArray[Any], accepted: NDArray[np.bool_], weight: Floats | None, n_groups: int) -> Floats:
    """The tally of some decisions."""
    sums = np.bincount(2 * kind.astype(np.intp, copy=False) + accepted, weight, minlength=4 * n_groups)
    return sums.astype(float).reshape(n_groups, 2, 2)


def accuracy(tally: Floats) -> float:
    """The share of decisions that match the true label."""
    return float((tally[:, 0, 0].sum() + tally[:, 1, 1].sum()) / tally.sum())


def constant_tally(tally: Floats, accept: bool) -> Floats:
    """The tally of the same rows when everyone gets the same decision."""
    constant = np.zeros_like(tally)
    constant[:, :, int(accept)] = tally.sum(axis=2)
    return constant


@dataclass(frozen=True)
class Comparison:
    """One rate across the groups of some columns; ``cells`` are its positions among all cells."""

    rate: Rate
    columns: tuple[str, ...]
    names: tuple[str, ...]
    cells: slice


@dataclass(frozen=True)
class Cells:
    """The comparisons, and ``member[cell, kind]``: 1 where rows of that kind lie in that cell."""

    comparisons: tuple[Comparison, ...]
    member: Floats

    def __len__(self) -> int:
        return len(self.member)

    def counts(self, tally: Floats) -> tuple[Floats, Floats]:
        """Each cell's accepted weight and total weight."""
        rejected, accepted = (self.member @ tally.reshape(-1, 2)).T
        return accepted, accepted + rejected

    def rates(self, tally: Floats) -> Floats:
        """Each cell's rate; NaN for a cell without rows."""
        accepted, total = self.counts(tally)
        with np.errstate(invalid="ignore"):
            return accepted / total

    def disparity(self, rates: Floats) -> tuple[Any, Any]:
        """The worst gap and the worst ratio over the comparisons, for rates of shape (cells, ...).

        Both are NaN if any rate is, and the ratio also when no one in a comparison is accepted.
        """
        ends = [(rates[each.cells].min(axis=0), rates[each.cells].max(axis=0)) for each in self.comparisons]
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = [low / high for low, high in ends]
        return np.max([high - low for low, high in ends], axis=0), np.min(ratios, axis=0)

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
        each = next(each for each in self.comparisons if cell < each.cells.stop)
        which = "" if len(each.rate.labels) == 2 else f" ({each.rate.rows})"
        return f"{each.names[cell - each.cells.start]!r}{which}"


def make_cells(groups: Groups, rates: Sequence[Rate], crossed: bool = True) -> Cells:
    """The cells of some rates, across the crossing of the sensitive columns or across each on its own.

    A group whose value is missing in a column lies in no cell that involves that column.
    """
    positions = range(len(groups.columns))
    views = [tuple(positions)] if crossed else [(position,) for position in positions]
    comparisons = []
    member: list[Any] = []
    for rate in rates:
        counted = np.isin((0, 1), rate.labels)
        for view in views:
            keys = [tuple(values[position] for position in view) for values in groups.values]
            distinct = [key for key in dict.fromkeys(keys) if None not in key]
            span = slice(len(member), len(member) + len(distinct))
            columns = tuple(groups.columns[position] for position in view)
            comparisons.append(Comparison(rate, columns, tuple(map(group_name, distinct)), span))
            member += [np.outer([key == own for key in keys], counted).ravel() for own in distinct]
    return Cells(tuple(comparisons), np.array(member, dtype=float).reshape(len(member), 2 * len(groups)))
