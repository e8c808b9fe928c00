"""How well a model picks: its AUC, each row's part in that, and the bad rate among those it selects."""

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._rates import Counts, share_of

_LARGEST = 1e300  # stands in for an infinite score, which scikit-learn rejects


def bad_rate(tally: Counts) -> float:
    """The share of unfavourable labels among the rows selected."""
    return float(share_of(tally.confusion[0, 1], tally.by_decision[1]))


def auc(scores: Floats, good: NDArray[np.bool_], weight: Floats | None = None) -> float:
    """The chance that a favourable row scores above an unfavourable one. It is NaN without both labels."""
    from sklearn.metrics import roc_auc_score

    if not np.bincount(good, weight, minlength=2).all():
        return np.nan
    return float(roc_auc_score(good, np.clip(scores, -_LARGEST, _LARGEST), sample_weight=weight))


def placements(scores: Floats, good: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """DeLong's placement values, for the unfavourable rows and for the favourable ones.

    A row's value is the share of the other label's rows that score lower, a tie counting half. That is its midrank
    among all the rows, less its midrank among those of its own label, over the number of the others.
    """
    from scipy.stats import rankdata

    ranks = rankdata(scores)
    low, high = ((ranks[own] - rankdata(scores[own])) / np.count_nonzero(~own) for own in (~good, good))
    return low, high
