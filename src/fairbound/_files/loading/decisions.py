"""Loading a file of decisions or scores to audit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairbound._data import Query
from fairbound._files.loading.counting import counted_cells
from fairbound._files.messages import Note, ignore
from fairbound._files.options import Options
from fairbound._files.parsing.conversion import Converter
from fairbound._files.parsing.inference import describe_column, forced_kinds, infer_kind
from fairbound._files.parsing.numbers import narrowed, whole_as_integers
from fairbound._files.parsing.text import is_missing_word, null_where, nulls, stripped, undeclared_words
from fairbound._files.readers.opening import Source, open_table
from fairbound._files.roles.declaration import Roles
from fairbound._files.roles.labels import parse_labels, parse_numeric, respell
from fairbound._files.roles.repeats import check_repeats, columns_to_screen
from fairbound._files.roles.values import RoleValues, columns_in, missing_value_reasons, parse_roles, read_role_cells
from fairbound._files.roles.where import Condition, rows_where
from fairbound._files.table import CellBatch, TableReader

Loader = Callable[[Source, Roles, Options, Note], RoleValues]
"""A function such as `read_decisions`."""

_BLANK_DECISION = (
    " If a blank cell is itself a decision, name it beside that decision's other codes, with --unfavorable '' or "
    "--favorable ''."
)


def read_decisions(
    source: Source, roles: Roles, options: Options, note: Note, summary: Query | None = None
) -> RoleValues:
    """Read the columns that have a role, for every row.

    Given a ``summary`` of what need not be kept whole, an engine may count the rows instead, into ``counts``.

    A word such as NA stays a group unless the user declared it missing, so that the audit can try both readings.
    """
    with open_table(source, roles.columns, options, note) as table:
        roles = roles.resolved(table)
        if roles.controls:
            roles.check_one_role_each()
        batch = None if summary is None else counted_cells(table, roles, summary)
        batch = batch or read_role_cells(table, roles, sampled=columns_to_screen(table, roles))
    left_out = nulls(batch.cells.height)
    if roles.where is not None:
        left_out = Condition(roles.where).reasons(batch, table)
        # Rows that are left out are counted by group, and nothing else in them is read.
        unread = (column for column in batch.cells if column.name not in (*roles.group_columns, roles.counts))
        blanked = [pl.when(left_out.is_null()).then(column).alias(column.name) for column in unread]
        batch = replace(batch, cells=batch.cells.with_columns(blanked))
    real_groups = {name: undeclared_words(name, options) for name in roles.sensitive}
    codes = [*roles.codes.favourable, *roles.codes.unfavourable]
    values = parse_roles(roles, batch, table, real_labels=codes, real_groups=real_groups)

    prediction, target, weight, counts = values.prediction, values.target, values.weight, values.counts
    person = values.person_id
    if prediction is not None and roles.numeric_prediction:
        prediction = narrowed(prediction, batch.cells[prediction.name])
    elif prediction is not None and roles.codes:
        prediction, reasons = roles.codes.merge(prediction, note, exact=options.keep_spellings)
        left_out = left_out.fill_null(reasons)
    if roles.codes and target is not None and not roles.numeric_target:
        target, reasons = roles.codes.merge(target, note, exact=options.keep_spellings)
        left_out = left_out if roles.may_lack_labels else left_out.fill_null(reasons)
    if roles.codes and roles.stages:  # a code matters only to those who reached its step, which the audit finds out
        steps, results = values.stages.columns, pl.concat([each.cast(pl.String) for each in values.stages])
        merged = roles.codes.merge(results.rename(", ".join(steps)), note, exact=options.keep_spellings)[0]
        size = batch.cells.height
        values = values._replace(
            stages=pl.DataFrame({name: merged.slice(at * size, size) for at, name in enumerate(steps)})
        )
    if roles.controls:
        values = values._replace(features=_controls(roles.controls, batch, table), identifier=_identifier(roles, batch))
    has_decisions = prediction is not None and not roles.numeric_prediction
    if has_decisions and target is not None:
        prediction = respell(prediction, target, options)

    # Only rows that still count need values, so these columns are null exactly where one is lacking.
    optional = () if roles.may_lack_labels else (target, values.strata)
    needed = columns_in(prediction, *optional, values.by, weight, counts, person)
    needed = [null_where(column.is_null(), column.is_null() & left_out.is_null()) for column in needed]
    advice = _BLANK_DECISION if has_decisions and needed[0].has_nulls() else ""
    left_out = left_out.fill_null(missing_value_reasons(needed, batch, roles, advice))
    weight, counts = (None if column is None else column.fill_null(1) for column in (weight, counts))
    if batch.copies is not None:
        counts = batch.copies if counts is None else batch.copies * counts
    if person is not None and person.has_nulls():  # those rows are left out
        values = values._replace(person_id=person.fill_null(strategy="forward").fill_null(strategy="backward"))
    values = values._replace(prediction=prediction, target=target, weight=weight, counts=counts, left_out=left_out)
    check_repeats(batch, values, left_out.is_null().to_numpy())
    return values


def _controls(names: Sequence[str], batch: CellBatch, table: TableReader) -> pl.DataFrame:
    """Columns of any type, read as a model's features are."""
    forced = forced_kinds(table)
    converter = Converter(table, {name: describe_column(name, forced.get(name), batch, table) for name in names})
    values = converter.convert(batch)
    converter.report()
    return values


def _identifier(roles: Roles, batch: CellBatch) -> pl.Series:
    """Each row's identifier as it is written, or else its place in the file."""
    return batch.lines.rename(batch.unit) if roles.identifier is None else stripped(batch.cells[roles.identifier])


def outcome_values(source: Source, name: str, options: Options) -> list[Any]:
    """A column's distinct values, as numbers if it holds numbers, in whatever way they are written."""
    with open_table(source, [name], options, ignore) as table:
        batch = table.read([name := table.require(name)])
    is_number = forced_kinds(table).get(name, infer_kind(name, batch, table)) == "number"
    values = (
        whole_as_integers(parse_numeric([name], batch, table)[name]) if is_number else parse_labels(name, batch, table)
    )
    return values.drop_nulls().unique().to_list()


def read_groups(source: Source, roles: Roles, options: Options, note: Note) -> tuple[RoleValues, NDArray[np.bool_]]:
    """The groups and people of the rows that meet any filter, and a mask of those. A word such as NA is missing."""
    with open_table(source, roles.columns, options, note) as table:
        roles = roles.resolved(table)
        batch = read_role_cells(table, roles, sampled=columns_to_screen(table, roles))
    batch, kept = rows_where(roles.where, batch, table)
    check_repeats(batch, values := parse_roles(roles, batch, table))
    return values, kept


def presumed_missing(groups: pl.DataFrame | None, options: Options) -> dict[str, list[str]]:
    """By column, the groups whose names usually mean a missing value, and of which the user has said nothing."""
    distinct = (column.unique().sort() for column in (() if groups is None else groups) if column.dtype == pl.String)
    return {each.name: each.filter(is_missing_word(each, options)).to_list() for each in distinct}
