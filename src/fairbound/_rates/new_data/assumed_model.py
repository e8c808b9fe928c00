"""The rates of a typical model, which stand in for those of a model that has not been trained yet.

Its scores are normal within each label, with an AUC of 0.85. It selects as many people as have the favourable label,
unless the bound says how many to select. All groups have the same rates.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from fairbound._rates.bound import Bound
from fairbound._rates.cells import Cells
from fairbound._rates.counts import Counts
from fairbound._rates.new_data.estimates import RateEstimates

ASSUMED_AUC = 0.85
_THRESHOLDS = np.linspace(8, -6, 281)  # from one that selects nobody to one that selects everybody


def assumed_estimates(cells: Cells, bound: Bound, labels: Counts) -> RateEstimates:
    """The estimates that some rows would give of that model. ``labels`` counts them with their labels as decisions."""
    base_rate, distance = labels.by_label[1] / labels.total, np.sqrt(2) * ndtri(ASSUMED_AUC)
    selected = base_rate * ndtr(distance - _THRESHOLDS) + (1 - base_rate) * ndtr(-_THRESHOLDS)
    measured = RateEstimates.of(cells, [labels])
    rates, sizes = [], []
    for share in bound.fixed_shares:
        share = share or min(base_rate, bound.max_selection_rate or 1)
        accepted = ndtr(np.array([0, distance]) - np.interp(share, selected, _THRESHOLDS))  # by label
        confusion = np.column_stack([1 - accepted, accepted]) * [[1 - base_rate], [base_rate]]
        counted, among = (cells.masks * confusion).sum(axis=(2, 3)).T
        rates.append(counted / among)
        sizes.append(measured.sizes[0] * np.where(cells.moving, share / base_rate, 1))
    return replace(measured, rates=np.array(rates), sizes=np.array(sizes), bias=np.zeros_like(rates))
