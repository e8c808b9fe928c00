"""Measuring a sheet from its XML, without loading it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

PREFIX = r"(?:[^\s<>/:]+:)?"
ATTRIBUTES = r"""(?:"[^"<]*"|'[^'<]*'|[^<>"'])*"""

_TAGS = rf"<{PREFIX}(?:row|c)(?:\s{ATTRIBUTES}|/)?>(?:\s*<{PREFIX}v(?:\s[^<>]*)?>[^<]*)?"
_OPENING = rf"<{PREFIX}(?:row|c)[\s/>]"
_PLACE = r"""[\s"']r\s*=\s*["']"""
_LETTERS = 7  # a column with more is beyond every limit already
_FAR = 1e12  # and so is this row, which stands for any further one


def column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters[:_LETTERS].upper())))


@dataclass
class SheetSize:
    """What the XML so far would take in memory.

    Attributes:
        lengths: The size of each of the workbook's shared strings.
        height: The last row that has a cell with contents.
        width: The last such column.
        filled: How many such cells there are.
        shared_bytes: The size of the shared strings, counted at every use.
    """

    lengths: np.ndarray
    height: int = 0
    width: int = 0
    filled: int = 0
    shared_bytes: int = 0
    _row: int = 0
    _column: int = 0

    def add(self, block: bytes) -> None:
        """Take in more XML. A row or cell that does not give its place follows the one before it."""
        xml = pl.Series([block.decode(errors="replace")])
        tags = xml.str.extract_all(_TAGS)[0]
        if len(tags) != xml.str.count_matches(_OPENING)[0] or tags.str.contains(f"{_PLACE}[^<]*{_PLACE}[^<]*>").any():
            raise ValueError("The workbook is damaged: the place of a row or cell is unclear. Export it again.")
        if tags.is_empty():
            return
        is_row = tags.str.contains(rf"^<{PREFIX}row[\s/>]").to_numpy()
        place = tags.str.extract(f"{_PLACE}([A-Za-z]*[0-9]+)")
        letters = place.str.strip_chars_end("0123456789")
        numbers = {each: column_number(each) for each in letters.drop_nulls().unique()}
        given_column = letters.replace_strict(numbers, default=None, return_dtype=pl.Float64).to_numpy()
        given_row = place.str.slice(letters.str.len_bytes()).cast(pl.Float64).clip(0, _FAR).to_numpy()
        rows = _counted_on(np.where(is_row, given_row, np.nan), is_row, self._row)
        columns = _counted_on(np.where(is_row, 0, given_column), ~is_row, self._column)
        filled = ~is_row & ~tags.str.ends_with("/>").to_numpy()
        self._row, self._column = int(rows[-1]), int(columns[-1])
        self.height = int(np.where(np.isnan(given_row), rows, given_row)[filled].max(initial=self.height))
        self.width = int(columns[filled].max(initial=self.width))
        self.filled += int(filled.sum())
        shared = tags.filter(tags.str.contains(r"""t\s*=\s*["']s["']""") & pl.Series(filled))
        # The reader takes a number that it cannot make out for the first string.
        used = shared.str.extract(r">\+?([0-9]+)$").cast(pl.Int64, strict=False).fill_null(0).to_numpy()
        self.shared_bytes += int(self.lengths[used[used < len(self.lengths)]].sum())


def _counted_on(given: np.ndarray, steps: np.ndarray, start: int) -> np.ndarray:
    """The given numbers; where one is NaN, the number before it plus the step."""
    count = np.cumsum(steps)
    return count + pl.Series(given - count, nan_to_null=True).forward_fill().fill_null(start).to_numpy()
