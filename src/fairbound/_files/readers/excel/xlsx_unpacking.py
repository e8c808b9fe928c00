"""Unpacking a workbook within the limits, into a copy that is safe to load.

The xlsx reader allocates memory for whatever a file declares, and aborts the process if there is too little.
So it is given only a copy that has been measured, and that declares nothing.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fairbound._files.limits import (
    MAX_SHEET_CELLS,
    check_cell_length,
    check_empty,
    check_unpacked,
    check_width,
)
from fairbound._files.readers.excel.xlsx_markup import SheetMarkup
from fairbound._files.readers.excel.xlsx_size import ATTRIBUTES, PREFIX, SheetSize, column_number

_BLOCK_BYTES = 1 << 21  # measuring a block takes some 50 times its size
_CELL_BYTES = len("<c><v>1</v></c>")
_CHARACTER_BYTES = len("&#1114111;")
_SHORT_CELL_BYTES = 1 << 12  # ample for a cell's tag and the number of its shared string
_LAST_CELL = re.compile(rf"(?s).*(?=<{PREFIX}c[\s/>])".encode())
_STRING = re.compile(rf"<{PREFIX}si[\s/>]".encode())
_STRINGS = re.compile(rf"(<{PREFIX}sst)\s{ATTRIBUTES}?(/?>)".encode())
_DIMENSION = re.compile(rf"</?{PREFIX}dimension\b{ATTRIBUTES}>".encode())
_CORNER = re.compile(rb"dimension ref=.\w+:([A-Z]{1,3})([0-9]{1,9})")


def unpack(path: Path, copy: Path) -> dict[str, SheetMarkup]:
    """Write the copy, and give what each of its parts says that the reader does not pass on."""
    markups: dict[str, SheetMarkup] = {}
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as target:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        parts = {
            part.filename: part for part in archive.infolist() if part.filename.lower().endswith((".xml", ".rels"))
        }
        check_unpacked(
            sum(part.file_size for part in parts.values()), sum(part.compress_size for part in parts.values())
        )
        strings = next((part for name, part in parts.items() if name.lower().endswith("sharedstrings.xml")), None)
        lengths = _string_lengths(archive, strings) if strings else np.zeros(0, int)
        text = empty = 0
        for name, part in parts.items():
            extent, markups[name] = SheetSize(lengths), SheetMarkup()
            with target.open(name, "w", force_zip64=True) as stream:
                for block in _blocks(archive, part):
                    # If a part is large enough to fill the size that it declares, checking that saves reading it.
                    if part.file_size > MAX_SHEET_CELLS * _CELL_BYTES and (corner := _CORNER.search(block)):
                        _check_span(int(corner[2]), column_number(corner[1].decode()))
                    extent.add(block)
                    _check_span(extent.height, extent.width)
                    markups[name].add(block)
                    stream.write(_without_declared_sizes(block))
            check_unpacked(text := text + extent.shared_bytes, path.stat().st_size)
            empty = check_empty(extent.height, extent.width, extent.filled, empty)
    return markups


def _check_span(height: int, width: int) -> None:
    if width * height > MAX_SHEET_CELLS:
        raise ValueError(
            f"A sheet spans {height:,} rows and {width:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Delete any cells that lie far from the data, or export them as CSV."
        )
    check_width(width)


def _without_declared_sizes(block: bytes) -> bytes:
    """The XML without the sheet's declared size and the declared number of shared strings."""
    if b"dimension" in block:
        block = _DIMENSION.sub(b"", block)
    return _STRINGS.sub(rb"\1\2", block) if b"sst" in block else block


def _string_lengths(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> np.ndarray:
    """The bytes of XML in each shared string."""
    starts, done = [], 0
    for block in _blocks(archive, part):
        starts.append(done + np.fromiter(map(re.Match.start, _STRING.finditer(block)), np.int64))
        done += len(block)
    return np.diff(np.concatenate([*starts, [done]]))


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part's XML in pieces, which cut no tag and no short cell."""
    with archive.open(part) as stream:
        rest = b""
        while block := stream.read(_BLOCK_BYTES):
            rest += block
            cell = _LAST_CELL.match(rest, max(0, len(rest) - _SHORT_CELL_BYTES))
            cut = cell.end() if cell else max(0, rest.rfind(b"<"))
            yield rest[:cut]
            rest = rest[cut:]
            check_cell_length(len(rest) // _CHARACTER_BYTES)
        yield rest
