"""Counting rows where they are: in a database, on Spark, or in a lazy polars frame. Narwhals writes the queries.

An audit needs only counts. One grouped query turns any number of rows into a few, each with the number of rows that it
stands for, and those are audited as a table of counts. Weights and scores would make every row distinct, so they are
summarised within each group of rows instead.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

if TYPE_CHECKING:
    import polars as pl

MANY_ROWS = 200_000  # fewer are quick to fetch one by one
BINNED = (
    "The scores in {name!r} were counted in narrow bins, so their AUC, calibration, spread and range are approximate. "
    "The decisions and the verdict are exact."
)

_FEW_SCORES = 5000  # different values, which are kept as they are
_BINS_PER_SPREAD = 200  # near the centre, so that a bin holds about 0.2% of normal scores. Further out they widen
_MOST_IN_BIN = 0.02  # a fuller bin shows that the first rows were unlike the rest, or that scores crowd near 0
_MOST_TRIES = 3
_TINY = 1e-30  # scores nearer to 0 than this share a bin


class Query(NamedTuple):
    """What is needed of a frame's columns.

    Attributes:
        keys: The columns whose every value is needed.
        weight: A column of weights. Their sum and their sum of squares are kept, and nothing else depends on them.
        score: A column of scores. Which side of the ``threshold`` each lies on is kept.
        ranks: Whether the order of the scores is needed too, as for an AUC.
        day: A column of moments, of which only the dates are needed.
    """

    keys: Sequence[str]
    weight: str | None = None
    score: str | None = None
    threshold: float | None = None
    ranks: bool = True
    day: str | None = None


class Counted(NamedTuple):
    """Rows that are equivalent to a frame's, how many rows each stands for, and whether scores were put in bins."""

    rows: "pl.DataFrame"
    copies: "pl.Series"
    binned: bool


def in_memory_frame(frame: nw.LazyFrame[Any]) -> "pl.DataFrame":
    """Run a query. Polars streams its rows, and DuckDB hands its result over without PyArrow."""
    import polars as pl

    if frame.implementation.is_polars():
        return frame.to_native().collect(engine="streaming")
    if frame.implementation.is_duckdb():
        return pl.DataFrame(frame.to_native())
    return frame.collect(backend="polars").to_native()


def count_in_engine(frame: nw.LazyFrame[Any], query: Query) -> Counted:
    """Count the rows by the columns of the query. A weight or a score that cannot be summarised is a key too."""
    import polars as pl

    schema = frame.collect_schema()

    def summarised(name: str | None, other: str | None) -> str | None:
        return name if name is not None and name not in (other, *query.keys) and schema[name].is_numeric() else None

    weight = summarised(query.weight, query.score)
    score = None if query.threshold is None else summarised(query.score, query.weight)
    wanted = [name for name in dict.fromkeys([*query.keys, query.weight, query.score]) if name is not None]
    # Plain names keep the user's out of the expressions, in which a dot or a quote could mean something.
    plain = {name: "w" if name == weight else "s" if name == score else f"k{at}" for at, name in enumerate(wanted)}
    frame = frame.select(nw.nth(schema.names().index(name)).alias(own) for name, own in plain.items())
    if query.day is not None and schema[query.day] == nw.Datetime:
        frame = frame.with_columns(nw.col(plain[query.day]).dt.date())
    frame = (
        frame.with_columns(_as_numbers(own) for own in ("w", "s") if own in plain.values())
        if weight or score
        else frame
    )
    keys, binned = [own for own in plain.values() if own[0] == "k"], False
    if score is None:
        rows = _grouped(frame, keys, {}, weighted=weight is not None)
    else:
        threshold = float(np.float32(query.threshold) if schema[score] == nw.Float32 else query.threshold or 0)
        rows, binned = _by_score(frame, keys, threshold, ranks=query.ranks, weighted=weight is not None)
        rows = rows.cast({"s": pl.Float32}) if schema[score] == nw.Float32 else rows
    rows = _with_weights(rows) if weight is not None else rows
    rows = rows.sort(list(plain.values()))  # engines return the groups in any order
    return Counted(
        rows.select(list(plain.values())).rename({own: name for name, own in plain.items()}), rows["n"], binned
    )


def _as_numbers(name: str) -> nw.Expr:
    """Floats with NaN as null. NaN is the only number above infinity in SQL engines and in polars."""
    values = nw.col(name).cast(nw.Float64)
    return nw.when(values <= float("inf")).then(values).alias(name)


