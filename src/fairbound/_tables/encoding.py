"""Which encoding a text file is in."""

import codecs
import re
from typing import IO

from fairbound._tables.options import Note

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "cp950", "gb18030"]
_SAMPLE_BYTES = 1 << 18


def check_encoding(name: str) -> str:
    """The encoding that the user named, if Python knows it."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"Unknown --encoding {name!r}. Try utf-8, utf-16 or cp1252.") from None
    return name


def detect_encoding(stream: IO[bytes], note: Note) -> str:
    """Go by the byte-order mark, else take UTF-8 if the whole file is that, else guess a code page."""
    head = stream.read(4096)
    encoding = next((name for mark, name in _MARKS if head.startswith(mark)), None) or _wide(head)
    if encoding is None:
        if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", head)) > max(8, len(head) / 20):
            raise ValueError("This is not a table: it is neither delimited text, Parquet nor xlsx.")
        stream.seek(0)
        encoding = _narrow(stream)
    if encoding != "utf-8":
        note(f"Read the text as {encoding} (--encoding overrides).")
    return encoding


def _wide(head: bytes) -> str | None:
    """UTF-16 without a mark has a zero in every other byte."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _narrow(stream: IO[bytes]) -> str:
    decoder, utf8_seen = codecs.getincrementaldecoder("utf-8")(), False
    while block := stream.read(_SAMPLE_BYTES):
        try:
            decoder.decode(block, final=len(block) < _SAMPLE_BYTES)
        except UnicodeDecodeError:
            return _code_page(block, utf8_seen)
        utf8_seen = utf8_seen or not block.isascii()
    return "utf-8"


def _code_page(block: bytes, utf8_seen: bool) -> str:
    runs = re.findall(rb"[\x80-\xff]+", block)
    # Western text has accents one or two at a time, which is too little for statistics to go on.
    if sum(len(run) for run in runs if len(run) > 3) < sum(map(len, runs)) / 2:
        if utf8_seen or re.search(rb"[A-Za-z]\xc3[\x80-\xbf]|\xef\xbb\xbf", block):
            raise ValueError(
                "Part of the file is UTF-8 and part is not, so one word could be read as two. "
                "Save all of it as UTF-8, or choose with --encoding."
            )
        return "cp1252"
    from charset_normalizer import from_bytes

    sample = b" ".join(word for word in re.split(rb"[\s,;]", block)[:-1] if not word.isascii())
    best = None if utf8_seen else from_bytes(sample, cp_isolation=_OTHER_SCRIPTS).best()
    if best is None or not best.coherence:
        raise ValueError("The file is not UTF-8, and its encoding is unclear. Name it with --encoding.")
    return best.encoding
