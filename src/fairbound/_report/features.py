"""The columns that a model reads, those that were left out, and those that nearly copy the label or a group."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from fairbound._data import Block, ColumnType, Population, check_table, column_types, parse
from fairbound._data.features.near_copies import Copy, find_copies
from fairbound._estimators import Fitted
from fairbound._learners import Directions
from fairbound._rates import Guarantee

MOST_COLUMNS = 300  # that are listed or screened: past this they are words or pixels, and the JSON has every name
FEWEST_ROWS = 100  # in fewer, a feature with many values is passed over, so finding nothing would mean little


@dataclass(frozen=True)
class FeatureSummary:
    """``types`` follow the ``names``, unless an outside estimator reads the columns in its own way.

    ``left_out`` gives the reason for each column, and ``leaks`` the features that copy the label or a sensitive column.
    ``directions`` say how the favourable score moves as each numeric feature rises. They are None unless the model is
    linear or boosted trees, with no more columns than are listed.
    """

    names: tuple[str, ...]
    types: tuple[str, ...] | None
    left_out: dict[str, str]
    screened_on: Literal["training", "held_out"] | None
    leaks: list[Copy]
    directions: list[dict[str, str]] | None


def features_of(fitted: Fitted[Guarantee], population: Population, held_out: list[Block]) -> FeatureSummary:
    """The command line screens its training rows. Any other model is screened here, on the test rows."""
    schema, layout, source = fitted.schema, fitted.rule.features.encoder, fitted.source or {}
    width = (schema.width or 0) - len(schema.sensitive)
    names = layout.names if layout else schema.names or tuple(f"x{at}" for at in range(width))
    copies = [Copy(name, name) for name in population.groups.columns if name in (schema.names or ())]
    screened: Literal["training", "held_out"] | None = None
    if "copies" in source:
        screened, copies = "training", [*copies, *map(Copy._make, source["copies"])]
    elif (table := _table(held_out, names)) is not None:
        code, groups = np.concatenate([block.code for block in held_out]), population.groups
        columns = zip(groups.columns, zip(*groups.values, strict=True), strict=True)
        sensitive = {name: pl.Series(map(repr, own)).gather(population.coding.group[code]) for name, own in columns}
        screened = "held_out"
        copies += find_copies(table, pl.Series(population.coding.favourable[code]), sensitive)
    left_out, leaks = source.get("left_out", {}), list(dict.fromkeys(copies))
    directions = Directions(fitted.rule.base, schema.columns).of_model() if 0 < len(names) <= MOST_COLUMNS else None
    return FeatureSummary(names, layout.types if layout else None, left_out, screened, leaks, directions)


def _table(blocks: list[Block], names: tuple[str, ...]) -> pl.DataFrame | None:
    if sum(map(len, blocks)) < FEWEST_ROWS or not 0 < len(names) <= MOST_COLUMNS or sparse.issparse(blocks[0].X):
        return None
    try:
        types = column_types(check_table(blocks[0].X))
        return pl.concat([pl.DataFrame(dict(_columns(block, types, names))) for block in blocks])
    except (TypeError, ValueError):  # an outside estimator may take what is no table of numbers and categories
        return None


def _columns(block: Block, types: tuple[ColumnType, ...], names: tuple[str, ...]) -> Iterator[tuple[str, pl.Series]]:
    parsed = parse(check_table(block.X), types, names)
    numbers, categories = iter(parsed.numbers.T), iter(parsed.categories)
    for name, code in zip(names, types, strict=True):
        if code == "category":
            codes, values = next(categories)
            yield name, pl.Series([*values, None], dtype=pl.String).gather(codes)
        else:
            yield name, pl.Series(next(numbers), dtype=pl.Float64, nan_to_null=True)
