"""Rows of totals in a text file or a sheet. Read as people, they would count everyone twice."""

import numpy as np
import polars as pl

from fairbound._base import listing
from fairbound._files.messages import Caution, Note, counted
from fairbound._files.options import Options
from fairbound._files.table import CellBatch

_END = r"[^\p{L}\x1f]*(\x1f|$)"  # as in "Total:" and "Total (12)"
_CERTAIN = rf"(?i)(^|\x1f)\s*(grand |sub-? ?)totals?{_END}"
_LIKELY = rf"(?i)^[\s\x1f]*(totals?|sum|summe|gesamt){_END}"
_POSSIBLE = r"(?i)(\btotals?:?|(^|\x1f)\s*(all|overall|sum|summe|gesamt))\s*(\x1f|$)"  # as in "Sales Total"
_WORDS = ["total", "sum", "gesamt", "all"]  # each pattern above needs one of these, which are much quicker to find
_BLANK = r"(^|\x1f)\s*(\x1f|$)"
_FEW = 3  # with more rows that start with the word, it may be a category like any other
_MULTIPLES = 1, 2, 3  # the totals count everyone once; with a grand total, twice; with totals two ways, three times


class TotalsFilter:
    """Finds the rows of totals in each batch of a file, and does with them what ``--totals`` says."""

    def __init__(self, options: Options) -> None:
        self.options, self._skipped, self._likely, self._batches = options, list[int](), 0, 0

    def removed(self, batch: CellBatch, text: pl.Series, fields: list[pl.Series]) -> CellBatch:
        """The rows without the totals. ``text`` holds each whole row as a record does, and ``fields`` every column."""
        if self.options.totals == "keep" or not (found := self._find(text, fields)).any():
            return batch
        lines = batch.lines.filter(found).to_list()
        if self.options.totals is None:
            others = f" (as do {len(lines) - 1:,} more: {listing(lines[1:])})" if lines[1:] else ""
            raise ValueError(
                f"{batch.unit.capitalize()} {lines[0]} looks like a row of totals{others}. Give --totals skip to leave "
                f"such rows out, or --totals keep if every row is about people."
            )
        self._skipped += lines
        return batch.only(~found)

    def report(self, note: Note, unit: str) -> None:
        """Say which rows were left out."""
        if self._skipped:
            note(Caution(f"Left out {counted(len(self._skipped), unit)} of totals: {listing(self._skipped)}."))

    def _find(self, text: pl.Series, fields: list[pl.Series]) -> pl.Series:
        self._batches += 1
        if not (has_word := text.str.contains_any(_WORDS, ascii_case_insensitive=True)).any():
            return has_word
        found, likely = text.str.contains(_CERTAIN), text.str.contains(_LIKELY)
        self._likely += int(likely.sum())
        if likely.any() and self._likely <= _FEW:
            is_last = pl.Series(np.arange(len(text)) >= len(text) - _FEW)
            found |= likely & (is_last | text.str.contains(_BLANK))
        if self._batches > 1:  # the sums can agree only in a file that is one batch, as tables of counts are
            return found
        possible = found | likely | text.str.contains(_POSSIBLE)
        return possible if possible.any() and any(_adds_up(column, possible) for column in fields) else found


def _adds_up(cells: pl.Series, marked: pl.Series) -> bool:
    """Whether a column's numbers in the marked rows are the sums of its numbers in the other rows."""
    numbers = cells.str.replace_all(r"[\s,'’]", "").cast(pl.Float64, strict=False)
    totals, rest = numbers.filter(marked).drop_nulls(), numbers.filter(~marked).drop_nulls()
    # Unless the largest number is in a marked row, the sums agree by chance or because the design is balanced.
    if totals.is_empty() or len(rest) < 2 or (rest < 0).any() or totals.max() <= rest.max():  # type: ignore[operator]
        return False
    return any(np.isclose(float(totals.sum()), times * float(rest.sum()), rtol=1e-9) for times in _MULTIPLES)
