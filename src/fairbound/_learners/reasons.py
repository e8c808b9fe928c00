"""Why a linear model decided as it did, by original column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairbound._data import Floats
from fairbound._learners.encoder import Encoder


@dataclass(frozen=True, eq=False)
class Reasons:
    """A linear model's scores taken apart. Higher is more favourable, and above 0 is the favourable decision.

    Attributes:
        main: For each row, the columns that pushed hardest towards the decision it got, strongest first.
        columns: The names of the original columns.
        contributions: For each row and column, what the row's value adds to the score, compared with the
            average training row.
        baseline: The average training row's score. With a row's contributions it sums to that row's score.
    """

    main: list[list[str]]
    columns: tuple[str, ...]
    contributions: Floats
    baseline: float


def explain(encoder: Encoder, coef: Floats, X: Any, n: int) -> Reasons:
    """Split each row's score among the input columns, and name the ``n`` main ones."""
    shape = encoder.width, len(encoder.names)
    by_column = sparse.csr_array((coef[:-1], (np.arange(encoder.width), encoder.origin)), shape)
    average = encoder.mean @ by_column
    raw = encoder.transform(X) @ by_column
    contributions = (raw.toarray() if sparse.issparse(raw) else raw) - average
    baseline = float(coef[-1] + average.sum())
    towards = contributions * np.where(contributions.sum(axis=1) + baseline > 0, 1, -1)[:, None]
    order = np.argsort(-towards, axis=1, kind="stable")[:, :n]
    counts = np.count_nonzero(np.take_along_axis(towards, order, axis=1) > 1e-12, axis=1)
    names = np.array(encoder.names, dtype=object)[order].tolist()
    main = [row[:count] for row, count in zip(names, counts, strict=True)]
    return Reasons(main, encoder.names, contributions, baseline)
