"""Which columns a model reads, how it reads each, and which are sensitive."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from fairbound._base import check_choice, listing
from fairbound._data.backends.blocks import Block, Blocks, dense
from fairbound._data.columns import factorize
from fairbound._data.features.cleaning import cleaned
from fairbound._data.features.description import DAY, Column
from fairbound._data.features.frames import (
    Kind,
    as_frame,
    category_text,
    check_table,
    column_names,
    columns_of,
    is_matrix,
    kind_of,
    native,
    with_columns,
)
from fairbound._data.features.spelling import MISSING, trimmed


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on, and how to find them in other rows.

    Attributes:
        names: The features' names, if they came in a frame.
        width: How many columns were given, counting the sensitive ones.
        sensitive: The sensitive columns among them, by name or by position.
        checked: Whether rows must be a table that the encoder reads. Otherwise they are handed on as they are.
        inputs: The description of each feature that is more than a plain number. None if the model is an outside
            estimator that reads the cells in its own way.
        needs_names: Whether an outside estimator takes the features in another order, and so only by name.
        booleans: The features that an outside estimator was given as true and false.
        kinds: If an outside estimator was given a data frame, the kind of each feature, by which files are read for it.
        library: The library of that data frame, such as ``"pandas"``.
    """

    names: tuple[str, ...] | None
    width: int | None
    sensitive: tuple[str | int, ...]
    checked: bool
    inputs: tuple[Column, ...] | None = None
    needs_names: bool = False
    booleans: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] | None = None
    library: str | None = None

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
        types = {} if checked or (frame := as_frame(X)) is None else frame.schema
        booleans = tuple(
            str(name) for name, dtype in types.items() if dtype == nw.Boolean and str(name) not in sensitive
        )
        return cls(features, width, tuple(sensitive), checked, booleans=booleans)

    @property
    def n_features(self) -> int:
        if self.width is None:
            raise AttributeError("The model was not fitted on a table.")
        return self.width - len(self.sensitive)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The description of every feature, in the training order."""
        described = {column.name: column for column in self.inputs or ()}
        names = self.names or (f"x{at}" for at in range(self.n_features))
        if self.inputs is None and self.kinds:
            return tuple(map(_as_given, names, self.kinds))
        return tuple(described.get(name) or Column(name, "number") for name in names)

    def with_kinds(self, X: Any) -> "Schema":
        """With the kinds of the features that an outside estimator was given, if they are a table."""
        if self.width is None:
            return self
        try:
            table = check_table(X)
            kinds: Any = (
                ("number",) * self.n_features if is_matrix(table) else tuple(map(_kind_of_values, columns_of(table)))
            )
        except (TypeError, ValueError):
            return self
        frame = as_frame(X)
        return replace(self, kinds=kinds, library=None if frame is None else str(frame.implementation))

    def described(self, rows: Blocks[Block]) -> "Schema":
        """With the description of these training rows. The first block, which must have rows, gives the kinds."""
        (kinds,) = rows.only(np.zeros(1, np.intp)).gather(_kinds)
        counts = iter(rows.sum(_category_counts, kinds) if "category" in kinds.values() else ())
        inputs = []
        for at, kind in kinds.items():
            name = self.names[at] if self.names else f"x{at}"
            if kind == "category":
                ranked = sorted(next(counts).items(), key=lambda item: (-item[1], item[0]))
                inputs.append(Column(name, kind).with_categories(value for value, _ in ranked if value))
            else:
                inputs.append(Column(name, kind, seconds=DAY if kind == "duration" else None))
        return replace(self, inputs=tuple(inputs))

    def features(self, X: Any) -> Any:
        """The feature columns of some rows, in the training order, and cleaned up as their description says."""
        X = self.select(X)
        if self.inputs is None:
            return X
        table = X if self.checked else check_table(X)
        if is_matrix(table) and not any(each.kind != "number" or each.missing_numbers for each in self.inputs):
            return X
        found = enumerate(map(cleaned, self.columns, columns_of(table)))
        new = {at: values for at, values in found if values is not None}
        return with_columns(table, new) if new else X

    def select(self, X: Any) -> Any:
        """The feature columns of some rows, in the training order. The sensitive columns need not be there."""
        X = as_table(X, self.checked or bool(self.sensitive))
        given = column_names(X)
        if given is not None and self.names is not None:
            present = set(given)
            if absent := [name for name in self.names if name not in present]:
                raise ValueError(f"X lacks columns that the model was fitted on: {listing(absent)}. Add them.")
            return X if given == self.names else check_table(only_columns(X, self.names))
        if self.needs_names:
            raise ValueError("X has no column names, and the frozen estimator finds its columns by name. Give a frame.")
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


def _kind_of_values(column: Any) -> Kind:
    """An outside estimator matches categories by value, so those that are numbers must be read as numbers."""
    kind = kind_of(column)
    values = factorize(native(column)).values if kind == "category" else ()
    return kind_of(np.array(values, dtype=object)) if not all(isinstance(each, str) for each in values) else kind


def _as_given(name: str, kind: Kind) -> Column:
    """A column whose text reaches an outside estimator unchanged."""
    if kind != "category":
        return Column(name, kind)
    return Column(name, kind, match="exact", complete=False, not_missing=(*MISSING, "none"))


def _kinds(block: Block) -> dict[int, Kind]:
    """The kinds of the columns that are not plain numbers, by position."""
    kinds = () if is_matrix(block.X) else map(kind_of, columns_of(block.X))
    return {at: kind for at, kind in enumerate(kinds) if kind != "number"}


def _category_counts(block: Block, kinds: dict[int, Kind]) -> tuple[Counter[str], ...]:
    columns, counts = columns_of(block.X), list[Counter[str]]()
    for codes, values in (factorize(native(columns[at])) for at, kind in kinds.items() if kind == "category"):
        counts.append(Counter())
        for value, count in zip(values, np.bincount(codes + 1, minlength=len(values) + 1)[1:].tolist(), strict=True):
            counts[-1][trimmed(category_text(value))] += count
    return tuple(counts)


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
