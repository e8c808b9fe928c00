"""A table's written figures as numbers, with each interval or note in columns of its own."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairbound._render.document import Noted, Table

_FIGURE = re.compile(r"([+-]?)((?:0|[1-9][0-9]*(?:,[0-9]{3})*)(?:\.([0-9]+))?(e[+-][0-9]+)?)(%?)")
_INTERVAL = re.compile(r"([0-9.]+% interval )?(\S+) to (.+)")


class Figure(NamedTuple):
    """A number, and the spreadsheet format that shows it as the report writes it."""

    value: float
    format: str


Cell = str | Figure


def columns_of(table: Table) -> Iterator[tuple[str, Sequence[Cell]]]:
    """Each column's heading and cells. The first holds names, which stay text whatever they look like."""
    yield table.header[0], [str(row[0]) for row in table.rows]
    for position, heading in enumerate(table.header[1:], start=1):
        cells = [row[position] for row in table.rows]
        noted = [cell if isinstance(cell, Noted) else Noted(cell) for cell in cells]
        yield heading, [_figure(value) for value, _ in noted]
        parts = [_parts(cell) for cell in noted]
        for part in ("interval from", "interval to", "change", "change (points)", "note"):
            if any(part in each for each in parts):
                yield f"{heading}: {part}", [each.get(part, "") for each in parts]


def _parts(cell: Noted) -> dict[str, Cell]:
    """A note as an interval, a change or plain words. Beside a percentage, its figures leave out the sign."""
    unit = "%" if cell.value.endswith("%") else ""
    if (interval := _INTERVAL.fullmatch(cell.note)) and _FIGURE.fullmatch(interval[2]):
        level, *ends = interval.groups("")
        low, high = (end.removesuffix(unit) + unit if _FIGURE.fullmatch(end) else end for end in ends)
        parts = {"interval from": _figure(low), "interval to": _figure(high)}
        return parts | {"note": level.strip()} if level else parts
    if cell.note.startswith(("+", "-")) and _FIGURE.fullmatch(cell.note):
        return {"change (points)" if unit else "change": _figure(cell.note)}
    return {"note": cell.note} if cell.note else {}


def _figure(text: str) -> Cell:
    if not (match := _FIGURE.fullmatch(text)):
        return text
    sign, digits, decimals, exponent, percent = match.groups("")
    value = float(sign + digits.replace(",", "") + ("e-2" if percent and not exponent else ""))
    shown = "#,##0" + ("." + "0" * len(decimals) if decimals else "") + ("E+00" if exponent else "") + percent
    return Figure(value, f"+{shown};-{shown}" if sign else shown)
