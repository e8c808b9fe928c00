"""The paper's hyperparameter grids, and its three rules for choosing from them.

A rule takes ``cv_results_`` and returns a candidate's position, so it can be ``refit=`` of a scikit-learn
search whose ``scoring`` has the keys ``"accuracy"`` and ``"gap"``.
"""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from fairbound._base import check_choice
from fairbound._data import Floats


def paper_grid(kernel: str, n_features: int) -> dict[str, list[float]]:
    """Return the hyperparameter grid of "Too Relaxed to Be Fair", for use as a search's ``param_grid``.

    The grid has values of ``reg_beta`` and, for the RBF kernel, values of ``gamma``.

    Args:
        kernel: ``"linear"`` or ``"rbf"``.
        n_features: The number of columns of `X`. The values of ``gamma`` are ``1 / n_features`` and four powers of ten
            around that value.

    Examples:
        >>> from fairbound.baselines import paper_grid
        >>> paper_grid("linear", 20)
        {'reg_beta': [1e-06, 1e-05, 0.0001, 0.001, 0.01]}
        >>> paper_grid("rbf", 20)["gamma"]
        [0.001, 0.01, 0.05, 0.1, 1.0]
    """
    check_choice("kernel", kernel, ("linear", "rbf"))
    if n_features < 1:
        raise ValueError(f"n_features must be at least 1, but got {n_features!r}.")
    grid = {"reg_beta": [1e-6, 1e-5, 1e-4, 1e-3, 1e-2]}
    if kernel == "rbf":
        digits = math.ceil(math.log10(n_features))
        grid["gamma"] = sorted({1 / n_features, *(float(f"1e{step - digits}") for step in (-1, 0, 1, 2))})
    return grid


def best_accuracy(cv_results: Mapping[str, Any]) -> int:
    """Choose the most accurate candidate of a hyperparameter search, whatever its gap.

    The tables in "Too Relaxed to Be Fair" use this rule.

    Args:
        cv_results: The search's ``cv_results_``, which must include the score ``"accuracy"``.

    Returns:
        The index of the chosen candidate. You can therefore pass this function as a search's ``refit``.

    Examples:
        >>> from fairbound.baselines import best_accuracy
        >>> results = {"mean_test_accuracy": [0.85, 0.83, 0.78], "mean_test_gap": [-0.18, -0.04, -0.01]}
        >>> best_accuracy(results)
        0
    """
    return int(np.nanargmax(_mean(cv_results, "accuracy")))


def nvp(cv_results: Mapping[str, Any], share: float = 0.9) -> int:
    """Choose the fairest candidate of a hyperparameter search that has at least ``share`` of the best accuracy.

    This is Donini's validation procedure, known as NVP.

    Args:
        cv_results: The search's ``cv_results_``, which must include the scores ``"accuracy"`` and ``"gap"``.
        share: The lowest accuracy to accept, as a share of the best candidate's accuracy.

    Returns:
        The index of the chosen candidate. You can therefore pass this function as a search's ``refit``.

    Examples:
        >>> from fairbound.baselines import nvp
        >>> results = {"mean_test_accuracy": [0.85, 0.83, 0.78], "mean_test_gap": [-0.18, -0.04, -0.01]}
        >>> nvp(results), nvp(results, share=0.95)
        (2, 1)
    """
    accuracy, gap = _mean(cv_results, "accuracy"), _mean(cv_results, "gap")
    return _fairest(accuracy, np.where(accuracy >= share * np.nanmax(accuracy), gap, np.nan))


def best_fair_accuracy(cv_results: Mapping[str, Any], max_gap: float = 0.05) -> int:
    """Choose the most accurate candidate of a hyperparameter search whose gap is below ``max_gap``.

    If there is no such candidate, this warns and chooses the one with the smallest gap.

    Args:
        cv_results: The search's ``cv_results_``, which must include the scores ``"accuracy"`` and ``"gap"``.
        max_gap: The limit on a candidate's mean gap over the folds. The refitted model is not guaranteed to meet it.

    Returns:
        The index of the chosen candidate. You can therefore pass this function as a search's ``refit``.

    Examples:
        >>> from fairbound.baselines import best_fair_accuracy
        >>> results = {"mean_test_accuracy": [0.85, 0.83, 0.78], "mean_test_gap": [-0.18, -0.04, -0.01]}
        >>> best_fair_accuracy(results), best_fair_accuracy(results, max_gap=0.02)
        (1, 2)
    """
    accuracy, gap = _mean(cv_results, "accuracy"), _mean(cv_results, "gap")
    if (gap < max_gap).any():
        return int(np.nanargmax(np.where(gap < max_gap, accuracy, np.nan)))
    warnings.warn(
        f"No candidate has a gap under {max_gap:g}; choosing the fairest, at {np.nanmin(gap):.3f}.",
        stacklevel=2,
    )
    return _fairest(accuracy, gap)


def _fairest(accuracy: Floats, gap: Floats) -> int:
    """The smallest gap, and among equals the best accuracy. NaN sorts last."""
    return int(np.lexsort((-accuracy, gap))[0])


def _mean(cv_results: Mapping[str, Any], score: str) -> Floats:
    """Each candidate's mean score, without the minus sign that a scorer gives the gap."""
    if f"mean_test_{score}" not in cv_results:
        raise ValueError(
            f"The search has no score called {score!r}. "
            'Give it scoring={"accuracy": "accuracy", "gap": gap_scorer()}.'
        )
    means = np.abs(np.asarray(cv_results[f"mean_test_{score}"], dtype=float))
    if np.isnan(means).all():
        raise ValueError(f"No candidate has a defined {score}. Search with error_score='raise' to see why.")
    return means
