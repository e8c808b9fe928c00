"""A document as plain aligned text, for a terminal or a log."""

import io
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from fairbound._render.document import Block, Bullets, Document, Facts, Noted, Paragraph, Table, visible

WIDTH = 100  # fixed, so that a report reads the same in a terminal and in a log
_RULE_UNDER_HEADER = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def render_text(document: Document) -> str:
    """The document in lines of at most `WIDTH` columns, without colour or charts."""
    verdict = document.verdict
    parts: list[RenderableType] = [
        _text(f"{document.title}: {document.subtitle}"),
        _text(f"{verdict.word.upper()}. {verdict.headline}"),
        *map(_text, verdict.details),
    ]
    if verdict.figures:
        parts.append(_aligned([(label, *figure) for label, figure in verdict.figures]))
    for section in document.sections:
        title = visible(section.title)
        parts.append(Text(f"{title}\n{'=' * min(cell_len(title), WIDTH)}"))
        parts += map(_block, section.blocks)
    stream = io.StringIO()
    console = Console(file=stream, width=WIDTH, height=25, color_system=None, force_jupyter=False, legacy_windows=False)
    for part in parts:
        console.print(part)
        console.line()
    return "\n".join(line.rstrip() for line in stream.getvalue().splitlines()).rstrip()


def _text(text: str) -> Text:
    return Text(visible(text), overflow="fold")


def _block(block: Block) -> RenderableType:
    if isinstance(block, Paragraph):
        return _text(block.text)
    if isinstance(block, Bullets):
        return _aligned([("-", item) for item in block.items], gap=1)
    return _aligned(block.pairs) if isinstance(block, Facts) else _table(block)


def _aligned(rows: Sequence[Sequence[str]], gap: int = 2) -> Grid:
    grid = Grid.grid(padding=(0, gap))
    for row in rows:
        grid.add_row(*map(_text, row))
    return grid


def _table(table: Table) -> RenderableType:
    grid = Grid(box=_RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    grid.add_column(_text(table.header[0]))
    columns = [[str(row[0]) for row in table.rows]]
    for position, heading in enumerate(map(visible, table.header[1:]), start=1):
        cells = _with_notes([row[position] for row in table.rows])
        width = max([min(cell_len(heading), 18), *map(cell_len, cells)])
        grid.add_column(Text(heading, justify="right", overflow="fold"), width=width)
        columns.append([cell.rjust(width) for cell in cells])
    for row in zip(*columns, strict=True):
        grid.add_row(*map(_text, row))
    return Group(_text(table.caption), grid) if table.caption else grid


def _with_notes(cells: Sequence[str | Noted]) -> list[str]:
    """Each figure followed by its note, padded so that the figures stay in line."""
    noted = [cell if isinstance(cell, Noted) else Noted(cell) for cell in cells]
    notes = [f" ({note})" if note else "" for _, note in noted]
    width = max(map(len, notes), default=0)
    return [visible(value + note.rjust(width)) for (value, _), note in zip(noted, notes, strict=True)]
