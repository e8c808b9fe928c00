"""The columns that a model reads, those that were left out, and those that give away the label or a group."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from fairbound._data import Block, ColumnType, Population, check_table, column_types, parse
from fairbound._data.copies import SCREENED_ROWS, Copy, find_copies
from fairbound._estimators import Fitted
from fairbound._learners import Directions
from fairbound._rates import Guarantee
from fairbound._render import Block as Part, Bullets, Facts, Paragraph, Section, prose

_MOST_COLUMNS = 300  # that are listed or screened: past this they are words or pixels, and the JSON has every name
_FEWEST_ROWS = 100  # in fewer, a feature with many values is passed over, so finding nothing would mean little
_TYPES = {"number": "Numbers", "category": "Categories", "date": "Dates", None: "Columns"}
_DIRECTIONS = {"rising": "Rising", "falling": "Falling", "mixed": "Mixed", "flat": "No effect"}
_ABOUT_DIRECTIONS = (
    "A higher value of a rising feature makes the favourable decision more likely, and a higher value of a falling "
    "feature makes it less likely. A mixed feature does either, depending on its value and on the other features. For "
    "trees this is tested on made-up people, so only a monotone constraint guarantees a direction for everyone."
)


@dataclass(frozen=True)
class Leak:
    """A feature that gives away the ``sensitive`` column, or if that is None the label."""

    feature: str
    sensitive: str | None

    def __str__(self) -> str:
        if self.sensitive is None:
            return f"'{self.feature}' is a copy, or nearly, of the label. Check that it is known before the decision."
        what = "is" if self.feature == self.sensitive else f"is a copy, or nearly, of '{self.sensitive}', which is"
        return f"The feature '{self.feature}' {what} a sensitive column, so decisions can depend on the group itself."


@dataclass(frozen=True)
class Features:
    """``types`` follow the ``names``, unless an outside estimator reads the columns in its own way.

    ``directions`` say how the favourable score moves as each numeric feature rises. They are None unless the model is
    linear or boosted trees, with no more columns than are listed.
    """

    names: tuple[str, ...]
    types: tuple[str, ...] | None
    left_out: list[dict[str, str]]
    screened_on: Literal["training", "held_out"] | None
    leaks: list[Leak]
    directions: list[dict[str, str]] | None


def features_of(fitted: Fitted[Guarantee], population: Population, held_out: list[Block]) -> Features:
    """The command line screens its training rows. Any other model is screened here, on the held-out rows."""
    schema, layout, source = fitted.schema, fitted.rule.features.encoder, fitted.source or {}
    width = (schema.width or 0) - len(schema.sensitive)
    names = layout.names if layout else schema.names or tuple(f"x{at}" for at in range(width))
    copies = [Copy(name, name) for name in population.groups.columns if name in (schema.names or ())]
    screened: Literal["training", "held_out"] | None = None
    if "copies" in source:
        screened, copies = "training", [*copies, *map(Copy._make, source["copies"])]
    elif (table := _table(held_out, names)) is not None:
        kind, groups = np.concatenate([block.kind for block in held_out]), population.groups
        columns = zip(groups.columns, zip(*groups.values, strict=True), strict=True)
        sensitive = {name: pl.Series(map(repr, own)).gather(population.kinds.group[kind]) for name, own in columns}
        screened = "held_out"
        copies += find_copies(table, pl.Series(population.kinds.favourable[kind]), sensitive)
    left_out = [{"column": name, "reason": why} for name, why in source.get("left_out", {}).items()]
    leaks = [Leak(*each) for each in dict.fromkeys(copies)]
    directions = Directions(fitted.rule, schema.columns).of_model() if 0 < len(names) <= _MOST_COLUMNS else None
    return Features(names, layout.types if layout else None, left_out, screened, leaks, directions)


def _table(blocks: list[Block], names: tuple[str, ...]) -> pl.DataFrame | None:
    if sum(map(len, blocks)) < _FEWEST_ROWS or not 0 < len(names) <= _MOST_COLUMNS or sparse.issparse(blocks[0].X):
        return None
    try:
        types = column_types(check_table(blocks[0].X))
        return pl.concat([pl.DataFrame(dict(_columns(block, types, names))) for block in blocks])
    except (TypeError, ValueError):  # an outside estimator may take what is no table of numbers and categories
        return None


def _columns(block: Block, types: tuple[ColumnType, ...], names: tuple[str, ...]) -> Iterator[tuple[str, pl.Series]]:
    parsed = parse(check_table(block.X), types, names)
    numbers, categories = iter(parsed.numbers.T), iter(parsed.categories)
    for name, kind in zip(names, types, strict=True):
        if kind == "category":
            codes, values = next(categories)
            yield name, pl.Series([*values, None], dtype=pl.String).gather(codes)
        else:
            yield name, pl.Series(next(numbers), dtype=pl.Float64, nan_to_null=True)


def features_section(features: Features) -> Section:
    """Every column by its type, and what the screen for leaks found."""
    listed: dict[str, list[str]] = {}
    for name, kind in zip(features.names, features.types or [None] * len(features.names), strict=True):
        listed.setdefault(_TYPES[kind], []).append(name)
    facts = [(f"{kind} ({len(own):,})", prose.names(own, _MOST_COLUMNS)) for kind, own in listed.items()]
    for why in dict.fromkeys(each["reason"] for each in features.left_out):
        own = [each["column"] for each in features.left_out if each["reason"] == why]
        facts.append(("Left out", f"{prose.names(own, _MOST_COLUMNS)} ({why})"))
    blocks: list[Part] = [Facts(facts or [("Columns", "None: the estimator reads the rows in its own way.")])]
    blocks += [Bullets(list(map(str, features.leaks)))] * bool(features.leaks)
    text = (
        f"The features were not screened for leaks. That needs {_FEWEST_ROWS} new rows or more, in a dense table of "
        f"at most {_MOST_COLUMNS} columns."
    )
    if features.screened_on:
        rows = features.screened_on.replace("_", "-")
        text = (
            f"Each feature was screened on its own, on up to {SCREENED_ROWS:,} {rows} rows, "
            "for being a near copy of the label or of a sensitive column. "
            f"{'No other' if features.leaks else 'None'} was found. Features may still stand in for a group in part, "
            "or together, and the rows cannot show whether a feature is known before the decision."
        )
    return Section("Features and leak warnings", [*blocks, Paragraph(text), *_direction_blocks(features.directions)])


def _direction_blocks(directions: list[dict[str, str]] | None) -> list[Part]:
    if not directions:
        return []
    named = {
        word: [each["column"] for each in directions if each["direction"] == key] for key, word in _DIRECTIONS.items()
    }
    facts = [(word, prose.names(own, _MOST_COLUMNS)) for word, own in named.items() if own]
    return [Paragraph(_ABOUT_DIRECTIONS), Facts(facts)]
