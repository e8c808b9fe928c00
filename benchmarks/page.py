"""The manual's tables and plots, made from the results. A table replaces what stands between its markers."""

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
    "schooling",
    "hours",
    "outputs_simulation",
    "outputs_certificates",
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


def timings(records):
    """One row a method: seconds on one thread and on two, then the one-thread run's other figures."""
    two = {(each["work"], each["method"]): each["seconds"] for each in records if each["threads"] == 2}
    extras = {
        "extra_mb": ("Extra MB", 0),
        "test_error": ("Test error", 4),
        "train_gap": ("Train gap", 4),
        "test_gap": ("Test gap", 4),
    }
    rows = [
        [
            each["work"],
            each["method"],
            figure(each["seconds"], 2),
            figure(two.get((each["work"], each["method"])), 2),
            *(figure(each.get(key), digits) for key, (_, digits) in extras.items()),
        ]
        for each in records
        if each["threads"] == 1
    ]
    return table(["Work", "Method", "Seconds, 1 thread", "2 threads", *(title for title, _ in extras.values())], rows)


def ratios(results):
    """Each comparison of two times within one run."""
    records = [each for found in results.values() if isinstance(found, list) for each in found if "seconds" in each]
    seconds = {(each["work"], each["method"], each["threads"]): each["seconds"] for each in records}
    adult, search, audit = "Adult 60/40", "SearchFair 2,000 x 500", "Audit of 10,000,000 rows"
    census = "Census income, four races"
    pairs = [
        *(
            (adult, peer, adult, "fairbound")
            for peer in ("ExponentiatedGradient", "OxonFair", "ThresholdOptimizer", "CVXPY")
        ),
        (adult, "fairbound", adult, "unconstrained fit"),
        (adult, "20-point frontier", adult, "fairbound"),
        *(
            (work, "ExponentiatedGradient", work, "fairbound")
            for work in dict.fromkeys(each["work"] for each in results.get("seven", []))
        ),
        *((census, method, census, "plain LightGBM") for method in ("Boosted", "adjust")),
        *(
            (work, "reasons", work, "pred_contrib")
            for work in dict.fromkeys(each["work"] for each in results.get("reasons_cost", []))
        ),
        ("Histogram boosting", "adjust", "Histogram boosting", "unconstrained fit"),
        ("HMDA, ratio 0.8", "certified", "HMDA, ratio 0.8", "no certificate"),
        *(
            (work, "fairbound", work, "unconstrained fit")
            for work in dict.fromkeys(each["work"] for name in ("dense", "sparse") for each in results.get(name, []))
        ),
        (search, "one CVXPY solve", search, "whole search"),
        *((work, "fairbound", work, "Pipeline") for work in ("1,000 single rows, frame", "1,000 single rows, array")),
        *(
            ("CSV of 100,000 rows", each, "CSV of 100,000 rows", f"{each}, first release")
            for each in ("predict", "audit")
        ),
        (audit, "MetricFrame", audit, "fairbound"),
        ("Dense 1,000,000 x 100", "fairbound", "Dense 100,000 x 100", "fairbound"),
        *(
            ("CSV of 1,000,000 rows", command, "CSV of 100,000 rows", command)
            for command in ("fit", "predict", "audit")
        ),
        ("Start-up", "fairbound --help", "Start-up", "import sklearn"),
    ]
    rows = [
        [work, f"{method} / {other}" if work == base else f"{method}, against a tenth of the rows"]
        + [
            figure(seconds[work, method, threads] / seconds[base, other, threads], 2)
            if (work, method, threads) in seconds
            else ""
            for threads in (1, 2)
        ]
        for work, method, base, other in pairs
        if (work, method, 1) in seconds
    ]
    return table(["Work", "Time ratio", "1 thread", "2 threads"], rows)


def accuracies(records):
    keys = "test_error", "train_gap", "test_gap"
    rows = [[each["work"], each["method"], *(figure(each[key], 4) for key in keys)] for each in records]
    return table(["Work", "Method", "Test error", "Train gap", "Test gap"], rows)


