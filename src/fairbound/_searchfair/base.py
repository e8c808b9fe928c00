"""What `SearchFair` and its baselines share: two groups, and a classifier on similarities to landmarks."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fairbound._base import check_choice, check_positive, listing
from fairbound._base.threads import one_blas_thread
from fairbound._data import (
    FitArguments,
    Floats,
    check_aligned,
    check_data,
    refuse_dask,
    settle_favourable,
)
from fairbound._estimators import BinaryClassifier
from fairbound._learners import Similarity, check_kernel
from fairbound._searchfair.problem import TwoGroupProblem
from fairbound._searchfair.training_set import NOTIONS, TrainingSet, distinct_rows

NOTICEABLE_EXCESS = 0.05  # a baseline never meets its tolerance exactly, so only a gap this far over it is warned of
LANDMARK_SHARE, MAX_LANDMARKS = 0.7, 1000  # as in the paper's experiments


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
        """Train the classifier on numeric features.

        The features are not scaled for you. ``classes_[1]`` is taken as the favourable label.

        Args:
            X: The features, as a dense matrix.
            y: The labels, which must have two values. They may be of any type.
            sensitive_features: Each row's group. There must be exactly two groups.
        """
        self._fit_on(self._training_set(X, y, sensitive_features))
        return self

    def _training_set(self, X: Any, y: Any, sensitive_features: Any) -> TrainingSet:
        """Check the data and draw the landmarks. The arguments are those of `fit`."""
        check_choice("fairness_notion", self.fairness_notion, NOTIONS)
        check_kernel(self.kernel, self.gamma, self.degree)
        refuse_dask(type(self).__name__, X, y, sensitive_features)
        check_aligned(X=X, y=y, sensitive_features=sensitive_features)
        X = validate_data(self, X, dtype=np.float64)
        _, population, intake = check_data(FitArguments(X, y, sensitive_features))
        fix = "Give y as True where it is favourable."
        settle_favourable(population.classes, None, matters=self.fairness_notion != "DDP", fix=fix, stacklevel=3)
        if len(population.groups) != 2:
            raise ValueError(
                f"{type(self).__name__} compares exactly two groups, but there are {len(population.groups)} "
                f"({listing(population.groups.names)}). Use FairClassifier, which takes any number."
            )
        chosen = check_random_state(self.random_state).choice(len(X), self._n_landmarks(len(X)), replace=False)
        similarity = Similarity(self.kernel, self.gamma or 1 / X.shape[1], self.degree, X[chosen])
        return TrainingSet(X, intake.code, population, similarity)

    def _fit_on(self, data: TrainingSet) -> None:
        """Train on a training set, which may be that of another model with the same similarity.

        Such models share their features, and each starts from the last one's solutions.
        """
        features, weights = self._features(data)
        with one_blas_thread():  # see `PrincipalAxes`
            coef = self._solve(data.problem(self.fairness_notion, features))
        self.classes_, self._similarity = data.population.class_array, data.similarity
        self.coef_ = data.alpha(weights @ coef)

    @property
    def reason_points_(self) -> Floats:
        """The landmarks: the training rows that each new row is compared with. ``coef_`` holds their weights."""
        return self._similarity.landmarks

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score. A score above 0 means that the model predicts ``classes_[1]``.

        Args:
            X: The features, as for `predict`.
        """
        check_is_fitted(self, "coef_")
        refuse_dask(type(self).__name__, X)
        return self._similarity.times(validate_data(self, X, dtype=np.float64, reset=False), self.coef_)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict a label for each row, using the same labels as in training.

        Args:
            X: The features, as a dense matrix with the same columns as in `fit`.
        """
        favourable = self.decision_function(X) > 0
        return self.classes_[favourable.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict` on the given data.

        Args:
            X: The features, as for `predict`.
            y: The true labels.
            sample_weight: A weight for each row.
        """
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def _features(self, data: TrainingSet) -> tuple[Floats, Floats]:
        """The features to solve on, and the matrix that turns their coefficients into distinct landmarks' weights."""
        check_positive("reg_beta", self.reg_beta)
        return data.components(self.reg_beta)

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


def fit_together(models: Sequence[SimilarityClassifier], X: Floats, y: Any, sensitive_features: Any) -> None:
    """Fit models that have the same kernel, landmarks and seed, far more quickly than one by one.

    They share their features and the unconstrained solution. Their first solves start from those at the next larger
    ``reg_beta``.
    """
    data = models[0]._training_set(X, y, sensitive_features)  # noqa: SLF001
    models = sorted(models, key=lambda model: -getattr(model, "reg_beta", np.inf))
    if hasattr(models[-1], "reg_beta"):
        data.components(models[-1].reg_beta)  # these include the components of every larger penalty
    for model in models:
        model.n_features_in_ = X.shape[1]
        model._fit_on(data)  # noqa: SLF001


def score_together(models: Sequence[SimilarityClassifier], X: Floats) -> Floats:
    """The scores of models that were fitted together, shape (n_models, n_rows)."""
    patterns, pattern = distinct_rows(X)
    scores = models[0]._similarity.times(patterns, np.column_stack([model.coef_ for model in models]))  # noqa: SLF001
    return (scores + [getattr(model, "intercept_", 0) for model in models]).T[:, pattern]
