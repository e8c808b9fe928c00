"""Reading a model's features from a new file, with the column types learned in training."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fairbound._base import listing
from fairbound._data import Column
from fairbound._data.features.frames import ENCODED_AS
from fairbound._estimators import Fitted
from fairbound._files.messages import LISTED_COLUMNS, Note, ignore
from fairbound._files.options import Options
from fairbound._files.parsing.conversion import Converter
from fairbound._files.parsing.text import is_scalar, stripped
from fairbound._files.readers.opening import open_table
from fairbound._files.roles.where import Condition
from fairbound._files.table import TableReader


def fitted_of(model: Any) -> Fitted[Any] | None:
    """What a model learned in training. A `SearchFair` has no such record."""
    return model if isinstance(model, Fitted) else getattr(model, "fitted_", None)


def training_record(model: Any) -> Mapping[str, Any]:
    """How the model's training file was read. It is empty for a model that was fitted in Python."""
    return (fitted.source if (fitted := fitted_of(model)) else None) or {}


def holds_training_rows(model: Any, path: Path, sha256: str | None, where: str | None, options: Options) -> bool:
    """Whether the command trained the model on this file, and on any of the rows that meet ``where``."""
    if not ((fitted := fitted_of(model)) and fitted.has_read(sha256)):
        return False
    if (trained := training_record(model).get("where")) is None:
        return True
    both = Condition(trained if where is None else f"({trained}\n) AND ({where}\n)")
    with open_table(path, both.columns, options, ignore) as table:
        return any(
            both.reasons(batch, table).has_nulls() for batch in table.batches([*map(table.require, both.columns)])
        )


def input_columns(model: Any) -> list[Column]:
    """The description of the model's columns. A model without one takes only numbers."""
    if fitted := fitted_of(model):
        if fitted.schema.inputs is None and fitted.schema.kinds is None:
            raise ValueError(
                "This model was not fitted on a table, or its library did not keep the names or the places of its "
                "categories, so it runs only in Python. Give FairClassifier a data frame and the estimator unfitted, "
                "and save that model."
            )
        return list(fitted.schema.columns)
    return [Column(name, "number") for name in _names(model) or (f"x{at}" for at in range(model.n_features_in_))]


def _names(model: Any) -> tuple[str, ...] | None:
    return (
        fitted.schema.names if (fitted := fitted_of(model)) else tuple(getattr(model, "feature_names_in_", ())) or None
    )


def as_model_input(model: Any, X: pl.DataFrame) -> Any:
    """The features as a frame, or as an array if the model was fitted on a numeric array."""
    if (fitted := fitted_of(model)) and fitted.schema.inputs is None and fitted.schema.library == "pandas":
        return _as_pandas(X, fitted.schema.columns)
    return X if _names(model) or pl.String in X.dtypes else X.to_numpy()


def _as_pandas(X: pl.DataFrame, columns: Sequence[Column]) -> Any:
    """As pandas reads a file, with NaN for a missing value, which is what scikit-learn's imputers look for."""
    import pandas as pd

    def values(cells: pl.Series, column: Column) -> Any:
        if column.kind == "boolean" and not cells.has_nulls():
            return cells.cast(pl.Boolean).to_numpy()
        found = pd.Series(cells.to_numpy())
        return found.where(found.notna(), float("nan")) if column.kind == "category" else found

    return pd.DataFrame({column.name: values(cells, column) for cells, column in zip(X, columns, strict=True)})


def stream_features(
    path: str | os.PathLike[str],
    columns: Sequence[Column],
    source: Mapping[str, Any],
    keep: Sequence[str],
    options: Options,
    note: Note,
) -> Iterator[tuple[pl.DataFrame, list[pl.Series]]]:
    """Yield each batch's features, and its ``keep`` columns as text. There is always at least one batch.

    Args:
        path: The file.
        columns: The model's input columns.
        source: How the training file was read; empty for a model that was fitted in Python.
        keep: Columns to carry through uninterpreted.
        options: The user's overrides.
        note: Told of everything detected.
    """
    with open_table(path, [*(column.name for column in columns), *keep], options, note) as table:
        converter, unique = converter_for(table, columns, source)
        kept = list(dict.fromkeys(map(table.require, keep)))
        for batch in table.batches([*converter.columns, *kept], unique=unique):
            yield converter.convert(batch), [_carried_as_text(batch.cells[name], table) for name in kept]
        converter.report()


def converter_for(
    table: TableReader, columns: Sequence[Column], source: Mapping[str, Any]
) -> tuple[Converter, list[str]]:
    """A converter that reads the file as in training, and the columns whose names must be unique in it."""
    found = {column.name: table.find(column.name) for column in columns}
    if lacking := [name for name, match in found.items() if match is None]:
        raise ValueError(
            f"The file lacks columns that the model needs: {listing(lacking, most=LISTED_COLUMNS)}. "
            f"It has {listing(table.columns, most=LISTED_COLUMNS)}.{table.header_advice()}"
        )
    if len(set(found.values())) < len(found):
        raise ValueError(
            "Some of the model's columns differ only in letter case or spaces, and the file lacks one. "
            f"It needs {listing(found, most=LISTED_COLUMNS)}."
        )
    table.options = replace(
        table.options,
        missing=[*table.options.missing, *source.get("missing", ())],
        not_missing=[*table.options.not_missing, *source.get("not_missing", ())],
        numeric=[*table.options.numeric, *source.get("coded", ())],
        short_years=[*source.get("short_years", ()), *table.options.short_years],
        keep_spellings=table.options.keep_spellings or source.get("keep_spellings", False),
    )
    by_name = {table.require(column.name): column for column in columns}
    table.trained = {name: ENCODED_AS.get(column.kind, "number") for name, column in by_name.items()}
    unique = [name for name, column in by_name.items() if column.name not in source.get("repeated", ())]
    return Converter(table, by_name, source), unique


def _carried_as_text(cells: pl.Series, table: TableReader) -> pl.Series:
    if cells.dtype == pl.Duration:
        return pl.Series(cells.name, [None if each is None else str(each) for each in cells], pl.String)
    if not is_scalar(cells):
        raise ValueError(f"Column {cells.name!r} holds {cells.dtype}, which cannot be carried through as text.")
    return stripped(cells) if table.separator else cells.cast(pl.String)
