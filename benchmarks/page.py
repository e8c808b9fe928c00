"""The manual's tables and plots, made from the results.

A few short tables replace the text between their markers in the manual. The others are written as CSV files, whose
methods are described in docs/results/methods.csv.
"""

import csv
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
BLUE, GREY = "#1d4e89", "#8a94a3"
LISTED = (
    "false_breaches",
    "strata_breaches",
    "delays",
    "real_months",
    "lending",
    "ranking",
    "calibration",
    "estimated_groups",
    "growth",
    "overfitting",
    "known_groups",
    "margin_cost",
    "small_search",
    "exports",
    "schooling",
    "hours",
    "outputs_simulation",
    "outputs_certificates",
)
SPEED = (
    ("`Linear`, Adult", "Adult 60/40", "fairbound", "unconstrained fit"),
    ("`Linear`, 100,000 rows of 100 numbers", "Dense 100,000 x 100", "fairbound", "unconstrained fit"),
    ("`Linear`, a million rows of 100 numbers", "Dense 1,000,000 x 100", "fairbound", "unconstrained fit"),
    ("The same in single precision", "float32 1,000,000 x 100", "fairbound", "unconstrained fit"),
    ("`Linear`, 200,000 sparse rows of 50,000 columns", "Sparse 200,000 x 50,000", "fairbound", "unconstrained fit"),
    ("`Boosted`, 100,000 census rows and four races", "Census income, four races", "Boosted", "plain LightGBM"),
    ("LightGBM with `adjust`, the same rows", "Census income, four races", "adjust", "plain LightGBM"),
)


def machine():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    libraries = ("numpy", "scikit-learn", "lightgbm", "fairlearn", "oxonfair", "cvxpy")
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}; Python {platform.python_version()}, {versions}."


def table(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def figure(value, digits):
    return "" if value is None else f"{value:z,.{digits}f}"


def speed(records):
    """The main timings on one thread, each beside the same work without fairbound."""
    seconds = {(each["work"], each["method"]): each["seconds"] for each in records if each["threads"] == 1}
    rows = []
    for title, work, ours, theirs in SPEED:
        own, other = seconds[work, ours], seconds[work, theirs]
        rows.append([title, figure(own, 2), figure(other, 2), figure(own / other, 1)])
    return table(["Work", "Seconds with a bound", "Seconds without", "Ratio"], rows)


def peers(records):
    rows = [
        [each["method"], figure(each["seconds"], 2), *(figure(each[key], 3) for key in ("test_error", "train_gap"))]
        for each in records
        if each["threads"] == 1 and "test_error" in each
    ]
    return table(["Method", "Seconds", "Test error", "Training gap"], rows)


def new_data(records):
    """One row a method, and one column a problem: the mean test error. The last counts the broken bounds."""

    def broke(fits):
        return f"{sum(each['test_gap'] > each['max_gap'] for each in fits)} of {len(fits)}"

    def cell(fits):
        return figure(np.mean([each["test_error"] for each in fits]), 3) if fits else "no model"

    works, methods = (list(dict.fromkeys(each[key] for each in records)) for key in ("work", "method"))
    rows = []
    for method in methods:
        own = [each for each in records if each["method"] == method]
        rows.append([method, *(cell([each for each in own if each["work"] == work]) for work in works), broke(own)])
    return table(["Method", *works, "Broke the bound"], rows)


def listed(records):
    """Records whose keys are the headings."""
    header = [key for key in records[0] if key != "threads"]
    return table(header, [[each[key] for key in header] for each in records])


def issued(record):
    return np.array([gap for gap in record["gaps"] if gap is not None])


def certificates(records):
    rows = [
        [
            f"{each['work']}, {each['rows']:,} rows, {each['constraint'].replace('_', ' ')} {each['max_gap']}",
            str(each["confidence"] or "none, and no margin"),
            f"{len(issued(each)) / len(each['gaps']):.1%}",
            f"{np.sum(issued(each) > each['max_gap']) / len(each['gaps']):.1%}",
            figure(issued(each).mean(), 3),
        ]
        for each in records
    ]
    return table(["Setting", "Confidence", "Fits that return a model", "Fits that break the bound", "Mean gap"], rows)


def plot_certificates(records):
    canvas = Figure(figsize=(9, 3.2), layout="constrained")
    works = list(dict.fromkeys(each["work"] for each in records))
    for axes, work in zip(canvas.subplots(1, len(works)), works, strict=True):
        own = [each for each in records if each["work"] == work]
        bound = own[0]["max_gap"]
        for each, style in zip(
            own, ({"color": GREY, "alpha": 0.6}, {"color": BLUE, "histtype": "step", "lw": 2}), strict=True
        ):
            label = f"{each['method']}: {np.sum(issued(each) > bound) / len(each['gaps']):.1%} over the bound"
            axes.hist(issued(each), np.linspace(0, 2 * bound, 33), label=label, **style)
        axes.axvline(bound, color="black", ls="--", lw=1)
        axes.set(
            title=f"{work.capitalize()}, confidence {own[1]['confidence']}",
            xlabel="Gap on fresh rows (dashed: the bound)",
            ylabel="Fits",
        )
        axes.margins(y=0.35)
        axes.legend(loc="upper left", fontsize=9, framealpha=1)
        axes.spines[["top", "right"]].set_visible(False)
    canvas.savefig(DOCS / "img" / "certificates.png", dpi=110)


def write_csv(name, rows):
    with (DOCS / "results" / f"{name.replace('_', '-')}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def as_rows(records):
    """A header and a row for each record."""
    header = list(dict.fromkeys(key for each in records for key in each))
    rounded = (
        [round(value, 4) if isinstance(value, float) else value for value in map(each.get, header)] for each in records
    )
    return [header, *rounded]


def cells_of(markdown):
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in markdown.splitlines())
    return [header, *rows]


def write_page(results):
    def of(*names):
        return [record for name in names for record in results[name]]

    timed = [each for found in results.values() if isinstance(found, list) for each in found if "seconds" in each]
    others = (f"new_data_{each}" for each in ("no_margin", "certified", "oxonfair", "fairlearn"))
    parts = {
        "machine": results["machine"],
        "new_data": new_data(of("new_data", *others)),
        "simulation": listed(of("simulation_linear", "simulation_boosted")),
        "certificates": certificates(of("certificates")),
        "speed": speed(timed),
        "peers": peers(of("adult")),
    }
    text = (page := DOCS / "benchmarks.md").read_text("utf-8")
    for name, part in parts.items():
        text = re.sub(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", rf"\g<1>{part}\n\n\g<2>", text, flags=re.DOTALL)
    page.write_text(text, "utf-8")
    plot_certificates(of("certificates"))

    write_csv("timings", as_rows(timed))
    write_csv("trees", as_rows(of("trees", "trees_oxonfair", "trees_fairlearn")))
    write_csv("accuracy", as_rows(of("six_tables", "boosting_seeds")))
    for name in LISTED:
        write_csv(name, as_rows(of(name)))
    for name in ("dutch_numbered", "communities_unscaled"):
        write_csv(name, cells_of(results[name][0]["table"]))
