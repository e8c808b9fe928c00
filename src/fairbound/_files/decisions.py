"""Reading a table of decisions or scores to audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import polars as pl

from fairbound._files.condition import Condition
from fairbound._files.numbers import narrowed
from fairbound._files.opening import Source, open_table
from fairbound._files.options import Note, Options
from fairbound._files.outcomes import Codes
from fairbound._files.people import (
    Cuts,
    Indicators,
    check_weights,
    columns_of,
    lacking,
    read_amounts,
    read_groups,
    read_names,
    read_strata,
    resolve_cuts,
    resolve_groups,
    respell,
)
from fairbound._files.text import MISSING, spelt_missing

_BLANK_DECISION = " If a blank cell is itself a decision, say so with --unfavorable '' or --favorable ''."


@dataclass(frozen=True)
class Question:
    """The columns to audit, as the user typed them. With ``scores``, the prediction must be numbers.

    With ``estimates``, so must the target.
    """

    prediction: str
    sensitive: Sequence[str]
    target: str | None = None
    weight: str | None = None
    counts: str | None = None
    scores: bool = False
    codes: Codes = field(default_factory=Codes)
    cuts: Cuts = field(default_factory=dict)
    drop_missing: bool = False
    strata: str | None = None
    where: str | None = None
    estimates: bool = False
    probabilities: Sequence[str] = ()
    indicators: Indicators = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        sensitive = columns_of(self.sensitive, self.indicators)
        named = (self.prediction, *sensitive, self.target, self.weight, self.counts, self.strata, *self.filtered)
        return [name for name in (*named, *self.probabilities) if name is not None]

    @property
    def filtered(self) -> list[str]:
        """The columns that the condition reads."""
        return [] if self.where is None else Condition(self.where).columns

    @property
    def amounts(self) -> list[str]:
        """The columns that must hold numbers."""
        named = (
            self.prediction if self.scores else None,
            self.target if self.estimates else None,
            self.weight,
            self.counts,
            *self.cuts,
            *self.probabilities,
        )
        return [name for name in named if name is not None]


class Decisions(NamedTuple):
    """Every row, in the order of an audit's arguments. A group is null where it is unknown."""

    target: pl.Series | None
    prediction: pl.Series
    groups: pl.DataFrame
    weight: pl.Series | None
    counts: pl.Series | None
    left_out: pl.Series
    strata: pl.Series | None
    probabilities: pl.DataFrame | None


def read_decisions(path: Source, question: Question, options: Options, note: Note) -> Decisions:
    """Read only the named columns. Words such as NA stay groups here, unless declared: see `presumed_missing`."""
    with open_table(path, question.columns, options, note) as table:
        name = {typed: table.require(typed) for typed in (*question.columns, *question.cuts)}
        sensitive, indicators = resolve_groups(question.sensitive, question.indicators, table)
        layers = None if question.strata is None else name[question.strata]
        cuts = resolve_cuts(question.cuts, [*sensitive, layers], table)
        rows = table.read(list(name.values()), single=list(name.values()))
    other_code = pl.repeat(None, rows.cells.height, dtype=pl.String, eager=True)
    if question.where is not None:
        other_code = Condition(question.where).reasons(rows, table)
        # Rows that are left out are counted by group, and nothing else in them is read.
        kept = {*columns_of(sensitive, indicators), name.get(question.counts or "")}
        unread = [pl.when(other_code.is_null()).then(own).alias(own.name) for own in rows.cells if own.name not in kept]
        rows = replace(rows, cells=rows.cells.with_columns(unread))
    amounts = read_amounts([name[typed] for typed in question.amounts], rows, table)
    people = read_groups(sensitive, cuts, amounts, rows, table, indicators, partial(undeclared_words, options=options))
    strata = read_strata(layers, cuts, amounts, rows, table)

    def outcomes(typed: str) -> pl.Series:
        nonlocal other_code
        codes = question.codes
        column = read_names(name[typed], rows, table, real=[*codes.favourable, *codes.unfavourable])
        if codes:
            column, reasons = codes.merge(column, note, exact=options.keep_spellings)
            other_code = other_code.fill_null(reasons)
        return column

    scored = name[question.prediction]
    decided = narrowed(amounts[scored], rows.cells[scored]) if question.scores else outcomes(question.prediction)
    truth = (
        None
        if question.target is None
        else amounts[name[question.target]]
        if question.estimates
        else outcomes(question.target)
    )
    if truth is not None and not question.scores:
        decided = respell(decided, truth, options)
    weight, counts = (None if typed is None else amounts[name[typed]] for typed in (question.weight, question.counts))
    sizes = [column for column in (weight, counts) if column is not None]
    for column in sizes:
        check_weights(column, rows)
    needed = [column for column in (decided, truth, strata, *sizes) if column is not None]
    needed = [column.is_null().set(column.is_null() & other_code.is_null(), None) for column in needed]
    advice = _BLANK_DECISION * (needed[0].has_nulls() and not question.scores)
    left_out = other_code.fill_null(lacking(needed, rows, drop_missing=question.drop_missing, advice=advice))
    weight, counts = (None if column is None else column.fill_null(1) for column in (weight, counts))
    chances = pl.DataFrame({name[typed]: amounts[name[typed]] for typed in question.probabilities})
    return Decisions(truth, decided, people, weight, counts, left_out, strata, chances if chances.width else None)


def presumed_missing(groups: pl.DataFrame, options: Options) -> dict[str, list[str]]:
    """By column, the groups whose names usually mean a missing value, and of which the user has said nothing."""
    distinct = (column.unique().sort() for column in groups if column.dtype == pl.String)
    return {each.name: each.filter(spelt_missing(each, options)).to_list() for each in distinct}


def undeclared_words(column: str, options: Options) -> list[str]:
    """The usual spellings of a missing value that the user has not declared missing in a column."""
    declared = {word.strip().lower() for word in options.for_column(column).missing}
    return [word for word in MISSING if word not in declared]
