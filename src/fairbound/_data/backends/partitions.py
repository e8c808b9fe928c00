"""From a user's arguments, in memory or in Dask collections, to blocks that hold the same rows of each.

Dask is imported only once one of its collections has been seen.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data.backends.alignment import check_aligned, check_marks, index_marks, with_index
from fairbound._data.backends.blocks import Blocks, Result
from fairbound._data.backends.dask_detection import is_dask
from fairbound._data.columns import check_length
from fairbound._data.features.frames import n_rows

if TYPE_CHECKING:
    from fairbound._data.backends.cluster import ClusterBlocks


def is_partitioned(*arguments: Any) -> bool:
    """Whether any argument comes in partitions: as a Dask collection, or already as blocks."""
    return is_dask(*arguments) or any(isinstance(each, Blocks) for each in arguments)


def over_rows(function: Callable[..., Result], arguments: Mapping[str, Any]) -> Blocks[Result]:
    """``function(*arguments)`` for each block of rows, matching the arguments' rows by position.

    Arguments in memory are one block. Otherwise the blocks are the first partitioned argument's, without the
    empty ones, and the other arguments are cut to match.
    """
    if not is_partitioned(*arguments.values()):
        check_aligned(**arguments)
        return Blocks([function(*arguments.values())])
    columns = _columns(arguments)
    first, *others = (aligned := _aligned(columns)).values()
    names = {name if key is None else f"{name}[{key!r}]": (name, key) for name, key in columns}
    if len(indexed := with_index({name: columns[key] for name, key in names.items()})) > 1:
        # Dask may run a frame's shuffle once for each selection of its columns, and order the rows differently.
        marks = first.sum(_marks, *(aligned[names[name]] for name in indexed))
        check_marks(list(indexed), marks, " After a shuffle, merge or sort, persist() a Dask frame before using it.")
    return first.map(partial(_call, function, list(arguments), list(aligned)), *others)


def lazily(function: Callable[[Any], NDArray[Any]], X: Any, empty: NDArray[Any]) -> Any:
    """A Dask array of a function of each partition, whose result for no rows is ``empty``. Nothing is computed."""
    each = partial(_unless_empty, deepcopy(function), empty)  # a later fit must not change what is pending
    X = _by_rows("X", X)
    if hasattr(X, "map_partitions"):
        return X.map_partitions(each, meta=empty, enforce_metadata=False)
    chunks = (X.chunks[0], *((size,) for size in empty.shape[1:]))
    return X.map_blocks(each, chunks=chunks, drop_axis=[1] * (empty.ndim == 1), dtype=empty.dtype, meta=empty)


def lazily_over_rows(function: Callable[..., NDArray[Any]], arguments: Mapping[str, Any], empty: NDArray[Any]) -> Any:
    """As `lazily`, for ``function(*arguments)``. The first is a Dask collection, and the others match its rows.

    Collections with equally many partitions of unknown sizes are matched partition by partition. Any others of unknown
    sizes must have their rows counted, which is the only thing that may be computed here.
    """
    import dask
    import dask.array as da

    (leader, X), *others = _columns(arguments).items()
    if not others:
        return lazily(partial(_call, function, list(arguments), [leader]), X, empty)
    parts, sizes = _delayed(leader[0], X)
    columns = [parts]
    for (name, _), column in others:
        _check_column(name, column)
        own, own_sizes = _delayed(name, column)
        if not (is_dask(column) and len(own) == len(parts) and np.isnan([*sizes, *own_sizes]).any()):
            sizes, own_sizes = dask.compute(_counted(parts, sizes), _counted(own, own_sizes))
            check_length(name, sum(own_sizes), leader[0], sum(sizes))
            runs, spans = _overlaps(np.cumsum([0, *own_sizes]), np.cumsum([0, *sizes]).tolist())
            own = [dask.delayed(_joined)(own[run], span) for run, span in zip(runs, spans, strict=True)]
        columns.append(own)
    keys = [leader, *(key for key, _ in others)]
    each = dask.delayed(partial(_of_matching, deepcopy(function), list(arguments), keys, empty))
    chunks = (
        da.from_delayed(each(*own), (size, *empty.shape[1:]), meta=empty)
        for size, *own in zip(sizes, *columns, strict=True)
    )
    return da.concatenate(list(chunks))


def stand_in(X: Any) -> Any:
    """A table in memory with the columns of a Dask collection, and none of its rows."""
    X = _by_rows("X", X)
    return X._meta if hasattr(X, "map_partitions") else np.zeros((1, *X.shape[1:]))  # noqa: SLF001


def _columns(arguments: Mapping[str, Any]) -> dict[tuple[str, Any], Any]:
    """The arguments that were given, by name, and for a mapping of columns also by key."""
    columns: dict[tuple[str, Any], Any] = {}
    for name, value in arguments.items():
        if value is not None and value is not False:  # person_id=False is no column
            named = value if isinstance(value, Mapping) else {None: value}
            columns |= {(name, key): column for key, column in named.items()}
    return columns


def _check_column(name: str, column: Any) -> None:
    if not (is_dask(column) or hasattr(column, "__len__")):
        raise ValueError(f"{name} must hold one value for every row, but got {column!r:.80}.")


def _delayed(name: str, column: Any) -> tuple[list[Any], list[Any]]:
    """A column's delayed partitions, and the rows in each, or NaN. A column in memory is one partition."""
    import dask

    if not is_dask(column):
        return [dask.delayed(column, traverse=False)], [n_rows(column)]
    parts = (column := _by_rows(name, column)).to_delayed()
    parts = list(getattr(parts, "flat", parts))
    return parts, list(column.chunks[0]) if hasattr(column, "rechunk") else [np.nan] * len(parts)


