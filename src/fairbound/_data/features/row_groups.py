"""Finding each row's group, for a model whose decisions read it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import listing
from fairbound._data import Groups, Schema, check_aligned, check_length, code_groups, n_rows


def groups_of(schema: Schema, known: Groups, X: Any, sensitive_features: Any) -> NDArray[np.intp]:
    """Each row's position among the training groups."""
    check_aligned(X=X, sensitive_features=sensitive_features)
    if schema.sensitive and schema.names is None and np.shape(X)[1] != schema.width:
        raise ValueError(f"Each decision needs the sensitive columns. Give all {schema.width} columns, as in fit.")
    if (columns := schema.groups(X, sensitive_features)) is None:
        raise ValueError(
            "Each decision needs the row's group, to choose its classifier or threshold. Pass sensitive_features."
        )
    given, codes = code_groups(columns)
    check_length("sensitive_features", len(codes), "X", n_rows(X))
    known.check_columns(given)
    for column in given.columns:
        if missing := np.count_nonzero(given.project((column,))[1][codes] < 0):
            raise ValueError(
                f"Sensitive column {column!r} is missing (NaN or None) in {missing:,} of the rows. Each decision "
                "needs the row's group: fill it in, or drop those rows."
            )
    found = group_positions(known, given)
    if unseen := [name for name, place in zip(given.names, found, strict=True) if place < 0]:
        raise ValueError(
            f"The model has no classifier for {listing(unseen)}, unseen in training. Its groups are "
            f"{listing(known.names)}. Drop those rows, or train on them too."
        )
    return found[codes]


def group_positions(known: Groups, given: Groups) -> NDArray[np.intp]:
    """As `Groups.locate`, but also by name, since a model file keeps values such as intervals as text."""
    named = {name: at for at, name in enumerate(known.names)}
    by_value, by_name = known.locate(given), [named.get(name, -1) for name in given.names]
    return np.where(by_value >= 0, by_value, by_name).astype(np.intp)
