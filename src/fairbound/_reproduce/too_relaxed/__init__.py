"""The experiments of "Too Relaxed to Be Fair" (Lohaus, Perrot and von Luxburg, ICML 2020)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from fairbound import datasets
from fairbound._reproduce import Request
from fairbound._reproduce.jobs import Runner
from fairbound._reproduce.loading import load_tables
from fairbound._reproduce.output import write_text
from fairbound._reproduce.too_relaxed import summary, sweeps, toy
from fairbound._reproduce.too_relaxed.comparison import MAIN_RULE, compare
from fairbound._reproduce.too_relaxed.protocol import PROTOCOLS
from fairbound.datasets._dataset import with_indicators


def _dutch(folder: Path | None) -> datasets.Dataset:
    """The paper does not name the positive class. Its DEO without a constraint is that of low-level work."""
    data = datasets.load_dutch(folder)
    return replace(data, y=1 - data.y)


_LOADERS: dict[str, Callable[[Path | None], datasets.Dataset]] = {
    "celeba": datasets.load_celeba,
    "adult": partial(datasets.load_adult, binary=True),
    "dutch": _dutch,
    "compas": datasets.load_compas,
    "communities": datasets.load_communities,
    "german": datasets.load_german,
}
TABLES = ("toy", *_LOADERS)

_NUMBERS = {name: number for number, name in enumerate(_LOADERS, 6)}
_OTHER_RULES = {
    "nvp": (12, "NVP, the fairest with 90% of the best accuracy"),
    "best_fair_accuracy": (13, "the best accuracy under a gap of 0.05"),
}


def load_paper_tables(request: Request) -> tuple[dict[str, datasets.Dataset], list[str]]:
    """As `load_tables`, with only the continuous columns standardised, as in the paper."""
    tables, absent = load_tables(request, _LOADERS)
    return {name: with_indicators(data) for name, data in tables.items()}, absent


def run(request: Request, runner: Runner) -> list[str]:
    """Write every figure that the chosen tables allow and each split's numbers, and return the summary."""
    protocol, out = PROTOCOLS[request.setting], request.out
    tables, absent = load_paper_tables(request)
    out.mkdir(parents=True, exist_ok=True)
    parts = [f"## Too Relaxed to Be Fair: the {request.setting} setting", *absent]
    if "toy" in request.tables or not (request.tables or request.own):
        parts.append(toy.illustrate(out))
    if tables:
        results = pl.concat(compare(data, protocol, runner) for data in tables.values())
        write_text(out / "results.csv", results.write_csv())
        parts += _present(results, tables, request)
    if "adult" in tables:
        parts.append(sweeps.sweep(tables["adult"], protocol, runner, out))
    return parts


def _present(results: pl.DataFrame, tables: dict[str, datasets.Dataset], request: Request) -> list[str]:
    """Plot Figures 5 to 13, and return their tables."""
    means = summary.summarise(results, beside_paper=request.own is None)
    write_text(request.out / "means.csv", means.write_csv(float_precision=4))
    main, parts = means.filter(rule=MAIN_RULE), [summary.LEGEND]
    if request.own is None:
        parts[0] += (
            f" The published mean is in brackets. Bold marks a mean that is more than {summary.NOTABLE} standard "
            "errors from the published one."
        )
        if request.setting == "quick":
            parts[0] += (
                " The quick setting trains on far fewer rows than the paper, so many cells will differ, and a method "
                "may miss its own constraint. Use it only to check that everything runs."
            )
    for name, data in tables.items():
        number = _NUMBERS.get(name)
        summary.plot(
            request.out / (f"figure-{number}.png" if number else "comparison.png"),
            main.filter(table=data.name),
        )
        title = f"{data.name} (Figure {number})" if number else data.name
        parts += [f"### {title}", summary.tabulate(main.filter(table=data.name)), data.credit]
    if request.own is None:
        parts += ["### Agreement with the paper", summary.agreement(main)]
    parts.append(summary.zero_function_check(results))
    if headline := [tables[name].name for name in ("celeba", "adult", "dutch") if name in tables]:
        summary.plot(request.out / "figure-5.png", main.filter(pl.col("table").is_in(headline)))
    for rule, (number, title) in _OTHER_RULES.items():
        summary.plot(request.out / f"figure-{number}.png", means.filter(rule=rule))
        for data in tables.values():
            lines = means.filter(rule=rule, table=data.name)
            parts += [f"### {data.name}, choosing by {title} (Figure {number})", summary.tabulate(lines)]
    return parts
