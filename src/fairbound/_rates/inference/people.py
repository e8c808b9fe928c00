"""Sampling error when a person has several rows, so that people and not rows are the independent units.

With v[i] person i's own table of counts, the variance of any rate is a quadratic form in sum(v[i] v[i]'). This is the
cluster-robust (sandwich) variance. If everyone has one row, the matrix is diagonal and holds the squared weights.

That variance is too small when the people are few, or when a few of them hold most of the rows. So the error of some
further people is added, each as heavy as the heaviest and as far from the rate as possible. The addition stops at the
variance that would hold if each person's rows were all alike.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data import Floats
from fairbound._rates.arithmetic import share_of

_EXTRA_PEOPLE = 3  # as in the rule of three: a kind of person who was never seen may make up 3 / n of the population


class Spread(NamedTuple):
    """For each cell, the variance of its rate, the effective number of independent rows, and that of people (Kish).

    The first two allow for cells that share people, so that their limits may be combined as if they were independent.
    ``fewest`` is the least that ``rows`` could be whatever the decisions, as a statistic of the scores needs.
    """

    variance: Floats
    rows: Floats
    people: Floats
    fewest: Floats


@dataclass(frozen=True, eq=False)
class People:
    """What the sampling error of some people's counts follows from. It holds no identifier.

    Attributes:
        n_people: How many people were counted.
        pairs: Positions of two entries of the flattened table of counts, of shape (2, n_pairs).
        products: For each pair, the sum over the people of the product of their own two entries.
        heaviest: For each group, the most weight that one person has in it.
    """

    n_people: int
    pairs: NDArray[np.intp]
    products: Floats
    heaviest: Floats

    @property
    def summary(self) -> "People":
        return self

    def __add__(self, other: "People") -> "People":
        """The two must have no person in common."""
        pairs, products = np.hstack([self.pairs, other.pairs]), np.append(self.products, other.products)
        return People(self.n_people + other.n_people, pairs, products, np.maximum(self.heaviest, other.heaviest))

    def moved(self, entries: NDArray[np.intp], shape: tuple[int, ...]) -> "People":
        """For a table of another shape, to whose ``entries`` these are added. Those at -1 are left out."""
        heaviest, pairs = np.zeros(shape[0] + 1), entries[self.pairs]
        np.maximum.at(heaviest, entries.reshape(len(self.heaviest), -1).max(axis=1) // prod(shape[1:]), self.heaviest)
        kept = (pairs >= 0).all(axis=0)
        return People(self.n_people, pairs[:, kept], self.products[kept], heaviest[:-1])

    def spread(self, groups: Floats, steps: Floats, masks: Floats, rates: Floats) -> Spread:
        """The sampling error of some cells' ``rates``. ``masks`` are those of `Cells`; see `loadings` for the rest."""
        rates, n_entries = np.nan_to_num(rates), 4 * groups.shape[1] * steps.shape[1]
        gram = sparse.csr_array((self.products, tuple(self.pairs)), (n_entries, n_entries))
        residuals = masks[:, 0] - rates[:, None, None] * masks[:, 1]
        terms = (loadings(groups, steps, cases) for cases in (residuals, masks[:, 1]))
        covariance, shared = ((each @ gram @ each.T).toarray() for each in terms)
        robust, squares, binomial = np.diag(covariance).clip(0), np.diag(shared), rates * (1 - rates)
        extra = _EXTRA_PEOPLE * (self.greatest_share(groups, steps) * np.maximum(rates, 1 - rates)) ** 2
        variance = np.maximum(robust, np.minimum(robust + extra, squares * binomial))
        widening, people = widening_for_correlation(covariance, variance), np.nan_to_num(share_of(1, squares))
        rows = np.where(binomial > 0, np.nan_to_num(share_of(binomial, variance)), people) / widening
        fewest = people / widening_for_correlation(np.diag(squares) - shared, squares)
        return Spread(variance * widening, rows, people, fewest)

    def greatest_share(self, groups: Floats, steps: Floats) -> Floats:
        """The most that one person could make up of each cell."""
        return (abs(groups) * self.heaviest).max(axis=1, initial=0) * steps.max(axis=1)


