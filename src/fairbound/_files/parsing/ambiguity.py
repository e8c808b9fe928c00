"""Resolving ambiguous cells, such as 1.234 and 01/02/2024, which each have two readings."""

from collections.abc import Callable, Mapping
from datetime import datetime, time

import polars as pl

from fairbound._files.messages import Note, quote
from fairbound._files.table import CellBatch

_FEWEST_VALUES = 4  # fewer distinct numbers than this show no pattern

Readings = Mapping[str, pl.Series]
DefaultReading = Callable[[str, str | None], str | None]
"""Given a cell that could be read both ways and what the other columns show, the reading to take, if any."""


class FormatChoice:
    """Chooses each column's format: from its own cells, or else from ``default``. Otherwise it raises an error.

    Once chosen, a column's reading holds for all later batches, so a change of format is an error.
    """

    def __init__(self, flag: str, forced: str | None, default: DefaultReading, note: Note) -> None:
        self.flag, self.forced, self.default, self.note = flag, forced, default, note
        self.chosen: dict[str, str] = {}

    @property
    def shared(self) -> str | None:
        """The reading that every column chosen so far has, if there is one."""
        found = set(self.chosen.values())
        return self.forced or (found.pop() if len(found) == 1 else None)

    def observe(self, name: str, readings: Readings) -> None:
        """Choose the format of a column in which more cells make sense one way than the other."""
        first, second = sorted(readings, key=lambda way: -readings[way].count())
        if not readings[first].is_null().equals(readings[second].is_null()):
            self.chosen.setdefault(name, first)

    def pick(self, name: str, readings: Readings, batch: CellBatch) -> pl.Series:
        """The column's values. Call it after every column has been observed."""
        if way := self.forced or self.chosen.get(name):
            return readings[way]
        first, second = readings.values()
        unclear = (first != second).arg_true()
        if unclear.is_empty():
            return first
        cell = str(batch.cells[name][unclear[0]]).strip()
        way = self.default(cell, self.shared)
        if way is None or (self.shared is None and _contradicted(readings[way], unclear)):
            choices = " or ".join(f"{self.flag} {way}" for way in readings)
            one, other = (_shown(reading[unclear[0]]) for reading in (first, second))
            raise ValueError(
                f"Column {name!r} is ambiguous: {quote(cell)} in {batch.place(unclear[0])} could be {one} or {other}, "
                f"and nothing else in the file says which. Give {choices}."
            )
        self.note(f"Read {quote(cell)} in {name!r} as {_shown(readings[way][unclear[0]])} ({self.flag} overrides).")
        self.chosen[name] = way
        return readings[way]


def _shown(value: float | datetime) -> object:
    """A value for a message. Midnight is shown as a date alone."""
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def _contradicted(values: pl.Series, unclear: pl.Series) -> bool:
    """Whether a reading makes many numbers whole and gives all the others exactly three decimals, as in 950 and 1.250.

    That is how thousands are written, and it is hardly ever how fractions are.
    """
    if not values.dtype.is_float():
        return False
    doubtful = values.gather(unclear)
    others = values.clone().scatter(unclear, None).drop_nulls()
    fractional = (doubtful != doubtful.round()).any() and (others == others.round()).all()
    return fractional and min(doubtful.n_unique(), others.n_unique()) >= _FEWEST_VALUES
