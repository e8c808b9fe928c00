"""The comparison's means over the splits, beside the published ones, as tables and as plots."""

from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fairbound._reproduce.output import markdown_table, picture
from fairbound._reproduce.too_relaxed.comparison import MAIN_RULE, METHODS
from fairbound._reproduce.too_relaxed.fits import NOTIONS

NOTABLE = 3  # standard errors; an exact replica of the paper would differ by more in about one cell of a hundred
LEGEND = (
    "DDP is the gap in selection rates, and DEO is that gap among people with the positive label. Each method is "
    "trained once for each of the two. LR is the linear relaxation, which is the difference between the groups' mean "
    "scores. A cell gives the mean ± standard deviation over the splits, on the test rows. Gaps and LR are absolute "
    "values."
)

_MEASURES = {"gap": "Gaps", "relaxed": "LR", "error": "Errors"}
_PAPER_SPLITS, _PAPER_ROUNDING = 10, 0.005
_LINE = ("table", "rule", "method", "kernel", "notion")
_KERNELS = {"linear": (-0.19, "#1f4e8c", "o"), "rbf": (0.19, "#c4560c", "s")}


def summarise(results: pl.DataFrame, beside_paper: bool) -> pl.DataFrame:
    """Each line's mean and deviation of each measure, and how they compare with the paper's where it gives them."""
    sizes = {measure: pl.col(measure).fill_nan(None).abs() for measure in _MEASURES}
    summary = results.group_by(_LINE, maintain_order=True).agg(
        splits=pl.len(),
        **{measure: size.mean() for measure, size in sizes.items()},
        **{f"{measure}_sd": size.std().fill_null(0) for measure, size in sizes.items()},
        signed_gap=pl.col("gap").fill_nan(None).mean(),
        train_gap=pl.col("train_gap").abs().mean(),
        worst_train_gap=pl.col("train_gap").abs().max(),
    )
    # The tables of Figures 6 to 11. The paper gives no numbers for the other two rules.
    published = pl.read_csv(Path(__file__).with_name("published.csv")).with_columns(rule=pl.lit(MAIN_RULE))
    published = published if beside_paper else published.clear()
    summary = summary.join(published, _LINE, how="left", suffix="_paper", maintain_order="left")
    return summary.with_columns(**{f"{measure}_standard_errors": _distance(measure) for measure in _MEASURES})


def _distance(measure: str) -> pl.Expr:
    """Welch's statistic: how many standard errors our mean lies from the nearest value that rounds to the paper's.

    A published deviation of 0.00 stands for any up to 0.005, so it is taken to be half of that.
    """
    difference = pl.col(measure) - pl.col(f"{measure}_paper")
    their_deviation = pl.col(f"{measure}_sd_paper").clip(_PAPER_ROUNDING / 2)
    error = (pl.col(f"{measure}_sd") ** 2 / pl.col("splits") + their_deviation**2 / _PAPER_SPLITS).sqrt()
    return difference.sign() * (difference.abs() - _PAPER_ROUNDING).clip(0) / error


def agreement(summary: pl.DataFrame) -> str:
    """For each method and kernel, how many of the published means ours are near."""
    compared = summary.filter(pl.col("method") != "Constant").drop_nulls("gap_paper")
    parts = [*compared.group_by("method", "kernel", maintain_order=True), (("All", ""), compared)]
    rows = []
    for names, lines in parts:
        distances = (lines[f"{measure}_standard_errors"].abs() for measure in _MEASURES)
        counts = (str((each <= limit).sum()) for each in distances for limit in (2, NOTABLE))
        rows.append([*map(str, names), str(len(lines)), *counts])
    legend = (
        f"This counts our means that are within 2 and within {NOTABLE} standard errors of the paper's. Each distance "
        "is measured from the nearest value that rounds to the published mean."
    )
    header = [f"{name} within {limit}" for name in _MEASURES.values() for limit in (2, NOTABLE)]
    return f"{legend}\n\n{markdown_table(['Method', 'Kernel', 'Means', *header], rows)}"


def zero_function_check(results: pl.DataFrame) -> str:
    """The check of the paper's Appendix A, over the SearchFair models that were tested."""
    norms = results.filter(rule=MAIN_RULE, method="SearchFair")["gradient_at_zero"]
    return (
        f"The check of the paper's Appendix A passed in {(norms > 0).sum()} of SearchFair's {len(norms)} fits. "
        "It shows that SearchFair did not become fair merely by giving everyone a score of zero."
    )


def tabulate(summary: pl.DataFrame) -> str:
    """One table's lines under one rule, laid out as in the paper."""
    rows = []
    for (method, kernel), lines in summary.group_by("method", "kernel", maintain_order=True):
        cells = (_cell(line, measure) for line in lines.iter_rows(named=True) for measure in _MEASURES)
        rows.append([str(method), "" if kernel == "none" else str(kernel), *cells])
    header = [name for each in NOTIONS for name in (each, f"LR under {each}", f"Error under {each}")]
    return markdown_table(["Method", "Kernel", *header], rows)


def _cell(line: dict[str, Any], measure: str) -> str:
    ours, paper = line[measure], line[f"{measure}_paper"]
    if ours is None:
        return "–"
    text = f"{ours:.2f} ± {line[f'{measure}_sd']:.2f}"
    if paper is None:
        return text
    return f"**{text}** ({paper:.2f})" if abs(line[f"{measure}_standard_errors"]) > NOTABLE else f"{text} ({paper:.2f})"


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
