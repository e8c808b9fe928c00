"""Choosing between two readings of the same cells: 1.234 and 01/02/2024 each have two."""

from collections.abc import Callable, Mapping

import polars as pl

from fairbound._files.options import Note
from fairbound._files.table import Rows
from fairbound._files.text import quote

Readings = Mapping[str, pl.Series]
Presumption = Callable[[str, str | None], str | None]
"""Given a cell that could be read both ways and what the other columns show, the reading to take, if any."""


class Convention:
    """A column is read the way its own cells show; failing that, as ``presume`` says; else it is refused.

    Once chosen, a column's reading holds for all later batches, so a change of convention is an error.
    """

    def __init__(self, flag: str, forced: str | None, presume: Presumption, note: Note) -> None:
        self.flag, self.forced, self.presume, self.note = flag, forced, presume, note
        self.chosen: dict[str, str] = {}

    @property
    def shared(self) -> str | None:
        """The reading that every settled column has, if there is one."""
        found = set(self.chosen.values())
        return self.forced or (found.pop() if len(found) == 1 else None)

    def observe(self, name: str, readings: Readings) -> None:
        """Settle a column in which more cells make sense one way than the other."""
        first, second = sorted(readings, key=lambda way: -readings[way].count())
        if not readings[first].is_null().equals(readings[second].is_null()):
            self.chosen.setdefault(name, first)

    def pick(self, name: str, readings: Readings, rows: Rows) -> pl.Series:
        """The column's values. Call it after every column has been observed."""
        if way := self.forced or self.chosen.get(name):
            return readings[way]
        first, second = readings.values()
        unclear = (first != second).arg_true()
        if unclear.is_empty():
            return first
        cell = str(rows.cells[name][unclear[0]]).strip()
        if (way := self.presume(cell, self.shared)) is None:
            choices = " or ".join(f"{self.flag} {way}" for way in readings)
            raise ValueError(
                f"Column {name!r} is ambiguous: {quote(cell)} in {rows.place(unclear[0])} could be "
                f"{first[unclear[0]]} or {second[unclear[0]]}, and nothing else in the file says which. "
                f"Give {choices}.".replace(" 00:00:00", "")
            )
        self.note(f"Read {quote(cell)} in {name!r} as {readings[way][unclear[0]]} ({self.flag} overrides).")
        self.chosen[name] = way
        return readings[way]
