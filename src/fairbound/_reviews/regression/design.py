"""The design matrix of a regression, and which of its columns follow from the others."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import solve_triangular

from fairbound._data import Coded, Floats
from fairbound._reviews.people import Control

INTERCEPT, GROUP = -1, -2
MOST_TERMS = 2000  # the work grows with the cube of the columns

_DEPENDENT = 1e-9  # of a column's sum of squares: the little that rounding leaves of one that others determine
_INVOLVED = 1e-5  # a smaller coefficient in such a dependence is rounding, since no column is on a large scale


class Design(NamedTuple):
    """A sparse matrix with an intercept, the controls' columns, and an indicator of each group but the reference.

    ``owner`` gives each column's position among the controls, or else `INTERCEPT` or `GROUP`.
    """

    X: Any
    owner: NDArray[np.intp]

    def only(self, columns: NDArray[np.bool_]) -> "Design":
        return Design(self.X[:, columns], self.owner[columns])


def design_of(controls: Sequence[Control], group: NDArray[np.intp], reference: int) -> Design:
    parts = [np.ones((len(group), 1)), *(_columns(each.values) for each in controls), _indicators(group, reference)]
    widths = [part.shape[1] for part in parts]
    if sum(widths) > MOST_TERMS:
        widest = int(np.argmax(widths[1:-1]))
        raise ValueError(
            f"The controls need {sum(widths):,} terms, and the limit is {MOST_TERMS:,}. {controls[widest].name!r} has "
            f"{widths[widest + 1] + 1:,} categories: merge the rare ones, or leave it out if it identifies people."
        )
    X = sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
    return Design(X, np.repeat([INTERCEPT, *range(len(controls)), GROUP], widths))


def _columns(values: Floats | Coded) -> Any:
    """A blank is a category of its own. In numbers it is filled with the mean, and a further column marks it."""
    if isinstance(values, Coded):
        codes = np.unique(values.codes, return_inverse=True)[1]
        return _indicators(codes, int(np.bincount(codes).argmax()))
    blank = np.isnan(values)
    columns = [blank] if 0 < blank.sum() < len(blank) else []
    if not blank.all() and np.ptp(known := values[~blank]):
        columns.insert(0, np.nan_to_num((values - known.mean()) / known.std()))
    return np.array(columns, float).reshape(len(columns), len(values)).T


def _indicators(codes: NDArray[np.intp], omitted: int) -> Any:
    every = sparse.csc_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
    return every[:, np.arange(every.shape[1]) != omitted]


def gram_of(X: Any, weight: Floats) -> Floats:
    """X' W X, as a dense matrix."""
    return (X.T @ X.multiply(weight[:, None]).tocsr()).toarray()


class Dependence(NamedTuple):
    """Which columns follow from those before them.

    Attributes:
        unexplained: For each column, the share of its sum of squares that the earlier ones leave.
        involves: For each dependent column, the positions of the earlier ones that it follows from.
    """

    unexplained: Floats
    involves: dict[int, NDArray[np.intp]]

    @property
    def independent(self) -> NDArray[np.bool_]:
        return self.unexplained > _DEPENDENT

    @property
    def estimable(self) -> NDArray[np.bool_]:
        """The columns that are in no dependence. Only their coefficients are determined by the data."""
        estimable = self.independent
        for columns in self.involves.values():
            estimable[columns] = False
        return estimable


def dependence_of(gram: Floats) -> Dependence:
    """A Cholesky factorisation that keeps the order of the columns, and skips each one that adds nothing."""
    factor, unexplained = np.zeros_like(gram), np.zeros(len(gram))
    for at in np.flatnonzero(gram.diagonal() > 0):
        rest = gram[at:, at] - factor[at:, :at] @ factor[at, :at]
        unexplained[at] = rest[0] / gram[at, at]
        if unexplained[at] > _DEPENDENT:
            factor[at:, at] = rest / np.sqrt(rest[0])
    kept, skipped = np.flatnonzero(unexplained > _DEPENDENT), np.flatnonzero(unexplained <= _DEPENDENT)
    coefficients = solve_triangular(factor[np.ix_(kept, kept)].T, factor[np.ix_(skipped, kept)].T)
    involves = {int(at): kept[abs(own) > _INVOLVED] for at, own in zip(skipped, coefficients.T, strict=True)}
    return Dependence(unexplained, involves)
