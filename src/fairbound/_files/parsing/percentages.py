"""Putting numbers with and without a percent sign on one scale, which is that of training."""

import polars as pl

from fairbound._data import Column
from fairbound._files.parsing.numbers import typical_size
from fairbound._files.table import TableReader

_ONE_PERCENT = {"fraction": 0.01, "points": 1.0}
_FEWEST_VALUES = 10  # with fewer new values, their median is too noisy to show the scale
_ALIKE = 4  # medians within this factor are on one scale; the two scales are a hundred times apart


def has_sign(cells: pl.Series) -> pl.Series:
    """Which cells hold a percent sign."""
    return cells.str.contains("[%％]").fill_null(False) if cells.dtype == pl.String else cells.is_null() & False


class PercentScale:
    """Tracks how a file writes percentages without the sign. ``one`` holds each column's value for 1%."""

    def __init__(self, table: TableReader, *, in_training: bool) -> None:
        self.table, self.in_training = table, in_training
        self.one: dict[str, float] = {}

    def scaled(self, name: str, column: Column, cells: pl.Series, values: pl.Series) -> pl.Series:
        """The values that were read from the cells, in which 12% is still 12."""
        signed = has_sign(cells)
        if not signed.any() and column.percent is None:
            return values
        with_sign, bare = typical_size(values.filter(signed)), typical_size(values.filter(~signed))
        if name not in self.one:
            if column.percent is None:
                bare = bare or column.typical
            elif bare is None:
                return values * column.percent
            elif with_sign is None and column.typical:
                with_sign = column.typical / column.percent
            self.one[name] = self._infer_scale(name, with_sign, bare, values.count())
        one = self.one[name]
        if column.percent not in (None, one) and not self.table.options.percent:
            raise ValueError(
                f"In training, column {name!r} had 12% as {12 * (column.percent or 0):g}, but here it seems to have "
                f"12% as {12 * one:g}. Say how this file writes it, with --percent fraction or --percent points."
            )
        unit = column.percent or one
        return (values / (1 / unit)).zip_with(signed, values * (unit / one))

    def _infer_scale(self, name: str, with_sign: float | None, bare: float | None, n_values: int) -> float:
        if self.table.options.percent:
            return _ONE_PERCENT[self.table.options.percent]
        enough_values = self.in_training or n_values >= _FEWEST_VALUES
        for one in _ONE_PERCENT.values():
            if with_sign is None or bare is None or (enough_values and 1 / _ALIKE < with_sign * one / bare < _ALIKE):
                self.table.note(f"In {name!r}, took 12% to equal {12 * one:g} (--percent overrides).")
                return one
        raise ValueError(
            f"Column {name!r} is written both with and without percent signs, here or in training, and it is "
            "unclear whether 12% equals 0.12 or 12. Give --percent fraction or --percent points."
        )
