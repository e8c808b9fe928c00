"""Columns that should not be features: identifiers, free text, constants, and copies of what is at stake."""

import re
import warnings
from collections.abc import Mapping

import polars as pl

from fairbound._files.numbers import read_numbers

MIXED = "numbers mixed with text"
_IDENTIFIER = re.compile(r"(^|_)(id|uuid|guid|ssn|iban|key)$|^id_|^(index|unnamed_0|index_level_0)$")
_NUMBERED = re.compile(r"_(no|nr|num|number|ref)$")
_PERSONAL = re.compile(r"^((first|last|full|given|family|middle|sur)_?(name)?|name|e_?mail|phone|address)$")
_ENOUGH_ROWS = 20  # fewer values than this are all different by chance too often to be called identifiers
_SAMPLE_ROWS = 20_000  # bounds the time spent on each feature, and a near copy shows in any sample
_BINS = 50  # numbers are binned, because a value that occurs once would predict any label
_GIVEN_AWAY = 0.9  # the share of errors that a feature must remove: a near copy, and not just a good feature
_GLANCED = 1000  # cells parsed to say why a column is left out, which needs only a majority
_PROSE_SPACES = 3  # a name or a code seldom has four words
_ROWS_PER_ID = 20  # a column named as an identifier may repeat, as one person can have several rows
_DENSE_ROWS, _DENSE_SPAN = 100, 1.5  # so many measurements would not fill so narrow a range without a repeat
_ROWS_PER_BIN, _ROWS_PER_VALUE = 10, 5  # with fewer rows to each value, any feature would seem to be a copy


def unusable(name: str, values: pl.Series, positions: pl.Series) -> str | None:
    """Why nothing general can be learned from a column, if that is so, judged by its values at some positions."""
    filled = values.drop_nulls()
    if filled.is_empty():
        return "empty"
    distinct, count = filled.n_unique(), len(filled)
    if distinct == 1 and count == len(values):
        return "constant"
    words = "_".join(re.findall(r"[A-Z]?[^\W_A-Z]+|[A-Z]+(?![a-z])", name)).lower()
    if values.dtype == pl.String:
        if distinct > count / 2 and (distinct > _ENOUGH_ROWS or distinct == len(values) >= _ENOUGH_ROWS / 2):
            prose = (filled.head(_GLANCED).str.count_matches(" ") >= _PROSE_SPACES).sum() > min(count, _GLANCED) / 2
            numbers = max(each.count() for each in read_numbers(filled.head(_GLANCED)).values())
            if min(count, _GLANCED) / 2 < numbers < min(count, _GLANCED):
                return MIXED
            return "free text" if prose else "identifiers"
        if _PERSONAL.search(words) and distinct > max(count / _ROWS_PER_ID, _ENOUGH_ROWS):
            return "identifiers"
    elif values.dtype != pl.Float64 or not (filled == filled.floor()).all():
        return None
    elif distinct == count:
        steps, apart = filled.diff(), positions.filter(values.is_not_null()).diff()
        numbered = count >= _ENOUGH_ROWS and ((steps == apart).all() or (steps == -apart).all())
        span = (filled.sort().diff().sum() + 1) * len(values) / (positions[-1] + 1)
        if numbered or _NUMBERED.search(words) or (count >= _DENSE_ROWS and span <= _DENSE_SPAN * count):
            return "identifiers"
    if _IDENTIFIER.search(words) and distinct > max(count / _ROWS_PER_ID, min(_ENOUGH_ROWS, count - 1)):
        return "identifiers"
    return None


def warn_of_copies(features: pl.DataFrame, label: pl.Series, sensitive: Mapping[str, pl.Series]) -> None:
    """Warn of each feature from which the label, or a sensitive column, can be read off."""
    rows = pl.int_range(features.height, eager=True)
    rows = rows.sample(min(len(rows), _SAMPLE_ROWS), seed=0)
    stakes = [("the label", label.gather(rows), "If it is not known before the decision is made")]
    stakes += [
        ("the sensitive column", column.gather(rows).rename(name), "To decide without it")
        for name, column in sensitive.items()
    ]
    for feature in features:
        values = feature.gather(rows)
        if values.dtype != pl.String and values.n_unique() > _BINS:
            values = values.rank("min").cast(pl.Int64) * min(_BINS, len(rows) // _ROWS_PER_BIN) // (len(rows) + 1)
        if _ROWS_PER_VALUE * values.n_unique() > len(rows):
            continue
        for what, stake, advice in stakes:
            if _error_removed(values, stake) >= _GIVEN_AWAY:
                warnings.warn(
                    f"Feature {feature.name!r} is a copy, or nearly a copy, of {what} {stake.name!r}. "
                    f"{advice}, leave it out with --drop {feature.name!r}.",
                    stacklevel=2,
                )


def _error_removed(values: pl.Series, stake: pl.Series) -> float:
    """The share of the errors in guessing ``stake`` that knowing ``values`` removes."""
    counts = pl.DataFrame({"value": values, "stake": stake}).group_by("value", "stake").len()
    blind = counts.group_by("stake").agg(pl.col("len").sum())["len"].sort()[-1]
    informed = counts.group_by("value").agg(pl.col("len").max())["len"].sum()
    return (informed - blind) / max(len(stake) - blind, 1)
