"""Choosing a workbook's sheet, whatever the workbook's format."""

from collections.abc import Callable, Sequence

import polars as pl

from fairbound._base import check_choice, listing
from fairbound._files.header import HEAD_ROWS, named_in
from fairbound._files.options import Note, Options
from fairbound._files.records import head_of
from fairbound._files.text import Vocabulary

Loader = Callable[[str, int | None], pl.DataFrame]
"""Gives a sheet's records: so many of the first, or all."""


def chosen_records(
    sheets: list[str], load: Loader, expected: Sequence[str], options: Options, note: Note
) -> pl.DataFrame:
    """The records of the chosen sheet, or else of the only one that has the expected columns."""
    if not sheets:
        raise ValueError("The workbook has no sheets. Export it again.")
    if options.sheet is not None:
        sheet = Vocabulary(sheets).spell(options.sheet)
        if sheet not in sheets and sheet.isdecimal() and 1 <= int(sheet) <= len(sheets):
            sheet = sheets[int(sheet) - 1]
        check_choice("sheet", sheet, sheets)
    elif len(sheets) == 1:
        sheet = sheets[0]
    else:
        heads = {name: head_of(load(name, 2 * HEAD_ROWS), options) for name in sheets}
        hits = {name: max(named_in(head, expected).values(), default=-1) for name, head in heads.items()}
        sheet, *others = [name for name in sheets if hits[name] == max(hits.values())]
        if others:
            raise ValueError(
                f"The table could be in any of the sheets {listing([sheet, *others])}. Choose with --sheet."
            )
        note(f"Read sheet {sheet!r}, of {listing(sheets)} (--sheet overrides).")
    return load(sheet, None)
