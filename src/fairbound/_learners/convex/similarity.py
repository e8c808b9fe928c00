"""Similarities to landmarks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from fairbound._base import check_choice, check_count, check_positive
from fairbound._data import Floats, row_slices

KERNELS = ("linear", "rbf", "poly")


@dataclass(frozen=True, eq=False)
class Similarity:
    """Similarity to each landmark: ``x.z + 1``, ``exp(-gamma |x - z|^2)``, ``(gamma x.z + 1)^degree`` or a callable."""

    kernel: str | Callable[[Any, Any], Any]
    gamma: float
    degree: int
    landmarks: Floats

    def __call__(self, X: Any) -> Floats:
        """The similarities of some rows, one column per landmark."""
        X = X.astype(float, copy=False)
        if self.kernel == "linear":
            return pairwise_kernels(X, self.landmarks, "linear") + 1
        if not callable(self.kernel):
            settings = {"gamma": self.gamma, "degree": self.degree, "coef0": 1, "filter_params": True}
            return pairwise_kernels(X, self.landmarks, self.kernel, **settings)
        values = np.asarray(self.kernel(X, self.landmarks), dtype=float)
        if values.shape != (X.shape[0], self.landmarks.shape[0]) or not np.isfinite(values).all():
            raise ValueError(
                "A callable kernel must take two matrices and return a finite similarity for each pair of rows: "
                f"shape {(X.shape[0], self.landmarks.shape[0])} here, but it gave shape {values.shape}."
            )
        return values

    def times(self, X: Any, weights: Floats) -> Floats:
        """The similarities times a vector or matrix, never holding more than a block of them."""
        if self.kernel == "linear":
            return X @ (self.landmarks.T @ weights) + weights.sum(axis=0)
        result = np.empty((X.shape[0], *weights.shape[1:]))
        for rows in row_slices(X.shape[0], len(weights)) if X.shape[0] else ():
            result[rows] = self(X[rows]) @ weights
        return result

    def whitening(self) -> Floats:
        """Combinations of the landmarks on which a plain ridge is the kernel's own norm (Nystroem features)."""
        own = self(self.landmarks)
        strength, vectors = np.linalg.eigh((own + own.T) / 2)
        strength = np.abs(strength)  # a similarity need not be positive definite
        keep = strength > 1e-7 * strength.max()
        return vectors[:, keep] / np.sqrt(strength[keep])


def check_kernel(kernel: Any, gamma: Any, degree: Any) -> None:
    """Raise an error for settings that define no similarity."""
    if not callable(kernel):
        check_choice("kernel", kernel, KERNELS)
    if gamma is not None:
        check_positive("gamma", gamma)
    check_count("degree", degree)
