"""Fitting an existing score without labels. The decisions of the score alone stand in for them."""

from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from fairbound._base import argument
from fairbound._data import FitArguments, Floats, Schema, apply, over_rows
from fairbound._data.backends.partitions import is_partitioned, stand_in
from fairbound._data.features.schema import as_table
from fairbound._learners.postprocessing.scores import ScoreColumn, Scores

_SAMPLED = 50_000  # scores that place the threshold, which need not be exact


def own_decisions(learner: Scores, given: FitArguments, sensitive_columns: Any, share: float) -> Any:
    """For each row, 1 if the score alone would select it among this share of the rows, and otherwise 0."""
    if learner.favorable_side is None:
        raise ValueError(
            f"Without labels, nothing shows whether a high score is favourable. Give Scores "
            f"{argument('favorable_side', 'high')} or {argument('favorable_side', 'low')}."
        )
    table = as_table(stand_in(given.X) if is_partitioned(given.X) else given.X, True)
    schema = Schema.of(table, sensitive_columns, checked=True)
    column = learner.for_columns(schema).found
    blocks = over_rows(partial(_scores, column, schema), {"X": given.X})
    scores = np.concatenate(blocks.gather(itemgetter(slice(None, None, 1 + blocks.sum(len) // _SAMPLED))))
    threshold = min(np.quantile(scores, 1 - share), np.nextafter(scores.max(), -np.inf))
    return apply(partial(_above, column, threshold), given.X, schema, np.empty(0, int))


def _scores(column: ScoreColumn, schema: Schema, X: Any) -> Floats:
    return column.values(schema.features(X))


def _above(column: ScoreColumn, threshold: float, X: Any) -> Any:
    return (column.values(X) > threshold).astype(int)
