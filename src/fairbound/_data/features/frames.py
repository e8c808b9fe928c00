"""The features as users bring them (arrays, sparse matrices, frames), read as numbers and categories.

scikit-learn is imported where it is used, so that an audit never waits for it.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from datetime import date, datetime, timedelta
from numbers import Number, Real
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._base import listing
from fairbound._data.backends.blocks import Block, Floats, dense, row_slices
from fairbound._data.columns import Coded, factorize

Kind = Literal["number", "boolean", "date", "duration", "category"]
"""What a column holds."""

ColumnType = Literal["number", "date", "category"]
"""How a column is encoded. Booleans and durations are encoded as numbers."""

ENCODED_AS: dict[Kind, ColumnType] = {"date": "date", "category": "category"}

_EPOCH = datetime(1970, 1, 1)
_NUMERAL = re.compile(r"nan|-?(inf|(0|[1-9]\d*)(\.\d*)?(e[-+]?\d+)?)")
_GLANCED = 1000  # cells that tell an untyped column's type, since each is looked at in Python


class Parsed(NamedTuple):
    """A block's number and date columns as one matrix (dates in days), and its category columns."""

    numbers: Any
    categories: list[Coded]


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """``X`` as a narwhals frame, or None if it is not a frame."""
    if isinstance(X, np.ndarray):  # which narwhals takes long to rule out
        return None
    try:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"X repeats a column name; rename one of each pair. {error}") from None
    return frame if isinstance(frame, nw.DataFrame) else None


def column_names(X: Any) -> tuple[str, ...] | None:
    """A frame's column labels, as text."""
    frame = as_frame(X)
    return None if frame is None else tuple(map(str, frame.columns))


def check_table(X: Any) -> Any:
    """A frame as it is; anything else as a two-dimensional array or CSR matrix, copied only if need be."""
    if (frame := as_frame(X)) is not None:
        if not frame.columns:
            raise ValueError("X has no feature columns. Give at least one besides the sensitive columns.")
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.size and is_matrix(X):  # as is each block of a checked table
        return X
    if hasattr(X, "collect"):
        raise ValueError(f"X is a {type(X).__name__}, which holds no rows yet. Give X.collect().")
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    from sklearn.utils import check_array

    X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=X.dtype if X.dtype == np.float32 else np.float64)
    if X.dtype != object:
        return X
    kinds = set(map(type, X.flat))
    if odd := [kind.__name__ for kind in kinds if not issubclass(kind, Hashable)]:
        raise TypeError(f"Each cell of the X argument must be a string or a number, but one is a {odd[0]}.")
    return X.astype(np.float64) if all(issubclass(kind, Real) for kind in kinds) else X


def n_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take(X: Any, rows: Any) -> Any:
    """Some rows, by slice or by position, in the same container."""
    if (frame := as_frame(X)) is not None:
        return frame[rows].to_native()
    if isinstance(X, np.ndarray):
        return X[rows]
    from sklearn.utils import _safe_indexing

    return _safe_indexing(X, rows)


def take_rows(block: Block, rows: Any) -> Block:
    """Some of a block of the user's rows."""
    return Block(take(block.X, rows), block.code[rows], block.weight[rows], details=block.details.only(rows))


def block_slices(X: Any) -> list[slice]:
    """Where to cut a checked table into blocks."""
    return row_slices(X.shape[0], X.nnz / X.shape[0] if sparse.issparse(X) else X.shape[1])


def column_types(X: Any) -> tuple[ColumnType, ...]:
    """How each column of a checked table is to be read."""
    if is_matrix(X):
        return ("number",) * X.shape[1]
    return tuple(ENCODED_AS.get(kind, "number") for kind in map(kind_of, columns_of(X)))


