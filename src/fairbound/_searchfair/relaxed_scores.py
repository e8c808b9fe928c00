"""The surrogates for the gap that "Too Relaxed to Be Fair" examines, computed from a model's scores.

Each is a difference between two groups of the mean of some function of the score. Group +1 is the one whose
value sorts last. A positive score stands for the label that sorts last, as in scikit-learn.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import check_choice, listing
from fairbound._data import Floats, as_floats, check_aligned, check_length, factorize, single_column, sorted_classes
from fairbound._searchfair.training_set import NOTIONS


def signed_gap(y_true: Any, scores: Any, *, sensitive_features: Any, fairness_notion: str = "DDP") -> float:
    """Compute the true gap between two groups, with its sign, from a model's scores.

    It is the share of positive scores in group +1, minus that share in group -1. The papers call it DDP (difference of
    demographic parity) or DEO (difference of equal opportunity). The relaxations in this module take the same
    arguments, so that you can compare them with the true gap.

    Args:
        y_true: The true labels. They may be None for ``"DDP"``.
        scores: The output of ``decision_function``.
        sensitive_features: Each row's group. There must be exactly two groups. The one whose value sorts last is called
            group +1, and the other is group -1.
        fairness_notion: ``"DDP"`` (demographic parity) compares all rows. ``"DEO"`` (equal opportunity) compares only
            the rows with the positive label, which is the label that sorts last.

    Examples:
        One of the four people in group a is selected, and everyone in group b:

        >>> from fairbound.metrics import signed_gap
        >>> scores, group = [-1, -1, -1, 5, 0.5, 0.5, 0.5, 0.5], list("aaaabbbb")
        >>> signed_gap(None, scores, sensitive_features=group)
        0.75
    """
    plus, minus = _by_group(y_true, scores, sensitive_features, fairness_notion)
    return float(np.mean(plus > 0) - np.mean(minus > 0))


def linear_relaxation(y_true: Any, scores: Any, *, sensitive_features: Any, fairness_notion: str = "DDP") -> float:
    """Compute the linear relaxation of Zafar and Donini, an approximation to `signed_gap`.

    It is the mean score in group +1 minus the mean score in group -1. This equals the covariance between the score and
    membership of group +1, divided by p(1 - p), where p is that group's share of the rows. Adding a constant to every
    score does not change the result.

    Args:
        y_true: The true labels. They may be None for ``"DDP"``.
        scores: The output of ``decision_function``.
        sensitive_features: Each row's group. There must be exactly two groups. The one whose value sorts last is called
            group +1, and the other is group -1.
        fairness_notion: ``"DDP"`` (demographic parity) compares all rows. ``"DEO"`` (equal opportunity) compares only
            the rows with the positive label, which is the label that sorts last.

    Examples:
        These scores have a `signed_gap` of 0.75, but one large score hides that gap from the relaxation:

        >>> from fairbound.metrics import linear_relaxation
        >>> scores, group = [-1, -1, -1, 5, 0.5, 0.5, 0.5, 0.5], list("aaaabbbb")
        >>> linear_relaxation(None, scores, sensitive_features=group)
        0.0
    """
    plus, minus = _by_group(y_true, scores, sensitive_features, fairness_notion)
    return float(plus.mean() - minus.mean())


def convex_concave_relaxation(
    y_true: Any, scores: Any, *, sensitive_features: Any, fairness_notion: str = "DDP"
) -> float:
    """Compute the convex-concave relaxation, an approximation to `signed_gap`.

    It is the mean of ``min(0, score)`` in group +1, minus the same mean in group -1.

    Args:
        y_true: The true labels. They may be None for ``"DDP"``.
        scores: The output of ``decision_function``.
        sensitive_features: Each row's group. There must be exactly two groups. The one whose value sorts last is called
            group +1, and the other is group -1.
        fairness_notion: ``"DDP"`` (demographic parity) compares all rows. ``"DEO"`` (equal opportunity) compares only
            the rows with the positive label, which is the label that sorts last.

    Examples:
        These scores have a `signed_gap` of 0.75:

        >>> from fairbound.metrics import convex_concave_relaxation
        >>> scores, group = [-1, -1, -1, 5, 0.5, 0.5, 0.5, 0.5], list("aaaabbbb")
        >>> convex_concave_relaxation(None, scores, sensitive_features=group)
        0.75
    """
    plus, minus = _by_group(y_true, scores, sensitive_features, fairness_notion)
    return float(np.minimum(0, plus).mean() - np.minimum(0, minus).mean())


def wu_upper_bound(y_true: Any, scores: Any, *, sensitive_features: Any, fairness_notion: str = "DDP") -> float:
    """Compute Wu's convex upper bound on the gap. It uses the hinge function, and is never below `signed_gap`.

    Args:
        y_true: The true labels. They may be None for ``"DDP"``.
        scores: The output of ``decision_function``.
        sensitive_features: Each row's group. There must be exactly two groups. The one whose value sorts last is called
            group +1, and the other is group -1.
        fairness_notion: ``"DDP"`` (demographic parity) compares all rows. ``"DEO"`` (equal opportunity) compares only
            the rows with the positive label, which is the label that sorts last.

    Examples:
        These scores have a `signed_gap` of 0.75:

        >>> from fairbound.metrics import wu_upper_bound
        >>> scores, group = [-1, -1, -1, 5, 0.5, 0.5, 0.5, 0.5], list("aaaabbbb")
        >>> wu_upper_bound(None, scores, sensitive_features=group)
        2.0
    """
    plus, minus = _by_group(y_true, scores, sensitive_features, fairness_notion)
    return float(np.maximum(0, 1 + plus).mean() + np.maximum(0, 1 - minus).mean() - 1)


def wu_lower_bound(y_true: Any, scores: Any, *, sensitive_features: Any, fairness_notion: str = "DDP") -> float:
    """Compute Wu's concave lower bound on the gap. It uses the hinge function, and is never above `signed_gap`.

    Args:
        y_true: The true labels. They may be None for ``"DDP"``.
        scores: The output of ``decision_function``.
        sensitive_features: Each row's group. There must be exactly two groups. The one whose value sorts last is called
            group +1, and the other is group -1.
        fairness_notion: ``"DDP"`` (demographic parity) compares all rows. ``"DEO"`` (equal opportunity) compares only
            the rows with the positive label, which is the label that sorts last.

    Examples:
        These scores have a `signed_gap` of 0.75:

        >>> from fairbound.metrics import wu_lower_bound
        >>> scores, group = [-1, -1, -1, 5, 0.5, 0.5, 0.5, 0.5], list("aaaabbbb")
        >>> wu_lower_bound(None, scores, sensitive_features=group)
        -1.0
    """
    plus, minus = _by_group(y_true, scores, sensitive_features, fairness_notion)
    return float(np.minimum(1, plus).mean() + np.minimum(1, -minus).mean() - 1)


def donini_slack(y_true: Any, scores: Any, *, sensitive_features: Any, fairness_notion: str = "DDP") -> float:
    """Compute Donini's slack, which limits how far `linear_relaxation` can understate the gap for these scores.

    The absolute gap is at most the absolute value of `linear_relaxation` plus the slack. The slack is the mean over the
    two groups of ``|mean(sign(score) - score)|``, where a score of 0 counts as negative.

    Args:
        y_true: The true labels. They may be None for ``"DDP"``.
        scores: The output of ``decision_function``.
        sensitive_features: Each row's group. There must be exactly two groups. The one whose value sorts last is called
            group +1, and the other is group -1.
        fairness_notion: ``"DDP"`` (demographic parity) compares all rows. ``"DEO"`` (equal opportunity) compares only
            the rows with the positive label, which is the label that sorts last.

    Examples:
        These scores have a `signed_gap` of 0.75 and a `linear_relaxation` of 0:

        >>> from fairbound.metrics import donini_slack
        >>> scores, group = [-1, -1, -1, 5, 0.5, 0.5, 0.5, 0.5], list("aaaabbbb")
        >>> donini_slack(None, scores, sensitive_features=group)
        0.75
    """
    groups = _by_group(y_true, scores, sensitive_features, fairness_notion)
    return float(np.mean([abs(np.mean(np.where(own > 0, 1, -1) - own)) for own in groups]))


def sorts_last(column: Any, name: str) -> NDArray[np.bool_]:
    """Which rows of a column of exactly two values hold the one that sorts last."""
    codes, values = factorize(single_column(column, name))
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(f"{name} is missing in {missing} rows. Leave those rows out.")
    if len(values) != 2:
        raise ValueError(
            f"{name} must hold exactly two values, but it holds {len(values)} ({listing(values)}). "
            "Merge or select rows so that two remain."
        )
    return codes == values.index(sorted_classes(values)[1])


def _by_group(y_true: Any, scores: Any, sensitive_features: Any, notion: str) -> tuple[Floats, Floats]:
    """The scores of the compared rows of group +1, and of group -1."""
    check_choice("fairness_notion", notion, NOTIONS)
    check_aligned(y_true=y_true, scores=scores, sensitive_features=sensitive_features)
    scores = as_floats(scores).astype(float)
    if scores.ndim != 1 or not np.isfinite(scores).all():
        raise ValueError("scores must be one finite number per row, as decision_function gives.")
    plus = sorts_last(sensitive_features, "sensitive_features")
    check_length("sensitive_features", len(plus), "scores", len(scores))
    if notion == "DEO":
        if y_true is None:
            raise ValueError("DEO compares the rows with the positive label, so it needs y_true.")
        positive = sorts_last(y_true, "y_true")
        check_length("y_true", len(positive), "scores", len(scores))
        scores, plus = scores[positive], plus[positive]
        if plus.all() or not plus.any():
            raise ValueError("DEO is undefined: one group has no row with the positive label. Give more rows.")
    return scores[plus], scores[~plus]
