"""Having an engine count an input's rows, so that the loaders read a few rows in place of millions.

The rows that the engine returns are cleaned in the same way as a file's rows, so the results are the same.
"""

from collections.abc import Sequence
from contextlib import suppress

import narwhals.stable.v2 as nw
import polars as pl

from fairbound._data import Query, find_repeats, refuse_repeats
from fairbound._data.backends.engines import BINNED, count_in_engine, in_memory_frame
from fairbound._data.features.repeats import is_named_like_identifier
from fairbound._files.messages import NO_ROWS, Caution
from fairbound._files.parsing.text import is_scalar
from fairbound._files.roles.declaration import Roles
from fairbound._files.roles.repeats import columns_to_screen
from fairbound._files.roles.where import Condition, is_plain_text
from fairbound._files.table import MET, CellBatch, Engine, SqlCondition, TableReader

_SCREENED_ROWS = 1000  # all of which `find_repeats` reads
_FOLLOWED = 100  # of the first rows' identifiers, whose other rows are looked for


def counted_cells(table: TableReader, roles: Roles, summary: Query) -> CellBatch | None:
    """The distinct cells of the roles' columns, with the number of rows of each. None if there is no engine."""
    if (engine := table.engine) is None:
        return None

    def whole(name: str | None) -> bool:  # a code for a missing value must be seen to be recognised
        return name is not None and bool(table.options.for_column(name).missing)

    loose = [
        name for name in (roles.weight, roles.prediction if summary.threshold is not None else None) if not whole(name)
    ]
    keys = [name for name in roles.role_columns if roles.role_columns.count(name) > loose.count(name)]
    day = roles.period if summary.day else None
    query = summary._replace(keys=keys, weight=roles.weight, score=roles.prediction, day=day)
    with engine.errors():
        batch, binned = _counted(engine, query) if roles.where is None else _counted_where(engine, table, roles, query)
        if not batch.cells.height:
            raise ValueError(NO_ROWS)
        _check_repeats(engine, table, roles)
    if binned:
        table.note(Caution(BINNED.format(name=roles.prediction)))
    return batch


def _counted(engine: Engine, query: Query, condition: SqlCondition | None = None) -> tuple[CellBatch, bool]:
    further = condition.columns if condition else ()
    columns = [name for name in dict.fromkeys([*query.keys, query.weight, query.score, *further]) if name is not None]
    keys = [*query.keys, *[MET] * (condition is not None)]
    rows, copies, binned = count_in_engine(engine.frame(columns, condition), query._replace(keys=keys))
    return CellBatch(rows, pl.int_range(rows.height, eager=True), "row", copies=copies), binned


def _counted_where(engine: Engine, table: TableReader, roles: Roles, query: Query) -> tuple[CellBatch, bool]:
    """The engine evaluates a condition on numbers and dates, of which there are too many to count by.

    It does not clean text as the readers do. So the rows are also counted by the condition's text columns, and if those
    turn out to need cleaning, they are counted by all its columns, and the condition is applied afterwards.
    """
    assert roles.where is not None
    condition, options = Condition(roles.where), table.options
    names = list(dict.fromkeys(map(table.require, condition.columns)))
    types = engine.frame(names).collect_schema()
    text = [name for name in names if not (types[name].is_numeric() or types[name].is_temporal())]
    retyped = {table.require(name) for name in (*options.numeric, *options.categorical)}
    if len(text) < len(names) and not any(name in retyped or options.for_column(name).missing for name in names):
        if any(each.is_temporal() for each in types.values()):
            condition.check_dates()
        with suppress(ValueError), engine.errors():  # as when the text holds numbers, which the readers recognise
            batch, binned = _counted(
                engine, query._replace(keys=[*query.keys, *text]), SqlCondition(roles.where, names)
            )
            if all(types[name] == nw.Boolean or is_plain_text(name, batch, table) for name in text):
                return batch, binned
    return _counted(engine, query._replace(keys=[*query.keys, *names], day=None if query.day in names else query.day))


def _check_repeats(engine: Engine, table: TableReader, roles: Roles) -> None:
    """Raise an error if the rows visibly repeat people.

    A random sample would take a scan of every column. Instead the first rows are looked at; and for each column that is
    named like an identifier, so are all the rows that share it with some of those.
    """
    if not (screened := columns_to_screen(table, roles)):
        return
    filtered = [] if roles.where is None else list(map(table.require, Condition(roles.where).columns))
    about = list(dict.fromkeys([*(roles.group_columns or roles.probabilities), *filtered]))

    def check(rows: pl.DataFrame, names: Sequence[str]) -> None:
        if roles.where is not None and rows.height:
            batch = CellBatch(rows, pl.int_range(rows.height, eager=True), "row")
            rows = rows.filter(Condition(roles.where).reasons(batch, table).is_null())
        if columns := [rows[name] for name in names if is_scalar(rows[name])]:
            group = rows[roles.group_columns or list(roles.probabilities)].hash_rows().rank("dense").to_numpy()
            refuse_repeats(find_repeats(pl.DataFrame(columns), group))

    first = in_memory_frame(engine.frame(list(dict.fromkeys([*screened, *about]))).head(_SCREENED_ROWS))
    check(first, screened)
    for name in filter(is_named_like_identifier, screened if first.height == _SCREENED_ROWS else ()):
        if first[name].dtype.is_integer() or first[name].dtype == pl.String:
            ids = first[name].drop_nulls().unique(maintain_order=True).head(_FOLLOWED).to_list()
            frame = engine.frame(list(dict.fromkeys([name, *about])))
            check(in_memory_frame(frame.filter(nw.nth(0).is_in(ids)).head(_SCREENED_ROWS)), [name])
