"""Charts, drawn without pyplot. Shape and position carry the meaning, and colour only repeats it."""

import io
import os
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from rich.cells import chop_cells

from fairbound._base import atomic_write
from fairbound._render.document import Dot, DotChart, LineChart, visible

_INK, _MUTED, _GRID, _ACCENT, _PALE = "#1b2430", "#566070", "#e3e7ec", "#1f4e8c", "#8fb0db"
_COLOURS = (
    _ACCENT,
    "#c4560c",
    "#13795b",
    "#8a3f92",
    "#7a6a00",
    "#b02a4a",
    "#2a86b0",
    "#555555",
    "#6b4423",
    "#000000",
)
_MARKERS = "os^DvPX<>p"
_WIDTH = 4.0
_LABEL_CELLS = 46
_DOTS_PER_PANEL = 20
_MOST_ODDS = 1000  # a wider interval runs off the chart, so that the other rows can still be read
_MARKS_ON_CURVE = 6  # more would hide the curve
_OTHER_SCRIPTS = (
    "Noto Sans CJK",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "PingFang",
    "Arial Unicode",
)
_STYLE = {
    "font.size": 9,
    "text.color": _INK,
    "text.parse_math": False,
    "axes.edgecolor": _MUTED,
    "axes.labelcolor": _MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": _MUTED,
    "ytick.color": _MUTED,
    "grid.color": _GRID,
    "figure.constrained_layout.wspace": 0.08,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "svg.fonttype": "none",  # the browser sets the text, so every script appears as typed
}
_VALUE: dict[str, Any] = {"marker": "o", "markersize": 6.5, "color": _ACCENT, "linestyle": "none"}
_BEFORE: dict[str, Any] = _VALUE | {"color": _MUTED, "markerfacecolor": "white", "markeredgewidth": 1.2}
_INTERVAL: dict[str, Any] = {"color": _PALE, "linewidth": 4, "solid_capstyle": "butt"}
_LEVEL: dict[str, Any] = {"color": _INK, "linewidth": 0.8, "linestyle": "--"}
_MARKS: dict[str, dict[str, Any]] = {
    "hollow": _BEFORE | {"markersize": 8, "color": _INK},
    "star": _VALUE | {"marker": "*", "markersize": 16, "color": _COLOURS[1], "markeredgecolor": _INK},
    "diamond": _VALUE | {"marker": "D", "markersize": 8, "color": _COLOURS[2], "markeredgecolor": _INK},
}
_drawing = threading.Lock()


