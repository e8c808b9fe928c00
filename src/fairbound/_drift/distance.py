"""A feature's *shift*: the share of the rows that would have to change bins for its shares to be those of training.

That is the total variation distance, the greatest difference between two distributions' shares of any set of bins. For
one set, Hoeffding's inequality bounds the chance difference between two samples, whether or not the rows of a sample
are alike. A union over the sets, the features and the looks gives limits that all hold together.
"""

from typing import Any

import numpy as np

from fairbound._data import Floats


def shift(counts: Any, reference: Any) -> Floats:
    """The shift between counts whose last axis is the bins. It is NaN without rows."""
    with np.errstate(invalid="ignore"):
        now, before = (each / each.sum(axis=-1, keepdims=True) for each in (counts, reference))
    return np.abs(now - before).sum(axis=-1) / 2


def margin(n_rows: Any, n_reference: Any, n_bins: Any, alpha: Any) -> Floats:
    """The shift seen exceeds the true one by more than this with a chance of at most ``alpha``."""
    return np.sqrt((n_bins * np.log(2) - np.log(alpha)) * (1 / np.maximum(n_rows, 1) + 1 / n_reference) / 2)


def least_shifts(counts: Any, reference: Any, n_bins: Any, alphas: Floats) -> Floats:
    """By period and feature, a shift that was reached in that period or an earlier one, from counts by period.

    The last 1, 2, 4... periods are pooled in turn, so that a slight shift that lasts is found too. All the limits of a
    period hold together, but for a chance of its entry in ``alphas``.
    """
    totals = np.concatenate([np.zeros_like(counts[:1]), np.cumsum(counts, axis=0)])
    n_windows = np.log2(np.arange(len(counts)) + 1).astype(np.intp) + 1
    alpha = (alphas / n_windows / counts.shape[1])[:, None]
    least = np.zeros(counts.shape[:2])
    for length in 2 ** np.arange(n_windows[-1]):
        pooled, ends = totals[length:] - totals[:-length], slice(length - 1, None)
        chance = margin(pooled.sum(axis=-1), reference.sum(axis=-1), n_bins, alpha[ends])
        least[ends] = np.fmax(least[ends], shift(pooled, reference) - chance)
    return least