def parse(X: Any, types: Sequence[ColumnType], names: Sequence[str]) -> Parsed:
    """Read a checked table's columns as the given types."""
    if is_matrix(X) and "category" not in types:
        return Parsed(X if X.dtype.kind == "f" and X.dtype.itemsize >= 4 else X.astype(np.float64), [])
    columns = list(zip(columns_of(X), types, names, strict=True))
    numeric = [(column, name) for column, kind, name in columns if kind != "category"]
    numbers = np.empty((X.shape[0], len(numeric)), order="F")
    for position, (column, name) in enumerate(numeric):
        numbers[:, position] = as_numbers(column, name)
    coded = (factorize(native(column)) for column, kind, _ in columns if kind == "category")
    return Parsed(numbers, [Coded(codes, list(map(category_text, values))) for codes, values in coded])


def category_text(value: Any) -> str:
    """A category's name. 3, 3.0 and "3" are one category, since a missing value turns whole numbers into floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def is_matrix(X: Any) -> bool:
    return sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")


def columns_of(X: Any) -> list[Any]:
    frame = as_frame(X)
    return list(dense(X).T if frame is None else frame.iter_columns())


def native(column: Any) -> Any:
    return column.to_native() if isinstance(column, nw.Series) else column


def kind_of(column: Any) -> Kind:
    """What a narwhals series or an array holds."""
    if isinstance(column, nw.Series):
        if column.dtype == nw.Boolean:
            return "boolean"
        if column.dtype.is_numeric():
            return "number"
        if column.dtype in (nw.Categorical, nw.Enum, nw.String):
            return "category"
        objects = column.head(_GLANCED) if column.dtype == nw.Object else ()
        if column.dtype.is_nested() or not all(isinstance(value, Hashable) for value in objects):
            raise ValueError(f"Column {column.name!r} holds lists or records. Split it into columns, or drop it.")
        column = column.drop_nulls().head(_GLANCED)
    values = factorize(native(column)).values
    kinds: dict[Kind, Any] = {"boolean": bool, "duration": timedelta, "number": Number, "date": date}
    for kind, held in kinds.items():
        if values and all(isinstance(value, held) for value in values):
            return kind
    # An array that mixes numbers and text holds its numbers as text too. A frame's text is what its owner chose.
    spelt = isinstance(column, np.ndarray) and all(_NUMERAL.fullmatch(str(value)) for value in values)
    return "number" if values and spelt else "category"


def with_columns(X: Any, new: Mapping[int, NDArray[Any]]) -> Any:
    """A copy of a table with other values at these column positions: floats, moments, or text and None."""
    if (frame := as_frame(X)) is None:
        floats = is_matrix(X) and all(values.dtype == float for values in new.values())
        X = dense(X).astype(float if floats else object)
        for at, values in new.items():
            X[:, at] = values
        return X
    if frame.implementation.is_pandas_like():  # narwhals would turn None into text
        X = X.copy(deep=False)
        for at, values in new.items():
            X.isetitem(at, values)
        return X
    names, backend = frame.columns, frame.implementation
    return frame.with_columns(
        nw.new_series(names[at], values.tolist(), nw.String, backend=backend)
        if values.dtype == object
        else nw.new_series(names[at], values, backend=backend)
        for at, values in new.items()
    ).to_native()


def as_numbers(column: Any, name: str) -> Floats:
    """A column as floats, with dates in days and NaN for what is missing."""
    if isinstance(column, nw.Series) and (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        return np.asarray(column.cast(nw.Float64).to_numpy(), dtype=float)
    codes, values = factorize(native(column))
    numbers = list(map(_number, values))
    if bad := [value for value, number in zip(values, numbers, strict=True) if number is None]:
        raise ValueError(
            f"Column {name!r} is read as numbers or dates, but holds {listing(bad, most=3)}. "
            "Convert the column to the type that it had in training."
        )
    return np.array([*numbers, np.nan])[codes]


def _number(value: Any) -> float | None:
    if isinstance(value, datetime):
        value = value.replace(tzinfo=None) - (value.utcoffset() or timedelta()) - _EPOCH
    elif isinstance(value, date):
        value = value - _EPOCH.date()
    try:
        return value / timedelta(days=1) if isinstance(value, timedelta) else float(value)
    except OverflowError:  # a whole number beyond any float, which the encoder will refuse
        return np.inf
    except (TypeError, ValueError):
        return None