def _grouped(
    frame: nw.LazyFrame[Any], keys: Sequence[str], more_keys: dict[str, nw.Expr], *sums: nw.Expr, weighted: bool
) -> "pl.DataFrame":
    """The number of rows ``n`` for each combination of the keys, with any further sums."""
    if weighted:  # a missing or negative weight stays apart, so that it is reported
        weight = nw.col("w")
        frame, more_keys = frame.with_columns(w2=weight * weight), more_keys | {"negative": weight < 0}
        sums += weight.sum(), nw.col("w2").sum(), weight.min().alias("w_min"), weight.max().alias("w_max")
    frame = frame.with_columns(**more_keys) if more_keys else frame
    rows = in_memory_frame(frame.group_by(*keys, *more_keys).agg(nw.len().alias("n"), *sums))
    return rows.cast({"n": int})


def _by_score(
    frame: nw.LazyFrame[Any], keys: Sequence[str], threshold: float, *, ranks: bool, weighted: bool
) -> tuple["pl.DataFrame", bool]:
    """Count by the scores themselves if they are few, and otherwise by bins that never span the threshold."""
    import polars as pl

    score, bins = nw.col("s"), dict[str, nw.Expr]()
    first = in_memory_frame(frame.select(score).head(MANY_ROWS))["s"]
    if len(first) < MANY_ROWS or (ranks and 0 < first.drop_nulls().n_unique() <= _FEW_SCORES):
        return _grouped(frame, [*keys, "s"], {}, weighted=weighted), False
    ends = score.min().alias("low"), score.max().alias("high")
    values, copies = first.drop_nulls().to_numpy(), None
    for _ in range(_MOST_TRIES):
        if ranks:
            bins = _bins(values, copies) | ({} if copies is None else {"magnitude": _logarithmic(score.abs() + _TINY)})
        rows = _grouped(frame, keys, bins | {"side": score >= threshold}, score.mean(), *ends, weighted=weighted)
        fullest = rows.filter(pl.col("low") < pl.col("high")).group_by("side", *bins).agg(pl.col("n").sum())["n"].max()
        if not ranks or (fullest or 0) <= _MOST_IN_BIN * rows["n"].sum():  # type: ignore[operator]
            break
        known = rows.drop_nulls("s")
        values, copies = np.concatenate([known[end] for end in ("low", "s", "high")]), np.tile(known["n"], 3)
    # Each bin stands at its mean, which rounding must not move out of it.
    return rows.with_columns(pl.col("s").fill_nan(pl.col("high")).clip("low", "high")), ranks


def _bins(values: np.ndarray, copies: np.ndarray | None) -> dict[str, nw.Expr]:
    """Bins of equal width in log(1 + |score - median| / spread), on each side of the median."""
    finite = np.isfinite(values)
    low = median = high = 0.0
    if finite.any():
        weights = None if copies is None else copies[finite]
        low, median, high = np.quantile(
            values[finite], [0.16, 0.5, 0.84], weights=weights, method="inverted_cdf"
        ).tolist()
    spread = (high - low) / 2 or abs(median) or 1.0
    distance = (nw.col("s") - median).abs() / spread
    return {"bin": _logarithmic(distance + 1), "upper": nw.col("s") > median}


def _logarithmic(values: nw.Expr) -> nw.Expr:
    return (values.log() * _BINS_PER_SPREAD).floor()


def _with_weights(rows: "pl.DataFrame") -> "pl.DataFrame":
    """Give each group of n rows two weights, with the same sum and the same sum of squares as its own.

    With mean m and standard deviation d, one row gets m + d sqrt(n - 1), and the others get m - d / sqrt(n - 1).
    """
    import polars as pl

    n, least, most = pl.col("n"), pl.col("w_min"), pl.col("w_max")
    mean = pl.col("w") / n
    deviation = (pl.col("w2") / n - mean**2).clip(0).sqrt()
    varies = ((least >= 0) & (least < most) & most.is_finite()).fill_null(False)
    alike = rows.filter(~varies).with_columns(w=pl.when(least < 0).then(least).otherwise(most))
    one = rows.filter(varies).with_columns(w=mean + deviation * (n - 1).sqrt(), n=pl.lit(1, pl.Int64))
    others = rows.filter(varies).with_columns(w=(mean - deviation / (n - 1).sqrt()).clip(0), n=n - 1)
    return pl.concat([alike, one, others])
