"""Rates from labels that are incomplete: which periods wait for more, and how the rows of the others are weighted."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import hypergeom

from fairbound._data import Floats
from fairbound._monitoring.counting import UNKNOWN
from fairbound._rates import Cells, share_of

Mask = NDArray[np.bool_]

CHANCE = 1e-3  # how often one check of the input may take sampling noise for a fault
_UNEVEN = 0.1  # a group whose labelled share is further below the other groups' has labels that are not comparable


def is_lower(part: Floats, whole: Floats, other_part: Floats, other_whole: Floats) -> Mask:
    """Whether one share is below another by more than chance, by Fisher's exact test. Without rows it is not."""
    return hypergeom.cdf(part, whole + other_whole, part + other_part, whole) < CHANCE


def awaiting_labels(cases: Floats, cells: Cells) -> Mask:
    """By period and cell, whether too many labels are missing. ``cases`` are those of `History`.

    Each decision that a rate is taken over is judged separately, because a lender who knows the outcomes of its
    approved loans alone would find every true positive rate to be 1. Too many are missing if most of the compared rows
    with that decision have no label, or if the cell's group has clearly fewer labels than the other groups.
    """
    by_cell = np.einsum("cg,pgsld->pcld", cells.groups, cases[:, :, :-1])
    lacking = np.zeros(by_cell.shape[:2], bool)
    for each in cells.comparisons:
        own = by_cell[:, each.cells][..., sorted({decision for _, decision in each.rate.among})]
        known, rows = own[:, :, :UNKNOWN].sum(axis=2), own.sum(axis=2)
        all_known, all_rows = known.sum(axis=1, keepdims=True), rows.sum(axis=1, keepdims=True)
        others = all_known - known, all_rows - rows
        uneven = (share_of(known, rows) < share_of(*others) - _UNEVEN) & is_lower(known, rows, *others)
        lacking[:, each.cells] = (uneven | (2 * all_known < all_rows)).any(axis=2)
    return lacking


def balanced(cases: Floats, among: Floats) -> Floats:
    """The labelled rows, weighted so that each decision has the same share of its rows labelled.

    The last two axes of ``cases`` are the label and the decision, and ``among`` is the mask of the rate's denominator.
    This is inverse-probability weighting, for labels that are missing at random within a group and a decision. No
    weight exceeds 1, so the weighted counts never claim more evidence than the rows hold.
    """
    known = cases[..., :UNKNOWN, :]
    labelled = share_of(known.sum(axis=-2), cases.sum(axis=-2))
    least = np.fmin.reduce(labelled[..., among.any(axis=0)], axis=-1, keepdims=True)
    return known * np.nan_to_num(share_of(least, labelled))[..., None, :]
