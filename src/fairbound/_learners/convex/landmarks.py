"""Landmarks for a kernel that cover the training rows without being any of them.

A saved model holds its landmarks, so they must not give away a person's values. Each is the average of a few
neighbouring rows, as in microaggregation. This is no formal privacy guarantee.
"""

from typing import Any

import numpy as np
from scipy import sparse

from fairbound._data import Floats, dense

_NEIGHBOURS = 10  # different rows behind each landmark
_TRIMMED = 2  # values dropped from each end of a column, so that an outlier or a rare value leaves no trace
_STEPS = 32  # values are first rounded to this fraction of a standard deviation, so that no exact value survives
_FEWEST_ROWS = 50  # among fewer, neighbourhoods overlap so much that their differences could show single rows
ROWS_PER_LANDMARK = 2 * _NEIGHBOURS  # rows to sample, which leaves room for duplicates


def local_averages(rows: Any, most: int, rng: np.random.Generator) -> Floats:
    """Up to ``most`` points, each the trimmed mean of the nearest neighbours of a random row, without that row.

    ``rows`` are standardised, and dense or sparse. Duplicates count once and weights play no part, so that one row
    cannot dominate a mean. There is at most one point for every two different rows.

    The rounded values are whole numbers. Their distances are therefore exact, and the same on any processor.
    """
    grid = np.rint(sparse.csr_array(rows, dtype=float) * _STEPS)
    fingerprints = grid @ rng.integers(2**30, size=(grid.shape[1], 2))
    grid = grid[np.sort(np.unique(fingerprints, axis=0, return_index=True)[1])]
    squares, n_rows = (grid * grid).sum(axis=1), grid.shape[0]
    averages = np.empty((min(most, n_rows // 2 if n_rows >= _FEWEST_ROWS else 0), grid.shape[1]))
    for at, row in enumerate(rng.choice(n_rows, len(averages), replace=False)):
        distances = squares - 2 * (grid @ dense(grid[[row]])[0])  # squared, less a constant
        neighbours = dense(grid[np.argsort(distances, kind="stable")[1 : _NEIGHBOURS + 1]])
        averages[at] = np.sort(neighbours, axis=0)[_TRIMMED:-_TRIMMED].mean(axis=0)
    return np.unique(averages, axis=0) / _STEPS
