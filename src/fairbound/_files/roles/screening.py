"""Finding columns that should not be features: identifiers, free text, constants, and leaks of a label or group."""

import re
import warnings
from collections.abc import Mapping

import polars as pl

from fairbound._audit.group_names import NONE
from fairbound._base import listing
from fairbound._data import words_of
from fairbound._data.features.near_copies import Copy, find_copies
from fairbound._files.messages import LISTED_COLUMNS, Note
from fairbound._files.parsing.numbers import parse_numbers

MIXED = "numbers mixed with text"
_IDENTIFIER = re.compile(r"(^|_)(id|uuid|guid|ssn|iban|key)$|^id_|^(index|unnamed_0|index_level_0)$")
_NUMBERED = re.compile(r"_(no|nr|num|number|ref)$")
_PERSONAL = re.compile(r"^((first|last|full|given|family|middle|sur)_?(name)?|name|e_?mail|phone|address)$")
_PROTECTED = re.compile(
    r"(^|_)(sex|gender|male|female|race|ethnicity|hispanic|latino|black|asian|religion|nationality|disability|marital|age)"
    r"(_|$|(gte?|lte?)?\d)"
)
_ENOUGH_ROWS = 20  # fewer values than this are all different by chance too often to be called identifiers
_SAMPLED = 1000  # cells parsed to say why a column is left out, which needs only a majority
_PROSE_SPACES = 3  # a name or a code seldom has four words
_ROWS_PER_ID = 20  # a column named as an identifier may repeat, as one person can have several rows
_DENSE_ROWS, _DENSE_SPAN = 100, 1.5  # so many measurements would not fill so narrow a range without a repeat


def why_unusable(name: str, values: pl.Series, positions: pl.Series) -> str | None:
    """The reason to leave a column out, or None. ``positions`` are the row numbers of its ``values``."""
    filled = values.drop_nulls()
    if filled.is_empty():
        return "empty"
    distinct, count = filled.n_unique(), len(filled)
    if distinct == 1 and count == len(values):
        return "constant"
    words = words_of(name)
    if values.dtype == pl.String:
        if distinct > count / 2 and (distinct > _ENOUGH_ROWS or distinct == len(values) >= _ENOUGH_ROWS / 2):
            prose = (filled.head(_SAMPLED).str.count_matches(" ") >= _PROSE_SPACES).sum() > min(count, _SAMPLED) / 2
            numbers = max(each.count() for each in parse_numbers(filled.head(_SAMPLED)).values())
            if min(count, _SAMPLED) / 2 < numbers < min(count, _SAMPLED):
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


def warn_of_copies(features: pl.DataFrame, label: pl.Series, sensitive: Mapping[str, pl.Series]) -> list[Copy]:
    """Warn of each feature from which the label, or a sensitive column, can be read off."""
    copies = list(find_copies(features, label, sensitive))
    for feature, column in copies:
        what = f"the sensitive column {column!r}. To decide without it"
        if column is None:
            what = f"the label {label.name!r}. If it is not known before the decision is made"
        message = f"Feature {feature!r} is a copy, or nearly a copy, of {what}, leave it out with --drop {feature!r}."
        warnings.warn(message, stacklevel=2)
    return copies


def warn_of_protected(features: pl.DataFrame, indicated: Mapping[str, pl.Series], note: Note) -> None:
    """Name the features that look like further indicators of an attribute, or are named like a protected one."""
    for name, groups in indicated.items():
        if others := [column.name for column in features if _marks_the_rest(column, groups)]:
            warnings.warn(
                f"Among the features, {listing(others)} may mark further groups of {name!r}, and decisions would then "
                "use the attribute. Add such columns to --indicators, or leave them out with --drop.",
                stacklevel=2,
            )
    if named := [name for name in features.columns if _PROTECTED.search(words_of(name))]:
        note(
            f"Used as features, though named like protected attributes: {listing(named, most=LISTED_COLUMNS)} "
            "(--drop leaves them out)."
        )


def _marks_the_rest(column: pl.Series, groups: pl.Series) -> bool:
    """Whether a column is 0 or 1, and 1 only in rows that no indicator marks."""
    if column.dtype not in (pl.Float64, pl.Boolean):
        return False
    values = column.cast(pl.Float64)
    marked = groups.filter(values == 1).drop_nulls()
    return len(marked) > 0 and (marked == NONE).all() and values.drop_nulls().is_in([0.0, 1.0]).all()
