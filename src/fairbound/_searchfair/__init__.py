"""Too Relaxed to Be Fair (Lohaus, Perrot and von Luxburg, 2020): SearchFair, its baselines, relaxations and theory."""

from fairbound._searchfair.base import LANDMARK_SHARE, SimilarityClassifier, fit_together, score_together
from fairbound._searchfair.estimator import SearchFair, Trial
from fairbound._searchfair.model_selection import best_accuracy, best_fair_accuracy, nvp, paper_grid
from fairbound._searchfair.problem import TwoGroupProblem
from fairbound._searchfair.proxy_lagrangian import ProxyLagrangianClassifier
from fairbound._searchfair.relaxed import RelaxedClassifier
from fairbound._searchfair.relaxed_scores import (
    convex_concave_relaxation,
    donini_slack,
    linear_relaxation,
    signed_gap,
    sorts_last,
    wu_lower_bound,
    wu_upper_bound,
)
from fairbound._searchfair.theory import GoodSimilarity, SeparatorBounds, good_similarity
