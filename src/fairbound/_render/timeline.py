"""Drawing a `Timeline`. A period that is marked in any panel is shaded in all, so that cause and effect line up."""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fairbound._render.charts import _ACCENT, _COLOURS, _INK, _MARKERS, _WIDTH, _percentages, _style, _svg, _wrap
from fairbound._render.document import Panel, Timeline

_ALARM, _SHADE, _FAINT = "#a3201b", "#fbe6e4", "#aab2bd"
_TRACK_COLOURS = _ACCENT, *_COLOURS[2:]  # without the one that could pass for an alarm
_MARK: dict[str, Any] = {"marker": "o", "markersize": 8, "color": _ALARM, "fillstyle": "none", "linestyle": "none"}
_PANEL_HEIGHT, _KEY_HEIGHT, _AXIS_HEIGHT = 1.6, 0.17, 0.4  # inches
_AXIS_CELLS, _KEY_CELLS = 44, 40  # characters that fit along the axis, and in a line of the legend
_DOTTED = 60  # with more periods, a dot for each would hide the line


def timeline_panels(chart: Timeline, name: str) -> list[str]:
    """The chart as inline SVG. ``name`` keeps its ids apart from other charts'."""
    with _style({"svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        return [_svg(_figure(chart))]


def _figure(chart: Timeline) -> Figure:
    key_lines = sum(len(_wrap(each.label, _KEY_CELLS)) for panel in chart.panels for each in panel.tracks)
    height = _PANEL_HEIGHT * len(chart.panels) + _KEY_HEIGHT * key_lines + _AXIS_HEIGHT
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    rows = figure.subplots(len(chart.panels), sharex=True, squeeze=False)[:, 0]
    marked = sorted({at for panel in chart.panels for each in panel.tracks for at in each.marked})
    for axes, panel in zip(rows, chart.panels, strict=True):
        axes.broken_barh([(at - 0.5, 1) for at in marked], (0, 1), transform=axes.get_xaxis_transform(), color=_SHADE)
        _draw(axes, panel)
    labels = [_wrap(period, _AXIS_CELLS // 3) for period in chart.periods]
    room = _AXIS_CELLS // (max(len(line) for label in labels for line in label) + 2)
    ticks = range(0, len(labels), -(-len(labels) // room))
    rows[-1].set_xticks(ticks, ["\n".join(labels[at][:2]) for at in ticks], fontsize=8)
    rows[-1].set_xlim(-0.5, len(labels) - 0.5)
    return figure


def _draw(axes: Axes, panel: Panel) -> None:
    keys = []
    for turn, track in enumerate(panel.tracks):
        look: dict[str, Any] = {"color": _FAINT, "linewidth": 1, "zorder": 1.5}
        if not track.faint:
            size = 3 if len(track.values) <= _DOTTED else 1
            look = {"color": _TRACK_COLOURS[turn], "linewidth": 1.3, "marker": _MARKERS[turn], "markersize": size}
        (line,) = axes.plot(track.values, clip_on=False, **look)
        keys += [(line, "\n".join(_wrap(track.label, _KEY_CELLS)))] * bool(track.label)
    notes = []
    if panel.level is not None:
        notes.append((axes.axhline(panel.level, color=_INK, linewidth=0.8, linestyle="--"), panel.level_name))
    if marks := [(at, track.values[at]) for track in panel.tracks for at in track.marked]:
        notes.append((axes.plot(*np.transpose(marks), clip_on=False, **_MARK)[0], panel.mark_name))
    axes.set_title(panel.title, loc="left", fontsize=9, fontweight="bold")
    axes.grid(axis="y")
    if panel.shares:
        _percentages(axes.yaxis)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.margins(y=0.12)
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, 0), min(high, 1))
    if notes:
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "ncols": 2}
        axes.legend(*zip(*notes, strict=True), fontsize=8, handlelength=1.6, **place)
    if keys:
        legend = axes.figure.legend(
            [line for line, _ in keys], ["key"] * len(keys), fontsize=8, loc="outside lower left"
        )
        for text, (_, label) in zip(legend.get_texts(), keys, strict=True):
            text.set_text(label)  # given to legend(), a name that starts with "_" may be dropped
