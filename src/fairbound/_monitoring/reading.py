"""Reading a table to monitor: the model's features as in training, and its groups and labels in its own spellings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import polars as pl

from fairbound._base import listing
from fairbound._files.decisions import undeclared_words
from fairbound._files.opening import Source, open_table
from fairbound._files.options import Note, Options
from fairbound._files.people import (
    Cuts,
    Indicators,
    columns_of,
    read_amounts,
    read_groups,
    resolve_cuts,
    resolve_groups,
    respell,
    respell_groups,
)
from fairbound._files.scoring import input_columns
from fairbound._files.sides import Shares
from fairbound._files.streaming import converter_for
from fairbound._files.table import Rows as Cells, Table
from fairbound._files.text import Vocabulary, blank_out, is_plain, spelt_missing, tidy
from fairbound._monitoring.counting import Rows
from fairbound._monitoring.watched import Watched


@dataclass(frozen=True)
class Question:
    """The columns that are not features, as the user typed them."""

    period: str
    sensitive: Sequence[str]
    target: str | None
    strata: str | None
    cuts: Cuts
    indicators: Indicators


def read_rows(path: Source, watched: Watched, question: Question, options: Options, note: Note) -> Rows:
    """Without ``sensitive`` columns, the model's own are read if the table has them."""
    features = input_columns(watched.model)
    source = getattr(getattr(watched.model, "fitted_", None), "source", None) or {}
    others = [name for name in (question.period, question.target, question.strata) if name is not None]
    typed = columns_of(question.sensitive, question.indicators)
    with open_table(path, [*(each.name for each in features), *others, *typed], options, note) as table:
        converter, single = converter_for(table, features, source)
        sensitive, indicators = _sensitive(question, watched, source.get("indicators", {}), table)
        named = {typed: table.require(typed) for typed in others}
        cuts = {table.find(name) or name: points for name, points in source.get("cuts", {}).items()}
        cuts |= resolve_cuts(question.cuts, [*sensitive, named.get(question.strata or "", "")], table)
        own = [*named.values(), *columns_of(sensitive, indicators)]
        cells = table.read([*converter.columns, *own], single=[*single, *own])
    X = converter.convert(cells)
    converter.report()

    def read(name: str, known: Sequence[Any] = (), real: Sequence[str] = ()) -> pl.Series:
        amounts = read_amounts([name], cells, table) if name in cuts else pl.DataFrame()
        (column,) = read_groups([name], cuts, amounts, cells, table, indicators, lambda _: [*map(str, known), *real])
        return Vocabulary(known, exact=options.keep_spellings).respelt(column.cast(pl.String)).rename(name)

    def read_group(at: int, name: str) -> pl.Series:
        """A word such as NA is a new group, unless it is declared missing or training had unknown groups too."""
        if not watched.groups or at >= len(watched.groups.columns):
            return read(name)
        known = dict.fromkeys(values[at] for values in watched.groups.values)
        real = () if None in known else undeclared_words(name, options)
        return read(name, [value for value in known if value is not None], real)

    groups = [read_group(at, name) for at, name in enumerate(sensitive)]
    return Rows(
        X if hasattr(watched.model, "feature_names_in_") or pl.String in X.dtypes else X.to_numpy(),
        _periods(cells.cells[named[question.period]], table),
        pl.DataFrame(groups) if groups else None,
        None if question.target is None else _labels(read(named[question.target], watched.classes), watched, cells),
        None if question.strata is None else read(named[question.strata]),
    )


def read_spread(path: Path, watched: Watched, question: Question, options: Options, note: Note) -> Rows:
    """`read_rows` for a folder of Parquet files, each of which stays on a worker as a block of the rows."""
    from fairbound._files.folder import Folder

    folder = Folder(path, options, note)
    sensitive = columns_of(question.sensitive, question.indicators)
    names = [name for name in (*sensitive, question.strata) if name and name not in question.cuts]
    like = folder.judge(partial(_spellings, watched, question, options), None, names, Shares())
    question = replace(question, sensitive=() if like.sensitive_features is None else like.sensitive_features.columns)
    rows = folder.read(partial(_read_file, watched, question, options, like), "period")
    parts = like._asdict().items()
    return Rows(*(None if part is None else rows.map(attrgetter(name)) for name, part in parts))


def _spellings(watched: Watched, question: Question, options: Options, sample: Cells, note: Note, _: Any) -> Rows:
    """Which parts the rows have, with the distinct groups and strata."""
    rows = read_rows(sample, watched, question, options, note)
    groups, y, strata = (None if part is None else part.unique(maintain_order=True) for part in rows[2:])
    return Rows((), (), groups, y, strata)


def _read_file(watched: Watched, question: Question, options: Options, like: Rows, file: Source) -> Rows:
    rows = read_rows(file, watched, question, options, lambda _: None)  # the sample's notes stand for the files'
    if like.sensitive_features is not None:
        groups = respell_groups(rows.sensitive_features, like.sensitive_features, options)
        rows = rows._replace(sensitive_features=groups)
    return rows if like.strata is None else rows._replace(strata=respell(rows.strata, like.strata, options))


def _sensitive(question: Question, watched: Watched, trained: Indicators, table: Table) -> tuple[list[str], Indicators]:
    """An attribute that is no column is read from the 0/1 columns that it was ``trained`` on."""
    names = question.sensitive or (watched.groups.columns if watched.groups else ())
    indicators = {name: trained[name] for name in names if name in trained and table.find(name) is None}
    if not question.sensitive:
        found = list(map(table.find, columns_of(names, indicators)))
        if not found or None in found:
            return [], {}
        table.note(f"Took the groups from {listing(found)}, as in training.")
    return resolve_groups(names, {**indicators, **question.indicators}, table)


def _periods(cells: pl.Series, table: Table) -> pl.Series:
    """Text stays text, since 2024.1 and 2024.10 may be two months, unless it is all plain whole numbers."""
    if not is_plain(cells):
        raise ValueError(f"Column {cells.name!r} holds {cells.dtype}, which cannot name a period.")
    if cells.dtype != pl.String:
        return cells
    text = tidy(cells)
    text = blank_out(text, spelt_missing(text, table.options, among_numbers=True))
    numbers = text.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(text) else text


def _labels(text: pl.Series, watched: Watched, cells: Cells) -> pl.Series:
    places = Vocabulary(watched.classes, exact=True).locate(text)
    for at in (places.is_null() & text.is_not_null()).arg_true().head(1):
        raise ValueError(
            f"Column {text.name!r}, {cells.place(at)}: {text[at]!r} is not one of the model's labels "
            f"({listing(watched.classes)}). If it means that the label is not known yet, declare it with --missing."
        )
    return pl.Series(watched.classes, strict=False).gather(places)