def trees(records):
    """One row a problem, and one column a method."""
    cells = {
        (each["work"], each["method"]): f"{each['test_error']:.4f} / {each['test_gap']:.3f} / {each['cpu_seconds']:.1f}"
        for each in records
    }
    works, methods = (list(dict.fromkeys(key[at] for key in cells)) for at in (0, 1))
    return table(["Problem", *methods], [[work, *(cells.get((work, each), "") for each in methods)] for work in works])


def new_data(records):
    """One row a method, and one column a problem: the mean test error, and the fits that broke the bound."""

    def broke(fits):
        return f"{sum(each['test_gap'] > each['max_gap'] for each in fits)} of {len(fits)}"

    def cell(fits):
        return f"{np.mean([each['test_error'] for each in fits]):.4f}; {broke(fits)}" if fits else "no model"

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


def exports(records):
    counts = [{key: value for key, value in each.items() if key != "versions"} for each in records]
    return f"{listed(counts)}\n\nWith {records[0]['versions']}."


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


def plot_peers(records):
    shown = sorted(
        (each for each in records if each["threads"] == 1 and "test_error" in each), key=lambda each: -each["seconds"]
    )
    canvas = Figure(figsize=(9, 2.8), layout="constrained")
    panels = {
        "seconds": ("Seconds (log scale)", "%.2f"),
        "test_error": ("Test error", "%.3f"),
        "train_gap": ("Train gap (asked for: 0.01)", "%.3f"),
    }
    for axes, (key, (title, form)) in zip(canvas.subplots(1, 3, sharey=True), panels.items(), strict=True):
        colours = [BLUE if each["method"] == "fairbound" else GREY for each in shown]
        bars = axes.barh(
            [each["method"] for each in shown], [each[key] for each in shown], color=colours, log=key == "seconds"
        )
        axes.bar_label(bars, fmt=form, padding=3, fontsize=9)
        axes.margins(x=0.25)
        axes.set_xlabel(title)
        axes.spines[["top", "right"]].set_visible(False)
    canvas.savefig(DOCS / "img" / "benchmarks.png", dpi=110)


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


def write_page(results):
    def of(*names):
        return [record for name in names for record in results.get(name, [])]

    parts = {
        "machine": results["machine"],
        "ratios": ratios(results),
        "new_data": new_data(
            of("new_data", *(f"new_data_{each}" for each in ("no_margin", "certified", "oxonfair", "fairlearn")))
        ),
        "simulation": listed(of("simulation_linear", "simulation_boosted")),
        "peers": timings(of("adult", "boosting")),
        "seven": timings(of("seven")),
        "scale": timings(
            of(
                "dense",
                "sparse",
                "searchfair",
                "kernel_prediction",
                "one_row",
                "auditing",
                "command_line",
                "monitoring_cost",
            )
        ),
        "trees": trees(of("trees", "trees_oxonfair", "trees_fairlearn")),
        "tree_cost": timings(of("tree_cost", "many_groups")),
        "reasons_cost": timings(of("reasons_cost")),
        **({"exports": exports(results["exports"])} if "exports" in results else {}),
        "accuracy": accuracies(of("six_tables", "boosting_seeds")),
        "certificates": certificates(of("certificates")),
        **{name: results[name][0]["table"] for name in ("dutch_numbered", "communities_unscaled") if name in results},
        **{name: listed(results[name]) for name in LISTED if name in results},
    }
    for page in DOCS.glob("*.md"):
        text = before = page.read_text()
        for name, part in parts.items():
            text = re.sub(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", rf"\g<1>{part}\n\n\g<2>", text, flags=re.DOTALL)
        if text != before:
            page.write_text(text)
    for name, plot in (("adult", plot_peers), ("certificates", plot_certificates)):
        if name in results:
            plot(results[name])
