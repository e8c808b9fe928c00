"""Loading a file to monitor: the features as in training, and the groups and labels in the model's own spellings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from fairbound._base import listing
from fairbound._data import Query
from fairbound._files.loading.decisions import read_decisions
from fairbound._files.loading.model_input import as_model_input, converter_for, input_columns, training_record
from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.parsing.text import Vocabulary, undeclared_words
from fairbound._files.readers.opening import Source, open_table
from fairbound._files.roles.declaration import Roles
from fairbound._files.roles.repeats import check_repeats, columns_to_screen
from fairbound._files.roles.values import RoleValues, parse_roles, read_role_cells
from fairbound._files.roles.where import note_left_out, rows_where
from fairbound._files.table import CellBatch, TableReader
from fairbound._monitoring.monitored_model import MonitoredModel


def read_monitored(monitored: MonitoredModel, source: Source, roles: Roles, options: Options, note: Note) -> RoleValues:
    """Read the features and the roles. Without ``sensitive`` columns, the model's own are read if the file has them."""
    features, record = input_columns(monitored.model), training_record(monitored.model)
    with open_table(source, [*(column.name for column in features), *roles.columns], options, note) as table:
        converter, unique = converter_for(table, features, record)
        roles = _as_in_training(roles, monitored, record, table)
        batch = read_role_cells(table, roles, converter.columns, unique, columns_to_screen(table, roles))
    batch, _ = rows_where(roles.where, batch, table)
    X = converter.convert(batch)
    converter.report()

    trained = zip(*monitored.groups.values, strict=True) if monitored.groups else ()
    known = {name: list(dict.fromkeys(values)) for name, values in zip(roles.sensitive, trained, strict=False)}
    # A word such as NA is a new group, unless it is declared missing or training had unknown groups too.
    real_groups = {
        name: [str(value) for value in values if value is not None]
        + ([] if None in values else undeclared_words(name, options))
        for name, values in known.items()
    }
    values = parse_roles(roles, batch, table, real_labels=list(map(str, monitored.classes)), real_groups=real_groups)
    check_repeats(batch, values)

    def as_text(column: pl.Series, known: Sequence[Any] = ()) -> pl.Series:
        vocabulary = Vocabulary([value for value in known if value is not None], exact=options.keep_spellings)
        return vocabulary.respelt(column.cast(pl.String)).rename(column.name)

    if values.groups is not None:
        values = values._replace(
            groups=pl.DataFrame([as_text(each, known.get(each.name, ())) for each in values.groups])
        )
    if values.target is not None:
        values = values._replace(target=_as_classes(as_text(values.target, monitored.classes), monitored, batch))
    if values.strata is not None:
        values = values._replace(strata=values.strata.cast(pl.String))
    return values._replace(features=as_model_input(monitored.model, X))


def read_monitored_decisions(source: Source, roles: Roles, options: Options, note: Note, summary: Query) -> RoleValues:
    """Read any system's decisions as an audit does, and drop the rows that it would leave out."""
    values = read_decisions(source, replace(roles, may_lack_labels=True), options, note, summary)
    note_left_out(values.left_out, note, values.counts)
    return values.only(values.left_out.is_null().to_numpy())


def _as_in_training(roles: Roles, monitored: MonitoredModel, record: Mapping[str, Any], table: TableReader) -> Roles:
    """Resolve the roles, taking the sensitive columns, their indicators, cuts and labels from training."""
    names = roles.sensitive or (monitored.groups.columns if monitored.groups else ())
    trained = record.get("indicators", {})
    indicators = {name: trained[name] for name in names if name in trained and table.find(name) is None}
    completed = replace(roles, sensitive=names, indicators={**indicators, **roles.indicators})
    if not roles.sensitive:
        found = list(map(table.find, completed.group_columns))
        if not found or None in found:
            completed = roles
        else:
            table.note(f"Took the groups from {listing(found)}, as in training.")
    roles = completed.resolved(table)
    cuts = {table.find(name) or name: points for name, points in record.get("cuts", {}).items()}
    cuts = {name: points for name, points in cuts.items() if name in (*roles.group_columns, *roles.strata)}
    labels = record.get("group_labels", ()) if roles.sensitive else ()
    return replace(roles, cuts={**cuts, **roles.cuts}, labels=labels)


def _as_classes(text: pl.Series, monitored: MonitoredModel, batch: CellBatch) -> pl.Series:
    positions = Vocabulary(monitored.classes, exact=True).locate(text)
    for at in (positions.is_null() & text.is_not_null()).arg_true().head(1):
        raise ValueError(
            f"Column {text.name!r}, {batch.place(at)}: {text[at]!r} is not one of the model's labels "
            f"({listing(monitored.classes)}). If it means that the label is not known yet, declare it with --missing."
        )
    return pl.Series(monitored.classes, strict=False).gather(positions)
