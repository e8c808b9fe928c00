"""A document as plain aligned text, for a terminal or a log."""

import io
from collections.abc import Callable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from fairbound._render.cells import Cell
from fairbound._render.document import Bullets, Document, Element, Facts, Paragraph, Table, visible

WIDTH = 100  # fixed, so that a report reads the same in a terminal and in a log
_NAME_WIDTH, _HEADING_WIDTH = 18, 18  # longer names and headings wrap, to leave room for the numbers
_TERM_WIDTH = 24  # a term up to this long stays on one line, so that the text beside it reads on
_GAP = 2  # between columns: the padding and the rule's blank
_RULE_UNDER_HEADER = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def render_text(document: Document) -> str:
    """The document in lines of at most `WIDTH` columns, without colour or charts."""
    verdict = document.verdict
    parts: list[RenderableType] = [
        _text(f"{document.title}: {document.subtitle}"),
        _text(document.finding),
        _text(f"{verdict.word.upper()}. {verdict.headline}"),
        *map(_text, verdict.reasons),
    ]
    if verdict.metrics:
        parts.append(_aligned([(label, cell, _aside(cell)) for label, cell in verdict.metrics]))
    parts += [_element(document.main.summary), _element(document.scope.facts)]
    for section in document.details:
        title = visible(section.title)
        parts.append(Text(f"{title}\n{'=' * min(cell_len(title), WIDTH)}"))
        parts += map(_element, section.elements)
    stream = io.StringIO()
    console = Console(file=stream, width=WIDTH, height=25, color_system=None, force_jupyter=False, legacy_windows=False)
    for part in parts:
        console.print(part)
        console.line()
    return "\n".join(line.rstrip() for line in stream.getvalue().splitlines()).rstrip()


def _text(text: Cell) -> Text:
    return Text(visible(str(text)), overflow="fold")


def _element(element: Element) -> RenderableType:
    if isinstance(element, Paragraph):
        return _text(element.text)
    if isinstance(element, Bullets):
        return _aligned([("-", item) for item in element.items], gap=1)
    return _aligned(element.pairs) if isinstance(element, Facts) else _table(element.shown)


def _aligned(rows: Sequence[Sequence[Cell]], gap: int = 2) -> Grid:
    grid = Grid.grid(padding=(0, gap))
    grid.add_column(no_wrap=all(cell_len(str(row[0])) <= _TERM_WIDTH for row in rows))
    for row in rows:
        grid.add_row(*map(_text, row))
    return grid


def _table(table: Table) -> RenderableType:
    """Columns that do not fit beside the names go on in a further table below."""
    names, headings = [str(row[0]) for row in table.rows], list(map(visible, table.header[1:]))
    columns = [_with_asides([row[at + 1] for row in table.rows]) for at in range(len(headings))]
    room = WIDTH - min(max(map(cell_len, [table.header[0], *names])), _NAME_WIDTH)

    def widths(heading_width: Callable[[str], int]) -> list[int]:
        return [
            max([heading_width(heading), *map(cell_len, own)]) for heading, own in zip(headings, columns, strict=True)
        ]

    sizes = widths(lambda heading: min(cell_len(heading), _HEADING_WIDTH))
    if sum(sizes) + _GAP * len(sizes) > room:
        sizes = widths(lambda heading: min(max(map(cell_len, heading.split()), default=0), _HEADING_WIDTH))
    parts: list[list[int]] = [[]]
    for at in range(len(sizes)):
        if parts[-1] and sum(sizes[each] + _GAP for each in (*parts[-1], at)) > room:
            parts.append([])
        parts[-1].append(at)
    shown: list[RenderableType] = [_text(table.caption)] if table.caption else []
    for part in parts:
        grid = Grid(box=_RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        grid.add_column(_text(table.header[0]))
        for at in part:
            grid.add_column(Text(headings[at], justify="right", overflow="fold"), width=sizes[at])
        for row, name in enumerate(names):
            grid.add_row(_text(name), *(_text(columns[at][row].rjust(sizes[at])) for at in part))
        shown += [grid, Text()]
    return Group(*shown, _text(table.note)) if table.note else Group(*shown[:-1])


def _aside(cell: Cell) -> str:
    return "" if isinstance(cell, str) else cell.aside


def _with_asides(cells: Sequence[Cell]) -> list[str]:
    """Each value followed by its interval or note, padded so that the values stay in line."""
    asides = [f" ({aside})" if aside else "" for aside in map(_aside, cells)]
    width = max(map(len, asides), default=0)
    return [visible(f"{cell}{aside:>{width}}") for cell, aside in zip(cells, asides, strict=True)]
