"""The test of whether decisions or scores agree with the true labels."""

from functools import reduce

import numpy as np
from scipy.special import ndtri

from fairbound._audit.audit_data import AuditData
from fairbound._audit.score_distributions import NO_SCORES, ScoreMoments
from fairbound._data import Groups
from fairbound._rates import SELECTION_RATE, make_cells, share_of

SIGNIFICANCE_LEVEL = 0.05  # how often noise alone is taken for a sign, as of decisions that oppose the labels
SIGNIFICANT = -ndtri(SIGNIFICANCE_LEVEL)  # the same, in standard errors
_EVERYONE = make_cells(Groups(("",), (("all",),)), [SELECTION_RATE])
_NO_ROWS = NO_SCORES.moments[0]


def label_agreement(counts: AuditData, *, by_score: bool = False) -> float:
    """By how many standard errors the favourable labels are selected more often than the others, or score higher.

    It is NaN without both labels, or if the decisions or the scores do not vary.
    """
    if by_score:
        low, high = (
            reduce(
                ScoreMoments.joined, (own.moments[0] for (_, at), own in counts.scores.items() if at == label), _NO_ROWS
            )
            for label in (0, 1)
        )
        sizes, lead, every = np.array([low.weight, high.weight]), high.mean - low.mean, low.joined(high)
        variance = every.squares / max(every.weight, 1)
    else:
        sizes, selected = counts.rows.by_label, counts.rows.selection_rate
        lead, variance = np.diff(share_of(counts.rows.confusion[:, 1], sizes))[0], selected * (1 - selected)
    if counts.repeated:
        (fewest,) = counts.counted.regrouped([0] * len(counts.groups), 1).fewest_independent(_EVERYONE)
        variance *= counts.n_rows / fewest
    return float(share_of(lead, np.sqrt(variance * share_of(1, sizes).sum())))
