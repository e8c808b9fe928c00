"""A user's SQL condition on a table's rows. It can read that row's cells, and nothing else."""

import re
from dataclasses import replace

import polars as pl

from fairbound._files.convert import Converter
from fairbound._files.kinds import Column, infer_kind
from fairbound._files.numbers import narrowed
from fairbound._files.options import Caution
from fairbound._files.table import Rows, Table
from fairbound._files.text import cause_of, counted, merge_spellings, tidy

# Polars reads files through table functions, which only a subquery can hold. Each is refused on its own.
_READER = re.compile(r"read_(csv|parquet|ipc|n?d?json)", re.IGNORECASE)
_SUBQUERY = re.compile(r"\bselect\b|\(\s*(from|with|table|values)\b", re.IGNORECASE)
# A condition that looks at other rows, as AVG does, would change with how the table is split into files.
_OTHER_ROWS = re.compile(r'"(Agg|Over|Window)":|(?<!"Column":)(?<!"String":)"Len"')
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_ADVICE = (
    "Write it as in: age >= 40 AND region = 'North' AND day < DATE '2024-07-01'. Text takes single quotes, and a name "
    "with spaces double ones."
)


class Condition:
    """The text of ``--where``, parsed. ``columns`` are the names that it uses, as typed."""

    def __init__(self, text: str) -> None:
        if _READER.search(text) or _SUBQUERY.search(_QUOTED.sub("''", text)):
            raise ValueError(f"--where takes a condition on one row, without a subquery or another file. {_ADVICE}")
        try:
            self._expression = pl.sql_expr(f"({text}\n)")  # bracketed, since a stray last word would be an alias
        except pl.exceptions.PolarsError as error:
            raise _refusal(text, error) from None
        self.text, self.columns = text, list(dict.fromkeys(self._expression.meta.root_names()))
        if not self.columns or self._expression.meta.has_multiple_outputs():
            raise ValueError(f"--where {text!r} names no column. {_ADVICE}")

    def reasons(self, rows: Rows, table: Table) -> pl.Series:
        """Why each row is left out, or null if it meets the condition."""
        values = pl.DataFrame({typed: _typed(table.require(typed), rows, table) for typed in self.columns})
        try:
            met = values.select(self._expression).to_series()
        except pl.exceptions.PolarsError as error:
            raise _refusal(self.text, error) from None
        if met.dtype not in (pl.Boolean, pl.Null) or _OTHER_ROWS.search(self._expression.meta.serialize(format="json")):
            raise ValueError(f"--where {self.text!r} is not true or false of each row on its own. {_ADVICE}")
        if not table.options.keep_spellings:
            self._warn_of_spellings(values, met, table)
        why = pl.Series(["that do not meet --where", None, "that lack a value that --where needs"])
        return why.gather(met.cast(pl.UInt32).fill_null(2))

    def _warn_of_spellings(self, values: pl.DataFrame, met: pl.Series, table: Table) -> None:
        """Text is compared as written, which may part rows that are read as one value everywhere else."""
        for column in (each for each in values if each.dtype == pl.String):
            merged, changes = merge_spellings(column)
            if not changes:
                continue
            if parted := values.with_columns(merged).select(self._expression).to_series().ne_missing(met).sum():
                table.note(
                    Caution(
                        f"--where tells apart spellings of one value of {column.name!r}, which changes "
                        f'{counted(int(parted), "row")}. To treat them alike, compare lower("{column.name}").'
                    )
                )


def _typed(name: str, rows: Rows, table: Table) -> pl.Series:
    """Numbers as numbers and dates as dates, in any format of file. Text is as written, without its outer spaces."""
    quiet = replace(table, note=lambda _: None)
    kind = "number" if name in map(table.require, table.options.numeric) else infer_kind(name, rows, quiet)
    if kind == "category" or name in map(table.require, table.options.categorical):
        text = tidy(rows.cells[name])
        return text if text.count() else pl.Series([None] * len(text), dtype=pl.Null)
    return narrowed(Converter(quiet, {name: Column(name, kind)}, features=False).convert(rows)[name], rows.cells[name])


def _refusal(text: str, error: Exception) -> ValueError:
    return ValueError(f"--where {text!r} cannot be used ({cause_of(error)}). {_ADVICE}")
