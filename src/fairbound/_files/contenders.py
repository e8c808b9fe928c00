"""Reading what models are compared on: the people, each column of scores or decisions, and each model's answers."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import polars as pl

from fairbound._choosing import Contender, knows_favourable
from fairbound._files.kinds import infer_kind
from fairbound._files.numbers import narrowed
from fairbound._files.opening import open_table
from fairbound._files.options import Note, Options
from fairbound._files.people import (
    Cuts,
    Indicators,
    columns_of,
    read_amounts,
    read_groups,
    read_names,
    resolve_cuts,
    resolve_groups,
    respell,
    spell,
)
from fairbound._files.scoring import Extras, input_columns, stream_decisions
from fairbound._files.streaming import stream_features
from fairbound._model_file import load


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """The path, or for a pipe a temporary copy, since each model reads the table in its own way."""
    piped = str(path) == "-" and sys.stdin is not None and not sys.stdin.isatty()
    if not (piped or path.is_fifo()):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder, nullcontext(sys.stdin.buffer) if piped else path.open("rb") as pipe:
        with (copy := Path(folder, "input")).open("wb") as stream:
            shutil.copyfileobj(pipe, stream)
        yield copy


def is_model_file(typed: str) -> bool:
    """Whether a word names a model file, and not a column."""
    return typed.endswith(".fairbound") or Path(typed).is_file()


def read_contender(path: Path, typed: str, labels: pl.Series, options: Options, note: Note) -> Contender | pl.Series:
    """A model file's answers for every row, or a column, with labels spelt as ``labels`` are."""
    if is_model_file(typed):
        return _answers(load(typed), path, labels.drop_nulls().unique().to_list(), options, note)
    with open_table(path, [typed], options, note) as table:
        try:
            name = table.require(typed)
        except ValueError as error:
            raise ValueError(f"{error} Nor is there a model file of that name.") from None
        rows = table.read([name], single=[name])
    if infer_kind(name, rows, table) == "number":
        return narrowed(read_amounts([name], rows, table)[name], rows.cells[name])
    return respell(read_names(name, rows, table), labels, options)


def _answers(model: Any, path: Path, labels: Sequence[Any], options: Options, note: Note) -> Contender:
    answers = pl.concat(stream_decisions(model, path, Extras(), options, note))
    towards = getattr(model, "favourable_", model.classes_.tolist()[1])
    scores = answers["score"].to_numpy()
    return Contender("model", scores, scores > 0, spell(str(towards), labels), knows_favourable(model))


def read_features(model: Any, path: Path, options: Options, note: Note) -> Any:
    """A model's columns, read as in its training."""
    columns = input_columns(model)
    source = (model.fitted_.source if hasattr(model, "fitted_") else None) or {}
    X = pl.concat(rows for rows, _ in stream_features(path, columns, source, (), options, note))
    X.columns = [column.name for column in columns]
    return X if hasattr(model, "feature_names_in_") or pl.String in X.dtypes else X.to_numpy()


def read_sensitive(
    path: Path, typed: Sequence[str], cuts: Cuts, indicators: Indicators, options: Options, note: Note
) -> pl.DataFrame:
    """The sensitive columns alone. A group is null where it is unknown."""
    with open_table(path, columns_of(typed, indicators), options, note) as table:
        names, indicators = resolve_groups(typed, indicators, table)
        cuts, columns = resolve_cuts(cuts, [*set(names) - set(indicators)], table), columns_of(names, indicators)
        rows = table.read(columns, single=columns)
    return read_groups(names, cuts, read_amounts(list(cuts), rows, table), rows, table, indicators)
