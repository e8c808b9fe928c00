"""Loading a file of decisions or scores to audit."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.parsing.numbers import narrowed
from fairbound._files.parsing.text import is_missing_word, null_where, nulls, undeclared_words
from fairbound._files.readers.opening import Source, open_table
from fairbound._files.roles.declaration import Roles
from fairbound._files.roles.labels import respell
from fairbound._files.roles.repeats import check_repeats, columns_to_screen
from fairbound._files.roles.values import RoleValues, missing_value_reasons, parse_roles, read_role_cells
from fairbound._files.roles.where import Condition

Loader = Callable[[Source, Roles, Options, Note], RoleValues]
"""A function such as `read_decisions`."""

_BLANK_DECISION = " If a blank cell is itself a decision, say so with --unfavorable '' or --favorable ''."


def read_decisions(source: Source, roles: Roles, options: Options, note: Note) -> RoleValues:
    """Read the columns that have a role, for every row.

    A word such as NA stays a group unless the user declared it missing, so that the audit can try both readings.
    """
    with open_table(source, roles.columns, options, note) as table:
        roles = roles.resolved(table)
        batch = read_role_cells(table, roles, sampled=columns_to_screen(table, roles))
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
    if roles.numeric_prediction:
        prediction = narrowed(prediction, batch.cells[prediction.name])
    elif roles.codes:
        prediction, reasons = roles.codes.merge(prediction, note, exact=options.keep_spellings)
        left_out = left_out.fill_null(reasons)
    if roles.codes and target is not None and not roles.numeric_target:
        target, reasons = roles.codes.merge(target, note, exact=options.keep_spellings)
        left_out = left_out.fill_null(reasons)
    has_decisions = prediction is not None and not roles.numeric_prediction
    if has_decisions and target is not None:
        prediction = respell(prediction, target, options)

    # Only rows that still count need values, so these columns are null exactly where one is lacking.
    needed = [column for column in (prediction, target, values.strata, weight, counts, person) if column is not None]
    needed = [null_where(column.is_null(), column.is_null() & left_out.is_null()) for column in needed]
    advice = _BLANK_DECISION if has_decisions and needed[0].has_nulls() else ""
    left_out = left_out.fill_null(missing_value_reasons(needed, batch, roles, advice))
    weight, counts = (None if column is None else column.fill_null(1) for column in (weight, counts))
    if person is not None and person.has_nulls():  # those rows are left out
        values = values._replace(person_id=person.fill_null(strategy="forward").fill_null(strategy="backward"))
    values = values._replace(prediction=prediction, target=target, weight=weight, counts=counts, left_out=left_out)
    check_repeats(batch, values, left_out.is_null().to_numpy())
    return values


def read_groups(source: Source, roles: Roles, options: Options, note: Note) -> RoleValues:
    """Read the sensitive columns and any identifier alone. A word such as NA is a missing value."""
    with open_table(source, roles.columns, options, note) as table:
        roles = roles.resolved(table)
        batch = read_role_cells(table, roles, sampled=columns_to_screen(table, roles))
    check_repeats(batch, values := parse_roles(roles, batch, table))
    return values


def presumed_missing(groups: pl.DataFrame | None, options: Options) -> dict[str, list[str]]:
    """By column, the groups whose names usually mean a missing value, and of which the user has said nothing."""
    distinct = (column.unique().sort() for column in (() if groups is None else groups) if column.dtype == pl.String)
    return {each.name: each.filter(is_missing_word(each, options)).to_list() for each in distinct}
