"""Baseline methods from the papers that fairbound builds on, and their tools for choosing and evaluating a model."""

from fairbound._preference import RampClassifier
from fairbound._searchfair import (
    GoodSimilarity,
    ProxyLagrangianClassifier,
    RelaxedClassifier,
    SeparatorBounds,
    best_accuracy,
    best_fair_accuracy,
    good_similarity,
    nvp,
    paper_grid,
)

__all__ = [
    "GoodSimilarity",
    "ProxyLagrangianClassifier",
    "RampClassifier",
    "RelaxedClassifier",
    "SeparatorBounds",
    "best_accuracy",
    "best_fair_accuracy",
    "good_similarity",
    "nvp",
    "paper_grid",
]
