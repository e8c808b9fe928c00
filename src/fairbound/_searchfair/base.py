"""What `SearchFair` and its baselines share: two groups, and a classifier on similarities to landmarks."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fairbound._base import check_choice, check_positive, listing
from fairbound._data import (
    Block,
    Blocks,
    FitArguments,
    Floats,
    check_aligned,
    check_data,
    in_memory,
    refuse_dask,
    settle_favourable,
    sorted_classes,
)
from fairbound._estimators import BinaryClassifier
from fairbound._learners import Similarity, check_kernel
from fairbound._rates import SELECTION_RATE, TRUE_POSITIVE_RATE, Cells, Counts, make_cells
from fairbound._solver import Objective, Term

NOTIONS = {"DDP": SELECTION_RATE, "DEO": TRUE_POSITIVE_RATE}
NOTICEABLE_EXCESS = 0.05  # a baseline never meets its tolerance exactly, so only a gap this far over it is warned of
LANDMARK_SHARE, MAX_LANDMARKS = 0.7, 1000  # as in the paper's experiments


@dataclass(frozen=True)
class TwoGroupProblem:
    """A training problem in the paper's terms. Group +1 is the larger of the two group values.

    Attributes:
        features: The similarities in the basis that is solved in, shape (n_rows, n_features). There is no intercept.
        code: Each row's group-label code, shape (n_rows,).
        cells: The two rates that are compared.
        contrast: By code, shape (4,): ``1 / n`` for the n compared rows of group +1, ``-1 / n`` for those of group -1,
            and otherwise 0. Its sum over the accepted rows is the signed DDP or DEO, and its product with the scores
            is the linear relaxation.
    """

    features: Floats
    code: NDArray[np.intp]
    cells: Cells
    contrast: Floats

    @property
    def rows(self) -> Blocks[Block]:
        return in_memory(self.features, self.code, intercept=False)

    @property
    def sign(self) -> Floats:
        """Each row's label as +1 or -1."""
        return np.where(self.cells.coding.favourable[self.code], 1.0, -1.0)

    def risk(self, loss: str, beta: float) -> Objective:
        """The regularised empirical risk, ``mean loss(y f) + beta |coef|^2``."""
        favourable = self.cells.coding.favourable
        mean_loss = Term(loss, favourable / len(self.code), ~favourable / len(self.code))
        return Objective((mean_loss,), np.full(self.features.shape[1], beta))

    def counts(self, coef: Floats, intercept: float = 0) -> Counts:
        """The confusion counts of the decisions at these coefficients."""
        return Counts.of(self.cells.coding, self.code, self.features @ coef > -intercept)

    def signed_gap(self, counts: Counts) -> float:
        """Group +1's rate minus group -1's."""
        return float(np.sign(self.cells.member @ self.contrast) @ self.cells.rates(counts.weights))


class SimilarityClassifier(BinaryClassifier):
    """``f(x) = sum_j alpha_j K(x, landmark_j)``. A subclass adds its own settings to these, and writes `_solve`."""

    reg_beta: float

    def __init__(self, notion: str, kernel: Any, gamma: float | None, degree: int, points: float | None, seed: Any):
        self.fairness_notion = notion
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.reason_points = points
        self.random_state = seed

    def fit(self, X: Any, y: Any, sensitive_features: Any = None) -> Self:
        """Train on numeric ``X``, which is not scaled. ``classes_[1]`` is the favourable label.

        Args:
            X: The features, as a dense matrix.
            y: Two labels, of any type.
            sensitive_features: Each row's group, one of two.
        """
        check_choice("fairness_notion", self.fairness_notion, NOTIONS)
        check_kernel(self.kernel, self.gamma, self.degree)
        refuse_dask(type(self).__name__, X, y, sensitive_features)
        check_aligned(X=X, y=y, sensitive_features=sensitive_features)
        X = validate_data(self, X, dtype=np.float64)
        _, population, intake = check_data(FitArguments(X, y, sensitive_features))
        fix = "Give y as True where it is favourable."
        settle_favourable(
            population.classes, None, matters=NOTIONS[self.fairness_notion] != SELECTION_RATE, fix=fix, stacklevel=2
        )
        if len(population.groups) != 2:
            raise ValueError(
                f"{type(self).__name__} compares exactly two groups, but there are {len(population.groups)} "
                f"({listing(population.groups.names)}). Use FairClassifier, which takes any number."
            )
        cells = make_cells(population.groups, [NOTIONS[self.fairness_notion]])
        cells.check(population.weight)
        sign = 1 if sorted_classes(population.groups.values)[1] == population.groups.values[0] else -1
        contrast = np.array([sign, -sign]) / (cells.member @ population.weight) @ cells.member

        chosen = check_random_state(self.random_state).choice(len(X), self._n_landmarks(len(X)), replace=False)
        similarity = Similarity(self.kernel, self.gamma or 1 / X.shape[1], self.degree, X[chosen])
        features, rotation = self._features(similarity, X)
        coef = self._solve(TwoGroupProblem(features, intake.code, cells, contrast))
        self.classes_, self._similarity, self.coef_ = population.class_array, similarity, rotation @ coef
        return self

    @property
    def reason_points_(self) -> Floats:
        """The landmarks, which are training rows; ``coef_`` holds their weights."""
        return self._similarity.landmarks

    def decision_function(self, X: Any) -> Floats:
        """The score: above 0 means ``classes_[1]``.

        Args:
            X: The rows, as for `predict`.
        """
        check_is_fitted(self, "coef_")
        refuse_dask(type(self).__name__, X)
        return self._similarity.times(validate_data(self, X, dtype=np.float64, reset=False), self.coef_)

    def predict(self, X: Any) -> NDArray[Any]:
        """The decisions, in the training labels.

        Args:
            X: The rows, as a dense matrix with the columns of `fit`.
        """
        favourable = self.decision_function(X) > 0
        return self.classes_[favourable.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`.

        Args:
            X: The rows, as for `predict`.
            y: Their true labels.
            sample_weight: A weight for each row.
        """
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def _features(self, similarity: Similarity, X: Floats) -> tuple[Floats, Floats]:
        """The features to solve on, and the matrix that turns their coefficients into alpha."""
        rotation = similarity.rotation(X, self._beta())
        return similarity.times(X, rotation), rotation

    def _beta(self) -> float:
        """The ridge penalty, which decides how weak a direction may be dropped."""
        check_positive("reg_beta", self.reg_beta)
        return self.reg_beta

    def _solve(self, problem: TwoGroupProblem) -> Floats:
        """The coefficients of ``problem.features``."""
        raise NotImplementedError

    def _n_landmarks(self, n_rows: int) -> int:
        points = self.reason_points
        if points is None:
            return max(1, min(MAX_LANDMARKS, round(LANDMARK_SHARE * n_rows)))
        if isinstance(points, Integral) and points >= 1:
            return min(int(points), n_rows)
        if isinstance(points, Real) and 0 < points <= 1:
            return max(1, round(points * n_rows))
        raise ValueError(f"reason_points must be a share (a float up to 1.0) or a count (an int), not {points!r}.")
