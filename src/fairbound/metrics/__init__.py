"""Fairness metrics as single numbers, and scorers for model selection.

The module also has the *relaxations* that some papers optimise instead of the gap, so that you can compare them with
the true gap.
"""

from fairbound._searchfair import (
    convex_concave_relaxation,
    donini_slack,
    linear_relaxation,
    signed_gap,
    wu_lower_bound,
    wu_upper_bound,
)
from fairbound.metrics._scores import gap, gap_scorer, ratio, ratio_scorer

__all__ = [
    "convex_concave_relaxation",
    "donini_slack",
    "gap",
    "gap_scorer",
    "linear_relaxation",
    "ratio",
    "ratio_scorer",
    "signed_gap",
    "wu_lower_bound",
    "wu_upper_bound",
]
