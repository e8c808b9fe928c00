"""Reading what models are compared on: each column of scores or decisions, and each model file's predictions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fairbound._audit import Origin
from fairbound._choosing import ModelOutput, guarantee_of, knows_favourable
from fairbound._data import FitArguments
from fairbound._estimators import is_training_data
from fairbound._files.loading.model_input import (
    as_model_input,
    fitted_of,
    holds_training_rows,
    input_columns,
    stream_features,
    training_record,
)
from fairbound._files.loading.prediction import ExtraColumns, stream_predictions
from fairbound._files.messages import Note, ignore
from fairbound._files.options import Options
from fairbound._files.parsing.inference import infer_kind
from fairbound._files.parsing.numbers import narrowed
from fairbound._files.readers.opening import open_table
from fairbound._files.roles.labels import parse_labels, parse_numeric, respell, spell
from fairbound._files.roles.values import RoleValues
from fairbound._model_file import load


def is_model_file(typed: str) -> bool:
    """Whether a word names a model file, and not a column."""
    return typed.endswith(".fairbound") or Path(typed).is_file()


def _load(path: str) -> Any:
    if hasattr(model := load(path), "steps"):
        raise ValueError(
            f"{path!r} holds a Pipeline. Write its scores with `fairbound predict`, and give that column instead."
        )
    return model


def read_model_output(
    path: Path, typed: str, labels: pl.Series, options: Options, note: Note
) -> ModelOutput | pl.Series:
    """A model file's predictions for every row, or a column, with labels spelt as ``labels`` are."""
    if is_model_file(typed):
        return _predictions(_load(typed), path, labels.drop_nulls().unique().to_list(), options, note)
    with open_table(path, [typed], options, note) as table:
        try:
            name = table.require(typed)
        except ValueError as error:
            raise ValueError(f"{error} Nor is there a model file of that name.") from None
        batch = table.read([name], unique=[name])
    if infer_kind(name, batch, table) == "number":
        return narrowed(parse_numeric([name], batch, table)[name], batch.cells[name])
    return respell(parse_labels(name, batch, table), labels, options)


def _predictions(model: Any, path: Path, labels: Sequence[Any], options: Options, note: Note) -> ModelOutput:
    predictions = pl.concat(stream_predictions(model, path, ExtraColumns(), options, note))
    favourable = getattr(model, "favourable_", model.classes_.tolist()[1])
    scores = predictions["score"].to_numpy()
    return ModelOutput("model", scores, scores > 0, spell(str(favourable), labels), knows_favourable(model))


def with_training_facts(
    output: ModelOutput, model_file: str, path: Path, origin: Origin, values: RoleValues, options: Options
) -> ModelOutput:
    """Add a model file's guarantee, and whether the data in ``path`` are those that it was trained on."""
    model = _load(model_file)
    trained_here = holds_training_rows(model, path, origin.sha256, origin.where, options)
    if (fitted := fitted_of(model)) and not trained_here:
        X = read_features(model, path, options, ignore)
        given = FitArguments(X, values.target, values.groups, values.weight, None, values.strata)
        trained_here = is_training_data(fitted, given)
    return replace(output, guarantee=guarantee_of(model), trained_here=trained_here)


def read_features(model: Any, path: Path, options: Options, note: Note) -> Any:
    """A model's columns, read as in its training."""
    columns = input_columns(model)
    batches = stream_features(path, columns, training_record(model), (), options, note)
    return as_model_input(model, pl.concat(features for features, _ in batches))
