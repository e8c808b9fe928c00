"""Columns of any library and any type, turned into integer codes."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from fairbound._base import argument
from fairbound._data.backends.dask_detection import refuse_dask

_FEW_ROWS = 1000  # up to so many, a Python loop is quicker than the fixed cost of polars' queries
_SAMPLED_ROWS = 1000  # labels and groups have few values, so a small sample finds most and spares a full sort


class Coded(NamedTuple):
    """A column as positions in ``values``, numbered by first appearance; -1 marks a missing value."""

    codes: NDArray[np.intp]
    values: list[Any]

    def only(self, rows: NDArray[Any]) -> "Coded":
        """Some of the rows, as if the others had not been there."""
        codes, used = factorize(np.where(self.codes[rows] < 0, np.nan, self.codes[rows]))
        return Coded(codes, [self.values[int(at)] for at in used])


def factorize(column: Any) -> Coded:
    """Code a list, an array, or a pandas, polars or Arrow column. The values come back as Python objects."""
    if hasattr(column, "factorize"):
        with suppress(OverflowError):  # pandas 2 tries a huge whole number as a float
            codes, uniques = column.factorize()
            return _without_missing(codes.astype(np.intp, copy=False), uniques.tolist())
        return factorize(column.to_numpy())
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return _factorize_series(series.to_polars())
    array = _as_array(column)
    if array.dtype.kind in "mM":  # Python has no type for nanoseconds, and would get integers
        array = array.astype(f"{array.dtype.char}8[us]")
    return _without_missing(*(_by_sorting(array) if array.dtype.kind in "biufU" else _by_hashing(array)))


def factorize_named(column: Any, name: str) -> Coded:
    """`factorize`, for labels, groups or strata. An error uses ``name`` to say which column is at fault."""
    try:
        coded = factorize(column)
        hash(tuple(coded.values))
    except (TypeError, NotImplementedError) as error:
        raise ValueError(
            f"{argument(name)} holds lists or records. Give one value for each row, such as a name."
        ) from error
    return coded


def _without_missing(codes: NDArray[np.intp], values: list[Any]) -> Coded:
    """A container may keep NaN as an ordinary value, as Arrow does. It is missing all the same."""
    known = np.array([not _is_missing(value) for value in values], dtype=bool)
    if not known.all():
        codes = np.append(np.where(known, np.cumsum(known) - 1, -1), -1)[codes]
    return Coded(codes, [_plain(value) for value, keep in zip(values, known, strict=True) if keep])


def declared_levels(column: Any) -> list[Any]:
    """The values that a categorical column's type allows, whether or not any row has them."""
    if type(column).__module__.startswith("pyarrow"):
        chunks = [chunk for chunk in getattr(column, "chunks", [column]) if hasattr(chunk, "dictionary")]
        return [level for chunk in chunks for level in chunk.dictionary.to_pylist()]
    levels: Any = getattr(getattr(column, "dtype", None), "categories", None)
    return levels.to_list() if hasattr(levels, "unique") else []  # polars' Categorical has no levels of its own


def named_columns(data: Any, stem: str) -> dict[str, Any]:
    """Split one column or several (a frame, a mapping, a two-dimensional array) into columns by name."""
    refuse_dask("This function", data)
    if isinstance(data, Mapping):
        return {str(name): column for name, column in data.items()}
    wrapped = nw.from_native(data, allow_series=True, eager_only=True, pass_through=True)
    if isinstance(wrapped, nw.DataFrame):
        return {str(column.name): column.to_native() for column in wrapped.iter_columns()}
    if isinstance(wrapped, nw.Series):
        return {stem if wrapped.name in (None, "") else str(wrapped.name): data}
    if hasattr(data, "factorize"):
        return {stem: data}
    array = _as_array(data)
    if array.ndim == 1:
        return {stem: array}
    if array.ndim != 2:
        raise ValueError(f"Expected one {stem} value per row, as a column or a table, but got {data!r:.80}.")
    if array.shape[1] == 1:
        return {stem: array[:, 0]}
    return {f"{stem} {number + 1}": column for number, column in enumerate(array.T)}


def single_column(data: Any, name: str) -> Any:
    """The one column in ``data``, which may come as a table of width one."""
    columns = named_columns(data, name)
    if len(columns) != 1:
        raise ValueError(f"{name} must be one column, with one value per row, but it has {len(columns)}.")
    return next(iter(columns.values()))


def rows_of(data: Any, positions: NDArray[np.intp]) -> Any:
    """Some rows of whatever `named_columns` takes. None and False, which stand for no column, stay as they are."""
    if data is None or data is False:
        return data
    if isinstance(data, Mapping):
        return {name: rows_of(column, positions) for name, column in data.items()}
    wrapped = nw.from_native(data, allow_series=True, eager_only=True, pass_through=True)
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return wrapped[positions].to_native()
    return (data if hasattr(data, "factorize") else _as_array(data))[positions]


