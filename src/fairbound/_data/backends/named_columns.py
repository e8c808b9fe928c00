"""The ``data`` argument: a frame of any library, whose columns the other arguments name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw

from fairbound._base import argument, check_choice
from fairbound._data.backends.dask_detection import is_dask
from fairbound._data.backends.engines import BINNED, Query, count_in_engine, in_memory_frame


class Looked(NamedTuple):
    """Each argument's column or columns, and a sentence for the report if anything about them is approximate."""

    columns: dict[str, Any]
    notes: list[str]


def columns_of_data(data: Any, named: Mapping[str, Any], summary: Query | None) -> Looked:
    """The columns that the arguments name. Those that are None or False stay so.

    A lazy frame is counted by its engine, and ``counts`` then says how many rows each one stands for. ``summary`` gives
    the columns that need not be kept whole. If it is None, the rows themselves are needed, and are fetched.
    """
    # Dask's partitions are counted where they are, as those of separate columns are.
    frame: Any = data if is_dask(data) else nw.from_native(data, pass_through=True)
    if not (isinstance(frame, nw.DataFrame | nw.LazyFrame) or (is_dask(data) and hasattr(data, "columns"))):
        raise ValueError(
            "data must be a data frame that Narwhals takes, such as one of pandas, polars, DuckDB, Ibis, PySpark or "
            f"Dask, but got {type(data).__name__}."
        )
    available = list(data.columns) if is_dask(data) else frame.collect_schema().names()
    names = {
        key: _names(key, value, available) for key, value in named.items() if value is not None and value is not False
    }
    wanted, found, notes = list(dict.fromkeys(name for own in names.values() for name in own)), dict(named), []
    if not isinstance(frame, nw.LazyFrame):
        table = frame
    elif summary is None:
        table = in_memory_frame(frame.select(nw.nth(*map(available.index, wanted))))
    else:
        loose = [summary.weight, summary.score]
        keys = [name for name in wanted if sum(name in own for own in names.values()) > loose.count(name)]
        table, copies, binned = count_in_engine(frame, summary._replace(keys=keys))
        notes = [BINNED.format(name=summary.score)] * binned
        found["counts"] = copies * table[names.pop("counts")[0]] if "counts" in names else copies
    for key, own in names.items():
        found[key] = nw.to_native(table[own[0] if isinstance(named[key], str) else own], pass_through=True)
    return Looked(found, notes)


def _names(key: str, value: Any, available: Sequence[str]) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        raise ValueError(
            f"With data, {argument(key)} must be a column's name or a list of names, but got {value!r:.60}."
        )
    for name in names:
        check_choice(f"column in {argument(key)}:", name, available)
    return list(names)
