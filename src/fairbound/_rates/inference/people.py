"""Sampling error when a person has several rows, so that people and not rows are the independent units.

With v[i] person i's own table of counts, the variance of any rate is a quadratic form in sum(v[i] v[i]'). This is the
cluster-robust (sandwich) variance. If everyone has one row, the matrix is diagonal and holds the squared weights.

That variance is too small when the people are few, or when a few of them hold most of the rows. So the error of some
further people is added, each as heavy as the heaviest and as far from the rate as possible. The addition stops at the
variance that would hold if each person's rows were all alike.
"""

from dataclasses import dataclass, replace
from functools import cached_property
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
    """

    variance: Floats
    rows: Floats
    people: Floats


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

    def regrouped(self, places: Any, n_groups: int, width: int) -> "People":
        """With each group, which has ``width`` entries, added to the one at its place, or left out if that is -1."""
        places, heaviest = np.asarray(places), np.zeros(n_groups + 1)
        np.maximum.at(heaviest, places, self.heaviest)
        pairs = places[self.pairs // width] * width + self.pairs % width
        kept = (pairs >= 0).all(axis=0)
        return People(self.n_people, pairs[:, kept], self.products[kept], heaviest[:-1])

    def without_strata(self, n_strata: int) -> "People":
        return replace(self, pairs=self.pairs // (4 * n_strata) * 4 + self.pairs % 4)

    def spread(self, groups: Floats, steps: Floats, masks: Floats, rates: Floats) -> Spread:
        """The sampling error of some cells' ``rates``. ``masks`` are those of `Cells`.

        A unit of weight in group g and stratum s makes up ``groups[c, g] * steps[c, s]`` of cell c's denominator.
        """
        (cell, group), width = np.nonzero(groups), 4 * steps.shape[1]
        shape, rates = (len(groups), groups.shape[1] * width), np.nan_to_num(rates)
        gram = sparse.csr_array((self.products, tuple(self.pairs)), (shape[1], shape[1]))
        places = np.repeat(cell, width), (group[:, None] * width + np.arange(width)).ravel()
        scale = groups[cell, group, None] * steps[cell]

        def form(cases: Floats) -> Floats:
            terms = sparse.csr_array(((scale[..., None, None] * cases[cell, None]).ravel(), places), shape)
            return (terms @ gram @ terms.T).toarray()

        covariance, squares = form(masks[:, 0] - rates[:, None, None] * masks[:, 1]), np.diag(form(masks[:, 1]))
        robust, binomial = np.diag(covariance).clip(0), rates * (1 - rates)
        heaviest = (abs(groups) * self.heaviest).max(axis=1, initial=0) * steps.max(axis=1)
        extra = _EXTRA_PEOPLE * (heaviest * np.maximum(rates, 1 - rates)) ** 2
        variance = np.maximum(robust, np.minimum(robust + extra, squares * binomial))
        widening = widening_for_correlation(covariance, variance)
        rows = np.where(binomial > 0, share_of(binomial, variance), share_of(1, squares)) / widening
        return Spread(variance * widening, np.nan_to_num(rows), np.nan_to_num(share_of(1, squares)))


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
        tables = sparse.csr_array((weight, (place, entry)), (len(people), int(np.prod(shape))), dtype=float)
        return cls(((people, tables),), shape[0])

    def __add__(self, other: "PersonTables") -> "PersonTables":
        return PersonTables(self.parts + other.parts, self.n_groups)

    @cached_property
    def tables(self) -> Any:
        """A sparse matrix with one row for each person."""
        person, tables = zip(*self.parts, strict=True)
        people, place = np.unique(np.concatenate(person), return_inverse=True)
        stacked = sparse.vstack(tables, format="coo")
        return sparse.csr_array((stacked.data, (place[stacked.row], stacked.col)), (len(people), stacked.shape[1]))

    @cached_property
    def summary(self) -> People:
        tables, (n_people, n_entries) = self.tables, self.tables.shape
        gram, entries = (tables.T @ tables).tocoo(), tables.tocoo()
        group = entries.col // (n_entries // self.n_groups)
        by_group = sparse.csr_array((entries.data, (entries.row, group)), (n_people, self.n_groups))
        heaviest = np.zeros(self.n_groups)
        np.maximum.at(heaviest, by_group.indices, by_group.data)
        return People(n_people, np.array([gram.row, gram.col], np.intp), gram.data, heaviest)
