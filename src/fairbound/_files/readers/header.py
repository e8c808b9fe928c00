"""Finding the header among a file's first rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairbound._base import listing
from fairbound._files.messages import Note
from fairbound._files.options import Options, split_names
from fairbound._files.parsing.text import keys

HEAD_ROWS = 100  # searched for the header: room for a title above it, and for rows that show the usual width
_FULL = 0.6  # of the fullest row: a title fills less, and a header may leave some names blank
Head = dict[int, list[str]]
"""The fields of the first rows that are not empty, by line number."""

# A lone dash is a missing value, and (12) is a negative number.
_UNIT = re.compile(r"[(\[](?![$€£]?[0-9][0-9.,]*[)\]]).*[)\]]|[-:=]{2,}|[%$€£]|")


class HeaderLayout(NamedTuple):
    """The distinct names, the repeated ones, how many fields a row needs, and the first line of data."""

    names: list[str]
    repeats: dict[str, list[str]]
    needed: int
    first_line: int


def count_expected_names(head: Head, expected: Sequence[str]) -> dict[int, int]:
    """How many of the expected names each row holds."""
    wanted = set(keys(expected))
    cells = list({cell for fields in head.values() for cell in fields})
    key = dict(zip(cells, keys(cells), strict=True))
    return {line: len(wanted.intersection(map(key.get, fields))) for line, fields in head.items()}


def separators_for(lines: list[str], separators: Iterable[str], expected: Sequence[str], options: Options) -> list[str]:
    """The separators that fit the lines best.

    What counts first is how many expected names the header then holds, or whether the rows have as many fields as
    ``--names`` gives. What counts next is how many rows have the same number of fields.
    """
    matches, widths, regular = {}, {}, {}
    for separator in separators:
        head = dict(enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        width = _usual_width(head)
        if options.names:
            matches[separator], widths[separator] = int(width == len(split_names(options.names))), width
        else:
            most, line = max(
                ((count, line) for line, count in count_expected_names(head, expected).items()), default=(0, 0)
            )
            matches[separator], widths[separator] = most, len(head[line]) if most else width
        regular[separator] = sum(len(fields) == width for fields in head.values())
    most = max(matches.values())
    tied = [each for each in matches if matches[each] == most]
    # Most text has spaces, so they give way to any other separator that fits as well.
    tied = [each for each in tied if widths[each] > 1 and (each != " " or not most or tied == [" "])]
    tied = [each for each in tied if regular[each] == max(map(regular.__getitem__, tied))]
    return [each for each in tied if each != " "] or tied


def _usual_width(head: Head) -> int:
    """The commonest number of fields; of two that tie, the larger."""
    widths = Counter(map(len, head.values()))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(head: Head, expected: Sequence[str], options: Options, unit: str, note: Note) -> HeaderLayout:
    """The header is the row with the most of the names that the command asks for."""
    if not head:
        raise ValueError("The file is empty. Check the export that made it.")
    if options.header_row == 0 or (options.names and options.header_row is None):
        width = _usual_width(head)
        first = next(line for line, fields in head.items() if len(fields) >= width or _filled(fields) > 1)
        if first > min(head):
            note(f"Skipped the title above {unit} {first}.")
        names = _given_names(options.names, head[first]) if options.names else [""] * width
        return _header(names, first, note)
    line = _header_line(head, expected) if options.header_row is None else options.header_row
    if line not in head:
        raise ValueError(f"--header-row {line}: that {unit} is empty or not in the file. Count from 1.")
    names = _given_names(options.names, head[line]) if options.names else head[line]
    if options.header_row is None and line > min(head):
        note(f"Took {unit} {line} as the header and skipped what is above it (--header-row overrides).")
        above = head.get(line - 1, [])
        if _filled(above) > 1:  # a name merged over two rows is stored in the upper one
            names = [name or upper for name, upper in zip(names, above + names[len(above) :], strict=False)]
    below = head.get(line + 1, [])
    if options.header_row is None and len(below) > 1 and _holds_units(below):
        note(f"Skipped {unit} {line + 1}, which holds only units (--header-row {line} keeps it).")
        line += 1
    return _header(names, line + 1, note)


def _header_line(head: Head, expected: Sequence[str]) -> int:
    hits, width = count_expected_names(head, expected), _usual_width(head)
    if any(hits.values()):
        return max(head, key=lambda line: (hits[line], _filled(head[line]), -line))
    fullest = max(_filled(fields[:width]) for fields in head.values())
    return next(line for line, fields in head.items() if _filled(fields) > _FULL * fullest or not fullest)


def _holds_units(fields: list[str]) -> bool:
    """A lone dash may stand for no unit beside real ones."""
    units = [field for field in fields if field != "-"]
    return any(units) and all(map(_UNIT.fullmatch, units))


def _filled(fields: list[str]) -> int:
    return sum(map(bool, fields))


def _given_names(given: str, fields: list[str]) -> list[str]:
    names = split_names(given)
    if len(names) > len(fields) or any(fields[len(names) :]):
        raise ValueError(
            f"--names gives {len(names)} names, but the rows have {len(fields)} fields. "
            "Give one name for each, separated by commas."
        )
    return names


def _header(names: list[str], first_line: int, note: Note) -> HeaderLayout:
    taken, distinct = set(names), dict[str, None]()
    repeats: dict[str, list[str]] = {}
    for position, name in enumerate(names, 1):
        new = name
        if not name or name in distinct:
            number = len(repeats.get(name, ())) + 2 if name else position
            while (new := f"{name or 'column'}_{number}") in taken:
                number += 1
            taken.add(new)
            if name:
                repeats.setdefault(name, []).append(new)
        distinct[new] = None
    if repeats:
        later = [name for group in repeats.values() for name in group]
        note(f"The header repeats {listing(repeats)}; named the later columns {listing(later)}.")
    needed = max((position for position, name in enumerate(names, 1) if name), default=len(names))
    return HeaderLayout(list(distinct), repeats, needed, first_line)
