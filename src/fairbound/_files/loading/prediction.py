"""Running a model over a file, batch by batch, to produce the output of ``predict``."""

import os
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._data import Column, Floats, Groups, take
from fairbound._data.features.frames import category_text
from fairbound._drift import BatchCheck
from fairbound._estimators import Fitted
from fairbound._files.loading.model_input import (
    as_model_input,
    fitted_of,
    input_columns,
    stream_features,
    training_record,
)
from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.parsing.text import Vocabulary
from fairbound._files.roles.group_names import labelled
from fairbound._files.roles.labels import bands
from fairbound._rates import Guarantee

if TYPE_CHECKING:
    from fairbound._model_file import Model

Predictor: TypeAlias = "Model | Fitted[Guarantee]"
"""A model. Of a `FairClassifier`, its `Fitted` is enough."""


class ExtraColumns(NamedTuple):
    """What to write beside each decision: input columns, a number of reasons and their wording, and the risk."""

    keep: Sequence[str] = ()
    reasons: int = 0
    wording: dict[tuple[str, str | None], str] | None = None
    risk: bool = False
    adverse_only: bool = False


def stream_predictions(
    model: Predictor, path: str | os.PathLike[str], extras: ExtraColumns, options: Options, note: Note
) -> Iterator[pl.DataFrame]:
    """Yield, batch by batch, the kept columns, ``prediction``, ``score``, any ``tier``, ``risk`` and reasons."""
    features = input_columns(model)
    fitted = fitted_of(model)
    source, batch_check = training_record(model), BatchCheck(fitted.profile if fitted else None)
    groups = fitted.population.groups if fitted and fitted.reads_groups else None
    cuts = source.get("cuts", {})
    if fitted and isinstance(fitted.guarantee, Guarantee):
        model = replace(fitted, schema=replace(fitted.schema, sensitive=(), width=len(features))) if groups else fitted
    else:
        model = for_batches(model)
    sensitive = [Column(name, "number" if name in cuts else "category") for name in (groups.columns if groups else ())]
    columns = {column.name: column for column in (*sensitive, *features)}
    for rows, kept in stream_features(path, list(columns.values()), source, extras.keep, options, note):
        rows.columns = list(columns)
        own = {"sensitive_features": _as_trained(rows, groups, source)} if groups and rows.height else {}
        X = rows[[column.name for column in features]]
        outputs = {column.name: column for column in _output_columns(model, X, own, extras)}
        batch_check.see(X)
        carried: dict[str, pl.Series] = {}
        for column in kept:
            name = column.name
            while name in outputs or name in carried:
                name = f"input_{name}"
            carried[name] = column
        yield pl.DataFrame(carried | outputs)
    if far := batch_check.warning():
        note(f"Warning: {far}")


def for_batches(model: Any) -> Any:
    """A copy of the model that does not warn of drift in each batch, and takes the groups as a separate argument."""
    if (fitted := fitted_of(model)) is None:
        return model
    model, schema = copy(model), fitted.schema
    if fitted.reads_groups:
        schema = replace(schema, sensitive=(), width=schema.width and schema.n_features)
    model.fitted_ = replace(model.fitted_, schema=schema, profile=None)
    return model


def _as_trained(rows: pl.DataFrame, groups: Groups, source: Mapping[str, Any]) -> pl.DataFrame:
    """Groups as text in the training file's spelling. Unknown ones stay as they are, for the model to name."""
    cuts = source.get("cuts", {})
    texts = (bands(rows[name], cuts[name]) if name in cuts else rows[name].cast(pl.String) for name in groups.columns)
    named = labelled(pl.DataFrame(list(texts)), source.get("group_labels", ()))
    known = (list(dict.fromkeys(map(str, own))) for own in zip(*groups.values, strict=True))
    return pl.DataFrame({each.name: Vocabulary(own).respelt(each) for each, own in zip(named, known, strict=True)})


def _output_columns(
    model: Any, X: pl.DataFrame, groups: dict[str, pl.DataFrame], extras: ExtraColumns
) -> list[pl.Series]:
    classes = (fitted.population.class_array if (fitted := fitted_of(model)) else model.classes_).tolist()
    rows = as_model_input(model, X)
    if groups and isinstance(model, Fitted):
        rows, groups = model.input_of(rows, **groups), {}
    scores = model.decision_function(rows, **groups) if X.height else np.empty(0)
    sign, side = 1 if fitted is None or fitted.population.favourable else -1, scores > 0
    if scores.ndim == 2:  # the predicted class's score, or the amount
        side, scores = scores.argmax(axis=1), scores.max(axis=1)
    labels = pl.Series("prediction", classes, strict=False)
    return [
        labels.gather(side.astype(np.uint32)) if classes else pl.Series("prediction", scores),
        pl.Series("score", sign * scores),
        *_tier(model, sign * scores),
        *([pl.Series("risk", model.predict_risk(rows) if X.height else scores)] if extras.risk else []),
        *(_reasons(model, rows, side != (sign > 0), extras) if extras.reasons else []),
    ]


def _reasons(model: Any, rows: Any, is_adverse: NDArray[np.bool_], extras: ExtraColumns) -> list[pl.Series]:
    """Every ``reason_1``, ``reason_2``..., and then each one's value and direction, and with a wording its column."""
    explained = np.flatnonzero(is_adverse | (not extras.adverse_only))
    found = model.reasons(take(rows, explained), extras.reasons, extras.wording) if len(explained) else None
    details = {"_column": "main_columns"} if extras.wording else {}
    details |= {"_value": "values", "_direction": "directions"}

    def written(at: int, suffix: str, attribute: str) -> pl.Series:
        cells = (row[at] if at < len(row) else None for row in getattr(found, attribute, ()))
        texts = [None if cell is None else category_text(cell).removesuffix(" 00:00:00") for cell in cells]
        column = pl.Series(f"reason_{at + 1}{suffix}", [None] * len(rows), pl.String)
        return column.scatter(explained, pl.Series(texts, dtype=pl.String))

    ranks = range(min(extras.reasons, rows.shape[1]))
    return [written(at, "", "main") for at in ranks] + [written(at, *each) for at in ranks for each in details.items()]


def _tier(model: Predictor, scores: Floats) -> list[pl.Series]:
    """For a model with tiers, the share of the narrowest that holds each row, or null if none does."""
    if not isinstance(model, Fitted) or not (shares := model.guarantee.bound.tiers):
        return []
    narrowest = np.full(len(scores), np.nan)
    for share, cutoff in sorted(zip(shares, model.rule.tiers, strict=True), reverse=True):
        narrowest[scores > cutoff] = share
    return [pl.Series("tier", narrowest, nan_to_null=True)]
