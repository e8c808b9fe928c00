"""Text cells: which are missing, and which are spellings of one value."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from fairbound._data.features.spelling import MISSING, MISSING_AMONG_NUMBERS
from fairbound._files.options import Options

_ALREADY_FOLDED = re.compile(r"[a-z][a-z0-9_-]*")


def nulls(length: int, dtype: pl.DataType | type[pl.DataType] = pl.String) -> pl.Series:
    """A column of nothing but nulls."""
    return pl.repeat(None, length, dtype=dtype, eager=True)


def is_scalar(cells: pl.Series) -> bool:
    """Whether each cell is one value that can be written as text."""
    return not (cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object))


def stripped(cells: pl.Series) -> pl.Series:
    """Cells as text, without the spaces around them; empty ones become null."""
    return cells.cast(pl.String).str.strip_chars().replace("", None)


def is_missing_word(text: pl.Series, options: Options, *, among_numbers: bool = False) -> pl.Series:
    """Which cells hold a word for a missing value. Among names, a declared -999 is also -999.0."""
    options = options.for_column(text.name)
    words = {*MISSING, *(MISSING_AMONG_NUMBERS if among_numbers else ())}
    words |= {word.strip().lower() for word in options.missing}
    words -= {word.strip().lower() for word in options.not_missing}
    cells, known = text.str.to_lowercase(), pl.Series(list(words), dtype=pl.String)
    if options.missing and not among_numbers:  # numbers are matched by value, once they are read
        cells, known = (each.str.replace(r"^(-?[0-9]+)[.,]00?$", "${1}") for each in (cells, known))
    return cells.is_in(known.to_list()).fill_null(False)


def null_where(cells: pl.Series, where: pl.Series) -> pl.Series:
    """The cells, with null in the given places."""
    return cells.set(where, None) if where.any() else cells


def fold(text: pl.Series, *, numbers: bool = False) -> pl.Series:
    """A key shared by all spellings of a value. With ``numbers``, 01, 1 and 1.0 share one too."""
    key = pl.first().str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\x00\u200b\ufeff]", "")
    key = key.str.replace_all(r"\s+", " ").str.strip_chars().str.replace(r"([^. ])\.$", "${1}")
    if numbers:
        key = key.str.replace(r"^(?:\+|(-))?0*([0-9]+)(?:[.,]0+)?$", "${1}${2}")
    return text.to_frame().select(key).to_series()


def keys(words: Iterable[Any], *, numbers: bool = False) -> list[str]:
    """`fold` for a few Python values."""
    texts = [str(word).encode(errors="replace").decode() for word in words]
    if all(map(_ALREADY_FOLDED.fullmatch, texts)):  # most column names, for which a polars query costs far more
        return texts
    return fold(pl.Series(texts, dtype=pl.String), numbers=numbers).to_list()


def merge_spellings(
    text: pl.Series, *, numbers: bool = False, copies: pl.Series | None = None
) -> tuple[pl.Series, dict[str, str]]:
    """Give each value its commonest spelling, and say which spellings were replaced by which."""
    counts = text.drop_nulls().rename("spelling").value_counts()
    if copies is not None:  # how many rows each cell stands for
        counts = pl.DataFrame({"spelling": text, "count": copies}).drop_nulls().group_by("spelling").sum()
    merged = (
        counts.with_columns(key=fold(counts["spelling"], numbers=numbers))
        .filter(pl.col("key").is_duplicated())
        .sort("count", "spelling", descending=[True, False])
        .select("spelling", usual=pl.col("spelling").first().over("key"))
        .filter(pl.col("spelling") != pl.col("usual"))
    )
    if merged.is_empty():
        return text, {}
    return text.replace(merged["spelling"], merged["usual"]), dict(merged.iter_rows())


class Vocabulary:
    """Known values, found under any of their spellings."""

    def __init__(self, known: Sequence[Any], *, exact: bool = False) -> None:
        self.known = list(known)
        self._exact = {str(value): position for position, value in enumerate(known)}
        folded = [] if exact else list(enumerate(keys(known, numbers=True)))
        self._folded = {key: position for position, key in reversed(folded)}

    def locate(self, text: pl.Series) -> pl.Series:
        """Each cell's position among the known values, or null."""
        distinct = text.drop_nulls().unique()
        found = [
            self._exact.get(spelling, self._folded.get(key))
            for spelling, key in zip(distinct, fold(distinct, numbers=True), strict=True)
        ]
        return text.replace_strict(distinct, pl.Series(found, dtype=pl.UInt32), default=None, return_dtype=pl.UInt32)

    def respelt(self, text: pl.Series) -> pl.Series:
        """Each cell as its known value is spelt, or as it is if it has none."""
        return pl.Series(list(map(str, self.known)), dtype=pl.String).gather(self.locate(text)).fill_null(text)

    def spell(self, word: str) -> Any:
        """The known value that a typed word means, or the word itself."""
        position = self.locate(pl.Series([word]))[0]
        return word if position is None else self.known[position]


def undeclared_words(column: str, options: Options) -> list[str]:
    """The usual spellings of a missing value that the user has not declared missing in a column."""
    declared = {word.strip().lower() for word in options.for_column(column).missing}
    return [word for word in MISSING if word not in declared]
