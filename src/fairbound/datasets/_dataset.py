"""The record that every loader returns, and the encoding that they share."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Dataset:
    """A data set that is ready for training.

    Attributes:
        name: The name of the data set.
        X: The features, as floats. They do not include the sensitive attribute.
        y: 1 for the paper's positive class, and 0 otherwise. The positive class is not always the favourable outcome.
        sensitive_features: Each row's group.
        feature_names: A name for each column of ``X``. A column that encodes a category is named ``column=value``.
        train_size: The number of rows that the paper trains on. The paper uses the other rows as its test set.
        credit: Who the data come from, and their terms of use.

    Examples:
        >>> from fairbound.datasets import make_preference
        >>> data = make_preference(n_samples=100)
        >>> data.name, data.feature_names
        ('Linear synthetic', ('x1', 'x2'))
        >>> data.X.shape, data.train_size
        ((100, 2), 70)
    """

    name: str
    X: NDArray[np.float64] = field(repr=False)
    y: NDArray[np.int64] = field(repr=False)
    sensitive_features: NDArray[Any] = field(repr=False)
    feature_names: tuple[str, ...] = field(repr=False)
    train_size: int
    credit: str


def encode(
    name: str, features: pl.DataFrame, positive: pl.Series, group: pl.Series, train_size: int, credit: str
) -> Dataset:
    """One-hot encode the text columns, then standardise every column over the whole table.

    A missing category is a category of its own, and a missing number is its column's mean.
    """
    columns: dict[str, pl.Series] = {}
    for column in features.iter_columns():
        if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean:
            numbers = column.to_physical().cast(pl.Float64).fill_nan(None)
            columns[column.name] = numbers.fill_null(strategy="mean").fill_null(0.0)
        else:
            text = column.cast(pl.String).fill_null("(missing)")
            columns |= {f"{column.name}={value}": text == value for value in text.unique().sort()}
    X = pl.DataFrame(columns).cast(pl.Float64).to_numpy(order="c", writable=True)
    X -= X.mean(axis=0)
    X /= np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    y = positive.to_numpy().astype(np.int64)
    return Dataset(name, X, y, group.to_numpy().astype(str), tuple(columns), train_size, credit)


def with_indicators(data: Dataset) -> Dataset:
    """The same table with each column of two values as 0/1, so that only continuous ones stay standardised."""
    highest = data.X.max(axis=0) == data.X
    two_valued = (highest | (data.X.min(axis=0) == data.X)).all(axis=0)
    return replace(data, X=np.where(two_valued, highest, data.X))
