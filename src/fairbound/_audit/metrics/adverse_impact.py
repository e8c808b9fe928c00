"""One group against the reference group, in the metrics that adverse-impact practice expects."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from fairbound._audit.metrics.records import GroupMetrics
from fairbound._rates import ROUNDING, share_of

FOUR_FIFTHS = 0.8
_REACH = 40  # standard deviations, beyond which a probability is too small for a float
_SKEW_ROOM = 400  # further counts, for the long tail of a rare outcome
_NORMAL_FROM = 10_000  # a standard deviation reached at about a billion rows, where the normal tail is as good
_TIE = 1e-9  # tables whose log probabilities differ by less are equally likely


def with_impact(
    own: GroupMetrics, reference: GroupMetrics, highest: GroupMetrics, sizes: tuple[float, float] | None
) -> GroupMetrics:
    """The group with its shortfall against the reference group; and its tests, given the two groups' ``sizes``.

    The sizes are the rows or, if people have several, the effective numbers of independent rows.
    The four-fifths rule is about the group with the highest rate, whichever group is the reference.
    """
    ratio, shortfall = float(share_of(own.rate, highest.rate)), np.maximum((reference.rate - own.rate) * own.rows, 0)
    flag = None if math.isnan(ratio) else ratio >= FOUR_FIFTHS - ROUNDING
    own = replace(own, ratio_to_highest=ratio, four_fifths=flag, shortfall=float(shortfall))
    n, m = map(round, sizes or (0, 0))
    if not (n and m):
        return own
    x, y = round(own.rate * n), round(reference.rate * m)
    pooled = (x + y) / (n + m)
    error, p = math.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m)), fisher_p(x, n, y, m)
    return replace(own, fisher_p=p, z=(own.rate - reference.rate) / error if error else 0.0)


def fisher_p(x: int, n: int, y: int, m: int) -> float:
    """Fisher's two-sided exact test of x in n against y in m. Importing SciPy's would take longer than an audit."""
    selected, total = x + y, n + m
    mean = selected * n / total
    deviation = math.sqrt(mean * (total - selected) / total * m / (total - 1))
    if deviation > _NORMAL_FROM:
        return float(min(2 * ndtr((0.5 - abs(x - mean)) / deviation), 1))
    reach = _REACH * deviation + _SKEW_ROOM
    first, last = max(0, selected - m, int(mean - reach)), min(n, selected, int(mean + reach))
    if not first <= x <= last:
        return 0.0
    k = np.arange(first, last, dtype=float)
    logs = np.append(0, np.cumsum(np.log((n - k) * (selected - k) / ((k + 1) * (m - selected + k + 1)))))
    chances = np.exp(logs - logs.max())
    return float(min(chances[logs <= logs[x - first] + _TIE].sum() / chances.sum(), 1))
