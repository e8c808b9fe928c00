"""Features from which the label, or a sensitive column, can be read off."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl

SCREENED_ROWS = 20_000  # bounds the time spent on each feature, and a near copy shows in any sample
_BINS = 50  # numbers are binned, because a value that occurs once would predict any label
_GIVEN_AWAY = 0.9  # the share of errors that a feature must remove: a near copy, and not just a good feature
_ROWS_PER_BIN, _ROWS_PER_VALUE = 10, 5  # with fewer rows to each value, any feature would seem to be a copy


class Copy(NamedTuple):
    """A feature that gives away a ``sensitive`` column, or if that is None the label."""

    feature: str
    sensitive: str | None


def find_copies(features: pl.DataFrame, label: pl.Series, sensitive: Mapping[str, pl.Series]) -> Iterator[Copy]:
    """Try each feature on its own, on a sample of the rows."""
    rows = pl.int_range(features.height, eager=True)
    rows = rows.sample(min(len(rows), SCREENED_ROWS), seed=0)
    stakes = [(name, column.gather(rows)) for name, column in ((None, label), *sensitive.items())]
    for feature in features:
        values = feature.gather(rows)
        if values.dtype != pl.String and values.n_unique() > _BINS:
            values = values.rank("min").cast(pl.Int64) * min(_BINS, len(rows) // _ROWS_PER_BIN) // (len(rows) + 1)
        if _ROWS_PER_VALUE * values.n_unique() <= len(rows):
            yield from (Copy(feature.name, name) for name, own in stakes if _error_removed(values, own) >= _GIVEN_AWAY)


def _error_removed(values: pl.Series, stake: pl.Series) -> float:
    """The share of the errors in guessing ``stake`` that knowing ``values`` removes."""
    counts = pl.DataFrame({"value": values, "stake": stake}).group_by("value", "stake").len()
    blind = counts.group_by("stake").agg(pl.col("len").sum())["len"].sort()[-1]
    informed = counts.group_by("value").agg(pl.col("len").max())["len"].sum()
    return (informed - blind) / max(len(stake) - blind, 1)
