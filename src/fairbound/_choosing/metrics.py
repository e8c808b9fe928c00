"""How well a model picks: each row's part in its AUC, and the bad rate among those it selects."""

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats
from fairbound._rates import Counts, share_of


def bad_rate(counts: Counts) -> float:
    """The share of unfavourable labels among the rows selected."""
    return float(share_of(counts.confusion[0, 1], counts.by_decision[1]))


def placements(scores: Floats, good: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """DeLong's placement values, for the unfavourable rows and for the favourable ones.

    A row's value is the share of the other label's rows that score lower, a tie counting half. That is its midrank
    among all the rows, less its midrank among those of its own label, over the number of the others.
    """
    from scipy.stats import rankdata

    ranks = rankdata(scores)
    low, high = ((ranks[own] - rankdata(scores[own])) / np.count_nonzero(~own) for own in (~good, good))
    return low, high
