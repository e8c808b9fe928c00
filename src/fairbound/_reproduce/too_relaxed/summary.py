"""The comparison's means over the splits, beside the published ones, as tables and as plots."""

from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fairbound._reproduce.output import markdown_table, picture
from fairbound._reproduce.too_relaxed.comparison import MAIN_RULE, METHODS
from fairbound._reproduce.too_relaxed.fits import NOTIONS

NOTABLE = 0.03  # a mean further from the published one is set in bold: beyond what rounding to two places explains
LEGEND = (
    "A cell is the mean ± standard deviation over the splits, on the test rows. Gaps are absolute, "
    "and LR is the linear relaxation."
)

_MEASURES = ("gap", "relaxed", "error")
_LINE = ("table", "rule", "method", "kernel", "notion")
_KERNELS = {"linear": (-0.19, "#1f4e8c", "o"), "rbf": (0.19, "#c4560c", "s")}


def summarise(results: pl.DataFrame, beside_paper: bool) -> pl.DataFrame:
    """Each line's mean and deviation of each measure, and the paper's mean where it gives one."""
    sizes = {measure: pl.col(measure).fill_nan(None).abs() for measure in _MEASURES}
    summary = results.group_by(_LINE, maintain_order=True).agg(
        **{measure: size.mean() for measure, size in sizes.items()},
        **{f"{measure}_sd": size.std(ddof=0) for measure, size in sizes.items()},
    )
    # The tables of Figures 6 to 11. The paper gives no numbers for the other two rules.
    published = pl.read_csv(Path(__file__).with_name("published.csv")).with_columns(rule=pl.lit(MAIN_RULE))
    published = published if beside_paper else published.clear()
    return summary.join(published, _LINE, how="left", suffix="_paper", maintain_order="left")


def tabulate(summary: pl.DataFrame) -> str:
    """One table's lines under one rule, laid out as in the paper."""
    rows = []
    for (method, kernel), lines in summary.group_by("method", "kernel", maintain_order=True):
        cells = (_cell(line, measure) for line in lines.iter_rows(named=True) for measure in _MEASURES)
        rows.append([str(method), "" if kernel == "none" else str(kernel), *cells])
    return markdown_table(["Method", "Kernel", *(name for each in NOTIONS for name in (each, "LR", "Error"))], rows)


def _cell(line: dict[str, Any], measure: str) -> str:
    ours, paper = line[measure], line[f"{measure}_paper"]
    if ours is None:
        return "–"
    text = f"{ours:.2f} ± {line[f'{measure}_sd']:.2f}"
    if paper is None:
        return text
    return f"**{text}** ({paper:.2f})" if round(abs(round(ours, 2) - paper), 2) > NOTABLE else f"{text} ({paper:.2f})"


def plot(path: Path, summary: pl.DataFrame) -> None:
    """A row of panels for each table: gap and error under each notion."""
    tables = summary.partition_by("table", maintain_order=True)
    with picture(path, 9, 0.4 + 2.0 * len(tables)) as figure:
        for row, table in zip(figure.subplots(len(tables), 4, squeeze=False, sharey=True), tables, strict=True):
            row[0].set_ylabel(table["table"][0], fontweight="bold")
            for notion, (left, right) in zip(NOTIONS, row.reshape(2, 2), strict=True):
                _panel(left, table.filter(notion=notion), "gap", notion)
                _panel(right, table.filter(notion=notion), "error", f"Error under {notion}")
        keys = [Line2D([], [], color=colour, marker=mark, label=name) for name, (_, colour, mark) in _KERNELS.items()]
        if summary["gap_paper"].count():
            keys.append(Line2D([], [], color="black", marker="|", markersize=9, ls="none", label="published"))
        keys.append(Line2D([], [], color="grey", ls="--", label="constant classifier"))
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))


def _panel(axes: Axes, lines: pl.DataFrame, measure: str, title: str) -> None:
    methods = [method for method in METHODS if method != "Constant"]
    for line in lines.drop_nulls(measure).iter_rows(named=True):
        if line["method"] == "Constant":
            axes.axvline(line[measure], color="grey", ls="--", lw=1)
            continue
        offset, colour, mark = _KERNELS[line["kernel"]]
        height = methods.index(line["method"]) + offset
        axes.errorbar(line[measure], height, xerr=line[f"{measure}_sd"], color=colour, marker=mark, markersize=4)
        if line[f"{measure}_paper"] is not None:
            axes.plot(line[f"{measure}_paper"], height, "|", color="black", markersize=7, zorder=3)
    axes.set_yticks(range(len(methods)), methods)
    axes.set(ylim=(len(methods) - 0.5, -0.5), title=title)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x")
