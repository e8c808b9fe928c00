"""How well a model picks: its AUC, each row's part in that, and the bad rate among those it selects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._audit.score_distributions import Curve, area_under_roc
from fairbound._data import Floats
from fairbound._rates import Counts, share_of


def bad_rate(counts: Counts) -> float:
    """The share of unfavourable labels among the rows selected."""
    return float(share_of(counts.confusion[0, 1], counts.by_decision[1]))


def auc(scores: Floats, good: NDArray[np.bool_], weight: Floats | None = None) -> float:
    """The chance that a favourable row scores above an unfavourable one. It is NaN without both labels."""
    place = np.unique(scores, return_inverse=True)[1]
    weight = np.ones(len(scores)) if weight is None else weight
    return auc_of_counts(np.bincount(place, weight * good), np.bincount(place, weight * ~good))


def auc_of_counts(positives: NDArray[Any], negatives: NDArray[Any]) -> float:
    """The area under the ROC curve, from the weight of each class at each distinct score, lowest score first."""
    ranks = np.arange(len(positives), dtype=float)
    return area_under_roc(*(Curve(ranks, np.append(0, each.cumsum())) for each in (negatives, positives)))


def placements(scores: Floats, good: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """DeLong's placement values, for the unfavourable rows and for the favourable ones.

    A row's value is the share of the other label's rows that score lower, a tie counting half. That is its midrank
    among all the rows, less its midrank among those of its own label, over the number of the others.
    """
    from scipy.stats import rankdata

    ranks = rankdata(scores)
    low, high = ((ranks[own] - rankdata(scores[own])) / np.count_nonzero(~own) for own in (~good, good))
    return low, high
