"""Which columns a model reads, and which are sensitive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairbound._base import check_choice, listing
from fairbound._data.blocks import dense
from fairbound._data.frames import as_frame, check_table, column_names


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on, and how to find them in other rows.

    Attributes:
        names: The features' names, if they came in a frame.
        width: How many columns were given, counting the sensitive ones.
        sensitive: The sensitive columns among them, by name or by position.
        checked: Whether rows must be a table that the encoder reads. Otherwise they are handed on as they are.
    """

    names: tuple[str, ...] | None
    width: int | None
    sensitive: tuple[str | int, ...]
    checked: bool

    @classmethod
    def of(cls, X: Any, sensitive_columns: Any, checked: bool) -> "Schema":
        names, shape = column_names(X), tuple(getattr(X, "shape", ()))
        width = shape[1] if len(shape) == 2 else None
        sensitive: list[str | int] = []
        for column in [] if sensitive_columns is None else np.array(sensitive_columns, dtype=object).ravel():
            if isinstance(column, str) and names is None:
                raise ValueError(f"sensitive_columns names {column!r}, but X has no column names. Give its position.")
            if names and (isinstance(column, str) or str(column) in names):  # a label comes before a position
                check_choice("sensitive column", str(column), names)
                sensitive.append(str(column))
            else:
                check_choice("sensitive column", column, range(width or 0))
                sensitive.append(names[column] if names else int(column))
        features = names and tuple(name for name in names if name not in sensitive)
        return cls(features, width, tuple(sensitive), checked)

    @property
    def n_features(self) -> int:
        if self.width is None:
            raise AttributeError("The model was not fitted on a table.")
        return self.width - len(self.sensitive)

    def features(self, X: Any) -> Any:
        """The feature columns of some rows, in the training order. The sensitive columns need not be there."""
        X = as_table(X, self.checked or bool(self.sensitive))
        given = column_names(X)
        if given is not None and self.names is not None:
            present = set(given)
            if absent := [name for name in self.names if name not in present]:
                raise ValueError(f"X lacks columns that the model was fitted on: {listing(absent)}. Add them.")
            return X if given == self.names else check_table(only_columns(X, self.names))
        if self.width is None or len(getattr(X, "shape", ())) != 2:
            return X
        expected = self.n_features
        if X.shape[1] == self.width and self.sensitive and self.names is None:
            return check_table(only_columns(X, [at for at in range(self.width) if at not in self.sensitive]))
        if X.shape[1] != expected:
            raise ValueError(
                f"X has {X.shape[1]} features, but fairbound is expecting {expected} features as input. "
                "Give the columns that it was fitted on."
            )
        return X

    def groups(self, X: Any, sensitive_features: Any) -> Any:
        """The sensitive columns of ``X``, or else ``sensitive_features``."""
        if not self.sensitive:
            return sensitive_features
        if sensitive_features is not None:
            raise ValueError("Both sensitive_columns and sensitive_features were given. Leave one out.")
        for column in self.sensitive:
            if isinstance(column, str):
                check_choice("sensitive column", column, column_names(X) or ())
        return dense(only_columns(as_table(X, True), list(self.sensitive)))


def as_table(X: Any, checked: bool) -> Any:
    """``X`` checked for the encoder, or else changed only so far that rows can be taken from it."""
    if checked or sparse.issparse(X):
        return check_table(X)
    return X if hasattr(X, "__len__") else np.asarray(X)


def only_columns(X: Any, columns: Sequence[Any]) -> Any:
    """Some columns, by name or by position."""
    frame = as_frame(X)
    if frame is None:
        return X[:, columns]
    position = {str(name): at for at, name in enumerate(frame.columns)}
    return frame[:, [position.get(column, column) for column in columns]].to_native()