def name_of(column: Any) -> str | None:
    """The name of a series, or of the only column of a data frame or a mapping; None if it has none."""
    names = list(column if isinstance(column, Mapping) else getattr(column, "columns", ()))
    lazy_array = hasattr(column, "numblocks")  # whose name is a key in Dask's graph
    name = names[0] if len(names) == 1 else None if lazy_array else getattr(column, "name", None)
    return name if isinstance(name, str) and name else None


def check_length(name: str, length: int, other: str, expected: int) -> None:
    """Raise an error for two inputs of different lengths, giving both."""
    if length != expected:
        raise ValueError(f"{name} has {length} rows but {other} has {expected}. Give one value for every row.")


def refuse_missing(name: str, missing: Any, fix: str = "Fill it in, or drop those rows.") -> None:
    """Raise an error for an argument that lacks a value in so many rows, if in any."""
    if missing:
        raise ValueError(f"{argument(name)} is missing (NaN or None) in {missing:,} rows. {fix}")


def as_floats(column: Any) -> NDArray[np.floating]:
    """A column of numbers. Narrow floats keep their type, so that a score typed like a threshold still equals it."""
    series = nw.from_native(column, series_only=True, pass_through=True)
    column = np.ma.filled(column.astype(float), np.nan) if isinstance(column, np.ma.MaskedArray) else column
    array = np.asarray(
        series.cast(nw.Float64) if isinstance(series, nw.Series) and series.dtype.is_integer() else column
    )
    return array if array.dtype.kind == "f" else array.astype(float)


def check_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> NDArray[np.float64]:
    """The weights as floats; without any, a view of ones that takes no memory."""
    if weights is None:
        return np.broadcast_to(1.0, n_rows)
    weight = as_floats(weights).astype(float, copy=False)
    if weight.ndim != 1:
        raise ValueError(f"{name} must hold one number per row, but its shape is {weight.shape}.")
    check_length(name, len(weight), "the data", n_rows)
    if bad := np.count_nonzero(~(np.isfinite(weight) & (weight >= 0))):
        raise ValueError(f"{argument(name)} is negative, missing or infinite in {bad} rows. Use numbers >= 0.")
    return weight


def _by_sorting(array: NDArray[Any]) -> Coded:
    """Only a sample is sorted, with the values that it missed."""
    values = np.unique(array[:: len(array) // _SAMPLED_ROWS + 1])
    codes = np.searchsorted(values, array)
    if (missed := values.take(codes, mode="clip") != array).any():
        values = np.union1d(values, array[missed])
        codes = np.searchsorted(values, array)
    first = np.full(len(values), len(array))
    np.minimum.at(first, codes, np.arange(len(array)))
    order = np.argsort(first)
    return Coded(np.argsort(order)[codes], values[order].tolist())


def _by_hashing(array: NDArray[Any]) -> Coded:
    seen: dict[Any, int] = {}
    codes = np.fromiter((seen.setdefault(value, len(seen)) for value in array.tolist()), np.intp, len(array))
    return Coded(codes, list(seen))


def _factorize_series(series: Any) -> Coded:
    import polars as pl

    if series.dtype == pl.Object or series.dtype == pl.Null or series.dtype.is_nested():
        return factorize(series.to_list())
    if series.dtype == pl.String and len(series) <= _FEW_ROWS:
        return _without_missing(*_by_hashing(np.array(series.to_list(), dtype=object)))
    if series.dtype.is_float():
        series = series.fill_nan(None)
    uniques = series.drop_nulls().unique(maintain_order=True)
    if uniques.is_empty():
        return Coded(np.full(len(series), -1, np.intp), [])
    if series.dtype == pl.String:  # several times quicker than the general way
        return Coded(
            series.cast(pl.Enum(uniques)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy(), uniques.to_list()
        )
    numbers = pl.int_range(len(uniques), eager=True)
    codes = series.to_physical().replace_strict(uniques.to_physical(), numbers, default=-1)
    return Coded(codes.to_numpy().astype(np.intp, copy=False), uniques.to_list())


def _as_array(data: Any) -> NDArray[Any]:
    if isinstance(data, np.ma.MaskedArray):
        return np.array(data.tolist(), dtype=object)  # None where it is masked
    # NumPy would turn [1, "1", None] into text, and so merge groups or hide a missing one.
    return np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asarray(data)


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be a truth value
        return True


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def cross_tabulate(shape: tuple[int, ...], codes: Sequence[Any], weight: Any = None) -> NDArray[np.float64]:
    """The number of rows, or their weight, for each combination of codes. There is one array of codes for each axis."""
    cell = codes[0]
    for size, code in zip(shape[1:], codes[1:], strict=True):
        cell = cell if size == 1 else cell * size + code
    sums = np.bincount(np.ravel(cell), None if weight is None else np.ravel(weight), math.prod(shape))
    return sums.astype(float, copy=False).reshape(shape)
