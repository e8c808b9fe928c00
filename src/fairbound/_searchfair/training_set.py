"""The training data of a classifier on landmarks, with equal rows and equal landmarks merged into weights.

Neither changes the problem. Equal rows have equal scores. The k copies of a landmark have equal weights at the
solution, so they act as one landmark whose similarities are multiplied by ``sqrt(k)``.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats, Population, row_slices, sorted_classes
from fairbound._learners import Similarity
from fairbound._rates import SELECTION_RATE, TRUE_POSITIVE_RATE, make_cells
from fairbound._searchfair.problem import TwoGroupProblem
from fairbound._solver import Minimum

NOTIONS = {"DDP": SELECTION_RATE, "DEO": TRUE_POSITIVE_RATE}

_NEGLIGIBLE = 1e-4  # leaving out directions of mean square under s raises the objective by about s / (4 beta) at most
_ROUNDING = 1e-16  # a mean square under this share of the largest one is lost in the rounding of the Gram matrix


class TrainingSet:
    """What the models that are fitted on the same rows and the same similarity have in common.

    Attributes:
        population: The labels and the two groups.
        similarity: The similarity to every landmark.
        merged: The similarity to the distinct landmarks.
        landmark: Each landmark's position among the distinct ones, shape (n_landmarks,).
        copies: The number of copies of each distinct landmark, shape (n_distinct,).
        patterns: The distinct rows of X, shape (n_patterns, n_columns).
        sizes: The number of rows with each pattern and each group-label code, shape (n_patterns, 4).
    """

    def __init__(self, X: Floats, code: NDArray[np.intp], population: Population, similarity: Similarity) -> None:
        self.population, self.similarity = population, similarity
        landmarks, self.landmark = distinct_rows(similarity.landmarks)
        self.merged, self.copies = replace(similarity, landmarks=landmarks), np.bincount(self.landmark)
        self.patterns, pattern = distinct_rows(X)
        self.sizes = np.bincount(4 * pattern + code, minlength=4 * len(self.patterns)).reshape(-1, 4).astype(float)
        self._components = np.empty((len(self.patterns), 0))
        self._solutions: dict[Hashable, tuple[float, Minimum]] = {}

    def problem(self, notion: str, features: Floats) -> TwoGroupProblem:
        """The problem on some features of the patterns."""
        groups, weight = self.population.groups, self.population.weight
        cells = make_cells(groups, [NOTIONS[notion]])
        cells.check(weight)
        sign = 1 if sorted_classes(groups.values)[1] == groups.values[0] else -1
        contrast = np.array([sign, -sign]) / (cells.member @ weight) @ cells.member
        return TwoGroupProblem(features, self.sizes, cells, contrast, self._solutions)

    def components(self, beta: float) -> tuple[Floats, Floats]:
        """The principal components of the similarities, from the strongest to the weakest that can affect the solution.

        Returns the components, shape (n_patterns, k), and the matrix that turns their coefficients into weights of the
        distinct landmarks, shape (n_distinct, k). The penalty on the coefficients equals the penalty on alpha.
        """
        strength, axes = self._principal_axes
        # The linear kernel has few components, and one unscaled column can make all the others look like rounding.
        least = 0 if self.merged.kernel == "linear" else max(_NEGLIGIBLE * beta, _ROUNDING * strength[0])
        width = max(1, int(np.sum(strength >= least)))
        if width > self._components.shape[1]:
            self._components = self.merged.times(self.patterns, axes[:, :width])
        return self._components[:, :width], axes[:, :width]

    def alpha(self, weights: Floats) -> Floats:
        """Every landmark's weight, given the total weight of each distinct one."""
        return (weights / self.copies)[self.landmark]

    @cached_property
    def _principal_axes(self) -> tuple[Floats, Floats]:
        """The mean squares of the principal components, in falling order, and their axes as columns."""
        root, share = np.sqrt(self.copies)[:, None], self.sizes.sum(axis=1, keepdims=True) / self.sizes.sum()
        if self.merged.kernel == "linear":  # the similarities span no more than the columns and a constant
            extended = np.column_stack([self.merged.landmarks, np.ones(len(root))])
            span = root * np.linalg.svd(root * extended, full_matrices=False)[0]
            values = np.sqrt(share) * self.merged.times(self.patterns, span)
            _, singular, axes = np.linalg.svd(values, full_matrices=False)
            return singular**2, span @ axes.T
        gram = np.zeros((len(root), len(root)))
        for rows in row_slices(len(self.patterns), len(root)):
            values = np.sqrt(share[rows]) * self.merged(self.patterns[rows])
            gram += values.T @ values
        strength, axes = np.linalg.eigh(root * gram * root.T)
        return strength[::-1], root * axes[:, ::-1]


def distinct_rows(X: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The distinct rows of a matrix, and each row's position among them."""
    as_bytes = np.ascontiguousarray(X).view(f"V{X.shape[1] * X.itemsize}").ravel()  # far quicker than ``axis=0``
    _, first, position = np.unique(as_bytes, return_index=True, return_inverse=True)
    return X[first], position
