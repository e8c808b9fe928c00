"""The experiments of "From Parity to Preference-based Notions of Fairness" (Zafar et al., NIPS 2017)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairbound._preference import shortfalls
from fairbound._reproduce import Request
from fairbound._reproduce.jobs import Runner
from fairbound._reproduce.loading import load_tables
from fairbound._reproduce.output import markdown_table, write_text
from fairbound._reproduce.preference import baseline_sweep, figure, published
from fairbound._reproduce.preference.fits import (
    PROTOCOLS,
    TITLES,
    TRUE_PARITY,
    ZERO_COVARIANCE,
    Method,
    PreferenceJob,
    PreferenceProtocol,
    fit_preference,
    methods,
)
from fairbound.datasets import Dataset, load_preference, make_preference

_SYNTHETIC = {"linear": 20_000, "nonlinear": 4000}
_DEMO_ROWS, _DEMO_NAME = 2000, "Linear synthetic, as in the authors' demonstration"
_LOADERS = {name: partial(load_preference, name) for name in ("compas", "adult", "stop_and_frisk")}
TABLES = (*_SYNTHETIC, *_LOADERS)

_PENALTIES = ("penalty_0", "penalty_1", "baseline_penalty")
_LEGEND = (
    "These are means over 70/30 splits, with the standard error after ±. A group's benefit is the share of it that "
    "gets the favourable decision on the test rows. In brackets is its benefit under the other group's classifier. A "
    "violation is how far a group falls below its baseline (for impact) or below its value in brackets (for "
    "treatment). The two Parity rows are the baselines. The ramp, which is the paper's method, uses the one with "
    "zero covariance. fairbound uses the one with a gap of 0.01, unless its row says otherwise. Every other row, "
    "including Unconstrained, has a separate classifier for each group, which some laws forbid in hiring and lending."
)


def run(request: Request, runner: Runner) -> list[str]:
    """Write Figure 4, each split's numbers and the comparison with the published ones, and return the summary."""
    protocol, out = PROTOCOLS[request.setting], request.out
    tables, absent = load_tables(request, _LOADERS)
    draws = _synthetic_draws(request, protocol) | {name: [data] * protocol.splits for name, data in tables.items()}
    out.mkdir(parents=True, exist_ok=True)
    parts, lines = [f"## Preference-based fairness: the {request.setting} setting", *absent, _LEGEND], {}
    for name, samples in draws.items():
        shape, first = "real" if name in tables else name, samples[0]
        results = [_fit_all(data, split, shape, protocol, runner) for split, data in enumerate(samples)]
        lines[name] = pl.DataFrame(
            line for split, each in enumerate(results) for line in _lines(first.name, split, each)
        )
        parts += [f"### {first.name}", _tabulate(name, lines[name], np.unique(first.sensitive_features)), first.credit]
        if shape == "nonlinear":
            figure.draw(out / "figure-4.png", first, results[0])
            parts += baseline_sweep.sweep(samples, protocol, runner)
    write_text(out / "results.csv", pl.concat(lines.values(), how="vertical_relaxed").write_csv())
    # Only draws of the published size say how much a published number varies.
    if protocol.max_rows is None and not (comparison := published.compare(lines)).is_empty():
        write_text(out / "published.csv", comparison.write_csv(float_precision=4))
        parts += published.summary(comparison)
    return parts


def _synthetic_draws(request: Request, protocol: PreferenceProtocol) -> dict[str, list[Dataset]]:
    """Each split's data, by experiment. The linear data also repeats the authors' demonstration."""
    draws = {}
    for shape, n_rows in _SYNTHETIC.items():
        if request.own is None and shape in (request.tables or _SYNTHETIC):
            draws[shape] = [make_preference(shape, n_rows, seed) for seed in range(protocol.splits)]
            if shape == "linear":
                samples = (make_preference(shape, _DEMO_ROWS, seed) for seed in range(protocol.demo_samples))
                draws["demo"] = [replace(data, name=_DEMO_NAME) for data in samples]
    return draws


def _fit_all(data: Dataset, split: int, shape: str, protocol: PreferenceProtocol, runner: Runner) -> dict[Method, Any]:
    """Every method on one split. Those that are given the ramp's baseline wait for it."""
    jobs = {method: PreferenceJob(method, split, shape, protocol) for method in methods(shape)}
    stage = f"{data.name}, split {split + 1}"
    done = runner.run(stage, fit_preference, data, (job for job in jobs.values() if job.method.kind != "supplied"))
    floors = tuple(row[0] for row in done[jobs[ZERO_COVARIANCE]]["train"]["benefits"])
    waiting = (job._replace(supplied=floors) for job in jobs.values() if job.method.kind == "supplied")
    done |= runner.run(stage, fit_preference, data, waiting)
    return {job.method: result for job, result in done.items()}


def _lines(table: str, split: int, results: dict[Method, Any]) -> Iterator[dict[str, Any]]:
    for method, result in results.items():
        line = {"table": table, "model": TITLES[method], "split": split}
        baseline = results[TRUE_PARITY if method.kind in ("fairbound", "margin") else ZERO_COVARIANCE]
        for part in ("train", "test"):
            benefits, floors = np.array(result[part]["benefits"]), np.diagonal(baseline[part]["benefits"])
            line[f"{part}_accuracy"] = result[part]["accuracy"]
            line[f"{part}_violation"] = float(shortfalls(method.preference, benefits, floors).max())
        line |= {f"benefit_{z}_under_{h}": float(share) for (z, h), share in np.ndenumerate(benefits)}
        yield line | dict(zip(_PENALTIES, result.get("penalties", [None] * len(_PENALTIES)), strict=True))


def _tabulate(experiment: str, lines: pl.DataFrame, groups: Any) -> str:
    rows = []
    for method, title in TITLES.items():
        own = lines.filter(model=title)
        if own.is_empty():
            continue
        mean = own.drop("table", "model").mean().row(0, named=True)
        accuracy = f"{mean['test_accuracy']:.3f}"
        if len(own) > 1:
            accuracy += f" ± {own['test_accuracy'].to_numpy().std(ddof=1) / np.sqrt(len(own)):.3f}"
        if paper := published.published(experiment, method):
            accuracy += f" [{paper['test_accuracy']}]"
        benefits = [f"{mean[f'benefit_{z}_under_{z}']:.2f} ({mean[f'benefit_{z}_under_{1 - z}']:.2f})" for z in (0, 1)]
        violation = f"{mean['train_violation']:.3f} / {mean['test_violation']:.3f}"
        rows.append(
            [title, str(len(own)), accuracy, *benefits, "" if method.preference in (None, "parity") else violation]
        )
    accuracy = "Accuracy [published]" if published.published(experiment, ZERO_COVARIANCE) else "Accuracy"
    header = ["Model", "Splits", accuracy, *(f"Benefit: {name}" for name in groups), "Violation: train / test"]
    return markdown_table(header, rows)