def loadings(groups: Floats, steps: Floats, cases: Floats) -> Any:
    """A sparse matrix by cell and entry of the flattened table of counts.

    A unit of weight in group g and stratum s makes up ``groups[c, g] * steps[c, s]`` of cell c's denominator. That is
    multiplied by ``cases[c, label, decision]``.
    """
    (cell, group), width = np.nonzero(groups), 4 * steps.shape[1]
    values = (groups[cell, group, None] * steps[cell])[..., None, None] * cases[cell, None]
    places = np.repeat(cell, width), (group[:, None] * width + np.arange(width)).ravel()
    return sparse.csr_array((values.ravel(), places), (len(groups), groups.shape[1] * width))


def widening_for_correlation(covariance: Floats, variance: Floats) -> Floats:
    """The variance of a x - b y is at most 1 + |correlation| times what it would be if they were independent."""
    return 1 + np.nan_to_num(share_of(-covariance, np.sqrt(np.outer(variance, variance)))).max(axis=1, initial=0)


@dataclass(frozen=True, eq=False)
class PersonTables:
    """Each person's own table of counts, flattened. Those of blocks add, even if a person has rows in several.

    Attributes:
        parts: For each block, its people and a sparse matrix with a row for each.
    """

    parts: tuple[tuple[NDArray[np.int64], Any], ...]
    n_groups: int

    @classmethod
    def of(cls, person: NDArray[np.int64], entry: Any, weight: Any, shape: tuple[int, ...]) -> "PersonTables":
        """Each row adds its ``weight`` to an ``entry`` of a table whose first axis is the groups, or to several."""
        people, place = np.unique(person, return_inverse=True)
        weight, place, entry = (each.ravel() for each in np.broadcast_arrays(weight, place, entry))
        tables = sparse.csr_array((weight, (place, entry)), (len(people), prod(shape)), dtype=float)
        return cls(((people, tables),), shape[0])

    def __add__(self, other: "PersonTables") -> "PersonTables":
        return PersonTables(self.parts + other.parts, self.n_groups)

    def moved(self, entries: NDArray[np.intp], shape: tuple[int, ...]) -> "PersonTables":
        """As for `People`."""
        kept = np.flatnonzero(entries >= 0)
        sums = sparse.csr_array((np.ones(len(kept)), (kept, entries[kept])), (len(entries), prod(shape)))
        return PersonTables(tuple((people, tables @ sums) for people, tables in self.parts), shape[0])

    @cached_property
    def tables(self) -> Any:
        """A sparse matrix with one row for each person, in the order of their identifiers."""
        if len(self.parts) == 1:
            return self.parts[0][1]
        person, tables = zip(*self.parts, strict=True)
        people, place = np.unique(np.concatenate(person), return_inverse=True)
        stacked = sparse.vstack(tables, format="coo")
        return sparse.csr_array((stacked.data, (place[stacked.row], stacked.col)), (len(people), stacked.shape[1]))

    @cached_property
    def summary(self) -> People:
        tables, (n_listed, n_entries) = self.tables, self.tables.shape
        gram, entries = (tables.T @ tables).tocoo(), tables.tocoo()
        group = entries.col // (n_entries // self.n_groups)
        by_group = sparse.csr_array((entries.data, (entries.row, group)), (n_listed, self.n_groups))
        heaviest = np.zeros(self.n_groups)
        np.maximum.at(heaviest, by_group.indices, by_group.data)
        n_people = np.count_nonzero(np.diff(by_group.indptr))
        return People(int(n_people), np.array([gram.row, gram.col], np.intp), gram.data, heaviest)
