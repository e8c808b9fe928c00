"""What the papers compare against, and their tools for choosing and judging a model."""

from fairbound.baselines._proxy_lagrangian import ProxyLagrangianClassifier
from fairbound.baselines._ramp import RampClassifier
from fairbound.baselines._relaxed import RelaxedClassifier
from fairbound.baselines._selection import best_accuracy, best_fair_accuracy, nvp, paper_grid
from fairbound.baselines._theory import GoodSimilarity, SeparatorBounds, good_similarity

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
