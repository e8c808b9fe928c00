"""Reading the file of ``--wording``, which holds the user's own words for the reasons."""

import os

from fairbound._files.messages import Note
from fairbound._files.options import Options
from fairbound._files.parsing.text import stripped
from fairbound._files.readers.opening import open_table

_HEADER = "column", "wording"


def read_wording(path: str | os.PathLike[str], note: Note) -> dict[tuple[str, str | None], str]:
    """The wording by column and direction. The direction is None where it is blank, or the file has no such column."""
    try:
        return _read(path, note)
    except ValueError as error:
        if isinstance(error.__cause__, UnicodeError):  # --encoding applies to the data, and not to this file
            raise ValueError(
                f"The wording in {os.fspath(path)!r} is not UTF-8. Save it as CSV UTF-8 or xlsx."
            ) from None
        raise


def _read(path: str | os.PathLike[str], note: Note) -> dict[tuple[str, str | None], str]:
    wording: dict[tuple[str, str | None], str] = {}
    with open_table(path, _HEADER, Options(), note) as table:
        if not all(map(table.find, _HEADER)):
            raise ValueError(f"The wording in {os.fspath(path)!r} needs the header {','.join(_HEADER)}. Add it.")
        header = list(map(table.require, [*_HEADER, "direction"] if table.find("direction") else _HEADER))
        for batch in table.batches(header):
            for at, (name, words, *rest) in enumerate(
                zip(*(stripped(batch.cells[each]) for each in header), strict=True)
            ):
                direction = rest[0].lower() if rest and rest[0] else None
                if name is None or words is None or wording.setdefault((name, direction), words) != words:
                    raise ValueError(
                        f"The wording in {os.fspath(path)!r} has a blank cell or a repeated column in "
                        f"{batch.place(at)}. Give each column once, or once for each direction, with its words."
                    )
    if not wording:
        raise ValueError(f"The wording in {os.fspath(path)!r} has no rows. Add a line for each column, with its words.")
    return wording
