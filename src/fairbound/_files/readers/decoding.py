"""Reading a file as text. The encoding is never guessed."""

import codecs
import io
from typing import IO

from fairbound._files.limits import MAX_LINE_CHARACTERS
from fairbound._files.messages import quote

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",  # it begins with the mark of UTF-16, so it comes first
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_FIRST_LINE_BYTES = 1 << 10
_CONTEXT_BYTES = 12  # shown on each side of a byte that cannot be decoded


def open_text(stream: IO[bytes], encoding: str | None) -> IO[str]:
    """Decode a seekable stream as its byte-order mark says, or else as the user says, or else as UTF-8."""
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise ValueError(f"Unknown --encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    first_line = stream.readline(_FIRST_LINE_BYTES)
    stream.seek(0)
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if first_line.startswith(mark)), encoding)
    if encoding is None and b"\0" in first_line:  # UTF-16 is often valid UTF-8 too, and would be misread
        raise ValueError(
            "This is not a table in a known format, nor UTF-8 text. If it is UTF-16 without a byte-order mark, "
            f"give --encoding utf-16-{'be' if first_line[0] == 0 else 'le'}."
        )
    return io.TextIOWrapper(stream, encoding=encoding or "utf-8")


def read_lines(text: IO[str], size: int) -> str:
    """Read about ``size`` characters, up to the end of a line."""
    try:
        block = text.read(size)
        room = MAX_LINE_CHARACTERS - len(block.rpartition("\n")[2])
        rest = text.readline(room + 1)
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8":
            context = error.object[max(error.start - _CONTEXT_BYTES, 0) : error.end + _CONTEXT_BYTES]
            near = f", near {quote(context.decode(errors='replace'))}"
        raise ValueError(
            f"The file is not valid {getattr(text, 'encoding', 'text')}{near}. Name its encoding, such as "
            "--encoding cp1252 for a file from Excel on Windows in Western Europe or the Americas."
        ) from error
    check_line_length(len(rest.removesuffix("\n")), room)
    return (block + rest).replace("\0", "").replace("\ufeff", "")


def check_line_length(length: int, room: int = MAX_LINE_CHARACTERS) -> None:
    """Raise an error for a line that is over the limit."""
    if length > room:
        raise ValueError(f"A line is over the limit of {MAX_LINE_CHARACTERS:,} characters. Is this a delimited table?")