def svg_panels(chart: DotChart | LineChart, name: str) -> list[str]:
    """A chart as inline SVG, a long one in panels that each fit a page. ``name`` keeps their ids apart."""
    with _style({"svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        if isinstance(chart, LineChart):
            return [_svg(_line_figure([chart]))]
        n_panels = -(-len(chart.dots) // _DOTS_PER_PANEL)
        parts = np.array_split(np.arange(len(chart.dots)), n_panels) if n_panels else []
        return [_svg(_dot_figure(chart, [chart.dots[index] for index in part])) for part in parts]


def plot_lines(charts: Sequence[LineChart], path: str | os.PathLike[str] | None) -> Figure:
    """Charts side by side in one figure, which is saved if a path is given."""
    installed = sorted({font.name for font in fontManager.ttflist if font.name.startswith(_OTHER_SCRIPTS)})
    with _style({"font.family": ["DejaVu Sans", *installed]}):
        figure = _line_figure(charts)
        if path is not None:
            kind = Path(path).suffix[1:].lower() or "png"
            # The command line recognises its own charts by their creator. Other formats take no metadata.
            metadata = {"Creator": "fairbound"} if kind in ("png", "svg", "pdf") else None
            with atomic_write(path) as stream:
                figure.savefig(stream, format=kind, dpi=160, metadata=metadata)
    return figure


@contextmanager
def _style(settings: dict[str, Any]) -> Iterator[None]:
    """Our look whatever the user's settings, which are put back afterwards."""
    with _drawing, matplotlib.style.context(["default", _STYLE | settings]):
        yield


def _svg(figure: Figure) -> str:
    stream = io.StringIO()
    figure.savefig(
        stream, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    svg = stream.getvalue()
    # Inside a page, the file's prologue, style sheet and group ids would clash with their neighbours'.
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    svg = re.sub(r'<g id="\w[\w.]*"', "<g", svg)
    return re.sub(r'<svg[^>]*(viewBox="[^"]*")[^>]*>', r'<svg \1 aria-hidden="true">', svg, count=1)


def _wrap(label: str, width: int) -> list[str]:
    """Break a name between words, and wherever wide letters still leave a line too long."""
    lines = textwrap.wrap(visible(label), width, drop_whitespace=False)
    return [part for line in lines for part in chop_cells(line, width)] or [""]


def _percentages(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.6g}%"))


def _limits(chart: DotChart) -> tuple[float, float]:
    """The ends of the axis, which all the panels of a chart share."""
    values = (x for dot in chart.dots for x in (dot.value, dot.before, chart.mark, *(dot.interval or ())))
    reach = np.array([x for x in values if x is not None and np.isfinite(x)])
    if chart.scale == "share":
        return 0, min(1.08 * (reach.max(initial=0) or 1), 1)
    if chart.scale == "odds":
        reach = np.log(reach.clip(1 / _MOST_ODDS, _MOST_ODDS))
    ends = np.array([reach.min(), reach.max()]) + 0.08 * (np.ptp(reach) or 1) * np.array([-1, 1])
    left, right = np.exp(ends) if chart.scale == "odds" else ends
    return left, right


def _ticks(axis: Any, scale: str, left: float, right: float) -> None:
    if scale in ("share", "change"):
        _percentages(axis)
        return
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_locator(NullLocator())
    if scale == "odds" and right > 4 * left:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 300 * left else (1,)))


def _dot_figure(chart: DotChart, dots: Sequence[Dot]) -> Figure:
    """Names stand above their rows, so the layout never depends on a font that only the browser has."""
    left, right = _limits(chart)
    labels = [_wrap(dot.label, _LABEL_CELLS) for dot in dots]
    line, top, bottom = 0.16, 0.3, 0.44  # inches, which are also the vertical units
    rows = np.cumsum([0.24 + line * len(label) for label in labels]) - 0.13
    body = rows[-1] + 0.16
    height = top + body + bottom
    figure = Figure(figsize=(_WIDTH, height))
    axes = figure.add_axes((0.035, bottom / height, 0.91, body / height))
    axes.set(
        xscale="log" if chart.scale == "odds" else "linear",
        xlim=(left, right),
        ylim=(body, 0),
        yticks=[],
        xlabel=chart.axis,
    )
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    _ticks(axes.xaxis, chart.scale, left, right)
    if chart.mark is not None:
        axes.axvline(chart.mark, **_LEVEL)
    for dot, label, y in zip(dots, labels, rows, strict=True):
        for up, text in enumerate(reversed(label)):
            axes.text(left, y - 0.1 - line * up, text)
        if np.isnan(dot.value):
            axes.text(left, y + 0.05, "undefined", color=_MUTED, style="italic")
            continue
        axes.plot([left, right], [y, y], color=_GRID, linewidth=0.8)
        if dot.interval:
            axes.plot(dot.interval, [y, y], **_INTERVAL)
        if dot.before is not None:
            axes.plot([dot.before, dot.value], [y, y], color=_MUTED, linewidth=1)
            axes.plot(dot.before, y, clip_on=False, **_BEFORE)
        axes.plot(dot.value, y, clip_on=False, **_VALUE)
    keys = [
        (Line2D([], [], **look), text)
        for look, text in zip((_VALUE, _INTERVAL, _BEFORE, _LEVEL), (*chart.legend, chart.mark_name), strict=True)
        if text
    ]
    if keys:
        handles, texts = zip(*keys, strict=True)
        figure.legend(handles, texts, loc="upper left", ncols=4, fontsize=8, handlelength=1.2, borderaxespad=0.3)
    return figure


def _line_figure(charts: Sequence[LineChart]) -> Figure:
    n_columns = len(charts) if len(charts) <= 3 else 2
    n_rows = -(-len(charts) // n_columns)
    keys = [_keys(chart) for chart in charts]
    legend_lines = max(-(-sum(label.count("\n") + 1 for label in own) // _key_columns(own)) for own in keys)
    figure = Figure(figsize=(_WIDTH * n_columns, (3.0 + 0.18 * legend_lines) * n_rows), layout="constrained")
    for position, (chart, labels) in enumerate(zip(charts, keys, strict=True), start=1):
        _draw_lines(figure.add_subplot(n_rows, n_columns, position), chart, labels)
    return figure


def _keys(chart: LineChart) -> list[str]:
    """The legend's labels, wrapped."""
    return ["\n".join(_wrap(chart.series[index].label, 40)) for index in _named(chart)]


def _named(chart: LineChart) -> list[int]:
    """With more lines than markers, only those that lie highest and lowest are named."""
    if len(chart.series) <= len(_MARKERS):
        return list(range(len(chart.series)))
    order = np.argsort(
        [np.nan_to_num(series.y[0 if chart.from_zero else len(series.y) // 2]) for series in chart.series]
    ).tolist()
    return [*order[:-3:-1], *order[1::-1]]


def _key_columns(labels: list[str]) -> int:
    return 2 if all(len(chop_cells(label, 20)) <= 1 for label in labels) else 1


def _draw_lines(axes: Axes, chart: LineChart, labels: list[str]) -> None:
    named, handles = _named(chart), []
    for index, series in enumerate(chart.series):
        if index not in named:
            axes.plot(series.x, series.y, color="#c3c9d1", linewidth=0.7)
    for turn, index in enumerate(named):
        series = chart.series[index]
        look = {"color": _COLOURS[turn], "marker": _MARKERS[turn], "markersize": 4.5, "linewidth": 1.3}
        if chart.mark is not None:  # a curve, of which a few marks are enough to tell it from the others
            look["markevery"] = max(len(series.x) // _MARKS_ON_CURVE, 1)
        if series.margin > 0:
            ends = np.clip(np.add.outer([-series.margin, series.margin], series.y), 0, 1)
            axes.fill_between(series.x, *ends, color=_COLOURS[turn], alpha=0.15, linewidth=0)
        handles += axes.plot(series.x, series.y, clip_on=False, **_MARKS.get(series.style, look))
    if chart.mark is not None:
        axes.axvline(chart.mark, **_LEVEL)
    axes.set(xlabel=chart.x_axis, ylabel=chart.y_axis, xlim=(0 if chart.from_zero else None, None))
    axes.grid()
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if chart.steps:
        width = _LABEL_CELLS // len(chart.steps)
        axes.set_xticks(
            range(len(chart.steps)), ["\n".join(_wrap(step, width)[:2]) for step in chart.steps], fontsize=8
        )
    if chart.shares:
        _percentages(axes.yaxis)
    others = len(chart.series) - len(named)
    legend = axes.legend(
        handles,
        ["key"] * len(handles),
        title=f"{others} more in grey" if others else None,
        loc="upper left",
        bbox_to_anchor=(-0.02, -0.2),
        ncols=_key_columns(labels),
        fontsize=8,
        markerscale=0.9,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # given to legend(), a name that starts with "_" may be dropped
