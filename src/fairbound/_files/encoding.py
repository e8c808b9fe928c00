"""Which encoding a text file is in."""

import re
from typing import IO

from fairbound._files.options import Note

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "big5hkscs", "gb18030"]
_HEAD_START = {"cp1252": 0.01}  # a lone £ or ï fits any code page about as well, and this one is the commonest
_BLOCK_BYTES = 1 << 18  # thousands of cells, and quick to search
_MOST_BLOCKS = 1 << 10  # a second's reading, so that no limit is checked late
_MOST_CONTROLS = 0.05  # with a larger share of these, a file is UTF-16 or no text, and has no cells to cut
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_ASCII = bytes(range(128))
_CELL_END = re.compile(rb"[\r\n\t,;]|(?<![\x80-\xff])\|")  # in Chinese, a pipe can be half of a character
_UTF8_ACCENT = re.compile(rb"[A-Za-z]\xc3[\x80-\xbf]|\xef\xbb\xbf")


def check_encoding(name: str) -> str:
    """The encoding that the user named, if Python knows it."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"Unknown --encoding {name!r}. Try utf-8, utf-16 or cp1252.") from None
    return name


def detect_encoding(stream: IO[bytes], note: Note) -> str:
    """The encoding that chardet finds likeliest."""
    import chardet

    sample = _sample(stream)
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_START.get(guess["encoding"] or "", 0))
    if (encoding := best["encoding"]) is None:
        raise ValueError("This is not a table in a known format. If it is delimited text, name its --encoding.")
    if encoding.startswith("cp125") and _UTF8_ACCENT.search(sample):
        raise ValueError(
            "Part of the file is UTF-8 and part is not, so one word could be read as two. "
            "Save all of it as UTF-8, or choose with --encoding."
        )
    if not encoding.startswith("utf-8"):
        note(f"Read the text as {encoding} (--encoding overrides).")
    return encoding


def _sample(stream: IO[bytes]) -> bytes:
    """The first cells that are not ASCII, once each: digits and repeats would drown them."""
    for number in range(_MOST_BLOCKS):
        block = stream.read(_BLOCK_BYTES)
        if number == 0 and len(_CONTROL.findall(block.rstrip(b"\0"))) > _MOST_CONTROLS * len(block):
            return block
        if not block.isascii():
            cells = _CELL_END.split(block + stream.readline(_BLOCK_BYTES))
            return b"".join(
                {cell.translate(None, _ASCII): cell + b"\n" for cell in cells if not cell.isascii()}.values()
            )
    return b""
