"""Rows as an outside estimator needs them: its columns in its own order, and its categories as its own codes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from fairbound._data import Floats, check_table, column_names, only_columns
from fairbound._data.columns import factorize
from fairbound._data.features.frames import as_frame, as_numbers, category_text, columns_of, is_matrix, kind_of, native
from fairbound._data.features.spelling import SPACES, trimmed
from fairbound._learners.encoding.encoder import fewest_rows

NO_CATEGORY = "(none)"


def names_of(estimator: Any) -> tuple[str, ...] | None:
    """The names of the columns that an estimator was fitted on. LightGBM makes names up for an array."""
    names = tuple(map(str, getattr(estimator, "feature_names_in_", ())))
    return None if names == tuple(f"Column_{at}" for at in range(len(names))) else names


def order_of(given: Sequence[str] | None, wanted: Sequence[str] | None) -> list[int] | None:
    """Where each wanted column stands among the given ones, or None unless both are the same columns."""
    if given is None or wanted is None or len(given) != len(wanted):
        return None
    # LightGBM writes an underscore for each space in a name.
    position = {re.sub(r"\s", "_", name): at for at, name in enumerate(given)}
    position |= {name: at for at, name in enumerate(given)}
    order = [position.get(name, -1) for name in wanted]
    return order if sorted(order) == list(range(len(given))) else None


def in_order(X: Any, wanted: Sequence[str] | None) -> tuple[Any, list[int] | None]:
    """A frame with its columns in the wanted order, and if that changed it, where each of its columns went."""
    order = order_of(column_names(X), wanted)
    if order is None or order == sorted(order):
        return X, None
    return only_columns(X, order), np.argsort(order).tolist()


def category_positions(X: Any) -> list[int]:
    """Which columns hold categories."""
    if is_matrix(X := check_table(X)):
        return []
    return [at for at, column in enumerate(columns_of(X)) if kind_of(column) == "category"]


def with_codes(X: Any, levels: Mapping[int, Sequence[Any]]) -> Floats:
    """The data as a matrix, with each category as its position among its column's ``levels``, or NaN if it has none."""
    columns = []
    for at, column in enumerate(columns_of(check_table(X))):
        if at in levels:
            known = {category_text(level): code for code, level in enumerate(levels[at]) if level is not None}
            position = {trimmed(text): code for text, code in reversed(known.items())} | known
            codes, values = factorize(native(column))
            own = [position.get(text, position.get(trimmed(text), np.nan)) for text in map(category_text, values)]
            columns.append(np.array([*own, np.nan])[codes])
        else:
            columns.append(as_numbers(column, getattr(column, "name", f"x{at}")))
    return np.column_stack(columns)


def without_rare_categories(X: Any) -> tuple[Any, dict[int, list[Any]]]:
    """A frame with trimmed categories, of which the rare and blank ones are missing; and those that are left.

    LightGBM and XGBoost store the name of every category, even one that belongs to a single person. The ordered
    categories of pandas are the steps of a scale, and are all kept.
    """
    levels: dict[int, list[Any]] = {}
    if (frame := as_frame(X)) is None:
        return X, levels
    if frame.implementation.is_polars():
        for at, column in ((at, each) for at, each in enumerate(X) if frame[:, at].dtype in (nw.Categorical, nw.Enum)):
            text = column.cast(str).str.strip_chars(SPACES)
            levels[at] = _common(dict(sorted(text.drop_nulls().rename("value").value_counts().rows())), len(text))
            X = X.with_columns(text.cast(nw.get_native_namespace(frame).Enum(levels[at]), strict=False))
    elif frame.implementation.is_pandas():
        X = X.copy(deep=False)
        for at in (at for at, dtype in enumerate(X.dtypes) if dtype == "category"):
            column = X.iloc[:, at]
            if not column.cat.ordered:
                spelt = {value: trimmed(value) if isinstance(value, str) else value for value in column.cat.categories}
                if any(value != text for value, text in spelt.items()):
                    column = column.map(spelt, na_action="ignore").astype("category")
                column = column.cat.set_categories(_common(column.value_counts(sort=False).to_dict(), len(column)))
                X.isetitem(at, column)
            levels[at] = column.cat.categories.tolist()
    return X, levels


def with_categories_of(trained: Any, X: Any) -> Any:
    """Further rows with the categories of a frame that came from `without_rare_categories`."""
    if not hasattr(X, "iloc"):
        enums = (each for each in trained if isinstance(each.dtype, nw.get_native_namespace(nw.from_native(X)).Enum))
        return X.with_columns(
            X[each.name].cast(str).str.strip_chars(SPACES).cast(each.dtype, strict=False) for each in enums
        )
    X = X.copy(deep=False)
    for at, dtype in ((at, dtype) for at, dtype in enumerate(trained.dtypes) if dtype == "category"):
        values = X.iloc[:, at].astype(object)
        values = values if dtype.ordered else values.map(lambda each: trimmed(each) if isinstance(each, str) else each)
        X.isetitem(at, values.where(values.isin(dtype.categories)).astype(dtype))
    return X


def _common(rows: dict[Any, int], n_rows: int) -> list[Any]:
    """XGBoost needs at least one category, so a column without a common one gets one that no row has."""
    fewest = fewest_rows(n_rows, sum(map(bool, rows.values())))
    return [value for value, count in rows.items() if count >= fewest and value != ""] or [NO_CATEGORY]
