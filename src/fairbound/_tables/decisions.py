"""Reading a table of decisions or scores to audit."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from fairbound._tables.opening import Source, open_table
from fairbound._tables.options import Note, Options
from fairbound._tables.people import (
    Cuts,
    check_weights,
    complete_rows,
    read_amounts,
    read_groups,
    read_names,
    resolve_cuts,
    respell,
)


class Decisions(NamedTuple):
    """Decisions or scores, with groups (null where unknown), and true labels and weights if asked for."""

    prediction: pl.Series
    groups: pl.DataFrame
    target: pl.Series | None
    weight: pl.Series | None


def read_decisions(
    path: Source,
    options: Options,
    note: Note,
    *,
    prediction: str,
    sensitive: Sequence[str],
    target: str | None = None,
    weight: str | None = None,
    scores: bool = False,
    cuts: Cuts | None = None,
    drop_missing: bool = False,
) -> Decisions:
    """Read only the named columns. With ``scores``, the prediction must be numbers."""
    asked = [name for name in (prediction, *sensitive, target, weight) if name is not None]
    with open_table(path, asked, options, note) as table:
        name = {typed: table.require(typed) for typed in asked}
        sensitive = list(dict.fromkeys(name[typed] for typed in sensitive))
        cuts = resolve_cuts(cuts or {}, sensitive, table)
        rows = table.read(list(name.values()), single=list(name.values()))
    numeric = [name[typed] for typed in (prediction if scores else None, weight) if typed is not None]
    amounts = read_amounts([*numeric, *cuts], rows, table)
    groups = read_groups(sensitive, cuts, amounts, rows, table)
    decided = amounts[name[prediction]] if scores else read_names(name[prediction], rows, table)
    truth = None if target is None else read_names(name[target], rows, table)
    if truth is not None and not scores:
        decided = respell(decided, truth, options)
    weights = None if weight is None else amounts[name[weight]]
    if weights is not None:
        check_weights(weights, rows)
    needed = [column for column in (decided, truth, weights) if column is not None]
    keep = complete_rows(needed, rows, table, drop_missing=drop_missing)
    truth, weights = (None if column is None else column.filter(keep) for column in (truth, weights))
    return Decisions(decided.filter(keep), groups.filter(keep), truth, weights)