def _counted(parts: list[Any], sizes: list[Any]) -> list[Any]:
    import dask

    return [dask.delayed(n_rows)(part) if np.isnan(size) else size for part, size in zip(parts, sizes, strict=True)]


def _by_rows(name: str, collection: Any) -> Any:
    """The collection, with whole rows in each partition."""
    if not hasattr(type(collection), "ndim") or not collection.ndim:
        raise ValueError(f"{name} is a Dask {type(collection).__name__}. Give a Dask array, frame or series.")
    if not hasattr(collection, "rechunk"):
        return _with_own_objects(collection)
    if np.isnan(collection.shape[1:]).any():
        raise ValueError(f"{name} has an unknown number of columns. Call its compute_chunk_sizes() first.")
    return collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))


def _with_own_objects(frame: Any) -> Any:
    """``from_pandas`` turns every column of objects into text, even dates and booleans. This leaves that step out."""
    from dask.dataframe.dask_expr import new_collection
    from dask.dataframe.dask_expr.io import FromPandas
    from pandas import DataFrame
    from pandas.api.types import infer_dtype

    expression = frame.expr
    for source in frame.expr.find_operations(FromPandas):
        columns = (column for _, column in DataFrame(source.frame._data).items())  # noqa: SLF001
        if any(column.dtype == object and infer_dtype(column) not in ("string", "empty") for column in columns):
            expression = expression.substitute(source, source.substitute_parameters({"pyarrow_strings_enabled": False}))
    return frame if expression is frame.expr else new_collection(expression)


def _aligned(columns: dict[tuple[str, Any], Any]) -> dict[tuple[str, Any], Blocks[Any]]:
    """Blocks of each column with equal numbers of rows, those of the leading column first."""
    from fairbound._data.backends.cluster import ClusterBlocks

    lazy = {key: _by_rows(key[0], column).to_delayed() for key, column in columns.items() if is_dask(column)}
    flat = [list(getattr(each, "flat", each)) for each in lazy.values()]
    held: dict[Any, Any] = columns | dict(zip(lazy, ClusterBlocks.computed(flat), strict=True))
    sizes = ClusterBlocks.sizes({key: each for key, each in held.items() if isinstance(each, ClusterBlocks)})
    leader = next(iter(sizes))
    edges = np.unique(np.cumsum([0, *sizes[leader]])).tolist()
    if len(edges) < 2:
        raise ValueError(f"{leader[0]} has no rows in any partition. Give some rows.")
    aligned: dict[tuple[str, Any], Blocks[Any]] = {}
    for key in dict.fromkeys([leader, *held]):
        column = held[key]
        if key not in sizes:
            _check_column(key[0], column)
        check_length(key[0], sum(sizes[key]) if key in sizes else n_rows(column), leader[0], edges[-1])
        if key not in sizes:
            aligned[key] = Blocks([_rows(column, start, stop) for start, stop in pairwise(edges)])
        else:
            aligned[key] = _recut(
                column.only(np.flatnonzero(sizes[key])), np.unique([0, *np.cumsum(sizes[key])]), edges
            )
    return aligned


def _recut(blocks: "ClusterBlocks[Any]", own: NDArray[np.intp], edges: list[int]) -> Blocks[Any]:
    """Blocks that begin at the rows ``own``, cut to begin at ``edges`` instead."""
    if np.array_equal(own, edges):
        return blocks
    runs, spans = _overlaps(own, edges)
    return blocks.grouped(runs).map(_joined, Blocks(spans))


def _overlaps(own: NDArray[np.intp], edges: list[int]) -> tuple[list[slice], list[tuple[int, int]]]:
    """For the rows between each two ``edges``, the blocks that hold them, and their places in those blocks."""
    firsts = np.minimum(np.searchsorted(own, edges[:-1], "right") - 1, len(own) - 2)
    lasts = np.maximum(np.searchsorted(own, edges[1:]), firsts + 1)
    spans = [
        (start - own[first], stop - own[first]) for first, (start, stop) in zip(firsts, pairwise(edges), strict=True)
    ]
    return list(map(slice, firsts, lasts)), spans


def _joined(parts: list[Any], span: tuple[int, int]) -> Any:
    start, stop = span
    pieces = []
    for part in parts:
        pieces.append(_rows(part, max(start, 0), stop))
        start, stop = start - n_rows(part), stop - n_rows(part)
    if len(pieces) == 1:
        return pieces[0]
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    import pandas as pd

    return pd.concat(pieces)


def _rows(part: Any, start: int, stop: int) -> Any:
    return getattr(part, "iloc", part)[start:stop]


def _call(function: Callable[..., Result], names: list[str], keys: list[tuple[str, Any]], *parts: Any) -> Result:
    arguments: dict[str, Any] = dict.fromkeys(names)
    for (name, key), part in zip(keys, parts, strict=True):
        arguments[name] = part if key is None else (arguments[name] or {}) | {key: part}
    return function(*arguments.values())


def _of_matching(
    function: Callable[..., Any], names: list[str], keys: list[tuple[str, Any]], empty: NDArray[Any], *parts: Any
) -> Any:
    for (name, _), part in zip(keys, parts, strict=True):
        if n_rows(part) != n_rows(parts[0]):
            raise ValueError(
                f"A partition of {name} has {n_rows(part):,} rows, and that of {names[0]} has {n_rows(parts[0]):,}. "
                "Take both from one Dask frame, or give Dask arrays whose chunk sizes are known."
            )
    return _call(function, names, keys, *parts) if n_rows(parts[0]) else empty


def _marks(_: Any, *parts: Any) -> NDArray[np.uint64]:
    return index_marks(*parts)


def _unless_empty(function: Callable[[Any], NDArray[Any]], empty: NDArray[Any], part: Any) -> NDArray[Any]:
    return function(part) if n_rows(part) else empty
