"""How well a model picks: its AUC, each row's part in that, and the bad rate among those it selects."""

import numpy as np
from numpy.typing import NDArray

from fairbound._audit import Curve, Scores
from fairbound._data import Floats
from fairbound._rates import Tally, share_of


def bad_rate(tally: Tally) -> float:
    """The share of unfavourable labels among the rows selected."""
    return float(share_of(tally.confusion[0, 1], tally.by_decision[1]))


def by_label(scores: Floats, good: NDArray[np.bool_], weight: Floats | None) -> tuple[Scores, Scores]:
    """The scores of the rows with the unfavourable label, and with the favourable one. Those of blocks add."""
    low, high = (Scores.of(scores[own], None, None, None if weight is None else weight[own]) for own in (~good, good))
    return low, high


def auc_of(bad: Scores, good: Scores) -> float:
    """The chance that a favourable row scores above an unfavourable one, a tie counting half."""
    own = good.curve(weighted=True)
    return float(share_of(np.diff(own.sums) @ _beaten(bad.curve(weighted=True), own.values), own.total))


def placements(scores: Floats, good: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """For the rows of each label, the share of the other label's rows that score lower."""
    low, high = (own.curve(weighted=False) for own in by_label(scores, good, None))
    order = np.argsort(scores)  # sorted values are found many times faster
    shares = np.empty(len(scores))
    for own, other in ((order[good[order]], low), (order[~good[order]], high)):
        shares[own] = _beaten(other, scores[own])
    return shares[~good], shares[good]


def _beaten(curve: Curve, scores: Floats) -> Floats:
    return share_of(curve.below(scores) + curve.below(scores, inclusive=True), 2 * curve.total)
