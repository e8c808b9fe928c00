"""The parts of a document that several reports build alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from fairbound._render import INPUT_NOTE, Cell, Document, Dot, DotChart, Span, Table, percent
from fairbound._reporting.diagnostics import Diagnostic
from fairbound._reporting.messages import LEFT_OUT, sentences
from fairbound._reporting.schema import Json

_PLACES = {INPUT_NOTE: "file_notes"} | dict.fromkeys(LEFT_OUT, "left_out")


def with_diagnostics(record: Json, document: Document, diagnostics: Sequence[Diagnostic]) -> tuple[Json, Document]:
    """A report's JSON and document, each with the diagnostics added. Every report is finished here.

    All are in the summary. Those that prevent a pass stand beside the verdict, and the others in the scope.
    """
    said = list(zip(diagnostics, sentences(diagnostics), strict=True))
    record = record | {
        "cautions": [text for _, text in said],
        "diagnostics": [
            {"code": each.code, "blocks_pass": each.blocks_pass, "values": each.values} for each, _ in said
        ],
    }
    placed: dict[str, list[str]] = {"left_out": [], "file_notes": [], "cautions": []}
    for each, text in said:
        if not each.blocks_pass:
            placed[_PLACES.get(each.code, "cautions")].append(text)
    blocking = [text for each, text in said if each.blocks_pass]
    verdict = replace(document.verdict, reasons=[*blocking, *document.verdict.reasons])
    scope = replace(document.scope, **cast(dict[str, Any], placed))
    return record, replace(document, verdict=verdict, scope=scope)


class RateColumn(NamedTuple):
    """One rate of each group, with the intervals if there are any, and what the legend calls those."""

    heading: str
    rates: Sequence[float]
    intervals: Sequence[Span | None] = ()
    interval_name: str = ""


def rates_table(
    caption: str,
    axis: str,
    groups: Sequence[str],
    columns: Mapping[str, Sequence[Cell]],
    rates: RateColumn,
    *,
    baseline: RateColumn | None = None,
    further: Mapping[str, Sequence[Cell]] | None = None,
    unknown: Mapping[str, Cell] | None = None,
) -> Table:
    """A row for each group, beside a chart of the ``rates`` and of the ``baseline`` that they are compared with.

    The columns are the groups, ``columns``, the baseline, the rates and ``further``. ``unknown`` holds, by heading,
    the cells of a last row for the people of unknown group.
    """
    intervals = rates.intervals or [None] * len(groups)
    before = baseline.rates if baseline else [None] * len(groups)
    cells: dict[str, Sequence[Cell]] = {"Group": groups, **columns}
    if baseline:
        cells[baseline.heading] = list(map(percent, baseline.rates))
    cells[rates.heading] = list(map(percent, rates.rates, intervals))
    cells |= further or {}
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    if unknown:
        rows.append(["(unknown)", *(unknown.get(heading, "") for heading in list(cells)[1:])])
    legend = rates.heading, rates.interval_name, baseline.heading if baseline else ""
    chart = DotChart(axis, list(map(Dot, groups, rates.rates, intervals, before)), legend)
    return Table(caption, list(cells), rows, chart, keeps="lowest and highest")
